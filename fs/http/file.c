/* One version of a file, or a range of it. RFC 9110 has the rules, in sections 13 and 14. */
#include "base/interrupt.h"
#include "http/site.h"

#include <inttypes.h>

/* The program never sets a locale, so these names are English. */
#define HTTP_DATE "%a, %d %b %Y %H:%M:%S GMT"

struct range {
    struct content *content;
    uint64_t first, size;
    unsigned timeout_ms;
};

static bool read_range(void *user, uint64_t offset, size_t *size, char *bytes)
{
    const struct range *range = user;
    struct content *content = range->content;
    int64_t began_us = g_get_monotonic_time();
    *size = MIN(*size, range->size - offset);
    while (!content_read(content, range->first + offset, *size, bytes)) {
        if (failed_on_busy() && pause_to_retry(began_us, range->timeout_ms))
            continue;
        if (!failed_with(EINTR))
            view_log(content->view, content->node->path, "%s", failure_current()->message);
        return false;
    }
    content->view->bytes_read += *size;
    return true;
}

static void range_free(void *user)
{
    content_unref(((struct range *)user)->content);
    g_free(user);
}

/* A number too large for 64 bits lies past any file, and so is taken as the largest. */
static bool take_number(const char **text, uint64_t *number)
{
    if (!g_ascii_isdigit(**text))
        return false;
    *number = g_ascii_strtoull(*text, (char **)text, 10);
    return true;
}

/* Narrows the whole file to what a Range header asks for. Anything but one range of bytes leaves
 * it whole, as HTTP allows. */
static enum http_status narrow(struct range *range, const char *text)
{
    uint64_t first = 0;
    uint64_t last = UINT64_MAX;
    if (g_ascii_strncasecmp(text, "bytes=", strlen("bytes=")) != 0)
        return HTTP_OK;
    text += strlen("bytes=");
    bool has_first = take_number(&text, &first);
    if (*text++ != '-')
        return HTTP_OK;
    bool has_last = take_number(&text, &last);
    if (*text || !(has_first || has_last) || last < first)
        return HTTP_OK;
    if (!has_first) {
        if (last && !range->size)
            return HTTP_OK;
        first = range->size - MIN(last, range->size);
        last = UINT64_MAX;
    }
    if (first >= range->size)
        return HTTP_UNSATISFIABLE;
    range->first = first;
    range->size = MIN(last, range->size - 1) - first + 1;
    return HTTP_PARTIAL;
}

static bool has_tag(const char *list, const char *tag, bool may_be_weak)
{
    g_auto(GStrv) items = g_strsplit(list, ",", 0);
    for (char **item = items; *item; item++) {
        const char *text = g_strstrip(*item);
        text += may_be_weak && g_str_has_prefix(text, "W/") ? strlen("W/") : 0;
        if (same(text, tag) || same(text, "*"))
            return true;
    }
    return false;
}

static bool is_as_required(const struct request *request, const char *tag, time_t modified)
{
    const char *tags = request_header(request, "if-match");
    const char *since = request_header(request, "if-unmodified-since");
    struct tm date = {0};
    if (tags)
        return has_tag(tags, tag, false);
    return !since || !strptime(since, HTTP_DATE, &date) || modified <= timegm(&date);
}

/* A date cannot tell two commits of one second apart, so only a tag keeps bytes from being sent. */
static enum http_status choose_status(const struct request *request, const char *tag,
                                      struct range *range)
{
    const char *held = request_header(request, "if-none-match");
    const char *wanted = request_header(request, "range");
    const char *begun = request_header(request, "if-range");
    if (held && has_tag(held, tag, true))
        return HTTP_NOT_MODIFIED;
    return wanted && (!begun || same(begun, tag)) ? narrow(range, wanted) : HTTP_OK;
}

static void describe(struct response *response, const char *path, const char *tag, time_t modified)
{
    char date[64];
    strftime(date, sizeof date, HTTP_DATE, gmtime_r(&modified, &(struct tm){0}));
    response_set(response, "Last-Modified", "%s", date);
    response_set(response, "ETag", "%s", tag);
    response_set(response, "Accept-Ranges", "bytes");
    response_set_type(response, path);
}

/* What is short is read before the status is sent, which can then still tell of a failure. */
static bool add_body(struct response *response, struct range range, bool is_sent)
{
    if (is_sent && range.size <= BODY_BLOCK_BYTES) {
        size_t size = range.size;
        return !size || read_range(&range, 0, &size, g_string_set_size(response->text, size)->str);
    }
    struct range *kept = g_new(struct range, 1);
    *kept = range;
    content_ref(range.content);
    response->body = (struct body){range.size, read_range, range_free, kept};
    return true;
}

struct content *served_content(struct view *view, const struct node *node)
{
    g_autoptr(Content) content = content_get(view, node);
    if (content && content_find_size(content, false))
        return g_steal_pointer(&content);
    if (failed_with(ESTALE))
        failure_set(ESTALE, "a job changes it faster than it can be made; ask again later");
    return NULL;
}

struct response *file_respond(const struct site *site, const struct request *request,
                              const struct node *node)
{
    g_autoptr(Content) content = served_content(site->view, node);
    if (!content)
        return NULL;
    g_autofree char *tag = g_strdup_printf("\"%016" PRIx64 "\"", content->version);
    time_t modified = timespec_of(content->source.mtime_ns).tv_sec;
    if (!is_as_required(request, tag, modified))
        return response_refusal(HTTP_PRECONDITION_FAILED, "%s: it has changed since it was opened",
                                request->path);
    struct range range = {content, 0, content->size, site->timeout_ms};
    enum http_status status = choose_status(request, tag, &range);
    if (status == HTTP_UNSATISFIABLE) {
        struct response *refusal = response_refusal(status, "%s: it has only %" PRIu64 " bytes",
                                                    request->path, range.size);
        response_set(refusal, "Content-Range", "bytes */%" PRIu64, range.size);
        return refusal;
    }
    g_autoptr(Response) response = response_new();
    response->status = status;
    describe(response, node->path, tag, modified);
    if (status == HTTP_PARTIAL)
        response_set(response, "Content-Range", "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64,
                     range.first, range.first + range.size - 1, content->size);
    bool is_sent = status != HTTP_NOT_MODIFIED && same(request->method, "GET");
    return add_body(response, range, is_sent) ? g_steal_pointer(&response) : NULL;
}
