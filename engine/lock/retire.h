/* HDF5 opens a file first, and locks it then. So it can get the lock of a file whose content has
 * gone to another one in between, and what it writes there is lost. */
#pragma once

#include "lock/file_lock.h"

/* Fails with BSB_EINUSE if the file has other hard links, for whose sake it cannot be retired. */
bool retire_is_possible(const struct file_lock *lock);

/* For a file that is still locked. If it has lost its only name, this makes HDF5 refuse to open it.
 * Whoever reads it already goes on, as does this library. */
bool retire(const struct file_lock *lock, uint64_t superblock_offset);
