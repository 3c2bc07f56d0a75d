#include "mount/access.h"

#include <openness.h>

enum { READ_BITS = S_IRUSR | S_IRGRP | S_IROTH, WRITE_BITS = S_IWUSR | S_IWGRP | S_IWOTH };
/* A look takes several calls to the network's file system, and every reply needs one. */
enum { LOOK_INTERVAL_US = 50000 };

/* Under the mutex of the process's one mount, like its `network`. */
static mode_t limit = S_IRWXU;
static int64_t next_look_us;

static bool is_time_to_look(struct mount *mount)
{
    LOCKED(mount);
    return g_get_monotonic_time() >= next_look_us;
}

static void look_at_network(struct mount *mount)
{
    const char *path = bsb_engine_path(mount->view->engine);
    struct stat network;
    /* BSB removes the file for a moment when it starts afresh. */
    if (stat(path, &network) != 0)
        return;
    /* Not the mount's own directory, about which the kernel would ask us. */
    g_autofree char *around = g_path_get_dirname(mount->directory);
    mode_t found = openness_limit_in(path, around, mount->allow_other ? network.st_gid : getgid());
    LOCKED(mount);
    mount->network = network;
    limit = found;
    next_look_us = g_get_monotonic_time() + LOOK_INTERVAL_US;
}

static void show_as_network(const struct stat *network, bool is_writable, struct stat *attributes)
{
    mode_t reads = network->st_mode & READ_BITS;
    mode_t writes = is_writable ? network->st_mode & WRITE_BITS : 0;
    mode_t runs = reads >> 2 & (S_ISDIR(attributes->st_mode) ? ACCESSPERMS : attributes->st_mode);
    attributes->st_uid = network->st_uid;
    attributes->st_gid = network->st_gid;
    if (!S_ISLNK(attributes->st_mode))
        attributes->st_mode = (attributes->st_mode & S_IFMT) | ((reads | writes | runs) & limit);
}

void access_apply(struct mount *mount, bool is_writable, struct stat *attributes)
{
    if (is_time_to_look(mount))
        look_at_network(mount);
    LOCKED(mount);
    if (mount->allow_other)
        show_as_network(&mount->network, is_writable, attributes);
    else if (!S_ISLNK(attributes->st_mode))
        attributes->st_mode &= ~(mode_t)ACCESSPERMS | openness_classes(limit, S_IROTH);
}

void access_hide_results(struct mount *mount, struct stat *attributes)
{
    g_autofree char *around = g_path_get_dirname(mount->directory);
    struct results_rights rights =
        results_files_rights(mount->view->results, around, attributes->st_gid);
    attributes->st_mode &= ~(mode_t)ACCESSPERMS | openness_classes(rights.limit, S_IROTH);
    /* To own the network gives no right to another's results. */
    if (attributes->st_uid != rights.owner && !(rights.limit & S_IROTH))
        attributes->st_uid = getuid();
}
