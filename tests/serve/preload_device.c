/* Gives files another device number, as each client of NFS does. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *info)
{
    int result = ((typeof(&statx))dlsym(RTLD_NEXT, __func__))(folder, path, flags, mask, info);
    if (result == 0)
        info->stx_dev_minor++;
    return result;
}

int stat(const char *path, struct stat *info)
{
    int result = fstatat(AT_FDCWD, path, info, 0);
    if (result == 0)
        info->st_dev = makedev(major(info->st_dev), minor(info->st_dev) + 1);
    return result;
}
