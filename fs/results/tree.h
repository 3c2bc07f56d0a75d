/* results/: the runs of `-o results=`, as a part of the tree. */
#pragma once

#include "view/generator.h"

/* It lists the folder if any results were named. */
list_fn list_results;
extern const struct row results_tree[];
