#include "edit/decoder.h"

#include <string.h>

static GIConv open_converter(const char *name)
{
    GIConv converter = g_iconv_open("UTF-32LE", name);
    return (intptr_t)converter == -1 ? NULL : converter;
}

void decoder_init(struct decoder *decoder, const char *codec)
{
    /* Python's latin-1, utf_8 and utf-8-sig are iconv's latin1 and utf8. */
    g_autofree char *name = g_strdelimit(g_ascii_strdown(codec, -1), "_ /", '-');
    if (g_str_has_suffix(name, "-sig"))
        name[strlen(name) - strlen("-sig")] = '\0';
    g_auto(GStrv) parts = g_strsplit(name, "-", 0);
    g_autofree char *joined = g_strjoinv("", parts);
    GIConv converter = open_converter(name);
    *decoder =
        (struct decoder){converter ? converter : open_converter(joined), g_byte_array_new(), false};
}

bool decoder_feed(const char *bytes, size_t size, void *user)
{
    struct decoder *decoder = user;
    if (!decoder->converter)
        return true;
    g_byte_array_append(decoder->rest, (const uint8_t *)bytes, (unsigned)size);
    char *in = (char *)decoder->rest->data;
    size_t left = decoder->rest->len;
    while (left) {
        char decoded[1 << 14];
        char *out = decoded;
        size_t room = sizeof decoded;
        if (g_iconv(decoder->converter, &in, &left, &out, &room) != (size_t)-1 || errno == E2BIG)
            continue;
        /* EINVAL is a character that goes on in the next piece. */
        decoder->invalid = errno != EINVAL;
        break;
    }
    g_byte_array_remove_range(decoder->rest, 0, decoder->rest->len - (unsigned)left);
    return !decoder->invalid;
}

bool decoder_finish(struct decoder *decoder)
{
    bool whole = !decoder->invalid && !decoder->rest->len;
    if (decoder->converter)
        g_iconv_close(decoder->converter);
    g_byte_array_unref(decoder->rest);
    return whole;
}
