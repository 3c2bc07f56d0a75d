/* HDF5 uses freed space again, but forgets it when it closes the file. So at a commit each free
 * section is given to a dataset, a spare, which a later scope deletes when it needs the room.
 *
 * 1. Only HDF5 decides where anything goes. To it, and to every other program, a spare is a dataset
 *    like any other. So no list in the file can go stale, whoever writes to it or copies it.
 * 2. Nothing reads a spare's bytes. So the pager may overwrite those of the last commit's spares
 *    without a journal, and give those of the new ones back to the disk once they are committed.
 * 3. Spares are made only at the commit, so each one that a scope finds is the last commit's.
 * 4. A spare is named ADDRESS-SIZE. The name serves to choose one. The pager hears only of a range
 *    on which the name and HDF5 agree. */
#include "h5/free_space.h"

#include "base/pool.h"
#include "base/util.h"
#include "disk/journal.h"
#include "h5/group.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* A smaller section is not worth a spare's header. */
    MIN_SPARE_BYTES = 160,
    /* Nor is a smaller one worth the group, if there is none yet. */
    MIN_FIRST_SPARE_BYTES = 512,
    /* What the headers of a spare and of the group can put between two free sections. */
    GAP_BYTES = 512,
    /* A stored file's header, and a heap for its strings. */
    OVERHEAD_BYTES = 4096 + 512,
    NAME_BYTES = 48,
};

bool free_space_has_path(const char *path)
{
    size_t length = strlen(SPARE_GROUP);
    return strncmp(path, SPARE_GROUP, length) == 0 && (!path[length] || path[length] == '/');
}

void free_space_recycle(struct h5 *h5)
{
    h5_move_to(h5, FILE_RECYCLING);
}

/* A file can be made to remember its free space, or to hand it out in pages. BSB does neither. */
static bool forgets_free_space(struct h5 *h5)
{
    if (h5_suits_shortcuts(h5))
        return true;
    HID_AUTO hid_t list = H5Fget_create_plist(h5_file(h5));
    H5F_fspace_strategy_t strategy;
    hbool_t persists;
    return H5Pget_file_space_strategy(list, &strategy, &persists, &(hsize_t){0}) >= 0 &&
           strategy == H5F_FSPACE_STRATEGY_FSM_AGGR && !persists;
}

/* The free sections that a dataset's bytes can go to. */
static bool list_free(void *owner, struct h5 *h5, struct ranges *sections)
{
    H5F_mem_t type = device_has_one_free_list(&h5->device) ? H5FD_MEM_SUPER : H5FD_MEM_DRAW;
    ssize_t count = H5Fget_free_sections(h5_file(h5), type, 0, NULL);
    POOL_AUTO H5F_sect_info_t *found =
        pool_array(NULL, count > 0 ? (size_t)count : 1, sizeof *found);
    if (!found)
        return false;
    if (count < 0 ||
        (count && H5Fget_free_sections(h5_file(h5), type, (size_t)count, found) != count))
        return fail_h5("cannot list the free space");
    sections->count = 0;
    uint64_t base = h5->device.pager->superblock.offset;
    for (ssize_t i = 0; i < count; i++)
        if (!ranges_add(owner, sections, (struct range){base + found[i].addr, found[i].size}))
            return false;
    return true;
}

static const struct range *smallest_that_holds(const struct ranges *ranges, uint64_t size)
{
    const struct range *best = NULL;
    for (size_t i = 0; i < ranges->count; i++)
        if (ranges->items[i].size >= size && (!best || ranges->items[i].size < best->size))
            best = &ranges->items[i];
    return best;
}

static void name_spare(struct range range, char path[sizeof SPARE_GROUP + NAME_BYTES])
{
    snprintf(path, sizeof SPARE_GROUP + NAME_BYTES, SPARE_GROUP "/%" PRIu64 "-%" PRIu64,
             range.start, range.size);
}

/* ---- Giving spares to HDF5 ---- */

/* What has another kind of name is not ours, and stays. `spares` is a pool block. */
static bool read_spares(void *owner, struct h5 *h5, struct ranges *spares)
{
    bsb_names names;
    bool ok = group_list(owner, h5_file(h5), SPARE_GROUP, &names);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *dash;
        char path[sizeof SPARE_GROUP + NAME_BYTES];
        struct range range = {.start = strtoull(names.names[i], &dash, 10)};
        range.size = *dash ? strtoull(dash + 1, NULL, 10) : 0;
        name_spare(range, path);
        if (range.size && strcmp(path + sizeof SPARE_GROUP, names.names[i]) == 0)
            ok = ranges_add(spares, spares, range);
    }
    return ok;
}

