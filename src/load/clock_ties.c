#include "load/clock_ties.h"

/* Nanoseconds since 1970 passed this in 2001, and no machine has been up for so long. */
#define WALL_CLOCK_FROM INT64_C(1000000000000000000)

/* Two snapshots of clocks that run together differ by this much, from the time that reading them takes. */
enum { JITTER_NS = 1000, MAX_STRETCHES = 1 << 20 };

enum key_kind { KEY_NUMBERED, KEY_NAMED, KEY_OF_FILE, KEY_UNKNOWN, KEY_SYNC_ID, KEY_TRACE };

struct tied_clock {
    uint32_t parent;
    const struct recording *reference; /* in a group's root */
};

static clock_key key_of(enum key_kind kind, uint32_t machine, uint32_t number)
{
    return (uint64_t)kind << 60 | (uint64_t)machine << 32 | number;
}

/* The wall clock is the one that machines share. */
clock_key machine_clock_key(uint32_t machine, struct clock_name name)
{
    if (name.number == CLOCK_NUMBER_REALTIME)
        return CLOCK_NUMBER_REALTIME;
    return name.number ? key_of(KEY_NUMBERED, machine, name.number) : key_of(KEY_NAMED, machine, name.text);
}

static struct tied_clock *group_of(struct clock_ties *ties, clock_key key)
{
    uint32_t at = map_get(&ties->node_by_key, key, 0);
    if (at == MAP_MISSING) {
        at = (uint32_t)ties->nodes.count;
        vector_push(&ties->nodes, {at});
        map_put(&ties->node_by_key, key, 0, at);
    }
    struct tied_clock *nodes = ties->nodes.items;
    while (nodes[at].parent != at)
        at = nodes[at].parent = nodes[nodes[at].parent].parent;
    return &nodes[at];
}

/* False if they were in one group already. */
static bool join(struct clock_ties *ties, clock_key a, clock_key b)
{
    uint32_t root = group_of(ties, a)->parent;
    struct tied_clock *other = group_of(ties, b);
    bool were_apart = other->parent != root;
    other->parent = root;
    return were_apart;
}

/* Only where nothing better ties the two, since those come first. */
static void tie_once(struct clock_ties *ties, clock_key a, int64_t a_ns, clock_key b, int64_t b_ns, unsigned tie)
{
    if (join(ties, a, b))
        clock_graph_add_snapshot(&ties->graph, (struct clock_reading[]){{a, a_ns, 1, tie}, {b, b_ns, 1, tie}}, 2);
}

static clock_key named_key(const struct recording *recording)
{
    return machine_clock_key(recording->machine, (recording->host ? recording->host : recording)->clock->name);
}

static void choose_key(struct recording *recording)
{
    const struct file_clock *clock = recording->clock;
    bool is_late = recording->start_ts <= recording->end_ts && recording->start_ts >= WALL_CLOCK_FROM;
    bool is_named = clock_is_named(clock->name) || recording->host;
    if (clock->has_date || (is_late && !is_named && !clock->has_base))
        recording->key = CLOCK_NUMBER_REALTIME;
    else if (is_named && !clock->has_base)
        recording->key = named_key(recording);
    else if (clock->has_base || recording->marks.count)
        recording->key = key_of(KEY_OF_FILE, 0, recording->source->id);
    else
        recording->key = key_of(KEY_UNKNOWN, recording->machine, recording->has_kernel_events);
    recording->is_unknown = recording->key >> 60 == KEY_UNKNOWN;
}

static void add_snapshots(struct clock_ties *ties, const struct recording *recording)
{
    vector_each(reading, &recording->clock->readings) {
        if (reading->clock) {
            clock_key key = machine_clock_key(recording->machine, (struct clock_name){(uint32_t)reading->clock});
            vector_push(&ties->readings, {key, reading->ticks, 1, TIE_SNAPSHOT});
            join(ties, ties->readings.items[0].clock, key);
        } else {
            clock_graph_add_snapshot(&ties->graph, ties->readings.items, ties->readings.count);
            ties->readings.count = 0;
        }
    }
}

static void add_wall_clock(struct clock_ties *ties, const struct recording *recording)
{
    const struct file_clock *clock = recording->clock;
    if (clock->has_base)
        tie_once(ties, recording->key, 0, CLOCK_NUMBER_REALTIME, clock->base_ns, TIE_BASE_TIME);
    if (clock->has_date && clock_is_named(clock->name))
        tie_once(ties, named_key(recording), 0, CLOCK_NUMBER_REALTIME, clock->date_ns, TIE_DATE);
}

static void add_marks(struct clock_ties *ties, const struct recording *recording, enum mark_kind kind)
{
    clock_key monotonic = machine_clock_key(recording->machine, (struct clock_name){CLOCK_NUMBER_MONOTONIC});
    vector_each(mark, &recording->marks) {
        if (mark->kind != kind || mark->is_ambiguous)
            continue;
        if (kind == MARK_SYNC_ID)
            tie_once(ties, recording->key, mark->ts, key_of(KEY_SYNC_ID, 0, (uint32_t)mark->value), 0, TIE_SYNC_ID);
        else if (kind == MARK_MONOTONIC)
            tie_once(ties, recording->key, mark->ts, monotonic, mark->value, TIE_PARENT_TS);
        else
            tie_once(ties, recording->key, mark->ts, CLOCK_NUMBER_REALTIME, mark->value, TIE_REALTIME_TS);
    }
}

void clock_ties_build(struct clock_ties *ties, recording_list *recordings)
{
    vector_each(recording, recordings) {
        choose_key(recording);
        add_snapshots(ties, recording);
    }
    vector_each(recording, recordings)
        add_wall_clock(ties, recording);
    for (enum mark_kind kind = MARK_SYNC_ID; kind <= MARK_REALTIME; kind++) {
        vector_each(recording, recordings)
            add_marks(ties, recording, kind);
    }
    clock_key trace = key_of(KEY_TRACE, 0, 0);
    vector_each(recording, recordings) {
        struct tied_clock *group = group_of(ties, recording->key);
        if (group->reference)
            continue;
        group->reference = recording;
        clock_graph_add_snapshot(&ties->graph, (struct clock_reading[]){{recording->key}, {trace}}, 2);
    }
    clock_graph_finish(&ties->graph, trace);
}

void clock_ties_free(struct clock_ties *ties)
{
    clock_graph_free(&ties->graph);
    map_free(&ties->node_by_key);
    vector_free(&ties->nodes);
    vector_free(&ties->readings);
}

const struct recording *clock_ties_reference(struct clock_ties *ties, clock_key key)
{
    return clock_graph_seek(&ties->graph, &(struct clock_cursor){0}, key, 0) ? group_of(ties, key)->reference : NULL;
}

unsigned clock_ties_find_shift(const struct clock_ties *ties, clock_key key, struct time_shift *shift)
{
    shift->count = 0;
    struct clock_cursor cursor = {.last_ns = -1};
    for (int stretch = 0; stretch < MAX_STRETCHES && cursor.last_ns < TS_MAX; stretch++) {
        int64_t from_ts = cursor.last_ns + 1;
        if (!clock_graph_seek(&ties->graph, &cursor, key, from_ts))
            break;
        __int128 change = shift->count ? (__int128)cursor.offset_ns - vector_last(shift)->add_ns : JITTER_NS;
        if (change >= JITTER_NS || change <= -JITTER_NS)
            vector_push(shift, {from_ts, cursor.offset_ns});
    }
    return clock_graph_origins(&ties->graph, key);
}
