/*
 * When i915's requests ran. Each `in` puts a context in line for an engine, and an `out` takes it out again. The first
 * in line has the engine, and of its requests the oldest that has not ended is running. That one rule covers merged
 * requests, of which only the last may log anything; ports that are written again; preemption; and time slices.
 *
 * GuC logs no `out`, and reorders unseen. A request that ends before those ahead of it is taken to have overtaken
 * them as soon as it could.
 */

#include "base/sort.h"
#include "gpu/drivers/i915.h"

/* Requests are ranked by timeline, and within it by seqno. */
struct ranked {
    struct gpu_job *job;
    uint32_t timeline;
    uint32_t next_ending; /* the first from here on in its timeline that has an end, or NO_ID */
    uint32_t last_run;    /* or NO_ID */
};

/* A place in an engine's line. */
struct place {
    int64_t ts;
    uint32_t rank, engine;
    uint32_t next_on_engine, next_of_timeline; /* 0 at the end; place 0 is unused */
    bool is_first_port, is_gone;
};

struct line {
    uint32_t first, last;
};

struct engine_state {
    struct line line;
    int64_t since;   /* the time before this has been given out */
    int64_t seen_ts; /* of its last event */
    bool logs_in, logs_out;
    bool is_switching; /* its last change was an unfinished `out` */
};

struct timeline_state {
    struct line line;
    uint32_t open;      /* the ranks below this have ended */
    uint32_t submitted; /* and those below this have been in a port */
};

struct replay {
    struct i915 *i915;
    struct ranked *ranked;
    uint32_t *rank_of; /* by request */
    struct engine_state *engines;
    struct timeline_state *timelines;
    struct place *places;
    uint32_t place_count;
    struct gpu_run *runs; /* each step or end makes one, and an end may also cut short another request's */
    uint32_t run_count;
};

static void rank_requests(struct replay *replay)
{
    const struct i915 *i915 = replay->i915;
    size_t count = i915->requests.count;
    int64_t *keys = NEW_ARRAY(int64_t, count);
    for (size_t i = 0; i < count; i++) {
        const struct i915_request *request = &i915->requests.items[i];
        uint32_t seqno = (uint32_t)i915_job(i915, request)->seqno;
        keys[i] = ((int64_t)request->timeline << 32) +
                  (int32_t)(seqno - i915->timelines.items[request->timeline].first_seqno);
    }
    uint32_t *order = sort_indexes(keys, count);
    for (uint32_t rank = (uint32_t)count; rank-- > 0;) {
        const struct i915_request *request = &i915->requests.items[order[rank]];
        replay->ranked[rank] = (struct ranked){i915_job(i915, request), request->timeline, NO_ID, NO_ID};
        replay->rank_of[order[rank]] = rank;
        replay->timelines[request->timeline] = (struct timeline_state){.open = rank, .submitted = rank};
    }
    free(order);
    free(keys);
}

/* A request has ended when a later one of its timeline has. Without an end of its own, nothing says when. */
static void follow_later_ends(struct replay *replay)
{
    const struct gpus *gpus = replay->i915->gpus;
    uint32_t next = NO_ID;
    for (uint32_t rank = (uint32_t)replay->i915->requests.count; rank-- > 0;) {
        struct ranked *request = &replay->ranked[rank];
        struct gpu_job *job = request->job;
        if (next != NO_ID && replay->ranked[next].timeline != request->timeline)
            next = NO_ID;
        struct gpu_job *later = next != NO_ID ? replay->ranked[next].job : NULL;
        if (later && job->signal_ts >= later->signal_ts) {
            job->signal_ts = later->signal_ts;
            job->retired_together = later->retired_together = true;
        }
        if (job->signal_ts != CELL_NULL)
            next = rank;
        else if (later && gaps_between(&gpus->gaps, job->queued_ts, later->signal_ts))
            later->start_hidden = true;
        request->next_ending = next;
    }
}

