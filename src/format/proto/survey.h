/* A worker's first look at a stretch of packets: unpacks the compressed ones, and picks out what the index needs. */
#pragma once

#include "base/expansion.h"
#include "base/input.h"
#include "event/problem.h"
#include "format/proto/bundle.h"

enum { STRETCH_BYTES = 256 << 10, RUN_BYTES = 128 << 10, MAX_PACKET_BYTES = 256 << 20 };

/* A packet that holds a bundle, or something that bundles depend on. */
struct noted_packet {
    struct str body, bundle; /* bundle.data is NULL if it holds none */
    struct bundle_summary summary;
    bool broken;
};

/* Consecutive whole packets, from the start of survey.packets. */
struct survey_run {
    size_t start, size;
    bool has_others; /* it holds more than kernel events */
};

/* Consecutive whole packets of another machine, likewise. */
struct guest_run {
    size_t start, size;
    uint32_t guest_id;
};

/* Reusable. All zeros is empty. */
struct survey {
    /* Given: whole packets, or if `broken` one that is cut off or damaged, and already counted as such. */
    byte_buffer bytes;
    uint64_t offset;
    bool broken;
    uint32_t guest_id; /* whose trace this is */
    struct expansion *expansion;

    /* Found. If any packet was compressed, `packets` are a copy of all in `unpacked`. */
    struct str packets;
    bool is_unpacked;
    VECTOR(struct noted_packet) noted;
    VECTOR(struct survey_run) runs;
    VECTOR(struct guest_run) guest_runs;
    struct problems problems;

    byte_buffer unpacked;
    struct unpacker *unpacker;
};

void survey_packets(struct survey *survey);
void survey_free(struct survey *survey);

/* The offset in the file to report for a byte of `packets`. */
static inline int64_t survey_place(const struct survey *survey, const char *at)
{
    return (int64_t)survey->offset + (survey->is_unpacked ? 0 : at - survey->packets.data);
}

/* Like wire_next() over a Trace, but it stops at anything that is no packet. */
static ALWAYS_INLINE bool next_packet(struct wire *trace, struct str *body)
{
    if (wire_is_done(trace) || *trace->at != TRACE_PACKET)
        return false;
    uint64_t size;
    const char *at = wire_short_varint(trace->at + 1, &size);
    if (at > trace->end || size > (size_t)(trace->end - at))
        return false;
    *body = (struct str){at, size};
    trace->at = at + size;
    return true;
}
