/* The tree as a web site. docs/serving.md is its contract. */
#pragma once

#include "http/exchange.h"
#include "view/node.h"

struct site {
    struct view *view;
    unsigned timeout_ms; /* for which a read that a commit has overtaken is tried again */
};

/* A respond_fn, of which `site` is the user. */
struct response *site_respond(const struct request *request, void *site);

/* ---- Its parts, which give NULL on failure ---- */

/* file.c: with ranges and conditions. */
struct response *file_respond(const struct site *site, const struct request *request,
                              const struct node *node);

/* listing.c: a page, or JSON for a client that asks for that. */
struct response *listing_respond(const struct site *site, const struct request *request,
                                 const struct node *node);
