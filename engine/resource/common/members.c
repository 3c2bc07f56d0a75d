#include "resource/common/members.h"

#include "base/names.h"
#include "h5/attribute.h"
#include "resource/common/chunk.h"
#include "resource/common/root.h"
#include "scope/recognize.h"

#include <errno.h>
#include <unistd.h>

static bool is_chunk(const char *name)
{
    return chunk_parse(name, strlen(name), &(bsb_chunk){0});
}

static bool is_direction(const char *name)
{
    return strcmp(name, "inc") == 0 || strcmp(name, "out") == 0;
}

static bool is_morphology_part(const char *name)
{
    return strcmp(name, "data") == 0 || strcmp(name, "graph") == 0;
}

const struct collection placement_sets = {"/placement", "placement set", is_chunk};
const struct collection connectivity_sets = {"/connectivity", "connectivity set", is_direction};
const struct collection morphologies = {"/morphologies", "morphology", is_morphology_part};
const struct collection stored_files = {"/files", "stored file", NULL};

const char *member_path(struct call *call, const struct collection *collection, const char *name)
{
    if (!name) {
        error_set(BSB_EINVAL, "the name of the %s is NULL", collection->noun);
        return NULL;
    }
    const char *path = call_format(call, "%s/%s", collection->path, name);
    if (path)
        call_subject(call, path);
    return path;
}

/* What the catalog knows of a collection's names. */
struct roster {
    bsb_names *names;    /* as they were last listed, or NULL */
    struct map *changed; /* the names that may have come or gone since */
};

static struct roster *roster_get(struct call *call, const struct collection *collection)
{
    const char *path = collection->path;
    struct roster *roster = catalog_object(call->catalog, path);
    if (roster)
        return roster;
    roster = pool_new(call->scratch, struct roster);
    return roster && (roster->changed = map_new(roster, 1))
               ? catalog_put(call->catalog, CATALOG_OBJECTS, path, strlen(path), roster)
               : NULL;
}

static void roster_forget(struct roster *roster)
{
    pool_free(roster->names);
    roster->names = NULL;
    map_clear(roster->changed);
}

bool member_exists(struct call *call, const struct collection *collection, const char *name)
{
    struct roster *roster = roster_get(call, collection);
    /* A name with slashes comes and goes with its folders. */
    if (roster && roster->names && !map_find_text(roster->changed, name) &&
        !(map_count(roster->changed) && strchr(name, '/')))
        return names_contain(roster->names, name);
    POOL_AUTO char *path = pool_format(NULL, "%s/%s", collection->path, name);
    if (path && catalog_object(call->catalog, path))
        return true;
    return collection_has(h5_file(call->h5), collection, name);
}

bool member_has(struct call *call, const struct collection *collection, const char *name, bool *has)
{
    if (!member_path(call, collection, name) || !given(has, "the result pointer"))
        return false;
    *has = member_exists(call, collection, name);
    return true;
}

bool member_check_exists(struct call *call, const struct collection *collection, const char *name)
{
    return member_path(call, collection, name) &&
           (member_exists(call, collection, name) ||
            fail(BSB_ENOENT, "there is no %s '%s'", collection->noun, name));
}

void *member_get(struct call *call, const struct collection *collection, const char *name,
                 size_t size, member_load_fn *load)
{
    const char *path = member_path(call, collection, name);
    void *item = path ? catalog_object(call->catalog, path) : NULL;
    if (item || !path || !member_check_exists(call, collection, name))
        return item;
    item = pool_array(call->scratch, 1, size);
    const char *kept = item ? pool_text(item, path) : NULL;
    if (!kept || !load(call, item, kept, kept + strlen(collection->path) + 1))
        return NULL;
    return catalog_put(call->catalog, CATALOG_OBJECTS, path, strlen(path), item);
}

/* HDF5 makes each part between slashes a link of its own. */
static bool check_parts(struct call *call, const char *name, const char *what)
{
    char *rest = pool_text(call->scratch, name);
    bool ok = rest != NULL;
    while (ok && rest)
        ok = name_check(strsep(&rest, "/"), what);
    return ok;
}

bool member_check_new(struct call *call, const struct collection *collection, const char *name,
                      bool overwrite)
{
    const char *path = member_path(call, collection, name);
    const char *what = call_format(call, "the name of the %s", collection->noun);
    if (!path || !what ||
        !(call->flags & BSB_AS_STORED ? check_parts(call, name, what) : name_check(name, what)))
        return false;
    return !link_exists(h5_file(call->h5), path) ||
           (overwrite && call->flags & BSB_OVERWRITE && member_exists(call, collection, name)) ||
           fail(BSB_EEXIST, "there is already a %s '%s'", collection->noun, name);
}

