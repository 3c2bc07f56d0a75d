/* A file that takes another's place inherits its metadata and its active flag. */
#include "edit/stored.h"

#include "edit/folders.h"
#include "format/printers/json.h"
#include "format/readers/json.h"

enum { PIECE_BYTES = 1 << 16 };

bsb_file_info *stored_file_describe(struct scope *scope, const struct node *node)
{
    AUTO_RESULT char *active = NULL;
    const char *id = node_file_id(scope, node, &active);
    bsb_file_info *info = NULL;
    return id && ASK(scope, bsb_file_describe, id, &info) ? info : NULL;
}

/* `*inherited` is NULL if there is no such file, or if it is damaged. */
static bool find_stored(struct scope *scope, const struct node *node,
                        struct inherited_metadata **inherited)
{
    AUTO_RESULT bsb_file_info *info = stored_file_describe(scope, node);
    *inherited = info ? inherited_new(info->meta, info->encoding, info->active) : NULL;
    return info || failed_with(ENOENT) || failed_on_damage();
}

static bool has_own_meta(const struct inherited_metadata *file)
{
    g_autoptr(cJSON) meta = json_read(file->meta);
    for (const cJSON *item = meta ? meta->child : NULL; item; item = item->next)
        if (!same(item->string, "mtime") && !same(item->string, "content_sha256"))
            return true;
    return false;
}

static void leave(struct view *view, const struct node *node, struct inherited_metadata *file)
{
    inherited_leave(view, node->path, file && (file->encoding || has_own_meta(file)) ? file : NULL);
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
    SCOPE(scope);
    const struct content *stored = bytes->stored;
    return (!part || (scope_read(&scope, stored->view) &&
                      ASK(&scope, bsb_file_read, stored->node->object, offset, part, out))) &&
           io_read(bytes->fd, bytes->start + offset + part - seam, size - part, out + part);
}

/* Python's utf_8, utf-8-sig, utf-16-le and latin-1 are iconv's utf-8, utf-16le and latin1. */
static char *iconv_name(const char *codec)
{
    g_autoptr(GRegex) extra = g_regex_new("-sig$|-(?=[lb]e$)|(?<=latin)-", 0, 0, NULL);
    g_autofree char *name = g_strdelimit(g_ascii_strdown(codec, -1), "_ /", '-');
    return g_regex_replace_literal(extra, name, -1, 0, "", 0, NULL);
}

/* A codec that iconv does not know passes anything. */
static bool decodes(const struct joined *bytes, const char *codec, bool *valid)
{
    g_autofree char *name = iconv_name(codec);
    GIConv converter = g_iconv_open("UTF-32LE", name);
    if ((intptr_t)converter == -1)
        return true;
    g_autofree char *piece = g_malloc(5 * (size_t)PIECE_BYTES);
    bool ok = true;
    for (uint64_t at = 0; ok && *valid && at < joined_size(bytes);) {
        char *in = piece;
        char *out = piece + PIECE_BYTES;
        size_t left = MIN(joined_size(bytes) - at, PIECE_BYTES);
        /* The next piece starts with the character that this one stops at. */
        if ((ok = joined_read(bytes, at, left, piece)))
            g_iconv(converter, &in, &left, &out, &(size_t){4 * (size_t)PIECE_BYTES});
        *valid = in > piece;
        at += (uint64_t)(in - piece);
    }
    g_iconv_close(converter);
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
static bool settle_meta(struct scope *scope, const struct inherited_metadata *old,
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
    attributes->has_active = ASK(scope, bsb_config_id, &id);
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
    SCOPE(scope);
    g_autoptr(InheritedMetadata) old = NULL;
    if (!stored_check_size(save->size) || !scope_write(&scope, view) ||
        !folders_prepare(&scope, node) || !find_stored(&scope, node, &old) ||
        (save->base && !content_check_base(save->base, node)))
        return false;
    if (old && save->must_be_new)
        return fail(EEXIST, "another program has made the file meanwhile");
    g_autoptr(Content) before = save->appends ? content_get(view, node) : NULL;
    if (save->appends && !before && !failed_with(ENOENT))
        return false;
    struct joined bytes = {before, save->fd, save->tail, save->size - save->tail};
    const struct inherited_metadata *inherited = old ? old : save->inherited;
    bsb_file_attributes attributes = save->attributes;
    return stored_check_size(joined_size(&bytes)) && settle_meta(&scope, inherited, &attributes) &&
           settle_encoding(&bytes, inherited ? inherited->encoding : NULL, &attributes) &&
           ASK(&scope, bsb_file_store, node->object,
               &(bsb_content){joined_size(&bytes), .source = read_joined, .user = &bytes},
               &attributes, BSB_OVERWRITE, NULL) &&
           content_commit(&scope, node, stored);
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
    SCOPE(scope);
    g_autoptr(InheritedMetadata) old = NULL;
    return scope_write(&scope, view) && find_stored(&scope, node, &old) &&
           check_known(known, node, &stored) &&
           (!attributes.meta || settle_meta(&scope, old, &attributes)) &&
           settle_stored_encoding(view, node, NULL, &attributes) &&
           ASK(&scope, bsb_file_update, node->object, &attributes, 0) &&
           content_commit(&scope, node, stored);
}

/* A file that has metadata of its own is being moved, and keeps them. */
static bool inherit(struct scope *scope, const struct node *node,
                    const struct inherited_metadata *own,
                    const struct inherited_metadata *inherited)
{
    bool saved_over = !has_own_meta(own);
    bsb_file_attributes attributes = {.meta = saved_over ? inherited->meta : NULL,
                                      .has_active = inherited->active,
                                      .active = true};
    return settle_stored_encoding(scope->view, node,
                                  saved_over && !own->encoding ? inherited->encoding : NULL,
                                  &attributes) &&
           ASK(scope, bsb_file_update, node->object, &attributes, 0);
}

bool stored_rename(struct view *view, const struct node *from, const struct node *to, bool replace,
                   const struct content *known, struct content **stored)
{
    SCOPE(scope);
    g_autoptr(InheritedMetadata) own = NULL;
    g_autoptr(InheritedMetadata) old = NULL;
    if (!scope_write(&scope, view) || !folders_prepare(&scope, to) ||
        !find_stored(&scope, from, &own) || !find_stored(&scope, to, &old) ||
        !check_known(known, from, &stored))
        return false;
    if (!old)
        old = inherited_find(view, to->path);
    if (!ASK(&scope, bsb_file_rename, from->object, to->object, replace ? BSB_OVERWRITE : 0) ||
        (own && old && !inherit(&scope, to, own, old)) ||
        !content_commit(&scope, to, own ? stored : NULL))
        return false;
    leave(view, from, own);
    return true;
}

bool stored_remove(struct view *view, const struct node *node)
{
    SCOPE(scope);
    g_autoptr(InheritedMetadata) own = NULL;
    if (!scope_write(&scope, view) || !find_stored(&scope, node, &own) ||
        !ASK(&scope, bsb_file_remove, node->object, 0) || !scope_commit(&scope))
        return false;
    leave(view, node, own);
    return true;
}
