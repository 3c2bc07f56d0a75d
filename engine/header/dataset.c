#include "header/dataset.h"

#include "base/util.h"

#include <assert.h>

enum { ELEMENT_BYTES = 8, MAX_WIDTH = 1 << 16, NODE_HEAD_BYTES = 24, MAX_ENTRY_BYTES = 40 };

static uint64_t chunk_bytes(const struct dataset_header *dataset)
{
    return dataset->chunk_rows * dataset->width * ELEMENT_BYTES;
}

/* ---- Decoding ---- */

struct messages {
    struct cursor space, type, layout;
};

/* False if there is any other message: a filter, external storage, a second link and so on. */
static bool find_messages(const struct header *header, struct messages *found)
{
    *found = (struct messages){0};
    for (size_t i = 0; i < header->count; i++) {
        enum message_kind kind = header->messages[i].kind;
        struct cursor *slot = kind == MESSAGE_DATASPACE  ? &found->space
                              : kind == MESSAGE_DATATYPE ? &found->type
                              : kind == MESSAGE_LAYOUT   ? &found->layout
                                                         : NULL;
        bool harmless = kind == MESSAGE_OLD_FILL || kind == MESSAGE_FILL || kind == MESSAGE_TIME;
        if (slot ? slot->at != NULL : !harmless)
            return false;
        if (slot)
            *slot = header->messages[i].body;
    }
    return true;
}

static bool decode_type(struct cursor type, struct dataset_header *dataset)
{
    dataset->is_float = TAKE_THESE(&type, TYPE_FLOAT64);
    return dataset->is_float || TAKE_THESE(&type, TYPE_INT64);
}

static bool decode_space(const struct header *header, struct cursor space,
                         struct dataset_header *dataset)
{
    bool is_known = TAKE_THESE(&space, "\x02");
    dataset->rank = (unsigned)take(&space, 1);
    bool has_limits = take(&space, 1) & 1;
    bool is_simple = TAKE_THESE(&space, "\x01");
    if (!is_known || !is_simple || dataset->rank < 1 || dataset->rank > 2)
        return false;
    dataset->rows_at = (size_t)(space.at - header->bytes);
    dataset->rows = take(&space, 8);
    dataset->width = dataset->rank == 2 ? take(&space, 8) : 1;
    uint64_t limit = has_limits ? take(&space, 8) : dataset->rows;
    dataset->is_growable = limit == UINT64_MAX;
    return !space.failed && dataset->rows <= min_u64(limit, UINT32_MAX) &&
           dataset->width - 1 < MAX_WIDTH;
}

/* A chunk's key is its size, the filters that it skips, and its corner. */
static bool take_key(struct cursor *node, const struct dataset_header *dataset, size_t chunk)
{
    uint64_t size = take(node, 4);
    uint64_t skipped_filters = take(node, 4);
    uint64_t row = take(node, 8);
    uint64_t column = dataset->rank == 2 ? take(node, 8) : 0;
    uint64_t byte = take(node, 8);
    return size == chunk_bytes(dataset) && !skipped_filters && row == chunk * dataset->chunk_rows &&
           !column && !byte;
}

/* The index must be a single node that lists every chunk, in order and whole. */
static bool decode_index(struct file_space space, struct dataset_header *dataset)
{
    unsigned char bytes[NODE_HEAD_BYTES + (NODE_CHUNKS + 1) * MAX_ENTRY_BYTES];
    size_t count = dataset->chunk_count;
    struct cursor node =
        cursor_load(space, dataset->index, NODE_HEAD_BYTES + (count + 1) * MAX_ENTRY_BYTES, bytes);
    bool is_leaf = TAKE_THESE(&node, "TREE\x01\0");
    uint64_t entries = take(&node, 2);
    uint64_t left_sibling = take(&node, 8);
    uint64_t right_sibling = take(&node, 8);
    if (!is_leaf || entries != count || left_sibling != NO_ADDRESS || right_sibling != NO_ADDRESS ||
        !space_holds(space, 0, count * chunk_bytes(dataset)))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!take_key(&node, dataset, i))
            return false;
        dataset->chunks[i] = take(&node, 8);
        if (!space_holds(space, dataset->chunks[i], chunk_bytes(dataset)))
            return false;
    }
    /* HDF5 does not look for a chunk beyond the last key. */
    take_bytes(&node, 8);
    return take(&node, 8) >= (count - 1) * dataset->chunk_rows && !node.failed;
}

static bool decode_contiguous(struct file_space space, struct cursor layout,
                              struct dataset_header *dataset)
{
    dataset->chunk_rows = dataset->rows;
    dataset->chunk_count = 1;
    dataset->chunks[0] = take(&layout, 8);
    uint64_t size = take(&layout, 8);
    return size && size == chunk_bytes(dataset) && space_holds(space, dataset->chunks[0], size);
}

