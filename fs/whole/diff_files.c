/* Stored files, and the configuration and other JSON by key. */
#include "base/hash.h"
#include "edit/config.h"
#include "format/printers/json.h"
#include "format/readers/json.h"
#include "whole/diff.h"

enum { STEP_BYTES = 1 << 20 };

/* ---- JSON ---- */

static void diff_values(struct diff *diff, GString *key, const cJSON *a, const cJSON *b);

static void diff_members(struct diff *diff, GString *key, const cJSON *a, const cJSON *b)
{
    size_t length = key->len;
    g_autoptr(GHashTable) left = json_members(b);
    const cJSON *item;
    cJSON_ArrayForEach(item, a)
    {
        g_string_append_printf(g_string_truncate(key, length), length ? ".%s" : "%s", item->string);
        diff_values(diff, key, item, g_hash_table_lookup(left, item->string));
        g_hash_table_remove(left, item->string);
    }
    cJSON_ArrayForEach(item, b)
    {
        g_string_append_printf(g_string_truncate(key, length), length ? ".%s" : "%s", item->string);
        if (g_hash_table_contains(left, item->string))
            diff_values(diff, key, NULL, item);
    }
}

static void diff_items(struct diff *diff, GString *key, const cJSON *a, const cJSON *b)
{
    size_t length = key->len;
    for (size_t i = 0; a || b; i++, a = a ? a->next : NULL, b = b ? b->next : NULL) {
        g_string_append_printf(g_string_truncate(key, length), "[%zu]", i);
        diff_values(diff, key, a, b);
    }
}

static void diff_values(struct diff *diff, GString *key, const cJSON *a, const cJSON *b)
{
    if (cJSON_IsObject(a) && cJSON_IsObject(b))
        diff_members(diff, key, a, b);
    else if (a && b && cJSON_IsArray(a) && cJSON_IsArray(b))
        diff_items(diff, key, a->child, b->child);
    else if (!json_equal(a, b))
        diff_report_values(diff, key->str, cJSON_Duplicate(a, true), cJSON_Duplicate(b, true));
}

bool diff_json(struct diff *diff, const char *prefix, const char *a, const char *b,
               const char *const *ignored)
{
    g_autoptr(cJSON) first = json_read(a);
    g_autoptr(cJSON) second = json_read(b);
    g_autoptr(GString) key = g_string_new(prefix);
    if (!first || !second)
        return fail(EIO, "%s of %s is not JSON", diff->path, first ? "B" : "A");
    for (; *ignored; ignored++) {
        cJSON_DeleteItemFromObjectCaseSensitive(first, *ignored);
        cJSON_DeleteItemFromObjectCaseSensitive(second, *ignored);
    }
    diff_values(diff, key, first, second);
    return true;
}

static bool diff_config(struct diff *diff)
{
    /* It says where the network is kept. */
    static const char *const ignored[] = {"storage", NULL};
    g_autofree char *a = NULL;
    g_autofree char *b = NULL;
    diff->path = "config.json";
    if (!config_read(&diff->scopes[SIDE_A], &a) || !config_read(&diff->scopes[SIDE_B], &b))
        return false;
    if (!a != !b)
        diff_report(diff, difference_only_in(diff, NULL, a ? SIDE_A : SIDE_B));
    return !a || !b || diff_json(diff, "", a, b, ignored);
}

/* ---- Files ---- */

struct file {
    struct scope *scope;
    char *id;
    bsb_file_info *info;
    struct file *partner;
};

static void file_free(void *item)
{
    struct file *file = item;
    g_free(file->id);
    bsb_free(file->info);
    g_free(file);
}

static bool list_files(struct scope *scope, GPtrArray *files)
{
    AUTO_RESULT bsb_names *ids = NULL;
    bool ok = ASK(scope, bsb_file_list, &ids);
    for (size_t i = 0; ok && i < ids->count; i++) {
        struct file *file = g_new(struct file, 1);
        *file = (struct file){scope, .id = g_strdup(ids->names[i])};
        ok = ASK(scope, bsb_file_describe, file->id, &file->info);
        if (ok && !file->info->active)
            g_ptr_array_add(files, file);
        else
            file_free(file);
    }
    return ok;
}

/* BSB gives what it imports a random id, so two runs have the same file under two ids. Such files
 * are paired by the first of these in which they agree. */
