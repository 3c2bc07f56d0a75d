#include "http/listener.h"

#include "base/io.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

static int socket_new(int family)
{
    return socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static int fail_to_listen(int fd, const char *place)
{
    failure_set(errno, "cannot listen on %s: %s", place, g_strerror(errno));
    fd_close(&fd);
    return -1;
}

int listen_on_port(unsigned *port)
{
    g_autofree char *place = g_strdup_printf("port %u", *port);
    struct sockaddr_in address = {AF_INET, htons((uint16_t)*port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket_new(AF_INET);
    /* The connections of a server that has just ended would keep its port for a minute. */
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0)
        return fail_to_listen(fd, place);
    if (bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0)
        return fail_to_listen(fd, place);
    if (getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        return fail_to_listen(fd, place);
    *port = ntohs(address.sin_port);
    return fd;
}

static bool is_abandoned(const struct sockaddr_un *address)
{
    struct stat info;
    if (lstat(address->sun_path, &info) != 0 || !S_ISSOCK(info.st_mode) || info.st_uid != geteuid())
        return false;
    FD_AUTO int fd = socket_new(AF_UNIX);
    return connect(fd, (const struct sockaddr *)address, sizeof *address) != 0 &&
           errno == ECONNREFUSED;
}

int listen_on_socket(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!*path ||
        g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path) {
        failure_set(EINVAL, "the path of a socket has from 1 to %zu bytes",
                    sizeof address.sun_path - 1);
        return -1;
    }
    if (is_abandoned(&address))
        unlink(path);
    int fd = socket_new(AF_UNIX);
    /* Linux gives the name the socket's mode, so it is never open to others. */
    if (fd < 0 || fchmod(fd, S_IRUSR | S_IWUSR) != 0)
        return fail_to_listen(fd, path);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0)
        return fail_to_listen(fd, path);
    return fd;
}
