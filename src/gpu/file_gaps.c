#include "gpu/file_gaps.h"

#include "gpu/gpus.h"

/* A pause of this length inside one recording is nothing unusual, however busy the rest of it is. */
enum { USUAL_PAUSE_NS = 100000000 };

static struct gpu_file *file_at(struct gpus *gpus, uint32_t file)
{
    return vector_at(&gpus->file_gaps.files, file);
}

/* A notice is no event of its CPU, so the CPU's record still ends where the gap began. */
static void on_lost(void *model, const struct kernel_event *event)
{
    struct gpus *gpus = model;
    const struct machine *machine = gpus->machine;
    int64_t since = machine_last_ts_in_file(machine, event->cpu);
    gaps_add(&file_at(gpus, machine->file)->gaps, since, event->ts);
    if (since == TS_BEFORE_ALL && event->cpu < machine->cpus.count && machine->cpus.items[event->cpu].seen) {
        /* The loss began before this file did, and the file before it has not been told. */
        const struct cpu_record *cpu = &machine->cpus.items[event->cpu];
        if (cpu->last_ts < event->ts)
            gaps_add(&file_at(gpus, cpu->file_plus_1 - 1)->gaps, cpu->last_ts, event->ts);
    }
}

static void on_overwritten(void *model, const struct kernel_event *event)
{
    struct gpus *gpus = model;
    gaps_add(&file_at(gpus, gpus->machine->file)->gaps, TS_BEFORE_ALL, event->ts);
}

static void on_job_event(void *model, const struct kernel_event *event)
{
    struct gpus *gpus = model;
    struct machine *machine = gpus->machine;
    struct gpu_file *file = file_at(gpus, machine->file);
    if (file->has_events) {
        file->quiet_ns = max_i64(file->quiet_ns, event->ts - file->last_ts);
    } else {
        vector_push(&gpus->file_gaps.with_events, machine->file);
        table_set(&machine->store->tables[TABLE_TRACE_FILE], FILE_HAS_JOB_EVENTS, machine->file, 1);
    }
    file->has_events = true;
    file->last_ts = event->ts;
    if (machine->store->tables[TABLE_TRACE_FILE].row_count == 1)
        machine_unsubscribe_last(machine, event->type, on_job_event);
}

void file_gaps_start(struct gpus *gpus, const size_t *subscribers_before)
{
    static const struct subscription notices[] = {{&notice_lost, on_lost, PER_FILE},
                                                  {&notice_overwritten, on_overwritten, PER_FILE}};
    struct machine *machine = gpus->machine;
    machine_subscribe(machine, notices, COUNT_OF(notices), gpus);
    for (size_t type = EVENT_FIRST_DECLARED; type < machine->catalog->count; type++) {
        bool makes_jobs = false;
        for (size_t i = subscribers_before[type]; i < machine->subscribers[type].count; i++)
            makes_jobs |= !machine->subscribers[type].items[i].takes_copies;
        if (makes_jobs)
            machine_subscribe(machine, &(struct subscription){machine->catalog->types[type], on_job_event, PER_FILE}, 1,
                              gpus);
    }
}

/* Adds the parts of [from, to] that are not in `holes`, which are settled. `next` is the first that may matter. */
static void add_outside(struct gaps *sum, int64_t from, int64_t to, const struct gaps *holes, size_t next)
{
    for (; next < holes->list.count && holes->list.items[next].from < to; next++) {
        if (holes->list.items[next].from > from)
            gaps_add(sum, from, holes->list.items[next].from);
        from = max_i64(from, holes->list.items[next].to);
    }
    if (from < to)
        gaps_add(sum, from, to);
}

