/* 1. A page's old bytes are in a durable journal before the page is overwritten.
 * 2. While any page is new and the commit is not complete, the file carries the journal's random
 *    token in place of the 16 bytes after the HDF5 signature. HDF5 refuses such a file.
 * 3. A journal applies exactly when the file carries its token. Any other journal is stale.
 * 4. Replacing the token by real bytes is the one step that ends a commit or a rollback.
 * 5. The file is shortened, and freed pages are erased or given back, only after that. The journal
 *    outlasts the erasing, so that a stale one tells the next writer to finish it.
 * 6. The journal's name is touched, and a commit reported, only after the pager's guard has agreed.
 *
 * The signature itself stays. Without it HDF5 would search on at 512, 1024, 2048, ... and could
 * take a stored HDF5 file for the network. */
#include "disk/journal.h"

#include "base/hash.h"
#include "base/pool.h"
#include "base/util.h"
#include "disk/io.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { JOURNAL_VERSION = 1, TOKEN_BYTES = 16, BATCH_PAGES = 64 };
enum { REMOVAL_BYTES = 128 << 10, STEP_BYTES = 64 << 10, PLENTY_BYTES = 64 << 20 };

static const char magic[8] = "BSBJRNL\n";
/* A token begins with a superblock version that cannot exist. */
static const char token_mark[4] = "\xff"
                                  "bsb";
static const char network[] = "the network file";
static const char journal[] = "the journal";

/* Numbers are little-endian. */
struct header {
    char magic[8];
    uint64_t version;
    unsigned char token[TOKEN_BYTES];
    uint64_t old_end;
    uint64_t page_count;
    char host[72];
    uint64_t checksum; /* of each record in turn, then of the fields above */
};

struct record {
    uint64_t index;
    unsigned char bytes[PAGE_BYTES];
};

static uint64_t record_offset(uint64_t number)
{
    return sizeof(struct header) + number * sizeof(struct record);
}

static uint64_t checksum_of(const struct header *header, uint64_t records_hash)
{
    return htole64(hash_bytes(records_hash, header, offsetof(struct header, checksum)));
}

static void name_host(struct header *header)
{
    gethostname(header->host, sizeof header->host - 1);
}

char *journal_path(void *owner, const char *path)
{
    return io_path_beside(owner, path, "-journal");
}

static uint64_t token_offset(const struct pager *pager)
{
    return pager->superblock.offset + SIGNATURE_BYTES;
}

bool journal_discard(const char *path)
{
    POOL_AUTO char *name = journal_path(NULL, path);
    if (!name)
        return false;
    FD_AUTO int fd = io_open_to_read(name);
    if (fd < 0 && errno == ENOENT)
        return true;
    /* The header is written last, so one that was cut short begins with zeros. */
    char start[sizeof magic] = {0};
    if (fd >= 0 && !io_read(fd, 0, sizeof start, start, name))
        return false;
    if (memcmp(start, magic, sizeof magic) != 0 && memcmp(start, (char[8]){0}, sizeof start) != 0)
        return fail(BSB_EEXIST, "%s is in the way of the journal; move it", name);
    return unlink(name) == 0 || errno == ENOENT || fail_errno(errno, "cannot remove %s", name);
}

/* ---- Recovery ---- */

static bool overlay_records(struct pager *pager, const struct header *header, const char *name)
{
    struct stat info;
    if (fstat(pager->side_fd, &info) != 0)
        return fail_errno(errno, "cannot stat %s", name);
    uint64_t count = min_u64(le64toh(header->page_count), (uint64_t)info.st_size / PAGE_BYTES);
    uint64_t hash = 0;
    for (uint64_t i = 0; i < count; i++) {
        struct record record;
        if (!io_read(pager->side_fd, record_offset(i), sizeof record, &record, name) ||
            !pager_overlay(pager, le64toh(record.index),
                           record_offset(i) + offsetof(struct record, bytes)))
            return false;
        hash = hash_bytes(hash, &record, sizeof record);
    }
    return checksum_of(header, hash) == header->checksum ||
           fail(BSB_ECORRUPT, "a commit was cut short, and its journal %s is damaged", name);
}

