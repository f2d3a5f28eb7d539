/*
 * An item is its id and time, as distances from the item before, and its cell, each in as few bytes as it needs. A
 * group opens with a byte for each item that gives those three sizes, so that finding one item never waits for another.
 * Each node of the tree sums up four of the level below; there are no nodes for what is left over.
 */
#include "timeline/lane.h"

enum { FAN_BITS = 2, FAN = 1 << FAN_BITS, MAX_LEVELS = 16, MAX_STACKED = 64 };

/* Numbers are written and read eight bytes at a time. */
enum { ITEM_ROOM = LANE_GROUP + 4 + 8 + 8 + 8 };

static ALWAYS_INLINE struct lane_summary summary_of(struct lane_item item, bool of_values)
{
    struct lane_summary summary = {item.ts, item.ts, 1, item.id};
    if (of_values) {
        summary.min = summary.max = summary.last = step_value(item.cell);
        summary.integral = 0;
        summary.known = 0;
    } else {
        summary.busy = span_dur(item.cell);
        summary.end = item.ts + summary.busy;
        summary.longest_cell = item.cell;
    }
    return summary;
}

static ALWAYS_INLINE void join_steps(struct lane_summary *sum, const struct lane_summary *next)
{
    if (likely(!isnan(sum->last))) {
        sum->integral += sum->last * (double)(next->first_ts - sum->last_ts);
        sum->known += next->first_ts - sum->last_ts;
    }
    if (unlikely(isnan(sum->min))) {
        sum->min = next->min;
        sum->max = next->max;
    }
    sum->min = next->min < sum->min ? next->min : sum->min;
    sum->max = next->max > sum->max ? next->max : sum->max;
    sum->integral += next->integral;
    sum->known += next->known;
    sum->last = next->last;
    sum->id = next->id;
}

static ALWAYS_INLINE void join(struct lane_summary *sum, const struct lane_summary *next, bool of_values)
{
    if (unlikely(sum->count == 0)) {
        *sum = *next;
        return;
    }
    if (of_values) {
        join_steps(sum, next);
    } else {
        /* With masks, since a branch here cannot be predicted. */
        uint32_t is_longer = -(uint32_t)(next->longest_cell > sum->longest_cell);
        sum->id = (next->id & is_longer) | (sum->id & ~is_longer);
        sum->longest_cell = max_i64(sum->longest_cell, next->longest_cell);
        sum->busy += next->busy;
        sum->end = next->end;
    }
    sum->last_ts = next->last_ts;
    sum->count += next->count;
}

static ALWAYS_INLINE void join_item(struct lane_summary *sum, struct lane_item item, bool of_values)
{
    struct lane_summary summary = summary_of(item, of_values);
    join(sum, &summary, of_values);
}

void lane_summary_add_step(struct lane_summary *sum, struct lane_item step)
{
    join_item(sum, step, true);
}

/* Returns the number's size less one. */
static ALWAYS_INLINE unsigned put_number(uint8_t **at, uint64_t number)
{
    unsigned more = (63 ^ (unsigned)__builtin_clzll(number | 1)) / 8;
    store_u64(*at, number);
    *at += more + 1;
    return more;
}

static ALWAYS_INLINE uint64_t low_bytes(const uint8_t *at, size_t more)
{
    static const uint64_t masks[] = {UINT64_MAX >> 56, UINT64_MAX >> 48, UINT64_MAX >> 40, UINT64_MAX >> 32,
                                     UINT64_MAX >> 24, UINT64_MAX >> 16, UINT64_MAX >> 8,  UINT64_MAX};
    return load_u64(at) & masks[more];
}

static void close_group(struct lane *lane)
{
    vector_push(&lane->groups, (struct lane_group){lane->rest, lane->group_start});
    lane->rest = (struct lane_summary){0};
    lane->last_id = 0;
}

