/* A guest's clock against its host's, as trace-cmd's agent measured it for each CPU while recording. */
#pragma once

#include "base/vector.h"
#include "format/dat/cursor.h"

/* All zeros converts nothing. */
struct dat_host_clock {
    bool interpolates;
    VECTOR(struct dat_host_sample) samples;
    VECTOR(size_t) ends; /* of each CPU's samples */
};

/* Reads the option after the host's trace id. False if it is damaged. */
bool dat_host_clock_read(struct dat_host_clock *clock, struct dat_cursor *option);
uint64_t dat_host_ticks(const struct dat_host_clock *clock, unsigned cpu, uint64_t guest_ticks);
void dat_host_clock_free(struct dat_host_clock *clock);
