#include "census/degrees.h"

#include "census/kept.h"

#include <math.h>

/* What one thread has counted. Those of the first become the result. */
struct tally {
    struct degree *inputs;
    GArray *by_synapses;
    uint64_t autapses, self_pairs;
};

struct counting {
    struct degrees *degrees;
    struct tally tallies[MAX_THREADS];
};

static void counting_clear(struct counting *counting)
{
    for (size_t i = 0; i < MAX_THREADS; i++) {
        g_free(counting->tallies[i].inputs);
        g_clear_pointer(&counting->tallies[i].by_synapses, g_array_unref);
    }
}

typedef struct counting Counting;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Counting, counting_clear)

static void degrees_clear(void *box)
{
    struct degrees *degrees = box;
    wiring_clear(&degrees->wiring);
    g_free(degrees->of_cells[PRE]);
    g_free(degrees->of_cells[POST]);
    g_array_unref(degrees->by_synapses);
    g_free(degrees->first_pairs);
}

void degrees_unref(struct degrees *degrees)
{
    g_atomic_rc_box_release_full(degrees, degrees_clear);
}

size_t degrees_bytes(const struct degrees *degrees)
{
    const struct wiring *wiring = &degrees->wiring;
    return sizeof *degrees + (wiring->cells[PRE] + wiring->cells[POST]) * sizeof(struct degree) +
           degrees->by_synapses->len * sizeof(uint64_t) +
           wiring_chunks(wiring) * (sizeof(bsb_chunk_cells) + sizeof(uint64_t));
}

static void add_pairs(GArray *by_synapses, uint32_t synapses, uint64_t pairs)
{
    if (synapses >= by_synapses->len)
        g_array_set_size(by_synapses, synapses + 1);
    g_array_index(by_synapses, uint64_t, synapses) += pairs;
}

static void count_cell(void *user, unsigned thread, const struct outputs *outputs)
{
    struct counting *counting = user;
    struct degrees *degrees = counting->degrees;
    struct tally *tally = &counting->tallies[thread];
    uint32_t synapses = 0;
    uint64_t singles = 0;
    for (size_t i = 0; i < outputs->count; i++) {
        struct partner partner = outputs->partners[i];
        synapses += partner.synapses;
        tally->inputs[partner.id].partners++;
        tally->inputs[partner.id].synapses += partner.synapses;
        if (partner.synapses == 1)
            singles++;
        else
            add_pairs(tally->by_synapses, partner.synapses, 1);
        if (partner.id == outputs->id && degrees->wiring.is_recurrent) {
            tally->self_pairs++;
            tally->autapses += partner.synapses;
        }
    }
    add_pairs(tally->by_synapses, 1, singles);
    degrees->of_cells[PRE][outputs->id] = (struct degree){(uint32_t)outputs->count, synapses};
}

static bool gather(struct counting *counting, unsigned threads)
{
    struct degrees *degrees = counting->degrees;
    const struct wiring *wiring = &degrees->wiring;
    struct degree *inputs = g_steal_pointer(&counting->tallies[0].inputs);
    degrees->of_cells[POST] = inputs;
    for (const struct tally *tally = counting->tallies; threads--; tally++) {
        for (uint64_t id = 0; tally->inputs && id < wiring->cells[POST]; id++) {
            inputs[id].partners += tally->inputs[id].partners;
            inputs[id].synapses += tally->inputs[id].synapses;
        }
        for (uint32_t i = 0; i < tally->by_synapses->len; i++)
            add_pairs(degrees->by_synapses, i, g_array_index(tally->by_synapses, uint64_t, i));
        degrees->autapses += tally->autapses;
        degrees->self_pairs += tally->self_pairs;
    }
    for (size_t i = 0; i < wiring_chunks(wiring); i++) {
        const bsb_chunk_cells *chunk = &wiring->layout->chunks[i];
        degrees->first_pairs[i + 1] = degrees->first_pairs[i];
        for (uint64_t cell = 0; cell < chunk->cells; cell++)
            degrees->first_pairs[i + 1] += degrees->of_cells[PRE][chunk->first_id + cell].partners;
    }
    uint64_t synapses = 0;
    for (uint64_t id = 0; id < wiring->cells[POST]; id++)
        synapses += inputs[id].synapses;
    return degrees->stray || synapses == wiring->synapses ||
           fail(EFBIG, "the summary takes up to 4,294,967,295 synapses on one cell");
}

static bool count(struct scope *scope, struct content *content, struct degrees *degrees,
                  bool with_reciprocity)
{
    const struct wiring *wiring = &degrees->wiring;
    g_auto(Counting) counting = {.degrees = degrees};
    struct walk walk = {wiring, wiring_threads(wiring), count_cell, &counting,
                        .counts_reciprocal = with_reciprocity && wiring->is_recurrent};
    for (unsigned i = 0; i < walk.threads; i++) {
        counting.tallies[i].by_synapses = g_array_new(false, true, sizeof(uint64_t));
        if (!(counting.tallies[i].inputs = allocate(wiring->cells[POST], sizeof(struct degree))))
            return false;
    }
    if (!(degrees->of_cells[PRE] = allocate(wiring->cells[PRE], sizeof(struct degree))) ||
        !(degrees->first_pairs = allocate(wiring_chunks(wiring) + 1, sizeof(uint64_t))) ||
        !wiring_walk(scope, content, &walk))
        return false;
    degrees->stray = walk.stray;
    if (!gather(&counting, walk.threads))
        return false;
    if (walk.has_reciprocal && !walk.stray && degrees_pairs(degrees) > degrees->self_pairs)
        degrees->reciprocity =
            (double)walk.reciprocal / (double)(degrees_pairs(degrees) - degrees->self_pairs);
    return true;
}

struct degrees *degrees_get(struct scope *scope, struct content *content, const char *tag,
                            bool with_reciprocity)
{
    g_autofree char *key = kept_key(content, "degrees", tag);
    g_autoptr(Degrees) degrees = with_reciprocity ? NULL : cache_get(scope->view->memos, key);
    if (degrees)
        return g_steal_pointer(&degrees);
    degrees = g_atomic_rc_box_new(struct degrees);
    *degrees = (struct degrees){.by_synapses = g_array_new(false, true, sizeof(uint64_t)),
                                .reciprocity = NAN};
    if (!wiring_open(scope, tag, &degrees->wiring) ||
        !count(scope, content, degrees, with_reciprocity))
        return NULL;
    cache_put(scope->view->memos, key, degrees, degrees_bytes(degrees),
              (GDestroyNotify)degrees_unref);
    return g_steal_pointer(&degrees);
}
