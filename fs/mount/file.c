#include "mount/file.h"

#include "mount/plain.h"

#include <fcntl.h>

/* Below this, a copy is cheaper than a splice. */
enum { SPLICE_BYTES = 32 << 10 };

/* ESTALE makes the kernel look the name up again, and open the inode that it gets then. */
static bool hold_content(struct inode *inode, struct descriptor *file, int flags)
{
    bool blind = (flags & O_ACCMODE) == O_WRONLY && flags & (O_APPEND | O_TRUNC);
    if (inode->draft || inode_is_unstored(inode)) {
        file->keep_cache = !inode_is_generated(inode);
        return true;
    }
    if (!inode->node)
        return answer(ESTALE);
    g_autoptr(Content) content = content_get_sized(inode->mount->view, inode->node);
    if (!content)
        return false;
    if (content->version != inode->version && !blind) {
        inode_retire(inode, false);
        return answer(ESTALE);
    }
    /* A digest only samples the rows, so pages are kept only while the whole network is unchanged.
     */
    file->keep_cache = !content->source.rows || content->generation == inode->cached_generation;
    inode->cached_generation = content->generation;
    if (!inode->content)
        inode->content = g_steal_pointer(&content);
    return true;
}

static bool start_form(struct inode *inode, struct descriptor *file, int flags, pid_t opener)
{
    struct view *view = inode->mount->view;
    bool is_new = inode_is_unstored(inode);
    if (node_role(inode->node) == ROLE_NONE)
        return fail(EACCES, "this file cannot be written");
    if (!is_new && !inode->is_private) {
        inodes_reserve(inode->mount, opener, inode->node->path);
        return answer(ESTALE);
    }
    bool appends_only =
        flags & O_APPEND && (flags & O_ACCMODE) == O_WRONLY && import_can_append(inode->node);
    if (!is_new && !(flags & O_TRUNC) && !appends_only &&
        !(file->snapshot = content_get_sized(view, inode->node)))
        return false;
    file->direct_io = true;
    file->form = form_new(view, inode->node, file->snapshot, flags);
    return file->form;
}

static bool start(struct inode *inode, struct descriptor *file, int flags, pid_t opener)
{
    if (inode->is_private)
        inodes_reserve(inode->mount, opener, NULL);
    if (file->writes && !inode->mount->writable)
        return fail(EROFS, "the mount is read-only");
    if (file->writes && inode_is_generated(inode))
        return start_form(inode, file, flags, opener);
    if (inode->is_live || (inode->is_private && inode->node)) {
        file->direct_io = true;
        return (file->snapshot = content_get_sized(inode->mount->view, inode->node));
    }
    return hold_content(inode, file, flags) && (!(flags & O_TRUNC) || plain_truncate(inode, 0));
}

