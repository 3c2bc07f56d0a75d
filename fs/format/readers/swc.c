#include "format/readers/swc.h"
#include "format/number.h"

#include <inttypes.h>
#include <math.h>

enum { ID, TYPE, X, RADIUS = 5, PARENT, FIELDS = SWC_FIELDS };
enum { WIDTH = BSB_POINT_PROPERTIES + 1, NONE = -1 };

struct sample {
    int64_t id, type, parent_id;
    double place[4]; /* x, y, z, radius */
    uint64_t line;
};

static const char *const field_names[] = {"id", "type", "x", "y", "z", "radius", "parent"};
#define FIELD_NAMES "id, type, x, y, z, radius, parent"
#define SPACE " \t\f\v\x1a"

/* The first fields of a line. Programs add others, which are no part of SWC. */
struct fields {
    size_t count; /* of all */
    struct field {
        const char *text;
        size_t size;
    } at[FIELDS];
};

static void add_field(struct fields *fields, const char *text, size_t size)
{
    if (fields->count < FIELDS)
        fields->at[fields->count] = (struct field){text, size};
    fields->count++;
}

/* Fails if spaces part two of the fields. The commas are then decimal marks, which must not pass.
 */
static bool split_at_commas(const char *line, struct fields *fields)
{
    for (const char *at = line;; at++) {
        at += strspn(at, SPACE);
        size_t size = strcspn(at, fields->count < FIELDS ? "," SPACE : ",");
        add_field(fields, at, size);
        at += size + strspn(at + size, SPACE);
        if (*at != ',')
            return !*at;
    }
}

static struct fields split(const char *line)
{
    struct fields fields = {0};
    if (split_at_commas(line, &fields))
        return fields;
    fields.count = 0;
    for (const char *at = line; *(at += strspn(at, SPACE)); at += strcspn(at, SPACE))
        add_field(&fields, at, strcspn(at, SPACE));
    return fields;
}

static bool is_heading(const struct fields *fields)
{
    for (size_t i = 0; i < MIN(fields->count, FIELDS); i++)
        if (real_parse(fields->at[i].text, fields->at[i].size, &(double){0}))
            return false;
    return fields->count >= FIELDS;
}

/* Programs agree on the first letters: r or Radius, pid or parent_id. */
static bool check_heading(const struct fields *fields)
{
    for (size_t i = X; i < FIELDS; i++) {
        struct field field = fields->at[i];
        if (g_ascii_tolower(field.text[*field.text == '"']) != *field_names[i])
            return fail(EINVAL,
                        "the heading '%.*s' stands where SWC has %s; its columns are " FIELD_NAMES,
                        (int)MIN(field.size, 40), field.text, field_names[i]);
    }
    return true;
}

static bool fail_field(const struct fields *fields, size_t index, const char *fault)
{
    return fail(EINVAL, "the %s '%.*s' %s", field_names[index],
                (int)MIN(fields->at[index].size, 40), fields->at[index].text, fault);
}

static bool take_real(const struct fields *fields, size_t index, double *value)
{
    return real_parse(fields->at[index].text, fields->at[index].size, value) ||
           fail_field(fields, index, "is not a number");
}

/* Ids from electron microscopy have more digits than a double holds. A type is stored as one. */
static bool take_whole(const struct fields *fields, size_t index, int64_t *value)
{
    double real;
    if (index != TYPE && integer_parse(fields->at[index].text, fields->at[index].size, value))
        return true;
    if (!take_real(fields, index, &real))
        return false;
    if (!real_is_whole(real))
        return fail_field(fields, index,
                          fabs(real) >= 0x1p53 ? "is too large to be read exactly"
                                               : "is not a whole number");
    *value = (int64_t)real;
    return true;
}

static bool take_sample(struct swc_reader *reader, const struct fields *fields)
{
    struct sample sample = {.line = reader->lines.number};
    if (fields->count < FIELDS)
        return fail(EINVAL, "%zu fields, not the 7 of SWC: " FIELD_NAMES, fields->count);
    bool ok = take_whole(fields, ID, &sample.id) && take_whole(fields, TYPE, &sample.type);
    for (size_t i = X; ok && i <= RADIUS; i++)
        ok = take_real(fields, i, &sample.place[i - X]);
    if (!ok || !take_whole(fields, PARENT, &sample.parent_id))
        return false;
    /* Or two lines that ran together would pass for one with further columns. */
    if (reader->width && fields->count != reader->width)
        return fail(EINVAL, "%zu fields, but the points before it have %zu", fields->count,
                    reader->width);
    reader->width = fields->count;
    if (sample.id < 0)
        return fail(EINVAL, "the id is negative");
    if (reader->samples->len == MAX_MORPHOLOGY_POINTS)
        return fail(EINVAL, "a morphology has at most %d points", MAX_MORPHOLOGY_POINTS);
    g_array_append_val(reader->samples, sample);
    return true;
}

static bool take_line(char *line, size_t length, void *user)
{
    struct swc_reader *reader = user;
    line[strcspn(line, "#")] = '\0';
    line += mark_length(line);
    line += strspn(line, SPACE);
    if (!line[strspn(line, "," SPACE)])
        return true;
    if (strchr("(;<", *line))
        return fail(EINVAL, "this is a Neurolucida file; " SWC_CONVERSION("asc"));
    if (same(line, "\x89HDF"))
        return fail(EINVAL, "this is an HDF5 file; " SWC_CONVERSION("h5"));
    struct fields fields = split(line);
    return !reader->samples->len && is_heading(&fields) ? check_heading(&fields)
                                                        : take_sample(reader, &fields);
}

