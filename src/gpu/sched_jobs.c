#include "gpu/sched_jobs.h"

/* In by_id, when two schedulers with one ring name have each a job with that id. */
#define AMBIGUOUS (MAP_MISSING - 1)

static struct gpu_job *job_at(const struct sched_jobs *sched, uint32_t index)
{
    bool ours = index < sched->jobs.count && sched->jobs.items[index].stage != STAGE_NONE;
    return ours ? &sched->gpus->jobs.items[index] : NULL;
}

/* Many kernels log only the address of the ring's name, which is all that a binary recording can show. */
static string_id readable_ring(const struct sched_jobs *sched, string_id ring)
{
    struct str text = store_text(sched->gpus->machine->store, ring);
    bool is_address = str_starts_with(text, STR("ffff")) || str_starts_with(text, STR("0x"));
    return text.size == 0 || is_address ? STRING_NONE : ring;
}

struct gpu_job *sched_jobs_waiting(const struct sched_jobs *sched, string_id ring, uint64_t id)
{
    return job_at(sched, map_get(&sched->by_id, readable_ring(sched, ring), id));
}

struct gpu_job *sched_jobs_at(const struct sched_jobs *sched, uint64_t address)
{
    return job_at(sched, map_get(&sched->by_address, address, 0));
}

struct gpu_job *sched_jobs_by_fence(const struct sched_jobs *sched, uint64_t context, uint64_t seqno)
{
    const struct gpu_job *job = gpu_fence_job(sched->gpus, context, seqno);
    return job ? job_at(sched, gpu_job_index(sched->gpus, job)) : NULL;
}

static struct gpu_job *last_of_thread(const struct sched_jobs *sched, uint32_t utid)
{
    uint32_t slot = utid == NO_ID ? NO_ID : thread_slot(sched->gpus->machine, utid);
    return slot < sched->last_jobs.count ? job_at(sched, sched->last_jobs.items[slot].job - 1) : NULL;
}

void sched_jobs_note_loss(struct sched_jobs *sched, const struct kernel_event *notice)
{
    *vector_at(&sched->last_loss_ts, notice->cpu) = notice->ts + 1;
}

static bool lost_since(const struct sched_jobs *sched, uint16_t cpu, int64_t ts)
{
    return cpu < sched->last_loss_ts.count && sched->last_loss_ts.items[cpu] - 1 > ts;
}

static bool differ(uint64_t a, uint64_t b)
{
    return a && b && a != b;
}

struct gpu_job *sched_jobs_just_logged(const struct sched_jobs *sched, enum sched_stage stage, string_id driver,
                                       const struct kernel_event *event)
{
    struct gpu_job *job = last_of_thread(sched, event->utid);
    if (!job || gpu_job_signalled(job))
        return NULL;
    const struct sched_job *record = sched_jobs_record(sched, job);
    const struct last_logged *last = &sched->last_jobs.items[thread_slot(sched->gpus->machine, event->utid)];
    if (record->stage != stage || lost_since(sched, last->cpu, last->ts) || lost_since(sched, event->cpu, last->ts))
        return NULL;
    return record->driver == driver || !(record->driver && driver) ? job : NULL;
}

struct gpu_job *sched_jobs_join_run(struct sched_jobs *sched, struct gpu_job *keyed, string_id driver,
                                    const struct kernel_event *event)
{
    struct gpu_job *run = sched_jobs_just_logged(sched, STAGE_RUN, driver, event);
    if (!keyed)
        return run;
    if (!run || sched_jobs_record(sched, keyed)->stage != STAGE_DRIVER_QUEUED)
        return keyed;
    run->queued_ts = keyed->queued_ts;
    run->utid = keyed->utid;
    if (last_of_thread(sched, keyed->utid) == keyed)
        sched->last_jobs.items[thread_slot(sched->gpus->machine, keyed->utid)].job = 0;
    vector_push(&sched->spare_jobs, gpu_job_index(sched->gpus, keyed));
    return run;
}

/* A GPU reset runs the unfinished jobs again. Only a fence's numbers, which are never reused, can show that. */
static bool is_run_again(const struct gpu_job *job, enum sched_stage stage, const struct sched_names *names)
{
    return stage >= STAGE_RUN && names->has_fence && job->context != CELL_NULL;
}

