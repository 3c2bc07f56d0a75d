/* The runs of a results file. Objects are linked in several places, so only one path is walked. */
#pragma once

#include "results/arena.h"

#include "disk/pager.h"

/* For the child of results/arena.h, which leaves the file open. */
bool runs_describe(struct arena *arena, struct pager *pager, bsb_results *results);
