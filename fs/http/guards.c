#include "http/guards.h"

#include <sys/random.h>

bool token_make(char *token)
{
    uint8_t bytes[TOKEN_BYTES];
    if (getentropy(bytes, sizeof bytes) != 0)
        return fail_errno("cannot make a token");
    for (size_t i = 0; i < sizeof bytes; i++)
        g_snprintf(token + 2 * i, sizeof "ff", "%02x", bytes[i]);
    return true;
}

bool token_leads(const char *token, const char *path)
{
    if (*path != '/' || strcspn(path + 1, "/") != TOKEN_DIGITS)
        return false;
    volatile int difference = 0;
    for (size_t i = 0; i < TOKEN_DIGITS; i++)
        difference |= token[i] ^ path[1 + i];
    return !difference;
}

bool host_is_loopback(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < G_N_ELEMENTS(names); i++) {
        if (g_ascii_strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *port = host + strlen(names[i]);
        return !*port || (*port == ':' &&
                          g_ascii_string_to_unsigned(port + 1, 10, 0, UINT16_MAX, NULL, NULL));
    }
    return false;
}
