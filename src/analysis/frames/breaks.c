/* Where a machine's record has holes. A mark may be missing there, so two frames would look like one long one. */
#include "analysis/frames/finder.h"
#include "analysis/scan.h"

static int compare_breaks(const void *left, const void *right)
{
    const struct record_break *a = left, *b = right;
    return a->machine != b->machine ? COMPARE(a->machine, b->machine) : COMPARE(a->ts, b->ts);
}

static void merge_overlaps(struct frame_finder *finder)
{
    vector_sort(&finder->breaks, compare_breaks);
    size_t kept = 0;
    vector_each(next, &finder->breaks) {
        struct record_break *last = kept ? &finder->breaks.items[kept - 1] : NULL;
        if (last && last->machine == next->machine && next->ts <= last->end_ts)
            last->end_ts = max_i64(last->end_ts, next->end_ts);
        else
            finder->breaks.items[kept++] = *next;
    }
    finder->breaks.count = kept;
}

/* The files' own stretches are merged first, and then turned into the gaps between them. */
static void find_file_gaps(struct frame_finder *finder, const struct table *files)
{
    for (uint32_t file = 0; file < files->row_count; file++) {
        struct record_break covered = {table_get(files, FILE_MACHINE_ID, file), table_get(files, FILE_START_TS, file),
                                       table_get(files, FILE_END_TS, file)};
        if (covered.ts != CELL_NULL)
            vector_push(&finder->breaks, covered);
    }
    merge_overlaps(finder);
    size_t kept = 0;
    for (size_t i = 1; i < finder->breaks.count; i++) {
        struct record_break before = finder->breaks.items[i - 1], after = finder->breaks.items[i];
        if (before.machine == after.machine)
            finder->breaks.items[kept++] = (struct record_break){after.machine, before.end_ts, after.ts};
    }
    finder->breaks.count = kept;
}

static void find_overwritten(struct frame_finder *finder, const struct table *files)
{
    for (uint32_t file = 0; file < files->row_count; file++) {
        struct record_break partial = {table_get(files, FILE_MACHINE_ID, file), table_get(files, FILE_START_TS, file),
                                       table_get(files, FILE_COMPLETE_TS, file)};
        if (partial.ts != CELL_NULL && partial.end_ts > partial.ts)
            vector_push(&finder->breaks, partial);
    }
}

static void find_lost(struct frame_finder *finder, const struct table *files)
{
    const struct table *lost = store_table(finder->store, TABLE_LOST_SPAN);
    const struct table *cpus = store_table(finder->store, TABLE_CPU);
    for (uint32_t row = 0; row < lost->row_count; row++) {
        int64_t ts = table_get(lost, LOST_TS, row), dur = table_get(lost, LOST_DUR, row), end_ts;
        int64_t ucpu = table_get(lost, LOST_UCPU, row), file = table_get(lost, LOST_TRACE_FILE_ID, row);
        int64_t machine = is_row_of(cpus, ucpu)    ? table_get(cpus, CPU_MACHINE_ID, (uint32_t)ucpu)
                          : is_row_of(files, file) ? table_get(files, FILE_MACHINE_ID, (uint32_t)file)
                                                   : 0;
        if (ts != CELL_NULL && dur >= 0 && !__builtin_add_overflow(ts, dur, &end_ts))
            vector_push(&finder->breaks, {machine, ts, end_ts});
    }
}

void breaks_find(struct frame_finder *finder)
{
    const struct table *files = store_table(finder->store, TABLE_TRACE_FILE);
    find_file_gaps(finder, files);
    find_overwritten(finder, files);
    find_lost(finder, files);
    merge_overlaps(finder);
}

bool breaks_between(const struct frame_finder *finder, int64_t machine, int64_t ts, int64_t end_ts)
{
    size_t low = 0, high = finder->breaks.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct record_break *at = &finder->breaks.items[middle];
        if (at->machine < machine || (at->machine == machine && at->end_ts <= ts))
            low = middle + 1;
        else
            high = middle;
    }
    return low < finder->breaks.count && finder->breaks.items[low].machine == machine &&
           finder->breaks.items[low].ts < end_ts;
}
