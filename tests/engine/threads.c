/* Uses one engine from several threads: threads SCENARIO NETWORK. It exits with 0 if all is well.
 */
#include <bsbstore.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORKERS = 4, ROUNDS = 25, CELLS = 40, TIMEOUT_MS = 100 };

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == BSB_OK)

static bsb_engine *engine;
static const char *path;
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

static bsb_lease *lease;
static bsb_mode waiter_mode;
static atomic_uint waiter_polls, late_polls;
static atomic_bool one_left;
static _Thread_local bool is_opener;

/* The opener stays in its open until the waiter has waited for twice the timeout, by the waiter's
 * own count: the lease polls every 2 ms, or later. Then it gives up. */
static bool pace_the_opener(void *user)
{
    if (!is_opener) {
        waiter_polls++;
        late_polls += one_left;
        return false;
    }
    pthread_barrier_wait(&together);
    while (waiter_polls < TIMEOUT_MS && !one_left)
        usleep(1000);
    return true;
}

static void *open_or_wait(void *number)
{
    bsb_handle *handle;
    is_opener = *(size_t *)number == 0;
    if (!is_opener)
        pthread_barrier_wait(&together);
    EXPECT(bsb_lease_enter(lease, is_opener ? BSB_READ : waiter_mode, &handle, NULL) ==
           (is_opener ? BSB_EINTR : BSB_EBUSY));
    one_left = true;
    return NULL;
}

/* A waiter whose time is up tries the lock once when its turn comes, and does not wait anew. */
static void time_out_once(void)
{
    bsb_engine *other;
    OK(bsb_engine_open(path, BSB_NO_SYNC, &other));
    OK(bsb_lease_open(engine, &lease));
    OK(bsb_scope_write(other, 0, NULL));
    bsb_engine_set_timeout(engine, TIMEOUT_MS);
    bsb_engine_set_cancel_handler(engine, pace_the_opener, NULL);
    for (waiter_mode = BSB_READ; waiter_mode <= BSB_WRITE; waiter_mode++) {
        waiter_polls = late_polls = 0;
        one_left = false;
        run_threads(open_or_wait, 2);
        EXPECT(late_polls <= 2);
    }
    OK(bsb_scope_abort(other));
    bsb_lease_close(lease);
    bsb_engine_close(other);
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
                     {"keep_a_scope_private", keep_a_scope_private},
                     {"time_out_once", time_out_once}};
    for (size_t i = 0; argc == 3 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0)
            continue;
        path = argv[2];
        OK(bsb_engine_open(path, BSB_NO_SYNC, &engine));
        bsb_engine_set_timeout(engine, 60000);
        OK(bsb_network_create(engine, NULL, 0));
        OK(bsb_placement_create(engine, NULL, "cell", 0));
        scenarios[i].run();
        bsb_engine_close(engine);
        return 0;
    }
    return 2;
}
