/* Makes HDF5 fail as it does on a damaged file, when it opens a group whose path begins with
 * HDF5_FAILS_ON. HDF5_FAILURE is crash, overflow, loop or hoard. With HDF5_SAYS_SO a loop announces
 * itself. */
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 20, MOST_PIECES = 2000 };

typedef int64_t open_fn(int64_t location, const char *path, int64_t access);
open_fn H5Gopen2, H5Oopen;

static volatile uint64_t turns = 1;

static uint64_t descend(void)
{
    volatile uint64_t frame[64] = {turns};
    return frame[0] ? descend() + frame[0] : 0;
}

static void fail_on(const char *path)
{
    const char *victim = getenv("HDF5_FAILS_ON");
    const char *how = getenv("HDF5_FAILURE");
    if (!victim || !how || strncmp(path, victim, strlen(victim)) != 0)
        return;
    if (strcmp(how, "crash") == 0)
        raise(SIGSEGV);
    if (strcmp(how, "overflow") == 0)
        turns = descend();
    for (int i = 0; strcmp(how, "hoard") == 0 && i < MOST_PIECES; i++) {
        static char *volatile piece;
        if ((piece = malloc(PIECE_BYTES)))
            memset(piece, 1, PIECE_BYTES);
    }
    if (getenv("HDF5_SAYS_SO"))
        (void)!write(STDERR_FILENO, "looping\n", strlen("looping\n"));
    while (turns)
        turns |= 1;
}

int64_t H5Gopen2(int64_t location, const char *path, int64_t access)
{
    fail_on(path);
    return ((open_fn *)dlsym(RTLD_NEXT, __func__))(location, path, access);
}

int64_t H5Oopen(int64_t location, const char *path, int64_t access)
{
    fail_on(path);
    return ((open_fn *)dlsym(RTLD_NEXT, __func__))(location, path, access);
}
