/* Opens an address in the user's browser. */
#pragma once

#include <stdbool.h>

/* Tries each command in $BROWSER, and then xdg-open, without a shell. Returns whether one started. */
bool browser_open(const char *address);
