/* All that a file of fs/tree needs. A generator describes a file, cheaply, as a list of extents:
 * bytes that it gives at once, and ranges of rows that are loaded only when somebody reads them.
 * The view finds the size, serves any range, and tells whether a later network has the same file.
 */
#pragma once

#include "view/node.h"
#include "view/threads.h"

/* Loads rows [first, first + count) into `rows`. `data` is the extent's. */
typedef bool load_fn(struct scope *scope, const struct node *node, const void *data, uint64_t first,
                     size_t count, void *rows);
/* The same for a table. `columns` has MAX_COLUMNS buffers, NULL for those that are not wanted. */
typedef bool load_columns_fn(struct scope *scope, const struct node *node, const void *data,
                             uint64_t first, size_t count, void *const *columns);
enum { MAX_COLUMNS = 16 };
typedef bool print_fn(const void *data, const void *rows, uint64_t first, size_t count,
                      GString *out);
typedef bool measure_fn(const void *data, const void *rows, uint64_t first, size_t count,
                        uint64_t *length);
typedef bsb_status locate_fn(bsb_engine *engine, bsb_handle *handle, const char *object, int *fd,
                             uint64_t *offset);

/* Rows [first, first + count) of something, such as one column of a set. */
struct rows {
    uint64_t first, count;
    size_t row_bytes;    /* as loaded */
    load_fn *load;       /* without it the rows are zeros */
    const void *data;    /* for these functions; the source's `state` can own it */
    print_fn *print;     /* makes text of them; without it the loaded bytes are the file's */
    measure_fn *measure; /* optional: the length that `print` would give, sooner */
    locate_fn *locate;   /* optional, if the rows are the whole file: where they lie on disk */
    /* In place of `load`, for one column of a table. A copy of the whole file makes one pass for
     * all extents that have the same function, `data` and range. */
    load_columns_fn *load_columns;
    unsigned column;
    bool is_derived; /* from other rows of the file, so a sample of these would tell nothing new */
};

struct content;
typedef bool render_fn(struct scope *scope, struct content *content, GString *out);

struct source {
    GArray *extents;
    /* In place of extents: makes a file that takes long to describe, when it is first needed. It
     * calls content_yield between its steps, and then gives the text or adds extents to the
     * content's source. Any change of the network makes it anew. */
    render_fn *render;
    void *state;
    GDestroyNotify free_state;
    size_t state_bytes;
    uint64_t version; /* see source_follow */
    uint64_t results; /* the stamp of the results files that it shows, if any */
    int64_t mtime_ns; /* the network file's, unless this is changed */
    int mode;         /* or -1 */
};

/* These add an extent. Append to the text that the first one returns. */
GString *source_add_bytes(struct source *source);
void source_add_rows(struct source *source, struct rows rows);

/* A file with rows must say whose they are: a member of `collection`, such as "/files", or a bare
 * HDF5 path if that is NULL. The file is another one when the version of any such object differs.
 */
bool source_follow(struct scope *scope, struct source *source, const char *collection,
                   const char *name);

/* For a render_fn: lets a writer in, if it is time to. Fails if that has changed the network. */
bool content_yield(struct content *content, struct scope *scope);
/* Before it: says how far the work has come, to a command that shows that. */
void content_progress(const struct content *content, const char *step, uint64_t done,
                      uint64_t total);
/* For a render_fn that has ended its scope for some work: enters it again, and gives `ok`. */
bool content_resume(struct content *content, struct scope *scope, bool ok);
/* For a render_fn: leaves the scope while the threads work, as each enters its own. */
bool content_share_out(struct content *content, struct scope *scope, unsigned threads,
                       work_fn *work, void *user);
const struct node *content_node(const struct content *content);

/* For a list_fn, which can return what the second does: true. The row's suffix is added. */
void listing_add(struct listing *listing, const struct row *row, const char *stored,
                 const char *name);
bool listing_add_names(struct listing *listing, const struct row *row, const bsb_names *names);

/* For a find_fn: whether the name is a number as the tree prints one, so that each has one name. */
bool name_is_number(const char *name, uint64_t *number);

/* For a target_fn: the path that shows these stored names, one below the other, under `start`. The
 * list ends in NULL. They need not exist. */
char *directory_path_of(struct view *view, const char *start, const char *const *stored);
