/* OpenTelemetry spans. They are local to a rank, and cost one test of a flag when tracing is off.
 */
#pragma once

#include "bsbstore.h"

#include <stdatomic.h>

/* A first handler may be set while other threads are in calls. */
struct tracer {
    atomic_bool on;
    bsb_span_handler *_Atomic handler;
    void *user;
    int fd; /* of the BSB_TRACE file, or -1 */
    int rank, size;
};

/* `world_rank` is -1 unless the job has several ranks. */
bool tracer_open(struct tracer *tracer, int rank, int size, int world_rank);
void tracer_close(struct tracer *tracer);
void tracer_set_handler(struct tracer *tracer, bsb_span_handler *handler, void *user);

enum { SPAN_ATTRIBUTES = 8 };

/* A zeroed span is off, and every function ignores it. */
struct span {
    struct tracer *tracer;
    struct live_span *live;
};

/* The span's name is `prefix` and then `name`. Without a parent that is on, it takes the thread's.
 */
void span_start(struct span *span, struct tracer *tracer, const struct span *parent,
                const char *prefix, const char *name);
void span_add(struct span *span, bsb_span_attribute attribute);
/* A span that is not `ok` carries the current error, which it leaves as it is. */
void span_end(struct span *span, bool ok);

/* Makes a span, or NULL, the parent of this thread's spans that have none. Returns the one before,
 * which the caller puts back before its span ends. */
const struct span *span_enclose(const struct span *span);

static inline void span_text(struct span *span, const char *key, const char *text)
{
    if (span->live)
        span_add(span, (bsb_span_attribute){key, BSB_VALUE_TEXT, .text = text});
}

static inline void span_integer(struct span *span, const char *key, int64_t integer)
{
    if (span->live)
        span_add(span, (bsb_span_attribute){key, BSB_VALUE_INTEGER, .integer = integer});
}
