#pragma once

#include "view/node.h"

struct import;

enum import_mode { IMPORT_REPLACE, IMPORT_APPEND, IMPORT_UPDATE };

typedef bool import_step(struct import *import, struct scope *scope, void *user);

/* What these point to must outlast the import. */
struct import_options {
    enum import_mode mode;
    const struct node *missing; /* the node's directory, if the write scope is to make that first */
    bsb_names skipped;          /* columns to leave out */
    bool may_go_on;             /* more text can follow a commit */
    bool may_lack_header;       /* as rows that are appended always may */
    bool is_exact;              /* a replacement keeps nothing that the text could have shown */
    bool renumbers;             /* cells get the ids of the chunks that they lie in */

    /* For a table that comes with its directory. */
    unsigned flags;    /* for the engine */
    import_step *make; /* sees to it that the directory is there, also on trial */
    import_step *fill; /* once the text has been read, and before it is stored */
    void *user;
    /* Sees each row first, and may change it. NULL stands for the end. */
    bool (*amend)(struct import *import, double *row, void *user);
    void *amend_user;
};
