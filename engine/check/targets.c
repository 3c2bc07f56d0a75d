#include "check/targets.h"

#include "base/util.h"
#include "resource/morphology/morphology.h"
#include "resource/placement/column.h"

/* A cell's morphology is kept in 16 bits, so that a large chunk takes little memory. */
enum { SHAPE_NONE = UINT16_MAX, SHAPE_UNKNOWN = UINT16_MAX - 1, STEP_ROWS = 1 << 15 };

struct shape {
    bool tried;
    size_t branch_count;
    bsb_branch *branches; /* NULL if the morphology is absent or damaged */
};

/* Locations that are not on their cell's morphology, and the first of them. */
struct strays {
    uint64_t count, row;
    bsb_location location;
    int64_t limit;
    const char *path;
};

struct targets {
    struct check *check;
    struct map *shapes; /* by name */
    uint64_t without_shape;
    struct strays branches, points;

    /* The chunk at hand. */
    void *pool;
    const char *type, *path;
    bsb_chunk chunk;
    bool counted;
    uint64_t cells;
    bool loaded; /* what follows is needed only once a location has a branch */
    uint16_t *indices;
    uint64_t index_count;
    const struct shape **loaders;
    struct bad_rows bad_cells;
};

struct targets *targets_new(struct check *check)
{
    struct targets *targets = pool_new(check->pool, struct targets);
    if (targets)
        *targets = (struct targets){check, .shapes = map_new(targets, sizeof(struct shape))};
    return targets && targets->shapes ? targets : NULL;
}

static bool find_chunk(const struct targets *targets, struct placed_chunk **chunk)
{
    struct call *call = &targets->check->call;
    struct placement *set = placement_get(call, targets->type);
    return set && placement_chunk(call, set, targets->chunk, chunk);
}

bool targets_start(struct targets *targets, const char *type, bsb_chunk id, const char *table_path)
{
    struct placed_chunk *chunk = NULL;
    pool_free(targets->pool);
    *targets =
        (struct targets){targets->check,    targets->shapes,    targets->without_shape,
                         targets->branches, targets->points,    .pool = pool_raw(targets, 0, 1),
                         .type = type,      .path = table_path, .chunk = id};
    targets->counted = targets->pool && find_chunk(targets, &chunk);
    targets->cells = targets->counted && chunk ? chunk->cells : 0;
    return targets->counted || check_is_damage(targets->check);
}

static const struct shape *shape_get(struct targets *targets, const char *name)
{
    struct shape *shape = map_require_text(targets->shapes, name);
    if (!shape || shape->tried)
        return shape;
    POOL_AUTO bsb_morphology *morphology = morphology_load(&targets->check->call, NULL, name);
    shape->tried = true;
    if (!morphology)
        return check_is_damage(targets->check) ? shape : NULL;
    shape->branch_count = morphology->branch_count;
    shape->branches =
        pool_copy(shape, morphology->branches, morphology->branch_count, sizeof *shape->branches);
    return shape->branches ? shape : NULL;
}

static bool load_shapes(struct targets *targets)
{
    struct call *call = &targets->check->call;
    const struct column *column = &columns[BSB_MORPHOLOGY];
    struct placed_chunk *chunk;
    if (!find_chunk(targets, &chunk))
        return false;
    if (!chunk)
        return true;
    const bsb_names *names = chunk_loaders(call, chunk);
    struct table *table = names ? column_table(call, chunk, column) : NULL;
    POOL_AUTO int64_t *step = table ? pool_raw(NULL, STEP_ROWS, sizeof *step) : NULL;
    if (!step || !(targets->indices = pool_raw(targets->pool, table->rows, sizeof(uint16_t))) ||
        !(targets->loaders = pool_raw(targets->pool, names->count, sizeof(void *))))
        return false;
    for (size_t i = 0; i < names->count; i++)
        if (!(targets->loaders[i] = shape_get(targets, names->names[i])))
            return false;
    uint64_t known = min_u64(names->count, SHAPE_UNKNOWN);
    for (uint64_t first = 0; first < table->rows; first += STEP_ROWS) {
        uint64_t count = min_u64(STEP_ROWS, table->rows - first);
        if (!table_read(call->h5, table, column->number, first, count, step))
            return false;
        for (uint64_t i = 0; i < count; i++)
            targets->indices[first + i] = step[i] == -1               ? SHAPE_NONE
                                          : (uint64_t)step[i] < known ? (uint16_t)step[i]
                                                                      : SHAPE_UNKNOWN;
    }
    targets->index_count = table->rows;
    return true;
}

