/* Adding labels to cells, and taking them away. */
#include "base/names.h"
#include "base/util.h"
#include "resource/common/members.h"
#include "resource/placement/selection.h"

#include <stdlib.h>

/* Labels are read, changed and written back in windows of at most this many cells. */
enum { WINDOW_CELLS = 4096 };

struct labelling {
    struct call *call;
    struct selection *selection;
    bsb_names *labels; /* sorted */
    bool adds;
    struct map *changes; /* from an old key to its new one */
    int64_t *keys;       /* of one window */
};

static bool change_key(struct labelling *job, const struct placed_chunk *chunk, int64_t *key)
{
    int64_t *changed = map_find(job->changes, key, sizeof *key);
    if (!changed) {
        struct label_table *label_table = job->selection->set->labels;
        const bsb_labelset *old = labelset_of(&label_table->sets, chunk, *key);
        POOL_AUTO bsb_names *labels = names_clone(NULL, job->adds ? job->labels : &(bsb_names){0});
        bool ok = old && labels;
        for (size_t i = 0; ok && i < old->labels.count; i++)
            ok = names_contain(job->labels, old->labels.names[i]) ||
                 names_add(labels, labels, old->labels.names[i]);
        changed = ok ? map_require(job->changes, key, sizeof *key) : NULL;
        if (!changed || !label_table_key(label_table, labels, 0, changed))
            return false;
    }
    *key = *changed;
    return true;
}

/* Changes the rows from `*next` on that lie in one window, and moves `*next` past them. */
static bool change_window(struct labelling *job, const int64_t *rows, size_t count, size_t *next)
{
    const struct column *column = &columns[BSB_LABELS];
    uint64_t start;
    const struct placed_chunk *chunk =
        selection_cell(job->selection, (uint64_t)rows[*next], &start)->chunk;
    uint64_t span = min_u64(WINDOW_CELLS, chunk->cells - start);
    if (!column_read(job->call, chunk, column, start, span, job->keys))
        return false;
    bool changed = false;
    for (uint64_t cell; *next < count; ++*next) {
        if (selection_cell(job->selection, (uint64_t)rows[*next], &cell)->chunk != chunk ||
            cell - start >= span)
            break;
        int64_t old = job->keys[cell - start];
        if (!change_key(job, chunk, &job->keys[cell - start]))
            return false;
        changed |= job->keys[cell - start] != old;
    }
    return !changed || column_write(job->call, chunk, column, start, span, job->keys);
}

static bool relabel(struct labelling *job, int64_t *rows, size_t count)
{
    struct call *call = job->call;
    struct placement *set = job->selection->set;
    for (size_t i = 0; i < count; i++)
        if (!selection_check_row(job->selection, rows[i], "cell"))
            return false;
    qsort(rows, count, sizeof *rows, compare_i64);
    names_sort(job->labels);
    job->changes = map_new(call->scratch, sizeof(int64_t));
    job->keys = pool_raw(call->scratch, WINDOW_CELLS, sizeof *job->keys);
    bool ok = job->changes && job->keys && selection_index(call, job->selection) &&
              placement_labels(call, set) && (!count || placement_change(call, set));
    for (size_t next = 0; ok && next < count;)
        ok = change_window(job, rows, count, &next);
    return ok && (!count || member_renew_etag(call, set->path));
}

static bool begin(struct labelling *job, const bsb_cells *cells, const bsb_names *labels,
                  unsigned flags)
{
    struct call *call = job->call;
    return call_write(call, flags) && (job->selection = selection_get(call, cells)) &&
           names_check(labels, "a label") && (job->labels = names_clone(call->scratch, labels));
}

static bsb_status by_rows(struct call *call, bool adds, const bsb_cells *cells, bsb_names labels,
                          const int64_t *rows, size_t count, unsigned flags)
{
    struct labelling job = {.call = call, .adds = adds};
    int64_t *copy = begin(&job, cells, &labels, flags) && (!count || given(rows, "the rows"))
                        ? pool_copy(call->scratch, rows, count, sizeof *rows)
                        : NULL;
    return call_end(call, copy && relabel(&job, copy, count));
}

static bsb_status by_mask(struct call *call, bool adds, const bsb_cells *cells, bsb_names labels,
                          const bool *mask, size_t count, unsigned flags)
{
    struct labelling job = {.call = call, .adds = adds};
    bool ok = begin(&job, cells, &labels, flags) && (!count || given(mask, "the mask")) &&
              (count == job.selection->rows ||
               fail(BSB_EINVAL, "a mask of %zu values does not match %" PRIu64 " cells", count,
                    job.selection->rows));
    int64_t *rows = ok ? pool_raw(call->scratch, count, sizeof *rows) : NULL;
    size_t chosen = 0;
    for (size_t i = 0; rows && i < count; i++)
        if (mask[i])
            rows[chosen++] = (int64_t)i;
    return call_end(call, rows && relabel(&job, rows, chosen));
}

bsb_status bsb_placement_label(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                               bsb_names labels, const int64_t *rows, size_t count, unsigned flags)
{
    return by_rows(&CALL(engine, handle), true, cells, labels, rows, count, flags);
}

bsb_status bsb_placement_unlabel(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                 bsb_names labels, const int64_t *rows, size_t count,
                                 unsigned flags)
{
    return by_rows(&CALL(engine, handle), false, cells, labels, rows, count, flags);
}

bsb_status bsb_placement_label_mask(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                    bsb_names labels, const bool *mask, size_t count,
                                    unsigned flags)
{
    return by_mask(&CALL(engine, handle), true, cells, labels, mask, count, flags);
}

bsb_status bsb_placement_unlabel_mask(bsb_engine *engine, bsb_handle *handle,
                                      const bsb_cells *cells, bsb_names labels, const bool *mask,
                                      size_t count, unsigned flags)
{
    return by_mask(&CALL(engine, handle), false, cells, labels, mask, count, flags);
}
