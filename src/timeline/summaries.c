/* Makes each family of rows when it is first needed. Each has its own lock, so that several can be made at once. */
#include "timeline/summaries.h"

#include "timeline/families.h"

enum { SOURCE_COUNT = ROW_ALL_SLICES_LOAD + 1 };

struct summaries {
    const struct timeline *timeline;
    struct shelf {
        pthread_mutex_t lock;
        _Atomic bool is_built;
        struct family family;
    } shelves[SOURCE_COUNT];
    pthread_t starter;
    bool has_starter;
};

static bool build_first_screen(void *summaries, struct error *error)
{
    (void)error;
    summaries_family(summaries, ROW_SCHED);
    summaries_family(summaries, ROW_COUNTER);
    return true;
}

/* Works while the outline is made and the page loads. A failure is met again by the request that needs the family. */
static void *start_early(void *summaries)
{
    struct error ignored;
    error_guard(build_first_screen, summaries, &ignored);
    return NULL;
}

struct summaries *summaries_new(const struct timeline *timeline)
{
    struct summaries *summaries = NEW(struct summaries);
    summaries->timeline = timeline;
    for (int source = 0; source < SOURCE_COUNT; source++)
        pthread_mutex_init(&summaries->shelves[source].lock, NULL);
    summaries->has_starter = pthread_create(&summaries->starter, NULL, start_early, summaries) == 0;
    return summaries;
}

void summaries_free(struct summaries *summaries)
{
    if (!summaries)
        return;
    if (summaries->has_starter)
        pthread_join(summaries->starter, NULL);
    for (int source = 0; source < SOURCE_COUNT; source++) {
        family_free(&summaries->shelves[source].family);
        pthread_mutex_destroy(&summaries->shelves[source].lock);
    }
    free(summaries);
}

struct order {
    struct summaries *summaries;
    enum row_source source;
};

static bool build(void *context, struct error *error)
{
    (void)error;
    const struct order *order = context;
    struct shelf *shelf = &order->summaries->shelves[order->source];
    if (!shelf->is_built) {
        family_build(&shelf->family, order->summaries->timeline, order->source);
        shelf->is_built = true;
    }
    return true;
}

const struct family *summaries_family(struct summaries *summaries, enum row_source source)
{
    struct shelf *shelf = &summaries->shelves[source];
    if (!shelf->is_built) {
        struct error error;
        pthread_mutex_lock(&shelf->lock);
        bool built = error_guard(build, &(struct order){summaries, source}, &error);
        if (!built)
            family_free(&shelf->family);
        pthread_mutex_unlock(&shelf->lock);
        if (!built)
            error_raise("%s", error.message);
    }
    return &shelf->family;
}

uint32_t summaries_row_depth(struct summaries *summaries, enum row_source source, uint32_t subject)
{
    const struct family *family = summaries_family(summaries, source);
    return subject < family->rows.count ? (uint32_t)max_u64(family->rows.items[subject].count, 1) : 1;
}

uint32_t summaries_item_depth(struct summaries *summaries, enum row_source source, uint32_t id)
{
    const struct family *family = summaries_family(summaries, source);
    return id < family->depths.count && family->depths.items[id] ? family->depths.items[id] - 1U : 0;
}

void timeline_warm(struct timeline *timeline, const _Atomic bool *stop)
{
    /* Thread states come last: they need a derived table, which costs more than all the rest. */
    static const enum row_source sources[] = {ROW_GPU_LOAD, ROW_QUEUE_DEPTH,     ROW_JOBS,         ROW_VBLANKS,
                                              ROW_SLICES,   ROW_ALL_SLICES_LOAD, ROW_THREAD_STATES};
    bool is_shown[SOURCE_COUNT] = {0};
    vector_each(row, &timeline->rows)
        is_shown[row->source] = true;
    for (size_t i = 0; i < COUNT_OF(sources) && !*stop; i++) {
        if (is_shown[sources[i]])
            summaries_family(timeline->summaries, sources[i]);
    }
}
