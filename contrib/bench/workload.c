/* The engine's side of the benchmark: workload JOB NETWORK COUNT [sync]
 *
 * It prints the seconds that the job took, and a digest of what it loaded.
 * workload.py does the same jobs with the same numbers through BSB. */
#include <bsbstore.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { CELLS = 1000, PARTNERS = 20, PAIR_ROWS = 2500, POINTS = 500, BRANCHES = 10 };
/* Every job takes its input from these rows. */
enum { POOL_ROWS = 1 << 18 };
enum { HUGE_ARRAY_BYTES = 4 << 20 };

static double floats[POOL_ROWS][3];
static bsb_location locations[POOL_ROWS];
static const bsb_cells cells = {.type = "cell"};
static const bsb_connections links = {.tag = "links"};

static bsb_engine *engine;
static const char *path;
static size_t count;
static bool syncs;
static double started, seconds;
static uint64_t digest;

static void check(bsb_status status)
{
    if (status != BSB_OK) {
        fprintf(stderr, "workload: %s\n", bsb_error_message());
        exit(1);
    }
}

static void require(bool holds, const char *failure)
{
    check(holds ? BSB_OK : bsb_error_set(BSB_EIO, failure));
}

/* With huge pages for a large array, which is what numpy asks for on BSB's side. */
static void *allocate(size_t items, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    void *memory = aligned_alloc(page, (items * size / page + 1) * page);
    require(memory, "out of memory");
    if (items * size >= HUGE_ARRAY_BYTES)
        madvise(memory, items * size, MADV_HUGEPAGE);
    return memory;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* A virtual machine may hand free memory back to its host, and then its first use is several times
 * slower, by chance. So touch as much as the job will need. */
static void warm_memory(void)
{
    const char *bytes = getenv("WARM_BYTES");
    size_t size = bytes ? strtoul(bytes, NULL, 10) : 0;
    char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) {
        madvise(memory, size, MADV_HUGEPAGE);
        memset(memory, 1, size);
        munmap(memory, size);
    }
}

static void start(void)
{
    warm_memory();
    started = now();
}

static void stop(void)
{
    seconds = now() - started;
}

/* Word i of all that is loaded counts 2i + 1 times, so that the order matters. */
static void add_to_digest(const void *bytes, size_t size)
{
    static uint64_t weight = 1;
    for (size_t at = 0; at < size; at += sizeof digest, weight += 2) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        digest += word * weight;
    }
}

static size_t pool_row(size_t number)
{
    return number * 2503 % (POOL_ROWS - PAIR_ROWS);
}

static bsb_chunk chunk_at(size_t number)
{
    bsb_chunk chunk;
    check(bsb_chunk_from_coordinates((int64_t)number % 10, (int64_t)number / 10 % 10,
                                     (int64_t)number / 100, &chunk));
    return chunk;
}

static bsb_batch batch_at(size_t number)
{
    return (bsb_batch){chunk_at(number), .positions = {CELLS, floats[pool_row(number)]}};
}

static size_t partners(void)
{
    return count < PARTNERS ? count : PARTNERS;
}

/* Each chunk's partners are spread evenly over all chunks. */
static bsb_chunk_pair pair_at(size_t number)
{
    size_t pre = number / partners();
    size_t post = (pre + number % partners() * (count / partners())) % count;
    return (bsb_chunk_pair){chunk_at(pre),
                            chunk_at(post),
                            {PAIR_ROWS, &locations[pool_row(2 * number)]},
                            {PAIR_ROWS, &locations[pool_row(2 * number + 1)]}};
}

/* ---- Placement ---- */

static void create(void)
{
    check(bsb_network_create(engine, (double[]){100, 100, 100}, 0));
    check(bsb_placement_require(engine, NULL, cells.type, 0));
}

static void append_each(void)
{
    for (size_t i = 0; i < count; i++) {
        bsb_batch batch = batch_at(i);
        check(bsb_placement_append(engine, NULL, cells.type, &batch, 0));
    }
}

