/* connectivity/. The rows of connections.csv are loaded as all the pre ends, then all the post
 * ends. */
#include "format/columns.h"
#include "format/json.h"
#include "format/npy.h"
#include "format/number.h"
#include "view/makers.h"

bool list_tags(struct visit *visit, const struct node *directory, const struct row *row,
               struct listing *listing)
{
    AUTO_RESULT bsb_names *tags = NULL;
    return ASK(visit, bsb_connectivity_list, &tags) && listing_add_names(listing, row, tags);
}

bool list_local_chunks(struct visit *visit, const struct node *directory, const struct row *row,
                       struct listing *listing)
{
    AUTO_RESULT bsb_chunks *chunks = NULL;
    return ASK(visit, bsb_connectivity_local_chunks, directory->object, directory->direction,
               &chunks) &&
           listing_add_chunks(listing, row, chunks);
}

static bsb_connections selection_of(const struct node *node)
{
    bsb_connections selection = {.tag = node->object, .direction = node->direction};
    *(node->direction == BSB_OUT ? &selection.from : &selection.to) = node_chunks(node);
    return selection;
}

bool make_connectivity_info(struct visit *visit, const struct node *node, struct source *source)
{
    bsb_connections selection = selection_of(node);
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    uint64_t count;
    if (!ASK(visit, bsb_connectivity_describe, node->object, &info) ||
        !ASK(visit, bsb_connectivity_count, &selection, &count))
        return false;
    g_autoptr(cJSON) json = cJSON_CreateObject();
    cJSON_AddItemToObject(json, "tag", json_text(node->object));
    cJSON_AddItemToObject(json, "pre", json_text(info->pre));
    cJSON_AddItemToObject(json, "post", json_text(info->post));
    cJSON_AddItemToObject(json, "connections", json_integer((int64_t)count));
    json_print(source->head, json);
    return true;
}

static char *target_type(struct visit *visit, const struct node *node, bool pre)
{
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    if (!ASK(visit, bsb_connectivity_describe, node->object, &info))
        return NULL;
    g_autofree char *path = listing_path_of(visit->view, "placement",
                                            (const char *[]){pre ? info->pre : info->post, NULL});
    return path ? g_strconcat("../../", path, NULL) : NULL;
}

char *target_pre(struct visit *visit, const struct node *node)
{
    return target_type(visit, node, true);
}

char *target_post(struct visit *visit, const struct node *node)
{
    return target_type(visit, node, false);
}

static bool load_pre(struct visit *visit, const struct node *node, const void *state,
                     uint64_t first, size_t count, void *rows)
{
    bsb_connections selection = selection_of(node);
    return ASK(visit, bsb_connectivity_read, &selection, first, count, rows, NULL);
}

static bool load_post(struct visit *visit, const struct node *node, const void *state,
                      uint64_t first, size_t count, void *rows)
{
    bsb_connections selection = selection_of(node);
    return ASK(visit, bsb_connectivity_read, &selection, first, count, NULL, rows);
}

static bool load_both(struct visit *visit, const struct node *node, const void *state,
                      uint64_t first, size_t count, void *rows)
{
    bsb_connections selection = selection_of(node);
    return ASK(visit, bsb_connectivity_read, &selection, first, count, rows,
               (bsb_location *)rows + count);
}

static bool print(const void *state, const void *rows, uint64_t first, size_t count, GString *out)
{
    const int64_t *numbers = rows;
    for (size_t i = 0; i < count; i++) {
        char *at = text_room(out, (size_t)CONNECTION_COLUMNS * NUMBER_BYTES);
        for (size_t k = 0; k < CONNECTION_COLUMNS; k++) {
            at = integer_print(at, numbers[(k / 3 * count + i) * 3 + k % 3]);
            *at++ = ',';
        }
        at[-1] = '\n';
        text_advance(out, at);
    }
    return true;
}

static uint64_t measure(const void *rows, size_t count)
{
    const int64_t *numbers = rows;
    uint64_t length = count * CONNECTION_COLUMNS;
    for (size_t i = 0; i < count * CONNECTION_COLUMNS; i++)
        length += integer_length(numbers[i]);
    return length;
}

static bool make_rows(struct visit *visit, const struct node *node, struct source *source,
                      load_fn *load)
{
    bsb_connections selection = selection_of(node);
    source->load = load;
    source->row_bytes = (load == load_both ? 2 : 1) * sizeof(bsb_location);
    if (!ASK(visit, bsb_connectivity_count, &selection, &source->rows) ||
        !source_follow(visit, source, "/connectivity", node->object))
        return false;

    if (load != load_both)
        npy_put_header(source->head, NPY_INT64, 2, (uint64_t[]){source->rows, 3});
    return true;
}

bool make_connections(struct visit *visit, const struct node *node, struct source *source)
{
    columns_put_header(source->head, &connection_columns, (bsb_names){0});
    source->print = print;
    source->measure = measure;
    return make_rows(visit, node, source, load_both);
}

bool make_pre_locs(struct visit *visit, const struct node *node, struct source *source)
{
    return make_rows(visit, node, source, load_pre);
}

bool make_post_locs(struct visit *visit, const struct node *node, struct source *source)
{
    return make_rows(visit, node, source, load_post);
}
