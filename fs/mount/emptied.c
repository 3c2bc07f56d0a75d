#include "mount/emptied.h"

#include "edit/import.h"
#include "mount/process.h"

struct emptied {
    pid_t process; /* 0 if it cannot be seen */
    uint64_t digest;
};

void emptied_note(struct mount *mount, const struct node *node, pid_t thread)
{
    g_autoptr(Content) content =
        import_is_possible(node, IMPORT_APPEND) ? content_get(mount->view, node) : NULL;
    if (!content)
        return;
    struct emptied *emptied = g_new(struct emptied, 1);
    *emptied = (struct emptied){process_of(thread), content->digest};
    LOCKED(mount);
    g_hash_table_insert(mount->emptied, g_strdup(node->path), emptied);
}

void emptied_forget(struct mount *mount, const char *path)
{
    LOCKED(mount);
    g_hash_table_remove(mount->emptied, path);
}

static bool find(struct mount *mount, const char *path, struct emptied *found)
{
    LOCKED(mount);
    const struct emptied *emptied = g_hash_table_lookup(mount->emptied, path);
    if (emptied)
        *found = *emptied;
    return emptied;
}

bool emptied_check(struct mount *mount, const struct node *node, pid_t thread, bool *replaces)
{
    struct emptied emptied;
    *replaces = false;
    if (!find(mount, node->path, &emptied))
        return true;
    g_autoptr(Content) content = content_get(mount->view, node);
    if (!content)
        return false;
    if (content->digest != emptied.digest) {
        emptied_forget(mount, node->path);
        return true;
    }
    *replaces = emptied.process && emptied.process == process_of(thread);
    return *replaces ||
           fail(EBUSY, "another program has emptied the table and written nothing, so it still has "
                       "its rows; write its header to drop them, or read it to keep them");
}