static void place(void)
{
    create();
    start();
    check(bsb_scope_write(engine, 0, NULL));
    append_each();
    check(bsb_scope_end(engine));
    stop();
}

static void place_unscoped(void)
{
    create();
    start();
    append_each();
    stop();
}

static void load_positions(void)
{
    uint64_t rows;
    start();
    check(bsb_scope_read(engine, NULL));
    check(bsb_placement_count(engine, NULL, &cells, &rows));
    double *xyz = allocate(rows, sizeof *floats);
    check(bsb_placement_read_positions(engine, NULL, &cells, 0, rows, xyz));
    check(bsb_scope_end(engine));
    stop();
    add_to_digest(xyz, rows * sizeof *floats);
    free(xyz);
}

/* ---- Connectivity ---- */

static void connect_each(void)
{
    for (size_t i = 0; i < count * partners(); i++) {
        bsb_chunk_pair pair = pair_at(i);
        check(bsb_connect_chunks(engine, NULL, links.tag, pair.pre_chunk, pair.post_chunk, pair.pre,
                                 pair.post, 0));
    }
}

static void connect_pairs(void)
{
    place();
    check(bsb_connectivity_create(engine, NULL, links.tag, cells.type, cells.type, 0));
    start();
    check(bsb_scope_write(engine, 0, NULL));
    connect_each();
    check(bsb_scope_end(engine));
    stop();
}

static void load_connections(void)
{
    uint64_t rows;
    start();
    check(bsb_scope_read(engine, NULL));
    check(bsb_connectivity_count(engine, NULL, &links, &rows));
    bsb_location *ends = allocate(2 * rows, sizeof *ends);
    check(bsb_connectivity_read(engine, NULL, &links, 0, rows, ends, ends + rows));
    check(bsb_scope_end(engine));
    stop();
    add_to_digest(ends, 2 * rows * sizeof *ends);
    free(ends);
}

/* ---- Morphologies ---- */

static void store_morphologies(size_t total)
{
    double(*points)[POINTS][5] = allocate(total, sizeof *points);
    bsb_branch branches[BRANCHES];
    for (int64_t i = 0; i < BRANCHES; i++)
        branches[i] = (bsb_branch){(i + 1) * (POINTS / BRANCHES), i ? 0 : -1};
    for (size_t i = 0; i < total; i++) {
        for (size_t k = 0; k < POINTS; k++) {
            const double *xyz = floats[pool_row(i) + k];
            memcpy(points[i][k], (double[]){xyz[0], xyz[1], xyz[2], 1, 0}, sizeof points[i][k]);
        }
    }
    create();
    start();
    check(bsb_scope_write(engine, 0, NULL));
    for (size_t i = 0; i < total; i++) {
        char name[24];
        snprintf(name, sizeof name, "m%zu", i);
        check(bsb_morphology_save(
            engine, NULL, name,
            &(bsb_morphology){POINTS, *points[i], BRANCHES, .branches = branches}, NULL, 0));
    }
    check(bsb_scope_end(engine));
    stop();
    free(points);
}

static void save_morphologies(void)
{
    store_morphologies(count);
}

static void load_morphologies(void)
{
    bsb_morphology **loaded = allocate(count, sizeof(void *));
    size_t total = count;
    start();
    check(bsb_scope_read(engine, NULL));
    for (size_t i = 0; i < total; i++) {
        char name[24];
        snprintf(name, sizeof name, "m%zu", i);
        check(bsb_morphology_load(engine, NULL, name, &loaded[i]));
    }
    check(bsb_scope_end(engine));
    stop();
    for (size_t i = 0; i < total; i++) {
        for (size_t k = 0; k < loaded[i]->point_count; k++)
            add_to_digest(&loaded[i]->points[5 * k], sizeof *floats);
        bsb_free(loaded[i]);
    }
    free(loaded);
}

/* ---- Input for SONATA: the same cells and connections, on morphologies that are turned ---- */

