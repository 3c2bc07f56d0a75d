/* Whatever imports must export as text that imports to the same morphology. */
#include "format/printers/swc.h"
#include "base/hash.h"
#include "format/pictures/plot.h"
#include "format/readers/swc.h"

#include <math.h>

struct result {
    GString *text;
    uint64_t hash;
    bool has_nan; /* which is unequal to itself, so a fork's point is written again */
};

static bool take(const bsb_morphology *morphology, void *user)
{
    struct result *result = user;
    size_t numbers = morphology->point_count * morphology_width(morphology);
    g_autoptr(GString) plot = g_string_new(NULL);
    plot_morphology(plot, morphology, "cell");
    swc_print(result->text, morphology);
    for (size_t i = 0; i < numbers; i++)
        result->has_nan |= isnan(morphology->points[i]) != 0;
    result->hash = hash_bytes(hash_bytes(0, morphology->points, numbers * sizeof(double)),
                              morphology->branches, morphology->branch_count * sizeof(bsb_branch));
    return true;
}

static bool import(const char *bytes, size_t size, struct result *result)
{
    struct swc_reader reader;
    swc_reader_init(&reader);
    bool ok = lines_feed(&reader.lines, bytes, size) && lines_finish(&reader.lines) &&
              swc_reader_build(&reader, take, result);
    swc_reader_clear(&reader);
    return ok;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    g_autoptr(GString) exported = g_string_new(NULL);
    g_autoptr(GString) again = g_string_new(NULL);
    struct result first = {.text = exported};
    struct result second = {.text = again};
    if (!import(bytes, size, &first))
        g_assert(g_str_has_prefix(failure_current()->message, "line "));
    else
        g_assert(import(exported->str, exported->len, &second) &&
                 (first.has_nan || first.hash == second.hash));
    return 0;
}
