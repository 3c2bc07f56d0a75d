/* Makes a known series of calls, for the test to read their spans: traced SERIES NETWORK */
#include "../mpi/job.h"

#include <math.h>
#include <pthread.h>

static void print_span(const bsb_span *span, void *user)
{
    fputs(user, stdout);
    for (size_t i = 0; i < sizeof span->span_id; i++)
        printf("%02x", span->span_id[i]);
    printf(" %s %zu\n", span->name, span->attribute_count);
}

static void scopes(bsb_engine *engine)
{
    OK(bsb_network_create(engine, (double[]){50, 50, 50}, 0));
    OK(bsb_scope_write(engine, 0, NULL));
    OK(bsb_placement_create(engine, NULL, "cell", 0));
    for (int i = 0; i < 20; i++)
        OK(add_cell(engine, 0, i, 0));
    OK(bsb_scope_end(engine));
    OK(bsb_scope_read(engine, NULL));
    for (int i = 0; i < 50; i++)
        count_cells(engine);
    OK(bsb_scope_end(engine));
    for (int i = 0; i < 3; i++)
        count_cells(engine);
}

static void *count_attached(void *argument)
{
    void **both = argument;
    OK(bsb_context_attach(both[1]));
    count_cells(both[0]);
    OK(bsb_context_detach(both[1]));
    return NULL;
}

static void promotion(bsb_engine *engine)
{
    bsb_context *context;
    pthread_t worker;
    OK(bsb_scope_read(engine, NULL));
    OK(add_cell(engine, 0, 0, 0));
    OK(bsb_context_capture(engine, &context));
    REQUIRE(pthread_create(&worker, NULL, count_attached, (void *[]){engine, context}) == 0);
    pthread_join(worker, NULL);
    bsb_context_release(context);
    OK(bsb_scope_end(engine));
}

static void failure(bsb_engine *engine)
{
    bsb_cells cells = {.type = "a \"naïve\"\\\n\xff type"};
    REQUIRE(bsb_placement_count(engine, NULL, &cells, &(uint64_t){0}) != BSB_OK);
    FAILS(bsb_placement_create(engine, NULL, "cell", 0), BSB_EEXIST, "cell");
}

/* Each line of input is a traceparent, or empty for none. */
static void parents(bsb_engine *engine)
{
    char line[256];
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        printf("%d\n", bsb_trace_set_parent(*line ? line : NULL));
        count_cells(engine);
    }
}

static void ignore_span(const bsb_span *span, void *user)
{
}

/* Times one of the cheapest calls: as the engine was opened, and with a handler. */
static void cost(bsb_engine *engine)
{
    enum { CALLS = 20000, ROUNDS = 25 };
    double best[] = {1, 1};
    for (int round = 0; round < 2 * ROUNDS; round++) {
        bsb_engine_set_span_handler(engine, round % 2 ? ignore_span : NULL, NULL);
        OK(bsb_scope_read(engine, NULL));
        double started = now();
        for (int i = 0; i < CALLS; i++)
            count_cells(engine);
        best[round % 2] = fmin(best[round % 2], (now() - started) / CALLS);
        OK(bsb_scope_end(engine));
    }
    printf("%.0f ns for a call, %.0f ns with a handler\n", best[0] * 1e9, best[1] * 1e9);
}

static bool say_waiting(void *user)
{
    fclose(fopen(beside(".waiting"), "w"));
    return false;
}

/* The ranks make different numbers of calls, which tracing must not mind. */
static int job(int argc, char **argv)
{
    bsb_floats *positions;
    job_begin(argc, argv, MPI_THREAD_SINGLE);
    bsb_engine *engine = create_on(MPI_COMM_WORLD, path);
    for (int i = 0; i < rank; i++)
        OK(add_cell(engine, 0, 0, 0));
    bsb_batch batch = {.positions = {(size_t)rank + 1, (double[3 * 16]){0}}};
    OK(bsb_placement_append_all(engine, "cell", &batch, 1, 0));
    OK(bsb_placement_read_all(engine, &(bsb_cells){.type = "cell"}, &positions));
    bsb_free(positions);
    bsb_engine_close(engine);
    return job_end();
}

/* Without a communicator, and in a scope. */
static void all_alone(bsb_engine *engine)
{
    bsb_floats *positions;
    bsb_connection_rows *rows;
    bsb_locations ends[] = {{1, &(bsb_location){0, 1, 2}}, {1, &(bsb_location){1, 3, 4}}};
    OK(bsb_scope_write(engine, 0, NULL));
    OK(bsb_placement_append_all(engine, "cell", &(bsb_batch){7, .positions = {2, (double[6]){5}}},
                                1, 0));
    OK(bsb_connectivity_create(engine, NULL, "link", "cell", "cell", 0));
    OK(bsb_connect_chunks(engine, NULL, "link", 7, 7, ends[0], ends[0], 0));
    OK(bsb_connect_chunks_all(engine, "link", &(bsb_chunk_pair){7, 7, ends[1], ends[1]}, 1, 0));
    OK(bsb_placement_read_all(engine, &(bsb_cells){"cell", .chunks = {1, &(bsb_chunk){7}}},
                              &positions));
    OK(bsb_connectivity_read_all(engine, &(bsb_connections){.tag = "link"}, &rows));
    OK(bsb_scope_end(engine));
    REQUIRE(positions->rows == 2 && positions->values[0] == 5);
    REQUIRE(rows->pre.rows == 2 && rows->pre.values[0].point == 2 &&
            rows->post.values[1].point == 4);
    bsb_free(positions);
    bsb_free(rows);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(bsb_engine *engine);
    } series[] = {SCENARIO(scopes),  SCENARIO(promotion), SCENARIO(failure),
                  SCENARIO(parents), SCENARIO(all_alone), SCENARIO(cost)};
    REQUIRE(argc == 3);
    if (strcmp(argv[1], "job") == 0)
        return job(argc, argv);
    bsb_engine *engine;
    path = argv[2];
    OK(bsb_engine_open(path, BSB_NO_SYNC, &engine));
    bsb_engine_set_cancel_handler(engine, say_waiting, NULL);
    if (getenv("PRINT_SPANS"))
        bsb_engine_set_span_handler(engine, print_span, "span ");
    for (size_t i = 0; i < COUNT(series); i++)
        if (strcmp(argv[1], series[i].name) == 0)
            series[i].run(engine);
    bsb_engine_close(engine);
    return 0;
}
