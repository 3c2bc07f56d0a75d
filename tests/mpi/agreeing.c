/* Calls that rank 0 makes on behalf of all, and what becomes of failures. */
#include "job.h"

#include <signal.h>
#include <sys/resource.h>

static void delay_rank_0(void)
{
    static int delays;
    delays++;
    board->step += rank != 0;
    if (rank == 0) {
        AWAIT(board->step >= delays * (ranks - 1));
        usleep(20000);
    }
}

static void require_and_read_at_once(void)
{
    bool has;
    bsb_engine *engine = open_on(MPI_COMM_WORLD, beside(".late"));
    delay_rank_0();
    OK(bsb_network_create(engine, NULL, 0));
    OK(bsb_recognize(engine, NULL));
    delay_rank_0();
    OK(bsb_placement_require(engine, NULL, "cell", 0));
    REQUIRE(count_cells(engine) == 0);
    delay_rank_0();
    OK(bsb_connectivity_require(engine, NULL, "link", "cell", "cell", 0));
    REQUIRE(bsb_connectivity_has(engine, NULL, "link", &has) == BSB_OK && has);
    bsb_engine_close(engine);
}

static void rank_0_does_it_once(void)
{
    char *id;
    char *active;
    bsb_names *names;
    bsb_engine *engine = create_on(MPI_COMM_WORLD, beside(rank ? ".ignored" : ".first"));
    REQUIRE(strcmp(bsb_engine_path(engine), beside(".first")) == 0);
    OK(bsb_connectivity_require(engine, NULL, "link", "cell", "cell", 0));
    OK(bsb_config_store(engine, NULL, rank ? NULL : "{}", NULL, 0, &id));
    REQUIRE(bsb_config_id(engine, NULL, &active) == BSB_OK && strcmp(id, active) == 0);
    OK(bsb_network_copy(engine, beside(".copy"), 0));
    REQUIRE(access(beside(".copy"), F_OK) == 0);
    OK(bsb_network_move(engine, beside(rank ? ".ignored" : ".moved"), 0));
    REQUIRE(strcmp(bsb_engine_path(engine), beside(".moved")) == 0);
    REQUIRE(access(beside(".first"), F_OK) != 0 && count_cells(engine) == 0);
    OK(bsb_clear_connectivity(engine, NULL, 0));
    REQUIRE(bsb_connectivity_list(engine, NULL, &names) == BSB_OK && names->count == 0);
    bsb_free(names);
    OK(bsb_clear_placement(engine, NULL, 0));
    REQUIRE(bsb_placement_list(engine, NULL, &names) == BSB_OK && names->count == 0);
    REQUIRE(bsb_engine_counter(engine, BSB_COUNT_COMMITS) == (rank ? 0 : 5));
    OK(bsb_network_remove(engine, 0));
    REQUIRE(!bsb_network_exists(engine));
    bsb_free(names);
    bsb_free(id);
    bsb_free(active);
    bsb_engine_close(engine);
}

static bsb_status answer(bsb_engine *engine, void *result)
{
    *(int *)result = 42 + rank;
    return BSB_OK;
}

static bsb_status refuse(bsb_engine *engine, void *user)
{
    return bsb_error_set(BSB_ELIMIT, "the task's own words");
}

static bsb_status call_collective(bsb_engine *engine, void *user)
{
    return bsb_placement_require(engine, NULL, "inner", 0);
}

static bool seen_late(bsb_engine *engine, void *looks)
{
    if (rank != ranks - 1)
        return true;
    board->turns++;
    return board->turns == 5;
}

static bool seen_by_all_but_the_last(bsb_engine *engine, void *user)
{
    return rank != ranks - 1;
}

static void helpers_share_the_result(void)
{
    int result = 0;
    char words[64];
    bsb_engine *engine = open_on(MPI_COMM_WORLD, path);
    OK(bsb_on_main(engine, answer, &result, &result, sizeof result));
    REQUIRE(result == 42);
    OK(bsb_on_main_until(engine, answer, seen_late, &result, NULL, 0));
    REQUIRE(board->turns == 5);
    bsb_engine_set_timeout(engine, 10);
    snprintf(words, sizeof words, "rank %d does not see", ranks - 1);
    FAILS(bsb_on_main_until(engine, answer, seen_by_all_but_the_last, &result, NULL, 0), BSB_EBUSY,
          words);
    bsb_engine_close(engine);
}

