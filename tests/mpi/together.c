/* All ranks at once. The writes go to the sample network, and to NETWORK.turns, a copy of it, as
 * ordinary calls in rank order. The test then has BSB compare the two. */
#include "job.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* A large batch is written by its own rank, and a vast one is also renumbered in slices. */
enum { LARGE = 12000, VAST = 70000, NEW_CHUNK = 5, SAMPLE_CHUNK = 1 };

static uint64_t mpi_io_bytes;

static void note_span(const bsb_span *span, void *user)
{
    for (size_t i = 0; i < span->attribute_count; i++)
        if (strcmp(span->attributes[i].key, "hdf5.mpi_io_bytes") == 0)
            mpi_io_bytes = (uint64_t)span->attributes[i].integer;
}

static bsb_engine *open_noted(const char *file)
{
    bsb_engine *engine = open_on(MPI_COMM_WORLD, file);
    bsb_engine_set_span_handler(engine, note_span, NULL);
    return engine;
}

static bool expects_mpi_io(void)
{
    const char *choice = getenv("BSB_MPI_IO");
    return !choice || strcmp(choice, "0") != 0;
}

static double numbers[VAST * 3 + 64];
static int64_t choices[VAST + 64];
static bsb_location locations[LARGE + 64];

static void draw(int who)
{
    srand48(who);
    for (size_t i = 0; i < COUNT(numbers); i++)
        numbers[i] = drand48() * 50;
    for (size_t i = 0; i < COUNT(choices); i++)
        choices[i] = lrand48() % 2;
    for (size_t i = 0; i < COUNT(locations); i++)
        locations[i] = (bsb_location){lrand48() % 40, lrand48() % 3, lrand48() % 1000};
}

static bsb_batch batch_of(int who, bsb_chunk chunk, size_t cells, bool has_all)
{
    static const char *const shapes[] = {"spare", "tall", "short"};
    static const char *const labels[] = {"deep", "new", "newer"};
    static bsb_labelset sets[3];
    static bsb_additional additional[8][3];
    static unsigned next;
    bsb_batch batch = {chunk, .positions = {cells, numbers + cells % 8}};
    if (!has_all)
        return batch;
    bsb_additional *columns = additional[next++ % 8];
    columns[0] = (bsb_additional){"depth", .data = {cells, numbers + 10}};
    columns[1] = (bsb_additional){"axis", {1, {3}}, {cells, numbers + 11}};
    columns[2] = (bsb_additional){"fresh", {2, {1, 2}}, {cells, numbers + 12}};
    sets[who % 3] = (bsb_labelset){1, {1, labels + who % 3}};
    batch.rotations = (bsb_floats){cells, numbers + 9};
    batch.morphologies = (bsb_integers){cells, choices};
    batch.morphology_names = (bsb_names){2, shapes + who % 2};
    batch.labels = (bsb_integers){cells, choices + 1};
    batch.labelsets = (bsb_labelsets){1, &sets[who % 3]};
    batch.additional_count = 2 + (size_t)who % 2;
    batch.additional = columns;
    return batch;
}

static bool is_idle(int who)
{
    return who == 2 || who == 7;
}

static bool has_large(int who)
{
    return who < 2 || who == ranks - 1;
}

/* Into BSB's tiles and ours, into shared chunks and a rank's own, with columns and without. */
static size_t batches_of(int who, bsb_batch *batches)
{
    size_t count = 0;
    batches[count++] = batch_of(who, SAMPLE_CHUNK, who == 1 ? LARGE : 3, true);
    batches[count++] = batch_of(who, NEW_CHUNK, has_large(who) ? LARGE : 50, who % 3 != 1);
    batches[count++] = batch_of(who, 100 + (bsb_chunk)who, who == ranks - 1 ? VAST : 7, true);
    batches[count++] = batch_of(who, 200, 0, false);
    batches[count++] = batch_of(who, NEW_CHUNK, 1, true);
    return is_idle(who) ? 0 : count;
}

