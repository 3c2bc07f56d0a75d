/* The one pass that finds the size of a text, and the checkpoints from which any part is read. */
#include "base/interrupt.h"
#include "view/content.h"
#include "view/extent.h"

enum { SEGMENTS_PER_THREAD = 3, SEGMENTS_PER_SCOPE = 8 };
/* 400 GB of loaded rows or more. A file that declares more is damaged, and would take days. */
enum { MAX_SEGMENTS = 3 << 20 };

struct pass {
    struct content *content;
    struct extent *extent;
    _Atomic uint64_t next;
};

static bool measure_some(struct pass *pass, void *rows, GString *scratch)
{
    SCOPE(scope);
    uint64_t count = segment_count(pass->extent);
    bool ok = content_enter(pass->content, &scope);
    for (uint64_t left = SEGMENTS_PER_SCOPE, index; ok && left && (index = pass->next++) < count;
         left--)
        ok = segment_measure(pass->content, pass->extent, index, rows, scratch);
    return ok;
}

static bool work(void *user, unsigned thread, const _Atomic bool *failed)
{
    struct pass *pass = user;
    g_autofree void *rows = segment_allocate(pass->extent);
    g_autoptr(GString) scratch = g_string_new(NULL);
    bool ok = rows;
    while (ok && !*failed && pass->next < segment_count(pass->extent))
        ok = measure_some(pass, rows, scratch);
    return ok;
}

static bool measure_extent(struct content *content, struct extent *extent, bool alone)
{
    uint64_t count = segment_count(extent);
    if (count > MAX_SEGMENTS)
        return fail(EIO, "too many rows to show as text");
    if (!extent->segments && !(extent->segments = allocate(count, sizeof(struct segment))))
        return false;
    struct pass pass = {content, .extent = extent};
    if (!threads_run(alone ? 1 : threads_for(count / SEGMENTS_PER_THREAD), work, &pass))
        return false;
    for (uint64_t i = 1; i < count; i++)
        extent->segments[i].end += extent->segments[i - 1].end;
    extent->size = extent->segments[count - 1].end;
    return true;
}

static bool measure(struct content *content, bool alone)
{
    extents_each (extent, content)
        if (extent->rows.print && !measure_extent(content, extent, alone))
            return false;
    content_lay_out(content);
    return true;
}

static bool render(struct content *content)
{
    SCOPE(scope);
    g_autoptr(GString) out = g_string_new(NULL);
    if (!content_enter(content, &scope) || !content->source.render(&scope, content, out))
        return false;
    g_string_append_len(source_add_bytes(&content->source), out->str, (gssize)out->len);
    if (!content_check_extents(content, &(bool){0}))
        return false;
    content_keep(content);
    return true;
}

bool content_find_size(struct content *content, bool alone)
{
    if (content->sized)
        return true;
    if (!lock_interruptibly(&content->sizing, true))
        return false;
    if (!content->sized)
        content->sized =
            (content->source.extents->len || !content->source.render || render(content)) &&
            measure(content, alone);
    pthread_rwlock_unlock(&content->sizing);
    return content->sized;
}
