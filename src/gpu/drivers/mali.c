/*
 * Arm's kbase, on Mali GPUs with job slots. A slot holds two jobs (atoms): one runs, and the next begins when that
 * ends. A "start" is logged as an atom enters the slot, so the second of two in a row is not running yet. A stop
 * names only its slot, and ends the first atom. A soft stop preempts the first and takes the second out too; each
 * comes back with another start.
 *
 * Stops pair by order, so the events are kept until the gaps are known, and then replayed slot by slot.
 */

#include "gpu/drivers/mali.h"

#include <stdio.h>

enum { DEVICE, EVENT, TGID, PID, ATOM };

static const struct event_field fields[] = {
    [DEVICE] = {"gpu_id", FIELD_INT}, [EVENT] = {"event_id", FIELD_INT}, [TGID] = {"tgid", FIELD_INT},
    [PID] = {"pid", FIELD_INT},       [ATOM] = {"job_id", FIELD_INT},
};

static const struct event_type job_slots = {
    "mali", "mali_job_slots_event", 0, EVENT_FIELDS(fields),
    EVENT_PATTERNS("gpu={gpu_id} event={event_id} tgid={tgid} pid={pid} job_id={job_id}",
                   "event={event_id} tgid={tgid} pid={pid} job_id={job_id}")};

/* The top byte of `event_id`. The next is the slot. */
enum step_kind { START = 1, STOP, SOFT_STOP };

enum { SLOT_DEPTH = 2 };

struct step {
    int64_t ts;
    uint32_t upid, file;
    uint32_t pid; /* of the thread that made the context, which need not be the one that queued the atom */
    uint8_t atom; /* counts per context, and is reused as soon as the atom has ended */
    uint8_t kind;
};

struct slot {
    uint32_t engine;
    VECTOR(struct step) steps;
};

struct run {
    int64_t ts, end_ts;
    uint32_t job;
    bool is_last; /* the job ended with it */
    bool is_guessed;
};

/* One slot, over a stretch in which no events are known to be missing. */
struct replay {
    struct gpus *gpus;
    uint32_t engine;
    uint32_t held[SLOT_DEPTH]; /* jobs; NO_ID for one that entered before the stretch */
    int64_t entered_ts[SLOT_DEPTH];
    size_t depth;
    int64_t free_ts;
    bool was_soft_stopped;

    /* Events that do not add up cast doubt on earlier runs, so the runs are kept until the stretch ends. */
    VECTOR(struct run) runs;
    size_t runs_when_empty; /* no stop can be missing before this run */
    size_t runs_when_full;  /* no start can be missing before this one */
    bool is_guessing;       /* the slot has not been empty since an unseen atom was taken to be ahead */
    /* After lost events an unseen atom may be ahead of every run, until the slot is full or a soft stop clears it. */
    bool may_hide_atom;
    size_t doubtful_runs;
    struct map preempted; /* jobs, by process and thread, and atom */
};

struct mali {
    struct gpus *gpus;
    VECTOR(struct slot) slots;
    struct map slot_by_place;
    struct replay replay;
    bool has_second_gpu;
};

bool mali_is_only_gpu(const struct gpus *gpus)
{
    const struct mali *mali = gpu_driver_state(gpus, &mali_driver);
    return mali->slots.count > 0 && !mali->has_second_gpu;
}

static struct slot *slot_of(struct mali *mali, uint32_t device, uint8_t number)
{
    uint32_t index = map_get(&mali->slot_by_place, device, number);
    if (index == MAP_MISSING) {
        struct store *store = mali->gpus->machine->store;
        char name[8];
        snprintf(name, sizeof(name), "js%u", number);
        struct gpu_engine engine = {.ugpu = gpu_by_number(mali->gpus, device),
                                    .name = store_intern(store, name),
                                    .driver = store_intern(store, "mali")};
        index = (uint32_t)mali->slots.count;
        vector_push(&mali->slots, (struct slot){gpu_engine_get(mali->gpus, &engine)});
        map_put(&mali->slot_by_place, device, number, index);
        mali->has_second_gpu |= device != 0;
    }
    return &mali->slots.items[index];
}

