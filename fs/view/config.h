/* The active configuration, for the files that are made from it. */
#pragma once

#include "format/json_value.h"
#include "view/view.h"

/* `*config` is NULL if there is none, or a string that says why it cannot be read. `bytes`, which
 * may be NULL, gets the length of its text. */
bool config_parse(struct scope *scope, cJSON **config, size_t *bytes);
