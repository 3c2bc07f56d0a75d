#include "view/view.h"

#include "base/hash.h"
#include "base/interrupt.h"
#include "base/watchdog.h"

#include <sys/stat.h>
#include <syslog.h>

enum { CACHE_BYTES = 32 << 20, TEXT_BYTES = 16 << 20, MEMO_BYTES = 96 << 20, LOG_LINES = 200 };

static _Thread_local const struct scope *outermost;

static bool is_cancelled(void *user)
{
    return !interrupt_check();
}

struct view *view_new(bsb_engine *engine, const char *staging, bool pinned)
{
    g_autoptr(View) view = g_new(struct view, 1);
    *view = (struct view){engine, staging, .cache = cache_new(CACHE_BYTES),
                          .texts = cache_new(TEXT_BYTES), .memos = cache_new(MEMO_BYTES)};
    pthread_mutex_init(&view->mutex, NULL);
    bsb_engine_set_cancel_handler(engine, is_cancelled, NULL);
    struct stat network = {0};
    stat(bsb_engine_path(engine), &network);
    view->mtime_ns = network.st_mtim.tv_sec * NS_PER_S + network.st_mtim.tv_nsec;
    return engine_ok(pinned ? bsb_handle_open(engine, BSB_READ, &view->pinned)
                            : bsb_lease_open(engine, &view->lease))
               ? g_steal_pointer(&view)
               : NULL;
}

void view_free(struct view *view)
{
    bsb_lease_close(view->lease);
    bsb_handle_close(view->pinned);
    cache_free(view->cache);
    cache_free(view->texts);
    cache_free(view->memos);
    g_clear_pointer(&view->results, results_files_free);
    g_queue_clear_full(&view->log, g_free);
    g_clear_pointer(&view->inherited, g_hash_table_unref);
    pthread_mutex_destroy(&view->mutex);
    bsb_engine_close(view->engine);
    g_free(view);
}

void view_log(struct view *view, const char *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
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

void view_announce(struct view *view, const char *path, const char *event, const char *detail)
{
    view_log(view, path, "%s %s", event, detail);
    g_autofree char *text =
        g_strdup_printf("%s: %s: %s %s", bsb_engine_path(view->engine), path, event, detail);
    g_autofree char *line = one_line(text);
    syslog(LOG_WARNING, "%s", line);
}

void view_log_loss(struct view *view, const char *path, const char *cause)
{
    view_announce(view, path, "not stored:", cause);
}

void view_tell(struct view *view, const char *format, ...)
{
    if (!view->policy.told)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(g_string_append(view->policy.told, "; "), format, arguments);
    va_end(arguments);
}

static bool enter(struct scope *scope, struct view *view, bsb_mode mode)
{
    *scope = (struct scope){view, view->engine, view->pinned, .writes = mode == BSB_WRITE};
    uint64_t changes = results_files_changes(view->results);
    if (!engine_ok(view->pinned
                       ? bsb_network_state(view->engine, view->pinned, &scope->state)
                       : bsb_lease_enter(view->lease, mode, &scope->handle, &scope->state)))
        return false;
    view->mtime_ns = scope->state.mtime_ns;
    scope->network_generation = scope->writes ? 0 : scope->state.generation;
    scope->state.generation = scope->writes ? 0 : hash_number(changes, scope->state.generation);
    outermost = scope;
    return scope->outermost = true;
}

static bsb_status leave(struct scope *scope, bool commit)
{
    scope->outermost = false;
    outermost = NULL;
    return scope->view->pinned ? BSB_OK
                               : bsb_lease_leave(scope->view->lease, scope->handle, commit);
}

bool scope_read(struct scope *scope, struct view *view)
{
    watchdog_add_thread();
    if (!outermost)
        return enter(scope, view, view->reads_in_turn ? BSB_WRITE : BSB_READ);
    *scope = *outermost;
    scope->outermost = false;
    return true;
}

bool scope_write(struct scope *scope, struct view *view)
{
    watchdog_add_thread();
    g_assert(!outermost && !view->pinned);
    return enter(scope, view, BSB_WRITE) &&
           (!view->policy.before || view->policy.before(scope, view->policy.user));
}

bool scope_commit(struct scope *scope)
{
    const struct write_policy *policy = &scope->view->policy;
    return scope_judge(scope) && (!policy->after || policy->after(scope, policy->user)) &&
           engine_ok(leave(scope, !policy->is_dry_run));
}

void scope_end(struct scope *scope)
{
    if (scope->outermost)
        leave(scope, false);
}
