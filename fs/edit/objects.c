#include "edit/objects.h"

#include "edit/config.h"
#include "edit/folders.h"
#include "edit/stored.h"
#include "format/json_value.h"

static bool is_configured(const cJSON *config, const char *type)
{
    return cJSON_GetObjectItemCaseSensitive(cJSON_GetObjectItemCaseSensitive(config, "cell_types"),
                                            type);
}

static bool find_type(struct scope *scope, const cJSON *config, const char *type, bool *known)
{
    *known = is_configured(config, type);
    return *known || ASK(scope, bsb_placement_has, type, known);
}

static bool check_type(struct scope *scope, const cJSON *config, const char *type)
{
    bool known;
    return find_type(scope, config, type, &known) &&
           (known || fail(EINVAL, "there is no cell type '%s'", type));
}

static bool add_set(struct scope *scope, const cJSON *config, const char *tag, const char *pre,
                    const char *post)
{
    return node_check_visible(tag) && check_type(scope, config, pre) &&
           check_type(scope, config, post) && ASK(scope, bsb_placement_require, pre, 0) &&
           ASK(scope, bsb_placement_require, post, 0) &&
           ASK(scope, bsb_connectivity_create, tag, pre, post, 0);
}

static bool add_set_by_name(struct scope *scope, const cJSON *config, const char *tag)
{
    static const char joint[] = "_to_";
    g_autofree char *pre = NULL;
    for (const char *at = tag; (at = strstr(at, joint)); at++) {
        g_autofree char *before = g_strndup(tag, (size_t)(at - tag));
        bool known;
        if (!find_type(scope, config, before, &known) ||
            (known && !find_type(scope, config, at + strlen(joint), &known)))
            return false;
        if (!known)
            continue;
        if (pre)
            return fail(EINVAL,
                        "the name fits more than one pair of cell types; use bsbfs add-set");
        pre = g_steal_pointer(&before);
    }
    return pre ? add_set(scope, config, tag, pre, tag + strlen(pre) + strlen(joint))
               : fail(EINVAL, "there is no such set, and the name is not PRE_to_POST of two cell "
                              "types; use bsbfs add-set");
}

bool object_add_set(struct view *view, const char *tag, const char *pre, const char *post)
{
    SCOPE(scope);
    g_autoptr(cJSON) config = NULL;
    return scope_write(&scope, view) && config_peek(&scope, &config) &&
           add_set(&scope, config, tag, pre, post) && scope_commit(&scope);
}

/* ---- What differs between the kinds of object ---- */

static bool make_placement(struct scope *scope, const struct node *node)
{
    g_autoptr(cJSON) config = NULL;
    if (!config_peek(scope, &config) || !ASK(scope, bsb_placement_create, node->object, 0))
        return false;
    if (!is_configured(config, node->object))
        view_log(scope->view, node->path,
                 "warning: the configuration has no cell type '%s', and BSB needs one; this set is "
                 "new",
                 node->object);
    return true;
}

static bool make_connectivity(struct scope *scope, const struct node *node)
{
    g_autoptr(cJSON) config = NULL;
    return config_peek(scope, &config) && add_set_by_name(scope, config, node->object);
}

static bool make_morphology(struct scope *scope, const struct node *node)
{
    return ASK(scope, bsb_morphology_save, node->object, &(bsb_morphology){0}, NULL, 0);
}

static bool count_cells(struct scope *scope, const char *type, uint64_t *rows)
{
    return ASK(scope, bsb_placement_count, &(bsb_cells){.type = type}, rows);
}

static bool count_connections(struct scope *scope, const char *tag, uint64_t *rows)
{
    return ASK(scope, bsb_connectivity_count, &(bsb_connections){.tag = tag}, rows);
}

static bool count_points(struct scope *scope, const char *name, uint64_t *rows)
{
    AUTO_RESULT bsb_morphology *morphology = NULL;
    bool ok = ASK(scope, bsb_morphology_load, name, &morphology);
    *rows = ok ? morphology->point_count : 0;
    return ok;
}

static bool count_bytes(struct scope *scope, const char *id, uint64_t *bytes)
{
    AUTO_RESULT bsb_file_info *info = NULL;
    bool ok = ASK(scope, bsb_file_describe, id, &info);
    *bytes = ok ? info->size : 0;
    return ok;
}

static bool count_config(struct scope *scope, const char *name, uint64_t *bytes)
{
    AUTO_RESULT char *id = NULL;
    return ASK(scope, bsb_config_id, &id) && count_bytes(scope, id, bytes);
}

static bool count_meta(struct scope *scope, const char *name, uint64_t *bytes)
{
    AUTO_RESULT char *meta = NULL;
    bool ok = ASK(scope, bsb_morphology_meta, name, &meta);
    *bytes = ok ? strlen(meta) : 0;
    return ok;
}

