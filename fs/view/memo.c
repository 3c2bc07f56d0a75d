#include "view/memo.h"

#include "base/interrupt.h"

enum { LOCKS = 16 };

static pthread_rwlock_t locks[LOCKS] = {[0 ... LOCKS - 1] = PTHREAD_RWLOCK_INITIALIZER};

static void memo_clear(void *box)
{
    struct memo *memo = box;
    if (memo->value)
        memo->free_value(memo->value);
}

void memo_unref(struct memo *memo)
{
    if (memo)
        g_atomic_rc_box_release_full(memo, memo_clear);
}

static struct memo *make_and_keep(struct scope *scope, memo_fn *make, const void *question,
                                  const char *key)
{
    g_autoptr(Memo) memo = g_atomic_rc_box_new0(struct memo);
    memo->free_value = g_free;
    if (!make(scope, question, memo))
        return NULL;
    if (!scope->writes)
        cache_put(scope->view->memos, key, memo, memo->bytes, (GDestroyNotify)memo_unref);
    return g_steal_pointer(&memo);
}

struct memo *memo_get(struct scope *scope, memo_fn *make, const void *question, const char *format,
                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *subject = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *key =
        g_strdup_printf("memo %" G_GUINT64_FORMAT " %s", scope->network_generation, subject);
    struct memo *memo = cache_get(scope->view->memos, key);
    pthread_rwlock_t *lock = &locks[g_str_hash(key) % LOCKS];
    if (memo || !lock_interruptibly(lock, true))
        return memo;
    if (!(memo = cache_get(scope->view->memos, key)))
        memo = make_and_keep(scope, make, question, key);
    pthread_rwlock_unlock(lock);
    return memo;
}