/* Fills `h5->spares`, unless an earlier call has. */
static bool list_spares(void *owner, struct h5 *h5)
{
    if (!h5->spares && !(h5->spares = pool_new(h5->device.pager, struct ranges)))
        return false;
    struct ranges *spares = h5->spares;
    size_t left = 0;
    for (size_t i = 0; i < spares->count; i++)
        if (spares->items[i].size)
            spares->items[left++] = spares->items[i];
    spares->count = left;
    return left || read_spares(owner, h5, spares);
}

static bool is_sole_owner(struct h5 *h5, const char *path, struct range range)
{
    if (!link_is_only(h5_file(h5), path))
        return false;
    HID_AUTO hid_t dataset = H5Dopen2(h5_file(h5), path, H5P_DEFAULT);
    return dataset >= 0 && H5Dget_offset(dataset) == range.start &&
           H5Dget_storage_size(dataset) == range.size;
}

bool free_space_erase(struct h5 *h5)
{
    POOL_AUTO struct ranges *spares = pool_new(NULL, struct ranges);
    if (!spares)
        return false;
    /* Damage here must not keep a repair out. */
    if (link_exists(h5_file(h5), SPARE_GROUP) && !read_spares(spares, h5, spares) &&
        error_current()->status != BSB_ECORRUPT)
        return false;
    for (size_t i = 0; i < spares->count; i++) {
        char path[sizeof SPARE_GROUP + NAME_BYTES];
        name_spare(spares->items[i], path);
        if (is_sole_owner(h5, path, spares->items[i]) &&
            !pager_note_vacant(h5->device.pager, spares->items[i]))
            return false;
    }
    return pager_is_sound(h5->device.pager) && journal_erase_vacant(h5->device.pager);
}

/* Leaves `*spare` empty. */
static bool release(struct h5 *h5, struct range *spare)
{
    struct range range = *spare;
    char path[sizeof SPARE_GROUP + NAME_BYTES];
    H5G_info_t group;
    name_spare(range, path);
    spare->size = 0;
    free_space_recycle(h5);
    return (!is_sole_owner(h5, path, range) || pager_note_vacant(h5->device.pager, range)) &&
           link_remove(h5, path) &&
           (H5Gget_info_by_name(h5_file(h5), SPARE_GROUP, &group, H5P_DEFAULT) < 0 ||
            group.nlinks || link_remove(h5, SPARE_GROUP));
}

/* The spare's own header may lie between the two. */
static bool is_beside(struct range spare, const struct ranges *sections)
{
    for (size_t i = 0; i < sections->count; i++) {
        struct range section = sections->items[i];
        if (section.start <= spare.start + spare.size + GAP_BYTES &&
            spare.start <= section.start + section.size + GAP_BYTES)
            return true;
    }
    return false;
}

/* So that HDF5 can join them to the free sections beside them, or cut them off the file's end. */
static bool release_neighbours(void *owner, struct h5 *h5)
{
    if (!list_spares(owner, h5))
        return false;
    struct ranges *spares = h5->spares;
    struct ranges sections = {0};
    bool ok = !spares->count || list_free(owner, h5, &sections);
    if (ok && h5->device.end < h5->device.pager->old_end)
        ok = ranges_add(owner, &sections, (struct range){h5->device.end, 0});
    for (size_t i = 0; ok && i < spares->count; i++)
        ok = !is_beside(spares->items[i], &sections) || release(h5, &spares->items[i]);
    return ok;
}

bool free_space_offer(struct h5 *h5, uint64_t size)
{
    if (h5->state == FILE_FREEING)
        free_space_recycle(h5);
    if (!link_exists(h5_file(h5), SPARE_GROUP))
        return true;
    POOL_AUTO void *pool = pool_raw(NULL, 0, 1);
    struct ranges sections = {0};
    if (!pool || !release_neighbours(pool, h5) || !list_free(pool, h5, &sections))
        return false;
    if (smallest_that_holds(&sections, size + OVERHEAD_BYTES))
        return true;
    const struct range *tight = smallest_that_holds(h5->spares, size);
    if (tight && tight->size >= size + OVERHEAD_BYTES)
        return release(h5, (struct range *)tight);
    const struct range *roomy = smallest_that_holds(h5->spares, size + OVERHEAD_BYTES);
    return (!tight || release(h5, (struct range *)tight)) &&
           (!roomy || release(h5, (struct range *)roomy));
}

