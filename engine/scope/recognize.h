#pragma once

#include "h5/library.h"

/* Whether it is in the format of simulation results. */
bool is_nix(hid_t file);

/* Whether an open HDF5 file is a network that we read. Otherwise the error says what it is. */
bool recognize(hid_t file);

/* Whether it is a repository of morphologies, which BSB opens although it has no other groups. */
bool holds_only_morphologies(hid_t file);
