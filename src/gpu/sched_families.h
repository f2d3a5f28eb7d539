/* What the name of a DRM scheduler's ring says about it. For several drivers, the trace has nothing else to go by. */
#pragma once

#include "base/str.h"

enum ring_layout {
    RINGS_ARE_ENGINES,
    RINGS_SHARE_NAME,    /* several engines have this one name */
    RINGS_ARE_QUEUES,    /* each client has a scheduler of its own, and firmware decides who runs */
    RINGS_ARE_PRIORITIES /* of one engine. The name ends in the level */
};

struct ring_family {
    const char *pattern; /* for fnmatch() */
    const char *driver;
    enum ring_layout layout;
};

/* NULL if the name is not peculiar to one driver. */
const struct ring_family *ring_family_find(struct str ring);
