#include "http/exchange.h"

#include "format/printers/text.h"

#define TEXT(type) type "; charset=utf-8"
#define POLICY "Content-Security-Policy"

static const struct {
    const char *ending, *type;
} media_types[] = {
    {"css", TEXT("text/css")},
    {"csv", TEXT("text/csv")},
    {"gif", "image/gif"},
    {"gz", "application/gzip"},
    {"h5", "application/x-hdf5"},
    {"hdf5", "application/x-hdf5"},
    {"htm", TEXT("text/html")},
    {"html", TEXT("text/html")},
    {"jpeg", "image/jpeg"},
    {"jpg", "image/jpeg"},
    {"js", TEXT("text/javascript")},
    {"json", "application/json"},
    {"log", TEXT("text/plain")},
    {"md", TEXT("text/markdown")},
    {"parquet", "application/vnd.apache.parquet"},
    {"pdf", "application/pdf"},
    {"png", "image/png"},
    {"py", TEXT("text/plain")},
    {"svg", "image/svg+xml"},
    {"swc", TEXT("text/plain")},
    {"tar", "application/x-tar"},
    {"tsv", TEXT("text/tab-separated-values")},
    {"txt", TEXT("text/plain")},
    {"wasm", "application/wasm"},
    {"xml", "application/xml"},
    {"yaml", "application/yaml"},
    {"yml", "application/yaml"},
    {"zip", "application/zip"},
};

struct response *response_new(void)
{
    struct response *response = g_new(struct response, 1);
    *response =
        (struct response){HTTP_OK, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                          .text = g_string_new(NULL)};
    response_set(response, "X-Content-Type-Options", "nosniff");
    response_set(response, "Referrer-Policy", "no-referrer");
    response_set(response, "Cache-Control", "private, no-cache");
    response_set(response, POLICY,
                 "sandbox; default-src 'none'; style-src 'self' 'unsafe-inline'; "
                 "img-src 'self' data:");
    return response;
}

void response_free(struct response *response)
{
    if (response->body.release)
        response->body.release(response->body.user);
    g_hash_table_unref(response->headers);
    g_string_free(response->text, true);
    g_free(response);
}

void response_set(struct response *response, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_hash_table_insert(response->headers, (char *)name, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void response_set_type(struct response *response, const char *name)
{
    const char *dot = strrchr(name, '.');
    const char *type = "application/octet-stream";
    for (size_t i = 0; dot && i < G_N_ELEMENTS(media_types); i++)
        if (g_ascii_strcasecmp(dot + 1, media_types[i].ending) == 0)
            type = media_types[i].type;
    response_set(response, "Content-Type", "%s", type);
}

void response_trust(struct response *response)
{
    g_hash_table_remove(response->headers, POLICY);
}

struct response *response_refusal(enum http_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct response *response = response_new();
    response->status = status;
    response_set_type(response, ".txt");
    if (status == HTTP_UNAVAILABLE)
        response_set(response, "Retry-After", "1");
    put_line(response->text, message);
    return response;
}

struct response *response_failure(const char *path)
{
    const struct failure *failure = failure_current();
    bool is_absent = failed_with(ENOENT) || failed_with(ENOTDIR) || failed_with(ELOOP);
    enum http_status status = is_absent            ? HTTP_NOT_FOUND
                              : failure_may_pass() ? HTTP_UNAVAILABLE
                                                   : HTTP_SERVER_ERROR;
    return response_refusal(status, "%s%s%s", path, *path ? ": " : "",
                            *failure->message ? failure->message : g_strerror(failure->code));
}

struct response *response_unless_reading(const struct request *request)
{
    if (same(request->method, "GET") || same(request->method, "HEAD"))
        return NULL;
    struct response *response =
        response_refusal(HTTP_NOT_ALLOWED, "the tree is served read-only; write with bsbfs put");
    response_set(response, "Allow", "GET, HEAD");
    return response;
}

struct response *response_moved_to_folder(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *escaped = g_uri_escape_string(name, NULL, false);
    struct response *response = response_refusal(HTTP_MOVED, "a folder's address ends in a slash");
    response_set(response, "Location", "./%s/", escaped);
    return response;
}