static void add_stray(struct targets *targets, struct strays *strays, const bsb_location *location,
                      uint64_t row, int64_t limit)
{
    if (strays->count++ == 0)
        *strays = (struct strays){1, row, *location, limit, pool_text(targets, targets->path)};
}

static void check_branch(struct targets *targets, const bsb_location *location, uint64_t row)
{
    uint64_t cell = (uint64_t)location->cell;
    uint16_t index = cell < targets->index_count ? targets->indices[cell] : SHAPE_NONE;
    const struct shape *shape = index < SHAPE_UNKNOWN ? targets->loaders[index] : NULL;
    targets->without_shape += index == SHAPE_NONE;
    if (!shape || !shape->branches)
        return;
    if ((uint64_t)location->branch >= shape->branch_count) {
        add_stray(targets, &targets->branches, location, row, (int64_t)shape->branch_count);
        return;
    }
    const bsb_branch *branch = &shape->branches[location->branch];
    int64_t points = branch->end - (location->branch ? branch[-1].end : 0);
    if (location->point < -1 || location->point >= points)
        add_stray(targets, &targets->points, location, row, points);
}

bool targets_check(struct targets *targets, const bsb_location *locations, uint64_t first,
                   uint64_t count)
{
    for (uint64_t i = 0; targets->counted && i < count; i++) {
        const bsb_location *location = &locations[i];
        if ((uint64_t)location->cell >= targets->cells) {
            bad_rows_add(&targets->bad_cells, first + i, location->cell);
            continue;
        }
        if (location->branch == -1)
            continue;
        if (!targets->loaded && !load_shapes(targets) && !check_is_damage(targets->check))
            return false;
        targets->loaded = true;
        check_branch(targets, location, first + i);
    }
    return true;
}

bool targets_report_chunk(struct targets *targets)
{
    struct check *check = targets->check;
    return !targets->bad_cells.count ||
           check_flaws(check, "cell", targets->bad_cells.count,
                       (bsb_finding){
                           BSB_FAULT, "cell", targets->path,
                           say(check, "one of the %" PRIu64 " cells of '%s' in chunk " CHUNK_FORMAT,
                               targets->cells, targets->type, targets->chunk),
                           bad_rows_text(check, &targets->bad_cells)});
}

/* Notes, because BSB does not check them, and some of its strategies make them. All are of one
 * sort, as a morphology that mends some may turn others from the one kind into the other. */
static bool note_synapses(struct check *check, uint64_t count, const char *kind, const char *path,
                          const char *expected, const char *found)
{
    return !count || check_flaws(check, "synapse", count,
                                 (bsb_finding){BSB_NOTE, kind, path, expected, found});
}

static bool note_strays(struct check *check, const struct strays *strays, const char *kind,
                        const char *expected, int64_t found)
{
    return note_synapses(check, strays->count, kind, strays->path, expected,
                         say(check,
                             "%" PRId64 " in row %" PRIu64 ", of %" PRIu64 " such in the set",
                             found, strays->row, strays->count));
}

bool targets_report_set(struct targets *targets)
{
    struct check *check = targets->check;
    const struct strays *branches = &targets->branches;
    const struct strays *points = &targets->points;
    return note_strays(check, branches, "branch",
                       say(check, "one of the %" PRId64 " branches of cell %" PRId64,
                           branches->limit, branches->location.cell),
                       branches->location.branch) &&
           note_strays(check, points, "point",
                       say(check,
                           "one of the %" PRId64 " points on branch %" PRId64 " of cell %" PRId64,
                           points->limit, points->location.branch, points->location.cell),
                       points->location.point) &&
           note_synapses(check, targets->without_shape, "branch", check->path,
                         "the branch -1 on cells without a morphology",
                         say(check, "another in %" PRIu64 " places", targets->without_shape));
}
