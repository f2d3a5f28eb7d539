#include "load/duplicates.h"

#include "model/threads.h"

enum {
    /* Each tracing instance reads the clock for itself, and an interrupt may come between two of them. */
    MAX_SKEW_NS = 100000,
    /* Text has microseconds. */
    ROUNDING_NS = 1000,
    /* How many of a file's unmatched events are tried, so that a burst cannot take quadratic time. */
    MAX_SEARCH = 64,
};

#define NO_PLACE SIZE_MAX
#define NO_STREAM UINT32_MAX

/* In the queue, the event follows it. */
struct waiting {
    const struct source *source;
    size_t next_in_lane;
    size_t next_copy; /* a later member of its set, in a chain */
    uint32_t stream;  /* NO_STREAM once it is matched, or if no model takes it */
    bool is_copy;
};

enum { WAITING_WORDS = sizeof(struct waiting) / sizeof(uint64_t) };

static struct waiting *waiting_at(const struct duplicates *duplicates, size_t place)
{
    return (struct waiting *)(duplicates->queue.items + (place - duplicates->dropped));
}

static struct kernel_event *event_of(const struct waiting *waiting)
{
    return (struct kernel_event *)(waiting + 1);
}

static size_t queue_end(const struct duplicates *duplicates)
{
    return duplicates->dropped + duplicates->queue.count;
}

void duplicates_open_chunk(struct duplicates *duplicates, const struct source *source)
{
    if ((*vector_at(&duplicates->open_chunks, source->id))++ == 0)
        duplicates->crowded_machines += ++*vector_at(&duplicates->open_files, source->machine->id) == 2;
}

void duplicates_close_chunk(struct duplicates *duplicates, const struct source *source)
{
    if (--duplicates->open_chunks.items[source->id] == 0)
        duplicates->crowded_machines -= duplicates->open_files.items[source->machine->id]-- == 2;
}

int64_t duplicates_clear_until(const struct duplicates *duplicates, int64_t next_ts)
{
    bool is_clear = duplicates->crowded_machines == 0 && duplicates->head == queue_end(duplicates);
    return is_clear ? max_i64(next_ts, INT64_MIN + MAX_SKEW_NS) - MAX_SKEW_NS : INT64_MIN;
}

