/* The results files that the user has named, and those in the folders that they have named.
 *
 * 1. Nothing tells us of a change, so they are looked at when the view is used: at most ten times a
 *    second, and less often if that would take a tenth of the time. A pinned view looks once.
 * 2. A change gives the view's scopes another generation, as a change of the network does. So
 *    listings and contents are checked again. Memos stay, as a simulation can write all the time.
 * 3. A file is opened when it is first needed. A changed file is another `results_file`. */
#pragma once

#include "base/memory.h"

#include <stdatomic.h>
#include <sys/stat.h>

/* Counted. */
struct results_file {
    char *path;
    bool is_named;    /* and not just found in a folder */
    struct stat info; /* zeros if it is not there */
    uint64_t stamp;   /* another one for other bytes */
    /* Once it is open, it has results or a fault. That begins with the path. */
    _Atomic bool is_open;
    bsb_results *results;
    char *fault;
    pthread_rwlock_t work;    /* for what takes long, and so should be done once */
    _Atomic int64_t retry_us; /* when a fault that may pass has had the time to */
    bool is_retried;
};

struct results_file *results_file_ref(struct results_file *file);
void results_file_unref(struct results_file *file);
/* Fails only if it is interrupted. */
bool results_file_open(struct results_file *file);

struct results_files;

/* The paths are absolute. Fails if one is not there. */
struct results_files *results_files_new(bsb_names paths, bool is_trusted, bool is_pinned);
void results_files_free(struct results_files *files);

/* In all that follow, `files` may be NULL, for a view without results. */

/* How often a file was seen to be added, changed or removed. It opens no file. */
uint64_t results_files_changes(struct results_files *files);
/* Of struct results_file, the named ones first. */
GPtrArray *results_files_get(struct results_files *files);
/* Whether `-o trust_results` was given. */
bool results_files_are_trusted(const struct results_files *files);

/* What shows results is open only to those who can read all of the files. */
struct results_rights {
    mode_t limit; /* as in openness.h */
    uid_t owner;  /* -1 unless they all have the same */
};

/* For something of `group` that lies in `folder`. Here, `files` is not NULL. */
struct results_rights results_files_rights(struct results_files *files, const char *folder,
                                           gid_t group);

/* Takes the status of a read. A file that has changed gives ESTALE, and is looked at again. */
bool results_read_ok(struct results_files *files, bsb_status status);