enum likeness { SAME_ID, SAME_SOURCE, SAME_BYTES, SAME_NAME, LIKENESSES };

/* `*key` stays NULL if the file cannot be paired in this way. */
static bool pairing_key(const struct file *file, enum likeness likeness, char *room, char **key)
{
    const bsb_file_info *info = file->info;
    if (file->partner || (likeness != SAME_ID && !g_uuid_string_is_valid(file->id)))
        return true;
    if (likeness != SAME_BYTES) {
        *key = likeness == SAME_ID                     ? g_strdup(file->id)
               : likeness == SAME_NAME && info->source ? g_path_get_basename(info->source)
                                                       : g_strdup(info->source);
        return true;
    }
    uint64_t hash = 0;
    for (uint64_t at = 0; at < info->size; at += STEP_BYTES) {
        size_t size = MIN(info->size - at, STEP_BYTES);
        if (!ASK(file->scope, bsb_file_read, file->id, at, size, room))
            return false;
        hash = hash_bytes(hash, room, size);
    }
    *key = g_strdup_printf("%jx", (uintmax_t)hash);
    return true;
}

static bool pair_files(GPtrArray *const files[SIDES], enum likeness likeness, char *room)
{
    g_autoptr(GHashTable) waiting =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    EACH_SIDE (side) {
        for (unsigned i = 0; i < files[side]->len; i++) {
            struct file *file = files[side]->pdata[i];
            g_autofree char *key = NULL;
            if (!pairing_key(file, likeness, room, &key))
                return false;
            GQueue *alike = key ? g_hash_table_lookup(waiting, key) : NULL;
            if (key && !alike)
                g_hash_table_insert(waiting, g_steal_pointer(&key), alike = g_queue_new());
            if (alike && side == SIDE_A)
                g_queue_push_tail(alike, file);
            else if (alike && (file->partner = g_queue_pop_head(alike)))
                file->partner->partner = file;
        }
    }
    return true;
}

static bool diff_file(struct diff *diff, const struct file *a, const struct file *b, char *room)
{
    static const char *const ignored[] = {"mtime", "content_sha256", NULL};
    uint64_t size = MIN(a->info->size, b->info->size);
    diff_counts(diff, "bytes", a->info->size, b->info->size);
    for (uint64_t at = 0; at < size; at += STEP_BYTES) {
        size_t step = MIN(size - at, STEP_BYTES);
        diff_progress(diff, at, size);
        if (!ASK(a->scope, bsb_file_read, a->id, at, step, room) ||
            !ASK(b->scope, bsb_file_read, b->id, at, step, room + step))
            return false;
        if (memcmp(room, room + step, step) == 0)
            continue;
        size_t k = 0;
        while (room[k] == room[step + k])
            k++;
        cJSON *difference = difference_new(diff, "content");
        cJSON_AddItemToObject(difference, "offset", json_integer((int64_t)(at + k)));
        diff_report(diff, difference);
        break;
    }
    diff_texts(diff, "encoding", a->info->encoding, b->info->encoding);
    return diff_json(diff, "meta", a->info->meta, b->info->meta, ignored);
}

bool diff_files(struct diff *diff)
{
    g_autoptr(GPtrArray) a = g_ptr_array_new_with_free_func(file_free);
    g_autoptr(GPtrArray) b = g_ptr_array_new_with_free_func(file_free);
    GPtrArray *files[] = {a, b};
    g_autofree char *room = g_malloc((size_t)SIDES * STEP_BYTES);
    bool ok = list_files(&diff->scopes[SIDE_A], a) && list_files(&diff->scopes[SIDE_B], b);
    for (enum likeness likeness = SAME_ID; ok && likeness < LIKENESSES; likeness++)
        ok = pair_files(files, likeness, room);
    EACH_SIDE (side) {
        for (unsigned i = 0; ok && i < files[side]->len; i++) {
            const struct file *file = files[side]->pdata[i];
            g_autofree char *path = g_strconcat("files/", file->id, NULL);
            diff->path = path;
            if (!file->partner)
                diff_report(diff, difference_only_in(diff, NULL, side));
            else if (side == SIDE_A)
                ok = diff_file(diff, file, file->partner, room);
        }
    }
    return ok && diff_config(diff);
}
