/* 1. No page that holds a byte below `old_end` is written to the file here. It is held back for
 *    journal_commit: in memory at first, then in a nameless side file.
 * 2. Later pages go straight to the file. Nothing refers to them until the commit. Vacant pages,
 *    whose bytes nothing reads, are the one exception to rule 1, and count as later pages.
 * 3. After a failed write every page is held in memory, so that HDF5 still reads what it wrote and
 *    can close the file. Such a pager is never committed.
 * 4. A writer looks at the file's length before it adds to it. Writing past a cut that somebody
 *    else has made would hide the cut, and leave zeros. Each look is a round trip, so one serves
 *    a whole call if the file has a commit mark: an HDF5 program that cuts it also erases that.
 * 5. A commit changes the superblock first, and for good. So bytes that a pager has read
 *    are the old ones if the superblock is still the same after the read. */
#include "disk/pager.h"

#include "base/pool.h"
#include "base/util.h"
#include "disk/io.h"
#include "disk/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { PAGES_IN_MEMORY = 8192 };

static const char network[] = "the network file";
static const char side[] = "the journal";

struct pager *pager_open(int fd, const char *path, uint64_t size)
{
    struct pager *pager = pool_new(NULL, struct pager);
    if (!pager)
        return NULL;
    *pager = (struct pager){
        .fd = fd, .path = path, .size = size, .old_end = size, .side_fd = -1, .length = size};
    pager->pages = map_new(pager, sizeof(struct page));
    if (pager->pages)
        return pager;
    pool_free(pager);
    return NULL;
}

struct pager *pager_load(int fd, const char *path, bool watches)
{
    struct superblock superblock;
    struct pager *pager =
        superblock_load(fd, &superblock) ? pager_open(fd, path, superblock.stamp.size) : NULL;
    if (pager) {
        pager->superblock = superblock;
        superblock_unmark_loaded(&pager->superblock, fd, path);
        pager->watches = watches;
    }
    return pager;
}

void pager_close(struct pager *pager)
{
    if (pager)
        io_cleanup(&pager->side_fd);
    if (pager && pager->guard)
        io_cleanup(&pager->fd);
    pool_free(pager);
}

void pager_disown(struct pager *pager)
{
    if (pager->guard)
        io_cleanup(&pager->fd);
    pager->fd = pager->side_fd = -1;
    pager->remote = NULL;
    pager->failure.status = BSB_EABORTED;
}

bool pager_distrust_cache(struct pager *pager)
{
    pager->distrusts_cache = true;
    if (!pager->watches)
        return true;
    pager->remote = remote_new(pager, pager->fd, &pager->superblock);
    return pager->remote != NULL;
}

void pager_drop_cache(const struct pager *pager)
{
    if (pager->remote)
        posix_fadvise(pager->fd, 0, 0, POSIX_FADV_DONTNEED);
}

