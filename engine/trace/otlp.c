#include "trace/otlp.h"

#include "base/json.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { SPAN_KIND_INTERNAL = 1, STATUS_CODE_ERROR = 2 };

static void append_id(struct text *line, const char *key, const uint8_t *id, size_t size)
{
    text_format(line, "\"%s\":\"", key);
    for (size_t i = 0; i < size; i++)
        text_append(line, (char[]){"0123456789abcdef"[id[i] >> 4], "0123456789abcdef"[id[i] & 15]},
                    2);
    text_format(line, "\",");
}

static void append_attribute(struct text *line, const bsb_span_attribute *attribute)
{
    text_format(line, "{\"key\":\"%s\",\"value\":{", attribute->key);
    switch (attribute->type) {
    case BSB_VALUE_TEXT:
        text_format(line, "\"stringValue\":");
        json_append_string(line, attribute->text);
        break;
    case BSB_VALUE_INTEGER:
        text_format(line, "\"intValue\":\"%" PRId64 "\"", attribute->integer);
        break;
    case BSB_VALUE_BOOLEAN:
        text_format(line, "\"boolValue\":%s", attribute->integer ? "true" : "false");
        break;
    case BSB_VALUE_REAL:
        text_format(line, "\"doubleValue\":");
        json_append_double(line, attribute->real);
        break;
    }
    text_format(line, "}}");
}

void otlp_write(int fd, const bsb_span *span)
{
    struct text line = {0};
    text_format(&line, "{\"resourceSpans\":[{\"resource\":{\"attributes\":[");
    append_attribute(&line, &(bsb_span_attribute){"service.name", BSB_VALUE_TEXT,
                                                  .text = program_invocation_short_name});
    text_format(&line, "]},\"scopeSpans\":[{\"scope\":{\"name\":\"libbsbstore\",\"version\":"
                       "\"" BSB_VERSION "\"},\"spans\":[{");
    append_id(&line, "traceId", span->trace_id, sizeof span->trace_id);
    append_id(&line, "spanId", span->span_id, sizeof span->span_id);
    if (memcmp(span->parent_id, (uint8_t[8]){0}, sizeof span->parent_id) != 0)
        append_id(&line, "parentSpanId", span->parent_id, sizeof span->parent_id);
    text_format(&line,
                "\"name\":\"%s\",\"kind\":%d,\"startTimeUnixNano\":\"%" PRId64
                "\",\"endTimeUnixNano\":\"%" PRId64 "\",\"attributes\":[",
                span->name, SPAN_KIND_INTERNAL, span->start_ns, span->end_ns);
    for (size_t i = 0; i < span->attribute_count; i++) {
        text_append(&line, ",", i > 0);
        append_attribute(&line, &span->attributes[i]);
    }
    text_format(&line, "]");
    if (span->error) {
        text_format(&line, ",\"status\":{\"code\":%d,\"message\":", STATUS_CODE_ERROR);
        json_append_string(&line, span->error);
        text_format(&line, "}");
    }
    text_format(&line, "}]}]}]}\n");
    POOL_AUTO char *bytes = text_finish(&line);
    if (bytes)
        TEMP_FAILURE_RETRY(write(fd, bytes, line.length));
}
