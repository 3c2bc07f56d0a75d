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

/* `start` has the first fields of every row, and `own` is the cell's end of each synapse. */
static void put_synapses(GString *out, const GString *start, const bsb_synapses *set,
                         const int64_t *ids, const bsb_location *own,
                         const struct compartments *compartments)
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
        bsb_location point = {0, own[i].branch, own[i].point};
        csv_put_text(out, compartments_label(compartments, point), '\n');
    }
}

static void put_partners(GString *out, const GString *start, const bsb_synapses *set, int64_t *ids)
{
    qsort(ids, set->count, sizeof *ids, compare_uint64);
    for (size_t first = 0, end = 0; first < set->count; first = end) {
        while (end < set->count && ids[end] == ids[first])
            end++;
        put_partner(out, start, ids[first]);
        csv_put_integer(out, (int64_t)(end - first), '\n');
    }
}

/* With the cell's compartments a row is a synapse, and without them a partner. */
static bool put_sets(struct scope *scope, const struct node *node, GString *out,
                     bsb_direction direction, const char *before,
                     const struct compartments *compartments)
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
        if (compartments)
            put_synapses(out, start, set, ids, direction == BSB_INC ? set->post : set->pre,
                         compartments);
        else
            put_partners(out, start, set, ids);
    }
    return true;
}

static bool generate_synapses(struct scope *scope, const struct node *node, GString *out,
                              bsb_direction direction)
{
    g_autoptr(Compartments) compartments = cell_compartments(scope, node);
    g_string_append(out, direction == BSB_INC ? "set,pre_type,pre," : "set,post_type,post,");
    g_string_append(out, "pre_branch,pre_point,post_branch,post_point,x,y,z,labels\n");
    return compartments && put_sets(scope, node, out, direction, "", compartments);
}

bool generate_inputs(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_synapses(scope, node, source_add_bytes(source), BSB_INC);
}

bool generate_outputs(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_synapses(scope, node, source_add_bytes(source), BSB_OUT);
}

bool generate_partners(struct scope *scope, const struct node *node, struct source *source)
{
    GString *out = g_string_append(source_add_bytes(source), "direction,set,type,id,synapses\n");
    return put_sets(scope, node, out, BSB_INC, "in,", NULL) &&
           put_sets(scope, node, out, BSB_OUT, "out,", NULL);
}
