#include "format/columns.h"

#include "format/csv.h"

const struct layout cell_columns = {
    (const struct column_spec[]){
        {"id", FIELD_INTEGER, false},
        {"chunk", FIELD_INTEGER, false},
        {"x", FIELD_REAL, false},
        {"y", FIELD_REAL, false},
        {"z", FIELD_REAL, false},
        {"rot_x", FIELD_REAL, false},
        {"rot_y", FIELD_REAL, false},
        {"rot_z", FIELD_REAL, false},
        {"morphology", FIELD_TEXT, false},
        {"labels", FIELD_TEXT, false},
        {0},
    },
    "additional/",
};

const struct layout connection_columns = {
    (const struct column_spec[]){
        {"pre", FIELD_INTEGER, true},
        {"pre_branch", FIELD_INTEGER, false},
        {"pre_point", FIELD_INTEGER, false},
        {"post", FIELD_INTEGER, true},
        {"post_branch", FIELD_INTEGER, false},
        {"post_point", FIELD_INTEGER, false},
        {0},
    },
    NULL,
};

const struct layout point_columns = {
    (const struct column_spec[]){
        {"branch", FIELD_INTEGER, true},
        {"point", FIELD_INTEGER, false},
        {"parent_branch", FIELD_INTEGER, true},
        {"x", FIELD_REAL, true},
        {"y", FIELD_REAL, true},
        {"z", FIELD_REAL, true},
        {"radius", FIELD_REAL, true},
        {"labels", FIELD_TEXT, false},
        {0},
    },
    "property/",
};

static bool needs_prefix(const struct layout *layout, const char *key)
{
    for (const struct column_spec *column = layout->columns; column->name; column++)
        if (heading_names(key, column->name))
            return true;
    return csv_is_unnamed(key) || g_str_has_prefix(key, layout->key_prefix);
}

char *columns_heading(const struct layout *layout, const char *key)
{
    return g_strconcat(needs_prefix(layout, key) ? layout->key_prefix : "", key, NULL);
}

void columns_put_header(GString *out, const struct layout *layout, bsb_names keys)
{
    for (const struct column_spec *column = layout->columns; column->name; column++)
        csv_put_text(out, column->name, ',');
    for (size_t i = 0; i < keys.count; i++) {
        g_autofree char *heading = columns_heading(layout, keys.names[i]);
        csv_put_text(out, heading, ',');
    }
    out->str[out->len - 1] = '\n';
}
