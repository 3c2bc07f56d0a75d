/* pre_xyz.npy and post_xyz.npy: where the ends of a set's connections lie. */
#include "format/printers/npy.h"
#include "view/generator.h"

#include <math.h>

struct end {
    bool is_pre;
    bool is_placed; /* its cell type has a placement set */
    char type[];
};

static bool load(struct scope *scope, const struct node *node, const void *data, uint64_t first,
                 size_t count, void *rows)
{
    const struct end *end = data;
    for (size_t i = 0; !end->is_placed && i < 3 * count; i++)
        ((double *)rows)[i] = NAN;
    g_autofree bsb_location *locations = g_new(bsb_location, count);
    return !end->is_placed ||
           (ASK(scope, bsb_connectivity_read, &(bsb_connections){.tag = node->object}, first, count,
                end->is_pre ? locations : NULL, end->is_pre ? NULL : locations) &&
            ASK(scope, bsb_placement_read_points, end->type, locations, count, rows));
}

static bool follow_cells(struct scope *scope, struct source *source, const char *type)
{
    AUTO_RESULT bsb_names *names = NULL;
    bool ok = source_follow(scope, source, "/placement", type) &&
              ASK(scope, bsb_placement_morphologies, &(bsb_cells){.type = type}, &names);
    for (size_t i = 0; ok && i < names->count; i++)
        ok = source_follow(scope, source, "/morphologies", names->names[i]) || failed_with(ENOENT);
    return ok;
}

static bool generate(struct scope *scope, const struct node *node, struct source *source,
                     bool is_pre)
{
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    struct rows rows = {.row_bytes = sizeof(double[3]), .load = load};
    if (!ASK(scope, bsb_connectivity_describe, node->object, &info) ||
        !ASK(scope, bsb_connectivity_count, &(bsb_connections){.tag = node->object}, &rows.count))
        return false;
    const char *type = is_pre ? info->pre : info->post;
    struct end *end = g_malloc(sizeof *end + strlen(type) + 1);
    end->is_pre = is_pre;
    memcpy(end->type, type, strlen(type) + 1);
    rows.data = source->state = end;
    source->free_state = g_free;
    npy_put_header(source_add_bytes(source), NPY_FLOAT64, 2, (uint64_t[]){rows.count, 3});
    source_add_rows(source, rows);
    return source_follow(scope, source, "/connectivity", node->object) &&
           ASK(scope, bsb_placement_has, type, &end->is_placed) &&
           (!end->is_placed || follow_cells(scope, source, type));
}

bool generate_pre_xyz(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(scope, node, source, true);
}

bool generate_post_xyz(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(scope, node, source, false);
}
