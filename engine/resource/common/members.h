/* What placement sets, connectivity sets, morphologies and stored files have in common: each is a
 * named member of a collection, and what is known of it is in the catalog under its path. */
#pragma once

#include "h5/group.h"
#include "scope/call.h"

extern const struct collection placement_sets, connectivity_sets, morphologies, stored_files;

/* Also names the call's span. NULL if `name` is. */
const char *member_path(struct call *call, const struct collection *collection, const char *name);

/* What the catalog has of a member, which `load` fills in at first. BSB_ENOENT if it is absent. */
typedef bool member_load_fn(struct call *call, void *item, const char *path, const char *name);
void *member_get(struct call *call, const struct collection *collection, const char *name,
                 size_t size, member_load_fn *load);

bool member_exists(struct call *call, const struct collection *collection, const char *name);
bool member_has(struct call *call, const struct collection *collection, const char *name,
                bool *has);
bool member_check_exists(struct call *call, const struct collection *collection, const char *name);
/* BSB_EEXIST if the name is taken, unless the call has BSB_OVERWRITE and may `overwrite`. */
bool member_check_new(struct call *call, const struct collection *collection, const char *name,
                      bool overwrite);

/* Nothing else in the file shows that rows or bytes were replaced by as many others, or that a
 * member was removed and made again. So each such write gives it a new random number. */
#define ETAG "etag"
bool member_etag(struct call *call, const char *path, uint64_t *etag);
bool member_renew_etag(struct call *call, const char *path);
bool etag_renew(hid_t member);

/* Sorted, and valid until the collection changes. */
const bsb_names *members_of(struct call *call, const struct collection *collection);
bool members_give(struct call *call, const struct collection *collection);

/* Comes before a member is made or replaced, and forgets what was known of it. */
bool member_prepare(struct call *call, const struct collection *collection, const char *name);
bool member_remove(struct call *call, const struct collection *collection, const char *name);
bool member_rename(struct call *call, const struct collection *collection, const char *name,
                   const char *new_name);
bool members_clear(struct call *call, const struct collection *collection);
