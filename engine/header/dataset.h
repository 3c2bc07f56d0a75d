/* The header of an unfiltered dataset of int64 or float64 in one or two dimensions. It lies in one
 * piece, or in chunks of whole rows that a single node of a B-tree lists. */
#pragma once

#include "header/decode.h"
#include "header/encode.h"

enum { NODE_CHUNKS = 64 };
/* The most that dataset_header_encode puts. */
enum { MAX_ENCODED_DATASET_BYTES = 3000 };

struct dataset_header {
    bool is_float, is_growable, is_chunked;
    unsigned rank;
    uint64_t rows, width;
    uint64_t chunk_rows; /* all rows, unless it is chunked */
    size_t chunk_count;
    uint64_t chunks[NODE_CHUNKS]; /* their addresses */
    /* Where the decoder has found the B-tree, and the number of rows within the header. */
    uint64_t index;
    size_t rows_at;
};

bool dataset_header_decode(struct file_space space, const struct header *header,
                           struct dataset_header *dataset);
/* For one that is growable and chunked. Puts its B-tree too, and gives the header's address. */
uint64_t dataset_header_encode(struct encoder *encoder, const struct dataset_header *dataset);

/* Stores the rows and chunks of a decoded dataset, which had some chunks and a header of one block.
 */
void dataset_header_update(struct file_space space, const struct header *header,
                           const struct dataset_header *dataset);
