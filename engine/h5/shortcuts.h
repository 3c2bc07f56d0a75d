/* Six shortcuts rest on more than HDF5 promises:
 *
 * 1. peek.c decodes the headers of groups and datasets from the file's bytes.
 * 2. table_group.c encodes them, in space that it takes behind HDF5's back.
 * 3. patch.c reads, overwrites and frees strings in their heap, whose address it gets from a type
 *    conversion.
 * 4. table.c and table_write.c find and allocate tiles by giving H5Dread_chunk and H5Dwrite_chunk
 *    the driver's one-byte probe as their buffer. An HDF5 that copied would overrun it.
 * 5. amend.c changes headers in place that HDF5 has not read.
 * 6. kept.c leaves the file open in HDF5 between scopes, and stores its end in the superblock.
 *
 * Without them, HDF5's documented calls do the same work, more slowly. */
#pragma once

#include <stdbool.h>

/* Whether the HDF5 in this process is one that they were tested with, and BSB_HDF5_SHORTCUTS is not
 * 0. It goes by the version alone, as trying the probe is not safe. The answer never changes. */
bool shortcuts_allowed(void);
