/* 1. A claim is a directory with one entry, whose name says who owns it. It is made under another
 *    name and renamed into place, which the file system refuses while an entry is there.
 * 2. The entry is only ever renamed or removed by its full name, and no name is used twice. So of
 *    two who try, one succeeds, whatever their nodes have cached.
 * 3. A thread of the owner renames the entry every second. A waiter takes the claim over by
 *    renaming it too, which fails if the owner has shown life since the waiter looked.
 * 4. A waiter does so if the owner's process is gone from this machine, or has been silent. An
 *    owner that had the lock of the file's own disk is gone once the waiter has that lock.
 * 5. Silence is no proof of death, so it leaves the duty to fence the old owner off. The entry
 *    carries that duty until it is done, also when the new owner fails or dies. */
#include "lock/claim.h"

#include "base/hash.h"
#include "base/pool.h"
#include "base/thread.h"
#include "base/util.h"
#include "disk/file_system.h"
#include "disk/io.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RENEW_MS = 1000,
    /* A file system that stalls the owner stalls the waiter too, so a slow look counts no more. */
    LONGEST_LOOK_MS = 100,
    LONGEST_PAUSE_MS = 16,
    /* So old that no two clocks of a cluster differ by as much. */
    EXPIRY_S = 600,
};

/* In place of the machine, for an owner that holds the lock of the file's own disk. */
enum { DISK_LOCK = 1 };

struct owner {
    uint64_t pid; /* 0 in a claim that was given up with its duty undone */
    uint64_t machine, serial;
    uint64_t fence; /* whether the death of this process leaves others that may write */
    char host[HOST_NAME_MAX + 1];
};

struct name {
    char text[NAME_MAX + 1];
};

struct claim {
    char *path;
    int directory;
    struct owner owner;
    struct name name;
    bool inherited, needs_fence, shared;
    pthread_mutex_t mutex;
    pthread_t renewer;
    int stop;
};

/* What a waiter has seen. */
struct watch {
    struct name name; /* empty if nobody owns the claim */
    struct owner owner;
    int64_t looked_ns, silent_ns;
    bool expired;
    bool is_empty; /* the directory is there, without an owner */
};

/* ---- Owners ---- */

/* Two processes with the same number here mean the same by a process id. 0 if that is not known. */
static uint64_t identify_machine(const char *host)
{
    char boot[64];
    struct stat pids;
    FD_AUTO int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, boot, sizeof boot);
    if (length <= 0 || stat("/proc/self/ns/pid", &pids) != 0)
        return 0;
    return hash_bytes(hash_bytes(pids.st_ino, boot, (size_t)length), host, strlen(host));
}

static bool identify(struct owner *self, bool has_disk_lock)
{
    *self = (struct owner){.pid = (uint64_t)getpid()};
    gethostname(self->host, sizeof self->host - 1);
    for (char *slash; (slash = strchr(self->host, '/'));)
        *slash = '_';
    self->machine = has_disk_lock ? DISK_LOCK : identify_machine(self->host);
    return getentropy(&self->serial, sizeof self->serial) == 0 ||
           fail_errno(errno, "cannot name a claim");
}

static struct name next_name(struct owner *owner)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%" PRIu64 ".%" PRIu64 ".%" PRIu64 ".%" PRIu64 ".%s",
             owner->pid, owner->machine, ++owner->serial, owner->fence, owner->host);
    return name;
}

static bool parse_name(const char *text, struct owner *owner)
{
    uint64_t *numbers[] = {&owner->pid, &owner->machine, &owner->serial, &owner->fence};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        char *end;
        *numbers[i] = strtoull(text, &end, 10);
        if (end == text || *end != '.')
            return false;
        text = end + 1;
    }
    snprintf(owner->host, sizeof owner->host, "%.*s", HOST_NAME_MAX, text);
    return owner->pid <= INT_MAX;
}

static bool is_gone(const struct owner *owner, const struct owner *self)
{
    if (!owner->pid)
        return true;
    if (!self->machine || owner->machine != self->machine)
        return false;
    return self->machine == DISK_LOCK || (kill((pid_t)owner->pid, 0) != 0 && errno == ESRCH);
}

/* ---- Watching ---- */

static char *claim_path(void *owner, const char *path)
{
    return io_path_beside(owner, path, "-claim");
}

