/* .bsbfs/layout.csv: a row for every dataset. */
#include "format/printers/csv.h"
#include "view/generator.h"

#include <inttypes.h>

/* It is made whole in memory. This is over a million datasets. */
enum { MAX_BYTES = 128 << 20 };

static void put_shape(GString *out, size_t rank, const uint64_t *dims)
{
    for (size_t i = 0; dims && i < rank; i++)
        g_string_append_printf(out, "%s%" PRIu64, i ? "x" : "", dims[i]);
    g_string_append_c(out, ',');
}

static void put_dataset(GString *out, const char *path, const bsb_object *dataset)
{
    g_autofree char *filters = labels_join(dataset->filters);
    csv_put_text(out, path, ',');
    csv_put_text(out, dataset->type, ',');
    put_shape(out, dataset->rank, dataset->dims);
    put_shape(out, dataset->rank, dataset->chunk_dims);
    csv_put_text(out, filters, ',');
    g_string_append_printf(out, "%" PRIu64 ",%" PRIu64 "\n", dataset->bytes_used,
                           dataset->bytes_stored);
}

/* Pushed in reverse, so that they come off in order. */
static bool push_members(struct scope *scope, const char *group, GQueue *paths)
{
    AUTO_RESULT bsb_names *names = NULL;
    if (!ASK(scope, bsb_object_list, group, &names))
        return false;
    for (size_t i = names->count; i-- > 0;)
        g_queue_push_head(paths, g_strconcat(group, group[1] ? "/" : "", names->names[i], NULL));
    return true;
}

static bool render(struct scope *scope, struct content *content, GString *out)
{
    GQueue paths = G_QUEUE_INIT;
    g_string_append(out, "path,type,shape,chunk_shape,filters,bytes_used,bytes_stored\n");
    bool ok = push_members(scope, "/", &paths);
    while (ok && paths.length && (ok = content_yield(content, scope))) {
        g_autofree char *path = g_queue_pop_head(&paths);
        AUTO_RESULT bsb_object *object = NULL;
        if (!ASK(scope, bsb_object_describe, path, &object) ||
            (object->kind == BSB_OBJECT_GROUP && !push_members(scope, path, &paths))) {
            view_log(scope->view, content_node(content)->path, "%s", failure_current()->message);
            csv_put_text(out, path, ',');
            g_string_append(out, failed_on_damage() ? "damaged,,,,,\n" : "unreadable,,,,,\n");
        } else if (object->kind == BSB_OBJECT_DATASET) {
            put_dataset(out, path, object);
        }
        ok = out->len < MAX_BYTES || fail(EIO, "too many objects to list");
    }
    g_queue_clear_full(&paths, g_free);
    return ok;
}

bool generate_layout(struct scope *scope, const struct node *node, struct source *source)
{
    source->render = render;
    return true;
}
