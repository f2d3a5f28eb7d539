/* The moments at which displays took a new buffer. flip_events.c finds them, and flips.c makes frames of them. */
#pragma once

#include "analysis/frames/finder.h"

/* The best comes first. A machine's flips are all taken from one kind of event. */
enum flip_kind { FLIP_DELIVERED, FLIP_COMPLETE, FLIP_ARMED, FLIP_KIND_COUNT };

struct flip {
    int64_t machine, crtc, ts;
    int64_t seq;     /* of the vblank; NULL if the device counts none, or the event does not say */
    uint32_t client; /* numbered from 1 on each CRTC; 0 if no DRM file asked to be told */
    enum flip_kind kind;
};

struct flips {
    VECTOR(struct flip) list; /* in the order of time */
};

void flips_read(struct frame_finder *finder, struct flips *flips);
