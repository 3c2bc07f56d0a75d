/* What a file system can be trusted with. An unknown one is trusted with nothing. */
#pragma once

#include <stdbool.h>

enum file_system { FS_OTHER, FS_LOCAL, FS_GPFS, FS_LUSTRE };

enum file_system file_system_of(int fd);

/* Whether it promises that a read sees what any node has written before. The others may answer from
 * a cache, until the file is opened again. */
static inline bool file_system_is_coherent(enum file_system system)
{
    return system != FS_OTHER;
}
