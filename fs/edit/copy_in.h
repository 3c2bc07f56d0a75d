/* A set or a morphology from the directory that `bsbfs get` wrote for it, in one write scope. */
#pragma once

#include "edit/import.h"

bool copy_in_is_possible(const struct node *node);

/* `options` are those of its table. The view's observer hears of the progress. */
bool copy_in(struct view *view, const struct node *node, const char *directory,
             struct import_options options);

/* ---- copy_in.c, for the other two ---- */

struct cJSON;
/* Fails unless the file has a JSON object. For cJSON_Delete. */
struct cJSON *copy_in_read_json(const char *path);
bool copy_in_fail_at(const char *path);

/* ---- copy_in_cells.c: what a placement set has that its cells.csv does not show ---- */

struct placed;
/* Reads all that it needs, as the directory may lie in a mount of the very network. */
struct placed *placed_read(const char *directory, const char *staging);
void placed_free(struct placed *placed);
/* As an import's `fill`. */
bool placed_store(struct import *import, struct scope *scope, void *placed);

typedef struct placed Placed;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Placed, placed_free)

/* ---- copy_in_arrays.c: files that repeat what the table has, and may have been edited too ---- */

struct twins;
/* Fails if one that is never read has been edited. */
struct twins *twins_open(const char *directory, const char *table);
void twins_free(struct twins *twins);
/* As an import's `amend`. */
bool twins_amend(struct import *import, double *row, void *twins);

typedef struct twins Twins;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Twins, twins_free)
