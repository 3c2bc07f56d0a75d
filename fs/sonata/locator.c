#include "sonata/locator.h"

#include "view/memo.h"

#include <inttypes.h>

enum { PAGE_CELLS = 2048 };

/* Both lists are filled as they are needed. */
struct locator {
    struct scope *scope;
    const char *type;
    uint64_t cells;
    const bsb_names *morphologies;
    const int64_t **pages;        /* which morphology each cell has */
    const struct places **places; /* of each morphology */
    GPtrArray *memos;             /* own what those point to */
};

struct locator *locator_new(struct scope *scope, const char *type, uint64_t cells,
                            const bsb_names *morphologies)
{
    g_autoptr(Locator) locator = g_new(struct locator, 1);
    *locator = (struct locator){scope,
                                type,
                                cells,
                                morphologies,
                                allocate(cells / PAGE_CELLS + 1, sizeof(void *)),
                                allocate(morphologies->count, sizeof(void *)),
                                g_ptr_array_new_with_free_func((GDestroyNotify)memo_unref)};
    return locator->pages && locator->places ? g_steal_pointer(&locator) : NULL;
}

void locator_free(struct locator *locator)
{
    g_free(locator->pages);
    g_free(locator->places);
    g_ptr_array_unref(locator->memos);
    g_free(locator);
}

struct page {
    const char *type;
    uint64_t first, count;
};

static bool make_page(struct scope *scope, const void *question, struct memo *memo)
{
    const struct page *page = question;
    memo->value = g_malloc(memo->bytes = page->count * sizeof(int64_t));
    return ASK(scope, bsb_placement_read_morphologies, &(bsb_cells){.type = page->type},
               page->first, page->count, memo->value);
}

/* BSB lets a morphology be removed while cells have it. No point of it exists then. */
static bool make_places(struct scope *scope, const void *name, struct memo *memo)
{
    AUTO_RESULT bsb_morphology *morphology = NULL;
    if (!ASK(scope, bsb_morphology_load, name, &morphology) && !failed_with(ENOENT))
        return false;
    struct places *places = places_of(morphology ? morphology : &(bsb_morphology){0});
    memo->bytes = places ? places->bytes : 0;
    return (memo->value = places);
}

static const void *hold(struct locator *locator, struct memo *memo)
{
    g_ptr_array_add(locator->memos, memo);
    return memo ? memo->value : NULL;
}

static const int64_t *fetch_page(struct locator *locator, uint64_t number)
{
    uint64_t first = number * PAGE_CELLS;
    struct page page = {locator->type, first, MIN(locator->cells - first, PAGE_CELLS)};
    return locator->pages[number] =
               hold(locator, memo_get(locator->scope, make_page, &page,
                                      "morphologies %" PRIu64 " %s", number, locator->type));
}

static const struct places *fetch_places(struct locator *locator, int64_t number)
{
    const char *name = locator->morphologies->names[number];
    return locator->places[number] =
               hold(locator, memo_get(locator->scope, make_places, name, "places %s", name));
}

bool locator_find(struct locator *locator, const bsb_location *ends, size_t count,
                  struct place *places)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t cell = (uint64_t)ends[i].cell;
        const int64_t *page = locator->pages[cell / PAGE_CELLS];
        if (!page && !(page = fetch_page(locator, cell / PAGE_CELLS)))
            return false;
        int64_t number = page[cell % PAGE_CELLS];
        if (number < 0 || ends[i].branch == -1) {
            places[i] = place_on_soma;
            continue;
        }
        /* Another program can change a chunk's list of names and leave the set's version. */
        if ((uint64_t)number >= locator->morphologies->count)
            return fail(ESTALE, "it has changed since it was opened");
        const struct places *all = locator->places[number];
        if (!all && !(all = fetch_places(locator, number)))
            return false;
        places[i] = *places_find(all, ends[i].branch, ends[i].point);
    }
    return true;
}
