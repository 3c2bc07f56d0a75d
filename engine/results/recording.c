#include "results/recording.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/group.h"

#include <math.h>
#include <stdlib.h>

enum { SENDERS_AT_ONCE = 4096 };

static bool has_kind(const bsb_recording *recording, const char *kind)
{
    return recording->kind && strcmp(recording->kind, kind) == 0;
}

/* A synapse is on its postsynaptic cell, and the names of its annotations say so. */
static const char *prefix_of(const bsb_recording *recording)
{
    return has_kind(recording, "synapse") ? "bsb_post_" : "bsb_";
}

static bool describe_origin(struct nix *nix, hid_t properties, bsb_recording *recording)
{
    *recording = (bsb_recording){
        .checkpoint = -1, .stop_ms = NAN, .rounding = NAN, .population = -1, .interval_ms = NAN};
    /* The later name wins. BSB 7 has only the first two. */
    static const char *const device_names[] = {"neo_name", "device", "bsb_device_name"};
    recording->device = nix_word(nix, "");
    for (size_t i = 0; i < COUNT_OF(device_names); i++)
        if (!nix_text(nix, properties, device_names[i], &recording->device))
            return false;
    const char *segment = "";
    if (!nix_text(nix, properties, "bsb_device_kind", &recording->device_kind) ||
        !nix_text(nix, properties, "bsb_recording_kind", &recording->kind) ||
        !nix_text(nix, properties, "bsb_direction", &recording->direction) ||
        !nix_text(nix, properties, "bsb_segment_id", &segment))
        return false;
    if (strchr(segment, ':'))
        recording->checkpoint = strtoll(strrchr(segment, ':') + 1, NULL, 10);
    return recording->device;
}

/* ---- Targets in properties ---- */

/* The annotations of `count` targets. Each has a value for every one, or one for all, or none. */
struct annotations {
    struct nix *nix;
    hid_t properties;
    size_t count;
};

enum value_kind { TEXT, INTEGER, REAL };

/* Fills in a field of `count` structures that lie `stride` bytes apart. */
static bool take_field(const struct annotations *from, const char *prefix, const char *key,
                       enum value_kind kind, void *field, size_t stride)
{
    POOL_AUTO char *name = pool_format(NULL, "%s%s", prefix, key);
    bsb_names texts = {0};
    uint64_t *numbers = NULL;
    size_t count = 0;
    if (!name || !(kind == TEXT ? nix_texts(from->nix, name, from->properties, name, &texts)
                                : nix_numbers(from->nix, name, from->properties, name,
                                              kind == REAL ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64,
                                              &numbers, &count)))
        return false;
    count += texts.count;
    if (count > 1 && count != from->count)
        return fail(BSB_ECORRUPT, "%s/%s has %zu values for %zu channels",
                    h5_path(from->properties), name, count, from->count);
    for (size_t i = 0; count && i < from->count; i++) {
        void *place = (char *)field + i * stride;
        if (kind != TEXT)
            memcpy(place, &numbers[i % count], sizeof *numbers);
        else if (*texts.names[i % count] &&
                 !(*(const char **)place = nix_word(from->nix, texts.names[i % count])))
            return false;
    }
    return true;
}

static bool take_cells(const struct annotations *from, const char *prefix, bsb_target *first,
                       size_t stride)
{
    return take_field(from, prefix, "ps_name", TEXT, &first->type, stride) &&
           take_field(from, prefix, "cell_id", INTEGER, &first->id, stride);
}

static bsb_target *targets_new(struct nix *nix, size_t count, bsb_recording *recording)
{
    bsb_target *targets = arena_array(nix->arena, count, sizeof *targets);
    for (size_t i = 0; targets && i < count; i++)
        targets[i].id = -1;
    recording->targets = targets;
    recording->target_count = count;
    return targets;
}

static bool take_targets(const struct annotations *from, bsb_recording *recording)
{
    bsb_target *targets = targets_new(from->nix, from->count, recording);
    if (!targets)
        return false;
    return recording->kind
               ? take_cells(from, prefix_of(recording), targets, sizeof *targets)
               : take_field(from, "", "cell_id", INTEGER, &targets->id, sizeof *targets);
}

static bool take_sites(const struct annotations *from, bsb_recording *signal)
{
    const char *prefix = prefix_of(signal);
    size_t stride = sizeof(bsb_site);
    bsb_site *sites = arena_array(from->nix->arena, from->count, stride);
    if (!(signal->sites = sites))
        return false;
    for (size_t i = 0; i < from->count; i++)
        sites[i] = (bsb_site){-1, -1, NAN, .pre.id = -1};
    return take_field(from, prefix, "branch", INTEGER, &sites->branch, stride) &&
           take_field(from, prefix, "point", INTEGER, &sites->point, stride) &&
           take_field(from, prefix, "arc", REAL, &sites->arc, stride) &&
           take_field(from, "bsb_", "synapse_type", TEXT, &sites->synapse_type, stride) &&
           take_field(from, "bsb_", "connectivity_set", TEXT, &sites->connectivity_set, stride) &&
           take_cells(from, "bsb_pre_", &sites->pre, stride);
}

