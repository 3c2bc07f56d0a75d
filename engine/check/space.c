/* Every object in the file, also those that BSB does not know: where the bytes go, and which links
 * lead elsewhere. Leaked space is what no object accounts for, and the spares. */
#include "check/checker.h"

#include "base/util.h"
#include "h5/free_space.h"
#include "h5/group.h"
#include "inspect/dataset.h"
#include "inspect/walk.h"
#include "resource/common/members.h"

static bool count_headers(struct check *check, const struct node *node)
{
    hid_t file = h5_file(check->call.h5);
#if H5_VERSION_GE(1, 12, 0)
    H5O_native_info_t info;
    herr_t status =
        H5Oget_native_info_by_name(file, node->path, &info, H5O_NATIVE_INFO_ALL, H5P_DEFAULT);
#else
    H5O_info_t info;
    herr_t status =
        h5_get_info(file, node->path, &info, H5O_INFO_HDR | H5O_INFO_META_SIZE, H5P_DEFAULT);
#endif
    if (status < 0)
        return fail_h5("cannot measure %s", node->path);
    check->report->metadata_bytes += info.hdr.space.total + info.meta_size.obj.index_size +
                                     info.meta_size.obj.heap_size + info.meta_size.attr.index_size +
                                     info.meta_size.attr.heap_size;
    return true;
}

static bool count_data(struct check *check, const char *path, hid_t id)
{
    struct dataset *dataset = dataset_describe(check->call.scratch, check->call.h5, path, id);
    if (!dataset)
        return false;
    const bsb_object *object = &dataset->object;
    if (object->form == BSB_FORM_EXTERNAL)
        return check_note(check, "link", path, "data in this file",
                          say(check, "data in %s, which is never read", object->target));
    /* A dataset that is too large to measure is not wrong, and its heap then counts as leaked. */
    if (!dataset_measure(dataset, id) && !check_is_damage(check))
        return false;
    uint64_t data = object->bytes_stored;
    if (object->chunk_dims && !object->filters.count && !dataset->rendered)
        data = min_u64(data, object->bytes_used);
    check->report->data_bytes += data;
    check->report->padding_bytes += object->bytes_stored - data;
    /* Compact data lies in the header. */
    HID_AUTO hid_t creation = H5Dget_create_plist(id);
    if (H5Pget_layout(creation) == H5D_COMPACT)
        check->report->metadata_bytes -= object->bytes_stored - dataset->heap_bytes;
    return true;
}

static bool note_link(struct check *check, const struct node *node)
{
    const char *file;
    const char *target;
    if (node->link != H5L_TYPE_EXTERNAL)
        return true;
    return node_target(check->call.scratch, h5_file(check->call.h5), node, &file, &target) &&
           check_note(check, "link", node->path, "an object in this file",
                      say(check, "a link to %s:%s, which is never followed", file, target));
}

static bool measure_node(struct check *check, const struct node *node)
{
    if (node->link != H5L_TYPE_HARD)
        return note_link(check, node);
    if (node->first)
        return !node_is(node, H5O_TYPE_GROUP) || node->links < 2 ||
               check_note(check, "link", node->path, "one path to each group",
                          say(check, "another link to %s", node->first));
    struct rendering attributes = {.text.owner = check->call.scratch};
    HID_AUTO hid_t object = H5Oopen(h5_file(check->call.h5), node->path, H5P_DEFAULT);
    if (object < 0)
        return fail_open(h5_file(check->call.h5), node->path);
    if (free_space_has_path(node->path))
        return true;
    bool ok = count_headers(check, node) &&
              (!node_is(node, H5O_TYPE_DATASET) || count_data(check, node->path, object)) &&
              attributes_render(&attributes, object, true);
    check->report->metadata_bytes += attributes.heap_bytes;
    return ok;
}

/* Damage, or a writer at work, can make the parts exceed the whole. */
static void settle(struct check *check)
{
    bsb_report *report = check->report;
    struct h5 *h5 = check->call.h5;
    H5F_info2_t info = {0};
    uint64_t user_block = h5->device.pager->superblock.offset;
    H5Fget_info2(h5_file(h5), &info);
    report->metadata_bytes += user_block + info.super.super_size + info.super.super_ext_size +
                              info.sohm.hdr_size + info.sohm.msgs_info.index_size +
                              info.sohm.msgs_info.heap_size;
    uint64_t rest = report->file_bytes = h5->device.pager->size;
    rest -= report->data_bytes = min_u64(report->data_bytes, rest);
    rest -= report->padding_bytes = min_u64(report->padding_bytes, rest);
    rest -= report->metadata_bytes = min_u64(report->metadata_bytes, rest);
    report->leaked_bytes = rest;
}

/* Entering a group and reading it are two steps, so that damage to its attributes does not hide its
 * members. */
static bool measure_next(struct check *check, struct walk *walk)
{
    struct node node;
    hid_t file = h5_file(check->call.h5);
    bool skips;
    if (!check_enter(check, walk_peek(walk), &skips))
        return false;
    if (skips) {
        walk_skip(walk);
        return true;
    }
    if (walk_next(walk, file, &node) && check_enter(check, node.path, &skips) &&
        (skips || measure_node(check, &node)))
        return true;
    struct error cause = *error_current();
    bool known = check_has_blamed(check, node.path) || !link_exists(file, node.path);
    *error_current() = cause;
    return known ? check_is_damage(check)
                 : check_blame(check, "damaged", node.path, "an object that can be read");
}

static bool is_below(const char *path, const struct collection *collection)
{
    size_t length = strlen(collection->path);
    return strncmp(path, collection->path, length) == 0 && path[length] == '/';
}

/* The length of the path of the set or collection that an object belongs to, or 0. */
static size_t owner_length(const char *path)
{
    const char *end = strchr(path + 1, '/');
    size_t top = end ? (size_t)(end - path) : 0;
    if (is_below(path, &placement_sets) || is_below(path, &connectivity_sets))
        return top + 1 + strcspn(path + top + 1, "/");
    return is_below(path, &stored_files) || is_below(path, &morphologies) ? top : 0;
}

static bool check_space(struct check *check)
{
    const bsb_report *report = check->report;
    struct walk *walk = walk_new(check->pool);
    check->total = check->store->state.size;
    while (walk && walk_waiting(walk)) {
        size_t length = owner_length(walk_peek(walk));
        uint64_t *owned =
            length ? map_require(check->sizes, walk_peek(walk), length) : &(uint64_t){0};
        if (!owned || !measure_next(check, walk))
            return false;
        uint64_t bytes =
            report->data_bytes + report->padding_bytes + report->metadata_bytes - check->done;
        *owned += bytes;
        if (!check_tick(check, bytes))
            return false;
    }
    settle(check);
    return walk != NULL;
}

const struct task space_task = {.run = check_space};
