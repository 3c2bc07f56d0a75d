/* 1. Tickets stand in one queue, in order of arrival. Its first is granted, and if that is a
 *    reader's, so are the readers' that follow it directly.
 * 2. Leaving and giving up are the same request. A lost connection leaves with all its tickets.
 * 3. Every request is answered at once. A grant that comes later is sent unasked.
 * 4. Only the thread touches peers and tickets. It never blocks but to wait for them, and never
 *    calls MPI, so it needs no thread support from it. */
#include "lock/lock_server.h"

#include "base/pool.h"
#include "base/thread.h"
#include "base/util.h"
#include "disk/io.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

struct peer {
    LIST_ENTRY(peer) link;
    int socket;
    bool trusted;
    struct lock_request request;
    size_t filled;
    struct lock_reply reply;
};

struct ticket {
    TAILQ_ENTRY(ticket) link;
    struct peer *peer; /* owns it */
    uint64_t number;
    bool exclusive;
};

struct lock_server {
    int listener, events, stop;
    uint64_t greeting, password;
    pthread_t thread;
    LIST_HEAD(, peer) peers;
    TAILQ_HEAD(, ticket) queue;
};

bool lock_send(int socket, const void *message, size_t size)
{
    return send(socket, message, size, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size;
}

bool lock_receive(int socket, void *message, size_t size, size_t *filled)
{
    *filled %= size;
    ssize_t got = recv(socket, (char *)message + *filled, size - *filled, MSG_DONTWAIT);
    *filled += got > 0 ? (size_t)got : 0;
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

/* ---- The queue ---- */

/* A peer that cannot be told is cut off, which shows as its next event. */
static void tell(const struct peer *peer)
{
    if (!lock_send(peer->socket, &peer->reply, sizeof peer->reply))
        shutdown(peer->socket, SHUT_RDWR);
}

static void grant(struct lock_server *server, const struct peer *about_to_be_told)
{
    const struct ticket *first = TAILQ_FIRST(&server->queue);
    for (const struct ticket *ticket = first;
         ticket && (ticket == first || !(first->exclusive || ticket->exclusive));
         ticket = TAILQ_NEXT(ticket, link)) {
        if (ticket->peer->reply.granted >= ticket->number)
            continue;
        ticket->peer->reply.granted = ticket->number;
        if (ticket->peer != about_to_be_told)
            tell(ticket->peer);
    }
}

/* With the number 0, all of the peer's. */
static void remove_tickets(struct lock_server *server, const struct peer *peer, uint64_t number)
{
    for (struct ticket *ticket = TAILQ_FIRST(&server->queue), *next; ticket; ticket = next) {
        next = TAILQ_NEXT(ticket, link);
        if (ticket->peer == peer && (!number || ticket->number == number)) {
            TAILQ_REMOVE(&server->queue, ticket, link);
            pool_free(ticket);
        }
    }
}

static bool answer(struct lock_server *server, struct peer *peer)
{
    const struct lock_request *request = &peer->request;
    if (!peer->trusted) {
        peer->trusted = request->kind == REQUEST_HELLO && request->argument == server->password;
        if (!peer->trusted)
            return false;
    } else if (request->kind == REQUEST_LEAVE) {
        remove_tickets(server, peer, request->argument);
    } else {
        struct ticket *ticket = pool_new(peer, struct ticket);
        if (!ticket)
            return false;
        *ticket = (struct ticket){
            .peer = peer, .number = request->number, .exclusive = request->kind == REQUEST_WRITE};
        TAILQ_INSERT_TAIL(&server->queue, ticket, link);
    }
    peer->reply.seen = request->number;
    grant(server, peer);
    tell(peer);
    return true;
}

/* ---- Connections ---- */

static bool listen_to(const struct lock_server *server, int fd, void *subject)
{
    return epoll_ctl(server->events, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){EPOLLIN, {.ptr = subject}}) == 0;
}

static void drop(struct lock_server *server, struct peer *peer)
{
    remove_tickets(server, peer, 0);
    LIST_REMOVE(peer, link);
    /* Closing alone would leave it open in a child that was forked meanwhile. */
    epoll_ctl(server->events, EPOLL_CTL_DEL, peer->socket, NULL);
    shutdown(peer->socket, SHUT_RDWR);
    close(peer->socket);
    pool_free(peer);
}

static void admit(struct lock_server *server)
{
    int socket = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0 && errno != EAGAIN && errno != ECONNABORTED) {
        lock_server_stop_listening(server);
        epoll_ctl(server->events, EPOLL_CTL_DEL, server->listener, NULL);
    }
    struct peer *peer = socket < 0 ? NULL : pool_new(NULL, struct peer);
    if (!peer) {
        io_cleanup(&socket);
        return;
    }
    peer->socket = socket;
    LIST_INSERT_HEAD(&server->peers, peer, link);
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){true}, sizeof(int));
    if (!listen_to(server, socket, peer) ||
        !lock_send(socket, &server->greeting, sizeof server->greeting))
        drop(server, peer);
}