static size_t pairs_of(int who, bsb_chunk_pair *pairs)
{
    const struct {
        bsb_chunk pre, post;
        size_t rows;
    } plan[] = {{NEW_CHUNK, NEW_CHUNK, has_large(who) ? LARGE : 9},
                {0, NEW_CHUNK, has_large(who) ? LARGE : 1},
                {SAMPLE_CHUNK, 0, 30},
                {NEW_CHUNK, SAMPLE_CHUNK, 0},
                {NEW_CHUNK, 0, 5 + (size_t)who},
                {NEW_CHUNK, NEW_CHUNK, 2}};
    for (size_t i = 0; i < COUNT(plan); i++)
        pairs[i] = (bsb_chunk_pair){plan[i].pre,
                                    plan[i].post,
                                    {plan[i].rows, locations + i},
                                    {plan[i].rows, locations + 20 + i}};
    return is_idle(who) ? 0 : COUNT(plan);
}

static bsb_status take_turns(bsb_engine *engine, void *user)
{
    bsb_batch batches[8];
    bsb_chunk_pair pairs[8];
    OK(bsb_scope_write(engine, 0, NULL));
    for (int who = 0; who < 2 * ranks; who++) {
        draw(who % ranks);
        for (size_t i = 0, count = who < ranks ? batches_of(who, batches) : 0; i < count; i++)
            OK(bsb_placement_append(engine, NULL, "pyramidal", &batches[i], 0));
        for (size_t i = 0, count = who < ranks ? 0 : pairs_of(who - ranks, pairs); i < count; i++)
            OK(bsb_connect_chunks(engine, NULL, "recurrent", pairs[i].pre_chunk,
                                  pairs[i].post_chunk, pairs[i].pre, pairs[i].post, 0));
    }
    OK(bsb_placement_append(engine, NULL, "unplaced", &(bsb_batch){.entities = 2 * (size_t)ranks},
                            0));
    return bsb_scope_end(engine);
}

static void writes_equal_taking_turns(void)
{
    bsb_batch batches[8];
    bsb_chunk_pair pairs[8];
    bsb_engine *engine = open_on(MPI_COMM_WORLD, beside(".turns"));
    OK(bsb_on_main(engine, take_turns, NULL, NULL, 0));
    bsb_engine_close(engine);

    bool direct = rank > 0 && has_large(rank) && expects_mpi_io();
    engine = open_noted(path);
    draw(rank);
    OK(bsb_placement_append_all(engine, "pyramidal", batches, batches_of(rank, batches), 0));
    REQUIRE((mpi_io_bytes > 0) == direct);
    OK(bsb_connect_chunks_all(engine, "recurrent", pairs, pairs_of(rank, pairs), 0));
    REQUIRE((mpi_io_bytes > 0) == direct);
    OK(bsb_placement_append_all(engine, "unplaced", &(bsb_batch){.entities = 2}, 1, 0));
    REQUIRE(bsb_engine_counter(engine, BSB_COUNT_WRITE_LOCKS) == (rank ? 0 : 3));
    REQUIRE(bsb_engine_counter(engine, BSB_COUNT_COMMITS) == (rank ? 0 : 3));
    bsb_engine_close(engine);
}

static void compare_positions(bsb_engine *engine, const bsb_cells *cells)
{
    bsb_floats *got;
    uint64_t count;
    uint64_t locks = bsb_engine_counter(engine, BSB_COUNT_READ_LOCKS);
    OK(bsb_placement_read_all(engine, cells, &got));
    REQUIRE(bsb_engine_counter(engine, BSB_COUNT_READ_LOCKS) == locks + (rank == 0));
    OK(bsb_placement_count(engine, NULL, cells, &count));
    double *xyz = allocate(count, sizeof(double[3]));
    OK(bsb_placement_read_positions(engine, NULL, cells, 0, count, xyz));
    REQUIRE(got->rows == count && memcmp(got->values, xyz, count * sizeof(double[3])) == 0);
    board->turns += count > 0;
    free(xyz);
    bsb_free(got);
}

