/* The rank lock. Its tests switch the file lock off. */
#include "job.h"

#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>

static void enter(bool writes)
{
    if (writes)
        REQUIRE(++board->writers == 1 && board->readers == 0);
    else
        REQUIRE(++board->readers > 0 && board->writers == 0);
}

static void leave(bool writes)
{
    REQUIRE(writes ? board->readers == 0 && board->writers-- == 1
                   : board->writers == 0 && board->readers-- > 0);
}

static bsb_engine *create_locked(const char *ending)
{
    bsb_engine *engine = create_on(MPI_COMM_WORLD, beside(ending));
    REQUIRE(bsb_engine_has_rank_lock(engine) == (ranks > 1));
    return engine;
}

/* A cell's y is the number of cells before it, so a lost or overlapping write shows. */
static void write_in_scope(bsb_engine *engine, unsigned *seed)
{
    OK(bsb_scope_write(engine, BSB_PROMOTE_FROM_READ, NULL));
    enter(true);
    int64_t before = (int64_t)count_cells(engine);
    REQUIRE(before == board->turns);
    OK(add_cell(engine, (bsb_chunk)(rand_r(seed) % 3), (double)before, 0));
    OK(bsb_scope_write(engine, 0, NULL));
    bsb_locations first = {1, &(bsb_location){0, -1, -1}};
    OK(bsb_connect(engine, NULL, "link", NULL, NULL, first, first, 0));
    OK(bsb_scope_end(engine));
    board->turns++;
    leave(true);
    OK(bsb_scope_end(engine));
}

static uint64_t read_in_scope(bsb_engine *engine)
{
    uint64_t links;
    OK(bsb_scope_read(engine, NULL));
    uint64_t cells = count_cells(engine);
    enter(false);
    OK(bsb_connectivity_count(engine, NULL, &(bsb_connections){.tag = "link"}, &links));
    REQUIRE(cells == links && cells == (uint64_t)board->turns);
    idle();
    leave(false);
    OK(bsb_scope_end(engine));
    return cells;
}

struct mixer {
    bsb_engine *engine;
    unsigned seed;
    int steps, writes;
};

static void *run_mix(void *argument)
{
    struct mixer *mixer = argument;
    bsb_engine *engine = mixer->engine;
    int reading_share = 1 + rank % 4;
    for (int step = 0; step < mixer->steps; step++) {
        int choice = rand_r(&mixer->seed) % (2 + reading_share);
        mixer->writes += choice < 2;
        if (choice == 0) {
            write_in_scope(engine, &mixer->seed);
        } else if (choice == 1) {
            OK(bsb_scope_read(engine, NULL));
            uint64_t before = read_in_scope(engine);
            write_in_scope(engine, &mixer->seed);
            REQUIRE(read_in_scope(engine) > before);
            OK(bsb_scope_end(engine));
        } else {
            read_in_scope(engine);
        }
    }
    return NULL;
}

static void mix_with(unsigned threads)
{
    bsb_engine *engine = create_locked("");
    OK(bsb_connectivity_require(engine, NULL, "link", "cell", "cell", 0));
    struct mixer mixers[3];
    pthread_t ids[3];
    for (unsigned i = 0; i < threads; i++)
        mixers[i] = (struct mixer){engine, (unsigned)rank * 7 + i, .steps = 8 + 64 / ranks};
    for (unsigned i = 1; i < threads; i++)
        REQUIRE(pthread_create(&ids[i], NULL, run_mix, &mixers[i]) == 0);
    run_mix(&mixers[0]);
    for (unsigned i = 1; i < threads; i++) {
        pthread_join(ids[i], NULL);
        mixers[0].writes += mixers[i].writes;
    }
    printf("rank %d wrote %d\n", rank, mixers[0].writes);
    fflush(stdout);
    bsb_engine_close(engine);
}

static void mix(void)
{
    mix_with(1);
}

static void mix_with_threads(void)
{
    mix_with(3);
}

static void readers_overlap(void)
{
    bsb_engine *engine = create_locked(".readers");
    OK(bsb_scope_read(engine, NULL));
    meet();
    OK(bsb_scope_end(engine));
    bsb_engine_close(engine);
}

static bool cancel(void *user)
{
    return true;
}

/* Those who give up leave nothing in the queue. */
static void holder_keeps_others_out(void)
{
    bsb_engine *engine = create_locked(".holder");
    for (int writes = 0; writes < 2; writes++) {
        bool holds = rank == ranks - 1;
        if (holds)
            OK(writes ? bsb_scope_write(engine, 0, NULL) : bsb_scope_read(engine, NULL));
        meet();
        bsb_engine_set_timeout(engine, 10);
        if (!holds)
            FAILS(bsb_scope_write(engine, 0, NULL), BSB_EBUSY, "another rank");
        if (!holds && writes)
            FAILS(bsb_scope_read(engine, NULL), BSB_EBUSY, "another rank");
        bsb_engine_set_timeout(engine, DEADLINE_S * 1000);
        bsb_engine_set_cancel_handler(engine, cancel, NULL);
        if (!holds)
            FAILS(bsb_scope_write(engine, 0, NULL), BSB_EINTR, "another rank");
        bsb_engine_set_cancel_handler(engine, NULL, NULL);
        meet();
        if (holds)
            OK(bsb_scope_end(engine));
        OK(add_cell(engine, 0, 0, 0));
        meet();
    }
    REQUIRE(count_cells(engine) == 2 * (uint64_t)ranks);
    bsb_engine_close(engine);
}

