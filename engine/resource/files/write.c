#include "base/hash.h"
#include "base/json.h"
#include "base/names.h"
#include "base/util.h"
#include "disk/io.h"
#include "h5/attribute.h"
#include "h5/free_space.h"
#include "h5/patch.h"
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "resource/files/files.h"
#include "scope/collective.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

enum { STEP_BYTES = 1 << 20, UUID_SIZE = 37 };
/* Up to about this many, an index is slower. Counting them is slow too, so few stores do that. */
enum { FEW_FILES = 1024, STORES_PER_COUNT = 128 };

static const char spill_file[] = "a temporary file beside the network";
/* What is overwritten passes on all others. Releases up to 0.2 wrote `rewrites`. */
static const char *const own_attributes[] = {"meta", "mtime",    "encoding", "mode",
                                             "size", "rewrites", ETAG,       NULL};

/* The attributes that a file is to have: its old ones, with the caller's laid over them. */
static bool merge(struct call *call, const struct stored_file *old,
                  const bsb_file_attributes *given_ones, bsb_file_info *info)
{
    const bsb_file_attributes *change = given_ones ? given_ones : &(bsb_file_attributes){0};
    const char *meta = change->meta ? change->meta : old ? old->info.meta : "{}";
    const char *encoding = change->encoding ? change->encoding : old ? old->info.encoding : NULL;
    struct json json;
    if ((change->meta && !text_check(meta, "the metadata")) ||
        (change->encoding && !text_check(encoding, "the encoding")) ||
        !json_parse_object(meta, "the metadata", BSB_EINVAL, &json))
        return false;
    if (change->has_mode && change->mode & ~07777)
        return fail(BSB_EINVAL, "0%o is not a set of permission bits", (unsigned)change->mode);
    if (change->has_active) {
        meta = json_with(call->scratch, json, "active_config", change->active ? "true" : NULL);
        if (!meta)
            return false;
        json = json_of(meta);
    }
    info->mode = change->has_mode ? change->mode : old ? old->info.mode : -1;
    info->mtime = change->has_mtime ? change->mtime : info->mtime;
    info->active = json_truth(json_member(json, "active_config"));
    info->encoding = pool_text(call->scratch, encoding ? encoding : "");
    const char *mtime = call_format(call, "%" PRId64, info->mtime);
    info->meta = mtime ? json_with(call->scratch, json, "mtime", mtime) : NULL;
    return info->meta && info->encoding;
}

static bool store_attributes(hid_t dataset, const bsb_file_info *info)
{
    return etag_renew(dataset) && attribute_set_text(dataset, "meta", info->meta) &&
           attribute_set_integer(dataset, "mtime", info->mtime) &&
           (*info->encoding ? attribute_set_text(dataset, "encoding", info->encoding)
                            : attribute_remove(dataset, "encoding")) &&
           (info->mode < 0 || attribute_set_integer(dataset, "mode", info->mode));
}

static bool update_attributes(struct call *call, const char *id, const bsb_file_info *info)
{
    const char *path = member_path(call, &stored_files, id);
    if (!path || !change_begin(call) || !touch_member(call->store->touches, path, true))
        return false;
    catalog_drop(call->catalog, path);
    const struct heap_strings *old = heap_strings_find(call->scratch, call->h5, path,
                                                       (const char *[]){"meta", "encoding", NULL});
    HID_AUTO hid_t dataset = H5Dopen2(h5_file(call->h5), path, H5P_DEFAULT);
    if (dataset < 0)
        return fail_open(h5_file(call->h5), path);
    free_space_recycle(call->h5);
    return old && store_attributes(dataset, info) && heap_strings_free(call->h5, old);
}

/* Erases the file's bytes and frees all its space, if there is one. */
static bool remove_file(struct call *call, const char *id)
{
    const char *path = member_path(call, &stored_files, id);
    const struct heap_strings *strings =
        path ? heap_strings_find(call->scratch, call->h5, path, NULL) : NULL;
    free_space_recycle(call->h5);
    return strings && change_begin(call) && blob_erase(call->h5, path) &&
           member_remove(call, &stored_files, id) && heap_strings_free(call->h5, strings);
}

static bool deactivate_others(struct call *call, const char *id)
{
    bsb_names active;
    bool ok = files_find_active(call, &active);
    for (size_t i = 0; ok && i < active.count; i++) {
        if (strcmp(active.names[i], id) == 0)
            continue;
        const struct stored_file *file = file_get(call, active.names[i]);
        bsb_file_info info = {.mtime = file ? file->info.mtime : 0};
        ok = file && merge(call, file, &(bsb_file_attributes){.has_active = true}, &info) &&
             update_attributes(call, active.names[i], &info);
    }
    return ok;
}

