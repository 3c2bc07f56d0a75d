#include "resource/files/files.h"

#include "base/json.h"
#include "base/names.h"
#include "base/sha256.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "resource/common/members.h"

#include <inttypes.h>

enum { HASH_STEP_BYTES = 1 << 20 };

static void take_meta(struct stored_file *file, struct json meta)
{
    struct json source = json_member(meta, "source");
    file->info.active = json_truth(json_member(meta, "active_config"));
    file->info.source = json_is(source, '"') ? json_string(file, source) : NULL;
    json_integer(json_member(meta, "mtime"), &file->info.mtime);
}

static bool load_meta(struct call *call, struct stored_file *file, hid_t dataset)
{
    bsb_file_info *info = &file->info;
    const char *what = call_format(call, "attribute meta of %s", file->path);
    struct json meta;
    if (!what || !attribute_text(file, dataset, "meta", &info->meta))
        return false;
    if (!info->meta)
        info->meta = "{}";
    if (!json_parse_object(info->meta, what, BSB_ECORRUPT, &meta))
        return false;
    take_meta(file, meta);
    return true;
}

/* BSB stores an empty file as one NUL. */
static bool find_size(struct call *call, struct stored_file *file, hid_t dataset)
{
    char only = 1;
    int64_t stated = 0;
    if (file->blob.size == 1 && !(blob_read(call->h5, &file->blob, 0, 1, &only) &&
                                  attribute_integer(dataset, "size", &stated)))
        return false;
    file->info.size = only == '\0' && stated != 1 ? 0 : file->blob.size;
    return true;
}

static bool load(struct call *call, void *item, const char *path, const char *name)
{
    struct stored_file *file = item;
    int64_t mode = -1;
    *file = (struct stored_file){.id = name, .path = path};
    HID_AUTO hid_t dataset = H5Dopen2(h5_file(call->h5), path, H5P_DEFAULT);
    if (dataset < 0)
        return fail_open(h5_file(call->h5), path);
    bool ok = blob_describe(file, call->h5, dataset, &file->blob) &&
              load_meta(call, file, dataset) &&
              attribute_text(file, dataset, "encoding", &file->info.encoding) &&
              attribute_integer(dataset, "mtime", &file->info.mtime) &&
              attribute_integer(dataset, "mode", &mode) && find_size(call, file, dataset);
    file->info.mode = mode < 0 ? -1 : (int32_t)(mode & 07777);
    return ok;
}

const struct stored_file *file_get(struct call *call, const char *id)
{
    return member_get(call, &stored_files, id, sizeof(struct stored_file), load);
}

static bool keep_text(void *owner, const char **text)
{
    return !*text || (*text = pool_text(owner, *text));
}

bool file_note(struct call *call, const char *path, const bsb_file_info *info,
               const struct blob *blob)
{
    struct stored_file *file = pool_new(call->scratch, struct stored_file);
    if (!file)
        return false;
    *file = (struct stored_file){.path = path, .info = *info, .blob = *blob};
    file->info.encoding = *info->encoding ? info->encoding : NULL;
    if (!keep_text(file, &file->path) || !keep_text(file, &file->info.meta) ||
        !keep_text(file, &file->info.encoding))
        return false;
    file->id = file->path + strlen(stored_files.path) + 1;
    take_meta(file, json_of(file->info.meta));
    return catalog_put(call->catalog, CATALOG_OBJECTS, path, strlen(path), file);
}

bool files_find_active(struct call *call, bsb_names *ids)
{
    const bsb_names *all = members_of(call, &stored_files);
    *ids = (bsb_names){0};
    for (size_t i = 0; all && i < all->count; i++) {
        const struct stored_file *file = file_get(call, all->names[i]);
        if (!file && !h5_error_is_unreadable())
            return false;
        if (file && file->info.active && !names_add(call->scratch, ids, file->id))
            return false;
    }
    return all != NULL;
}

char *file_hash(struct call *call, const struct blob *blob, uint64_t size)
{
    POOL_AUTO uint8_t *bytes = pool_raw(NULL, min_u64(size, HASH_STEP_BYTES), 1);
    struct sha256 state = sha256_start();
    char digits[SHA256_TEXT_BYTES];
    for (uint64_t at = 0; bytes && at < size; at += HASH_STEP_BYTES) {
        size_t length = min_u64(size - at, HASH_STEP_BYTES);
        if (!blob_read(call->h5, blob, at, length, bytes))
            return NULL;
        sha256_add(&state, bytes, length);
    }
    return bytes ? call_format(call, "\"%s\"", sha256_finish(&state, digits)) : NULL;
}

bsb_status bsb_file_list(bsb_engine *engine, bsb_handle *handle, bsb_names **ids)
{
    struct call call = CALL_FOR(engine, handle, ids);
    return call_end(&call, call_read(&call) && members_give(&call, &stored_files));
}

bsb_status bsb_file_has(bsb_engine *engine, bsb_handle *handle, const char *id, bool *has)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_read(&call) && member_has(&call, &stored_files, id, has));
}

bsb_status bsb_file_describe(bsb_engine *engine, bsb_handle *handle, const char *id,
                             bsb_file_info **info)
{
    struct call call = CALL_FOR(engine, handle, info);
    const struct stored_file *file = call_read(&call) ? file_get(&call, id) : NULL;
    bsb_file_info *copy = file ? call_result(&call, bsb_file_info) : NULL;
    if (copy)
        *copy = file->info;
    return call_end(&call, copy && keep_text(copy, &copy->meta) && keep_text(copy, &copy->source) &&
                               keep_text(copy, &copy->encoding));
}

static bool read_bytes(struct call *call, const struct stored_file *file, uint64_t offset,
                       size_t size, void *bytes)
{
    if (offset > file->info.size || size > file->info.size - offset)
        return fail(BSB_ERANGE, "%zu bytes from byte %" PRIu64 " are past the end of %s", size,
                    offset, file->path);
    return !size ||
           (given(bytes, "the buffer") && blob_read(call->h5, &file->blob, offset, size, bytes));
}

bsb_status bsb_file_read(bsb_engine *engine, bsb_handle *handle, const char *id, uint64_t offset,
                         size_t size, void *bytes)
{
    struct call call = CALL(engine, handle);
    const struct stored_file *file = call_read(&call) ? file_get(&call, id) : NULL;
    return call_end(&call, file && read_bytes(&call, file, offset, size, bytes));
}

bsb_status bsb_file_locate(bsb_engine *engine, bsb_handle *handle, const char *id, int *fd,
                           uint64_t *offset)
{
    struct call call = CALL(engine, handle);
    const struct stored_file *file = call_read(&call) ? file_get(&call, id) : NULL;
    bool ok = file && given(fd, "the descriptor pointer") && given(offset, "the offset pointer");
    if (ok) {
        bool in_place = !call.owns_handle && !h5_is_writable(call.h5) && !file->blob.bytes &&
                        call.store->journal == JOURNAL_NONE && call.store->hold.file.global;
        *fd = in_place ? call.store->pager->fd : -1;
        *offset = in_place ? file->blob.address : 0;
    }
    return call_end(&call, ok);
}

bsb_status bsb_config_id(bsb_engine *engine, bsb_handle *handle, char **id)
{
    struct call call = CALL_FOR(engine, handle, id);
    bsb_names active;
    bool ok = call_read(&call);
    call_subject(&call, stored_files.path);
    return call_end(&call,
                    ok && files_find_active(&call, &active) &&
                        (active.count ? call_give(&call, (char *)active.names[0])
                                      : fail(BSB_ENOENT, "there is no active configuration")));
}
