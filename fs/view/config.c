#include "view/config.h"

#include "format/readers/json.h"

bool config_parse(struct scope *scope, cJSON **config, size_t *bytes)
{
    AUTO_RESULT char *id = NULL;
    AUTO_RESULT bsb_file_info *info = NULL;
    g_autofree char *text = NULL;
    *config = NULL;
    if (!ASK(scope, bsb_config_id, &id) || !ASK(scope, bsb_file_describe, id, &info) ||
        (info->size <= BSB_MAX_CONFIG_BYTES &&
         !((text = allocate(info->size + 1, 1)) &&
           ASK(scope, bsb_file_read, id, 0, info->size, text)))) {
        if (failed_on_damage())
            *config = cJSON_CreateString(failure_current()->message);
        return failed_on_damage() || failed_with(ENOENT);
    }
    if (bytes)
        *bytes = info->size;
    if (!text || !(*config = json_read(text)))
        *config = cJSON_CreateString(text ? "it is not JSON" : "it is too large");
    return true;
}
