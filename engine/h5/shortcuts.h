/* Three shortcuts rest on more than HDF5 promises:
 *
 * 1. The tables and small groups have header/ decode, encode and update the headers that are ours
 *    by the rule in state.h, in space that they take behind HDF5's back.
 * 2. driver.c and table_write.c find and allocate tiles by giving H5Dread_chunk and H5Dwrite_chunk
 *    the driver's one-byte probe as their buffer. An HDF5 that copied would overrun it.
 * 3. patch.c overwrites and frees strings in their heap, whose address it gets from a type
 *    conversion.
 *
 * Without them, HDF5's documented calls do the same work, more slowly. */
#pragma once

#include <stdbool.h>

/* Whether the HDF5 in this process is one that they were tested with, and BSB_HDF5_SHORTCUTS is not
 * 0. It goes by the version alone, as trying the probe is not safe. The answer never changes. */
bool shortcuts_allowed(void);
