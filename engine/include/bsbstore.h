/* libbsbstore: the storage engine for Brain Scaffold Builder (BSB) network files.
 *
 * Read these first.
 *
 * Errors. A call returns BSB_OK or a code, and bsb_error_message() then gives one line that names
 * the file and the cause. Outputs are undefined after a failure, except pointers to results, which
 * are NULL. The library never prints or exits.
 *
 * Ownership. A result that comes back through a pointer to a pointer is the caller's. One
 * bsb_free() releases it with all that it points to. The library keeps no pointer to an argument.
 *
 * Handles. Every resource call takes a handle, which may be NULL:
 *   1. An explicit handle is used as it is.
 *   2. Otherwise the calling thread's ambient handle for this engine is used. A scope sets it.
 *   3. Otherwise the call locks and opens the file for itself.
 * Only calls that share a handle see one state of the file, so count and read in one scope.
 *
 * Writes. A write scope is a transaction: the file gets all of it or none of it, whatever happens
 * to the process, the machine or the disk. A write outside a scope is a scope of its own. A call
 * that is refused for its arguments has changed nothing, and the scope goes on. A call that fails
 * later (I/O, memory, damage) aborts the scope: further calls and its end give BSB_EABORTED.
 *
 * Ranks. On an engine with a communicator, every rank must make the calls marked "Collective", in
 * the same order and outside any scope. All ranks then get the same status and message.
 *
 * Threads. Calls are thread-safe, except bsb_engine_close and the bsb_engine_set_* functions. A
 * first span handler may be set at any time. The library keeps its own HDF5 calls apart with a
 * mutex that the program's HDF5 calls do not take. A forked child may use the engine, as a process
 * of its own and not as a rank. Its calls on the parent's scopes and handles give BSB_EINVAL.
 *
 * Text. It is UTF-8. JSON is Python's: it may hold NaN, Infinity, -Infinity and integers of any
 * size.
 *
 * Compatibility. A program that was built against one release runs with every later one. What has
 * been released is frozen: each function's signature, each constant's value, and each structure's
 * layout, whoever allocates it. Enumerations may gain values, so expect statuses and kinds that you
 * do not know. A new option comes as a flag, or as a new function that takes a new structure. Such
 * a structure begins with `size_t size`, which the caller sets to its sizeof, and only such a one
 * may grow, at its end. A function's symbol has the version of the release that added it. */
#ifndef BSBSTORE_H
#define BSBSTORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define BSB_VERSION "0.3.0"

/* ---- Errors and results ---------------------------------------------------------------------- */

typedef enum bsb_status {
    BSB_OK = 0,
    BSB_EINVAL = 1,      /* a bad argument, or a call out of order */
    BSB_ERANGE = 2,      /* a row, id or chunk coordinate out of range */
    BSB_ELIMIT = 3,      /* past a limit of the format or of the library */
    BSB_ENOENT = 4,      /* no such set, morphology, stored file or key */
    BSB_EEXIST = 5,      /* the name is taken */
    BSB_EINUSE = 6,      /* cells or connections still refer to it */
    BSB_ENOFILE = 7,     /* the network file does not exist */
    BSB_EACCES = 8,      /* the system refused access */
    BSB_EREADONLY = 9,   /* a write on a read-only engine */
    BSB_EBUSY = 10,      /* no lock within the timeout, or the open file has changed */
    BSB_EINTR = 11,      /* the cancel handler ended a wait */
    BSB_EEMPTY = 12,     /* the network file has no bytes */
    BSB_ETRUNCATED = 13, /* the network file is shorter than it says */
    BSB_ENOTHDF5 = 14,   /* not an HDF5 file */
    BSB_ENOTBSB = 15,    /* an HDF5 file, but not a network */
    BSB_EVERSION = 16,   /* a BSB 3 network, a later journal or HDF5 object, a missing filter */
    BSB_ECORRUPT = 17,   /* an object in the file is damaged */
    BSB_EIO = 18,        /* the system reported an I/O error */
    BSB_ENOSPC = 19,     /* the disk or the quota is full */
    BSB_ENOMEM = 20,     /* out of memory */
    BSB_EABORTED = 21,   /* the write scope is aborted; the message gives the first cause */
} bsb_status;

/* The version of the library that is running. */
const char *bsb_version(void);

/* The message of this thread's latest failure, valid until its next call. */
const char *bsb_error_message(void);

/* For callbacks: sets this thread's message, and returns `status`. */
bsb_status bsb_error_set(bsb_status status, const char *message);

/* Releases a result. NULL is allowed. */
void bsb_free(void *result);

typedef struct bsb_names {
    size_t count;
    const char *const *names;
} bsb_names;

/* Fails with BSB_EINVAL, or BSB_ELIMIT past 200 levels, unless the bytes are one JSON value. */
bsb_status bsb_json_check(const char *text, size_t length);

/* Flags of the calls that write. Each call says which of the four in the middle it respects. */
enum {
    BSB_PROMOTE_FROM_READ = 1 << 8, /* a write in a read scope is meant, so do not warn */
    BSB_OVERWRITE = 1 << 9,         /* replace what has this name */
    BSB_FORCE = 1 << 10,            /* do not check references to or from other objects */
    BSB_ALONE = 1 << 11,            /* a collective call is made by this rank only, as any write */
    BSB_META_LATER = 1 << 12,       /* bsb_morphology_set_meta will follow */
    /* It is a copy from another network. So the name of a new set, morphology or stored file may
     * have slashes, and a label a lone surrogate, as BSB can have stored them. */
    BSB_AS_STORED = 1 << 14,
    /* For a batch of cells. BSB misreads a column that only some chunks have, so the other cells of
     * the set get its keys as NaN and its rotations as zeros, and new cells get theirs likewise. */
    BSB_FILL_IN = 1 << 15,
};

/* ---- Chunks ---------------------------------------------------------------------------------- */

/* A box of space: u16(x) + u16(y) * 2^16 + u16(z) * 2^32. Chunks are ordered by this number. */
typedef uint64_t bsb_chunk;

/* As a filter, `ids == NULL` selects every chunk. Order and repeats do not matter, and chunks that
 * the set lacks select nothing. As a result, the ids ascend. */
typedef struct bsb_chunks {
    size_t count;
    const bsb_chunk *ids;
} bsb_chunks;

/* BSB_ERANGE if a coordinate is outside int16. */
bsb_status bsb_chunk_from_coordinates(int64_t x, int64_t y, int64_t z, bsb_chunk *chunk);
/* The chunk that a position lies in, or BSB_ERANGE. */
bsb_status bsb_chunk_from_position(const double xyz[3], const double chunk_size[3],
                                   bsb_chunk *chunk);
void bsb_chunk_coordinates(bsb_chunk chunk, int16_t xyz[3]);

/* ---- Engines --------------------------------------------------------------------------------- */

typedef struct bsb_engine bsb_engine;

enum {
    BSB_READ_ONLY = 1 << 0, /* refuse every write; the file is never opened for writing */
    BSB_NO_SYNC = 1 << 1,   /* commits survive a killed process, but not a lost machine */
};

