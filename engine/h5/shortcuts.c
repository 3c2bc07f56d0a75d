#include "h5/shortcuts.h"

#include "base/util.h"
#include "h5/library.h"

#include <stdlib.h>
#include <string.h>

/* CI runs the tests with each of these: see HDF5_SERIES in contrib/packaging/portable.mk. */
static const struct {
    unsigned major, minor;
} tested[] = {{1, 10}, {1, 14}, {2, 2}};

static bool is_tested_version(void)
{
    unsigned major = 0;
    unsigned minor = 0;
    H5get_libversion(&major, &minor, &(unsigned){0});
    for (size_t i = 0; i < COUNT_OF(tested); i++)
        if (tested[i].major == major && tested[i].minor == minor)
            return true;
    return false;
}

bool shortcuts_allowed(void)
{
    static enum { UNDECIDED, ALLOWED, FORBIDDEN } decision; /* under the HDF5 mutex */
    if (decision == UNDECIDED) {
        const char *choice = getenv("BSB_HDF5_SHORTCUTS");
        bool wanted = !choice || strcmp(choice, "0") != 0;
        decision = wanted && is_tested_version() && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
                       ? ALLOWED
                       : FORBIDDEN;
    }
    return decision == ALLOWED;
}
