/*
 * A machine's GPUs, engines, jobs and fences: what a driver fills in. A driver notes only what its events say, and
 * the finishing steps work out the rest. An unknown time or number is CELL_NULL, and an unknown id is NO_ID.
 */
#pragma once

#include "gpu/copies.h"
#include "gpu/file_gaps.h"
#include "gpu/listed.h"
#include "gpu/saved.h"
#include "gpu/stages.h"
#include "model/machine.h"
#include "model/slices.h"
#include "model/threads.h"

enum engine_kind { ENGINE_HARDWARE, ENGINE_QUEUE, ENGINE_STREAM };

struct gpu_engine {
    uint32_t ugpu;
    string_id name;
    uint32_t instance; /* tells engines of one name on one GPU apart */
    string_id driver;
    enum engine_kind kind;
};

enum job_timing { TIMING_UNKNOWN, TIMING_INFERRED, TIMING_KERNEL, TIMING_GPU };

enum job_status {
    STATUS_UNFINISHED,
    STATUS_DONE,
    STATUS_LOST,
    /* Only incidents set these, which are in the order of their gravity. */
    STATUS_THROTTLED,
    STATUS_EVICTED,
    STATUS_RESET,
    STATUS_FAULTED,
    STATUS_HUNG,
};

struct gpu_job {
    int64_t context, seqno, priority;
    int64_t queued_ts, ready_ts, submit_ts, signal_ts;
    int64_t unkeyed_signal_ts; /* see gpu_job_signal_unkeyed() */
    /*
     * A driver that knows these calls gpu_job_add_run(). While the timing is unknown it may set `ts` to stand in for
     * submit_ts, and `end_ts` for signal_ts, when the start is inferred.
     */
    int64_t ts, end_ts;
    uint32_t engine, file;
    uint32_t utid, upid; /* upid defaults to the thread's process */
    string_id name;
    slice_handle slice;        /* without one, it gets a slice on its engine's track */
    slice_handle launch_slice; /* of the call that launched it */
    uint8_t timing, status;
    bool is_own_run;       /* see gpu_job_add_measured() */
    bool deps_logged;      /* the trace would show anything that held it back, so ready_ts can be worked out */
    bool retired_together; /* its end was logged in one go with others', so its duration is unreliable */
    bool start_hidden;     /* its driver knows that the start cannot be inferred */
    bool ends_frame;       /* the application flagged it as the last of a frame */
    bool is_saved;         /* it comes from an export, and gets no slice that it had not there */
};

struct gpu_fence {
    int64_t signal_ts;
    uint32_t job;
    bool at_submit; /* it signals when its job is submitted, not when that ends */
};

enum dep_kind {
    DEP_LISTED,   /* it may have been met already; on the same engine it is met by coming later in the ring */
    DEP_BLOCKING, /* the job was seen waiting for it */
};

struct gpu_run {
    int64_t ts, end_ts;
    uint32_t job, engine;
};

struct gpu_dep {
    uint32_t job, fence;
    enum dep_kind kind;
};

struct gpu_wait {
    int64_t ts, end_ts;
    uint32_t utid, fence;
    bool is_saved; /* it comes from an export, and is known to be whole */
};

/* The end of a job that is not in the trace. */
struct stray_end {
    int64_t ts;
    uint32_t engine;
};

struct gpu_hold {
    int64_t ts, end_ts;
    uint32_t job;
    string_id kind, name;
};

enum incident_kind { INCIDENT_HANG, INCIDENT_RESET, INCIDENT_PAGE_FAULT, INCIDENT_EVICTION, INCIDENT_THROTTLE };

/* See incidents.h. */
struct gpu_incident {
    int64_t ts;
    uint64_t args_ref;
    uint32_t ugpu, file;
    uint32_t engine, job; /* indexes, or NO_ID */
    uint32_t utid, upid;  /* upid defaults to the thread's process, and then to the job's */
    string_id name;
    string_id driver; /* set if `ugpu` is only a guess, which this driver's jobs may correct */
    enum incident_kind kind;
    bool is_repeat; /* a further sign of an earlier incident: it marks its job, and gets no row */
    bool is_saved;  /* it comes from an export, with this slice or NO_ID */
    slice_handle slice;
};

struct merged_gpu {
    uint32_t from, into;
};

struct started_driver {
    const struct gpu_driver *driver;
    void *state;
};

struct gpus {
    struct machine *machine;
    VECTOR(uint32_t) ugpus; /* this machine's rows of `gpu` */
    VECTOR(struct merged_gpu) merged;
    VECTOR(struct gpu_engine) engines;
    VECTOR(struct gpu_job) jobs;
    VECTOR(struct gpu_fence) fences;
    VECTOR(struct gpu_run) runs;
    VECTOR(struct gpu_dep) deps;
    VECTOR(struct gpu_wait) waits;
    VECTOR(struct stray_end) stray_ends;
    VECTOR(struct gpu_hold) holds;
    VECTOR(struct gpu_incident) incidents;
    struct gaps gaps; /* empty until the events are read */
    struct file_gaps file_gaps;
    struct earlier_work earlier_jobs, earlier_stages;
    struct gpu_stages stages;
    struct saved_gpus saved;
    struct listed_gpus listed;

