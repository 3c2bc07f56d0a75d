/* nodes.h5. A node's id is its row of cells.csv. */
#include "sonata/circuit.h"
#include "sonata/hdf5.h"
#include "sonata/keys.h"
#include "sonata/simulation.h"
#include "sonata/tree.h"

#include <math.h>

static const char *const position_names[] = {"0/x", "0/y", "0/z"};

enum { QUATERNION = 0, ANGLES = 4, ROTATION_COLUMNS = 7 };
static const char *const rotation_names[ROTATION_COLUMNS] = {
    "0/orientation_w",        "0/orientation_x",        "0/orientation_y",       "0/orientation_z",
    "0/rotation_angle_xaxis", "0/rotation_angle_yaxis", "0/rotation_angle_zaxis"};
static const float no_rotation[ROTATION_COLUMNS] = {1};

struct nodes {
    bsb_names *morphologies;
    GArray *keys;
};

static void nodes_free(void *state)
{
    struct nodes *nodes = state;
    bsb_free(nodes->morphologies);
    g_clear_pointer(&nodes->keys, g_array_unref);
    g_free(nodes);
}

static bool load_positions(struct scope *scope, const struct node *node, const void *data,
                           uint64_t first, size_t count, void *const *columns)
{
    bsb_cells cells = node_cells(node);
    g_autofree double *xyz = g_new(double, 3 * count);
    if (!ASK(scope, bsb_placement_read_positions, &cells, first, count, xyz))
        return false;
    for (size_t k = 0; k < 3; k++)
        for (size_t i = 0; columns[k] && i < count; i++)
            ((float *)columns[k])[i] = (float)xyz[3 * i + k];
    return true;
}

/* BSB's angles are degrees, and mean Rz Ry Rx. */
static void find_quaternion(const double degrees[3], double q[4])
{
    double c[3];
    double s[3];
    bool is_missing = isnan(degrees[0]) || isnan(degrees[1]) || isnan(degrees[2]);
    for (size_t k = 0; k < 3; k++)
        sincos(is_missing ? 0 : degrees[k] * (M_PI / 360), &s[k], &c[k]);
    q[0] = c[0] * c[1] * c[2] + s[0] * s[1] * s[2];
    q[1] = s[0] * c[1] * c[2] - c[0] * s[1] * s[2];
    q[2] = c[0] * s[1] * c[2] + s[0] * c[1] * s[2];
    q[3] = c[0] * c[1] * s[2] - s[0] * s[1] * c[2];
}

/* SONATA's are radians, and mean Rx Ry Rz. */
static void find_angles(const double q[4], double radians[3])
{
    double w = q[0], x = q[1], y = q[2], z = q[3];
    double cos_y_cos_z = 1 - 2 * (y * y + z * z);
    double cos_y_sin_z = 2 * (w * z - x * y);
    double cos_y = hypot(cos_y_cos_z, cos_y_sin_z);
    /* At a quarter turn about y the other two axes coincide, and x takes all of their turn. */
    bool is_locked = cos_y < 1e-8;
    radians[0] = is_locked ? atan2(2 * (w * x + y * z), 1 - 2 * (x * x + z * z))
                           : atan2(2 * (w * x - y * z), 1 - 2 * (x * x + y * y));
    radians[1] = atan2(2 * (x * z + w * y), cos_y);
    radians[2] = is_locked ? 0 : atan2(cos_y_sin_z, cos_y_cos_z);
}

static bool load_rotations(struct scope *scope, const struct node *node, const void *data,
                           uint64_t first, size_t count, void *const *columns)
{
    bsb_cells cells = node_cells(node);
    g_autofree double *degrees = g_new(double, 3 * count);
    if (!ASK(scope, bsb_placement_read_rotations, &cells, first, count, degrees))
        return false;
    for (size_t i = 0; i < count; i++) {
        double values[ROTATION_COLUMNS] = {0};
        find_quaternion(degrees + 3 * i, values + QUATERNION);
        if (columns[ANGLES] || columns[ANGLES + 1] || columns[ANGLES + 2])
            find_angles(values + QUATERNION, values + ANGLES);
        for (size_t k = 0; k < ROTATION_COLUMNS; k++)
            if (columns[k])
                ((float *)columns[k])[i] = (float)values[k];
    }
    return true;
}

