#include "neuroglancer/roster.h"

#include "neuroglancer/tree.h"

static void roster_free(void *value)
{
    struct roster *roster = value;
    for (size_t i = 0; i < roster->count; i++)
        bsb_free(roster->types[i].layout);
    bsb_free(roster->names);
    g_free(roster);
}

static bool describe_type(struct scope *scope, struct cell_type *type)
{
    bsb_cells all = {.type = type->name};
    AUTO_RESULT bsb_column_info *positions = NULL;
    if (!ASK(scope, bsb_placement_count, &all, &type->cells) ||
        !ASK(scope, bsb_placement_locate, &all, &type->layout) ||
        !ASK(scope, bsb_placement_describe, &all, BSB_POSITION, NULL, &positions))
        return false;
    type->placed = positions->stored_rows;
    return type->cells <= SEGMENTS_PER_TYPE ||
           fail(EIO, "%s has too many cells to show", type->name);
}

static bool make_roster(struct scope *scope, const void *question, struct memo *memo)
{
    bsb_names *names;
    if (!ASK(scope, bsb_placement_list, &names))
        return false;
    memo->bytes = sizeof(struct roster) + names->count * sizeof(struct cell_type);
    struct roster *roster = memo->value = g_malloc0(memo->bytes);
    memo->free_value = roster_free;
    roster->names = names;
    roster->count = names->count;
    for (size_t i = 0; i < roster->count; i++) {
        roster->types[i].name = names->names[i];
        if (!describe_type(scope, &roster->types[i]))
            return false;
        memo->bytes += roster->types[i].layout->count * sizeof(bsb_chunk_cells);
    }
    return true;
}

const struct roster *roster_get(struct scope *scope, struct memo **memo)
{
    *memo = memo_get(scope, make_roster, NULL, "neuroglancer roster");
    return *memo ? (*memo)->value : NULL;
}

size_t roster_find(const struct roster *roster, const char *name)
{
    size_t index = 0;
    while (index < roster->count && !same(roster->types[index].name, name))
        index++;
    return index;
}

bool segment_parse(const struct roster *roster, const char *name, uint64_t *segment)
{
    bool has_type = name_is_number(name, segment) && segment_type(*segment) < roster->count;
    return (has_type && segment_cell(*segment) < roster->types[segment_type(*segment)].cells) ||
           fail(ENOENT, "the network has no such cell");
}

bool segment_load(struct scope *scope, const struct roster *roster, uint64_t segment,
                  struct cell *cell)
{
    const struct cell_type *type = &roster->types[segment_type(segment)];
    return cell_load(scope, type->name, type->layout, segment_cell(segment), cell);
}

bool find_segment(struct scope *scope, const struct node *directory, const char *name, bool *found)
{
    g_autoptr(Memo) memo = NULL;
    const struct roster *roster = roster_get(scope, &memo);
    *found = roster && segment_parse(roster, name, &(uint64_t){0});
    return roster;
}
