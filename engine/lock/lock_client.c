#include "lock/lock_client.h"

#include "base/pool.h"
#include "base/util.h"
#include "disk/io.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

enum {
    CONNECT_MS = 5000,
    /* The way to the server and back is no wait for a lock, or a timeout of 0 would always fail. */
    ROUND_TRIP_MS = 250,
};

struct lock_client {
    int socket;
    pthread_mutex_t mutex;
    uint64_t sent;
    struct lock_reply latest, arriving;
    size_t filled;
    bool lost;
};

/* Gives the number of the request. */
static uint64_t request(struct lock_client *client, enum lock_request_kind kind, uint64_t argument)
{
    pthread_mutex_lock(&client->mutex);
    struct lock_request message = {++client->sent, kind, argument};
    client->lost = client->lost || !lock_send(client->socket, &message, sizeof message);
    pthread_mutex_unlock(&client->mutex);
    return message.number;
}

/* Waits a millisecond at most, as another thread may take the reply. False if none can come. */
static bool receive(struct lock_client *client, struct lock_reply *latest)
{
    poll(&(struct pollfd){client->socket, POLLIN, 0}, 1, 1);
    pthread_mutex_lock(&client->mutex);
    client->lost = client->lost || !lock_receive(client->socket, &client->arriving,
                                                 sizeof client->arriving, &client->filled);
    if (client->filled == sizeof client->arriving)
        client->latest = client->arriving;
    *latest = client->latest;
    bool ok = !client->lost;
    pthread_mutex_unlock(&client->mutex);
    return ok || fail(BSB_EIO, "the connection to rank 0 is lost");
}

static int64_t ms_since(int64_t then_ns)
{
    return (clock_ns(CLOCK_MONOTONIC) - then_ns) / NS_PER_MS;
}

static bool await_seen(struct lock_client *client, uint64_t number, int64_t limit_ms,
                       struct lock_reply *latest)
{
    int64_t started = clock_ns(CLOCK_MONOTONIC);
    while (receive(client, latest) && latest->seen < number && ms_since(started) < limit_ms)
        continue;
    return latest->seen >= number;
}

/* The first socket over which the right greeting comes, or -1. */
static int find_server(const struct lock_invitation *invitation)
{
    struct pollfd tries[MAX_SERVER_ADDRESSES];
    uint64_t greetings[MAX_SERVER_ADDRESSES];
    size_t filled[MAX_SERVER_ADDRESSES] = {0};
    size_t open = 0;
    for (size_t i = 0; i < invitation->count; i++) {
        tries[i] = (struct pollfd){socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                                   POLLIN, 0};
        open += tries[i].fd >= 0;
        /* A failure shows when the socket is read. */
        (void)connect(tries[i].fd, (const struct sockaddr *)&invitation->addresses[i],
                      sizeof *invitation->addresses);
    }
    int found = -1;
    for (int64_t started = clock_ns(CLOCK_MONOTONIC);
         found < 0 && open && ms_since(started) < CONNECT_MS;) {
        if (poll(tries, invitation->count, ROUND_TRIP_MS) <= 0)
            continue;
        for (size_t i = 0; found < 0 && i < invitation->count; i++) {
            if (!tries[i].revents)
                continue;
            bool alive = lock_receive(tries[i].fd, &greetings[i], sizeof *greetings, &filled[i]);
            if (alive && filled[i] < sizeof *greetings)
                continue;
            if (alive && greetings[i] == invitation->greeting)
                found = tries[i].fd;
            else
                close(tries[i].fd);
            tries[i].fd = -1;
            open--;
        }
    }
    for (size_t i = 0; i < invitation->count; i++)
        io_cleanup(&tries[i].fd);
    return found;
}

struct lock_client *lock_client_connect(const struct lock_invitation *invitation)
{
    struct lock_client *client = pool_new(NULL, struct lock_client);
    if (!client)
        return NULL;
    *client = (struct lock_client){find_server(invitation), .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (setsockopt(client->socket, IPPROTO_TCP, TCP_NODELAY, &(int){true}, sizeof(int)) == 0 &&
        await_seen(client, request(client, REQUEST_HELLO, invitation->password), CONNECT_MS,
                   &(struct lock_reply){0}))
        return client;
    lock_client_close(client);
    return NULL;
}

void lock_client_close(struct lock_client *client)
{
    if (client)
        io_cleanup(&client->socket);
    pool_free(client);
}

bool lock_client_take(struct lock_client *client, bool exclusive, struct wait *wait,
                      uint64_t *ticket)
{
    struct lock_reply latest;
    int64_t asked_ns = clock_ns(CLOCK_MONOTONIC);
    *ticket = request(client, exclusive ? REQUEST_WRITE : REQUEST_READ, 0);
    while (receive(client, &latest)) {
        /* Tickets are granted in their order, so a later one stands for this one too. */
        if (latest.granted >= *ticket)
            return true;
        if (latest.seen < *ticket && ms_since(asked_ns) < ROUND_TRIP_MS)
            continue;
        if (!wait->started_ns)
            wait->started_ns = asked_ns;
        if (!wait_go_on(wait, latest.seen < *ticket ? "rank 0, which is silent," : "another rank"))
            break;
    }
    request(client, REQUEST_LEAVE, *ticket);
    return false;
}

/* It waits for the answer, so that a rank which hears of this by MPI finds the lock free. */
void lock_client_release(struct lock_client *client, uint64_t ticket)
{
    struct error cause = *error_current();
    await_seen(client, request(client, REQUEST_LEAVE, ticket), ROUND_TRIP_MS,
               &(struct lock_reply){0});
    *error_current() = cause;
}
