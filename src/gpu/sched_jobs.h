/*
 * The jobs of the DRM scheduler, which both it and the drivers on top of it log. Each event gives a few of a job's
 * many names. This finds the one job that they mean, so that it becomes one row.
 */
#pragma once

#include "gpu/gpus.h"

/* In the order in which they are logged. Any may be missing. */
enum sched_stage { STAGE_NONE, STAGE_DRIVER_QUEUED, STAGE_QUEUED, STAGE_RUN, STAGE_DRIVER_RUN };

/* What an event calls its job. Whatever it does not say is 0. */
struct sched_names {
    string_id driver, device, ring;
    bool has_id, has_fence;
    uint64_t id;             /* counts per scheduler; gone since Linux 6.17 */
    uint64_t context, seqno; /* of the finished fence */
    uint64_t address;        /* of the finished fence. It is reused soon after the job's end */
    uint64_t entity;         /* the address of the client's queue */
};

struct sched_job {
    uint64_t id, address, entity;
    string_id ring, driver;
    uint8_t stage; /* STAGE_NONE for a job that is not the scheduler's */
    bool has_id;
};

struct sched_engine {
    bool ours;
    uint32_t thread; /* the utid of its own kernel thread, or 0 */
};

/* See sched_jobs_guess_fence(). */
struct fence_guess {
    int64_t from, to;
    uint32_t job, fence;
};

struct sched_jobs {
    struct gpus *gpus;
    VECTOR(struct sched_job) jobs;       /* by job index */
    VECTOR(struct sched_engine) engines; /* by engine index */
    VECTOR(uint32_t) last_jobs;          /* by utid: a job index, plus 1 */
    VECTOR(struct fence_guess) guesses;
    struct map by_address; /* jobs that have not ended */
    struct map by_id;      /* jobs that have not run, by ring and id */
};

/* Finds or adds the job, and notes its names and the time of this stage. */
struct gpu_job *sched_jobs_log(struct sched_jobs *sched, enum sched_stage stage, const struct sched_names *names,
                               const struct kernel_event *event);

/* Each of these returns NULL if there is no such job, or no telling which. */
struct gpu_job *sched_jobs_waiting(const struct sched_jobs *sched, string_id ring, uint64_t id);
struct gpu_job *sched_jobs_at(const struct sched_jobs *sched, uint64_t address);
struct gpu_job *sched_jobs_by_fence(const struct sched_jobs *sched, uint64_t context, uint64_t seqno);

/* The job that this thread last queued or ran, for a driver's event that names none. */
struct gpu_job *sched_jobs_last_of_thread(const struct sched_jobs *sched, uint32_t utid);

/* Gives the job its finished fence, on evidence that holds only if no events were lost between the two times. */
void sched_jobs_guess_fence(struct sched_jobs *sched, struct gpu_job *job, uint64_t context, uint64_t seqno,
                            int64_t from, int64_t to);

/* Takes back what gaps have spoilt, parts rings that share a name, and names the engines' drivers. */
void sched_jobs_finish(struct sched_jobs *sched);
void sched_jobs_free(struct sched_jobs *sched);

/* The part of finishing that moves jobs to engines of their own if their ids come from another scheduler's count. */
void sched_jobs_part_rings(struct sched_jobs *sched);