/* One that had to move gets half its size again, so that it moves ever more seldom. */
void free_space_note_growth(struct h5 *h5, uint64_t old_address, uint64_t address, uint64_t size)
{
    if (address + size + OVERHEAD_BYTES < h5->device.end)
        return;
    bool moved = address > old_address + 2 * (uint64_t)OVERHEAD_BYTES;
    h5->spare_end = moved ? address + size + size / 2 : h5->device.pager->old_end;
}

/* ---- Making spares ---- */

/* It has no name, so closing it frees its space again. */
static hid_t create_spare(struct h5 *h5, uint64_t size)
{
    HID_AUTO hid_t space = H5Screate_simple(1, &(hsize_t){size}, NULL);
    HID_AUTO hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    H5Pset_dset_no_attrs_hint(creation, true);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    hid_t dataset = H5Dcreate_anon(h5_file(h5), H5T_STD_U8LE, space, creation, H5P_DEFAULT);
    if (dataset < 0)
        h5_error("cannot keep the free space");
    return dataset;
}

static bool link_spare(struct h5 *h5, hid_t dataset)
{
    struct range range = {H5Dget_offset(dataset), H5Dget_storage_size(dataset)};
    char path[sizeof SPARE_GROUP + NAME_BYTES];
    name_spare(range, path);
    /* In a copy of the file, an old spare can have this name and lie elsewhere. */
    return link_remove(h5, path) &&
           (H5Olink(dataset, h5_file(h5), path, H5P_DEFAULT, H5P_DEFAULT) >= 0 ||
            fail_h5("cannot create %s", path)) &&
           pager_note_freed(h5->device.pager, range) && ranges_add(h5->spares, h5->spares, range);
}

/* HDF5 takes the smallest section that fits, first for the header and then for the bytes. If the
 * header has taken the start of this section, the second try asks for the rest. */
static bool fill_section(void *owner, struct h5 *h5, struct range section, bool *filled)
{
    uint64_t end = section.start + section.size;
    struct ranges sections = {0};
    *filled = false;
    for (int tries = 0; tries < 2; tries++) {
        HID_AUTO hid_t dataset = create_spare(h5, section.size);
        if (dataset < 0 || !list_free(owner, h5, &sections))
            return false;
        const struct range *rest = NULL;
        for (size_t i = 0; i < sections.count; i++)
            if (sections.items[i].start + sections.items[i].size == end)
                rest = &sections.items[i];
        if (!rest || rest->size == section.size) {
            *filled = true;
            return link_spare(h5, dataset);
        }
        section = *rest;
    }
    return true;
}

static bool require_group(struct h5 *h5)
{
    HID_AUTO hid_t group = group_require(h5_file(h5), SPARE_GROUP);
    return group >= 0;
}

/* The smallest first, so that what the group itself needs comes out of a section that is left. */
static bool fill_sections(void *owner, struct h5 *h5)
{
    struct ranges sections = {0};
    if (!list_free(owner, h5, &sections))
        return false;
    if (smallest_that_holds(&sections, MIN_FIRST_SPARE_BYTES) && !require_group(h5))
        return false;
    bool filled = link_exists(h5_file(h5), SPARE_GROUP);
    for (size_t turns = 2 * sections.count; filled && turns; turns--) {
        if (!list_free(owner, h5, &sections))
            return false;
        const struct range *section = smallest_that_holds(&sections, MIN_SPARE_BYTES);
        filled = section != NULL;
        if (section && !fill_section(owner, h5, *section, &filled))
            return false;
    }
    return true;
}

bool free_space_keep(struct h5 *h5)
{
    if (h5->state != FILE_RECYCLING || !forgets_free_space(h5))
        return true;
    POOL_AUTO void *pool = pool_raw(NULL, 0, 1);
    if (!pool || !release_neighbours(pool, h5) || !fill_sections(pool, h5))
        return false;
    if (h5->spare_end < h5->device.end + OVERHEAD_BYTES)
        return true;
    if (!require_group(h5))
        return false;
    HID_AUTO hid_t room = create_spare(h5, h5->spare_end - h5->device.end);
    return room >= 0 && link_spare(h5, room);
}
