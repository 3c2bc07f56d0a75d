#include "mount/plain.h"

#include "edit/stored.h"

static bool require_draft(struct inode *inode, bool empty)
{
    struct view *view = inode->mount->view;
    if (inode->draft)
        return true;
    if (!empty && !inode->content && !(inode->content = content_get_sized(view, inode->node)))
        return false;
    inode->draft = draft_new(view, empty ? NULL : inode->content);
    return inode->draft;
}

static void note_change(struct inode *inode)
{
    inode->dirty = inode->node != NULL;
    inode->pending.has_mtime = false;
    inode_show_size(inode, inode->draft->size);
}

bool plain_write(struct inode *inode, uint64_t offset, size_t size, const char *bytes)
{
    if (!require_draft(inode, false))
        return false;
    offset = offset == IO_HERE ? inode->draft->size : offset;
    if ((inode->node && !stored_check_size(offset + size)) ||
        !draft_write(inode->draft, offset, size, bytes)) {
        /* A copy that could not be staged whole must not be stored in part. */
        inode->refusal = inode->node ? failure_current()->code : 0;
        return false;
    }
    inode->has_new_data = true;
    note_change(inode);
    return true;
}

bool plain_truncate(struct inode *inode, uint64_t size)
{
    if ((inode->node && !stored_check_size(size)) || !require_draft(inode, size == 0) ||
        !draft_truncate(inode->draft, size))
        return false;
    inode->is_original |= size == 0;
    inode->refusal = size ? inode->refusal : 0;
    note_change(inode);
    return true;
}

void plain_adopt(struct inode *inode, struct content *stored)
{
    g_clear_pointer(&inode->content, content_unref);
    inode->content = stored;
    inode->version = stored->version;
    inode_show_content(inode, stored);
    /* What it borrows has another version now. */
    if (inode->draft && inode->draft->only_appended)
        g_clear_pointer(&inode->draft, draft_free);
    plain_rest(inode);
}

void plain_rest(struct inode *inode)
{
    if (inode->opens)
        return;
    g_clear_pointer(&inode->content, content_unref);
    if (inode->node)
        inode_drop_draft(inode);
}

static void replace_text(const char **kept, const char *text)
{
    if (text) {
        g_free((char *)*kept);
        *kept = g_strdup(text);
    }
}

bool plain_set_attributes(struct inode *inode, const bsb_file_attributes *attributes)
{
    bsb_file_attributes *pending = &inode->pending;
    if (inode->node && !inode->dirty) {
        struct content *stored;
        if (!stored_update(inode->mount->view, inode->node, *attributes, &stored))
            return false;
        plain_adopt(inode, stored);
        return true;
    }
    replace_text(&pending->meta, attributes->meta);
    replace_text(&pending->encoding, attributes->encoding);
    pending->mode = attributes->has_mode ? attributes->mode : pending->mode;
    pending->mtime = attributes->has_mtime ? attributes->mtime : pending->mtime;
    pending->has_mode |= attributes->has_mode;
    pending->has_mtime |= attributes->has_mtime;
    inode_show_attributes(inode, attributes);
    return true;
}

bool plain_commit(struct inode *inode)
{
    if (!inode->dirty)
        return true;
    const struct draft *draft = inode->draft;
    struct save save = {
        .fd = draft->fd,
        .size = draft->size,
        .appends = draft->only_appended,
        .tail = draft->borrowed,
        .base = draft->only_appended || inode->is_original ? NULL : inode->content,
        .must_be_new = inode->must_be_new,
        .legacy = inode->legacy,
        .attributes = inode->pending,
    };
    struct content *stored;
    bool ok =
        (!inode->refusal || fail(inode->refusal, "a write has failed, so nothing is stored: %s",
                                 g_strerror(inode->refusal))) &&
        stored_save(inode->mount->view, inode->node, &save, &stored);
    inode->dirty = inode->has_new_data = false;
    if (!ok) {
        /* The name goes back to what is stored. Those who have this open can still try again. */
        inode_retire(inode, false);
        return false;
    }
    inode_set_unstored(inode, false);
    inode_drop_pending(inode);
    inode->is_original = false;
    plain_adopt(inode, stored);
    return true;
}

bool plain_keep_bytes(struct inode *inode)
{
    return require_draft(inode, false) && draft_fill(inode->draft);
}
