#include "parallel/mpi_io.h"

#include "base/util.h"
#include "disk/io.h"
#include "lock/file_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Other threads get to call MPI in between. */
enum { WRITE_STEP_BYTES = 64 << 20 };

/* Not NFS: clients write back whole pages, and MPI-IO's fcntl locks would wait for our flock. */
bool mpi_io_suits(const struct ranks *ranks, int fd)
{
    if (!ranks)
        return false;
    const char *choice = getenv("BSB_MPI_IO");
    if (choice && *choice)
        return strcmp(choice, "0") != 0;
    enum file_system system = file_system_of(fd);
    return system == FS_LUSTRE || system == FS_GPFS || (system == FS_LOCAL && ranks->one_node);
}

/* MPI gets the very file that we have checked, and not a user's path, in which it would take a
 * colon for the name of a file system. */
struct fd_name {
    char text[32];
};

static struct fd_name name_of(int fd)
{
    struct fd_name name;
    snprintf(name.text, sizeof name.text, "/proc/self/fd/%d", fd);
    return name;
}

bool direct_open(struct direct_file *direct, const struct ranks *ranks, const char *path,
                 uint64_t inode)
{
    struct stat info;
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    bool ok = fd >= 0 && fstat(fd, &info) == 0 && info.st_ino == inode && mpi_io_suits(ranks, fd);
    mpi_enter();
    ok = ok && MPI_File_open(MPI_COMM_SELF, name_of(fd).text, MPI_MODE_RDWR, MPI_INFO_NULL,
                             &direct->file) == MPI_SUCCESS;
    if (ok)
        MPI_File_set_errhandler(direct->file, MPI_ERRORS_RETURN);
    mpi_leave();
    direct->fd = ok ? fd : -1;
    if (ok)
        file_lock_fence(fd, true);
    else
        io_cleanup(&fd);
    return ok;
}

bool direct_write(struct direct_file *direct, uint64_t address, const void *bytes, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        MPI_Status status;
        int written = 0;
        mpi_enter();
        errno = 0;
        int code = MPI_File_write_at(
            direct->file, (MPI_Offset)address + (MPI_Offset)done, (const char *)bytes + done,
            (int)min_u64(size - done, WRITE_STEP_BYTES), MPI_BYTE, &status);
        int cause = errno;
        bool ok = mpi_check(code) && mpi_check(MPI_Get_count(&status, MPI_BYTE, &written));
        mpi_leave();
        /* Open MPI reports a full disk as a success that wrote nothing. */
        if (!ok || written <= 0)
            return (ok || cause) && fail_errno(cause ? cause : EIO, "cannot write by MPI-IO");
        done += (uint64_t)written;
    }
    return true;
}

bool direct_close(struct direct_file *direct, bool sync)
{
    if (direct->fd < 0)
        return true;
    mpi_enter();
    bool ok = !sync || mpi_check(MPI_File_sync(direct->file));
    ok = mpi_check(MPI_File_close(&direct->file)) && ok;
    mpi_leave();
    file_lock_fence(direct->fd, false);
    io_cleanup(&direct->fd);
    direct->fd = -1;
    return ok;
}
