#include "cli/signals.h"

#include <signal.h>
#include <sys/wait.h>

static volatile sig_atomic_t caught, awaited;

/* What a terminal sends reaches a child by itself. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    caught = number;
    if (awaited && info->si_code != SI_KERNEL)
        kill(awaited, number);
}

void signals_catch(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART | SA_SIGINFO)};
    struct sigaction old;
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
}

bool signals_caught(void *user)
{
    return caught != 0;
}

void signals_raise(void)
{
    if (caught)
        raise(caught);
}

bool signals_await(pid_t child, int *status)
{
    awaited = child;
    signals_catch();
    bool has_ended = waitpid(child, status, 0) == child;
    awaited = 0;
    return has_ended;
}
