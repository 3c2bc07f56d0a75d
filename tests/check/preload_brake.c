/* Makes a program read no faster than 2 MB a second, for as long as the file $BRAKE exists. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

enum { BYTES_PER_US = 2 };

ssize_t pread(int fd, void *bytes, size_t size, off_t offset)
{
    const char *brake = getenv("BRAKE");
    if (brake && access(brake, F_OK) == 0)
        usleep((useconds_t)(size / BYTES_PER_US));
    return ((typeof(&pread))dlsym(RTLD_NEXT, "pread64"))(fd, bytes, size, offset);
}
