/* A request that has passed the guards, and its response. Neither knows libmicrohttpd. */
#pragma once

#include "base/memory.h"

enum http_status {
    HTTP_OK = 200,
    HTTP_PARTIAL = 206,
    HTTP_MOVED = 301,
    HTTP_NOT_MODIFIED = 304,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_NOT_ALLOWED = 405,
    HTTP_GONE = 410,
    HTTP_PRECONDITION_FAILED = 412,
    HTTP_TOO_LARGE = 413,
    HTTP_UNSATISFIABLE = 416,
    HTTP_SERVER_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
};

struct request {
    const char *method;
    const char *host;      /* a loopback name, with the port that the client sees */
    const char *root;      /* "/TOKEN/" */
    const char *path;      /* what follows that, decoded */
    GHashTable *headers;   /* by name in lower case */
    GHashTable *arguments; /* of the query, not decoded */
    const char *body;
};

static inline const char *request_header(const struct request *request, const char *name)
{
    return g_hash_table_lookup(request->headers, name);
}

/* The most that a body is asked for at once. */
enum { BODY_BLOCK_BYTES = 256 << 10 };
#define BODY_ENDLESS UINT64_MAX

/* Bytes that are made as the client takes them. No scope is held between two reads. */
struct body {
    uint64_t size;
    /* Gives at least one byte, and sets `*size` to how many. Failing cuts the connection. */
    bool (*read)(void *user, uint64_t offset, size_t *size, char *bytes);
    GDestroyNotify release;
    void *user;
};

struct response {
    enum http_status status;
    GHashTable *headers; /* the names are not owned */
    GString *text;       /* the body, unless there is one below */
    struct body body;
};

/* 200, with the headers that keep a page from running or from passing on the token. */
struct response *response_new(void);
void response_free(struct response *response);

typedef struct response Response;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Response, response_free)

/* Takes the place of a header of that name. */
void response_set(struct response *response, const char *name, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* By the name's ending. */
void response_set_type(struct response *response, const char *name);
/* For a page of our own, which has no text of the network's as markup. */
void response_trust(struct response *response);

/* One line of plain text. */
struct response *response_refusal(enum http_status status, const char *format, ...)
    G_GNUC_PRINTF(2, 3);
/* The same for the current failure. */
struct response *response_failure(const char *path);
/* For a method other than GET and HEAD, and otherwise NULL. */
struct response *response_unless_reading(const struct request *request);
/* To the same path with a final slash. */
struct response *response_moved_to_folder(const char *path);
