/* thread_state is twice the size of `sched` and mostly repeats it, so it is derived when first read. */
#pragma once

#include "store/store.h"
#include "store/tables/state_change.h"

static inline void thread_state_note(struct store *store, int64_t ts, enum state_change kind, uint32_t utid,
                                     int64_t value, int64_t flag)
{
    struct row row = table_append(&store->tables[TABLE_STATE_CHANGE]);
    row_set(row, CHANGE_TS, ts);
    row_set(row, CHANGE_SCHED_ROWS, store->tables[TABLE_SCHED].row_count);
    row_set(row, CHANGE_KIND, kind);
    row_set(row, CHANGE_UTID, utid);
    row_set(row, CHANGE_VALUE, value);
    row_set(row, CHANGE_FLAG, flag);
}

table_deriver thread_state_derive;