static bool is_live(const struct replay *replay, const struct place *place)
{
    return !place->is_gone && place->rank >= replay->timelines[replay->ranked[place->rank].timeline].open;
}

static struct place *first_on_engine(const struct replay *replay, struct engine_state *engine)
{
    while (engine->line.first && !is_live(replay, &replay->places[engine->line.first]))
        engine->line.first = replay->places[engine->line.first].next_on_engine;
    return engine->line.first ? &replay->places[engine->line.first] : NULL;
}

static struct place *first_of_timeline(const struct replay *replay, uint32_t timeline)
{
    struct line *line = &replay->timelines[timeline].line;
    while (line->first && !is_live(replay, &replay->places[line->first]))
        line->first = replay->places[line->first].next_of_timeline;
    return line->first ? &replay->places[line->first] : NULL;
}

/* After lost events nothing is known of the line. */
static struct engine_state *engine_at(struct replay *replay, uint32_t index, int64_t ts)
{
    struct engine_state *engine = &replay->engines[index];
    if (gaps_between(&replay->i915->gpus->gaps, engine->seen_ts, ts)) {
        for (struct place *place; (place = first_on_engine(replay, engine));)
            place->is_gone = true;
    }
    engine->seen_ts = ts;
    return engine;
}

/* The request that runs while the place has the engine, or NO_ID if that one's end is not in the trace. */
static uint32_t runner_of(const struct replay *replay, const struct place *place)
{
    const struct timeline_state *timeline = &replay->timelines[replay->ranked[place->rank].timeline];
    uint32_t rank = replay->ranked[timeline->open].next_ending;
    return rank < timeline->submitted ? rank : NO_ID;
}

static int64_t earliest_start(const struct replay *replay, const struct place *place, uint32_t rank)
{
    return max_i64(max_i64(replay->engines[place->engine].since, place->ts), replay->ranked[rank].job->submit_ts);
}

/* Gives the request the engine's time up to `until`. Only a request's end can make an empty run. */
static void give_time(struct replay *replay, const struct place *place, uint32_t rank, int64_t until, bool is_end)
{
    struct ranked *request = &replay->ranked[rank];
    int64_t from = earliest_start(replay, place, rank);
    bool has_run = request->last_run != NO_ID;
    struct gpu_run *last = &replay->runs[has_run ? request->last_run : 0];
    if (has_run && last->end_ts == from && last->engine == place->engine && from <= until) {
        last->end_ts = until;
    } else if (from < until || (from == until && is_end && !has_run)) {
        request->last_run = replay->run_count++;
        replay->runs[request->last_run] =
            (struct gpu_run){from, until, gpu_job_index(replay->i915->gpus, request->job), place->engine};
    }
}

static void take_in(struct replay *replay, const struct i915_step *step)
{
    uint32_t rank = replay->rank_of[step->request], index = ++replay->place_count;
    struct engine_state *engine = engine_at(replay, step->engine, step->ts);
    struct timeline_state *timeline = &replay->timelines[replay->ranked[rank].timeline];
    /* It brings the requests that were merged into it. */
    for (; timeline->submitted <= rank; timeline->submitted++) {
        struct gpu_job *job = replay->ranked[timeline->submitted].job;
        if (job->submit_ts != CELL_NULL || timeline->submitted < timeline->open)
            continue;
        job->engine = step->engine;
        if (!gaps_between(&replay->i915->gpus->gaps, job->queued_ts, step->ts))
            job->submit_ts = step->ts;
    }
    replay->places[index] =
        (struct place){step->ts, rank, step->engine, .is_first_port = step->kind == STEP_IN_FIRST_PORT};
    *(engine->line.first ? &replay->places[engine->line.last].next_on_engine : &engine->line.first) = index;
    *(timeline->line.first ? &replay->places[timeline->line.last].next_of_timeline : &timeline->line.first) = index;
    engine->line.last = timeline->line.last = index;
}

