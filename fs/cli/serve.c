/* `bsbfs serve`. */
#include "base/watchdog.h"
#include "cli/command.h"
#include "cli/signals.h"
#include "http/listener.h"
#include "http/server.h"
#include "http/site.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#ifdef BSBFS_NO_HTTP

int command_serve(const struct command *command)
{
    failure_set(ENOSYS, "this bsbfs was built without libmicrohttpd, and cannot serve; install "
                        "that, and build again without NO_HTTP");
    return command_fail(command, NULL);
}

#else

/* With a socket, the port at the laptop's end is the user's choice. */
enum { SUGGESTED_PORT = 8000, LOOK_MS = 50 };

/* The files that must not outlast the server. */
static const char *socket_path;

static void remove_files(void)
{
    if (socket_path)
        unlink(socket_path);
}

static void end_for_damage(const char *cause)
{
    remove_files();
    watchdog_report(cause);
    _exit(EXIT_FAILURE);
}

static char *as_word(const char *text)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "@:/._-";
    return text[strspn(text, plain)] ? g_shell_quote(text) : g_strdup(text);
}

static void explain_tunnel(unsigned port, const char *page)
{
    g_autofree char *far_end = socket_path ? g_canonicalize_filename(socket_path, NULL)
                                           : g_strdup_printf("127.0.0.1:%u", port);
    unsigned near_port = socket_path ? SUGGESTED_PORT : port;
    g_autofree char *tunnel = g_strdup_printf("%u:%s", near_port, far_end);
    g_autofree char *login = g_strconcat(g_get_user_name(), "@", g_get_host_name(), NULL);
    g_autofree char *tunnel_word = as_word(tunnel);
    g_autofree char *login_word = as_word(login);
    printf("From a laptop, first run this there:\n  ssh -N -L %s %s\n", tunnel_word, login_word);
    if (socket_path)
        printf("The address is then http://127.0.0.1:%u/%s\n", near_port, page);
    puts("Whoever has the address can read the network. Ctrl-C ends the server.");
}

static void await_end(bool until_eof)
{
    struct pollfd input = {until_eof ? STDIN_FILENO : -1, .events = POLLIN};
    char ignored[512];
    while (!signals_caught(NULL))
        if (poll(&input, 1, LOOK_MS) > 0 && read(input.fd, ignored, sizeof ignored) <= 0)
            return;
}

static bool serve(const struct command *command, respond_fn *respond, void *user)
{
    unsigned port = command->port;
    signals_catch();
    signal(SIGPIPE, SIG_IGN);
    int listener = command->socket ? listen_on_socket(command->socket) : listen_on_port(&port);
    if (listener < 0)
        return false;
    socket_path = command->socket;
    watchdog_set_ending(end_for_damage);
    struct server *server = server_start(listener, respond, user);
    bool ok = server;
    if (ok) {
        g_autofree char *page = g_strconcat(server_token(server), "/", NULL);
        g_autofree char *address = socket_path
                                       ? g_strconcat("http://localhost/", page, NULL)
                                       : g_strdup_printf("http://127.0.0.1:%u/%s", port, page);
        puts(address);
        if (isatty(STDOUT_FILENO))
            explain_tunnel(port, page);
        ok = fflush(stdout) == 0 || fail_errno("cannot write the address");
    }
    if (ok)
        await_end(command->until_eof);
    watchdog_hurry();
    remove_files();
    if (server)
        server_stop(server);
    return ok;
}

int command_serve(const struct command *command)
{
    if (command->socket && command->port)
        return command_misused("give --port or --socket, not both");
    if (command->writable)
        return command_misused("the tree is served read-only, so leave out -o rw");
    g_autoptr(View) view = command_view(command, false, false);
    struct site site = {view, command->timeout_ms};
    return view && serve(command, site_respond, &site) ? EXIT_SUCCESS : command_fail(command, NULL);
}

#endif
