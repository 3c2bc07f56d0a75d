/* A folder. Its page links to nothing but its names and the folders above it, each by its whole
 * path, which is what the crawlers of fsspec, rclone and wget take for a listing. */
#include "format/printers/html.h"
#include "format/printers/json.h"
#include "http/site.h"
#include "view/directory.h"

#include <sys/stat.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<style>\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:76em;"
    "margin:2em auto;padding:0 1.5em}\n"
    "h1{font-size:1.4em;font-weight:600;border-bottom:1px solid #bbb;padding-bottom:.4em}\n"
    "h1,td,p{overflow-wrap:anywhere}h1 span{color:#999;margin:0 .3em}\n"
    "a{color:#0072b2;text-decoration:none}a:hover{text-decoration:underline}\n"
    "main{display:flex;flex-wrap:wrap;gap:1em 3em;align-items:flex-start}\n"
    "table{border-collapse:collapse;flex:1 1 16em;max-width:44em}td{padding:.25em .7em}\n"
    "tr:nth-child(even){background:#f3f5f7}.folder{font-weight:600}\n"
    "td+td{text-align:right;white-space:nowrap;color:#666;font-variant-numeric:tabular-nums}\n"
    "section{flex:5 1 44em;min-width:0}img{max-width:100%}p{color:#666}\n"
    "pre{font-size:.85em;overflow-x:auto;margin-top:.4em}\n"
    "</style>\n";

/* `*size` stays negative if it would cost a pass. So it would to make a file for each item, such as
 * the SWC of each morphology. */
static bool find_size(struct view *view, const struct node *directory, const struct entry *entry,
                      int64_t *size)
{
    const struct row *row = entry->row;
    *size = -1;
    if (!row->generate || !(row->name || row->is_stored_file))
        return true;
    g_autoptr(Node) node = node_of_entry(directory, entry);
    g_autoptr(Content) content = content_get(view, node);
    if (content && content->sized)
        *size = (int64_t)content->size;
    /* A file that cannot be read says why when it is asked for. */
    return content || !(failure_current()->is_passing || failed_with(EINTR));
}

static bool put_json(struct view *view, const struct node *directory, struct cursor *cursor,
                     GString *out)
{
    g_string_append_c(out, '[');
    for (const struct entry *entry; (entry = cursor_next(cursor));) {
        int64_t size;
        if (!find_size(view, directory, entry, &size))
            return false;
        unsigned type = row_type(entry->row);
        g_autoptr(cJSON) item = cJSON_CreateObject();
        cJSON_AddItemToObject(item, "name", json_text(entry->name));
        cJSON_AddStringToObject(item, "type",
                                S_ISDIR(type)   ? "directory"
                                : S_ISLNK(type) ? "link"
                                                : "file");
        cJSON_AddItemToObject(item, "size", size < 0 ? cJSON_CreateNull() : json_integer(size));
        json_print_line(g_string_append(out, out->len > 1 ? ",\n" : "\n"), item);
    }
    g_string_append(out, "\n]\n");
    return true;
}

/* Adds a name to `address`. */
static void descend(GString *address, const char *name, bool is_folder)
{
    g_string_append_uri_escaped(address, name, NULL, false);
    g_string_append(address, is_folder ? "/" : "");
}

static void put_link(GString *out, const char *address, const char *text)
{
    g_string_append_printf(out, "<a href=\"%s\">", address);
    html_put_text(out, text);
    g_string_append(out, "</a>");
}

/* Leaves `address` at the folder itself. */
static void put_heading(GString *out, const char *network, const char *path, GString *address)
{
    g_auto(GStrv) names = g_strsplit(path, "/", 0);
    const char *last = network;
    g_string_append(out, "<h1>");
    for (char **name = names; *name; name++) {
        if (!**name)
            continue;
        put_link(out, address->str, last);
        g_string_append(out, "<span>/</span>");
        descend(address, last = *name, true);
    }
    html_put_text(out, last);
    g_string_append(out, "</h1>\n");
}

static GString *address_of(const char *root, const struct node *node)
{
    GString *address = g_string_append_uri_escaped(g_string_new(root), node->path, "/", false);
    return g_string_append(address, node->row->children && *node->path ? "/" : "");
}

