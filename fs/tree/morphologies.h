#pragma once

#include "view/generator.h"

/* bsb_morphology_load, but EIO for one that is too large to show. */
bool load_morphology(struct scope *scope, const char *name, bsb_morphology **result);
