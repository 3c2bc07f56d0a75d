/* The command line: which command, with which options. */
#include "base/memory.h"
#include "cli/command.h"

#include <getopt.h>
#include <stdio.h>

enum { DEFAULT_TIMEOUT_MS = 10000, ANY = 1 << 20 };

static const struct verb {
    const char *name, *usage, *summary;
    int least, most;     /* operands after the network */
    const char *options; /* besides -o */
    int (*run)(const struct command *command);
} verbs[] = {
    {"", "NETWORK DIR [-f]", "mount; fusermount3 -u DIR unmounts", 1, 1, "fds", command_mount},
    {"ls", "NETWORK [PATH]", "list a directory of the tree, without mounting", 0, 1, "",
     command_ls},
    {"cat", "NETWORK PATH...", "print files", 1, ANY, "", command_cat},
    {"get", "NETWORK PATH DEST", "copy a file or a subtree out, in one read scope", 2, 2, "",
     command_get},
    {"put", "[--append | --update] [--skip COLUMN]... NETWORK PATH FILE",
     "write a file, all or nothing; - is standard input", 2, 2, "AUS", command_put},
    {"rm", "NETWORK PATH", "remove a stored file, a morphology or a whole set", 1, 1, "",
     command_rm},
    {"add-set", "NETWORK TAG PRE POST", "add a connectivity set", 3, 3, "", command_add_set},
    {"create", "NETWORK [--chunk-size X,Y,Z]", "make an empty network", 0, 0, "C", command_create},
    {"check", "NETWORK [--repair] [--json]", "find faults, and say where the bytes go", 0, 0, "RJ",
     command_check},
    {"compact", "NETWORK", "rewrite the file without unused space", 0, 0, "", command_compact},
};

static const struct option long_options[] = {
    {"append", no_argument, NULL, 'A'},
    {"update", no_argument, NULL, 'U'},
    {"skip", required_argument, NULL, 'S'},
    {"chunk-size", required_argument, NULL, 'C'},
    {"repair", no_argument, NULL, 'R'},
    {"json", no_argument, NULL, 'J'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

static int print_help(void)
{
    puts("Shows a Brain Scaffold Builder network as a tree of files.\n");
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        g_autofree char *usage = g_strjoin(i ? " " : "", verbs[i].name, verbs[i].usage, NULL);
        printf("  bsbfs %-37s %s\n", usage, verbs[i].summary);
    }
    puts("\nOptions, as -o NAME,NAME=VALUE:\n"
         "  rw            let the mount write; it is read-only otherwise\n"
         "  nosync        commits survive a killed process, but not a lost machine\n"
         "  timeout_ms=N  how long to wait for other programs (10000)\n"
         "  staging=DIR   where written data waits ($TMPDIR, or /tmp)\n"
         "  direct_io     bypass the page cache\n"
         "A mount also takes libfuse's options, such as allow_other. -f stays in the foreground.\n"
         "Exit status: 0 fine, 1 failed or found faults, 2 wrong usage.");
    return EXIT_SUCCESS;
}

int command_misused(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = one_line(message);
    fprintf(stderr, "bsbfs: %s; see bsbfs --help\n", line);
    return EXIT_USAGE;
}

static bool take_setting(struct command *command, const char *setting)
{
    const char *equals = strchr(setting, '=');
    guint64 number;
    if (same(setting, "rw") || same(setting, "ro")) {
        command->writable = same(setting, "rw");
    } else if (same(setting, "nosync")) {
        command->nosync = true;
    } else if (same(setting, "direct_io")) {
        command->direct_io = true;
    } else if (g_str_has_prefix(setting, "staging=")) {
        g_free(command->staging);
        command->staging = g_canonicalize_filename(equals + 1, NULL);
    } else if (g_str_has_prefix(setting, "timeout_ms=")) {
        if (!g_ascii_string_to_unsigned(equals + 1, 10, 0, UINT_MAX, &number, NULL))
            return fail(EINVAL, "timeout_ms takes a number of milliseconds");
        command->timeout_ms = (unsigned)number;
    } else if (*setting) {
        g_ptr_array_add(command->fuse_options, g_strdup(setting));
    }
    return true;
}

static bool take_settings(struct command *command, const char *list)
{
    g_auto(GStrv) settings = g_strsplit(list, ",", 0);
    for (char **setting = settings; *setting; setting++)
        if (!take_setting(command, *setting))
            return false;
    return true;
}

/* -s comes from mount -s, and means nothing to us. */
static bool take_option(struct command *command, int option)
{
    command->append |= option == 'A';
    command->update |= option == 'U';
    command->repair |= option == 'R';
    command->json |= option == 'J';
    command->foreground |= option == 'f' || option == 'd';
    command->chunk_size = option == 'C' ? optarg : command->chunk_size;
    if (option == 'S')
        g_ptr_array_add(command->skipped, optarg);
    if (command->append && command->update)
        return fail(EINVAL, "--append adds rows and --update changes them, so give one of the two");
    return (option != 'o' && option != 'd') ||
           take_settings(command, option == 'd' ? "debug" : optarg);
}

static int run(struct command *command, int argc, char **argv)
{
    g_autoptr(GString) given = g_string_new(NULL);
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, ":o:fdshV", long_options, NULL)) != -1;) {
        if (option == 'h' || option == 'V')
            return option == 'h' ? print_help() : printf("bsbfs %s\n", bsb_version()) < 0;
        if (option == '?' || option == ':')
            return command_misused(option == '?' ? "unknown option %s" : "%s needs a value",
                                   argv[optind - 1]);
        if (!take_option(command, option))
            return command_misused("%s", failure_current()->message);
        if (option != 'o')
            g_string_append_c(given, (char)option);
    }
    const struct verb *verb = verbs;
    for (size_t i = 1; i < G_N_ELEMENTS(verbs) && optind < argc; i++)
        verb = same(argv[optind], verbs[i].name) ? &verbs[i] : verb;
    int first = optind + (verb != verbs);
    int count = argc - first - 1;
    if (count < verb->least || count > verb->most || given->str[strspn(given->str, verb->options)])
        return command_misused("usage: bsbfs %s%s%s", verb->name, *verb->name ? " " : "",
                               verb->usage);
    if (verb != verbs && command->fuse_options->len)
        return command_misused("unknown option -o %s", (char *)command->fuse_options->pdata[0]);
    command->network = argv[first];
    command->operands = argv + first + 1;
    return verb->run(command);
}

int main(int argc, char **argv)
{
    struct command command = {.timeout_ms = DEFAULT_TIMEOUT_MS,
                              .staging = g_canonicalize_filename(g_get_tmp_dir(), NULL),
                              .skipped = g_ptr_array_new(),
                              .fuse_options = g_ptr_array_new_with_free_func(g_free)};
    int status = run(&command, argc, argv);
    g_ptr_array_unref(command.fuse_options);
    g_ptr_array_unref(command.skipped);
    g_free(command.staging);
    if (fflush(stdout) == 0 || status != EXIT_SUCCESS)
        return status;
    perror("bsbfs: cannot write");
    return EXIT_FAILURE;
}
