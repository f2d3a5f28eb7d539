#include "clock/clock_graph.h"

/* Real traces need three. The limit keeps a conversion's cost apart from the number of clocks. */
enum { MAX_HOPS = 16 };

/* One clock in one snapshot. A snapshot's samples are adjacent, and it is known by the index of its first. */
struct clock_sample {
    int64_t ns;
    uint32_t clock, snapshot;
    uint32_t previous_of_clock;
    unsigned origins;
    bool searched; /* in a snapshot's first */
};

struct clock_pair {
    int64_t from_ns, to_ns;
};

struct clock_node {
    int64_t tick_ns;
    uint32_t last_sample;
    unsigned origins;
    uint32_t next, hops;             /* the way to the target; `next` is MAP_MISSING if there is none */
    VECTOR(struct clock_pair) pairs; /* with `next`, in order of time */
};

static uint32_t find_or_add_clock(struct clock_graph *graph, const struct clock_reading *reading)
{
    uint32_t index = map_get(&graph->clock_by_key, reading->clock, 0);
    if (index == MAP_MISSING) {
        index = (uint32_t)graph->clocks.count;
        vector_push(&graph->clocks,
                    {.tick_ns = max_i64(reading->tick_ns, 1), .last_sample = MAP_MISSING, .next = MAP_MISSING});
        map_put(&graph->clock_by_key, reading->clock, 0, index);
    }
    return index;
}

void clock_graph_add_snapshot(struct clock_graph *graph, const struct clock_reading *readings, size_t count)
{
    uint32_t snapshot = (uint32_t)graph->samples.count;
    for (size_t i = 0; i < count; i++) {
        if (readings[i].clock == 0)
            continue;
        uint32_t index = find_or_add_clock(graph, &readings[i]);
        struct clock_node *clock = &graph->clocks.items[index];
        int64_t ns;
        if (__builtin_mul_overflow(readings[i].ticks, clock->tick_ns, &ns))
            continue;
        vector_push(&graph->samples, {ns, index, snapshot, clock->last_sample, readings[i].origins});
        clock->last_sample = (uint32_t)graph->samples.count - 1;
        map_put(&graph->sample_by_snapshot, snapshot, index, clock->last_sample);
    }
}

static int compare_pairs(const void *left, const void *right)
{
    const struct clock_pair *a = left, *b = right;
    return a->from_ns != b->from_ns ? COMPARE(a->from_ns, b->from_ns) : COMPARE(a->to_ns, b->to_ns);
}

static void collect_pairs(const struct clock_graph *graph, struct clock_node *clock)
{
    const struct clock_sample *samples = graph->samples.items;
    for (uint32_t at = clock->last_sample; at != MAP_MISSING; at = samples[at].previous_of_clock) {
        uint32_t other = map_get(&graph->sample_by_snapshot, samples[at].snapshot, clock->next);
        if (other != MAP_MISSING)
            vector_push(&clock->pairs, {samples[at].ns, samples[other].ns});
    }
    vector_sort(&clock->pairs, compare_pairs);
}

/* Leads the clocks that share a snapshot with `reached`, and have no way yet, to it. Returns the queue's length. */
static size_t reach_neighbours(struct clock_graph *graph, uint32_t reached, uint32_t *queue, size_t count)
{
    struct clock_sample *samples = graph->samples.items;
    const struct clock_node *from = &graph->clocks.items[reached];
    for (uint32_t at = from->last_sample; at != MAP_MISSING; at = samples[at].previous_of_clock) {
        uint32_t snapshot = samples[at].snapshot;
        if (samples[snapshot].searched)
            continue;
        samples[snapshot].searched = true;
        for (size_t i = snapshot; i < graph->samples.count && samples[i].snapshot == snapshot; i++) {
            struct clock_node *clock = &graph->clocks.items[samples[i].clock];
            if (clock->next == MAP_MISSING) {
                clock->next = reached;
                clock->hops = from->hops + 1;
                clock->origins = from->origins | samples[i].origins;
                queue[count++] = samples[i].clock;
            }
        }
    }
    return count;
}

void clock_graph_finish(struct clock_graph *graph, clock_key target)
{
    graph->target = target;
    uint32_t root = find_or_add_clock(graph, &(struct clock_reading){.clock = target});
    uint32_t *queue = NEW_ARRAY(uint32_t, graph->clocks.count);
    queue[0] = graph->clocks.items[root].next = root;
    for (size_t done = 0, count = 1; done < count && graph->clocks.items[queue[done]].hops < MAX_HOPS; done++)
        count = reach_neighbours(graph, queue[done], queue, count);
    free(queue);

    vector_each(clock, &graph->clocks) {
        if (clock->hops)
            collect_pairs(graph, clock);
    }
    vector_free(&graph->samples);
    map_free(&graph->sample_by_snapshot);
}

void clock_graph_free(struct clock_graph *graph)
{
    vector_each(clock, &graph->clocks)
        vector_free(&clock->pairs);
    vector_free(&graph->clocks);
    vector_free(&graph->samples);
    map_free(&graph->clock_by_key);
    map_free(&graph->sample_by_snapshot);
}

unsigned clock_graph_origins(const struct clock_graph *graph, clock_key clock)
{
    uint32_t index = map_get(&graph->clock_by_key, clock, 0);
    return index == MAP_MISSING ? 0 : graph->clocks.items[index].origins;
}

static size_t pair_in_force(const struct clock_node *clock, int64_t ns)
{
    size_t low = 0, high = clock->pairs.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(clock->pairs.items[middle].from_ns <= ns ? &low : &high) = middle;
    }
    return low;
}

/* Adds a hop to the cursor's offset, and narrows its stretch to where the same pair is in force. */
static bool add_hop(const struct clock_node *clock, int64_t source_ns, struct clock_cursor *cursor)
{
    int64_t ns, edge, step;
    if (__builtin_add_overflow(source_ns, cursor->offset_ns, &ns))
        return false;
    size_t index = pair_in_force(clock, ns);
    const struct clock_pair *pair = &clock->pairs.items[index];
    if (index > 0 && !__builtin_sub_overflow(pair->from_ns, cursor->offset_ns, &edge))
        cursor->first_ns = max_i64(cursor->first_ns, edge);
    if (index + 1 < clock->pairs.count && !__builtin_sub_overflow(pair[1].from_ns, cursor->offset_ns, &edge))
        cursor->last_ns = min_i64(cursor->last_ns, edge - 1);
    return !__builtin_sub_overflow(pair->to_ns, pair->from_ns, &step) &&
           !__builtin_add_overflow(cursor->offset_ns, step, &cursor->offset_ns);
}

bool clock_graph_seek(const struct clock_graph *graph, struct clock_cursor *cursor, clock_key clock, int64_t ticks)
{
    uint32_t index = map_get(&graph->clock_by_key, clock, 0);
    if (index == MAP_MISSING)
        return false;
    const struct clock_node *node = &graph->clocks.items[index];
    struct clock_cursor found = {clock, node->tick_ns, INT64_MIN, INT64_MAX, 0};
    int64_t ns;
    if (node->next == MAP_MISSING || __builtin_mul_overflow(ticks, node->tick_ns, &ns))
        return false;
    for (; node->hops; node = &graph->clocks.items[node->next]) {
        if (!add_hop(node, ns, &found))
            return false;
    }
    *cursor = found;
    return true;
}