static void failures_reach_every_rank(void)
{
    int result;
    bsb_engine *engine = create_on(MPI_COMM_WORLD, beside(".failures"));
    FAILS(bsb_on_main(engine, refuse, NULL, NULL, 0), BSB_ELIMIT, "the task's own words");
    FAILS(bsb_on_main(engine, call_collective, NULL, NULL, 0), BSB_EINVAL, "needs BSB_ALONE");
    FAILS(bsb_network_create(engine, NULL, 0), BSB_EEXIST, ".failures: the file exists");
    FAILS(bsb_network_copy(engine, beside(".none/copy"), 0), BSB_ENOFILE, ".none");
    FAILS(bsb_network_move(engine, beside(".none/moved"), 0), BSB_ENOFILE, ".none");
    FAILS(bsb_placement_require(engine, NULL, "a/b", 0), BSB_EINVAL, "a/b");
    FAILS(bsb_connectivity_require(engine, NULL, "link", "cell", "gone", 0), BSB_ENOENT, "gone");
    FAILS(bsb_config_store(engine, NULL, "{", NULL, 0, NULL), BSB_EINVAL, "JSON");

    bool last = rank == ranks - 1;
    if (last)
        OK(bsb_scope_read(engine, NULL));
    FAILS(bsb_clear_placement(engine, NULL, 0), BSB_EINVAL, "inside a scope");
    if (last)
        OK(bsb_scope_end(engine));
    if (ranks > 1)
        FAILS(bsb_on_main(engine, answer, &result, &result, last ? 0 : sizeof result), BSB_EINVAL,
              "result size");
    OK(bsb_network_remove(engine, 0));
    FAILS(bsb_network_remove(engine, 0), BSB_ENOFILE, ".failures");
    FAILS(bsb_clear_connectivity(engine, NULL, 0), BSB_ENOFILE, ".failures");
    bsb_engine_close(engine);

    FAILS(bsb_engine_open_mpi(path, last ? 0x80 : 0, MPI_COMM_WORLD, &engine), BSB_EINVAL, "flags");
    FAILS(bsb_engine_open_mpi(path, 0, MPI_COMM_NULL, &engine), BSB_EINVAL, "null");
    REQUIRE(!engine);
}

/* The last rank's disk is full. */
static void one_rank_fails_in_a_write(void)
{
    enum { CELLS = 50000 };
    bsb_engine *engine = create_on(MPI_COMM_WORLD, beside(".full"));
    if (rank == ranks - 1) {
        double *xyz = allocate(CELLS, sizeof(double[3]));
        struct rlimit before;
        getrlimit(RLIMIT_FSIZE, &before);
        signal(SIGXFSZ, SIG_IGN);
        OK(bsb_scope_write(engine, 0, NULL));
        board->step = 1;
        OK(add_cell(engine, 0, 0, 0));
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 19, before.rlim_max});
        REQUIRE(bsb_placement_append(engine, NULL, "cell", &(bsb_batch){.positions = {CELLS, xyz}},
                                     0) == BSB_ENOSPC);
        REQUIRE(bsb_scope_end(engine) == BSB_EABORTED);
        setrlimit(RLIMIT_FSIZE, &before);
        free(xyz);
    } else {
        AWAIT(board->step == 1);
        OK(add_cell(engine, 0, 0, 0));
    }
    meet();
    REQUIRE(count_cells(engine) == (uint64_t)ranks - 1);
    bsb_engine_close(engine);
}