/* A link leads straight to its target, so that a crawler meets each file once. */
static void put_name(struct view *view, const struct request *request, const struct node *directory,
                     const struct entry *entry, const char *folder, GString *out)
{
    g_autofree char *path = node_child_path(directory, entry->name);
    g_autoptr(Node) target = entry->row->target ? node_resolve(view, path, true) : NULL;
    bool is_folder = (target ? target->row : entry->row)->children;
    g_autoptr(GString) address = target ? address_of(request->root, target) : g_string_new(folder);
    g_autofree char *name = g_strconcat(entry->name, is_folder ? "/" : "", NULL);
    if (!target)
        descend(address, entry->name, is_folder);
    put_link(g_string_append(out, is_folder ? "<td class=\"folder\">" : "<td>"), address->str,
             name);
}

static bool put_names(struct view *view, const struct request *request,
                      const struct node *directory, struct cursor *cursor, const char *folder,
                      GString *out)
{
    size_t start = g_string_append(out, "<table>\n")->len;
    for (const struct entry *entry; (entry = cursor_next(cursor));) {
        int64_t size;
        if (!find_size(view, directory, entry, &size))
            return false;
        g_autofree char *shown = size < 0 ? g_strdup("") : g_format_size((uint64_t)size);
        put_name(view, request, directory, entry, folder, g_string_append(out, "<tr>"));
        g_string_append_printf(out, "</td><td>%s</td></tr>\n", entry->row->target ? "link" : shown);
    }
    g_string_append(out, out->len == start ? "<tr><td>This folder is empty.</td></tr>\n" : "");
    g_string_append(out, "</table>\n");
    return true;
}

static bool append_to(const char *bytes, size_t size, void *text)
{
    return g_string_append_len(text, bytes, (gssize)size);
}

/* The names are worth showing without it. */
static void put_summary(struct view *view, GString *out)
{
    g_autoptr(Node) node = node_resolve(view, "summary/summary.txt", false);
    g_autoptr(Content) content = node ? served_content(view, node) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    if (!content || !content_stream(content, append_to, text)) {
        g_autofree char *why = g_strconcat("No summary: ", failure_current()->message, NULL);
        html_put(out, "p", why);
        return;
    }
    g_autofree char *escaped = g_markup_escape_text(text->str, -1);
    g_string_append_printf(out,
                           "<section>\n<img src=\"summary/plot.svg\" alt=\"The somata, and the "
                           "synapses between the cell types\">\n<pre>%s</pre>\n</section>\n",
                           escaped);
}

static bool put_page(struct view *view, const struct request *request, const struct node *directory,
                     struct cursor *cursor, GString *out)
{
    g_autofree char *network = g_path_get_basename(bsb_engine_path(view->engine));
    g_autofree char *title = g_strconcat(network, "/", request->path, NULL);
    g_autoptr(GString) address = g_string_new(request->root);
    html_put(g_string_append(out, head), "title", title);
    put_heading(g_string_append(out, "</head>\n<body>\n"), network, request->path, address);
    if (!put_names(view, request, directory, cursor, address->str,
                   g_string_append(out, "<main>\n")))
        return false;
    if (!*request->path)
        put_summary(view, out);
    g_string_append(out, "</main>\n</body>\n</html>\n");
    return true;
}

struct response *listing_respond(const struct site *site, const struct request *request,
                                 const struct node *node)
{
    const char *accepted = request_header(request, "accept");
    bool is_json = accepted && g_str_has_prefix(accepted, "application/json");
    g_autoptr(Cursor) cursor = cursor_open(site->view, node);
    if (!cursor)
        return NULL;
    g_autoptr(Response) response = response_new();
    response_set_type(response, is_json ? ".json" : ".html");
    response_set(response, "Vary", "Accept");
    /* A browser starts no download from a page in a sandbox. */
    response_set(response, "Content-Security-Policy",
                 "default-src 'none'; style-src 'unsafe-inline'; img-src 'self'");
    bool ok = is_json ? put_json(site->view, node, cursor, response->text)
                      : put_page(site->view, request, node, cursor, response->text);
    return ok ? g_steal_pointer(&response) : NULL;
}