const bsb_names *members_of(struct call *call, const struct collection *collection)
{
    struct roster *roster = roster_get(call, collection);
    if (!roster || (roster->names && !map_count(roster->changed)))
        return roster ? roster->names : NULL;
    roster_forget(roster);
    bsb_names *names = pool_new(call->scratch, bsb_names);
    if (names && collection_list(names, h5_file(call->h5), collection, names))
        roster->names = pool_move(roster, names);
    return roster->names;
}

bool members_give(struct call *call, const struct collection *collection)
{
    call_subject(call, collection->path);
    const bsb_names *names = members_of(call, collection);
    return names && call_give(call, names_clone(call->scratch, names));
}

bool member_etag(struct call *call, const char *path, uint64_t *etag)
{
    HID_AUTO hid_t member = H5Oopen(h5_file(call->h5), path, H5P_DEFAULT);
    *etag = 0;
    return member >= 0 ? attribute_integer(member, ETAG, (int64_t *)etag)
                       : fail_open(h5_file(call->h5), path);
}

bool etag_renew(hid_t member)
{
    int64_t etag;
    return getentropy(&etag, sizeof etag) == 0 ? attribute_set_integer(member, ETAG, etag)
                                               : fail_errno(errno, "cannot get a random number");
}

bool member_renew_etag(struct call *call, const char *path)
{
    HID_AUTO hid_t member = H5Oopen(h5_file(call->h5), path, H5P_DEFAULT);
    return member >= 0 ? etag_renew(member) : fail_open(h5_file(call->h5), path);
}

static bool require_group(hid_t file, const struct collection *collection)
{
    if (link_exists(file, collection->path))
        return true;
    HID_AUTO hid_t group = group_create(file, collection->path);
    return group >= 0;
}

static bool require_folders(struct call *call, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        const char *folder = pool_span(call->scratch, path, (size_t)(slash - path));
        HID_AUTO hid_t group = folder ? group_require(h5_file(call->h5), folder) : H5I_INVALID_HID;
        if (group < 0)
            return false;
    }
    return true;
}

bool member_prepare(struct call *call, const struct collection *collection, const char *name)
{
    const char *path = member_path(call, collection, name);
    if (!path || !change_begin(call))
        return false;
    struct touch *touch =
        touch_member(call->store->touches, path, member_exists(call, collection, name));
    if (!touch)
        return false;
    touch->named = true;
    struct roster *roster = catalog_object(call->catalog, collection->path);
    if (roster && roster->names && (strchr(name, '/') || !map_require_text(roster->changed, name)))
        roster_forget(roster);
    catalog_drop(call->catalog, path);
    hid_t file = h5_file(call->h5);
    /* Anything else makes a network of a repository of morphologies, and BSB needs all its groups.
     */
    if (collection != &morphologies && holds_only_morphologies(file) &&
        !(require_group(file, &placement_sets) && require_group(file, &connectivity_sets) &&
          require_group(file, &stored_files)))
        return false;
    return call->flags & BSB_AS_STORED ? require_folders(call, path)
                                       : require_group(file, collection);
}

bool member_remove(struct call *call, const struct collection *collection, const char *name)
{
    /* The name may belong to what is about to be dropped from the catalog. */
    name = pool_text(call->scratch, name);
    return name && member_prepare(call, collection, name) &&
           collection_remove(call->h5, collection, name);
}

bool member_rename(struct call *call, const struct collection *collection, const char *name,
                   const char *new_name)
{
    const char *from = member_path(call, collection, name);
    const char *to = member_path(call, collection, new_name);
    return from && to && member_remove(call, collection, new_name) &&
           link_move(call->h5, from, to) && member_remove(call, collection, name) &&
           member_renew_etag(call, to);
}

bool members_clear(struct call *call, const struct collection *collection)
{
    bsb_names links;
    bool ok = group_list(call->scratch, h5_file(call->h5), collection->path, &links) &&
              change_begin(call);
    if (ok)
        catalog_drop_below(call->catalog, collection->path);
    for (size_t i = 0; ok && i < links.count; i++)
        ok = member_remove(call, collection, links.names[i]);
    return ok;
}
