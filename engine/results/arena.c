#include "results/arena.h"

#include "base/error.h"
#include "base/util.h"
#include "scope/fork.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* The room is only addresses, until it is used. The child may take as much again for itself. */
enum { LEAST_ROOM = 256 << 20, ROOM_PER_FILE_BYTE = 4 };
enum { STEP_SECONDS = 2, MOST_PATIENCE = 128, FILE_BYTES_PER_SECOND = 50 << 20 };

struct arena {
    size_t size, used;
    unsigned step_seconds, wait_seconds; /* for one step: on the processor, and in all */
    bool has_ended;
    struct error error;
    uint64_t blocks[];
};

void *arena_root(struct arena *arena)
{
    return arena->blocks;
}

void arena_free(void *root)
{
    struct arena *arena = (struct arena *)((char *)root - offsetof(struct arena, blocks));
    munmap(arena, arena->size);
}

void *arena_array(struct arena *arena, uint64_t count, size_t size)
{
    if (count > (arena->size - arena->used) / size) {
        error_set(BSB_ELIMIT, "it unpacks to more than %zu MB", arena->size >> 20);
        return NULL;
    }
    void *block = (char *)arena + arena->used;
    arena->used += divide_up(count * size, sizeof *arena->blocks) * sizeof *arena->blocks;
    return block;
}

char *arena_text(struct arena *arena, const char *text)
{
    char *copy = arena_array(arena, strlen(text) + 1, 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

void arena_step(const struct arena *arena)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = arena->step_seconds}, NULL);
    alarm(arena->wait_seconds);
}

static void limit_memory(size_t more_bytes)
{
    char text[64] = "";
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    struct rlimit limit;
    if (read(fd, text, sizeof text - 1) > 0 && getrlimit(RLIMIT_AS, &limit) == 0) {
        uint64_t bytes = strtoull(text, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
        limit.rlim_cur = min_u64(limit.rlim_cur, bytes + more_bytes);
        setrlimit(RLIMIT_AS, &limit);
    }
    close(fd);
}

/* Whoever waits for the end of a pipe, a connection or a mount would otherwise wait for the child.
 */
static void close_others(int kept)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (*entry->d_name != '.' && fd != kept && fd != dirfd(listing))
            close(fd);
    }
    closedir(listing);
}

/* The child runs none of the program's handlers, prints nothing, and leaves no core. */
static void isolate(const struct arena *arena, pid_t parent, int fd)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t others;
    sigfillset(&others);
    static const int endings[] = {SIGPROF, SIGALRM, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigdelset(&others, endings[i]);
    sigprocmask(SIG_SETMASK, &others, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    close_others(fd);
    prctl(PR_SET_DUMPABLE, 0);
    limit_memory(arena->size);
    arena_step(arena);
}

static bool run(struct arena *arena, int fd, arena_work *work, void *user)
{
    fork_watch();
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0)
        return fail_errno(errno, "cannot start a process to read it");
    if (child == 0) {
        isolate(arena, parent, fd);
        if (!work(arena, user))
            arena->error = *error_current();
        arena->has_ended = true;
        _exit(EXIT_SUCCESS);
    }
    /* If the program ignores its children, this fails, but only once the child has ended. */
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    int cause = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (!arena->has_ended && cause == SIGALRM)
        return fail(BSB_EINTR, "the process that read it has stalled");
    if (!arena->has_ended && cause == SIGKILL)
        return fail(BSB_ENOMEM, "the process that read it was killed, perhaps for want of memory");
    if (!arena->has_ended)
        return fail(BSB_ECORRUPT, "the HDF5 library %s on it, so it is damaged",
                    cause == SIGPROF ? "did not come to an end" : "crashed");
    return arena->error.status == BSB_OK || fail(arena->error.status, "%s", arena->error.message);
}

static struct arena *try_filling(int fd, uint64_t file_bytes, unsigned patience, arena_work *work,
                                 void *user)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = divide_up(LEAST_ROOM + ROOM_PER_FILE_BYTE * file_bytes, page) * page;
    struct arena *arena =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (arena == MAP_FAILED) {
        error_set_errno(errno, "cannot get memory to read it");
        return NULL;
    }
    unsigned seconds = STEP_SECONDS + (unsigned)(file_bytes / FILE_BYTES_PER_SECOND);
    *arena = (struct arena){size, offsetof(struct arena, blocks), seconds,
                            .wait_seconds = seconds * patience};
    if (!run(arena, fd, work, user)) {
        munmap(arena, size);
        return NULL;
    }
    arena->size = divide_up(arena->used, page) * page;
    munmap((char *)arena + arena->size, size - arena->size);
    /* Later children share it too, and one that runs wild must not change it. */
    mprotect(arena, arena->size, PROT_READ);
    return arena;
}

/* A child can wait for ever for a lock that another thread held at the fork, in a library that does
 * not provide for that. It may as well be waiting for a slow disk, so the next one gets longer. */
struct arena *arena_fill(int fd, uint64_t file_bytes, arena_work *work, void *user)
{
    for (unsigned patience = 2;; patience *= 4) {
        struct arena *arena = try_filling(fd, file_bytes, patience, work, user);
        if (arena || error_current()->status != BSB_EINTR)
            return arena;
        if (patience >= MOST_PATIENCE) {
            error_current()->status = BSB_EIO;
            return NULL;
        }
    }
}
