/*
 * A process's resident memory, and its score for the OOM killer. The events name a thread, whose process may be
 * learned later or never; in the last case the counter is the thread's.
 */
#include "model/cpu_models.h"
#include "model/threads.h"
#include "model/tracks.h"

/* The first are numbered as rss_stat's `member`. */
enum counter { FILE_PAGES, ANON_PAGES, SWAP, SHARED_PAGES, UNRECLAIMABLE, OTHER_PAGES, OOM_SCORE, COUNTER_KINDS };
static const char *const names[COUNTER_KINDS] = {"mem.rss.file",      "mem.rss.anon", "mem.swap",     "mem.rss.shmem",
                                                 "mem.unreclaimable", "mem.unknown",  "oom_score_adj"};

const struct track_type resident_memory_track = {"process_memory", SCOPE_PROCESS, true};
const struct track_type oom_score_track = {"oom_score_adj", SCOPE_PROCESS, true};

struct process_tracks {
    struct cached_track of[COUNTER_KINDS];
};

/* A row of `counter` that has no track yet. */
struct homeless_value {
    uint32_t row, utid, file;
    enum counter counter;
};

struct process_memory {
    struct machine *machine;
    string_id names[COUNTER_KINDS];
    VECTOR(struct process_tracks) processes; /* by process_slot() */
    VECTOR(struct homeless_value) homeless;
    struct map owners; /* the utid last seen in each address space */
    struct map spaces; /* by utid: the address space that it last came into */
};

static uint32_t track_of(struct process_memory *memory, uint32_t file, uint32_t utid, enum counter counter)
{
    static const struct track_type of_thread[] = {{"process_memory_thread_fallback", SCOPE_THREAD, true},
                                                  {"oom_score_adj_thread_fallback", SCOPE_THREAD, true}};
    struct tracks *tracks = memory->machine->tracks;
    uint32_t upid = threads_upid(memory->machine->threads, utid);
    bool is_score = counter == OOM_SCORE;
    if (upid == NO_ID)
        return tracks_get(tracks, &(struct track_key){&of_thread[is_score], file, utid, memory->names[counter]});
    struct cached_track *cached = &vector_at(&memory->processes, process_slot(memory->machine, upid))->of[counter];
    if (unlikely(cached->file_plus_1 != file + 1)) {
        struct track_key key = {is_score ? &oom_score_track : &resident_memory_track, file, upid,
                                memory->names[counter]};
        *cached = (struct cached_track){file + 1, tracks_get(tracks, &key)};
    }
    return cached->track;
}

static void add_value(struct process_memory *memory, uint32_t utid, enum counter counter, int64_t ts, int64_t value)
{
    struct machine *machine = memory->machine;
    uint32_t track = 0;
    if (threads_upid(machine->threads, utid) != NO_ID)
        track = track_of(memory, machine->file, utid, counter);
    else
        vector_push(&memory->homeless, {machine->store->tables[TABLE_COUNTER].row_count, utid, machine->file, counter});
    tracks_add_value(machine->tracks, track, ts, (double)value);
}

enum { RSS_MEMBER, RSS_SIZE, RSS_CURR, RSS_MM_ID };
static const struct field_word members[] = {{"MM_FILEPAGES", FILE_PAGES},
                                            {"MM_ANONPAGES", ANON_PAGES},
                                            {"MM_SWAPENTS", SWAP},
                                            {"MM_SHMEMPAGES", SHARED_PAGES},
                                            {0}};
static const struct event_field rss_fields[] = {
    {"member", FIELD_INT, 1, members}, {"size", FIELD_INT, 2}, {"curr", FIELD_INT, 3}, {"mm_id", FIELD_INT, 4}};
static const struct event_type rss_stat = {"kmem", "rss_stat", 313, EVENT_FIELDS(rss_fields),
                                           EVENT_PATTERNS("mm_id={mm_id} curr={curr} type={member} size={size}",
                                                          "mm_id={mm_id} curr={curr} member={member} size={size}",
                                                          "member={member} size={size}")};
