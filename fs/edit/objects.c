#include "edit/objects.h"

#include "edit/importer.h"
#include "edit/stored.h"
#include "format/json.h"

static bool is_configured(const cJSON *config, const char *type)
{
    return cJSON_GetObjectItemCaseSensitive(cJSON_GetObjectItemCaseSensitive(config, "cell_types"),
                                            type);
}

static bool find_type(struct visit *visit, const cJSON *config, const char *type, bool *known)
{
    *known = is_configured(config, type);
    return *known || ASK(visit, bsb_placement_has, type, known);
}

static bool require_type(struct visit *visit, const cJSON *config, const char *path,
                         const char *type)
{
    if (!ASK(visit, bsb_placement_require, type, 0))
        return false;
    if (!is_configured(config, type))
        view_log(visit->view, path,
                 "warning: the configuration has no cell type '%s', and BSB needs one", type);
    return true;
}

static bool check_type(struct visit *visit, const cJSON *config, const char *type)
{
    bool known;
    return find_type(visit, config, type, &known) &&
           (known || fail(EINVAL, "there is no cell type '%s'", type));
}

static bool add_set(struct visit *visit, const cJSON *config, const char *tag, const char *pre,
                    const char *post)
{
    g_autofree char *path = g_strconcat("connectivity/", tag, NULL);
    return check_type(visit, config, pre) && check_type(visit, config, post) &&
           require_type(visit, config, path, pre) && require_type(visit, config, path, post) &&
           ASK(visit, bsb_connectivity_create, tag, pre, post, 0);
}

static bool add_set_by_name(struct visit *visit, const cJSON *config, const char *tag)
{
    static const char joint[] = "_to_";
    g_autofree char *pre = NULL;
    for (const char *at = tag; (at = strstr(at, joint)); at++) {
        g_autofree char *before = g_strndup(tag, (size_t)(at - tag));
        bool known;
        if (!find_type(visit, config, before, &known) ||
            (known && !find_type(visit, config, at + strlen(joint), &known)))
            return false;
        if (!known)
            continue;
        if (pre)
            return fail(EINVAL,
                        "the name fits more than one pair of cell types; use bsbfs add-set");
        pre = g_steal_pointer(&before);
    }
    return pre ? add_set(visit, config, tag, pre, tag + strlen(pre) + strlen(joint))
               : fail(EINVAL, "the name is not PRE_to_POST of two cell types; use bsbfs add-set");
}

bool object_add_set(struct view *view, const char *tag, const char *pre, const char *post)
{
    VISIT(visit);
    g_autoptr(cJSON) config = NULL;
    return visit_begin_write(&visit, view) && config_peek(&visit, &config) &&
           add_set(&visit, config, tag, pre, post) && visit_commit(&visit);
}

/* ---- What differs between the kinds of object ---- */

static bool make_placement(struct visit *visit, const struct node *node)
{
    g_autoptr(cJSON) config = NULL;
    return config_peek(visit, &config) && ASK(visit, bsb_placement_create, node->object, 0) &&
           require_type(visit, config, node->path, node->object);
}

static bool make_connectivity(struct visit *visit, const struct node *node)
{
    g_autoptr(cJSON) config = NULL;
    return config_peek(visit, &config) && add_set_by_name(visit, config, node->object);
}

static bool make_morphology(struct visit *visit, const struct node *node)
{
    return ASK(visit, bsb_morphology_save, node->object, &(bsb_morphology){0}, NULL, 0);
}

static bool count_cells(struct visit *visit, const char *type, uint64_t *rows)
{
    return ASK(visit, bsb_placement_count, &(bsb_cells){.type = type}, rows);
}

static bool count_connections(struct visit *visit, const char *tag, uint64_t *rows)
{
    return ASK(visit, bsb_connectivity_count, &(bsb_connections){.tag = tag}, rows);
}

static bool count_points(struct visit *visit, const char *name, uint64_t *rows)
{
    AUTO_RESULT bsb_morphology *morphology = NULL;
    bool ok = ASK(visit, bsb_morphology_load, name, &morphology);
    *rows = ok ? morphology->point_count : 0;
    return ok;
}

static const struct object_kind {
    bool (*make)(struct visit *visit, const struct node *node);
    bool (*count_rows)(struct visit *visit, const char *name, uint64_t *rows);
    bsb_status (*remove)(bsb_engine *, bsb_handle *, const char *name, unsigned flags);
    /* What a file that is made again under the name inherits. */
    bsb_status (*meta)(bsb_engine *, bsb_handle *, const char *name, char **json);
} kinds[ROLE_COUNT] = {
    [ROLE_PLACEMENT_SET] = {make_placement, count_cells, bsb_placement_remove, NULL},
    [ROLE_CONNECTIVITY_SET] = {make_connectivity, count_connections, bsb_connectivity_remove, NULL},
    [ROLE_MORPHOLOGY] = {make_morphology, count_points, bsb_morphology_remove, NULL},
    [ROLE_SWC] = {make_morphology, count_points, bsb_morphology_remove, bsb_morphology_meta},
};

bool object_make_in(struct visit *visit, const struct node *node)
{
    return kinds[node_role(node)].make(visit, node);
}

bool object_make(struct view *view, const struct node *node)
{
    VISIT(visit);
    return visit_begin_write(&visit, view) && object_make_in(&visit, node) && visit_commit(&visit);
}

bool object_remove(struct view *view, const struct node *node, bool only_if_empty)
{
    const struct object_kind *kind = &kinds[node_role(node)];
    if (node_role(node) == ROLE_STORED_FILE)
        return stored_remove(view, node);
    if (node->aliased)
        return fail(EPERM, "a name that is shown under an alias is read-only");
    if (!kind->remove)
        return fail(EPERM, "only a stored file, a morphology or a set can be removed");
    VISIT(visit);
    uint64_t rows = 0;
    AUTO_RESULT char *meta = NULL;
    if (!visit_begin_write(&visit, view) ||
        (only_if_empty && !kind->count_rows(&visit, node->object, &rows)) ||
        (kind->meta && !ASK(&visit, kind->meta, node->object, &meta) && !failed_on_damage()))
        return false;
    if (rows)
        return fail(ENOTEMPTY, "it has rows; bsbfs rm removes it with them");
    if (!ASK(&visit, kind->remove, node->object, 0) || !visit_commit(&visit))
        return false;
    g_autoptr(Legacy) legacy = meta ? legacy_new(meta, NULL, false) : NULL;
    legacy_leave(view, node->path, legacy);
    return true;
}

bool object_rename_morphology(struct view *view, const struct node *from, const struct node *to,
                              bool replace)
{
    VISIT(visit);
    return visit_begin_write(&visit, view) &&
           (ASK(&visit, bsb_morphology_check_unused, to->object) || failed_with(ENOENT)) &&
           ASK(&visit, bsb_morphology_rename, from->object, to->object,
               replace ? BSB_OVERWRITE : 0) &&
           visit_commit(&visit);
}
