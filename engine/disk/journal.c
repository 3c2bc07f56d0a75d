/* 1. A page's old bytes are in a durable journal before the page is overwritten.
 * 2. While any page is new and the commit is not complete, the file carries the journal's random
 *    token in place of the 16 bytes after the HDF5 signature. HDF5 refuses such a file.
 * 3. A journal applies exactly when the file carries its token. Any other journal is stale.
 * 4. Replacing the token by real bytes is the one step that ends a commit or a rollback.
 * 5. The file is shortened only after that.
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
#include <unistd.h>

enum { JOURNAL_VERSION = 1, TOKEN_BYTES = 16, BATCH_PAGES = 64 };

static const char signature[8] = "\x89HDF\r\n\x1a\n";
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

static uint64_t seal(const struct header *header, uint64_t records_hash)
{
    return htole64(hash_bytes(records_hash, header, offsetof(struct header, checksum)));
}

static void name_host(struct header *header)
{
    gethostname(header->host, sizeof header->host - 1);
}

char *journal_path(void *owner, const char *path)
{
    char *real = realpath(path, NULL);
    char *name = pool_format(owner, "%s-journal", real ? real : path);
    free(real);
    return name;
}

bool superblock_find(const struct pager *pager, uint64_t *offset)
{
    for (*offset = 0; *offset < pager->size; *offset = *offset ? *offset * 2 : 512) {
        char found[sizeof signature];
        if (!pager_read(pager, *offset, sizeof found, found))
            return false;
        if (memcmp(found, signature, sizeof found) == 0)
            return true;
    }
    return fail(BSB_ENOTHDF5, "not an HDF5 file");
}

static bool token_find(const struct pager *pager, uint64_t *offset)
{
    bool found = superblock_find(pager, offset);
    *offset += sizeof signature;
    return found;
}

bool journal_discard(const char *path)
{
    POOL_AUTO char *name = journal_path(NULL, path);
    if (!name)
        return false;
    FD_AUTO int fd = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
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
    return seal(header, hash) == header->checksum ||
           fail(BSB_ECORRUPT, "a commit was cut short, and its journal %s is damaged", name);
}

bool journal_attach(struct pager *pager, enum journal_state *state)
{
    uint64_t at;
    unsigned char token[TOKEN_BYTES];
    *state = JOURNAL_NONE;
    if (!token_find(pager, &at) || !pager_read(pager, at, sizeof token, token))
        return false;
    if (memcmp(token, token_mark, sizeof token_mark) != 0)
        return true;

    const char *name = journal_path(pager, pager->path);
    if (!name)
        return false;
    pager->side_fd = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (pager->side_fd < 0 && errno == ENOENT)
        return fail(BSB_ECORRUPT, "a commit was cut short, and its journal %s is missing", name);
    if (pager->side_fd < 0)
        return fail_errno(errno, "cannot open %s", name);
    struct header header;
    if (!io_read(pager->side_fd, 0, sizeof header, &header, name))
        return false;
    if (memcmp(header.magic, magic, sizeof magic) == 0 && le64toh(header.version) > JOURNAL_VERSION)
        return fail(BSB_EVERSION, "%s is from a later release of libbsbstore", name);
    if (memcmp(header.token, token, sizeof token) != 0)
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

static bool barrier(const struct pager *pager, bool sync)
{
    return !sync || io_sync(pager->fd, network);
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

/* Copies the overlay to the file, around the token at `at`, and then over it. */
static bool write_overlay(struct pager *pager, uint64_t at, bool sync)
{
    size_t count = map_count(pager->pages);
    const uint64_t *indices = sorted_indices(pager);
    unsigned char *batch = pool_raw(pager, BATCH_PAGES, PAGE_BYTES);
    unsigned char token[TOKEN_BYTES];
    unsigned char real[TOKEN_BYTES];
    if (!indices || !batch || !io_read(pager->fd, at, sizeof token, token, network) ||
        !pager_read(pager, at, sizeof real, real))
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
        if (start <= at && at < start + length)
            memcpy(batch + (at - start), token, sizeof token);
        if (!io_write(pager->fd, start, length, batch, network))
            return false;
    }
    return barrier(pager, sync) && io_write(pager->fd, at, sizeof real, real, network) &&
           barrier(pager, sync);
}

/* The file is whole by now, and neither a stale journal nor a tail can harm it. */
static void tidy(const struct pager *pager)
{
    journal_discard(pager->path);
    io_resize(pager->fd, pager->size, network);
}

