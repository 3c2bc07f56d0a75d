#include "view/folder.h"

#include "format/readers/json.h"

bool folder_find(struct scope *scope, const char *id, bool *found, int *mode)
{
    AUTO_RESULT bsb_file_info *info = NULL;
    *found = false;
    if (!g_str_has_suffix(id, FOLDER_MARK))
        return true;
    /* What a damaged folder holds shows beside it, under longer names. */
    if (!ASK(scope, bsb_file_describe, id, &info))
        return failed_with(ENOENT) || failed_on_damage();
    g_autoptr(cJSON) meta = json_read(info->meta);
    *found = !info->size && cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(meta, FOLDER_KEY));
    if (mode)
        *mode = info->mode;
    return true;
}

bool folder_hides(struct scope *scope, const char *prefix, const char *name, bool *hides)
{
    *hides = false;
    for (const char *mark = name; !*hides && (mark = strstr(mark, FOLDER_MARK)); mark++) {
        g_autofree char *id = g_strdup_printf("%s%.*s", prefix, (int)(mark + 1 - name), name);
        if (!folder_find(scope, id, hides, NULL))
            return false;
    }
    return true;
}
