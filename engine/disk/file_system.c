#include "disk/file_system.h"

#include "base/util.h"

#include <linux/magic.h>
#include <sys/vfs.h>

enum { ZFS_MAGIC = 0x2fc12fc1, LUSTRE_MAGIC = 0x0bd00bd0, GPFS_MAGIC = 0x47504653 };

enum file_system file_system_of(int fd)
{
    static const unsigned local[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC,
                                     F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC,
                                     ZFS_MAGIC};
    struct statfs info;
    if (fstatfs(fd, &info) != 0)
        return FS_OTHER;
    for (size_t i = 0; i < COUNT_OF(local); i++)
        if ((unsigned)info.f_type == local[i])
            return FS_LOCAL;
    return info.f_type == GPFS_MAGIC ? FS_GPFS : info.f_type == LUSTRE_MAGIC ? FS_LUSTRE : FS_OTHER;
}
