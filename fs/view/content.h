/* One version of a file's bytes. They are made when they are read, from a source. */
#pragma once

#include "base/io.h"
#include "view/node.h"

#include <pthread.h>

static inline struct timespec timespec_of(int64_t ns)
{
    int64_t rest = (ns % NS_PER_S + NS_PER_S) % NS_PER_S;
    return (struct timespec){(ns - rest) / NS_PER_S, rest};
}

struct content;

typedef bool load_fn(struct visit *visit, const struct node *node, const void *state,
                     uint64_t first, size_t count, void *rows);
typedef bool print_fn(const void *state, const void *rows, uint64_t first, size_t count,
                      GString *out);
typedef uint64_t measure_fn(const void *rows, size_t count);
typedef bool render_fn(struct visit *visit, struct content *content, GString *out);
typedef bsb_status locate_fn(bsb_engine *engine, bsb_handle *handle, const char *object, int *fd,
                             uint64_t *offset);

/* What a make_fn fills in, cheaply. The file is the head, and then the rows. */
struct source {
    GString *head;
    uint64_t rows;
    size_t row_bytes; /* as loaded */
    load_fn *load;
    print_fn *print;     /* without it the loaded bytes are the file's */
    measure_fn *measure; /* optional: the length that `print` would give, sooner */
    locate_fn *locate;   /* optional: where the rows lie in a file */
    render_fn *render;   /* in place of all that: makes a small file that takes long to make */
    void *state;
    GDestroyNotify free_state;
    size_t state_bytes;
    uint64_t version; /* of the object that the rows are from: see source_follow */
    int64_t mtime_ns;
    int mode; /* or -1 */
};

/* Gives a source the version of a member of `collection`, such as "/files", or of a bare path if
 * that is NULL. The head and a sample of the rows are compared as well. */
bool source_follow(struct visit *visit, struct source *source, const char *collection,
                   const char *name);

/* Rows that are printed together. */
struct segment {
    uint64_t end; /* in the text after the head */
    uint64_t hash;
    _Atomic uint64_t generation; /* at which the rows last had that hash */
};

/* Counted. */
struct content {
    struct view *view;
    struct node *node;
    struct source source;
    uint64_t digest;             /* equal for the same bytes, as far as can be told cheaply */
    uint64_t version;            /* the digest, but another one after this content is spoiled */
    _Atomic uint64_t generation; /* at which the digest was last seen to hold */
    _Atomic bool spoiled;        /* the rows have changed although the digest has not */
    pthread_rwlock_t sizing;
    _Atomic bool sized;
    uint64_t size;
    struct segment *segments;
};

/* The current version. This takes no pass over the rows, so the size may not be known. */
struct content *content_get(struct view *view, const struct node *node);
/* The same with the size. */
struct content *content_get_sized(struct view *view, const struct node *node);

struct content *content_ref(struct content *content);
void content_unref(struct content *content);

typedef struct content Content;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Content, content_unref)

/* Begins a visit, or fails with ESTALE if the network no longer has this version. */
bool content_visit(struct content *content, struct visit *visit);
/* In a write scope: fails with ESTALE if the node now has other content than `base`. */
bool content_check_base(const struct content *base, const struct node *node);
/* Commits a write scope. `stored` is NULL, or gets the version of the node that this leaves. */
bool content_commit(struct visit *visit, const struct node *node, struct content **stored);
/* For a render_fn: lets a writer in, if it is time to. */
bool content_breathe(struct content *content, struct visit *visit);
bool content_load(struct content *content, uint64_t first, size_t count, void *rows);

/* Gives all the bytes to `sink`, with no pass to find the size. */
bool content_stream(struct content *content, sink_fn *sink, void *user);

/* Bytes [offset, offset + size) of a sized content, which must have them. */
bool content_read(struct content *content, uint64_t offset, size_t size, char *bytes);

/* The stored file that a node in files/ or sources/, or config.json, shows. */
bsb_file_info *stored_file_describe(struct visit *visit, const struct node *node);
bool node_is_stored_file(const struct node *node);

/* ---- Within the view ---- */

void content_keep(struct content *content);
bool content_find_size(struct content *content, bool alone);
size_t segment_rows(const struct source *source);
uint64_t segment_count(const struct source *source);
/* Sets a segment's hash, and its `end` to its length. */
bool segment_measure(struct content *content, uint64_t index, void *rows);
