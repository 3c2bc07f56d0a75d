/* 1. A content's source never changes once it is sized, so readers share it without a lock.
 * 2. Rows are loaded only at a generation at which the digest was seen to hold. */
#include "view/content.h"

#include "base/hash.h"
#include "base/interrupt.h"

enum { SAMPLES = 4, SAMPLE_BYTES = 16 << 10, CONTENT_BYTES = 1024 };
/* A row is made whole in memory. No real one comes near this. */
enum { MAX_ROW_BYTES = 16 << 20 };
#define MAX_FILE_BYTES (UINT64_C(1) << 60)

static void content_clear(void *box)
{
    struct content *content = box;
    if (content->source.state)
        content->source.free_state(content->source.state);
    g_string_free(content->source.head, true);
    g_free(content->segments);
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

bool source_follow(struct visit *visit, struct source *source, const char *collection,
                   const char *name)
{
    g_autofree char *path = collection ? g_strconcat(collection, "/", name, NULL) : g_strdup(name);
    return ASK(visit, bsb_object_version, path, &source->version);
}

/* Evenly spread pieces, which cover a small file whole. */
static bool hash_sample(struct visit *visit, struct content *content)
{
    const struct source *source = &content->source;
    size_t piece = source->print ? segment_rows(source) : MAX(SAMPLE_BYTES / source->row_bytes, 1);
    uint64_t pieces = MIN((source->rows + piece - 1) / piece, SAMPLES);
    piece = MIN(piece, source->rows);
    g_autofree void *rows = allocate(piece, source->row_bytes);
    for (uint64_t i = 0; rows && i < pieces; i++) {
        uint64_t span = source->rows - piece;
        uint64_t first = i + 1 == pieces ? span : (span + pieces - 2) / (pieces - 1) * i;
        if (!source->load(visit, content->node, source->state, first, piece, rows))
            return false;
        content->digest = hash_bytes(content->digest, rows, piece * source->row_bytes);
    }
    return rows;
}

static struct content *build(struct view *view, struct visit *visit, const struct node *node)
{
    g_autoptr(Content) content = g_atomic_rc_box_new0(struct content);
    struct source *source = &content->source;
    content->view = visit->view = view;
    content->node = node_ref(node);
    content->generation = visit->state.generation;
    pthread_rwlock_init(&content->sizing, NULL);
    *source = (struct source){g_string_new(NULL), .mtime_ns = visit->state.mtime_ns, .mode = -1};
    if (!node->row->make(visit, node, source))
        return NULL;
    source->rows = source->row_bytes ? source->rows : 0;
    if (source->rows &&
        (source->row_bytes > MAX_ROW_BYTES || source->rows > MAX_FILE_BYTES / source->row_bytes)) {
        failure_set(EIO, "the stored shape is absurdly large");
        return NULL;
    }
    /* What is rendered is never compared with its rows again, so any change must make it anew. */
    if (source->render)
        source->version = hash_bytes(
            visit->state.identity, (uint64_t[]){visit->state.size, (uint64_t)visit->state.mtime_ns},
            sizeof(uint64_t[2]));
    uint64_t facts[] = {source->version, source->rows};
    content->digest =
        hash_bytes(hash_bytes(0, facts, sizeof facts), source->head->str, source->head->len);
    if (source->rows && !hash_sample(visit, content))
        return NULL;
    content->version = hash_number(content->digest, source->print ? view->spoiled_count : 0);
    content->sized = !source->render && !(source->print && source->rows);
    content->size = source->head->len + source->rows * source->row_bytes;
    return g_steal_pointer(&content);
}

void content_keep(struct content *content)
{
    const struct source *source = &content->source;
    size_t bytes = CONTENT_BYTES + source->head->allocated_len + source->state_bytes +
                   (source->print ? segment_count(source) * sizeof(struct segment) : 0);
    cache_put(content->view->cache, content->node->path, content, bytes,
              (GDestroyNotify)content_unref);
}

struct content *content_get(struct view *view, const struct node *node)
{
    VISIT(visit);
    if (!node->row->live && !visit_begin(&visit, view))
        return NULL;
    if (node->row->live || visit.writes)
        return build(view, &visit, node);
    g_autoptr(Content) cached = cache_get(view->cache, node->path);
    /* A name in sources/ can pass to another file. */
    bool usable = cached && !cached->spoiled && g_strcmp0(cached->node->object, node->object) == 0;
    if (usable && cached->generation == visit.state.generation)
        return g_steal_pointer(&cached);
    g_autoptr(Content) fresh = build(view, &visit, node);
    if (fresh && usable && fresh->digest == cached->digest) {
        cached->generation = visit.state.generation;
        return g_steal_pointer(&cached);
    }
    if (fresh)
        content_keep(fresh);
    return g_steal_pointer(&fresh);
}

struct content *content_get_sized(struct view *view, const struct node *node)
{
    VISIT(hold);
    /* An object that keeps changing would never get a size, so the last try keeps writers out. */
    for (int tries_left = 2; tries_left >= 0; tries_left--) {
        if (!tries_left && !visit_begin(&hold, view))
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

bool content_visit(struct content *content, struct visit *visit)
{
    if (!interrupt_check() || !visit_begin(visit, content->view))
        return false;
    if (!content->spoiled && !visit->writes && content->generation == visit->state.generation)
        return true;
    g_autoptr(Content) current = content_get(content->view, content->node);
    if (!current && !failed_with(ENOENT))
        return false;
    if (!current || content->spoiled || current->digest != content->digest)
        return fail(ESTALE, "it has changed since it was opened");
    content->generation = visit->state.generation;
    return true;
}

bool content_check_base(const struct content *base, const struct node *node)
{
    g_autoptr(Content) current = content_get(base->view, node);
    return current ? current->digest == base->digest ||
                         fail(ESTALE, "another program has changed the file since it was opened")
                   : failed_with(ENOENT);
}

bool content_commit(struct visit *visit, const struct node *node, struct content **stored)
{
    g_autoptr(Content) content = stored ? content_get(visit->view, node) : NULL;
    if ((stored && !content) || !visit_commit(visit))
        return false;
    if (stored)
        *stored = g_steal_pointer(&content);
    return true;
}

bool content_breathe(struct content *content, struct visit *visit)
{
    visit_end(visit);
    return content_visit(content, visit);
}

bool content_load(struct content *content, uint64_t first, size_t count, void *rows)
{
    VISIT(visit);
    const struct source *source = &content->source;
    return content_visit(content, &visit) &&
           source->load(&visit, content->node, source->state, first, count, rows);
}
