/* Stands between a program and the files in one folder, and counts the steps that change them.
 *
 *   FAULT_FOLDER  the folder
 *   FAULT_STEP    the step that goes wrong, from 1
 *   FAULT_KIND    kill; torn, which first writes half; ENOSPC; EIO; or EIO-once
 *   FAULT_READS   if set, the steps are the reads instead
 *   FAULT_NO_HOLES  if set, the file system cannot punch holes
 *   FAULT_LOG     gets a line for each step: its name, file, offset and bytes */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((typeof(&(name)))dlsym(RTLD_NEXT, #name))

static long steps;

static bool is_kind(const char *kind)
{
    const char *chosen = getenv("FAULT_KIND");
    return chosen && strcmp(chosen, kind) == 0;
}

static const char *path_of(int fd)
{
    static char path[PATH_MAX];
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, sizeof path - 1);
    path[length > 0 ? length : 0] = '\0';
    return path;
}

static void record(const char *name, const char *path, off_t offset, const void *bytes, size_t size)
{
    const char *where = getenv("FAULT_LOG");
    FILE *log = where ? fopen(where, "a") : NULL;
    if (!log)
        return;
    fprintf(log, "%s\t%s\t%jd\t", name, path, (intmax_t)offset);
    for (size_t i = 0; i < size; i++)
        fprintf(log, "%02x", ((const unsigned char *)bytes)[i]);
    fputc('\n', log);
    fclose(log);
}

/* Whether this step fails. A full disk still lets files be synced, cut and removed. */
static bool fails(const char *name, int fd, const char *path, off_t offset, const void *bytes,
                  size_t size)
{
    const char *folder = getenv("FAULT_FOLDER");
    const char *step = getenv("FAULT_STEP");
    long chosen = step ? strtol(step, NULL, 10) : LONG_MAX;
    bool counts = (strcmp(name, "read") == 0) == (getenv("FAULT_READS") != NULL);
    if (!counts || !folder || strncmp(path, folder, strlen(folder)) != 0)
        return false;
    record(name, path, offset, bytes, size);
    if (++steps < chosen)
        return false;
    if (is_kind("torn") && bytes)
        REAL(pwrite64)(fd, bytes, size / 1024 * 512, offset);
    if (is_kind("kill") || is_kind("torn"))
        raise(SIGKILL);
    errno = is_kind("ENOSPC") ? ENOSPC : EIO;
    return steps == chosen || is_kind("EIO") || (is_kind("ENOSPC") && bytes);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off_t offset)
{
    return fails("write", fd, path_of(fd), offset, bytes, size)
               ? -1
               : REAL(pwrite64)(fd, bytes, size, offset);
}

/* As one write of all the parts. */
ssize_t pwritev64(int fd, const struct iovec *parts, int count, off_t offset)
{
    char *bytes;
    size_t size;
    FILE *joined = open_memstream(&bytes, &size);
    for (int i = 0; i < count; i++)
        fwrite(parts[i].iov_base, 1, parts[i].iov_len, joined);
    fclose(joined);
    ssize_t put = pwrite64(fd, bytes, size, offset);
    free(bytes);
    return put;
}

ssize_t pread64(int fd, void *bytes, size_t size, off_t offset)
{
    return fails("read", fd, path_of(fd), offset, NULL, 0) ? -1
                                                           : REAL(pread64)(fd, bytes, size, offset);
}

int ftruncate64(int fd, off_t size)
{
    return fails("truncate", fd, path_of(fd), size, NULL, 0) ? -1 : REAL(ftruncate64)(fd, size);
}

/* The log shows a hole as the zeros that it leaves. */
int fallocate64(int fd, int mode, off_t offset, off_t size)
{
    if (getenv("FAULT_NO_HOLES")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    void *zeros = calloc((size_t)size, 1);
    bool failed =
        mode & FALLOC_FL_PUNCH_HOLE && fails("punch", fd, path_of(fd), offset, zeros, (size_t)size);
    free(zeros);
    return failed ? -1 : REAL(fallocate64)(fd, mode, offset, size);
}

/* The tests work out what a sync would have saved, so none has to wait for the disk. */
int fsync(int fd)
{
    return fails("sync", fd, path_of(fd), 0, NULL, 0) ? -1 : 0;
}

int fdatasync(int fd)
{
    return fsync(fd);
}

int unlink(const char *path)
{
    return fails("unlink", -1, path, 0, NULL, 0) ? -1 : REAL(unlink)(path);
}