/* Binds an engine to a path, which it follows if the file is replaced. It touches no file: ask
 * bsb_recognize whether there is a network. A relative path is fixed at this call. */
bsb_status bsb_engine_open(const char *path, unsigned flags, bsb_engine **engine);

#ifdef MPI_VERSION
/* Collective over `comm`, which is duplicated. Include mpi.h first. All ranks use rank 0's path.
 * Start MPI with at least MPI_THREAD_FUNNELED: the library has threads, which never call MPI. If
 * several of your threads make collective calls, or open or close engines, it takes
 * MPI_THREAD_SERIALIZED, or MPI_THREAD_MULTIPLE if the program calls MPI meanwhile. */
bsb_status bsb_engine_open_mpi(const char *path, unsigned flags, MPI_Comm comm,
                               bsb_engine **engine);
#endif
/* The same for bindings, with the number that MPI_Comm_c2f gives. */
bsb_status bsb_engine_open_fortran(const char *path, unsigned flags, int comm, bsb_engine **engine);

/* Whether the ranks lock among themselves. If they cannot reach rank 0, the file's locks serve. */
bool bsb_engine_has_rank_lock(const bsb_engine *engine);

/* Collective. End all scopes and close all handles first. NULL is allowed. */
void bsb_engine_close(bsb_engine *engine);

/* The absolute path of the network file. */
const char *bsb_engine_path(const bsb_engine *engine);

/* How long to wait for locks before BSB_EBUSY. The default is 10,000. */
void bsb_engine_set_timeout(bsb_engine *engine, unsigned timeout_ms);

typedef enum bsb_warning {
    BSB_WARN_SLOW_LOCKING = 1,       /* the file lock had to be retried */
    BSB_WARN_PROMOTED_HANDLE = 2,    /* a write in a read scope, without BSB_PROMOTE_FROM_READ */
    BSB_WARN_UNUSED_WRITE_SCOPE = 3, /* a write scope ended with no write call in it */
} bsb_warning;

/* Handlers run on the calling thread and must not call the library. NULL removes one. */
typedef void bsb_warning_handler(bsb_warning warning, const char *message, void *user);
void bsb_engine_set_warning_handler(bsb_engine *engine, bsb_warning_handler *handler, void *user);

/* Asked about every millisecond of a wait for a lock. True ends the wait with BSB_EINTR. */
typedef bool bsb_cancel_handler(void *user);
void bsb_engine_set_cancel_handler(bsb_engine *engine, bsb_cancel_handler *handler, void *user);

typedef enum bsb_counter {
    BSB_COUNT_FILE_OPENS = 0,
    BSB_COUNT_READ_LOCKS = 1,
    BSB_COUNT_WRITE_LOCKS = 2,
    BSB_COUNT_LOCK_WAIT_US = 3,
    BSB_COUNT_CALLS = 4, /* resource calls */
    BSB_COUNT_COMMITS = 5,
} bsb_counter;

/* A total since bsb_engine_open. */
uint64_t bsb_engine_counter(const bsb_engine *engine, bsb_counter counter);

/* ---- Scopes, handles and contexts ------------------------------------------------------------ */

typedef struct bsb_handle bsb_handle;
typedef struct bsb_context bsb_context;

/* Holds one shared lock and one open file until bsb_scope_end, as this thread's ambient handle.
 * Inside another scope of the engine it shares that scope's handle. `handle` may be NULL; what it
 * receives is valid until the scope ends. Where no lock reaches a writer's node, its commit makes
 * later reads in the scope fail with BSB_EBUSY. */
bsb_status bsb_scope_read(bsb_engine *engine, bsb_handle **handle);

/* The same with an exclusive lock. A write or a write scope inside a read scope is promoted: the
 * read lock is given up for its duration, so another writer may get in before and after it. The
 * read scope and its handle then go on, and see the write. */
bsb_status bsb_scope_write(bsb_engine *engine, unsigned flags, bsb_handle **handle);

/* Ends this thread's innermost scope of the engine, also when it fails. The outermost one first
 * waits for the calls of attached threads, and commits what was written. */
bsb_status bsb_scope_end(bsb_engine *engine);

/* Ends the innermost scope and drops its writes. A write scope around it is aborted too. */
bsb_status bsb_scope_abort(bsb_engine *engine);

typedef enum bsb_mode { BSB_READ = 0, BSB_WRITE = 1 } bsb_mode;

/* A scope that belongs to no thread: it is never ambient, ignores enclosing scopes, and any thread
 * may use or close it. bsb_handle_close releases it as bsb_scope_end would, also when it fails. */
bsb_status bsb_handle_open(bsb_engine *engine, bsb_mode mode, bsb_handle **handle);
bsb_status bsb_handle_close(bsb_handle *handle);
void bsb_handle_abort(bsb_handle *handle);

/* Captures this thread's ambient handle, or the lack of one, for worker threads. A worker attaches,
 * makes calls, and detaches. Its calls fail with BSB_EINVAL once the captured scope has ended. */
bsb_status bsb_context_capture(bsb_engine *engine, bsb_context **context);
bsb_status bsb_context_attach(bsb_context *context);
bsb_status bsb_context_detach(bsb_context *context);
void bsb_context_release(bsb_context *context);

/* ---- Rank 0 on behalf of all ----------------------------------------------------------------- */

typedef bsb_status bsb_task(bsb_engine *engine, void *user);
typedef bool bsb_condition(bsb_engine *engine, void *user);

/* Collective. The master write: rank 0 runs `task` while the others wait. Its status, its message
 * and the `result_size` bytes that it leaves at `result` then reach every rank. Collective calls
 * that the task makes need BSB_ALONE. Without a communicator this just runs the task. */
bsb_status bsb_on_main(bsb_engine *engine, bsb_task *task, void *user, void *result,
                       size_t result_size);

/* Collective. The same, and then each rank polls until it sees the effect, as a cluster file system
 * may show it late. All fail with BSB_EBUSY if one does not see it within the timeout. */
bsb_status bsb_on_main_until(bsb_engine *engine, bsb_task *task, bsb_condition *seen, void *user,
                             void *result, size_t result_size);

/* ---- Tracing --------------------------------------------------------------------------------- */

typedef enum bsb_value_type {
    BSB_VALUE_TEXT = 0,
    BSB_VALUE_INTEGER = 1,
    BSB_VALUE_BOOLEAN = 2, /* in `integer` */
    BSB_VALUE_REAL = 3,
} bsb_value_type;

typedef struct bsb_span_attribute {
    const char *key;
    bsb_value_type type;
    const char *text;
    int64_t integer;
    double real;
} bsb_span_attribute;

/* A finished OpenTelemetry span. Children finish before their parent. */
typedef struct bsb_span {
    const char *name;
    uint8_t trace_id[16], span_id[8], parent_id[8]; /* a root's parent is all zero */
    int64_t start_ns, end_ns;                       /* since 1970 */
    const char *error;                              /* NULL on success */
    size_t attribute_count;
    const bsb_span_attribute *attributes;
} bsb_span;

