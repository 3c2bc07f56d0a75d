/* append_job NETWORK ROUNDS: every rank adds one connection to the set "silent" per round. */
#include <mpi.h>

#include <bsbstore.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank;
    bsb_engine *engine;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    bsb_status status = bsb_engine_open_mpi(argv[1], BSB_NO_SYNC, MPI_COMM_WORLD, &engine);
    for (long round = 0; status == BSB_OK && round < strtol(argv[2], NULL, 10); round++) {
        bsb_location pre = {2 + rank, -1, round};
        bsb_location post = {0, -1, -1};
        status = bsb_connect(engine, NULL, "silent", NULL, NULL, (bsb_locations){1, &pre},
                             (bsb_locations){1, &post}, 0);
    }
    if (status != BSB_OK)
        fprintf(stderr, "%s\n", bsb_error_message());
    bsb_engine_close(engine);
    MPI_Finalize();
    return status != BSB_OK;
}
