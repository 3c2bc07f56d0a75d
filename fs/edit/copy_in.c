/* The directory's table is imported as ever, so an edit to it counts. What the table does not show
 * is stored just before it. */
#include "edit/copy_in.h"

#include "edit/importer.h"
#include "format/readers/json.h"

#include <fcntl.h>
#include <sys/stat.h>

static const char *const tables[ROLE_COUNT] = {[ROLE_PLACEMENT_SET] = "cells.csv",
                                               [ROLE_CONNECTIVITY_SET] = "connections.csv",
                                               [ROLE_MORPHOLOGY] = "points.csv"};

bool copy_in_is_possible(const struct node *node)
{
    return tables[node_role(node)];
}

bool copy_in_fail_at(const char *path)
{
    return fail(failure_current()->code, "%s: %s", path, failure_current()->message);
}

static bool append_text(const char *bytes, size_t size, void *text)
{
    return g_string_append_len(text, bytes, (gssize)size)->len <= BSB_MAX_CONFIG_BYTES ||
           fail(EFBIG, "it has over %d MiB", BSB_MAX_CONFIG_BYTES >> 20);
}

static char *read_text(const char *path)
{
    g_autoptr(GString) text = g_string_new(NULL);
    FD_AUTO int fd = io_open(path);
    return fd >= 0 && (io_drain(fd, IO_HERE, append_text, text) || copy_in_fail_at(path))
               ? g_string_free(g_steal_pointer(&text), false)
               : NULL;
}

cJSON *copy_in_read_json(const char *path)
{
    g_autofree char *text = read_text(path);
    g_autoptr(cJSON) json = text ? json_read(text) : NULL;
    return text && (cJSON_IsObject(json) || fail(EINVAL, "%s is not a JSON object", path))
               ? g_steal_pointer(&json)
               : NULL;
}

/* ---- The import ---- */

struct feeding {
    struct import *import;
    const char *path;
    uint64_t done, total;
};

static bool feed(const char *bytes, size_t size, void *user)
{
    struct feeding *feeding = user;
    const bsb_observer *observer = &feeding->import->view->observer;
    feeding->done += size;
    observer->progress(feeding->path, feeding->done, feeding->total, observer->user);
    return import_feed(bytes, size, feeding->import);
}

struct job {
    struct view *view;
    const struct node *node;
    const char *directory;
    struct import_options options;
    const char *path; /* of the table */
    int fd;
    struct stat table;
};

static bool import_table(const struct job *job)
{
    g_autoptr(Node) table = node_to_be(job->node, tables[node_role(job->node)], false);
    g_autoptr(Import) import = table ? import_new(job->view, table, job->options) : NULL;
    return import &&
           (io_drain(job->fd, IO_HERE, feed,
                     &(struct feeding){import, job->path, 0, (uint64_t)job->table.st_size}) ||
            copy_in_fail_at(job->path)) &&
           (import_commit(import, true, NULL, NULL) ||
            (g_str_has_prefix(failure_current()->message, "line ") && copy_in_fail_at(job->path)));
}

static bool put_cells(struct job *job)
{
    g_autoptr(Placed) placed = placed_read(job->directory, job->view->staging);
    job->options.fill = placed_store;
    job->options.user = placed;
    return placed && import_table(job);
}

static const char *type_at(const cJSON *info, const char *end)
{
    const cJSON *type = cJSON_GetObjectItemCaseSensitive(info, end);
    return cJSON_IsString(type) ? type->valuestring : NULL;
}

static bool check_cell_count(struct scope *scope, const cJSON *info, const char *end)
{
    g_autofree char *key = g_strconcat(end, "_cells", NULL);
    const cJSON *then = cJSON_GetObjectItemCaseSensitive(info, key);
    uint64_t now;
    return ASK(scope, bsb_placement_count, &(bsb_cells){.type = type_at(info, end)}, &now) &&
           (!cJSON_IsRaw(then) || json_number(then) == (double)now ||
            fail(EINVAL,
                 "the set was made for %.0f cells of '%s', and this network has %ju; if its ids "
                 "still mean the same cells, remove %s from info.json",
                 json_number(then), type_at(info, end), (uintmax_t)now, key));
}

static bool require_set(struct import *import, struct scope *scope, void *info)
{
    return ASK(scope, bsb_connectivity_require, import->node->object, type_at(info, "pre"),
               type_at(info, "post"), 0) &&
           check_cell_count(scope, info, "pre") && check_cell_count(scope, info, "post");
}

static bool put_connections(struct job *job)
{
    g_autofree char *path = g_build_filename(job->directory, "info.json", NULL);
    g_autoptr(cJSON) info = copy_in_read_json(path);
    job->options.make = require_set;
    job->options.user = info;
    return info &&
           ((type_at(info, "pre") && type_at(info, "post")) ||
            fail(EINVAL, "%s does not name the types pre and post", path)) &&
           import_table(job);
}

static bool store_metas(struct import *import, struct scope *scope, void *user)
{
    char **metas = user;
    const char *name = import->node->object;
    return meta_store(scope, name, metas[0] ? metas[0] : "{}") && meta_store(scope, name, metas[1]);
}

static bool put_morphology(struct job *job)
{
    g_autofree char *stored_path = g_build_filename(job->directory, "meta.stored", NULL);
    g_autofree char *shown_path = g_build_filename(job->directory, "meta.json", NULL);
    g_autofree char *stored = read_text(stored_path);
    g_autofree char *shown = stored || failed_with(ENOENT) ? read_text(shown_path) : NULL;
    char *metas[] = {stored, shown};
    job->options.fill = store_metas;
    job->options.user = metas;
    bool ok = shown && import_table(job);
    job->options.user = NULL;
    return ok;
}

bool copy_in(struct view *view, const struct node *node, const char *directory,
             struct import_options options)
{
    enum role role = node_role(node);
    g_autofree char *path = g_build_filename(directory, tables[role], NULL);
    FD_AUTO int fd = io_open(path);
    struct job job = {view, node, directory, options, path, .fd = fd};
    job.options.flags = BSB_AS_STORED;
    if (fd < 0 && failed_with(ENOENT))
        return fail(ENOENT, "%s has no %s; give the directory of one set or morphology", directory,
                    tables[role]);
    g_autoptr(Twins) twins = fd >= 0 ? twins_open(directory, tables[role]) : NULL;
    job.options.amend = twins_amend;
    job.options.amend_user = twins;
    return twins && (fstat(fd, &job.table) == 0 || fail_errno(path)) &&
           (role == ROLE_PLACEMENT_SET      ? put_cells
            : role == ROLE_CONNECTIVITY_SET ? put_connections
                                            : put_morphology)(&job);
}