/* Spans also go to the file that BSB_TRACE names when the engine is opened. */
typedef void bsb_span_handler(const bsb_span *span, void *user);
void bsb_engine_set_span_handler(bsb_engine *engine, bsb_span_handler *handler, void *user);

/* Gives this thread's next scopes and calls a W3C traceparent. NULL goes back to TRACEPARENT. */
bsb_status bsb_trace_set_parent(const char *traceparent);

/* ---- The network file ------------------------------------------------------------------------ */

/* These four are collective, atomic, and refused inside a scope. They respect BSB_ALONE, and all
 * except the last respect BSB_OVERWRITE. `chunk_size` may be NULL. After a move the engine has the
 * new path. */
bsb_status bsb_network_create(bsb_engine *engine, const double *chunk_size, unsigned flags);
bsb_status bsb_network_copy(bsb_engine *engine, const char *path, unsigned flags);
bsb_status bsb_network_move(bsb_engine *engine, const char *path, unsigned flags);
bsb_status bsb_network_remove(bsb_engine *engine, unsigned flags);

/* Whether there is a file at the engine's path, of any kind. */
bool bsb_network_exists(const bsb_engine *engine);

/* Rolls back a commit that was cut short. Every writer does so, except for one from another host
 * that left no claim, which this call first watches for 5 s. It never undoes the commit of a live
 * writer that uses this library. */
bsb_status bsb_network_recover(bsb_engine *engine);

/* ---- The network ----------------------------------------------------------------------------- */

/* BSB_OK if the file is a network that this library reads, otherwise the reason why not. */
bsb_status bsb_recognize(bsb_engine *engine, bsb_handle *handle);

/* Which state of the file a handle sees. */
typedef struct bsb_state {
    uint64_t generation; /* equal for two read handles of one engine only if nothing changed */
    uint64_t identity;   /* differs once the file is replaced by another */
    uint64_t size;
    int64_t mtime_ns;
} bsb_state;
bsb_status bsb_network_state(bsb_engine *engine, bsb_handle *handle, bsb_state *state);

/* Whether a writer that uses this library is waiting for the file. Python writers do not show. Also
 * true once a commit from another node has overtaken the handle. */
bool bsb_handle_is_wanted(bsb_handle *handle);

typedef struct bsb_network_info {
    const char *bsb_version; /* both are NULL in files from 2022 */
    const char *bsb_hdf5_version;
    double chunk_size[3]; /* micrometres; NaN until the first placement */
} bsb_network_info;
bsb_status bsb_network_describe(bsb_engine *engine, bsb_handle *handle, bsb_network_info **info);

typedef struct bsb_chunk_stat {
    bsb_chunk chunk;
    int64_t placed, inc, out;
} bsb_chunk_stat;

typedef struct bsb_chunk_stats {
    size_t count;
    const bsb_chunk_stat *chunks;
} bsb_chunk_stats;

/* The file's own counters of cells and connections, over all sets, in chunk order. */
bsb_status bsb_network_chunk_stats(bsb_engine *engine, bsb_handle *handle, bsb_chunk_stats **stats);

/* A text attribute of the file's root, such as BSB 8's "bsb_provenance". An absent one is
 * BSB_ENOENT. The counters and the chunk size cannot be set this way. */
bsb_status bsb_network_attribute(bsb_engine *engine, bsb_handle *handle, const char *name,
                                 char **text);
bsb_status bsb_network_set_attribute(bsb_engine *engine, bsb_handle *handle, const char *name,
                                     const char *text, unsigned flags);

/* Collective. Removes every placement set, and forgets the chunk size. BSB_EINUSE while there are
 * connections. Respects BSB_FORCE and BSB_ALONE. */
bsb_status bsb_clear_placement(bsb_engine *engine, bsb_handle *handle, unsigned flags);

/* Collective. Removes every connectivity set. Respects BSB_ALONE. */
bsb_status bsb_clear_connectivity(bsb_engine *engine, bsb_handle *handle, unsigned flags);

/* ---- Leases ---------------------------------------------------------------------------------- */

/* For a program that reads now and then from many threads, beside jobs that write: one read scope
 * that all share, and that a thread of the library lets go when it is idle or a writer needs it. */
typedef struct bsb_lease bsb_lease;

/* Fails as bsb_recognize does, and on an engine with a communicator. It holds nothing yet, so the
 * program may still fork. Close it, with nobody inside, before the engine. NULL may be closed. */
bsb_status bsb_lease_open(bsb_engine *engine, bsb_lease **lease);
void bsb_lease_close(bsb_lease *lease);

/* Gives a handle, which is valid until bsb_lease_leave. Stay briefly, do not enter twice, and do
 * not write through a read handle. A write handle is the caller's alone. `state` may be NULL. */
bsb_status bsb_lease_enter(bsb_lease *lease, bsb_mode mode, bsb_handle **handle, bsb_state *state);
/* Commits a write handle, or drops its writes. The handle is gone, also when that fails. */
bsb_status bsb_lease_leave(bsb_lease *lease, bsb_handle *handle, bool commit);

/* ---- Labels ---------------------------------------------------------------------------------- */

/* Cells and morphology points carry the key of a set of labels. A label is a Python string: NUL is
 * the bytes C0 80, and a lone surrogate the three that UTF-8's pattern gives. BSB fails on the
 * latter, so it is BSB_EINVAL, which may abort the scope, unless the object has one already. */
typedef struct bsb_labelset {
    int64_t key;
    bsb_names labels;
} bsb_labelset;

/* In a result, keys ascend, labels are sorted, and key 0 is present. */
typedef struct bsb_labelsets {
    size_t count;
    const bsb_labelset *sets;
} bsb_labelsets;

/* NULL if there is no such key. The keys must ascend. */
const bsb_labelset *bsb_labelsets_find(const bsb_labelsets *sets, int64_t key);

/* ---- Placement: reading ---------------------------------------------------------------------- */

/* Selects cells of one type, in the order of their network-wide ids. Rows count from 0 within the
 * selection. `{.type = "name"}` selects all. */
typedef struct bsb_cells {
    const char *type;
    bsb_chunks chunks;
    /* Cells with any of these labels. `names == NULL` selects all; an empty list, the unlabelled.
     */
    bsb_names labels;
} bsb_cells;

/* The cell types that have a placement set, sorted. */
bsb_status bsb_placement_list(bsb_engine *engine, bsb_handle *handle, bsb_names **types);
bsb_status bsb_placement_has(bsb_engine *engine, bsb_handle *handle, const char *type, bool *has);
bsb_status bsb_placement_chunks(bsb_engine *engine, bsb_handle *handle, const char *type,
                                bsb_chunks **chunks);

/* Counts rows, so it is right where the file's counters are stale. Entities count too. */
bsb_status bsb_placement_count(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                               uint64_t *count);

