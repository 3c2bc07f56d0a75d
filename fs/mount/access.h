/* Who may do what in a mount that other users can enter. The kernel judges by the owner and the
 * mode that it is shown, so those are the network file's own. */
#pragma once

#include "mount/mount.h"

#include <sys/stat.h>

/* Does nothing without allow_other. */
void access_apply(struct mount *mount, bool is_writable, struct stat *attributes);