static void take_unfinished_out(struct replay *replay, const struct i915_step *step)
{
    uint32_t rank = replay->rank_of[step->request], timeline = replay->ranked[rank].timeline;
    struct engine_state *engine = engine_at(replay, step->engine, step->ts);
    struct place *place = first_of_timeline(replay, timeline);
    if (!place || place->rank > rank)
        return;
    /* The ports are emptied one after the other, and what stood in a later one does not run meanwhile. */
    if (place == first_on_engine(replay, engine) && (place->is_first_port || !engine->is_switching)) {
        uint32_t runner = runner_of(replay, place);
        if (runner != NO_ID)
            give_time(replay, place, runner, step->ts, false);
        engine->since = step->ts;
        engine->is_switching = true;
    }
    /* Older kernels log an `in` for each merged request, and one `out` for them all. */
    for (; place && place->rank <= rank; place = first_of_timeline(replay, timeline)) {
        place->is_gone = true;
        if (place->rank == rank)
            break;
    }
}

/* Deals with whatever stands ahead of a request that has ended. */
static void overtake(struct replay *replay, const struct place *own, uint32_t rank)
{
    struct engine_state *engine = &replay->engines[own->engine];
    struct place *ahead = first_on_engine(replay, engine);
    for (; ahead != own && runner_of(replay, ahead) == NO_ID; ahead = first_on_engine(replay, engine)) {
        ahead->is_gone = true;
        replay->ranked[rank].job->start_hidden = true; /* that one may have ended unseen */
    }
    if (ahead != own)
        give_time(replay, ahead, runner_of(replay, ahead), earliest_start(replay, own, rank), false);
}

/* Earlier requests of the timeline have no ends. That is usual for merged ones, which then share this one's time. */
static void take_unsignalled(struct replay *replay, const struct engine_state *engine, uint32_t rank)
{
    struct gpu_job *job = replay->ranked[rank].job;
    job->retired_together = true;
    job->start_hidden |= !engine->logs_out;
    if (job->start_hidden)
        return;
    for (uint32_t earlier = replay->timelines[replay->ranked[rank].timeline].open; earlier < rank; earlier++) {
        replay->ranked[earlier].job->status = STATUS_DONE;
        problems_add(replay->i915->gpus->machine->problems, PROBLEM_GPU_END_MERGED, 1, job->signal_ts);
    }
}

static void take_end(struct replay *replay, uint32_t rank)
{
    const struct ranked *request = &replay->ranked[rank];
    struct gpu_job *job = request->job;
    struct timeline_state *timeline = &replay->timelines[request->timeline];
    struct engine_state *engine = engine_at(replay, job->engine, job->signal_ts);
    const struct place *own = rank < timeline->submitted ? first_of_timeline(replay, request->timeline) : NULL;
    if (own) {
        engine = &replay->engines[own->engine];
        if (timeline->open < rank)
            take_unsignalled(replay, engine, rank);
        overtake(replay, own, rank);
        give_time(replay, own, rank, job->signal_ts, true);
    } else if (request->last_run != NO_ID && engine->since > replay->runs[request->last_run].end_ts) {
        job->start_hidden = true; /* it may have come in again unseen */
    }
    /* One that has run and is out of line finished just as it was preempted, and held nobody up since. */
    if (own || request->last_run == NO_ID || job->start_hidden ||
        gaps_between(&replay->i915->gpus->gaps, job->submit_ts, job->signal_ts)) {
        engine->since = job->signal_ts;
        engine->is_switching = false;
    }
    timeline->open = rank + 1;
}

/* A signal can come long after the end, so where there are outs it counts only if someone was plainly waiting. */
static void take_stray(struct replay *replay, const struct i915_stray *stray)
{
    if (stray->engine == NO_ID)
        return;
    struct engine_state *engine = engine_at(replay, stray->engine, stray->ts);
    const struct place *first = first_on_engine(replay, engine);
    if (first &&
        (!engine->logs_out || !first->is_first_port || replay->ranked[first->rank].timeline == stray->timeline))
        engine->since = stray->ts;
}

