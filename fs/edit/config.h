/* The active configuration. Both functions give NULL if there is none. */
#pragma once

#include "format/json_value.h"
#include "view/view.h"

/* Its text, for g_free. */
bool config_read(struct scope *scope, char **text);
/* As json_read gives it. */
bool config_peek(struct scope *scope, cJSON **config);
