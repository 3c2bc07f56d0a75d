/* What keeps out the machine's other users, and the other sites that a browser visits. */
#pragma once

#include "base/memory.h"

enum { TOKEN_BYTES = 16, TOKEN_DIGITS = 2 * TOKEN_BYTES };

/* Gives TOKEN_DIGITS random digits and a NUL. */
bool token_make(char *token);

/* Whether the token is the first part of the path. The time does not tell how much of it is. */
bool token_leads(const char *token, const char *path);

/* A site that points its own name at 127.0.0.1 still sends that name. A tunnel changes the port. */
bool host_is_loopback(const char *host);
