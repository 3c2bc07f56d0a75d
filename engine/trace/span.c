#include "trace/span.h"

#include "base/error.h"
#include "base/pool.h"
#include "base/util.h"
#include "disk/io.h"
#include "trace/otlp.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct live_span {
    bsb_span data;
    bsb_span_attribute attributes[SPAN_ATTRIBUTES];
};

struct parent {
    bool known;
    uint8_t trace_id[16], span_id[8];
};

static _Thread_local struct parent callers;
static _Thread_local const struct span *enclosing;

static bool parse_id(const char *hex, uint8_t *id, size_t size)
{
    bool nonzero = false;
    for (size_t i = 0; i < size; i++, hex += 2) {
        id[i] = (uint8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
        nonzero |= id[i] != 0;
    }
    return nonzero;
}

/* Versions after 00 may add fields, and ff is no version. */
static struct parent parse_parent(const char *text)
{
    static const char pattern[] = "vv-tttttttttttttttttttttttttttttttt-ssssssssssssssss-ff";
    struct parent parent = {0};
    for (size_t i = 0; pattern[i]; i++)
        if (!text || !text[i] || !strchr(pattern[i] == '-' ? "-" : "0123456789abcdef", text[i]))
            return parent;
    char next = text[strlen(pattern)];
    parent.known =
        (!next || (next == '-' && strncmp(text, "00", 2) != 0)) && strncmp(text, "ff", 2) != 0 &&
        parse_id(text + strcspn(pattern, "t"), parent.trace_id, sizeof parent.trace_id) &&
        parse_id(text + strcspn(pattern, "s"), parent.span_id, sizeof parent.span_id);
    return parent;
}

bsb_status bsb_trace_set_parent(const char *traceparent)
{
    struct parent parent = parse_parent(traceparent);
    if (traceparent && !parent.known)
        return error_report(fail(BSB_EINVAL, "'%s' is not a W3C traceparent", traceparent), NULL);
    callers = parent;
    return BSB_OK;
}

const struct span *span_enclose(const struct span *span)
{
    const struct span *outer = enclosing;
    enclosing = span;
    return outer;
}

bool tracer_open(struct tracer *tracer, int rank, int size, int world_rank)
{
    *tracer = (struct tracer){.fd = -1, .rank = rank, .size = size};
    const char *file = getenv("BSB_TRACE");
    if (!file || !*file)
        return true;
    POOL_AUTO char *name =
        world_rank < 0 ? pool_text(NULL, file) : pool_format(NULL, "%s.%d", file, world_rank);
    if (!name)
        return false;
    /* It names the sets and the stored files of every network that the program opens. */
    tracer->fd = open(name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    tracer->on = tracer->fd >= 0;
    return tracer->on || fail(BSB_EINVAL, "cannot open BSB_TRACE=%s: %s", name, strerror(errno));
}

void tracer_close(struct tracer *tracer)
{
    io_cleanup(&tracer->fd);
}

void tracer_set_handler(struct tracer *tracer, bsb_span_handler *handler, void *user)
{
    tracer->user = user;
    tracer->handler = handler;
    tracer->on = handler || tracer->fd >= 0;
}

static void choose_ids(bsb_span *span, const struct span *parent)
{
    struct parent outer = callers;
    getentropy(span->span_id, sizeof span->span_id);
    if (!parent || !parent->live)
        parent = enclosing;
    if (parent && parent->live) {
        memcpy(span->trace_id, parent->live->data.trace_id, sizeof span->trace_id);
        memcpy(span->parent_id, parent->live->data.span_id, sizeof span->parent_id);
    } else if (outer.known || (outer = parse_parent(getenv("TRACEPARENT"))).known) {
        memcpy(span->trace_id, outer.trace_id, sizeof span->trace_id);
        memcpy(span->parent_id, outer.span_id, sizeof span->parent_id);
    } else {
        getentropy(span->trace_id, sizeof span->trace_id);
    }
}

void span_start(struct span *span, struct tracer *tracer, const struct span *parent,
                const char *prefix, const char *name)
{
    *span = (struct span){tracer, tracer->on ? pool_new(NULL, struct live_span) : NULL};
    if (!span->live)
        return;
    bsb_span *data = &span->live->data;
    data->name = pool_format(span->live, "%s%s", prefix, name);
    data->attributes = span->live->attributes;
    data->start_ns = clock_ns(CLOCK_REALTIME);
    choose_ids(data, parent);
    span_integer(span, "mpi.rank", tracer->rank);
    span_integer(span, "mpi.size", tracer->size);
}

void span_add(struct span *span, bsb_span_attribute attribute)
{
    struct live_span *live = span->live;
    if (!live || live->data.attribute_count == SPAN_ATTRIBUTES)
        return;
    if (attribute.text)
        attribute.text = pool_text(live, attribute.text);
    if (attribute.text || attribute.type != BSB_VALUE_TEXT)
        live->attributes[live->data.attribute_count++] = attribute;
}

void span_end(struct span *span, bool ok)
{
    if (!span->live)
        return;
    struct error error = *error_current();
    bsb_span *data = &span->live->data;
    data->end_ns = clock_ns(CLOCK_REALTIME);
    data->error = ok ? NULL : error.message;
    bsb_span_handler *handler = span->tracer->handler;
    if (data->name && handler)
        handler(data, span->tracer->user);
    if (data->name && span->tracer->fd >= 0)
        otlp_write(span->tracer->fd, data);
    pool_free(span->live);
    span->live = NULL;
    *error_current() = error;
}
