/* The details of a stretch on a CPU and of a thread's state, with who woke the thread. */
#include "timeline/sheet.h"

static int64_t state_cell(const struct sheet *sheet, unsigned column, int64_t state)
{
    return store_cell(sheet->store, TABLE_THREAD_STATE, column, (uint32_t)state);
}

/* The thread's state before this one, or NULL. */
static int64_t state_before(const struct sheet *sheet, uint32_t state)
{
    const struct table *states = store_table(sheet->store, TABLE_THREAD_STATE);
    int64_t utid = table_get(states, STATE_UTID, state);
    while (state-- > 0) {
        if (table_get(states, STATE_UTID, state) == utid)
            return state;
    }
    return CELL_NULL;
}

/* A thread's time on a CPU is a row of both `sched` and `thread_state`. These find the one from the other, or NULL. */
static int64_t state_of_sched(const struct sheet *sheet, uint32_t sched)
{
    const struct table *states = store_table(sheet->store, TABLE_THREAD_STATE);
    int64_t ts = store_cell(sheet->store, TABLE_SCHED, SCHED_TS, sched);
    for (uint32_t row = table_lower_bound(states, STATE_TS, ts);
         row < states->row_count && table_get(states, STATE_TS, row) == ts; row++) {
        if (table_get(states, STATE_UTID, row) == store_cell(sheet->store, TABLE_SCHED, SCHED_UTID, sched) &&
            table_get(states, STATE_UCPU, row) == store_cell(sheet->store, TABLE_SCHED, SCHED_UCPU, sched))
            return row;
    }
    return CELL_NULL;
}

static int64_t sched_of_state(const struct sheet *sheet, int64_t state)
{
    const struct table *sched = store_table(sheet->store, TABLE_SCHED);
    int64_t ts = state_cell(sheet, STATE_TS, state);
    for (uint32_t row = table_lower_bound(sched, SCHED_TS, ts);
         row < sched->row_count && table_get(sched, SCHED_TS, row) == ts; row++) {
        if (table_get(sched, SCHED_UTID, row) == state_cell(sheet, STATE_UTID, state) &&
            table_get(sched, SCHED_UCPU, row) == state_cell(sheet, STATE_UCPU, state))
            return row;
    }
    return CELL_NULL;
}

/* `runnable` is the state that the wake-up began. An arrow to a CPU's row comes from the waker's CPU, if known. */
static void add_waker(struct sheet *sheet, int64_t runnable)
{
    int64_t utid = state_cell(sheet, STATE_WAKER_UTID, runnable), state = state_cell(sheet, STATE_WAKER_ID, runnable);
    int64_t ts = state_cell(sheet, STATE_TS, runnable);
    if (utid == CELL_NULL)
        return;
    /* The waker is then only who was interrupted. */
    if (state_cell(sheet, STATE_IRQ_CONTEXT, runnable) == 1 || store_is_idle(sheet->store, utid)) {
        sheet_text(sheet, "Woken by", "An interrupt");
        return;
    }
    struct place from = place_on_thread(sheet->timeline, utid, ts);
    int64_t sched =
        state != CELL_NULL && sheet->place.item.table == ITEM_SCHED ? sched_of_state(sheet, state) : CELL_NULL;
    if (state == CELL_NULL) {
        sheet_thread(sheet, "Woken by", utid);
    } else {
        from = sched != CELL_NULL ? place_of(sheet->timeline, ITEM_SCHED, sched)
                                  : place_of(sheet->timeline, ITEM_THREAD_STATE, state);
        from.name = sheet_thread_name(sheet, (uint32_t)utid);
        sheet_link(sheet, "Woken by", &from);
    }
    sheet_arrow(sheet, "wake", place_at(from, ts), sheet->place);
}

static void add_wait_for_cpu(struct sheet *sheet, uint32_t running)
{
    int64_t before = state_before(sheet, running);
    const char *state = store_cell_text(sheet->store, TABLE_THREAD_STATE, STATE_STATE, before);
    if (!state || (strcmp(state, "R") != 0 && strcmp(state, "R+") != 0) || state_cell(sheet, STATE_DUR, before) < 0)
        return;
    sheet_section(sheet, "Before it ran");
    sheet_duration(sheet, "Waited for a CPU", state_cell(sheet, STATE_DUR, before));
    add_waker(sheet, before);
}

void sheet_describe_sched(struct sheet *sheet, uint32_t id)
{
    const struct table *sched = store_table(sheet->store, TABLE_SCHED);
    sheet_begin(sheet, "On a CPU");
    sheet_owner(sheet, table_get(sched, SCHED_UTID, id));
    sheet_integer(sheet, "CPU", table_get(sched, SCHED_CPU, id));
    sheet_time(sheet, "Start", sheet->place.ts);
    sheet_duration(sheet, "Duration", table_get(sched, SCHED_DUR, id));
    sheet_integer(sheet, "Priority", table_get(sched, SCHED_PRIORITY, id));
    sheet_text(sheet, "End state", state_in_words(store_cell_text(sheet->store, TABLE_SCHED, SCHED_END_STATE, id)));
    int64_t state = state_of_sched(sheet, id);
    if (state == CELL_NULL)
        return;
    sheet_link_to(sheet, "Thread state", ITEM_THREAD_STATE, state);
    add_wait_for_cpu(sheet, (uint32_t)state);
}

void sheet_describe_thread_state(struct sheet *sheet, uint32_t id)
{
    const struct table *states = store_table(sheet->store, TABLE_THREAD_STATE);
    int64_t utid = table_get(states, STATE_UTID, id);
    sheet_begin(sheet, "Thread state");
    sheet_text(sheet, "State", sheet->place.name);
    sheet_owner(sheet, utid);
    sheet_time(sheet, "Start", sheet->place.ts);
    sheet_duration(sheet, "Duration", table_get(states, STATE_DUR, id));
    sheet_integer(sheet, "CPU", table_get(states, STATE_CPU, id));
    sheet_text(sheet, "Blocked in", store_cell_text(sheet->store, TABLE_THREAD_STATE, STATE_BLOCKED_FUNCTION, id));
    if (table_get(states, STATE_IO_WAIT, id) == 1)
        sheet_text(sheet, "Waiting for", "I/O");
    add_waker(sheet, id);

    uint32_t next = next_row_with(states, STATE_UTID, utid, id + 1);
    sheet_link_to(sheet, "Previous state", ITEM_THREAD_STATE, state_before(sheet, id));
    sheet_link_to(sheet, "Next state", ITEM_THREAD_STATE, next < states->row_count ? next : CELL_NULL);
    if (table_get(states, STATE_UCPU, id) != CELL_NULL) {
        sheet_link_to(sheet, "On the CPU", ITEM_SCHED, sched_of_state(sheet, id));
        add_wait_for_cpu(sheet, id);
    }
}