typedef struct bsb_chunk_cells {
    bsb_chunk chunk;
    uint64_t first_id; /* the network-wide id of the chunk's first cell */
    uint64_t cells;
} bsb_chunk_cells;

typedef struct bsb_placement_layout {
    size_t count;
    const bsb_chunk_cells *chunks;
} bsb_placement_layout;

/* Where the ids of each selected chunk lie. The label filter plays no part. */
bsb_status bsb_placement_locate(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                bsb_placement_layout **layout);

typedef enum bsb_column {
    BSB_POSITION = 0,
    BSB_ROTATION = 1,
    BSB_MORPHOLOGY = 2,
    BSB_LABELS = 3,
    BSB_ADDITIONAL = 4, /* takes a key */
} bsb_column;

#define BSB_MAX_RANK 8

/* The shape of one cell's value: rank 0 is a number, rank 1 a vector. */
typedef struct bsb_shape {
    unsigned rank;
    uint64_t dims[BSB_MAX_RANK];
} bsb_shape;

typedef struct bsb_column_info {
    bsb_shape shape;
    uint64_t width;       /* numbers per cell */
    uint64_t stored_rows; /* in the selected chunks; other cells have no value */
    uint64_t fingerprint; /* the part of bsb_object_version that is about these rows */
} bsb_column_info;

bsb_status bsb_placement_describe(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                  bsb_column column, const char *key, bsb_column_info **info);

/* The keys of the set's additional data, sorted. */
bsb_status bsb_placement_keys(bsb_engine *engine, bsb_handle *handle, const char *type,
                              bsb_names **keys);
bsb_status bsb_placement_labelsets(bsb_engine *engine, bsb_handle *handle, const char *type,
                                   bsb_labelsets **sets);

/* The morphologies that the selected chunks name, in order of first mention. */
bsb_status bsb_placement_morphologies(bsb_engine *engine, bsb_handle *handle,
                                      const bsb_cells *cells, bsb_names **names);

/* Each reads rows [first, first + count) of the selection into the caller's array, or fails with
 * BSB_ERANGE. A cell without a value gets NaN, the morphology -1, or the label key 0. */
bsb_status bsb_placement_read_ids(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                  uint64_t first, uint64_t count, int64_t *ids);
bsb_status bsb_placement_read_positions(bsb_engine *engine, bsb_handle *handle,
                                        const bsb_cells *cells, uint64_t first, uint64_t count,
                                        double *xyz);
/* Extrinsic xyz Euler angles in degrees. */
bsb_status bsb_placement_read_rotations(bsb_engine *engine, bsb_handle *handle,
                                        const bsb_cells *cells, uint64_t first, uint64_t count,
                                        double *xyz);
/* Indices into bsb_placement_morphologies of the same selection. */
bsb_status bsb_placement_read_morphologies(bsb_engine *engine, bsb_handle *handle,
                                           const bsb_cells *cells, uint64_t first, uint64_t count,
                                           int64_t *indices);
/* Keys of bsb_placement_labelsets. */
bsb_status bsb_placement_read_labels(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                     uint64_t first, uint64_t count, int64_t *keys);
/* `width` numbers per cell, as bsb_placement_describe says. */
bsb_status bsb_placement_read_additional(bsb_engine *engine, bsb_handle *handle,
                                         const bsb_cells *cells, const char *key, uint64_t first,
                                         uint64_t count, double *values);

/* For each network-wide id, its row in the selection, or -1 if that leaves the cell out. */
bsb_status bsb_placement_find_rows(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                   const int64_t *ids, size_t count, int64_t *rows);

/* ---- Placement: writing ---------------------------------------------------------------------- */

/* A new name of a set, morphology, stored file or key is UTF-8 of 1 to 1,024 bytes, has no slash,
 * and is not "." or "..". */
enum { BSB_MAX_NAME_BYTES = 1024 };

bsb_status bsb_placement_create(bsb_engine *engine, bsb_handle *handle, const char *type,
                                unsigned flags);
/* Collective. Creates the set unless it exists. Respects BSB_ALONE. */
bsb_status bsb_placement_require(bsb_engine *engine, bsb_handle *handle, const char *type,
                                 unsigned flags);

/* A column is left out when its `values` is NULL. */
typedef struct bsb_floats {
    size_t rows;
    const double *values;
} bsb_floats;

typedef struct bsb_integers {
    size_t rows;
    const int64_t *values;
} bsb_integers;

typedef struct bsb_additional {
    const char *key;
    bsb_shape shape;
    bsb_floats data;
} bsb_additional;

/* New cells for one chunk. Every column that is given has one row per cell. */
typedef struct bsb_batch {
    bsb_chunk chunk;
    double chunk_size[3]; /* must equal the file's, which the first one sets; zeros if unknown */
    size_t entities;      /* in place of positions: this many cells that have none */
    bsb_floats positions; /* 3 per row */
    bsb_floats rotations; /* 3 per row; zeros if only morphologies are given */
    bsb_integers morphologies; /* indices into morphology_names, or -1 */
    bsb_names morphology_names;
    bsb_integers labels; /* keys of labelsets, which ascend */
    bsb_labelsets labelsets;
    size_t additional_count;
    const bsb_additional *additional;
} bsb_batch;

/* Appends to the chunk, which shifts the ids in later chunks. Connections stay with their cells.
 * Columns are padded, so that row i is always cell i. A chunk holds entities or placed cells, not
 * both, and names at most 4,090 morphologies. They must exist, unless BSB_FORCE is set. */
bsb_status bsb_placement_append(bsb_engine *engine, bsb_handle *handle, const char *type,
                                const bsb_batch *batch, unsigned flags);

/* Replaces the batch's columns for the last cells of its chunk, and keeps the other columns. No
 * cell comes or goes. Respects BSB_FORCE as bsb_placement_append does. */
bsb_status bsb_placement_update(bsb_engine *engine, bsb_handle *handle, const char *type,
                                const bsb_batch *batch, unsigned flags);

/* Add labels to, or take them from, rows of the selection. A mask has a value for every row. */
bsb_status bsb_placement_label(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                               bsb_names labels, const int64_t *rows, size_t count, unsigned flags);
bsb_status bsb_placement_unlabel(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                 bsb_names labels, const int64_t *rows, size_t count,
                                 unsigned flags);
bsb_status bsb_placement_label_mask(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                    bsb_names labels, const bool *mask, size_t count,
                                    unsigned flags);
bsb_status bsb_placement_unlabel_mask(bsb_engine *engine, bsb_handle *handle,
                                      const bsb_cells *cells, bsb_names labels, const bool *mask,
                                      size_t count, unsigned flags);

/* Removes the cells of some chunks. BSB_EINUSE while they have connections, unless BSB_FORCE is
 * set. */
bsb_status bsb_placement_clear(bsb_engine *engine, bsb_handle *handle, const char *type,
                               bsb_chunks chunks, unsigned flags);
/* Keeps the first `cells` of a chunk. The others must have no connections, unless BSB_FORCE is
 * set. */
