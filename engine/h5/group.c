#include "h5/group.h"

#include "base/names.h"
#include "base/pool.h"

#include <string.h>

enum { MAX_FOLDER_DEPTH = 32 };

bool link_exists(hid_t parent, const char *path)
{
    htri_t found = H5Lexists(parent, path, H5P_DEFAULT);
    const char *slash = strrchr(path, '/');
    if (found >= 0 || !slash || slash == path)
        return found != 0;
    /* HDF5 fails both where a group on the way is absent and where it is damaged. Damage counts as
     * present, so that opening it reports the cause. */
    POOL_AUTO char *above = pool_span(NULL, path, (size_t)(slash - path));
    return !above || link_exists(parent, above);
}

static uint64_t target_of(hid_t file, const H5L_info_t *link)
{
    return link->type == H5L_TYPE_HARD ? h5_link_address(file, link) : HADDR_UNDEF;
}

uint64_t link_target(struct h5 *h5, const char *path)
{
    const uint64_t *noted = h5->targets ? map_find_text(h5->targets, path) : NULL;
    if (noted)
        return *noted;
    H5L_info_t link;
    return H5Lget_info(h5_file(h5), path, &link, H5P_DEFAULT) >= 0 ? target_of(h5_file(h5), &link)
                                                                   : HADDR_UNDEF;
}

struct noting {
    struct h5 *h5;
    const char *folder;
};

static herr_t note_target(hid_t group, const char *name, const H5L_info_t *link, void *data)
{
    const struct noting *noting = data;
    POOL_AUTO char *path = pool_format(NULL, "%s/%s", noting->folder, name);
    uint64_t *noted = path ? map_require_text(noting->h5->targets, path) : NULL;
    if (noted)
        *noted = target_of(h5_file(noting->h5), link);
    return !noted;
}

void group_note_targets(struct h5 *h5, const char *path)
{
    if (h5->targets && h5_suits_shortcuts(h5))
        H5Literate_by_name(h5_file(h5), path, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, note_target,
                           &(struct noting){h5, path}, H5P_DEFAULT);
}

bool link_is_only(hid_t parent, const char *path)
{
    H5L_info_t link;
    h5_object_info object;
    return H5Lget_info(parent, path, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_HARD &&
           h5_get_info(parent, path, &object, H5O_INFO_BASIC, H5P_DEFAULT) >= 0 && object.rc == 1;
}

bool link_delete(struct h5 *h5, hid_t parent, const char *path)
{
    h5_note_freeing(h5);
    return H5Ldelete(parent, path, H5P_DEFAULT) >= 0 || fail_h5("cannot remove %s", path);
}

bool link_remove(struct h5 *h5, const char *path)
{
    tables_forget(h5);
    return !link_exists(h5_file(h5), path) || link_delete(h5, h5_file(h5), path);
}

bool link_move(struct h5 *h5, const char *from, const char *to)
{
    tables_forget(h5);
    return H5Lmove(h5_file(h5), from, h5_file(h5), to, H5P_DEFAULT, H5P_DEFAULT) >= 0 ||
           fail_h5("cannot rename %s", from);
}

static hid_t checked(hid_t group, const char *action, hid_t parent, const char *path)
{
    if (group < 0 && *path == '/')
        h5_error("cannot %s the group %s", action, path);
    else if (group < 0)
        h5_error("cannot %s the group %s/%s", action, h5_path(parent), path);
    return group;
}

hid_t group_open(hid_t parent, const char *path)
{
    return checked(H5Gopen2(parent, path, H5P_DEFAULT), "open", parent, path);
}

hid_t group_create(hid_t parent, const char *path)
{
    return checked(H5Gcreate2(parent, path, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), "create",
                   parent, path);
}

hid_t group_require(hid_t parent, const char *path)
{
    return link_exists(parent, path) ? group_open(parent, path) : group_create(parent, path);
}

struct listing {
    void *owner;
    bsb_names *names;
};

static herr_t add_link(hid_t group, const char *name, const H5L_info_t *link, void *data)
{
    struct listing *listing = data;
    return names_add(listing->owner, listing->names, name) ? 0 : -1;
}

bool group_list(void *owner, hid_t parent, const char *path, bsb_names *names)
{
    *names = (bsb_names){0};
    if (!link_exists(parent, path))
        return true;
    HID_AUTO hid_t group = group_open(parent, path);
    if (group < 0)
        return false;
    struct listing listing = {owner, names};
    if (H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_link, &listing) < 0)
        return fail_h5("cannot list %s", h5_path(group));
    names_sort(names);
    return true;
}

