#include "model/flows.h"

#include "base/map.h"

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

static void follow(struct store *store, uint32_t point, struct map *last_slices, struct problems *problems)
{
    const struct table *points = &store->tables[TABLE_FLOW_POINT];
    int64_t slice = table_get(points, POINT_SLICE, point), phase = table_get(points, POINT_PHASE, point);
    if (slice == CELL_NULL) {
        problems_add(problems, PROBLEM_FLOW_WITHOUT_SLICE, 1, table_get(points, POINT_TS, point));
        return;
    }
    int64_t id = table_get(points, POINT_ID, point), scope = table_get(points, POINT_SCOPE, point);
    bool is_end = phase == FLOW_END || phase == FLOW_BRANCH;
    uint32_t from = phase == FLOW_END ? map_remove(last_slices, (uint64_t)id, (uint64_t)scope)
                                      : map_get(last_slices, (uint64_t)id, (uint64_t)scope);
    bool lacks_start = from == MAP_MISSING && (is_end || phase == FLOW_RELAY);
    if (!is_end && !lacks_start)
        map_put(last_slices, (uint64_t)id, (uint64_t)scope, (uint32_t)slice);
    if (lacks_start)
        problems_add(problems, PROBLEM_FLOW_WITHOUT_BEGIN, 1, table_get(points, POINT_TS, point));
    if (phase == FLOW_BEGIN || from == MAP_MISSING)
        return;
    struct row row = table_append(&store->tables[TABLE_FLOW]);
    row_set(row, FLOW_SLICE_OUT, from);
    row_set(row, FLOW_SLICE_IN, slice);
    row_set(row, FLOW_TRACE_ID, scope == LINK_SCOPE ? CELL_NULL : id);
    row_set(row, FLOW_ARG_SET_ID, table_get(points, POINT_ARG_SET, point));
}

void flows_finish(struct store *store, struct problems *problems)
{
    struct table *points = &store->tables[TABLE_FLOW_POINT];
    uint32_t *order = table_order(points, POINT_TS);
    struct map last_slices = {0};
    for (uint32_t at = 0; at < points->row_count; at++)
        follow(store, order[at], &last_slices, problems);
    map_free(&last_slices);
    free(order);
    table_clear(points);
}