bsb_status bsb_placement_truncate(bsb_engine *engine, bsb_handle *handle, const char *type,
                                  bsb_chunk chunk, uint64_t cells, unsigned flags);
/* Takes a key, or the rotations, morphologies or labels, from all cells. */
bsb_status bsb_placement_remove_column(bsb_engine *engine, bsb_handle *handle, const char *type,
                                       bsb_column column, const char *key, unsigned flags);
/* The connectivity sets that name the type follow. The configuration does not. */
bsb_status bsb_placement_rename(bsb_engine *engine, bsb_handle *handle, const char *type,
                                const char *new_type, unsigned flags);
/* BSB_EINUSE while a connectivity set names the type, unless BSB_FORCE is set. */
bsb_status bsb_placement_remove(bsb_engine *engine, bsb_handle *handle, const char *type,
                                unsigned flags);

/* ---- Connectivity: reading ------------------------------------------------------------------- */

/* One end of a connection. Branch and point are -1 where there is no morphology. */
typedef struct bsb_location {
    int64_t cell, branch, point;
} bsb_location;

/* Every connection is stored twice: with its presynaptic chunk and with its postsynaptic one. That
 * chunk is the local one, the other the partner. */
typedef enum bsb_direction { BSB_OUT = 0, BSB_INC = 1 } bsb_direction;

typedef enum bsb_numbering {
    BSB_NETWORK_IDS = 0,  /* rows of the whole placement set */
    BSB_CHUNK_IDS = 1,    /* rows of the cell's own chunk, as stored */
    BSB_FILTERED_IDS = 2, /* rows of the chunks in `from` or `to` */
} bsb_numbering;

/* Selects connections, ordered by local chunk, then partner chunk, then as stored.
 * `{.tag = "name"}` selects all, in BSB's order and with network-wide ids. */
typedef struct bsb_connections {
    const char *tag;
    bsb_direction direction;
    bsb_numbering numbering;
    bsb_chunks from; /* presynaptic chunks */
    bsb_chunks to;   /* postsynaptic chunks */
} bsb_connections;

/* The tags of the connectivity sets, sorted. */
bsb_status bsb_connectivity_list(bsb_engine *engine, bsb_handle *handle, bsb_names **tags);
bsb_status bsb_connectivity_has(bsb_engine *engine, bsb_handle *handle, const char *tag, bool *has);

typedef struct bsb_connectivity_info {
    const char *pre, *post; /* cell types */
} bsb_connectivity_info;
bsb_status bsb_connectivity_describe(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                     bsb_connectivity_info **info);

bsb_status bsb_connectivity_local_chunks(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                         bsb_direction direction, bsb_chunks **chunks);
bsb_status bsb_connectivity_partner_chunks(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                           bsb_direction direction, bsb_chunk local,
                                           bsb_chunks **chunks);

/* The connections between one pair of chunks: rows [first, first + rows) of a selection. */
typedef struct bsb_block {
    bsb_chunk pre, post;
    uint64_t first, rows;
} bsb_block;

typedef struct bsb_blocks {
    size_t count;
    const bsb_block *blocks;
} bsb_blocks;

bsb_status bsb_connectivity_blocks(bsb_engine *engine, bsb_handle *handle,
                                   const bsb_connections *connections, bsb_blocks **blocks);
bsb_status bsb_connectivity_count(bsb_engine *engine, bsb_handle *handle,
                                  const bsb_connections *connections, uint64_t *count);

/* The part of bsb_object_version that is about these rows. */
bsb_status bsb_connectivity_fingerprint(bsb_engine *engine, bsb_handle *handle,
                                        const bsb_connections *connections, uint64_t *fingerprint);

/* Reads rows [first, first + count), or fails with BSB_ERANGE. `pre` or `post` may be NULL. An id
 * that is stored out of range is not an error. */
bsb_status bsb_connectivity_read(bsb_engine *engine, bsb_handle *handle,
                                 const bsb_connections *connections, uint64_t first, uint64_t count,
                                 bsb_location *pre, bsb_location *post);

/* ---- Cells and their synapses ---------------------------------------------------------------- */

/* Where each location lies in the network, as 3 numbers. Cells are network-wide ids. The point is
 * turned about the morphology's (0, 0, 0) by the cell's rotation, if it has one, and then moved by
 * its position. Branch -1 is that position. An entity gives NaN, as does a cell, morphology, branch
 * or point that does not exist. */
bsb_status bsb_placement_read_points(bsb_engine *engine, bsb_handle *handle, const char *type,
                                     const bsb_location *locations, size_t count, double *xyz);

/* The connections of one cell in one set, with network-wide ids. */
typedef struct bsb_synapses {
    const char *tag;
    const char *partner_type;
    size_t count;
    const bsb_location *pre, *post;
    const double *xyz; /* of the cell's own end, as bsb_placement_read_points gives it */
} bsb_synapses;

typedef struct bsb_synapse_sets {
    size_t count;
    const bsb_synapses *sets;
} bsb_synapse_sets;

/* A cell's inputs (BSB_INC) or outputs (BSB_OUT) in every set that has its type at that end, by
 * tag. BSB_ERANGE if there is no such cell. It reads only the connections of the cell's chunk, and
 * keeps an index of them until the file changes, so further cells of that chunk are quick. */
bsb_status bsb_cell_synapses(bsb_engine *engine, bsb_handle *handle, const char *type, int64_t id,
                             bsb_direction direction, bsb_synapse_sets **sets);

/* ---- Connectivity: writing ------------------------------------------------------------------- */

/* Both types need a placement set, unless BSB_FORCE is set. */
bsb_status bsb_connectivity_create(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                   const char *pre, const char *post, unsigned flags);
/* Collective. BSB_EEXIST if the set joins other types. Respects BSB_FORCE and BSB_ALONE. */
bsb_status bsb_connectivity_require(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                    const char *pre, const char *post, unsigned flags);

typedef struct bsb_locations {
    size_t rows;
    const bsb_location *values;
} bsb_locations;

/* Adds connections between two chunks. Cells are rows of their own chunk, and must exist, unless
 * BSB_FORCE is set. A chunk has at most 10,900 partners in each direction. */
bsb_status bsb_connect_chunks(bsb_engine *engine, bsb_handle *handle, const char *tag,
                              bsb_chunk pre_chunk, bsb_chunk post_chunk, bsb_locations pre,
                              bsb_locations post, unsigned flags);

/* Adds connections in any order. Cells are rows of the selections `from` and `to`, or network-wide
 * ids where that is NULL. A selection's `type` may be NULL. */
bsb_status bsb_connect(bsb_engine *engine, bsb_handle *handle, const char *tag,
                       const bsb_cells *from, const bsb_cells *to, bsb_locations pre,
                       bsb_locations post, unsigned flags);

/* Removes the latest connection with these ends, given as for bsb_connect_chunks, or fails with
 * BSB_ENOENT. It moves the later connections of the two chunks. */
bsb_status bsb_disconnect_chunks(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                 bsb_chunk pre_chunk, bsb_chunk post_chunk, bsb_location pre,
                                 bsb_location post, unsigned flags);

