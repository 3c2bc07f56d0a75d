/* connectivity/. The rows of connections.csv are loaded as all the pre ends, then all the post
 * ends. */
#include "format/columns.h"
#include "format/number.h"
#include "format/printers/csv.h"
#include "format/printers/json.h"
#include "format/printers/npy.h"
#include "view/generator.h"

enum { ROWS_AT_ONCE = 64 };

bool list_tags(struct scope *scope, const struct node *directory, const struct row *row,
               struct listing *listing)
{
    AUTO_RESULT bsb_names *tags = NULL;
    return ASK(scope, bsb_connectivity_list, &tags) && listing_add_names(listing, row, tags);
}

static bsb_connections selection_of(const struct node *node)
{
    bsb_connections selection = {.tag = node->object, .direction = node->direction};
    *(node->direction == BSB_OUT ? &selection.from : &selection.to) = node_chunks(node);
    return selection;
}

/* With these, a copy can tell whether its ids mean the same cells in another network. */
static bool add_cell_count(struct scope *scope, cJSON *json, const char *key, const char *type)
{
    uint64_t count;
    bool known = ASK(scope, bsb_placement_count, &(bsb_cells){.type = type}, &count);
    cJSON_AddItemToObject(json, key, known ? json_integer((int64_t)count) : cJSON_CreateNull());
    return known || failed_with(ENOENT) || failed_on_damage();
}

bool generate_connectivity_info(struct scope *scope, const struct node *node, struct source *source)
{
    bsb_connections selection = selection_of(node);
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    uint64_t count;
    if (!ASK(scope, bsb_connectivity_describe, node->object, &info) ||
        !ASK(scope, bsb_connectivity_count, &selection, &count))
        return false;
    g_autoptr(cJSON) json = cJSON_CreateObject();
    cJSON_AddItemToObject(json, "tag", json_text(node->object));
    cJSON_AddItemToObject(json, "pre", json_text(info->pre));
    cJSON_AddItemToObject(json, "post", json_text(info->post));
    cJSON_AddItemToObject(json, "connections", json_integer((int64_t)count));
    if (!add_cell_count(scope, json, "pre_cells", info->pre) ||
        !add_cell_count(scope, json, "post_cells", info->post))
        return false;
    json_print(source_add_bytes(source), json);
    return true;
}

static char *target_type(struct scope *scope, const struct node *node, bool pre)
{
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    if (!ASK(scope, bsb_connectivity_describe, node->object, &info))
        return NULL;
    g_autofree char *path = directory_path_of(scope->view, "placement",
                                              (const char *[]){pre ? info->pre : info->post, NULL});
    return path ? g_strconcat("../../", path, NULL) : NULL;
}

char *target_pre(struct scope *scope, const struct node *node)
{
    return target_type(scope, node, true);
}

char *target_post(struct scope *scope, const struct node *node)
{
    return target_type(scope, node, false);
}

static bool load_pre(struct scope *scope, const struct node *node, const void *data, uint64_t first,
                     size_t count, void *rows)
{
    bsb_connections selection = selection_of(node);
    return ASK(scope, bsb_connectivity_read, &selection, first, count, rows, NULL);
}

static bool load_post(struct scope *scope, const struct node *node, const void *data,
                      uint64_t first, size_t count, void *rows)
{
    bsb_connections selection = selection_of(node);
    return ASK(scope, bsb_connectivity_read, &selection, first, count, NULL, rows);
}

static bool load_both(struct scope *scope, const struct node *node, const void *data,
                      uint64_t first, size_t count, void *rows)
{
    bsb_connections selection = selection_of(node);
    return ASK(scope, bsb_connectivity_read, &selection, first, count, rows,
               (bsb_location *)rows + count);
}

__attribute__((always_inline)) static inline char *put_location(char *at, bsb_location location)
{
    at = integer_print(at, location.cell);
    *at++ = ',';
    return short_field_print(short_field_print(at, location.branch), location.point);
}

static bool print(const void *data, const void *rows, uint64_t first, size_t count, GString *out)
{
    const bsb_location *pre = rows;
    const bsb_location *post = pre + count;
    for (size_t i = 0; i < count;) {
        size_t end = MIN(i + ROWS_AT_ONCE, count);
        char *at = text_room(out, (size_t)ROWS_AT_ONCE * CONNECTION_COLUMNS * NUMBER_BYTES);
        for (; i < end; i++) {
            at = put_location(put_location(at, pre[i]), post[i]);
            at[-1] = '\n';
        }
        text_advance(out, at);
    }
    return true;
}

static bool measure(const void *data, const void *rows, uint64_t first, size_t count,
                    uint64_t *length)
{
    *length = count * CONNECTION_COLUMNS + integers_length(rows, count * CONNECTION_COLUMNS);
    return true;
}

static bool count_rows(struct scope *scope, const struct node *node, struct source *source,
                       uint64_t *count)
{
    bsb_connections selection = selection_of(node);
    return ASK(scope, bsb_connectivity_count, &selection, count) &&
           source_follow(scope, source, "/connectivity", node->object);
}

bool generate_connections(struct scope *scope, const struct node *node, struct source *source)
{
    struct rows rows = {.row_bytes = 2 * sizeof(bsb_location),
                        .load = load_both,
                        .print = print,
                        .measure = measure};
    if (!count_rows(scope, node, source, &rows.count))
        return false;
    columns_put_header(source_add_bytes(source), &connection_columns, (bsb_names){0});
    source_add_rows(source, rows);
    return true;
}

static bool generate_locs(struct scope *scope, const struct node *node, struct source *source,
                          load_fn *load)
{
    struct rows rows = {.row_bytes = sizeof(bsb_location), .load = load};
    if (!count_rows(scope, node, source, &rows.count))
        return false;
    npy_put_header(source_add_bytes(source), NPY_INT64, 2, (uint64_t[]){rows.count, 3});
    source_add_rows(source, rows);
    return true;
}

bool generate_pre_locs(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_locs(scope, node, source, load_pre);
}

bool generate_post_locs(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_locs(scope, node, source, load_post);
}