/* Other names are reused, but a job passes each stage once. */
static bool can_be(const struct sched_jobs *sched, const struct gpu_job *job, enum sched_stage stage,
                   const struct sched_names *names)
{
    if (!job || gpu_job_signalled(job))
        return false;
    const struct sched_job *record = sched_jobs_record(sched, job);
    if (record->stage >= stage && !is_run_again(job, stage, names))
        return false;
    if (differ(record->ring, names->ring) || differ(record->address, names->address))
        return false;
    if (names->has_id && record->has_id && names->id != record->id)
        return false;
    return !names->has_fence || job->context == CELL_NULL ||
           ((uint32_t)job->context == (uint32_t)names->context && (uint32_t)job->seqno == (uint32_t)names->seqno);
}

/* xe and msm log a job just before the scheduler queues it, under names that the scheduler does not know. */
static struct gpu_job *find_announced(struct sched_jobs *sched, const struct sched_names *names,
                                      const struct kernel_event *event)
{
    struct gpu_job *job = sched_jobs_just_logged(sched, STAGE_DRIVER_QUEUED, STRING_NONE, event);
    if (!job || job->context != CELL_NULL || sched_jobs_record(sched, job)->has_id ||
        sched_jobs_record(sched, job)->address)
        return NULL;
    bool same_driver =
        !names->ring || sched_jobs_ring(sched, names->ring)->driver == sched_jobs_record(sched, job)->driver;
    return same_driver && can_be(sched, job, STAGE_QUEUED, names) ? job : NULL;
}

static struct gpu_job *find_job(const struct sched_jobs *sched, enum sched_stage stage, const struct sched_names *names,
                                uint32_t utid)
{
    struct gpu_job *job = names->has_fence ? sched_jobs_by_fence(sched, names->context, names->seqno) : NULL;
    if (can_be(sched, job, stage, names))
        return job;
    job = names->address ? sched_jobs_at(sched, names->address) : NULL;
    if (can_be(sched, job, stage, names))
        return job;
    if (!names->has_id)
        return NULL;
    /* The driver's event and the scheduler's follow one another in one thread. */
    job = last_of_thread(sched, utid);
    if (can_be(sched, job, stage, names) && sched_jobs_record(sched, job)->has_id)
        return job;
    job = stage >= STAGE_RUN ? sched_jobs_waiting(sched, names->ring, names->id) : NULL;
    return can_be(sched, job, stage, names) ? job : NULL;
}

static uint32_t set_fence(struct sched_jobs *sched, struct gpu_job *job, uint64_t context, uint64_t seqno)
{
    job->context = (int64_t)context;
    job->seqno = (int64_t)seqno;
    return gpu_fence_attach(sched->gpus, context, seqno, job);
}

static void note_id(struct sched_jobs *sched, uint32_t index, enum sched_stage stage, uint64_t id)
{
    struct sched_job *record = &sched->jobs.items[index];
    uint32_t other = map_get(&sched->by_id, record->ring, id);
    if (stage < STAGE_RUN && other != index)
        map_put(&sched->by_id, record->ring, id, other == MAP_MISSING ? index : AMBIGUOUS);
    else if (stage >= STAGE_RUN && (other == index || other == AMBIGUOUS))
        map_remove(&sched->by_id, record->ring, id);
    record->id = id;
    record->has_id = true;
}

static void note_names(struct sched_jobs *sched, struct gpu_job *job, enum sched_stage stage,
                       const struct sched_names *names)
{
    uint32_t index = gpu_job_index(sched->gpus, job);
    struct sched_job *record = &sched->jobs.items[index];
    /* An earlier event may have named no GPU, or no ring. */
    bool moves =
        job->engine == NO_ID || (names->device && names->device != record->device) || (names->ring && !record->ring);
    if (names->device)
        record->device = names->device;
    if (names->ring)
        record->ring = names->ring;
    if (names->has_id)
        note_id(sched, index, stage, names->id);
    if (names->has_fence)
        set_fence(sched, job, names->context, names->seqno);
    if (names->address) {
        record->address = names->address;
        map_put(&sched->by_address, names->address, 0, index);
    }
    if (names->entity)
        record->entity = names->entity;
    if (names->driver)
        record->driver = names->driver;
    record->stage = stage;
    if (moves)
        sched_jobs_place(sched, job);
}

