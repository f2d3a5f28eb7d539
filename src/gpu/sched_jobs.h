/*
 * The jobs of the DRM scheduler, which both it and the drivers on top of it log. Each event gives a few of a job's
 * many names. This finds the one job that they mean, so that it becomes one row.
 */
#pragma once

#include "gpu/gpus.h"
#include "gpu/sched_families.h"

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
    string_id ring, driver, device;
    string_id hardware_timeline; /* of the driver's own fence for the job, once that is known */
    uint8_t stage;               /* STAGE_NONE for a job that is not the scheduler's */
    bool has_id;
    bool engine_is_sure; /* no other engine can be hiding behind the same name */
};

/* What follows from a ring's name. */
struct sched_ring {
    string_id engine_name, driver;
    enum ring_layout layout;
    int64_t priority;
};

/* A thread's latest event that named a job. */
struct last_logged {
    int64_t ts;
    uint32_t job; /* an index, plus 1 */
    uint16_t cpu;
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
    VECTOR(struct sched_job) jobs;        /* by job index */
    VECTOR(struct sched_engine) engines;  /* by engine index */
    VECTOR(struct last_logged) last_jobs; /* by thread_slot() */
    VECTOR(int64_t) last_loss_ts;         /* by CPU, plus 1 */
    VECTOR(struct sched_ring) rings;
    VECTOR(uint32_t) spare_jobs; /* rows that were given up, to serve again */
    VECTOR(struct fence_guess) guesses;
    struct map by_address; /* jobs that have not ended */
    struct map by_id;      /* jobs that have not run, by ring and id */
    struct map ring_by_name, clients;
    bool logs_jobs; /* the trace has the scheduler's own events */
};

static inline struct sched_job *sched_jobs_record(const struct sched_jobs *sched, const struct gpu_job *job)
{
    return &sched->jobs.items[gpu_job_index(sched->gpus, job)];
}

/* Finds or adds the job, and notes its names and the time of this stage. */
struct gpu_job *sched_jobs_log(struct sched_jobs *sched, enum sched_stage stage, const struct sched_names *names,
                               const struct kernel_event *event);

/* The same, for a driver that has found the job by a key of its own. NULL adds one. */
struct gpu_job *sched_jobs_advance(struct sched_jobs *sched, struct gpu_job *job, enum sched_stage stage,
                                   const struct sched_names *names, const struct kernel_event *event);

/* Each of these returns NULL if there is no such job, or no telling which. */
struct gpu_job *sched_jobs_waiting(const struct sched_jobs *sched, string_id ring, uint64_t id);
struct gpu_job *sched_jobs_at(const struct sched_jobs *sched, uint64_t address);
struct gpu_job *sched_jobs_by_fence(const struct sched_jobs *sched, uint64_t context, uint64_t seqno);

/*
 * For an event that shares no key with the one before it in its thread: the job that this earlier event took to
 * `stage`. NULL if that is another driver's, or if the thread may have logged a lost event in between.
 */
struct gpu_job *sched_jobs_just_logged(const struct sched_jobs *sched, enum sched_stage stage, string_id driver,
                                       const struct kernel_event *event);

/*
 * For a driver's event that follows the scheduler's run, and names the job `keyed`, or NULL. Returns the job that both
 * events mean. If its queueing was lost it has had two rows until now, and `keyed` is then given up.
 */
struct gpu_job *sched_jobs_join_run(struct sched_jobs *sched, struct gpu_job *keyed, string_id driver,
                                    const struct kernel_event *event);

/* Takes the notice that a CPU lost events. */
void sched_jobs_note_loss(struct sched_jobs *sched, const struct kernel_event *notice);

/* Gives the job its finished fence, on evidence that holds only if no events were lost between the two times. */
void sched_jobs_guess_fence(struct sched_jobs *sched, struct gpu_job *job, uint64_t context, uint64_t seqno,
                            int64_t from, int64_t to);

/* Takes back what gaps have spoilt, parts rings that share a name, and names the engines' drivers. */
void sched_jobs_finish(struct sched_jobs *sched);
void sched_jobs_free(struct sched_jobs *sched);

/* For the scheduler's own files. */

/* The pointer lasts until the next call. */
const struct sched_ring *sched_jobs_ring(struct sched_jobs *sched, string_id name);

/* Puts the job on the engine that its names so far point to. */
void sched_jobs_place(struct sched_jobs *sched, struct gpu_job *job);

/*
 * Until Linux 6.8 each scheduler runs its jobs from a thread of its own, named after the ring. That names a ring whose
 * name is unreadable, and parts two rings of one name.
 */
void sched_jobs_place_by_thread(struct sched_jobs *sched, struct gpu_job *job, const struct kernel_event *event);

/* Also moves engines and incidents that name no device off a GPU that is another driver's. */
void sched_jobs_name_drivers(struct sched_jobs *sched);

/* The part of finishing that moves jobs to engines of their own if their ids come from another scheduler's count. */
void sched_jobs_part_rings(struct sched_jobs *sched);
