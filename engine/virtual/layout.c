/* The layout of an HDF5 file whose large datasets are never written. HDF5 allocates them at once,
 * in one piece, and is told not to fill them. So the work is the same for any number of rows. */
#include "base/names.h"
#include "base/pool.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "virtual/ledger.h"

#include <stdlib.h>
#include <string.h>

/* A reader that opens the file then touches no page with rows, which might be costly to make. */
enum { PAGE_BYTES = 4096, METADATA_BLOCK_BYTES = 4 * PAGE_BYTES };
#define MAX_FILE_BYTES (UINT64_C(1) << 60)

/* Where an open dataset lies. */
struct hole {
    uint64_t address, size;
    size_t item;
};

struct draft {
    hid_t file, links, groups;
    struct hole *holes;
    size_t hole_count;
    uint64_t room;
};

static hid_t type_of(bsb_element element)
{
    const hid_t types[] = {[BSB_INT8] = H5T_NATIVE_INT8,     [BSB_INT32] = H5T_NATIVE_INT32,
                           [BSB_INT64] = H5T_NATIVE_INT64,   [BSB_UINT32] = H5T_NATIVE_UINT32,
                           [BSB_UINT64] = H5T_NATIVE_UINT64, [BSB_FLOAT32] = H5T_NATIVE_FLOAT,
                           [BSB_FLOAT64] = H5T_NATIVE_DOUBLE};
    return element == BSB_TEXT ? text_type() : H5Tcopy(types[element]);
}

/* HDF5 would make them as well, but with the time of day in them. */
static bool require_groups(const struct draft *draft, const char *item_path)
{
    POOL_AUTO char *path = pool_text(NULL, item_path);
    for (char *slash = path; slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (H5Lexists(draft->file, path, H5P_DEFAULT) > 0)
            continue;
        HID_AUTO hid_t group =
            H5Gcreate2(draft->file, path, draft->links, draft->groups, H5P_DEFAULT);
        if (group < 0)
            return fail_h5("cannot create the group %s", path);
    }
    return path != NULL;
}

static bool add_attribute(const struct draft *draft, const bsb_virtual_item *item, hid_t type,
                          hid_t space)
{
    HID_AUTO hid_t attribute = H5Acreate_by_name(draft->file, item->path, item->name, type, space,
                                                 H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    return (attribute >= 0 && H5Awrite(attribute, type, item->values) >= 0) ||
           fail_h5("cannot create the attribute %s of %s", item->name, item->path);
}

static bool add_choice(const struct draft *draft, const bsb_virtual_item *item)
{
    const bsb_choice *choice = item->values;
    if (!names_check(&choice->members, "a member of a choice"))
        return false;
    if (choice->chosen >= choice->members.count || choice->members.count > UINT8_MAX)
        return fail(BSB_EINVAL, "the choice %s has too few or too many members", item->name);
    HID_AUTO hid_t type = H5Tenum_create(H5T_NATIVE_UINT8);
    for (size_t i = 0; i < choice->members.count; i++)
        if (H5Tenum_insert(type, choice->members.names[i], &(uint8_t){(uint8_t)i}) < 0)
            return fail_h5("cannot make the choice %s", item->name);
    HID_AUTO hid_t space = H5Screate(H5S_SCALAR);
    bsb_virtual_item attribute = *item;
    attribute.values = &choice->chosen;
    return add_attribute(draft, &attribute, type, space);
}

static bool add_dataset(struct draft *draft, const bsb_virtual_item *item, size_t index, hid_t type,
                        hid_t space)
{
    HID_AUTO hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    if (item->kind == BSB_VIRTUAL_OPEN) {
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    }
    if (item->kind == BSB_VIRTUAL_CONSTANT && H5Pset_fill_value(creation, type, item->values) < 0)
        return fail_h5("cannot set the value of %s", item->path);
    HID_AUTO hid_t dataset =
        H5Dcreate2(draft->file, item->path, type, space, draft->links, creation, H5P_DEFAULT);
    if (dataset < 0 || (item->kind == BSB_VIRTUAL_STORED &&
                        H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, item->values) < 0))
        return fail_h5("cannot create the dataset %s", item->path);
    uint64_t size = H5Dget_storage_size(dataset);
    if (item->kind == BSB_VIRTUAL_OPEN && size)
        draft->holes[draft->hole_count++] = (struct hole){H5Dget_offset(dataset), size, index};
    return true;
}

static bool check_item(struct draft *draft, const bsb_virtual_item *item)
{
    bool is_named = item->kind >= BSB_VIRTUAL_ATTRIBUTE;
    bool has_values = item->kind != BSB_VIRTUAL_OPEN && item->kind != BSB_VIRTUAL_LINK;
    if (item->size != sizeof *item || (unsigned)item->kind > BSB_VIRTUAL_CHOICE ||
        (unsigned)item->element > BSB_TEXT || item->shape.rank > BSB_MAX_RANK)
        return fail(BSB_EINVAL, "an item has an unknown size, kind, element or rank");
    if (!given(item->path, "a path") || (is_named && !given(item->name, "a name")) ||
        (has_values && !given(item->values, "an item's values")))
        return false;
    if (*item->path != '/')
        return fail(BSB_EINVAL, "the path '%s' does not start at the root", item->path);
    if (item->kind == BSB_VIRTUAL_OPEN && item->element == BSB_TEXT)
        return fail(BSB_EINVAL, "%s is text, which cannot be left open", item->path);
    /* It would be a fill value that points into the file's heap. h5repack copies only the pointer.
     */
    if (item->kind == BSB_VIRTUAL_CONSTANT && item->element == BSB_TEXT)
        return fail(BSB_EINVAL, "%s is text, which cannot be a constant", item->path);
    /* No element takes more than a reference to text does. */
    uint64_t bytes = 16;
    for (unsigned i = 0; i < item->shape.rank; i++)
        if (__builtin_mul_overflow(bytes, item->shape.dims[i], &bytes) || bytes > draft->room)
            return fail(BSB_ELIMIT, "%s is too large for a file", item->path);
    draft->room -= min_u64(bytes, draft->room);
    return true;
}

