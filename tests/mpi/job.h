/* What the programs in this folder share. Each takes the path of a network as its last argument. */
#pragma once

#include <mpi.h>

#include <bsbstore.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { DEADLINE_S = 60 };

static int rank, ranks;
static const char *path;

/* Memory that all ranks see without MPI, so it can witness what MPI's locks do. */
static struct board {
    atomic_int readers, writers, arrived, step, turns;
} * board;

static inline void require_at(bool holds, const char *what, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "rank %d: %s:%d: %s (last error: %s)\n", rank, file, line, what,
            bsb_error_message());
    _exit(1);
}

#define REQUIRE(condition) require_at(condition, #condition, __FILE__, __LINE__)
#define OK(call) REQUIRE((call) == BSB_OK)
#define FAILS(call, status, words) REQUIRE((call) == (status) && strstr(bsb_error_message(), words))

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline void idle(void)
{
    usleep(300);
}

#define AWAIT(condition)                                                                           \
    for (double deadline = now() + DEADLINE_S; !(condition); idle())                               \
    require_at(now() < deadline, "in time: " #condition, __FILE__, __LINE__)

/* A barrier that does not spin. */
static inline void meet(void)
{
    static int meetings;
    meetings++;
    board->arrived++;
    AWAIT(board->arrived >= meetings * ranks);
}

static inline void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    REQUIRE(memory);
    return memory;
}

/* The network's path with an ending. It stays valid for the next few calls. */
static inline const char *beside(const char *ending)
{
    static char names[8][4096];
    static unsigned next;
    char *name = names[next++ % COUNT(names)];
    snprintf(name, sizeof *names, "%s%s", path, ending);
    return name;
}

static inline void start_mpi(int argc, char **argv, int threads)
{
    int granted;
    MPI_Init_thread(NULL, NULL, threads, &granted);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    REQUIRE(argc > 1 && granted >= threads);
    path = argv[argc - 1];
}

static inline void job_begin(int argc, char **argv, int threads)
{
    start_mpi(argc, argv, threads);
    int fd = open(beside(".board"), O_RDWR | O_CREAT, 0600);
    REQUIRE(fd >= 0 && ftruncate(fd, sizeof *board) == 0);
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(board != MAP_FAILED && close(fd) == 0);
    meet();
    if (rank == 0)
        unlink(beside(".board"));
}

static inline int job_end(void)
{
    meet();
    MPI_Finalize();
    return 0;
}

static inline bsb_engine *open_on(MPI_Comm comm, const char *file)
{
    bsb_engine *engine;
    OK(bsb_engine_open_mpi(file, BSB_NO_SYNC, comm, &engine));
    bsb_engine_set_timeout(engine, DEADLINE_S * 1000);
    return engine;
}

/* A new network with the placement set "cell". */
static inline bsb_engine *create_on(MPI_Comm comm, const char *file)
{
    bsb_engine *engine = open_on(comm, file);
    OK(bsb_network_create(engine, (double[]){50, 50, 50}, BSB_OVERWRITE));
    OK(bsb_placement_require(engine, NULL, "cell", 0));
    return engine;
}

static inline uint64_t count_cells(bsb_engine *engine)
{
    uint64_t count;
    OK(bsb_placement_count(engine, NULL, &(bsb_cells){.type = "cell"}, &count));
    return count;
}

/* One cell at (rank, y, z). */
static inline bsb_status add_cell(bsb_engine *engine, bsb_chunk chunk, double y, double z)
{
    bsb_batch batch = {chunk, .positions = {1, (double[]){rank, y, z}}};
    return bsb_placement_append(engine, NULL, "cell", &batch, BSB_PROMOTE_FROM_READ);
}

static inline bsb_status save_morphology(bsb_engine *engine, const char *name)
{
    bsb_morphology line = {2, (double[]){0, 0, 0, 1, 0, 0, 0, 9, 1, 0}, 1,
                           .branches = &(bsb_branch){2, -1}};
    return bsb_morphology_save(engine, NULL, name, &line, NULL, 0);
}

struct scenario {
    const char *name;
    void (*run)(void);
};
#define SCENARIO(function)                                                                         \
    {                                                                                              \
#function, function                                                                        \
    }

/* For a program whose arguments are the names of scenarios, and then the path. */
static inline int run_scenarios(int argc, char **argv, const struct scenario *known, size_t count)
{
    const char *threads = getenv("JOB_THREADS");
    job_begin(argc, argv, threads ? MPI_THREAD_SERIALIZED : MPI_THREAD_SINGLE);
    for (int i = 1; i < argc - 1; i++) {
        size_t found = 0;
        while (found < count && strcmp(known[found].name, argv[i]) != 0)
            found++;
        REQUIRE(found < count);
        known[found].run();
        meet();
        if (rank == 0) {
            board->step = board->turns = 0;
            printf("passed %s\n", argv[i]);
            fflush(stdout);
        }
        meet();
    }
    return job_end();
}
