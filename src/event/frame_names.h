/* The names by which slices and markers tell of frames. */
#pragma once

#include "base/str.h"

enum slice_role {
    ROLE_UNSEEN,
    ROLE_NONE,
    ROLE_DO_FRAME,
    ROLE_DRAW_FRAME,
    ROLE_COMMIT,
    ROLE_STEP,
    ROLE_PRESENT,
    ROLE_QUEUE_BUFFER,
    ROLE_FRAME,
    ROLE_EXPECTED,
    ROLE_ACTUAL,
    ROLE_MARKER,
    ROLE_COUNT
};

/* Whether the text is the name, but for a number after it. */
bool is_numbered(struct str text, struct str name);
enum slice_role role_of_name(struct str name);
/* The known name that this is, without its number; or else all of it. */
struct str known_name(struct str name);