static bool fetch(const bsb_content *content, uint64_t offset, size_t size, void *bytes)
{
    error_set(BSB_OK, "the source of the content failed");
    h5_leave();
    bsb_status status = content->source(offset, size, bytes, content->user);
    h5_enter();
    error_current()->status = status;
    return status == BSB_OK;
}

/* Room for a configuration, which has to be in memory to be checked. */
static char *config_buffer(struct call *call, uint64_t size)
{
    if (size <= BSB_MAX_CONFIG_BYTES)
        return pool_array(call->scratch, size + 1, 1);
    error_set(BSB_ELIMIT, "a configuration has at most %d MiB", BSB_MAX_CONFIG_BYTES >> 20);
    return NULL;
}

static bool check_config(const char *bytes, uint64_t size)
{
    return json_check(bytes, size, "the configuration") &&
           (bytes[strspn(bytes, " \t\r\n")] == '{' ||
            fail(BSB_EINVAL, "the configuration is not a JSON object"));
}

static bool take_into(char *bytes, bsb_content *content)
{
    if (!bytes || (content->source && content->size && !fetch(content, 0, content->size, bytes)))
        return false;
    if (content->bytes)
        memcpy(bytes, content->bytes, content->size);
    *content = (bsb_content){content->size, .bytes = bytes};
    return true;
}

static bool take_config(struct call *call, bsb_content *content)
{
    return take_into(config_buffer(call, content->size), content) &&
           check_config(content->bytes, content->size);
}

static bsb_status read_spilled(uint64_t offset, size_t size, void *bytes, void *fd)
{
    return error_report(io_read(*(int *)fd, offset, size, bytes, spill_file), NULL);
}

/* A source may read the very file that it replaces, and may fail, so it is read to its end first.
 */
static bool take_source(struct call *call, bsb_content *content, int *fd)
{
    char *bytes = pool_raw(call->scratch, min_u64(content->size, STEP_BYTES), 1);
    if (content->size <= STEP_BYTES)
        return take_into(bytes, content);
    char *name = call_format(call, "%s-spill-XXXXXX", call->store->hold.path);
    if (!bytes || !name)
        return false;
    if ((*fd = mkostemp(name, O_CLOEXEC)) < 0 || unlink(name) != 0)
        return fail_errno(errno, "cannot create %s", name);
    for (uint64_t at = 0; at < content->size; at += STEP_BYTES) {
        size_t size = min_u64(content->size - at, STEP_BYTES);
        if (!fetch(content, at, size, bytes) || !io_write(*fd, at, size, bytes, spill_file))
            return false;
    }
    *content = (bsb_content){content->size, .source = read_spilled, .user = fd};
    return io_flush(fd, spill_file);
}

static bool write_content(struct call *call, const struct blob *blob, const bsb_content *content)
{
    struct pager *pager = call->store->pager;
    POOL_AUTO char *buffer =
        content->source ? pool_raw(NULL, min_u64(content->size, STEP_BYTES), 1) : NULL;
    if (content->source && !buffer)
        return false;
    if (content->size == 0)
        pager_write(pager, blob->address, 1, "");
    for (uint64_t at = 0; at < content->size; at += STEP_BYTES) {
        size_t size = min_u64(content->size - at, STEP_BYTES);
        if (!pager_is_sound(pager) || (buffer && !fetch(content, at, size, buffer)))
            return false;
        pager_write(pager, blob->address + at, size, buffer ? buffer : (char *)content->bytes + at);
    }
    return true;
}

static bool has_hash(const char *meta)
{
    return json_member(json_of(meta), "content_sha256").start != NULL;
}

/* A group of the oldest kind has all its names in one heap, which every lookup reads and every
 * commit writes. It cannot say that a name is UTF-8, so HDF5 answers such a link by giving the
 * group the index of HDF5 1.8. `path` must be free. */
