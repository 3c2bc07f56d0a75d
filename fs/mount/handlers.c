/* Each handler replies exactly once, and leaves the work to a function that never replies. */
#include "mount/handlers.h"

#include "base/interrupt.h"
#include "mount/names.h"
#include "mount/process.h"

#include <stdio.h>
#include <sys/statvfs.h>

/* How long the kernel may go on showing a name after another program has changed the network. */
#define NAME_SECONDS 0.25
#define ABSENCE_SECONDS 0.004

enum { SIGNAL_POLL_US = 10000 };

static struct fuse_session *watched;

void handlers_watch(struct fuse_session *session)
{
    watched = session;
}

/* The request that this thread is serving. */
static _Thread_local struct {
    bool is_close;
    int64_t began_us, next_look_us;
} serving;

/* The kernel reports a caller's first signal, whatever it is, and no later one. A caller that has
 * died of one still closes its files. */
static bool is_interrupted(void *req)
{
    int64_t now = g_get_monotonic_time();
    if (fuse_session_exited(watched) || now < serving.next_look_us)
        return fuse_session_exited(watched);
    pid_t thread = fuse_req_ctx(req)->pid;
    bool ends = (fuse_req_interrupted(req) && process_has_fatal_signal(thread)) ||
                (serving.is_close && process_was_killed(thread));
    serving.next_look_us = ends ? 0 : now + SIGNAL_POLL_US;
    return ends;
}

static struct caller caller_of(fuse_req_t req, const struct fuse_file_info *fi)
{
    return (struct caller){fuse_req_ctx(req)->pid, fi->lock_owner};
}

static void *pointer_of(uint64_t number)
{
    return (void *)(uintptr_t)number; // NOLINT(performance-no-int-to-ptr)
}

static struct inode *inode_of(fuse_req_t req, fuse_ino_t ino)
{
    struct mount *mount = fuse_req_userdata(req);
    return ino == FUSE_ROOT_ID ? mount->root : pointer_of(ino);
}

static struct inode *begin(fuse_req_t req, fuse_ino_t ino)
{
    struct inode *inode = inode_of(req, ino);
    inode->mount->view->requests++;
    serving.is_close = false;
    serving.began_us = g_get_monotonic_time();
    serving.next_look_us = serving.began_us + SIGNAL_POLL_US;
    interrupt_watch(is_interrupted, req);
    return inode;
}

static bool was_overtaken(fuse_req_t req)
{
    const struct mount *mount = fuse_req_userdata(req);
    return failed_on_busy() && pause_to_retry(serving.began_us, mount->timeout_ms);
}

/* Makes a call that reads before it changes anything, and again for as long as it is overtaken. */
#define IN_TURN(req, call)                                                                         \
    ({                                                                                             \
        __typeof__(call) result;                                                                   \
        do                                                                                         \
            result = (call);                                                                       \
        while (!result && was_overtaken(req));                                                     \
        result;                                                                                    \
    })

static int logged(struct inode *inode, const char *name)
{
    const struct failure *failure = failure_current();
    if (*failure->message && failure->code != EINTR) {
        g_autofree char *own = inode_path(inode);
        g_autofree char *path = g_build_filename(own, name, NULL);
        view_log(inode->mount->view, path, "%s", failure->message);
    }
    return failure->code;
}

static void reply_status(fuse_req_t req, bool ok, struct inode *inode, const char *name)
{
    fuse_reply_err(req, ok ? 0 : logged(inode, name));
}

/* Ask this before the attributes, as a size can become known in between. */
static double attribute_seconds(const struct inode *inode)
{
    return inode->is_live || inode->is_unsized ? 0 : NAME_SECONDS;
}

/* A write changes many other files at once, so a writable mount's names are not cached, except for
 * the directories at the top, which never change. */