/* An atom is started by whoever made room for it, often an interrupt, so only the fields say whose it is. */
static void on_job_slots(void *state, const struct kernel_event *event)
{
    struct mali *mali = state;
    struct machine *machine = mali->gpus->machine;
    uint8_t kind = (uint8_t)(event_u64(event, EVENT) >> 24);
    if (kind < START || kind > SOFT_STOP)
        return;
    struct slot *slot = slot_of(mali, (uint32_t)event_u64(event, DEVICE), (uint8_t)(event_u64(event, EVENT) >> 16));
    int64_t tgid = event_int(event, TGID);
    vector_push(&slot->steps, (struct step){
                                  .ts = event->ts,
                                  .upid = tgid > 0 ? threads_get_process(machine->threads, tgid) : NO_ID,
                                  .file = machine->file,
                                  .pid = (uint32_t)event_u64(event, PID),
                                  .atom = (uint8_t)event_u64(event, ATOM),
                                  .kind = kind,
                              });
}

static uint64_t owner_key(uint32_t upid, int64_t pid)
{
    return (uint64_t)upid << 32 | (uint32_t)pid;
}

static bool holds_atom(const struct replay *replay, const struct step *step)
{
    for (size_t i = 0; i < replay->depth; i++) {
        const struct gpu_job *job = replay->held[i] == NO_ID ? NULL : &replay->gpus->jobs.items[replay->held[i]];
        if (job && job->upid == step->upid && job->context == step->pid && job->seqno == step->atom)
            return true;
    }
    return false;
}

static void forget_runs_from(struct replay *replay, size_t first)
{
    replay->runs.count = min_u64(replay->runs.count, first);
}

static uint32_t add_job(struct replay *replay, const struct step *step)
{
    struct gpu_job *job = gpu_job_add(replay->gpus, replay->engine);
    job->file = step->file;
    job->upid = step->upid;
    job->context = step->pid;
    job->seqno = step->atom;
    job->submit_ts = step->ts;
    return gpu_job_index(replay->gpus, job);
}

/* False if the slot has no room for the atom: a stop is missing, or the second atom was taken out unseen. */
static bool take_start(struct replay *replay, const struct step *step)
{
    if (replay->depth == SLOT_DEPTH || holds_atom(replay, step)) {
        forget_runs_from(replay, replay->runs_when_empty);
        return false;
    }
    uint32_t job = map_remove(&replay->preempted, owner_key(step->upid, step->pid), step->atom);
    replay->is_guessing |= replay->depth > 0 && replay->held[0] == NO_ID;
    replay->held[replay->depth] = job != MAP_MISSING ? job : add_job(replay, step);
    replay->entered_ts[replay->depth++] = step->ts;
    replay->was_soft_stopped = false;
    if (replay->depth == SLOT_DEPTH) {
        replay->runs_when_full = replay->runs.count;
        replay->doubtful_runs = replay->may_hide_atom ? 0 : replay->doubtful_runs;
        replay->may_hide_atom = false;
    }
    return true;
}

static void take_out_all(struct replay *replay)
{
    for (size_t i = 0; i < replay->depth; i++) {
        const struct gpu_job *job = replay->held[i] == NO_ID ? NULL : &replay->gpus->jobs.items[replay->held[i]];
        if (job)
            map_put(&replay->preempted, owner_key(job->upid, job->context), (uint64_t)job->seqno, replay->held[i]);
    }
    replay->depth = 0;
    replay->may_hide_atom = false;
}

/* False if the slot was empty: a start is missing. Old drivers, though, log a stop after each soft stop. */
static bool take_stop(struct replay *replay, const struct step *step)
{
    if (replay->depth == 0 && replay->was_soft_stopped)
        return true;
    if (replay->depth == 0 || replay->held[0] == NO_ID)
        gpu_stray_end(replay->gpus, replay->engine, step->ts);
    if (replay->depth == 0) {
        forget_runs_from(replay, replay->runs_when_full);
        return false;
    }
    if (replay->held[0] != NO_ID)
        vector_push(&replay->runs, (struct run){max_i64(replay->entered_ts[0], replay->free_ts), step->ts,
                                                replay->held[0], step->kind == STOP, replay->is_guessing});
    if (replay->may_hide_atom)
        replay->doubtful_runs = replay->runs.count;
    replay->free_ts = step->ts;
    replay->was_soft_stopped = step->kind == SOFT_STOP;
    if (replay->was_soft_stopped) {
        take_out_all(replay);
    } else {
        replay->held[0] = replay->held[1];
        replay->entered_ts[0] = replay->entered_ts[1];
        replay->depth--;
    }
    if (replay->depth == 0) {
        replay->runs_when_empty = replay->runs.count;
        replay->is_guessing = false;
    }
    return true;
}