static bool note_waiting(void *user)
{
    if (!*(bool *)user)
        board->step++;
    *(bool *)user = true;
    return false;
}

/* The ranks queue up one after the other, and every second one writes. So no reader may pass a
 * waiting writer, although a reader holds the lock, and no writer may pass a reader. */
static void served_in_order(void)
{
    bsb_engine *engine = create_locked(".order");
    bool waiting = false;
    bsb_engine_set_cancel_handler(engine, note_waiting, &waiting);
    AWAIT(board->step == rank);
    OK(rank % 2 ? bsb_scope_write(engine, 0, NULL) : bsb_scope_read(engine, NULL));
    if (rank == 0) {
        board->step++;
        AWAIT(board->step == ranks);
    }
    REQUIRE(board->turns++ == rank);
    OK(bsb_scope_end(engine));
    bsb_engine_close(engine);
}

static void readers_promote_together(void)
{
    bsb_engine *engine = create_locked(".promote");
    OK(bsb_scope_read(engine, NULL));
    REQUIRE(count_cells(engine) == 0);
    meet();
    OK(add_cell(engine, 0, 0, 0));
    REQUIRE(count_cells(engine) > 0);
    OK(bsb_scope_end(engine));
    meet();
    REQUIRE(count_cells(engine) == (uint64_t)ranks);
    bsb_engine_close(engine);
}

/* No rank calls MPI between the creation and the close. */
static void rank_0_computes(void)
{
    bsb_engine *engine = create_locked(".computes");
    if (rank == 0)
        OK(bsb_scope_write(engine, 0, NULL));
    meet();
    bsb_engine_set_timeout(engine, 20);
    if (rank > 0)
        FAILS(bsb_scope_read(engine, NULL), BSB_EBUSY, "after 20 ms");
    bsb_engine_set_timeout(engine, DEADLINE_S * 1000);
    meet();
    if (rank == 0)
        OK(bsb_scope_end(engine));
    for (int turn = 0; rank > 0 && turn < 10; turn++) {
        AWAIT(board->turns % (ranks - 1) == rank - 1);
        double asked = now();
        OK(bsb_scope_write(engine, 0, NULL));
        printf("waited %.3f ms\n", (now() - asked) * 1000);
        OK(add_cell(engine, 0, 0, 0));
        OK(bsb_scope_end(engine));
        board->turns++;
    }
    fflush(stdout);
    while (rank == 0 && board->turns < 10 * (ranks - 1))
        continue;
    meet();
    REQUIRE(count_cells(engine) == 10 * (uint64_t)(ranks - 1));
    bsb_engine_close(engine);
}

static bool is_stopped(int process)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", process);
    FILE *status = fopen(text, "r");
    REQUIRE(status && fgets(text, sizeof text, status) && fclose(status) == 0);
    return strstr(text, ") T ") != NULL;
}

/* For a lock that rank 0 serves. What the others gave up on must not be granted later. */
static void rank_0_freezes(void)
{
    bsb_engine *engine = create_locked(".freezes");
    meet();
    if (rank == 0) {
        board->step = getpid();
        raise(SIGSTOP);
    } else {
        AWAIT(board->step && is_stopped(board->step));
        bsb_engine_set_timeout(engine, 20);
        FAILS(bsb_scope_write(engine, 0, NULL), BSB_EBUSY, "rank 0, which is silent");
        bsb_engine_set_timeout(engine, DEADLINE_S * 1000);
        if (++board->turns == ranks - 1)
            kill(board->step, SIGCONT);
    }
    OK(add_cell(engine, 0, 0, 0));
    meet();
    REQUIRE(count_cells(engine) == (uint64_t)ranks);
    bsb_engine_close(engine);
}

static bsb_status write_as_master(bsb_engine *engine, void *user)
{
    REQUIRE(rank == 0 && board->step == ranks);
    uint64_t waited = bsb_engine_counter(engine, BSB_COUNT_LOCK_WAIT_US);
    OK(add_cell(engine, 0, 0, 0));
    REQUIRE(bsb_engine_counter(engine, BSB_COUNT_LOCK_WAIT_US) == waited);
    return BSB_OK;
}

/* It starts when all have arrived, waits for no lock, and has ended when any rank goes on. */
static void master_writes(void)
{
    bsb_engine *engine = create_locked(".master");
    REQUIRE(count_cells(engine) == 0);
    board->step++;
    OK(bsb_on_main(engine, write_as_master, NULL, NULL, 0));
    REQUIRE(count_cells(engine) == 1);
    REQUIRE(rank == 0 || bsb_engine_counter(engine, BSB_COUNT_WRITE_LOCKS) == 0);
    bsb_engine_close(engine);
}

