/* Any range of a content's bytes, or all of them in order. */
#include "base/hash.h"
#include "view/content.h"

#include <inttypes.h>

enum { SEGMENT_ROWS = 4096, SEGMENT_BYTES = 1 << 20 };

size_t segment_rows(const struct source *source)
{
    size_t rows = MAX(SEGMENT_BYTES / MAX(source->row_bytes, 1), 1);
    return source->print ? MIN(rows, SEGMENT_ROWS) : rows;
}

uint64_t segment_count(const struct source *source)
{
    return (source->rows + segment_rows(source) - 1) / segment_rows(source);
}

struct rows {
    void *bytes;
    uint64_t first;
    size_t count;
};

static bool load_segment(struct content *content, uint64_t index, struct rows *rows)
{
    size_t step = segment_rows(&content->source);
    rows->first = index * step;
    rows->count = MIN(step, content->source.rows - rows->first);
    return content_load(content, rows->first, rows->count, rows->bytes);
}

static uint64_t hash_rows(const struct content *content, const struct rows *rows)
{
    return hash_bytes(0, rows->bytes, rows->count * content->source.row_bytes);
}

static bool print_rows(const struct content *content, const struct rows *rows, GString *out)
{
    g_string_truncate(out, 0);
    return content->source.print(content->source.state, rows->bytes, rows->first, rows->count, out);
}

/* Two versions that have the same rows in a segment need not print them alike. */
static char *text_key(const struct content *content, uint64_t index, uint64_t hash)
{
    return g_strdup_printf("%" PRIx64 " %" PRIx64 " %" PRIu64, content->version, hash, index);
}

/* A counted box of exactly the text's length. */
static char *keep_text(struct content *content, uint64_t index, const struct rows *rows)
{
    g_autoptr(GString) out = g_string_sized_new(rows->count * content->source.row_bytes);
    if (!print_rows(content, rows, out))
        return NULL;
    char *text = g_atomic_rc_box_dup(out->len, out->str);
    g_autofree char *key = text_key(content, index, content->segments[index].hash);
    cache_put(content->view->texts, key, text, out->len, g_atomic_rc_box_release);
    return text;
}

bool segment_measure(struct content *content, uint64_t index, void *bytes)
{
    struct segment *segment = &content->segments[index];
    struct rows rows = {.bytes = bytes};
    segment->generation = content->generation;
    if (!load_segment(content, index, &rows))
        return false;
    segment->hash = hash_rows(content, &rows);
    if (content->source.measure) {
        segment->end = content->source.measure(bytes, rows.count);
        return true;
    }
    char *text = keep_text(content, index, &rows);
    if (!text)
        return false;
    segment->end = g_atomic_rc_box_get_size(text);
    g_atomic_rc_box_release(text);
    return true;
}

static char *segment_text(struct content *content, uint64_t index)
{
    const struct source *source = &content->source;
    struct segment *segment = &content->segments[index];
    g_autofree char *key = text_key(content, index, segment->hash);
    uint64_t generation = content->generation;
    char *text = segment->generation == generation ? cache_get(content->view->texts, key) : NULL;
    if (text)
        return text;
    g_autofree void *bytes = allocate(segment_rows(source), source->row_bytes);
    struct rows rows = {.bytes = bytes};
    if (!bytes || !load_segment(content, index, &rows))
        return NULL;
    if (hash_rows(content, &rows) != segment->hash) {
        content->view->spoiled_count++;
        content->spoiled = true;
        failure_set(ESTALE, "it has changed since its size was found");
        return NULL;
    }
    segment->generation = generation;
    text = cache_get(content->view->texts, key);
    return text ? text : keep_text(content, index, &rows);
}

static bool read_text(struct content *content, uint64_t offset, size_t size, char *bytes)
{
    const struct segment *segments = content->segments;
    uint64_t index = 0;
    for (uint64_t end = segment_count(&content->source) - 1; index < end;) {
        uint64_t middle = index + (end - index) / 2;
        if (segments[middle].end <= offset)
            index = middle + 1;
        else
            end = middle;
    }
    for (; size; index++) {
        char *text = segment_text(content, index);
        if (!text)
            return false;
        size_t part = MIN(size, segments[index].end - offset);
        memcpy(bytes, text + (offset - (index ? segments[index - 1].end : 0)), part);
        g_atomic_rc_box_release(text);
        bytes += part;
        offset += part;
        size -= part;
    }
    return true;
}

static bool read_binary(struct content *content, uint64_t offset, size_t size, char *bytes)
{
    size_t row_bytes = content->source.row_bytes;
    size_t skip = offset % row_bytes;
    size_t count = (skip + size + row_bytes - 1) / row_bytes;
    if (row_bytes == 1)
        return content_load(content, offset, size, bytes);
    g_autofree char *rows = allocate(count, row_bytes);
    if (!rows || !content_load(content, offset / row_bytes, count, rows))
        return false;
    memcpy(bytes, rows + skip, size);
    return true;
}

bool content_read(struct content *content, uint64_t offset, size_t size, char *bytes)
{
    const GString *head = content->source.head;
    size_t part = offset < head->len ? MIN(size, head->len - offset) : 0;
    if (part)
        memcpy(bytes, head->str + offset, part);
    return part == size || (content->source.print ? read_text : read_binary)(
                               content, offset + part - head->len, size - part, bytes + part);
}

bool content_stream(struct content *content, sink_fn *sink, void *user)
{
    const struct source *source = &content->source;
    if ((source->render && !content_find_size(content, true)) ||
        !sink(source->head->str, source->head->len, user))
        return false;
    g_autofree void *bytes = allocate(MIN(segment_rows(source), source->rows), source->row_bytes);
    g_autoptr(GString) text = g_string_new(NULL);
    struct rows rows = {.bytes = bytes};
    bool ok = bytes;
    for (uint64_t index = 0; ok && index < segment_count(source); index++)
        ok = load_segment(content, index, &rows) &&
             (source->print ? print_rows(content, &rows, text) && sink(text->str, text->len, user)
                            : sink(bytes, rows.count * source->row_bytes, user));
    return ok;
}
