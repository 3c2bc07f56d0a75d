/* SHA-256, as in FIPS 180-4. GLib's would end the process when memory runs out. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SHA256_BLOCK_BYTES = 64, SHA256_TEXT_BYTES = 65 };

struct sha256 {
    uint32_t state[8];
    uint64_t length;
    uint8_t pending[SHA256_BLOCK_BYTES];
};

struct sha256 sha256_start(void);
void sha256_add(struct sha256 *hash, const void *bytes, size_t size);
/* Ends the hash, and returns `text` with its lowercase hexadecimal digits. */
char *sha256_finish(struct sha256 *hash, char text[SHA256_TEXT_BYTES]);
