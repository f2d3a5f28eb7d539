/* Boils a run down to a mean, and how sure it is, for each figure of each item. */
#include "analysis/diff/run.h"

#include "base/sort.h"

/* An item is counted by a process's frames if at least this much of its time is that process's. */
#define MIN_PACED_SHARE 0.9

/* The samples of one item. */
struct group {
    struct run *run;
    uint32_t item;
    const uint32_t *order;
    size_t count;
    double ns;
};

static const struct sample *sample_at(const struct group *group, size_t i)
{
    return &group->run->samples.items[group->order[i]];
}

static void clear_bins(struct bins *bins, size_t count)
{
    bins->count = (unsigned)min_u64(count, MAX_BINS);
    memset(bins->items, 0, bins->count * sizeof(struct bin));
}

/* What a sample adds to a figure; NaN if it has no part in it. */
static struct bin contribution(const struct group *group, size_t i, enum metric metric)
{
    const struct sample *sample = sample_at(group, i);
    const struct window *window = &group->run->window;
    switch (metric) {
    case METRIC_CYCLES_PER_JOB:
    case METRIC_CYCLES_PER_FRAME:
        return (struct bin){sample->cycles, 1};
    case METRIC_LATENCY:
        return (struct bin){sample->latency_ns, 1};
    case METRIC_CLOCK:
        return (struct bin){sample->cycles * 1e6, sample->ns};
    case METRIC_JOBS_PER_FRAME:
        return (struct bin){1, 1};
    case METRIC_JOB_RATE:
        if (i == 0)
            return (struct bin){NAN};
        int64_t gap = window_ns_before(window, sample->ts) - window_ns_before(window, sample_at(group, i - 1)->ts);
        return (struct bin){1, (double)gap / NS_PER_SECOND};
    default:
        return (struct bin){sample->ns, 1};
    }
}

static void measure_per_sample(const struct group *group, enum metric metric)
{
    struct bins bins;
    clear_bins(&bins, group->count);
    int64_t samples = 0;
    for (size_t i = 0; i < group->count; i++) {
        struct bin part = contribution(group, i, metric), *bin = &bins.items[i * bins.count / group->count];
        if (!isnan(part.amount)) {
            *bin = (struct bin){bin->amount + part.amount, bin->per + part.per};
            samples++;
        }
    }
    diff_record(group->run->diff, group->run->side, group->item, metric, estimate_from_bins(&bins, samples));
}

static string_id process_of(const struct group *group, size_t i)
{
    return run_owner(group->run, sample_at(group, i)->owner)->name;
}

static void measure_per_frame(const struct group *group, enum metric metric, string_id process)
{
    const struct pace *pace = run_pace(group->run, process);
    struct bins bins;
    clear_bins(&bins, pace->bin_count);
    int64_t jobs = 0, frames = 0;
    for (size_t i = 0; i < group->count; i++) {
        if (sample_at(group, i)->bin != NO_BIN && process_of(group, i) == process) {
            double amount = contribution(group, i, metric).amount;
            bins.items[sample_at(group, i)->bin].amount += amount;
            jobs += !isnan(amount);
        }
    }
    if (jobs == 0)
        return;
    for (unsigned i = 0; i < bins.count; i++) {
        bool is_known = !isnan(bins.items[i].amount);
        bins.items[i] = is_known ? (struct bin){bins.items[i].amount, pace->frames_in[i]} : (struct bin){0};
        frames += is_known ? pace->frames_in[i] : 0;
    }
    diff_record(group->run->diff, group->run->side, group->item, metric,
                estimate_from_bins(&bins, min_i64(frames, jobs)));
}

/* The process whose frames hold nearly all of the item, found by a weighted majority vote; or STRING_NONE. */
static string_id pacing_process(const struct group *group)
{
    string_id leader = STRING_NONE;
    double lead = 0, own_ns = 0, framed_ns = 0;
    for (size_t i = 0; i < group->count; i++) {
        lead += process_of(group, i) == leader ? sample_at(group, i)->ns : -sample_at(group, i)->ns;
        if (lead < 0) {
            leader = process_of(group, i);
            lead = -lead;
        }
    }
    for (size_t i = 0; i < group->count; i++) {
        double ns = process_of(group, i) == leader ? sample_at(group, i)->ns : 0;
        own_ns += ns;
        framed_ns += sample_at(group, i)->bin != NO_BIN ? ns : 0;
    }
    return framed_ns > 0 && own_ns >= MIN_PACED_SHARE * group->ns ? leader : STRING_NONE;
}

