/* A whole file into a regular one. Where it has many columns of the same rows, each batch of rows
 * is loaded once, and its columns are written to their places. */
#include "view/content.h"
#include "view/extent.h"

/* A batch is still in the processor's cache when it is written. A thread takes several in a row, as
 * neighbours often need the same things. */
enum { BATCH_ROWS = 1 << 14, TASK_ROWS = 16 * BATCH_ROWS };

/* Extents that are loaded together, and how far the threads have come with them. */
struct group {
    GPtrArray *extents;
    _Atomic uint64_t next_row;
};

struct copying {
    struct content *content;
    int fd;
    GPtrArray *groups;
};

static void group_free(void *item)
{
    struct group *group = item;
    g_ptr_array_unref(group->extents);
    g_free(group);
}

static const struct extent *member(const struct group *group, size_t index)
{
    return group->extents->pdata[index];
}

static void join_group(GPtrArray *groups, struct extent *extent)
{
    const struct rows *rows = &extent->rows;
    struct group *group = NULL;
    for (unsigned i = groups->len; rows->load_columns && !group && i-- > 0;) {
        const struct rows *other = &member(groups->pdata[i], 0)->rows;
        if (other->load_columns == rows->load_columns && other->data == rows->data &&
            other->first == rows->first && other->count == rows->count)
            group = groups->pdata[i];
    }
    if (!group) {
        group = g_new0(struct group, 1);
        group->extents = g_ptr_array_new();
        g_ptr_array_add(groups, group);
    }
    g_ptr_array_add(group->extents, extent);
}

static bool copy_batch(const struct copying *copying, const struct group *group, uint64_t first,
                       size_t count, void *const *columns)
{
    struct content *content = copying->content;
    const struct rows *rows = &member(group, 0)->rows;
    SCOPE(scope);
    bool ok = rows->load_columns
                  ? content_enter(content, &scope) &&
                        rows->load_columns(&scope, content->node, rows->data, rows->first + first,
                                           count, columns)
                  : extent_load(content, member(group, 0), first, count, columns[rows->column]);
    for (unsigned i = 0; ok && i < group->extents->len; i++) {
        const struct extent *extent = member(group, i);
        ok = io_write(copying->fd, extent->start + first * extent->rows.row_bytes,
                      count * extent->rows.row_bytes, columns[extent->rows.column]);
    }
    return ok;
}

static bool copy_group(const struct copying *copying, struct group *group,
                       const _Atomic bool *failed)
{
    uint64_t total = member(group, 0)->rows.count;
    size_t step = MIN(total, BATCH_ROWS);
    void *columns[MAX_COLUMNS] = {0};
    g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < group->extents->len; i++)
        step = MIN(step, segment_rows(member(group, i)));
    for (unsigned i = 0; i < group->extents->len; i++) {
        const struct rows *rows = &member(group, i)->rows;
        if (!(columns[rows->column] = allocate(step, rows->row_bytes)))
            return false;
        g_ptr_array_add(buffers, columns[rows->column]);
    }
    for (uint64_t first;
         !*failed && (first = atomic_fetch_add(&group->next_row, TASK_ROWS)) < total;)
        for (uint64_t end = MIN(first + TASK_ROWS, total); first < end; first += step)
            if (!copy_batch(copying, group, first, MIN(step, end - first), columns))
                return false;
    return true;
}

static bool work(void *user, unsigned thread, const _Atomic bool *failed)
{
    const struct copying *copying = user;
    for (unsigned i = 0; i < copying->groups->len; i++)
        if (!copy_group(copying, copying->groups->pdata[i], failed))
            return false;
    return true;
}

bool content_copy(struct content *content, int fd)
{
    uint64_t rows = 0;
    extents_each (extent, content)
        if (extent->rows.load_columns)
            rows = MAX(rows, extent->rows.count);
    if (!rows || !content->sized)
        return content_stream(content, io_sink, &fd);

    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
    extents_each (extent, content)
        if (!extent->bytes)
            join_group(groups, extent);
        else if (!io_write(fd, extent->start, extent->size, extent->bytes->str))
            return false;
    struct copying copying = {content, fd, .groups = groups};
    return threads_run(threads_for(rows / TASK_ROWS + 1), work, &copying);
}