static herr_t look_for_part(hid_t group, const char *name, const H5L_info_t *link, void *data)
{
    const struct collection *collection = data;
    return collection->is_part(name);
}

/* Only a group with a single hard link to it can be a folder, so folders form no cycle. */
static bool is_folder(hid_t parent, const char *path, const struct collection *collection)
{
    H5L_info_t link;
    h5_object_info object;
    H5G_info_t group;
    if (H5Lget_info(parent, path, &link, H5P_DEFAULT) < 0 || link.type != H5L_TYPE_HARD ||
        h5_get_info(parent, path, &object, H5O_INFO_BASIC | H5O_INFO_NUM_ATTRS, H5P_DEFAULT) < 0 ||
        object.type != H5O_TYPE_GROUP || object.rc != 1)
        return false;
    return !collection->is_part ||
           (object.num_attrs == 0 &&
            H5Literate_by_name(parent, path, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, look_for_part,
                               (void *)collection, H5P_DEFAULT) == 0 &&
            H5Gget_info_by_name(parent, path, &group, H5P_DEFAULT) >= 0 && group.nlinks > 0);
}

static bool list_folder(void *owner, hid_t file, const struct collection *collection,
                        const char *folder, int depth, bsb_names *names)
{
    POOL_AUTO char *scratch = pool_text(NULL, "");
    bsb_names links;
    bool ok = scratch && group_list(scratch, file, folder, &links);
    for (size_t i = 0; ok && i < links.count; i++) {
        const char *path = pool_format(scratch, "%s/%s", folder, links.names[i]);
        if (path && depth < MAX_FOLDER_DEPTH && is_folder(file, path, collection))
            ok = list_folder(owner, file, collection, path, depth + 1, names);
        else
            ok = path && names_add(owner, names, path + strlen(collection->path) + 1);
    }
    return ok;
}

bool collection_list(void *owner, hid_t file, const struct collection *collection, bsb_names *names)
{
    *names = (bsb_names){0};
    bool ok = list_folder(owner, file, collection, collection->path, 0, names);
    names_sort(names);
    return ok;
}

bool collection_has(hid_t file, const struct collection *collection, const char *name)
{
    POOL_AUTO char *path = pool_format(NULL, "%s/%s", collection->path, name);
    if (!path)
        return false;
    char *part = path + strlen(collection->path) + 1;
    for (int depth = 0;; depth++) {
        char *end = strchrnul(part, '/');
        bool last = *end == '\0';
        *end = '\0';
        if (!*part || strcmp(part, ".") == 0 || !link_exists(file, path))
            return false;
        bool folder = depth < MAX_FOLDER_DEPTH && is_folder(file, path, collection);
        if (last || !folder)
            return last && !folder;
        *end = '/';
        part = end + 1;
    }
}

bool collection_remove(struct h5 *h5, const struct collection *collection, const char *name)
{
    POOL_AUTO char *path = pool_format(NULL, "%s/%s", collection->path, name);
    if (!path)
        return false;
    while (link_remove(h5, path)) {
        H5G_info_t folder;
        *strrchr(path, '/') = '\0';
        if (strcmp(path, collection->path) == 0 ||
            H5Gget_info_by_name(h5_file(h5), path, &folder, H5P_DEFAULT) < 0 || folder.nlinks > 0)
            return true;
    }
    return false;
}
