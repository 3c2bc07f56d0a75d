/* This works in files with 8-byte addresses and lengths, as every BSB file has. In others, HDF5
 * stores the text anew. */
#include "h5/patch.h"

#include "base/pool.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/group.h"
#include "h5/shortcuts.h"

#include <assert.h>
#include <endian.h>

#define TAG "bsbstore heap reference"

/* Texts are compared in these steps. */
enum { BLOCK_BYTES = 1024 };
enum { MAX_JSON_BYTES = INT32_MAX / 2 };

struct patch {
    struct patch *next;
    struct heap_reference reference;
    size_t offset, size;
    char bytes[];
};

/* A "conversion" that leaves a string as it is on disk, which is a reference to its heap. */
static herr_t keep_reference(hid_t from, hid_t to, H5T_cdata_t *step, size_t count, size_t stride,
                             size_t background_stride, void *values, void *background, hid_t list)
{
    if (step->command != H5T_CONV_INIT)
        return 0;
    char *tag = H5Tget_tag(to);
    bool ours = tag && strcmp(tag, TAG) == 0 && H5Tget_size(from) == H5Tget_size(to);
    H5free_memory(tag);
    step->need_bkg = H5T_BKG_NO;
    return ours ? 0 : -1;
}

static hid_t reference_type(void)
{
    static hid_t type;
    /* HDF5 forgets its identifiers when it shuts down with MPI. */
    if (type > 0 && H5Iget_type(type) == H5I_DATATYPE && H5Tget_class(type) == H5T_OPAQUE)
        return type;
    HID_AUTO hid_t string = text_type();
    type = H5Tcreate(H5T_OPAQUE, sizeof(struct heap_reference));
    H5Tset_tag(type, TAG);
    H5Tregister(H5T_PERS_SOFT, "bsbstore", string, type, keep_reference);
    return type;
}

static bool has_usual_sizes(struct h5 *h5)
{
    if (h5_suits_shortcuts(h5))
        return true;
    HID_AUTO hid_t list = H5Fget_create_plist(h5_file(h5));
    size_t address = 0;
    size_t length = 0;
    return H5Pget_sizes(list, &address, &length) >= 0 && address == 8 && length == 8;
}

/* All zero where there is no string that may be patched. */
static struct heap_reference find_reference(struct h5 *h5, hid_t item, bool attribute)
{
    struct heap_reference reference = {0};
    if (item < 0 || !shortcuts_allowed() || !has_usual_sizes(h5))
        return reference;
    HID_AUTO hid_t type = attribute ? H5Aget_type(item) : H5Dget_type(item);
    HID_AUTO hid_t space = attribute ? H5Aget_space(item) : H5Dget_space(item);
    if (H5Tis_variable_str(type) <= 0 || H5Sget_simple_extent_type(space) != H5S_SCALAR ||
        (attribute
             ? H5Aread(item, reference_type(), &reference)
             : H5Dread(item, reference_type(), H5S_ALL, H5S_ALL, H5P_DEFAULT, &reference)) < 0)
        return (struct heap_reference){0};
    return (struct heap_reference){le32toh(reference.length), le64toh(reference.collection),
                                   le32toh(reference.index)};
}

static char *padded(void *owner, const char *json, size_t length)
{
    char *text = pool_array(owner, length + 1, 1);
    if (text)
        memset(stpcpy(text, json), ' ', length - strlen(json));
    return text;
}

static struct heap_reference find_attribute(struct h5 *h5, hid_t object, const char *name)
{
    HID_AUTO hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    return find_reference(h5, attribute, true);
}

bool patchable_text(void *owner, struct h5 *h5, hid_t object, const char *name,
                    struct stored_text *stored)
{
    *stored = (struct stored_text){.reference = find_attribute(h5, object, name)};
    if (!attribute_text(owner, object, name, &stored->text))
        return false;
    const char *text = stored->text;
    size_t used = stored->length = text ? strlen(text) : 0;
    while (used >= BLOCK_BYTES && text[used - 1] == ' ' &&
           memcmp(text + used - BLOCK_BYTES, text + used - BLOCK_BYTES + 1, BLOCK_BYTES - 1) == 0)
        used -= BLOCK_BYTES;
    while (used && text[used - 1] == ' ')
        used--;
    stored->used = used;
    return true;
}

/* Queues the writing of `length` bytes, and of blanks in the rest of the range. */
static bool add_patch(struct h5 *h5, struct heap_reference reference, struct range range,
                      const char *bytes, size_t length)
{
    struct patch *patch = pool_raw(h5->device.pager, 1, sizeof *patch + range.size);
    if (!patch)
        return false;
    *patch = (struct patch){h5->patches, reference, range.start, range.size};
    memset(mempcpy(patch->bytes, bytes, length), ' ', range.size - length);
    h5->patches = patch;
    return true;
}

static bool has_room(struct heap_reference reference, size_t length)
{
    return length <= min_u64(reference.length, MAX_JSON_BYTES) && reference.length <= INT32_MAX;
}

/* Queues a patch, or gives the text that has to be stored anew in `*fresh`. */
static bool try_patch(struct h5 *h5, struct heap_reference reference, const char *json,
                      char **fresh)
{
    size_t length = strlen(json);
    if (length > MAX_JSON_BYTES)
        return fail(BSB_ELIMIT, "JSON text of %zu bytes is too long", length);
    if (has_room(reference, length))
        return add_patch(h5, reference, (struct range){0, reference.length}, json, length);
    *fresh = padded(NULL, json, reference.length ? length + length / 2 : length);
    return *fresh != NULL;
}