void swc_reader_init(struct swc_reader *reader)
{
    /* Only comments can hold other than ASCII, and old tracing programs wrote those in Latin-1. */
    *reader = (struct swc_reader){{take_line, reader, .ignore_encoding = true},
                                  g_array_new(false, false, sizeof(struct sample)),
                                  0};
}

void swc_reader_clear(struct swc_reader *reader)
{
    lines_clear(&reader->lines);
    g_array_unref(reader->samples);
}

/* Places in the file. Siblings, and so roots, are in the file's order. */
struct family {
    int32_t parent, first_child, next_sibling;
    int32_t branch; /* that the sample is on, once it is reached */
};

struct builder {
    const struct sample *samples;
    int32_t count, first_root;
    struct family *families;
    GArray *points, *branches;
    GHashTable *keys; /* of the labels, by type */
    GPtrArray *labels;
};

static bool link_families(struct builder *b)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (int32_t i = 0; i < b->count; i++) {
        const struct sample *sample = &b->samples[i];
        const struct sample *twin = g_hash_table_lookup(by_id, &sample->id);
        if (twin)
            return fail(EINVAL,
                        "line %" PRIu64 ": the id %" PRId64 " is repeated from line %" PRIu64,
                        sample->line, sample->id, twin->line);
        g_hash_table_add(by_id, (void *)&sample->id);
        b->families[i] = (struct family){NONE, NONE, NONE, NONE};
    }
    for (int32_t i = 0; i < b->count; i++) {
        const struct sample *sample = &b->samples[i];
        const struct sample *parent = g_hash_table_lookup(by_id, &sample->parent_id);
        /* Where ids count from 1, some programs give a root the parent 0. */
        if (parent)
            b->families[i].parent = (int32_t)(parent - b->samples);
        else if (sample->parent_id != -1 && sample->parent_id != 0)
            return fail(EINVAL, "line %" PRIu64 ": the parent %" PRId64 " is missing", sample->line,
                        sample->parent_id);
    }
    for (int32_t i = b->count; i-- > 0;) {
        int32_t parent = b->families[i].parent;
        int32_t *first = parent == NONE ? &b->first_root : &b->families[parent].first_child;
        b->families[i].next_sibling = *first;
        *first = i;
    }
    return true;
}

static void add_point(struct builder *b, const double *place, const int64_t *type)
{
    size_t key = GPOINTER_TO_SIZE(g_hash_table_lookup(b->keys, type));
    if (!key) {
        g_ptr_array_add(b->labels, *type >= 1 && *type <= 3
                                       ? g_strdup(swc_type_labels[*type - 1])
                                       : g_strdup_printf("tag_%" PRId64, *type));
        key = b->labels->len;
        g_hash_table_insert(b->keys, (void *)type, GSIZE_TO_POINTER(key));
    }
    double point[WIDTH] = {place[0], place[1], place[2], place[3], (double)key, (double)*type};
    g_array_append_vals(b->points, point, 1);
}

/* A root starts a branch. So does each child of a fork, with the fork as its first point. */
static void add_sample(struct builder *b, int32_t i)
{
    struct family *family = &b->families[i];
    const struct family *parent = family->parent == NONE ? NULL : &b->families[family->parent];
    if (!parent || b->families[parent->first_child].next_sibling != NONE) {
        bsb_branch branch = {.parent = parent ? parent->branch : NONE};
        g_array_append_val(b->branches, branch);
        if (parent)
            add_point(b, b->samples[family->parent].place, &b->samples[i].type);
    }
    add_point(b, b->samples[i].place, &b->samples[i].type);
    family->branch = (int32_t)b->branches->len - 1;
    g_array_index(b->branches, bsb_branch, family->branch).end = b->points->len;
}

static int32_t next_depth_first(const struct family *families, int32_t i)
{
    if (families[i].first_child != NONE)
        return families[i].first_child;
    while (i != NONE && families[i].next_sibling == NONE)
        i = families[i].parent;
    return i == NONE ? NONE : families[i].next_sibling;
}

/* What no root leads to is on a cycle, or hangs from one. */
static bool check_reached(const struct builder *b)
{
    for (int32_t i = 0; i < b->count; i++) {
        if (b->families[i].branch != NONE)
            continue;
        for (int32_t step = 0; step < b->count; step++)
            i = b->families[i].parent;
        return fail(EINVAL, "line %" PRIu64 ": the id %" PRId64 " is its own ancestor, in a cycle",
                    b->samples[i].line, b->samples[i].id);
    }
    return true;
}

bool swc_reader_build(const struct swc_reader *reader, morphology_fn *use, void *user)
{
    g_autofree struct family *families = g_new(struct family, reader->samples->len);
    g_autoptr(GArray) points = g_array_new(false, false, WIDTH * sizeof(double));
    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(bsb_branch));
    g_autoptr(GHashTable) keys = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    struct builder b = {(const struct sample *)reader->samples->data,
                        (int32_t)reader->samples->len,
                        NONE,
                        families,
                        points,
                        branches,
                        keys,
                        labels};
    if (!link_families(&b))
        return false;
    for (int32_t i = b.first_root; i != NONE; i = next_depth_first(families, i))
        add_sample(&b, i);
    if (!check_reached(&b))
        return false;

    g_autofree bsb_labelset *sets = g_new0(bsb_labelset, labels->len + 1);
    for (unsigned i = 0; i < labels->len; i++)
        sets[i + 1] = (bsb_labelset){i + 1, {1, (const char *const *)&labels->pdata[i]}};
    const char *property = "tags";
    return use(&(bsb_morphology){points->len,
                                 (const double *)points->data,
                                 branches->len,
                                 (const bsb_branch *)branches->data,
                                 {labels->len + 1, sets},
                                 {points->len > 0, &property}},
               user);
}
