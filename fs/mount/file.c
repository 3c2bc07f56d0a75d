#include "mount/file.h"

#include "edit/folders.h"
#include "edit/import.h"
#include "mount/emptied.h"
#include "mount/process.h"
#include "mount/staging.h"

#include <fcntl.h>

/* Below this, a copy is cheaper than a splice. */
enum { SPLICE_BYTES = 32 << 10 };

/* ESTALE makes the kernel look the name up again, and open the inode that it gets then. */
static bool hold_content(struct inode *inode, struct descriptor *file, int flags)
{
    bool blind = (flags & O_ACCMODE) == O_WRONLY && flags & (O_APPEND | O_TRUNC);
    if (inode->staged)
        return true;
    if (!inode->node)
        return answer(ESTALE);
    g_autoptr(Content) content = content_get_sized(inode->mount->view, inode->node);
    if (!content)
        return false;
    inode_settle(inode, content);
    if (content->version != inode->version && !blind) {
        inode_outdate(inode);
        return answer(ESTALE);
    }
    /* A digest only samples the rows, so pages are kept only while the whole network is unchanged.
     */
    file->keep_cache =
        content_is_in_memory(content) || content->generation == inode->cached_generation;
    inode->cached_generation = content->generation;
    if (!inode->content)
        inode->content = g_steal_pointer(&content);
    return true;
}

static bool start_import(struct inode *inode, struct descriptor *file, int flags, pid_t opener)
{
    if (node_role(inode->node) == ROLE_NONE)
        return fail(EACCES, "this file cannot be written");
    if (!inode->is_private && !inode_is_unstored(inode)) {
        inodes_reserve(inode->mount, opener, inode->node->path, RESERVED_PRIVATE_INODE);
        return answer(ESTALE);
    }
    bool fills = false;
    if (staged_would_stream(inode->node, flags) && !inode->staged &&
        !emptied_check(inode->mount, inode->node, opener, &fills))
        return false;
    /* Whoever appends rows reads the table, and not those rows. */
    if (!fills && staged_would_stream(inode->node, flags) && (flags & O_ACCMODE) == O_RDWR &&
        !(file->snapshot = content_get_sized(inode->mount->view, inode->node)))
        return false;
    file->direct_io = true;
    if (!(flags & O_TRUNC) && !fills)
        return inode_stage(inode, flags);
    if (!inode_empty(inode, flags & O_APPEND))
        return false;
    emptied_note(inode->mount, inode->node, opener);
    return true;
}

static void note_reader(struct inode *inode, pid_t opener)
{
    if (!inode->mount->writable || !inode->node || !import_is_possible(inode->node, IMPORT_REPLACE))
        return;
    emptied_forget(inode->mount, inode->node->path);
    if (process_program(opener) == PROGRAM_REPLACES)
        inodes_note_read(inode->mount, opener, inode->node->path);
}

static bool start(struct inode *inode, struct descriptor *file, int flags, pid_t opener)
{
    if (inode->is_private)
        inodes_reserve(inode->mount, opener, NULL, RESERVED_NOTHING);
    if (file->writes && !inode->mount->writable)
        return fail(EROFS, "the mount is read-only");
    if (!file->writes)
        note_reader(inode, opener);
    if (file->writes && inode_is_generated(inode))
        return start_import(inode, file, flags, opener);
    if (inode->is_live || (inode->is_private && inode->node)) {
        file->direct_io = true;
        return (file->snapshot = content_get_sized(inode->mount->view, inode->node));
    }
    return hold_content(inode, file, flags) && (!(flags & O_TRUNC) || inode_truncate(inode, 0));
}

