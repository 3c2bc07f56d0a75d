/* Times the calls for all ranks beside taking turns: mpirun -n N measure [DIVISOR] NETWORK
 *
 * The work is the same for any N up to 64, and DIVISOR shrinks it. A time is that of the slowest
 * rank, and is the median of rounds in which the ways alternate. */
#include "job.h"

enum { CHUNKS = 64, PARTNERS = 2, ROUNDS = 15, WRITING_STEPS = 2 };
enum way { TURNS, NO_MPI_IO, DIRECT, WAYS };

static const struct load {
    const char *name;
    size_t cells, connections; /* in a chunk, and between two */
} loads[] = {{"small", 100, 100}, {"large", 65536, 16384}};

static bsb_engine *engine;
static bsb_chunk own[CHUNKS];
static bsb_batch batches[CHUNKS];
static bsb_chunk_pair pairs[CHUNKS * PARTNERS];
static size_t own_count;

static void write_cells(bool at_once)
{
    if (at_once) {
        OK(bsb_placement_append_all(engine, "cell", batches, own_count, 0));
        return;
    }
    OK(bsb_scope_write(engine, 0, NULL));
    for (size_t i = 0; i < own_count; i++)
        OK(bsb_placement_append(engine, NULL, "cell", &batches[i], 0));
    OK(bsb_scope_end(engine));
}

static void write_connections(bool at_once)
{
    if (at_once) {
        OK(bsb_connect_chunks_all(engine, "link", pairs, own_count * PARTNERS, 0));
        return;
    }
    OK(bsb_scope_write(engine, 0, NULL));
    for (const bsb_chunk_pair *pair = pairs; pair < pairs + own_count * PARTNERS; pair++)
        OK(bsb_connect_chunks(engine, NULL, "link", pair->pre_chunk, pair->post_chunk, pair->pre,
                              pair->post, 0));
    OK(bsb_scope_end(engine));
}

static void read_cells(bool at_once)
{
    bsb_cells cells = {"cell", .chunks = {own_count, own}};
    uint64_t count = own_count * batches->positions.rows;
    if (at_once) {
        bsb_floats *got;
        REQUIRE(bsb_placement_read_all(engine, &cells, &got) == BSB_OK && got->rows == count);
        bsb_free(got);
        return;
    }
    double *xyz = malloc(count * sizeof(double[3]));
    OK(bsb_placement_read_positions(engine, NULL, &cells, 0, count, xyz));
    free(xyz);
}

static void read_connections(bool at_once)
{
    bsb_connections selection = {"link", .from = {own_count, own}};
    uint64_t count = own_count * PARTNERS * pairs->pre.rows;
    if (at_once) {
        bsb_connection_rows *got;
        REQUIRE(bsb_connectivity_read_all(engine, &selection, &got) == BSB_OK &&
                got->pre.rows == count);
        bsb_free(got);
        return;
    }
    bsb_location *pre = malloc(count * sizeof *pre);
    bsb_location *post = malloc(count * sizeof *post);
    OK(bsb_connectivity_read(engine, NULL, &selection, 0, count, pre, post));
    free(pre);
    free(post);
}

static const struct {
    const char *name;
    void (*run)(bool at_once);
} steps[] = {{"Write cells", .run = write_cells},
             {"Write connections", .run = write_connections},
             {"Read cells", .run = read_cells},
             {"Read connections", .run = read_connections}};

/* Unlike meet(), this reaches across nodes. Unlike MPI_Barrier, it leaves the cores to others. */
static void barrier(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = false; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        usleep(100);
}

static double time_step(size_t step, enum way way)
{
    setenv("BSB_MPI_IO", way == DIRECT ? "1" : "0", true);
    barrier();
    double started = now();
    steps[step].run(way != TURNS);
    barrier();
    double ms = (now() - started) * 1e3;
    MPI_Allreduce(MPI_IN_PLACE, &ms, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return ms;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void start_anew(void)
{
    OK(bsb_network_create(engine, (double[]){50, 50, 50}, BSB_OVERWRITE));
    OK(bsb_placement_require(engine, NULL, "cell", 0));
    OK(bsb_connectivity_require(engine, NULL, "link", "cell", "cell", 0));
}

/* Who wrote the file decides what each rank has in its caches, so all ways read the same one. */
static void prepare_reads(void)
{
    start_anew();
    for (size_t step = 0; step < WRITING_STEPS; step++)
        time_step(step, NO_MPI_IO);
}

static void measure(const struct load *load, size_t divisor)
{
    size_t cells = 1 + (load->cells - 1) / divisor;
    size_t links = 1 + (load->connections - 1) / divisor;
    double *xyz = allocate(cells, sizeof(double[3]));
    bsb_location *ends = allocate(links, sizeof *ends);
    for (size_t i = 0; i < 3 * cells; i++)
        xyz[i] = drand48();
    for (size_t i = 0; i < links; i++)
        ends[i].cell = lrand48() % (long)cells;
    for (size_t i = 0; i < own_count; i++) {
        batches[i] = (bsb_batch){own[i], .positions = {cells, xyz}};
        for (size_t k = 0; k < PARTNERS; k++)
            pairs[i * PARTNERS + k] =
                (bsb_chunk_pair){own[i], (own[i] + k) % CHUNKS, {links, ends}, {links, ends}};
    }

    double ms[COUNT(steps)][WAYS][ROUNDS];
    size_t rounds = divisor > 1 ? 1 : ROUNDS;
    for (size_t run = 0; run < rounds * WAYS; run++) {
        start_anew();
        for (size_t step = 0; step < COUNT(steps); step++) {
            if (step == WRITING_STEPS)
                prepare_reads();
            ms[step][run % WAYS][run / WAYS] = time_step(step, (enum way)(run % WAYS));
        }
    }
    for (size_t step = 0; rank == 0 && step < COUNT(steps); step++) {
        for (enum way way = TURNS; way < WAYS; way++)
            qsort(ms[step][way], rounds, sizeof(double), compare);
        double turns = ms[step][TURNS][rounds / 2];
        printf("| %s, %s | %d | %.1f ms |", steps[step].name, load->name, ranks, turns);
        for (enum way way = NO_MPI_IO; way < WAYS; way++)
            printf(" %.2f |", turns / ms[step][way][rounds / 2]);
        putchar('\n');
    }
    free(xyz);
    free(ends);
}

int main(int argc, char **argv)
{
    start_mpi(argc, argv, MPI_THREAD_SINGLE);
    size_t divisor = argc > 2 ? strtoul(argv[1], NULL, 10) : 1;
    REQUIRE(divisor > 0 && ranks <= CHUNKS);
    OK(bsb_engine_open_mpi(path, 0, MPI_COMM_WORLD, &engine));
    bsb_engine_set_timeout(engine, DEADLINE_S * 1000);
    /* This refuses a file that is there, so the rounds replace only our own. */
    OK(bsb_network_create(engine, NULL, 0));
    for (int chunk = rank; chunk < CHUNKS; chunk += ranks)
        own[own_count++] = (bsb_chunk)chunk;
    if (rank == 0)
        puts("| Work | Ranks | Each by itself | At once, no MPI-IO | At once, MPI-IO |\n"
             "|---|--:|--:|--:|--:|");
    for (size_t i = 0; i < COUNT(loads); i++)
        measure(&loads[i], divisor);
    OK(bsb_network_remove(engine, 0));
    bsb_engine_close(engine);
    MPI_Finalize();
    return 0;
}