static ALWAYS_INLINE void append(struct lane *lane, struct lane_item item, bool of_values)
{
    vector_reserve(&lane->bytes, ITEM_ROOM);
    if (unlikely(lane->rest.count == 0)) {
        lane->group_start = lane->bytes.count;
        lane->bytes.count += LANE_GROUP;
    }
    uint8_t *bytes = lane->bytes.items, *at = bytes + lane->bytes.count;
    uint8_t *head = bytes + lane->group_start + lane->rest.count;
    uint32_t id_gap = item.id - lane->last_id;
    uint64_t gap = lane->rest.count ? (uint64_t)(item.ts - lane->rest.last_ts) : 0;
    lane->last_id = item.id;
    join_item(&lane->rest, item, of_values);

    unsigned sizes = put_number(&at, id_gap);
    sizes |= put_number(&at, gap) << 2;
    sizes |= put_number(&at, (uint64_t)item.cell) << 5;
    *head = (uint8_t)sizes;
    lane->bytes.count = (size_t)(at - bytes);
    if (unlikely(lane->rest.count == LANE_GROUP))
        close_group(lane);
}

static int64_t waiting_end(const struct lane *lane)
{
    return lane->is_waiting ? lane->waiting.ts + span_dur(lane->waiting.cell) : INT64_MIN;
}

static ALWAYS_INLINE void cut(struct lane *lane, int64_t ts)
{
    if (!lane->is_waiting)
        return;
    struct lane_item span = lane->waiting;
    if (unlikely(waiting_end(lane) > ts))
        span.cell = (ts - span.ts) * 2 + span_is_unfinished(span.cell);
    append(lane, span, false);
    lane->is_waiting = false;
}

void lane_cut(struct lane *lane, int64_t ts)
{
    cut(lane, ts);
}

void lane_add_span(struct lane *lane, int64_t ts, int64_t end, uint32_t id, bool is_unfinished)
{
    cut(lane, ts);
    lane->waiting = (struct lane_item){ts, (end - ts) * 2 + is_unfinished, id};
    lane->is_waiting = true;
}

void lane_add_step(struct lane *lane, int64_t ts, int64_t cell, uint32_t id)
{
    lane->of_values = true;
    append(lane, (struct lane_item){ts, isfinite(step_value(cell)) ? cell : CELL_NULL, id}, true);
}

void lane_cover(struct lane *lane, int64_t ts, int64_t end)
{
    if (waiting_end(lane) >= ts)
        lane->waiting.cell = max_i64(lane->waiting.cell, (end - lane->waiting.ts) * 2);
    else if (end > ts)
        lane_add_span(lane, ts, end, 0, false);
}

uint8_t row_lanes_stack(struct row_lanes *lanes, int64_t ts, int64_t end, uint32_t id, bool is_unfinished)
{
    size_t depth = 0, soonest = 0;
    for (; depth < lanes->count && waiting_end(&lanes->items[depth]) > ts; depth++) {
        if (waiting_end(&lanes->items[depth]) < waiting_end(&lanes->items[soonest]))
            soonest = depth;
    }
    if (depth == MAX_STACKED)
        depth = soonest;
    lane_add_span(row_lanes_at(lanes, depth), ts, end, id, is_unfinished);
    return (uint8_t)depth;
}

struct lane *row_lanes_add(struct row_lanes *lanes, size_t depth)
{
    /* Most rows have one lane, and there may be a million rows. */
    if (lanes->capacity == 0) {
        lanes->items = NEW(struct lane);
        lanes->capacity = 1;
    }
    return vector_at(lanes, depth);
}

static void build_tree(struct lane *lane)
{
    if (lane->groups.count < FAN)
        return;
    lane->upper = NEW_ARRAY(struct lane_summary, lane->groups.count / (FAN - 1));
    struct lane_summary *level = lane->upper;
    size_t count = lane->groups.count / FAN;
    for (size_t i = 0; i < count * FAN; i++)
        join(&level[i / FAN], &lane->groups.items[i].summary, lane->of_values);
    for (; count >= FAN; level += count, count /= FAN) {
        for (size_t i = 0; i < count / FAN * FAN; i++)
            join(&level[count + i / FAN], &level[i], lane->of_values);
    }
}

void row_lanes_finish(struct row_lanes *lanes)
{
    vector_each(lane, lanes) {
        lane_cut(lane, LANE_TIME_LIMIT);
        build_tree(lane);
    }
}

void row_lanes_free(struct row_lanes *lanes)
{
    vector_each(lane, lanes) {
        vector_free(&lane->bytes);
        vector_free(&lane->groups);
        free(lane->upper);
    }
    vector_free(lanes);
}

static const struct lane_summary *group_summary(const struct lane *lane, size_t group)
{
    return group < lane->groups.count ? &lane->groups.items[group].summary : &lane->rest;
}

