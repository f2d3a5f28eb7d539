#include "analysis/why/thread_states.h"

#include "analysis/scan.h"
#include "store/tables/state_change.h"

static const char needs_switches[] = "sched:sched_switch and sched:sched_waking";

/* One thread's states are added in time order, from `whole.start`, which moves on. */
struct walk {
    struct thread_index *index;
    struct explanation *explanation;
    struct part whole;
    uint32_t utid;
    int64_t machine;
    struct rows runs, changes;
};

/* Time off the CPU. */
struct absence {
    int64_t start, end;
    const char *state; /* NULL if unknown */
    int64_t last_ucpu, next_ucpu;
};

struct thread_index *explainer_threads(struct explainer *explainer)
{
    if (!explainer->threads) {
        explainer->threads = NEW(struct thread_index);
        explainer->threads->store = explainer->store;
    }
    return explainer->threads;
}

void thread_index_free(struct thread_index *index)
{
    if (!index)
        return;
    struct row_groups *groups[] = {&index->runs, &index->changes, &index->runs_of_cpu, &index->slices, &index->waits};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        row_groups_free(groups[i]);
    vector_free(&index->blind_spots);
    free(index);
}

static uint32_t thread_count(const struct thread_index *index)
{
    return store_table(index->store, TABLE_THREAD)->row_count;
}

static struct rows runs_of(struct thread_index *index, uint32_t utid)
{
    return rows_with(&index->runs, store_table(index->store, TABLE_SCHED), SCHED_UTID, thread_count(index), utid);
}

static struct rows changes_of(struct thread_index *index, uint32_t utid)
{
    return rows_with(&index->changes, store_table(index->store, TABLE_STATE_CHANGE), CHANGE_UTID, thread_count(index),
                     utid);
}

static struct rows runs_on(struct thread_index *index, int64_t ucpu)
{
    return rows_with(&index->runs_of_cpu, store_table(index->store, TABLE_SCHED), SCHED_UCPU,
                     store_table(index->store, TABLE_CPU)->row_count, ucpu);
}

static struct rows slices_of(struct thread_index *index, uint32_t utid)
{
    if (!index->slices.table) {
        const struct table *tracks = store_table(index->store, TABLE_TRACK);
        uint32_t *thread_of = NEW_ARRAY(uint32_t, tracks->row_count + 1);
        for (uint32_t track = 0; track < tracks->row_count; track++) {
            int64_t owner = table_get(tracks, TRACK_UTID, track);
            thread_of[track] = owner == CELL_NULL ? NO_GROUP : (uint32_t)owner;
        }
        row_groups_build(&index->slices, store_table(index->store, TABLE_SLICE), SLICE_TRACK_ID, thread_of,
                         thread_count(index));
        free(thread_of);
    }
    return row_groups_get(&index->slices, utid);
}

bool thread_is_scheduled(struct thread_index *index, uint32_t utid)
{
    return !store_is_idle(index->store, utid) && runs_of(index, utid).count > 0;
}

static int64_t slice_end(const struct table *slices, uint32_t slice)
{
    int64_t dur = table_get(slices, SLICE_DUR, slice);
    return dur < 0 ? INT64_MAX : time_after(table_get(slices, SLICE_TS, slice), dur);
}

/* Whether the slice has no end, and events that could have ended it by `ts` are missing. */
static bool may_have_ended(struct thread_index *index, uint32_t utid, uint32_t slice, int64_t ts)
{
    const struct table *slices = store_table(index->store, TABLE_SLICE);
    if (table_get(slices, SLICE_DUR, slice) >= 0)
        return false;
    int64_t machine = table_get(store_table(index->store, TABLE_THREAD), THREAD_MACHINE_ID, utid);
    return blind_spot_after(&index->blind_spots, index->store, machine, table_get(slices, SLICE_TS, slice))->start < ts;
}

int64_t thread_slice_around(struct thread_index *index, uint32_t utid, int64_t start, int64_t end)
{
    struct rows slices = slices_of(index, utid);
    if (slices.count == 0)
        return UNKNOWN;
    uint32_t begun = rows_up_to(slices, SLICE_TS, start);
    int64_t slice = begun ? slices.ids[begun - 1] : UNKNOWN;
    while (slice != UNKNOWN && slice_end(slices.table, (uint32_t)slice) < end)
        slice = table_get(slices.table, SLICE_PARENT_ID, (uint32_t)slice);
    return slice != UNKNOWN && may_have_ended(index, utid, (uint32_t)slice, start) ? UNKNOWN : slice;
}

static void add_state(struct walk *walk, int64_t end, enum cause cause, int64_t other_utid, const char *detail)
{
    struct part part = walk->whole;
    part.end = min_i64(end, part.end);
    if (part.end <= part.start)
        return;
    part.cause = cause;
    part.other_utid = other_utid;
    part.detail = detail;
    /* The slice that holds the middle half: a thread that runs is seldom in one from end to end. */
    int64_t quarter = time_between(part.start, part.end) / 4;
    part.slice = thread_slice_around(walk->index, walk->utid, part.start + quarter, part.end - quarter);
    explanation_add(walk->explanation, part);
    walk->whole.start = part.end;
}

