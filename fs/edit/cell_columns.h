/* All that the cells of one chunk have, to store some of them elsewhere. */
#pragma once

#include "view/view.h"

struct cell_columns;

struct cell_columns *cell_columns_load(struct scope *scope, const char *type, bsb_chunk chunk);
void cell_columns_free(struct cell_columns *columns);

typedef struct cell_columns CellColumns;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CellColumns, cell_columns_free)

uint64_t cell_columns_count(const struct cell_columns *columns);
/* Gives the cells a key, in place of any that they have of that name. It takes the values. */
void cell_columns_set_key(struct cell_columns *columns, const char *key, double *values);
/* Appends the cells at these rows to a chunk of their type, as they are, in any network. */
bool cell_columns_append(const struct cell_columns *columns, struct scope *scope, bsb_chunk chunk,
                         const uint64_t *rows, size_t count, unsigned flags);
