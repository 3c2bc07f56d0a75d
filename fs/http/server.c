/* The only file that knows libmicrohttpd.
 *
 * 1. A connection is idle, answering or closing. Only a request with the token makes it answer.
 * 2. At most MAX_ANSWERS answer at once. A further request is refused at once.
 * 3. At most MAX_IDLE are idle. A further one closes the oldest, so that nobody can shut out the
 *    others by holding connections open.
 * 4. libmicrohttpd tells of a connection's end before it closes the socket. So under the mutex,
 *    the descriptor of an idle client is that client's. */
#include "http/server.h"

#include "base/interrupt.h"
#include "http/guards.h"

#include <microhttpd.h>
#include <poll.h>
#include <stdatomic.h>

enum { MAX_ANSWERS = 256, MAX_IDLE = 256, MAX_CLOSING = 256 };
enum { MAX_HEAD_BYTES = 32 << 10, MAX_BODY_BYTES = 1 << 20 };
enum { SILENT_SECONDS = 300, LOOK_US = 100000 };

struct server {
    struct MHD_Daemon *daemon;
    respond_fn *respond;
    void *user;
    char root[TOKEN_DIGITS + sizeof "//"];
    char token[TOKEN_DIGITS + 1];
    atomic_bool is_stopping;
    pthread_mutex_t mutex; /* for what follows, and for each client's state */
    GQueue idle;           /* of clients, the oldest first */
    unsigned answers;
};

enum client_state { CLIENT_CLOSING, CLIENT_IDLE, CLIENT_ANSWERING };

struct client {
    struct server *server;
    int fd;
    enum client_state state;
    GList link; /* in `idle` */
    GString *body;
    int64_t next_look_us;
};

static void change_state(struct client *client, enum client_state state)
{
    struct server *server = client->server;
    if (client->state == CLIENT_IDLE)
        g_queue_unlink(&server->idle, &client->link);
    if (state == CLIENT_IDLE)
        g_queue_push_tail_link(&server->idle, &client->link);
    server->answers += (state == CLIENT_ANSWERING);
    server->answers -= (client->state == CLIENT_ANSWERING);
    client->state = state;
    if (server->idle.length > MAX_IDLE) {
        struct client *oldest = g_queue_peek_head(&server->idle);
        shutdown(oldest->fd, SHUT_RDWR);
        change_state(oldest, CLIENT_CLOSING);
    }
}

static bool begin_answer(struct client *client)
{
    LOCKED(client->server);
    if (client->state != CLIENT_IDLE || client->server->answers == MAX_ANSWERS)
        return false;
    change_state(client, CLIENT_ANSWERING);
    return true;
}

static struct client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void on_connection(void *user, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode code)
{
    struct server *server = user;
    LOCKED(server);
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        struct client *client = *context = g_new(struct client, 1);
        *client = (struct client){
            server,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
            .link.data = client};
        change_state(client, CLIENT_IDLE);
    } else {
        change_state(*context, CLIENT_CLOSING);
        g_clear_pointer(context, g_free);
    }
}

static void on_completed(void *user, struct MHD_Connection *connection, void **context,
                         enum MHD_RequestTerminationCode code)
{
    struct client *client = g_steal_pointer(context);
    if (!client)
        return;
    g_string_free(g_steal_pointer(&client->body), true);
    LOCKED(client->server);
    change_state(client, CLIENT_IDLE);
}

static bool has_gone(void *user)
{
    struct client *client = user;
    if (client->server->is_stopping)
        return true;
    if (g_get_monotonic_time() < client->next_look_us)
        return false;
    if (poll(&(struct pollfd){client->fd, .events = POLLRDHUP}, 1, 0) > 0)
        return true;
    client->next_look_us = g_get_monotonic_time() + LOOK_US;
    return false;
}

/* ---- Responses ---- */

static ssize_t on_read(void *user, uint64_t offset, char *bytes, size_t size)
{
    const struct body *body = &((struct response *)user)->body;
    return body->read(body->user, offset, &size, bytes) ? (ssize_t)size
                                                        : MHD_CONTENT_READER_END_WITH_ERROR;
}

static void on_sent(void *response)
{
    response_free(response);
}

static void add_header(void *name, void *value, void *sent)
{
    MHD_add_response_header(sent, name, value);
}

