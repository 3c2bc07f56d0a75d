/* morphologies/. */
#include "census/placed_cell.h"
#include "format/columns.h"
#include "format/pictures/plot.h"
#include "format/printers/csv.h"
#include "format/printers/json.h"
#include "format/printers/npy.h"
#include "format/printers/swc.h"
#include "format/readers/json.h"
#include "tree/key_values.h"

bool list_morphologies(struct scope *scope, const struct node *directory, const struct row *row,
                       struct listing *listing)
{
    AUTO_RESULT bsb_names *names = NULL;
    return ASK(scope, bsb_morphology_list, &names) && listing_add_names(listing, row, names);
}

bool find_morphology(struct scope *scope, const struct node *directory, const char *name,
                     bool *found)
{
    return ASK(scope, bsb_morphology_has, name, found);
}

bool generate_morphology_meta(struct scope *scope, const struct node *node, struct source *source)
{
    AUTO_RESULT char *meta = NULL;
    if (!ASK(scope, bsb_morphology_meta, node->object, &meta))
        return false;
    GString *out = source_add_bytes(source);
    json_put_strict(out, meta);
    g_string_append_c(out, '\n');
    return true;
}

/* It is there only if meta.json cannot show all, and a copy would lose that. */
bool list_stored_meta(struct scope *scope, const struct node *directory, const struct row *row,
                      struct listing *listing)
{
    AUTO_RESULT char *meta = NULL;
    if (!ASK(scope, bsb_morphology_meta, directory->object, &meta))
        return failed_on_damage();
    g_autoptr(cJSON) own = json_own_meta(meta);
    if (own && !json_shows_as(own, own))
        listing_add(listing, row, NULL, row->name);
    return true;
}

bool generate_stored_meta(struct scope *scope, const struct node *node, struct source *source)
{
    AUTO_RESULT char *meta = NULL;
    if (!ASK(scope, bsb_morphology_meta, node->object, &meta))
        return false;
    g_string_printf(source_add_bytes(source), "%s\n", meta);
    return true;
}

typedef void morphology_printer(GString *out, const bsb_morphology *morphology);

static bool generate(struct scope *scope, const struct node *node, struct source *source,
                     morphology_printer *print)
{
    AUTO_RESULT bsb_morphology *morphology = NULL;
    if (!load_morphology(scope, node->object, &morphology))
        return false;
    print(source_add_bytes(source), morphology);
    return true;
}

/* For each column of the points. A NaN is printed here, and is no whole number. */
static bool *find_whole_columns(const bsb_morphology *morphology)
{
    bool *is_whole = g_new(bool, morphology_width(morphology));
    for (size_t k = 0; k < morphology_width(morphology); k++) {
        is_whole[k] = k >= BSB_POINT_PROPERTIES;
        for (size_t row = 0; is_whole[k] && row < morphology->point_count; row++)
            is_whole[k] = key_value_is_whole(morphology_point(morphology, (int64_t)row)[k]);
    }
    return is_whole;
}

static void put_value(GString *out, double value, bool is_whole)
{
    char *end = key_value_print(text_room(out, NUMBER_BYTES), value, is_whole);
    *end = ',';
    text_advance(out, end + 1);
}

/* A branch without points gets a row without a point, or a copy would lose it. */
static void print_points(GString *out, const bsb_morphology *morphology)
{
    g_autofree bool *is_whole = find_whole_columns(morphology);
    struct label_fields labels;
    label_fields_init(&labels, &morphology->labelsets);
    columns_put_header(out, &point_columns, morphology->properties);
    for (size_t i = 0; i < morphology->branch_count; i++) {
        const bsb_branch *branch = &morphology->branches[i];
        int64_t start = branch_start(morphology, i);
        if (start == branch->end) {
            g_autofree char *rest =
                g_strnfill(POINT_KEYS - POINT_X + morphology->properties.count, ',');
            g_string_append_printf(out, "%zu,,%" G_GINT64_FORMAT "%s\n", i, branch->parent, rest);
        }
        for (int64_t row = start; row < branch->end; row++) {
            const double *point = morphology_point(morphology, row);
            csv_put_integer(out, (int64_t)i, ',');
            csv_put_integer(out, row - start, ',');
            csv_put_integer(out, branch->parent, ',');
            for (size_t k = 0; k < morphology_width(morphology); k++)
                if (k == BSB_POINT_LABELS)
                    g_string_append_c(
                        g_string_append(out, label_fields_find(&labels, (int64_t)point[k])), ',');
                else
                    put_value(out, point[k], is_whole[k]);
            out->str[out->len - 1] = '\n';
        }
    }
    g_strfreev(labels.fields);
}

static void print_point_array(GString *out, const bsb_morphology *morphology)
{
    uint64_t dims[] = {morphology->point_count, morphology_width(morphology)};
    npy_put_header(out, NPY_FLOAT64, 2, dims);
    g_string_append_len(out, (const char *)morphology->points,
                        (gssize)(dims[0] * dims[1] * sizeof(double)));
}

static void print_graph(GString *out, const bsb_morphology *morphology)
{
    npy_put_header(out, NPY_INT64, 2, (uint64_t[]){morphology->branch_count, 2});
    g_string_append_len(out, (const char *)morphology->branches,
                        (gssize)(morphology->branch_count * sizeof(bsb_branch)));
}

bool generate_swc(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(scope, node, source, swc_print);
}

bool generate_points(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(scope, node, source, print_points);
}

bool generate_point_array(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(scope, node, source, print_point_array);
}

bool generate_graph(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(scope, node, source, print_graph);
}

bool generate_morphology_plot(struct scope *scope, const struct node *node, struct source *source)
{
    AUTO_RESULT bsb_morphology *morphology = NULL;
    if (!load_morphology(scope, node->object, &morphology))
        return false;
    plot_morphology(source_add_bytes(source), morphology, node->object);
    return true;
}
