/* .bsbfs/hdf5: the file as it is. */
#include "format/printers/npy.h"
#include "view/generator.h"

/* The rows that list_hdf5 chooses from, in the table's order. */
enum hdf5_row {
    HDF5_GROUP,
    HDF5_ARRAY,
    HDF5_TEXT,
    HDF5_JSON,
    HDF5_ATTRIBUTES,
    HDF5_LINK,
    HDF5_EXTERNAL,
    HDF5_CYCLE,
    HDF5_OTHER,
};

static const char *path_of(const struct node *node)
{
    return node->object ? node->object : "/";
}

static enum hdf5_row row_for(const bsb_object *object)
{
    static const enum hdf5_row by_kind[] = {
        [BSB_OBJECT_GROUP] = HDF5_GROUP,
        [BSB_OBJECT_SOFT_LINK] = HDF5_LINK,
        [BSB_OBJECT_EXTERNAL_LINK] = HDF5_EXTERNAL,
        [BSB_OBJECT_CYCLE] = HDF5_CYCLE,
        [BSB_OBJECT_OTHER] = HDF5_OTHER,
    };
    static const enum hdf5_row by_form[] = {
        [BSB_FORM_ARRAY] = HDF5_ARRAY,
        [BSB_FORM_TEXT] = HDF5_TEXT,
        [BSB_FORM_JSON] = HDF5_JSON,
        [BSB_FORM_EXTERNAL] = HDF5_EXTERNAL,
    };
    return object->kind == BSB_OBJECT_DATASET ? by_form[object->form] : by_kind[object->kind];
}

bool list_hdf5(struct scope *scope, const struct node *directory, const struct row *rows,
               struct listing *listing)
{
    AUTO_RESULT bsb_names *names = NULL;
    if (!ASK(scope, bsb_object_list, path_of(directory), &names))
        return false;
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->names[i];
        g_autofree char *path =
            g_strconcat(directory->object ? directory->object : "", "/", name, NULL);
        AUTO_RESULT bsb_object *object = NULL;
        /* A damaged object is listed, and says why when it is read. */
        bool sound = ASK(scope, bsb_object_describe, path, &object);
        listing_add(listing, rows + (sound ? row_for(object) : HDF5_OTHER), name, name);
        if (sound && object->kind == BSB_OBJECT_DATASET)
            listing_add(listing, rows + HDF5_ATTRIBUTES, name, name);
    }
    return true;
}

static bool load(struct scope *scope, const struct node *node, const void *data, uint64_t first,
                 size_t count, void *rows)
{
    return ASK(scope, bsb_object_read, node->object, first, count, rows);
}

bool generate_hdf5_dataset(struct scope *scope, const struct node *node, struct source *source)
{
    AUTO_RESULT bsb_object *object = NULL;
    if (!ASK(scope, bsb_object_describe, node->object, &object))
        return false;
    if (object->kind != BSB_OBJECT_DATASET || object->form == BSB_FORM_EXTERNAL)
        return fail(ENOENT, "no longer a dataset in this file");
    if (object->form == BSB_FORM_ARRAY)
        npy_put_header(source_add_bytes(source), object->dtype, object->rank, object->dims);
    source_add_rows(source,
                    (struct rows){.count = object->bytes_used, .row_bytes = 1, .load = load});
    return source_follow(scope, source, NULL, node->object);
}

bool generate_hdf5_attributes(struct scope *scope, const struct node *node, struct source *source)
{
    AUTO_RESULT char *json = NULL;
    if (!ASK(scope, bsb_object_attributes, path_of(node), &json))
        return false;
    g_string_printf(source_add_bytes(source), "%s\n", json);
    return true;
}

bool generate_hdf5_note(struct scope *scope, const struct node *node, struct source *source)
{
    AUTO_RESULT bsb_object *object = NULL;
    if (!ASK(scope, bsb_object_describe, node->object, &object))
        return false;
    g_string_printf(source_add_bytes(source), "%s\n",
                    object->target ? object->target
                                   : "a named type, or a link of an unknown class");
    return true;
}

/* The link is made of the tree's own names, so it cannot lead out of .bsbfs/hdf5. */
char *target_hdf5(struct scope *scope, const struct node *node)
{
    AUTO_RESULT bsb_object *object = NULL;
    if (!ASK(scope, bsb_object_describe, node->object, &object))
        return NULL;
    const char *target = object->target ? object->target : "";
    g_autofree char *group = g_path_get_dirname(node->object);
    g_autofree char *absolute = g_strconcat(*target == '/' ? "" : group, "/", target, NULL);
    g_auto(GStrv) parts = g_strsplit(absolute, "/", 0);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (char **part = parts; *part; part++)
        if (**part && !same(*part, "."))
            g_ptr_array_add(names, *part);
    g_ptr_array_add(names, NULL);
    g_autofree char *path = directory_path_of(scope->view, ".bsbfs/hdf5", names_of(names).names);
    if (!path)
        return NULL;
    GString *link = g_string_new(NULL);
    for (const char *at = node->object + 1; (at = strchr(at, '/')); at++)
        g_string_append(link, "../");
    const char *below = path + strlen(".bsbfs/hdf5");
    return g_string_free(g_string_append(link, *below ? below + 1 : "."), false);
}
