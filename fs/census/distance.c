/* The farthest pair decides the width of the bins, and is known only at the end. So pairs are first
 * counted in units, of 1 µm unless the network is vast, and each bin is a whole number of those. */
#include "census/distance.h"

#include "census/kept.h"
#include "census/wiring.h"

enum { MAX_UNITS = 1 << 16 };

struct measuring {
    struct wiring wiring;
    struct somata somata[ENDS];
    const struct somata *post; /* within one type, they are read once */
    uint64_t unit_um;
    size_t units;
    uint64_t *pairs; /* by thread, and then by unit */
};

static void measuring_clear(struct measuring *measuring)
{
    wiring_clear(&measuring->wiring);
    g_free(measuring->somata[PRE].positions);
    g_free(measuring->somata[POST].positions);
    g_free(measuring->pairs);
}

typedef struct measuring Measuring;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Measuring, measuring_clear)

static void choose_unit(struct measuring *measuring)
{
    struct bounds both = measuring->somata[PRE].bounds;
    bounds_add(&both, measuring->post->bounds.low);
    bounds_add(&both, measuring->post->bounds.high);
    uint64_t diagonal = (uint64_t)sqrt(squared_distance(both.low, both.high));
    measuring->unit_um = 1;
    while (diagonal / measuring->unit_um >= MAX_UNITS)
        measuring->unit_um *= 10;
    measuring->units = diagonal / measuring->unit_um + 2;
}

static void measure_cell(void *user, unsigned thread, const struct outputs *outputs)
{
    const struct measuring *measuring = user;
    const double *xyz = measuring->somata[PRE].positions[outputs->id];
    uint64_t *pairs = measuring->pairs + thread * measuring->units;
    for (size_t i = 0; i < outputs->count; i++) {
        const double *other = measuring->post->positions[outputs->partners[i].id];
        double um = sqrt(squared_distance(xyz, other));
        if (other != xyz && !isnan(um))
            pairs[(int)((double)(int64_t)um / (double)measuring->unit_um)]++;
    }
}

static void fill_bins(const struct measuring *measuring, unsigned threads,
                      struct distances *distances)
{
    size_t used = 0;
    for (size_t i = 0; i < threads * measuring->units; i++)
        if (measuring->pairs[i])
            used = MAX(used, i % measuring->units + 1);
    uint64_t width = round_width(used, MAX_DISTANCE_BINS);
    distances->width_um = width * measuring->unit_um;
    distances->bins = (used + width - 1) / width;
    for (size_t thread = 0; thread < threads; thread++)
        for (size_t unit = 0; unit < used; unit++)
            distances->connected[unit / width] +=
                measuring->pairs[thread * measuring->units + unit];
}

static bool measure(struct scope *scope, struct content *content, const char *tag,
                    struct distances *distances)
{
    g_auto(Measuring) measuring = {0};
    const struct wiring *wiring = &measuring.wiring;
    if (!wiring_open(scope, tag, &measuring.wiring))
        return false;
    enum end last = wiring->is_recurrent ? PRE : POST;
    measuring.post = &measuring.somata[last];
    for (size_t end = 0; end <= last; end++) {
        struct somata *somata = &measuring.somata[end];
        if (!somata_read(scope, content, wiring->types[end], wiring->cells[end], somata))
            return false;
        if (!somata->bounds.points)
            return true;
    }
    choose_unit(&measuring);
    struct walk walk = {wiring, wiring_threads(wiring), measure_cell, .user = &measuring};
    measuring.pairs = g_new0(uint64_t, walk.threads * measuring.units);
    if (!wiring_walk(scope, content, &walk))
        return false;
    if (!walk.stray)
        fill_bins(&measuring, walk.threads, distances);
    return !distances->bins ||
           somata_count_pairs(scope, content, &measuring.somata[PRE], measuring.post, distances);
}

struct distances *distances_get(struct scope *scope, struct content *content, const char *tag)
{
    g_autofree char *key = kept_key(content, "distances", tag);
    g_autoptr(Distances) distances = cache_get(scope->view->memos, key);
    if (distances)
        return g_steal_pointer(&distances);
    distances = g_atomic_rc_box_new0(struct distances);
    if (!measure(scope, content, tag, distances))
        return NULL;
    cache_put(scope->view->memos, key, distances, sizeof *distances, g_atomic_rc_box_release);
    return g_steal_pointer(&distances);
}