static struct fuse_entry_param entry_of(struct inode *inode)
{
    double seconds = attribute_seconds(inode);
    return (struct fuse_entry_param){
        (uintptr_t)inode, .attr = inode_stat(inode), .attr_timeout = seconds,
        .entry_timeout = inode->mount->writable && !inode->is_top ? 0 : seconds};
}

static void reply_entry(fuse_req_t req, struct inode *inode, struct inode *directory,
                        const char *name)
{
    struct fuse_entry_param entry = inode ? entry_of(inode) : (struct fuse_entry_param){0};
    if (!inode)
        reply_status(req, false, directory, name);
    else if (fuse_reply_entry(req, &entry) != 0)
        inode_unref(inode);
}

static void on_init(void *user, struct fuse_conn_info *connection)
{
    connection->want |= connection->capable & (FUSE_CAP_SPLICE_WRITE | FUSE_CAP_ATOMIC_O_TRUNC);
    /* An inode's bytes change only through the kernel, and so do its set-id bits. */
    connection->want &= ~(unsigned)(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_HANDLE_KILLPRIV);
    connection->want &= ~(unsigned)FUSE_CAP_READDIRPLUS_AUTO;
    /* This bounds reads too. A larger reply does not fit a pipe, and so cannot be spliced. */
    connection->max_write = MIN(connection->max_write, BEST_READ_BYTES);
    connection->max_read = ((const struct mount *)user)->max_read;
}

static void on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    struct inode *directory = begin(req, parent);
    FOLDERS(held);
    struct inode *inode = folders_lock(directory, false, &held)
                              ? IN_TURN(req, name_lookup(fuse_req_ctx(req)->pid, directory, name))
                              : NULL;
    /* cp asks three times before it makes a file. Only here does the kernel see every name that
     * our own writes make. */
    if (!inode && failed_with(ENOENT) && directory->mount->writable && directory->holds_files)
        fuse_reply_entry(req, &(struct fuse_entry_param){.entry_timeout = ABSENCE_SECONDS});
    else if (!inode && failed_with(ENOENT))
        fuse_reply_err(req, ENOENT);
    else
        reply_entry(req, inode, directory, name);
    folders_unlock(&held);
}

static void on_forget(fuse_req_t req, fuse_ino_t ino, uint64_t count)
{
    if (ino != FUSE_ROOT_ID)
        inode_forget(inode_of(req, ino), count);
    fuse_reply_none(req);
}

static void reply_attributes(fuse_req_t req, struct inode *inode, const struct fuse_file_info *fi)
{
    /* A directory's handle is its list of names. */
    const struct descriptor *file =
        fi && S_ISREG(inode_stat(inode).st_mode) ? pointer_of(fi->fh) : NULL;
    double seconds = file && file->direct_io && file->writes ? 0 : attribute_seconds(inode);
    struct stat attributes = file_stat(inode, file);
    fuse_reply_attr(req, &attributes, seconds);
}

static void on_getattr(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    reply_attributes(req, begin(req, ino), fi);
}

static void on_setattr(fuse_req_t req, fuse_ino_t ino, struct stat *wanted, int which,
                       struct fuse_file_info *fi)
{
    struct inode *inode = begin(req, ino);
    bool resizes = which & FUSE_SET_ATTR_SIZE;
    bsb_file_attributes attributes = {
        .has_mode = which & FUSE_SET_ATTR_MODE,
        .mode = (int32_t)(wanted->st_mode & ALLPERMS),
        .has_mtime = which & FUSE_SET_ATTR_MTIME && !resizes,
        .mtime = which & FUSE_SET_ATTR_MTIME_NOW ? time(NULL) : wanted->st_mtime,
    };
    struct stat shown = inode_stat(inode);
    bool gives_away = (which & FUSE_SET_ATTR_UID && wanted->st_uid != shown.st_uid) ||
                      (which & FUSE_SET_ATTR_GID && wanted->st_gid != shown.st_gid);
    if ((!gives_away || fail(EPERM, "the network keeps no owners")) &&
        (!resizes || IN_TURN(req, file_truncate(inode, fi ? pointer_of(fi->fh) : NULL,
                                                (uint64_t)wanted->st_size))) &&
        (!(attributes.has_mode || attributes.has_mtime) || file_set_attributes(inode, &attributes)))
        reply_attributes(req, inode, fi);
    else
        reply_status(req, false, inode, NULL);
}

