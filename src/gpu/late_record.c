/*
 * Finds an overwritten ring buffer that the file does not own up to. A CPU whose first event is late may merely have
 * been quiet. But if it takes the GPU's interrupts, and the jobs before that event have no ends, its record was cut.
 */

#include "gpu/finish.h"

/* For each engine, when the last job that is known to have ended was submitted. To be freed. */
static int64_t *last_ended_submits(const struct gpus *gpus)
{
    int64_t *submits = NEW_ARRAY(int64_t, gpus->engines.count);
    for (size_t i = 0; i < gpus->engines.count; i++)
        submits[i] = TS_BEFORE_ALL;
    vector_each(job, &gpus->jobs) {
        if (gpu_job_signalled(job))
            submits[job->engine] = max_i64(submits[job->engine], job->submit_ts);
    }
    return submits;
}

/* The first of the early jobs that must have ended unseen, if at least half of the early jobs did. Else NULL. */
static const struct gpu_job *find_unseen_end(const struct gpus *gpus)
{
    int64_t *ended = last_ended_submits(gpus);
    const struct gpu_job *first = NULL;
    size_t early = 0, endless = 0;
    vector_each(job, &gpus->jobs) {
        bool signalled = gpu_job_signalled(job);
        if (job->submit_ts == CELL_NULL || job->submit_ts >= gpus->end_cpus_begin_ts)
            continue;
        if (!signalled && job->submit_ts >= ended[job->engine])
            continue; /* It may still be running. */
        early++;
        if (!signalled && !gaps_between(&gpus->gaps, job->submit_ts, gpus->end_cpus_begin_ts)) {
            first = first ? first : job;
            endless++;
        }
    }
    free(ended);
    return endless * 2 >= early ? first : NULL;
}

void gpus_find_late_record(struct gpus *gpus)
{
    const struct gpu_job *first = gpus->end_cpus_begin_ts == TS_BEFORE_ALL ? NULL : find_unseen_end(gpus);
    if (!first)
        return;
    int64_t begins = TS_BEFORE_ALL;
    vector_each(cpu, &gpus->machine->cpus) {
        if (cpu->seen)
            begins = max_i64(begins, cpu->first_ts);
    }
    vector_each(file, &gpus->file_gaps.with_events)
        machine_record_begins(gpus->machine, *file, begins);
    gaps_add(&gpus->gaps, TS_BEFORE_ALL, begins);
    gaps_settle(&gpus->gaps);
    vector_each(job, &gpus->jobs) {
        if (job->submit_ts != CELL_NULL && job->submit_ts < begins)
            problems_add(gpus->machine->problems, PROBLEM_GPU_RECORD_LATE, 1, job->submit_ts);
    }
}
