#include "sonata/keys.h"

/* What nodes.h5 and node_types.csv have of their own, whatever the type. */
static const char reserved[] =
    "@library dynamics_params model_template model_type morphology mtype node_group_id "
    "node_group_index node_id node_type_id orientation_w orientation_x orientation_y orientation_z "
    "pop_name population recenter rotation_angle_xaxis rotation_angle_yaxis rotation_angle_zaxis "
    "x y z";

static void key_clear(void *item)
{
    struct key *key = item;
    g_free(key->stored);
    g_strfreev(key->names);
}

static void give_names(struct key *key, bool is_vector, GHashTable *taken)
{
    g_autofree char *stem = g_utf8_make_valid(key->stored, -1);
    key->names = g_new0(char *, key->width + 1);
    for (unsigned i = 0; i < key->width; i++) {
        GString *name = g_string_new(stem);
        if (is_vector)
            g_string_append_printf(name, "_%u", i);
        for (; g_hash_table_contains(taken, name->str); key->is_renamed = true)
            g_string_prepend(name, "additional_");
        g_hash_table_add(taken, key->names[i] = g_string_free(name, false));
    }
}

GArray *keys_of_type(struct scope *scope, const char *type)
{
    AUTO_RESULT bsb_names *stored = NULL;
    if (!ASK(scope, bsb_placement_keys, type, &stored))
        return NULL;
    g_auto(GStrv) own = g_strsplit(reserved, " ", 0);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **name = own; *name; name++)
        g_hash_table_add(taken, *name);
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(struct key));
    g_array_set_clear_func(keys, key_clear);
    for (size_t i = 0; i < stored->count; i++) {
        AUTO_RESULT bsb_column_info *info = NULL;
        if (!ASK(scope, bsb_placement_describe, &(bsb_cells){.type = type}, BSB_ADDITIONAL,
                 stored->names[i], &info))
            return NULL;
        struct key key = {g_strdup(stored->names[i]), .width = info->width};
        if (key.width && key.width <= MAX_COLUMNS)
            give_names(&key, info->shape.rank, taken);
        g_array_append_val(keys, key);
    }
    return g_steal_pointer(&keys);
}