bsb_status bsb_connectivity_rename(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                   const char *new_tag, unsigned flags);
bsb_status bsb_connectivity_clear(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                  unsigned flags);
bsb_status bsb_connectivity_remove(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                   unsigned flags);

/* ---- Morphologies: reading ------------------------------------------------------------------- */

/* The columns of a point. One more follows for each property. */
enum { BSB_POINT_RADIUS = 3, BSB_POINT_LABELS = 4, BSB_POINT_PROPERTIES = 5 };

/* Branches are in depth-first order. Each takes the points from the end of the one before it. */
typedef struct bsb_branch {
    int64_t end;
    int64_t parent; /* an earlier branch, or -1 */
} bsb_branch;

typedef struct bsb_morphology {
    size_t point_count;
    const double *points; /* x, y, z, radius, label key, properties */
    size_t branch_count;
    const bsb_branch *branches;
    bsb_labelsets labelsets;
    bsb_names properties;
} bsb_morphology;

/* The morphologies that are really there, sorted, whatever the metadata index lists. */
bsb_status bsb_morphology_list(bsb_engine *engine, bsb_handle *handle, bsb_names **names);
/* The same in the order that BSB's distributors see: as first saved, unindexed ones last. */
bsb_status bsb_morphology_list_as_saved(bsb_engine *engine, bsb_handle *handle, bsb_names **names);
bsb_status bsb_morphology_has(bsb_engine *engine, bsb_handle *handle, const char *name, bool *has);

/* A JSON object as stored, where an array ends in the element "__ndarray__". A morphology that the
 * index lacks gets its `name` and the corners of its bounding box, `ldc` and `mdc`. */
bsb_status bsb_morphology_meta(bsb_engine *engine, bsb_handle *handle, const char *name,
                               char **json);

/* The branches and label keys of the result are checked. */
bsb_status bsb_morphology_load(bsb_engine *engine, bsb_handle *handle, const char *name,
                               bsb_morphology **morphology);

/* ---- Morphologies: writing ------------------------------------------------------------------- */

/* `meta` is a JSON object, or NULL. Its `name`, `ldc` and `mdc` are set for you. It may hold no
 * empty list, which BSB cannot load. Respects BSB_OVERWRITE. With BSB_META_LATER a new name is left
 * out of the index, which every commit that changes it rewrites whole, and BSB does not see it yet.
 */
bsb_status bsb_morphology_save(bsb_engine *engine, bsb_handle *handle, const char *name,
                               const bsb_morphology *morphology, const char *meta, unsigned flags);
/* Replaces the metadata. Of `name`, `ldc` and `mdc`, those that it lacks are kept. */
bsb_status bsb_morphology_set_meta(bsb_engine *engine, bsb_handle *handle, const char *name,
                                   const char *meta, unsigned flags);

/* BSB_EINUSE if cells have this morphology. */
bsb_status bsb_morphology_check_unused(bsb_engine *engine, bsb_handle *handle, const char *name);

/* Both fail with BSB_EINUSE as above, unless BSB_FORCE is set. The first respects BSB_OVERWRITE. */
bsb_status bsb_morphology_rename(bsb_engine *engine, bsb_handle *handle, const char *name,
                                 const char *new_name, unsigned flags);
bsb_status bsb_morphology_remove(bsb_engine *engine, bsb_handle *handle, const char *name,
                                 unsigned flags);

/* ---- Files: reading -------------------------------------------------------------------------- */

typedef struct bsb_file_info {
    uint64_t size;
    int64_t mtime;        /* seconds since 1970 */
    int32_t mode;         /* permission bits, or -1 if none are stored */
    bool active;          /* whether this is the active configuration */
    const char *encoding; /* a Python codec, or NULL for bytes */
    const char *source;   /* the path or URL that it came from, or NULL */
    const char *meta;     /* a JSON object, as stored */
    int64_t rewrites;     /* always 0: it keeps the struct's layout */
} bsb_file_info;

/* The ids of the stored files, sorted. */
bsb_status bsb_file_list(bsb_engine *engine, bsb_handle *handle, bsb_names **ids);
bsb_status bsb_file_has(bsb_engine *engine, bsb_handle *handle, const char *id, bool *has);
bsb_status bsb_file_describe(bsb_engine *engine, bsb_handle *handle, const char *id,
                             bsb_file_info **info);

/* Reads bytes [offset, offset + size), or fails with BSB_ERANGE. */
bsb_status bsb_file_read(bsb_engine *engine, bsb_handle *handle, const char *id, uint64_t offset,
                         size_t size, void *bytes);

/* For splice and the like: a descriptor, and the offset at which the file's bytes lie in it. The
 * descriptor is the read handle's own, and is valid until that is closed or promoted. It is -1
 * without a read handle, where the bytes do not lie in one piece, and on a cluster file system,
 * where they could change. */
bsb_status bsb_file_locate(bsb_engine *engine, bsb_handle *handle, const char *id, int *fd,
                           uint64_t *offset);

/* The id of the active configuration, or BSB_ENOENT. */
bsb_status bsb_config_id(bsb_engine *engine, bsb_handle *handle, char **id);

/* ---- Files: writing -------------------------------------------------------------------------- */

#define BSB_MAX_FILE_BYTES 2147483647
#define BSB_MAX_CONFIG_BYTES (256 << 20)

/* Fills `bytes` with the content from `offset` on. Offsets ascend. It may read through the library,
 * and then shares the handle of the call that runs it. A file that is being overwritten stays as it
 * was until the source has given all. */
typedef bsb_status bsb_source(uint64_t offset, size_t size, void *bytes, void *user);

/* Give `bytes` or `source`. */
typedef struct bsb_content {
    uint64_t size;
    const void *bytes;
    bsb_source *source;
    void *user;
} bsb_content;

/* What is zero here stays as it is, also when a file is overwritten. */
typedef struct bsb_file_attributes {
    const char *meta;     /* a JSON object; its `mtime` is set for you */
    const char *encoding; /* a Python codec, or "" for bytes */
    bool has_mtime, has_mode;
    int64_t mtime; /* new content is from now, unless this is given */
    int32_t mode;
    bool has_active, active; /* sets or removes "active_config", whatever `meta` says */
} bsb_file_attributes;

/* Without an `id` one is made. `attributes` and `stored_id` may be NULL. A file whose meta says
 * "active_config" must be JSON, and takes that flag from any other. Respects BSB_OVERWRITE. */
bsb_status bsb_file_store(bsb_engine *engine, bsb_handle *handle, const char *id,
                          const bsb_content *content, const bsb_file_attributes *attributes,
                          unsigned flags, char **stored_id);
bsb_status bsb_file_update(bsb_engine *engine, bsb_handle *handle, const char *id,
                           const bsb_file_attributes *attributes, unsigned flags);
/* Respects BSB_OVERWRITE. */
bsb_status bsb_file_rename(bsb_engine *engine, bsb_handle *handle, const char *id,
                           const char *new_id, unsigned flags);
