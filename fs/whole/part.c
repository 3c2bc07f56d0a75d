#include "whole/part.h"

enum { STEP_CELLS = 1 << 16 };

struct part *part_new(struct scope *source, bsb_observer observer)
{
    g_autoptr(Part) part = g_new(struct part, 1);
    *part = (struct part){source, .observer = observer};
    if (!ASK(source, bsb_placement_list, &part->names))
        return NULL;
    part->types = g_new0(struct part_type, part->names->count);
    for (size_t i = 0; i < part->names->count; i++)
        part->types[i] = (struct part_type){part->names->names[i], .is_kept = true};
    return g_steal_pointer(&part);
}

void part_free(struct part *part)
{
    for (size_t i = 0; part->names && i < part->names->count; i++) {
        bsb_free(part->types[i].layout);
        g_free(part->types[i].rows);
    }
    g_free(part->types);
    bsb_free(part->names);
    g_free(part);
}

struct part_type *part_find(const struct part *part, const char *type)
{
    for (size_t i = 0; i < part->names->count; i++)
        if (same(part->types[i].name, type))
            return &part->types[i];
    failure_set(ENOENT, "there is no cell type '%s'", type);
    return NULL;
}

bool part_load(const struct part *part, struct part_type *type)
{
    bsb_cells cells = {.type = type->name};
    return type->rows || (ASK(part->source, bsb_placement_count, &cells, &type->count) &&
                          ASK(part->source, bsb_placement_locate, &cells, &type->layout) &&
                          (type->rows = allocate(type->count, sizeof *type->rows)));
}

bool part_progress(const struct part *part, const char *step, uint64_t done, uint64_t total)
{
    return part->observer.progress(step, done, total, part->observer.user) ||
           fail(EINTR, "interrupted");
}

bool part_keep_types(struct part *part, bsb_names types)
{
    for (size_t i = 0; i < part->names->count; i++)
        part->types[i].is_kept = false;
    for (size_t i = 0; i < types.count; i++) {
        struct part_type *type = part_find(part, types.names[i]);
        if (!type)
            return false;
        type->is_kept = true;
    }
    return true;
}

static bool crop_chunk(const struct part *part, struct part_type *type,
                       const bsb_chunk_cells *chunk, const double box[6])
{
    bsb_cells cells = {type->name, .chunks = {1, &chunk->chunk}};
    AUTO_RESULT bsb_column_info *info = NULL;
    if (!part_progress(part, type->name, 0, 0) ||
        !ASK(part->source, bsb_placement_describe, &cells, BSB_POSITION, NULL, &info))
        return false;
    g_autofree double *xyz = allocate(info->stored_rows, sizeof(double[3]));
    if (!xyz || !ASK(part->source, bsb_placement_read_positions, &cells, 0, info->stored_rows, xyz))
        return false;
    for (uint64_t i = 0; i < 3 * info->stored_rows; i++)
        if (!(xyz[i] >= box[i % 3] && xyz[i] < box[3 + i % 3]))
            type->rows[chunk->first_id + i / 3] = DROPPED;
    return true;
}

bool part_keep_box(struct part *part, const double box[6])
{
    bool ok = true;
    for (size_t i = 0; ok && i < part->names->count; i++) {
        struct part_type *type = &part->types[i];
        ok = !type->is_kept || part_load(part, type);
        for (size_t k = 0; ok && type->is_kept && k < type->layout->count; k++)
            ok = crop_chunk(part, type, &type->layout->chunks[k], box);
    }
    return ok;
}

bool part_drop_label(struct part *part, struct part_type *type, const char *label)
{
    bsb_cells cells = {type->name, .labels = {1, &label}};
    uint64_t count;
    if (!part_load(part, type) || !ASK(part->source, bsb_placement_count, &cells, &count))
        return false;
    g_autofree int64_t *ids = g_new(int64_t, STEP_CELLS);
    for (uint64_t first = 0; first < count; first += STEP_CELLS) {
        uint64_t step = MIN(count - first, STEP_CELLS);
        if (!ASK(part->source, bsb_placement_read_ids, &cells, first, step, ids))
            return false;
        for (uint64_t i = 0; i < step; i++)
            type->rows[ids[i]] = DROPPED;
    }
    return count || fail(EINVAL, "no cell of type '%s' has the label '%s'", type->name, label);
}
