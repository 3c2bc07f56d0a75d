/* 1. A content's source never changes once it is sized, so readers share it without a lock.
 * 2. Rows are loaded only at a generation at which the digest was seen to hold. */
#include "view/content.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "view/extent.h"

enum { SAMPLES = 4, SAMPLED_EXTENTS = 4, SAMPLE_BYTES = 16 << 10, CONTENT_BYTES = 1024 };
/* A row is made whole in memory. No real one comes near this. */
enum { MAX_ROW_BYTES = 16 << 20 };
#define MAX_FILE_BYTES (UINT64_C(1) << 60)

static void content_clear(void *box)
{
    struct content *content = box;
    if (content->source.state)
        content->source.free_state(content->source.state);
    extents_each (extent, content) {
        if (extent->bytes)
            g_string_free(extent->bytes, true);
        g_free(extent->segments);
    }
    g_array_unref(content->source.extents);
    pthread_rwlock_destroy(&content->sizing);
    node_unref(content->node);
}

struct content *content_ref(struct content *content)
{
    return g_atomic_rc_box_acquire(content);
}

void content_unref(struct content *content)
{
    g_atomic_rc_box_release_full(content, content_clear);
}

const struct node *content_node(const struct content *content)
{
    return content->node;
}

GString *source_add_bytes(struct source *source)
{
    struct extent extent = {.bytes = g_string_new(NULL)};
    g_array_append_val(source->extents, extent);
    return extent.bytes;
}

void source_add_rows(struct source *source, struct rows rows)
{
    if (rows.count && rows.row_bytes)
        g_array_append_vals(source->extents, &(struct extent){.rows = rows}, 1);
}

bool source_follow(struct scope *scope, struct source *source, const char *collection,
                   const char *name)
{
    g_autofree char *path = collection ? g_strconcat(collection, "/", name, NULL) : g_strdup(name);
    uint64_t version;
    if (!ASK(scope, bsb_object_version, path, &version))
        return false;
    source->version = hash_number(source->version, version);
    return true;
}

static bool is_loaded(const struct extent *extent)
{
    return extent->rows.load || extent->rows.load_columns;
}

static bool load_rows(struct scope *scope, const struct node *node, const struct rows *rows,
                      uint64_t first, size_t count, void *bytes)
{
    if (rows->load)
        return rows->load(scope, node, rows->data, rows->first + first, count, bytes);
    void *columns[MAX_COLUMNS] = {0};
    columns[rows->column] = bytes;
    return rows->load_columns(scope, node, rows->data, rows->first + first, count, columns);
}

/* h5py overwrites rows without a trace, so evenly spread pieces are compared as well. They cover a
 * small extent whole. */
static bool hash_sample(struct scope *scope, struct content *content, const struct extent *extent)
{
    const struct rows *rows = &extent->rows;
    size_t piece = rows->print ? segment_rows(extent) : MAX(SAMPLE_BYTES / rows->row_bytes, 1);
    uint64_t pieces = MIN((rows->count + piece - 1) / piece, SAMPLES);
    piece = MIN(piece, rows->count);
    g_autofree void *bytes = allocate(piece, rows->row_bytes);
    for (uint64_t i = 0; bytes && i < pieces; i++) {
        uint64_t span = rows->count - piece;
        uint64_t first = i + 1 == pieces ? span : (span + pieces - 2) / (pieces - 1) * i;
        if (!load_rows(scope, content->node, rows, first, piece, bytes))
            return false;
        content->digest = hash_bytes(content->digest, bytes, piece * rows->row_bytes);
    }
    return bytes;
}

/* Of a file with many ranges of rows, only some are sampled. Each table is. */
static bool take_digest(struct scope *scope, struct content *content)
{
    size_t loaded = 0;
    extents_each (extent, content)
        loaded += extent->rows.load && !extent->rows.is_derived;
    size_t stride = MAX((loaded + SAMPLED_EXTENTS - 1) / SAMPLED_EXTENTS, 1);
    content->digest = hash_number(content->source.version, content->source.results);
    extents_each (extent, content) {
        content->digest = extent->bytes
                              ? hash_bytes(content->digest, extent->bytes->str, extent->bytes->len)
                              : hash_number(content->digest, extent->rows.count);
        bool is_sampled = !extent->rows.is_derived &&
                          (extent->rows.load ? --loaded % stride == 0 : is_loaded(extent));
        if (is_sampled && !hash_sample(scope, content, extent))
            return false;
    }
    return true;
}

void content_lay_out(struct content *content)
{
    content->size = 0;
    extents_each (extent, content) {
        extent->start = content->size;
        content->size += extent->size;
    }
}

bool content_check_extents(struct content *content, bool *prints)
{
    uint64_t room = MAX_FILE_BYTES;
    extents_each (extent, content) {
        const struct rows *rows = &extent->rows;
        if (!extent->bytes &&
            (rows->row_bytes > MAX_ROW_BYTES || rows->count > room / rows->row_bytes))
            return fail(EIO, "the stored shape is absurdly large");
        extent->size = extent->bytes ? extent->bytes->len : rows->count * rows->row_bytes;
        room -= MIN(room, extent->size);
        *prints |= rows->print != NULL;
    }
    content_lay_out(content);
    return true;
}

