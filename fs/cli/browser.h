/* Opening the user's browser on an address that is secret. */
#pragma once

/* Starts $BROWSER, or xdg-open where there is a display. The address would show in `ps`, so it gets
 * a private file that leads there. Returns that file's path, which the caller removes, or NULL. */
char *browser_open(const char *address);