bool lane_read_group(struct lane_cursor *cursor)
{
    const struct lane *lane = cursor->lane;
    size_t group = cursor->next_group;
    if (group > lane->groups.count || group_summary(lane, group)->count == 0)
        return false;
    size_t start = group < lane->groups.count ? lane->groups.items[group].start : lane->group_start;
    for (size_t line = 1; line <= 4; line++)
        __builtin_prefetch(lane->bytes.items + min_u64(start + line * 64, lane->bytes.count));
    const uint8_t *sizes = lane->bytes.items + start, *at = sizes + LANE_GROUP;
    struct lane_item item = {group_summary(lane, group)->first_ts};
    unsigned count = group_summary(lane, group)->count;
    for (unsigned i = 0; i < count; i++) {
        size_t id_more = sizes[i] & 3, ts_more = sizes[i] >> 2 & 7, cell_more = sizes[i] >> 5;
        item.id += (uint32_t)low_bytes(at, id_more);
        item.ts += (int64_t)low_bytes(at + 1 + id_more, ts_more);
        item.cell = (int64_t)low_bytes(at + 2 + id_more + ts_more, cell_more);
        at += 3 + id_more + ts_more + cell_more;
        cursor->items[i] = item;
    }
    cursor->next_group++;
    cursor->at = 0;
    cursor->count = count;
    return true;
}

size_t lane_seek(struct lane_cursor *cursor, const struct lane *lane, int64_t ts)
{
    size_t group = 0;
    for (size_t end = lane->groups.count + (lane->rest.count > 0); end - group > 1;) {
        size_t middle = group + (end - group) / 2;
        if (group_summary(lane, middle)->first_ts < ts)
            group = middle;
        else
            end = middle;
    }
    cursor->lane = lane;
    cursor->next_group = group;
    cursor->at = cursor->count = 0;
    lane_read_group(cursor);
    unsigned before = 0;
    while (before < cursor->count && cursor->items[before].ts < ts)
        before++;
    cursor->at = before ? before - 1 : 0;
    return group * LANE_GROUP + before;
}

static ALWAYS_INLINE bool fits(const struct lane_summary *node, int64_t end, int64_t too_long, bool of_values)
{
    return node->last_ts < end && (of_values || span_dur(node->longest_cell) < too_long);
}

/* Takes as many whole groups as fit, climbing the tree while the nodes fit and coming down when one does not. */
static ALWAYS_INLINE void take_groups(struct lane_cursor *cursor, int64_t end, int64_t too_long,
                                      struct lane_summary *sum, bool of_values)
{
    const struct lane *lane = cursor->lane;
    size_t group = cursor->next_group, level_start = 0;
    for (unsigned level = 0, ceiling = MAX_LEVELS;;) {
        size_t index = group >> FAN_BITS * level, count = lane->groups.count >> FAN_BITS * level;
        const struct lane_summary *node = index >= count ? NULL
                                          : level        ? &lane->upper[level_start + index]
                                                         : &lane->groups.items[index].summary;
        if (node && fits(node, end, too_long, of_values)) {
            join(sum, node, of_values);
            group += (size_t)1 << FAN_BITS * level;
            if ((index + 1) % FAN == 0 && level < ceiling)
                level_start += level++ ? count : 0;
        } else if (level) {
            ceiling = --level;
            level_start -= level ? lane->groups.count >> FAN_BITS * level : 0;
        } else {
            break;
        }
    }
    cursor->next_group = group;
}

static ALWAYS_INLINE void take(struct lane_cursor *cursor, int64_t end, int64_t too_long, struct lane_summary *result,
                               bool of_values)
{
    struct lane_summary sum = *result;
    do {
        unsigned at = cursor->at, count = cursor->count;
        for (; at < count; at++) {
            struct lane_summary one = summary_of(cursor->items[at], of_values);
            if (!fits(&one, end, too_long, of_values))
                break;
            join(&sum, &one, of_values);
        }
        cursor->at = at;
        if (at < count)
            break;
        take_groups(cursor, end, too_long, &sum, of_values);
    } while (lane_read_group(cursor));
    *result = sum;
}

void lane_take_spans(struct lane_cursor *cursor, int64_t end, int64_t too_long, struct lane_summary *sum)
{
    take(cursor, end, too_long, sum, false);
}

void lane_take_steps(struct lane_cursor *cursor, int64_t end, struct lane_summary *sum)
{
    take(cursor, end, 0, sum, true);
}
