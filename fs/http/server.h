/* HTTP, with a thread for each connection, behind the guards. */
#pragma once

#include "http/exchange.h"

/* Called on many threads, for requests that have the token. It never gives NULL. It and the
 * response's body are interrupted once the client has gone, or the server stops. */
typedef struct response *respond_fn(const struct request *request, void *user);

struct server;

/* Takes over the listening socket, also on failure. */
struct server *server_start(int listener, respond_fn *respond, void *user);
const char *server_token(const struct server *server);
/* Cuts all connections, and waits for their threads. */
void server_stop(struct server *server);