static void build_circuit(void)
{
    const char *names[] = {"m0", "m1", "m2", "m3", "m4"};
    size_t kinds = sizeof names / sizeof *names;
    int64_t indices[CELLS];
    for (size_t i = 0; i < CELLS; i++)
        indices[i] = (int64_t)(i % kinds);
    store_morphologies(kinds);
    check(bsb_scope_write(engine, 0, NULL));
    for (size_t i = 0; i < count; i++) {
        bsb_batch batch = batch_at(i);
        batch.rotations = (bsb_floats){CELLS, floats[pool_row(count + i)]};
        batch.morphologies = (bsb_integers){CELLS, indices};
        batch.morphology_names = (bsb_names){kinds, names};
        check(bsb_placement_append(engine, NULL, cells.type, &batch, 0));
    }
    check(bsb_connectivity_create(engine, NULL, links.tag, cells.type, cells.type, 0));
    connect_each();
    check(bsb_scope_end(engine));
}

/* ---- Input for the viewer: a slab of three types, whose cells lie in their chunks ---- */

static void add_tissue(const char *type, const int64_t at[3], size_t number, size_t rows)
{
    static const int64_t indices[CELLS];
    double positions[CELLS][3];
    for (size_t i = 0; i < 3 * rows; i++)
        positions[i / 3][i % 3] = 100 * ((double)at[i % 3] + drand48());
    bsb_batch batch = {.positions = {rows, *positions},
                       .rotations = {rows, floats[pool_row(number)]},
                       .morphologies = {rows, indices},
                       .morphology_names = {1, (const char *[]){"m0"}}};
    check(bsb_chunk_from_coordinates(at[0], at[1], at[2], &batch.chunk));
    check(bsb_placement_append(engine, NULL, type, &batch, 0));
}

static void build_tissue(void)
{
    enum { LAYERS = 10, RARE_CELLS = 2 };
    size_t side = 1;
    while (side * side * LAYERS < count)
        side++;
    store_morphologies(1);
    check(bsb_scope_write(engine, 0, NULL));
    check(bsb_placement_create(engine, NULL, "deep", 0));
    check(bsb_placement_create(engine, NULL, "rare", 0));
    for (size_t i = 0; i < count; i++) {
        int64_t at[3] = {(int64_t)(i / LAYERS % side), (int64_t)(i / LAYERS / side),
                         (int64_t)(i % LAYERS)};
        size_t rare = at[2] == LAYERS / 2 ? RARE_CELLS : 0;
        add_tissue(at[2] < LAYERS / 2 ? "deep" : cells.type, at, i, CELLS - rare);
        if (rare)
            add_tissue("rare", at, i, rare);
    }
    check(bsb_scope_end(engine));
}

static void run(void (*job)(void))
{
    unsigned flags = syncs ? 0 : BSB_NO_SYNC;
    for (int64_t i = 0; i < POOL_ROWS; i++) {
        for (int axis = 0; axis < 3; axis++)
            floats[i][axis] = (double)((3 * i + axis) * 7919 % 100003) / 1001;
        locations[i] = (bsb_location){i * 7919 % CELLS, i % 7, i % 13};
    }
    check(bsb_engine_open(path, flags, &engine));
    job();
    bsb_engine_close(engine);
    printf("%.6f %ju\n", seconds, (uintmax_t)digest);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*job)(void);
    } jobs[] = {
        {"place", place},
        {"place_unscoped", place_unscoped},
        {"load_positions", load_positions},
        {"connect", connect_pairs},
        {"load_connections", load_connections},
        {"save_morphologies", save_morphologies},
        {"load_morphologies", load_morphologies},
        {"build_circuit", build_circuit},
        {"build_tissue", build_tissue},
    };
    for (size_t i = 0; argc >= 4 && i < sizeof jobs / sizeof *jobs; i++) {
        if (strcmp(argv[1], jobs[i].name) != 0)
            continue;
        path = argv[2];
        count = strtoul(argv[3], NULL, 10);
        syncs = argc > 4;
        run(jobs[i].job);
        return 0;
    }
    fprintf(stderr, "usage: workload JOB NETWORK COUNT [sync]\n");
    return 2;
}