/* The bytes of a file that is removed or replaced are erased. */
bsb_status bsb_file_remove(bsb_engine *engine, bsb_handle *handle, const char *id, unsigned flags);

/* Collective. Stores rank 0's JSON as the active configuration, under a new id, and removes the one
 * before it. `meta` and `id` may be NULL. Respects BSB_ALONE. */
bsb_status bsb_config_store(bsb_engine *engine, bsb_handle *handle, const char *json,
                            const char *meta, unsigned flags, char **id);

/* ---- All ranks at once ----------------------------------------------------------------------- */

/* A failure names the rank and its item, and leaves the file as it was. Without a communicator
 * these work as well, also in a scope. A write that is refused after its first item aborts it. */

/* Collective. Every rank hands in its own batches, or none. They are appended in rank order, under
 * one lock and in one commit. Respects BSB_FORCE. */
bsb_status bsb_placement_append_all(bsb_engine *engine, const char *type, const bsb_batch *batches,
                                    size_t count, unsigned flags);

/* The arguments of one bsb_connect_chunks. */
typedef struct bsb_chunk_pair {
    bsb_chunk pre_chunk, post_chunk;
    bsb_locations pre, post;
} bsb_chunk_pair;

/* Collective. The same for connections. Respects BSB_FORCE. */
bsb_status bsb_connect_chunks_all(bsb_engine *engine, const char *tag, const bsb_chunk_pair *pairs,
                                  size_t count, unsigned flags);

/* Collective. Each rank gets the positions of its own selection, all from one state of the file. */
bsb_status bsb_placement_read_all(bsb_engine *engine, const bsb_cells *cells,
                                  bsb_floats **positions);

typedef struct bsb_connection_rows {
    bsb_locations pre, post;
} bsb_connection_rows;

/* Collective. The same for connections. */
bsb_status bsb_connectivity_read_all(bsb_engine *engine, const bsb_connections *connections,
                                     bsb_connection_rows **rows);

/* ---- The file as it is ----------------------------------------------------------------------- */

/* These take an HDF5 path such as "/placement/granule", which may pass through hard links only. */

typedef enum bsb_object_kind {
    BSB_OBJECT_GROUP = 0,
    BSB_OBJECT_DATASET = 1,
    BSB_OBJECT_SOFT_LINK = 2,
    BSB_OBJECT_EXTERNAL_LINK = 3,
    BSB_OBJECT_CYCLE = 4, /* a further hard link to a group; only the first is entered */
    BSB_OBJECT_OTHER = 5, /* a named type, or a link of an unknown class */
} bsb_object_kind;

typedef enum bsb_object_form {
    BSB_FORM_ARRAY = 0,    /* the content is `dtype` elements in C order */
    BSB_FORM_TEXT = 1,     /* the content is the bytes of one string */
    BSB_FORM_JSON = 2,     /* no numpy type fits, so the content is JSON */
    BSB_FORM_EXTERNAL = 3, /* the content lies in other files, and is never read */
} bsb_object_form;

typedef struct bsb_object {
    bsb_object_kind kind;
    const char *target; /* of a link, a cycle or external storage; otherwise NULL */
    /* The rest describes a dataset. */
    bsb_object_form form;
    const char *type;  /* for people: "float64", "string" */
    const char *dtype; /* as in a .npy header, quotes included: "'<f8'" */
    size_t rank;
    const uint64_t *dims;
    const uint64_t *chunk_dims; /* NULL unless it is chunked */
    bsb_names filters;
    uint64_t bytes_used; /* the size of the content */
    uint64_t bytes_stored;
} bsb_object;

/* The names in a group, sorted. */
bsb_status bsb_object_list(bsb_engine *engine, bsb_handle *handle, const char *path,
                           bsb_names **names);
bsb_status bsb_object_describe(bsb_engine *engine, bsb_handle *handle, const char *path,
                               bsb_object **object);
/* A number that tells one state of a set, a morphology or a stored file from every other, also
 * after it was removed and stored again. Writes to other objects leave it, unless they shift a
 * set's cell ids. A path inside one of those gives its version. It misses values that another
 * program overwrites in place. In a write scope it is the version that the commit will leave.
 * That of "/" changes with every commit, and in a write scope is that of the last one. */
bsb_status bsb_object_version(bsb_engine *engine, bsb_handle *handle, const char *path,
                              uint64_t *version);
/* Every attribute of a group or dataset, as a JSON object. */
bsb_status bsb_object_attributes(bsb_engine *engine, bsb_handle *handle, const char *path,
                                 char **json);
/* Reads bytes [offset, offset + size) of a dataset's content, or fails with BSB_ERANGE. */
bsb_status bsb_object_read(bsb_engine *engine, bsb_handle *handle, const char *path,
                           uint64_t offset, size_t size, void *bytes);

/* ---- Virtual HDF5 files ---------------------------------------------------------------------- */

/* For a program that shows data as an HDF5 file without writing one. No network takes part. */

typedef enum bsb_element {
    BSB_INT8 = 0,
    BSB_INT32 = 1,
    BSB_INT64 = 2,
    BSB_UINT32 = 3,
    BSB_UINT64 = 4,
    BSB_FLOAT32 = 5,
    BSB_FLOAT64 = 6,
    BSB_TEXT = 7, /* a `const char *` each, which the file has as UTF-8 of variable length */
} bsb_element;

typedef enum bsb_virtual_kind {
    BSB_VIRTUAL_OPEN = 0,      /* a dataset of numbers, whose bytes are left to the caller */
    BSB_VIRTUAL_CONSTANT = 1,  /* a dataset with one number everywhere; it takes no room */
    BSB_VIRTUAL_STORED = 2,    /* a dataset with these values */
    BSB_VIRTUAL_ATTRIBUTE = 3, /* `name`, with these values, of the root or an earlier item */
    BSB_VIRTUAL_LINK = 4,      /* a further path to the earlier item whose path is `name` */
    BSB_VIRTUAL_CHOICE = 5,    /* an attribute of an enumerated type; `values` is a bsb_choice */
} bsb_virtual_kind;

typedef struct bsb_choice {
    bsb_names members; /* which stand for 0, 1, 2 and so on */
    uint8_t chosen;
} bsb_choice;

typedef struct bsb_virtual_item {
    size_t size; /* sizeof(bsb_virtual_item) */
    bsb_virtual_kind kind;
    bsb_element element;
    const char *path; /* from "/"; the groups on the way are made */
    const char *name;
    bsb_shape shape;
    const void *values;
} bsb_virtual_item;

typedef struct bsb_virtual_extent {
    uint64_t offset, size;
    const void *bytes; /* NULL where the elements of an open dataset go, in C order */
    size_t item;       /* the index of that dataset */
} bsb_virtual_extent;

/* The whole file, in order. */
typedef struct bsb_virtual_layout {
    size_t count;
    const bsb_virtual_extent *extents;
} bsb_virtual_layout;

/* Time and memory do not depend on the shapes of open and constant datasets. With one version of
 * HDF5, the same items give the same bytes. HDF5 1.8 reads the file. */
