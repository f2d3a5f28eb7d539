#include "sql/operators/slice_graph.h"

/* A slice's marks. */
enum { QUEUED = 1, RELATIVES_QUEUED = 2 };

enum { FORWARDS = 1, BACKWARDS = 2 };

struct slice_visit {
    uint32_t slice;
    unsigned directions; /* in which to leave it */
};

static void make_links(struct slice_links *links, const struct table *table, unsigned column, uint32_t slice_count)
{
    free(links->starts); /* An earlier try may have run out of memory. */
    links->starts = NULL;
    uint32_t *starts = links->starts = NEW_ARRAY(uint32_t, (size_t)slice_count + 1);
    links->rows = NEW_ARRAY(uint32_t, (size_t)table->row_count + 1);
    for (uint32_t row = 0; row < table->row_count; row++) {
        uint64_t slice = (uint64_t)table_get(table, column, row);
        if (slice < slice_count)
            starts[slice]++;
    }
    for (uint32_t slice = 0; slice < slice_count; slice++)
        starts[slice + 1] += starts[slice];
    for (uint32_t row = table->row_count; row-- > 0;) {
        uint64_t slice = (uint64_t)table_get(table, column, row);
        if (slice < slice_count)
            links->rows[--starts[slice]] = row;
    }
}

static struct row_list linked_rows(struct store *store, struct slice_links *links, enum table_id table, unsigned column,
                                   uint32_t slice)
{
    if (!links->rows)
        make_links(links, store_table(store, table), column, store_table(store, TABLE_SLICE)->row_count);
    return (struct row_list){links->rows, links->starts[slice], links->starts[slice + 1] - links->starts[slice]};
}

static bool is_walked(const uint8_t *marks, uint32_t slice)
{
    return marks && marks[slice] & RELATIVES_QUEUED;
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(load_u32(a), load_u32(b));
}

/* With `marks`, this and find_descendants() stop at slices whose relatives are known. */
static void find_ancestors(struct slice_graph *graph, uint32_t slice, const uint8_t *marks, id_list *found)
{
    const struct table *slices = store_table(graph->store, TABLE_SLICE);
    for (int64_t parent = table_get(slices, SLICE_PARENT_ID, slice);
         parent != CELL_NULL && !is_walked(marks, (uint32_t)parent);
         parent = table_get(slices, SLICE_PARENT_ID, (uint32_t)parent))
        vector_push(found, (uint32_t)parent);
    vector_sort(found, compare_ids);
}

static void find_descendants(struct slice_graph *graph, uint32_t slice, const uint8_t *marks, id_list *found)
{
    for (size_t next = 0;; slice = found->items[next++]) {
        struct row_list children = linked_rows(graph->store, &graph->children, TABLE_SLICE, SLICE_PARENT_ID, slice);
        for (uint32_t i = 0; i < children.count; i++) {
            if (!is_walked(marks, row_list_get(children, i)))
                vector_push(found, row_list_get(children, i));
        }
        if (next == found->count)
            break;
    }
    vector_sort(found, compare_ids);
}

void slice_graph_ancestors(struct slice_graph *graph, uint32_t slice, id_list *found)
{
    find_ancestors(graph, slice, NULL, found);
}

void slice_graph_descendants(struct slice_graph *graph, uint32_t slice, id_list *found)
{
    find_descendants(graph, slice, NULL, found);
}

static void queue(struct slice_graph *graph, uint32_t slice, unsigned directions)
{
    if (!(graph->marks.items[slice] & QUEUED))
        vector_push(&graph->visits, {slice, directions});
    graph->marks.items[slice] |= QUEUED;
}

/* What a slice causes includes what its descendants cause, and what caused its ancestors caused it. */
static void queue_relatives(struct slice_graph *graph, struct slice_visit visit)
{
    if (is_walked(graph->marks.items, visit.slice))
        return;
    graph->relatives.count = 0;
    if (visit.directions == FORWARDS)
        find_descendants(graph, visit.slice, graph->marks.items, &graph->relatives);
    else
        find_ancestors(graph, visit.slice, graph->marks.items, &graph->relatives);
    graph->marks.items[visit.slice] |= RELATIVES_QUEUED;
    vector_each(relative, &graph->relatives) {
        queue(graph, *relative, visit.directions);
        graph->marks.items[*relative] |= RELATIVES_QUEUED;
    }
}

static void leave_by_flows(struct slice_graph *graph, uint32_t slice, unsigned direction, id_list *found)
{
    bool forwards = direction == FORWARDS;
    struct row_list flows = linked_rows(graph->store, forwards ? &graph->flows_out : &graph->flows_in, TABLE_FLOW,
                                        forwards ? FLOW_SLICE_OUT : FLOW_SLICE_IN, slice);
    for (uint32_t i = 0; i < flows.count; i++) {
        uint32_t flow = row_list_get(flows, i);
        int64_t next =
            table_get(store_table(graph->store, TABLE_FLOW), forwards ? FLOW_SLICE_IN : FLOW_SLICE_OUT, flow);
        vector_push(found, flow);
        if (next != CELL_NULL)
            queue(graph, (uint32_t)next, direction);
    }
}

/* A walk both ways keeps to the flows themselves, and never turns round. */
static void find_flows(struct slice_graph *graph, uint32_t slice, unsigned directions, id_list *found)
{
    (void)vector_at(&graph->marks, store_table(graph->store, TABLE_SLICE)->row_count);
    vector_each(visit, &graph->visits)
        graph->marks.items[visit->slice] = 0;
    graph->visits.count = 0;
    queue(graph, slice, directions);
    for (size_t i = 0; i < graph->visits.count; i++) {
        struct slice_visit visit = graph->visits.items[i];
        if (directions != (FORWARDS | BACKWARDS))
            queue_relatives(graph, visit);
        if (visit.directions & BACKWARDS)
            leave_by_flows(graph, visit.slice, BACKWARDS, found);
        if (visit.directions & FORWARDS)
            leave_by_flows(graph, visit.slice, FORWARDS, found);
    }
}

void slice_graph_connected_flows(struct slice_graph *graph, uint32_t slice, id_list *found)
{
    find_flows(graph, slice, FORWARDS | BACKWARDS, found);
}

void slice_graph_following_flows(struct slice_graph *graph, uint32_t slice, id_list *found)
{
    find_flows(graph, slice, FORWARDS, found);
}

void slice_graph_preceding_flows(struct slice_graph *graph, uint32_t slice, id_list *found)
{
    find_flows(graph, slice, BACKWARDS, found);
}

void slice_graph_free(struct slice_graph *graph)
{
    struct slice_links *all[] = {&graph->children, &graph->flows_out, &graph->flows_in};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        free(all[i]->starts);
        free(all[i]->rows);
    }
    vector_free(&graph->marks);
    vector_free(&graph->visits);
    vector_free(&graph->relatives);
}
