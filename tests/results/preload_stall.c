/* The first process that opens a spike train makes the folder STALLED, and waits for ever. In the
 * folder, `process` then leads to it, and each of its descriptors to the open file. With
 * NO_ALARM, it does not end itself. */
#include <dlfcn.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef int64_t open_fn(int64_t location, const char *path, int64_t access);
open_fn H5Gopen2;

static void copy_link(const char *folder, const char *name, const char *copy)
{
    char path[PATH_MAX];
    char target[PATH_MAX] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (readlink(path, target, sizeof target - 1) > 0 && symlink(target, copy) != 0)
        abort();
}

static void stall(void)
{
    for (int fd = 0; fd < 100; fd++) {
        char name[16];
        snprintf(name, sizeof name, "%d", fd);
        copy_link("/proc/self/fd", name, name);
    }
    if (getenv("NO_ALARM"))
        alarm(0);
    copy_link("/proc", "self", "process");
    pause();
}

int64_t H5Gopen2(int64_t location, const char *path, int64_t access)
{
    const char *mark = getenv("STALLED");
    if (mark && strcmp(path, "multi_tags") == 0 && mkdir(mark, S_IRWXU) == 0 && chdir(mark) == 0)
        stall();
    return ((open_fn *)dlsym(RTLD_NEXT, __func__))(location, path, access);
}
