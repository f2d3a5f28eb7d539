/* The items and figures that runs are matched by. */
#include "analysis/diff/run.h"

const char *const item_kind_names[] = {"frames", "process", "engine", "stage", "kernel"};

const struct metric_about metrics[METRIC_COUNT] = {
    [METRIC_FRAME_TIME] = {"frame_time", "frame time", UNIT_NS},
    [METRIC_TIME_PER_FRAME] = {"gpu_time_per_frame", "GPU/frame", UNIT_NS},
    [METRIC_CYCLES_PER_FRAME] = {"cycles_per_frame", "cycles/frame", UNIT_CYCLES},
    [METRIC_JOBS_PER_FRAME] = {"jobs_per_frame", "jobs/frame", UNIT_JOBS},
    [METRIC_TIME_PER_JOB] = {"gpu_time_per_job", "GPU/job", UNIT_NS},
    [METRIC_CYCLES_PER_JOB] = {"cycles_per_job", "cycles/job", UNIT_CYCLES},
    [METRIC_LATENCY] = {"latency", "latency", UNIT_NS},
    [METRIC_CLOCK] = {"clock", "clock", UNIT_KHZ},
    [METRIC_JOB_RATE] = {"jobs_per_second", "jobs/s", UNIT_HZ},
};

static string_id intern(struct diff *diff, const char *text)
{
    return text ? string_pool_intern(diff->names, str_from(text)) : STRING_NONE;
}

const char *diff_keep(struct diff *diff, const char *text)
{
    return text ? string_pool_get(diff->names, intern(diff, text)).data : NULL;
}

void diff_init(struct diff *diff, struct diff_request request)
{
    diff->names = string_pool_new();
    diff->request = (struct diff_request){diff_keep(diff, request.from), diff_keep(diff, request.to),
                                          diff_keep(diff, request.process), request.fail_above};
}

void diff_free(struct diff *diff)
{
    run_free(diff->run);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        vector_free(&diff->sides[side].runs);
        vector_free(&diff->sides[side].skipped);
    }
    vector_free(&diff->items);
    vector_free(&diff->figures);
    vector_free(&diff->ranked);
    vector_free(&diff->appeared);
    vector_free(&diff->vanished);
    map_free(&diff->item_of);
    map_free(&diff->figure_of);
    if (diff->names)
        string_pool_free(diff->names);
}

uint32_t diff_item_like(struct diff *diff, struct diff_item like)
{
    uint64_t what = (uint64_t)like.kind << 32 | intern(diff, like.name);
    uint64_t whose = (uint64_t)intern(diff, like.process) << 32 | intern(diff, like.source);
    uint32_t index = map_get(&diff->item_of, what, whose);
    if (index == MAP_MISSING) {
        index = (uint32_t)diff->items.count;
        vector_push(&diff->items, (struct diff_item){like.kind, diff_keep(diff, like.name),
                                                     diff_keep(diff, like.process), diff_keep(diff, like.source)});
        map_put(&diff->item_of, what, whose, index);
    }
    return index;
}

void diff_record(struct diff *diff, enum side side, uint32_t item, enum metric metric, struct estimate estimate)
{
    if (isnan(estimate.mean))
        return;
    uint32_t index = map_get(&diff->figure_of, item, metric);
    if (index == MAP_MISSING) {
        index = (uint32_t)diff->figures.count;
        vector_push(&diff->figures, (struct diff_figure){item, metric});
        map_put(&diff->figure_of, item, metric, index);
    }
    tally_add(&diff->figures.items[index].sides[side], estimate);
}

struct diff_figure *diff_find(const struct diff *diff, uint32_t item, enum metric metric)
{
    bool is_per_frame = metric >= METRIC_TIME_PER_FRAME && metric <= METRIC_JOBS_PER_FRAME;
    uint32_t index = map_get(&diff->figure_of, item, metric);
    if (index == MAP_MISSING || (is_per_frame && diff->items.items[item].lacks_pace))
        return NULL;
    struct diff_figure *figure = &diff->figures.items[index];
    return figure->sides[SIDE_BEFORE].runs && figure->sides[SIDE_AFTER].runs ? figure : NULL;
}
