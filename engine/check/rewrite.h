/* Copies all that one HDF5 file holds to another, without leaked space or padding. */
#pragma once

#include "h5/file.h"

/* `to` is new. Fails with BSB_ELIMIT for what cannot be carried over, so nothing is ever lost. */
bool rewrite(struct h5 *from, struct h5 *to, bool compress, const bsb_observer *observer);