static bool add_item(struct draft *draft, const bsb_virtual_item *item, size_t index)
{
    if (!check_item(draft, item) || !require_groups(draft, item->path))
        return false;
    if (item->kind == BSB_VIRTUAL_LINK)
        return H5Lcreate_hard(draft->file, item->name, draft->file, item->path, draft->links,
                              H5P_DEFAULT) >= 0 ||
               fail_h5("cannot link %s to %s", item->path, item->name);
    if (item->kind == BSB_VIRTUAL_CHOICE)
        return add_choice(draft, item);
    hsize_t dims[BSB_MAX_RANK];
    for (unsigned i = 0; i < item->shape.rank; i++)
        dims[i] = item->shape.dims[i];
    HID_AUTO hid_t space = H5Screate_simple((int)item->shape.rank, dims, NULL);
    HID_AUTO hid_t type = type_of(item->element);
    return item->kind == BSB_VIRTUAL_ATTRIBUTE ? add_attribute(draft, item, type, space)
                                               : add_dataset(draft, item, index, type, space);
}

static bool write_items(struct ledger *ledger, struct draft *draft, const bsb_virtual_item *items,
                        size_t count)
{
    HID_AUTO hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    HID_AUTO hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    HID_AUTO hid_t links = draft->links = H5Pcreate(H5P_LINK_CREATE);
    HID_AUTO hid_t groups = draft->groups = H5Pcreate(H5P_GROUP_CREATE);
    if (H5Pset_obj_track_times(creation, false) < 0 || H5Pset_obj_track_times(groups, false) < 0 ||
        H5Pset_char_encoding(links, H5T_CSET_UTF8) < 0 ||
        H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18) < 0 ||
        H5Pset_alignment(access, PAGE_BYTES, PAGE_BYTES) < 0 ||
        H5Pset_meta_block_size(access, METADATA_BLOCK_BYTES) < 0)
        return fail_h5("cannot set up HDF5");
    if ((draft->file = ledger_create(ledger, creation, access)) < 0)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_item(draft, &items[i], i);
    /* There is no file that could be damaged, so what HDF5 refuses is a fault of the items. */
    if (!ok && error_current()->status == BSB_ECORRUPT)
        error_current()->status = BSB_EINVAL;
    if (H5Fclose(draft->file) < 0 && ok)
        return fail_h5("cannot end a virtual file");
    return ok && (!ledger->is_incomplete || fail(BSB_ENOMEM, "out of memory"));
}

/* The bytes before each hole, the hole, and so on. */
static bool list_extents(bsb_virtual_layout *layout, const struct ledger *ledger,
                         struct draft *draft)
{
    bsb_virtual_extent *extents = pool_array(layout, 2 * draft->hole_count + 1, sizeof *extents);
    if (!(layout->extents = extents))
        return false;
    qsort(draft->holes, draft->hole_count, sizeof *draft->holes, compare_u64);
    uint64_t offset = 0;
    for (size_t i = 0; i <= draft->hole_count; i++) {
        struct hole hole =
            i < draft->hole_count ? draft->holes[i] : (struct hole){ledger->end, 0, 0};
        if (offset < hole.address) {
            void *bytes = pool_array(layout, hole.address - offset, 1);
            if (!bytes)
                return false;
            extents[layout->count++] =
                (bsb_virtual_extent){offset, hole.address - offset, bytes, 0};
        }
        if (hole.size)
            extents[layout->count++] =
                (bsb_virtual_extent){hole.address, hole.size, NULL, hole.item};
        offset = hole.address + hole.size;
    }
    for (const struct entry *entry = ledger->entries; entry < ledger->entries + ledger->count;
         entry++) {
        const bsb_virtual_extent *extent =
            &extents[find_floor(extents, layout->count, sizeof *extents, entry->address)];
        if (extent->bytes)
            entry_overlay(entry, extent->offset, extent->size, (char *)extent->bytes);
    }
    return true;
}

static bool lay_out(const bsb_virtual_item *items, size_t count, bsb_virtual_layout **layout)
{
    POOL_AUTO struct ledger *ledger = pool_new(NULL, struct ledger);
    bsb_virtual_layout *result = ledger ? pool_new(ledger, bsb_virtual_layout) : NULL;
    struct draft draft = {.holes = result ? pool_raw(ledger, count, sizeof(struct hole)) : NULL,
                          .room = MAX_FILE_BYTES};
    if (!draft.holes)
        return false;
    h5_enter();
    bool ok = write_items(ledger, &draft, items, count);
    h5_leave();
    if (!ok || !list_extents(result, ledger, &draft))
        return false;
    *layout = pool_move(NULL, result);
    return true;
}

bsb_status bsb_virtual_lay_out(const bsb_virtual_item *items, size_t count,
                               bsb_virtual_layout **layout)
{
    if (layout)
        *layout = NULL;
    return error_report(given(layout, "the result pointer") &&
                            (!count || given(items, "the items")) && lay_out(items, count, layout),
                        NULL);
}
