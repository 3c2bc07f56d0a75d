/* A generated file: a table, a morphology or the configuration. Text that is written in order is
 * read as it arrives, so that a bad row fails its write, which shells notice. Any other text is
 * read at the commit. */
#include "edit/import.h"
#include "staging/staged.h"

/* As `fed`: the import has to start again, at the next write in order or only at the commit. */
#define REWIND_AT_WRITE (UINT64_MAX - 1)
#define REWIND_AT_COMMIT UINT64_MAX

struct table_reader {
    struct import *import;
    uint64_t fed; /* how many bytes of the buffer it has read */
};

static void clear(struct staged_write *staged)
{
    if (staged->reader)
        import_free(staged->reader->import);
    g_clear_pointer(&staged->reader, g_free);
}

static bool start_import(struct staged_write *staged, enum import_mode mode)
{
    struct import *import =
        import_new(staged->view, staged->node,
                   (struct import_options){mode, .may_go_on = true,
                                           .may_lack_header = staged->was_opened_to_append});
    if (!import)
        return false;
    clear(staged);
    staged->reader = g_new(struct table_reader, 1);
    *staged->reader = (struct table_reader){import, 0};
    return true;
}

static bool start(struct staged_write *staged)
{
    return start_import(staged, staged->is_stream ? IMPORT_APPEND : IMPORT_REPLACE);
}

static bool feed(const char *bytes, size_t size, void *user)
{
    struct table_reader *reader = user;
    bool ok = import_feed(bytes, size, reader->import);
    reader->fed = ok ? reader->fed + size : REWIND_AT_COMMIT;
    return ok;
}

static bool catch_up(struct staged_write *staged)
{
    struct table_reader *reader = staged->reader;
    if (reader->fed >= REWIND_AT_WRITE) {
        import_rewind(reader->import);
        reader->fed = 0;
    }
    return reader->fed == staged->buffer->size ||
           (buffer_fill(staged->buffer) && io_drain(staged->buffer->fd, reader->fed, feed, reader));
}

static bool change(struct staged_write *staged, uint64_t offset, size_t size, const char *bytes)
{
    struct table_reader *reader = staged->reader;
    if (!bytes && !offset)
        return start_import(staged, IMPORT_REPLACE);
    if (bytes && size && !import_resume(reader->import, *bytes))
        return false;
    bool in_order = bytes && offset == staged->buffer->size &&
                    (offset == reader->fed || reader->fed == REWIND_AT_WRITE);
    if (!in_order)
        reader->fed = REWIND_AT_COMMIT;
    /* A network that is busy says nothing against the text. */
    return !in_order ||
           (catch_up(staged) && feed(bytes, size, reader) && import_vet(reader->import)) ||
           failure_current()->is_passing || failed_with(EINTR);
}

static bool commit(struct staged_write *staged, enum ending ending, const struct content *base,
                   struct content **stored)
{
    struct table_reader *reader = staged->reader;
    const char *cause = ending == ENDING_KILLED ? "the writer was killed"
                        : ending == ENDING_CUT_OFF
                            ? "the mount has ended"
                            : "the writer, which /proc does not show, may have been killed";
    if (!catch_up(staged))
        return false;
    bool mid_line = import_is_mid_line(reader->import);
    bool is_torn = ending != ENDING_CLOSED && mid_line;
    /* Half a replacement is worth less than what it would replace. */
    if (!staged->is_stream && (is_torn || ending == ENDING_KILLED))
        return fail(ECANCELED, "%s before the file was closed", cause);
    bool ok = import_commit(reader->import, !is_torn, base, staged->is_stream ? NULL : stored);
    if (mid_line)
        reader->fed = REWIND_AT_WRITE;
    return ok && (!is_torn || fail(ECANCELED, "the last row, as %s in the middle of it", cause));
}

const struct staged_kind staged_table = {start, change, commit, clear};
