/* A process that closes a file in execve holds a lock that some of its files in /proc wait for, and
 * it holds it until we answer. Its `status` is safe. */
#include "mount/closing.h"

#include "base/memory.h"

#include <sys/stat.h>

enum { PF_SIGNALED = 0x400, FLAGS_FIELD = 7, PATIENCE_US = 500000 };

static char *read_proc(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

static bool was_signalled(pid_t pid)
{
    g_autofree char *stat = read_proc(pid, "stat");
    const char *after_name = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(after_name ? after_name : "", " ", 0);
    return g_strv_length(fields) > FLAGS_FIELD &&
           g_ascii_strtoull(fields[FLAGS_FIELD], NULL, 10) & PF_SIGNALED;
}

static bool is_writing(pid_t pid, const char *path)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *link = g_build_filename(folder, name, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        struct stat info;
        if (target && same(target, path) && lstat(link, &info) == 0 && info.st_mode & S_IWUSR)
            return true;
    }
    return false;
}

struct question {
    pid_t pid, parent;
    char *path;
    GAsyncQueue *verdict;
};

static void *look(void *user)
{
    struct question *question = user;
    bool shared =
        is_writing(question->parent, question->path) || is_writing(question->pid, question->path);
    g_async_queue_push(question->verdict, GINT_TO_POINTER(1 + shared));
    g_async_queue_unref(question->verdict);
    g_free(question->path);
    g_free(question);
    return NULL;
}

struct closing closing_of(pid_t pid, const char *absolute_path)
{
    g_autofree char *status = read_proc(pid, "status");
    const char *parent = status ? strstr(status, "\nPPid:") : NULL;
    if (!parent)
        return (struct closing){0};
    bool exiting = !strstr(status, "\nVmSize:");
    g_autoptr(GAsyncQueue) verdict = g_async_queue_new();
    struct question *question = g_new(struct question, 1);
    *question = (struct question){pid, (pid_t)g_ascii_strtoll(parent + strlen("\nPPid:"), NULL, 10),
                                  g_strdup(absolute_path), g_async_queue_ref(verdict)};
    g_thread_unref(g_thread_new("closing", look, question));
    /* No answer means execve. The release will come soon enough. */
    bool shared = GPOINTER_TO_INT(g_async_queue_timeout_pop(verdict, PATIENCE_US)) != 1;
    return (struct closing){shared, .killed = exiting && was_signalled(pid)};
}
