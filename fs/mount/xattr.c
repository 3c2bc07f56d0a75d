/* A stored file's metadata and encoding, as extended attributes. */
#include "edit/stored.h"
#include "format/printers/json.h"
#include "mount/file.h"
#include "mount/staging.h"

#include <sys/xattr.h>

#define META "user.bsb.meta"
#define ENCODING "user.bsb.encoding"

static bool xattr_is_ours(const char *name)
{
    return same(name, META) || same(name, ENCODING);
}

static bool get(struct inode *inode, const char *name, GString *value)
{
    bool meta = same(name, META);
    const struct staged_write *staged = inode->staged;
    const char *text = !staged ? NULL
                       : meta  ? staged->attributes.meta
                               : staged->attributes.encoding;
    AUTO_RESULT bsb_file_info *info = NULL;
    if (!text && staged && staged->inherited)
        text = meta ? staged->inherited->meta : staged->inherited->encoding;
    if (!text && inode->node && inode->node->row->is_stored_file && !inode_is_unstored(inode)) {
        SCOPE(scope);
        if (!scope_read(&scope, inode->mount->view) ||
            !(info = stored_file_describe(&scope, inode->node)))
            return false;
        text = meta ? info->meta : info->encoding;
    }
    if (!text || !*text)
        return answer(ENODATA);
    if (meta)
        json_put_strict(value, text);
    else
        g_string_append(value, text);
    return true;
}

bool xattr_get(struct inode *inode, const char *name, GString *value)
{
    /* The kernel asks for security.capability before every write. */
    if (!xattr_is_ours(name))
        return answer(ENODATA);
    HELD held = inode_lock(inode, false);
    return held && get(inode, name, value);
}

bool xattr_list(struct inode *inode, GString *names)
{
    for (const char *const *name = (const char *const[]){META, ENCODING, NULL}; *name; name++) {
        g_autoptr(GString) value = g_string_new(NULL);
        if (xattr_get(inode, *name, value))
            g_string_append_len(names, *name, (gssize)strlen(*name) + 1);
        else if (!failed_with(ENODATA))
            return false;
    }
    return true;
}

static bool check_value(const char *name, const char *text, size_t size)
{
    if (!g_utf8_validate_len(text, size, NULL))
        return fail(EINVAL, "%s must be UTF-8 text", name);
    return !same(name, META) ||
           (engine_ok(bsb_json_check(text, size)) &&
            (text[strspn(text, " \t\r\n")] == '{' || fail(EINVAL, META " must be a JSON object")));
}

bool xattr_set(struct inode *inode, const char *name, const char *value, size_t size, int flags)
{
    HELD held = inode_lock(inode, true);
    if (!held)
        return false;
    if (!xattr_is_ours(name) ||
        (inode_is_generated(inode) && node_role(inode->node) != ROLE_CONFIG))
        return answer(ENOTSUP);
    g_autoptr(GString) old = g_string_new(NULL);
    bool there = get(inode, name, old);
    /* Editors copy config.json's attributes to the new config.json, which has them already. */
    if (inode_is_generated(inode))
        return (there && value && size == old->len && memcmp(value, old->str, size) == 0) ||
               answer(ENOTSUP);
    if (!there && (!failed_with(ENODATA) || !value || flags & XATTR_REPLACE))
        return false;
    if (there && flags & XATTR_CREATE)
        return fail(EEXIST, "%s is set", name);
    g_autofree char *text = value ? g_strndup(value, size) : g_strdup(same(name, META) ? "{}" : "");
    bsb_file_attributes attributes = {0};
    *(same(name, META) ? &attributes.meta : &attributes.encoding) = text;
    return (!value || check_value(name, text, size)) && inode_set_attributes(inode, &attributes);
}
