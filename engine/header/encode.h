/* Builds bytes for the file. Whoever puts something in must know that it fits. */
#pragma once

#include "header/format.h"

enum { ENCODER_BYTES = 24000 };

struct encoder {
    uint64_t address;
    size_t size;
    size_t header, length; /* where the open header, and the length of its messages, begin */
    size_t message;        /* where the open one begins, or 0 */
    unsigned char bytes[ENCODER_BYTES];
};

void encoder_start(struct encoder *encoder, uint64_t address);
void encoder_store(const struct encoder *encoder, struct file_space space);

void put_bytes(struct encoder *encoder, const void *bytes, size_t size);
void put(struct encoder *encoder, uint64_t number, size_t size);
void put_zeros(struct encoder *encoder, size_t size);
#define PUT_THESE(encoder, literal) put_bytes(encoder, literal, sizeof(literal) - 1)
/* Of all from `start` on. */
void put_checksum(struct encoder *encoder, size_t start);

/* Ends the message before it, if one is open. */
void message_begin(struct encoder *encoder, enum message_kind kind, unsigned flags);
void message_end(struct encoder *encoder);
/* A link info or attribute info message which says that all lie in the header. */
void put_info(struct encoder *encoder, enum message_kind kind, unsigned flags);

/* Past `attribute_limit`, attributes go to a heap. With 0, HDF5's own limit holds. */
void header_begin(struct encoder *encoder, unsigned attribute_limit);
/* Gives the header's address. */
uint64_t header_end(struct encoder *encoder);
