/* Opening and closing an HDF5 file. */
#pragma once

#include "h5/state.h"

/* The structure must stay where it is until h5_close. For a writer this cuts off the tail that a
 * killed writer left, erases what that had removed, and tells the pager where the file really ends.
 */
bool h5_open(struct h5 *h5, struct pager *pager, enum access access);

/* The same for a reader that may find all it needs in its catalog: HDF5 opens the file only once
 * h5_file asks for it. */
void h5_open_later(struct h5 *h5, struct pager *pager);

/* Makes a file into which H5Ocopy can copy any object of `model`: its addresses are as wide, and
 * objects may be of any version. The superblock is the oldest, and new objects are as usual. */
bool h5_create_like(struct h5 *h5, struct pager *pager, struct h5 *model);

/* Has HDF5 give back the headers that it owns, by closing and opening the file. It does nothing
 * where that is not safe. If it fails, the scope is lost. */
bool h5_reopen(struct h5 *h5);

/* Afterwards a writer's pager holds the whole new file. */
bool h5_close(struct h5 *h5);
/* The same for a writer whose changes are to be committed. */
bool h5_close_to_commit(struct h5 *h5);