/* The word after the names is empty, for a cell without a morphology. */
static bool load_morphologies(struct scope *scope, const struct node *node, const void *data,
                              uint64_t first, size_t count, void *rows)
{
    const bsb_names *names = data;
    bsb_cells cells = node_cells(node);
    g_autofree int64_t *numbers = g_new(int64_t, count);
    if (!ASK(scope, bsb_placement_read_morphologies, &cells, first, count, numbers))
        return false;
    for (size_t i = 0; i < count; i++)
        ((uint32_t *)rows)[i] = (uint32_t)MIN((uint64_t)numbers[i], names->count);
    return true;
}

static bool load_key(struct scope *scope, const struct node *node, const void *data, uint64_t first,
                     size_t count, void *const *columns)
{
    const struct key *key = data;
    bsb_cells cells = node_cells(node);
    g_autofree double *values = g_new(double, key->width *count);
    if (!ASK(scope, bsb_placement_read_additional, &cells, key->stored, first, count, values))
        return false;
    for (size_t k = 0; k < key->width; k++)
        for (size_t i = 0; columns[k] && i < count; i++)
            ((double *)columns[k])[i] = values[key->width * i + k];
    return true;
}

static bool describe_space(struct scope *scope, const struct node *node, struct hdf5 *file)
{
    bsb_cells cells = node_cells(node);
    AUTO_RESULT bsb_column_info *rotations = NULL;
    if (!ASK(scope, bsb_placement_describe, &cells, BSB_ROTATION, NULL, &rotations))
        return false;
    for (unsigned k = 0; k < G_N_ELEMENTS(position_names); k++)
        hdf5_add_column(
            file, position_names[k], BSB_FLOAT32,
            (struct rows){.load_columns = load_positions, .column = k, .is_derived = k});
    for (unsigned k = 0; k < ROTATION_COLUMNS; k++)
        if (rotations->stored_rows)
            hdf5_add_column(
                file, rotation_names[k], BSB_FLOAT32,
                (struct rows){.load_columns = load_rotations, .column = k, .is_derived = k});
        else
            hdf5_add_constant(file, rotation_names[k], BSB_FLOAT32, &no_rotation[k]);
    return true;
}

static void describe_morphologies(const bsb_names *names, GPtrArray *words, struct hdf5 *file)
{
    /* Or a reader that follows the Allen Institute would move the soma to the cell's position. */
    static const int8_t recenter = 0;
    for (size_t i = 0; i < names->count; i++)
        g_ptr_array_add(words, file_name_of(names->names[i]));
    g_ptr_array_add(words, g_strdup(""));
    hdf5_add_words(file, "0/@library/morphology", names_of(words));
    hdf5_add_column(file, "0/morphology", BSB_UINT32,
                    (struct rows){.load = load_morphologies, .data = names});
    hdf5_add_constant(file, "0/recenter", BSB_INT8, &recenter);
}

static void describe_key(const struct key *key, struct hdf5 *file)
{
    for (unsigned k = 0; key->names && key->names[k]; k++) {
        g_autofree char *name = g_strconcat("0/", key->names[k], NULL);
        hdf5_add_column(
            file, name, BSB_FLOAT64,
            (struct rows){.data = key, .load_columns = load_key, .column = k, .is_derived = k});
    }
}

bool generate_nodes(struct scope *scope, const struct node *node, struct source *source)
{
    struct nodes *nodes = source->state = g_new0(struct nodes, 1);
    source->free_state = nodes_free;
    bsb_cells cells = node_cells(node);
    struct population population;
    g_autoptr(Model) model = model_of_type(scope, node->object);
    if (!model || !population_of_type(scope, node->object, &population) ||
        !ASK(scope, bsb_placement_morphologies, &cells, &nodes->morphologies) ||
        !(nodes->keys = keys_of_type(scope, node->object)) ||
        !source_follow(scope, source, "/placement", node->object))
        return false;

    g_autoptr(Hdf5) file = hdf5_new_nodes(node->object, population.size);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    /* This overrides node_types.csv. Whatever has a NEST model is a point neuron, even an entity.
     */
    enum node_kind kind = model->state == MODEL_WHOLE ? NODES_POINT : population.kind;
    hdf5_add_word(file, "model_type", &model_types[kind]);
    hdf5_add_word(file, "mtype", &population.name);
    if (population.kind != NODES_VIRTUAL && !describe_space(scope, node, file))
        return false;
    if (nodes->morphologies->count)
        describe_morphologies(nodes->morphologies, words, file);
    for (unsigned i = 0; i < nodes->keys->len; i++)
        describe_key(&g_array_index(nodes->keys, struct key, i), file);
    return hdf5_finish(file, scope, source);
}
