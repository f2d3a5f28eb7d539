#include "load/align.h"

#include "base/cleanup.h"
#include "load/clock_ties.h"

struct placement {
    struct time_shift shift; /* without the user's offset */
    const struct recording *reference;
    unsigned ties;
    bool is_settled;
};

struct alignment {
    const source_list *sources;
    recording_list recordings;
    VECTOR(uint32_t) recording_of;       /* by source */
    VECTOR(struct placement) placements; /* by recording */
    struct clock_ties ties;
    struct time_shift trial;
    bool has_moved;
};

struct span {
    int64_t start, end;
};

static bool says_its_clock(const struct file_clock *clock)
{
    return clock_is_named(clock->name) || clock->has_base || clock->has_date;
}

static void add_trace(struct recording *recording, const struct source *source)
{
    const struct file_clock *clock = &source->file.clock;
    if (!says_its_clock(recording->clock)) {
        recording->clock = clock;
        recording->machine = source->machine_id;
    }
    recording->has_snapshots = recording->clock->readings.count > 0;
    recording->has_kernel_events |= source->format->next_chunk != NULL;
    vector_each(mark, &clock->marks)
        vector_push(&recording->marks, *mark);
    struct span span = {source_start_ts(source), source_end_ts(source)};
    if (span.start <= span.end) {
        recording->start_ts = min_i64(recording->start_ts, time_shift_undo(&clock->shift, span.start));
        recording->end_ts = max_i64(recording->end_ts, time_shift_undo(&clock->shift, span.end));
    }
}

/* Which file's clock becomes the trace's. The order of the arguments has no say. */
static int compare_recordings(const void *left, const void *right)
{
    const struct recording *a = left, *b = right;
    if (!a->clock->host_trace_id != !b->clock->host_trace_id)
        return a->clock->host_trace_id ? 1 : -1;
    if (a->has_snapshots != b->has_snapshots)
        return a->has_snapshots ? -1 : 1;
    if (a->has_kernel_events != b->has_kernel_events)
        return a->has_kernel_events ? -1 : 1;
    if (a->clock->base_ns != b->clock->base_ns)
        return COMPARE(a->clock->base_ns, b->clock->base_ns);
    int by_name = strcmp(a->source->name, b->source->name);
    return by_name ? by_name : COMPARE(a->source->id, b->source->id);
}

static void gather_recordings(struct alignment *self)
{
    vector_each(listed, self->sources) {
        struct source *source = *listed;
        uint32_t at = source->outer ? self->recording_of.items[source->outer->id] : (uint32_t)self->recordings.count;
        vector_push(&self->recording_of, at);
        if (!source->outer)
            vector_push(&self->recordings, {source, &source->file.clock, .machine = source->machine_id,
                                            .start_ts = INT64_MAX, .end_ts = INT64_MIN});
        add_trace(&self->recordings.items[at], source);
    }
    vector_sort(&self->recordings, compare_recordings);
    for (uint32_t at = 0; at < self->recordings.count; at++)
        self->recording_of.items[self->recordings.items[at].source->id] = at;
    vector_each(source, self->sources) {
        if ((*source)->outer)
            self->recording_of.items[(*source)->id] = self->recording_of.items[(*source)->outer->id];
    }
}

/* A guest's reader does the conversion, which differs from CPU to CPU, and only before it has given a chunk. */
static void find_host(struct alignment *self, struct recording *guest)
{
    struct source *source = guest->source;
    uint64_t wanted = source->file.clock.host_trace_id;
    for (size_t i = 0; wanted && i < self->recordings.count && !guest->host; i++) {
        const struct recording *host = &self->recordings.items[i];
        if (host != guest && host->source->file.clock.trace_id == wanted) {
            guest->host = host;
            guest->machine = host->machine;
            source->format->use_host_clock(source->reader);
        }
    }
}

/* `realtime_ts` counts milliseconds, and atrace has long rounded `parent_ts` to a float. */
static int64_t marker_error_ns(unsigned ties, int64_t ts)
{
    return (ties & TIE_REALTIME_TS ? 2000000 : 0) + (ties & TIE_PARENT_TS ? 100000 + (max_i64(ts, 0) >> 22) : 0);
}

