/* One line of progress on standard error, if that is a terminal. */
#pragma once

#include "view/content.h"

struct progress {
    const char *verb;
    bool terminal;
    bool drawn;
    int64_t drawn_us;
};

struct progress progress_new(const char *verb);
/* As bsb_observer's `progress`, with a struct progress for `user`. It never asks to stop. */
bool progress_draw(const char *step, uint64_t done, uint64_t total, void *user);
/* Before anything else is printed. */
void progress_erase(struct progress *progress);

/* As content_get_sized, with its progress shown. */
struct content *progress_render(struct view *view, const struct node *node);
