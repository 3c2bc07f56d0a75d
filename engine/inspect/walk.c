#include "inspect/walk.h"

#include "base/pool.h"
#include "h5/group.h"

struct walk {
    char **waiting; /* a stack */
    size_t count;
    char *current;
    struct map *seen; /* first paths, by token */
};

static bool is_root(const char *path)
{
    return strcmp(path, "/") == 0;
}

bool node_get(hid_t file, const char *path, struct node *node)
{
    H5L_info_t link = {.type = H5L_TYPE_HARD};
    h5_object_info object;
    size_t depth = 0;
    *node = (struct node){.path = path, .link = H5L_TYPE_ERROR, .type = H5O_TYPE_UNKNOWN};
    for (const char *c = path; *c; c++)
        depth += *c == '/';
    if (depth > WALK_MAX_DEPTH)
        return fail(BSB_ELIMIT, "groups are nested over %d deep at %s", WALK_MAX_DEPTH, path);
    if (!is_root(path) && H5Lget_info(file, path, &link, H5P_DEFAULT) < 0)
        return fail_h5("cannot read the link %s", path);
    node->link = link.type;
    if (link.type != H5L_TYPE_HARD)
        return true;
    if (h5_get_info(file, path, &object, H5O_INFO_BASIC, H5P_DEFAULT) < 0)
        return fail_h5("cannot open %s", path);
    node->type = object.type;
    node->links = object.rc;
#if H5_VERSION_GE(1, 12, 0)
    memcpy(node->token, &object.token, sizeof object.token);
#else
    memcpy(node->token, &object.addr, sizeof object.addr);
#endif
    return true;
}

bool node_target(void *owner, hid_t file, const struct node *node, const char **other_file,
                 const char **path)
{
    H5L_info_t link;
    unsigned flags;
    if (H5Lget_info(file, node->path, &link, H5P_DEFAULT) < 0)
        return fail_h5("cannot read the link %s", node->path);
    char *value = pool_array(owner, link.u.val_size + 1, 1);
    *other_file = NULL;
    *path = value;
    return value &&
           ((H5Lget_val(file, node->path, value, link.u.val_size, H5P_DEFAULT) >= 0 &&
             (node->link == H5L_TYPE_SOFT ||
              H5Lunpack_elink_val(value, link.u.val_size, &flags, other_file, path) >= 0)) ||
            fail_h5("cannot read the link %s", node->path));
}

static bool push(struct walk *walk, const char *parent, const char *name)
{
    char *path = pool_format(walk, "%s/%s", is_root(parent) ? "" : parent, name);
    if (!path || !pool_reserve(walk, &walk->waiting, walk->count + 1, sizeof *walk->waiting))
        return false;
    walk->waiting[walk->count++] = path;
    return true;
}

struct walk *walk_new(void *owner)
{
    struct walk *walk = pool_new(owner, struct walk);
    if (walk && (walk->seen = map_new(walk, sizeof(char *))) && push(walk, "/", ""))
        return walk;
    pool_free(walk);
    return NULL;
}

size_t walk_waiting(const struct walk *walk)
{
    return walk->count;
}

const char *walk_first_path(const struct walk *walk, const struct node *node)
{
    char *const *first = map_find(walk->seen, node->token, sizeof node->token);
    return first ? *first : NULL;
}

static bool enter(struct walk *walk, hid_t file, const char *path)
{
    POOL_AUTO bsb_names *names = pool_new(NULL, bsb_names);
    bool ok = names && group_list(names, file, path, names);
    for (size_t i = ok ? names->count : 0; ok && i-- > 0;)
        ok = push(walk, path, names->names[i]);
    return ok;
}

const char *walk_peek(const struct walk *walk)
{
    return walk->waiting[walk->count - 1];
}

void walk_skip(struct walk *walk)
{
    pool_free(walk->current);
    walk->current = walk->waiting[--walk->count];
}

bool walk_next(struct walk *walk, hid_t file, struct node *node)
{
    walk_skip(walk);
    if (!node_get(file, walk->current, node))
        return false;
    /* Every group is remembered, so that a wrong count of links cannot hide a cycle. */
    bool group = node_is(node, H5O_TYPE_GROUP);
    if ((!group && node->links < 2) || (node->first = walk_first_path(walk, node)))
        return true;
    char **first = map_require(walk->seen, node->token, sizeof node->token);
    return first && (*first = pool_text(first, node->path)) &&
           (!group || enter(walk, file, node->path));
}
