/* The network file as a whole: create, copy, move, remove, recover. */
#include "disk/fresh.h"
#include "disk/io.h"
#include "h5/attribute.h"
#include "lock/retire.h"
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "scope/collective.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* BSB needs both of its versions to be there, and only passes their text on. */
#define WRITER "bsbstore " BSB_VERSION

struct job {
    bool (*run)(bsb_engine *engine, const struct job *job, const struct span *span);
    const char *name;
    unsigned flags;
    const double *chunk_size;
    const char *path;     /* where a file is to be afterwards, or NULL */
    const char *vanishes; /* where none is to be, or NULL */
};

/* By opening it, which makes a cluster file system look again. */
static bool file_exists(const char *path)
{
    FD_AUTO int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd >= 0 || (errno != ENOENT && errno != ENOTDIR);
}

bool bsb_network_exists(const bsb_engine *engine)
{
    return file_exists(engine->path);
}

static bool write_skeleton(hid_t file, const double *chunk_size)
{
    const struct collection *parts[] = {&placement_sets, &connectivity_sets, &stored_files,
                                        &morphologies, NULL};
    bool ok = attribute_set_text(file, "bsb_hdf5_version", WRITER) &&
              attribute_set_text(file, "bsb_version", WRITER) &&
              (!chunk_size || attribute_set_numbers(file, "chunk_size", H5T_NATIVE_DOUBLE, 1,
                                                    &(hsize_t){3}, chunk_size));
    for (const struct collection **part = parts; ok && *part; part++) {
        HID_AUTO hid_t group = group_create(file, (*part)->path);
        ok = group >= 0;
    }
    return ok;
}

static bool write_network(const struct fresh *fresh, const double *chunk_size)
{
    struct h5 h5;
    struct pager *pager = pager_open(fresh->fd, fresh->temporary, 0);
    h5_enter();
    bool ok = pager && h5_open(&h5, pager, ACCESS_CREATE);
    if (ok) {
        ok = write_skeleton(h5.id, chunk_size);
        ok = h5_close(&h5) && ok;
    }
    h5_leave();
    ok = ok && journal_commit(pager, false);
    pager_close(pager);
    return ok;
}

/* Locks the file that is about to be replaced, so that no writer is in the middle of it. */
static bool lock_replaced(bsb_engine *engine, const struct job *job, struct file_lock *lock)
{
    struct wait wait = engine_wait(engine);
    *lock = (struct file_lock){.fd = -1};
    if (!file_exists(job->path))
        return true;
    if (!(job->flags & BSB_OVERWRITE))
        return job->path == engine->path ? fail(BSB_EEXIST, "the file exists")
                                         : fail(BSB_EEXIST, "%s exists", job->path);
    return file_lock_take(lock, job->path, true, &wait) || error_current()->status == BSB_ENOFILE;
}

/* The old file's journal is stale from now on, and the next commit would remove it anyway. */
static bool publish(bsb_engine *engine, const struct job *job, struct fresh *fresh)
{
    struct file_lock replaced = {.fd = -1};
    bool ok = fresh_finish(fresh, engine->sync) && lock_replaced(engine, job, &replaced) &&
              fresh_publish(fresh, job->flags & BSB_OVERWRITE, engine->sync);
    if (ok)
        claim_fenced(replaced.claim);
    file_lock_release(&replaced);
    return ok;
}

static bool create(bsb_engine *engine, const struct job *job, const struct span *span)
{
    if (!engine_check_writable(engine) || (job->chunk_size && !chunk_size_check(job->chunk_size)))
        return false;
    struct fresh fresh;
    bool ok = fresh_open_empty(&fresh, job->path) && write_network(&fresh, job->chunk_size) &&
              publish(engine, job, &fresh);
    fresh_close(&fresh);
    return ok;
}

static bool check_elsewhere(const struct store *store, const char *path)
{
    struct stat from;
    struct stat to;
    return fstat(store->pager->fd, &from) != 0 || stat(path, &to) != 0 ||
           from.st_dev != to.st_dev || from.st_ino != to.st_ino ||
           fail(BSB_EINVAL, "%s is the same file", path);
}

/* A file that moves keeps its owner and its attributes. */
static bool copy_store(const struct store *store, const struct job *job, bool moves)
{
    struct fresh fresh;
    bool ok = fresh_open(&fresh, job->path) && fresh_copy(&fresh, store->pager);
    if (ok && moves)
        ok = fresh_inherit(&fresh, store->pager->fd);
    else if (ok)
        fresh_derive(&fresh, store->pager);
    ok = ok && publish(store->hold.engine, job, &fresh);
    fresh_close(&fresh);
    return ok;
}

static bool copy(bsb_engine *engine, const struct job *job, const struct span *span)
{
    struct store *store = store_open(engine, STORE_READ, span);
    bool ok = store && check_elsewhere(store, job->path) && copy_store(store, job, false);
    if (store)
        store_close(store, false);
    return ok;
}

static bool unlink_network(const bsb_engine *engine, const char *path)
{
    return (unlink(path) == 0 || fail_errno(errno, "cannot remove")) &&
           (!engine->sync || io_sync_name(path));
}

