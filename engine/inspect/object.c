/* The public calls that show the file as it is. */
#include "base/names.h"
#include "base/util.h"
#include "h5/blob.h"
#include "h5/group.h"
#include "inspect/dataset.h"
#include "inspect/walk.h"
#include "scope/call.h"

enum { MAX_DATASETS = 256, WINDOWS = 4 };

/* What a reader has learned. A writer keeps it for one call, as its next may change the file. */
struct inspection {
    struct walk *walk;    /* a finished one, made when the first shared group is met */
    struct map *datasets; /* pointers, by path */
    struct window {
        const struct dataset *dataset;
        struct segment segment;
    } windows[WINDOWS];
    unsigned next_window;
};

static struct inspection *inspection_get(struct call *call)
{
    static const char key[] = "inspection"; /* with its NUL, so it is no path */
    struct inspection *inspection = catalog_find(call->catalog, CATALOG_FACTS, key, sizeof key);
    if (inspection)
        return inspection;
    inspection = pool_new(call->scratch, struct inspection);
    if (!inspection || !(inspection->datasets = map_new(inspection, sizeof(void *))))
        return NULL;
    return h5_is_writable(call->h5)
               ? inspection
               : catalog_put(call->catalog, CATALOG_FACTS, key, sizeof key, inspection);
}

/* A group with several hard links is entered by the first only. That ends cycles, and also the
 * doubling of paths that a chain of shared groups would cause. */
static bool find_first_path(struct call *call, struct inspection *inspection, struct node *node)
{
    if (!node_is(node, H5O_TYPE_GROUP) || node->links < 2)
        return true;
    if (!inspection->walk) {
        struct walk *walk = walk_new(call->scratch);
        while (walk && walk_waiting(walk))
            if (!walk_next(walk, h5_file(call->h5), &(struct node){0}) &&
                error_current()->status == BSB_ENOMEM)
                return false;
        if (!(inspection->walk = pool_move(inspection, walk)))
            return false;
    }
    const char *first = walk_first_path(inspection->walk, node);
    node->first = first && strcmp(first, node->path) != 0 ? first : NULL;
    return true;
}

static bool resolve(struct call *call, struct inspection *inspection, const char *path,
                    struct node *node)
{
    if (!inspection || !given(path, "the path"))
        return false;
    call_subject(call, path);
    if (*path != '/')
        return fail(BSB_EINVAL, "the path '%s' does not begin with a slash", path);
    bool ok = node_get(h5_file(call->h5), "/", node);
    for (const char *rest = path; ok && *(rest += strspn(rest, "/"));) {
        const char *name = pool_span(call->scratch, rest, strcspn(rest, "/"));
        const char *next =
            name ? call_format(call, "%s/%s", node->path[1] ? node->path : "", name) : NULL;
        if (!next)
            return false;
        if (!node_is(node, H5O_TYPE_GROUP) || node->first || strcmp(name, ".") == 0 ||
            !link_exists(h5_file(call->h5), next))
            return fail(BSB_ENOENT, "there is no object %s", path);
        ok = node_get(h5_file(call->h5), next, node) && find_first_path(call, inspection, node);
        rest += strlen(name);
    }
    return ok;
}

static hid_t open_object(struct call *call, const char *path)
{
    hid_t object = H5Oopen(h5_file(call->h5), path, H5P_DEFAULT);
    if (object < 0)
        h5_open_error(h5_file(call->h5), path);
    return object;
}

static void close_window(struct window *window)
{
    pool_free(window->segment.bytes);
    *window = (struct window){0};
}

static const struct dataset *dataset_get(struct call *call, struct inspection *inspection,
                                         const char *path)
{
    struct dataset **slot = map_find_text(inspection->datasets, path);
    if (slot)
        return *slot;
    HID_AUTO hid_t id = open_object(call, path);
    struct dataset *dataset = id < 0 ? NULL : dataset_describe(call->scratch, call->h5, path, id);
    if (!dataset || !dataset_measure(dataset, id))
        return NULL;
    if (map_count(inspection->datasets) >= MAX_DATASETS) {
        map_clear(inspection->datasets);
        for (size_t i = 0; i < WINDOWS; i++)
            close_window(&inspection->windows[i]);
    }
    slot = map_require_text(inspection->datasets, path);
    return slot ? *slot = pool_move(slot, dataset) : NULL;
}

static bool list(struct call *call, const char *path)
{
    struct node node;
    bsb_names *names = call_result(call, bsb_names);
    return names && resolve(call, inspection_get(call), path, &node) &&
           ((node_is(&node, H5O_TYPE_GROUP) && !node.first) ||
            fail(BSB_EINVAL, "%s is not a group", path)) &&
           group_list(names, h5_file(call->h5), node.path, names);
}

bsb_status bsb_object_list(bsb_engine *engine, bsb_handle *handle, const char *path,
                           bsb_names **names)
{
    struct call call = CALL_FOR(engine, handle, names);
    return call_end(&call, call_read(&call) && list(&call, path));
}

