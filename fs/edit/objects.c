#include "edit/objects.h"

#include "edit/importer.h"
#include "edit/stored.h"
#include "format/json.h"

static bool is_configured(const cJSON *config, const char *type)
{
    return cJSON_GetObjectItemCaseSensitive(cJSON_GetObjectItemCaseSensitive(config, "cell_types"),
                                            type);
}

static bool is_known(struct visit *visit, const cJSON *config, const char *type)
{
    bool has;
    return is_configured(config, type) || (ASK(visit, bsb_placement_has, type, &has) && has);
}

static bool require_type(struct visit *visit, const cJSON *config, const char *path,
                         const char *type)
{
    g_autofree char *warning = g_strdup_printf(
        "warning: the configuration has no cell type '%s', and BSB needs one", type);
    if (!ASK(visit, bsb_placement_require, type, 0))
        return false;
    if (!is_configured(config, type))
        view_log(visit->view, path, warning);
    return true;
}

static bool add_set(struct visit *visit, const cJSON *config, const char *tag, const char *pre,
                    const char *post)
{
    g_autofree char *path = g_strconcat("connectivity/", tag, NULL);
    const char *unknown = !is_known(visit, config, pre)    ? pre
                          : !is_known(visit, config, post) ? post
                                                           : NULL;
    if (unknown)
        return fail(EINVAL, "there is no cell type '%s'", unknown);
    return require_type(visit, config, path, pre) && require_type(visit, config, path, post) &&
           ASK(visit, bsb_connectivity_create, tag, pre, post, 0);
}

static bool add_set_by_name(struct visit *visit, const cJSON *config, const char *tag)
{
    static const char joint[] = "_to_";
    g_autofree char *pre = NULL;
    for (const char *at = tag; (at = strstr(at, joint)); at++) {
        g_autofree char *before = g_strndup(tag, (size_t)(at - tag));
        if (!is_known(visit, config, before) || !is_known(visit, config, at + strlen(joint)))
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

bool object_make_in(struct visit *visit, const struct node *node)
{
    g_autoptr(cJSON) config = NULL;
    const char *name = node->object;
    if (node_role(node) == ROLE_MORPHOLOGY)
        return ASK(visit, bsb_morphology_save, name, &(bsb_morphology){0}, NULL, 0);
    if (!config_peek(visit, &config))
        return false;
    if (node_role(node) == ROLE_CONNECTIVITY_SET)
        return add_set_by_name(visit, config, name);
    return ASK(visit, bsb_placement_create, name, 0) &&
           require_type(visit, config, node->path, name);
}

bool object_make(struct view *view, const struct node *node)
{
    VISIT(visit);
    return visit_begin_write(&visit, view) && object_make_in(&visit, node) && visit_commit(&visit);
}

static bool check_empty(struct visit *visit, const struct node *node)
{
    uint64_t rows = 0;
    AUTO_RESULT bsb_morphology *morphology = NULL;
    bool ok =
        node_role(node) == ROLE_PLACEMENT_SET
            ? ASK(visit, bsb_placement_count, &(bsb_cells){.type = node->object}, &rows)
        : node_role(node) == ROLE_CONNECTIVITY_SET
            ? ASK(visit, bsb_connectivity_count, &(bsb_connections){.tag = node->object}, &rows)
            : ASK(visit, bsb_morphology_load, node->object, &morphology);
    return ok && (!(morphology ? morphology->point_count : rows) ||
                  fail(ENOTEMPTY, "it has rows; bsbfs rm removes it with them"));
}

static struct legacy *morphology_legacy(struct visit *visit, const struct node *node)
{
    AUTO_RESULT char *meta = NULL;
    return ASK(visit, bsb_morphology_meta, node->object, &meta) ? legacy_new(meta, NULL, false)
                                                                : NULL;
}

bool object_remove(struct view *view, const struct node *node, bool only_if_empty)
{
    static bsb_status (*const removers[])(bsb_engine *, bsb_handle *, const char *, unsigned) = {
        [ROLE_SWC] = bsb_morphology_remove,
        [ROLE_PLACEMENT_SET] = bsb_placement_remove,
        [ROLE_CONNECTIVITY_SET] = bsb_connectivity_remove,
        [ROLE_MORPHOLOGY] = bsb_morphology_remove,
    };
    enum role role = node_role(node);
    if (role == ROLE_STORED_FILE)
        return stored_remove(view, node);
    if (node->aliased)
        return fail(EPERM, "a name that is shown under an alias is read-only");
    if (!removers[role])
        return fail(EPERM, "only a stored file, a morphology or a set can be removed");
    VISIT(visit);
    if (!visit_begin_write(&visit, view) || (only_if_empty && !check_empty(&visit, node)))
        return false;
    g_autoptr(Legacy) legacy = role == ROLE_SWC ? morphology_legacy(&visit, node) : NULL;
    if (!ASK(&visit, removers[role], node->object, 0) || !visit_commit(&visit))
        return false;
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
