/* Any range of a content's bytes, or all of them in order. */
#include "base/hash.h"
#include "view/content.h"
#include "view/extent.h"

#include <inttypes.h>

enum { SEGMENT_ROWS = 8192, SEGMENT_BYTES = 1 << 20, SHORT_BYTES = 8 << 20 };
/* The text of so many bytes of rows is mostly shorter than a request, so few requests share it. A
 * short table is cut finer, so that threads can share it out. */
enum { PRINTED_SEGMENT_BYTES = 384 << 10, SHORT_SEGMENT_BYTES = 192 << 10 };

static bool is_short(const struct extent *extent)
{
    return extent->rows.count * extent->rows.row_bytes <= SHORT_BYTES;
}

size_t segment_rows(const struct extent *extent)
{
    size_t bytes = !extent->rows.print ? SEGMENT_BYTES
                   : is_short(extent)  ? SHORT_SEGMENT_BYTES
                                       : PRINTED_SEGMENT_BYTES;
    size_t rows = MAX(bytes / MAX(extent->rows.row_bytes, 1), 1);
    return extent->rows.print ? MIN(rows, SEGMENT_ROWS) : rows;
}

uint64_t segment_count(const struct extent *extent)
{
    return (extent->rows.count + segment_rows(extent) - 1) / segment_rows(extent);
}

void *segment_allocate(const struct extent *extent)
{
    size_t bytes = MIN(segment_rows(extent), extent->rows.count) * extent->rows.row_bytes;
    void *rows = g_try_malloc(bytes);
    if (!rows)
        failure_set(ENOMEM, "out of memory for %zu bytes of rows", bytes);
    return rows;
}

/* The rows of one segment, in memory. */
struct batch {
    struct content *content;
    const struct extent *extent;
    void *bytes;
    uint64_t index;
    size_t count;
};

static bool load_batch(struct batch *batch, uint64_t index)
{
    size_t step = segment_rows(batch->extent);
    batch->index = index;
    batch->count = MIN(step, batch->extent->rows.count - index * step);
    return extent_load(batch->content, batch->extent, index * step, batch->count, batch->bytes);
}

static size_t batch_bytes(const struct batch *batch)
{
    return batch->count * batch->extent->rows.row_bytes;
}

static uint64_t batch_first(const struct batch *batch)
{
    return batch->extent->rows.first + batch->index * segment_rows(batch->extent);
}

static bool print_batch(const struct batch *batch, GString *out)
{
    const struct rows *rows = &batch->extent->rows;
    g_string_truncate(out, 0);
    return rows->print(rows->data, batch->bytes, batch_first(batch), batch->count, out);
}

/* Two versions that have the same rows in a segment need not print them alike. */
static char *text_key(const struct content *content, const struct extent *extent, uint64_t index)
{
    return g_strdup_printf("%" PRIx64 " %" PRIx64 " %td %" PRIu64, content->version,
                           extent->segments[index].hash, extent - extents_of(content), index);
}

/* A printed segment. Counted. */
struct text {
    char *key;
    GString *printed;
    _Atomic size_t served;
};

static void text_clear(void *box)
{
    struct text *text = box;
    g_free(text->key);
    g_string_free(text->printed, true);
}

static void text_unref(void *box)
{
    g_atomic_rc_box_release_full(box, text_clear);
}

/* Takes over `printed`. */
static struct text *keep_text(const struct batch *batch, GString *printed)
{
    struct text *text = g_atomic_rc_box_new(struct text);
    *text =
        (struct text){text_key(batch->content, batch->extent, batch->index), .printed = printed};
    cache_put(batch->content->view->texts, text->key, text, printed->allocated_len, text_unref);
    return text;
}

/* Only a short text is kept for its reader. A long one would push its own start out of the cache.
 */
bool segment_measure(struct content *content, struct extent *extent, uint64_t index, void *rows,
                     GString *scratch)
{
    struct segment *segment = &extent->segments[index];
    struct batch batch = {content, extent, .bytes = rows};
    segment->generation = content->generation;
    if (!load_batch(&batch, index))
        return false;
    segment->hash = hash_bytes(0, rows, batch_bytes(&batch));
    if (extent->rows.measure && !is_short(extent))
        return extent->rows.measure(extent->rows.data, rows, batch_first(&batch), batch.count,
                                    &segment->end);
    if (!print_batch(&batch, scratch))
        return false;
    segment->end = scratch->len;
    if (is_short(extent))
        text_unref(keep_text(&batch, g_string_new_len(scratch->str, (gssize)scratch->len)));
    return true;
}

static uint64_t segment_start(const struct extent *extent, uint64_t index)
{
    return index ? extent->segments[index - 1].end : 0;
}

static void *note_overwritten(struct content *content)
{
    content->view->overwrites_seen++;
    content->overwritten = true;
    failure_set(ESTALE, "it has changed since its size was found");
    return NULL;
}

