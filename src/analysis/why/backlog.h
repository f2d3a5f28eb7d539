/* What each GPU was running, and what was waiting to run on it. */
#pragma once

#include "analysis/owners.h"
#include "analysis/why/job_stages.h"

/* In each list a span's id is a job. */
struct backlog {
    span_list runs;    /* of the selected owners, in order; these may overlap */
    span_list others;  /* other owners' runs */
    span_list held;    /* queued, and waiting for a fence or a hold */
    span_list unclear; /* queued, and the trace does not say what it waited for */
    span_list untimed; /* may have been running */
    span_list ready;
    bool has_streams, shows_queueing;
};

/* All zeros is empty. */
struct backlogs {
    struct backlog *gpus; /* by ugpu */
    uint32_t count;
    struct map blocker_of_job; /* the job that it was held for longest */
    struct map hold_of_job;    /* a row of gpu_job_hold */
};

void backlogs_build(struct backlogs *backlogs, struct job_index *index, const struct owners *owners);
void backlogs_free(struct backlogs *backlogs);
