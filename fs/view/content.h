/* One version of a file's bytes. They are made when they are read, from a generator's source. */
#pragma once

#include "base/io.h"
#include "view/generator.h"

#include <pthread.h>

static inline struct timespec timespec_of(int64_t ns)
{
    int64_t rest = (ns % NS_PER_S + NS_PER_S) % NS_PER_S;
    return (struct timespec){(ns - rest) / NS_PER_S, rest};
}

/* Counted. */
struct content {
    struct view *view;
    struct node *node;
    struct source source;
    uint64_t digest;             /* equal for the same bytes, as far as can be told cheaply */
    uint64_t version;            /* the digest, but another one after this content is overwritten */
    _Atomic uint64_t generation; /* at which the digest was last seen to hold */
    _Atomic bool overwritten;    /* the rows have changed although the digest has not */
    pthread_rwlock_t sizing;
    _Atomic bool sized;
    uint64_t size;
};

/* The current version. This takes no pass over the rows, so the size may not be known. */
struct content *content_get(struct view *view, const struct node *node);
/* The same with the size. */
struct content *content_get_sized(struct view *view, const struct node *node);
/* Makes the pass for one version, on this thread `alone` or on several. It lets writers in, unless
 * the caller is in a scope, and fails with ESTALE if one changes the file. */
bool content_find_size(struct content *content, bool alone);
/* Whether the version that was last seen has a size. This does not ask the network. */
bool content_was_sized(struct view *view, const struct node *node);

struct content *content_ref(struct content *content);
void content_unref(struct content *content);

typedef struct content Content;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Content, content_unref)

/* Begins a read scope, or fails with ESTALE if the network no longer has this version. */
bool content_enter(struct content *content, struct scope *scope);
/* In a write scope: fails with ESTALE if the node now has other content than `base`. */
bool content_check_base(const struct content *base, const struct node *node);
/* Commits a write scope. `stored` is NULL, or gets the version of the node that this leaves. */
bool content_commit(struct scope *scope, const struct node *node, struct content **stored);

/* Gives all the bytes to `sink`, with no pass to find the size. What is rendered must be sized. */
bool content_stream(struct content *content, sink_fn *sink, void *user);

/* The same into an empty regular file, in the order that is quickest. The view must be pinned. */
bool content_copy(struct content *content, int fd);

/* Bytes [offset, offset + size) of a sized content, which must have them. */
bool content_read(struct content *content, uint64_t offset, size_t size, char *bytes);

/* Where all the bytes lie in one piece, for as long as the scope that this begins. `*fd` is -1 if
 * they do not. */
bool content_locate(struct content *content, struct scope *scope, int *fd, uint64_t *offset);

/* Whether the digest covers all of it, and not just a sample. */
bool content_is_in_memory(const struct content *content);