/* The other half makes no MPI call meanwhile, and the first half's rank 0 is not the world's. */
static void half_the_ranks_open(void)
{
    MPI_Comm half;
    bool opens = rank >= ranks / 2;
    int members = ranks - ranks / 2;
    MPI_Comm_split(MPI_COMM_WORLD, opens, 0, &half);
    if (opens) {
        bsb_engine *engine = create_on(half, beside(".half"));
        OK(add_cell(engine, 0, 0, 0));
        OK(bsb_placement_append_all(engine, "cell", &(bsb_batch){.positions = {1, (double[3]){0}}},
                                    1, 0));
        REQUIRE(count_cells(engine) == 2 * (uint64_t)members);
        bsb_engine_close(engine);
        board->turns++;
    } else {
        AWAIT(board->turns == members);
    }
    MPI_Comm_free(&half);
}

/* The program's receive would match the library's messages, were they on its communicator. */
static void messages_stay_apart(void)
{
    int got = -1;
    MPI_Request request;
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    bsb_engine *engine = create_on(MPI_COMM_WORLD, beside(".apart"));
    OK(bsb_placement_append_all(engine, "cell", &(bsb_batch){.entities = 1}, 1, 0));
    bsb_engine_close(engine);
    MPI_Send(&rank, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(got == rank);
}

static void list_while_saving(void)
{
    enum { SAVES = 12 };
    bsb_engine *engine = create_on(MPI_COMM_WORLD, beside(".shapes"));
    for (int i = 0; rank == ranks - 1 && i < SAVES; i++) {
        char name[32];
        snprintf(name, sizeof name, "shape %02d", i);
        OK(save_morphology(engine, name));
        AWAIT(ranks == 1 || board->turns >= i);
    }
    for (size_t seen = 0; rank == 0 && seen < SAVES; board->turns = (int)seen) {
        bsb_names *names;
        OK(bsb_morphology_list(engine, NULL, &names));
        REQUIRE(names->count >= seen);
        for (; seen < names->count; seen++) {
            char *meta;
            bsb_morphology *shape;
            OK(bsb_morphology_meta(engine, NULL, names->names[seen], &meta));
            OK(bsb_morphology_load(engine, NULL, names->names[seen], &shape));
            REQUIRE(strstr(meta, names->names[seen]) && shape->point_count == 2);
            bsb_free(meta);
            bsb_free(shape);
        }
        bsb_free(names);
    }
    bsb_engine_close(engine);
}

static bsb_engine *survivors[2];

static void store_in_a_row(bsb_engine *engine)
{
    for (int i = 0; i < 3; i++)
        OK(bsb_file_store(engine, NULL, NULL, &(bsb_content){1, .bytes = "x"}, NULL, 0, NULL));
}

/* HDF5 shuts down with MPI, and closes the files that these have kept open. */
static void engines_outlive_mpi(void)
{
    for (size_t i = 0; rank == 0 && i < 2; i++) {
        OK(bsb_engine_open(beside(i ? ".idle" : ".busy"), BSB_NO_SYNC, &survivors[i]));
        OK(bsb_network_create(survivors[i], NULL, 0));
        store_in_a_row(survivors[i]);
    }
}

static void finish_survivors(void)
{
    bsb_names *ids;
    bsb_engine_close(survivors[1]);
    store_in_a_row(survivors[0]);
    REQUIRE(bsb_file_list(survivors[0], NULL, &ids) == BSB_OK && ids->count == 6);
    bsb_free(ids);
    bsb_engine_close(survivors[0]);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(require_and_read_at_once),  SCENARIO(rank_0_does_it_once),
        SCENARIO(helpers_share_the_result),  SCENARIO(failures_reach_every_rank),
        SCENARIO(one_rank_fails_in_a_write), SCENARIO(half_the_ranks_open),
        SCENARIO(messages_stay_apart),       SCENARIO(list_while_saving),
        SCENARIO(engines_outlive_mpi),
    };
    bsb_engine *engine;
    FAILS(bsb_engine_open_mpi("early", 0, MPI_COMM_WORLD, &engine), BSB_EINVAL, "not running");
    run_scenarios(argc, argv, scenarios, COUNT(scenarios));
    FAILS(bsb_engine_open_fortran("late", 0, 0, &engine), BSB_EINVAL, "not running");
    if (survivors[0])
        finish_survivors();
    return 0;
}
