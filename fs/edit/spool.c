#include "edit/spool.h"

#include <sys/mman.h>

enum { BUFFER_BYTES = 1 << 20, READS_PER_RELEASE = 1 << 18 };

void spool_init(struct spool *spool, const char *staging)
{
    *spool = (struct spool){staging, .fd = -1, .unwritten = g_byte_array_new()};
}

static void unmap(struct spool *spool)
{
    if (spool->map)
        munmap(g_steal_pointer(&spool->map), spool->map_bytes);
}

void spool_clear(struct spool *spool)
{
    unmap(spool);
    fd_cleanup(&spool->fd);
    g_byte_array_unref(spool->unwritten);
}

static bool write_out(struct spool *spool)
{
    if (spool->fd < 0)
        spool->fd = io_stage(spool->staging);
    if (spool->fd < 0 ||
        !io_write(spool->fd, IO_HERE, spool->unwritten->len, spool->unwritten->data))
        return false;
    g_byte_array_set_size(spool->unwritten, 0);
    return true;
}

bool spool_add(struct spool *spool, const double *values, size_t count, uint64_t line)
{
    double last = (double)line;
    spool->width = count + 1;
    spool->rows++;
    g_byte_array_append(spool->unwritten, (const uint8_t *)values, (unsigned)(count * sizeof last));
    g_byte_array_append(spool->unwritten, (const uint8_t *)&last, sizeof last);
    return spool->unwritten->len < BUFFER_BYTES || write_out(spool);
}

bool spool_map(struct spool *spool)
{
    unmap(spool);
    if (spool->fd < 0)
        return true;
    if (!write_out(spool))
        return false;
    spool->map_bytes = spool->rows * spool->width * sizeof(double);
    void *map = mmap(NULL, spool->map_bytes, PROT_READ, MAP_SHARED, spool->fd, 0);
    spool->map = map == MAP_FAILED ? NULL : map;
    return spool->map || fail_errno("cannot read the staged rows");
}

const double *spool_row(struct spool *spool, uint64_t index)
{
    /* The pages stay in the system's cache, but no longer count as ours. */
    if (spool->map && ++spool->reads % READS_PER_RELEASE == 0)
        madvise(spool->map, spool->map_bytes, MADV_DONTNEED);
    return (spool->map ? spool->map : (const double *)spool->unwritten->data) +
           index * spool->width;
}