static struct str without_line_end(struct str text)
{
    while (text.size && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\0'))
        text.size--;
    return text;
}

static bool same_value(enum field_kind kind, const struct kernel_event *a, const struct kernel_event *b, unsigned field)
{
    uint64_t left = event_u64(a, field), right = event_u64(b, field);
    switch (kind) {
    case FIELD_INT: /* Formats differ in a number's width and sign. */
        return (uint32_t)left == (uint32_t)right;
    case FIELD_POINTER: /* The kernel hashes the pointers that it prints, to 32 bits. */
        return left == right || !(left >> 32) != !(right >> 32);
    case FIELD_NAME:
        return left == right;
    case FIELD_TEXT:
        return str_equal(without_line_end(event_text(a, field)), without_line_end(event_text(b, field)));
    default: /* States and symbols depend on who spelled them. */
        return true;
    }
}

/* Formats leave out different things, so only what both have is compared. */
static bool are_equal(const struct event_catalog *catalog, const struct kernel_event *a, const struct kernel_event *b)
{
    if (a->tid != b->tid && a->tid != TID_RUNNING && b->tid != TID_RUNNING)
        return false;
    bool is_comparable = a->type == b->type && a->type >= EVENT_FIRST_DECLARED;
    for (uint32_t both = is_comparable ? a->present & b->present : 0; both; both &= both - 1) {
        unsigned field = (unsigned)__builtin_ctz(both);
        if (!same_value(catalog->types[a->type]->fields[field].kind, a, b, field))
            return false;
    }
    return true;
}

/* An event from before the other file began must not take the match of a later one that looks the same. */
static bool is_too_early(const struct duplicates *duplicates, const struct waiting *own, const struct waiting *other)
{
    const struct kernel_event *event = event_of(own);
    int64_t other_start = other->source->start_ts - ROUNDING_NS, other_ts = event_of(other)->ts;
    if (event->ts > other_start)
        return false;
    if (own->source->end_ts <= other_ts - ROUNDING_NS)
        return true;
    size_t place = own->next_in_lane;
    for (int tried = 0; place != NO_PLACE && tried < MAX_SEARCH; tried++) {
        const struct waiting *later = waiting_at(duplicates, place);
        if (are_equal(own->source->machine->catalog, event, event_of(later)))
            return event_of(later)->ts - other_ts < other_ts - event->ts;
        place = later->next_in_lane;
    }
    return false;
}

/* Takes the lane's first event that is the same as `own` out of it. NULL if there is none. */
static struct waiting *take_match(struct duplicates *duplicates, struct duplicates_lane *lane,
                                  const struct waiting *own)
{
    size_t *link = &lane->first, before = NO_PLACE;
    for (int tried = 0; *link != NO_PLACE && tried < MAX_SEARCH; tried++) {
        struct waiting *other = waiting_at(duplicates, *link);
        if (other == own || are_equal(own->source->machine->catalog, event_of(own), event_of(other))) {
            if (other != own && is_too_early(duplicates, own, other))
                return NULL;
            lane->last = lane->last == *link ? before : lane->last;
            *link = other->next_in_lane;
            return other;
        }
        before = *link;
        link = &other->next_in_lane;
    }
    return NULL;
}

/* One file speaks for as long as it lasts, so that stamps of different clocks do not take turns. */
static bool is_better_witness(const struct source *a, const struct source *b)
{
    bool a_is_text = a->format == &text_format, b_is_text = b->format == &text_format;
    return a_is_text != b_is_text ? b_is_text : a->tie_rank < b->tie_rank;
}

/* Finds the oldest event's equals, all of which are in the queue by now, and marks all but one of the set as copies. */
static void gather_set(struct duplicates *duplicates, struct waiting *own)
{
    struct duplicates_stream *stream = &duplicates->streams.items[own->stream];
    struct waiting *best = own;
    for (size_t i = stream->lanes.count; i-- > 0;) {
        struct duplicates_lane *lane = &stream->lanes.items[i];
        struct waiting *match = take_match(duplicates, lane, own);
        if (match && match != own) {
            match->stream = NO_STREAM;
            match->is_copy = true;
            match->next_copy = own->next_copy;
            own->next_copy = duplicates->dropped + (size_t)((uint64_t *)match - duplicates->queue.items);
            best = is_better_witness(match->source, best->source) ? match : best;
        }
        if (lane->first == NO_PLACE)
            *lane = stream->lanes.items[--stream->lanes.count];
    }
    own->is_copy = true;
    best->is_copy = false;
}

/* By the time a copy of a switch comes, the CPU runs the next thread. So it is told whose event it is. */
static void name_thread_of_copies(const struct duplicates *duplicates, const struct waiting *first)
{
    for (size_t place = first->next_copy; place != NO_PLACE; place = waiting_at(duplicates, place)->next_copy) {
        struct waiting *later = waiting_at(duplicates, place);
        if (later->is_copy && event_of(later)->tid == TID_RUNNING)
            event_of(later)->tid = (int32_t)first->source->machine->threads->threads.items[event_of(first)->utid].tid;
    }
}

static void hand_on_before(struct duplicates *duplicates, int64_t ts)
{
    while (duplicates->head < queue_end(duplicates)) {
        struct waiting *waiting = waiting_at(duplicates, duplicates->head);
        struct kernel_event *event = event_of(waiting);
        if (event->ts >= ts)
            break;
        bool is_first = waiting->stream != NO_STREAM;
        if (is_first)
            gather_set(duplicates, waiting);
        struct machine *machine = waiting->source->machine;
        machine_enter(machine, waiting->source->id);
        if (waiting->is_copy)
            machine_take_copy(machine, event);
        else
            machine_take_event(machine, event);
        if (is_first && event->name != STRING_NONE)
            name_thread_of_copies(duplicates, waiting);
        duplicates->head += WAITING_WORDS + event->words;
    }
    size_t done = duplicates->head - duplicates->dropped, left = duplicates->queue.count - done;
    if (done > 4 * left) {
        memmove(duplicates->queue.items, duplicates->queue.items + done, left * sizeof(uint64_t));
        duplicates->queue.count = left;
        duplicates->dropped = duplicates->head;
    }
}

/* Text does not say an event's system, so types of one name are one kind. */
static uint16_t kind_of(struct duplicates *duplicates, const struct event_catalog *catalog, uint16_t type)
{
    if (type < EVENT_FIRST_DECLARED)
        return type;
    for (uint16_t first = EVENT_FIRST_DECLARED; !duplicates->kinds[type]; first++) {
        if (strcmp(catalog->types[first]->name, catalog->types[type]->name) == 0)
            duplicates->kinds[type] = first;
    }
    return duplicates->kinds[type];
}

static uint32_t find_stream(struct duplicates *duplicates, const struct machine *machine,
                            const struct kernel_event *event)
{
    if (event->type < EVENT_FIRST_DECLARED && event->type != NOTICE_LOST && event->type != NOTICE_OVERWRITTEN)
        return NO_STREAM;
    uint64_t key = (uint64_t)kind_of(duplicates, machine->catalog, event->type) << 16 | event->cpu;
    uint32_t stream = map_get(&duplicates->stream_of, machine->id, key);
    if (stream == MAP_MISSING) {
        stream = (uint32_t)duplicates->streams.count;
        (void)vector_at(&duplicates->streams, stream);
        map_put(&duplicates->stream_of, machine->id, key, stream);
    }
    return stream;
}

/* Files that hold the same events take turns by rank, and then no lane is searched for. */
static void join_lane(struct duplicates *duplicates, size_t place)
{
    const struct waiting *waiting = waiting_at(duplicates, place);
    struct duplicates_stream *stream = &duplicates->streams.items[waiting->stream];
    size_t count = stream->lanes.count, at = stream->next_lane;
    bool is_top = count == 0 || waiting->source->tie_rank > stream->top_rank;
    for (size_t left = is_top ? 0 : count; left > 0; left--, at++) {
        at = at < count ? at : 0;
        struct duplicates_lane *lane = &stream->lanes.items[at];
        if (lane->source == waiting->source) {
            waiting_at(duplicates, lane->last)->next_in_lane = place;
            lane->last = place;
            stream->next_lane = at + 1;
            return;
        }
    }
    stream->top_rank = is_top ? waiting->source->tie_rank : stream->top_rank;
    vector_push(&stream->lanes, {waiting->source, place, place});
}

void duplicates_take(struct duplicates *duplicates, const struct source *source, struct kernel_event *event,
                     int64_t next_ts)
{
    hand_on_before(duplicates, event->ts - MAX_SKEW_NS);
    if (duplicates->crowded_machines || event->ts + MAX_SKEW_NS >= next_ts)
        duplicates->contested_until = event->ts + MAX_SKEW_NS;

    size_t place = queue_end(duplicates);
    uint32_t stream = find_stream(duplicates, source->machine, event);
    vector_reserve(&duplicates->queue, WAITING_WORDS + event->words);
    duplicates->queue.count += WAITING_WORDS + event->words;
    struct waiting *waiting = waiting_at(duplicates, place);
    *waiting = (struct waiting){source, NO_PLACE, NO_PLACE, stream};
    memcpy(event_of(waiting), event, event->words * sizeof(uint64_t));
    if (stream != NO_STREAM)
        join_lane(duplicates, place);
    if (event->ts > duplicates->contested_until)
        duplicates_flush(duplicates);
}

void duplicates_flush(struct duplicates *duplicates)
{
    hand_on_before(duplicates, INT64_MAX);
}

void duplicates_free(struct duplicates *duplicates)
{
    vector_each(stream, &duplicates->streams)
        vector_free(&stream->lanes);
    vector_free(&duplicates->streams);
    vector_free(&duplicates->queue);
    vector_free(&duplicates->open_chunks);
    vector_free(&duplicates->open_files);
    map_free(&duplicates->stream_of);
}
