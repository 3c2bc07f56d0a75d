#include "view/view.h"

enum { CACHE_BYTES = 32 << 20, TEXT_BYTES = 96 << 20, LOG_LINES = 200 };

static _Thread_local const struct visit *outermost;

struct view *view_new(bsb_engine *engine, const char *staging, unsigned timeout_ms, bool pinned)
{
    struct view *view = g_new(struct view, 1);
    *view = (struct view){engine, staging, lease_new(engine, timeout_ms, pinned),
                          cache_new(CACHE_BYTES), .texts = cache_new(TEXT_BYTES)};
    g_mutex_init(&view->mutex);
    return view;
}

void view_free(struct view *view)
{
    lease_free(view->lease);
    cache_free(view->cache);
    cache_free(view->texts);
    g_queue_clear_full(&view->log, g_free);
    g_clear_pointer(&view->legacies, g_hash_table_unref);
    g_mutex_clear(&view->mutex);
    bsb_engine_close(view->engine);
    g_free(view);
}

void view_log(struct view *view, const char *path, const char *message)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%TZ");
    g_autofree char *raw = g_strdup_printf("%s %s: %s", time, *path ? path : ".", message);
    g_autofree char *valid = g_utf8_make_valid(raw, -1);
    g_autofree char *line = one_line(valid);
    LOCKED(view);
    /* One refusal is often met by several requests, and then only the latest stands. */
    const char *last = g_queue_peek_tail(&view->log);
    if (last && same(strchr(last, ' '), strchr(line, ' ')))
        g_free(g_queue_pop_tail(&view->log));
    g_queue_push_tail(&view->log, g_steal_pointer(&line));
    if (view->log.length > LOG_LINES)
        g_free(g_queue_pop_head(&view->log));
}

bool visit_begin(struct visit *visit, struct view *view)
{
    if (outermost) {
        *visit = *outermost;
        visit->outermost = false;
        return true;
    }
    *visit = (struct visit){.view = view, .engine = view->engine};
    visit->handle = lease_enter(view->lease, &visit->state);
    visit->outermost = visit->handle != NULL;
    outermost = visit->handle ? visit : NULL;
    return visit->outermost;
}

bool visit_begin_write(struct visit *visit, struct view *view)
{
    g_assert(!outermost);
    bsb_state state;
    bsb_handle *handle = lease_suspend(view->lease, &state);
    if (!handle)
        return false;
    state.generation = 0;
    *visit = (struct visit){view, view->engine, handle, state, .outermost = true, .writes = true};
    outermost = visit;
    return true;
}

bool visit_commit(struct visit *visit)
{
    bool ok = engine_ok(bsb_handle_close(g_steal_pointer(&visit->handle)));
    visit_end(visit);
    return ok;
}

void visit_end(struct visit *visit)
{
    if (!visit->outermost)
        return;
    visit->outermost = false;
    outermost = NULL;
    if (visit->writes && visit->handle)
        bsb_handle_abort(visit->handle);
    (visit->writes ? lease_resume : lease_leave)(visit->view->lease);
}
