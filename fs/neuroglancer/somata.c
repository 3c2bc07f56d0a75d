/* somata/: a point for each cell that has a place. Its id is the cell's segment. Below a
 * run's folder it has the cell's rate too. */
#include "neuroglancer/activity.h"
#include "neuroglancer/precomputed.h"
#include "neuroglancer/pyramid.h"
#include "neuroglancer/tree.h"

enum { RATE_WORD = 4 };

static bool print_info(struct scope *scope, const struct node *node,
                       const struct activity *activity, GString *out)
{
    g_autoptr(Memo) memo = NULL;
    const struct roster *roster = roster_get(scope, &memo);
    struct pyramid pyramid;
    if (!roster || !pyramid_get(scope, roster, &pyramid))
        return false;
    g_autoptr(cJSON) info = annotations_describe("point", &pyramid.bounds);
    annotations_add_property(info, "type", "uint32", "The cell type", roster->names);
    if (activity)
        annotations_add_property(info, RATE_PROPERTY, "float32", RATE_DESCRIPTION, NULL);
    annotations_add_relationship(info, "cell");
    for (const struct level *level = pyramid.levels; level < pyramid.levels + pyramid.count;
         level++)
        annotations_add_level(info, level->tiles, level->tile_um, level->limit);
    json_print(out, info);
    return true;
}

/* Gives how many words each soma then has, or 0 on failure. */
static size_t add_rates(struct scope *scope, GArray *somata, const struct activity *activity)
{
    g_autoptr(Memo) memo = NULL;
    const struct roster *roster = somata ? roster_get(scope, &memo) : NULL;
    for (size_t i = 0; roster && activity && i < somata->len; i++) {
        struct annotation *soma = &g_array_index(somata, struct annotation, i);
        soma->words[RATE_WORD].real = (float)segment_rate_hz(roster, activity, soma->id);
    }
    return !roster ? 0 : activity ? RATE_WORD + 1 : RATE_WORD;
}

/* Takes over the list, which is NULL after a failure. */
static bool print_list(struct scope *scope, GArray *list, const struct activity *activity,
                       GString *out)
{
    g_autoptr(GArray) somata = list;
    size_t words = add_rates(scope, somata, activity);
    if (words)
        annotations_print(out, somata, words);
    return words;
}

/* ---- By region ---- */

struct place {
    const struct roster *roster;
    struct pyramid pyramid;
    uint64_t level;
    uint32_t tile[3];
};

static bool parse_tile(struct place *place, const char *level, const char *tile)
{
    if (!g_str_has_prefix(level, LEVEL_PREFIX) ||
        !name_is_number(level + strlen(LEVEL_PREFIX), &place->level) ||
        place->level >= place->pyramid.count)
        return false;
    g_auto(GStrv) parts = g_strsplit(tile, "_", 3);
    for (size_t k = 0; k < 3; k++) {
        uint64_t number;
        if (!parts[k] || !name_is_number(parts[k], &number) ||
            number >= place->pyramid.levels[place->level].tiles[k])
            return false;
        place->tile[k] = (uint32_t)number;
    }
    return true;
}

/* Fails with ENOENT if the names are of no tile. */
static bool find_place(struct scope *scope, const char *level, const char *tile, struct memo **memo,
                       struct place *place)
{
    place->roster = roster_get(scope, memo);
    return place->roster && pyramid_get(scope, place->roster, &place->pyramid) &&
           (parse_tile(place, level, tile) || fail(ENOENT, "the network has no such region"));
}

static bool has_tile(struct scope *scope, const char *level, const char *tile, bool *found)
{
    g_autoptr(Memo) memo = NULL;
    struct place place;
    *found = find_place(scope, level, tile, &memo, &place);
    return *found || failed_with(ENOENT);
}

bool find_level(struct scope *scope, const struct node *directory, const char *name, bool *found)
{
    return has_tile(scope, name, "0_0_0", found);
}

bool find_tile(struct scope *scope, const struct node *directory, const char *name, bool *found)
{
    g_autofree char *level = g_path_get_basename(directory->path);
    return has_tile(scope, level, name, found);
}

static bool print_tile(struct scope *scope, const struct node *node,
                       const struct activity *activity, GString *out)
{
    g_autofree char *folder = g_path_get_dirname(node->path);
    g_autofree char *level = g_path_get_basename(folder);
    g_autoptr(Memo) memo = NULL;
    struct place place;
    return find_place(scope, level, node->key, &memo, &place) &&
           print_list(scope,
                      pyramid_read(scope, place.roster, &place.pyramid, place.level, place.tile),
                      activity, out);
}

/* ---- By cell ---- */

/* A list of one, or of none for a cell that has no place. */
static GArray *read_soma(struct scope *scope, const char *name)
{
    g_autoptr(Memo) memo = NULL;
    const struct roster *roster = roster_get(scope, &memo);
    uint64_t segment;
    CELL(cell);
    if (!roster || !segment_parse(roster, name, &segment) ||
        !segment_load(scope, roster, segment, &cell))
        return NULL;
    GArray *somata = annotations_new();
    if (is_placed(cell.position)) {
        struct annotation soma = annotation_at(segment, cell.position, segment_type(segment));
        g_array_append_val(somata, soma);
    }
    return somata;
}

bool find_soma(struct scope *scope, const struct node *directory, const char *name, bool *found)
{
    g_autoptr(GArray) somata = read_soma(scope, name);
    *found = somata && somata->len;
    return somata || failed_with(ENOENT);
}

static bool print_soma(struct scope *scope, const struct node *node,
                       const struct activity *activity, GString *out)
{
    g_autoptr(GArray) somata = read_soma(scope, node->key);
    size_t words = add_rates(scope, somata, activity);
    if (!words || (!somata->len && !fail(ENOENT, "the cell no longer has a place")))
        return false;
    const struct annotation *soma = (const struct annotation *)somata->data;
    annotation_print(out, soma, words, &soma->id, 1);
    return true;
}

static bool print_soma_of_cell(struct scope *scope, const struct node *node,
                               const struct activity *activity, GString *out)
{
    return print_list(scope, read_soma(scope, node->key), activity, out);
}

bool generate_somata_info(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_printed(scope, node, source, print_info, false);
}

bool generate_tile(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_printed(scope, node, source, print_tile, false);
}

bool generate_soma(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_printed(scope, node, source, print_soma, false);
}

bool generate_soma_of_cell(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_printed(scope, node, source, print_soma_of_cell, false);
}
