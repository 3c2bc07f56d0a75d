/* Finds the places of synapses on the cells of one type. It serves one thread, within one scope. */
#pragma once

#include "sonata/sections.h"
#include "view/view.h"

struct locator;

/* `morphologies` are those of the type, and must outlast the locator. */
struct locator *locator_new(struct scope *scope, const char *type, uint64_t cells,
                            const bsb_names *morphologies);
void locator_free(struct locator *locator);

typedef struct locator Locator;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Locator, locator_free)

/* The cells must exist. One without a morphology is all soma. */
bool locator_find(struct locator *locator, const bsb_location *ends, size_t count,
                  struct place *places);
