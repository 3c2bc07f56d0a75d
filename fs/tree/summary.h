#pragma once

#include "view/node.h"

/* The figures of summary/ as JSON, for `bsbfs info --json`. It is no file of the tree. */
generate_fn generate_summary_json;