static void add_losses(struct gpus *gpus)
{
    struct file_gaps *self = &gpus->file_gaps;
    const struct table *table = &gpus->machine->store->tables[TABLE_TRACE_FILE];
    int64_t first_start = INT64_MAX;
    vector_each(id, &self->with_events) {
        int64_t start = table_get(table, FILE_KERNEL_START_TS, *id);
        gaps_settle(&self->files.items[*id].gaps);
        add_outside(&self->whole, start, table_get(table, FILE_KERNEL_END_TS, *id), &self->files.items[*id].gaps, 0);
        first_start = min_i64(first_start, start);
    }
    gaps_settle(&self->whole);
    vector_each(id, &self->with_events) {
        bool is_first = table_get(table, FILE_KERNEL_START_TS, *id) == first_start;
        vector_each(gap, &self->files.items[*id].gaps.list) {
            int64_t from = is_first ? gap->from : max_i64(gap->from, first_start);
            if (from == gap->to)
                gaps_add(&gpus->gaps, from, from);
            else
                add_outside(&gpus->gaps, from, gap->to, &self->whole, gaps_first_after(&self->whole, from));
        }
    }
}

static int64_t first_seen_at(const struct gpu_job *job)
{
    return job->queued_ts != CELL_NULL ? job->queued_ts : job->submit_ts;
}

/* How many numbers a context skipped since its last job, beyond those that jobs of other contexts may have taken. */
static int64_t skipped_numbers(const struct gpu_job *before, const struct gpu_job *job)
{
    return (int32_t)((uint32_t)job->seqno - (uint32_t)before->seqno) - (job - before);
}

/* By seam: the most numbers that any context skipped across it. The last item is the most within the files. */
static int64_t *find_skips(const struct gpus *gpus)
{
    const seam_list *seams = &gpus->file_gaps.seams;
    int64_t *skips = NEW_ARRAY(int64_t, seams->count + 1);
    struct map last_job = {0};
    vector_each(job, &gpus->jobs) {
        if (job->is_own_run || job->seqno == CELL_NULL || first_seen_at(job) == CELL_NULL)
            continue;
        uint32_t last = map_get(&last_job, job->engine, (uint64_t)job->context);
        map_put(&last_job, job->engine, (uint64_t)job->context, gpu_job_index(gpus, job));
        if (last == MAP_MISSING)
            continue;
        const struct gpu_job *before = &gpus->jobs.items[last];
        if (gaps_between(&gpus->gaps, first_seen_at(before), first_seen_at(job)))
            continue;
        size_t from = seams_before(seams, first_seen_at(before)), to = seams_before(seams, first_seen_at(job));
        size_t at = from < to ? to - 1 : seams->count;
        skips[at] = max_i64(skips[at], skipped_numbers(before, job));
    }
    map_free(&last_job);
    return skips;
}

/* A seam is a gap if it lasts far longer, or skips far more of a context's numbers, than anything in the files. */
static void add_seams(struct gpus *gpus)
{
    struct file_gaps *self = &gpus->file_gaps;
    seams_find(&self->seams, gpus->machine->store, self->with_events.items, self->with_events.count);
    if (self->seams.count == 0)
        return;
    int64_t quiet_ns = USUAL_PAUSE_NS / 2;
    vector_each(file, &self->files)
        quiet_ns = max_i64(quiet_ns, file->quiet_ns);
    int64_t *skips = find_skips(gpus), usual_skip = skips[self->seams.count];
    for (size_t i = 0; i < self->seams.count; i++) {
        struct seam seam = self->seams.items[i];
        if ((seam.to - seam.from) / 2 > quiet_ns || skips[i] > 2 * usual_skip + 1)
            gaps_add(&gpus->gaps, seam.from, seam.to);
    }
    free(skips);
}

void file_gaps_finish(struct gpus *gpus)
{
    add_losses(gpus);
    gaps_settle(&gpus->gaps);
    add_seams(gpus);
    gaps_settle(&gpus->gaps);
}

void file_gaps_free(struct file_gaps *gaps)
{
    vector_each(file, &gaps->files)
        vector_free(&file->gaps.list);
    vector_free(&gaps->files);
    vector_free(&gaps->with_events);
    vector_free(&gaps->seams);
    vector_free(&gaps->whole.list);
}