struct descriptor *file_open(struct inode *inode, int flags, pid_t opener)
{
    HELD held = inode_lock(inode, true);
    if (!held)
        return NULL;
    struct descriptor *file = g_new(struct descriptor, 1);
    *file =
        (struct descriptor){inode, (flags & O_ACCMODE) != O_RDONLY || flags & (O_TRUNC | O_CREAT),
                            .direct_io = inode->mount->direct_io};
    if (!start(inode, file, flags & O_CREAT ? flags & ~O_TRUNC : flags, opener)) {
        inode_rest(inode);
        g_clear_pointer(&file->snapshot, content_unref);
        g_free(file);
        return NULL;
    }
    if (file->snapshot)
        inode_settle(inode, file->snapshot);
    file->can_map = (flags & O_ACCMODE) == O_RDWR && !file->direct_io;
    file->of_stored_file = inode->node && !inode_is_generated(inode);
    inode->mappers += file->can_map;
    inode->opens++;
    inode_ref(inode);
    return file;
}

/* What the descriptor reads, if that is not stored. */
static const struct buffer *buffer_of(const struct descriptor *file)
{
    const struct staged_write *staged = file->inode->staged;
    return staged && !staged->is_stream && (file->writes || !file->snapshot) ? staged->buffer
                                                                             : NULL;
}

/* The reply is sent within the scope, so no writer can reuse the space first. */
static bool read_in_place(struct content *content, uint64_t offset, size_t size,
                          delivery_fn *deliver, void *user, bool *done)
{
    SCOPE(scope);
    int fd;
    uint64_t start;
    if (!content_locate(content, &scope, &fd, &start))
        return false;
    *done = fd >= 0;
    if (*done)
        deliver(NULL, fd, start + offset, size, user);
    return true;
}

bool file_read(struct descriptor *file, uint64_t offset, size_t size, delivery_fn *deliver,
               void *user)
{
    struct inode *inode = file->inode;
    HELD held = inode_lock(inode, false);
    if (!held)
        return false;
    const struct buffer *buffer = buffer_of(file);
    struct content *content = file->snapshot ? file->snapshot : inode->content;
    uint64_t end = buffer ? buffer->size : content ? content->size : 0;
    size = offset < end ? MIN(size, end - offset) : 0;
    bool done = false;
    if (!buffer && size >= SPLICE_BYTES &&
        !read_in_place(content, offset, size, deliver, user, &done))
        return false;
    if (done)
        return true;
    g_autofree char *bytes = g_malloc(size + 1);
    if (size && !(buffer ? buffer_read(buffer, offset, size, bytes)
                         : content_read(content, offset, size, bytes)))
        return false;
    deliver(bytes, -1, 0, size, user);
    return true;
}

/* The kernel cuts a large write into requests, and so a row into two that could not be stored. A
 * short count makes the caller write the rest again. */
static size_t whole_lines(const char *bytes, size_t size)
{
    const char *last = size > BEST_READ_BYTES / 2 ? memrchr(bytes, '\n', size) : NULL;
    return last ? (size_t)(last + 1 - bytes) : size;
}

bool file_write(struct descriptor *file, uint64_t offset, size_t *size, const char *bytes,
                int flags, struct caller writer)
{
    struct inode *inode = file->inode;
    HELD held = inode_lock(inode, true);
    if (!held)
        return false;
    /* After a write through its cache, the kernel sends an fsync itself. */
    bool syncs = flags & O_DSYNC && (file->direct_io || flags & O_DIRECT);
    if (syncs && inode_is_generated(inode))
        *size = whole_lines(bytes, *size);
    inode->writer = writer;
    if (inode_is_generated(inode))
        emptied_forget(inode->mount, inode->node->path);
    return inode_write(inode, flags & O_APPEND ? IO_HERE : offset, *size, bytes) &&
           (!syncs || inode_commit(inode, ENDING_CLOSED));
}

