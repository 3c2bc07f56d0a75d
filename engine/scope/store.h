/* The network file, locked and open. A writer's store is one transaction. */
#pragma once

#include "disk/journal.h"
#include "h5/file.h"
#include "scope/call_state.h"
#include "scope/catalog.h"
#include "scope/hold.h"
#include "scope/touch.h"

struct store {
    struct hold hold;
    struct pager *pager;
    struct h5 h5;
    struct catalog *catalog;
    bsb_state state;
    uint64_t version;           /* of the whole file, as it was found */
    enum journal_state journal; /* as it was found */
    bool changed;
    struct map *touches; /* see touch.h; NULL in a reader */
    bool hands_over; /* a writer whose catalog may come from the scope before, and go to the next */
    struct error doom;
    struct span span;
    struct fork_hook fork_hook;
};

enum store_mode {
    STORE_READ,
    STORE_WRITE,
    STORE_RECOVER, /* also rolls back another host's journal that has no claim */
    STORE_BORROW,  /* reads under the locks that rank 0 holds */
};

struct store *store_open(bsb_engine *engine, enum store_mode mode, const struct span *parent);

/* Frees the store. Only a commit can fail; otherwise the current error is left as it is. */
bool store_close(struct store *store, bool commit);

/* The last commit, which the file has for as long as `writer` is open. Both are called inside the
 * HDF5 mutex. NULL may be closed. */
struct store *store_open_committed(const struct store *writer);
void store_close_committed(struct store *store);

/* For work on a store outside any public call. The caller frees `scratch`. */
struct call call_on_store(struct store *store);

/* Has the next store learn everything from the file. */
void store_forget(bsb_engine *engine);

/* Makes the current error the reason why the transaction cannot be committed. */
void store_doom(struct store *store);
bool store_check_doom(const struct store *store);
