#include "whole/diff.h"

#include "format/printers/json.h"

static const char *const side_names[] = {"a", "b"};

cJSON *difference_new(const struct diff *diff, const char *what)
{
    cJSON *difference = cJSON_CreateObject();
    cJSON_AddStringToObject(difference, "path", diff->path);
    if (what)
        cJSON_AddStringToObject(difference, "what", what);
    return difference;
}

cJSON *difference_only_in(const struct diff *diff, const char *what, enum side side)
{
    cJSON *difference = difference_new(diff, what);
    cJSON_AddStringToObject(difference, "only_in", side_names[side]);
    return difference;
}

void diff_report(struct diff *diff, cJSON *difference)
{
    diff->report(difference, diff->user);
    diff->differences++;
    cJSON_Delete(difference);
}

void diff_report_values(struct diff *diff, const char *what, cJSON *a, cJSON *b)
{
    cJSON *values[] = {a, b};
    cJSON *difference =
        a && b ? difference_new(diff, what) : difference_only_in(diff, what, a ? SIDE_A : SIDE_B);
    EACH_SIDE (side)
        if (values[side])
            cJSON_AddItemToObject(difference, side_names[side], values[side]);
    diff_report(diff, difference);
}

void diff_counts(struct diff *diff, const char *what, uint64_t a, uint64_t b)
{
    if (a != b)
        diff_report_values(diff, what, json_integer((int64_t)a), json_integer((int64_t)b));
}

void diff_texts(struct diff *diff, const char *what, const char *a, const char *b)
{
    if (g_strcmp0(a, b) != 0)
        diff_report_values(diff, what, json_text(a), json_text(b));
}

void diff_progress(const struct diff *diff, uint64_t done, uint64_t total)
{
    diff->observer.progress(diff->path, done, total, diff->observer.user);
}

const char *names_merge(bsb_names *const lists[SIDES], size_t next[SIDES], bool has[SIDES])
{
    const char *heads[SIDES];
    EACH_SIDE (side)
        heads[side] = next[side] < lists[side]->count ? lists[side]->names[next[side]] : NULL;
    const char *name =
        heads[!heads[SIDE_A] || (heads[SIDE_B] && strcmp(heads[SIDE_B], heads[SIDE_A]) < 0)];
    EACH_SIDE (side) {
        has[side] = heads[side] && same(heads[side], name);
        next[side] += has[side];
    }
    return name;
}

static const struct kind {
    const char *folder;
    bsb_status (*list)(bsb_engine *, bsb_handle *, bsb_names **);
    bool (*compare)(struct diff *diff, const char *name);
} kinds[] = {{"placement/", bsb_placement_list, diff_cells},
             {"connectivity/", bsb_connectivity_list, diff_connections},
             {"morphologies/", bsb_morphology_list, diff_morphology}};

static bool diff_kind(struct diff *diff, const struct kind *kind)
{
    AUTO_RESULTS bsb_names *lists[SIDES] = {0};
    size_t next[SIDES] = {0};
    bool has[SIDES];
    bool ok = ASK_BOTH(diff, kind->list, lists);
    for (const char *name; ok && (name = names_merge(lists, next, has));) {
        g_autofree char *path = g_strconcat(kind->folder, name, NULL);
        diff->path = path;
        diff_progress(diff, 0, 0);
        if (has[SIDE_A] && has[SIDE_B])
            ok = kind->compare(diff, name);
        else
            diff_report(diff, difference_only_in(diff, NULL, has[SIDE_A] ? SIDE_A : SIDE_B));
        diff->path = NULL;
    }
    return ok;
}

bool diff_networks(struct diff *diff)
{
    bool ok = diff_match(diff);
    for (size_t i = 0; ok && i < G_N_ELEMENTS(kinds); i++)
        ok = diff_kind(diff, &kinds[i]);
    g_clear_pointer(&diff->matches, g_hash_table_unref);
    return ok && diff_files(diff);
}
