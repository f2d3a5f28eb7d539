#include "model/flows.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "base/sort.h"
#include "base/workers.h"

/* The two points of a link stand next to each other, so one key serves all links. */
#define LINK_SCOPE INT64_MAX

void flows_add(struct store *store, const struct flow_point *point)
{
    struct row row = table_append(&store->tables[TABLE_FLOW_POINT]);
    row_set(row, POINT_TS, point->ts);
    row_set(row, POINT_ID, (int64_t)point->id);
    row_set(row, POINT_SCOPE, (int64_t)point->scope);
    row_set(row, POINT_PHASE, point->phase);
    row_set(row, POINT_SLICE, point->slice);
    row_set(row, POINT_ARG_SET, point->arg_set ? point->arg_set : CELL_NULL);
}

void flows_link(struct store *store, int64_t ts, slice_handle from, slice_handle to)
{
    flows_add(store, &(struct flow_point){ts, 0, LINK_SCOPE, FLOW_BEGIN, from});
    flows_add(store, &(struct flow_point){ts, 0, LINK_SCOPE, FLOW_END, to});
}

void flows_prepare(struct slices *slices)
{
    slices_referenced_by(slices, TABLE_FLOW_POINT, POINT_SLICE);
}

/* Flows are independent, so their points are dealt into parts that fit a core's cache, and followed on all cores. */
enum { PART_POINTS = 4096, MAX_PARTS = 1 << 16 };

/* Ids mostly count up, so this keeps the rows of a part close together. */
enum { NEIGHBOUR_IDS = 256 };

struct follower {
    VECTOR(int64_t) times;
    struct problems problems;
};

struct following {
    struct store *store;
    const struct table *points;
    struct problems *problems;
    unsigned threads;
    size_t part_count;
    uint16_t *part_of; /* by point */
    uint32_t *part_ends, *by_part;
    uint32_t *sources;          /* by point: the slice that an arrow to it leaves, or MAP_MISSING */
    struct follower *followers; /* by worker */
};

static void choose_parts(void *context, size_t block, unsigned worker)
{
    (void)worker;
    const struct following *following = context;
    int64_t ids[BLOCK_ROWS], scopes[BLOCK_ROWS];
    uint32_t first = (uint32_t)block * BLOCK_ROWS;
    size_t count = table_read(following->points, POINT_ID, first, BLOCK_ROWS, ids);
    table_read(following->points, POINT_SCOPE, first, BLOCK_ROWS, scopes);
    for (size_t i = 0; i < count; i++) {
        uint32_t hash = (uint32_t)hash_pair((uint64_t)ids[i] / NEIGHBOUR_IDS, (uint64_t)scopes[i]);
        following->part_of[first + i] = (uint16_t)(hash * (uint64_t)following->part_count >> 32);
    }
}

static void deal_points(struct following *following)
{
    uint32_t count = following->points->row_count;
    following->part_of = NEW_ARRAY(uint16_t, count);
    parallel_for(following->threads, (count - 1) / BLOCK_ROWS + 1, choose_parts, following);
    uint32_t *ends = following->part_ends = NEW_ARRAY(uint32_t, following->part_count + 1);
    for (uint32_t point = 0; point < count; point++)
        ends[following->part_of[point] + 1]++;
    for (size_t part = 0; part < following->part_count; part++)
        ends[part + 1] += ends[part];
    following->by_part = NEW_ARRAY(uint32_t, count);
    for (uint32_t point = 0; point < count; point++)
        following->by_part[ends[following->part_of[point]]++] = point;
}

