/* The public calls. HDF5 only describes a file, in a child. Its numbers are read here, and count
 * only if the file is afterwards still the one that was described. */
#include "base/pool.h"
#include "base/util.h"
#include "disk/io.h"
#include "results/recording.h"
#include "results/runs.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Of a time that was stored as a float32, or in another unit than its train's ends. */
#define ROUNDING 1e-6

struct results {
    bsb_results described;
    const char *path;
    struct stamp stamp;
};

static int open_file(const char *path)
{
    int fd = io_open_to_read(path);
    if (fd < 0)
        error_set_errno(errno, "cannot open");
    return fd;
}

static bool fail_changed(void)
{
    return fail(BSB_EBUSY, "it has changed while it was read");
}

static bool is_unchanged(int fd, const struct stamp *then)
{
    struct stamp now;
    if (!stamp_take(fd, &now))
        return false;
    return (now.identity == then->identity && now.size == then->size &&
            now.mtime_ns == then->mtime_ns && now.ctime_ns == then->ctime_ns) ||
           fail_changed();
}

static bool describe(struct arena *arena, void *user)
{
    struct pager *pager = user;
    struct results *results = arena_array(arena, 1, sizeof *results);
    char *path = realpath(pager->path, NULL);
    if (!path)
        return fail_errno(errno, "cannot open");
    results->path = arena_text(arena, path);
    free(path);
    results->stamp = pager->superblock.stamp;
    return runs_describe(arena, pager, &results->described);
}

static bool open_results(const char *path, bsb_results **results)
{
    FD_AUTO int fd = open_file(path);
    struct stat info;
    if (fd < 0)
        return false;
    if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode))
        return fail(BSB_ENOTHDF5, "not a regular file");
    POOL_AUTO struct pager *pager = pager_load(fd, path, false);
    if (!pager)
        return false;
    if (superblock_is_in_use(&pager->superblock))
        return fail(BSB_EBUSY, "half written: a program is writing it, or was killed at that");
    struct arena *arena = arena_fill(fd, pager->size, describe, pager);
    /* A change also explains what looked like damage. */
    if (!is_unchanged(fd, &pager->superblock.stamp) && arena) {
        arena_free(arena_root(arena));
        return false;
    }
    return arena && (*results = arena_root(arena));
}

bsb_status bsb_results_open(const char *path, bsb_results **results)
{
    if (results)
        *results = NULL;
    return error_report(given(path, "the path") && given(results, "the result pointer") &&
                            open_results(path, results),
                        path);
}

void bsb_results_close(bsb_results *results)
{
    if (results)
        arena_free(results);
}

/* Negative on failure. */
static int begin_read(const struct results *results, const bsb_recording *recording, bool of_signal,
                      uint64_t first, size_t count)
{
    if (!given(results, "the results") || !given(recording, "the recording"))
        return -1;
    if (of_signal != (recording->sites != NULL)) {
        error_set(BSB_EINVAL, "the recording is no %s", of_signal ? "signal" : "spike train");
        return -1;
    }
    if (first > recording->length || count > recording->length - first) {
        error_set(BSB_ERANGE, "the recording has only %ju values", (uintmax_t)recording->length);
        return -1;
    }
    int fd = open_file(results->path);
    if (fd < 0 && error_current()->status == BSB_ENOFILE)
        fail_changed();
    return fd;
}

static int compare_sender(const void *id, const void *target)
{
    return ORDER(*(const int64_t *)id, ((const bsb_target *)target)->id);
}

static bool convert_spikes(const struct recording *train, size_t count, double *times_ms,
                           int64_t *targets)
{
    const bsb_recording *described = &train->described;
    for (size_t i = 0; train->has_senders && i < count; i++) {
        const bsb_target *found = bsearch(&targets[i], described->targets, described->target_count,
                                          sizeof *found, compare_sender);
        targets[i] = found ? found - described->targets : -1;
    }
    double earliest = described->start_ms - fabs(described->start_ms) * ROUNDING;
    double latest = described->stop_ms + fabs(described->stop_ms) * ROUNDING;
    for (size_t i = 0; i < count; i++) {
        times_ms[i] *= train->unit_ms;
        if (!(times_ms[i] >= earliest && times_ms[i] <= latest))
            return fail(BSB_ECORRUPT,
                        "damaged: device '%s' has a spike at %g ms, when it did not record",
                        described->device, times_ms[i]);
        if ((uint64_t)targets[i] >= described->target_count)
            return fail(BSB_ECORRUPT,
                        "damaged: device '%s' has a spike of a cell that it did not record",
                        described->device);
    }
    return true;
}

static bool read_spikes(const struct results *results, const struct recording *train,
                        uint64_t first, size_t count, double *times_ms, int64_t *targets)
{
    FD_AUTO int fd = begin_read(results, (const bsb_recording *)train, false, first, count);
    if (fd < 0 || !given(times_ms, "the times") || !given(targets, "the targets"))
        return false;
    if (!array_read(&train->times, fd, first, count, times_ms))
        return false;
    if (!train->targets.count)
        memset(targets, 0, count * sizeof *targets);
    else if (!array_read(&train->targets, fd, first, count, targets))
        return false;
    return is_unchanged(fd, &results->stamp) && convert_spikes(train, count, times_ms, targets);
}

static bool read_samples(const struct results *results, const struct recording *signal,
                         uint64_t first, size_t count, double *values)
{
    FD_AUTO int fd = begin_read(results, (const bsb_recording *)signal, true, first, count);
    if (fd < 0 || !given(values, "the values"))
        return false;
    for (size_t i = 0; i < signal->described.target_count; i++)
        if (!array_read(&signal->channels[i], fd, first, count, values + i * count))
            return false;
    return is_unchanged(fd, &results->stamp);
}

bsb_status bsb_results_read_spikes(const bsb_results *described, const bsb_recording *train,
                                   uint64_t first, size_t count, double *times_ms, int64_t *targets)
{
    const struct results *results = (const struct results *)described;
    return error_report(
        read_spikes(results, (const struct recording *)train, first, count, times_ms, targets),
        results ? results->path : NULL);
}

bsb_status bsb_results_read_samples(const bsb_results *described, const bsb_recording *signal,
                                    uint64_t first, size_t count, double *values)
{
    const struct results *results = (const struct results *)described;
    return error_report(
        read_samples(results, (const struct recording *)signal, first, count, values),
        results ? results->path : NULL);
}
