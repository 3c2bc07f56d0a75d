/* A file that takes another's place is its heir, and takes its metadata and its active flag. */
#include "edit/stored.h"

#include "edit/decoder.h"
#include "format/json.h"

/* `*legacy` is NULL if there is no such file, or if it is damaged. */
static bool find_stored(struct visit *visit, const struct node *node, struct legacy **legacy)
{
    AUTO_RESULT bsb_file_info *info = stored_file_describe(visit, node);
    *legacy = info ? legacy_new(info->meta, info->encoding, info->active) : NULL;
    return info || failed_with(ENOENT) || failed_with(EIO);
}

static bool has_own_meta(const struct legacy *file)
{
    g_autoptr(cJSON) meta = json_peek(file->meta);
    for (const cJSON *item = meta ? meta->child : NULL; item; item = item->next)
        if (!same(item->string, "mtime") && !same(item->string, "content_sha256"))
            return true;
    return false;
}

static void leave(struct view *view, const struct node *node, struct legacy *file)
{
    legacy_leave(view, node->path, file && (file->encoding || has_own_meta(file)) ? file : NULL);
}

/* The bytes are those of `fd`, or else those that are stored. */
static bool decodes(struct view *view, const struct node *node, int fd, const char *codec,
                    bool *valid)
{
    struct decoder decoder;
    decoder_init(&decoder, codec);
    g_autoptr(Content) content = fd < 0 ? content_get(view, node) : NULL;
    bool ok = fd >= 0 ? io_drain(fd, 0, decoder_feed, &decoder)
                      : content && content_stream(content, decoder_feed, &decoder);
    ok = ok || decoder.invalid;
    *valid = decoder_finish(&decoder);
    return ok;
}

/* An encoding that is given must fit the bytes. One that is inherited goes if it does not. */
static bool settle_encoding(struct view *view, const struct node *node, int fd,
                            const char *inherited, bsb_file_attributes *attributes)
{
    const char *codec = attributes->encoding ? attributes->encoding : inherited;
    bool valid = true;
    if (codec && *codec && !decodes(view, node, fd, codec, &valid))
        return false;
    if (!valid && attributes->encoding)
        return fail(EINVAL, "the bytes are not text in the encoding '%s'", codec);
    attributes->encoding = valid ? codec : "";
    return true;
}

/* Tools copy metadata through the attribute that shows it. That must not turn NaN into null, nor
 * make a backup the active configuration, unless there is none. */
static bool settle_meta(struct visit *visit, const struct legacy *old,
                        bsb_file_attributes *attributes)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    if (old)
        json_put_strict(shown, old->meta);
    if (old && (!attributes->meta || same(attributes->meta, shown->str)))
        attributes->meta = old->meta;
    attributes->has_active = attributes->active = old && old->active;
    if (attributes->active || !attributes->meta || !strstr(attributes->meta, "active_config"))
        return true;
    AUTO_RESULT char *id = NULL;
    attributes->has_active = ASK(visit, bsb_config_id, &id);
    return attributes->has_active || failed_with(ENOENT);
}

static bool finish(struct visit *visit, const struct node *node, struct content **stored)
{
    g_autoptr(Content) content = stored ? content_get(visit->view, node) : NULL;
    if ((stored && !content) || !visit_commit(visit))
        return false;
    if (stored)
        *stored = g_steal_pointer(&content);
    return true;
}

bool stored_check_size(uint64_t size)
{
    return size <= BSB_MAX_FILE_BYTES || fail(EFBIG, "a stored file must be under 2 GiB");
}

static bsb_status read_staged(uint64_t offset, size_t size, void *bytes, void *fd)
{
    return io_read(*(int *)fd, offset, size, bytes)
               ? BSB_OK
               : bsb_error_set(BSB_EIO, failure_current()->message);
}

static bool join(struct view *view, const struct node *node, const struct save *save, int joined,
                 uint64_t *size)
{
    g_autoptr(Content) content = content_get(view, node);
    if (!content && !failed_with(ENOENT))
        return false;
    *size = (content ? content->size : 0) + save->size - save->tail;
    return stored_check_size(*size) && (!content || content_stream(content, io_sink, &joined)) &&
           io_drain(save->fd, save->tail, io_sink, &joined);
}

bool stored_save(struct view *view, const struct node *node, const struct save *save,
                 struct content **stored)
{
    FD_AUTO int joined = save->appends ? io_stage(view->staging) : -1;
    int fd = save->appends ? joined : save->fd;
    uint64_t size = save->size;
    VISIT(visit);
    g_autoptr(Legacy) old = NULL;
    if (fd < 0 || !stored_check_size(size) || !visit_begin_write(&visit, view) ||
        !find_stored(&visit, node, &old) ||
        (save->appends && !join(view, node, save, joined, &size)) ||
        (save->base && !content_check_base(save->base, node)))
        return false;
    if (old && save->must_be_new)
        return fail(EEXIST, "another program has made the file meanwhile");
    const struct legacy *heritage = old ? old : save->legacy;
    bsb_file_attributes attributes = save->attributes;
    return settle_meta(&visit, heritage, &attributes) &&
           settle_encoding(view, node, fd, heritage ? heritage->encoding : NULL, &attributes) &&
           ASK(&visit, bsb_file_store, node->object,
               &(bsb_content){size, .source = read_staged, .user = &fd}, &attributes, BSB_OVERWRITE,
               NULL) &&
           finish(&visit, node, stored);
}

bool stored_update(struct view *view, const struct node *node, bsb_file_attributes attributes,
                   struct content **stored)
{
    VISIT(visit);
    g_autoptr(Legacy) old = NULL;
    return visit_begin_write(&visit, view) && find_stored(&visit, node, &old) &&
           (!attributes.meta || settle_meta(&visit, old, &attributes)) &&
           settle_encoding(view, node, -1, NULL, &attributes) &&
           ASK(&visit, bsb_file_update, node->object, &attributes, 0) &&
           finish(&visit, node, stored);
}

/* A file that has metadata of its own is being moved, and keeps them. */
static bool inherit(struct visit *visit, const struct node *node, const struct legacy *own,
                    const struct legacy *heritage)
{
    bool saved_over = !has_own_meta(own);
    bsb_file_attributes attributes = {
        .meta = saved_over ? heritage->meta : NULL, .has_active = heritage->active, .active = true};
    return settle_encoding(visit->view, node, -1,
                           saved_over && !own->encoding ? heritage->encoding : NULL, &attributes) &&
           ASK(visit, bsb_file_update, node->object, &attributes, 0);
}

bool stored_rename(struct view *view, const struct node *from, const struct node *to, bool replace,
                   struct content **stored)
{
    VISIT(visit);
    g_autoptr(Legacy) own = NULL;
    g_autoptr(Legacy) old = NULL;
    if (!visit_begin_write(&visit, view) || !find_stored(&visit, from, &own) ||
        !find_stored(&visit, to, &old))
        return false;
    if (!old)
        old = legacy_find(view, to->path);
    if (!ASK(&visit, bsb_file_rename, from->object, to->object, replace ? BSB_OVERWRITE : 0) ||
        (own && old && !inherit(&visit, to, own, old)) || !finish(&visit, to, own ? stored : NULL))
        return false;
    leave(view, from, own);
    return true;
}

bool stored_remove(struct view *view, const struct node *node)
{
    VISIT(visit);
    g_autoptr(Legacy) own = NULL;
    if (!visit_begin_write(&visit, view) || !find_stored(&visit, node, &own) ||
        !ASK(&visit, bsb_file_remove, node->object, 0) || !visit_commit(&visit))
        return false;
    leave(view, node, own);
    return true;
}