static void on_readlink(fuse_req_t req, fuse_ino_t ino)
{
    struct inode *inode = begin(req, ino);
    g_autofree char *target = node_target(inode->mount->view, inode->node);
    if (target)
        fuse_reply_readlink(req, target);
    else
        reply_status(req, false, inode, NULL);
}

static void free_names(void *handle)
{
    GPtrArray **names = handle;
    g_clear_pointer(names, g_ptr_array_unref);
    g_free(handle);
}

static void release_names(struct mount *mount, void *handle)
{
    handle_forget(mount, handle);
    free_names(handle);
}

static void on_opendir(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    struct mount *mount = begin(req, ino)->mount;
    GPtrArray **names = g_new0(GPtrArray *, 1);
    fi->fh = handle_keep(mount, names, free_names);
    if (fuse_reply_open(req, fi) != 0)
        release_names(mount, names);
}

/* A directory comes with its inode, which spares a walk its lookup. A file does not, as its size
 * may cost a pass over its rows. */
static void on_readdirplus(fuse_req_t req, fuse_ino_t ino, size_t size, off_t offset,
                           struct fuse_file_info *fi)
{
    struct inode *directory = begin(req, ino);
    GPtrArray **names = pointer_of(fi->fh);
    if (offset == 0)
        g_clear_pointer(names, g_ptr_array_unref);
    FOLDERS(held);
    if (!folders_lock(directory, false, &held) ||
        (!*names && !(*names = IN_TURN(req, names_list(directory))))) {
        reply_status(req, false, directory, NULL);
        return;
    }
    g_autofree char *buffer = g_malloc(size);
    size_t used = 0;
    bool sends_inodes = !directory->mount->writable;
    for (; offset >= 0 && offset < (*names)->len; offset++) {
        const struct name *name = (*names)->pdata[offset];
        if (fuse_add_direntry_plus(req, NULL, 0, name->text, NULL, 0) > size - used)
            break;
        struct fuse_entry_param entry = {.attr = {.st_ino = name->number, .st_mode = name->type}};
        if (sends_inodes && name->type == S_IFDIR && offset >= DOT_NAMES) {
            struct inode *inode = name_lookup(ANY_THREAD, directory, name->text);
            entry = inode ? entry_of(inode) : entry;
            /* A busy network must not be waited for once per name. */
            sends_inodes = inode;
        }
        used +=
            fuse_add_direntry_plus(req, buffer + used, size - used, name->text, &entry, offset + 1);
    }
    fuse_reply_buf(req, buffer, used);
    folders_unlock(&held);
}

static void on_releasedir(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    release_names(fuse_req_userdata(req), pointer_of(fi->fh));
    fuse_reply_err(req, 0);
}

static void release(struct descriptor *file)
{
    interrupt_watch(NULL, NULL);
    handle_forget(file->inode->mount, file);
    file_release(file);
}

static struct fuse_file_info *with_file(struct fuse_file_info *fi, struct descriptor *file)
{
    fi->fh = handle_keep(file->inode->mount, file, file_abandon);
    fi->direct_io = file->direct_io;
    fi->keep_cache = file->keep_cache;
    return fi;
}

static void on_open(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    struct inode *inode = begin(req, ino);
    struct descriptor *file =
        IN_TURN(req, file_open(inode, fi->flags & ~(O_CREAT | O_EXCL), fuse_req_ctx(req)->pid));
    if (!file)
        reply_status(req, false, inode, NULL);
    else if (fuse_reply_open(req, with_file(fi, file)) != 0)
        release(file);
}

