#include "format/columns.h"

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

bool heading_names(const char *heading, const char *column)
{
    for (; *heading && *column; heading++, column++)
        if (*column == '_' ? !strchr("_ -.", *heading) : g_ascii_tolower(*heading) != *column)
            return false;
    return *heading == *column;
}

bool csv_is_unnamed(const char *heading)
{
    return !*heading || same(heading, "#") || g_str_has_prefix(heading, "Unnamed: ") ||
           same(heading, "...1");
}

bool csv_needs_guard(char first)
{
    return first && strchr("=+-@'\t\r", first);
}

const char *csv_unguard(const char *field)
{
    return field + (field[0] == '\'' && csv_needs_guard(field[1]));
}
