/* Chunk ids, and sorted lists of them. */
#pragma once

#include "bsbstore.h"
#include "h5/library.h"

#include <inttypes.h>

#define CHUNK_FORMAT "%" PRIu64

bool chunk_check(bsb_chunk chunk);
bsb_chunk chunk_pack(const int16_t xyz[3]);

/* Whether a name is an id as BSB spells it. It records no error. */
bool chunk_parse(const char *name, size_t length, bsb_chunk *chunk);

/* The chunks that are links of a group, ascending. */
bool chunks_list(void *owner, hid_t parent, const char *path, bsb_chunks *chunks);

/* A caller's filter, sorted and without repeats. */
bool chunks_normalize(void *owner, bsb_chunks filter, bsb_chunks *sorted);
bool chunks_select(const bsb_chunks *sorted_filter, bsb_chunk chunk);

/* A copy that owns itself. */
bsb_chunks *chunks_clone(void *owner, const bsb_chunks *chunks);
