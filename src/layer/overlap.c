#include "layer/overlap.h"

/* Fills a run's place in the ring until its results are copied there. */
#define NOT_COPIED UINT64_MAX

/* The ring tells at once, where the layer's fence comes later than the one that the application may have waited for. */
static bool is_due(const struct latest_run *run)
{
    if (run->queue->collected > run->batch)
        return false;
    for (size_t i = 0; i < run->stamp_count; i++) {
        if (__atomic_load_n(&run->queue->ring.stamps[run->place + i], __ATOMIC_RELAXED) == NOT_COPIED)
            return true;
    }
    return false;
}

static struct latest_run *find_run(const struct recording *recording, const struct queue *queue)
{
    for (size_t i = 0; i < recording->latest_runs.count; i++) {
        if (recording->latest_runs.items[i].queue == queue)
            return &recording->latest_runs.items[i];
    }
    return NULL;
}

/* Two primaries may share a secondary's queries, so each secondary keeps its runs too. */
static void note_run(struct recording *recording, struct latest_run run)
{
    if (!recording->is_shared || recording->stamp_count == 0)
        return;
    for (size_t i = 0; i < recording->secondaries.count; i++)
        note_run(recording->secondaries.items[i].recording, run);

    struct latest_run *own = find_run(recording, run.queue);
    run.spoilt_until = own ? own->spoilt_until : 0;
    for (size_t i = 0; i < recording->latest_runs.count; i++) {
        struct latest_run *other = &recording->latest_runs.items[i];
        if (other != own && is_due(other)) {
            other->spoilt_until = other->batch + 1;
            run.spoilt_until = run.batch + 1;
        }
    }
    if (run.stamp_count == 0)
        return;
    if (own)
        *own = run;
    else if (array_reserve(&recording->latest_runs, 1))
        array_next(&recording->latest_runs) = run;
}

void overlap_note_run(struct queue *queue, struct recording *recording, const struct execution *execution)
{
    struct latest_run run = {queue, queue->submitted};
    pthread_mutex_lock(&queue->device->tracking->overlap_lock);
    if (execution) {
        run.place = execution->place;
        run.stamp_count = recording->stamp_count;
    }
    for (size_t i = 0; i < run.stamp_count; i++)
        queue->ring.stamps[run.place + i] = NOT_COPIED;
    note_run(recording, run);
    pthread_mutex_unlock(&queue->device->tracking->overlap_lock);
}

static bool is_spoilt(const struct recording *recording, const struct queue *queue)
{
    const struct latest_run *run = find_run(recording, queue);
    bool found = run && queue->collected < run->spoilt_until;
    for (size_t i = 0; !found && i < recording->secondaries.count; i++)
        found = is_spoilt(recording->secondaries.items[i].recording, queue);
    return found;
}

bool overlap_spoils(const struct queue *queue, const struct batch *batch)
{
    bool found = false;
    for (size_t i = 0; !found && i < batch->executions.count; i++) {
        const struct recording *recording = batch->executions.items[i].recording;
        if (!recording->is_shared)
            continue;
        pthread_mutex_lock(&queue->device->tracking->overlap_lock);
        found = is_spoilt(recording, queue);
        pthread_mutex_unlock(&queue->device->tracking->overlap_lock);
    }
    return found;
}
