/* Any dataset as a range of bytes, which is made one segment at a time. */
#pragma once

#include "h5/file.h"
#include "inspect/values.h"

struct dataset {
    bsb_object object;
    const char *path;
    struct extent extent;
    bool rendered;          /* the content is text that is made from the values, not their bytes */
    uint64_t element_bytes; /* as stored, or in memory where they have parts in the heap */
    uint64_t tile_bytes;    /* 0 unless it is chunked */
    uint64_t heap_bytes;
    uint64_t address; /* of content that lies in one piece in the file; otherwise 0 */
    uint64_t segment_elements;
    size_t segment_count;
    uint64_t *offsets; /* where each segment begins, if they differ in length */
};

/* Reads no value. So `heap_bytes` is unknown, as is the size of JSON and of a variable string. */
struct dataset *dataset_describe(void *owner, struct h5 *h5, const char *path, hid_t id);
/* Finds those, in one pass. */
bool dataset_measure(struct dataset *dataset, hid_t id);

/* Fails if the values are elsewhere, or if reading them would cost out of all proportion. */
bool dataset_check_readable(const struct dataset *dataset);

struct segment {
    uint64_t offset;
    size_t size;
    char *bytes;
};

/* The part of a measured dataset's content that holds the byte at `offset`. */
bool dataset_segment(void *owner, const struct dataset *dataset, hid_t id, uint64_t offset,
                     struct segment *segment);

/* Moves elements [first, first + count), counted in C order. */
bool elements_transfer(hid_t id, bool write, hid_t type, const struct extent *extent,
                       uint64_t first, uint64_t count, void *values);
/* Frees what a read has allocated for variable parts. */
void elements_reclaim(hid_t type, uint64_t count, void *values);
