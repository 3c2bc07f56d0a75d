#include "http/site.h"

#include "base/interrupt.h"
#include "view/directory.h"

static struct response *try_to_respond(const struct site *site, const struct request *request)
{
    bool wants_folder = !*request->path || g_str_has_suffix(request->path, "/");
    g_autoptr(Node) node = node_resolve(site->view, request->path, true);
    if (!node)
        return NULL;
    if (node->row->children)
        return wants_folder ? listing_respond(site, request, node)
                            : response_moved_to_folder(request->path);
    if (!wants_folder)
        return file_respond(site, request, node);
    failure_set(ENOTDIR, "not a directory");
    return NULL;
}

struct response *site_respond(const struct request *request, void *user)
{
    const struct site *site = user;
    int64_t began_us = g_get_monotonic_time();
    struct response *response = response_unless_reading(request);
    site->view->requests++;
    while (!response) {
        response = try_to_respond(site, request);
        /* Nothing has been sent yet, so a file that has just changed is simply looked up again. */
        bool may_pass = !response && (failed_with(ESTALE) || failed_on_busy());
        if (!response && !(may_pass && pause_to_retry(began_us, site->timeout_ms)))
            response = response_failure(request->path);
    }
    if (response->status == HTTP_SERVER_ERROR)
        view_log(site->view, request->path, "%s", failure_current()->message);
    return response;
}
