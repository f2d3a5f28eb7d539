#include "model/tracks.h"

#include <stdio.h>

#include "store/args.h"
#include "store/table_blocks.h"
#include "store/table_windows.h"

static bool same_key(const struct track_key *a, const struct track_key *b)
{
    return a->type == b->type && a->file == b->file && a->owner == b->owner && a->name == b->name &&
           a->detail == b->detail;
}

static uint32_t add_track(struct tracks *tracks, const struct track_key *key)
{
    static const unsigned owner_columns[] = {
        [SCOPE_THREAD] = TRACK_UTID, [SCOPE_PROCESS] = TRACK_UPID, [SCOPE_CPU] = TRACK_CPU, [SCOPE_GPU] = TRACK_UGPU};
    struct store *store = tracks->store;
    int64_t machine = table_get(&store->tables[TABLE_TRACE_FILE], FILE_MACHINE_ID, key->file);
    vector_push(&tracks->keys, *key);
    vector_push(&tracks->slots, (*vector_at(&tracks->counts, machine))++);
    struct row row = table_append(&store->tables[TABLE_TRACK]);
    row_set(row, TRACK_NAME, key->name != STRING_NONE ? key->name : store_intern(store, key->type->name));
    row_set(row, TRACK_TYPE, store_intern(store, key->type->type));
    row_set(row, TRACK_UNIT, store_intern(store, key->type->unit));
    row_set(row, TRACK_IS_COUNTER, key->type->is_counter);
    row_set(row, TRACK_MACHINE_ID, machine);
    row_set(row, TRACK_TRACE_FILE_ID, key->file);
    if (key->type->scope != SCOPE_GLOBAL)
        row_set(row, owner_columns[key->type->scope], key->owner);
    return row.id;
}

uint32_t tracks_get(struct tracks *tracks, const struct track_key *key)
{
    uint64_t who = (uint64_t)key->owner << 32 | key->name;
    for (uint64_t what = hash_pair((uintptr_t)key->type + key->file, (uint64_t)key->detail);; what++) {
        uint32_t track = map_get(&tracks->by_hash, who, what);
        if (track == MAP_MISSING) {
            track = add_track(tracks, key);
            map_put(&tracks->by_hash, who, what, track);
        }
        if (same_key(&tracks->keys.items[track], key))
            return track;
    }
}

uint32_t tracks_of_thread(struct tracks *tracks, uint32_t file, uint32_t utid)
{
    static const struct track_type thread_track = {"thread_execution", SCOPE_THREAD};
    return tracks_get(tracks, &(struct track_key){&thread_track, file, utid});
}

static string_id make_uri(struct store *store, const struct track_key *key, uint32_t track)
{
    static const char *const prefixes[] = {[SCOPE_GLOBAL] = "",
                                           [SCOPE_THREAD] = "thread_",
                                           [SCOPE_PROCESS] = "process_",
                                           [SCOPE_CPU] = "cpu_",
                                           [SCOPE_GPU] = ""};
    const struct track_type *type = key->type;
    const char *stem = type->uri_stem ? type->uri_stem : type->is_counter ? "counter" : "slice";
    char uri[96];
    if (type->scope == SCOPE_GLOBAL)
        snprintf(uri, sizeof(uri), "/%s_%u", stem, track);
    else
        snprintf(uri, sizeof(uri), "/%s%s_%u_%u", prefixes[type->scope], stem, key->owner, track);
    return store_intern(store, uri);
}

static void derive_counter_spans(struct store *store, struct table *spans)
{
    const struct table *counter = &store->tables[TABLE_COUNTER], *tracks = &store->tables[TABLE_TRACK];
    int64_t *next_ts = NEW_ARRAY(int64_t, tracks->row_count), *durations = NEW_ARRAY(int64_t, counter->row_count);
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        uint32_t file = (uint32_t)table_get(tracks, TRACK_TRACE_FILE_ID, track);
        next_ts[track] = table_get(&store->tables[TABLE_TRACE_FILE], FILE_END_TS, file);
    }
    for (uint32_t row = counter->row_count; row-- > 0;) {
        int64_t ts = table_get(counter, COUNTER_TS, row), track = table_get(counter, COUNTER_TRACK_ID, row);
        durations[row] = max_i64(next_ts[track], ts) - ts;
        next_ts[track] = ts;
    }
    for (uint32_t row = 0; row < counter->row_count; row++) {
        struct row span = table_append(spans);
        row_set(span, SPAN_TS, table_get(counter, COUNTER_TS, row));
        row_set(span, SPAN_DUR, durations[row]);
        row_set(span, SPAN_TRACK_ID, table_get(counter, COUNTER_TRACK_ID, row));
        row_set(span, SPAN_VALUE, table_get(counter, COUNTER_VALUE, row));
    }
    free(durations);
    free(next_ts);
}

