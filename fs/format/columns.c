#include "format/columns.h"

#include "format/csv.h"

const struct layout cell_columns = {
    (const struct column_spec[]){
        {"id", .type = FIELD_INTEGER},
        {"chunk", .type = FIELD_INTEGER},
        {"x", .type = FIELD_REAL},
        {"y", .type = FIELD_REAL},
        {"z", .type = FIELD_REAL},
        {"rot_x", .type = FIELD_REAL},
        {"rot_y", .type = FIELD_REAL},
        {"rot_z", .type = FIELD_REAL},
        {"morphology", .type = FIELD_TEXT},
        {"labels", .type = FIELD_TEXT},
        {0},
    },
    "additional/",
};

const struct layout connection_columns = {
    (const struct column_spec[]){
        {"pre", FIELD_INTEGER, true, "pre_source_id"},
        {"pre_branch", .type = FIELD_INTEGER},
        {"pre_point", .type = FIELD_INTEGER},
        {"post", FIELD_INTEGER, true, "post_source_id"},
        {"post_branch", .type = FIELD_INTEGER},
        {"post_point", .type = FIELD_INTEGER},
        {0},
    },
    NULL,
};

const struct layout point_columns = {
    (const struct column_spec[]){
        {"branch", FIELD_INTEGER, .required = true},
        {"point", .type = FIELD_INTEGER},
        {"parent_branch", FIELD_INTEGER, .required = true},
        {"x", FIELD_REAL, .required = true},
        {"y", FIELD_REAL, .required = true},
        {"z", FIELD_REAL, .required = true},
        {"radius", FIELD_REAL, .required = true},
        {"labels", .type = FIELD_TEXT},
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
