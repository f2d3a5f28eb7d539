#include "gpu/sched_families.h"

#include <fnmatch.h>
#include <stdio.h>

static const struct ring_family families[] = {
    /* The engine's class and the queue's GuC id: rcs4 is no fourth render engine. */
    {"[rbvc]cs[0-9]*", "xe", RINGS_ARE_QUEUES},
    {"vecs[0-9]*", "xe", RINGS_ARE_QUEUES},
    {"gsccs[0-9]*", "xe", RINGS_ARE_QUEUES},
    {"panthor-*", "panthor", RINGS_ARE_QUEUES},
    {"nouveau_sched", "nouveau", RINGS_ARE_QUEUES},
    {"pvr-queue", "powervr", RINGS_ARE_QUEUES},
    {"amdxdna_js", "amdxdna", RINGS_ARE_QUEUES},
    {"ring[0-9]", "msm", RINGS_ARE_PRIORITIES},
    {"msm-vm-bind", "msm", RINGS_ARE_QUEUES},
    {"pan_js", "panfrost", RINGS_SHARE_NAME},
    {"fragment", "panfrost", RINGS_ARE_ENGINES},
    {"vertex-tiler", "panfrost", RINGS_ARE_ENGINES},
    {"compute-only", "panfrost", RINGS_ARE_ENGINES},
    {"v3d_*", "v3d", RINGS_ARE_ENGINES},
    {"[gp]p", "lima", RINGS_ARE_ENGINES},
    /* The core's device, as in 130000.gpu. Only their addresses tell the RK3588's NPU cores from Vivante's. */
    {"fda[bcd]0000.npu", "rocket", RINGS_ARE_ENGINES},
    {"[0-9a-f]*.[gn]pu*", "etnaviv", RINGS_ARE_ENGINES},
};

const struct ring_family *ring_family_find(struct str ring)
{
    char name[64];
    if (ring.size == 0 || ring.size >= sizeof name)
        return NULL;
    snprintf(name, sizeof name, "%.*s", STR_ARG(ring));
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if (fnmatch(families[i].pattern, name, 0) == 0)
            return &families[i];
    }
    return NULL;
}
