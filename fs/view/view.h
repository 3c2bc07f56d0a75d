/* The network as a tree of files, for the mount and for the commands. It is thread-safe. */
#pragma once

#include "base/memory.h"
#include "view/cache.h"
#include "view/results_files.h"

#include <stdatomic.h>

#define NS_PER_S G_GINT64_CONSTANT(1000000000)

struct scope;

/* How a command wants its write scope to go. A mount has the default, which is all zero. */
struct write_policy {
    bool forces;     /* it is not judged */
    bool is_dry_run; /* it is dropped in place of its commit */
    /* These may be NULL. They run in the scope, before and after the edit, and can refuse it. */
    bool (*before)(struct scope *scope, void *user);
    bool (*after)(struct scope *scope, void *user);
    void *user;
    GString *told; /* see view_tell; may be NULL */
};

struct view {
    bsb_engine *engine;
    const char *staging;
    bsb_lease *lease;
    bsb_handle *pinned;       /* in place of the lease: one read scope for the view's whole life */
    _Atomic int64_t mtime_ns; /* the network file's, when it was last held */
    struct cache *cache;      /* listings and contents */
    struct cache *texts;      /* printed segments */
    struct cache *memos;      /* see view/memo.h */
    struct results_files *results; /* or NULL; the view's to free */
    bsb_observer observer;         /* its `progress` hears of long passes */
    struct write_policy policy;
    bool reads_in_turn; /* as a writer, whom no commit can overtake */
    _Atomic uint64_t requests, bytes_read;
    _Atomic uint64_t overwrites_seen;
    pthread_mutex_t mutex; /* for what follows */
    GQueue log;
    GHashTable *inherited; /* see edit/inherited.h */
};

/* Takes over the engine, also when its file is no network. It starts no thread, so the process can
 * still fork. */
struct view *view_new(bsb_engine *engine, const char *staging, bool pinned);
void view_free(struct view *view);

typedef struct view View;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)

/* Adds a line to errors.log. */
void view_log(struct view *view, const char *path, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The same, and to syslog, for written data that is dropped. errors.log ends with the mount. */
void view_log_loss(struct view *view, const char *path, const char *cause);

/* The same for other news that must outlast it. */
void view_announce(struct view *view, const char *path, const char *event, const char *detail);
/* Adds to what a command says that it has changed. */
void view_tell(struct view *view, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A read scope, which is a stay inside the lease, or a write scope. A read scope that begins within
 * another scope shares that. */
struct scope {
    struct view *view;
    bsb_engine *engine;
    bsb_handle *handle;
    /* Its generation also follows the results files. It is 0 in a write scope, where nothing may be
     * cached. */
    bsb_state state;
    uint64_t network_generation; /* the same, but it follows only the network */
    bool outermost, writes;
};

bool scope_read(struct scope *scope, struct view *view);
bool scope_write(struct scope *scope, struct view *view);
/* Fails if the write scope has added a fault, and says what to do instead. */
bool scope_judge(struct scope *scope);
/* Judges a write scope, and ends it. One that fails here, or ends in any other way, is aborted. */
bool scope_commit(struct scope *scope);
void scope_end(struct scope *scope);

/* The one scope of a pinned view, for work on two networks at once. It needs no end. */
static inline struct scope scope_pinned(struct view *view)
{
    return (struct scope){view, view->engine, .handle = view->pinned};
}

/* Declares a scope that ends with its block. */
#define SCOPE(name) __attribute__((cleanup(scope_end))) struct scope name = {0}

/* A limit that a read runs into lies in the file, and is no fault of the caller's arguments. */
static inline bool scope_ok(const struct scope *scope, bsb_status status)
{
    return engine_ok(status == BSB_ELIMIT && !scope->writes ? BSB_ECORRUPT : status);
}

/* Calls the engine within a scope. */
#define ASK(scope, function, ...)                                                                  \
    scope_ok(scope, function((scope)->engine, (scope)->handle, __VA_ARGS__))