/* ---- The targets of a spike train ---- */

static bool take_types(struct nix *nix, struct json list, bsb_target *targets, size_t count)
{
    struct json_item item = {0};
    struct json last = {0};
    for (size_t i = 0; i < count; i++, last = item.value) {
        if (!json_next(list, &item))
            return fail(BSB_ECORRUPT, "it has fewer types than ids");
        if (i && json_length(last) == json_length(item.value) &&
            memcmp(last.start, item.value.start, (size_t)json_length(last)) == 0) {
            targets[i].type = targets[i - 1].type;
            continue;
        }
        POOL_AUTO char *type = json_string(NULL, item.value);
        if (!type || !(targets[i].type = nix_word(nix, type)))
            return false;
    }
    return !json_next(list, &item) || fail(BSB_ECORRUPT, "it has more types than ids");
}

static bool parse_roster(struct nix *nix, const char *text, bsb_recording *train)
{
    POOL_AUTO char *types_key = pool_format(NULL, "%sps_name", prefix_of(train));
    char *ids_key = types_key ? pool_format(types_key, "%scell_id", prefix_of(train)) : NULL;
    struct json object;
    if (!ids_key || !json_parse_object(text, "it", BSB_ECORRUPT, &object))
        return false;
    struct json types = {0};
    struct json ids = {0};
    for (struct json_item item = {0}; json_next(object, &item);) {
        const char *key = json_string(types_key, item.key);
        if (!key)
            return false;
        types = strcmp(key, types_key) == 0 ? item.value : types;
        ids = strcmp(key, ids_key) == 0 ? item.value : ids;
    }
    size_t count = 0;
    for (struct json_item item = {0}; json_next(ids, &item);)
        count++;
    bsb_target *targets = targets_new(nix, count, train);
    bsb_target *target = targets;
    for (struct json_item item = {0}; targets && json_next(ids, &item); target++)
        if (!json_integer(item.value, &target->id))
            return fail(BSB_ECORRUPT, "an id in it is no whole number");
    return targets && take_types(nix, types, targets, count);
}

/* Every checkpoint repeats it. */
static bool take_roster(struct nix *nix, hid_t properties, bsb_recording *train)
{
    POOL_AUTO char *scratch = pool_text(NULL, "");
    bsb_names texts;
    if (!scratch || !nix_texts(nix, scratch, properties, "bsb_roster", &texts))
        return false;
    const char *text = texts.count == 1 ? texts.names[0] : "";
    XXH128_hash_t key = XXH3_128bits_withSeed(text, strlen(text), strlen(prefix_of(train)));
    struct roster *roster = map_require(nix->rosters, &key, sizeof key);
    if (!roster)
        return false;
    if (!roster->targets && !parse_roster(nix, text, train))
        return fail(error_current()->status, "%s/bsb_roster: %s", h5_path(properties),
                    error_current()->message);
    if (!roster->targets)
        *roster = (struct roster){train->target_count, train->targets};
    train->target_count = roster->count;
    train->targets = roster->targets;
    return true;
}

static int compare_ids(const void *a, const void *b)
{
    return ORDER(((const bsb_target *)a)->id, ((const bsb_target *)b)->id);
}

static bool take_senders(struct nix *nix, struct recording *train)
{
    const struct array *senders = &train->targets;
    POOL_AUTO struct map *seen = map_new(NULL, 1);
    int64_t ids[SENDERS_AT_ONCE];
    for (uint64_t first = 0; seen && first < senders->count; first += SENDERS_AT_ONCE) {
        size_t count = min_u64(senders->count - first, SENDERS_AT_ONCE);
        arena_step(nix->arena);
        if (!array_read(senders, nix->h5.device.pager->fd, first, count, ids))
            return false;
        for (size_t i = 0; i < count; i++)
            if (!map_require(seen, &ids[i], sizeof *ids))
                return false;
    }
    bsb_target *targets = seen ? targets_new(nix, map_count(seen), &train->described) : NULL;
    if (!targets)
        return false;
    size_t count = 0;
    map_each (char, sender, seen)
        memcpy(&targets[count++].id, map_key(seen, sender), sizeof *ids);
    qsort(targets, count, sizeof *targets, compare_ids);
    return true;
}

static bool take_train_targets(struct nix *nix, hid_t properties, struct recording *train)
{
    bsb_recording *described = &train->described;
    bool has_roster = link_exists(properties, "bsb_roster");
    train->has_senders = !has_roster && !described->kind && link_exists(properties, "senders");
    if (!has_roster && !train->has_senders)
        return take_targets(&(struct annotations){nix, properties, 1}, described);
    if (!array_describe(nix->arena, &nix->h5, properties,
                        has_roster ? "bsb_target_index" : "senders", H5T_NATIVE_INT64,
                        &train->targets))
        return false;
    if (train->targets.count != described->length)
        return fail(BSB_ECORRUPT, "%s has the cells of %ju spikes, but there are %ju",
                    h5_path(properties), (uintmax_t)train->targets.count,
                    (uintmax_t)described->length);
    return has_roster ? take_roster(nix, properties, described)
                      : take_senders(nix, train) &&
                            nix_integer(nix, properties, "pop_size", &described->population);
}

