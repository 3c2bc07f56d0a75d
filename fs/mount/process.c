/* A process that closes a file in execve holds a lock that its `stat` waits for, and it holds it
 * until we answer. Its `status` is safe. */
#include "mount/process.h"

#include "base/memory.h"

#include <signal.h>

/* Of `stat`, counted from the bracket that ends the name. */
enum { EXIT_CODE_FIELD = 50 };

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

static char *read_proc(pid_t thread, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", thread, name);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

static uint64_t signals(const char *status, const char *heading)
{
    const char *line = strstr(status, heading);
    return line ? g_ascii_strtoull(line + strlen(heading), NULL, 16) : 0;
}

pid_t process_of(pid_t thread)
{
    g_autofree char *status = read_proc(thread, "status");
    const char *line = status ? strstr(status, "\nTgid:") : NULL;
    return line ? (pid_t)g_ascii_strtoll(line + strlen("\nTgid:"), NULL, 10) : 0;
}

bool process_has_fatal_signal(pid_t thread)
{
    const uint64_t harmless = BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH) |
                              BIT(SIGSTOP) | BIT(SIGTSTP) | BIT(SIGTTIN) | BIT(SIGTTOU);
    g_autofree char *status = read_proc(thread, "status");
    if (!status)
        return false;
    uint64_t pending = signals(status, "\nSigPnd:") | signals(status, "\nShdPnd:");
    uint64_t spared = signals(status, "\nSigBlk:") | signals(status, "\nSigIgn:") | harmless |
                      (signals(status, "\nSigCgt:") & ~BIT(SIGINT));
    return pending & ~spared;
}

/* Not by PF_SIGNALED, as the kernel also kills the other threads of a process that exits normally.
 */
int process_exit_status(pid_t thread)
{
    g_autofree char *status = read_proc(thread, "status");
    g_autofree char *stat =
        status && !strstr(status, "\nVmSize:") ? read_proc(thread, "stat") : NULL;
    const char *after_name = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(after_name ? after_name : "", " ", 0);
    return g_strv_length(fields) > EXIT_CODE_FIELD
               ? (int)g_ascii_strtoll(fields[EXIT_CODE_FIELD], NULL, 10)
               : 0;
}

enum program process_program(pid_t thread)
{
    static const char *const replacing[] = {"mv", "install", "cp", "tar", "bsdtar", NULL};
    g_autofree char *name = read_proc(thread, "comm");
    return !name                                          ? PROGRAM_ANY
           : g_strv_contains(replacing, g_strchomp(name)) ? PROGRAM_REPLACES
           : same(name, "rclone")                         ? PROGRAM_VERIFIES
                                                          : PROGRAM_ANY;
}
