/* Making a locale succeeds, but leaves EAGAIN behind. So does waiting for another thread to make
 * it, which GLib does when two parse their first number at once. */
#include <dlfcn.h>
#include <errno.h>
#include <locale.h>

locale_t newlocale(int mask, const char *name, locale_t base)
{
    locale_t made = ((__typeof__(newlocale) *)dlsym(RTLD_NEXT, __func__))(mask, name, base);
    errno = made ? EAGAIN : errno;
    return made;
}
