/* A thread on rank 0 that grants the rank lock over TCP, whatever the program is doing. */
#pragma once

#include "base/error.h"

#include <netinet/in.h>

enum { MAX_SERVER_ADDRESSES = 16 };

/* What a rank has to be told. The server sends the greeting first, so that the password goes to
 * nobody else: on another node, one of these addresses may belong to something else. */
struct lock_invitation {
    uint64_t greeting, password;
    size_t count; /* 0 if there is no server */
    struct sockaddr_in addresses[MAX_SERVER_ADDRESSES];
};

enum lock_request_kind { REQUEST_HELLO, REQUEST_READ, REQUEST_WRITE, REQUEST_LEAVE };

/* A client numbers its requests from 1. The number of one to read or write is its ticket. */
struct lock_request {
    uint64_t number, kind;
    uint64_t argument; /* the password, or the ticket that leaves */
};

/* The latest request that the server has seen, and the latest ticket that it has granted. */
struct lock_reply {
    uint64_t seen, granted;
};

/* Listens on all IPv4 addresses, or on the loopback alone if `one_node`. */
struct lock_server *lock_server_start(int ranks, bool one_node, struct lock_invitation *invitation);
/* Once every rank is connected, the port is closed. */
void lock_server_stop_listening(struct lock_server *server);
void lock_server_stop(struct lock_server *server);

/* For both ends. Neither blocks, and both give false if the connection is lost. A message has
 * arrived when `*filled` is `size`. */
bool lock_send(int socket, const void *message, size_t size);
bool lock_receive(int socket, void *message, size_t size, size_t *filled);
