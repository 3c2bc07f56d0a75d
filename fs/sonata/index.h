/* One of the two indices of an edge population: from a node to its edges. */
#pragma once

#include "sonata/hdf5.h"

struct index;

/* Of the cells at the presynaptic end for BSB_OUT, and at the other for BSB_INC. `blocks` are all
 * of the set in BSB's order, and must outlast the index. */
struct index *index_new(struct scope *scope, const char *type, bsb_direction direction,
                        const bsb_blocks *blocks);
void index_free(struct index *index);
size_t index_bytes(const struct index *index);

void index_describe(const struct index *index, struct hdf5 *file);

/* Records that an edge names a cell that the type does not have. It returns false. */
bool fail_no_cell(uint64_t edge, bsb_direction direction);
