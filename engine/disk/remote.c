/* 1. Bytes are good if the server still has the same superblock after they were read.
 * 2. To ask it takes a round trip, and HDF5 reads a few bytes at a time. So small reads are served
 *    from blocks that were found good. The kernel's cache would not do: it may refill at any time.
 * 3. Threads take turns, as the look at the superblock changes the mode of the open file. */
#include "disk/remote.h"

#include "base/pool.h"
#include "base/util.h"
#include "disk/io.h"

#include <pthread.h>
#include <string.h>

enum { BLOCK_BYTES = 32 << 10, BLOCKS = 64 };

struct remote {
    int fd;
    const struct superblock *superblock;
    pthread_mutex_t mutex;
    struct block {
        bool is_good;
        uint64_t index;
        unsigned char *bytes;
    } blocks[BLOCKS];
};

struct remote *remote_new(void *owner, int fd, const struct superblock *superblock)
{
    struct remote *remote = pool_new(owner, struct remote);
    if (remote)
        *remote = (struct remote){fd, superblock, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return remote;
}

bool remote_is_current(struct remote *remote)
{
    pthread_mutex_lock(&remote->mutex);
    bool ok = superblock_watch(remote->fd, remote->superblock, true);
    pthread_mutex_unlock(&remote->mutex);
    return ok;
}

static bool fetch(const struct remote *remote, uint64_t offset, size_t size, void *bytes)
{
    bool ok = io_read(remote->fd, offset, size, bytes, "the network file");
    return superblock_watch(remote->fd, remote->superblock, true) && ok;
}

static const unsigned char *get_block(struct remote *remote, uint64_t index)
{
    struct block *block = &remote->blocks[index % BLOCKS];
    if (block->is_good && block->index == index)
        return block->bytes;
    if (!block->bytes)
        block->bytes = pool_raw(remote, BLOCK_BYTES, 1);
    block->index = index;
    block->is_good = block->bytes && fetch(remote, index * BLOCK_BYTES, BLOCK_BYTES, block->bytes);
    return block->is_good ? block->bytes : NULL;
}

static bool read_from_blocks(struct remote *remote, uint64_t offset, size_t size, char *bytes)
{
    for (size_t done = 0, length; done < size; done += length) {
        const unsigned char *block = get_block(remote, (offset + done) / BLOCK_BYTES);
        if (!block)
            return false;
        size_t within = (offset + done) % BLOCK_BYTES;
        length = min_u64(size - done, BLOCK_BYTES - within);
        memcpy(bytes + done, block + within, length);
    }
    return true;
}

bool remote_read(struct remote *remote, uint64_t offset, size_t size, void *bytes)
{
    pthread_mutex_lock(&remote->mutex);
    bool ok = size < BLOCK_BYTES ? read_from_blocks(remote, offset, size, bytes)
                                 : fetch(remote, offset, size, bytes);
    pthread_mutex_unlock(&remote->mutex);
    return ok;
}