static struct gpu_job *add_job(struct sched_jobs *sched, string_id ring)
{
    struct gpus *gpus = sched->gpus;
    struct gpu_job *job = gpu_job_add(gpus, NO_ID);
    if (sched->spare_jobs.count > 0) {
        job = &gpus->jobs.items[sched->spare_jobs.items[--sched->spare_jobs.count]];
        *job = gpus->jobs.items[--gpus->jobs.count];
    }
    *vector_at(&sched->jobs, gpu_job_index(gpus, job)) = (struct sched_job){.ring = ring};
    return job;
}

struct gpu_job *sched_jobs_advance(struct sched_jobs *sched, struct gpu_job *job, enum sched_stage stage,
                                   const struct sched_names *names, const struct kernel_event *event)
{
    if (!job)
        job = add_job(sched, names->ring);
    note_names(sched, job, stage, names);
    *vector_at(&sched->last_jobs, thread_slot(sched->gpus->machine, event->utid)) =
        (struct last_logged){event->ts, gpu_job_index(sched->gpus, job) + 1, event->cpu};

    if (stage < STAGE_RUN && job->queued_ts == CELL_NULL) {
        job->queued_ts = event->ts;
        job->utid = event->utid;
    } else if (stage >= STAGE_RUN && job->submit_ts == CELL_NULL) {
        job->submit_ts = event->ts;
        if (!names->device)
            sched_jobs_place_by_thread(sched, job, event);
    }
    return job;
}

struct gpu_job *sched_jobs_log(struct sched_jobs *sched, enum sched_stage stage, const struct sched_names *given,
                               const struct kernel_event *event)
{
    struct sched_names names = *given;
    names.ring = readable_ring(sched, names.ring);
    sched->logs_jobs |= stage == STAGE_QUEUED || stage == STAGE_RUN;
    struct gpu_job *job = find_job(sched, stage, &names, event->utid);
    if (!job && stage == STAGE_QUEUED)
        job = find_announced(sched, &names, event);
    return sched_jobs_advance(sched, job, stage, &names, event);
}

void sched_jobs_guess_fence(struct sched_jobs *sched, struct gpu_job *job, uint64_t context, uint64_t seqno,
                            int64_t from, int64_t to)
{
    if (job->context != CELL_NULL)
        return;
    uint32_t fence = set_fence(sched, job, context, seqno);
    vector_push(&sched->guesses, (struct fence_guess){from, to, gpu_job_index(sched->gpus, job), fence});
}

static void take_back_guesses(struct sched_jobs *sched)
{
    struct gpus *gpus = sched->gpus;
    vector_each(guess, &sched->guesses) {
        if (!gaps_between(&gpus->gaps, guess->from, guess->to))
            continue;
        struct gpu_job *job = &gpus->jobs.items[guess->job];
        job->context = job->seqno = job->signal_ts = CELL_NULL;
        gpus->fences.items[guess->fence].job = NO_ID;
    }
}

/* Before Linux 4.12 only an address joins a job's queueing to its run. Across a gap, they may be two jobs'. */
static void forget_doubtful_owners(struct sched_jobs *sched)
{
    for (size_t i = 0; i < sched->jobs.count; i++) {
        struct gpu_job *job = &sched->gpus->jobs.items[i];
        bool by_address = sched->jobs.items[i].address && !sched->jobs.items[i].has_id;
        if (by_address && job->queued_ts != CELL_NULL && job->submit_ts != CELL_NULL &&
            gaps_between(&sched->gpus->gaps, job->queued_ts, job->submit_ts)) {
            job->queued_ts = job->context = job->seqno = CELL_NULL;
            job->utid = NO_ID;
        }
    }
}

void sched_jobs_finish(struct sched_jobs *sched)
{
    take_back_guesses(sched);
    forget_doubtful_owners(sched);
    sched_jobs_part_rings(sched);
    sched_jobs_name_drivers(sched);
}

void sched_jobs_free(struct sched_jobs *sched)
{
    vector_free(&sched->jobs);
    vector_free(&sched->engines);
    vector_free(&sched->last_jobs);
    vector_free(&sched->last_loss_ts);
    vector_free(&sched->rings);
    vector_free(&sched->spare_jobs);
    vector_free(&sched->guesses);
    map_free(&sched->by_address);
    map_free(&sched->by_id);
    map_free(&sched->ring_by_name);
    map_free(&sched->clients);
}
