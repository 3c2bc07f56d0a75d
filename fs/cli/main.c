/* The command line: which command, with which options. */
#include "base/io.h"
#include "base/memory.h"
#include "base/watchdog.h"
#include "cli/verbs.h"

#include <getopt.h>
#include <stdio.h>

enum { DEFAULT_TIMEOUT_MS = 10000 };

static const struct option long_options[] = {
    {"append", no_argument, NULL, 'A'},     {"update", no_argument, NULL, 'U'},
    {"replace", no_argument, NULL, 'P'},    {"renumber", no_argument, NULL, 'E'},
    {"force", no_argument, NULL, 'F'},      {"dry-run", no_argument, NULL, 'N'},
    {"skip", required_argument, NULL, 'S'}, {"chunk-size", required_argument, NULL, 'C'},
    {"box", required_argument, NULL, 'B'},  {"type", required_argument, NULL, 'T'},
    {"drop", required_argument, NULL, 'D'}, {"drop-label", required_argument, NULL, 'L'},
    {"repair", no_argument, NULL, 'R'},     {"compress", no_argument, NULL, 'Z'},
    {"json", no_argument, NULL, 'J'},       {"help", no_argument, NULL, 'h'},
    {"port", required_argument, NULL, 'O'}, {"socket", required_argument, NULL, 'K'},
    {"until-eof", no_argument, NULL, 'I'},  {"cell", required_argument, NULL, 'X'},
    {"no-browser", no_argument, NULL, 'W'}, {"run", required_argument, NULL, 'Y'},
    {"version", no_argument, NULL, 'V'},    {0},
};

int command_misused(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = one_line(message);
    fprintf(stderr, "bsbfs: %s%s bsbfs --help\n", line,
            g_str_has_suffix(line, "?") ? " See" : "; see");
    return EXIT_USAGE;
}

/* For mount(8) and systemd, or about times of access, which the tree does not keep. */
static bool means_nothing_here(const char *setting)
{
    static const char *const settings[] = {
        "defaults", "auto",     "nofail",   "_netdev",     "user",     "users",    "owner",
        "group",    "diratime", "relatime", "strictatime", "lazytime", "iversion", NULL};
    return !*setting || g_strv_contains(settings, setting) ||
           (g_str_has_prefix(setting, "no") && g_strv_contains(settings, setting + strlen("no"))) ||
           !g_ascii_strncasecmp(setting, "x-", strlen("x-")) ||
           g_str_has_prefix(setting, "comment=");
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
    } else if (same(setting, "lazy_sizes")) {
        command->lazy_sizes = true;
    } else if (same(setting, "trust_results")) {
        command->trust_results = true;
    } else if (g_str_has_prefix(setting, "results=")) {
        if (!equals[1])
            return fail(EINVAL, "results takes the path of a results file, or of a folder of them");
        g_ptr_array_add(command->results, path_absolute(equals + 1));
    } else if (g_str_has_prefix(setting, "staging=")) {
        g_free(command->staging);
        command->staging = path_absolute(equals + 1);
    } else if (g_str_has_prefix(setting, "timeout_ms=")) {
        if (!g_ascii_string_to_unsigned(equals + 1, 10, 0, UINT_MAX, &number, NULL))
            return fail(EINVAL, "timeout_ms takes a number of milliseconds");
        command->timeout_ms = (unsigned)number;
    } else if (!means_nothing_here(setting)) {
        g_ptr_array_add(command->fuse_options, g_strdup(setting));
    }
    return true;
}

/* As for libfuse, a comma after a backslash is a part of its setting. */
static bool take_settings(struct command *command, const char *list)
{
    g_autoptr(GString) setting = g_string_new(NULL);
    for (const char *at = list;; at++) {
        if (*at && *at != ',') {
            at += g_str_has_prefix(at, "\\,");
            g_string_append_c(setting, *at);
            continue;
        }
        if (!take_setting(command, setting->str))
            return false;
        if (!*at)
            return true;
        g_string_truncate(setting, 0);
    }
}

/* -s comes from mount -s, and means nothing to us. */
static bool take_option(struct command *command, int option)
{
    command->append |= option == 'A';
    command->update |= option == 'U';
    command->replace |= option == 'P';
    command->renumber |= option == 'E';
    command->force |= option == 'F';
    command->dry_run |= option == 'N';
    command->repair |= option == 'R';
    command->compress |= option == 'Z';
    command->json |= option == 'J';
    command->foreground |= option == 'f' || option == 'd';
    command->chunk_size = option == 'C' ? optarg : command->chunk_size;
    command->socket = option == 'K' ? optarg : command->socket;
    command->cell = option == 'X' ? optarg : command->cell;
    command->run = option == 'Y' ? optarg : command->run;
    command->until_eof |= option == 'I';
    command->no_browser |= option == 'W';
    guint64 port = command->port;
    if (option == 'O' && !g_ascii_string_to_unsigned(optarg, 10, 0, UINT16_MAX, &port, NULL))
        return fail(EINVAL, "--port takes a number up to %d", UINT16_MAX);
    command->port = (unsigned)port;
    GPtrArray *list = option == 'S'   ? command->skipped
                      : option == 'B' ? command->boxes
                      : option == 'T' ? command->types
                      : option == 'D' ? command->drops
                      : option == 'L' ? command->dropped_labels
                                      : NULL;
    if (list)
        g_ptr_array_add(list, optarg);
    if (command->append + command->update + command->replace > 1)
        return fail(EINVAL,
                    "--append adds rows, --update changes them and --replace replaces them, "
                    "so give one of the three");
    return (option != 'o' && option != 'd') ||
           take_settings(command, option == 'd' ? "debug" : optarg);
}