/* Returns the point's source. */
static uint32_t follow(const struct table *points, uint32_t point, int64_t ts, struct map *last_slices,
                       struct problems *problems)
{
    int64_t slice = table_get(points, POINT_SLICE, point), phase = table_get(points, POINT_PHASE, point);
    if (slice == CELL_NULL) {
        problems_add(problems, PROBLEM_FLOW_WITHOUT_SLICE, 1, ts);
        return MAP_MISSING;
    }
    uint64_t id = (uint64_t)table_get(points, POINT_ID, point), scope = (uint64_t)table_get(points, POINT_SCOPE, point);
    bool is_end = phase == FLOW_END || phase == FLOW_BRANCH;
    uint32_t from = phase == FLOW_BEGIN ? MAP_MISSING
                    : phase == FLOW_END ? map_remove(last_slices, id, scope)
                                        : map_get(last_slices, id, scope);
    if (from == MAP_MISSING && (is_end || phase == FLOW_RELAY))
        problems_add(problems, PROBLEM_FLOW_WITHOUT_BEGIN, 1, ts);
    else if (!is_end)
        map_put(last_slices, id, scope, (uint32_t)slice);
    return from;
}

/* The order of these points in time, to be freed. Their times are left with the follower. */
static uint32_t *order_points(const struct table *points, const uint32_t *rows, size_t count, struct follower *follower)
{
    vector_reserve(&follower->times, count);
    for (size_t i = 0; i < count; i++)
        follower->times.items[i] = table_get(points, POINT_TS, rows[i]);
    return sort_indexes(follower->times.items, count);
}

static void follow_part(void *context, size_t part, unsigned worker)
{
    const struct following *following = context;
    struct follower *follower = &following->followers[worker];
    uint32_t first = part ? following->part_ends[part - 1] : 0, count = following->part_ends[part] - first;
    const uint32_t *rows = following->by_part + first;
    uint32_t *order = order_points(following->points, rows, count, follower);
    struct map last_slices = {0};
    for (uint32_t i = 0; i < count; i++)
        following->sources[rows[order[i]]] = follow(following->points, rows[order[i]], follower->times.items[order[i]],
                                                    &last_slices, &follower->problems);
    map_free(&last_slices);
    free(order);
}

static void write_arrows(const struct following *following)
{
    const struct table *points = following->points;
    uint32_t *rows = following->by_part, count = 0;
    for (uint32_t point = 0; point < points->row_count; point++) {
        rows[count] = point;
        count += following->sources[point] != MAP_MISSING;
    }
    uint32_t *order = order_points(points, rows, count, &following->followers[0]);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t point = rows[order[i]];
        struct row row = table_append(&following->store->tables[TABLE_FLOW]);
        row_set(row, FLOW_SLICE_OUT, following->sources[point]);
        row_set(row, FLOW_SLICE_IN, table_get(points, POINT_SLICE, point));
        if (table_get(points, POINT_SCOPE, point) != LINK_SCOPE)
            row_set(row, FLOW_TRACE_ID, table_get(points, POINT_ID, point));
        row_set(row, FLOW_ARG_SET_ID, table_get(points, POINT_ARG_SET, point));
    }
    free(order);
}

static void follow_all(void *context)
{
    struct following *following = context;
    deal_points(following);
    following->sources = NEW_ARRAY(uint32_t, following->points->row_count);
    parallel_for(following->threads, following->part_count, follow_part, following);
    write_arrows(following);
}

static void end_following(void *context)
{
    struct following *following = context;
    for (unsigned i = 0; i < following->threads; i++) {
        problems_merge(following->problems, &following->followers[i].problems);
        vector_free(&following->followers[i].times);
    }
    free(following->followers);
    free(following->part_of);
    free(following->part_ends);
    free(following->by_part);
    free(following->sources);
}

void flows_finish(struct store *store, struct problems *problems)
{
    struct table *points = &store->tables[TABLE_FLOW_POINT];
    if (points->row_count == 0)
        return;
    unsigned threads = threads_wanted(store->threads);
    struct following following = {store,
                                  points,
                                  problems,
                                  threads,
                                  min_u64(points->row_count / PART_POINTS + 1, MAX_PARTS),
                                  .followers = NEW_ARRAY(struct follower, threads)};
    with_cleanup(follow_all, end_following, &following);
    table_clear(points);
}