bool pager_set_guard(struct pager *pager, pager_guard *guard, const void *user)
{
    int own = fcntl(pager->fd, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return fail_errno(errno, "cannot open for writing");
    pager->fd = own;
    pager->guard = guard;
    pager->guard_user = user;
    return true;
}

bool pager_may_write(const struct pager *pager)
{
    return !pager->guard || pager->guard(pager->guard_user);
}

bool pager_check_length(struct pager *pager)
{
    if (!pager->guard)
        return true;
    /* Not fstat, which is slower, and makes NFS write everything out for the sake of the times. */
    off_t end = lseek(pager->fd, 0, SEEK_END);
    if (end < 0)
        return fail_errno(errno, "cannot find the end of %s", network);
    uint64_t length = (uint64_t)end;
    if (length == pager->length || (pager->shared && length > pager->length))
        return true;
    /* A write that the server has refused leaves it short too, and is the better explanation. */
    return pager_flush(pager) && fail(BSB_EBUSY, "busy: another program made the file %s meanwhile",
                                      length < pager->length ? "shorter" : "longer");
}

void pager_suspect_length(struct pager *pager)
{
    pager->checked = false;
}

static bool check_before_adding(struct pager *pager)
{
    if (pager->checked && pager->superblock.stamp.commit_mark)
        return true;
    pager->checked = pager_check_length(pager);
    return pager->checked;
}

bool pager_resize(struct pager *pager, uint64_t length)
{
    if (!io_resize(pager->fd, length, network))
        return false;
    pager->length = length;
    return true;
}

bool pager_flush(struct pager *pager)
{
    return !pager->guard || io_flush(&pager->fd, network);
}

bool pager_is_current(const struct pager *pager)
{
    if (!pager->watches)
        return true;
    return pager->remote ? remote_is_current(pager->remote)
                         : superblock_watch(pager->fd, &pager->superblock, pager->distrusts_cache);
}

bool pager_is_sound(const struct pager *pager)
{
    return pager->failure.status == BSB_OK ||
           fail(pager->failure.status, "%s", pager->failure.message);
}

static struct page *page_at(const struct pager *pager, uint64_t offset)
{
    uint64_t index = offset / PAGE_BYTES;
    return map_find(pager->pages, &index, sizeof index);
}

static size_t rest_of_page(uint64_t offset, size_t size)
{
    return min_u64(size, PAGE_BYTES - offset % PAGE_BYTES);
}

static bool read_file(const struct pager *pager, uint64_t offset, size_t size, void *bytes)
{
    return pager->remote ? remote_read(pager->remote, offset, size, bytes)
                         : io_read(pager->fd, offset, size, bytes, network);
}

static bool read_through(const struct pager *pager, uint64_t offset, size_t size, void *bytes)
{
    if (map_count(pager->pages) == 0)
        return read_file(pager, offset, size, bytes);
    for (char *out = bytes; size;) {
        const struct page *page = page_at(pager, offset);
        size_t length = rest_of_page(offset, size);
        while (!page && length < size && !page_at(pager, offset + length))
            length = min_u64(size, length + PAGE_BYTES);
        size_t within = offset % PAGE_BYTES;
        if (page && page->bytes)
            memcpy(out, page->bytes + within, length);
        else if (page ? !io_read(pager->side_fd, page->side_offset + within, length, out, side)
                      : !read_file(pager, offset, length, out))
            return false;
        out += length;
        offset += length;
        size -= length;
    }
    return true;
}

bool pager_read(const struct pager *pager, uint64_t offset, size_t size, void *bytes)
{
    bool ok = read_through(pager, offset, size, bytes);
    if (ok)
        superblock_unmark(&pager->superblock, offset, size, bytes);
    return pager->remote ? ok : pager_is_current(pager) && ok;
}

static struct page *add_page(struct pager *pager, uint64_t index)
{
    struct page *page = map_require(pager->pages, &index, sizeof index);
    if (page)
        page->index = index;
    return page;
}

bool pager_overlay(struct pager *pager, uint64_t index, uint64_t side_offset)
{
    struct page *page = add_page(pager, index);
    if (page)
        page->side_offset = side_offset;
    return page != NULL;
}

/* Beside the network, because a cluster's /tmp is often memory. */
static bool open_side_file(struct pager *pager)
{
    char *name = pool_format(pager, "%s-spill-XXXXXX", pager->path);
    if (!name)
        return false;
    pager->side_fd = mkostemp(name, O_CLOEXEC);
    return (pager->side_fd >= 0 && unlink(name) == 0) ||
           fail_errno(errno, "cannot create %s", name);
}

static bool is_erased(const struct pager *pager, uint64_t offset)
{
    for (size_t i = 0; i < pager->erased.count; i++)
        if (offset - pager->erased.items[i].start < pager->erased.items[i].size)
            return true;
    return false;
}

static bool hold(struct pager *pager, uint64_t offset, size_t length, const void *bytes)
{
    struct page *page = page_at(pager, offset);
    size_t within = offset % PAGE_BYTES;
    if (page && page->bytes) {
        memcpy(page->bytes + within, bytes, length);
        return true;
    }
    POOL_AUTO unsigned char *whole = pool_raw(NULL, 1, PAGE_BYTES);
    if (!whole || (length < PAGE_BYTES && !pager_read(pager, offset - within, PAGE_BYTES, whole)))
        return false;
    if (!page && length < PAGE_BYTES && is_erased(pager, offset))
        memset(whole, 0, PAGE_BYTES);
    memcpy(whole + within, bytes, length);

    if (pager->failure.status != BSB_OK || map_count(pager->pages) < PAGES_IN_MEMORY) {
        page = add_page(pager, offset / PAGE_BYTES);
        if (!page)
            return false;
        page->bytes = pool_move(page, whole);
        whole = NULL;
        return true;
    }
    uint64_t place = page ? page->side_offset : pager->side_size;
    pager->side_size += page ? 0 : PAGE_BYTES;
    return (pager->side_fd >= 0 || open_side_file(pager)) &&
           io_write(pager->side_fd, place, PAGE_BYTES, whole, side) &&
           pager_overlay(pager, offset / PAGE_BYTES, place);
}

bool ranges_add(void *owner, struct ranges *ranges, struct range range)
{
    if (!pool_reserve(owner, &ranges->items, ranges->count + 1, sizeof range))
        return false;
    ranges->items[ranges->count++] = range;
    return true;
}

static bool add_whole_pages(struct pager *pager, struct ranges *ranges, struct range range)
{
    uint64_t start = divide_up(range.start, PAGE_BYTES) * PAGE_BYTES;
    uint64_t end = (range.start + range.size) / PAGE_BYTES * PAGE_BYTES;
    return start >= end || ranges_add(pager, ranges, (struct range){start, end - start});
}

bool pager_note_vacant(struct pager *pager, struct range range)
{
    return add_whole_pages(pager, &pager->vacant, range);
}

bool pager_note_freed(struct pager *pager, struct range range)
{
    return add_whole_pages(pager, &pager->freed, range);
}

/* How many bytes from `offset` on need not be held back. */
static uint64_t direct_bytes(const struct pager *pager, uint64_t offset)
{
    if (offset >= divide_up(pager->old_end, PAGE_BYTES) * PAGE_BYTES)
        return UINT64_MAX;
    for (size_t i = 0; i < pager->vacant.count; i++) {
        struct range range = pager->vacant.items[i];
        if (offset - range.start < range.size)
            return range.start + range.size - offset;
    }
    return 0;
}

static bool write_directly(struct pager *pager, uint64_t offset, size_t size, const void *bytes)
{
    bool vacant = offset < pager->old_end;
    /* The pages are vacant only in the file as it was found. */
    if (!check_before_adding(pager) ||
        (vacant && !superblock_verify(pager->fd, &pager->superblock, pager->distrusts_cache)))
        return false;
    pager->wrote_vacant |= vacant;
    pager->length = max_u64(pager->length, offset + size);
    return io_write(pager->fd, offset, size, bytes, network);
}

void pager_write(struct pager *pager, uint64_t offset, size_t size, const void *bytes)
{
    pager->size = max_u64(pager->size, offset + size);
    for (const char *in = bytes; size;) {
        bool sound = pager->failure.status == BSB_OK;
        size_t direct = sound ? min_u64(size, direct_bytes(pager, offset)) : 0;
        size_t length = direct ? direct : rest_of_page(offset, size);
        bool ok =
            direct ? write_directly(pager, offset, length, in) : hold(pager, offset, length, in);
        if (!ok && sound) {
            pager->failure = *error_current();
            continue;
        }
        in += length;
        offset += length;
        size -= length;
    }
}

static bool ranges_extend(void *owner, struct ranges *ranges, struct range range)
{
    struct range *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
    if (!last || last->start + last->size != range.start)
        return ranges_add(owner, ranges, range);
    last->size += range.size;
    return true;
}

bool pager_erase(struct pager *pager, struct range range)
{
    static const char zeros[PAGE_BYTES];
    pager->erases = true;
    for (uint64_t at = range.start, end = at + range.size, length; at < end; at += length) {
        length = rest_of_page(at, end - at);
        bool can_wait = length == PAGE_BYTES && !direct_bytes(pager, at) && !page_at(pager, at);
        if (!can_wait)
            pager_write(pager, at, length, zeros);
        else if (!ranges_extend(pager, &pager->erased, (struct range){at, length}))
            return false;
    }
    return pager_is_sound(pager);
}

bool pager_settle_erased(struct pager *pager)
{
    struct ranges left = {0};
    for (size_t i = 0; i < pager->erased.count; i++) {
        struct range range = pager->erased.items[i];
        uint64_t end = min_u64(range.start + range.size, pager->size);
        for (uint64_t at = range.start; at < end; at += PAGE_BYTES)
            if (!page_at(pager, at) &&
                !ranges_extend(pager, &left, (struct range){at, rest_of_page(at, end - at)}))
                return false;
    }
    pager->erased = left;
    return true;
}

bool pager_write_gathered(struct pager *pager, struct gathered *gathered)
{
    const struct write *next = gathered->writes;
    if (gathered->count)
        qsort(gathered->writes, gathered->count, sizeof *next, compare_u64);
    for (; gathered->count && pager->failure.status == BSB_OK;) {
        uint64_t start = next->offset;
        uint64_t end = start;
        if (direct_bytes(pager, start) != UINT64_MAX) {
            pager_write(pager, start, next->size, next->bytes);
            next++, gathered->count--;
            continue;
        }
        struct iovec parts[IOV_MAX];
        int count = 0;
        for (; gathered->count && count < IOV_MAX && next->offset == end;
             next++, gathered->count--) {
            parts[count++] = (struct iovec){(void *)next->bytes, next->size};
            end += next->size;
        }
        bool ok = check_before_adding(pager);
        pager->size = max_u64(pager->size, end);
        pager->length = ok ? max_u64(pager->length, end) : pager->length;
        if (!ok || !io_write_parts(pager->fd, start, parts, count, network))
            pager->failure = *error_current();
    }
    gathered->count = 0;
    return pager_is_sound(pager);
}
