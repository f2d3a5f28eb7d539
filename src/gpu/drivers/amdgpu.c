/*
 * AMD's amdgpu. It logs the DRM scheduler's jobs a second time: amdgpu_cs_ioctl just before one is queued, and
 * amdgpu_sched_run_job just after it is run. With the signal of the finished fence, which they name, they are enough.
 *
 * The kernel's own jobs, which move buffers and write page tables, have no ioctl. Fences whose driver is "amdgpu" are
 * the hardware's, and have unrelated numbers. No field names the GPU.
 */

#include "gpu/drivers/amdgpu_incidents.h"
#include "gpu/drivers/drm_sched.h"

struct amdgpu {
    struct sched_jobs *sched;
    string_id name;
    struct amdgpu_incidents incidents;
};

enum { JOB_ID, TIMELINE, CONTEXT, SEQNO, FENCE, RING };

static const struct event_field fields[] = {
    [JOB_ID] = {"sched_job_id", FIELD_INT},
    [TIMELINE] = {"timeline", FIELD_NAME},
    [CONTEXT] = {"context", FIELD_INT},
    [SEQNO] = {"seqno", FIELD_INT},
    [FENCE] = {"fence", FIELD_POINTER},
    [RING] = {"ring", FIELD_NAME, .other_name = "ring_name"},
    {"num_ibs", FIELD_UNUSED},
};

static const char *const patterns[] = {
    /* Linux 4.12 to 6.16 */
    ("sched_job={sched_job_id}, timeline={timeline}, context={context}, seqno={seqno}, ring_name={ring}, "
     "num_ibs={num_ibs}"),
    /* since 6.17 */
    "timeline={timeline}, fence={context}:{seqno}, ring_name={ring}, num_ibs={num_ibs}",
    /* until 4.11, in two spellings */
    "adev={adev}, sched_job={sched_job}, first ib={ib}, sched fence={fence}, ring name:{ring}, num_ibs:{num_ibs}",
    "adev={adev}, sched_job={sched_job}, first ib={ib}, sched fence={fence}, ring name={ring}, num_ibs={num_ibs}",
    NULL,
};

static const struct event_type cs_ioctl = {"amdgpu", "amdgpu_cs_ioctl", EVENT_FIELDS(fields), .patterns = patterns};
static const struct event_type run_job = {"amdgpu", "amdgpu_sched_run_job", EVENT_FIELDS(fields), .patterns = patterns};

static void log_job(const struct amdgpu *amdgpu, enum sched_stage stage, const struct kernel_event *event)
{
    bool numbered = event_has(event, CONTEXT);
    struct sched_names names = {
        .driver = amdgpu->name,
        /* The two are the same, but older kernels record only the address of the ring's name. */
        .ring = event_name(event, event_has(event, TIMELINE) ? TIMELINE : RING),
        .has_id = event_has(event, JOB_ID),
        .id = event_u64(event, JOB_ID),
        .has_fence = numbered,
        .context = event_u64(event, CONTEXT),
        .seqno = event_u64(event, SEQNO),
        /* Kernels that number the fence still have this field, and never fill it. */
        .address = numbered ? 0 : event_u64(event, FENCE),
    };
    sched_jobs_log(amdgpu->sched, stage, &names, event);
}

static void on_cs_ioctl(void *amdgpu, const struct kernel_event *event)
{
    log_job(amdgpu, STAGE_DRIVER_QUEUED, event);
}

static void on_run_job(void *state, const struct kernel_event *event)
{
    struct amdgpu *amdgpu = state;
    struct sched_jobs *sched = amdgpu->sched;
    const struct gpu_job *job = event_has(event, CONTEXT)
                                    ? sched_jobs_by_fence(sched, event_u64(event, CONTEXT), event_u64(event, SEQNO))
                                    : NULL;
    if (job && !gpu_job_signalled(job) && sched_jobs_record(sched, job)->stage == STAGE_DRIVER_RUN)
        amdgpu_job_run_again(&amdgpu->incidents, job, event);
    log_job(amdgpu, STAGE_DRIVER_RUN, event);
}

static void start(void *state, struct gpus *gpus)
{
    static const struct subscription events[] = {{&cs_ioctl, on_cs_ioctl}, {&run_job, on_run_job}};
    struct amdgpu *amdgpu = state;
    *amdgpu = (struct amdgpu){drm_sched_jobs(gpus), store_intern(gpus->machine->store, "amdgpu")};
    machine_subscribe(gpus->machine, events, COUNT_OF(events), amdgpu);
    amdgpu_incidents_start(&amdgpu->incidents, gpus);
}

const struct gpu_driver amdgpu_driver = {sizeof(struct amdgpu), start};
