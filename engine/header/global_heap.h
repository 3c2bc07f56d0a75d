/* HDF5 keeps all variable-length text in heaps, which have no checksum. One wrong size in a heap
 * makes it loop for ever or read out of bounds, for every object whose text lies there. */
#pragma once

#include "disk/pager.h"

bool heap_begins(const void *bytes, size_t size);

/* For bytes that HDF5 has just read. If they begin a heap, fails with BSB_ECORRUPT unless its
 * entries lie one after the other within it. */
bool heap_check(const struct pager *pager, uint64_t address, size_t size, const void *bytes);

/* How an attribute or a dataset holds a string, if addresses and lengths have 8 bytes. */
struct __attribute__((packed)) heap_reference {
    uint32_t length;
    uint64_t collection;
    uint32_t index;
};

/* Gives the place of the string's bytes in the file. */
bool heap_locate(const struct pager *pager, struct heap_reference reference, uint64_t *place);
