/* The rollback journal, NETWORK-journal, which makes a commit atomic. See docs/atomic-commit.md. */
#pragma once

#include "disk/pager.h"

/* Beside the real file, so that every symbolic link to it finds the same journal. */
char *journal_path(void *owner, const char *path);

enum journal_state {
    JOURNAL_NONE,    /* the file is whole */
    JOURNAL_OURS,    /* a commit on this host was cut short */
    JOURNAL_FOREIGN, /* a commit on another host was cut short, or is still going on */
};

/* If the file is half committed, makes a pager from pager_load show what it was before. Changes
 * nothing. */
bool journal_attach(struct pager *pager, enum journal_state *state);

/* Puts the file back as an attached journal has it. The pager then shows the bare file. */
bool journal_roll_back(struct pager *pager, bool sync);

/* Writes the held pages, all or none. The pager is spent afterwards. Fails with BSB_EBUSY if
 * another program has changed the file's length or superblock, or the guard objects. */
bool journal_commit(struct pager *pager, bool sync);

/* Drops what a writer has put past the old end or in vacant pages, unless the file is no longer its
 * own. */
void journal_abort(struct pager *pager);

/* Whether a writer has left a journal, and so may not have erased all that it has removed. */
bool journal_is_left(const char *path);
/* For a writer that has written nothing yet: erases the vacant pages, syncs, and forgets them. */
bool journal_erase_vacant(struct pager *pager);

/* Removes the journal of the network at `path`, if there is one. Its file must not need it. */
bool journal_discard(const char *path);
