#include "mount/draft.h"

enum { PIECE_BYTES = 1 << 20 };

struct draft *draft_new(struct view *view, struct content *base)
{
    int fd = io_stage(view->staging);
    if (fd < 0)
        return NULL;
    struct draft *draft = g_new(struct draft, 1);
    uint64_t size = base ? base->size : 0;
    *draft = (struct draft){fd, size, size, base ? content_ref(base) : NULL, base != NULL};
    return draft;
}

void draft_free(struct draft *draft)
{
    close(draft->fd);
    g_clear_pointer(&draft->base, content_unref);
    g_free(draft);
}

static bool fill(struct draft *draft, uint64_t end)
{
    g_autofree char *piece = g_malloc(MIN(end, PIECE_BYTES));
    for (uint64_t at = 0; at < end; at += PIECE_BYTES) {
        size_t size = MIN(end - at, PIECE_BYTES);
        if (!content_read(draft->base, at, size, piece) || !io_write(draft->fd, at, size, piece))
            return false;
    }
    draft->borrowed = 0;
    draft->only_appended = false;
    g_clear_pointer(&draft->base, content_unref);
    return true;
}

bool draft_fill(struct draft *draft)
{
    return fill(draft, draft->borrowed);
}

bool draft_read(const struct draft *draft, uint64_t offset, size_t size, char *bytes)
{
    size_t part = offset < draft->borrowed ? MIN(size, draft->borrowed - offset) : 0;
    return (!part || content_read(draft->base, offset, part, bytes)) &&
           io_read(draft->fd, offset + part, size - part, bytes + part);
}

bool draft_write(struct draft *draft, uint64_t offset, size_t size, const char *bytes)
{
    if (offset != draft->size && !draft_fill(draft))
        return false;
    if (io_write(draft->fd, offset, size, bytes)) {
        draft->size = MAX(draft->size, offset + size);
        return true;
    }
    struct failure cause = *failure_current();
    if (ftruncate(draft->fd, (off_t)draft->size) != 0)
        return fail_errno("cannot undo a failed write");
    return fail(cause.code, "staging: %s", cause.message);
}

bool draft_truncate(struct draft *draft, uint64_t size)
{
    if (!fill(draft, MIN(size, draft->borrowed)))
        return false;
    if (ftruncate(draft->fd, (off_t)size) != 0)
        return fail_errno("cannot truncate the staged file");
    draft->size = size;
    return true;
}
