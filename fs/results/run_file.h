/* What the files of results/RUN/ share. Each is rendered, and so is another file after any change
 * of the network, or of the run's own results file. */
#pragma once

#include "results/activity.h"
#include "view/content.h"

/* The source's state. */
struct run_file {
    struct run *run;
    /* For a file with rows: */
    struct activity *activity;
    const struct cell_group *group; /* the one that the file is named after, if any */
    void *own;
    GDestroyNotify free_own;
};

/* For a generate_fn below a run's folder. */
bool run_file_generate(struct scope *scope, const struct node *node, struct source *source,
                       render_fn *render);

static inline struct run_file *run_file_of(const struct content *content)
{
    return content->source.state;
}

/* For a render_fn: activity_get, without keeping writers of the network out meanwhile. */
struct activity *activity_for(struct scope *scope, struct content *content, const struct run *run,
                              bool sorted);
/* The same for the file's own run, to keep. NULL on failure. */
struct run_file *run_file_keep_activity(struct scope *scope, struct content *content, bool sorted);
