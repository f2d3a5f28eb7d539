#include "sql/operators/span_sweep.h"

/* NULL after the side's last. */
static const struct span *span_at(const struct sweep_side *side, const int64_t *at)
{
    return at == side->end ? NULL : (const struct span *)at;
}

static void emit(const struct span_sweep *sweep, piece_list *pieces, int64_t dur, const struct span *left,
                 const struct span *right)
{
    vector_push(pieces, {sweep->now, dur, sweep->partition, {left, right}});
}

/* An instant's `dur`, 0 or -1, is that of the rows it makes. */
static void pass_left_instant(struct span_sweep *sweep, piece_list *pieces, const struct span *instant)
{
    const struct sweep_side *right = &sweep->sides[RIGHT];
    bool covered = false;
    const struct span *other;
    for (const int64_t *at = right->next; (other = span_at(right, at)) && other->ts <= sweep->now; at += right->words) {
        emit(sweep, pieces, min_i64(instant->dur, other->dur), instant, other);
        covered = !span_is_instant(other);
    }
    if (!covered && sweep->sides[LEFT].kept)
        emit(sweep, pieces, instant->dur, instant, NULL);
    sweep->last_left_instant = instant;
    sweep->sides[LEFT].next += sweep->sides[LEFT].words;
}

/* The left side's instants at this time have met it already. */
static void pass_right_instant(struct span_sweep *sweep, piece_list *pieces, const struct span *left,
                               const struct span *instant)
{
    bool was_met = sweep->last_left_instant && sweep->last_left_instant->ts == instant->ts;
    if (left || (sweep->sides[RIGHT].kept && !was_met))
        emit(sweep, pieces, instant->dur, left, instant);
    sweep->sides[RIGHT].next += sweep->sides[RIGHT].words;
}

static bool is_over_by(const struct sweep_side *side, size_t index, int64_t ts)
{
    const struct span *span = (const struct span *)(side->next + index * side->words);
    return span->ts < ts && span_end(span) <= ts;
}

/* Gallops, since a side with no partition is passed again for each partition of the other. */
static void skip_to(struct sweep_side *side, int64_t ts)
{
    size_t count = (size_t)(side->end - side->next) / side->words, low = 0, high = 1;
    for (; high <= count && is_over_by(side, high - 1, ts); high *= 2)
        low = high;
    for (high = min_u64(high - 1, count); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (is_over_by(side, middle, ts))
            low = middle + 1;
        else
            high = middle;
    }
    side->next += low * side->words;
}

/* Moves on to the next time that either side changes. Returns false at the partition's end. */
static bool step(struct span_sweep *sweep, piece_list *pieces)
{
    struct sweep_side *left = &sweep->sides[LEFT], *right = &sweep->sides[RIGHT];
    const struct span *a = span_at(left, left->next), *b = span_at(right, right->next);
    if (!(a && (b || left->kept)) && !(b && right->kept))
        return false;
    int64_t a_ts = a ? a->ts : INT64_MAX, b_ts = b ? b->ts : INT64_MAX;
    sweep->now = max_i64(sweep->now, min_i64(a_ts, b_ts));
    a = a_ts <= sweep->now ? a : NULL;
    b = b_ts <= sweep->now ? b : NULL;
    if (!b && !left->kept) {
        skip_to(left, sweep->now = b_ts);
    } else if (!a && !right->kept) {
        skip_to(right, sweep->now = a_ts);
    } else if (a && span_is_instant(a)) {
        pass_left_instant(sweep, pieces, a);
    } else if (b && span_is_instant(b)) {
        pass_right_instant(sweep, pieces, a, b);
    } else {
        int64_t end = min_i64(a ? span_end(a) : a_ts, b ? span_end(b) : b_ts);
        emit(sweep, pieces, end - sweep->now, a, b);
        sweep->now = end;
        if (a && span_end(a) == end)
            left->next += left->words;
        if (b && span_end(b) == end)
            right->next += right->words;
    }
    return true;
}

static bool begin_partition(struct span_sweep *sweep)
{
    static const int64_t no_spans[1];
    struct span_input *input = sweep->input;
    if (sweep->partitions_begun == input->partitions.count)
        return false;
    struct span_partition *partition = &input->partitions.items[sweep->partitions_begun++];
    for (int side = 0; side < SIDES; side++) {
        const span_list *list = span_input_list(input, partition, side);
        const int64_t *first = list->count ? list->items : no_spans;
        sweep->sides[side] =
            (struct sweep_side){first, first + list->count, input->sides[side].words, input->join->sides[side].kept};
    }
    sweep->partition = partition;
    sweep->now = INT64_MIN;
    sweep->last_left_instant = NULL;
    return true;
}

void span_sweep_fill(struct span_sweep *sweep, piece_list *pieces, size_t count)
{
    while (pieces->count < count && (step(sweep, pieces) || begin_partition(sweep))) {
        if (unlikely(sweep->input->session->interrupted))
            error_raise("interrupted");
    }
}

static uint64_t hash_value(const struct span_input *input, struct span_value value)
{
    bool has_bytes = value.type == SQLITE_TEXT || value.type == SQLITE_BLOB;
    return hash_pair(has_bytes ? hash_text(span_input_bytes(input, value)) : (uint64_t)value.cell,
                     (uint64_t)value.type);
}

static uint64_t hash_span(const struct span_input *input, int side, const struct span *span)
{
    uint64_t hash = hash_pair((uint64_t)span->ts, (uint64_t)span->dur);
    for (unsigned cell = 0; cell < input->sides[side].cell_count; cell++)
        hash = hash_pair(hash, hash_value(input, span_cell(&input->sides[side], span, cell)));
    return hash;
}

uint64_t piece_identity(const struct span_input *input, const struct piece *piece)
{
    uint64_t hash = hash_pair(hash_value(input, piece->partition->value), (uint64_t)piece->ts);
    for (int side = 0; side < SIDES; side++) {
        const struct span *span = piece->spans[side];
        uint64_t own = span ? hash_span(input, side, span) : 0, twins = 0;
        /* Instants may be alike in every way, and then no condition parts them. */
        const span_list *list =
            input->join->sides[side].partition ? &piece->partition->spans[side] : &input->sides[side].all;
        size_t words = input->sides[side].words;
        for (const int64_t *at = (const int64_t *)span; span && at > list->items && *(at - words) == span->ts;
             at -= words)
            twins += hash_span(input, side, (const struct span *)(at - words)) == own;
        hash = hash_pair(hash, own + twins);
    }
    return hash;
}
