#include "cli/browser.h"

#include "base/io.h"

#include <signal.h>
#include <stdio.h>

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

/* The Ctrl-C that ends the server must not end the browser. */
static void detach(void *unused)
{
    setsid();
    signal(SIGPIPE, SIG_DFL);
}

static bool start(const char *command, const char *path, GError **error)
{
    g_autofree char *uri = g_filename_to_uri(path, NULL, error);
    g_autofree char *quoted = uri ? g_shell_quote(uri) : NULL;
    g_autofree char *line = g_strconcat(command, " ", quoted, NULL);
    g_auto(GStrv) words = NULL;
    return uri && g_shell_parse_argv(line, NULL, &words, error) &&
           g_spawn_async(NULL, words, NULL,
                         G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                             G_SPAWN_STDERR_TO_DEV_NULL,
                         detach, NULL, NULL, error);
}

char *browser_open(const char *address)
{
    if (!is_set("BROWSER") && !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY"))
        return NULL;
    g_autofree char *page =
        g_markup_printf_escaped("<!DOCTYPE html>\n<title>bsbfs</title>\n<meta "
                                "http-equiv=\"refresh\" content=\"0; url=%s\">\n"
                                "<a href=\"%s\">Open the view</a>\n",
                                address, address);
    g_autoptr(GError) error = NULL;
    g_autofree char *made = NULL;
    FD_AUTO int fd = g_file_open_tmp("bsbfs-view-XXXXXX.html", &made, &error);
    char *path = fd < 0 ? NULL : path_absolute(made);
    bool is_written = path && io_write(fd, IO_HERE, strlen(page), page);
    if (!is_written || !start(is_set("BROWSER") ? getenv("BROWSER") : "xdg-open", path, &error))
        fprintf(stderr,
                "bsbfs: warning: no browser was started, so open the address yourself: %s\n",
                error ? error->message : failure_current()->message);
    return path;
}
