#include "base/names.h"

#include "base/character.h"
#include "base/error.h"
#include "base/pool.h"

#include <stdlib.h>
#include <string.h>

bool names_add(void *owner, bsb_names *list, const char *name)
{
    const char *copy = pool_text(owner, name);
    if (!copy || !pool_reserve(owner, &list->names, list->count + 1, sizeof *list->names))
        return false;
    ((const char **)list->names)[list->count++] = copy;
    return true;
}

bool names_copy(void *owner, const bsb_names *from, bsb_names *to)
{
    *to = (bsb_names){0};
    /* An empty list still gets an array: as a filter, NULL means "all". */
    bool ok = pool_reserve(owner, &to->names, from->count, sizeof *to->names);
    for (size_t i = 0; ok && i < from->count; i++)
        ok = names_add(owner, to, from->names[i]);
    return ok;
}

bsb_names *names_clone(void *owner, const bsb_names *from)
{
    bsb_names *list = pool_new(owner, bsb_names);
    return list && names_copy(list, from, list) ? list : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void names_sort(bsb_names *list)
{
    if (list->count < 2)
        return;
    const char **names = (const char **)list->names;
    qsort(names, list->count, sizeof *names, compare_names);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (strcmp(names[i], names[kept - 1]) != 0)
            names[kept++] = names[i];
    list->count = kept;
}

bool names_contain(const bsb_names *sorted, const char *name)
{
    return sorted->count &&
           bsearch(&name, sorted->names, sorted->count, sizeof name, compare_names);
}

const char *utf8_end(const char *text)
{
    for (;;) {
        while (*text && !(*text & 0x80))
            text++;
        uint32_t code;
        size_t size = character_read(text, &code);
        if (!size || !code || is_surrogate(code))
            return text;
        text += size;
    }
}

bool text_check(const char *text, const char *what)
{
    return given(text, what) && (!*utf8_end(text) || fail(BSB_EINVAL, "%s is not UTF-8", what));
}

bool name_check(const char *name, const char *what)
{
    if (!text_check(name, what))
        return false;
    if (strlen(name) > BSB_MAX_NAME_BYTES)
        return fail(BSB_EINVAL, "%s is longer than %d bytes", what, BSB_MAX_NAME_BYTES);
    if (strchr(name, '/'))
        return fail(BSB_EINVAL, "%s '%s' has a slash in it", what, name);
    return (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0) ||
           fail(BSB_EINVAL, "%s cannot be '%s'", what, name);
}

static bool characters_check(const char *text, const char *what)
{
    if (!given(text, what))
        return false;
    for (size_t size = 1; size; text += size)
        size = character_read(text, &(uint32_t){0});
    return !*text || fail(BSB_EINVAL, "%s is not UTF-8", what);
}

bool names_check(const bsb_names *list, const char *what)
{
    bool ok = !list->count || given(list->names, what);
    for (size_t i = 0; ok && i < list->count; i++)
        ok = characters_check(list->names[i], what);
    return ok;
}