/* On one machine, a shift within a marker's own error says that the two clocks are one. */
static unsigned find_shift(struct alignment *self, const struct recording *recording, clock_key key,
                           struct time_shift *shift)
{
    unsigned ties = clock_ties_find_shift(&self->ties, key, shift);
    const struct recording *reference = clock_ties_reference(&self->ties, key);
    int64_t error_ns = marker_error_ns(ties, recording->end_ts);
    if (reference && reference->machine == recording->machine && shift->count == 1 &&
        shift->items[0].add_ns > -error_ns && shift->items[0].add_ns < error_ns)
        shift->count = 0;
    return ties;
}

static void place(struct alignment *self, size_t at, clock_key key, unsigned ties)
{
    const struct recording *recording = &self->recordings.items[at];
    struct placement *placement = &self->placements.items[at];
    const struct recording *reference = clock_ties_reference(&self->ties, key);
    placement->reference = reference ? reference : recording;
    placement->ties = ties | find_shift(self, recording, key, &placement->shift);
}

static void widen(struct span *span, const struct recording *recording, const struct time_shift *shift)
{
    if (recording->start_ts > recording->end_ts)
        return;
    struct time_shift offset = {&(struct shift_step){0, recording->source->offset_ns}, 1};
    span->start = min_i64(span->start, time_shifted(&offset, time_shifted(shift, recording->start_ts)));
    span->end = max_i64(span->end, time_shifted(&offset, time_shifted(shift, recording->end_ts)));
}

/* Whether the files of one unknown clock, if that were `key`, would overlap `known`, or at least come near. */
static bool would_meet(struct alignment *self, const struct recording *first, clock_key key, struct span known,
                       bool must_overlap)
{
    if (!clock_ties_reference(&self->ties, key))
        return false;
    find_shift(self, first, key, &self->trial);
    struct span own = {INT64_MAX, INT64_MIN};
    vector_each(recording, &self->recordings) {
        if (recording->key == first->key)
            widen(&own, recording, &self->trial);
    }
    if (own.start > own.end)
        return false;
    return must_overlap ? own.start <= known.end && known.start <= own.end
                        : spans_are_near(own.start, own.end, known.start, known.end);
}

/*
 * Text and most JSON do not name their clock. It is taken to be the first of the usual ones that puts them beside the
 * machine's other files. The clocks differ by the time spent in suspend, so a wrong one lands far away.
 */
static clock_key guess_clock(struct alignment *self, const struct recording *first)
{
    clock_key monotonic = machine_clock_key(first->machine, (struct clock_name){CLOCK_NUMBER_MONOTONIC});
    clock_key boot = machine_clock_key(first->machine, (struct clock_name){CLOCK_NUMBER_BOOT}), marked = first->key;
    struct span known = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < self->recordings.count; i++) {
        const struct recording *other = &self->recordings.items[i];
        if (other->is_unknown || other->machine != first->machine)
            continue;
        widen(&known, other, &self->placements.items[i].shift);
        /* A later piece of a trace lacks the markers at its beginning. */
        if (marked == first->key && first->has_kernel_events && other->has_kernel_events &&
            !says_its_clock(other->clock))
            marked = other->key;
    }
    if (known.start > known.end)
        return first->key;
    /* `parent_ts` is written for just this: it gives the clock of the program that is traced beside the kernel. */
    if (!first->has_kernel_events && clock_graph_origins(&self->ties.graph, monotonic) & TIE_PARENT_TS)
        return monotonic;
    const clock_key candidates[] = {marked, first->key, monotonic, boot};
    for (int must_overlap = 1; must_overlap >= 0; must_overlap--) {
        for (size_t i = 0; i < COUNT_OF(candidates); i++) {
            if (would_meet(self, first, candidates[i], known, must_overlap))
                return candidates[i];
        }
    }
    return first->key;
}

static void place_unknown(struct alignment *self, size_t first)
{
    const struct recording *recordings = self->recordings.items;
    clock_key guess = guess_clock(self, &recordings[first]);
    for (size_t at = first; at < self->recordings.count; at++) {
        if (recordings[at].key != recordings[first].key)
            continue;
        struct placement *placement = &self->placements.items[at];
        placement->is_settled = true;
        if (guess != recordings[at].key)
            place(self, at, guess, TIE_GUESS);
        else
            placement->reference = &recordings[at];
    }
}

