/* Writes to trace_marker in GPUVis's convention, which become slices on the writing thread. */
#pragma once

#include "base/map.h"
#include "model/machine.h"

struct gpuvis_beginning {
    int64_t ts;
    uint32_t track, file;
    string_id name;
};

/* All zeros is none yet. */
struct gpuvis_markers {
    VECTOR(struct gpuvis_beginning) beginnings;
    struct map by_context;
};

/* Text that is no such marker is passed over. */
void gpuvis_take_marker(struct gpuvis_markers *markers, struct machine *machine, const struct kernel_event *event,
                        struct str text);
void gpuvis_markers_free(struct gpuvis_markers *markers);
