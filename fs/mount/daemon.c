#include "mount/handlers.h"
#include "mount/inode.h"

#include <stdio.h>
#include <sys/resource.h>

/* Requests that wait for a writer each take a thread, and one must be left to hear an interrupt. */
enum { MAX_THREADS = 256 };

static bool is_serving;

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

static struct fuse_session *new_session(struct mount *mount, const struct mount_options *options)
{
    struct fuse_args arguments = FUSE_ARGS_INIT(0, NULL);
    g_autofree char *source = g_strconcat("fsname=", options->network, NULL);
    char *list = NULL;
    fuse_opt_add_opt(&list, mount->writable ? "subtype=bsbfs,default_permissions,rw"
                                            : "subtype=bsbfs,default_permissions,ro");
    fuse_opt_add_opt_escaped(&list, source);
    for (size_t i = 0; i < options->fuse_options.count; i++)
        fuse_opt_add_opt(&list, options->fuse_options.names[i]);
    fuse_opt_add_arg(&arguments, "bsbfs");
    fuse_opt_add_arg(&arguments, "-o");
    fuse_opt_add_arg(&arguments, list);
    struct fuse_session *session =
        fuse_session_new(&arguments, &mount_handlers, sizeof mount_handlers, mount);
    fuse_opt_free_args(&arguments);
    free(list);
    return session;
}

static int loop(struct fuse_session *session)
{
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 12)
    struct fuse_loop_config *config = fuse_loop_cfg_create();
    fuse_loop_cfg_set_max_threads(config, MAX_THREADS);
    int status = fuse_session_loop_mt(session, config);
    fuse_loop_cfg_destroy(config);
    return status;
#else
    return fuse_session_loop_mt(session, &(struct fuse_loop_config){.max_idle_threads = 10});
#endif
}

static bool serve(struct fuse_session *session, bool foreground)
{
    /* Every file that is being written has a descriptor of ours. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (fuse_daemonize(foreground) != 0)
        return fail_errno("cannot go into the background");
    is_serving = true;
    handlers_watch(session);
    int status = loop(session);
    /* A positive status is the signal that asked us to end. */
    return status >= 0 ||
           fail(-status, "the connection to the kernel failed: %s", g_strerror(-status));
}

bool mount_run(struct mount *mount, const struct mount_options *options)
{
    failure_current()->code = 0;
    fuse_set_log_func(on_log);
    struct fuse_session *session = new_session(mount, options);
    if (!session)
        return fail(ENOPROTOOPT, "%s", failure_current()->message);
    inodes_init(mount);
    bool ok = fuse_set_signal_handlers(session) == 0;
    if (ok && fuse_session_mount(session, mount->directory) != 0)
        ok = fail(EIO, "cannot mount on %s: %s; bsbfs ls, cat and get need no mount",
                  mount->directory,
                  failed_with(0) ? "fusermount3 refused" : failure_current()->message);
    if (ok) {
        ok = serve(session, options->foreground);
        fuse_session_unmount(session);
    }
    fuse_remove_signal_handlers(session);
    fuse_session_destroy(session);
    inodes_clear(mount);
    return ok;
}
