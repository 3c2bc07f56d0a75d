/* The tree as a web site. docs/serving.md is its contract. */
#pragma once

#include "http/exchange.h"
#include "view/content.h"

struct site {
    struct view *view;
    unsigned timeout_ms; /* for which what a commit has overtaken is tried again */
};

/* A respond_fn, of which `site` is the user. */
struct response *site_respond(const struct request *request, void *site);

/* ---- Its parts, which give NULL on failure ---- */

/* file.c: the current version, with its size. If it changes during the pass that this can take, it
 * fails with ESTALE. content_get_sized would end by keeping writers out for a whole pass. */
struct content *served_content(struct view *view, const struct node *node);

/* file.c: with ranges and conditions. */
struct response *file_respond(const struct site *site, const struct request *request,
                              const struct node *node);

/* listing.c: a page, or JSON for a client that asks for that. */
struct response *listing_respond(const struct site *site, const struct request *request,
                                 const struct node *node);