static void compare_connections(bsb_engine *engine, const bsb_connections *selection)
{
    bsb_connection_rows *got;
    uint64_t count;
    OK(bsb_connectivity_read_all(engine, selection, &got));
    OK(bsb_connectivity_count(engine, NULL, selection, &count));
    size_t bytes = count * sizeof(bsb_location);
    bsb_location *pre = allocate(2 * count, sizeof *pre);
    OK(bsb_connectivity_read(engine, NULL, selection, 0, count, pre, pre + count));
    REQUIRE(got->pre.rows == count && memcmp(got->pre.values, pre, bytes) == 0);
    REQUIRE(got->post.rows == count && memcmp(got->post.values, pre + count, bytes) == 0);
    board->turns += count > 0;
    free(pre);
    bsb_free(got);
}

static void reads_equal_reading_alone(void)
{
    const bsb_chunk chunks[] = {SAMPLE_CHUNK, NEW_CHUNK, 999, 0, 100 + (bsb_chunk)rank};
    bsb_chunks own = {1 + (size_t)rank % 2, chunks + rank % 4};
    bsb_engine *engine = open_noted(path);
    compare_positions(engine, &(bsb_cells){"pyramidal", .chunks = own});
    compare_positions(engine, &(bsb_cells){"pyramidal", own, {1, (const char *[]){"deep"}}});
    compare_connections(engine, &(bsb_connections){"recurrent", .from = own});
    compare_connections(engine,
                        &(bsb_connections){"recurrent", BSB_INC, BSB_FILTERED_IDS, .to = own});
    REQUIRE(rank > 0 || board->turns >= 4);
    bsb_engine_close(engine);
}

static void one_bad_rank_fails_all(void)
{
    bool last = rank == ranks - 1;
    char words[64];
    bsb_engine *engine = open_on(MPI_COMM_WORLD, path);
    draw(rank);
    bsb_batch batches[] = {batch_of(rank, NEW_CHUNK, LARGE, true), batch_of(rank, 0, 4, true)};
    snprintf(words, sizeof words, "batch 1 of rank %d: ", ranks - 1);
    batches[1].rotations.rows -= last;
    FAILS(bsb_placement_append_all(engine, "pyramidal", batches, 2, 0), BSB_EINVAL, words);
    batches[1].rotations.rows += last;
    batches[1].morphology_names.names = (const char *[]){"tall", last ? "absent" : "short"};
    FAILS(bsb_placement_append_all(engine, "pyramidal", batches, 2, 0), BSB_ENOENT, words);
    /* Here rank 0 fails while all the others still have something to send. */
    batches[0].chunk_size[0] = batches[0].chunk_size[1] = batches[0].chunk_size[2] = rank ? 0 : 7;
    FAILS(bsb_placement_append_all(engine, "pyramidal", batches, 1, 0), BSB_EINVAL, "of rank 0");
    FAILS(bsb_placement_append_all(engine, "absent", NULL, 0, 0), BSB_ENOENT, "absent");
    FAILS(bsb_placement_append_all(engine, "pyramidal", NULL, last, 0), BSB_EINVAL, "NULL");
    if (ranks > 1)
        FAILS(bsb_placement_append_all(engine, last ? "unplaced" : "pyramidal", NULL, 0, 0),
              BSB_EINVAL, "another set");

    bsb_locations ends = {1, &(bsb_location){last ? 40 : 39, -1, -1}};
    snprintf(words, sizeof words, "pair 0 of rank %d: presynaptic cell 40", ranks - 1);
    FAILS(bsb_connect_chunks_all(engine, "recurrent", &(bsb_chunk_pair){0, 0, ends, ends}, 1, 0),
          BSB_ERANGE, words);

    bsb_floats *got;
    bsb_cells cells = {.type = last ? "absent" : "pyramidal"};
    FAILS(bsb_placement_read_all(engine, &cells, &got), BSB_ENOENT, "absent");
    REQUIRE(!got);
    FAILS(bsb_placement_read_all(engine, last ? NULL : &cells, &got), BSB_EINVAL, "NULL");
    if (last)
        OK(bsb_scope_read(engine, NULL));
    FAILS(bsb_placement_read_all(engine, &cells, &got), BSB_EINVAL, "inside a scope");
    FAILS(bsb_connect_chunks_all(engine, "recurrent", NULL, 0, 0), BSB_EINVAL, "inside a scope");
    if (last)
        OK(bsb_scope_end(engine));
    bsb_engine_close(engine);
}

