#include "analysis/why/hosts.h"

#include "analysis/scan.h"

enum role { ROLE_NONE, ROLE_OPERATOR, ROLE_SYNC, ROLE_STREAM_WAIT, ROLE_ANNOTATION };

static enum role role_of_call(const char *name)
{
    if (strstr(name, "Synchronize") || (strstr(name, "Memcpy") && !strstr(name, "Async")))
        return ROLE_SYNC;
    return strstr(name, "StreamWaitEvent") ? ROLE_STREAM_WAIT : ROLE_OPERATOR;
}

/* A profiler step covers everything, and so explains nothing. */
static enum role role_of(struct str category, struct str name)
{
    static const struct {
        const char *category;
        enum role role;
    } roles[] = {{"cpu_op", ROLE_OPERATOR},   {"Operator", ROLE_OPERATOR}, {"user_annotation", ROLE_ANNOTATION},
                 {"cuda_runtime", ROLE_SYNC}, {"cuda_driver", ROLE_SYNC},  {"hip_runtime", ROLE_SYNC},
                 {"Runtime", ROLE_SYNC}};
    if (name.size == 0 || str_starts_with(name, STR("ProfilerStep#")))
        return ROLE_NONE;
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (str_equal(category, str_from(roles[i].category)))
            return roles[i].role == ROLE_SYNC ? role_of_call(name.data) : roles[i].role;
    }
    return ROLE_NONE;
}

static struct host_thread *get_thread(struct hosts *hosts, int64_t utid)
{
    uint32_t index = map_get(&hosts->thread_of_utid, (uint64_t)utid, 0);
    if (index == MAP_MISSING) {
        index = (uint32_t)hosts->threads.count;
        map_put(&hosts->thread_of_utid, (uint64_t)utid, 0, index);
    }
    return vector_at(&hosts->threads, index);
}

static void add_slice(struct host_thread *thread, enum role role, struct span span)
{
    if (role == ROLE_ANNOTATION) {
        vector_push(&thread->annotations, span);
        return;
    }
    spans_add(&thread->operators, span);
    if (role == ROLE_SYNC)
        spans_add(&thread->syncs, span);
    if (role == ROLE_STREAM_WAIT)
        vector_push(&thread->stream_waits, span);
}

/* An asynchronous copy blocks too if it goes to pageable memory. Returns the calls that launched such copies. */
static struct map find_blocking_copies(struct store *store)
{
    struct map calls = {0};
    struct scan scan = {store_table(store, TABLE_GPU_JOB), 2, {JOB_NAME, JOB_LAUNCH_SLICE_ID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            struct str name = store_text(store, scan.cells[0][i]);
            if (str_starts_with(name, STR("Memcpy")) && strstr(name.data, "-> Pageable"))
                map_put(&calls, (uint64_t)scan.cells[1][i], 0, 0);
        }
    }
    return calls;
}

static void index_slices(struct hosts *hosts, struct store *store)
{
    const struct table *tracks = store_table(store, TABLE_TRACK);
    struct map copies = find_blocking_copies(store);
    struct scan scan = {hosts->slices, 4, {SLICE_CATEGORY, SLICE_NAME, SLICE_TS, SLICE_DUR}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t category = scan.cells[0][i], name = scan.cells[1][i], ts = scan.cells[2][i];
            uint32_t slice = scan.first + i, role = map_get(&hosts->role_of_slice, (uint64_t)category, (uint64_t)name);
            if (role == MAP_MISSING) {
                role = role_of(store_text(store, category), store_text(store, name));
                map_put(&hosts->role_of_slice, (uint64_t)category, (uint64_t)name, role);
            }
            if (role == ROLE_NONE || scan.cells[3][i] < 0)
                continue;
            int64_t utid = table_get(tracks, TRACK_UTID, (uint32_t)table_get(hosts->slices, SLICE_TRACK_ID, slice));
            if (utid != CELL_NULL)
                add_slice(get_thread(hosts, utid), map_get(&copies, slice, 0) == MAP_MISSING ? role : ROLE_SYNC,
                          (struct span){ts, time_after(ts, scan.cells[3][i]), slice});
        }
    }
    map_free(&copies);
}

void hosts_index(struct hosts *hosts, struct store *store, bool reads_slices)
{
    if (reads_slices) {
        hosts->slices = store_table(store, TABLE_SLICE);
        index_slices(hosts, store);
    }
    struct scan scan = {store_table(store, TABLE_GPU_WAIT), 4, {WAIT_UTID, WAIT_TS, WAIT_DUR, WAIT_JOB_ID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t ts = scan.cells[1][i], dur = scan.cells[2][i];
            if (scan.cells[0][i] != CELL_NULL && dur > 0)
                spans_add(&get_thread(hosts, scan.cells[0][i])->waits,
                          (struct span){ts, time_after(ts, dur), scan.cells[3][i]});
        }
    }
}

void hosts_free(struct hosts *hosts)
{
    vector_each(thread, &hosts->threads) {
        vector_free(&thread->syncs);
        vector_free(&thread->waits);
        vector_free(&thread->operators);
        vector_free(&thread->annotations);
        vector_free(&thread->stream_waits);
    }
    vector_free(&hosts->threads);
    map_free(&hosts->thread_of_utid);
    map_free(&hosts->role_of_slice);
}

const struct host_thread *hosts_thread(const struct hosts *hosts, int64_t utid)
{
    static const struct host_thread nobody;
    uint32_t index = map_get(&hosts->thread_of_utid, (uint64_t)utid, 0);
    return index == MAP_MISSING ? &nobody : &hosts->threads.items[index];
}

static int64_t annotation_at(const struct hosts *hosts, const span_list *annotations, int64_t ts, int64_t *until)
{
    enum { MAX_LEVELS = 256 };
    size_t next = vector_count_up_to(annotations, ts);
    if (next < annotations->count)
        *until = min_i64(*until, annotations->items[next].start);
    int64_t slice = next ? annotations->items[next - 1].id : UNKNOWN;
    for (int level = 0; level < MAX_LEVELS && slice != UNKNOWN; level++) {
        uint32_t row = (uint32_t)slice;
        int64_t end = time_after(table_get(hosts->slices, SLICE_TS, row), table_get(hosts->slices, SLICE_DUR, row));
        if (end > ts && map_get(&hosts->role_of_slice, (uint64_t)table_get(hosts->slices, SLICE_CATEGORY, row),
                                (uint64_t)table_get(hosts->slices, SLICE_NAME, row)) == ROLE_ANNOTATION) {
            *until = min_i64(*until, end);
            return slice;
        }
        slice = table_get(hosts->slices, SLICE_PARENT_ID, row);
    }
    return UNKNOWN;
}

int64_t hosts_operator_at(const struct hosts *hosts, const struct host_thread *thread, int64_t ts, int64_t *until)
{
    const struct span *span = spans_at(&thread->operators, ts, until);
    return span ? span->id : annotation_at(hosts, &thread->annotations, ts, until);
}

struct host_activity hosts_activity_at(const struct hosts *hosts, const struct host_thread *thread, int64_t ts,
                                       int64_t *until)
{
    const struct span *call = spans_at(&thread->syncs, ts, until), *wait = spans_at(&thread->waits, ts, until);
    if (!call && !wait)
        return (struct host_activity){false, hosts_operator_at(hosts, thread, ts, until), UNKNOWN};
    return (struct host_activity){true, call ? call->id : UNKNOWN, wait ? wait->id : UNKNOWN};
}
