/* 1. A view reads the tree below at/VERSION/, which is refused once the network or a run has
 * another version. So it never joins one state's ids to another's cells.
 * 2. Such a refusal tells all open views to start again, which each does once the network has
 *    been still for a moment. So does a network that is gone or half made, as the client never asks
 *    again for what has failed. A view that asks for nothing does not touch the network. */
#include "http/viewer.h"

#include "base/interrupt.h"
#include "format/printers/json.h"

#include <inttypes.h>

#define VERSION_FORMAT "%016" PRIx64
#define PINNED "at/"

enum { VERSION_DIGITS = 16, NO_VERSION = 0 };
enum { LOOK_US = 100000, STILL_US = 1000000, NOTE_US = 10000000 };

/* Without a network that can be read, it fails and gives NO_VERSION. A failure that says nothing of
 * the network leaves `*version` as it is. */
static bool note_version(struct viewer *viewer, uint64_t *version)
{
    uint64_t found = NO_VERSION;
    bool ok = first_view_version(viewer->site.view, &found);
    if (ok || !failure_may_pass())
        viewer->version = *version = ok ? found : NO_VERSION;
    return ok;
}

static bool parse_version(const char *text, char end, uint64_t *version)
{
    if (!text || strspn(text, "0123456789abcdef") != VERSION_DIGITS || text[VERSION_DIGITS] != end)
        return false;
    *version = g_ascii_strtoull(text, NULL, 16);
    return true;
}

/* No version comes back, so if it holds after the response is made, it held throughout. */
static struct response *respond_pinned(struct viewer *viewer, const struct request *request,
                                       uint64_t pinned)
{
    struct request inner = *request;
    inner.path += strlen(PINNED) + VERSION_DIGITS + strlen("/");
    g_autoptr(Response) response = site_respond(&inner, &viewer->site);
    uint64_t version;
    if (response->status == HTTP_UNAVAILABLE)
        return g_steal_pointer(&response);
    if (!note_version(viewer, &version))
        return response_failure(inner.path);
    return version == pinned
               ? g_steal_pointer(&response)
               : response_refusal(HTTP_GONE, "the network has changed since this view began");
}

/* ---- The event stream ---- */

enum stream_state {
    STREAM_NEW,     /* the client has no view */
    STREAM_SHOWING, /* it has that of `version` */
    STREAM_WAITING, /* that is out of date, and the network was last seen at `version` */
};

struct stream {
    struct viewer *viewer;
    char *root; /* the address of the tree, as this client reaches it */
    enum stream_state state;
    uint64_t version;
    GString *unsent;
};

static void stream_free(void *user)
{
    struct stream *stream = user;
    g_string_free(stream->unsent, true);
    g_free(stream->root);
    g_free(stream);
}

/* At the foot of the window, in place of the one before. `text` may be NULL. */
static void send_note(struct stream *stream, const char *text)
{
    g_autoptr(cJSON) config = cJSON_CreateObject();
    cJSON *notes = cJSON_AddObjectToObject(config, "statusMessages");
    if (text)
        cJSON_AddItemToObject(notes, "bsbfs", json_text(text));
    json_print_line(g_string_append(stream->unsent, "data: {\"k\":\"c\",\"g\":\"0\",\"s\":"),
                    config);
    g_string_append(stream->unsent, "}\n\n");
}

static void send_failure(struct stream *stream)
{
    g_autofree char *text =
        g_strconcat("The view waits for the network: ", failure_current()->message, NULL);
    send_note(stream, text);
}

/* Should the network change meanwhile, this view's first request is refused. */
static bool send_view(struct stream *stream)
{
    const struct viewer *viewer = stream->viewer;
    g_autofree char *address =
        g_strdup_printf("%s" PINNED VERSION_FORMAT "/neuroglancer/", stream->root, stream->version);
    g_autoptr(GString) state = g_string_new(NULL);
    g_autoptr(GString) note = g_string_new(
        stream->state == STREAM_NEW
            ? ""
            : "The network or its results have changed, so the view has started again. ");
    if (!first_view_print(viewer->site.view, address, viewer->wanted, state, note))
        return false;
    g_string_append_printf(stream->unsent,
                           "data: {\"k\":\"s\",\"g\":\"" VERSION_FORMAT "\",\"s\":%s}\n\n",
                           stream->version, g_strchomp(state->str));
    send_note(stream, note->len ? note->str : NULL);
    stream->state = STREAM_SHOWING;
    return true;
}

