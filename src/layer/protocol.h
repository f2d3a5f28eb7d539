/*
 * What the Vulkan layer and the recorder say to each other. Needs no Vulkan header.
 *
 * The recorder listens on a SOCK_SEQPACKET Unix socket, whose path is in LAYER_SOCKET_VARIABLE. The layer connects once
 * for each VkDevice, and is sent one struct layer_welcome. From then on only the layer sends. Each of its messages is a
 * byte for enum layer_message and then a body. It hangs up when the device is destroyed or the process exits.
 *
 * To end a recording while the program runs, the recorder shuts down its own sending side (SHUT_WR). The layer then
 * sends what has finished, and its counts, and hangs up.
 */
#pragma once

#include <stdint.h>

#define LAYER_NAME "VK_LAYER_FENCELINE_timing"
/* Beside the library; installed, in DATADIR/vulkan/explicit_layer.d. */
#define LAYER_MANIFEST "VkLayer_fenceline.json"
#define LAYER_SOCKET_VARIABLE "FENCELINE_LAYER_SOCKET"

/* The PCI address, or "-", of each GPU in the trace, with spaces between. A GPU's place is its gpu_id. */
#define LAYER_GPUS_VARIABLE "FENCELINE_GPUS"

enum { LAYER_PROTOCOL = 2, LAYER_MAX_MESSAGE = 64 * 1024 /* with its first byte */ };

struct layer_welcome {
    uint32_t protocol; /* the layer hangs up unless it is LAYER_PROTOCOL */
    uint32_t sequence; /* the trusted_packet_sequence_id of this connection's packets */
};

enum layer_message {
    LAYER_TIMED,   /* whole Trace.packet fields; the value of PACKET_TIMED */
    LAYER_LASTING, /* likewise, for PACKET_LASTING */
    LAYER_COUNTS,  /* struct layer_counts */
    LAYER_GAVE_UP, /* no body: the program ended while the recorder was not reading, so the rest is lost */
};

/* The connection's totals so far, so each replaces the last. Sent whenever they have changed, and before hanging up. */
struct layer_counts {
    uint64_t submits, presents; /* calls seen */
    uint64_t stages;            /* written to the trace */

    /* Executions of command buffers that were not measured, by cause. */
    uint64_t unsupported; /* a queue without timestamps, protected work, or a device group */
    uint64_t no_room;     /* the layer ran out of memory or of queries, or its results were not collected in time */
    uint64_t unfinished;  /* still running at the end, or lost with the device */
    uint64_t unreliable;  /* due on two queues at once, or the GPU's clock jumped */

    uint64_t stages_skipped; /* within measured command buffers: Vulkan allows no timestamp there, or a limit was met */
    uint64_t calls_dropped;  /* submits, presents, waits and names that the trace lacks */
    uint64_t uncalibrated;   /* 1 if the device has no calibrated timestamps, so that its times are estimates */

    /*
     * The layer's own time. In the application's threads it is counted only if LAYER_PROFILE_VARIABLE is set, as that
     * reads the clock around each command. It includes the commands that the layer adds, but not the application's own.
     */
    uint64_t application_ns, collector_ns;
};

#define LAYER_PROFILE_VARIABLE "FENCELINE_LAYER_PROFILE"
