#include "cli/verbs.h"

#include <stdio.h>

enum { ANY = 1 << 20, USAGE_WIDTH = 43 };

static const struct verb verbs[] = {
    {"mount", "NETWORK DIR [-f]", "mount; fusermount3 -u DIR unmounts", 1, 1, "fds", command_mount,
     "Shows the network as files in DIR, and returns once they can be used.\n"
     "  -f     stay in the foreground\n"
     "  -o rw  let the mount write; it is read-only otherwise\n"
     "Example: bsbfs net.hdf5 mnt -o rw"},
    {"info", "NETWORK [--json]", "sum up the cells and their connections", 0, 0, "J", command_info,
     "Prints each cell type's count, density, extent and labels, and each connectivity set's\n"
     "synapses, pairs, probability, convergence, divergence and reciprocity.\n"
     "  --json  print the figures for a script\n"
     "Example: bsbfs info net.hdf5"},
    {"ls", "NETWORK [PATH]", "list a directory of the tree, without mounting", 0, 1, "", command_ls,
     "Lists a directory of the tree that a mount would show, or its top without a PATH.\n"
     "Example: bsbfs ls net.hdf5 placement"},
    {"cat", "NETWORK PATH...", "print files", 1, ANY, "", command_cat,
     "Prints files of the tree.\n"
     "Example: bsbfs cat net.hdf5 placement/granule/cells.csv"},
    {"get", "NETWORK PATH DEST", "copy a file or a folder out of the tree", 2, 2, "", command_get,
     "Copies a file or a directory out, as cp -r does, from one state of the network.\n"
     "Example: bsbfs get net.hdf5 morphologies shapes"},
    {"serve", "NETWORK [--port N | --socket PATH] [--until-eof]",
     "serve the tree over HTTP, read-only", 0, 0, "OKI", command_serve,
     "Serves the tree to this machine, until Ctrl-C. The first line of output is the address.\n"
     "It has a secret token, and whoever knows it can read the network.\n"
     "  --port N       listen on this port of 127.0.0.1, and not on any free one\n"
     "  --socket PATH  listen on a Unix socket that only you can use\n"
     "  --until-eof    also end when standard input ends, as when the calling program dies\n"
     "Example: bsbfs serve net.hdf5 --port 8000"},
    {"view", "NETWORK [--cell TYPE/ID] [--run RUN] [--port N] [--no-browser] [--until-eof]",
     "see the network in 3D, in a browser", 0, 0, "XYOWI", command_show,
     "Shows the cells and synapses in Neuroglancer, until Ctrl-C. It prints the page's address, "
     "and\n"
     "opens a browser where there is one. The address is secret, as that of serve is.\n"
     "  --cell TYPE/ID  start at one cell\n"
     "  --run RUN       with -o results=, show this run's activity, and not the latest one's\n"
     "  --port N        listen on this port of 127.0.0.1, and not on any free one\n"
     "  --no-browser    only print the address\n"
     "  --until-eof     also end when standard input ends\n"
     "Example: bsbfs view net.hdf5 --cell purkinje/3"},
    {"put", "[--append | --update | --replace] [OPTION]... NETWORK PATH FILE",
     "write a file, all or nothing; - is standard input", 2, 2, "AUPSEFN", command_put,
     "Writes FILE to a path of the tree, all or nothing. - is standard input.\n"
     "Without --append or --update, it replaces the whole table.\n"
     "For a set or a morphology, FILE can be the directory that get wrote.\n"
     "  --append       add rows to cells.csv or connections.csv, or bytes to a stored file\n"
     "  --update       change cells in place: FILE has id and any columns, for any of the rows\n"
     "  --replace      store FILE exactly as it is, also from a pipe; columns that it lacks go\n"
     "  --renumber     give cells the ids of their chunks, and keep FILE's id as source_id;\n"
     "                 with --update, let cells move to other chunks\n"
     "  --skip COLUMN  leave a column of FILE out; can be given several times\n"
     "  --force        store it even if BSB would then misread the network\n"
     "  --dry-run      say what would change, and store nothing\n"
     "Example: bsbfs put --update net.hdf5 placement/granule/cells.csv labels.csv"},
    {"mv", "NETWORK PATH NEW", "rename a set or a morphology", 2, 2, "", command_mv,
     "Renames a set or a morphology. Connectivity sets follow their cell type. The configuration\n"
     "stays as it is, so give it a new cell type first.\n"
     "Example: bsbfs mv net.hdf5 placement/granule placement/granule_cell"},
    {"rm", "[--dry-run] NETWORK PATH", "remove a stored file or folder, a morphology or a set", 1,
     1, "N", command_rm,
     "Removes a stored file, a morphology or a whole set, unless something still uses it.\n"
     "A folder in files/ goes with all that it holds.\n"
     "  --dry-run  say what would go, and remove nothing\n"
     "Example: bsbfs rm net.hdf5 connectivity/granule_to_golgi"},
    {"add-set", "NETWORK TAG PRE POST", "add a connectivity set", 3, 3, "", command_add_set,
     "Adds an empty connectivity set named TAG, from the cell type PRE to the cell type POST.\n"
     "Example: bsbfs add-set net.hdf5 parallel_fibers granule purkinje"},
    {"create", "NETWORK [--chunk-size X,Y,Z]", "make an empty network", 0, 0, "C", command_create,
     "Makes an empty network in a new file.\n"
     "  --chunk-size X,Y,Z  the size of a chunk in micrometres; one number stands for all three\n"
     "Example: bsbfs create net.hdf5 --chunk-size 50"},
    {"diff", "A B [--json]", "say what differs between two networks", 1, 1, "J", command_diff,
     "Compares the cells, connections, morphologies, files and configuration of two networks, and\n"
     "not how they are stored. Exits with 0 if they are equal, 1 if they differ, 2 on trouble.\n"
     "Cells are matched by id, or by source_id where their positions confirm it, as after "
     "extract.\n"
     "  --json  print the differences for a script\n"
     "Example: bsbfs diff monday.hdf5 tuesday.hdf5"},
    {"extract",
     "NETWORK NEW [--box BOX] [--type TYPE] [--drop TYPE=FILE] [--drop-label TYPE=LABEL]",
     "write a part as a new network", 1, 1, "BTDL", command_extract,
     "Writes some of the cells, and the connections among them, as a new network. Each cell has\n"
     "its old id as the additional key source_id. The options can be mixed and repeated.\n"
     "  --box X0,Y0,Z0,X1,Y1,Z1  keep cells with X0 <= x < X1 and so on, and all entities\n"
     "  --type TYPE              keep only the types that are named\n"
     "  --drop TYPE=FILE         leave out the cells whose ids FILE lists; - is standard input\n"
     "  --drop-label TYPE=LABEL  leave out the cells that have this label\n"
     "Example: bsbfs extract net.hdf5 slice.hdf5 --box 0,0,0,100,inf,100"},
    {"check", "NETWORK [--repair] [--json]", "find faults, and say where the bytes go", 0, 0, "RJ",
     command_check,
     "Prints one line per fault, and where the file's bytes go. Exits with 1 if faults remain.\n"
     "  --repair  mend what follows from the rest of the file\n"
     "  --json    print the report for a script\n"
     "Example: bsbfs check net.hdf5"},
    {"compact", "NETWORK [--compress]", "rewrite the file without unused space", 0, 0, "Z",
     command_compact,
     "Rewrites the file without unused space.\n"
     "  --compress  also compress its tables, in a way that BSB and h5py read\n"
     "Example: bsbfs compact net.hdf5"},
};

