#include "edit/import.h"

#include "edit/importer.h"
#include "edit/objects.h"

static const struct importer *importer_of(const struct node *node)
{
    static const struct importer *const importers[ROLE_COUNT] = {
        [ROLE_CONFIG] = &config_importer,           [ROLE_CELLS] = &cells_importer,
        [ROLE_CONNECTIONS] = &connections_importer, [ROLE_SWC] = &swc_importer,
        [ROLE_POINTS] = &points_importer,           [ROLE_META] = &meta_importer,
    };
    return importers[node_role(node)];
}

bool import_is_possible(const struct node *node, enum import_mode mode)
{
    const struct importer *importer = importer_of(node);
    return importer && (mode != IMPORT_APPEND || importer->withdraw) &&
           (mode != IMPORT_UPDATE || importer->updates);
}

static bool check_options(const struct node *node, const struct import_options *options)
{
    if (!importer_of(node))
        return fail(EACCES, "this cannot be written");
    if (!import_is_possible(node, options->mode))
        return fail(EACCES, options->mode == IMPORT_UPDATE ? "only cells.csv can be updated"
                                                           : "this file can only be replaced");
    if (options->renumbers && !importer_of(node)->updates)
        return fail(EINVAL, "only cells can be renumbered; connections name theirs in the columns "
                            "pre_source_id and post_source_id");
    return !options->skipped.count || importer_of(node)->layout ||
           fail(EINVAL, "this file has no columns to skip");
}

/* ---- Reading ---- */

static bool take_row(struct sheet *sheet, double *values, void *user)
{
    struct import *import = user;
    const struct import_options *options = &import->options;
    return (!options->amend || options->amend(import, values, options->amend_user)) &&
           import->importer->check_row(import, values) &&
           spool_add(&import->spool, values, sheet_width(sheet), import->lines->number);
}

static void begin_reading(struct import *import)
{
    bool needs_header = import->options.mode != IMPORT_APPEND && !import->options.may_lack_header;
    import->has_text = false;
    import->morphologies_checked = 0;
    import->vetted_rows = import->stored_rows;
    import->text = g_string_new(NULL);
    import->json = (struct json_scan){0};
    spool_init(&import->spool, import->view->staging);
    swc_reader_init(&import->swc);
    if (import->importer->layout)
        import->sheet = sheet_new(
            &(struct sheet_spec){import->importer->layout, names_of(import->keys), needs_header,
                                 take_row, import, .skipped = import->options.skipped});
    import->lines = import->sheet ? sheet_lines(import->sheet) : &import->swc.lines;
}

static void end_reading(struct import *import)
{
    g_clear_pointer(&import->sheet, sheet_free);
    spool_clear(&import->spool);
    swc_reader_clear(&import->swc);
    g_string_free(import->text, true);
}

void import_rewind(struct import *import)
{
    end_reading(import);
    begin_reading(import);
}

bool import_feed(const char *bytes, size_t size, void *user)
{
    struct import *import = user;
    import->has_text |= size > 0;
    return import->importer->feed ? import->importer->feed(bytes, size, import)
                                  : lines_feed(import->lines, bytes, size);
}

static bool is_in_quotes(const struct import *import)
{
    return import->sheet && sheet_is_in_quotes(import->sheet);
}

bool import_is_mid_line(const struct import *import)
{
    return lines_are_open(import->lines) || is_in_quotes(import);
}

/* ---- Its life ---- */

static bool begin_write(struct import *import, struct scope *scope)
{
    const struct import_options *options = &import->options;
    return scope_write(scope, import->view) &&
           (options->make ? options->make(import, scope, options->user)
                          : !options->missing || object_make_in(scope, options->missing,
                                                                options->mode == IMPORT_APPEND));
}

/* A set that is missing is made on trial, in a write scope that is then dropped. */
static bool start(struct import *import)
{
    SCOPE(scope);
    return (import->options.missing || import->options.make ? begin_write(import, &scope)
                                                            : scope_read(&scope, import->view)) &&
           import->importer->start(import, &scope);
}

struct import *import_new(struct view *view, const struct node *node, struct import_options options)
{
    if (!check_options(node, &options))
        return NULL;
    g_autoptr(Import) import = g_new(struct import, 1);
    *import = (struct import){importer_of(node),
                              view,
                              node_ref(node),
                              options,
                              inherited_find(view, node->path),
                              g_ptr_array_new_with_free_func(g_free),
                              .backup_fd = -1};
    bool ok = !import->importer->start || start(import);
    begin_reading(import);
    return ok ? g_steal_pointer(&import) : NULL;
}

