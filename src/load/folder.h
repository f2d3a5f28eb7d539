/* Lists the files in a folder and all folders below it. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"

/* All zeros is empty. */
struct folder_listing {
    VECTOR(char *) paths;    /* of regular files, each once however many links lead to it; by name within a folder */
    size_t skipped_count;    /* what can be no finished trace: devices, pipes, unfinished files, hidden folders */
    size_t unreadable_count; /* folders, and links that lead nowhere */

    size_t entry_count;
    struct map seen; /* by device and inode */
};

/* `listing` is to be freed even if this fails. */
bool folder_list(struct folder_listing *listing, const char *path, struct error *error);
void folder_listing_free(struct folder_listing *listing);
