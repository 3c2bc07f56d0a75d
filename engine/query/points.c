#include "query/points.h"

#include "base/util.h"
#include "resource/morphology/morphology.h"

#include <math.h>

/* Cells are cached a page at a time, so that a lone cell costs little in a chunk of any size. */
enum { PAGE_CELLS = 256, RECENT = 64, STEP = 32 };

struct pose {
    double position[3];
    const char *morphology; /* or NULL */
    uint32_t number;        /* of that name in its chunk */
    bool has_cosines;       /* until then `sin` holds the angles in degrees */
    double sin[3], cos[3];
};

struct locating {
    struct call *call;
    const struct selection *cells;
    /* What the latest locations needed, which is quicker than the catalog. Connections come by
     * chunk, but in any order within it. Pages and names are kept at their number in the chunk. */
    struct placed_chunk *chunk;
    uint64_t first_id, chunk_cells;
    struct {
        const struct placed_chunk *chunk;
        uint64_t first;
        struct pose *poses;
    } pages[RECENT];
    struct {
        const char *name;
        const bsb_morphology *morphology;
    } shapes[RECENT];
};

static struct pose *load_page(struct call *call, struct placed_chunk *chunk, uint64_t first,
                              uint64_t count)
{
    double positions[PAGE_CELLS][3];
    double rotations[PAGE_CELLS][3];
    int64_t indices[PAGE_CELLS];
    const bsb_names *names = chunk_loaders(call, chunk);
    struct pose *page = names ? pool_array(call->scratch, count, sizeof *page) : NULL;
    if (!page || !column_read(call, chunk, &columns[BSB_POSITION], first, count, positions) ||
        !column_read(call, chunk, &columns[BSB_ROTATION], first, count, rotations) ||
        !column_read(call, chunk, &columns[BSB_MORPHOLOGY], first, count, indices))
        return NULL;
    for (uint64_t i = 0; i < count; i++) {
        if (!chunk_check_loader(chunk, indices[i]))
            return NULL;
        memcpy(page[i].position, positions[i], sizeof *positions);
        memcpy(page[i].sin, rotations[i], sizeof *rotations);
        page[i].morphology = indices[i] < 0 ? NULL : names->names[indices[i]];
        page[i].number = (uint32_t)indices[i];
    }
    return page;
}

static struct pose *find_pose(struct locating *locating, uint64_t id)
{
    uint64_t cell = id - locating->first_id;
    if (cell >= locating->chunk_cells) {
        locating->chunk = selection_cell(locating->cells, id, &cell)->chunk;
        locating->first_id = id - cell;
        locating->chunk_cells = locating->chunk->cells;
    }
    struct placed_chunk *chunk = locating->chunk;
    uint64_t first = cell - cell % PAGE_CELLS;
    size_t slot = cell / PAGE_CELLS % RECENT;
    if (locating->pages[slot].chunk != chunk || locating->pages[slot].first != first) {
        struct call *call = locating->call;
        uint64_t count = min_u64(locating->chunk_cells - first, PAGE_CELLS);
        struct cache_key key = {.object = chunk, .part = first};
        struct pose *page = catalog_find(call->catalog, CATALOG_CACHE, &key, sizeof key);
        if (!page && (page = load_page(call, chunk, first, count)))
            page = catalog_cache(call->catalog, &key, sizeof key, page, count * sizeof *page);
        if (!page)
            return NULL;
        locating->pages[slot].chunk = chunk;
        locating->pages[slot].first = first;
        locating->pages[slot].poses = page;
    }
    return &locating->pages[slot].poses[cell - first];
}

/* One that has been removed is a morphology without branches. */
static const bsb_morphology *find_morphology(struct locating *locating, const struct pose *pose)
{
    struct call *call = locating->call;
    const char *name = pose->morphology;
    size_t slot = pose->number % RECENT;
    if (name == locating->shapes[slot].name)
        return locating->shapes[slot].morphology;
    bsb_morphology *morphology = catalog_find(call->catalog, CATALOG_CACHE, name, strlen(name));
    if (!morphology) {
        morphology = morphology_load(call, call->scratch, name);
        if (!morphology && error_current()->status == BSB_ENOENT)
            morphology = pool_new(call->scratch, bsb_morphology);
        if (!morphology)
            return NULL;
        size_t numbers = morphology->point_count * morphology_width(morphology);
        morphology = catalog_cache(call->catalog, name, strlen(name), morphology,
                                   (numbers + 2 * morphology->branch_count) * NUMBER_BYTES);
    }
    locating->shapes[slot].name = name;
    return locating->shapes[slot].morphology = morphology;
}