static bool copy_description(const bsb_object *from, bsb_object *to)
{
    *to = *from;
    return (!from->target || (to->target = pool_text(to, from->target))) &&
           (to->type = pool_text(to, from->type)) && (to->dtype = pool_text(to, from->dtype)) &&
           (to->dims = pool_copy(to, from->dims, from->rank, sizeof *from->dims)) &&
           (!from->chunk_dims ||
            (to->chunk_dims = pool_copy(to, from->chunk_dims, from->rank, sizeof *from->dims))) &&
           names_copy(to, &from->filters, &to->filters);
}

static bool describe(struct call *call, const char *path)
{
    struct node node;
    struct inspection *inspection = inspection_get(call);
    bsb_object *object = call_result(call, bsb_object);
    if (!object || !resolve(call, inspection, path, &node))
        return false;
    if (node_is(&node, H5O_TYPE_DATASET)) {
        const struct dataset *dataset = dataset_get(call, inspection, node.path);
        return dataset && copy_description(&dataset->object, object);
    }
    if (node_is(&node, H5O_TYPE_GROUP)) {
        object->kind = node.first ? BSB_OBJECT_CYCLE : BSB_OBJECT_GROUP;
        return !node.first || (object->target = pool_text(object, node.first));
    }
    object->kind = node.link == H5L_TYPE_SOFT       ? BSB_OBJECT_SOFT_LINK
                   : node.link == H5L_TYPE_EXTERNAL ? BSB_OBJECT_EXTERNAL_LINK
                                                    : BSB_OBJECT_OTHER;
    const char *file;
    const char *target;
    return object->kind == BSB_OBJECT_OTHER ||
           (node_target(object, h5_file(call->h5), &node, &file, &target) &&
            (object->target = file ? pool_format(object, "%s:%s", file, target) : target));
}

bsb_status bsb_object_describe(bsb_engine *engine, bsb_handle *handle, const char *path,
                               bsb_object **object)
{
    struct call call = CALL_FOR(engine, handle, object);
    return call_end(&call, call_read(&call) && describe(&call, path));
}

static bool give_attributes(struct call *call, const char *path)
{
    struct node node;
    struct rendering out = {.text.owner = call->scratch};
    if (!resolve(call, inspection_get(call), path, &node))
        return false;
    if (node.link != H5L_TYPE_HARD)
        return fail(BSB_EINVAL, "%s is a link, which has no attributes", path);
    HID_AUTO hid_t object = open_object(call, node.path);
    return object >= 0 && attributes_render(&out, object, false) &&
           call_give(call, text_finish(&out.text));
}

bsb_status bsb_object_attributes(bsb_engine *engine, bsb_handle *handle, const char *path,
                                 char **json)
{
    struct call call = CALL_FOR(engine, handle, json);
    return call_end(&call, call_read(&call) && give_attributes(&call, path));
}

static const struct segment *segment_at(struct call *call, struct inspection *inspection,
                                        const struct dataset *dataset, uint64_t offset)
{
    for (size_t i = 0; i < WINDOWS; i++) {
        const struct window *window = &inspection->windows[i];
        if (window->dataset == dataset && offset - window->segment.offset < window->segment.size)
            return &window->segment;
    }
    struct window *window = &inspection->windows[inspection->next_window++ % WINDOWS];
    close_window(window);
    HID_AUTO hid_t id = open_object(call, dataset->path);
    if (id < 0 || !dataset_segment(inspection, dataset, id, offset, &window->segment))
        return NULL;
    window->dataset = dataset;
    return &window->segment;
}

static const struct dataset *find_dataset(struct call *call, struct inspection *inspection,
                                          const char *path)
{
    struct node node;
    struct dataset **known = inspection && path ? map_find_text(inspection->datasets, path) : NULL;
    if (known)
        return *known;
    return resolve(call, inspection, path, &node) && (node_is(&node, H5O_TYPE_DATASET) ||
                                                      fail(BSB_EINVAL, "%s is not a dataset", path))
               ? dataset_get(call, inspection, node.path)
               : NULL;
}

static bool read_content(struct call *call, const char *path, uint64_t offset, size_t size,
                         char *bytes)
{
    struct inspection *inspection = inspection_get(call);
    const struct dataset *dataset = find_dataset(call, inspection, path);
    if (!dataset || !dataset_check_readable(dataset))
        return false;
    call_subject(call, path);
    if (offset > dataset->object.bytes_used || size > dataset->object.bytes_used - offset)
        return fail(BSB_ERANGE, "%zu bytes from byte %ju are past the end of %s", size,
                    (uintmax_t)offset, path);
    if (size && !given(bytes, "the buffer"))
        return false;
    if (size && dataset->address)
        return blob_read(call->h5, &(struct blob){.address = dataset->address}, offset, size,
                         bytes);
    for (size_t length; size; offset += length, size -= length, bytes += length) {
        const struct segment *segment = segment_at(call, inspection, dataset, offset);
        if (!segment)
            return false;
        length = min_u64(size, segment->offset + segment->size - offset);
        memcpy(bytes, segment->bytes + (offset - segment->offset), length);
    }
    return true;
}

bsb_status bsb_object_read(bsb_engine *engine, bsb_handle *handle, const char *path,
                           uint64_t offset, size_t size, void *bytes)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_read(&call) && read_content(&call, path, offset, size, bytes));
}
