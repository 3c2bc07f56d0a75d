/* Neuroglancer's client, beside the tree. It is the makers' build for Python, of one version, whose
 * protocol is private: it takes its state from an event stream, and posts each change back. */
#pragma once

#include "http/site.h"
#include "neuroglancer/first_view.h"

/* Below the token. The client finds the server's other addresses from its own. */
#define VIEWER_PAGE "v/network/"

struct viewer {
    struct site site;
    const char *client; /* the folder of its files */
    struct first_view wanted;
    _Atomic uint64_t version; /* see first_view_version; as a request last saw it */
};

/* A respond_fn, of which `viewer` is the user. What is not the viewer's goes to the site. */
struct response *viewer_respond(const struct request *request, void *viewer);
