/* own_tree NETWORK PATH [OFFSET SIZE]: lists a directory, or prints a file or a range of it, of a
 * tree whose files have many extents and whose directories are not listed. */
#include "view/content.h"
#include "view/directory.h"

#include <stdio.h>

enum { GROUP_ROWS = 5000 };

static const size_t axes[] = {0, 1, 2};

static bool load_axis(struct scope *scope, const struct node *node, const void *data,
                      uint64_t first, size_t count, void *rows)
{
    g_autofree double *xyz = g_new(double, 3 * count);
    if (!ASK(scope, bsb_placement_read_positions, &(bsb_cells){.type = "cell"}, first, count, xyz))
        return false;
    for (size_t i = 0; i < count; i++)
        ((double *)rows)[i] = xyz[3 * i + *(const size_t *)data];
    return true;
}

static bool print_numbered(const void *data, const void *rows, uint64_t first, size_t count,
                           GString *out)
{
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(out, "%ju=%.0f;", (uintmax_t)(first + i), ((const double *)rows)[i]);
    return true;
}

/* For each group of rows: a header, x as numbers, nothing, y as text, and a gap. */
static bool generate_columns(struct scope *scope, const struct node *node, struct source *source)
{
    uint64_t count;
    if (!ASK(scope, bsb_placement_count, &(bsb_cells){.type = "cell"}, &count))
        return false;
    for (uint64_t first = 0; first < count; first += GROUP_ROWS) {
        struct rows rows = {first, MIN(count - first, GROUP_ROWS), sizeof(double), load_axis,
                            .data = &axes[0]};
        g_string_printf(source_add_bytes(source), "<%ju>", (uintmax_t)first);
        source_add_rows(source, rows);
        source_add_bytes(source);
        rows.data = &axes[1];
        rows.print = print_numbered;
        source_add_rows(source, rows);
        source_add_rows(source, (struct rows){.count = 7, .row_bytes = 1});
    }
    return source_follow(scope, source, "/placement", "cell");
}

static bool find_even(struct scope *scope, const struct node *directory, const char *name,
                      bool *found)
{
    *found = *name && !name[strspn(name, "02468")];
    return true;
}

static bool generate_key(struct scope *scope, const struct node *node, struct source *source)
{
    g_string_append(source_add_bytes(source), node->key);
    return true;
}

static const struct row item[] = {{"key", .generate = generate_key}, {0}};

static const struct row top[] = {
    {.suffix = ".d", .find = find_even, .binds = BINDS_KEY, .children = item},
    {"columns", .generate = generate_columns},
    {0},
};

const struct row tree_root = {"", .children = top};

static bool show(struct view *view, const struct node *node, char **range)
{
    if (node->row->children) {
        g_autoptr(Cursor) cursor = cursor_open(view, node);
        for (const struct entry *entry; cursor && (entry = cursor_next(cursor));)
            puts(entry->name);
        return cursor;
    }
    g_autoptr(Content) content = (*range ? content_get_sized : content_get)(view, node);
    bool ok = content && (*range || content_stream(content, io_sink, &(int){STDOUT_FILENO}));
    for (; ok && *range; range += 2) {
        uint64_t offset = g_ascii_strtoull(range[0], NULL, 10);
        size_t size = MIN(g_ascii_strtoull(range[1], NULL, 10), content->size - offset);
        g_autofree char *bytes = g_malloc(size + 1);
        ok = content_read(content, offset, size, bytes) &&
             io_write(STDOUT_FILENO, IO_HERE, size, bytes);
    }
    return ok;
}

int main(int argc, char **argv)
{
    bsb_engine *engine;
    g_autoptr(View) view = engine_ok(bsb_engine_open(argv[1], BSB_READ_ONLY, &engine))
                               ? view_new(engine, NULL, false)
                               : NULL;
    g_autoptr(Node) node = view ? node_resolve(view, argv[2], true) : NULL;
    if (node && show(view, node, argv + 3))
        return EXIT_SUCCESS;
    fputs(failure_current()->message, stderr);
    return EXIT_FAILURE;
}
