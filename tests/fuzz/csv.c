/* A sheet must read the same whether it arrives whole or a byte at a time, and any text must come
 * back from a field and from a list of labels. */
#include "format/printers/csv.h"
#include "base/hash.h"
#include "format/columns.h"
#include "format/readers/sheet.h"

static bool take(struct sheet *sheet, double *values, void *hash)
{
    *(uint64_t *)hash = hash_bytes(*(uint64_t *)hash, values, sheet_width(sheet) * sizeof *values);
    return true;
}

static struct sheet *read_sheet(const struct layout *layout, const char *bytes, size_t size,
                                size_t step, uint64_t *hash)
{
    const char *keys[] = {"depth", "Depth", "x"};
    struct sheet *sheet = sheet_new(&(struct sheet_spec){
        layout, {layout->key_prefix ? 3 : 0, keys}, false, take, hash, .skipped = {0}});
    bool ok = true;
    for (size_t at = 0; ok && at < size; at += step)
        ok = lines_feed(sheet_lines(sheet), bytes + at, MIN(step, size - at));
    if (!(ok && lines_finish(sheet_lines(sheet)) && sheet_check_end(sheet))) {
        g_assert(g_str_has_prefix(failure_current()->message, "line "));
        *hash = hash_text(*hash, failure_current()->message);
    }
    return sheet;
}

static void check_text(const char *text)
{
    g_autofree char *joined = labels_join((bsb_names){3, (const char *[]){text, text, text}});
    g_autoptr(GString) file = g_string_new("id,labels\n0,");
    csv_put_text(file, joined, '\n');
    struct sheet *sheet = read_sheet(&cell_columns, file->str, file->len, 1, &(uint64_t){0});
    const GPtrArray *texts = sheet_column(sheet, CELL_LABELS)->texts;
    g_assert(texts->len == 1);
    g_auto(GStrv) labels = labels_split(texts->pdata[0]);
    for (int i = 0; i < 4; i++)
        g_assert(g_strcmp0(labels[i], i < 3 ? text : NULL) == 0);
    sheet_free(sheet);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    const struct layout *layouts[] = {&cell_columns, &connection_columns, &point_columns};
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        uint64_t whole = 0;
        uint64_t in_pieces = 0;
        sheet_free(read_sheet(layouts[i], bytes, size, size, &whole));
        sheet_free(read_sheet(layouts[i], bytes, size, 1, &in_pieces));
        g_assert(whole == in_pieces);
    }
    g_autofree char *text = g_strndup(bytes, size);
    if (text && *text && g_utf8_validate(text, -1, NULL))
        check_text(text);
    return 0;
}
