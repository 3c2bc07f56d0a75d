/* A new HDF5 file that is stored nowhere. It is only the list of what HDF5 has written, so space
 * that is allocated and never written costs nothing. */
#pragma once

#include "h5/library.h"

struct entry {
    uint64_t address, size;
    const char *bytes;
};

/* A block of the pool, which owns the entries. */
struct ledger {
    struct entry *entries; /* a later one covers an earlier one */
    size_t count;
    uint64_t end;       /* the size of the file, once that is closed */
    bool is_incomplete; /* memory ran out */
};

/* The caller closes the result before it frees the ledger. */
hid_t ledger_create(struct ledger *ledger, hid_t creation, hid_t access);

/* Copies what the entry has of bytes [address, address + size). */
void entry_overlay(const struct entry *entry, uint64_t address, uint64_t size, char *bytes);