static bool move_by_copy(const struct store *store, const struct job *job)
{
    const struct hold *hold = &store->hold;
    if (!copy_store(store, job, true) || !file_lock_verify(&hold->file))
        return false;
    bool ok = unlink_network(hold->engine, hold->path);
    return retire(&hold->file, store->pager->superblock.offset) && ok;
}

static bool move_store(const struct store *store, const struct job *job)
{
    bsb_engine *engine = store->hold.engine;
    struct file_lock replaced;
    if (!lock_replaced(engine, job, &replaced))
        return false;
    bool ours = file_lock_verify(&store->hold.file);
    int failure = ours ? rename_file(store->hold.path, job->path, job->flags & BSB_OVERWRITE) : 0;
    if (ours && !failure)
        claim_fenced(replaced.claim);
    file_lock_release(&replaced);
    if (!ours)
        return false;
    if (failure == EXDEV)
        return move_by_copy(store, job);
    return (!failure || fail_errno(failure, "cannot move to %s", job->path)) &&
           (!engine->sync || (io_sync_name(job->path) && io_sync_name(store->hold.path)));
}

/* Opening for writing rolls back first, so the file does not leave its journal behind. */
static bool move(bsb_engine *engine, const struct job *job, const struct span *span)
{
    struct store *store = store_open(engine, STORE_WRITE, span);
    bool ok = store && check_elsewhere(store, job->path) && move_store(store, job) &&
              engine_set_path(engine, job->path);
    if (store)
        store_close(store, false);
    return ok;
}

static bool remove_network(bsb_engine *engine, const struct job *job, const struct span *span)
{
    struct hold hold;
    if (!hold_take(&hold, engine, true, span))
        return false;
    /* In this order, a crash cannot leave a file without the journal that it needs. */
    bool ok = unlink_network(engine, hold.path);
    if (ok) {
        journal_discard(hold.path);
        claim_fenced(hold.file.claim);
    }
    hold_release(&hold);
    return ok;
}

static bool recover(bsb_engine *engine, const struct job *job, const struct span *span)
{
    struct store *store = store_open(engine, STORE_RECOVER, span);
    bool ok = store && file_lock_verify(&store->hold.file) && journal_discard(store->hold.path);
    if (store)
        store_close(store, false);
    return ok;
}

static bsb_status run_job(bsb_engine *engine, void *user)
{
    const struct job *job = user;
    struct span span;
    span_start(&span, &engine->tracer, NULL, "hdf5.network_", job->name);
    span_text(&span, "hdf5.path", "/");
    span_text(&span, "hdf5.mode", job->run == copy ? "r" : "a");
    bool ok = flags_check(job->flags) && engine_check_no_scope(engine, job->name) &&
              job->run(engine, job, &span);
    span_end(&span, ok);
    return engine_report(engine, ok);
}

static bool is_done(bsb_engine *engine, void *user)
{
    const struct job *job = user;
    return (!job->path || file_exists(job->path)) &&
           (!job->vanishes || !file_exists(job->vanishes));
}

static bsb_status run(bsb_engine *engine, struct job job)
{
    if (!given(engine, "the engine"))
        return BSB_EINVAL;
    return is_collective(engine, job.flags) ? collective_run_as("network_", job.name, engine, NULL,
                                                                run_job, is_done, &job, NULL, 0)
                                            : run_job(engine, &job);
}

bsb_status bsb_network_create(bsb_engine *engine, const double *chunk_size, unsigned flags)
{
    return run(engine, (struct job){create, "create", flags, chunk_size,
                                    .path = engine ? engine->path : NULL});
}

/* Runs a job for rank 0's idea of `path`. */
static bsb_status run_towards(bsb_engine *engine, const char *path, struct job job)
{
    if (!given(engine, "the engine"))
        return BSB_EINVAL;
    struct ranks *ranks = is_collective(engine, job.flags) ? engine->ranks : NULL;
    POOL_AUTO char *absolute = absolute_path(NULL, path);
    bool ready = ranks ? collective_begin(engine, NULL, absolute) : absolute != NULL;
    job.path = ready ? ranks_share_text(ranks, absolute, absolute) : NULL;
    if (!job.path)
        return engine_report(engine, false);
    bsb_status status = run(engine, job);
    if (status == BSB_OK && job.run == move && !is_main_rank(ranks))
        return engine_report(engine, engine_set_path(engine, job.path));
    return status;
}

bsb_status bsb_network_copy(bsb_engine *engine, const char *path, unsigned flags)
{
    return run_towards(engine, path, (struct job){copy, "copy", .flags = flags});
}

bsb_status bsb_network_move(bsb_engine *engine, const char *path, unsigned flags)
{
    return run_towards(engine, path, (struct job){move, "move", .flags = flags});
}

bsb_status bsb_network_remove(bsb_engine *engine, unsigned flags)
{
    return run(engine, (struct job){remove_network, "remove", flags,
                                    .vanishes = engine ? engine->path : NULL});
}

bsb_status bsb_network_recover(bsb_engine *engine)
{
    return run(engine, (struct job){recover, "recover", .flags = BSB_ALONE});
}