bool patch_attribute(struct h5 *h5, hid_t object, const char *name, const char *json)
{
    POOL_AUTO char *fresh = NULL;
    return try_patch(h5, find_attribute(h5, object, name), json, &fresh) &&
           (!fresh || attribute_set_text(object, name, fresh));
}

/* Leaves out the blocks at either end in which two texts of one length are equal. */
static struct range find_change(const char *old, const char *new, size_t length)
{
    size_t start = 0;
    size_t end = length;
    while (end >= BLOCK_BYTES &&
           memcmp(old + end - BLOCK_BYTES, new + end - BLOCK_BYTES, BLOCK_BYTES) == 0)
        end -= BLOCK_BYTES;
    while (start + BLOCK_BYTES <= end && memcmp(old + start, new + start, BLOCK_BYTES) == 0)
        start += BLOCK_BYTES;
    return (struct range){start, end - start};
}

bool patch_tail(struct h5 *h5, hid_t object, const char *name, struct stored_text *stored,
                size_t kept, const char *tail)
{
    char *text = (char *)stored->text;
    size_t length = strlen(tail);
    if (stored->length != stored->reference.length || !has_room(stored->reference, kept + length)) {
        POOL_AUTO char *json = pool_format(NULL, "%.*s%s", (int)kept, kept ? text : "", tail);
        stored->text = NULL;
        return json && patch_attribute(h5, object, name, json);
    }
    size_t blanks = max_u64(stored->used, kept + length) - kept - length;
    struct range change =
        blanks ? (struct range){0, length + blanks} : find_change(text + kept, tail, length);
    change.start += kept;
    memset(mempcpy(text + kept, tail, length), ' ', blanks);
    stored->used = kept + length;
    return add_patch(h5, stored->reference, change, text + change.start, change.size);
}

bool patch_dataset(struct h5 *h5, hid_t group, const char *name, const char *json)
{
    POOL_AUTO char *fresh = NULL;
    HID_AUTO hid_t type = text_type();
    HID_AUTO hid_t space = H5Screate(H5S_SCALAR);
    bool exists = link_exists(group, name);
    HID_AUTO hid_t dataset =
        exists ? H5Dopen2(group, name, H5P_DEFAULT)
               : H5Dcreate2(group, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    if (dataset < 0)
        return fail_h5("cannot write %s", name);
    return try_patch(h5, find_reference(h5, exists ? dataset : -1, false), json, &fresh) &&
           (!fresh || H5Dwrite(dataset, type, space, H5S_ALL, H5P_DEFAULT, &fresh) >= 0 ||
            fail_h5("cannot write %s", name));
}

bool patch_blank(struct h5 *h5, hid_t dataset)
{
    struct heap_reference reference = find_reference(h5, dataset, false);
    return !reference.length ||
           add_patch(h5, reference, (struct range){0, reference.length}, "", 0);
}

struct heap_strings {
    struct h5 *h5;
    struct heap_reference *references;
    size_t count;
};

/* A string that does not read as its reference says is damaged, and may be another's. */
static herr_t add_string(hid_t object, const char *name, const H5A_info_t *info, void *data)
{
    struct heap_strings *strings = data;
    HID_AUTO hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    struct heap_reference found = find_reference(strings->h5, attribute, true);
    bsb_names text;
    if (found.length && strings_read(strings, attribute, &text) &&
        strlen(text.names[0]) == found.length &&
        pool_reserve(strings, &strings->references, strings->count + 1, sizeof found))
        strings->references[strings->count++] = (struct heap_reference){
            htole32(found.length), htole64(found.collection), htole32(found.index)};
    return 0;
}

struct heap_strings *heap_strings_find(void *owner, struct h5 *h5, const char *path,
                                       const char *const *names)
{
    struct heap_strings *strings = pool_new(owner, struct heap_strings);
    if (!strings || !link_is_only(h5_file(h5), path))
        return strings;
    strings->h5 = h5;
    HID_AUTO hid_t object = H5Oopen(h5_file(h5), path, H5P_DEFAULT);
    if (!names)
        H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_string, strings);
    for (; names && *names; names++)
        add_string(object, *names, NULL, strings);
    return strings;
}

/* HDF5 does free a string that is overwritten in a dataset. So a nameless one takes them over. */
bool heap_strings_free(struct h5 *h5, const struct heap_strings *strings)
{
    if (!strings->count)
        return true;
    assert(h5->state >= FILE_FREEING);
    HID_AUTO hid_t type = text_type();
    HID_AUTO hid_t space = H5Screate_simple(1, &(hsize_t){strings->count}, NULL);
    HID_AUTO hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    HID_AUTO hid_t dataset = H5Dcreate_anon(h5_file(h5), type, space, creation, H5P_DEFAULT);
    haddr_t address = dataset < 0 ? HADDR_UNDEF : H5Dget_offset(dataset);
    if (address == HADDR_UNDEF)
        return fail_h5("cannot free strings");
    pager_write(h5->device.pager, address, strings->count * sizeof *strings->references,
                strings->references);
    POOL_AUTO char **none = pool_array(NULL, strings->count, sizeof *none);
    return none && (H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, none) >= 0 ||
                    fail_h5("cannot free strings"));
}

bool patches_apply(struct h5 *h5)
{
    for (; h5->patches; h5->patches = h5->patches->next) {
        const struct patch *patch = h5->patches;
        uint64_t place;
        if (!heap_locate(h5->device.pager, patch->reference, &place))
            return false;
        pager_write(h5->device.pager, place + patch->offset, patch->size, patch->bytes);
    }
    return true;
}
