/* cells/TYPE.csv: each recorded cell's figures, beside its place if the run is joined. */
#include "results/cells.h"

#include "format/labels.h"
#include "format/printers/csv.h"
#include "results/run_file.h"

/* A device often records a sample of the cells, so those between are read too, and dropped. */
enum { SPAN_CELLS = 1024 };

bool group_load(struct scope *scope, const struct cell_group *group, const bsb_labelsets *sets,
                size_t first, size_t count, double *xyz, int64_t *labels)
{
    const struct recorded_cell *cells = group->cells + first;
    bsb_cells all = {.type = group->type};
    double span_xyz[3 * SPAN_CELLS];
    int64_t keys[SPAN_CELLS];
    for (size_t i = 0, end = 0; i < count;) {
        int64_t id = cells[i].id;
        while (end < count && cells[end].id - id < SPAN_CELLS)
            end++;
        size_t span = (size_t)(cells[end - 1].id - id) + 1;
        if ((xyz &&
             !ASK(scope, bsb_placement_read_positions, &all, (uint64_t)id, span, span_xyz)) ||
            (sets && !ASK(scope, bsb_placement_read_labels, &all, (uint64_t)id, span, keys)))
            return false;
        for (; i < end; i++) {
            int64_t row = cells[i].id - id;
            const bsb_labelset *set = sets ? labels_find(sets, keys[row]) : NULL;
            if (sets && !set)
                return false;
            if (set)
                labels[i] = set - sets->sets;
            if (xyz)
                memcpy(xyz + 3 * i, span_xyz + 3 * row, 3 * sizeof *xyz);
        }
    }
    return true;
}

struct place {
    double xyz[3];
    int64_t labels;
};

static void labels_free(void *own)
{
    struct label_fields *labels = own;
    bsb_free((void *)labels->sets);
    g_strfreev(labels->fields);
    g_free(labels);
}

static bool load_places(struct scope *scope, const struct node *node, const void *data,
                        uint64_t first, size_t count, void *rows)
{
    const struct run_file *file = data;
    const struct label_fields *fields = file->own;
    g_autofree double *xyz = g_new(double, 3 * count);
    g_autofree int64_t *labels = g_new(int64_t, count);
    if (!group_load(scope, file->group, fields->sets, first, count, xyz, labels))
        return false;
    for (size_t i = 0; i < count; i++)
        ((struct place *)rows)[i] =
            (struct place){{xyz[3 * i], xyz[3 * i + 1], xyz[3 * i + 2]}, labels[i]};
    return true;
}

static bool print_cells(const void *data, const void *rows, uint64_t first, size_t count,
                        GString *out)
{
    const struct run_file *file = data;
    const struct label_fields *labels = file->own;
    const struct place *place = rows;
    for (const struct recorded_cell *cell = file->group->cells + first; count--; cell++, place++) {
        csv_put_integer(out, cell->id, ',');
        for (size_t axis = 0; labels && axis < 3; axis++)
            csv_put_figure(out, place->xyz[axis], ',');
        if (labels)
            g_string_append_c(g_string_append(out, labels->fields[place->labels]), ',');
        csv_put_integer(out, (int64_t)cell->spikes, ',');
        csv_put_figure(out, cell_rate_hz(cell), ',');
        csv_put_figure(out, cell_isi_mean_ms(cell), ',');
        csv_put_figure(out, cell_isi_cv(cell), '\n');
    }
    return true;
}

static bool render(struct scope *scope, struct content *content, GString *out)
{
    struct run_file *file = run_file_keep_activity(scope, content, false);
    if (!file)
        return false;
    bool is_joined = file->run->is_joined;
    if (is_joined) {
        bsb_labelsets *sets;
        if (!ASK(scope, bsb_placement_labelsets, file->group->type, &sets))
            return false;
        label_fields_init(file->own = g_new(struct label_fields, 1), sets);
        file->free_own = labels_free;
    }
    g_string_printf(source_add_bytes(&content->source), "%s,%sspikes,rate_hz,isi_ms_mean,isi_cv\n",
                    run_id_heading(file->run), is_joined ? "x,y,z,labels," : "");
    source_add_rows(&content->source,
                    (struct rows){0, file->group->count, sizeof(struct place),
                                  is_joined ? load_places : NULL, file, .print = print_cells});
    return true;
}

bool generate_run_cells(struct scope *scope, const struct node *node, struct source *source)
{
    return run_file_generate(scope, node, source, render);
}
