/* Bytes from one rank to another, in pieces of a bounded size. A receiver that fails can still take
 * the rest, so the sender is never left waiting. A rank can also fill a stream and then read it. */
#pragma once

#include "lock/ranks.h"

enum { STREAM_PIECE_BYTES = 1 << 20 };

struct stream {
    struct ranks *ranks;
    int peer;
    char *buffer;
    size_t filled, taken;
    bool ended, failed;
};

/* `ranks` may be NULL. One stream serves any number of exchanges, one after the other. */
bool stream_init(struct stream *stream, void *owner, struct ranks *ranks);
void stream_begin(struct stream *stream, int peer);

/* stream_finish reports the first failure of these. */
void stream_put(struct stream *stream, const void *bytes, size_t size);
void stream_put_number(struct stream *stream, uint64_t number);
void stream_put_text(struct stream *stream, const char *text);
bool stream_finish(struct stream *stream);

bool stream_get(struct stream *stream, void *bytes, size_t size);
/* A new array of the next `count` items. */
void *stream_get_array(struct stream *stream, void *owner, size_t count, size_t size);
char *stream_get_text(struct stream *stream, void *owner);
/* Takes what is left. The receiver always ends with this. */
bool stream_drain(struct stream *stream);
