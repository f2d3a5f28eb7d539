#include "analysis/why/blind_spots.h"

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

/* Adds the time between one machine's files, and with `has_edges` that before and after them. */
static void add_between(blind_spots *spots, blind_spots *files, int64_t machine, bool has_edges)
{
    vector_sort(files, compare_spots);
    int64_t reach = INT64_MIN;
    vector_each(file, files) {
        if (file->start > reach && (has_edges || file != files->items))
            vector_push(spots, (struct blind_spot){machine, reach, file->start, unrecorded});
        reach = max_i64(reach, file->end);
    }
    if (has_edges)
        vector_push(spots, (struct blind_spot){machine, min_i64(reach, INT64_MAX - 1), INT64_MAX, unrecorded});
}

/* A program's own trace does not fill the time between two of the kernel's. */
static void add_unrecorded(blind_spots *spots, const struct table *files, int64_t machine, bool of_kernel)
{
    blind_spots recorded = {};
    for (uint32_t file = 0; file < files->row_count; file++) {
        int64_t start = table_get(files, FILE_START_TS, file);
        if (table_get(files, FILE_MACHINE_ID, file) != machine || start == CELL_NULL ||
            (of_kernel && table_get(files, FILE_KERNEL_START_TS, file) == CELL_NULL))
            continue;
        start = max_i64(start, table_get(files, FILE_COMPLETE_TS, file));
        vector_push(&recorded, (struct blind_spot){machine, start, table_get(files, FILE_END_TS, file)});
    }
    add_between(spots, &recorded, machine, !of_kernel);
    vector_free(&recorded);
}

static void add_lost(blind_spots *spots, struct store *store)
{
    const struct table *spans = store_table(store, TABLE_LOST_SPAN), *files = store_table(store, TABLE_TRACE_FILE);
    for (uint32_t row = 0; row < spans->row_count; row++) {
        int64_t ts = table_get(spans, LOST_TS, row), dur = table_get(spans, LOST_DUR, row);
        int64_t file = table_get(spans, LOST_TRACE_FILE_ID, row);
        if (ts != CELL_NULL && dur > 0 && is_row_of(files, file))
            vector_push(spots, (struct blind_spot){table_get(files, FILE_MACHINE_ID, (uint32_t)file), ts,
                                                   time_after(ts, dur), lost});
    }
}

static void find_spots(blind_spots *spots, struct store *store)
{
    for (int64_t machine = 0; machine < max_i64(store_table(store, TABLE_MACHINE)->row_count, 1); machine++) {
        add_unrecorded(spots, store_table(store, TABLE_TRACE_FILE), machine, false);
        add_unrecorded(spots, store_table(store, TABLE_TRACE_FILE), machine, true);
    }
    add_lost(spots, store);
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

const struct blind_spot *blind_spot_after(blind_spots *spots, struct store *store, int64_t machine, int64_t ts)
{
    if (unlikely(spots->count == 0))
        find_spots(spots, store);
    machine = max_i64(machine, 0);
    ts = min_i64(ts, INT64_MAX - 1);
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
