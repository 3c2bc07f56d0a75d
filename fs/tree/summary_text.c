/* The census as people read it, in summary.txt and in the report. */
#include "format/printers/text.h"
#include "tree/summary.h"

#include <math.h>

enum style { NAME, COUNT, SHARE, RANGE, SPREAD };

struct text_column {
    const char *heading;
    enum style style;
    size_t index; /* of the name, or of the first figure */
};

/* Types and sets take two tables each, so that each fits a terminal. */
static const struct text_column type_text[] = {
    {"type", NAME, 0},
    {"cells", COUNT, TYPE_CELLS},
    {"with morphology", COUNT, TYPE_WITH_MORPHOLOGY},
    {"partitions (mm³)", SHARE, TYPE_VOLUME},
    {"per mm³", COUNT, TYPE_DENSITY},
    {"configured", COUNT, TYPE_CONFIGURED_DENSITY},
    {0},
};

static const struct text_column box_text[] = {
    {"type", NAME, 0},
    {"x (µm)", RANGE, TYPE_BOX},
    {"y (µm)", RANGE, TYPE_BOX + 2},
    {"z (µm)", RANGE, TYPE_BOX + 4},
    {0},
};

static const struct text_column label_text[] = {
    {"type", NAME, 0},
    {"label", NAME, 1},
    {"cells", COUNT, 0},
    {0},
};

static const struct text_column set_text[] = {
    {"set", NAME, 0},
    {"pre", NAME, 1},
    {"post", NAME, 2},
    {"synapses", COUNT, SET_SYNAPSES},
    {"pairs", COUNT, SET_PAIRS},
    {"autapses", COUNT, SET_AUTAPSES},
    {"probability", SHARE, SET_PROBABILITY},
    {0},
};

static const struct text_column pair_text[] = {
    {"set", NAME, 0},
    {"synapses/pair", SPREAD, SET_PER_PAIR},
    {"convergence", SPREAD, SET_CONVERGENCE},
    {"divergence", SPREAD, SET_DIVERGENCE},
    {"unconnected pre", COUNT, SET_PRE_UNCONNECTED},
    {"post", COUNT, SET_POST_UNCONNECTED},
    {"reciprocity", SHARE, SET_RECIPROCITY},
    {0},
};

static char *text_of(const struct census_row *row, const struct text_column *column)
{
    if (column->style == NAME)
        return g_strdup(row->names[column->index] ? row->names[column->index] : "-");
    const double *figures = row->figures + column->index;
    if (isnan(*figures))
        return g_strdup("-");
    if (column->style == RANGE)
        return g_strdup_printf("%.1f to %.1f", figures[0], figures[1]);
    if (column->style == SPREAD)
        return g_strdup_printf("%.2f ± %.2f", figures[0], figures[1]);
    /* Of the counts, only a density is not a whole number. */
    return column->style == SHARE || *figures > 1e15 ||
                   (*figures < 100 && *figures != round(*figures))
               ? g_strdup_printf("%.3g", *figures)
               : count_text((uint64_t)round(*figures));
}

static void put_table(GString *out, const struct text_column *columns, const GArray *rows,
                      table_fn *put)
{
    g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
    size_t count = 0;
    size_t names = 0;
    for (; columns[count].heading; count++) {
        g_ptr_array_add(fields, g_strdup(columns[count].heading));
        names += columns[count].style == NAME;
    }
    rows_each (row, rows)
        for (size_t i = 0; i < count; i++)
            g_ptr_array_add(fields, text_of(row, &columns[i]));
    if (rows->len)
        put(g_string_append_c(out, '\n'), fields, count, names);
}

void put_tables(GString *out, const struct census *census, enum subject subject, table_fn *put)
{
    static const struct text_column *const tables[SUBJECTS][3] = {
        {type_text, box_text}, {label_text}, {set_text, pair_text}};
    const GArray *rows[SUBJECTS] = {census->types, census->labels, census->sets};
    for (const struct text_column *const *columns = tables[subject]; *columns; columns++)
        put_table(out, *columns, rows[subject], put);
}

/* Of the first figure, where it is known. */
static uint64_t total_of(const GArray *rows)
{
    uint64_t total = 0;
    rows_each (row, rows)
        total += isnan(row->figures[0]) ? 0 : (uint64_t)row->figures[0];
    return total;
}

void put_totals(GString *out, const struct census *census)
{
    put_count(out, total_of(census->types), "cell");
    put_count(g_string_append(out, " of "), census->types->len, "type");
    put_count(g_string_append(out, ", "), total_of(census->sets), "synapse");
    put_count(g_string_append(out, " in "), census->sets->len, "set");
    g_string_append(out, census->damaged ? DAMAGE_NOTE : "");
}

void print_summary_text(GString *out, const struct census *census)
{
    put_totals(out, census);
    g_string_append_c(out, '\n');
    for (enum subject subject = 0; subject < SUBJECTS; subject++)
        put_tables(out, census, subject, put_aligned);
    for (size_t i = 0; i < census->notes->len; i++)
        put_line(g_string_append(out, i ? "" : "\n"), census->notes->pdata[i]);
}
