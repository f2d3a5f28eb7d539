/* Gives each job to at most one frame: the latest that its thread, or else its process, had begun when it was queued.
 */
#include "analysis/frames/finder.h"
#include "analysis/scan.h"
#include "base/cleanup.h"

/* When a thread or a process was queueing a frame's jobs. */
struct queueing {
    int64_t key, ts, end_ts;
    uint32_t frame;
};

struct linker {
    struct frame_finder *finder;
    const struct table *jobs;
    struct table *links;
    VECTOR(struct queueing) queueings;
};

static int compare_queueings(const void *left, const void *right)
{
    const struct queueing *a = left, *b = right;
    if (a->key != b->key)
        return COMPARE(a->key, b->key);
    return a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(b->frame, a->frame);
}

static void list_queueings(struct linker *linker)
{
    for (uint32_t id = 0; id < linker->finder->frames.count; id++) {
        const struct found_frame *frame = &linker->finder->frames.items[id];
        struct frame_owner owner = frame->owner;
        if (frame->render_utid != CELL_NULL)
            owner.utid = frame->render_utid;
        if (owner.upid != CELL_NULL)
            vector_push(&linker->queueings, {owner_key(owner), frame->jobs_from, frame->jobs_to, id});

        /* A frame that is its process's as a whole must not lose to an older one of the same thread. */
        bool is_one_threads = !rank_marks_beginnings(frame->rank);
        if (owner.utid != CELL_NULL && (is_one_threads || owner.upid == CELL_NULL))
            vector_push(&linker->queueings, {thread_key(owner), frame->jobs_from, frame->jobs_to, id});
    }
    vector_sort(&linker->queueings, compare_queueings);
}

static int64_t frame_at(const struct linker *linker, int64_t key, int64_t ts)
{
    size_t low = 0, high = linker->queueings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct queueing *at = &linker->queueings.items[middle];
        if (at->key < key || (at->key == key && at->ts <= ts))
            low = middle + 1;
        else
            high = middle;
    }
    const struct queueing *last = low ? &linker->queueings.items[low - 1] : NULL;
    return last && last->key == key && ts < last->end_ts ? (int64_t)last->frame : CELL_NULL;
}

static int64_t frame_of_job(const struct linker *linker, uint32_t job, int64_t ts, int64_t utid, int64_t upid)
{
    /* A stream's work with no launch was launched before the profiler began. */
    bool is_launch_known = ts != CELL_NULL;
    if (ts == CELL_NULL)
        ts = table_get(linker->jobs, JOB_SUBMIT_TS, job);
    if (ts == CELL_NULL)
        ts = table_get(linker->jobs, JOB_TS, job);
    int64_t frame = CELL_NULL;
    if (ts != CELL_NULL && utid != CELL_NULL)
        frame = frame_at(linker, thread_key((struct frame_owner){0, upid, utid}), ts);
    if (ts != CELL_NULL && upid != CELL_NULL && frame == CELL_NULL)
        frame = frame_at(linker, upid, ts);
    if (frame != CELL_NULL && !is_launch_known && linker->finder->frames.items[frame].rank == RANK_STEP)
        return CELL_NULL;
    return frame;
}

static void stretch_step(struct found_frame *step, const struct table *jobs, uint32_t job)
{
    int64_t ts = table_get(jobs, JOB_TS, job), end_ts, dur;
    if (ts != CELL_NULL && !__builtin_add_overflow(ts, table_get(jobs, JOB_DUR, job), &end_ts) &&
        !__builtin_sub_overflow(end_ts, step->ts, &dur))
        step->end_ts = max_i64(step->end_ts, end_ts);
}

static void link_jobs(void *context)
{
    struct linker *linker = context;
    struct frame_finder *finder = linker->finder;
    list_queueings(linker);
    struct scan scan = {linker->jobs, 3, {JOB_QUEUED_TS, JOB_UTID, JOB_UPID}};
    while (linker->queueings.count && scan_next(&scan)) {
        for (uint32_t i = 0, job = scan.first; i < scan.count; i++, job++) {
            int64_t frame = frame_of_job(linker, job, scan.cells[0][i], scan.cells[1][i], scan.cells[2][i]);
            if (frame == CELL_NULL)
                continue;
            struct row row = table_append(linker->links);
            row_set(row, FRAME_JOB_FRAME_ID, frame);
            row_set(row, FRAME_JOB_JOB_ID, job);
            if (finder->frames.items[frame].rank == RANK_STEP)
                stretch_step(&finder->frames.items[frame], linker->jobs, job);
        }
    }
    table_sort(linker->links, FRAME_JOB_FRAME_ID);
}

static void release(void *linker)
{
    vector_free(&((struct linker *)linker)->queueings);
}

void frames_link_jobs(struct frame_finder *finder, struct table *links)
{
    with_cleanup(link_jobs, release, &(struct linker){finder, store_table(finder->store, TABLE_GPU_JOB), links});
}
