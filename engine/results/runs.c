#include "results/runs.h"

#include "base/json.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/file.h"
#include "h5/group.h"
#include "results/recording.h"
#include "scope/recognize.h"

#include <stdlib.h>

static bool has_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static struct recording *add_recording(struct nix *nix, const bsb_recording **list, size_t *count)
{
    struct recording *recording = arena_array(nix->arena, 1, sizeof *recording);
    arena_step(nix->arena);
    list[(*count)++] = recording ? &recording->described : NULL;
    return recording;
}

static bool describe_trains(struct nix *nix, void *scratch, hid_t block, bsb_run *run)
{
    bsb_names names;
    if (!group_list(scratch, block, "multi_tags", &names))
        return false;
    const bsb_recording **trains = arena_array(nix->arena, names.count, sizeof(void *));
    for (size_t i = 0; trains && i < names.count; i++) {
        if (!has_prefix(names.names[i], "neo.spiketrain."))
            continue;
        POOL_AUTO char *path = pool_format(NULL, "multi_tags/%s", names.names[i]);
        HID_AUTO hid_t group = path ? group_open(block, path) : H5I_INVALID_HID;
        struct recording *train = group >= 0 ? add_recording(nix, trains, &run->train_count) : NULL;
        if (!train || !train_describe(nix, group, train))
            return false;
    }
    return (run->trains = trains);
}

static int compare_written(const void *a, const void *b)
{
    return ORDER((*(const struct recording *const *)a)->written,
                 (*(const struct recording *const *)b)->written);
}

/* The names are sorted, so the channels of a signal follow each other. But they are random, and
 * only the order of writing tells two signals of one cell apart. */
static bool describe_signals(struct nix *nix, void *scratch, hid_t block, bsb_run *run)
{
    bsb_names names;
    if (!group_list(scratch, block, "data_arrays", &names))
        return false;
    HID_AUTO hid_t arrays = names.count ? group_open(block, "data_arrays") : 0;
    const bsb_recording **signals =
        arrays >= 0 ? arena_array(nix->arena, names.count, sizeof(void *)) : NULL;
    for (size_t i = 0, channels; signals && i < names.count; i += channels) {
        const char *name = names.names[i];
        channels = 1;
        if (!has_prefix(name, "neo.analogsignal."))
            continue;
        const char *stem = pool_span(scratch, name, (size_t)(strrchr(name, '.') + 1 - name));
        while (stem && i + channels < names.count && has_prefix(names.names[i + channels], stem))
            channels++;
        struct recording *signal = stem ? add_recording(nix, signals, &run->signal_count) : NULL;
        if (!signal || !signal_describe(nix, arrays, stem, channels, signal))
            return false;
    }
    if (signals)
        qsort(signals, run->signal_count, sizeof(void *), compare_written);
    return (run->signals = signals);
}

/* BSB 7 has stored only the keys of the configuration, as a list. */
static bool take_object(struct nix *nix, void *scratch, hid_t properties, const char *name,
                        const char **json)
{
    bsb_names texts;
    if (!nix_texts(nix, scratch, properties, name, &texts))
        return false;
    if (texts.count != 1 || *texts.names[0] != '{')
        return true;
    return json_parse(texts.names[0], name, BSB_ECORRUPT, &(struct json){0}) &&
           (*json = nix_word(nix, texts.names[0]));
}

static bool describe_origin(struct nix *nix, void *scratch, hid_t block, bsb_run *run)
{
    HID_AUTO hid_t properties = nix_properties(block);
    const char *created_at;
    if (properties < 0 || !nix_text(nix, properties, "neo_name", &run->name))
        return false;
    if (!link_exists(properties, "config"))
        return fail(BSB_ENOTBSB,
                    "it has no configuration, so BSB did not write it, or not all of it");
    if (!attribute_text(scratch, block, "created_at", &created_at) ||
        (created_at && !(run->created_at = nix_word(nix, created_at))))
        return false;
    if (!nix_integer(nix, properties, "run_index", &run->index) ||
        !take_object(nix, scratch, properties, "config", &run->config) ||
        !take_object(nix, scratch, properties, "bsb_provenance", &run->provenance))
        return false;
    /* Without it, the run could be taken for one of any network. */
    return run->provenance || !link_exists(properties, "bsb_simulation_id") ||
           fail(BSB_ECORRUPT, "its provenance is missing");
}

static bool describe_run(struct nix *nix, const char *name, bsb_run *run)
{
    POOL_AUTO char *path = pool_format(NULL, "/data/%s", name);
    HID_AUTO hid_t block = path ? group_open(h5_file(&nix->h5), path) : H5I_INVALID_HID;
    bsb_names segments;
    if (block < 0 || !describe_origin(nix, path, block, run) ||
        !group_list(path, block, "groups", &segments))
        return false;
    if (!segments.count)
        return fail(BSB_EBUSY, "it has stored nothing yet: it is still running, or was stopped");
    return describe_trains(nix, path, block, run) && describe_signals(nix, path, block, run);
}

static bool describe_runs(struct nix *nix, bsb_results *results)
{
    hid_t file = h5_file(&nix->h5);
    bsb_names names;
    if (!is_nix(file))
        return fail(BSB_ENOTBSB, "an HDF5 file, but not the results of a simulation (NIX)");
    if (!group_list(nix->words, file, "/data", &names))
        return false;
    bsb_run *runs = arena_array(nix->arena, names.count, sizeof *runs);
    const char *unnamed = nix_word(nix, "run");
    if (!runs || !unnamed)
        return false;
    for (size_t i = 0; i < names.count; i++) {
        bsb_run *run = &runs[i];
        *run = (bsb_run){unnamed, .index = -1};
        arena_step(nix->arena);
        if (describe_run(nix, names.names[i], run))
            continue;
        run->train_count = run->signal_count = 0;
        if (!(run->fault = nix_word(nix, error_current()->message)))
            return false;
    }
    *results = (bsb_results){names.count, runs};
    return names.count || fail(BSB_ENOTBSB, "it holds no run");
}

bool runs_describe(struct arena *arena, struct pager *pager, bsb_results *results)
{
    struct nix nix = {arena, .words = map_new(NULL, sizeof(char *)),
                      .rosters = map_new(NULL, sizeof(struct roster))};
    h5_enter();
    if (!nix.words || !nix.rosters || !h5_open(&nix.h5, pager, ACCESS_READ))
        return false;
    device_widen_cache(h5_file(&nix.h5));
    /* What HDF5 takes for absent may have been a read that failed. */
    bool ok = describe_runs(&nix, results);
    return pager_is_sound(pager) && ok;
}
