/* The owner and the mode that the mount shows. cp gives that mode to its copy, so it grants nothing
 * to those who cannot read the network. With allow_other the kernel judges other users by the two,
 * so they are then the network file's own. */
#pragma once

#include "mount/mount.h"

#include <sys/stat.h>

void access_apply(struct mount *mount, bool is_writable, struct stat *attributes);
/* After that, for what shows results: it grants nothing to those who cannot read them either. */
void access_hide_results(struct mount *mount, struct stat *attributes);
