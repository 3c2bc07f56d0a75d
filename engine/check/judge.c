/* Whether a write scope has added a flaw.
 *
 * 1. The tasks of check run on what the scope has touched. Mostly they find nothing, and that is
 *    all.
 * 2. Otherwise they run on the same parts of the last commit, which the file still has. A flaw has
 *    been added if there are now more of its sort in its set.
 * 3. A gap in a column lies between two chunks. One untouched chunk stands for all the others, but
 *    only the whole set can say that it was wrong to. */
#include "check/checker.h"

#include "resource/common/members.h"
#include "resource/connectivity/connectivity.h"
#include "resource/files/files.h"
#include "resource/placement/placement.h"

struct trial {
    struct call *call;
    struct map *touches;
    struct store *committed; /* NULL until it is needed */
    bool configures;         /* the configuration, or what it has to agree with, was touched */
    bool samples;            /* see rule 3 */
};

static const char *name_in(const struct collection *collection, const char *path)
{
    size_t length = strlen(collection->path);
    return path && strncmp(path, collection->path, length) == 0 && path[length] == '/'
               ? path + length + 1
               : NULL;
}

static struct store *committed(struct trial *trial)
{
    if (!trial->committed)
        trial->committed = store_open_committed(trial->call->store);
    return trial->committed;
}

/* ---- What has to be looked at ---- */

static bool note_if_active(struct trial *trial, struct call *call, const char *id)
{
    const struct stored_file *file = file_get(call, id);
    bsb_status status = file ? BSB_OK : error_current()->status;
    trial->configures |= file && file->info.active;
    return file || status == BSB_ENOENT || h5_error_is_unreadable();
}

static bool survey_file(struct trial *trial, const struct touch *touch, const char *id)
{
    if (!note_if_active(trial, trial->call, id))
        return false;
    if (trial->configures || !touch->former)
        return true;
    if (!committed(trial))
        return false;
    struct call before = call_on_store(trial->committed);
    bool ok = before.scratch && note_if_active(trial, &before, id);
    pool_free(before.scratch);
    return ok;
}

/* The synapses on cells that have changed their shape are touched too. */
static bool touch_synapses(struct trial *trial, const char *type, bsb_chunk id)
{
    const bsb_names *tags = members_of(trial->call, &connectivity_sets);
    for (size_t i = 0; tags && i < tags->count; i++) {
        const struct connectivity *set = connectivity_get(trial->call, tags->names[i]);
        if (!set && error_current()->status != BSB_ECORRUPT)
            return false;
        for (bsb_direction direction = BSB_OUT; set && direction <= BSB_INC; direction++)
            if (strcmp(set->types[local_end(direction)], type) == 0 &&
                !touch_rows(trial->touches, set->path,
                            (struct touched_chunk){id, .direction = direction}))
                return false;
    }
    return tags != NULL;
}

static bool survey_cells(struct trial *trial, struct touch *touch, const char *type)
{
    if (!touch->chunks || !member_exists(trial->call, &placement_sets, type))
        return true;
    map_each (const struct touched_chunk, chunk, touch->chunks)
        if (chunk->reshaped && !touch_synapses(trial, type, chunk->id))
            return false;
    struct placement *set = placement_get(trial->call, type);
    const struct placed_chunk *other;
    if (!set || !placement_find_filled(trial->call, set, touch, &other))
        return false;
    trial->samples |= other != NULL;
    return !other || touch_chunk(touch, (struct touched_chunk){other->id, .first_row = UINT64_MAX});
}

static bool survey(struct trial *trial)
{
    map_each (struct touch, touch, trial->touches) {
        const char *path = map_key(trial->touches, touch);
        const char *id = name_in(&stored_files, path);
        const char *type = name_in(&placement_sets, path);
        if (type || name_in(&connectivity_sets, path))
            trial->configures |= touch->named;
        if ((id && !survey_file(trial, touch, id)) || (type && !survey_cells(trial, touch, type)))
            return false;
    }
    return true;
}

/* ---- The two states ---- */

static bool run_on_set(struct check *check, const struct touch *touch, const char *path,
                       bool samples)
{
    const char *type = name_in(&placement_sets, path);
    const char *tag = name_in(&connectivity_sets, path);
    if (!touch->chunks && !touch->whole)
        return true;
    check->part = touch->whole || (type && !samples) ? NULL : touch;
    return type  ? check_run(check, &placement_task, path, type)
           : tag ? check_run(check, &connectivity_task, path, tag)
                 : true;
}

/* A struct flaws by its sort, for one of the two states. NULL on failure. */
static struct map *find_flaws(struct trial *trial, struct store *store)
{
    bool is_now = store == trial->call->store;
    POOL_AUTO struct check *check = store ? pool_new(NULL, struct check) : NULL;
    if (!check)
        return NULL;
    *check = (struct check){.engine = trial->call->engine,
                            .store = store,
                            .call = call_on_store(store),
                            .faulty = map_new(check, 1),
                            .flaws = map_new(trial->call->scratch, sizeof(struct flaws)),
                            .touches = is_now ? trial->touches : NULL};
    bool ok =
        check->call.scratch && check->faulty && check->flaws &&
        (!trial->configures || check_run(check, &configuration_task, stored_files.path, NULL));
    map_each (const struct touch, touch, trial->touches)
        ok = ok && run_on_set(check, touch, is_now ? map_key(trial->touches, touch) : touch->former,
                              trial->samples);
    pool_free(check->call.scratch);
    trial->call->changing |= check->call.changing;
    return ok ? check->flaws : NULL;
}

/* `*added` is the first, or NULL. */
static bool compare_states(struct trial *trial, struct flaws **added)
{
    *added = NULL;
    const struct map *now = find_flaws(trial, trial->call->store);
    if (!now || !map_count(now))
        return now != NULL;
    const struct map *before = find_flaws(trial, committed(trial));
    if (!before)
        return false;
    map_each (struct flaws, flaws, now) {
        const struct flaws *old = map_find_text(before, map_key(now, flaws));
        if (!*added && flaws->count > (old ? old->count : 0))
            *added = flaws;
    }
    return true;
}

static bool judge(struct call *call)
{
    struct trial trial = {call, .touches = call->store->touches};
    struct flaws *added = NULL;
    bool ok = !trial.touches || (survey(&trial) && compare_states(&trial, &added));
    if (ok && added && trial.samples) {
        trial.samples = false;
        ok = compare_states(&trial, &added);
    }
    /* HDF5 takes a read that has failed for damage, or for an absence. */
    ok = (!trial.committed || pager_is_sound(trial.committed->pager)) && ok;
    store_close_committed(trial.committed);
    call->result = added ? added->first : NULL;
    return ok;
}

bsb_status bsb_network_judge(bsb_engine *engine, bsb_handle *handle, bsb_finding **added)
{
    struct call call = CALL_FOR(engine, handle, added);
    return call_end(&call, call_read(&call) && judge(&call));
}
