/* config.json. */
#include "edit/config.h"

#include "edit/importer.h"
#include "format/readers/json.h"
#include "view/content.h"

static const char *without_mark(const GString *text)
{
    return text->str + mark_length(text->str);
}

static bool fail_at(const GString *text, const char *place, const char *what, const char *cause)
{
    uint64_t line = 1;
    for (const char *at = text->str; at < place; at++)
        line += *at == '\n';
    return fail(EINVAL, "the %s is %s", what, cause) || fail_at_line(line);
}

/* A shell ignores a failed close, so what cannot become an object fails the write. */
bool json_feed(struct import *import, const char *what, const char *bytes, size_t size)
{
    GString *text = import->text;
    bool begun = text->len > 4096;
    if (text->len + size > BSB_MAX_CONFIG_BYTES)
        return fail(EFBIG, "the %s has at most %d MiB", what, BSB_MAX_CONFIG_BYTES >> 20);
    g_string_append_len(text, bytes, (gssize)size);
    const char *nul = memchr(text->str + text->len - size, '\0', size);
    if (nul)
        return fail_at(text, nul, what, "not UTF-8 text; save it as UTF-8");
    if (begun || g_str_has_prefix(BYTE_ORDER_MARK, text->str))
        return true;
    const char *first = without_mark(text);
    first += strspn(first, " \t\r\n");
    return !*first || *first == '{' || fail_at(text, first, what, "not a JSON object");
}

/* Once its first brace is closed, no further text can make it right. */
bool json_find_end(struct import *import, uint64_t first, struct suspect *suspect)
{
    struct json_scan *scan = &import->json;
    for (; scan->done < import->text->len; scan->done++) {
        char next = import->text->str[scan->done];
        if (scan->in_string) {
            scan->in_string = scan->escapes || next != '"';
            scan->escapes = !scan->escapes && next == '\\';
            continue;
        }
        scan->in_string = next == '"';
        scan->depth += (next == '{') - (next == '}');
        suspect->sort |= next == '}' && !scan->depth;
    }
    return true;
}

static bool feed(const char *bytes, size_t size, void *import)
{
    return json_feed(import, "configuration", bytes, size);
}

static bool store(struct import *import, struct scope *scope)
{
    const char *text = without_mark(import->text);
    AUTO_RESULT char *id = NULL;
    if (!ASK(scope, bsb_config_id, &id))
        return failed_with(ENOENT) && ASK(scope, bsb_config_store, text, NULL, 0, NULL);
    return ASK(scope, bsb_file_store, id, &(bsb_content){strlen(text), .bytes = text},
               &(bsb_file_attributes){.encoding = "utf-8"}, BSB_OVERWRITE, NULL);
}

const struct importer config_importer = {
    .find_suspect = json_find_end, .feed = feed, .store = store};

bool config_read(struct scope *scope, char **text)
{
    AUTO_RESULT char *id = NULL;
    AUTO_RESULT bsb_file_info *info = NULL;
    *text = NULL;
    if (!ASK(scope, bsb_config_id, &id))
        return failed_with(ENOENT);
    *text = ASK(scope, bsb_file_describe, id, &info) ? allocate(info->size + 1, 1) : NULL;
    return *text && ASK(scope, bsb_file_read, id, 0, info->size, *text);
}

bool config_peek(struct scope *scope, cJSON **config)
{
    g_autofree char *text = NULL;
    bool ok = config_read(scope, &text);
    *config = ok && text ? json_read(text) : NULL;
    return ok;
}
