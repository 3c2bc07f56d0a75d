/* A morphology's meta.json and meta.stored. */
#include "edit/importer.h"
#include "format/printers/json.h"
#include "format/readers/json.h"

/* Strict JSON has no NaN and does not mark arrays. So where the text has a value as meta.json shows
 * it, the stored one stays. */
bool meta_store(struct scope *scope, const char *name, const char *text)
{
    AUTO_RESULT char *stored = NULL;
    text += mark_length(text);
    if (!engine_ok(bsb_json_check(text, strlen(text))))
        return fail(EINVAL, "the metadata: %s", failure_current()->message);
    if (!ASK(scope, bsb_morphology_meta, name, &stored))
        return false;
    g_autoptr(cJSON) given = json_own_meta(text);
    g_autoptr(cJSON) old = json_own_meta(stored);
    g_autoptr(GHashTable) members = json_members(old);
    if (!cJSON_IsObject(given))
        return fail(EINVAL, "the metadata is not a JSON object");
    g_autoptr(cJSON) merged = cJSON_CreateObject();
    for (const cJSON *item = given->child; item; item = item->next) {
        const cJSON *kept = g_hash_table_lookup(members, item->string);
        cJSON_AddItemToObject(
            merged, item->string,
            cJSON_Duplicate(kept && json_shows_as(kept, item) ? kept : item, true));
    }
    g_autoptr(GString) out = g_string_new(NULL);
    json_print_line(out, merged);
    return ASK(scope, bsb_morphology_set_meta, name, out->str, 0);
}

static bool feed(const char *bytes, size_t size, void *import)
{
    return json_feed(import, "metadata", bytes, size);
}

static bool store(struct import *import, struct scope *scope)
{
    return meta_store(scope, import->node->object, import->text->str);
}

const struct importer meta_importer = {.find_suspect = json_find_end, .feed = feed, .store = store};