static void a_full_disk_fails_all(void)
{
    struct stat file;
    struct rlimit before;
    bsb_engine *engine = open_on(MPI_COMM_WORLD, path);
    bsb_batch batch = batch_of(rank, 100 + (bsb_chunk)rank, LARGE, false);
    REQUIRE(stat(path, &file) == 0 && getrlimit(RLIMIT_FSIZE, &before) == 0);
    signal(SIGXFSZ, SIG_IGN);
    const int victims[] = {0, expects_mpi_io() ? ranks - 1 : 0};
    for (size_t i = 0; i < COUNT(victims); i++) {
        if (rank == victims[i])
            setrlimit(RLIMIT_FSIZE,
                      &(struct rlimit){(rlim_t)file.st_size + 100000, before.rlim_max});
        FAILS(bsb_placement_append_all(engine, "pyramidal", &batch, 1, 0), BSB_ENOSPC,
              victims[i] ? "MPI-IO" : "cannot write");
        setrlimit(RLIMIT_FSIZE, &before);
    }
    bsb_engine_close(engine);
}

static char first_page[4096];

static bool read_first_page(char *page)
{
    FILE *file = fopen(path, "rb");
    return file && fread(page, sizeof first_page, 1, file) == 1 && fclose(file) == 0;
}

/* Through MPI's profiling interface. A commit would change the superblock, given the time. */
int MPI_File_sync(MPI_File file)
{
    char page[sizeof first_page];
    usleep(50000);
    REQUIRE(read_first_page(page) && memcmp(page, first_page, sizeof page) == 0);
    board->turns++;
    return PMPI_File_sync(file);
}

static void ranks_sync_before_the_commit(void)
{
    bsb_engine *engine;
    bsb_batch batch = batch_of(rank, 300, LARGE, false);
    OK(bsb_engine_open_mpi(path, 0, MPI_COMM_WORLD, &engine));
    REQUIRE(read_first_page(first_page));
    OK(bsb_placement_append_all(engine, "pyramidal", &batch, 1, 0));
    REQUIRE(board->turns == ranks - 1);
    bsb_engine_close(engine);
}

static off_t old_end;

int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void *bytes, int count,
                      MPI_Datatype type, MPI_Status *status)
{
    REQUIRE(offset / 4096 * 4096 >= old_end);
    return PMPI_File_write_at(file, offset, bytes, count, type, status);
}

/* The second append leaves room in a tile, in which the third begins. */
static void ranks_write_only_past_the_old_end(void)
{
    const size_t sizes[] = {LARGE, 1, LARGE};
    bsb_cells cells = {"pyramidal", .chunks = {1, &(bsb_chunk){400}}};
    bsb_engine *engine = open_noted(path);
    size_t first = 0;
    draw(0);
    for (size_t i = 0; i < COUNT(sizes); first += sizes[i++]) {
        struct stat file;
        REQUIRE(stat(path, &file) == 0);
        old_end = file.st_size;
        bsb_batch batch = {400, .positions = {sizes[i], numbers + 3 * first}};
        OK(bsb_placement_append_all(engine, "pyramidal", &batch, rank == 1, 0));
    }
    REQUIRE(rank != 1 || (mpi_io_bytes > 0 && mpi_io_bytes < LARGE * sizeof(double[3])));
    bsb_floats *got;
    REQUIRE(bsb_placement_read_all(engine, &cells, &got) == BSB_OK && got->rows == first);
    for (size_t i = 0; i < 3 * first; i++)
        REQUIRE(got->values[i] == numbers[i]);
    bsb_free(got);
    bsb_engine_close(engine);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(writes_equal_taking_turns),    SCENARIO(reads_equal_reading_alone),
        SCENARIO(one_bad_rank_fails_all),       SCENARIO(a_full_disk_fails_all),
        SCENARIO(ranks_sync_before_the_commit), SCENARIO(ranks_write_only_past_the_old_end),
    };
    return run_scenarios(argc, argv, scenarios, COUNT(scenarios));
}
