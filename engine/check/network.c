/* The public calls that check and repair, the order of their tasks, and the root of the file. */
#include "check/checker.h"

#include "base/names.h"
#include "h5/attribute.h"
#include "h5/free_space.h"
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "resource/morphology/morphology.h"
#include "scope/recognize.h"

#include <math.h>
#include <unistd.h>

static bool check_journal(struct check *check)
{
    const char *path = check->store->hold.path;
    const char *journal = journal_path(check->call.scratch, path);
    if (!journal)
        return false;
    if (check->store->journal == JOURNAL_NONE && access(journal, F_OK) != 0)
        return true;
    /* Where no lock reaches, a reader can meet the journal of a commit that is going on. */
    if (!check->repairs && claim_is_alive(path))
        return true;
    if (!pager_is_current(check->store->pager))
        return false;
    if (check->store->journal != JOURNAL_NONE)
        return check_find(
            check, check->repairs ? BSB_REPAIRED : BSB_FAULT, "journal", "/", "a finished commit",
            say(check, "one that was cut short%s, which %s undoes",
                check->store->journal == JOURNAL_FOREIGN ? " on another host" : "", journal));
    bool removed =
        check->repairs && file_lock_verify(&check->store->hold.file) && journal_discard(path);
    return check_find(check, removed ? BSB_REPAIRED : BSB_NOTE, "journal", "/", "no journal",
                      say(check, "%s, which this file does not need", journal));
}

static bool check_chunk_size(struct check *check)
{
    const double *size = network_chunk_size(&check->call);
    return (size && (isnan(size[0]) || chunk_size_check(size))) ||
           ((size || check_is_damage(check)) &&
            check_fault(check, "damaged", "/@chunk_size", "three positive numbers",
                        error_current()->message));
}

static bool check_versions(struct check *check)
{
    const char *text;
    for (const char *const *name = (const char *[]){"bsb_version", "bsb_hdf5_version", NULL}; *name;
         name++)
        if (!attribute_text(check->pool, h5_file(check->call.h5), *name, &text) &&
            !check_blame(check, "damaged", say(check, "/@%s", *name), "text"))
            return false;
    return true;
}

static const struct part {
    const struct collection *collection;
    const struct task *task;
    double share; /* of the time, in a usual network */
} parts[] = {{&stored_files, &stored_file_task, 0.02},
             {&morphologies, &morphology_task, 0.03},
             {&placement_sets, &placement_task, 0.1},
             {&connectivity_sets, &connectivity_task, 0.65},
             {0}};

static bool check_root(struct check *check)
{
    hid_t file = h5_file(check->call.h5);
    bsb_names links;
    bool ok = check_journal(check) && check_versions(check) && check_chunk_size(check);
    if (ok && !group_list(check->pool, file, "/", &links))
        return check_blame(check, "damaged", "/", "a group");
    for (size_t i = 0; ok && i < links.count; i++) {
        const char *path = say(check, "/%s", links.names[i]);
        bool known = path && (strcmp(path, MORPHOLOGY_INDEX) == 0 || free_space_has_path(path));
        for (size_t part = 0; path && parts[part].task; part++)
            known |= strcmp(path, parts[part].collection->path) == 0;
        ok = known || check_note(check, "stray", path, "only what BSB stores", "another object");
    }
    for (size_t part = 0; ok && parts[part].task; part++) {
        const struct collection *collection = parts[part].collection;
        ok = link_exists(file, collection->path)
                 ? members_of(&check->call, collection) ||
                       check_blame(check, "damaged", collection->path, "a group")
                 : holds_only_morphologies(file) ||
                       check_fault(check, "missing", collection->path, "a group", "none");
    }
    return ok;
}

/* Runs a task that is this share of all the work. */
static bool run_task(struct check *check, double share, const struct task *task, const char *path,
                     const char *name)
{
    check->share_before += check->share_of_task;
    check->share_of_task = share;
    return check_run(check, task, path, name);
}

static bool run_on_members(struct check *check, const struct part *part)
{
    bool skips;
    if (!check_enter(check, part->collection->path, &skips))
        return false;
    findings_settle(check);
    const bsb_names *listed = skips ? NULL : members_of(&check->call, part->collection);
    if (!listed)
        return skips || check_is_damage(check);
    POOL_AUTO bsb_names *names = names_clone(NULL, listed);
    for (size_t i = 0; names && i < names->count; i++) {
        const char *path = pool_format(names, "%s/%s", part->collection->path, names->names[i]);
        if (!path ||
            !run_task(check, part->share / (double)names->count, part->task, path, names->names[i]))
            return false;
    }
    return names != NULL;
}

static bool run_tasks(struct check *check)
{
    bool ok = run_task(check, 0, &(struct task){.run = check_root}, "/", NULL) &&
              run_task(check, 0, &morphology_index_task, MORPHOLOGY_INDEX, NULL);
    for (const struct part *part = parts; ok && part->task; part++)
        ok = run_on_members(check, part);
    /* This one cannot let go of the file, and is quick once the catalog knows every stored file. */
    return ok && run_task(check, 0, &configuration_task, stored_files.path, NULL) &&
           run_task(check, 0, &totals_task, "/", NULL) &&
           run_task(check, 1 - check->share_before, &space_task, "/", NULL);
}

static bool run(struct check *check, const char *name)
{
    span_start(&check->span, &check->engine->tracer, NULL, "hdf5.network_", name);
    span_text(&check->span, "hdf5.path", "/");
    span_text(&check->span, "hdf5.mode", check->repairs ? "a" : "r");
    bool ok = engine_check_no_scope(check->engine, name) && check_hold(check) && run_tasks(check);
    ok = check_let_go(check, ok && check->repairs) && ok;
    span_end(&check->span, ok);
    return ok;
}

bsb_status bsb_network_check_with(bsb_engine *engine, const bsb_check_options *options,
                                  bsb_report **report)
{
    if (report)
        *report = NULL;
    POOL_AUTO struct check *check =
        given(engine, "the engine") && given(report, "the result pointer") &&
                given(options, "the options") &&
                (options->size == sizeof *options ||
                 fail(BSB_EINVAL, "the options have the size %zu, not %zu", options->size,
                      sizeof *options))
            ? pool_new(NULL, struct check)
            : NULL;
    if (!check)
        return engine_report(engine, false);
    *check = (struct check){.engine = engine,
                            .options = *options,
                            .repairs = options->repair,
                            .report = pool_new(check, bsb_report),
                            .faulty = map_new(check, 1),
                            .sizes = map_new(check, sizeof(uint64_t))};
    bool ok = check->report && check->faulty && check->sizes &&
              run(check, check->repairs ? "repair" : "check");
    if (!ok)
        return engine_report(engine, false);
    map_each (const uint64_t, bytes, check->sizes)
        if (options->measured)
            options->measured(map_key(check->sizes, bytes), *bytes, options->observer.user);
    *report = pool_move(NULL, check->report);
    return engine_report(engine, true);
}

static bsb_status examine(bsb_engine *engine, const bsb_observer *observer, bool repair,
                          bsb_report **report)
{
    bsb_check_options options = {sizeof options, repair,
                                 .observer = observer ? *observer : (bsb_observer){0}};
    return bsb_network_check_with(engine, &options, report);
}

bsb_status bsb_network_check(bsb_engine *engine, const bsb_observer *observer, bsb_report **report)
{
    return examine(engine, observer, false, report);
}

bsb_status bsb_network_repair(bsb_engine *engine, const bsb_observer *observer, bsb_report **report)
{
    return examine(engine, observer, true, report);
}
