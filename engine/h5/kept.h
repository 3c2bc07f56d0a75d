/* HDF5's open file between two scopes. Opening and closing it, and reading the same headers again,
 * would be a third of a small commit. It has no pager then, and so no descriptor and no lock. */
#pragma once

#include "h5/file.h"

/* All zero while it holds none. It must stay where it is. */
struct kept_file {
    hid_t id;
    struct device device;
};

/* As h5_close, but a file that was opened for writing may stay open in `kept`. It is then of use
 * only for as long as the file on disk is as the pager has it now. */
bool h5_keep(struct h5 *h5, struct kept_file *kept);

/* In place of opening the file. False if none is kept. */
bool h5_take_kept(struct h5 *h5, struct kept_file *kept, struct pager *pager, bool writable);

/* Writes nothing. Call it outside the HDF5 mutex. */
void kept_file_close(struct kept_file *kept);
