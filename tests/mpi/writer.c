/* A job to watch and to kill. A cell is (its commit, the cells in that commit, 0), and the cells
 * of an aborted scope have the commit -1.
 *
 *   writer loop NETWORK    after each round of commits, waits while NETWORK.paused exists
 *   writer stall NETWORK   the last rank stays in its first MPI-IO write
 *   writer once NETWORK    adds one cell to the set "spare", without MPI */
#include "job.h"

enum { FEW = 10, LARGE = 11000 };

static bool stalls;

int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void *bytes, int count,
                      MPI_Datatype type, MPI_Status *status)
{
    int code = PMPI_File_write_at(file, offset, bytes, count, type, status);
    if (stalls) {
        puts("stalled");
        sleep(DEADLINE_S);
    }
    return code;
}

static bsb_batch cells_of(int commit, size_t total, size_t cells, bsb_chunk chunk)
{
    static double xyz[LARGE][3];
    for (size_t i = 0; i < cells; i++) {
        xyz[i][0] = commit;
        xyz[i][1] = (double)total;
    }
    return (bsb_batch){chunk, .positions = {cells, *xyz}};
}

static void write_scope(bsb_engine *engine, int commit)
{
    OK(bsb_scope_write(engine, 0, NULL));
    for (bsb_chunk chunk = 0; chunk < 2; chunk++) {
        bsb_batch batch = cells_of(commit, (size_t)2 * FEW, FEW, chunk);
        OK(bsb_placement_append(engine, NULL, "cell", &batch, 0));
        idle();
    }
    OK(commit < 0 ? bsb_scope_abort(engine) : bsb_scope_end(engine));
}

static bsb_status end_round(bsb_engine *engine, void *user)
{
    fclose(fopen(beside(".paused"), "w"));
    AWAIT(access(beside(".paused"), F_OK) != 0);
    return BSB_OK;
}

static int write_once(const char *file)
{
    bsb_engine *engine;
    OK(bsb_engine_open(file, BSB_NO_SYNC, &engine));
    bsb_engine_set_timeout(engine, 200);
    OK(bsb_scope_write(engine, 0, NULL));
    OK(bsb_placement_require(engine, NULL, "spare", 0));
    OK(bsb_placement_append(engine, NULL, "spare", &(bsb_batch){.positions = {1, (double[3]){0}}},
                            0));
    OK(bsb_scope_end(engine));
    bsb_engine_close(engine);
    return 0;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    if (strcmp(argv[1], "once") == 0)
        return write_once(argv[2]);
    job_begin(argc, argv, MPI_THREAD_SINGLE);
    static char line[256];
    setvbuf(stdout, line, _IOLBF, sizeof line);
    stalls = strcmp(argv[1], "stall") == 0;
    bsb_engine *engine = create_on(MPI_COMM_WORLD, path);
    printf("rank %d is %d, child of %d\n", rank, getpid(), getppid());
    for (int commit = 0;; commit += ranks + 1) {
        write_scope(engine, commit + rank);
        write_scope(engine, -1);
        bsb_batch batch = cells_of(commit + ranks, LARGE + FEW * (size_t)(ranks - 1),
                                   rank == ranks - 1 ? LARGE : FEW, 2 + (bsb_chunk)rank % 2);
        OK(bsb_placement_append_all(engine, "cell", &batch, 1, 0));
        OK(bsb_on_main(engine, end_round, NULL, NULL, 0));
    }
}
