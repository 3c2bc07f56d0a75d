/* A version sums up the object's @etag, which shows what this library has replaced, and the place
 * and length of each of its tables, which show rows that any program has added or removed. It
 * leaves out the counters, so it is the same just before a commit and after it. */
#include "resource/network/version.h"

#include "base/hash.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "resource/common/members.h"
#include "resource/connectivity/plan.h"
#include "resource/files/files.h"
#include "resource/placement/selection.h"

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text) + 1) : hash_number(hash, 0);
}

static bool add_column(struct call *call, const struct selection *all, bsb_column kind,
                       const char *key, uint64_t *hash)
{
    bsb_column_info info;
    if (!selection_describe(call, all, kind, key, &info))
        return false;
    *hash = hash_text(hash_number(*hash, info.fingerprint), key);
    return true;
}

static bool add_cells(struct call *call, const char *type, uint64_t *hash)
{
    const struct selection *all = selection_get(call, &(bsb_cells){.type = type});
    const bsb_names *keys = all ? placement_keys(call, all->set) : NULL;
    const struct label_table *label_table = keys ? placement_labels(call, all->set) : NULL;
    const char *labels = label_table ? labelsets_format(call->scratch, &label_table->sets) : NULL;
    bool ok = labels != NULL;
    *hash = hash_text(*hash, labels);
    for (bsb_column kind = 0; ok && kind < BSB_ADDITIONAL; kind++)
        ok = add_column(call, all, kind, NULL, hash);
    for (size_t i = 0; ok && i < keys->count; i++)
        ok = add_column(call, all, BSB_ADDITIONAL, keys->names[i], hash);
    return ok;
}

static bool add_connections(struct call *call, const char *tag, uint64_t *hash)
{
    const struct connection_plan *plan = connection_plan_get(call, &(bsb_connections){.tag = tag});
    return plan && connection_plan_hash(call, plan, hash);
}

static bool add_table(struct call *call, const char *path, uint64_t *hash)
{
    const struct table *table = path ? table_open(call->h5, path) : NULL;
    if (table)
        *hash =
            hash_bytes(*hash, (uint64_t[]){table->rows, table->first_tile}, sizeof(uint64_t[2]));
    return table != NULL;
}

static bool add_points(struct call *call, const char *name, uint64_t *hash)
{
    return add_table(call, call_format(call, "%s/%s/data", morphologies.path, name), hash) &&
           add_table(call, call_format(call, "%s/%s/graph", morphologies.path, name), hash);
}

static bool add_bytes(struct call *call, const char *id, uint64_t *hash)
{
    const struct stored_file *file = file_get(call, id);
    if (!file)
        return false;
    uint64_t facts[] = {file->info.size, file->blob.address, (uint64_t)file->info.mtime};
    *hash = hash_text(hash_bytes(*hash, facts, sizeof facts), file->info.meta);
    return true;
}

static const struct kind {
    const struct collection *collection;
    bool (*add_content)(struct call *call, const char *name, uint64_t *hash);
} kinds[] = {{&placement_sets, add_cells},
             {&connectivity_sets, add_connections},
             {&morphologies, add_points},
             {&stored_files, add_bytes}};

/* If the path leads into a member, cuts it off there. A member's name can have slashes. */
static const struct kind *find_member(struct call *call, char *path, const char **name)
{
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        size_t length = strlen(kind->collection->path);
        if (strncmp(path, kind->collection->path, length) != 0 || path[length] != '/')
            continue;
        *name = path + length + 1;
        for (char *end = path + length; *end;) {
            end = strchrnul(end + 1, '/');
            char kept = *end;
            *end = '\0';
            if (member_exists(call, kind->collection, *name))
                return kind;
            *end = kept;
        }
    }
    return NULL;
}

/* BSB 8 raises @revision at each change of a set, and so will the commit of a change of ours. */
static bool add_attributes(struct call *call, const char *path, bool is_member, uint64_t *hash)
{
    HID_AUTO hid_t object = H5Oopen(h5_file(call->h5), path, H5P_DEFAULT);
    if (object < 0)
        return fail_open(h5_file(call->h5), path);
    int64_t etag = 0;
    int64_t revision = -1;
    const char *counters = NULL;
    if (!attribute_integer(object, ETAG, &etag) ||
        !attribute_integer(object, "revision", &revision) ||
        (!is_member && !attribute_text(call->scratch, object, "chunks", &counters)))
        return false;
    uint64_t facts[] = {(uint64_t)etag,
                        (uint64_t)revision +
                            (revision >= 0 && catalog_is_marked(call->catalog, path)),
                        H5Iget_type(object) == H5I_DATASET ? H5Dget_storage_size(object) : 0};
    *hash = hash_text(hash_bytes(*hash, facts, sizeof facts), counters);
    return true;
}

static bool take_version(struct call *call, const char *path, const struct kind *kind,
                         const char *name, uint64_t *version)
{
    *version = call->store->state.identity;
    return (add_attributes(call, path, kind, version) &&
            (!kind || kind->add_content(call, name, version))) ||
           h5_error_is_unreadable() || error_current()->status == BSB_ELIMIT ||
           error_current()->status == BSB_ETRUNCATED;
}

bool version_of(struct call *call, const char *given_path, uint64_t *version)
{
    const char *name = NULL;
    char *path = pool_text(call->scratch, given_path);
    const struct kind *kind = path ? find_member(call, path, &name) : NULL;
    if (!path || (h5_is_writable(call->h5) && (!kind || call->changing)))
        return path && take_version(call, path, kind, name, version);
    /* Every file that shows a part of a set asks for the version of all of it. */
    uint64_t *known = catalog_find(call->catalog, CATALOG_FACTS, path, strlen(path));
    if (!known && (known = pool_new(call->scratch, uint64_t)))
        known = take_version(call, path, kind, name, known)
                    ? catalog_put(call->catalog, CATALOG_FACTS, path, strlen(path), known)
                    : NULL;
    if (known)
        *version = *known;
    return known != NULL;
}

bsb_status bsb_object_version(bsb_engine *engine, bsb_handle *handle, const char *path,
                              uint64_t *version)
{
    struct call call = CALL(engine, handle);
    bool ok = call_read(&call) && given(path, "the path") && given(version, "the version pointer");
    if (ok)
        call_subject(&call, path);
    if (ok && strcmp(path, "/") == 0) {
        *version = call.store->version;
        return call_end(&call, true);
    }
    bool is_known = ok && catalog_find(call.catalog, CATALOG_FACTS, path, strlen(path));
    return call_end(&call, ok &&
                               (is_known || link_exists(h5_file(call.h5), path) ||
                                fail(BSB_ENOENT, "there is no object %s", path)) &&
                               version_of(&call, path, version));
}