bool journal_attach(struct pager *pager, enum journal_state *state)
{
    const unsigned char *token = pager->superblock.bytes + SIGNATURE_BYTES;
    *state = JOURNAL_NONE;
    if (memcmp(token, token_mark, sizeof token_mark) != 0)
        return true;

    const char *name = journal_path(pager, pager->path);
    if (!name)
        return false;
    pager->side_fd = io_open_to_read(name);
    if (pager->side_fd < 0 && errno == ENOENT)
        return fail(BSB_ECORRUPT, "a commit was cut short, and its journal %s is missing", name);
    if (pager->side_fd < 0)
        return fail_errno(errno, "cannot open %s", name);
    struct header header;
    if (!io_read(pager->side_fd, 0, sizeof header, &header, name))
        return false;
    if (memcmp(header.magic, magic, sizeof magic) == 0 && le64toh(header.version) > JOURNAL_VERSION)
        return fail(BSB_EVERSION, "%s is from a later release of libbsbstore", name);
    if (memcmp(header.token, token, TOKEN_BYTES) != 0)
        return fail(BSB_ECORRUPT, "a commit was cut short, and %s is not its journal", name);
    if (!overlay_records(pager, &header, name))
        return false;

    struct header here = {0};
    name_host(&here);
    *state = memcmp(here.host, header.host, sizeof here.host) ? JOURNAL_FOREIGN : JOURNAL_OURS;
    pager->size = pager->old_end = min_u64(pager->size, le64toh(header.old_end));
    return true;
}

/* ---- Writing pages under a token, for both a commit and a rollback ---- */

/* Even without a sync, other nodes must see the steps in their order. */
static bool barrier(struct pager *pager, bool sync)
{
    return sync ? io_sync(pager->fd, network) : pager_flush(pager);
}

static uint64_t *sorted_indices(struct pager *pager)
{
    uint64_t *indices = pool_raw(pager, map_count(pager->pages), sizeof *indices);
    if (!indices)
        return NULL;
    size_t count = 0;
    map_each (struct page, page, pager->pages)
        indices[count++] = page->index;
    qsort(indices, count, sizeof *indices, compare_u64);
    return indices;
}

/* Gives a superblock that is about to be written a new commit mark, and keeps the token in it. */
static bool mark_superblock(unsigned char *superblock, const unsigned char *token)
{
    if (!superblock_set_commit_mark(superblock))
        return false;
    memcpy(superblock + SIGNATURE_BYTES, token, TOKEN_BYTES);
    return true;
}

/* Copies the overlay to the file, around the token, and then over it. */
static bool write_overlay(struct pager *pager, const unsigned char *token, bool sync)
{
    size_t count = map_count(pager->pages);
    const uint64_t *indices = sorted_indices(pager);
    unsigned char *batch = pool_raw(pager, BATCH_PAGES, PAGE_BYTES);
    uint64_t at = token_offset(pager);
    unsigned char real[TOKEN_BYTES];
    if (!indices || !batch || !pager_read(pager, at, sizeof real, real))
        return false;
    for (size_t i = 0, run; i < count; i += run) {
        for (run = 1; run < BATCH_PAGES && i + run < count; run++)
            if (indices[i + run] != indices[i] + run)
                break;
        uint64_t start = indices[i] * PAGE_BYTES;
        if (start >= pager->size)
            break;
        size_t length = min_u64(run * PAGE_BYTES, pager->size - start);
        if (!pager_read(pager, start, length, batch))
            return false;
        if (start <= at && at < start + length &&
            !mark_superblock(batch + (pager->superblock.offset - start), token))
            return false;
        if (!io_write(pager->fd, start, length, batch, network))
            return false;
    }
    return barrier(pager, sync) && pager_check_length(pager) &&
           io_write(pager->fd, at, sizeof real, real, network) && barrier(pager, sync);
}

/* The file is whole by now, and neither a stale journal nor a tail can harm it. */
static void finish_journal(struct pager *pager, const char *name)
{
    if (name)
        unlink(name);
    if (pager->length != pager->size)
        pager_resize(pager, pager->size);
}

/* A page that was a hole may still be one, because the disk had no room for its new bytes. Then it
 * has none for the old zeros either. */
static bool skip_holes(struct pager *pager)
{
    static const unsigned char zeros[PAGE_BYTES];
    unsigned char bytes[PAGE_BYTES];
    for (struct page *page = map_next(pager->pages, NULL), *next; page; page = next) {
        next = map_next(pager->pages, page);
        if (!pager_read(pager, page->index * PAGE_BYTES, PAGE_BYTES, bytes))
            return false;
        if (memcmp(bytes, zeros, PAGE_BYTES) != 0)
            continue;
        if (!io_read(pager->fd, page->index * PAGE_BYTES, PAGE_BYTES, bytes, network))
            return false;
        if (memcmp(bytes, zeros, PAGE_BYTES) == 0)
            map_remove(pager->pages, page);
    }
    return true;
}

