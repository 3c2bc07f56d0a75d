#include "staging/staged.h"

#include "edit/import.h"

#include <fcntl.h>

enum event { CHANGED, EMPTIED, CHANGE_REFUSED, KILLED, STORED, NOT_STORED, INTERRUPTED };

/* The only place where the state changes. */
static void advance(struct staged_write *staged, enum event event)
{
    static const enum staged_state after[] = {
        [CHANGED] = STAGED_DIRTY,
        [EMPTIED] = STAGED_DIRTY,
        [CHANGE_REFUSED] = STAGED_REJECTED,
        [KILLED] = STAGED_HELD,
        [STORED] = STAGED_CLEAN,
        [NOT_STORED] = STAGED_FAILED,
        /* The caller is dying, and C libraries take EINTR from close for success. */
        [INTERRUPTED] = STAGED_DIRTY,
    };
    bool sticks = staged->state == STAGED_REJECTED ? event != EMPTIED
                  : staged->state == STAGED_HELD   ? event == NOT_STORED || event == INTERRUPTED
                                                   : false;
    if (event == CHANGE_REFUSED || event == NOT_STORED || event == INTERRUPTED)
        staged->failure = *failure_current();
    staged->state = sticks ? staged->state : after[event];
}

static bool commit_nothing(struct staged_write *staged, enum ending ending,
                           const struct content *base, struct content **stored)
{
    return true;
}

static const struct staged_kind *kind_of(const struct node *node)
{
    static const struct staged_kind scratch = {.commit = commit_nothing};
    return !node ? &scratch : node_is_generated(node) ? &staged_table : &staged_file;
}

static void set_node(struct staged_write *staged, const struct node *node)
{
    if (staged->kind && staged->kind != kind_of(node) && staged->kind->clear)
        staged->kind->clear(staged);
    g_clear_pointer(&staged->node, node_unref);
    staged->node = node ? node_ref(node) : NULL;
    staged->kind = kind_of(node);
}

static void set_base(struct staged_write *staged, struct content *base)
{
    g_clear_pointer(&staged->base, content_unref);
    staged->base = base ? content_ref(base) : NULL;
}

static bool start(struct staged_write *staged)
{
    return !staged->kind->start || staged->kind->start(staged);
}

static void destroy(struct staged_write *staged)
{
    set_node(staged, NULL);
    set_base(staged, NULL);
    staged_file.clear(staged);
    g_clear_pointer(&staged->buffer, buffer_free);
    g_free(staged);
}

bool staged_would_stream(const struct node *node, int flags)
{
    return node && (flags & (O_APPEND | O_TRUNC)) == O_APPEND &&
           import_is_possible(node, IMPORT_APPEND);
}

struct staged_write *staged_new(struct view *view, const struct node *node, struct content *base,
                                int flags)
{
    struct staged_write *staged = g_new(struct staged_write, 1);
    *staged = (struct staged_write){.view = view,
                                    .buffer = buffer_new(view, base),
                                    .replaces = !base,
                                    .is_stream = staged_would_stream(node, flags),
                                    .was_opened_to_append = flags & O_APPEND,
                                    .must_be_new = flags & O_EXCL};
    set_node(staged, node);
    set_base(staged, base);
    if (!staged->buffer || !start(staged)) {
        destroy(staged);
        return NULL;
    }
    /* An append to a new file stays one, in case another mount makes the file meanwhile. */
    staged->buffer->only_appended |= (flags & (O_APPEND | O_TRUNC)) == O_APPEND;
    /* An empty table is refused, but a shell's > may be followed by text after the first close. */
    if (flags & (staged->kind == &staged_file ? O_CREAT | O_TRUNC : O_EXCL))
        advance(staged, EMPTIED);
    return staged;
}

void staged_free(struct staged_write *staged)
{
    bool only_emptied = !staged->base && !staged->is_stream && !staged->buffer->size;
    g_autofree char *cause =
        staged->state != STAGED_CLEAN
            ? g_strconcat(staged->failure.message,
                          staged->has_committed ? "; what an earlier close stored stays" : "", NULL)
        : only_emptied ? g_strdup("nothing was written, so nothing changes")
                       : NULL;
    if (staged->node && cause)
        view_log_loss(staged->view, staged->node->path, cause);
    destroy(staged);
}

static bool check_not_rejected(const struct staged_write *staged)
{
    return staged->state != STAGED_REJECTED ||
           fail(staged->failure.code, "%s", staged->failure.message);
}

static bool allows(struct staged_write *staged, uint64_t offset, size_t size, const char *bytes)
{
    return !staged->kind->change || staged->kind->change(staged, offset, size, bytes);
}

bool staged_write(struct staged_write *staged, uint64_t offset, size_t size, const char *bytes)
{
    if (!check_not_rejected(staged))
        return false;
    if (offset == IO_HERE || staged->is_stream)
        offset = staged->buffer->size;
    if (allows(staged, offset, size, bytes) && buffer_write(staged->buffer, offset, size, bytes)) {
        advance(staged, CHANGED);
        return true;
    }
    /* A copy that lacks a part must not be stored. One that had to wait can be tried again. */
    if (!failure_current()->is_passing && !failed_with(EINTR))
        advance(staged, CHANGE_REFUSED);
    return false;
}

bool staged_truncate(struct staged_write *staged, uint64_t size)
{
    if (size && (!check_not_rejected(staged) ||
                 (staged->is_stream && !fail(EINVAL, "rows that are appended have no length"))))
        return false;
    if (!allows(staged, size, 0, NULL) || !buffer_truncate(staged->buffer, size))
        return false;
    staged->replaces |= !size;
    staged->is_stream = false;
    advance(staged, size ? CHANGED : EMPTIED);
    return true;
}

bool staged_commit(struct staged_write *staged, enum ending ending)
{
    if (staged->state == STAGED_CLEAN || !check_not_rejected(staged))
        return staged->state == STAGED_CLEAN;
    if (ending == ENDING_KILLED)
        advance(staged, KILLED);
    g_autoptr(Content) stored = NULL;
    if (!staged->kind->commit(staged, staged->state == STAGED_HELD ? ENDING_KILLED : ending,
                              staged->replaces ? NULL : staged->base, &stored)) {
        advance(staged, failed_with(EINTR) ? INTERRUPTED : NOT_STORED);
        return false;
    }
    /* A shell's > closes a copy of the descriptor before the command has written anything. */
    staged->replaces &= !staged->buffer->size;
    staged->has_committed = true;
    advance(staged, STORED);
    staged_follow(staged, staged->node, stored);
    return true;
}

bool staged_store_as(struct staged_write *staged, const struct node *node)
{
    if (!check_not_rejected(staged))
        return false;
    set_node(staged, node);
    staged->replaces = true;
    advance(staged, CHANGED);
    if (start(staged) && staged_commit(staged, ENDING_CLOSED))
        return true;
    staged_follow(staged, NULL, NULL);
    return false;
}

void staged_follow(struct staged_write *staged, const struct node *node, struct content *stored)
{
    if (node != staged->node)
        set_node(staged, node);
    if (!node)
        advance(staged, STORED);
    if (!stored)
        return;
    set_base(staged, stored);
    if (staged->kind == &staged_file && staged->buffer->only_appended)
        buffer_borrow(staged->buffer, stored);
}