static void on_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *fi)
{
    struct inode *directory = begin(req, parent);
    FOLDERS(held);
    struct descriptor *file =
        folders_lock(directory, false, &held)
            ? IN_TURN(req, name_create(fuse_req_ctx(req)->pid, directory, name, mode, fi->flags))
            : NULL;
    struct fuse_entry_param entry =
        file ? entry_of(inode_ref(file->inode)) : (struct fuse_entry_param){0};
    if (!file) {
        reply_status(req, false, directory, name);
    } else if (fuse_reply_create(req, &entry, with_file(fi, file)) != 0) {
        inode_unref(file->inode);
        release(file);
    }
    folders_unlock(&held);
}

static void deliver(const char *bytes, int fd, uint64_t offset, size_t size, void *req)
{
    struct mount *mount = fuse_req_userdata(req);
    struct fuse_bufvec vector = FUSE_BUFVEC_INIT(size);
    vector.buf[0] = (struct fuse_buf){size, FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK | FUSE_BUF_FD_RETRY,
                                      .fd = fd, .pos = (off_t)offset};
    mount->view->bytes_read += size;
    if (bytes)
        fuse_reply_buf(req, bytes, size);
    else
        fuse_reply_data(req, &vector, 0);
}

static void on_read(fuse_req_t req, fuse_ino_t ino, size_t size, off_t offset,
                    struct fuse_file_info *fi)
{
    /* Once the data is sent, the file can be released and forgotten under us. */
    g_autoptr(Inode) inode = inode_ref(begin(req, ino));
    if (!IN_TURN(req, file_read(pointer_of(fi->fh), (uint64_t)offset, size, deliver, req)))
        reply_status(req, false, inode, NULL);
}

static void on_write(fuse_req_t req, fuse_ino_t ino, const char *bytes, size_t size, off_t offset,
                     struct fuse_file_info *fi)
{
    struct inode *inode = begin(req, ino);
    /* A page that comes back from a memory map is never appended. */
    if (file_write(pointer_of(fi->fh), (uint64_t)offset, &size, bytes,
                   fi->writepage ? 0 : fi->flags, caller_of(req, fi)))
        fuse_reply_write(req, size);
    else
        reply_status(req, false, inode, NULL);
}

static void on_flush(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    struct inode *inode = begin(req, ino);
    serving.is_close = true;
    /* Told that there is no flush, the kernel saves every close the trip. */
    if (inode->mount->writable)
        reply_status(req, file_flush(pointer_of(fi->fh), caller_of(req, fi)), inode, NULL);
    else
        fuse_reply_err(req, ENOSYS);
}

static void on_fsync(fuse_req_t req, fuse_ino_t ino, int data_only, struct fuse_file_info *fi)
{
    struct inode *inode = begin(req, ino);
    reply_status(req, file_sync(pointer_of(fi->fh)), inode, NULL);
}

static void on_release(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    begin(req, ino);
    release(pointer_of(fi->fh));
    fuse_reply_err(req, 0);
}

static void on_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode)
{
    struct inode *directory = begin(req, parent);
    FOLDERS(held);
    reply_entry(
        req,
        folders_lock(directory, false, &held)
            ? IN_TURN(req, name_make_directory(fuse_req_ctx(req)->pid, directory, name, mode))
            : NULL,
        directory, name);
}

static void remove_name(fuse_req_t req, fuse_ino_t parent, const char *name, bool is_directory)
{
    struct inode *directory = begin(req, parent);
    FOLDERS(held);
    reply_status(
        req,
        folders_lock(directory, false, &held) &&
            IN_TURN(req, name_remove(fuse_req_ctx(req)->pid, directory, name, is_directory)),
        directory, name);
}

static void on_unlink(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    remove_name(req, parent, name, false);
}

static void on_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    remove_name(req, parent, name, true);
}

