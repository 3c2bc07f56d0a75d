/* Collective reads. Every rank keeps the same model of the network, so no catalog is the judge of
 * another. */
#include "job.h"

#include <math.h>

/* Each even chunk keeps its first cell, which connects to that of the next even chunk. The chunk
 * for entities lies between two of them. */
enum { CHUNKS = 300, MAX_CELLS = 400, ENTITY_CHUNK = 7, ROUNDS = 60 };

static bsb_engine *engine;
static size_t counts[CHUNKS];
static double positions[CHUNKS][MAX_CELLS][3];

static size_t below(size_t limit)
{
    return (size_t)lrand48() % limit;
}

static bsb_batch model_more(bsb_chunk chunk, size_t cells)
{
    double *first = positions[chunk][counts[chunk]];
    for (size_t i = 0; i < cells; i++, counts[chunk]++)
        for (int axis = 0; axis < 3; axis++)
            positions[chunk][counts[chunk]][axis] = chunk == ENTITY_CHUNK ? NAN : drand48();
    return chunk == ENTITY_CHUNK ? (bsb_batch){chunk, .entities = cells}
                                 : (bsb_batch){chunk, .positions = {cells, first}};
}

static void build(void)
{
    srand48(1);
    memset(counts, 0, sizeof counts);
    engine = create_on(MPI_COMM_WORLD, path);
    OK(bsb_connectivity_require(engine, NULL, "ring", "cell", "cell", 0));
    bsb_batch batches[CHUNKS / 2];
    bsb_chunk_pair pairs[CHUNKS / 2];
    bsb_locations first = {1, &(bsb_location){0, -1, -1}};
    for (bsb_chunk chunk = 0; chunk < CHUNKS; chunk += 2) {
        batches[chunk / 2] = model_more(chunk, 1 + below(5));
        pairs[chunk / 2] = (bsb_chunk_pair){chunk, (chunk + 2) % CHUNKS, first, first};
    }
    OK(bsb_placement_append_all(engine, "cell", batches, rank ? 0 : COUNT(batches), 0));
    OK(bsb_connect_chunks_all(engine, "ring", pairs, rank ? 0 : COUNT(pairs), 0));
}

static void check_cells(bsb_chunk first, size_t chunks)
{
    bsb_chunk ids[CHUNKS];
    for (size_t i = 0; i < chunks; i++)
        ids[i] = first + i;
    bsb_cells cells = {"cell", .chunks = {chunks, chunks < CHUNKS ? ids : NULL}};
    bsb_floats *got;
    OK(bsb_placement_read_all(engine, &cells, &got));
    size_t row = 0;
    for (bsb_chunk chunk = first; chunk < first + chunks; row += counts[chunk++]) {
        REQUIRE(row + counts[chunk] <= got->rows);
        for (size_t i = 0; i < 3 * counts[chunk]; i++) {
            double value = got->values[3 * row + i];
            REQUIRE(chunk == ENTITY_CHUNK ? isnan(value) : value == positions[chunk][i / 3][i % 3]);
        }
    }
    REQUIRE(got->rows == row);
    bsb_free(got);
}

static int64_t first_id(bsb_chunk chunk)
{
    size_t id = 0;
    while (chunk)
        id += counts[--chunk];
    return (int64_t)id;
}

static void check_connection(bsb_chunk from)
{
    bsb_connection_rows *got;
    OK(bsb_connectivity_read_all(engine, &(bsb_connections){"ring", .from = {1, &from}}, &got));
    REQUIRE(got->pre.rows == 1 && got->pre.values->cell == first_id(from));
    REQUIRE(got->post.values->cell == first_id((from + 2) % CHUNKS));
    bsb_free(got);
}

static void change_a_chunk(void)
{
    bool writes = below((size_t)ranks) == (size_t)rank;
    bsb_chunk chunk = below(12);
    size_t kind = below(4);
    if (kind == 0 && chunk % 2) {
        counts[chunk] = 0;
        if (writes)
            OK(bsb_placement_clear(engine, NULL, "cell", (bsb_chunks){1, &chunk}, 0));
        return;
    }
    if (kind == 1 && counts[chunk]) {
        counts[chunk] = 1;
        if (writes)
            OK(bsb_placement_truncate(engine, NULL, "cell", chunk, 1, 0));
        return;
    }
    bsb_batch batch = model_more(chunk, 1 + below((MAX_CELLS - counts[chunk]) / 3));
    if (kind == 2)
        OK(bsb_placement_append_all(engine, "cell", &batch, writes, 0));
    else if (writes)
        OK(bsb_placement_append(engine, NULL, "cell", &batch, 0));
}

static void reads_follow_every_change(void)
{
    build();
    for (int round = 0; round < ROUNDS; round++) {
        change_a_chunk();
        for (size_t left = 1 + below(3); left; left--) {
            size_t kind = below(3);
            size_t own = (below(12) + (size_t)rank) % 12;
            if (kind == 0)
                check_connection(2 * own);
            else if (kind == 1 && own % 2)
                check_cells(0, CHUNKS);
            else
                check_cells(own, 4);
        }
    }
    bsb_engine_close(engine);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(reads_follow_every_change),
    };
    return run_scenarios(argc, argv, scenarios, COUNT(scenarios));
}