static const struct blind_spot *spot_after(const struct walk *walk, int64_t ts)
{
    return blind_spot_after(&walk->index->blind_spots, walk->index->store, walk->machine, ts);
}

static void add_unknown(struct walk *walk, int64_t since, int64_t end)
{
    const struct blind_spot *spot = spot_after(walk, since);
    add_state(walk, end, CAUSE_UNKNOWN, UNKNOWN, spot->start < end ? spot->detail : needs_switches);
}

static void add_cpu_wait(struct walk *walk, int64_t end, int64_t ucpu)
{
    end = min_i64(end, walk->whole.end);
    if (end <= walk->whole.start)
        return;
    struct rows runs = runs_on(walk->index, ucpu);
    for (uint32_t at = rows_seek(runs, SCHED_TS, walk->whole.start); at < runs.count && walk->whole.start < end; at++) {
        int64_t ts = rows_get(runs, SCHED_TS, at), dur = rows_get(runs, SCHED_DUR, at);
        int64_t holder = rows_get(runs, SCHED_UTID, at);
        int64_t until = dur < 0 && at + 1 == runs.count ? end : time_after(ts, max_i64(dur, 0));
        bool is_idle = store_is_idle(walk->index->store, holder);
        add_state(walk, min_i64(ts, end), CAUSE_CPU_WAIT, UNKNOWN, NULL);
        add_state(walk, min_i64(until, end), CAUSE_CPU_WAIT, is_idle ? UNKNOWN : holder,
                  is_idle ? "the CPU was idle" : NULL);
    }
    add_state(walk, end, CAUSE_CPU_WAIT, UNKNOWN, NULL);
}

/* The kernel logs where a thread had blocked as it wakes it. */
static const char *blocked_in(const struct walk *walk, uint32_t wake, int64_t until)
{
    uint32_t end = (uint32_t)min_u64((uint64_t)wake + 3, walk->changes.count);
    for (uint32_t at = wake; at < end && rows_get(walk->changes, CHANGE_TS, at) <= until; at++) {
        if (rows_get(walk->changes, CHANGE_KIND, at) == CHANGE_BLOCKED_REASON)
            return text_or_null(walk->index->store, rows_get(walk->changes, CHANGE_VALUE, at));
    }
    return NULL;
}

/* Adds the state that began at `absence->start`. After missing events, the thread may have been in any other. */
static void add_until(struct walk *walk, const struct absence *absence, int64_t end, int64_t waker, const char *detail)
{
    int64_t sure_until = min_i64(end, spot_after(walk, absence->start)->start);
    if (absence->state && absence->state[0] == 'R')
        add_cpu_wait(walk, sure_until, absence->last_ucpu != UNKNOWN ? absence->last_ucpu : absence->next_ucpu);
    else if (absence->state && !strpbrk(absence->state, "XZx"))
        add_state(walk, sure_until, CAUSE_THREAD_BLOCKED, waker, detail);
    add_unknown(walk, absence->start, end);
}

static void add_until_woken(struct walk *walk, const struct absence *absence, uint32_t wake)
{
    int64_t waker = rows_get(walk->changes, CHANGE_VALUE, wake);
    bool by_interrupt = rows_get(walk->changes, CHANGE_FLAG, wake) == 1 || store_is_idle(walk->index->store, waker);
    const char *function = blocked_in(walk, wake, absence->end);
    const char *detail = !function && by_interrupt ? "woken by an interrupt" : function;
    add_until(walk, absence, rows_get(walk->changes, CHANGE_TS, wake), by_interrupt ? UNKNOWN : waker, detail);
}

static void add_absence(struct walk *walk, struct absence absence)
{
    struct rows changes = walk->changes;
    uint32_t at = absence.start == INT64_MIN ? 0 : rows_up_to(changes, CHANGE_TS, absence.start - 1);
    for (; at < changes.count && walk->whole.start < walk->whole.end; at++) {
        int64_t ts = rows_get(changes, CHANGE_TS, at), kind = rows_get(changes, CHANGE_KIND, at);
        if (ts > absence.end)
            break;
        if (kind == CHANGE_LEFT_CPU) {
            add_unknown(walk, absence.start, ts);
            absence.state = text_or_null(walk->index->store, rows_get(changes, CHANGE_VALUE, at));
        } else if (kind == CHANGE_WOKEN && !(absence.state && absence.state[0] == 'R')) {
            add_until_woken(walk, &absence, at);
            absence.state = "R";
        } else {
            continue;
        }
        absence.start = ts;
        absence.last_ucpu = UNKNOWN;
    }
    add_until(walk, &absence, absence.end, UNKNOWN,
              absence.end == INT64_MAX ? NULL : "or waiting for a CPU: sched:sched_waking would tell");
}