bool journal_roll_back(struct pager *pager, bool sync)
{
    const unsigned char *token = pager->superblock.bytes + SIGNATURE_BYTES;
    if (!skip_holes(pager) || !write_overlay(pager, token, sync) || !pager_may_write(pager))
        return false;
    finish_journal(pager, journal_path(pager, pager->path));
    map_clear(pager->pages);
    io_cleanup(&pager->side_fd);
    pager->side_fd = -1;
    return superblock_load(pager->fd, &pager->superblock);
}

/* ---- Commit ---- */

/* Whoever may read or write the network must be able to use its journal. */
static int create_journal(const struct pager *pager, const char *name)
{
    int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EEXIST) {
        if (!journal_discard(pager->path))
            return -1;
        fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    }
    if (fd < 0)
        error_set_errno(errno, "cannot create %s", name);
    else
        io_copy_permissions(pager->fd, fd, false);
    return fd;
}

/* Saves the old bytes of the held pages, and forgets the pages that did not really change. */
static bool write_records(struct pager *pager, int fd, struct header *header)
{
    size_t count = map_count(pager->pages);
    const uint64_t *indices = sorted_indices(pager);
    struct record *batch = pool_raw(pager, BATCH_PAGES, sizeof *batch);
    uint64_t hash = 0;
    uint64_t written = 0;
    size_t batched = 0;
    if (!indices || !batch)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct record *record = &batch[batched];
        unsigned char spilled[PAGE_BYTES];
        struct page *page = map_find(pager->pages, &indices[i], sizeof *indices);
        if (!io_read(pager->fd, indices[i] * PAGE_BYTES, PAGE_BYTES, record->bytes, network) ||
            (!page->bytes && !pager_read(pager, indices[i] * PAGE_BYTES, PAGE_BYTES, spilled)))
            return false;
        if (indices[i] != token_offset(pager) / PAGE_BYTES &&
            memcmp(page->bytes ? page->bytes : spilled, record->bytes, PAGE_BYTES) == 0) {
            map_remove(pager->pages, page);
        } else {
            record->index = htole64(indices[i]);
            hash = hash_bytes(hash, record, sizeof *record);
            batched++;
        }
        if (batched == BATCH_PAGES || i + 1 == count) {
            if (!io_write(fd, record_offset(written), batched * sizeof *batch, batch, journal))
                return false;
            written += batched;
            batched = 0;
        }
    }
    header->page_count = htole64(written);
    header->checksum = checksum_of(header, hash);
    return true;
}

/* Only blocks that are really taken show what a quota allows, and to give them back waits for the
 * disk. So while the disk has room, one such trial covers the file's next few steps. */
static bool leave_room(const struct pager *pager, int fd)
{
    struct statvfs disk;
    return (!pager->wrote_vacant && pager->size / STEP_BYTES == pager->old_end / STEP_BYTES &&
            fstatvfs(fd, &disk) == 0 && disk.f_bavail * disk.f_frsize > PLENTY_BYTES) ||
           io_reserve(fd, REMOVAL_BYTES + STEP_BYTES, journal);
}

static bool write_journal(struct pager *pager, const char *name, struct header *header, bool sync)
{
    *header =
        (struct header){.version = htole64(JOURNAL_VERSION), .old_end = htole64(pager->old_end)};
    memcpy(header->magic, magic, sizeof magic);
    name_host(header);
    if (getentropy(header->token, TOKEN_BYTES) != 0)
        return fail_errno(errno, "cannot make a journal token");
    memcpy(header->token, token_mark, sizeof token_mark);

    FD_AUTO int fd = create_journal(pager, name);
    if (fd < 0)
        return false;
    if ((!pager->leaves_room || leave_room(pager, fd)) && write_records(pager, fd, header) &&
        io_write(fd, 0, sizeof *header, header, journal) &&
        (!sync || (io_sync(fd, journal) && io_sync_name(name))) && io_close(&fd, journal))
        return true;
    struct error cause = *error_current();
    if (pager_may_write(pager))
        unlink(name);
    *error_current() = cause;
    return false;
}

static bool fail_in_doubt(struct error cause)
{
    return fail(cause.status, "%s; the file is whole, but may or may not hold this commit",
                cause.message);
}

