/* The trace being recorded. Sources hand it whole Perfetto packets, from any thread, and it writes them as they come.
 */
#pragma once

#include <time.h>

#include "format/proto/writer.h"

struct sink;

/* With --ring, timed packets are dropped as they age, so none may depend on another, only on lasting ones. */
enum packet_life { PACKET_TIMED, PACKET_LASTING };

/*
 * `packets` is the encoding of one or more Trace.packet fields. Never raises: after a failure, such as a full disk, it
 * drops what it is given, and the recording ends.
 */
void sink_write(struct sink *sink, enum packet_life life, struct str packets);

/* A trusted_packet_sequence_id that no other source has. */
uint32_t sink_new_sequence(struct sink *sink);

/* The trace's clock. */
static inline int64_t record_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
