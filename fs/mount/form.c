#include "mount/form.h"

#include <fcntl.h>

struct form *form_new(struct view *view, struct node *node, struct content *base, int flags)
{
    bool streams = (flags & (O_APPEND | O_TRUNC)) == O_APPEND && import_can_append(node);
    struct form *form = g_new(struct form, 1);
    *form =
        (struct form){view, node_ref(node), .base = streams ? NULL : base,
                      .appends = flags & O_APPEND, .import = import_new(view, node, streams, NULL)};
    if (form->import && (streams || (form->draft = draft_new(view, base))))
        return form;
    form_free(form);
    return NULL;
}

void form_free(struct form *form)
{
    g_clear_pointer(&form->draft, draft_free);
    g_clear_pointer(&form->import, import_free);
    node_unref(form->node);
    g_free(form);
}

static void start_over(struct form *form)
{
    g_clear_pointer(&form->import, import_free);
    form->fed = 0;
}

static bool feed(const char *bytes, size_t size, void *user)
{
    struct form *form = user;
    if (!form->import)
        form->import = import_new(form->view, form->node, false, NULL);
    form->fed += size;
    return form->import && import_feed(bytes, size, form->import);
}

static bool remember_refusal(struct form *form)
{
    form->refusal = *failure_current();
    form->has_new_data = true;
    return false;
}

static bool check_not_refused(const struct form *form)
{
    return !form->refusal.code || fail(form->refusal.code, "%s", form->refusal.message);
}

bool form_write(struct form *form, uint64_t offset, size_t size, const char *bytes)
{
    if (!check_not_refused(form))
        return false;
    form->has_new_data = true;
    form->torn = false;
    if (form->appends || !form->draft)
        offset = form->draft ? form->draft->size : form->fed;
    if (offset < form->fed)
        start_over(form);
    return ((!form->draft || draft_write(form->draft, offset, size, bytes)) &&
            (offset != form->fed || feed(bytes, size, form))) ||
           remember_refusal(form);
}

bool form_truncate(struct form *form, uint64_t size)
{
    if (!form->draft) {
        /* A stream that is emptied is a replacement from here on. */
        if (size)
            return fail(EINVAL, "a stream of appended rows has no length");
        if (!(form->draft = draft_new(form->view, NULL)))
            return false;
        start_over(form);
    }
    if (size < form->fed)
        start_over(form);
    form->has_new_data = size && (form->has_new_data || size != form->draft->size);
    if (!size) {
        form->base = NULL;
        form->refusal.code = 0;
        form->has_rest = false;
    }
    return draft_truncate(form->draft, size);
}

bool form_commit(struct form *form, struct closing closing)
{
    bool had_new_data = form->has_new_data;
    form->has_new_data = form->has_rest = false;
    if (!check_not_refused(form))
        return false;
    if (form->draft &&
        !(draft_fill(form->draft) && io_drain(form->draft->fd, form->fed, feed, form)))
        return remember_refusal(form);
    if (!form->import)
        return true;
    bool mid_line = import_is_mid_line(form->import);
    form->torn |= closing.killed && had_new_data && (mid_line || form->draft);
    bool ended = !closing.shared && !form->torn;
    /* Half a replacement is worth less than what it would replace. */
    if (form->torn && form->draft) {
        if (had_new_data)
            view_log(form->view, form->node->path, "the writer was killed, so nothing is stored");
        return true;
    }
    if (form->torn && had_new_data)
        view_log(form->view, form->node->path,
                 "the writer was killed in the middle of a row, which is left out");
    form->has_rest = !ended && !form->torn && import_is_unfinished(form->import);
    bool ok = import_commit(form->import,
                            ended            ? TEXT_ENDED
                            : closing.synced ? TEXT_SO_FAR
                                             : TEXT_GOES_ON,
                            form->base);
    if (!ok && failed_with(EINPROGRESS))
        return form->has_rest = true;
    if (ok)
        form->base = NULL;
    if (form->draft && (!ok || (ended && mid_line)))
        start_over(form);
    /* Rows whose close has failed must not turn up later. */
    if (!ok && !form->draft)
        form->refusal = *failure_current();
    form->has_rest &= ok;
    return ok;
}