static int open_directory(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool has_vanished(int number)
{
    return number == ENOENT || number == ESTALE;
}

static bool fail_in_the_way(const char *path)
{
    return fail(BSB_EEXIST, "%s is in the way of the writer's claim; move it", path);
}

/* sshfs would show the directory from its cache for 20 s, but forgets that at any change. This one
 * changes nothing, and tells whether the server still has it. It is refused to all but the owner,
 * so another user may see an old name for that long. */
static bool refresh(int directory)
{
    struct stat info;
    if (file_system_is_coherent(file_system_of(directory)))
        return true;
    bool ok = fstat(directory, &info) == 0 && fchmod(directory, info.st_mode & ALLPERMS) == 0;
    return ok || !has_vanished(errno);
}

static bool read_entry(const char *path, struct name *name, struct watch *watch)
{
    *name = (struct name){0};
    watch->is_empty = false;
    int fd = open_directory(path);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        int cause = errno;
        io_cleanup(&fd);
        return has_vanished(cause) ||
               (cause == ENOTDIR || cause == ELOOP ? fail_in_the_way(path)
                                                   : fail_errno(cause, "cannot read %s", path));
    }
    if (!refresh(fd)) {
        closedir(listing);
        return true;
    }
    for (const struct dirent *entry; !*name->text && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            snprintf(name->text, sizeof name->text, "%s", entry->d_name);
    struct stat info;
    watch->is_empty = !*name->text;
    watch->expired = fstat(fd, &info) == 0 && time(NULL) - info.st_mtime > EXPIRY_S;
    closedir(listing);
    return true;
}

static bool look(const char *path, struct watch *watch)
{
    struct name name;
    if (!read_entry(path, &name, watch))
        return false;
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    int64_t passed =
        (int64_t)min_u64((uint64_t)(now - watch->looked_ns), (uint64_t)LONGEST_LOOK_MS * NS_PER_MS);
    watch->silent_ns = strcmp(name.text, watch->name.text) == 0 ? watch->silent_ns + passed : 0;
    watch->looked_ns = now;
    watch->name = name;
    return !*name.text || parse_name(name.text, &watch->owner) || fail_in_the_way(path);
}

static bool seems_dead(const struct watch *watch, const struct owner *self)
{
    return watch->expired || watch->silent_ns > (int64_t)SILENCE_MS * NS_PER_MS ||
           is_gone(&watch->owner, self);
}

/* Each look is a request to a server that the whole cluster shares. */
static void pause_after(int64_t waited_ns)
{
    poll(NULL, 0, (int)min_u64(1 + (uint64_t)waited_ns / NS_PER_MS / 8, LONGEST_PAUSE_MS));
}

bool claim_is_alive(const char *path)
{
    POOL_AUTO char *name = claim_path(NULL, path);
    struct owner self;
    struct watch watch = {0};
    if (!name || !identify(&self, false) || !look(name, &watch) || !*watch.name.text)
        return false;
    while (!seems_dead(&watch, &self)) {
        pause_after(watch.silent_ns);
        if (!look(name, &watch) || !watch.silent_ns)
            return true;
    }
    return false;
}

/* ---- Owning ---- */

/* Returns an errno. NFS may send a rename twice, and then report that the second failed. */
static int rename_entry(struct claim *claim, const struct name *from)
{
    /* On the file's own disk, the next writer waits for the others: see file_lock_fence. */
    bool leaves_others = claim->shared && claim->owner.machine != DISK_LOCK;
    claim->owner.fence = claim->needs_fence || leaves_others;
    struct name to = next_name(&claim->owner);
    int failure = renameat(claim->directory, from->text, claim->directory, to.text) ? errno : 0;
    if (failure && faccessat(claim->directory, to.text, F_OK, 0) != 0)
        return failure;
    claim->name = to;
    return 0;
}

static bool take_over(struct claim *claim, const struct watch *watch, bool *taken)
{
    claim->needs_fence = watch->owner.fence || !is_gone(&watch->owner, &claim->owner);
    claim->directory = open_directory(claim->path);
    int failure = claim->directory < 0 ? errno : rename_entry(claim, &watch->name);
    *taken = claim->inherited = !failure;
    if (*taken)
        return true;
    io_cleanup(&claim->directory);
    claim->needs_fence = false;
    return has_vanished(failure) ||
           fail_errno(failure, "cannot take over %s from its dead writer", claim->path);
}

static bool create(struct claim *claim, int network, bool *taken)
{
    claim->owner.fence = false;
    claim->name = next_name(&claim->owner);
    POOL_AUTO char *temporary =
        pool_format(NULL, "%s-%08x", claim->path, (unsigned)claim->owner.serial);
    if (!temporary || mkdir(temporary, 0755) != 0)
        return temporary && fail_errno(errno, "cannot create %s", claim->path);
    int directory = claim->directory = open_directory(temporary);
    int entry = openat(directory, claim->name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
    if (entry >= 0)
        io_copy_permissions(network, directory, true);
    *taken = entry >= 0 && close(entry) == 0 && rename(temporary, claim->path) == 0;
    if (*taken)
        return true;
    int failure = errno;
    unlinkat(directory, claim->name.text, 0);
    io_cleanup(&directory);
    rmdir(temporary);
    /* EPERM is sshfs's word for any refusal, and that of a directory with the sticky bit. */
    bool is_taken = failure == ENOTEMPTY || failure == EEXIST || failure == EPERM;
    return is_taken || has_vanished(failure) ||
           fail_errno(failure, "cannot create %s", claim->path);
}

/* Acts on what the waiter has just seen. */
static bool try_to_take(struct claim *claim, int network, const struct watch *watch, bool *taken)
{
    if (*watch->name.text)
        return !seems_dead(watch, &claim->owner) || take_over(claim, watch, taken);
    /* BeeGFS renames no directory over another. This fails if the claim has an owner by now. */
    if (watch->is_empty)
        rmdir(claim->path);
    return create(claim, network, taken);
}

static bool acquire(struct claim *claim, int network, struct wait *wait)
{
    struct watch watch = {0};
    for (bool taken = false;; pause_after(wait_elapsed_ns(wait))) {
        if (!look(claim->path, &watch) || !try_to_take(claim, network, &watch, &taken))
            return false;
        if (taken)
            return true;
        char holder[sizeof watch.owner.host + 32];
        snprintf(holder, sizeof holder, "process %" PRIu64 " on %s", watch.owner.pid,
                 watch.owner.host);
        if (!wait_go_on(wait, *watch.name.text ? holder : claim->path))
            return false;
    }
}

static void give_up(struct claim *claim)
{
    if (claim->needs_fence) {
        claim->owner.pid = 0;
        rename_entry(claim, &claim->name);
    } else {
        unlinkat(claim->directory, claim->name.text, 0);
        rmdir(claim->path);
    }
    io_cleanup(&claim->directory);
}

static void *keep_renewing(void *argument)
{
    struct claim *claim = argument;
    while (poll(&(struct pollfd){claim->stop, POLLIN, 0}, 1, RENEW_MS) <= 0)
        claim_renew(claim);
    return NULL;
}

struct claim *claim_take(const char *path, int fd, bool has_disk_lock, struct wait *wait)
{
    struct claim *claim = pool_new(NULL, struct claim);
    if (!claim)
        return NULL;
    *claim = (struct claim){.mutex = PTHREAD_MUTEX_INITIALIZER, .stop = eventfd(0, EFD_CLOEXEC)};
    if ((claim->stop >= 0 || fail_errno(errno, "cannot make a claim")) &&
        (claim->path = claim_path(claim, path)) && identify(&claim->owner, has_disk_lock) &&
        acquire(claim, fd, wait)) {
        if (thread_start(&claim->renewer, keep_renewing, claim))
            return claim;
        give_up(claim);
    }
    io_cleanup(&claim->stop);
    pool_free(claim);
    return NULL;
}

void claim_release(struct claim *claim)
{
    if (!claim)
        return;
    eventfd_write(claim->stop, 1);
    pthread_join(claim->renewer, NULL);
    give_up(claim);
    io_cleanup(&claim->stop);
    pool_free(claim);
}

bool claim_renew(struct claim *claim)
{
    if (!claim)
        return true;
    pthread_mutex_lock(&claim->mutex);
    int failure = rename_entry(claim, &claim->name);
    pthread_mutex_unlock(&claim->mutex);
    if (has_vanished(failure))
        return fail(BSB_EBUSY, "busy: another program took this writer for dead, and took over");
    return !failure || fail_errno(failure, "cannot renew %s", claim->path);
}

static void set_flag(struct claim *claim, bool *flag, bool value)
{
    pthread_mutex_lock(&claim->mutex);
    *flag = value;
    pthread_mutex_unlock(&claim->mutex);
}

bool claim_share(struct claim *claim)
{
    if (claim)
        set_flag(claim, &claim->shared, true);
    return claim_renew(claim);
}

bool claim_is_inherited(const struct claim *claim)
{
    return claim && claim->inherited;
}

bool claim_needs_fence(const struct claim *claim)
{
    return claim && claim->needs_fence;
}

void claim_fenced(struct claim *claim)
{
    if (claim)
        set_flag(claim, &claim->needs_fence, false);
}
