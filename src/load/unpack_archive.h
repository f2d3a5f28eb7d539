/* Lists the members of a zip or tar file. They are read where they lie, if that can be done, and else from a spill. */
#pragma once

#include "load/filter.h"

struct archive_member {
    char *name;
    struct input *input; /* the archive's, or the spill */
    uint64_t offset, size;
    const struct filter_type *filter; /* that those bytes must yet go through; or NULL */
    uint32_t checksum;                /* for the filter */
};

typedef VECTOR(struct archive_member) archive_members;

struct unpacked_archive {
    struct input *spill;     /* or NULL */
    archive_members members; /* by name */
    bool damaged;
    char damage[256];
};

bool is_archive(struct str head);

/* `unpacked` starts zeroed, and is to be freed even if this raises. */
void unpack_archive(struct input *input, struct expansion *expansion, struct unpacked_archive *unpacked);
void unpacked_archive_free(struct unpacked_archive *unpacked);
