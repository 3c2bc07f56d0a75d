/* 1. The process keeps at most one descriptor, and only after opens have been slow twice in a row.
 * 2. It is closed after a second, so that a file which is removed does not keep its room.
 * 3. It never outlives a fork. Parent and child would share its locks, and the child would keep
 * them when the parent is killed.
 * 4. It is not kept on NFS. There a client learns of others' writes as it opens, and a file that is
 *    removed while it is open keeps its directory from going. */
#include "lock/keeper.h"

#include "base/thread.h"
#include "base/util.h"
#include "disk/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { SLOW_OPEN_NS = 250 * NS_PER_US, SLOW_OPENS = 2, KEPT_NS = NS_PER_S };

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct descriptor kept;
    int64_t kept_until;
    unsigned slow_opens, forks;
    pthread_t closer;
    bool has_closer;
} keeper = {PTHREAD_MUTEX_INITIALIZER, .kept.fd = -1};

static void close_kept(void)
{
    io_cleanup(&keeper.kept.fd);
    keeper.kept.fd = -1;
}

static void *close_when_due(void *unused)
{
    pthread_mutex_lock(&keeper.mutex);
    while (keeper.has_closer && pthread_equal(keeper.closer, pthread_self())) {
        int64_t until = keeper.kept_until;
        if (clock_ns(CLOCK_MONOTONIC) < until) {
            pthread_cond_timedwait(&keeper.changed, &keeper.mutex,
                                   &(struct timespec){until / NS_PER_S, until % NS_PER_S});
        } else {
            close_kept();
            keeper.kept_until = 0;
            pthread_cond_wait(&keeper.changed, &keeper.mutex);
        }
    }
    pthread_mutex_unlock(&keeper.mutex);
    return NULL;
}

static void before_fork(void)
{
    pthread_mutex_lock(&keeper.mutex);
    close_kept();
    keeper.forks++;
}

static void after_fork(void)
{
    pthread_mutex_unlock(&keeper.mutex);
}

static void in_child(void)
{
    keeper.has_closer = false;
    condition_init(&keeper.changed);
    after_fork();
}

static void set_up(void)
{
    condition_init(&keeper.changed);
    pthread_atfork(before_fork, after_fork, in_child);
}

struct descriptor keeper_open(const char *path, bool writable)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    pthread_mutex_lock(&keeper.mutex);
    struct descriptor kept = keeper.kept;
    unsigned forks = keeper.forks;
    keeper.kept.fd = -1;
    pthread_mutex_unlock(&keeper.mutex);
    if (kept.fd >= 0 && kept.writable >= writable && io_has_name(kept.fd, path) &&
        faccessat(AT_FDCWD, path, R_OK | (writable ? W_OK : 0), AT_EACCESS) == 0)
        return kept;
    io_cleanup(&kept.fd);

    int64_t began = clock_ns(CLOCK_MONOTONIC);
    /* O_NONBLOCK keeps a named pipe from hanging us. It does nothing to a regular file. */
    int fd = open(path, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
    int cause = errno;
    bool slow = clock_ns(CLOCK_MONOTONIC) - began > SLOW_OPEN_NS;
    pthread_mutex_lock(&keeper.mutex);
    keeper.slow_opens = slow ? keeper.slow_opens + 1 : 0;
    pthread_mutex_unlock(&keeper.mutex);
    errno = cause;
    return (struct descriptor){fd, writable, forks};
}

static bool is_worth_keeping(int fd, const char *path)
{
    struct statfs info;
    pthread_mutex_lock(&keeper.mutex);
    bool slow = keeper.slow_opens >= SLOW_OPENS;
    pthread_mutex_unlock(&keeper.mutex);
    return slow && fstatfs(fd, &info) == 0 && info.f_type != NFS_SUPER_MAGIC &&
           io_has_name(fd, path);
}

static bool start_closer(void)
{
    struct error before = *error_current();
    keeper.has_closer = keeper.has_closer || thread_start(&keeper.closer, close_when_due, NULL);
    *error_current() = before;
    return keeper.has_closer;
}

void keeper_give_back(struct descriptor descriptor, const char *path)
{
    if (is_worth_keeping(descriptor.fd, path)) {
        pthread_mutex_lock(&keeper.mutex);
        if (descriptor.forks == keeper.forks && keeper.kept.fd < 0 && start_closer()) {
            if (!keeper.kept_until)
                pthread_cond_broadcast(&keeper.changed);
            keeper.kept = descriptor;
            keeper.kept_until = clock_ns(CLOCK_MONOTONIC) + KEPT_NS;
            descriptor.fd = -1;
        }
        pthread_mutex_unlock(&keeper.mutex);
    }
    io_cleanup(&descriptor.fd);
}

void keeper_stop(void)
{
    pthread_mutex_lock(&keeper.mutex);
    bool runs = keeper.has_closer;
    pthread_t closer = keeper.closer;
    close_kept();
    keeper.has_closer = false;
    if (runs)
        pthread_cond_broadcast(&keeper.changed);
    pthread_mutex_unlock(&keeper.mutex);
    if (runs)
        pthread_join(closer, NULL);
}
