/* Reads the members of a zip or tar file into one spill. */
#pragma once

#include "base/input.h"

struct archive_member {
    char *name;
    uint64_t offset, size;
};

struct unpacked_archive {
    struct input *spill;
    VECTOR(struct archive_member) members; /* by name */
    bool damaged;
    char damage[256];
};

bool is_archive(struct str head);

/* `unpacked` starts zeroed, and is to be freed even if this fails. */
bool unpack_archive(struct input *input, struct unpacked_archive *unpacked, struct error *error);
void unpacked_archive_free(struct unpacked_archive *unpacked);