static struct text *segment_text(struct content *content, const struct extent *extent,
                                 uint64_t index)
{
    struct segment *segment = &extent->segments[index];
    g_autofree char *key = text_key(content, extent, index);
    uint64_t generation = content->generation;
    struct text *text =
        segment->generation == generation ? cache_get(content->view->texts, key) : NULL;
    if (text)
        return text;
    g_autofree void *bytes = segment_allocate(extent);
    struct batch batch = {content, extent, .bytes = bytes};
    if (!bytes || !load_batch(&batch, index))
        return NULL;
    bool is_same = segment->generation == generation && content->generation == generation;
    if (!is_same && hash_bytes(0, bytes, batch_bytes(&batch)) != segment->hash)
        return note_overwritten(content);
    segment->generation = generation;
    if ((text = cache_get(content->view->texts, key)))
        return text;
    uint64_t size = segment->end - segment_start(extent, index);
    g_autoptr(GString) printed = g_string_sized_new(size);
    if (!print_batch(&batch, printed))
        return NULL;
    return printed->len == size ? keep_text(&batch, g_steal_pointer(&printed))
                                : note_overwritten(content);
}

/* Of `count` ascending numbers that lie `stride` bytes apart, how many are at most `offset`. */
static size_t count_up_to(const uint64_t *first, size_t count, size_t stride, uint64_t offset)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)first + middle * stride) <= offset)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* From the end, since the request before may be printing the first segment right now. */
static bool read_text(struct content *content, const struct extent *extent, uint64_t offset,
                      size_t size, char *bytes)
{
    const struct segment *segments = extent->segments;
    /* One scope for all its loads, in which the file goes stale even if its text is at hand. */
    SCOPE(scope);
    if (!content_enter(content, &scope))
        return false;
    for (uint64_t end = offset + size; end > offset;) {
        uint64_t index =
            count_up_to(&segments->end, segment_count(extent), sizeof *segments, end - 1);
        struct text *text = segment_text(content, extent, index);
        if (!text)
            return false;
        uint64_t start = MAX(offset, segment_start(extent, index));
        memcpy(bytes + (start - offset),
               text->printed->str + (start - segment_start(extent, index)), end - start);
        /* Few read it twice, and the next segment is printed sooner into memory that is warm. */
        text->served += end - start;
        if (text->served >= text->printed->len)
            cache_remove(content->view->texts, text->key);
        text_unref(text);
        end = start;
    }
    return true;
}

static bool read_binary(struct content *content, const struct extent *extent, uint64_t offset,
                        size_t size, char *bytes)
{
    size_t row_bytes = extent->rows.row_bytes;
    size_t skip = offset % row_bytes;
    size_t count = (skip + size + row_bytes - 1) / row_bytes;
    /* Whole rows go straight to the caller, if its buffer is aligned for their numbers. */
    if (!skip && size % row_bytes == 0 && (uintptr_t)bytes % MIN(row_bytes, sizeof(double)) == 0)
        return extent_load(content, extent, offset / row_bytes, count, bytes);
    g_autofree char *rows = allocate(count, row_bytes);
    if (!rows || !extent_load(content, extent, offset / row_bytes, count, rows))
        return false;
    memcpy(bytes, rows + skip, size);
    return true;
}

bool content_read(struct content *content, uint64_t offset, size_t size, char *bytes)
{
    const struct extent *all = extents_of(content);
    for (size_t after = count_up_to(&all->start, content->source.extents->len, sizeof *all, offset);
         size; after++) {
        const struct extent *extent = &all[after - 1];
        uint64_t within = offset - extent->start;
        size_t part = MIN(size, extent->size - within);
        if (extent->bytes)
            memcpy(bytes, extent->bytes->str + within, part);
        else if (!(extent->rows.print ? read_text : read_binary)(content, extent, within, part,
                                                                 bytes))
            return false;
        bytes += part;
        offset += part;
        size -= part;
    }
    return true;
}

static bool stream_rows(struct content *content, const struct extent *extent, sink_fn *sink,
                        void *user)
{
    g_autofree void *bytes = segment_allocate(extent);
    g_autoptr(GString) text = g_string_new(NULL);
    struct batch batch = {content, extent, .bytes = bytes};
    bool ok = bytes;
    for (uint64_t index = 0; ok && index < segment_count(extent); index++)
        ok = load_batch(&batch, index) &&
             (extent->rows.print ? print_batch(&batch, text) && sink(text->str, text->len, user)
                                 : sink(bytes, batch_bytes(&batch), user));
    return ok;
}

bool content_stream(struct content *content, sink_fn *sink, void *user)
{
    extents_each (extent, content)
        if (!(extent->bytes ? sink(extent->bytes->str, extent->bytes->len, user)
                            : stream_rows(content, extent, sink, user)))
            return false;
    return true;
}