static const struct measure {
    bool (*count)(struct scope *scope, const char *name, uint64_t *count);
    const char *unit;
} measures[ROLE_COUNT] = {
    [ROLE_PLACEMENT_SET] = {count_cells, "cell"},
    [ROLE_CELLS] = {count_cells, "cell"},
    [ROLE_CONNECTIVITY_SET] = {count_connections, "connection"},
    [ROLE_CONNECTIONS] = {count_connections, "connection"},
    [ROLE_MORPHOLOGY] = {count_points, "point"},
    [ROLE_SWC] = {count_points, "point"},
    [ROLE_POINTS] = {count_points, "point"},
    [ROLE_META] = {count_meta, "byte"},
    [ROLE_CONFIG] = {count_config, "byte"},
    [ROLE_STORED_FILE] = {count_bytes, "byte"},
    [ROLE_FOLDER] = {folder_count_files, "file"},
};

bool object_count(struct scope *scope, const struct node *node, uint64_t *count)
{
    const struct measure *measure = &measures[node_role(node)];
    return measure->count ? measure->count(scope, node->object, count) : answer(ENOENT);
}

const char *object_unit(const struct node *node)
{
    return measures[node_role(node)].unit;
}

static const struct object_kind {
    bool (*make)(struct scope *scope, const struct node *node);
    bsb_status (*remove)(bsb_engine *, bsb_handle *, const char *name, unsigned flags);
    bsb_status (*rename)(bsb_engine *, bsb_handle *, const char *name, const char *new_name,
                         unsigned flags);
    /* What a file that is made again under the name inherits. */
    bsb_status (*meta)(bsb_engine *, bsb_handle *, const char *name, char **json);
} kinds[ROLE_COUNT] = {
    [ROLE_PLACEMENT_SET] = {make_placement, bsb_placement_remove, bsb_placement_rename, NULL},
    [ROLE_CONNECTIVITY_SET] = {make_connectivity, bsb_connectivity_remove, bsb_connectivity_rename,
                               NULL},
    [ROLE_MORPHOLOGY] = {make_morphology, bsb_morphology_remove, bsb_morphology_rename, NULL},
    [ROLE_SWC] = {make_morphology, bsb_morphology_remove, bsb_morphology_rename,
                  bsb_morphology_meta},
};

static bool check_configured(struct scope *scope, const char *type)
{
    g_autoptr(cJSON) config = NULL;
    return config_peek(scope, &config) &&
           (!config || is_configured(config, type) ||
            fail(
                ENOENT,
                "the configuration has no cell type '%s'; check the name, or add it to config.json",
                type));
}

bool object_make_in(struct scope *scope, const struct node *node, bool only_if_known)
{
    bool checks =
        only_if_known && node_role(node) == ROLE_PLACEMENT_SET && !scope->view->policy.forces;
    return (!checks || check_configured(scope, node->object)) &&
           kinds[node_role(node)].make(scope, node);
}

bool object_make(struct view *view, const struct node *node)
{
    SCOPE(scope);
    return scope_write(&scope, view) && object_make_in(&scope, node, false) && scope_commit(&scope);
}

bool object_remove(struct view *view, const struct node *node, bool only_if_empty)
{
    const struct object_kind *kind = &kinds[node_role(node)];
    if (node_role(node) == ROLE_STORED_FILE)
        return stored_remove(view, node);
    if (node_role(node) == ROLE_FOLDER)
        return folder_remove(view, node, only_if_empty);
    if (node->aliased)
        return fail(EPERM, "a name that is shown under an alias is read-only");
    if (!kind->remove)
        return fail(EPERM, "only a stored file, a morphology or a set can be removed");
    SCOPE(scope);
    uint64_t rows = 0;
    AUTO_RESULT char *meta = NULL;
    if (!scope_write(&scope, view) || (only_if_empty && !object_count(&scope, node, &rows)) ||
        (kind->meta && !ASK(&scope, kind->meta, node->object, &meta) && !failed_on_damage()))
        return false;
    if (rows)
        return fail(ENOTEMPTY, "it has rows; bsbfs rm removes it with them");
    if (!ASK(&scope, kind->remove, node->object, 0) || !scope_commit(&scope))
        return false;
    g_autoptr(InheritedMetadata) inherited = meta ? inherited_new(meta, NULL, false) : NULL;
    inherited_leave(view, node->path, inherited);
    return true;
}

static bool mentions(const cJSON *item, const char *name)
{
    for (; item; item = item->next)
        if (g_strcmp0(item->string, name) == 0 || g_strcmp0(item->valuestring, name) == 0 ||
            mentions(item->child, name))
            return true;
    return false;
}

bool object_can_be_renamed(const struct node *node)
{
    return kinds[node_role(node)].rename;
}

bool object_rename(struct view *view, const struct node *from, const struct node *to, bool replace)
{
    if (!object_can_be_renamed(from) || to->row != from->row)
        return fail(EPERM, "only a set or a morphology can be renamed, and only within its folder");
    SCOPE(scope);
    g_autoptr(cJSON) config = NULL;
    if (!scope_write(&scope, view) || !config_peek(&scope, &config) ||
        (replace && !ASK(&scope, bsb_morphology_check_unused, to->object) &&
         !failed_with(ENOENT)) ||
        !ASK(&scope, kinds[node_role(from)].rename, from->object, to->object,
             replace ? BSB_OVERWRITE : 0) ||
        !scope_commit(&scope))
        return false;
    if (mentions(config, from->object))
        view_log(view, to->path, "warning: the configuration still has the old name '%s'",
                 from->object);
    return true;
}
