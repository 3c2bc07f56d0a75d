/* Findings wait here: until their task has ended, and then until the file is let go. */
#include "check/checker.h"

const char *check_former_path(const struct check *check, const char *path)
{
    const struct touch *touch = check->touches ? map_find_text(check->touches, path) : NULL;
    return touch ? touch->former : path;
}

/* The path owns the other texts. */
static bool keep_texts(void *owner, bsb_finding *finding)
{
    char *path = pool_text(owner, finding->path);
    finding->path = path;
    return path && (finding->expected = pool_text(path, finding->expected)) &&
           (finding->found = pool_text(path, finding->found));
}

static bool count_flaws(struct check *check, const char *sort, uint64_t count, bsb_finding finding)
{
    const char *former = check_former_path(check, check->path);
    const char *key = say(check, "%s %s", former ? former : check->path, sort);
    struct flaws *flaws = key ? map_require_text(check->flaws, key) : NULL;
    if (!flaws)
        return false;
    flaws->count += count;
    return flaws->first || ((flaws->first = pool_copy(flaws, &finding, 1, sizeof finding)) &&
                            keep_texts(flaws->first, flaws->first));
}

bool check_flaws(struct check *check, const char *sort, uint64_t count, bsb_finding finding)
{
    if (!sort || !finding.path || !finding.expected || !finding.found)
        return false;
    if (check->flaws)
        return !count || count_flaws(check, sort, count, finding);
    if (!pool_reserve(check, &check->findings, check->finding_count + 1, sizeof finding) ||
        !keep_texts(check, &finding))
        return false;
    check->findings[check->finding_count++] = finding;
    return finding.severity != BSB_FAULT ||
           map_require(check->faulty, finding.path, strcspn(finding.path, "@"));
}

bool check_find(struct check *check, bsb_severity severity, const char *kind, const char *path,
                const char *expected, const char *found)
{
    return check_flaws(check, kind, 1, (bsb_finding){severity, kind, path, expected, found});
}

/* An object that needs a later HDF5, or a filter which is not installed, is sound for all we know.
 */
static bool needs_other_hdf5(void)
{
    return error_current()->status == BSB_EVERSION;
}

bool check_is_damage(const struct check *check)
{
    bsb_status status = error_current()->status;
    return check->store && (status == BSB_ECORRUPT || status == BSB_ETRUNCATED ||
                            status == BSB_ELIMIT || status == BSB_ENOENT || needs_other_hdf5());
}

bool check_blame(struct check *check, const char *kind, const char *path, const char *expected)
{
    if (!check_is_damage(check))
        return false;
    if (!needs_other_hdf5())
        return check_fault(check, kind, path, expected, error_current()->message);
    const char *wanted = "data that can be checked";
    const char *cause = error_current()->message;
    bool noted = h5_error_is_later_format() ? check_note(check, "version", path, wanted, cause)
                                            : check_note(check, "filter", path, wanted, cause);
    return noted && map_require(check->faulty, path, strcspn(path, "@"));
}

bool check_has_blamed(const struct check *check, const char *path)
{
    for (size_t length = strlen(path); length > 0; length--)
        if ((!path[length] || path[length] == '/') && map_find(check->faulty, path, length))
            return true;
    return false;
}

bsb_severity check_repair(struct check *check, bool can, bool *repairs)
{
    *repairs = can && check->repairs;
    return *repairs ? BSB_REPAIRED : BSB_FAULT;
}

const char *bad_rows_text(struct check *check, const struct bad_rows *bad_rows)
{
    const char *more =
        bad_rows->count > 1 ? say(check, ", and %" PRIu64 " more", bad_rows->count - 1) : "";
    return more ? say(check, "%" PRId64 " in row %" PRIu64 "%s", bad_rows->value, bad_rows->row,
                      more)
                : NULL;
}

void findings_settle(struct check *check)
{
    check->settled_count = check->finding_count;
}

void findings_retract(struct check *check)
{
    while (check->finding_count > check->settled_count)
        pool_free((void *)check->findings[--check->finding_count].path);
}

void findings_tell(struct check *check)
{
    const bsb_observer *observer = &check->options.observer;
    bsb_report *report = check->report;
    if (!check->settled_count)
        return;
    for (size_t i = 0; i < check->settled_count; i++) {
        const bsb_finding *finding = &check->findings[i];
        report->faults += finding->severity == BSB_FAULT;
        report->notes += finding->severity == BSB_NOTE;
        report->repaired += finding->severity == BSB_REPAIRED;
        if (observer->finding)
            observer->finding(finding, observer->user);
        pool_free((void *)finding->path);
    }
    check->finding_count -= check->settled_count;
    memmove(check->findings, check->findings + check->settled_count,
            check->finding_count * sizeof *check->findings);
    check->settled_count = 0;
}