static bool decode_chunked(struct file_space space, struct cursor layout,
                           struct dataset_header *dataset)
{
    uint64_t dimensions = take(&layout, 1);
    dataset->index = take(&layout, 8);
    dataset->chunk_rows = take(&layout, 4);
    uint64_t chunk_width = dataset->rank == 2 ? take(&layout, 4) : 1;
    uint64_t element_bytes = take(&layout, 4);
    if (dimensions != dataset->rank + 1 || element_bytes != ELEMENT_BYTES || !dataset->chunk_rows ||
        chunk_width != dataset->width)
        return false;
    dataset->chunk_count = divide_up(dataset->rows, dataset->chunk_rows);
    if (!dataset->chunk_count)
        return dataset->index == NO_ADDRESS;
    return dataset->chunk_count <= NODE_CHUNKS && decode_index(space, dataset);
}

bool dataset_header_decode(struct file_space space, const struct header *header,
                           struct dataset_header *dataset)
{
    struct messages messages;
    if (!find_messages(header, &messages) || !decode_type(messages.type, dataset) ||
        !decode_space(header, messages.space, dataset))
        return false;
    dataset->is_chunked = TAKE_THESE(&messages.layout, "\x03\x02");
    if (dataset->is_chunked)
        return decode_chunked(space, messages.layout, dataset);
    return TAKE_THESE(&messages.layout, "\x03\x01") &&
           decode_contiguous(space, messages.layout, dataset);
}

/* ---- Encoding ---- */

/* After the last chunk comes a key with the far corner of that. */
static void put_key(struct encoder *encoder, const struct dataset_header *dataset, size_t chunk)
{
    bool last = chunk == dataset->chunk_count;
    put(encoder, last ? 0 : chunk_bytes(dataset), 4);
    put(encoder, 0, 4);
    put(encoder, chunk * dataset->chunk_rows, 8);
    if (dataset->rank == 2)
        put(encoder, last ? dataset->width : 0, 8);
    put(encoder, last ? ELEMENT_BYTES : 0, 8);
}

/* The used part of the node. */
static void put_index(struct encoder *encoder, const struct dataset_header *dataset)
{
    assert(dataset->chunk_count <= NODE_CHUNKS);
    PUT_THESE(encoder, "TREE\x01\0");
    put(encoder, dataset->chunk_count, 2);
    put(encoder, NO_ADDRESS, 8); /* its siblings */
    put(encoder, NO_ADDRESS, 8);
    for (size_t i = 0; i < dataset->chunk_count; i++) {
        put_key(encoder, dataset, i);
        put(encoder, dataset->chunks[i], 8);
    }
    put_key(encoder, dataset, dataset->chunk_count);
}

static uint64_t put_node(struct encoder *encoder, const struct dataset_header *dataset)
{
    size_t start = encoder->size;
    size_t key_bytes = 8 + 8 * ((size_t)dataset->rank + 1);
    put_index(encoder, dataset);
    put_zeros(encoder, (NODE_CHUNKS - dataset->chunk_count) * (key_bytes + 8));
    return encoder->address + start;
}

static void put_extent(struct encoder *encoder, const struct dataset_header *dataset, uint64_t rows,
                       size_t size)
{
    put(encoder, rows, size);
    if (dataset->rank == 2)
        put(encoder, dataset->width, size);
}

uint64_t dataset_header_encode(struct encoder *encoder, const struct dataset_header *dataset)
{
    uint64_t index = dataset->chunk_count ? put_node(encoder, dataset) : NO_ADDRESS;
    header_begin(encoder, 0);
    message_begin(encoder, MESSAGE_DATASPACE, 0);
    put(encoder, 2, 1);
    put(encoder, dataset->rank, 1);
    PUT_THESE(encoder, "\x01\x01"); /* it has limits, and is simple */
    put_extent(encoder, dataset, dataset->rows, 8);
    put_extent(encoder, dataset, UINT64_MAX, 8);
    message_begin(encoder, MESSAGE_DATATYPE, MESSAGE_IS_CONSTANT);
    if (dataset->is_float)
        PUT_THESE(encoder, TYPE_FLOAT64);
    else
        PUT_THESE(encoder, TYPE_INT64);
    message_begin(encoder, MESSAGE_FILL, MESSAGE_IS_CONSTANT);
    PUT_THESE(encoder, "\x03\x0b"); /* chunks are allocated one by one, with no fill value */
    message_begin(encoder, MESSAGE_LAYOUT, 0);
    PUT_THESE(encoder, "\x03\x02");
    put(encoder, dataset->rank + 1, 1);
    put(encoder, index, 8);
    put_extent(encoder, dataset, dataset->chunk_rows, 4);
    put(encoder, ELEMENT_BYTES, 4);
    return header_end(encoder);
}

void dataset_header_update(struct file_space space, const struct header *header,
                           const struct dataset_header *dataset)
{
    assert(header->block_count == 1 && dataset->is_chunked && dataset->index != NO_ADDRESS);
    struct encoder encoder;
    uint64_t old_rows = take(&(struct cursor){header->bytes + dataset->rows_at, 8, false}, 8);
    if (dataset->chunk_count != divide_up(old_rows, dataset->chunk_rows)) {
        encoder_start(&encoder, dataset->index);
        put_index(&encoder, dataset);
        encoder_store(&encoder, space);
    }
    encoder_start(&encoder, header->blocks[0].start);
    put_bytes(&encoder, header->bytes, header->size - CHECKSUM_BYTES);
    memcpy(encoder.bytes + dataset->rows_at, &dataset->rows, sizeof dataset->rows);
    put_checksum(&encoder, 0);
    encoder_store(&encoder, space);
}
