/* Rows of one source are a family, whose lanes are all made in one pass over a table. */
#pragma once

#include "timeline/lane.h"
#include "timeline/rows.h"

struct family {
    VECTOR(struct row_lanes) rows; /* by subject */
    struct map crtcs;              /* for vblanks, from a machine and a CRTC to a place in `rows` */
    VECTOR(uint8_t) depths;        /* by job or frame: 1 more than its depth, or 0 */
    VECTOR(int64_t) scratch;
    uint32_t *order;
};

/* Fills an empty family, which is to be freed even if this raises. Not for ROW_ALL_GPUS_LOAD or ROW_ALL_CPUS_LOAD. */
void family_build(struct family *family, const struct timeline *timeline, enum row_source source);

/* Leaves an empty family. */
void family_free(struct family *family);

/* Makes it first if need be. */
const struct family *summaries_family(struct summaries *summaries, enum row_source source);
