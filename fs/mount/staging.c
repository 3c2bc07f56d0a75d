#include "mount/staging.h"

#include "edit/stored.h"
#include "mount/process.h"

#include <fcntl.h>

enum { VERIFICATION_US = 10 * G_USEC_PER_SEC };

static bool require_content(struct inode *inode)
{
    if (!inode->content && (inode->content = content_get_sized(inode->mount->view, inode->node)))
        inode_settle(inode, inode->content);
    return inode->content;
}

bool inode_stage(struct inode *inode, int flags)
{
    struct view *view = inode->mount->view;
    if (inode->staged)
        return true;
    bool starts_empty = flags & (O_TRUNC | O_CREAT) || staged_would_stream(inode->node, flags);
    if (!starts_empty && !require_content(inode))
        return false;
    inode->staged = staged_new(view, inode->node, starts_empty ? NULL : inode->content, flags);
    return inode->staged;
}

static bool show_change(struct inode *inode)
{
    if (!inode->staged->is_stream)
        inode_show_size(inode, inode->staged->buffer->size);
    return true;
}

bool inode_write(struct inode *inode, uint64_t offset, size_t size, const char *bytes)
{
    return inode_stage(inode, 0) && staged_write(inode->staged, offset, size, bytes) &&
           show_change(inode);
}

bool inode_empty(struct inode *inode, int flags)
{
    bool ok =
        inode->staged ? staged_truncate(inode->staged, 0) : inode_stage(inode, flags | O_TRUNC);
    return ok && show_change(inode);
}

bool inode_truncate(struct inode *inode, uint64_t size)
{
    return size
               ? inode_stage(inode, 0) && staged_truncate(inode->staged, size) && show_change(inode)
               : inode_empty(inode, 0);
}

static void adopt(struct inode *inode, struct content *stored)
{
    g_clear_pointer(&inode->content, content_unref);
    inode->content = content_ref(stored);
    inode->version = stored->version;
    inode_show_content(inode, stored);
}

static void note_written_size(struct inode *inode)
{
    struct written *written = g_atomic_rc_box_new(struct written);
    *written = (struct written){inode->staged->buffer->size, g_get_real_time()};
    cache_put(inode->mount->written, inode->node->path, written, sizeof *written,
              g_atomic_rc_box_release);
    g_atomic_rc_box_release(written);
}

bool inode_find_written(struct mount *mount, pid_t thread, const char *path, struct written *found)
{
    struct written *written = cache_get(mount->written, path);
    if (!written)
        return false;
    *found = *written;
    g_atomic_rc_box_release(written);
    return g_get_real_time() - found->at_us < VERIFICATION_US &&
           process_program(thread) == PROGRAM_VERIFIES;
}

bool inode_commit(struct inode *inode, enum ending ending)
{
    if (!inode_is_dirty(inode))
        return true;
    if (!staged_commit(inode->staged, ending))
        return false;
    if (inode_is_generated(inode)) {
        /* What the name shows is generated, and not these bytes. */
        note_written_size(inode);
        inode->is_private = true;
        inode_retire(inode, false);
    } else if (inode->node) {
        if (inode->has_lent_name)
            inode_move(inode, inode->node->path);
        inode->has_lent_name = false;
        inode_set_unstored(inode, false);
        adopt(inode, inode->staged->base);
    }
    return true;
}

void inode_follow(struct inode *inode, const struct node *node, struct content *stored)
{
    if (node != inode->node) {
        g_clear_pointer(&inode->node, node_unref);
        inode->node = node ? node_ref(node) : NULL;
    }
    if (inode->staged)
        staged_follow(inode->staged, node, stored);
    if (stored)
        adopt(inode, stored);
    inode_rest(inode);
}

bool inode_set_attributes(struct inode *inode, const bsb_file_attributes *attributes)
{
    if (!inode->node && !inode->staged)
        return answer(ESTALE);
    if (!inode->node || inode_is_dirty(inode)) {
        staged_set_attributes(inode->staged, attributes);
        inode_show_attributes(inode, attributes);
        return true;
    }
    g_autoptr(Content) stored = NULL;
    if (!stored_update(inode->mount->view, inode->node, *attributes,
                       inode->opens ? inode->content : NULL, &stored))
        return false;
    inode_follow(inode, inode->node, stored);
    return true;
}

bool inode_keep_bytes(struct inode *inode)
{
    struct view *view = inode->mount->view;
    if (!inode->staged && !require_content(inode))
        return false;
    /* A generated file that cannot be replaced at present can still be copied. */
    if (!inode->staged)
        inode->staged =
            staged_new(view, inode_is_generated(inode) ? NULL : inode->node, inode->content, 0);
    return inode->staged && buffer_fill(inode->staged->buffer);
}

void inode_rest(struct inode *inode)
{
    if (inode->opens)
        return;
    g_clear_pointer(&inode->content, content_unref);
    if (inode->node)
        g_clear_pointer(&inode->staged, staged_free);
}
