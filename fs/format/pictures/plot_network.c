/* The whole network: its somata, and the matrix of synapses between cell types. */
#include "format/pictures/figure.h"
#include "format/printers/text.h"

#include <math.h>

enum { CELL_WIDTH = 62, CELL_HEIGHT = 26, LABEL_WIDTH = 200, MARK_GAP = 12 };

/* One hue from light to dark, a step for each power of ten. */
static const char *const shades[] = {"#e3eef8", "#c3dbef", "#94c0e0", "#5b9bd0",
                                     "#2c74b3", "#144f8c", "#0a2a5c"};
enum { SHADES = G_N_ELEMENTS(shades), FIRST_DARK = 4 };

/* Its rows and columns are the marks. */
struct matrix {
    size_t size;
    char *labels[LAST_MARK + 1];
    uint64_t synapses[LAST_MARK + 1][LAST_MARK + 1];
    double left, top;
};

/* The legend has the whole name. */
static char *shorten(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    int bytes = (int)svg_text_fit(valid, FONT_SIZE, LABEL_WIDTH);
    return g_strdup_printf("%.*s%s", bytes, valid, valid[bytes] ? "…" : "");
}

static void put_entry(GString *out, const struct matrix *matrix, size_t row, size_t column)
{
    uint64_t synapses = matrix->synapses[row][column];
    size_t shade = (size_t)MIN(log10((double)MAX(synapses, 1)), SHADES - 1);
    double x = matrix->left + (double)column * CELL_WIDTH;
    double y = matrix->top + (double)row * CELL_HEIGHT;
    g_autoptr(GString) number = g_string_new(NULL);
    if (synapses < 10000000)
        put_count(number, synapses, NULL);
    else
        g_string_printf(number, "%.*f M", synapses < 1000000000, (double)synapses / 1e6);
    g_string_append_printf(out,
                           "<rect x=\"%.0f\" y=\"%.0f\" width=\"%d\" height=\"%d\" fill=\"%s\"/>"
                           "<text x=\"%.0f\" y=\"%.0f\" fill=\"%s\">%s</text>\n",
                           x, y, CELL_WIDTH, CELL_HEIGHT, shades[shade], x + CELL_WIDTH / 2.0,
                           y + CELL_HEIGHT / 2.0 + 4, shade < FIRST_DARK ? "#000" : "#fff",
                           number->str);
}

static void put_labels(GString *out, const struct matrix *matrix, size_t index)
{
    double x = matrix->left + ((double)index + 0.5) * CELL_WIDTH;
    double y = matrix->top + ((double)index + 0.5) * CELL_HEIGHT;
    mark_put(out, mark_of(index), matrix->left - MARK_GAP, y);
    mark_put(out, mark_of(index), x, matrix->top - MARK_GAP);
    g_string_append_printf(out, "<text x=\"%.0f\" y=\"%.0f\" text-anchor=\"end\">",
                           matrix->left - 2 * MARK_GAP, y + 4);
    svg_end_text(out, matrix->labels[index]);
    g_string_append_printf(out, "<text transform=\"translate(%.0f %.0f) rotate(-30)\">", x,
                           matrix->top - 2 * MARK_GAP);
    svg_end_text(out, matrix->labels[index]);
}

static void put_matrix(struct figure *figure, struct matrix *matrix)
{
    GString *out = figure->out;
    double label = 0;
    for (size_t i = 0; i < matrix->size; i++)
        label = MAX(label, svg_text_width(matrix->labels[i], FONT_SIZE));
    double width = (double)matrix->size * CELL_WIDTH;
    double height = (double)matrix->size * CELL_HEIGHT;
    matrix->left = round(MARGIN + label + 2 * MARK_GAP);
    matrix->top = round(figure->y + MARGIN + label / 2 + 2 * MARK_GAP);
    g_string_append(out, "<g text-anchor=\"middle\">\n");
    for (size_t row = 0; row < matrix->size; row++)
        for (size_t column = 0; column < matrix->size; column++)
            if (matrix->synapses[row][column])
                put_entry(out, matrix, row, column);
    g_string_append(out, "</g>\n<path stroke=\"#ccc\" d=\"");
    for (size_t i = 0; i <= matrix->size; i++)
        g_string_append_printf(out, "M%.0f %.0fh%.0fM%.0f %.0fv%.0f", matrix->left,
                               matrix->top + (double)i * CELL_HEIGHT, width,
                               matrix->left + (double)i * CELL_WIDTH, matrix->top, height);
    g_string_append(out, "\"/>\n");
    for (size_t i = 0; i < matrix->size; i++)
        put_labels(out, matrix, i);
    figure->width = MAX(figure->width, matrix->left + width + label + MARGIN - CELL_WIDTH / 2.0);
    figure->width = MAX(figure->width, matrix->left + width + MARGIN);
    figure->y = matrix->top + height;
}

static void draw_synapses(struct figure *figure, const GArray *types, const size_t *marks,
                          const GArray *projections)
{
    struct matrix matrix = {.size = MIN(types->len, LAST_MARK + 1)};
    uint64_t synapses = 0;
    for (size_t i = 0; i < projections->len; i++) {
        const struct projection *projection = &g_array_index(projections, struct projection, i);
        matrix.synapses[marks[projection->pre]][marks[projection->post]] += projection->synapses;
        synapses += projection->synapses;
    }
    g_autoptr(GString) heading = put_count(g_string_new(NULL), synapses, "synapse");
    g_string_append(heading,
                    synapses ? ", from the type of each row to the type of each column" : "");
    figure->y += LINE / 2.0;
    figure_heading(figure, heading->str);
    if (!synapses)
        return;
    for (size_t i = 0; i < types->len; i++)
        if (!matrix.labels[marks[i]])
            matrix.labels[marks[i]] = shorten(
                marks[i] < LAST_MARK ? g_array_index(types, struct dots, i).name : "others");
    put_matrix(figure, &matrix);
    for (size_t i = 0; i < matrix.size; i++)
        g_free(matrix.labels[i]);
}

void plot_network(GString *out, const GArray *types, const GArray *projections, const char *note)
{
    uint64_t cells = 0;
    for (size_t i = 0; i < types->len; i++)
        cells += g_array_index(types, struct dots, i).total;
    g_autoptr(GString) title = put_count(g_string_new(NULL), cells, "cell");
    g_string_append(put_count(g_string_append(title, " of "), types->len, "type"), note);
    struct bounds bounds = {0};
    struct figure figure;
    g_autofree size_t *marks = dots_choose_marks(types);
    dots_bound(&bounds, types);
    figure_begin(&figure, out, &bounds, PANEL, title->str);
    dots_draw(&figure, types, marks);
    draw_synapses(&figure, types, marks, projections);
    figure_end(&figure);
}
