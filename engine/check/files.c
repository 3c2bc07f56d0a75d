/* Each stored file against its hash. */
#include "check/checker.h"

#include "base/json.h"
#include "base/sha256.h"
#include "base/util.h"
#include "resource/common/members.h"
#include "resource/files/files.h"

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
