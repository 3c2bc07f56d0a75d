/* Makes a program wait before it locks a file, for 5 to 80 ms in turn. */
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

int flock(int fd, int operation)
{
    static unsigned calls;
    if (!(operation & LOCK_UN))
        usleep(5000U << calls++ % 5);
    return (int)syscall(SYS_flock, fd, operation);
}
