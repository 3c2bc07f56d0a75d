#include "cli/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { REDRAW_US = 100000, USUAL_COLUMNS = 80 };

struct progress progress_new(const char *verb)
{
    return (struct progress){verb, .terminal = isatty(STDERR_FILENO) &&
                                               g_strcmp0(getenv("TERM"), "dumb") != 0};
}

void progress_erase(struct progress *progress)
{
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    progress->drawn = false;
}

bool progress_draw(const char *step, uint64_t done, uint64_t total, void *user)
{
    struct progress *progress = user;
    if (!progress->terminal || g_get_monotonic_time() - progress->drawn_us < REDRAW_US)
        return true;
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    g_autofree char *path = one_line(step);
    g_autofree char *share =
        total ? g_strdup_printf(" %3.0f%%", 100.0 * (double)done / (double)total) : NULL;
    g_autofree char *line = g_strdup_printf("%s%s %s", progress->verb, share ? share : "", path);
    /* A line that wraps could not be erased. No character is wider than it has bytes. */
    g_autofree char *cut = g_utf8_make_valid(
        line, (gssize)MIN(strlen(line), (window.ws_col ? window.ws_col : USUAL_COLUMNS) - 1u));
    fprintf(stderr, "\r%s\033[K", cut);
    progress->drawn = true;
    progress->drawn_us = g_get_monotonic_time();
    return true;
}

struct content *progress_render(struct view *view, const struct node *node)
{
    struct progress progress = progress_new("counting");
    view->observer = (bsb_observer){.progress = progress_draw, .user = &progress};
    struct content *content = content_get_sized(view, node);
    view->observer = (bsb_observer){0};
    progress_erase(&progress);
    return content;
}