static bool index_many_files(struct h5 *h5, const char *path)
{
    hid_t file = h5_file(h5);
    H5G_info_t group;
    if (hash_bytes(0, path, strlen(path)) % STORES_PER_COUNT ||
        H5Gget_info_by_name(file, stored_files.path, &group, H5P_DEFAULT) < 0 ||
        group.storage_type != H5G_STORAGE_TYPE_SYMBOL_TABLE || group.nlinks < FEW_FILES ||
        strchr(path + strlen(stored_files.path) + 1, '/'))
        return true;
    HID_AUTO hid_t creation = H5Pcreate(H5P_LINK_CREATE);
    if (H5Pset_char_encoding(creation, H5T_CSET_UTF8) < 0 ||
        H5Lcreate_soft("/", file, path, creation, H5P_DEFAULT) < 0)
        return fail_h5("cannot index %s", stored_files.path);
    return link_delete(h5, file, path);
}

static bool write_file(struct call *call, const char *id, const bsb_content *content,
                       bsb_file_info *info, bool hashed, const struct blob *replaced)
{
    struct blob old = replaced ? *replaced : (struct blob){0};
    const char *path = member_path(call, &stored_files, id);
    if (!path || !member_prepare(call, &stored_files, id))
        return false;
    /* The old file goes first, so that the new one can take its space. */
    HID_AUTO hid_t kept = replaced ? attributes_keep(h5_file(call->h5), path, own_attributes) : 0;
    struct blob blob = {.size = max_u64(content->size, 1)};
    /* The removal takes the empty groups of an id with slashes along. */
    if (kept < 0 ||
        (replaced && !(remove_file(call, id) && member_prepare(call, &stored_files, id))) ||
        !index_many_files(call->h5, path) || !free_space_offer(call->h5, blob.size))
        return false;
    HID_AUTO hid_t dataset = blob_create(call->h5, path, blob.size, &blob);
    if (dataset < 0 || !write_content(call, &blob, content))
        return false;
    call->store->pager->leaves_room |= blob.size > old.size;
    if (old.size && blob.size > old.size)
        free_space_note_growth(call->h5, old.address, blob.address, blob.size);
    if (hashed) {
        const char *hash = file_hash(call, &blob, content->size);
        info->meta =
            hash ? json_with(call->scratch, json_of(info->meta), "content_sha256", hash) : NULL;
    }
    /* The source may have looked at the file while it was incomplete. */
    catalog_drop(call->catalog, path);
    info->size = content->size;
    return info->meta && store_attributes(dataset, info) &&
           (content->size != 1 || attribute_set_integer(dataset, "size", 1)) &&
           attributes_restore(kept, dataset) && file_note(call, path, info, &blob);
}

static bool check_content(const bsb_content *content)
{
    if (!given(content, "the content"))
        return false;
    if (content->size > BSB_MAX_FILE_BYTES)
        return fail(BSB_ELIMIT, "a stored file must be under 2 GiB, and this has %" PRIu64 " bytes",
                    content->size);
    return (content->bytes ? !content->source : content->source || !content->size) ||
           fail(BSB_EINVAL, "the content needs either bytes or a source");
}

/* A random UUID: version 4, variant 1. */
static char *make_id(struct call *call)
{
    uint16_t words[8];
    if (getentropy(words, sizeof words) != 0) {
        error_set_errno(errno, "cannot make an id");
        return NULL;
    }
    return call_format(call, "%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", words[0], words[1], words[2],
                       words[3] >> 4, 0x8000 | words[4] >> 2, words[5], words[6], words[7]);
}

static bool store(struct call *call, const char *id, const bsb_content *given_content,
                  const bsb_file_attributes *attributes)
{
    if (!call_give(call, id ? pool_text(call->scratch, id) : make_id(call)))
        return false;
    id = call->result;
    if (!member_check_new(call, &stored_files, id, true) || !check_content(given_content))
        return false;
    /* A damaged file can be overwritten, and passes nothing on. */
    bool replaces = call->flags & BSB_OVERWRITE && member_exists(call, &stored_files, id);
    const struct stored_file *old = replaces ? file_get(call, id) : NULL;
    if (replaces && !old && error_current()->status != BSB_ECORRUPT)
        return false;
    bsb_content content = *given_content;
    bsb_file_info info = {.mtime = clock_ns(CLOCK_REALTIME) / NS_PER_S};
    if (!merge(call, old, attributes, &info))
        return false;
    bool hashed = has_hash(info.meta) || (old && has_hash(old->info.meta));
    struct blob old_blob = old ? old->blob : (struct blob){0};
    FD_AUTO int spilled = -1;
    return (!info.active || (take_config(call, &content) && deactivate_others(call, id))) &&
           (!replaces || !content.source || take_source(call, &content, &spilled)) &&
           write_file(call, id, &content, &info, hashed, replaces ? &old_blob : NULL);
}

