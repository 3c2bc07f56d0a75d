/* The first process that opens a spike train makes the folder STALLED, and waits for ever. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef int64_t open_fn(int64_t location, const char *path, int64_t access);
open_fn H5Gopen2;

int64_t H5Gopen2(int64_t location, const char *path, int64_t access)
{
    const char *mark = getenv("STALLED");
    if (mark && strcmp(path, "multi_tags") == 0 && mkdir(mark, S_IRWXU) == 0)
        pause();
    return ((open_fn *)dlsym(RTLD_NEXT, __func__))(location, path, access);
}
