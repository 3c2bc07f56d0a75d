/* Finds out whether bytes are text in a Python codec. */
#pragma once

#include "base/io.h"

struct decoder {
    GIConv converter; /* NULL for a codec that iconv does not know, which passes anything */
    GByteArray *rest;
    bool invalid;
};

void decoder_init(struct decoder *decoder, const char *codec);
/* A sink_fn. It fails once the bytes are invalid. */
bool decoder_feed(const char *bytes, size_t size, void *decoder);
/* Whether all the bytes were text. It releases the decoder. */
bool decoder_finish(struct decoder *decoder);