/* Each half holds a write lock on its own file while the other does. */
static void halves_lock_apart(void)
{
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    bsb_engine *engine = create_on(half, beside(rank % 2 ? ".odd" : ".even"));
    MPI_Comm_free(&half);
    if (rank < 2)
        OK(bsb_scope_write(engine, 0, NULL));
    meet();
    OK(add_cell(engine, 0, 0, 0));
    if (rank < 2)
        OK(bsb_scope_end(engine));
    meet();
    REQUIRE(count_cells(engine) == (uint64_t)(ranks + 1 - rank % 2) / 2);
    bsb_engine_close(engine);
}

static bool is_firewalled;
static int listener = -1;

int listen(int socket, int backlog)
{
    listener = socket;
    return is_firewalled ? 0 : ((typeof(&listen))dlsym(RTLD_NEXT, "listen"))(socket, backlog);
}

static void port_is_closed(void)
{
    listener = -1;
    bsb_engine *engine = create_locked(".port");
    int listens = true;
    REQUIRE(rank > 0 || (getsockopt(listener, SOL_SOCKET, SO_ACCEPTCONN, &listens,
                                    &(socklen_t){sizeof listens}) == 0 &&
                         !listens));
    bsb_engine_close(engine);
}

static void file_lock_serves(void)
{
    enum { TURNS = 15 };
    is_firewalled = true;
    bsb_engine *engine = create_on(MPI_COMM_WORLD, beside(".firewalled"));
    is_firewalled = false;
    REQUIRE(!bsb_engine_has_rank_lock(engine));
    for (int turn = 0; turn < TURNS; turn++) {
        OK(bsb_scope_write(engine, 0, NULL));
        enter(true);
        REQUIRE(count_cells(engine) == (uint64_t)board->turns++);
        OK(add_cell(engine, 0, 0, 0));
        leave(true);
        OK(bsb_scope_end(engine));
    }
    meet();
    REQUIRE(count_cells(engine) == (uint64_t)ranks * TURNS);
    bsb_engine_close(engine);
}

static size_t count_entries(const char *folder)
{
    size_t count = 0;
    DIR *listing = opendir(folder);
    REQUIRE(listing);
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

static size_t count_shared_mappings(void)
{
    char line[4096];
    size_t count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    REQUIRE(maps);
    while (fgets(line, sizeof line, maps))
        count += strstr(line, " rw-s ") != NULL;
    fclose(maps);
    return count;
}

static int windows, communicators;

/* MPI's profiling interface lets us count the library's objects. */
int MPI_Win_lock_all(int assertion, MPI_Win window)
{
    windows++;
    return PMPI_Win_lock_all(assertion, window);
}

int MPI_Win_free(MPI_Win *window)
{
    windows--;
    return PMPI_Win_free(window);
}

int MPI_Comm_idup(MPI_Comm comm, MPI_Comm *copy, MPI_Request *request)
{
    communicators++;
    return PMPI_Comm_idup(comm, copy, request);
}

int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *part)
{
    communicators++;
    return PMPI_Comm_split_type(comm, type, key, info, part);
}

int MPI_Comm_free(MPI_Comm *comm)
{
    communicators--;
    return PMPI_Comm_free(comm);
}

static void two_files_in_a_loop(void)
{
    enum { ROUNDS = 12, WARM = 3 };
    size_t first[3] = {0};
    bsb_engine_close(create_locked(".a"));
    bsb_engine_close(create_locked(".b"));
    communicators = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        bsb_engine *engines[] = {open_on(MPI_COMM_WORLD, beside(".a")),
                                 open_on(MPI_COMM_WORLD, beside(".b"))};
        REQUIRE(windows % 2 == 0 && communicators == 2);
        OK(add_cell(engines[rank % 2], 0, round, 0));
        OK(add_cell(engines[1 - rank % 2], 0, round, 0));
        meet();
        for (size_t i = 0; i < 2; i++) {
            REQUIRE(count_cells(engines[i]) == (uint64_t)round * (uint64_t)ranks);
            bsb_engine_close(engines[i]);
        }
        size_t held[] = {count_entries("/proc/self/fd"), count_entries("/proc/self/task"),
                         count_shared_mappings()};
        if (round == WARM)
            memcpy(first, held, sizeof held);
        REQUIRE(windows == 0 && communicators == 0);
        /* A transport may still connect to a peer late, but not once in each round. */
        for (size_t i = 0; round == ROUNDS && i < COUNT(held); i++)
            REQUIRE(held[i] < first[i] + ROUNDS - WARM);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(mix),
        SCENARIO(mix_with_threads),
        SCENARIO(readers_overlap),
        SCENARIO(holder_keeps_others_out),
        SCENARIO(served_in_order),
        SCENARIO(readers_promote_together),
        SCENARIO(rank_0_computes),
        SCENARIO(rank_0_freezes),
        SCENARIO(port_is_closed),
        SCENARIO(master_writes),
        SCENARIO(halves_lock_apart),
        SCENARIO(file_lock_serves),
        SCENARIO(two_files_in_a_loop),
    };
    return run_scenarios(argc, argv, scenarios, COUNT(scenarios));
}
