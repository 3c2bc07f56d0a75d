#include "base/io.h"

#include <fcntl.h>

enum { PIECE_BYTES = 1 << 20 };

bool io_read(int fd, uint64_t offset, size_t size, void *bytes)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got <= 0)
            return got < 0 ? fail_errno("cannot read") : fail(EIO, "the input has become shorter");
        done += (size_t)got;
    }
    return true;
}

bool io_write(int fd, uint64_t offset, size_t size, const void *bytes)
{
    for (size_t done = 0; done < size;) {
        const char *rest = (const char *)bytes + done;
        ssize_t put = offset == IO_HERE ? write(fd, rest, size - done)
                                        : pwrite(fd, rest, size - done, (off_t)(offset + done));
        if (put < 0)
            return fail_errno("cannot write");
        done += (size_t)put;
    }
    return true;
}

bool io_drain(int fd, uint64_t offset, sink_fn *sink, void *user)
{
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    for (uint64_t done = 0;;) {
        ssize_t got = offset == IO_HERE ? read(fd, piece, PIECE_BYTES)
                                        : pread(fd, piece, PIECE_BYTES, (off_t)(offset + done));
        if (got <= 0)
            return got == 0 || fail_errno("cannot read");
        if (!sink(piece, (size_t)got, user))
            return false;
        done += (uint64_t)got;
    }
}

bool io_sink(const char *bytes, size_t size, void *fd)
{
    return io_write(*(int *)fd, IO_HERE, size, bytes);
}

int io_stage(const char *directory)
{
    /* Cluster file systems have no O_TMPFILE. */
    g_autofree char *path = g_build_filename(directory, ".bsbfs-XXXXXX", NULL);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        failure_set(errno, "cannot stage in %s: %s", directory, g_strerror(errno));
    else
        unlink(path);
    return fd;
}

int io_open(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        failure_set(errno, "cannot open %s: %s", path, g_strerror(errno));
    return fd;
}

char *path_absolute(const char *path)
{
    g_autofree char *folder = *path == '/' ? NULL : g_get_current_dir();
    g_autofree char *whole = g_strconcat(folder ? folder : "", "/", path, "/", NULL);
    const char *dots = g_strrstr(whole, "/../");
    if (!dots)
        return g_canonicalize_filename(whole, "/");
    const char *rest = dots + strlen("/../");
    g_autofree char *start = g_strndup(whole, (size_t)(rest - whole));
    g_autofree char *real = realpath(start, NULL);
    return real ? g_canonicalize_filename(rest + strspn(rest, "/"), real)
                : g_build_filename(folder ? folder : "/", path, NULL);
}