bool file_flush(struct descriptor *file, struct caller closer)
{
    struct inode *inode = file->inode;
    if (!file->writes)
        return true;
    /* A killed writer must not leave here unnoticed, or the release would store its last row. */
    int status = file->of_stored_file ? 0 : process_exit_status(closer.thread);
    bool killed = WIFSIGNALED(status) || (status && inode->is_copy);
    if (killed)
        pthread_rwlock_wrlock(&inode->lock);
    HELD held = killed ? inode : inode_lock(inode, true);
    if (!held)
        return false;
    killed = killed && inode_is_generated(inode) &&
             (closer.owner == inode->writer.owner || closer.thread == inode->writer.thread);
    bool is_unseen =
        inode_is_generated(inode) && inode_is_dirty(inode) && !process_of(closer.thread);
    if (inode_commit(inode, killed ? ENDING_KILLED : is_unseen ? ENDING_UNSEEN : ENDING_CLOSED))
        return true;
    /* This may have been the last close, and its release comes only after it has returned. */
    if (inode->node && inode->staged->state != STAGED_DIRTY &&
        inode_is_current(inode, inode->node->path)) {
        inode->has_lent_name = true;
        inode->is_private = inode_is_generated(inode);
        inode_retire(inode, false);
    }
    return false;
}

bool file_sync(struct descriptor *file)
{
    HELD held = inode_lock(file->inode, true);
    return held && inode_commit(file->inode, ENDING_CLOSED);
}

static void finish(struct descriptor *file, bool mount_ends)
{
    struct inode *inode = file->inode;
    HELD held = inode_lock(inode, true);
    bool last = --inode->opens == 0;
    inode->mappers -= file->can_map;
    /* Nobody is left to hear of a failure, so what a close has refused stays refused. */
    if (inode->staged && (file->writes || last) &&
        (mount_ends || inode->staged->state != STAGED_FAILED))
        inode_commit(inode, mount_ends ? ENDING_CUT_OFF : ENDING_CLOSED);
    if (last && inode->node && (inode_is_unstored(inode) || inode_is_dirty(inode)))
        inode_retire(inode, false);
    inode_rest(inode);
}

static void file_free(struct descriptor *file)
{
    g_clear_pointer(&file->snapshot, content_unref);
    inode_unref(file->inode);
    g_free(file);
}

void file_release(struct descriptor *file)
{
    finish(file, false);
    file_free(file);
}

void file_abandon(void *descriptor)
{
    finish(descriptor, true);
    file_free(descriptor);
}

struct stat file_stat(struct inode *inode, const struct descriptor *file)
{
    struct stat attributes = inode_stat(inode);
    HELD held = file && file->snapshot ? inode_lock(inode, false) : NULL;
    if (held && !buffer_of(file))
        attributes.st_size = (off_t)file->snapshot->size;
    return attributes;
}

bool file_truncate(struct inode *inode, struct descriptor *file, uint64_t size)
{
    HELD held = inode_lock(inode, true);
    if (!held)
        return false;
    if (!file && inode_is_generated(inode))
        return fail(EPERM, "a generated file cannot be cut short; write it again");
    if (!inode->node && !inode->staged)
        return answer(ESTALE);
    /* With no descriptor, no close will follow. */
    bool ok = inode_truncate(inode, size) && (file || inode_commit(inode, ENDING_CLOSED));
    if (!inode->opens && inode->node && inode_is_dirty(inode))
        inode_retire(inode, false);
    inode_rest(inode);
    return ok;
}

bool file_set_attributes(struct inode *inode, const bsb_file_attributes *attributes)
{
    HELD held = inode_lock(inode, true);
    if (!held || !inode_is_generated(inode))
        return held && inode_set_attributes(inode, attributes);
    /* A folder shows the network's time, so that programs see when its entries may have changed. */
    if (node_role(inode->node) == ROLE_FOLDER && attributes->has_mode) {
        if (!folder_set_mode(inode->mount->view, inode->node, (unsigned)attributes->mode))
            return false;
        inode_show_attributes(inode, attributes);
    }
    /* cp -p, install, rsync and tar set these on whatever they write to, and stop if that fails. */
    return inode->is_writable || inode->node->row->target ||
           fail(EPERM, "only a stored file keeps a mode and a time");
}
