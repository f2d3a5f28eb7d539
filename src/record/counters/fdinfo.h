/* Parses what /proc/PID/fdinfo says of a DRM client, by the kernel's drm-usage-stats. */
#pragma once

#include "base/str.h"

enum { FDINFO_MAX_BYTES = 8192, FDINFO_MAX_PARTS = 32, FDINFO_ABSENT = -1 };

enum fdinfo_figure {
    /* Of an engine. */
    FDINFO_BUSY_NS,
    FDINFO_CYCLES,
    FDINFO_TOTAL_CYCLES,
    FDINFO_CAPACITY,
    /* Of a memory region, in bytes. */
    FDINFO_RESIDENT,
    FDINFO_ALLOCATED,
    FDINFO_FIGURES
};

/* An engine or a memory region. */
struct fdinfo_part {
    struct str name;
    int64_t figures[FDINFO_FIGURES];
};

struct fdinfo {
    int64_t client_id;
    size_t count;
    struct fdinfo_part parts[FDINFO_MAX_PARTS];
};

/* Returns whether the text names a client. The names point into it. */
bool fdinfo_parse(struct str text, struct fdinfo *info);
