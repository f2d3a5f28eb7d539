/*
 * Counters' values as Perfetto packets. Each value holds from its time until the next, so a rate is stamped with the
 * start of the interval that it was measured over. NAN means unknown.
 */
#pragma once

#include <math.h>

#include "record/sink.h"

enum quantity { BUSY_PERCENT, CLOCK_MHZ, CYCLE_RATE, MEMORY_BYTES, WATTS, VOLTS, CELSIUS, ON_OR_OFF };

/* One counter. Its maker sets the first three, and leaves the rest 0. */
struct series {
    const char *name, *description;
    enum quantity quantity;

    uint32_t id; /* 0 until its first known value, which declares it */
    double value;
    int64_t written_ts;
};

struct series_writer {
    struct sink *sink;
    const char *root;
    uint32_t sequence, last_id;
    bool is_ending; /* every known value is written, to show how long it lasted */
    struct proto_writer lasting, timed;
};

/* These leave out a value that repeats a recent one. */
void series_put_gpu(struct series_writer *writer, uint32_t gpu_id, struct series *series, int64_t ts, double value);
void series_put_process(struct series_writer *writer, uint64_t process, struct series *series, int64_t ts,
                        double value);

/* The clock that the report's cycles go by. 0 means stopped. The packet has no way to say unknown. */
void series_put_frequency(struct series_writer *writer, uint32_t gpu_id, struct series *series, int64_t ts, double mhz);

/* Returns what series_put_process() needs. */
uint64_t series_declare_process(struct series_writer *writer, int32_t pid);

void series_flush(struct series_writer *writer);
void series_writer_free(struct series_writer *writer);
