/* Each morphology, and `morphology_meta` against the groups. */
#include "check/checker.h"

#include "base/names.h"
#include "h5/attribute.h"
#include "resource/common/members.h"
#include "resource/morphology/morphology.h"

/* Whether each parent is the branch before, or one of its ancestors. */
static bool is_depth_first(const bsb_morphology *morphology)
{
    for (size_t i = 1; i < morphology->branch_count; i++) {
        int64_t ancestor = (int64_t)i - 1;
        while (ancestor > morphology->branches[i].parent)
            ancestor = morphology->branches[ancestor].parent;
        if (ancestor != morphology->branches[i].parent)
            return false;
    }
    return true;
}

static bool check_morphology(struct check *check)
{
    if (!member_exists(&check->call, &morphologies, check->name))
        return true;
    const bsb_morphology *morphology = morphology_load(&check->call, check->pool, check->name);
    if (!morphology)
        return check_blame(check, "graph", check->path, "branches that divide labelled points");
    const char *path = say(check, "%s/data", check->path);
    /* The engine has a default for each of these, but BSB has none. */
    for (const char *const *name = (const char *[]){"labels", "properties", NULL}; *name; name++)
        if (!path || (H5Aexists_by_name(h5_file(check->call.h5), path, *name, H5P_DEFAULT) <= 0 &&
                      !check_fault(check, "missing", say(check, "%s@%s", path, *name),
                                   "an attribute", "none")))
            return false;
    return is_depth_first(morphology) ||
           check_note(check, "graph", check->path, "branches in depth-first order",
                      "another order, so BSB numbers them differently");
}

const struct task morphology_task = {.run = check_morphology};

static bool repair_entry(struct check *check, const char *name, const char *meta)
{
    struct morphology_index *index = morphology_index_change(&check->call);
    return index && morphology_index_set(index, name, meta);
}

static bool check_entries(struct check *check, const struct morphology_index *index,
                          const bsb_names *stored)
{
    bsb_names gone = {0};
    bool repairs;
    map_each (const struct json, entry, index->entries) {
        const char *name = map_key(index->entries, entry);
        if (!names_contain(stored, name)
                ? !names_add(check->pool, &gone, name)
                : !json_is(*entry, '{') &&
                      !check_fault(check, "index", check->path,
                                   say(check, "a JSON object for '%s'", name), "another value"))
            return false;
    }
    for (size_t i = 0; i < gone.count; i++)
        if (!check_find(check, check_repair(check, true, &repairs), "index", check->path,
                        "only morphologies that are stored", say(check, "'%s'", gone.names[i])) ||
            (repairs && !repair_entry(check, gone.names[i], NULL)))
            return false;
    return true;
}

static bool check_index(struct check *check)
{
    struct call *call = &check->call;
    const bsb_names *stored = members_of(call, &morphologies);
    if (!stored)
        return check_is_damage(check);
    struct morphology_index *index = morphology_index_get(call);
    if (!index)
        return check_blame(check, "index", check->path, "a JSON object");
    if (!index->stored && !attribute_exists(h5_file(call->h5), "bsb_hdf5_version"))
        return !stored->count || check_note(check, "index", check->path, "an index",
                                            "none, as in all files from 2022");
    /* Without their group, the entries are all that is left of the morphologies. */
    if (link_exists(h5_file(call->h5), morphologies.path) && !check_entries(check, index, stored))
        return false;
    for (size_t i = 0; i < stored->count; i++) {
        const char *name = stored->names[i];
        bool repairs;
        if (map_find_text(index->entries, name))
            continue;
        const char *meta = check->repairs ? morphology_meta(call, call->scratch, name) : NULL;
        if ((check->repairs && !meta && !check_is_damage(check)) ||
            !check_find(check, check_repair(check, meta, &repairs), "index", check->path,
                        say(check, "an entry for '%s'", name), "none, so BSB does not list it"))
            return false;
        /* Otherwise a new index would take in all the others, unreported or damaged. */
        index->stored |= repairs;
        if (repairs && !repair_entry(check, name, meta))
            return false;
    }
    return true;
}

const struct task morphology_index_task = {.run = check_index};