/* A track's next value, as the counter is walked backwards. */
struct later_value {
    int64_t cell;
    bool looks_back;
};

static void move_values_back(const struct tracks *tracks)
{
    struct table *counter = &tracks->store->tables[TABLE_COUNTER];
    struct later_value *later = NEW_ARRAY(struct later_value, tracks->keys.count);
    bool any = false;
    for (size_t track = 0; track < tracks->keys.count; track++)
        any |= later[track].looks_back = tracks->keys.items[track].type->looks_back;
    for (uint32_t end = any ? counter->row_count : 0, first; end > 0; end = first) {
        first = (end - 1) / BLOCK_ROWS * BLOCK_ROWS;
        int64_t track_ids[BLOCK_ROWS], values[BLOCK_ROWS];
        table_read(counter, COUNTER_TRACK_ID, first, BLOCK_ROWS, track_ids);
        bool has_moved = false;
        for (size_t i = table_read(counter, COUNTER_VALUE, first, BLOCK_ROWS, values); i-- > 0;) {
            struct later_value *next = &later[track_ids[i]];
            int64_t value = values[i];
            values[i] = next->looks_back ? next->cell : value;
            next->cell = value;
            has_moved |= next->looks_back;
        }
        if (has_moved)
            table_write_block(counter, COUNTER_VALUE, first, values);
    }
    free(later);
}

/* Unless whoever made the track has said better, its dimensions are its owner and its name. */
static void write_dimensions(const struct tracks *tracks)
{
    struct store *store = tracks->store;
    const string_id name = store_intern(store, "name"), owners[] = {[SCOPE_THREAD] = store_intern(store, "utid"),
                                                                    [SCOPE_PROCESS] = store_intern(store, "upid"),
                                                                    [SCOPE_CPU] = store_intern(store, "cpu"),
                                                                    [SCOPE_GPU] = store_intern(store, "ugpu")};
    int64_t *sets = NEW_ARRAY(int64_t, tracks->keys.count);
    table_read(&store->tables[TABLE_TRACK], TRACK_DIMENSION_ARG_SET_ID, 0, tracks->keys.count, sets);
    for (size_t track = 0; track < tracks->keys.count; track++) {
        const struct track_key *key = &tracks->keys.items[track];
        if (sets[track] != CELL_NULL)
            continue;
        if (key->type->scope != SCOPE_GLOBAL)
            args_add(store, &sets[track], owners[key->type->scope], ARG_INT, key->owner);
        if (key->name != STRING_NONE)
            args_add(store, &sets[track], name, ARG_STRING, key->name);
    }
    table_write(&store->tables[TABLE_TRACK], TRACK_DIMENSION_ARG_SET_ID, sets);
    free(sets);
}

void tracks_finish(struct tracks *tracks)
{
    struct store *store = tracks->store;
    table_sort_by_windows(&store->tables[TABLE_COUNTER], COUNTER_TS, store->threads);
    move_values_back(tracks);
    store_derive_later(store, TABLE_COUNTER_SPAN, derive_counter_spans);

    write_dimensions(tracks);

    int64_t *uris = NEW_ARRAY(int64_t, tracks->keys.count);
    for (uint32_t track = 0; track < tracks->keys.count; track++)
        uris[track] = make_uri(store, &tracks->keys.items[track], track);
    table_write(&store->tables[TABLE_TRACK], TRACK_URI, uris);
    free(uris);
}

void tracks_free(struct tracks *tracks)
{
    vector_free(&tracks->keys);
    vector_free(&tracks->slots);
    vector_free(&tracks->counts);
    map_free(&tracks->by_hash);
}
