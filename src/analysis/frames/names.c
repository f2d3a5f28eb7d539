/* The names that mark frames, and one pass over all slices that finds them. */
#include "analysis/frames/finder.h"
#include "analysis/scan.h"

#define KNOWN(name, role)                                                                                              \
    {                                                                                                                  \
        {name, sizeof(name) - 1}, role                                                                                 \
    }

static const struct {
    struct str name;
    enum slice_role role;
} known_names[] = {
    KNOWN("Choreographer#doFrame", ROLE_DO_FRAME),
    KNOWN("DrawFrame", ROLE_DRAW_FRAME),
    KNOWN("DrawFrames", ROLE_DRAW_FRAME),
    KNOWN("commit", ROLE_COMMIT),
    KNOWN("composite", ROLE_COMMIT),
    KNOWN("onMessageInvalidate", ROLE_COMMIT),
    KNOWN("ProfilerStep", ROLE_STEP),
    KNOWN("vkQueuePresentKHR", ROLE_PRESENT),
    KNOWN("QueuePresentKHR", ROLE_PRESENT),
    KNOWN("wsi_common_queue_present", ROLE_PRESENT),
    KNOWN("eglSwapBuffers", ROLE_PRESENT),
    KNOWN("eglSwapBuffersWithDamageKHR", ROLE_PRESENT),
    KNOWN("eglSwapBuffersWithDamageEXT", ROLE_PRESENT),
    KNOWN("eglSwapBuffersWithDamageKHRImpl", ROLE_PRESENT),
    KNOWN("glXSwapBuffers", ROLE_PRESENT),
    KNOWN("SDL_GL_SwapWindow", ROLE_PRESENT),
    KNOWN("queueBuffer", ROLE_QUEUE_BUFFER),
    KNOWN("[Compositor] NewFrame", ROLE_FRAME),
    KNOWN("frame", ROLE_FRAME),
    KNOWN("Frame", ROLE_FRAME),
};

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static struct str skip_any(struct str text, const char *letters)
{
    while (text.size && text.data[0] && strchr(letters, text.data[0]))
        text = str_skip(text, 1);
    return text;
}

/* Such as "12", " #12", ": 12", " (12)", ": 1.5(12)" or " idx=12". */
static bool is_number_suffix(struct str rest)
{
    struct str number = skip_any(rest, " #=:_-(");
    struct str after_label = skip_any(number, "abcdefghijklmnopqrstuvwxyz_");
    if (rest.data[0] == ' ' && str_starts_with(after_label, STR("=")))
        number = str_skip(after_label, 1);
    return number.size && is_digit(number.data[0]) && skip_any(number, "0123456789.() ").size == 0;
}

bool is_numbered(struct str text, struct str name)
{
    if (!str_starts_with(text, name))
        return false;
    if (text.size == name.size)
        return true;
    bool splits_number = name.size && is_digit(name.data[name.size - 1]) && is_digit(text.data[name.size]);
    return !splits_number && is_number_suffix(str_skip(text, name.size));
}

/* Mesa's markers for GPUVis begin so. */
static struct str without_mesa(struct str name)
{
    return str_starts_with(name, STR("mesa:")) ? str_skip(name, STR("mesa:").size) : name;
}

enum slice_role role_of_name(struct str name)
{
    name = without_mesa(name);
    for (size_t i = 0; name.size && i < COUNT_OF(known_names); i++) {
        if (name.data[0] == known_names[i].name.data[0] && is_numbered(name, known_names[i].name))
            return known_names[i].role;
    }
    return ROLE_NONE;
}

struct str known_name(struct str name)
{
    for (size_t i = 0; i < COUNT_OF(known_names); i++) {
        if (is_numbered(without_mesa(name), known_names[i].name))
            return known_names[i].name;
    }
    return name;
}

int64_t trailing_number(struct str name)
{
    size_t at = name.size;
    while (at && is_digit(name.data[at - 1]))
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

static void add_slice(struct frame_finder *finder, enum slice_role role, uint32_t id)
{
    const struct table *slices = store_table(finder->store, TABLE_SLICE);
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

/* ROLE_UNSEEN for a track whose slices go by their names. */
static uint8_t *find_track_roles(struct store *store)
{
    const struct table *tracks = store_table(store, TABLE_TRACK);
    uint8_t *roles = NEW_ARRAY(uint8_t, tracks->row_count);
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        struct str type = store_text(store, table_get(tracks, TRACK_TYPE, track));
        if (str_equal(type, STR("android_expected_frame_timeline")))
            roles[track] = ROLE_EXPECTED;
        else if (str_equal(type, STR("android_actual_frame_timeline")))
            roles[track] = ROLE_ACTUAL;
    }
    return roles;
}

void slices_find(struct frame_finder *finder)
{
    enum { IS_MARKER = 0x80 };
    struct store *store = finder->store;
    struct scan scan = {store_table(store, TABLE_SLICE), 2, {SLICE_NAME, SLICE_TRACK_ID}};
    struct str marker = store_text(store, store->frame_marker);
    uint8_t *track_roles = find_track_roles(store);
    uint8_t *name_roles = NEW_ARRAY(uint8_t, string_pool_count(store->strings));
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            uint8_t *named = &name_roles[cell_string(scan.cells[0][i])];
            if (*named == ROLE_UNSEEN) {
                struct str name = store_text(store, scan.cells[0][i]);
                *named = (uint8_t)(role_of_name(name) | (marker.size && is_numbered(name, marker) ? IS_MARKER : 0));
            }
            enum slice_role role = track_roles[scan.cells[1][i]] ? track_roles[scan.cells[1][i]] : *named & ~IS_MARKER;
            if (role != ROLE_NONE)
                add_slice(finder, role, scan.first + i);
            if (*named & IS_MARKER)
                add_slice(finder, ROLE_MARKER, scan.first + i);
        }
    }
    free(track_roles);
    free(name_roles);
}
