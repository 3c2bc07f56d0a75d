#include "base/watchdog.h"
#include "mount/handlers.h"
#include "mount/scratch.h"
#include "mount/workers.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <syslog.h>

enum { REUSED_BLOCK_BYTES = 8 << 20 };
enum { ENDED_SIGNAL = SIGUSR1 };

static bool is_serving;

#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 7)
/* Before the mount stands, libfuse's complaint is the cause of our one-line error. */
static void on_log(enum fuse_log_level level, const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    if (is_serving || level == FUSE_LOG_DEBUG)
        fputs(message, stderr);
    else if (failed_with(0))
        failure_set(EINVAL, "%s", g_strchomp(message));
    else
        failure_set(EINVAL, "%s%s", failure_current()->message, g_strchomp(message));
}
#endif

static struct fuse_session *new_session(struct mount *mount, const struct mount_options *options)
{
    struct fuse_args arguments = FUSE_ARGS_INIT(0, NULL);
    g_autofree char *source = g_strconcat("fsname=", options->network, NULL);
    char *list = NULL;
    fuse_opt_add_opt(&list, mount->writable ? "subtype=bsbfs,default_permissions,rw"
                                            : "subtype=bsbfs,default_permissions,ro");
    fuse_opt_add_opt_escaped(&list, source);
    /* With half, the kernel reads ahead by two requests at once. That pays only if each has a
     * processor, and the reader a third. */
    bool halves = !mount->direct_io && g_get_num_processors() > 2;
    mount->max_read = halves ? BEST_READ_BYTES / 2 : BEST_READ_BYTES;
    for (size_t i = 0; i < options->fuse_options.count; i++) {
        const char *option = options->fuse_options.names[i];
        /* Its comma has lost the backslash, but any other escape is still libfuse's to read. */
        (strchr(option, ',') ? fuse_opt_add_opt_escaped : fuse_opt_add_opt)(&list, option);
        mount->allow_other |= same(option, "allow_other");
        if (g_str_has_prefix(option, "max_read="))
            mount->max_read = (unsigned)strtoul(strchr(option, '=') + 1, NULL, 10);
    }
    g_autofree char *max_read = g_strdup_printf("max_read=%u", mount->max_read);
    fuse_opt_add_opt(&list, max_read);
    fuse_opt_add_arg(&arguments, "bsbfs");
    fuse_opt_add_arg(&arguments, "-o");
    fuse_opt_add_arg(&arguments, list);
    struct fuse_session *session =
        fuse_session_new(&arguments, &mount_handlers, sizeof mount_handlers, mount);
    fuse_opt_free_args(&arguments);
    free(list);
    return session;
}

static pthread_t first_thread;

static void wake_first_thread(void)
{
    pthread_kill(first_thread, ENDED_SIGNAL);
}

/* Any close of a file makes the kernel hand over its changed pages. A child does that, since a
 * daemon that is killed while it waits for its own answer could never exit. */
static void collect_mapped_pages(struct mount *mount, struct fuse_session *session)
{
    g_autoptr(GPtrArray) paths = inodes_mappable(mount);
    int device = fuse_session_fd(session);
    pid_t child = paths->len ? fork() : -1;
    if (child == 0) {
        close(device);
        for (unsigned i = 0; i < paths->len; i++)
            close(open(paths->pdata[i], O_RDONLY | O_NONBLOCK));
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
}

/* Before the mount stands, so that no signal can leave it without its daemon. One that is ignored,
 * as under nohup, stays so. */
static void block_signals(sigset_t *awaited)
{
    static const int endings[] = {SIGTERM, SIGINT, SIGHUP};
    struct sigaction old;
    sigemptyset(awaited);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaddset(awaited, endings[i]);
    sigaddset(awaited, ENDED_SIGNAL);
    pthread_sigmask(SIG_BLOCK, awaited, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static const struct mount *served;

/* Only root may unmount by itself, and syslog cannot be called from here. */
static void end_for_damage(const char *cause)
{
    static char script[] = "[ -z \"$0\" ] || fusermount3 -uqz -- \"$0\"\n"
                           "[ -z \"$2\" ] || echo \"bsbfs: $2\" >&2\n"
                           "logger -t bsbfs -p daemon.err -- \"$1${2:+; $2}\" 2>/dev/null\n"
                           "exit 1";
    char *line = (char *)watchdog_report(cause);
    char *directory = umount2(served->directory, MNT_DETACH) == 0 ? "" : (char *)served->directory;
    char *loss = served->writable ? "what open files had not yet stored is lost" : "";
    /* This lets go of all files and locks. */
    execve("/bin/sh", (char *[]){"sh", "-c", script, directory, line, loss, NULL}, environ);
    _exit(EXIT_FAILURE);
}

/* Requests come with large buffers, whose pages would otherwise be new each time. */
static void keep_freed_memory(void)
{
#ifdef M_TRIM_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, REUSED_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, 4 * REUSED_BLOCK_BYTES);
#endif
}

static bool serve(struct mount *mount, struct fuse_session *session, sigset_t *awaited,
                  bool foreground)
{
    /* Every file that is being written has a descriptor of ours. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (fuse_daemonize(foreground) != 0)
        return fail_errno("cannot go into the background");
    openlog("bsbfs", foreground ? LOG_PERROR : 0, LOG_DAEMON);
    keep_freed_memory();
    is_serving = true;
    served = mount;
    watchdog_set_ending(end_for_damage);
    watchdog_start(bsb_engine_path(mount->view->engine));
    handlers_watch(session);
    first_thread = pthread_self();
    if (!workers_start(session, wake_first_thread))
        return false;
    for (int number = 0; !fuse_session_exited(session) && (number <= 0 || number == ENDED_SIGNAL);)
        number = sigwaitinfo(awaited, NULL);
    watchdog_hurry();
    if (!fuse_session_exited(session))
        collect_mapped_pages(mount, session);
    return workers_stop();
}

bool mount_run(struct mount *mount, const struct mount_options *options)
{
    failure_current()->code = 0;
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 7)
    fuse_set_log_func(on_log);
#endif
    struct fuse_session *session = new_session(mount, options);
    if (!session)
        return fail(ENOPROTOOPT, "%s",
                    failed_with(0) ? "libfuse refused the options" : failure_current()->message);
    inodes_init(mount);
    sigset_t awaited;
    block_signals(&awaited);
    bool mounted =
        fuse_session_mount(session, mount->directory) == 0 ||
        fail(EIO, "cannot mount on %s: %s; bsbfs ls, cat and get need no mount", mount->directory,
             failed_with(0) ? "fusermount3 refused" : failure_current()->message);
    bool ok = mounted && serve(mount, session, &awaited, options->foreground);
    /* First, so that whoever sees the mount gone finds the open files stored. */
    handles_abandon(mount);
    scratch_keep_all(mount);
    inodes_clear(mount);
    watchdog_set_ending(NULL);
    if (mounted)
        fuse_session_unmount(session);
    fuse_session_destroy(session);
    return ok;
}
