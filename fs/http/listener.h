/* The socket that clients connect to. Each function returns -1 on failure. */
#pragma once

#include "base/failure.h"

/* On 127.0.0.1. A port of 0 is replaced by a free one. */
int listen_on_port(unsigned *port);

/* Only its owner can connect. It takes the place of a socket that a killed server left. */
int listen_on_socket(const char *path);