void import_free(struct import *import)
{
    end_reading(import);
    fd_cleanup(&import->backup_fd);
    g_clear_pointer(&import->inherited, inherited_unref);
    g_ptr_array_unref(import->keys);
    bsb_free(import->set);
    g_free(import->source_ids[0]);
    g_free(import->source_ids[1]);
    node_unref(import->node);
    g_free(import);
}

/* ---- Storing ---- */

static bool restore(const struct import *import, struct scope *scope)
{
    g_autoptr(Import) old = import_new(import->view, import->node, (struct import_options){0});
    return old && io_drain(import->backup_fd, 0, import_feed, old) && spool_map(&old->spool) &&
           old->importer->store(old, scope);
}

static bool edit(struct import *import, struct scope *scope, const struct content *base)
{
    const struct import_options *options = &import->options;
    return spool_map(&import->spool) && begin_write(import, scope) &&
           (!base || content_check_base(base, import->node)) &&
           (import->backup_fd < 0 || restore(import, scope)) &&
           (!options->fill || options->fill(import, scope, options->user)) &&
           import->importer->store(import, scope);
}

static bool store(struct import *import, const struct content *base, struct content **stored)
{
    SCOPE(scope);
    return edit(import, &scope, base) && content_commit(&scope, import->node, stored);
}

static bool try_to_store(struct import *import)
{
    bool had_backup = import->backup_fd >= 0;
    SCOPE(scope);
    bool ok = edit(import, &scope, NULL) && scope_judge(&scope);
    if (!had_backup)
        fd_close(&import->backup_fd);
    return ok;
}

bool import_vet(struct import *import)
{
    uint64_t first = MAX(import->vetted_rows, import->stored_rows);
    struct suspect suspect = {0};
    if (import->sheet && !lines_are_open(import->lines) && !sheet_check_no_title(import->sheet))
        return false;
    bool has_news = !import->sheet || first < import->spool.rows;
    if (!import->importer->find_suspect || import->tried == UINT_MAX || !has_news)
        return true;
    import->vetted_rows = import->spool.rows;
    if (!spool_map(&import->spool) || !import->importer->find_suspect(import, first, &suspect)) {
        /* A network that is busy is waited for once. */
        import->tried = UINT_MAX;
        return true;
    }
    if (!(suspect.sort & ~import->tried))
        return true;
    import->tried |= suspect.sort;
    if (try_to_store(import) || failure_current()->is_passing)
        return true;
    bool names_line = !import->sheet || g_str_has_prefix(failure_current()->message, "line ");
    return !names_line &&
           fail_at_line(spool_line(&import->spool, spool_row(&import->spool, suspect.row)));
}

bool import_commit(struct import *import, bool whole, const struct content *base,
                   struct content **stored)
{
    const struct sheet *sheet = import->sheet;
    bool appends = import->options.mode == IMPORT_APPEND;
    uint64_t ended_rows = import->spool.rows;
    if ((whole && !lines_finish(import->lines)) ||
        (sheet && (whole || !is_in_quotes(import)) && !sheet_check_end(sheet)))
        return false;
    if (import->options.amend && !import->options.amend(import, NULL, import->options.amend_user))
        return false;
    if (appends && import->spool.rows <= import->stored_rows)
        return true;
    if (!import->has_text || (sheet && !sheet_has_begun(sheet)))
        return fail(EINVAL, "the text is empty, so there is nothing to make it from");
    bool had_backup = import->backup_fd >= 0;
    if (!store(import, base, stored)) {
        if (!had_backup)
            fd_close(&import->backup_fd);
        return false;
    }
    import->stored_rows = appends ? import->spool.rows : 0;
    import->last_row_is_open = import->stored_rows > ended_rows;
    return true;
}

bool import_resume(struct import *import, char next)
{
    if (import->last_row_is_open && next != '\n' && next != '\r') {
        SCOPE(scope);
        if (!scope_write(&scope, import->view) || !import->importer->withdraw(import, &scope) ||
            !scope_commit(&scope))
            return fail(failure_current()->code,
                        "the last row goes on, but a close has stored its first part, which "
                        "cannot be taken back: %s",
                        failure_current()->message);
        import->stored_rows--;
    }
    import->last_row_is_open = false;
    return true;
}