static const double *find_point(const bsb_morphology *morphology, const bsb_location *location)
{
    if ((uint64_t)location->branch >= morphology->branch_count)
        return NULL;
    const bsb_branch *branch = &morphology->branches[location->branch];
    int64_t start = location->branch ? branch[-1].end : 0;
    return location->point >= 0 && location->point < branch->end - start
               ? morphology->points +
                     (size_t)(start + location->point) * morphology_width(morphology)
               : NULL;
}

static void turn(const struct pose *pose, size_t axis, double *u, double *v)
{
    double turned = pose->cos[axis] * *u - pose->sin[axis] * *v;
    *v = pose->sin[axis] * *u + pose->cos[axis] * *v;
    *u = turned;
}

/* About x, then y, then z. */
static void place_point(struct pose *pose, const double point[3], double xyz[3])
{
    for (size_t axis = 0; !pose->has_cosines && axis < 3; axis++) {
        double angle = isnan(pose->sin[axis]) ? 0 : pose->sin[axis] * (M_PI / 180);
        pose->sin[axis] = sin(angle);
        pose->cos[axis] = cos(angle);
    }
    pose->has_cosines = true;
    double x = point[0], y = point[1], z = point[2];
    turn(pose, 0, &y, &z);
    turn(pose, 1, &z, &x);
    turn(pose, 2, &x, &y);
    xyz[0] = x + pose->position[0];
    xyz[1] = y + pose->position[1];
    xyz[2] = z + pose->position[2];
}

/* Each step waits for memory, so it is taken for all locations before the next one is. */
static bool locate(struct locating *locating, const bsb_location *locations, size_t count,
                   double *xyz)
{
    static const double nowhere[3] = {NAN, NAN, NAN};
    struct pose *poses[STEP] = {0};
    const double *points[STEP] = {0};
    for (size_t i = 0; i < count; i++) {
        if ((uint64_t)locations[i].cell >= locating->cells->rows)
            continue;
        if (!(poses[i] = find_pose(locating, (uint64_t)locations[i].cell)))
            return false;
        __builtin_prefetch(poses[i]);
        __builtin_prefetch(&poses[i]->cos[2]);
    }
    for (size_t i = 0; i < count; i++) {
        if (!poses[i] || locations[i].branch == -1 || !poses[i]->morphology)
            continue;
        const bsb_morphology *morphology = find_morphology(locating, poses[i]);
        if (!morphology)
            return false;
        __builtin_prefetch(points[i] = find_point(morphology, &locations[i]));
    }
    for (size_t i = 0; i < count; i++, xyz += 3)
        if (points[i])
            place_point(poses[i], points[i], xyz);
        else
            memcpy(xyz, poses[i] && locations[i].branch == -1 ? poses[i]->position : nowhere,
                   sizeof nowhere);
    return true;
}

bool points_locate(struct call *call, const struct selection *cells, const bsb_location *locations,
                   size_t count, double *xyz)
{
    struct locating locating = {.call = call, .cells = cells};
    for (size_t done = 0; done < count; done += STEP)
        if (!locate(&locating, locations + done, min_u64(count - done, STEP), xyz + 3 * done))
            return false;
    return true;
}

bsb_status bsb_placement_read_points(bsb_engine *engine, bsb_handle *handle, const char *type,
                                     const bsb_location *locations, size_t count, double *xyz)
{
    struct call call = CALL(engine, handle);
    const struct selection *cells =
        call_read(&call) ? selection_get(&call, &(bsb_cells){.type = type}) : NULL;
    return call_end(
        &call, cells &&
                   (!count || (given(locations, "the locations") && given(xyz, "the array"))) &&
                   points_locate(&call, cells, locations, count, xyz));
}