bsb_status bsb_file_store(bsb_engine *engine, bsb_handle *handle, const char *id,
                          const bsb_content *content, const bsb_file_attributes *attributes,
                          unsigned flags, char **stored_id)
{
    struct call call = CALL(engine, handle);
    call.slot = stored_id;
    return call_end(&call, call_write(&call, flags) && store(&call, id, content, attributes));
}

static bool update(struct call *call, const char *id, const bsb_file_attributes *attributes)
{
    const struct stored_file *file = file_get(call, id);
    bsb_file_info info = {.mtime = file ? file->info.mtime : 0};
    if (!file || !merge(call, file, attributes, &info))
        return false;
    if (attributes && attributes->meta && has_hash(info.meta)) {
        const char *hash = file_hash(call, &file->blob, file->info.size);
        if (!hash ||
            !(info.meta = json_with(call->scratch, json_of(info.meta), "content_sha256", hash)))
            return false;
    }
    if (info.active && !file->info.active) {
        char *bytes = config_buffer(call, file->info.size);
        if (!bytes || !blob_read(call->h5, &file->blob, 0, file->info.size, bytes) ||
            !check_config(bytes, file->info.size) || !deactivate_others(call, id))
            return false;
    }
    return update_attributes(call, id, &info);
}

bsb_status bsb_file_update(bsb_engine *engine, bsb_handle *handle, const char *id,
                           const bsb_file_attributes *attributes, unsigned flags)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_write(&call, flags) && update(&call, id, attributes));
}

bsb_status bsb_file_rename(bsb_engine *engine, bsb_handle *handle, const char *id,
                           const char *new_id, unsigned flags)
{
    struct call call = CALL(engine, handle);
    return call_end(
        &call, call_write(&call, flags) && member_check_exists(&call, &stored_files, id) &&
                   member_check_new(&call, &stored_files, new_id, true) &&
                   (strcmp(id, new_id) == 0 || (remove_file(&call, new_id) &&
                                                member_rename(&call, &stored_files, id, new_id))));
}

bsb_status bsb_file_remove(bsb_engine *engine, bsb_handle *handle, const char *id, unsigned flags)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_write(&call, flags) &&
                               member_check_exists(&call, &stored_files, id) &&
                               remove_file(&call, id));
}

/* ---- The active configuration ---- */

static bool store_config(struct call *call, const char *json, const char *meta)
{
    bsb_names active;
    call_subject(call, stored_files.path);
    if (!given(json, "the configuration") || !check_config(json, strlen(json)) ||
        !text_check(meta, "the metadata") ||
        !json_parse_object(meta, "the metadata", BSB_EINVAL, &(struct json){0}) ||
        !files_find_active(call, &active))
        return false;
    bsb_content content = {strlen(json), .bytes = json};
    bsb_file_attributes attributes = {meta, "utf-8", .has_active = true, .active = true};
    bool ok = config_buffer(call, content.size) != NULL;
    for (size_t i = 0; ok && i < active.count; i++)
        ok = remove_file(call, active.names[i]);
    return ok && store(call, NULL, &content, &attributes);
}

struct request {
    const char *json, *meta;
    unsigned flags;
    char id[UUID_SIZE];
};

static bsb_status store_config_alone(bsb_engine *engine, void *user)
{
    struct request *request = user;
    POOL_AUTO char *id = NULL;
    bsb_status status = bsb_config_store(engine, NULL, request->json, request->meta,
                                         request->flags | BSB_ALONE, &id);
    if (id)
        memcpy(request->id, id, UUID_SIZE);
    return status;
}

static bool config_is_there(bsb_engine *engine, void *user)
{
    const struct request *request = user;
    bool has;
    return bsb_file_has(engine, NULL, request->id, &has) == BSB_OK && has;
}

bsb_status bsb_config_store(bsb_engine *engine, bsb_handle *handle, const char *json,
                            const char *meta, unsigned flags, char **id)
{
    if (is_collective(engine, flags)) {
        struct request request = {json, meta, .flags = flags};
        bsb_status status = collective_run(engine, handle, store_config_alone, config_is_there,
                                           &request, request.id, sizeof request.id);
        if (id)
            *id = status == BSB_OK ? pool_text(NULL, request.id) : NULL;
        return id && status == BSB_OK ? engine_report(engine, *id) : status;
    }
    struct call call = CALL(engine, handle);
    call.slot = id;
    return call_end(&call,
                    call_write(&call, flags) && store_config(&call, json, meta ? meta : "{}"));
}
