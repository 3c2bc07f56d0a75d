#include "parallel/stream.h"

#include "base/pool.h"
#include "base/util.h"

#include <string.h>

struct piece_header {
    uint32_t size, last;
};

static bool is_loop(const struct stream *stream)
{
    return !stream->ranks || stream->peer == stream->ranks->rank;
}

bool stream_init(struct stream *stream, void *owner, struct ranks *ranks)
{
    *stream = (struct stream){ranks, .buffer = pool_raw(owner, STREAM_PIECE_BYTES, 1)};
    return stream->buffer != NULL;
}

void stream_begin(struct stream *stream, int peer)
{
    *stream = (struct stream){stream->ranks, peer, .buffer = stream->buffer};
}

static void send_piece(struct stream *stream, bool last)
{
    struct piece_header header = {(uint32_t)stream->filled, last};
    stream->failed = stream->failed ||
                     !ranks_send(stream->ranks, stream->peer, &header, sizeof header) ||
                     !ranks_send(stream->ranks, stream->peer, stream->buffer, header.size);
    stream->filled = 0;
}

void stream_put(struct stream *stream, const void *bytes, size_t size)
{
    bool loop = is_loop(stream);
    if (loop && !pool_reserve(NULL, &stream->buffer, stream->filled + size, 1))
        stream->failed = true;
    for (const char *next = bytes; size && !stream->failed;) {
        if (!loop && stream->filled == STREAM_PIECE_BYTES)
            send_piece(stream, false);
        size_t length = loop ? size : min_u64(size, STREAM_PIECE_BYTES - stream->filled);
        memcpy(stream->buffer + stream->filled, next, length);
        stream->filled += length;
        next += length;
        size -= length;
    }
}

void stream_put_number(struct stream *stream, uint64_t number)
{
    stream_put(stream, &number, sizeof number);
}

void stream_put_text(struct stream *stream, const char *text)
{
    size_t size = strlen(text) + 1;
    stream_put_number(stream, size);
    stream_put(stream, text, size);
}

bool stream_finish(struct stream *stream)
{
    if (!is_loop(stream))
        send_piece(stream, true);
    stream->ended = true;
    return !stream->failed;
}

static bool receive_piece(struct stream *stream)
{
    struct piece_header header = {0};
    bool ok = ranks_receive(stream->ranks, stream->peer, &header, sizeof header) &&
              ranks_receive(stream->ranks, stream->peer, stream->buffer, header.size);
    stream->ended = !ok || header.last;
    stream->filled = ok ? header.size : 0;
    stream->taken = 0;
    return ok;
}

bool stream_get(struct stream *stream, void *bytes, size_t size)
{
    for (char *next = bytes; size;) {
        if (stream->taken == stream->filled && stream->ended)
            return fail(BSB_EIO, "rank %d sent less than it announced", stream->peer);
        if (stream->taken == stream->filled && !receive_piece(stream))
            return false;
        size_t length = min_u64(size, stream->filled - stream->taken);
        memcpy(next, stream->buffer + stream->taken, length);
        stream->taken += length;
        next += length;
        size -= length;
    }
    return true;
}

void *stream_get_array(struct stream *stream, void *owner, size_t count, size_t size)
{
    void *items = pool_raw(owner, count, size);
    if (items && stream_get(stream, items, count * size))
        return items;
    pool_free(items);
    return NULL;
}

char *stream_get_text(struct stream *stream, void *owner)
{
    uint64_t size = 0;
    return stream_get(stream, &size, sizeof size) ? stream_get_array(stream, owner, size, 1) : NULL;
}

bool stream_drain(struct stream *stream)
{
    bool ok = true;
    while (!stream->ended)
        ok = receive_piece(stream);
    return ok;
}
