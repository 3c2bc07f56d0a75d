#include "disk/stamp.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* Two writes within one tick of a file system's clock leave the same times. Linux ticks at least
 * every 10 ms. Times without a fraction suggest a tick of one or two seconds. */
#define FINE_TICK_NS (20LL * NS_PER_MS)
#define COARSE_TICK_NS (2LL * NS_PER_S)
/* How far a file server's clock is trusted to agree with ours. */
#define CLOCK_SKEW_NS (600LL * NS_PER_S)

static int64_t nanoseconds(struct statx_timestamp time)
{
    return (int64_t)((uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec);
}

bool stamp_take(int fd, struct stamp *stamp)
{
    struct statx info = {0};
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &info) != 0)
        return fail_errno(errno, "cannot stat");
    /* A file that is removed and made again often gets its old inode back, but not its birth.
     * The device is left out: each node numbers its own, and versions are compared across nodes. */
    uint64_t identity[] = {info.stx_ino,
                           info.stx_mask & STATX_BTIME ? (uint64_t)nanoseconds(info.stx_btime) : 0};
    *stamp = (struct stamp){hash_bytes(0, identity, sizeof identity),
                            info.stx_size,
                            nanoseconds(info.stx_mtime),
                            nanoseconds(info.stx_ctime),
                            0,
                            0};
    return true;
}

uint64_t stamp_arrive(struct stamp_history *history, const struct stamp *stamp)
{
    if (memcmp(&history->last, stamp, sizeof *stamp) != 0) {
        history->last = *stamp;
        history->first_seen_ns = clock_ns(CLOCK_MONOTONIC);
        history->is_own = false;
        history->settled = stamp->commit_mark != 0;
        return ++history->generation;
    }
    history->generation += !history->settled;
    return history->generation;
}

void stamp_leave(struct stamp_history *history, uint64_t generation)
{
    int64_t tick = history->last.ctime_ns % NS_PER_S ? FINE_TICK_NS : COARSE_TICK_NS;
    if (generation == history->generation && !history->settled)
        history->settled = clock_ns(CLOCK_MONOTONIC) - history->first_seen_ns > tick ||
                           clock_ns(CLOCK_REALTIME) - history->last.ctime_ns > CLOCK_SKEW_NS;
}

void stamp_forget(struct stamp_history *history)
{
    history->last = (struct stamp){0};
}

uint64_t stamp_note_own(struct stamp_history *history, const struct stamp *stamp)
{
    history->last = *stamp;
    history->settled = history->is_own = true;
    return ++history->generation;
}

bool stamp_is_own(const struct stamp_history *history, const struct stamp *stamp)
{
    return history->is_own && memcmp(&history->last, stamp, sizeof *stamp) == 0;
}