/* How many atoms the slot held before these steps: the fewest that leave no stop ahead of its start. */
static size_t count_unseen(const struct step *steps, size_t count)
{
    int64_t surplus = 0, highest = 0, unseen = 0;
    for (size_t i = 0; i < count; i++) {
        surplus += steps[i].kind == START ? 1 : -1;
        highest = max_i64(highest, surplus);
        unseen = max_i64(unseen, -surplus);
        /* Once the slot has been full, there is no room for more. */
        if (unseen + highest >= SLOT_DEPTH || steps[i].kind == SOFT_STOP)
            break;
    }
    return (size_t)unseen;
}

/* Only a job that ended gets runs; going backwards meets its end first. */
static void add_runs(struct replay *replay)
{
    for (size_t i = replay->runs.count; i-- > 0;) {
        const struct run *run = &replay->runs.items[i];
        struct gpu_job *job = &replay->gpus->jobs.items[run->job];
        if (run->is_last)
            job->signal_ts = run->end_ts;
        bool is_sure = !run->is_guessed && i >= replay->doubtful_runs && job->timing != TIMING_INFERRED;
        if (job->signal_ts != CELL_NULL)
            gpu_job_add_run(replay->gpus, job, run->ts, run->end_ts, is_sure ? TIMING_KERNEL : TIMING_INFERRED);
    }
}

/* Returns how many steps it took, which is one at least. It stops short where they do not add up. */
static size_t replay_stretch(struct replay *replay, const struct step *steps, size_t count, bool follows_loss)
{
    map_free(&replay->preempted);
    *replay = (struct replay){replay->gpus,
                              replay->engine,
                              {NO_ID, NO_ID},
                              .depth = count_unseen(steps, count),
                              .free_ts = TS_BEFORE_ALL,
                              .runs = {replay->runs.items, 0, replay->runs.capacity}};
    replay->may_hide_atom = follows_loss && replay->depth < SLOT_DEPTH;
    size_t taken = 0;
    for (bool adds_up = true; adds_up && taken < count;) {
        const struct step *step = &steps[taken];
        adds_up = step->kind == START ? take_start(replay, step) : take_stop(replay, step);
        taken += adds_up || step->kind != START;
    }
    add_runs(replay);
    return taken;
}

static void replay_slot(struct replay *replay, const struct slot *slot)
{
    const struct gaps *gaps = &replay->gpus->gaps;
    const struct step *steps = slot->steps.items;
    replay->engine = slot->engine;
    for (size_t first = 0, end = 1; first < slot->steps.count; end++) {
        if (end < slot->steps.count && !gaps_between(gaps, steps[end - 1].ts, steps[end].ts))
            continue;
        while (first < end)
            first += replay_stretch(replay, steps + first, end - first,
                                    first > 0 || gaps_between(gaps, TS_BEFORE_ALL, steps->ts));
    }
}

static void finish(void *state)
{
    struct mali *mali = state;
    vector_each(slot, &mali->slots)
        replay_slot(&mali->replay, slot);
}

static void start(void *state, struct gpus *gpus)
{
    *(struct mali *)state = (struct mali){gpus, .replay = {gpus}};
    machine_subscribe(gpus->machine, &(struct subscription){&job_slots, on_job_slots}, 1, state);
}

static void release(void *state)
{
    struct mali *mali = state;
    vector_each(slot, &mali->slots)
        vector_free(&slot->steps);
    vector_free(&mali->slots);
    vector_free(&mali->replay.runs);
    map_free(&mali->replay.preempted);
    map_free(&mali->slot_by_place);
}

const struct gpu_driver mali_driver = {sizeof(struct mali), start, finish, release};
