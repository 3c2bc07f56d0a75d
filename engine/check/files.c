/* Each stored file against its hash, and the active configuration against the sets. */
#include "check/checker.h"

#include "base/json.h"
#include "base/names.h"
#include "base/sha256.h"
#include "base/util.h"
#include "resource/common/members.h"
#include "resource/connectivity/connectivity.h"
#include "resource/files/files.h"
#include "scope/recognize.h"

#include <strings.h>

enum { STEP_BYTES = 1 << 20 };

#define SHA256_OF_NUL "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d"

/* Not file_hash, which keeps the file locked for as long as it takes. */
static bool hash_content(struct check *check, char digits[SHA256_TEXT_BYTES])
{
    uint8_t *bytes = pool_raw(check->pool, min_u64(check->total, STEP_BYTES), 1);
    struct sha256 state = sha256_start();
    while (bytes && check->done < check->total) {
        size_t length = min_u64(check->total - check->done, STEP_BYTES);
        const struct stored_file *file = file_get(&check->call, check->name);
        if (!file || !blob_read(check->call.h5, &file->blob, check->done, length, bytes))
            return false;
        h5_pause();
        sha256_add(&state, bytes, length);
        h5_resume();
        if (!check_tick(check, length))
            return false;
    }
    return bytes && sha256_finish(&state, digits);
}

static bool check_file(struct check *check)
{
    static const char expected[] = "one string, with JSON as its meta";
    if (!member_exists(&check->call, &stored_files, check->name))
        return true;
    const struct stored_file *file = file_get(&check->call, check->name);
    if (!file)
        return check_blame(check, "damaged", check->path, expected);
    struct json meta;
    json_parse_object(file->info.meta, "it", BSB_ECORRUPT, &meta);
    struct json member = json_member(meta, "content_sha256");
    if (!json_is(member, '"'))
        return true;
    /* BSB stores an empty file and a single NUL alike, and then only the hash tells them apart. */
    bool ambiguous = file->info.size != file->blob.size;
    const char *stated = json_string(check->pool, member);
    char digits[SHA256_TEXT_BYTES];
    check->total = file->info.size;
    if (!stated || !hash_content(check, digits))
        return check_blame(check, "damaged", check->path, expected);
    return strcasecmp(stated, digits) == 0 ||
           (ambiguous && strcasecmp(stated, SHA256_OF_NUL) == 0) ||
           check_fault(check, "hash", check->path, say(check, "the SHA-256 %s", stated), digits);
}

const struct task stored_file_task = {check_file, .restarts = true};

static bool load_types(struct check *check, const struct stored_file *file, bsb_names *types)
{
    struct json configuration;
    *types = (bsb_names){0};
    if (file->info.size > BSB_MAX_CONFIG_BYTES)
        return fail(BSB_ELIMIT, "it is over %d MiB", BSB_MAX_CONFIG_BYTES >> 20);
    char *text = pool_array(check->pool, file->info.size + 1, 1);
    if (!text || !blob_read(check->call.h5, &file->blob, 0, file->info.size, text) ||
        !json_parse_object(text, "it", BSB_ECORRUPT, &configuration))
        return false;
    struct json listed = json_member(configuration, "cell_types");
    for (struct json_item item = {0}; json_is(listed, '{') && json_next(listed, &item);) {
        const char *type = json_string(text, item.key);
        if (!type || !names_add(check->pool, types, type))
            return false;
    }
    names_sort(types);
    return true;
}

/* BSB passes over cells of a type that it does not know, but fails on their connections. */
static bool compare_types(struct check *check, const bsb_names *types)
{
    static const char expected[] = "a cell type of the configuration";
    struct call *call = &check->call;
    const bsb_names *placed = members_of(call, &placement_sets);
    for (size_t i = 0; placed && i < placed->count; i++)
        if (!names_contain(types, placed->names[i]) &&
            !check_note(check, "type", member_path(call, &placement_sets, placed->names[i]),
                        expected, say(check, "'%s'", placed->names[i])))
            return false;
    const bsb_names *tags = members_of(call, &connectivity_sets);
    for (size_t i = 0; tags && i < tags->count; i++) {
        const struct connectivity *set = connectivity_get(call, tags->names[i]);
        for (enum end end = END_PRE; set && end <= END_POST; end++)
            if (!names_contain(types, set->types[end]) &&
                !check_fault(check, "type", say(check, "%s@%s", set->path, end ? "post" : "pre"),
                             expected, say(check, "'%s'", set->types[end])))
                return false;
    }
    return true;
}

static bool check_configuration(struct check *check)
{
    static const char expected[] = "one active configuration";
    bsb_names active;
    bsb_names types;
    if (!files_find_active(&check->call, &active))
        return check_is_damage(check);
    if (active.count == 0)
        return holds_only_morphologies(h5_file(check->call.h5)) ||
               check_note(check, "configuration", check->path, expected, "none");
    if (active.count > 1)
        return check_fault(check, "configuration", check->path, expected,
                           say(check, "%zu: '%s', '%s'%s", active.count, active.names[0],
                               active.names[1], active.count > 2 ? " and more" : ""));
    const struct stored_file *file = file_get(&check->call, active.names[0]);
    return file && (load_types(check, file, &types)
                        ? compare_types(check, &types)
                        : check_blame(check, "configuration", file->path, "a JSON object"));
}

const struct task configuration_task = {.run = check_configuration};
