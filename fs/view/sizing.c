/* The one pass that finds the size of a text, and the checkpoints from which any part is read. */
#include "base/interrupt.h"
#include "view/content.h"

enum { SEGMENTS_PER_THREAD = 16, MAX_THREADS = 4 };
/* 400 GB of loaded rows or more. A file that declares more is damaged, and would take days. */
enum { MAX_SEGMENTS = 1 << 21 };

struct pass {
    struct content *content;
    _Atomic uint64_t next;
    atomic_flag failed;
    struct failure failure;
};

static void *work(void *user)
{
    struct pass *pass = user;
    const struct source *source = &pass->content->source;
    uint64_t count = segment_count(source);
    g_autofree void *rows = allocate(segment_rows(source), source->row_bytes);
    bool ok = rows;
    for (uint64_t index; ok && (index = pass->next++) < count;)
        ok = segment_measure(pass->content, index, rows);
    if (!ok && !atomic_flag_test_and_set(&pass->failed)) {
        pass->next = count;
        pass->failure = *failure_current();
    }
    return NULL;
}

static bool measure(struct content *content, bool alone)
{
    uint64_t count = segment_count(&content->source);
    if (count > MAX_SEGMENTS)
        return fail(EIO, "too many rows to show as text");
    if (!content->segments && !(content->segments = allocate(count, sizeof(struct segment))))
        return false;
    struct pass pass = {.content = content, .failed = ATOMIC_FLAG_INIT};
    GThread *helpers[MAX_THREADS] = {0};
    uint64_t threads = MIN(MIN(count / SEGMENTS_PER_THREAD, g_get_num_processors()), MAX_THREADS);
    for (uint64_t i = 1; !alone && i < threads; i++)
        helpers[i] = g_thread_try_new("sizing", work, &pass, NULL);
    work(&pass);
    for (size_t i = 0; i < MAX_THREADS; i++)
        if (helpers[i])
            g_thread_join(helpers[i]);
    if (atomic_flag_test_and_set(&pass.failed)) {
        *failure_current() = pass.failure;
        return false;
    }
    for (uint64_t i = 1; i < count; i++)
        content->segments[i].end += content->segments[i - 1].end;
    content->size = content->source.head->len + content->segments[count - 1].end;
    return true;
}

static bool render(struct content *content)
{
    VISIT(visit);
    g_autoptr(GString) out = g_string_new(NULL);
    if (!content_visit(content, &visit) || !content->source.render(&visit, content, out))
        return false;
    g_string_append_len(content->source.head, out->str, (gssize)out->len);
    content->size = out->len;
    content->source.rows = 0;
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
        content->sized = content->source.render ? render(content) : measure(content, alone);
    pthread_rwlock_unlock(&content->sizing);
    return content->sized;
}
