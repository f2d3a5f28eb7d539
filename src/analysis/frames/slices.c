/* One pass over all slices, which finds those that tell of frames. */
#include <ctype.h>

#include "analysis/frames/finder.h"
#include "analysis/scan.h"

int64_t trailing_number(struct str name)
{
    size_t at = name.size;
    while (at && isdigit((unsigned char)name.data[at - 1]))
        at--;
    int64_t number;
    return at < name.size && str_to_int(str_skip(name, at), &number) ? number : CELL_NULL;
}

static struct frame_owner owner_of_track(struct frame_finder *finder, uint32_t track)
{
    const struct table *tracks = store_table(finder->store, TABLE_TRACK);
    int64_t utid = table_get(tracks, TRACK_UTID, track), machine = table_get(tracks, TRACK_MACHINE_ID, track);
    if (utid != CELL_NULL)
        return owner_of_thread(finder, utid);
    return (struct frame_owner){max_i64(machine, 0), table_get(tracks, TRACK_UPID, track), CELL_NULL};
}

/* Many programs call something else "Frame", but they do not number it. */
static bool is_other_frame(struct store *store, const struct table *slices, uint32_t id)
{
    return trailing_number(store_text(store, table_get(slices, SLICE_NAME, id))) == CELL_NULL &&
           !str_equal(store_text(store, table_get(slices, SLICE_CATEGORY, id)), STR("gpuvis"));
}

static void add_slice(struct frame_finder *finder, enum slice_role role, uint32_t id)
{
    const struct table *slices = store_table(finder->store, TABLE_SLICE);
    if (role == ROLE_FRAME && is_other_frame(finder->store, slices, id))
        return;
    struct found_slice slice = {owner_of_track(finder, (uint32_t)table_get(slices, SLICE_TRACK_ID, id)),
                                table_get(slices, SLICE_TS, id), .id = id,
                                .name = cell_string(table_get(slices, SLICE_NAME, id))};
    int64_t dur = table_get(slices, SLICE_DUR, id);
    if (dur < 0 || __builtin_add_overflow(slice.ts, dur, &slice.end_ts))
        slice.end_ts = CELL_NULL;

    /* PyTorch repeats each annotation on the GPU's streams. */
    if (!str_equal(store_text(finder->store, table_get(slices, SLICE_CATEGORY, id)), STR("gpu_user_annotation")))
        vector_push(&finder->slices[role], slice);
}

/* ROLE_UNSEEN for a track whose slices go by their names, or NULL if all do. */
static uint8_t *find_track_roles(struct store *store)
{
    const struct table *tracks = store_table(store, TABLE_TRACK);
    uint8_t *roles = NULL;
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        struct str type = store_text(store, table_get(tracks, TRACK_TYPE, track));
        bool is_expected = str_equal(type, STR("android_expected_frame_timeline"));
        if (!is_expected && !str_equal(type, STR("android_actual_frame_timeline")))
            continue;
        roles = roles ? roles : NEW_ARRAY(uint8_t, tracks->row_count);
        roles[track] = is_expected ? ROLE_EXPECTED : ROLE_ACTUAL;
    }
    return roles;
}

static void find_by_track(struct frame_finder *finder, const uint8_t *track_roles)
{
    const struct table *slices = store_table(finder->store, TABLE_SLICE);
    for (uint32_t first = 0, rows[BLOCK_ROWS] = {0}; first < slices->row_count; first += BLOCK_ROWS) {
        uint32_t count = find_rows_unless(slices, SLICE_TRACK_ID, first, track_roles, ROLE_UNSEEN, rows);
        for (uint32_t i = 0; i < count; i++)
            add_slice(finder, track_roles[table_get(slices, SLICE_TRACK_ID, rows[i])], rows[i]);
    }
}

static void find_by_name(struct frame_finder *finder, const uint8_t *track_roles)
{
    enum { IS_MARKER = 0x80 };
    struct store *store = finder->store;
    const struct table *slices = store_table(store, TABLE_SLICE);
    struct str marker = store_text(store, store->frame_marker);
    uint8_t *name_roles = NEW_ARRAY(uint8_t, string_pool_count(store->strings));
    for (uint32_t first = 0, rows[BLOCK_ROWS] = {0}; first < slices->row_count; first += BLOCK_ROWS) {
        uint32_t count = find_rows_unless(slices, SLICE_NAME, first, name_roles, ROLE_NONE, rows);
        for (uint32_t i = 0; i < count; i++) {
            string_id id = cell_string(table_get(slices, SLICE_NAME, rows[i]));
            if (name_roles[id] == ROLE_UNSEEN) {
                struct str name = store_text(store, id);
                name_roles[id] =
                    (uint8_t)(role_of_name(name) | (marker.size && is_numbered(name, marker) ? IS_MARKER : 0));
            }
            enum slice_role role = name_roles[id] & ~IS_MARKER;
            if (role != ROLE_NONE && !(track_roles && track_roles[table_get(slices, SLICE_TRACK_ID, rows[i])]))
                add_slice(finder, role, rows[i]);
            if (name_roles[id] & IS_MARKER)
                add_slice(finder, ROLE_MARKER, rows[i]);
        }
    }
    free(name_roles);
}

void slices_find(struct frame_finder *finder)
{
    uint8_t *track_roles = find_track_roles(finder->store);
    if (track_roles)
        find_by_track(finder, track_roles);
    find_by_name(finder, track_roles);
    free(track_roles);
}