static const struct event_field throttled_fields[] = {
    {"member", FIELD_INT, 2}, {"size", FIELD_INT, 4}, {"curr", FIELD_INT, 1}, {"mm_id", FIELD_INT, 3}};
static const struct event_type rss_stat_throttled = {"synthetic", "rss_stat_throttled", 359,
                                                     EVENT_FIELDS(throttled_fields)};

/*
 * A thread may change another's memory, as kswapd does. That is known by the last thread that called it its own,
 * unless that has moved on: the child of a vfork() lives in its parent's memory until it calls exec.
 */
static uint32_t owner_of(struct process_memory *memory, const struct kernel_event *event)
{
    if (!event_has(event, RSS_CURR) || !event_has(event, RSS_MM_ID))
        return event->utid;
    uint64_t mm_id = event_u64(event, RSS_MM_ID);
    uint32_t utid = map_get(&memory->owners, mm_id, 0);
    if (event_int(event, RSS_CURR)) {
        if (utid != event->utid) {
            map_put(&memory->owners, mm_id, 0, event->utid);
            map_put(&memory->spaces, event->utid, 0, (uint32_t)mm_id);
        }
        return event->utid;
    }
    bool is_there = utid != MAP_MISSING && map_get(&memory->spaces, utid, 0) == (uint32_t)mm_id;
    if (utid != MAP_MISSING && !is_there)
        map_remove(&memory->owners, mm_id, 0);
    return is_there && memory->machine->threads->threads.items[utid].end_ts == CELL_NULL ? utid : NO_ID;
}

static void on_rss(void *model, const struct kernel_event *event)
{
    struct process_memory *memory = model;
    if (!event_has(event, RSS_SIZE))
        return;
    uint32_t utid = owner_of(memory, event);
    int64_t size = event_int(event, RSS_SIZE);
    if (size < 0)
        problems_add(memory->machine->problems, PROBLEM_RSS_NEGATIVE, 1, event->ts);
    else if (utid == NO_ID)
        problems_add(memory->machine->problems, PROBLEM_RSS_OWNER_UNKNOWN, 1, event->ts);
    else
        add_value(memory, utid, (enum counter)min_u64(event_u64(event, RSS_MEMBER), OTHER_PAGES), event->ts, size);
}

enum { SCORE_PID, SCORE_VALUE };
static const struct event_field score_fields[] = {
    {"pid", FIELD_INT, 3}, {"oom_score_adj", FIELD_INT, 2}, {"comm", FIELD_UNUSED, 1}};
static const struct event_type oom_score_adj_update = {
    "oom", "oom_score_adj_update", 326, EVENT_FIELDS(score_fields),
    EVENT_PATTERNS("pid={pid} comm={comm} oom_score_adj={oom_score_adj}")};

/* The score is a short, which some recorders wrote without its sign. */
static void on_score(void *model, const struct kernel_event *event)
{
    struct process_memory *memory = model;
    if (event_has(event, SCORE_PID))
        add_value(memory, threads_get(memory->machine->threads, event_int(event, SCORE_PID)), OOM_SCORE, event->ts,
                  (int16_t)event_int(event, SCORE_VALUE));
}

static void start(void *model, struct machine *machine)
{
    static const struct subscription subscriptions[] = {
        {&rss_stat, on_rss}, {&rss_stat_throttled, on_rss}, {&oom_score_adj_update, on_score}};
    struct process_memory *memory = model;
    memory->machine = machine;
    for (size_t counter = 0; counter < COUNTER_KINDS; counter++)
        memory->names[counter] = store_intern(machine->store, names[counter]);
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), model);
}

static void finish(void *model)
{
    struct process_memory *memory = model;
    struct table *values = &memory->machine->store->tables[TABLE_COUNTER];
    vector_each(value, &memory->homeless)
        table_set(values, COUNTER_TRACK_ID, value->row, track_of(memory, value->file, value->utid, value->counter));
}

static void release(void *model)
{
    struct process_memory *memory = model;
    vector_free(&memory->processes);
    vector_free(&memory->homeless);
    map_free(&memory->owners);
    map_free(&memory->spaces);
}

const struct model_type process_memory_model = {sizeof(struct process_memory), start, finish, release};
