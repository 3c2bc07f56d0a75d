/* `bsbfs info`. */
#include "cli/command.h"
#include "cli/progress.h"
#include "tree/summary.h"
#include "view/content.h"
#include "view/directory.h"

static struct node *summary_node(struct view *view, bool json)
{
    static const struct row row = {"summary.json", .generate = generate_summary_json};
    g_autoptr(Node) node = node_resolve(view, json ? "summary" : "summary/summary.txt", false);
    return node && json ? node_of_entry(node, &(struct entry){&row, .name = (char *)row.name})
                        : g_steal_pointer(&node);
}

int command_info(const struct command *command)
{
    g_autoptr(View) view = command_view(command, false, false);
    if (!view)
        return command_fail(command, NULL);
    g_autoptr(Node) node = summary_node(view, command->json);
    g_autoptr(Content) content = node ? progress_render(view, node) : NULL;
    /* The view logs each set that it had to pass over. */
    bool ok = content && content_stream(content, io_sink, &(int){STDOUT_FILENO}) &&
              (!view->log.length || fail(EIO, "some figures are missing, as the network is "
                                              "damaged; run bsbfs check"));
    return ok ? EXIT_SUCCESS : command_fail(command, NULL);
}
