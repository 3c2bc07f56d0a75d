/* victim FIRST NETWORK: a job that writes until it is killed. Its commits are numbered from FIRST.
 * A cell is (its commit, the cells in that commit, 0), and an aborted one has the commit -1. Each
 * rank adds to NETWORK.log who it is, and each commit that it was told is done. */
#include "../mpi/job.h"

enum { FEW = 10, LARGE = 11000 };

static bsb_batch cells_of(long commit, size_t total, size_t cells, bsb_chunk chunk)
{
    static double xyz[LARGE][3];
    for (size_t i = 0; i < cells; i++) {
        xyz[i][0] = (double)commit;
        xyz[i][1] = (double)total;
    }
    return (bsb_batch){chunk, .positions = {cells, *xyz}};
}

static void write_scope(bsb_engine *engine, long commit)
{
    OK(bsb_scope_write(engine, 0, NULL));
    for (bsb_chunk chunk = 0; chunk < 2; chunk++) {
        bsb_batch batch = cells_of(commit, (size_t)2 * FEW, FEW, chunk);
        OK(bsb_placement_append(engine, NULL, "cell", &batch, 0));
    }
    OK(commit < 0 ? bsb_scope_abort(engine) : bsb_scope_end(engine));
}

int main(int argc, char **argv)
{
    bsb_engine *engine;
    start_mpi(argc, argv, MPI_THREAD_SINGLE);
    int log = open(beside(".log"), O_WRONLY | O_APPEND);
    dprintf(log, "rank %d is %d\n", rank, getpid());
    OK(bsb_engine_open_mpi(path, 0, MPI_COMM_WORLD, &engine));
    bsb_engine_set_timeout(engine, DEADLINE_S * 1000);
    for (long commit = strtol(argv[1], NULL, 10);; commit++) {
        for (int turn = 0; turn < 3; turn++, commit += ranks) {
            write_scope(engine, commit + rank);
            dprintf(log, "committed %ld\n", commit + rank);
            REQUIRE(count_cells(engine) % FEW == 0);
        }
        write_scope(engine, -1);
        bsb_batch batch = cells_of(commit, LARGE + FEW * (size_t)(ranks - 1),
                                   rank == ranks - 1 ? LARGE : FEW, 2 + (bsb_chunk)rank % 2);
        OK(bsb_placement_append_all(engine, "cell", &batch, 1, 0));
        dprintf(log, "committed %ld together\n", commit);
    }
}