static void measure_work(const struct group *group, struct diff_item *item)
{
    string_id process = pacing_process(group);
    item->lacks_pace |= process == STRING_NONE || (item->pace != STRING_NONE && item->pace != process);
    item->pace = process;
    for (enum metric metric = METRIC_TIME_PER_FRAME; !item->lacks_pace && metric <= METRIC_JOBS_PER_FRAME; metric++)
        measure_per_frame(group, metric, process);
    for (enum metric metric = METRIC_TIME_PER_JOB; metric < METRIC_COUNT; metric++) {
        /* A kernel's wait is its stream's. */
        if (metric != METRIC_LATENCY || item->kind != ITEM_KERNEL)
            measure_per_sample(group, metric);
    }
}

static void measure_item(struct group *group)
{
    struct run *run = group->run;
    struct diff_item *item = &run->diff->items.items[group->item];
    for (size_t i = 0; i < group->count; i++)
        group->ns += sample_at(group, i)->ns;
    double whole = item->kind == ITEM_FRAMES ? (double)run->window.ns : run->gpu_ns;
    item->sides[run->side].runs++;
    item->sides[run->side].count += (int64_t)group->count;
    item->sides[run->side].shares += whole > 0 ? fmin(group->ns / whole, 1) : 0;
    if (item->kind == ITEM_FRAMES)
        measure_per_sample(group, METRIC_FRAME_TIME);
    else
        measure_work(group, item);
}

static void measure_slot(struct run *run, unsigned slot)
{
    size_t count = run->samples.count;
    for (size_t i = 0; i < count; i++)
        run->keys[i] = run->samples.items[i].items[slot];
    run->order = sort_indexes(run->keys, count);
    for (size_t start = 0, end = 0; start < count && run->keys[run->order[start]] != NO_ITEM; start = end) {
        int64_t item = run->keys[run->order[start]];
        while (end < count && run->keys[run->order[end]] == item)
            end++;
        measure_item(&(struct group){run, (uint32_t)item, run->order + start, end - start});
    }
    free(run->order);
    run->order = NULL;
}

static bool measure_run(struct run *run, const char *name, struct error *error)
{
    const struct diff_request *request = &run->diff->request;
    if (!window_init(&run->window, run->store, request->from, request->to, error))
        return error_prefix(error, name);
    owners_init(&run->owners, run->store);
    if (request->process && !owners_select(&run->owners, request->process))
        return error_set(error, "%s: no process or thread is '%s'", name, request->process);
    run->owner_notes = NEW_ARRAY(struct run_owner, (size_t)run->owners.count + 1);
    run_add_frames(run);
    run_add_work(run);
    run_set_paces(run);
    run->keys = NEW_ARRAY(int64_t, run->samples.count + 1);
    for (unsigned slot = 0; run->samples.count && slot < SLOT_COUNT; slot++)
        measure_slot(run, slot);
    vector_push(&run->diff->sides[run->side].runs, (struct diff_run){diff_keep(run->diff, name), run->window.ns});
    return true;
}

bool diff_add_run(struct diff *diff, enum side side, struct store *store, const char *name, struct error *error)
{
    if (diff->run)
        return error_set(error, "an earlier run was added only in part");
    diff->run = NEW(struct run);
    *diff->run = (struct run){diff, side, store};
    bool added = measure_run(diff->run, name, error);
    run_free(diff->run);
    diff->run = NULL;
    return added;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    window_free(&run->window);
    owners_free(&run->owners);
    free(run->owner_notes);
    vector_free(&run->samples);
    vector_each(series, &run->series)
        vector_free(&series->frames);
    vector_free(&run->series);
    vector_free(&run->paces);
    map_free(&run->series_of);
    map_free(&run->pace_of);
    map_free(&run->named_items);
    vector_each(steps, &run->clocks)
        vector_free(steps);
    vector_free(&run->clocks);
    vector_free(&run->engine_items);
    vector_free(&run->job_costs);
    free(run->keys);
    free(run->order);
    free(run);
}
