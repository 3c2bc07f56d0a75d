/* A file that takes another's place is its heir, and takes its metadata and its active flag. */
#include "edit/stored.h"

#include "edit/decoder.h"
#include "format/json.h"

enum { PIECE_BYTES = 1 << 20 };

/* `*legacy` is NULL if there is no such file, or if it is damaged. */
static bool find_stored(struct visit *visit, const struct node *node, struct legacy **legacy)
{
    AUTO_RESULT bsb_file_info *info = stored_file_describe(visit, node);
    *legacy = info ? legacy_new(info->meta, info->encoding, info->active) : NULL;
    return info || failed_with(ENOENT) || failed_on_damage();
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

/* The bytes of a file: those that are stored, those of a staged file, or the one after the other.
 */
struct joined {
    struct content *stored;
    int fd;
    uint64_t start, size; /* of what is taken from `fd` */
};

static uint64_t joined_size(const struct joined *bytes)
{
    return (bytes->stored ? bytes->stored->size : 0) + bytes->size;
}

static bool joined_read(const struct joined *bytes, uint64_t offset, size_t size, char *out)
{
    uint64_t seam = joined_size(bytes) - bytes->size;
    size_t part = offset < seam ? MIN(size, seam - offset) : 0;
    /* Not through content_read, which would check the version at every piece. */
    VISIT(visit);
    struct content *stored = bytes->stored;
    return (!part || (visit_begin(&visit, stored->view) &&
                      stored->source.load(&visit, stored->node, NULL, offset, part, out))) &&
           io_read(bytes->fd, bytes->start + offset + part - seam, size - part, out + part);
}

static bool decodes(const struct joined *bytes, const char *codec, bool *valid)
{
    struct decoder decoder;
    decoder_init(&decoder, codec);
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    bool ok = true;
    for (uint64_t at = 0; ok && !decoder.invalid && at < joined_size(bytes); at += PIECE_BYTES) {
        size_t size = MIN(joined_size(bytes) - at, PIECE_BYTES);
        if ((ok = joined_read(bytes, at, size, piece)))
            decoder_feed(piece, size, &decoder);
    }
    *valid = decoder_finish(&decoder);
    return ok;
}

/* An encoding that is given must fit the bytes. One that is inherited goes if it does not. */
static bool settle_encoding(const struct joined *bytes, const char *inherited,
                            bsb_file_attributes *attributes)
{
    const char *codec = attributes->encoding ? attributes->encoding : inherited;
    bool valid = true;
    if (codec && *codec && !decodes(bytes, codec, &valid))
        return false;
    if (!valid && attributes->encoding)
        return fail(EINVAL, "the bytes are not text in the encoding '%s'", codec);
    attributes->encoding = valid ? codec : "";
    return true;
}

/* The same for a file whose bytes stay. */
static bool settle_stored_encoding(struct view *view, const struct node *node,
                                   const char *inherited, bsb_file_attributes *attributes)
{
    g_autoptr(Content) content = content_get(view, node);
    return content && settle_encoding(&(struct joined){content, .fd = -1}, inherited, attributes);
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

bool stored_check_size(uint64_t size)
{
    return size <= BSB_MAX_FILE_BYTES || fail(EFBIG, "a stored file must be under 2 GiB");
}

static bsb_status read_joined(uint64_t offset, size_t size, void *out, void *bytes)
{
    return joined_read(bytes, offset, size, out)
               ? BSB_OK
               : bsb_error_set(BSB_EIO, failure_current()->message);
}

bool stored_save(struct view *view, const struct node *node, const struct save *save,
                 struct content **stored)
{
    VISIT(visit);
    g_autoptr(Legacy) old = NULL;
    if (!stored_check_size(save->size) || !visit_begin_write(&visit, view) ||
        !find_stored(&visit, node, &old) || (save->base && !content_check_base(save->base, node)))
        return false;
    if (old && save->must_be_new)
        return fail(EEXIST, "another program has made the file meanwhile");
    g_autoptr(Content) before = save->appends ? content_get(view, node) : NULL;
    if (save->appends && !before && !failed_with(ENOENT))
        return false;
    struct joined bytes = {before, save->fd, save->tail, save->size - save->tail};
    const struct legacy *heritage = old ? old : save->legacy;
    bsb_file_attributes attributes = save->attributes;
    return stored_check_size(joined_size(&bytes)) && settle_meta(&visit, heritage, &attributes) &&
           settle_encoding(&bytes, heritage ? heritage->encoding : NULL, &attributes) &&
           ASK(&visit, bsb_file_store, node->object,
               &(bsb_content){joined_size(&bytes), .source = read_joined, .user = &bytes},
               &attributes, BSB_OVERWRITE, NULL) &&
           content_commit(&visit, node, stored);
}

/* Whoever has the file open must not take another program's bytes for a change of attributes. */
static bool check_known(const struct content *known, const struct node *node,
                        struct content ***stored)
{
    if (!known || content_check_base(known, node))
        return true;
    *stored = NULL;
    return failed_with(ESTALE) || failed_on_damage();
}

bool stored_update(struct view *view, const struct node *node, bsb_file_attributes attributes,
                   const struct content *known, struct content **stored)
{
    VISIT(visit);
    g_autoptr(Legacy) old = NULL;
    return visit_begin_write(&visit, view) && find_stored(&visit, node, &old) &&
           check_known(known, node, &stored) &&
           (!attributes.meta || settle_meta(&visit, old, &attributes)) &&
           settle_stored_encoding(view, node, NULL, &attributes) &&
           ASK(&visit, bsb_file_update, node->object, &attributes, 0) &&
           content_commit(&visit, node, stored);
}

/* A file that has metadata of its own is being moved, and keeps them. */
static bool inherit(struct visit *visit, const struct node *node, const struct legacy *own,
                    const struct legacy *heritage)
{
    bool saved_over = !has_own_meta(own);
    bsb_file_attributes attributes = {
        .meta = saved_over ? heritage->meta : NULL, .has_active = heritage->active, .active = true};
    return settle_stored_encoding(visit->view, node,
                                  saved_over && !own->encoding ? heritage->encoding : NULL,
                                  &attributes) &&
           ASK(visit, bsb_file_update, node->object, &attributes, 0);
}

bool stored_rename(struct view *view, const struct node *from, const struct node *to, bool replace,
                   const struct content *known, struct content **stored)
{
    VISIT(visit);
    g_autoptr(Legacy) own = NULL;
    g_autoptr(Legacy) old = NULL;
    if (!visit_begin_write(&visit, view) || !find_stored(&visit, from, &own) ||
        !find_stored(&visit, to, &old) || !check_known(known, from, &stored))
        return false;
    if (!old)
        old = legacy_find(view, to->path);
    if (!ASK(&visit, bsb_file_rename, from->object, to->object, replace ? BSB_OVERWRITE : 0) ||
        (own && old && !inherit(&visit, to, own, old)) ||
        !content_commit(&visit, to, own ? stored : NULL))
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
