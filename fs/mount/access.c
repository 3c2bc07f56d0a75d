#include "mount/access.h"

enum { READ_BITS = S_IRUSR | S_IRGRP | S_IROTH, WRITE_BITS = S_IWUSR | S_IWGRP | S_IWOTH };

void access_apply(struct mount *mount, bool is_writable, struct stat *attributes)
{
    if (!mount->allow_other)
        return;
    struct stat network;
    bool is_there = stat(bsb_engine_path(mount->view->engine), &network) == 0;
    LOCKED(mount);
    /* BSB removes the file for a moment when it starts afresh. */
    if (is_there)
        mount->network = network;
    mode_t reads = mount->network.st_mode & READ_BITS;
    mode_t writes = is_writable ? mount->network.st_mode & WRITE_BITS : 0;
    mode_t runs = reads >> 2 & (S_ISDIR(attributes->st_mode) ? ACCESSPERMS : attributes->st_mode);
    attributes->st_uid = mount->network.st_uid;
    attributes->st_gid = mount->network.st_gid;
    if (!S_ISLNK(attributes->st_mode))
        attributes->st_mode = (attributes->st_mode & S_IFMT) | reads | writes | runs;
}
