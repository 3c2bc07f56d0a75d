#include "neuroglancer/scene.h"

#include "census/somata.h"
#include "format/morphology.h"
#include "format/pictures/figure.h"
#include "neuroglancer/boxes.h"
#include "neuroglancer/precomputed.h"
#include "view/directory.h"

#include <math.h>

#define EXAMPLE_AXON_UM 120.0
#define PICKED_AXON_UM 400.0

void scene_clear(struct scene *scene)
{
    memo_unref(scene->memo);
    g_free(scene->types);
    g_free(scene->examples);
    bsb_free(scene->tags);
    g_clear_pointer(&scene->activity, activity_unref);
    g_free(scene->run_name);
    g_free(scene->run_folder);
}

static void position_of(const struct annotation *soma, double xyz[3])
{
    for (size_t k = 0; k < 3; k++)
        xyz[k] = soma->words[k].real;
}

/* The marks are those of summary/plot.svg. The more types there are, and the more somata one shows,
 * the smaller its marks. */
static void choose_looks(struct scene *scene, const struct dots *shown, const GArray *groups)
{
    g_autofree size_t *marks = dots_choose_marks(groups);
    for (size_t i = 0; i < scene->roster->count; i++) {
        const struct cell_type *type = &scene->roster->types[i];
        double crowd = (double)(MAX(shown[i].bounds.points, 1) * MAX(scene->roster->count / 8, 1));
        double pixels = 20 / pow(crowd, 0.29);
        scene->types[i] =
            (struct look){type->name, mark_of(marks[i]), type->placed ? CLAMP(pixels, 1, 8) : 0};
    }
}

/* The cell of the sample that is nearest to `target`, among those that have a morphology. */
static bool choose_example(struct scope *scope, struct scene *scene, size_t type,
                           const GArray *sample, const double target[3])
{
    AUTO_RESULT bsb_column_info *column = NULL;
    bsb_cells all = {.type = scene->roster->types[type].name};
    if (!ASK(scope, bsb_placement_describe, &all, BSB_MORPHOLOGY, NULL, &column))
        return false;
    double nearest = INFINITY;
    for (size_t i = 0; column->stored_rows && i < sample->len; i++) {
        const struct annotation *soma = &g_array_index(sample, struct annotation, i);
        if (segment_type(soma->id) != type)
            continue;
        double xyz[3];
        position_of(soma, xyz);
        double distance = squared_distance(xyz, target);
        bool has = false;
        CELL(cell);
        if (distance < nearest && !(segment_load(scope, scene->roster, soma->id, &cell) &&
                                    cell_has_morphology(scope, &cell, &has)))
            return false;
        if (has) {
            nearest = distance;
            scene->examples[type] = soma->id;
        }
    }
    return true;
}

/* An axon can run for millimetres, and would leave all else too small. So it is framed only where
 * it is this near to its soma. */
static bool frame_cell(struct scope *scope, const struct roster *roster, uint64_t segment,
                       double axon_um, struct frame *frame)
{
    CELL(cell);
    AUTO_RESULT bsb_morphology *morphology = NULL;
    if (!segment_load(scope, roster, segment, &cell) ||
        !cell_place_morphology(scope, &cell, &morphology))
        return false;
    if (is_placed(cell.position))
        frame_add(frame, cell.position);
    if (!morphology)
        return true;
    g_autofree uint8_t *types = g_new(uint8_t, morphology->point_count + 1);
    swc_standard_types(morphology, types);
    for (size_t row = 0; row < morphology->point_count; row++) {
        const double *point = morphology_point(morphology, (int64_t)row);
        bool is_far = squared_distance(point, cell.position) > axon_um * axon_um;
        if (is_placed(point) && !(types[row] == SWC_AXON && is_far))
            frame_add(frame, point);
    }
    return true;
}

/* The examples stand side by side near the front, where the other somata hide them least. */
static bool choose_examples(struct scope *scope, struct scene *scene, const struct dots *shown,
                            const GArray *sample)
{
    for (size_t i = 0; i < scene->roster->count; i++) {
        const struct bounds *own = &shown[i].bounds;
        const double shares[3] = {(double)(i + 1) / (double)(scene->roster->count + 1), 0.1, 0.5};
        double target[3];
        for (size_t k = 0; k < 3; k++)
            target[k] = own->low[k] + shares[k] * (own->high[k] - own->low[k]);
        if (!choose_example(scope, scene, i, sample, target) ||
            (scene->examples[i] &&
             !frame_cell(scope, scene->roster, scene->examples[i], EXAMPLE_AXON_UM, &scene->frame)))
            return false;
    }
    return true;
}