    struct map ugpu_by_number, ugpu_by_device, engine_by_name, fence_by_key;
    VECTOR(uint32_t) open_waits; /* by thread_slot(): an index in `waits`, plus 1 */
    int64_t end_cpus_begin_ts;   /* the latest first event of any CPU that logged a job's end */
    uint64_t frequency_samples;
    uint32_t device_count;
    bool blockers_logged; /* a fence of no known job would have shown, had it held a job back */

    VECTOR(struct started_driver) drivers;
};

void gpus_free(struct gpus *gpus);

/* GPUs and engines are made on first use. Events that name no GPU mean number 0. */

uint32_t gpu_by_number(struct gpus *gpus, int64_t number);

/* A row that gpu_by_number() will not find. */
uint32_t gpu_add_row(struct gpus *gpus, int64_t number);

/* By the kernel's name for the device, such as a PCI address. Devices are numbered as they appear. */
uint32_t gpu_by_device(struct gpus *gpus, string_id device);

/* The next device, for a driver that tells its own apart. */
uint32_t gpu_add_device(struct gpus *gpus);

/* A further GPU, for when the events are read and its number can clash with none. */
uint32_t gpu_add_unnumbered(struct gpus *gpus);

int64_t gpu_number_of(const struct gpus *gpus, uint32_t ugpu);
string_id gpu_driver_name(const struct gpus *gpus, uint32_t ugpu);
void gpu_set_driver_name(struct gpus *gpus, uint32_t ugpu, string_id driver);

/* States how well the GPU's ticks were fitted to the trace's clock. An error is CELL_NULL, or NAN, if unknown. */
void gpu_add_clock_fit(struct gpus *gpus, uint32_t ugpu, int64_t pieces, int64_t samples, int64_t error_ns,
                       double rate_error_ppm);

/* The engine with this GPU, name and instance. */
uint32_t gpu_engine_get(struct gpus *gpus, const struct gpu_engine *engine);

/* Jobs. A pointer to one lasts until the next is added; its index lasts for good. */

struct gpu_job *gpu_job_add(struct gpus *gpus, uint32_t engine);

/*
 * A finished job that the GPU timed itself, in one stretch. Such jobs may come in any order and overlap on an engine,
 * and take no further runs.
 */
struct gpu_job *gpu_job_add_measured(struct gpus *gpus, uint32_t engine, int64_t ts, int64_t end_ts);

static inline uint32_t gpu_job_index(const struct gpus *gpus, const struct gpu_job *job)
{
    return (uint32_t)(job - gpus->jobs.items);
}

static inline bool gpu_job_signalled(const struct gpu_job *job)
{
    return job->signal_ts != CELL_NULL || job->unkeyed_signal_ts != CELL_NULL;
}

/* The event shows that the job has ended. The earliest such event counts. */
void gpu_job_signal(struct gpus *gpus, struct gpu_job *job, const struct kernel_event *event);

/*
 * The same, for an event that was matched by an address or by order. It counts only if no events turn out to be lost
 * since the job was last seen, for it might then be another job's.
 */
void gpu_job_signal_unkeyed(struct gpus *gpus, struct gpu_job *job, const struct kernel_event *event);

/* The end of a job that is not in the trace. It may have kept the engine, which may be NO_ID, from one that is. */
void gpu_stray_end(struct gpus *gpus, uint32_t engine, int64_t ts);

/* A stretch that the job spent on its engine. A preempted job has several. */
void gpu_job_add_run(struct gpus *gpus, struct gpu_job *job, int64_t ts, int64_t end_ts, enum job_timing timing);

/* Fences. Events cut contexts and seqnos to 32 bits, so only those are compared. */

/* NO_ID if nothing has asked for the fence. */
uint32_t gpu_fence_find(const struct gpus *gpus, uint64_t context, uint64_t seqno);
uint32_t gpu_fence_get(struct gpus *gpus, uint64_t context, uint64_t seqno);

/* A new fence, which takes over the key. */
uint32_t gpu_fence_renew(struct gpus *gpus, uint64_t context, uint64_t seqno);

/* The job that the fence ends, or NULL. */
struct gpu_job *gpu_fence_job(const struct gpus *gpus, uint64_t context, uint64_t seqno);

/* Says that this fence ends the job, and returns it. A job may have several. A key that was in use starts afresh. */
uint32_t gpu_fence_attach(struct gpus *gpus, uint64_t context, uint64_t seqno, const struct gpu_job *job);

void gpu_fence_signal(struct gpus *gpus, uint32_t fence, const struct kernel_event *event);

void gpu_job_depend(struct gpus *gpus, const struct gpu_job *job, uint32_t fence, enum dep_kind kind);

/*
 * Something that is no job held this one back. `kind` is a noun in the singular, such as "sync object", which the
 * report prints; `name` tells which, or is STRING_NONE. `end_ts` may be CELL_NULL. It does not set ready_ts.
 */
void gpu_job_add_hold(struct gpus *gpus, const struct gpu_job *job, int64_t ts, int64_t end_ts, string_id kind,
                      string_id name);

/* A whole wait, for a job that need have no fence. */
void gpu_job_add_wait(struct gpus *gpus, const struct gpu_job *job, uint32_t utid, int64_t ts, int64_t end_ts);

/* A wait pairs by thread and fence. It becomes a row if the fence turns out to be a job's. */
void gpu_wait_begin(struct gpus *gpus, uint32_t fence, const struct kernel_event *event);
void gpu_wait_end(struct gpus *gpus, uint32_t fence, const struct kernel_event *event);
