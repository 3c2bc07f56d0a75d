/* Findings wait here: until their task has ended, and then until the file is let go. */
#include "check/checker.h"

bool check_find(struct check *check, bsb_severity severity, const char *kind, const char *path,
                const char *expected, const char *found)
{
    if (!path || !expected || !found ||
        !pool_reserve(check, &check->findings, check->finding_count + 1, sizeof *check->findings))
        return false;
    /* The path owns the other texts. */
    char *kept = pool_text(check, path);
    bsb_finding finding = {severity, kind, kept, kept ? pool_text(kept, expected) : NULL,
                           kept ? pool_text(kept, found) : NULL};
    if (!finding.expected || !finding.found)
        return false;
    check->findings[check->finding_count++] = finding;
    return severity != BSB_FAULT || map_require(check->faulty, path, strcspn(path, "@"));
}

/* An object that needs a filter which is not installed is sound for all we know. */
static bool lacks_filter(void)
{
    return error_current()->status == BSB_EVERSION;
}

bool check_is_damage(const struct check *check)
{
    bsb_status status = error_current()->status;
    return check->store && (status == BSB_ECORRUPT || status == BSB_ETRUNCATED ||
                            status == BSB_ELIMIT || status == BSB_ENOENT || lacks_filter());
}

bool check_blame(struct check *check, const char *kind, const char *path, const char *expected)
{
    if (!check_is_damage(check))
        return false;
    if (!lacks_filter())
        return check_fault(check, kind, path, expected, error_current()->message);
    return check_note(check, "filter", path, "data that can be checked",
                      error_current()->message) &&
           map_require(check->faulty, path, strcspn(path, "@"));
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
