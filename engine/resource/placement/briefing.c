#include "resource/placement/briefing.h"

#include "h5/group.h"
#include "h5/header.h"
#include "resource/placement/selection.h"

/* The type's name follows, and then all its chunks. */
struct told_set {
    uint64_t name_bytes, chunks;
    uint64_t usual_end; /* of the file, if header_suits_file; otherwise 0 */
};

/* If it has tiles, the table of its positions follows, and then their addresses. */
struct told_chunk {
    bsb_chunk id;
    uint64_t cells;
    uint64_t group; /* its address, or 0 */
    uint32_t tiles;
    uint16_t is_counted, has_entities;
};

static bool is_news(struct call *call, const struct placement *set, unsigned flags)
{
    const char *key = call_format(call, "briefing %u %s", flags, set->path);
    void *fact = pool_new(call->scratch, char);
    return key && fact && catalog_put(call->catalog, CATALOG_FACTS, key, strlen(key), fact) == fact;
}

/* One pass over the links is quicker than to look up even a part of them. */
static bool list_if_small(struct call *call, struct placement *set)
{
    if (set->listed)
        return map_count(set->chunks) <= FEW_CHUNKS;
    if (placement_has_many_unlisted(call, set))
        return false;
    group_note_targets(call->h5, set->path);
    return placement_order(call, set) != NULL;
}

static char *positions_path(const struct placed_chunk *chunk)
{
    return pool_format(NULL, "%s/%s", chunk->path, columns[BSB_POSITION].name);
}

static void add_chunk(const struct call *call, const struct placed_chunk *chunk, unsigned flags,
                      struct text *briefing)
{
    POOL_AUTO char *path = flags & BRIEFING_POSITIONS ? positions_path(chunk) : NULL;
    const struct table *table = path ? map_find_text(call->h5->tables, path) : NULL;
    uint64_t tiles = table && table->direct && table->tiles ? tile_count(table) : 0;
    const uint64_t *group = path ? map_find_text(call->h5->targets, chunk->path) : NULL;
    struct told_chunk told = {chunk->id,          chunk->cells,
                              group ? *group : 0, tiles <= UINT32_MAX ? (uint32_t)tiles : 0,
                              chunk->counted,     chunk->entities};
    text_append(briefing, (const char *)&told, sizeof told);
    if (!told.tiles)
        return;
    text_append(briefing, (const char *)table, sizeof *table);
    text_append(briefing, (const char *)table->tiles, tiles * sizeof *table->tiles);
}

void briefing_add(struct call *call, const char *type, unsigned flags, struct text *briefing)
{
    struct placement *set = placement_get(call, type);
    if (!set || !is_news(call, set, flags))
        return;
    /* To tell of many chunks that a rank may not want costs more than it can save. */
    bool is_small = list_if_small(call, set);
    if (flags & BRIEFING_WHOLE ? !selection_get(call, &(bsb_cells){.type = type}) : !is_small)
        return;
    struct told_set told = {strlen(type) + 1, map_count(set->chunks),
                            header_suits_file(call->h5) ? call->h5->device.end : 0};
    text_append(briefing, (const char *)&told, sizeof told);
    text_append(briefing, type, told.name_bytes);
    map_each (const struct placed_chunk, chunk, set->chunks)
        add_chunk(call, chunk, flags, briefing);
}

static bool take_into(struct cursor *briefing, void *item, size_t size)
{
    struct cursor part = take_bytes(briefing, size);
    return !part.failed && memcpy(item, part.at, size);
}

static void enter_positions(struct call *call, const struct placed_chunk *chunk, struct table told,
                            struct cursor tiles)
{
    POOL_AUTO char *path = positions_path(chunk);
    struct map *tables = call->h5->tables;
    struct table *table =
        path && !map_find_text(tables, path) ? map_require_text(tables, path) : NULL;
    if (!table)
        return;
    *table = told;
    table->path = map_key(tables, table);
    table->gzip_tiles = NULL;
    if (!(table->tiles = pool_copy(table, tiles.at, tiles.left, 1)))
        map_remove(tables, table);
}

static bool take_chunk(struct call *call, struct cursor *briefing, struct placement *set,
                       const bsb_chunks *filter)
{
    struct told_chunk told;
    struct table table;
    if (!take_into(briefing, &told, sizeof told) ||
        (told.tiles && !take_into(briefing, &table, sizeof table)))
        return false;
    struct cursor tiles = take_bytes(briefing, told.tiles * sizeof *table.tiles);
    if (tiles.failed || !chunks_select(filter, told.id))
        return !tiles.failed;
    struct placed_chunk *chunk = placement_note_chunk(set, told.id);
    if (!chunk)
        return false;
    uint64_t *group = told.group ? map_require_text(call->h5->targets, chunk->path) : NULL;
    if (group)
        *group = told.group;
    if (told.is_counted) {
        chunk->counted = true;
        chunk->cells = told.cells;
        chunk->entities = told.has_entities;
    }
    if (told.tiles)
        enter_positions(call, chunk, table, tiles);
    return true;
}

void briefing_take(struct call *call, const struct text *briefing, bsb_chunks filter)
{
    struct cursor rest = {(const unsigned char *)briefing->bytes, briefing->length,
                          briefing->failed};
    bool ok = briefing->length && chunks_normalize(call->scratch, filter, &filter);
    for (struct told_set told; ok && take_into(&rest, &told, sizeof told);) {
        if (told.usual_end)
            h5_note_usual(call->h5, told.usual_end);
        struct placement *set =
            placement_note(call, (const char *)take_bytes(&rest, told.name_bytes).at);
        ok = set != NULL;
        for (uint64_t i = 0; ok && i < told.chunks; i++)
            ok = take_chunk(call, &rest, set, &filter);
        if (ok && !filter.ids)
            set->listed = true;
    }
}
