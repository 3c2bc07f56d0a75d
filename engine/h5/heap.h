/* HDF5 keeps all variable-length text in heaps, which have no checksum. One wrong size in a heap
 * makes it loop for ever or read out of bounds, for every object whose text lies there. */
#pragma once

#include "disk/pager.h"

bool heap_begins(const void *bytes, size_t size);

/* For bytes that HDF5 has just read. If they begin a heap, fails with BSB_ECORRUPT unless its
 * entries lie one after the other within it. */
bool heap_check(const struct pager *pager, uint64_t address, size_t size, const void *bytes);
