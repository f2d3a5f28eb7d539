#include "base/pipeline.h"

#include "base/cleanup.h"
#include "base/memory.h"

struct slot {
    struct job job;
    const struct run *run;
    void *task;
};

struct run {
    const struct pipeline *pipeline;
    void *context;
    struct workers *workers;
    size_t slot_count;
    struct slot slots[];
};

static void work(struct job *job, unsigned worker)
{
    const struct slot *slot = (struct slot *)job;
    slot->run->pipeline->work(slot->run->context, slot->task, worker);
}

static bool submit_next(struct run *run, struct slot *slot)
{
    if (!slot->task)
        *slot = (struct slot){{work}, run, memory_zeroed(1, run->pipeline->task_size)};
    if (!run->pipeline->next(run->context, slot->task))
        return false;
    workers_submit(run->workers, &slot->job);
    return true;
}

static void run_all(void *context)
{
    struct run *run = context;
    bool more = true;
    for (size_t submitted = 0, taken = 0;; taken++) {
        while (more && submitted - taken < run->slot_count) {
            more = submit_next(run, &run->slots[submitted % run->slot_count]);
            submitted += more;
        }
        if (taken == submitted)
            return;
        struct slot *slot = &run->slots[taken % run->slot_count];
        workers_wait(run->workers, &slot->job);
        if (!run->pipeline->take(run->context, slot->task))
            return;
    }
}

static void free_run(void *context)
{
    struct run *run = context;
    workers_drain(run->workers);
    for (size_t i = 0; i < run->slot_count && run->slots[i].task; i++) {
        run->pipeline->release(run->slots[i].task);
        free(run->slots[i].task);
    }
    free(run);
}

void pipeline_run(const struct pipeline *pipeline, void *context, struct workers *workers)
{
    size_t slot_count = workers_depth(workers);
    struct run *run = memory_zeroed(1, sizeof(*run) + slot_count * sizeof(struct slot));
    *run = (struct run){pipeline, context, workers, slot_count};
    with_cleanup(run_all, free_run, run);
}
