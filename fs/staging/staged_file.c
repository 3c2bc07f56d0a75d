/* A file in files/. Any bytes are complete, so it keeps what a plain file would. */
#include "edit/stored.h"
#include "staging/staged.h"

static void replace_text(const char **kept, const char *text)
{
    if (text) {
        g_free((char *)*kept);
        *kept = g_strdup(text);
    }
}

void staged_set_attributes(struct staged_write *staged, const bsb_file_attributes *attributes)
{
    bsb_file_attributes *pending = &staged->attributes;
    replace_text(&pending->meta, attributes->meta);
    replace_text(&pending->encoding, attributes->encoding);
    pending->mode = attributes->has_mode ? attributes->mode : pending->mode;
    pending->mtime = attributes->has_mtime ? attributes->mtime : pending->mtime;
    pending->has_mode |= attributes->has_mode;
    pending->has_mtime |= attributes->has_mtime;
}

static void clear(struct staged_write *staged)
{
    g_free((char *)staged->attributes.meta);
    g_free((char *)staged->attributes.encoding);
    staged->attributes = (bsb_file_attributes){0};
    staged->must_be_new = false;
    g_clear_pointer(&staged->inherited, inherited_unref);
}

static bool change(struct staged_write *staged, uint64_t offset, size_t size, const char *bytes)
{
    staged->attributes.has_mtime = false;
    return stored_check_size(offset + size);
}

static bool commit(struct staged_write *staged, enum ending ending, const struct content *base,
                   struct content **stored)
{
    const struct buffer *buffer = staged->buffer;
    struct save save = {
        .fd = buffer->fd,
        .size = buffer->size,
        .appends = buffer->only_appended,
        .tail = buffer->borrowed,
        .base = buffer->only_appended ? NULL : base,
        .must_be_new = staged->must_be_new,
        .inherited = staged->inherited,
        .attributes = staged->attributes,
    };
    if (!stored_save(staged->view, staged->node, &save, stored))
        return false;
    clear(staged);
    return true;
}

const struct staged_kind staged_file = {.change = change, .commit = commit, .clear = clear};
