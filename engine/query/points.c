#include "query/points.h"

#include "base/util.h"
#include "resource/morphology/morphology.h"

#include <math.h>

/* Cells are cached a page at a time, so that a lone cell costs little in a chunk of any size. */
enum { PAGE_CELLS = 256 };

struct pose {
    double position[3];
    const char *morphology; /* or NULL */
    bool has_cosines;       /* until then `sin` holds the angles in degrees */
    double sin[3], cos[3];
};

struct locating {
    struct call *call;
    const struct selection *cells;
    /* What the latest location needed, as the next one often does too. */
    uint64_t first_id, page_cells;
    struct pose *page;
    const char *name;
    const bsb_morphology *morphology;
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
    }
    return page;
}

static struct pose *find_pose(struct locating *locating, uint64_t id)
{
    if (id - locating->first_id >= locating->page_cells) {
        struct call *call = locating->call;
        uint64_t cell;
        struct placed_chunk *chunk = selection_cell(locating->cells, id, &cell)->chunk;
        uint64_t first = cell - cell % PAGE_CELLS;
        uint64_t count = min_u64(chunk->cells - first, PAGE_CELLS);
        struct cache_key key = {.object = chunk, .part = first};
        struct pose *page = catalog_find(call->catalog, CATALOG_CACHE, &key, sizeof key);
        if (!page && (page = load_page(call, chunk, first, count)))
            page = catalog_cache(call->catalog, &key, sizeof key, page, count * sizeof *page);
        if (!page)
            return NULL;
        locating->page = page;
        locating->first_id = id - (cell - first);
        locating->page_cells = count;
    }
    return &locating->page[id - locating->first_id];
}

/* One that has been removed is a morphology without branches. */
static const bsb_morphology *find_morphology(struct locating *locating, const char *name)
{
    struct call *call = locating->call;
    if (name == locating->name)
        return locating->morphology;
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
    locating->name = name;
    return locating->morphology = morphology;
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

/* About x, then y, then z. */
static void place_point(struct pose *pose, const double point[3], double xyz[3])
{
    for (size_t axis = 0; !pose->has_cosines && axis < 3; axis++) {
        double angle = isnan(pose->sin[axis]) ? 0 : pose->sin[axis] * (M_PI / 180);
        pose->sin[axis] = sin(angle);
        pose->cos[axis] = cos(angle);
    }
    pose->has_cosines = true;
    memcpy(xyz, point, sizeof(double[3]));
    for (size_t axis = 0; axis < 3; axis++) {
        double *u = &xyz[(axis + 1) % 3];
        double *v = &xyz[(axis + 2) % 3];
        double turned = pose->cos[axis] * *u - pose->sin[axis] * *v;
        *v = pose->sin[axis] * *u + pose->cos[axis] * *v;
        *u = turned;
    }
    for (size_t axis = 0; axis < 3; axis++)
        xyz[axis] += pose->position[axis];
}

static bool locate(struct locating *locating, const bsb_location *location, double xyz[3])
{
    xyz[0] = xyz[1] = xyz[2] = NAN;
    if ((uint64_t)location->cell >= locating->cells->rows)
        return true;
    struct pose *pose = find_pose(locating, (uint64_t)location->cell);
    if (pose && location->branch == -1)
        memcpy(xyz, pose->position, sizeof pose->position);
    if (!pose || location->branch == -1 || !pose->morphology)
        return pose != NULL;
    const bsb_morphology *morphology = find_morphology(locating, pose->morphology);
    const double *point = morphology ? find_point(morphology, location) : NULL;
    if (point)
        place_point(pose, point, xyz);
    return morphology != NULL;
}

bool points_locate(struct call *call, const struct selection *cells, const bsb_location *locations,
                   size_t count, double *xyz)
{
    struct locating locating = {.call = call, .cells = cells};
    for (size_t i = 0; i < count; i++)
        if (!locate(&locating, &locations[i], xyz + 3 * i))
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