static void on_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                      const char *new_name, unsigned flags)
{
    struct inode *directory = begin(req, parent);
    struct inode *new_directory = inode_of(req, new_parent);
    FOLDERS(held);
    reply_status(
        req,
        (!(flags & ~(unsigned)RENAME_NOREPLACE) || fail(EINVAL, "two names cannot be exchanged")) &&
            folders_lock(directory->holds_files ? directory : new_directory, true, &held) &&
            IN_TURN(req, name_rename(fuse_req_ctx(req)->pid, directory, name, new_directory,
                                     new_name, !flags)),
        new_directory, new_name);
}

static void refuse_special(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    reply_status(req, fail(EPERM, "the network holds no links and no special files"),
                 begin(req, parent), name);
}

static void on_mknod(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, dev_t device)
{
    refuse_special(req, parent, name);
}

static void on_symlink(fuse_req_t req, const char *target, fuse_ino_t parent, const char *name)
{
    refuse_special(req, parent, name);
}

/* It is not logged, as git tries one for each object before it renames. */
static void on_link(fuse_req_t req, fuse_ino_t ino, fuse_ino_t parent, const char *name)
{
    fuse_reply_err(req, EPERM);
}

static void on_statfs(fuse_req_t req, fuse_ino_t ino)
{
    g_autofree char *folder =
        g_path_get_dirname(bsb_engine_path(begin(req, ino)->mount->view->engine));
    struct statvfs room;
    int status = statvfs(folder, &room);
    room.f_namemax = NAME_MAX;
    if (status == 0)
        fuse_reply_statfs(req, &room);
    else
        fuse_reply_err(req, errno);
}

static void reply_xattr(fuse_req_t req, bool ok, struct inode *inode, const GString *value,
                        size_t size)
{
    if (!ok || (size && size < value->len))
        fuse_reply_err(req, ok ? ERANGE : logged(inode, NULL));
    else if (size)
        fuse_reply_buf(req, value->str, value->len);
    else
        fuse_reply_xattr(req, value->len);
}

static void on_getxattr(fuse_req_t req, fuse_ino_t ino, const char *name, size_t size)
{
    struct inode *inode = begin(req, ino);
    g_autoptr(GString) value = g_string_new(NULL);
    reply_xattr(req, xattr_get(inode, name, value), inode, value, size);
}

static void on_listxattr(fuse_req_t req, fuse_ino_t ino, size_t size)
{
    struct inode *inode = begin(req, ino);
    g_autoptr(GString) names = g_string_new(NULL);
    reply_xattr(req, xattr_list(inode, names), inode, names, size);
}

static void on_setxattr(fuse_req_t req, fuse_ino_t ino, const char *name, const char *value,
                        size_t size, int flags)
{
    struct inode *inode = begin(req, ino);
    reply_status(req, xattr_set(inode, name, value, size, flags), inode, NULL);
}

static void on_removexattr(fuse_req_t req, fuse_ino_t ino, const char *name)
{
    on_setxattr(req, ino, name, NULL, 0, 0);
}

const struct fuse_lowlevel_ops mount_handlers = {
    .init = on_init,
    .lookup = on_lookup,
    .forget = on_forget,
    .getattr = on_getattr,
    .setattr = on_setattr,
    .readlink = on_readlink,
    .opendir = on_opendir,
    .readdirplus = on_readdirplus,
    .releasedir = on_releasedir,
    .open = on_open,
    .create = on_create,
    .read = on_read,
    .write = on_write,
    .flush = on_flush,
    .fsync = on_fsync,
    .release = on_release,
    .mkdir = on_mkdir,
    .unlink = on_unlink,
    .rmdir = on_rmdir,
    .rename = on_rename,
    .mknod = on_mknod,
    .symlink = on_symlink,
    .link = on_link,
    .statfs = on_statfs,
    .getxattr = on_getxattr,
    .listxattr = on_listxattr,
    .setxattr = on_setxattr,
    .removexattr = on_removexattr,
};
