#include "analysis/blind_spots.h"

#include "analysis/figure.h"
#include "analysis/scan.h"

static const char lost[] = "the events that were lost here";
static const char unrecorded[] = "a recording of this stretch on every CPU";

static int compare_spots(const void *left, const void *right)
{
    const struct blind_spot *a = left, *b = right;
    if (a->machine != b->machine)
        return COMPARE(a->machine, b->machine);
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->detail == lost, b->detail == lost);
}

/* Each file's stretch in which all its CPUs were recorded, in order. */
static blind_spots list_recorded(const struct table *files, bool only_kernel)
{
    blind_spots recorded = {};
    for (uint32_t file = 0; file < files->row_count; file++) {
        int64_t start = table_get(files, FILE_START_TS, file);
        if (start != CELL_NULL && (!only_kernel || table_get(files, FILE_KERNEL_START_TS, file) != CELL_NULL))
            vector_push(&recorded, (struct blind_spot){table_get(files, FILE_MACHINE_ID, file),
                                                       max_i64(start, table_get(files, FILE_COMPLETE_TS, file)),
                                                       table_get(files, FILE_END_TS, file)});
    }
    vector_sort(&recorded, compare_spots);
    return recorded;
}

/* Adds the time between each machine's files, and with `has_edges` that before and after them. */
static void add_unrecorded(blind_spots *spots, struct store *store, bool only_kernel, bool has_edges)
{
    blind_spots recorded = list_recorded(store_table(store, TABLE_TRACE_FILE), only_kernel);
    size_t at = 0;
    for (int64_t machine = 0; machine < max_i64(store_table(store, TABLE_MACHINE)->row_count, 1); machine++) {
        int64_t reach = INT64_MIN;
        for (size_t first = at; at < recorded.count && recorded.items[at].machine == machine; at++) {
            if (recorded.items[at].start > reach && (has_edges || at > first))
                vector_push(spots, (struct blind_spot){machine, reach, recorded.items[at].start, unrecorded});
            reach = max_i64(reach, recorded.items[at].end);
        }
        if (has_edges)
            vector_push(spots, (struct blind_spot){machine, min_i64(reach, INT64_MAX - 1), INT64_MAX, unrecorded});
    }
    vector_free(&recorded);
}

static void add_overwritten(blind_spots *spots, const struct table *files)
{
    for (uint32_t file = 0; file < files->row_count; file++) {
        int64_t start = table_get(files, FILE_START_TS, file);
        if (start != CELL_NULL)
            vector_push(spots, (struct blind_spot){table_get(files, FILE_MACHINE_ID, file), start,
                                                   table_get(files, FILE_COMPLETE_TS, file), unrecorded});
    }
}

static void add_lost(blind_spots *spots, struct store *store, int64_t least_ns)
{
    const struct table *spans = store_table(store, TABLE_LOST_SPAN), *files = store_table(store, TABLE_TRACE_FILE);
    for (uint32_t row = 0; row < spans->row_count; row++) {
        int64_t ts = table_get(spans, LOST_TS, row), dur = table_get(spans, LOST_DUR, row);
        int64_t file = table_get(spans, LOST_TRACE_FILE_ID, row);
        if (ts != CELL_NULL && dur >= 0 && is_row_of(files, file))
            vector_push(spots, (struct blind_spot){table_get(files, FILE_MACHINE_ID, (uint32_t)file), ts,
                                                   time_after(ts, max_i64(dur, least_ns)), lost});
    }
}

static void remove_overlaps(blind_spots *spots)
{
    vector_sort(spots, compare_spots);
    size_t count = 0;
    vector_each(spot, spots) {
        if (count && spots->items[count - 1].machine == spot->machine)
            spot->start = max_i64(spot->start, spots->items[count - 1].end);
        if (spot->start < spot->end)
            spots->items[count++] = *spot;
    }
    spots->count = count;
}

/* The list's last if no other fits. */
static const struct blind_spot *first_after(const blind_spots *spots, int64_t machine, int64_t ts)
{
    size_t low = 0, high = spots->count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct blind_spot *spot = &spots->items[middle];
        if (spot->machine < machine || (spot->machine == machine && spot->end <= ts))
            low = middle + 1;
        else
            high = middle;
    }
    return &spots->items[low];
}

const struct blind_spot *blind_spot_after(blind_spots *spots, struct store *store, int64_t machine, int64_t ts)
{
    if (unlikely(spots->count == 0)) {
        add_unrecorded(spots, store, false, true);
        add_unrecorded(spots, store, true, false); /* A program's own trace does not fill that time. */
        add_lost(spots, store, 0);
        remove_overlaps(spots);
    }
    return first_after(spots, max_i64(machine, 0), min_i64(ts, INT64_MAX - 1));
}

bool blind_between(blind_spots *spots, struct store *store, int64_t machine, int64_t start, int64_t end)
{
    if (unlikely(spots->count == 0)) {
        add_unrecorded(spots, store, false, false);
        add_overwritten(spots, store_table(store, TABLE_TRACE_FILE));
        add_lost(spots, store, 1);
        vector_push(spots, (struct blind_spot){INT64_MAX, 0, 1}); /* of no machine, to end every search */
        remove_overlaps(spots);
    }
    const struct blind_spot *spot = first_after(spots, machine, start);
    return spot->machine == machine && spot->start < end;
}
