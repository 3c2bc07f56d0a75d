#include "edit/importer.h"
#include "edit/objects.h"

static const struct importer *const importers[] = {
    [ROLE_CONFIG] = &config_importer,           [ROLE_CELLS] = &cells_importer,
    [ROLE_CONNECTIONS] = &connections_importer, [ROLE_SWC] = &swc_importer,
    [ROLE_POINTS] = &points_importer,
};

bool import_can_append(const struct node *node)
{
    return node_role(node) == ROLE_CELLS || node_role(node) == ROLE_CONNECTIONS;
}

static bool take_row(struct sheet *sheet, double *values, void *user)
{
    struct import *import = user;
    return import->importer->check_row(import, values) &&
           spool_add(&import->spool, values, sheet_width(sheet), import->lines->number);
}

static bool begin_write(struct import *import, struct visit *visit)
{
    return visit_begin_write(visit, import->view) &&
           (!import->missing || object_make_in(visit, import->missing));
}

/* A set that is missing is made on trial, in a write scope that is then dropped. */
static bool start(struct import *import)
{
    VISIT(visit);
    return (import->missing ? begin_write(import, &visit) : visit_begin(&visit, import->view)) &&
           import->importer->start(import, &visit);
}

struct import *import_new(struct view *view, const struct node *node, bool append,
                          const struct node *missing)
{
    enum role role = node_role(node);
    const struct importer *importer = role < G_N_ELEMENTS(importers) ? importers[role] : NULL;
    if (!importer || (append && !import_can_append(node))) {
        failure_set(EACCES, importer ? "this file can only be replaced" : "this cannot be written");
        return NULL;
    }
    g_autoptr(Import) import = g_new(struct import, 1);
    *import = (struct import){importer,
                              view,
                              node_ref(node),
                              missing ? node_ref(missing) : NULL,
                              append,
                              .legacy = legacy_find(view, node->path),
                              .keys = g_ptr_array_new_with_free_func(g_free),
                              .text = g_string_new(NULL)};
    spool_init(&import->spool, view->staging);
    swc_reader_init(&import->swc);
    if (importer->start && !start(import))
        return NULL;
    if (importer->layout)
        import->sheet = sheet_new(&(struct sheet_spec){importer->layout, names_of(import->keys),
                                                       !append, take_row, import, .skipped = {
                                                           0
                                                       }});
    import->lines = import->sheet ? sheet_lines(import->sheet) : &import->swc.lines;
    return g_steal_pointer(&import);
}

void import_free(struct import *import)
{
    g_clear_pointer(&import->sheet, sheet_free);
    g_clear_pointer(&import->legacy, legacy_unref);
    spool_clear(&import->spool);
    swc_reader_clear(&import->swc);
    g_ptr_array_unref(import->keys);
    g_string_free(import->text, true);
    g_clear_pointer(&import->missing, node_unref);
    node_unref(import->node);
    g_free(import);
}

bool import_feed(const char *bytes, size_t size, void *user)
{
    struct import *import = user;
    import->has_text |= size > 0;
    return import->importer->feed ? import->importer->feed(bytes, size, import)
                                  : lines_feed(import->lines, bytes, size);
}

bool import_is_mid_line(const struct import *import)
{
    return lines_are_open(import->lines) || (import->sheet && sheet_is_in_quotes(import->sheet));
}

bool import_is_unfinished(const struct import *import)
{
    return import_is_mid_line(import) || (import->sheet && !sheet_has_begun(import->sheet));
}

bool import_commit(struct import *import, enum progress progress, const struct content *base)
{
    const struct sheet *sheet = import->sheet;
    import->progress = progress;
    if (progress == TEXT_ENDED &&
        !(lines_finish(import->lines) && (!sheet || sheet_check_end(sheet))))
        return false;
    if (!import->has_text || (sheet && !sheet_has_begun(sheet)) ||
        (import->append && import->stored_rows == import->spool.rows))
        return true;
    VISIT(visit);
    if (!spool_map(&import->spool) || !begin_write(import, &visit) ||
        (base && !content_check_base(base, import->node)) ||
        !import->importer->store(import, &visit) || !visit_commit(&visit))
        return false;
    import->stored_rows = import->append ? import->spool.rows : 0;
    return true;
}
