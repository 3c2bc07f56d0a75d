/* A bsb_cells worked out: which rows of which chunks it selects. It is cached in the catalog. */
#pragma once

#include "resource/placement/column.h"

/* Cells [start, start + span) of a chunk, of which `rows` are selected. */
struct run {
    uint64_t first_row; /* in the selection */
    uint64_t rows;
    struct placed_chunk *chunk;
    uint64_t start, span;
    size_t chunk_index; /* in the selection */
};

struct selection {
    struct placement *set;
    size_t chunk_count;
    struct placed_chunk **chunks;
    size_t run_count;
    struct run *runs; /* none is empty */
    uint64_t rows;
    /* Under a label filter: */
    const bsb_labelsets *labelsets;
    bool *wanted;    /* for each label set */
    uint64_t *cells; /* for each row its cell in the chunk, after selection_index */
    /* After selection_morphologies: */
    bsb_names morphologies;
    struct map *morphology_numbers;
};

struct selection *selection_get(struct call *call, const bsb_cells *cells);

/* `count` selected cells of one chunk: `start + picks[i]`, or `start + i` if `picks` is NULL. They
 * lie within `span` cells, and are rows `done` and on of what was asked for. */
struct piece {
    struct placed_chunk *chunk;
    uint64_t start, span, count, done;
    const uint32_t *picks;
};
typedef bool piece_fn(struct call *call, const struct piece *piece, void *data);

bool selection_walk(struct call *call, const struct selection *selection, uint64_t first,
                    uint64_t count, piece_fn *on_piece, void *data);

/* Prepares for selection_cell. */
bool selection_index(struct call *call, struct selection *selection);
/* The run of a row, which must exist, and its cell in that run's chunk. */
const struct run *selection_cell(const struct selection *selection, uint64_t row, uint64_t *cell);
/* Fails with BSB_ERANGE. `what` is "cell" or a more exact word. */
bool selection_check_row(const struct selection *selection, int64_t row, const char *what);

bool selection_morphologies(struct call *call, struct selection *selection);
bool selection_describe(struct call *call, const struct selection *selection, bsb_column kind,
                        const char *key, bsb_column_info *info);

/* Fails with BSB_ECORRUPT for a key that the set does not define. */
const bsb_labelset *labelset_of(const bsb_labelsets *sets, const struct placed_chunk *chunk,
                                int64_t key);

/* Appends a filter to the key of a plan. */
void key_add_chunks(struct text *key, const bsb_chunks *chunks);
