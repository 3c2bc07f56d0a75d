/* Uses one engine from several threads: threads SCENARIO NETWORK. It exits with 0 if all is well.
 */
#include <bsbstore.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORKERS = 4, ROUNDS = 25, CELLS = 40 };

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == BSB_OK)

static bsb_engine *engine;
static bsb_context *context;
static pthread_barrier_t together;
static const bsb_cells all = {.type = "cell"};

static void expect(bool holds, const char *text, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s (%s)\n", line, text, bsb_error_message());
        _Exit(1);
    }
}

static void run_threads(void *(*work)(void *), size_t count)
{
    static size_t numbers[WORKERS] = {0, 1, 2, 3};
    pthread_t threads[WORKERS];
    pthread_barrier_init(&together, NULL, (unsigned)count);
    for (size_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, &numbers[i]);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&together);
}

static uint64_t opens(void)
{
    return bsb_engine_counter(engine, BSB_COUNT_FILE_OPENS);
}

static uint64_t cell_count(bsb_handle *handle)
{
    uint64_t count;
    OK(bsb_placement_count(engine, handle, &all, &count));
    return count;
}

/* Every coordinate of a cell is its chunk, and every other cell has a label. */
static bsb_status place(bsb_chunk chunk, unsigned flags)
{
    double xyz[CELLS * 3];
    int64_t keys[CELLS];
    for (size_t i = 0; i < (size_t)CELLS * 3; i++) {
        xyz[i] = (double)chunk;
        keys[i / 3] = (int64_t)(i / 3 % 2);
    }
    bsb_batch batch = {chunk, .positions = {CELLS, xyz}, .labels = {CELLS, keys},
                       .labelsets = {1, &(bsb_labelset){1, {1, (const char *[]){"odd"}}}}};
    return bsb_placement_append(engine, NULL, "cell", &batch, flags);
}

static void check_chunk(bsb_chunk chunk)
{
    double xyz[CELLS / 2 * 3];
    bsb_cells odd = {"cell", {1, &chunk}, {1, (const char *[]){"odd"}}};
    OK(bsb_placement_read_positions(engine, NULL, &odd, 0, CELLS / 2, xyz));
    for (size_t i = 0; i < sizeof xyz / sizeof *xyz; i++)
        EXPECT(xyz[i] == (double)chunk);
}

static void *write_attached(void *number)
{
    OK(bsb_context_attach(context));
    for (bsb_chunk i = 0; i < ROUNDS; i++) {
        OK(place(*(size_t *)number * ROUNDS + i, 0));
        check_chunk(*(size_t *)number * ROUNDS + i);
    }
    OK(bsb_context_detach(context));
    return NULL;
}

static void *read_attached(void *number)
{
    OK(bsb_context_attach(context));
    pthread_barrier_wait(&together);
    for (bsb_chunk i = 0; i < (bsb_chunk)WORKERS * ROUNDS; i++) {
        char name[16];
        char byte;
        bsb_file_info *info;
        check_chunk(i);
        snprintf(name, sizeof name, "%d", (int)(i % ROUNDS));
        OK(bsb_file_describe(engine, NULL, name, &info));
        OK(bsb_file_read(engine, NULL, name, 0, info->size, &byte));
        EXPECT(info->size == 1 && byte == *name);
        bsb_free(info);
    }
    OK(bsb_context_detach(context));
    return NULL;
}

static void *call_after_the_scope(void *number)
{
    OK(bsb_context_attach(context));
    EXPECT(bsb_recognize(engine, NULL) == BSB_EINVAL);
    OK(bsb_context_detach(context));
    return NULL;
}

static void share_a_scope(void)
{
    uint64_t before = opens();
    OK(bsb_scope_write(engine, 0, NULL));
    OK(bsb_context_capture(engine, &context));
    run_threads(write_attached, WORKERS);
    for (int i = 0; i < ROUNDS; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        OK(bsb_file_store(engine, NULL, name, &(bsb_content){1, .bytes = name}, NULL, 0, NULL));
    }
    OK(bsb_scope_end(engine));
    run_threads(call_after_the_scope, 1);
    bsb_context_release(context);

    OK(bsb_scope_read(engine, NULL));
    OK(bsb_context_capture(engine, &context));
    run_threads(read_attached, WORKERS);
    EXPECT(cell_count(NULL) == (uint64_t)WORKERS * ROUNDS * CELLS);
    OK(bsb_scope_end(engine));
    bsb_context_release(context);
    EXPECT(opens() == before + 2);
}

static void *promote(void *number)
{
    bsb_handle *handle;
    OK(bsb_scope_read(engine, &handle));
    pthread_barrier_wait(&together);
    for (uint64_t i = 1; i <= 5; i++) {
        OK(place(*(size_t *)number, BSB_PROMOTE_FROM_READ));
        EXPECT(cell_count(handle) >= i * CELLS);
    }
    OK(bsb_scope_end(engine));
    return NULL;
}

static void promote_together(void)
{
    run_threads(promote, WORKERS);
    EXPECT(cell_count(NULL) == (uint64_t)WORKERS * 5 * CELLS);
}

static void *read_or_promote(void *number)
{
    OK(bsb_context_attach(context));
    for (bsb_chunk i = 1; i <= ROUNDS; i++) {
        if (*(size_t *)number == 0)
            OK(place(i, BSB_PROMOTE_FROM_READ));
        check_chunk(0);
    }
    OK(bsb_context_detach(context));
    return NULL;
}

static void promote_among_readers(void)
{
    OK(place(0, 0));
    OK(bsb_scope_read(engine, NULL));
    OK(bsb_context_capture(engine, &context));
    run_threads(read_or_promote, WORKERS);
    EXPECT(cell_count(NULL) == (uint64_t)(ROUNDS + 1) * CELLS);
    OK(bsb_scope_end(engine));
    bsb_context_release(context);
}

/* Writers add two batches in each scope, so no reader may see an odd number of them. */
static void *read_or_write(void *number)
{
    for (bsb_chunk i = 0; i < ROUNDS; i++) {
        if (*(size_t *)number % 2) {
            EXPECT(cell_count(NULL) / CELLS % 2 == 0);
            continue;
        }
        OK(bsb_scope_write(engine, 0, NULL));
        OK(place(i, 0));
        OK(place(i + 1, 0));
        OK(bsb_scope_end(engine));
    }
    return NULL;
}

static void take_turns(void)
{
    run_threads(read_or_write, WORKERS);
    EXPECT(cell_count(NULL) == (uint64_t)WORKERS * ROUNDS * CELLS);
}

static void *write_unattached(void *number)
{
    EXPECT(place(0, 0) == BSB_EBUSY && strstr(bsb_error_message(), "another thread"));
    return NULL;
}

static void keep_a_scope_private(void)
{
    bsb_engine_set_timeout(engine, 20);
    OK(bsb_scope_read(engine, NULL));
    run_threads(write_unattached, 1);
    OK(bsb_scope_end(engine));
    OK(place(0, 0));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"share_a_scope", share_a_scope},
                     {"promote_together", promote_together},
                     {"promote_among_readers", promote_among_readers},
                     {"take_turns", take_turns},
                     {"keep_a_scope_private", keep_a_scope_private}};
    for (size_t i = 0; argc == 3 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0)
            continue;
        OK(bsb_engine_open(argv[2], BSB_NO_SYNC, &engine));
        bsb_engine_set_timeout(engine, 60000);
        OK(bsb_network_create(engine, NULL, 0));
        OK(bsb_placement_create(engine, NULL, "cell", 0));
        scenarios[i].run();
        bsb_engine_close(engine);
        return 0;
    }
    return 2;
}