static bool survey(struct scope *scope, struct scene *scene)
{
    size_t count = scene->roster->count;
    g_autoptr(GArray) sample =
        pyramid_read(scope, scene->roster, &scene->pyramid, 0, (uint32_t[3]){0});
    if (!sample)
        return false;
    g_autoptr(GArray) groups = g_array_new(false, true, sizeof(struct dots));
    struct dots *shown = (struct dots *)g_array_set_size(groups, (unsigned)count)->data;
    for (size_t i = 0; i < count; i++)
        shown[i].total = scene->roster->types[i].cells;
    for (size_t i = 0; i < sample->len; i++) {
        const struct annotation *soma = &g_array_index(sample, struct annotation, i);
        double xyz[3];
        position_of(soma, xyz);
        bounds_add(&shown[segment_type(soma->id)].bounds, xyz);
        frame_add(&scene->frame, xyz);
    }
    scene->types = g_new0(struct look, count + 1);
    scene->examples = g_new0(uint64_t, count + 1);
    choose_looks(scene, shown, groups);
    return choose_examples(scope, scene, shown, sample);
}

/* The path is looked up in cells/, so that a type is spelled as it is there. */
static bool find_picked(struct scope *scope, struct scene *scene, const char *name)
{
    g_autofree char *path = g_strconcat("cells/", name, NULL);
    g_autoptr(Node) node = node_resolve(scope->view, path, false);
    if (!node && !failed_with(ENOENT) && !failed_with(ENOTDIR))
        return false;
    uint64_t id;
    if (!node || !same(node->path, path) || !node->row->children || !node->key ||
        !name_is_number(node->key, &id))
        return fail(ENOENT, "there is no cell %s: give its type and id, as in cells/TYPE/ID", name);
    scene->picked = segment_of(roster_find(scene->roster, node->object), id);
    return true;
}

/* A cell without a morphology is shown among its neighbours, and an entity in the whole network. */
static bool frame_picked(struct scope *scope, struct scene *scene)
{
    struct frame frame = {0};
    if (!frame_cell(scope, scene->roster, scene->picked, PICKED_AXON_UM, &frame))
        return false;
    if (frame.bounds.points)
        scene->frame = frame;
    return true;
}

/* Between two scopes, as it takes a pass over the spikes. A name may have the escapes of results/.
 */
static bool find_activity(struct view *view, struct scene *scene, const char *name)
{
    g_autofree char *folder = name ? g_strconcat("results/", name, NULL) : NULL;
    g_autoptr(Node) listed = name ? node_resolve(view, folder, false) : NULL;
    if (listed && listed->object && !strchr(name, '/'))
        name = listed->object;
    g_autoptr(Run) run = NULL;
    SCOPE(scope);
    if (!scope_read(&scope, view) || !run_choose(&scope, name, &run))
        return false;
    if (!run)
        return true;
    g_autofree char *path =
        directory_path_of(view, "neuroglancer/results", (const char *[]){run->name, NULL});
    scope_end(&scope);
    if (!path || !(scene->activity = activity_get(view, run, false)))
        return false;
    scene->run_name = g_strdup(run->name);
    scene->run_folder = g_uri_escape_string(strchr(path, '/') + 1, "/", false);
    return true;
}

/* After a failure to show a part: whether the view goes on without it. */
static bool pass_over(const char *name, GString *note)
{
    if (failure_may_pass() || (name && !note))
        return false;
    if (note)
        g_string_append_printf(note, "%s. ", failure_current()->message);
    return true;
}

bool scene_set(struct scene *scene, struct view *view, struct first_view wanted, GString *note)
{
    if (!find_activity(view, scene, wanted.run) && !pass_over(wanted.run, note))
        return false;
    SCOPE(scope);
    if (!scope_read(&scope, view) || !(scene->roster = roster_get(&scope, &scene->memo)))
        return false;
    if (wanted.cell && !find_picked(&scope, scene, wanted.cell) && !pass_over(wanted.cell, note))
        return false;
    if (!pyramid_get(&scope, scene->roster, &scene->pyramid) ||
        !chunks_most_cells(&scope, &scene->most_cells) ||
        !ASK(&scope, bsb_connectivity_list, &scene->tags))
        return false;
    return survey(&scope, scene) && (!scene->picked || frame_picked(&scope, scene));
}
