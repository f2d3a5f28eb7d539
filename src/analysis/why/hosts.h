/* What the threads that feed GPUs were doing: waiting for a GPU, or running one of PyTorch's operators. */
#pragma once

#include "analysis/why/spans.h"
#include "base/map.h"
#include "store/store.h"

struct host_thread {
    span_list syncs;        /* CUDA's and HIP's synchronising calls, by slice */
    span_list waits;        /* for jobs' fences, by job */
    span_list operators;    /* the outermost operators and calls, by slice */
    span_list annotations;  /* these nest */
    span_list stream_waits; /* calls that make a stream wait for an event */
};

/* All zeros is empty. */
struct hosts {
    const struct table *slices;
    VECTOR(struct host_thread) threads;
    struct map thread_of_utid, role_of_slice;
};

/* Slices are read only if `reads_slices`. */
void hosts_index(struct hosts *hosts, struct store *store, bool reads_slices);
void hosts_free(struct hosts *hosts);

/* An empty one for a thread that did nothing of note, or for UNKNOWN. */
const struct host_thread *hosts_thread(const struct hosts *hosts, int64_t utid);

/* The outermost operator at `ts`, or else the innermost annotation, or UNKNOWN. Lowers `*until` as spans_at() does. */
int64_t hosts_operator_at(const struct hosts *hosts, const struct host_thread *thread, int64_t ts, int64_t *until);

struct host_activity {
    bool is_sync;  /* it waited for a GPU */
    int64_t slice; /* the synchronising call, or else as hosts_operator_at(); or UNKNOWN */
    int64_t job;   /* whose fence it waited for, or UNKNOWN */
};

/* Lowers `*until` likewise. */
struct host_activity hosts_activity_at(const struct hosts *hosts, const struct host_thread *thread, int64_t ts,
                                       int64_t *until);

/* `slice` may be UNKNOWN. */
static inline string_id hosts_slice_name(const struct hosts *hosts, int64_t slice)
{
    return slice == UNKNOWN ? STRING_NONE : cell_string(table_get(hosts->slices, SLICE_NAME, (uint32_t)slice));
}