static void take_step(struct replay *replay, const struct i915_step *step)
{
    if (step->kind == STEP_OUT_UNFINISHED)
        take_unfinished_out(replay, step);
    else if (step->kind != STEP_OUT_COMPLETED)
        take_in(replay, step);
}

/* Merges steps, strays and ends by time. */
static void replay_in_order(struct replay *replay)
{
    const struct i915 *i915 = replay->i915;
    size_t count = i915->requests.count, step = 0, stray = 0;
    int64_t *ends = NEW_ARRAY(int64_t, count);
    for (size_t rank = 0; rank < count; rank++)
        ends[rank] = gpu_job_signalled(replay->ranked[rank].job) ? replay->ranked[rank].job->signal_ts : TS_AFTER_ALL;
    uint32_t *order = sort_indexes(ends, count);
    for (size_t end = 0;;) {
        int64_t step_ts = step < i915->steps.count ? i915->steps.items[step].ts : TS_AFTER_ALL;
        int64_t stray_ts = stray < i915->strays.count ? i915->strays.items[stray].ts : TS_AFTER_ALL;
        int64_t end_ts = end < count ? ends[order[end]] : TS_AFTER_ALL;
        if (end_ts < min_i64(step_ts, stray_ts))
            take_end(replay, order[end++]);
        else if (stray_ts < step_ts)
            take_stray(replay, &i915->strays.items[stray++]);
        else if (step_ts != TS_AFTER_ALL)
            take_step(replay, &i915->steps.items[step++]);
        else
            break;
    }
    free(order);
    free(ends);
}

/* Lost events may hide an earlier start, or a preemption. Where no `in` is logged, the common inference takes over. */
static void judge_starts(const struct replay *replay)
{
    const struct i915 *i915 = replay->i915;
    vector_each(request, &i915->requests) {
        struct gpu_job *job = i915_job(i915, request);
        int64_t ready_ts = max_i64(job->queued_ts, job->ready_ts);
        if (!replay->engines[job->engine].logs_in) {
            job->ts = max_i64(ready_ts, request->execute_ts);
            continue;
        }
        bool has_run = replay->ranked[replay->rank_of[request - i915->requests.items]].last_run != NO_ID;
        job->start_hidden |= !has_run || gaps_between(&i915->gpus->gaps, ready_ts, job->signal_ts);
    }
}

static void add_runs(const struct replay *replay)
{
    struct gpus *gpus = replay->i915->gpus;
    for (const struct gpu_run *run = replay->runs; run < replay->runs + replay->run_count; run++) {
        struct gpu_job *job = &gpus->jobs.items[run->job];
        if (job->start_hidden)
            continue;
        job->engine = run->engine;
        gpu_job_add_run(gpus, job, run->ts, run->end_ts, TIMING_INFERRED);
    }
}

void i915_find_runs(struct i915 *i915)
{
    struct replay replay = {
        .i915 = i915,
        .ranked = NEW_ARRAY(struct ranked, i915->requests.count),
        .rank_of = NEW_ARRAY(uint32_t, i915->requests.count),
        .engines = NEW_ARRAY(struct engine_state, i915->gpus->engines.count),
        .timelines = NEW_ARRAY(struct timeline_state, i915->timelines.count),
        .places = NEW_ARRAY(struct place, i915->steps.count + 1),
        .runs = NEW_ARRAY(struct gpu_run, i915->steps.count + 2 * i915->requests.count),
    };
    vector_each(step, &i915->steps) {
        struct engine_state *engine = &replay.engines[step->engine];
        *(step->kind >= STEP_OUT_UNFINISHED ? &engine->logs_out : &engine->logs_in) = true;
    }
    rank_requests(&replay);
    follow_later_ends(&replay);
    replay_in_order(&replay);
    judge_starts(&replay);
    add_runs(&replay);
    free(replay.runs);
    free(replay.places);
    free(replay.timelines);
    free(replay.engines);
    free(replay.rank_of);
    free(replay.ranked);
}