const struct verb *const mount_verb = verbs;

const struct verb *verb_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (same(name, verbs[i].name))
            return &verbs[i];
    return NULL;
}

/* Whether `slips` letters that are missing, added, wrong or swapped explain the difference. */
static bool is_within(const char *word, const char *name, size_t slips)
{
    for (; *word && g_ascii_tolower(*word) == *name; word++)
        name++;
    if (!*word || !*name)
        return strlen(word) + strlen(name) <= slips;
    return slips &&
           (is_within(word + 1, name, slips - 1) || is_within(word, name + 1, slips - 1) ||
            is_within(word + 1, name + 1, slips - 1) ||
            (word[0] == name[1] && word[1] == name[0] && is_within(word + 2, name + 2, slips - 1)));
}

const char *verb_suggest(const char *word)
{
    /* Two slips would turn any short word into a command. */
    for (size_t slips = 0; slips <= (strlen(word) > 4 ? 2U : 1U); slips++) {
        for (size_t i = 1; i < G_N_ELEMENTS(verbs); i++)
            if (is_within(word, verbs[i].name, slips))
                return verbs[i].name;
        if (is_within(word, "help", slips))
            return "help";
    }
    return NULL;
}

char *verb_usage(const struct verb *verb)
{
    return verb == mount_verb ? g_strdup_printf("bsbfs %s", verb->usage)
                              : g_strdup_printf("bsbfs %s %s", verb->name, verb->usage);
}

static void print_summary(const char *usage, const char *summary)
{
    if (strlen(usage) > USAGE_WIDTH) {
        printf("  %s\n", usage);
        usage = "";
    }
    printf("  %-*s %s\n", USAGE_WIDTH, usage, summary);
}

void verb_print_help(const struct verb *verb)
{
    if (verb) {
        g_autofree char *usage = verb_usage(verb);
        printf("usage: %s\n\n%s\n\nbsbfs --help lists the options of -o.\n", usage, verb->details);
        return;
    }
    puts("Shows a Brain Scaffold Builder network as a tree of files.\n");
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        g_autofree char *usage = verb_usage(&verbs[i]);
        print_summary(usage, verbs[i].summary);
    }
    print_summary("bsbfs help [COMMAND]", "explain a command, or mount");
    puts("\nOptions, as -o NAME,NAME=VALUE:\n"
         "  rw            let the mount write; it is read-only otherwise\n"
         "  nosync        commits survive a killed process, but not a lost machine\n"
         "  timeout_ms=N  how long to wait for other programs (10000)\n"
         "  staging=DIR   where written data waits, and spikes are sorted ($TMPDIR, or /tmp)\n"
         "  results=PATH  show a file of bsb simulate, or a folder of them, in results/; can be "
         "repeated\n"
         "  trust_results join runs to cells even if the network has changed since\n"
         "  direct_io     bypass the page cache\n"
         "  lazy_sizes    show a size that takes a pass over the rows as 0 until the file is "
         "opened\n"
         "A mount also takes libfuse's options, such as allow_other. -f stays in the foreground.\n"
         "Exit status: 0 fine, 1 failed or found faults or differences, 2 wrong usage.");
}