static void place_all(struct alignment *self)
{
    (void)vector_at(&self->placements, self->recordings.count - 1);
    if (self->recordings.count == 1) {
        self->placements.items[0].reference = self->recordings.items;
        return;
    }
    vector_each(recording, &self->recordings)
        find_host(self, recording);
    clock_ties_build(&self->ties, &self->recordings);
    for (size_t at = 0; at < self->recordings.count; at++) {
        const struct recording *recording = &self->recordings.items[at];
        place(self, at, recording->key,
              (recording->host ? TIE_GUEST : 0) | (recording->clock->has_date ? TIE_DATE : 0));
    }
    for (size_t at = 0; at < self->recordings.count; at++) {
        if (self->recordings.items[at].is_unknown && !self->placements.items[at].is_settled)
            place_unknown(self, at);
    }
}

/* Makes `shift` the sum of `steps` and the user's offset. */
static void install(struct alignment *self, struct source *source, struct time_shift *shift,
                    const struct time_shift *steps)
{
    size_t count = max_u64(steps->count, 1), old_count = shift->count;
    bool differs = false;
    for (size_t i = 0; i < count; i++) {
        struct shift_step step = steps->count ? steps->items[i] : (struct shift_step){0};
        if (__builtin_add_overflow(step.add_ns, source->offset_ns, &step.add_ns))
            step.add_ns = source->offset_ns < 0 ? -INT64_MAX : INT64_MAX;
        struct shift_step *old = vector_at(shift, i);
        differs |= old->from_ts != step.from_ts || old->add_ns != step.add_ns;
        *old = step;
    }
    shift->count = count == 1 && shift->items[0].add_ns == 0 ? 0 : count;
    if (differs || shift->count != old_count) {
        source->shift_version++;
        self->has_moved = true;
    }
}

static void install_side(struct alignment *self, struct source *source, size_t at, struct side_clock *side)
{
    const struct recording *recording = &self->recordings.items[at];
    clock_key key = machine_clock_key(recording->machine, side->name);
    const struct recording *reference = clock_ties_reference(&self->ties, key);
    if (!reference || recording->clock->has_date || recording->host ||
        (reference != self->placements.items[at].reference && says_its_clock(recording->clock)))
        return;
    source->shift_version += !side->is_tied;
    self->has_moved |= !side->is_tied;
    side->is_tied = true;
    unsigned ties = find_shift(self, recording, key, &self->trial);
    install(self, source, &side->shift, &self->trial);
    if (!says_its_clock(recording->clock))
        source->tie = (struct source_tie){reference->source, ties, false};
}

static void align(void *context)
{
    struct alignment *self = context;
    gather_recordings(self);
    place_all(self);
    vector_each(listed, self->sources) {
        struct source *source = *listed;
        size_t at = self->recording_of.items[source->id];
        const struct recording *recording = &self->recordings.items[at];
        const struct placement *placement = &self->placements.items[at];
        bool is_nameless = !says_its_clock(recording->clock) && recording->key != CLOCK_NUMBER_REALTIME;
        source->tie = (struct source_tie){placement->reference->source, placement->ties, is_nameless};
        install(self, source, &source->file.clock.shift, &placement->shift);
        vector_each(side, &source->file.clock.sides)
            install_side(self, source, at, side);
    }
}

static void release(void *context)
{
    struct alignment *self = context;
    vector_each(recording, &self->recordings)
        vector_free(&recording->marks);
    vector_each(placement, &self->placements)
        vector_free(&placement->shift);
    vector_free(&self->recordings);
    vector_free(&self->recording_of);
    vector_free(&self->placements);
    vector_free(&self->trial);
    clock_ties_free(&self->ties);
}

bool align_sources(const source_list *sources)
{
    struct alignment self = {sources};
    if (sources->count)
        with_cleanup(align, release, &self);
    return self.has_moved;
}

void align_problems(struct source *source)
{
    source_shift_problems(&source->file.clock.shift, &source->file.problems);
    vector_each(side, &source->file.clock.sides) {
        if (!side->is_tied && source->format == &dat_format)
            problems_add(&source->file.problems, PROBLEM_DAT_CLOCKS_DIFFER, 1, 0);
    }
}