bool train_describe(struct nix *nix, hid_t group, struct recording *train)
{
    bsb_recording *described = &train->described;
    HID_AUTO hid_t properties = nix_properties(group);
    if (properties < 0 || !describe_origin(nix, properties, described))
        return false;
    if (!nix_time(nix, properties, "t_start", &described->start_ms) ||
        !nix_time(nix, properties, "t_stop", &described->stop_ms))
        return false;
    if (described->stop_ms < described->start_ms)
        return fail(BSB_ECORRUPT, "%s does not stop after it starts", h5_path(group));
    if (!nix_time_unit(group, "positions", &train->unit_ms) ||
        !array_describe(nix->arena, &nix->h5, group, "positions/data", H5T_NATIVE_DOUBLE,
                        &train->times))
        return false;
    described->length = train->times.count;
    described->rounding = train->times.rounding;
    if (!take_train_targets(nix, properties, train))
        return false;
    for (size_t i = 0; has_kind(described, "cell") && i < described->target_count; i++)
        if (!described->targets[i].type || described->targets[i].id < 0)
            return fail(BSB_ECORRUPT, "%s does not name its cells", h5_path(group));
    return true;
}

/* ---- Signals ---- */

static bool take_real(hid_t object, const char *name, double *value)
{
    POOL_AUTO double *values = NULL;
    size_t count;
    if (!attribute_numbers(NULL, object, name, H5T_NATIVE_DOUBLE, &values, &count))
        return false;
    *value = count ? *values : 0;
    return true;
}

static bool describe_sampling(hid_t channel, bsb_recording *signal)
{
    HID_AUTO hid_t time = group_open(channel, "dimensions/1");
    double unit_ms;
    if (time < 0 || !nix_time_unit(channel, "dimensions/1", &unit_ms) ||
        !take_real(time, "sampling_interval", &signal->interval_ms) ||
        !take_real(time, "offset", &signal->start_ms))
        return false;
    signal->interval_ms *= unit_ms;
    signal->start_ms *= unit_ms;
    return (signal->interval_ms > 0 && nix_is_time(signal->interval_ms) &&
            nix_is_time(signal->start_ms)) ||
           fail(BSB_ECORRUPT, "%s has no start, or no interval", h5_path(time));
}

static bool describe_quantity(struct nix *nix, hid_t channel, hid_t properties,
                              bsb_recording *signal)
{
    POOL_AUTO char *scratch = pool_text(NULL, "");
    const char *unit;
    if (!scratch || !attribute_text(scratch, channel, "unit", &unit))
        return false;
    signal->unit = nix_word(nix, unit ? unit : "");
    if (!signal->unit ||
        !nix_text(nix, properties, signal->kind ? "neo_name" : "prop_recorded", &signal->quantity))
        return false;
    if (!signal->quantity || !*signal->quantity)
        signal->quantity = nix_word(nix, "signal");
    return signal->quantity;
}

static bool describe_channels(struct nix *nix, hid_t arrays, const char *stem,
                              struct recording *signal)
{
    size_t count = signal->described.target_count;
    struct array *channels = arena_array(nix->arena, count, sizeof *channels);
    for (size_t i = 0; channels && i < count; i++) {
        POOL_AUTO char *path = pool_format(NULL, "%s%zu/data", stem, i);
        if (!path ||
            !array_describe(nix->arena, &nix->h5, arrays, path, H5T_NATIVE_DOUBLE, &channels[i]))
            return false;
        if (channels[i].count != channels->count)
            return fail(BSB_ECORRUPT, "%s/%s is not as long as the other channels", h5_path(arrays),
                        path);
        signal->described.length = channels->count;
    }
    return (signal->channels = channels);
}

bool signal_describe(struct nix *nix, hid_t arrays, const char *stem, size_t channels,
                     struct recording *signal)
{
    bsb_recording *described = &signal->described;
    POOL_AUTO char *name = pool_format(NULL, "%s0", stem);
    HID_AUTO hid_t first = name ? group_open(arrays, name) : H5I_INVALID_HID;
    HID_AUTO hid_t properties = first >= 0 ? nix_properties(first) : H5I_INVALID_HID;
    if (properties < 0 || !describe_origin(nix, properties, described))
        return false;
    if (!describe_sampling(first, described) ||
        !describe_quantity(nix, first, properties, described))
        return false;
    H5L_info_t link;
    if (H5Lget_info(arrays, name, &link, H5P_DEFAULT) < 0)
        return fail_h5("cannot open %s", h5_path(first));
    signal->written = link.corder_valid ? link.corder : 0;
    struct annotations annotations = {nix, properties, channels};
    return take_targets(&annotations, described) && take_sites(&annotations, described) &&
           describe_channels(nix, arrays, stem, signal);
}