bsb_status bsb_virtual_lay_out(const bsb_virtual_item *items, size_t count,
                               bsb_virtual_layout **layout);

/* ---- Simulation results ---------------------------------------------------------------------- */

/* The .nio file that `bsb simulate` writes. No network takes part, the file is only read, and no
 * lock is taken on it. Times are in milliseconds, whatever the file has. What is not said of a
 * thing is NULL, -1 or NaN. Within a file, equal texts are equal pointers. */

/* A cell. BSB 7 names none: it leaves only the simulator's own id, and then `type` is NULL. */
typedef struct bsb_target {
    const char *type;
    int64_t id;
} bsb_target;

/* Where on its cell a channel of a signal was recorded. */
typedef struct bsb_site {
    int64_t branch, point;
    double arc;
    const char *synapse_type, *connectivity_set;
    bsb_target pre;
} bsb_site;

/* What one device has stored at one checkpoint, on one rank. A later checkpoint can repeat it. */
typedef struct bsb_recording {
    const char *device;      /* never NULL */
    const char *device_kind; /* as in the configuration, such as "multimeter" */
    const char *kind;        /* "cell", "point", "synapse" or "device" */
    const char *direction;   /* "record" or "stimulate" */
    int64_t checkpoint;
    uint64_t length; /* its spikes, or the samples of each channel */
    double start_ms;
    size_t target_count; /* those that never fired too, except from BSB 7; or the channels */
    const bsb_target *targets;
    /* Of a spike train: */
    double stop_ms;
    double rounding;    /* the share by which the stored type can have changed a time */
    int64_t population; /* how many nodes a device of BSB 7 had */
    /* Of a signal: */
    const char *quantity, *unit; /* never NULL */
    double interval_ms;
    const bsb_site *sites; /* one for each target */
} bsb_recording;

typedef struct bsb_run {
    const char *name;                /* of the simulation; never NULL */
    const char *fault;               /* why it cannot be read. It then has no recordings. */
    const char *created_at;          /* as in 20260131T235959 */
    int64_t index;                   /* among the runs of this name in the file */
    const char *config, *provenance; /* JSON objects, from BSB 8 on */
    size_t train_count, signal_count;
    const bsb_recording *const *trains;
    const bsb_recording *const *signals; /* in the order in which they were stored */
} bsb_run;

typedef struct bsb_results {
    size_t count;
    const bsb_run *runs;
} bsb_results;

/* Describes a file. HDF5 runs in a child process for that, so damage on which it crashes or loops
 * gives BSB_ECORRUPT like any other. BSB_EBUSY if a program is writing the file, or was killed at
 * it; BSB_ENOTBSB if it holds no results. The result keeps no descriptor. */
bsb_status bsb_results_open(const char *path, bsb_results **results);
/* In place of bsb_free. NULL is allowed. */
void bsb_results_close(bsb_results *results);

/* These two fail with BSB_EBUSY once the file has changed, and with BSB_ERANGE past `length`. */

/* Spikes [first, first + count) in the file's order, each with an index into the train's targets.
 * Their times lie between the train's start and stop, to within rounding. */
bsb_status bsb_results_read_spikes(const bsb_results *results, const bsb_recording *train,
                                   uint64_t first, size_t count, double *times_ms,
                                   int64_t *targets);
/* Samples [first, first + count) of the first channel, then those of the second, and so on. */
bsb_status bsb_results_read_samples(const bsb_results *results, const bsb_recording *signal,
                                    uint64_t first, size_t count, double *values);

/* ---- Checking, repairing and compacting ------------------------------------------------------ */

typedef enum bsb_severity {
    BSB_NOTE = 0, /* worth knowing, in a sound file */
    BSB_FAULT = 1,
    BSB_REPAIRED = 2, /* a fault that a committed repair has mended */
} bsb_severity;

typedef struct bsb_finding {
    bsb_severity severity;
    const char *kind; /* a stable word for scripts, such as "counter" */
    const char *path; /* in the HDF5 file */
    const char *expected, *found;
} bsb_finding;

/* Both may be NULL. They must not call the library. */
typedef struct bsb_observer {
    void (*finding)(const bsb_finding *finding, void *user);
    /* `done` of `total` is the share of all the work, and never falls. False ends the work with
     * BSB_EINTR, and leaves the file as it was. */
    bool (*progress)(const char *step, uint64_t done, uint64_t total, void *user);
    void *user;
} bsb_observer;

typedef struct bsb_report {
    uint64_t faults, notes, repaired; /* `faults` are those that remain */
    /* The last four add up to the first. */
    uint64_t file_bytes, data_bytes, padding_bytes, metadata_bytes, leaked_bytes;
} bsb_report;

/* Checks what a write scope has changed so far, at a cost that follows those changes. `*added` is a
 * fault or note of which its set or the configuration now has more than at the last commit, or
 * NULL. A new placement set may have a type that the configuration lacks. The scope goes on. */
bsb_status bsb_network_judge(bsb_engine *engine, bsb_handle *handle, bsb_finding **added);

/* These three are refused inside a scope. The first two give BSB_OK also when they find faults. */

/* Lets go of the file at intervals, and starts an object again if that has changed. */
bsb_status bsb_network_check(bsb_engine *engine, const bsb_observer *observer, bsb_report **report);
/* Checks, and mends in one write scope what follows from the rest of the file. */
bsb_status bsb_network_repair(bsb_engine *engine, const bsb_observer *observer,
                              bsb_report **report);

typedef struct bsb_check_options {
    size_t size; /* its sizeof */
    bool repair;
    /* Each may be NULL, must not call the library, and gets the observer's `user`. */
    bsb_observer observer;
    /* Comes before each step that reads an object, of which most have several. To leave the step
     * out, it returns what to report as found there. That is how a program that HDF5 has crashed
     * gets past the damage when it is run again. */
    const char *(*enter)(const char *path, void *user);
    /* At the end: the bytes that each set takes, and those of "/files" and "/morphologies". */
    void (*measured)(const char *path, uint64_t bytes, void *user);
} bsb_check_options;

/* Either of those two, with more to say. */
bsb_status bsb_network_check_with(bsb_engine *engine, const bsb_check_options *options,
                                  bsb_report **report);

/* Replaces the file atomically with one that has the same objects and attributes, but no leaked
 * space or padding. BSB_EINUSE if the file has other hard links. */
bsb_status bsb_network_compact(bsb_engine *engine, const bsb_observer *observer);
/* The same, and its tables are compressed with HDF5's shuffle and gzip filters. */
bsb_status bsb_network_compress(bsb_engine *engine, const bsb_observer *observer);

/* HDF5 can crash on a damaged file, or loop for ever. For a thread that watches for the latter,
 * this gives a number that changes whenever the work gets further, or 0 while there is none.
 * `cpu_ns` then gets the processor time of the thread that is at work. It takes no lock. */
uint64_t bsb_hdf5_step(int64_t *cpu_ns);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
