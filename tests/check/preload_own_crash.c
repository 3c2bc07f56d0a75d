/* Makes the program crash in its own code, at its first call of the engine. */
#include <signal.h>

int bsb_engine_open(const char *path, unsigned flags, void **engine);

int bsb_engine_open(const char *path, unsigned flags, void **engine)
{
    return raise(SIGSEGV);
}
