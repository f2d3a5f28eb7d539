/* kgsl's end-of-frame flag, which user space sets on the last command batch of a frame. */
#include "analysis/frames/finder.h"
#include "analysis/scan.h"

void kgsl_find_marks(struct frame_finder *finder)
{
    static const char *const keys[] = {"end_of_frame"};
    struct store *store = finder->store;
    const struct table *slices = store_table(store, TABLE_SLICE);
    struct scan scan = {store_table(store, TABLE_GPU_JOB), 1, {JOB_DRIVER}};
    string_id kgsl = store_intern(store, "kgsl"), name = store_intern(store, "end of frame");
    while (scan_next(&scan)) {
        for (uint32_t i = 0, job = scan.first; i < scan.count; i++, job++) {
            if (scan.cells[0][i] != kgsl)
                continue;
            int64_t slice = table_get(scan.table, JOB_SLICE_ID, job), flag = CELL_NULL;
            int64_t ts = table_get(scan.table, JOB_QUEUED_TS, job);
            if (ts != CELL_NULL && is_row_of(slices, slice))
                read_cells(finder, table_get(slices, SLICE_ARG_SET_ID, (uint32_t)slice), keys, 1, &flag);
            struct frame_owner owner = owner_of_thread(finder, table_get(scan.table, JOB_UTID, job));
            if (flag == 1 && owner.utid != CELL_NULL)
                vector_push(&finder->marks, {owner, ts, slice, thread_key(owner), name, RANK_KGSL});
        }
    }
}