static bool write_token(struct pager *pager, const struct header *header, bool sync)
{
    return io_write(pager->fd, token_offset(pager), TOKEN_BYTES, header->token, network) &&
           barrier(pager, sync);
}

/* Restores the old file after a failed commit, and reports the failure that came first. */
static bool undo(struct pager *pager, const struct header *header, bool sync)
{
    struct error cause = *error_current();
    if (!write_token(pager, header, sync))
        return fail_in_doubt(cause);
    enum journal_state state;
    struct pager *old = pager_load(pager->fd, pager->path, false);
    if (old && pager_set_guard(old, pager->guard, pager->guard_user) &&
        journal_attach(old, &state) && state != JOURNAL_NONE)
        journal_roll_back(old, sync);
    pager_close(old);
    *error_current() = cause;
    return false;
}

/* Space that HDF5 has allocated but not written must exist before the file refers to it. */
static bool extend(struct pager *pager)
{
    return pager->size <= pager->old_end || pager->size == pager->length ||
           pager_resize(pager, pager->size);
}

static bool is_still_ours(const struct pager *pager)
{
    return pager_may_write(pager) &&
           superblock_verify(pager->fd, &pager->superblock, pager->distrusts_cache);
}

static bool erase_all(const struct pager *pager, const struct ranges *ranges)
{
    bool ok = true;
    for (size_t i = 0; ok && i < ranges->count; i++)
        ok = io_erase(pager->fd, ranges->items[i].start, ranges->items[i].size, network);
    return ok;
}

/* What lies past the new end is erased by the cut. */
static bool finish_erasing(struct pager *pager, bool sync)
{
    bool cuts = pager->erases && pager->length != pager->size;
    if (!cuts && !pager->erased.count)
        return true;
    bool ok = erase_all(pager, &pager->erased) && (!cuts || pager_resize(pager, pager->size)) &&
              barrier(pager, sync);
    struct error cause = *error_current();
    return ok || fail(cause.status,
                      "%s; the commit is stored, but the file may have the removed bytes until "
                      "bsbfs check --repair",
                      cause.message);
}

bool journal_is_left(const char *path)
{
    POOL_AUTO char *name = journal_path(NULL, path);
    return !name || access(name, F_OK) == 0;
}

bool journal_erase_vacant(struct pager *pager)
{
    bool ok = is_still_ours(pager) && erase_all(pager, &pager->vacant) && barrier(pager, true);
    pager->vacant.count = 0;
    return ok;
}

static void give_back(const struct pager *pager, const struct ranges *ranges)
{
    for (size_t i = 0; i < ranges->count; i++)
        io_punch(pager->fd, ranges->items[i].start, ranges->items[i].size);
}

bool journal_commit(struct pager *pager, bool sync)
{
    if (pager->old_end == 0)
        return pager_is_sound(pager) && extend(pager) && barrier(pager, sync);

    unsigned char real[TOKEN_BYTES];
    struct header header;
    const char *name = journal_path(pager, pager->path);
    bool ready = name && pager_read(pager, token_offset(pager), sizeof real, real);
    /* The token changes this page even if HDF5 did not. */
    if (ready)
        pager_write(pager, token_offset(pager), sizeof real, real);
    if (!pager_is_sound(pager) || !ready || !pager_flush(pager) ||
        (pager->side_fd >= 0 && !io_flush(&pager->side_fd, journal)) || !is_still_ours(pager) ||
        !pager_check_length(pager) || !extend(pager) || !pager_settle_erased(pager) ||
        !write_journal(pager, name, &header, sync)) {
        journal_abort(pager);
        return false;
    }
    if (!write_token(pager, &header, sync) || !write_overlay(pager, header.token, sync))
        return undo(pager, &header, sync);
    if (!pager_may_write(pager))
        return fail_in_doubt(*error_current());
    if (!finish_erasing(pager, sync))
        return false;
    finish_journal(pager, name);
    give_back(pager, &pager->freed);
    return true;
}

void journal_abort(struct pager *pager)
{
    struct error cause = *error_current();
    struct stat info;
    if (pager->wrote_vacant && is_still_ours(pager))
        erase_all(pager, &pager->vacant);
    if (fstat(pager->fd, &info) == 0 && (uint64_t)info.st_size > pager->old_end &&
        ((uint64_t)info.st_size <= pager->length || pager->shared) && is_still_ours(pager))
        pager_resize(pager, pager->old_end);
    *error_current() = cause;
}