static struct content *build(struct view *view, struct scope *scope, const struct node *node)
{
    g_autoptr(Content) content = g_atomic_rc_box_new0(struct content);
    struct source *source = &content->source;
    content->view = scope->view = view;
    content->node = node_ref(node);
    content->generation = scope->state.generation;
    pthread_rwlock_init(&content->sizing, NULL);
    *source = (struct source){g_array_sized_new(false, false, sizeof(struct extent), 2),
                              .mtime_ns = scope->state.mtime_ns, .mode = -1};
    bool prints = false;
    if (!node->row->generate(scope, node, source) || !content_check_extents(content, &prints))
        return NULL;
    /* What is rendered is never compared with its rows again, so any change must make it anew. */
    if (source->render && !source_follow(scope, source, NULL, "/"))
        return NULL;
    if (!take_digest(scope, content))
        return NULL;
    content->version = hash_number(content->digest, prints ? view->overwrites_seen : 0);
    content->sized = !source->render && !prints;
    return g_steal_pointer(&content);
}

bool content_is_in_memory(const struct content *content)
{
    extents_each (extent, content)
        if (is_loaded(extent))
            return false;
    return true;
}

void content_keep(struct content *content)
{
    size_t bytes = CONTENT_BYTES + content->source.state_bytes;
    extents_each (extent, content)
        bytes += sizeof *extent + (extent->bytes ? extent->bytes->allocated_len : 0) +
                 (extent->rows.print ? segment_count(extent) * sizeof(struct segment) : 0);
    cache_put(content->view->cache, content->node->path, content, bytes,
              (GDestroyNotify)content_unref);
}

struct content *content_get(struct view *view, const struct node *node)
{
    SCOPE(scope);
    if (!node->row->live && !scope_read(&scope, view))
        return NULL;
    if (node->row->live || scope.writes)
        return build(view, &scope, node);
    g_autoptr(Content) cached = cache_get(view->cache, node->path);
    /* A name in sources/ can pass to another file. */
    bool usable =
        cached && !cached->overwritten && g_strcmp0(cached->node->object, node->object) == 0;
    if (usable && cached->generation == scope.state.generation)
        return g_steal_pointer(&cached);
    g_autoptr(Content) fresh = build(view, &scope, node);
    if (fresh && usable && fresh->digest == cached->digest) {
        cached->generation = scope.state.generation;
        return g_steal_pointer(&cached);
    }
    if (fresh)
        content_keep(fresh);
    return g_steal_pointer(&fresh);
}

struct content *content_get_sized(struct view *view, const struct node *node)
{
    SCOPE(hold);
    /* An object that keeps changing would never get a size, so the last try keeps writers out. */
    for (int tries_left = 2; tries_left >= 0; tries_left--) {
        if (!tries_left && !scope_read(&hold, view))
            return NULL;
        g_autoptr(Content) shared = content_get(view, node);
        g_autoptr(Content) content = !shared                       ? NULL
                                     : tries_left || shared->sized ? content_ref(shared)
                                                                   : build(view, &hold, node);
        if (content && content_find_size(content, !tries_left))
            return g_steal_pointer(&content);
        if (!failed_with(ESTALE))
            break;
    }
    return NULL;
}

bool content_was_sized(struct view *view, const struct node *node)
{
    g_autoptr(Content) cached = cache_get(view->cache, node->path);
    return cached && cached->sized;
}

bool content_enter(struct content *content, struct scope *scope)
{
    if (!interrupt_check() || !scope_read(scope, content->view))
        return false;
    if (!content->overwritten && !scope->writes && content->generation == scope->state.generation)
        return true;
    g_autoptr(Content) current = content_get(content->view, content->node);
    if (!current && !failed_with(ENOENT))
        return false;
    if (!current || content->overwritten || current->digest != content->digest)
        return fail(ESTALE, "it has changed since it was opened");
    content->generation = scope->state.generation;
    return true;
}

bool content_check_base(const struct content *base, const struct node *node)
{
    g_autoptr(Content) current = content_get(base->view, node);
    return current ? current->digest == base->digest ||
                         fail(ESTALE, "another program has changed the file since it was opened")
                   : failed_with(ENOENT);
}

bool content_commit(struct scope *scope, const struct node *node, struct content **stored)
{
    g_autoptr(Content) content = stored ? content_get(scope->view, node) : NULL;
    if ((stored && !content) || !scope_commit(scope))
        return false;
    if (stored)
        *stored = g_steal_pointer(&content);
    return true;
}

bool content_yield(struct content *content, struct scope *scope)
{
    scope_end(scope);
    return content_enter(content, scope);
}

bool content_resume(struct content *content, struct scope *scope, bool ok)
{
    struct failure failure = *failure_current();
    /* The caller can go on after damage, and so needs its scope. */
    if ((ok || failure.is_damage) && !content_enter(content, scope))
        return false;
    *failure_current() = failure;
    return ok;
}

bool content_share_out(struct content *content, struct scope *scope, unsigned threads,
                       work_fn *work, void *user)
{
    /* Behind a writer that waits for an outer scope, the others would wait for ever. */
    bool is_alone = !scope->outermost && !content->view->pinned;
    scope_end(scope);
    return content_resume(content, scope, threads_run(is_alone ? 1 : threads, work, user));
}

void content_progress(const struct content *content, const char *step, uint64_t done,
                      uint64_t total)
{
    const bsb_observer *observer = &content->view->observer;
    if (observer->progress)
        observer->progress(step, done, total, observer->user);
}

bool extent_load(struct content *content, const struct extent *extent, uint64_t first, size_t count,
                 void *bytes)
{
    const struct rows *rows = &extent->rows;
    if (!is_loaded(extent))
        return memset(bytes, 0, count * rows->row_bytes);
    SCOPE(scope);
    return content_enter(content, &scope) &&
           load_rows(&scope, content->node, rows, first, count, bytes);
}

bool content_locate(struct content *content, struct scope *scope, int *fd, uint64_t *offset)
{
    *fd = -1;
    locate_fn *locate = content->source.extents->len == 1 ? extents_of(content)->rows.locate : NULL;
    return !locate ||
           (content_enter(content, scope) && ASK(scope, locate, content->node->object, fd, offset));
}