static void serve(struct lock_server *server, struct peer *peer)
{
    if (lock_receive(peer->socket, &peer->request, sizeof peer->request, &peer->filled) &&
        (peer->filled < sizeof peer->request || answer(server, peer)))
        return;
    drop(server, peer);
    grant(server, NULL);
}

static void *run(void *argument)
{
    struct lock_server *server = argument;
    for (;;) {
        struct epoll_event event;
        if (epoll_wait(server->events, &event, 1, -1) != 1)
            continue;
        if (!event.data.ptr)
            break;
        if (event.data.ptr == server)
            admit(server);
        else
            serve(server, event.data.ptr);
    }
    for (struct peer *peer = LIST_FIRST(&server->peers), *next; peer; peer = next) {
        next = LIST_NEXT(peer, link);
        drop(server, peer);
    }
    return NULL;
}

/* ---- Starting and stopping ---- */

static void list_addresses(struct sockaddr_in bound, struct lock_invitation *invitation)
{
    struct ifaddrs *all = NULL;
    if (bound.sin_addr.s_addr == htonl(INADDR_ANY))
        getifaddrs(&all);
    for (const struct ifaddrs *one = all; one && invitation->count < MAX_SERVER_ADDRESSES;
         one = one->ifa_next) {
        if (!one->ifa_addr || one->ifa_addr->sa_family != AF_INET ||
            (one->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
            continue;
        bound.sin_addr = ((const struct sockaddr_in *)one->ifa_addr)->sin_addr;
        invitation->addresses[invitation->count++] = bound;
    }
    freeifaddrs(all);
    if (!invitation->count) {
        bound.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        invitation->addresses[invitation->count++] = bound;
    }
}

/* The usual limit is 1,024, and the program's own files must not run short for our sake. */
static void allow_descriptors(int more)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
        limit.rlim_cur = min_u64(limit.rlim_cur + (rlim_t)more, limit.rlim_max);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void free_server(struct lock_server *server)
{
    io_cleanup(&server->listener);
    io_cleanup(&server->events);
    io_cleanup(&server->stop);
    pool_free(server);
}

struct lock_server *lock_server_start(int ranks, bool one_node, struct lock_invitation *invitation)
{
    struct lock_server *server = pool_new(NULL, struct lock_server);
    if (!server)
        return NULL;
    allow_descriptors(ranks);
    server->listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    server->events = epoll_create1(EPOLL_CLOEXEC);
    server->stop = eventfd(0, EFD_CLOEXEC);
    TAILQ_INIT(&server->queue);
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_addr.s_addr = htonl(one_node ? INADDR_LOOPBACK : INADDR_ANY)};
    if (getentropy(&server->greeting, sizeof server->greeting) == 0 &&
        getentropy(&server->password, sizeof server->password) == 0 &&
        bind(server->listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(server->listener, SOMAXCONN) == 0 &&
        getsockname(server->listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) ==
            0 &&
        listen_to(server, server->listener, server) && listen_to(server, server->stop, NULL) &&
        thread_start(&server->thread, run, server)) {
        *invitation = (struct lock_invitation){server->greeting, .password = server->password};
        list_addresses(address, invitation);
        return server;
    }
    free_server(server);
    return NULL;
}

void lock_server_stop_listening(struct lock_server *server)
{
    if (server)
        shutdown(server->listener, SHUT_RDWR);
}

void lock_server_stop(struct lock_server *server)
{
    if (!server)
        return;
    eventfd_write(server->stop, 1);
    pthread_join(server->thread, NULL);
    free_server(server);
}
