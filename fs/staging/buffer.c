#include "staging/buffer.h"

#include <sys/resource.h>

enum { PIECE_BYTES = 1 << 20 };

/* The lowest free number is always the next, so this keeps the upper half for commits. */
static bool leaves_descriptors(int fd)
{
    struct rlimit files;
    return getrlimit(RLIMIT_NOFILE, &files) != 0 || (rlim_t)fd < files.rlim_cur / 2 ||
           fail(EMFILE, "too many files are being written at once");
}

struct buffer *buffer_new(struct view *view, struct content *base)
{
    int fd = io_stage(view->staging);
    if (fd < 0 || !leaves_descriptors(fd)) {
        fd_cleanup(&fd);
        return NULL;
    }
    struct buffer *buffer = g_new(struct buffer, 1);
    uint64_t size = base ? base->size : 0;
    *buffer = (struct buffer){fd, size, size, base ? content_ref(base) : NULL, base != NULL};
    return buffer;
}

void buffer_free(struct buffer *buffer)
{
    close(buffer->fd);
    g_clear_pointer(&buffer->base, content_unref);
    g_free(buffer);
}

void buffer_borrow(struct buffer *buffer, struct content *base)
{
    g_clear_pointer(&buffer->base, content_unref);
    buffer->base = content_ref(base);
    buffer->size = buffer->borrowed = base->size;
}

static bool fill(struct buffer *buffer, uint64_t end)
{
    g_autofree char *piece = g_malloc(MIN(end, PIECE_BYTES));
    for (uint64_t at = 0; at < end; at += PIECE_BYTES) {
        size_t size = MIN(end - at, PIECE_BYTES);
        if (!content_read(buffer->base, at, size, piece) || !io_write(buffer->fd, at, size, piece))
            return false;
    }
    /* What lies past the end was appended to an earlier, longer base. */
    if (buffer->base && ftruncate(buffer->fd, (off_t)buffer->size) != 0)
        return fail_errno("cannot truncate the staged file");
    buffer->borrowed = 0;
    buffer->only_appended = false;
    g_clear_pointer(&buffer->base, content_unref);
    return true;
}

bool buffer_fill(struct buffer *buffer)
{
    return fill(buffer, buffer->borrowed);
}

bool buffer_read(const struct buffer *buffer, uint64_t offset, size_t size, char *bytes)
{
    size_t part = offset < buffer->borrowed ? MIN(size, buffer->borrowed - offset) : 0;
    return (!part || content_read(buffer->base, offset, part, bytes)) &&
           io_read(buffer->fd, offset + part, size - part, bytes + part);
}

bool buffer_write(struct buffer *buffer, uint64_t offset, size_t size, const char *bytes)
{
    if (offset != buffer->size && !buffer_fill(buffer))
        return false;
    if (io_write(buffer->fd, offset, size, bytes)) {
        buffer->size = MAX(buffer->size, offset + size);
        return true;
    }
    struct failure cause = *failure_current();
    if (ftruncate(buffer->fd, (off_t)buffer->size) != 0)
        return fail_errno("cannot undo a failed write");
    return fail(cause.code, "staging: %s", cause.message);
}

bool buffer_truncate(struct buffer *buffer, uint64_t size)
{
    if (!fill(buffer, MIN(size, buffer->borrowed)))
        return false;
    if (ftruncate(buffer->fd, (off_t)size) != 0)
        return fail_errno("cannot truncate the staged file");
    buffer->size = size;
    return true;
}