/* The time between run `next - 1` and run `next`, either of which may not exist. */
static struct absence absence_before(const struct walk *walk, uint32_t next)
{
    struct rows runs = walk->runs;
    struct absence absence = {INT64_MIN, INT64_MAX, NULL, UNKNOWN, UNKNOWN};
    if (next < runs.count) {
        absence.end = rows_get(runs, SCHED_TS, next);
        absence.next_ucpu = rows_get(runs, SCHED_UCPU, next);
    }
    if (next == 0)
        return absence;
    int64_t ts = rows_get(runs, SCHED_TS, next - 1), dur = rows_get(runs, SCHED_DUR, next - 1);
    absence.start = time_after(ts, max_i64(dur, 0));
    absence.last_ucpu = rows_get(runs, SCHED_UCPU, next - 1);
    absence.state = text_or_null(walk->index->store, rows_get(runs, SCHED_END_STATE, next - 1));
    if (dur < 0) {
        /* With no end, it ran on only if the record stops before the CPU's next switch. */
        struct rows on_cpu = runs_on(walk->index, absence.last_ucpu);
        uint32_t after = rows_up_to(on_cpu, SCHED_TS, ts);
        int64_t blind_ts = spot_after(walk, ts)->start;
        if (blind_ts <= absence.end && (after == on_cpu.count || blind_ts <= rows_get(on_cpu, SCHED_TS, after)))
            absence.start = max_i64(ts, blind_ts);
    }
    return absence;
}

/* With no scheduling, the time is still divided among the slices just inside the one that holds it all. */
static void add_unscheduled(struct walk *walk)
{
    struct rows slices = slices_of(walk->index, walk->utid);
    struct part part = walk->whole;
    int64_t around = thread_slice_around(walk->index, walk->utid, part.start, part.end);
    part.cause = CAUSE_UNKNOWN;
    part.detail = needs_switches;
    for (uint32_t at = rows_seek(slices, SLICE_TS, part.start); at < slices.count;) {
        int64_t inner = slices.ids[at++], parent;
        if (table_get(slices.table, SLICE_TS, (uint32_t)inner) >= walk->whole.end)
            break;
        while (inner != around && (parent = table_get(slices.table, SLICE_PARENT_ID, (uint32_t)inner)) != around &&
               parent != UNKNOWN)
            inner = parent;
        int64_t end = min_i64(slice_end(slices.table, (uint32_t)inner), walk->whole.end);
        if (inner == around || end <= part.start)
            continue;
        part.slice = around;
        part.end = max_i64(part.start, table_get(slices.table, SLICE_TS, (uint32_t)inner));
        explanation_add(walk->explanation, part);
        part.slice = inner;
        part.start = part.end;
        part.end = end;
        explanation_add(walk->explanation, part);
        part.start = end;
        at = (uint32_t)max_i64(at, rows_up_to(slices, SLICE_TS, end - 1));
    }
    part.slice = around;
    part.end = walk->whole.end;
    explanation_add(walk->explanation, part);
}

static struct walk start_walk(struct thread_index *index, uint32_t utid)
{
    return (struct walk){.index = index,
                         .utid = utid,
                         .machine = table_get(store_table(index->store, TABLE_THREAD), THREAD_MACHINE_ID, utid),
                         .runs = runs_of(index, utid),
                         .changes = changes_of(index, utid)};
}

void thread_states_add(struct thread_index *index, struct part whole, struct explanation *explanation)
{
    if (whole.end <= whole.start)
        return;
    struct walk walk = start_walk(index, (uint32_t)whole.utid);
    walk.whole = whole;
    walk.explanation = explanation;
    if (!thread_is_scheduled(index, walk.utid)) {
        add_unscheduled(&walk);
        return;
    }
    for (uint32_t next = rows_up_to(walk.runs, SCHED_TS, whole.start); walk.whole.start < whole.end; next++) {
        struct absence absence = absence_before(&walk, next);
        add_state(&walk, min_i64(absence.start, absence.end), CAUSE_THREAD_RUNNING, UNKNOWN, NULL);
        add_absence(&walk, absence);
    }
}

/* The first wake-up in an absence, or its end. */
static int64_t woken_ts(const struct walk *walk, const struct absence *absence)
{
    int64_t ts = absence->end;
    for (uint32_t at = rows_up_to(walk->changes, CHANGE_TS, absence->end); at-- > 0;) {
        int64_t kind = rows_get(walk->changes, CHANGE_KIND, at);
        if (kind == CHANGE_LEFT_CPU || rows_get(walk->changes, CHANGE_TS, at) < absence->start)
            break;
        if (kind == CHANGE_WOKEN)
            ts = rows_get(walk->changes, CHANGE_TS, at);
    }
    return ts;
}

int64_t thread_awake_since(struct thread_index *index, uint32_t utid, int64_t floor, int64_t ts)
{
    if (!thread_is_scheduled(index, utid))
        return ts;
    struct walk walk = start_walk(index, utid);
    uint32_t next = rows_up_to(walk.runs, SCHED_TS, ts);
    /* The schedule may not show it running, as before its CPU's first switch. */
    if (next == 0 || absence_before(&walk, next).start < ts)
        return ts;
    while (true) {
        struct absence absence = absence_before(&walk, --next);
        if (absence.end <= floor)
            return floor;
        if (!absence.state || (absence.state[0] != 'R' && absence.state[0] != 'D'))
            return max_i64(woken_ts(&walk, &absence), floor);
    }
}