struct descriptor *file_open(struct inode *inode, int flags, pid_t opener)
{
    HELD held = inode_lock(inode, true);
    if (!held)
        return NULL;
    struct descriptor *file = g_new(struct descriptor, 1);
    *file = (struct descriptor){
        inode, opener == CREATOR || (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC,
        flags & O_APPEND, .direct_io = inode->mount->direct_io};
    if (!start(inode, file, flags, opener)) {
        plain_rest(inode);
        g_clear_pointer(&file->snapshot, content_unref);
        g_free(file);
        return NULL;
    }
    inode->opens++;
    inode_ref(inode);
    return file;
}

/* The reply is sent within the visit, so no writer can reuse the space first. */
static bool read_in_place(struct content *content, uint64_t offset, size_t size,
                          delivery_fn *deliver, void *user, bool *done)
{
    VISIT(visit);
    int fd;
    uint64_t start;
    if (!content_visit(content, &visit) ||
        !ASK(&visit, content->source.locate, content->node->object, &fd, &start))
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
    const struct draft *draft = file->form && file->form->draft ? file->form->draft : inode->draft;
    struct content *content = file->snapshot ? file->snapshot : inode->content;
    uint64_t end = draft ? draft->size : content ? content->size : 0;
    size = offset < end ? MIN(size, end - offset) : 0;
    bool done = false;
    if (!draft && size >= SPLICE_BYTES && content->source.locate &&
        !read_in_place(content, offset, size, deliver, user, &done))
        return false;
    if (done)
        return true;
    g_autofree char *bytes = g_malloc(size + 1);
    if (size && !(draft ? draft_read(draft, offset, size, bytes)
                        : content_read(content, offset, size, bytes)))
        return false;
    deliver(bytes, -1, 0, size, user);
    return true;
}

bool file_write(struct descriptor *file, uint64_t offset, size_t size, const char *bytes,
                pid_t writer)
{
    struct inode *inode = file->inode;
    HELD held = inode_lock(inode, true);
    if (!held)
        return false;
    file->writer = writer;
    if (!file->form)
        return plain_write(inode, file->appends && writer != FROM_MAP ? IO_HERE : offset, size,
                           bytes);
    bool ok = form_write(file->form, offset, size, bytes);
    if (ok && file->form->draft && inode_is_unstored(inode))
        inode_show_size(inode, file->form->draft->size);
    return ok;
}

static bool commit(struct descriptor *file, struct closing closing)
{
    struct inode *inode = file->inode;
    if (!file->form)
        return plain_commit(inode);
    /* What is written to a file that has been removed goes nowhere. */
    if (!form_is_pending(file->form) || !inode_stat(inode).st_nlink)
        return true;
    bool ok = form_commit(file->form, closing);
    if (inode_is_generated(inode) && inode_is_unstored(inode) && !form_is_pending(file->form))
        inode_retire(inode, false);
    return ok;
}

bool file_flush(struct descriptor *file, pid_t closer)
{
    struct inode *inode = file->inode;
    if (!file->writes)
        return true;
    HELD held = inode_lock(inode, true);
    if (!held)
        return false;
    bool wrote = closer == file->writer && (file->form || inode->has_new_data);
    struct closing closing = {0};
    if (file->form ? form_is_pending(file->form) : inode->dirty && !wrote) {
        g_autofree char *path = inode_path(inode);
        g_autofree char *absolute = g_build_filename(inode->mount->directory, path, NULL);
        closing = closing_of(closer, absolute);
    }
    /* A shell's > closes a duplicate before the command has written anything, and a child process
     * closes what it has inherited while its parent is half way. */
    return (closing.shared && !wrote) || commit(file, closing);
}

bool file_sync(struct descriptor *file)
{
    HELD held = inode_lock(file->inode, true);
    return held && commit(file, (struct closing){.shared = true, .synced = true});
}

static bool finish(struct descriptor *file)
{
    struct inode *inode = file->inode;
    HELD held = inode_lock(inode, true);
    bool last = inode->opens == 1;
    bool ok = !(file->writes || last) || commit(file, (struct closing){0});
    inode->opens--;
    if (last && inode->node && inode_is_unstored(inode))
        inode_retire(inode, false);
    plain_rest(inode);
    return ok;
}

static void file_free(struct descriptor *file)
{
    g_clear_pointer(&file->form, form_free);
    g_clear_pointer(&file->snapshot, content_unref);
    inode_unref(file->inode);
    g_free(file);
}

bool file_release(struct descriptor *file)
{
    bool ok = finish(file);
    file_free(file);
    return ok;
}

void file_abandon(void *descriptor)
{
    struct descriptor *file = descriptor;
    if (file->writer == FROM_MAP)
        file_sync(file);
    file_free(file);
}

struct stat file_stat(struct inode *inode, const struct descriptor *file)
{
    struct stat attributes = inode_stat(inode);
    HELD held = file && (file->form || file->snapshot) ? inode_lock(inode, false) : NULL;
    if (held && file->form && file->form->draft)
        attributes.st_size = (off_t)file->form->draft->size;
    else if (held && file->snapshot)
        attributes.st_size = (off_t)file->snapshot->size;
    return attributes;
}

bool file_truncate(struct inode *inode, struct descriptor *file, uint64_t size)
{
    HELD held = inode_lock(inode, true);
    if (!held)
        return false;
    if (file && file->form)
        return form_truncate(file->form, size);
    if (inode_is_generated(inode))
        return node_role(inode->node) != ROLE_NONE || fail(EACCES, "this file cannot be written");
    bool ok = plain_truncate(inode, size) && (file || plain_commit(inode));
    plain_rest(inode);
    return ok;
}

bool file_set_attributes(struct inode *inode, const bsb_file_attributes *attributes)
{
    HELD held = inode_lock(inode, true);
    /* cp -p and tar set these on whatever they write, and only a stored file can keep them. */
    return held && (inode_is_generated(inode) || plain_set_attributes(inode, attributes));
}
