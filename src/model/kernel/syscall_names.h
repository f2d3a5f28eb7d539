/* What the numbers of system calls mean on each architecture. */
#pragma once

#include "base/str.h"

/* For an architecture as uname spells it: names with spaces between, by number, and "-" for none. Empty if unknown. */
struct str syscall_names(struct str architecture);
