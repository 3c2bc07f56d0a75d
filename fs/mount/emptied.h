/* A shell's > empties a table before its command runs, and the command may fail. So emptying alone
 * stores nothing. But rows that are appended next must not join those that were meant to go. */
#pragma once

#include "mount/inode.h"

/* A table has been opened with O_TRUNC. */
void emptied_note(struct mount *mount, const struct node *node, pid_t thread);
/* It has been written, or a reader has seen that it still has its rows. */
void emptied_forget(struct mount *mount, const char *path);

/* Before an append. `*replaces` says that the same process has emptied the table, and now fills it.
 * Fails if another has, as nobody can know whether that was meant. */
bool emptied_check(struct mount *mount, const struct node *node, pid_t thread, bool *replaces);
