/* `bsbfs serve` and `bsbfs view`. */
#include "base/io.h"
#include "base/watchdog.h"
#include "cli/browser.h"
#include "cli/command.h"
#include "cli/signals.h"
#include "http/listener.h"
#include "http/server.h"
#include "http/viewer.h"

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

int command_show(const struct command *command)
{
    return command_serve(command);
}

#else

/* With a socket, the port at the laptop's end is the user's choice. */
enum { SUGGESTED_PORT = 8000, LOOK_MS = 50 };

struct service {
    respond_fn *respond;
    void *user;
    const char *page; /* below the token */
    bool opens_browser;
};

/* The files that must not outlast the server. */
static const char *socket_path;
static char *_Atomic redirect_path;

static void remove_files(void)
{
    if (socket_path)
        unlink(socket_path);
    if (redirect_path)
        unlink(redirect_path);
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
    g_autofree char *far_end =
        socket_path ? path_absolute(socket_path) : g_strdup_printf("127.0.0.1:%u", port);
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

static bool announce(const struct service *service, unsigned port, const char *token)
{
    g_autofree char *page = g_strconcat(token, "/", service->page, NULL);
    g_autofree char *address = socket_path ? g_strconcat("http://localhost/", page, NULL)
                                           : g_strdup_printf("http://127.0.0.1:%u/%s", port, page);
    puts(address);
    if (isatty(STDOUT_FILENO))
        explain_tunnel(port, page);
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail_errno("cannot write the address");
    if (service->opens_browser)
        redirect_path = browser_open(address);
    return true;
}

static void await_end(bool until_eof)
{
    struct pollfd input = {until_eof ? STDIN_FILENO : -1, .events = POLLIN};
    char ignored[512];
    while (!signals_caught(NULL))
        if (poll(&input, 1, LOOK_MS) > 0 && read(input.fd, ignored, sizeof ignored) <= 0)
            return;
}

static int serve(const struct command *command, const struct service *service)
{
    unsigned port = command->port;
    signals_catch();
    signal(SIGPIPE, SIG_IGN);
    int listener = command->socket ? listen_on_socket(command->socket) : listen_on_port(&port);
    if (listener < 0)
        return command_fail(command, NULL);
    socket_path = command->socket;
    watchdog_set_ending(end_for_damage);
    struct server *server = server_start(listener, service->respond, service->user);
    bool ok = server && announce(service, port, server_token(server));
    if (ok)
        await_end(command->until_eof);
    watchdog_hurry();
    remove_files();
    if (server)
        server_stop(server);
    return ok ? EXIT_SUCCESS : command_fail(command, NULL);
}

static bool check_usage(const struct command *command)
{
    if (command->socket && command->port)
        return fail(EINVAL, "give --port or --socket, not both");
    return !command->writable || fail(EINVAL, "the tree is served read-only, so leave out -o rw");
}

int command_serve(const struct command *command)
{
    if (!check_usage(command))
        return command_misused("%s", failure_current()->message);
    g_autoptr(View) view = command_view(command, false, false);
    struct site site = {view, command->timeout_ms};
    return view ? serve(command, &(struct service){site_respond, &site, .page = ""})
                : command_fail(command, NULL);
}

/* Beside the program, as in a build folder or a wheel, or where `make install` puts it. */
static char *find_client(void)
{
    static const char *const places[] = {"neuroglancer", "../share/bsbfs/neuroglancer"};
    g_autofree char *program = realpath("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : "/");
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *page = g_build_filename(folder, places[i], "index.html", NULL);
        if (access(page, R_OK) == 0)
            return g_path_get_dirname(page);
    }
    failure_set(ENOENT,
                "Neuroglancer's client is not in %s/%s; run make neuroglancer in the source's "
                "folder and install again, or repeat pip install where PyPI can be reached",
                folder, places[0]);
    return NULL;
}

static bool check_wanted(struct view *view, struct first_view wanted)
{
    g_autoptr(GString) state = g_string_new(NULL);
    return !(wanted.cell || wanted.run) || first_view_print(view, "/", wanted, state, NULL);
}

int command_show(const struct command *command)
{
    if (!check_usage(command))
        return command_misused("%s", failure_current()->message);
    g_autofree char *client = find_client();
    g_autoptr(View) view = client ? command_view(command, false, false) : NULL;
    struct viewer viewer = {
        {view, command->timeout_ms}, client, .wanted = {command->cell, command->run}};
    if (!view || !check_wanted(view, viewer.wanted))
        return command_fail(command, NULL);
    return serve(command,
                 &(struct service){viewer_respond, &viewer, VIEWER_PAGE, !command->no_browser});
}

#endif
