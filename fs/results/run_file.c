#include "results/run_file.h"

#include "base/hash.h"

static void run_file_free(void *state)
{
    struct run_file *file = state;
    if (file->own)
        file->free_own(file->own);
    g_clear_pointer(&file->activity, activity_unref);
    run_unref(file->run);
    g_free(file);
}

bool run_file_generate(struct scope *scope, const struct node *node, struct source *source,
                       render_fn *render)
{
    struct run *run = run_find(scope, node->object);
    if (!run)
        return false;
    *(struct run_file *)(source->state = g_new(struct run_file, 1)) = (struct run_file){.run = run};
    source->free_state = run_file_free;
    source->render = render;
    source->results = hash_text(hash_number(run_identity(run), run->is_trusted), node->path);
    source->mtime_ns = MAX(source->mtime_ns, run_mtime_ns(run));
    return true;
}

struct activity *activity_for(struct scope *scope, struct content *content, const struct run *run,
                              bool sorted)
{
    scope_end(scope);
    content_progress(content, run->name, 0, 0);
    g_autoptr(Activity) activity = activity_get(content->view, run, sorted);
    return content_resume(content, scope, activity) ? g_steal_pointer(&activity) : NULL;
}

struct run_file *run_file_keep_activity(struct scope *scope, struct content *content, bool sorted)
{
    struct run_file *file = run_file_of(content);
    const char *type = content->node->key;
    if (!file->activity && !(file->activity = activity_for(scope, content, file->run, sorted)))
        return NULL;
    content->source.state_bytes = activity_bytes(file->activity);
    file->group = type ? activity_find_group(file->activity, type) : NULL;
    return !type || file->group || fail(ENOENT, "the run has recorded no such cells") ? file : NULL;
}