static bool look_at_network(struct stream *stream)
{
    uint64_t before = stream->version;
    bool ok = note_version(stream->viewer, &stream->version);
    bool is_still = stream->version == before;
    if (stream->state == STREAM_SHOWING && !is_still)
        stream->state = STREAM_WAITING;
    if (!ok || stream->state == STREAM_SHOWING)
        return ok;
    if (stream->state == STREAM_NEW || is_still)
        return send_view(stream);
    send_note(stream, "The network is changing. The view starts again once it is still.");
    return true;
}

static bool is_current(const struct stream *stream)
{
    return stream->state == STREAM_SHOWING && stream->version == stream->viewer->version;
}

/* An empty note ends the last one, and keeps the connection from being taken for dead. */
static bool await_event(struct stream *stream, bool is_first)
{
    int64_t began_us = g_get_monotonic_time();
    int64_t pause_us = is_first || is_current(stream) ? 0 : STILL_US;
    for (; !stream->unsent->len; g_usleep(stream->unsent->len ? 0 : LOOK_US)) {
        int64_t waited_us = g_get_monotonic_time() - began_us;
        if (!interrupt_check())
            return false;
        bool looks = is_first || (!is_current(stream) && waited_us >= pause_us);
        if (looks && !look_at_network(stream))
            send_failure(stream);
        else if (!stream->unsent->len && (is_first || waited_us >= NOTE_US))
            send_note(stream, NULL);
    }
    return true;
}

static bool read_events(void *user, uint64_t offset, size_t *size, char *bytes)
{
    struct stream *stream = user;
    if (!await_event(stream, offset == 0))
        return false;
    *size = MIN(*size, stream->unsent->len);
    memcpy(bytes, stream->unsent->str, *size);
    g_string_erase(stream->unsent, 0, (gssize)*size);
    return true;
}

/* A client that comes back after a broken tunnel names the version that it has, and keeps its view.
 */
static struct response *respond_with_events(struct viewer *viewer, const struct request *request)
{
    struct stream *stream = g_new(struct stream, 1);
    *stream = (struct stream){viewer, g_strconcat("http://", request->host, request->root, NULL),
                              STREAM_NEW, .unsent = g_string_new(NULL)};
    if (parse_version(g_hash_table_lookup(request->arguments, "gs"), '\0', &stream->version))
        stream->state = STREAM_SHOWING;
    struct response *response = response_new();
    response_set(response, "Content-Type", "text/event-stream");
    response->body = (struct body){BODY_ENDLESS, read_events, stream_free, stream};
    return response;
}

/* Nothing is kept of what the client posts. It is told that it still has the version that it had.
 */
static struct response *respond_to_change(const struct request *request)
{
    g_autoptr(cJSON) posted = cJSON_Parse(request->body);
    uint64_t version;
    if (!parse_version(cJSON_GetStringValue(cJSON_GetObjectItem(posted, "pg")), '\0', &version))
        return response_refusal(HTTP_PRECONDITION_FAILED, "this client has had no view yet");
    struct response *response = response_new();
    response_set_type(response, ".json");
    g_string_printf(response->text, "{\"g\":\"" VERSION_FORMAT "\"}\n", version);
    return response;
}

/* ---- The client's files, which lie in one folder ---- */

static struct response *respond_with_client(const struct viewer *viewer, const char *name)
{
    g_autofree char *path = g_build_filename(viewer->client, *name ? name : "index.html", NULL);
    g_autofree char *bytes = NULL;
    size_t size;
    if (strchr(name, '/') || !g_file_get_contents(path, &bytes, &size, NULL))
        return response_refusal(HTTP_NOT_FOUND, "%s: the viewer has no such file", name);
    struct response *response = response_new();
    response_trust(response);
    response_set_type(response, path);
    g_string_append_len(response->text, bytes, (gssize)size);
    if (g_str_has_suffix(path, "/index.html"))
        g_string_append_printf(response->text, "<script>%s</script>\n", first_view_script);
    return response;
}

struct response *viewer_respond(const struct request *request, void *user)
{
    struct viewer *viewer = user;
    const char *path = request->path;
    uint64_t pinned;
    if (same(path, "state/network") && same(request->method, "POST"))
        return respond_to_change(request);
    struct response *refusal = response_unless_reading(request);
    if (refusal)
        return refusal;
    if (same(path, "events/network"))
        return respond_with_events(viewer, request);
    if (g_str_has_prefix(path, VIEWER_PAGE))
        return respond_with_client(viewer, path + strlen(VIEWER_PAGE));
    if (g_str_has_prefix(path, PINNED) && parse_version(path + strlen(PINNED), '/', &pinned))
        return respond_pinned(viewer, request, pinned);
    return site_respond(request, &viewer->site);
}
