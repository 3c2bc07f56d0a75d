/* inputs.csv, outputs.csv and partners.csv of one cell. */
#include "format/printers/csv.h"
#include "tree/cell.h"

#include <math.h>
#include <stdlib.h>

bool synapses_load(struct scope *scope, const struct node *node, bsb_direction direction,
                   struct synapses *synapses)
{
    bsb_status status = bsb_cell_synapses(scope->engine, scope->handle, node->object, cell_id(node),
                                          direction, &synapses->sets[direction]);
    return scope_ok(scope, status == BSB_ERANGE ? BSB_ENOENT : status);
}

/* The partners' ids, for g_free, with -1 for one that no cell has. */
static int64_t *list_partners(struct scope *scope, const bsb_synapses *set, bsb_direction direction)
{
    uint64_t cells = 0;
    if (set->count &&
        !ASK(scope, bsb_placement_count, &(bsb_cells){.type = set->partner_type}, &cells) &&
        !failed_with(ENOENT))
        return NULL;
    const bsb_location *ends = direction == BSB_INC ? set->pre : set->post;
    int64_t *ids = allocate(set->count, sizeof *ids);
    for (size_t i = 0; ids && i < set->count; i++)
        ids[i] = (uint64_t)ends[i].cell < cells ? ends[i].cell : -1;
    return ids;
}

static void put_partner(GString *out, const GString *start, int64_t id)
{
    g_string_append_len(out, start->str, (gssize)start->len);
    if (id < 0)
        g_string_append_c(out, ',');
    else
        csv_put_integer(out, id, ',');
}

/* `start` has the first fields of every row. */
typedef void rows_fn(GString *out, const GString *start, const bsb_synapses *set, int64_t *ids);

static void put_synapses(GString *out, const GString *start, const bsb_synapses *set, int64_t *ids)
{
    for (size_t i = 0; i < set->count; i++) {
        put_partner(out, start, ids[i]);
        csv_put_integer(out, set->pre[i].branch, ',');
        csv_put_integer(out, set->pre[i].point, ',');
        csv_put_integer(out, set->post[i].branch, ',');
        csv_put_integer(out, set->post[i].point, ',');
        for (size_t k = 0; k < 3; k++)
            if (isnan(set->xyz[3 * i + k]))
                g_string_append_c(out, ',');
            else
                csv_put_decimal(out, set->xyz[3 * i + k], ',');
        out->str[out->len - 1] = '\n';
    }
}

static int compare_ids(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first;
    uint64_t b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

static void put_partners(GString *out, const GString *start, const bsb_synapses *set, int64_t *ids)
{
    qsort(ids, set->count, sizeof *ids, compare_ids);
    for (size_t first = 0, end = 0; first < set->count; first = end) {
        while (end < set->count && ids[end] == ids[first])
            end++;
        put_partner(out, start, ids[first]);
        csv_put_integer(out, (int64_t)(end - first), '\n');
    }
}

static bool put_sets(struct scope *scope, const struct node *node, GString *out,
                     bsb_direction direction, const char *before, rows_fn *put_rows)
{
    SYNAPSES(synapses);
    if (!synapses_load(scope, node, direction, &synapses))
        return false;
    for (size_t i = 0; i < synapses.sets[direction]->count; i++) {
        const bsb_synapses *set = &synapses.sets[direction]->sets[i];
        g_autofree int64_t *ids = list_partners(scope, set, direction);
        if (!ids)
            return false;
        g_autoptr(GString) start = g_string_new(before);
        csv_put_text(start, set->tag, ',');
        csv_put_text(start, set->partner_type, ',');
        put_rows(out, start, set, ids);
    }
    return true;
}

#define PLACES "pre_branch,pre_point,post_branch,post_point,x,y,z\n"

bool generate_inputs(struct scope *scope, const struct node *node, struct source *source)
{
    GString *out = g_string_append(source_add_bytes(source), "set,pre_type,pre," PLACES);
    return put_sets(scope, node, out, BSB_INC, "", put_synapses);
}

bool generate_outputs(struct scope *scope, const struct node *node, struct source *source)
{
    GString *out = g_string_append(source_add_bytes(source), "set,post_type,post," PLACES);
    return put_sets(scope, node, out, BSB_OUT, "", put_synapses);
}

bool generate_partners(struct scope *scope, const struct node *node, struct source *source)
{
    GString *out = g_string_append(source_add_bytes(source), "direction,set,type,id,synapses\n");
    return put_sets(scope, node, out, BSB_INC, "in,", put_partners) &&
           put_sets(scope, node, out, BSB_OUT, "out,", put_partners);
}
