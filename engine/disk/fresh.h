/* A new file that appears under its name whole, or not at all. */
#pragma once

#include "disk/pager.h"

struct fresh {
    int fd;
    char *target;    /* with symbolic links resolved */
    char *temporary; /* beside the target; NULL once it is published */
};

/* Whatever the result, fresh_close must follow. It is private until it is given permissions. */
bool fresh_open(struct fresh *fresh, const char *target);
/* The same for one that takes nothing from a network. It has the permissions of the file that it
 * replaces, or else those of any new file. */
bool fresh_open_empty(struct fresh *fresh, const char *target);
/* Gives it the bytes that a pager shows. */
bool fresh_copy(const struct fresh *fresh, const struct pager *from);
/* For a copy: gives it the permissions of `from`, as far as openness.h allows. */
void fresh_derive(const struct fresh *fresh, const struct pager *from);
/* For a file that replaces `from`: gives it that one's owner, permissions and attributes. */
bool fresh_inherit(const struct fresh *fresh, int from);
/* Ends the writing. It can take long, so look at the target between this and fresh_publish. */
bool fresh_finish(struct fresh *fresh, bool sync);
bool fresh_publish(struct fresh *fresh, bool overwrite, bool sync);
void fresh_close(struct fresh *fresh);

/* Returns an errno. */
int rename_file(const char *from, const char *to, bool overwrite);
