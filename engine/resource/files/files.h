/* A stored file as the catalog knows it. */
#pragma once

#include "h5/blob.h"
#include "scope/call.h"

struct stored_file {
    const char *id, *path;
    bsb_file_info info;
    struct blob blob;
};

const struct stored_file *file_get(struct call *call, const char *id);
/* Spares file_get the reading of a file that has just been written. */
bool file_note(struct call *call, const char *path, const bsb_file_info *info,
               const struct blob *blob);

/* The ids of the files that say they are the active configuration. Damaged ones are passed over. */
bool files_find_active(struct call *call, bsb_names *ids);

/* The JSON string of the content's SHA-256, as BSB 8 keeps it in `content_sha256`. */
char *file_hash(struct call *call, const struct blob *blob, uint64_t size);