bool journal_roll_back(struct pager *pager, bool sync)
{
    uint64_t at;
    if (!token_find(pager, &at) || !write_overlay(pager, at, sync))
        return false;
    tidy(pager);
    map_clear(pager->pages);
    io_cleanup(&pager->side_fd);
    pager->side_fd = -1;
    return true;
}

/* ---- Commit ---- */

/* Whoever may read or write the network must be able to use its journal. */
static int create_journal(const struct pager *pager, const char *name)
{
    struct stat info;
    int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EEXIST) {
        if (!journal_discard(pager->path))
            return -1;
        fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    }
    if (fd < 0) {
        error_set_errno(errno, "cannot create %s", name);
    } else if (fstat(pager->fd, &info) == 0) {
        if (fchown(fd, info.st_uid, info.st_gid) != 0 && fchown(fd, (uid_t)-1, info.st_gid) != 0)
            info.st_mode &= ~(mode_t)S_IRWXG | (info.st_mode & S_IRWXO) << 3;
        fchmod(fd, info.st_mode & 0666);
    }
    return fd;
}

/* Saves the old bytes of the held pages, and forgets the pages that did not really change. */
static bool write_records(struct pager *pager, int fd, uint64_t at, struct header *header)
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
        unsigned char fresh[PAGE_BYTES];
        uint64_t start = indices[i] * PAGE_BYTES;
        if (!io_read(pager->fd, start, PAGE_BYTES, record->bytes, network) ||
            !pager_read(pager, start, PAGE_BYTES, fresh))
            return false;
        if (indices[i] != at / PAGE_BYTES && memcmp(fresh, record->bytes, PAGE_BYTES) == 0) {
            map_remove(pager->pages, map_find(pager->pages, &indices[i], sizeof *indices));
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
    header->checksum = seal(header, hash);
    return true;
}

static bool write_journal(struct pager *pager, uint64_t at, struct header *header, bool sync)
{
    *header =
        (struct header){.version = htole64(JOURNAL_VERSION), .old_end = htole64(pager->old_end)};
    memcpy(header->magic, magic, sizeof magic);
    name_host(header);
    if (getentropy(header->token, TOKEN_BYTES) != 0)
        return fail_errno(errno, "cannot make a journal token");
    memcpy(header->token, token_mark, sizeof token_mark);

    const char *name = journal_path(pager, pager->path);
    FD_AUTO int fd = name ? create_journal(pager, name) : -1;
    if (fd < 0)
        return false;
    if (write_records(pager, fd, at, header) && io_write(fd, 0, sizeof *header, header, journal) &&
        (!sync || (io_sync(fd, journal) && io_sync_name(name))))
        return true;
    unlink(name);
    return false;
}

/* Restores the old file after a failed commit, and reports the failure that came first. */
static bool undo(const struct pager *pager, uint64_t at, const struct header *header, bool sync)
{
    struct error cause = *error_current();
    enum journal_state state;
    struct pager *old = pager_open(pager->fd, pager->path, pager->old_end);
    bool marked =
        io_write(pager->fd, at, TOKEN_BYTES, header->token, network) && barrier(pager, sync);
    if (marked && old && journal_attach(old, &state))
        journal_roll_back(old, sync);
    pager_close(old);
    return fail(cause.status, "%s%s", cause.message,
                marked ? "" : "; the file is whole, but may or may not hold this commit");
}

/* Space that HDF5 has allocated but not written must exist before the file refers to it. */
static bool extend(const struct pager *pager)
{
    return pager->size <= pager->old_end || io_resize(pager->fd, pager->size, network);
}

bool journal_commit(struct pager *pager, bool sync)
{
    if (pager->old_end == 0)
        return pager_is_sound(pager) && extend(pager) && barrier(pager, sync);

    uint64_t at;
    unsigned char real[TOKEN_BYTES];
    struct header header;
    bool ready = token_find(pager, &at) && pager_read(pager, at, sizeof real, real);
    /* The token changes this page even if HDF5 did not. */
    if (ready)
        pager_write(pager, at, sizeof real, real);
    if (!pager_is_sound(pager) || !ready || !extend(pager) ||
        !write_journal(pager, at, &header, sync)) {
        journal_abort(pager);
        return false;
    }
    if (!io_write(pager->fd, at, TOKEN_BYTES, header.token, network) || !barrier(pager, sync) ||
        !write_overlay(pager, at, sync))
        return undo(pager, at, &header, sync);
    tidy(pager);
    return true;
}

void journal_abort(const struct pager *pager)
{
    struct error cause = *error_current();
    struct stat info;
    if (fstat(pager->fd, &info) == 0 && (uint64_t)info.st_size > pager->old_end)
        io_resize(pager->fd, pager->old_end, network);
    *error_current() = cause;
}