/* Takes over the response. */
static enum MHD_Result send_response(struct MHD_Connection *connection, struct response *response)
{
    G_STATIC_ASSERT(BODY_ENDLESS == MHD_SIZE_UNKNOWN);
    const struct body *body = &response->body;
    struct MHD_Response *sent =
        body->read
            ? MHD_create_response_from_callback(body->size, CLAMP(body->size, 1, BODY_BLOCK_BYTES),
                                                on_read, response, on_sent)
            : MHD_create_response_from_buffer_with_free_callback_cls(
                  response->text->len, response->text->str, on_sent, response);
    if (!sent) {
        response_free(response);
        return MHD_NO;
    }
    g_hash_table_foreach(response->headers, add_header, sent);
    enum MHD_Result result = MHD_queue_response(connection, response->status, sent);
    MHD_destroy_response(sent);
    return result;
}

/* ---- Requests ---- */

static enum MHD_Result collect(void *table, enum MHD_ValueKind kind, const char *name,
                               const char *value)
{
    g_hash_table_insert(table, g_ascii_strdown(name, -1), (char *)value);
    return MHD_YES;
}

static GHashTable *values_of(struct MHD_Connection *connection, enum MHD_ValueKind kind)
{
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    MHD_get_connection_values(connection, kind, collect, table);
    return table;
}

static const char *header_of(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* NULL if the request may go on. */
static struct response *guard(struct client *client, struct MHD_Connection *connection,
                              const char *url)
{
    const char *length = header_of(connection, "Content-Length");
    if (!host_is_loopback(header_of(connection, "Host")))
        return response_refusal(HTTP_FORBIDDEN, "only 127.0.0.1 and localhost are served; from "
                                                "another machine, come in by ssh -L");
    if (!token_leads(client->server->token, url))
        return response_refusal(
            HTTP_FORBIDDEN, "the token is missing or wrong; use the address that bsbfs printed");
    if (header_of(connection, "Transfer-Encoding") ||
        (length && g_ascii_strtoull(length, NULL, 10) > MAX_BODY_BYTES))
        return response_refusal(
            HTTP_TOO_LARGE, "a request must state its length, of at most %d bytes", MAX_BODY_BYTES);
    if (!begin_answer(client))
        return response_refusal(HTTP_UNAVAILABLE, "%d requests are being answered already",
                                MAX_ANSWERS);
    return NULL;
}

static struct response *respond(struct client *client, struct MHD_Connection *connection,
                                const char *url, const char *method)
{
    const struct server *server = client->server;
    if (!g_str_has_prefix(url, server->root))
        return response_moved_to_folder(url);
    g_autofree char *path = g_uri_unescape_string(url + strlen(server->root), "/");
    if (!path)
        return response_refusal(HTTP_BAD_REQUEST, "the path has a wrong escape, or that of a slash "
                                                  "or NUL; a name's percent sign is %%25");
    g_autoptr(GHashTable) headers = values_of(connection, MHD_HEADER_KIND);
    g_autoptr(GHashTable) arguments = values_of(connection, MHD_GET_ARGUMENT_KIND);
    struct request request = {
        method,           header_of(connection, "Host"), server->root, path, headers, arguments,
        client->body->str};
    client->next_look_us = g_get_monotonic_time() + LOOK_US;
    interrupt_watch(has_gone, client);
    return server->respond(&request, server->user);
}

/* Called for the head, for each piece of the body, and at the end. A response to the head alone
 * closes the connection. */
static enum MHD_Result on_request(void *user, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_size, void **context)
{
    struct client *client = client_of(connection);
    if (!*context) {
        struct response *refusal = guard(client, connection, url);
        if (refusal)
            return send_response(connection, refusal);
        client->body = g_string_new(NULL);
        *context = client;
        return MHD_YES;
    }
    if (!*piece_size)
        return send_response(connection, respond(client, connection, url, method));
    g_string_append_len(client->body, piece, (gssize)*piece_size);
    *piece_size = 0;
    return MHD_YES;
}

/* libmicrohttpd's own decoding would end a path at %00, and take %2F for a slash. */
static size_t keep_escapes(void *user, struct MHD_Connection *connection, char *text)
{
    return strlen(text);
}

/* ---- The server ---- */

struct server *server_start(int listener, respond_fn *respond_to, void *user)
{
    g_autofree struct server *server = g_new(struct server, 1);
    *server = (struct server){.respond = respond_to, user, .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (!token_make(server->token)) {
        close(listener);
        return NULL;
    }
    g_snprintf(server->root, sizeof server->root, "/%s/", server->token);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_ANSWERS + MAX_IDLE + MAX_CLOSING, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_HEAD_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, SILENT_SECONDS, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, NULL},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)keep_escapes, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        on_request, NULL, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (server->daemon)
        return g_steal_pointer(&server);
    failure_set(EIO, "libmicrohttpd cannot start: %s", g_strerror(errno));
    return NULL;
}

const char *server_token(const struct server *server)
{
    return server->token;
}

void server_stop(struct server *server)
{
    server->is_stopping = true;
    MHD_stop_daemon(server->daemon);
    g_free(server);
}