static int fail_unknown(const char *word, const char *fault)
{
    const char *meant = verb_suggest(word);
    return meant ? command_misused("'%s' %s; did you mean %s?", word, fault, meant)
                 : command_misused("'%s' %s", word, fault);
}

static int help(const char *topic)
{
    const struct verb *verb = topic ? verb_find(topic) : NULL;
    if (topic && !verb && !same(topic, "help"))
        return fail_unknown(topic, "is not a command");
    verb_print_help(verb);
    return EXIT_SUCCESS;
}

/* A network may have any name. Without a dot or a slash it is more likely a slip for a command,
 * unless it exists or a directory follows. */
static bool may_be_network(char **words)
{
    return strpbrk(words[0], "./") || g_file_test(words[0], G_FILE_TEST_EXISTS) ||
           (words[1] && !words[2] && g_file_test(words[1], G_FILE_TEST_IS_DIR));
}

/* `words` are the arguments that are no options, and `given` has the letters of those that are. */
static int dispatch(struct command *command, char **words, const char *given)
{
    const struct verb *named = *words ? verb_find(*words) : NULL;
    const struct verb *verb = named ? named : mount_verb;
    if (strchr(given, 'h'))
        return help(named ? named->name : NULL);
    if (*words && same(*words, "help") &&
        !(g_file_test("help", G_FILE_TEST_IS_REGULAR) && words[1] &&
          g_file_test(words[1], G_FILE_TEST_IS_DIR)))
        return help(words[1]);
    if (*words && !named && !may_be_network(words))
        return fail_unknown(*words, "is neither a command nor a file");
    if (!named && *words && words[1] && verb_find(words[1]) &&
        !g_file_test(words[1], G_FILE_TEST_IS_DIR))
        return command_misused("the command comes first; did you mean bsbfs %s %s?", words[1],
                               words[0]);
    words += verb != mount_verb;
    int count = (int)g_strv_length(words) - 1;
    if (count < verb->least || count > verb->most || given[strspn(given, verb->options)]) {
        g_autofree char *usage = verb_usage(verb);
        return command_misused("usage: %s", usage);
    }
    if (verb != mount_verb && command->fuse_options->len)
        return command_misused("unknown option -o %s", (char *)command->fuse_options->pdata[0]);
    command->network = words[0];
    command->operands = words + 1;
    watchdog_start(command->network);
    return verb->run(command);
}

static int run(struct command *command, int argc, char **argv)
{
    g_autoptr(GString) given = g_string_new(NULL);
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, ":o:fdshV", long_options, NULL)) != -1;) {
        /* After --help only the command's name still counts. */
        if (strchr(given->str, 'h'))
            continue;
        if (option == 'V')
            return printf("bsbfs %s\n", bsb_version()) < 0;
        if (option == '?' || option == ':')
            return command_misused(option == '?' ? "unknown option %s" : "%s needs a value",
                                   argv[optind - 1]);
        if (!take_option(command, option))
            return command_misused("%s", failure_current()->message);
        if (option != 'o')
            g_string_append_c(given, (char)option);
    }
    return dispatch(command, argv + optind, given->str);
}

int main(int argc, char **argv)
{
    /* GLib makes a locale for its first number. A thread that waits for that can be left with an
     * errno, for which g_ascii_string_to_unsigned then refuses a good number. */
    (void)g_ascii_strtoull("0", NULL, 10);
    struct command command = {.timeout_ms = DEFAULT_TIMEOUT_MS,
                              .staging = path_absolute(g_get_tmp_dir()),
                              .results = g_ptr_array_new_with_free_func(g_free),
                              .fuse_options = g_ptr_array_new_with_free_func(g_free)};
    GPtrArray **lists[] = {&command.skipped, &command.boxes, &command.types, &command.drops,
                           &command.dropped_labels};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = g_ptr_array_new();
    int status = run(&command, argc, argv);
    g_ptr_array_unref(command.fuse_options);
    g_ptr_array_unref(command.results);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(*lists[i]);
    g_free(command.staging);
    if (fflush(stdout) == 0 || status != EXIT_SUCCESS)
        return status;
    perror("bsbfs: cannot write");
    return EXIT_FAILURE;
}
