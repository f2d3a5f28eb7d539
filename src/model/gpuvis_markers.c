/*
 *   name (begin_ctx=N)   (end_ctx=N)     a slice; N pairs them within the thread, and either may bear the name
 *   name (begin_gctx=N)  (end_gctx=N)    the same across threads
 *   name (duration=MS)   (lduration=NS)  a whole slice, which ends at the marker if the length is negative
 *   ... (offset=NS)                      moves the marker
 */
#include "model/gpuvis_markers.h"

#include "model/thread_slices.h"

/* Far above any real length, and far enough below TS_MAX for sums. */
#define MAX_NS 1e17

enum key { BEGIN_CTX, END_CTX, BEGIN_GCTX, END_GCTX, DURATION, LDURATION, OFFSET, KEY_COUNT };
static const char *const key_names[KEY_COUNT] = {"begin_ctx", "end_ctx",   "begin_gctx", "end_gctx",
                                                 "duration",  "lduration", "offset"};

struct marker {
    struct str name;
    enum key kind; /* KEY_COUNT for none */
    double value, offset;
};

static enum key find_key(struct str word)
{
    int key = 0;
    while (key < KEY_COUNT && !str_equal(word, str_from(key_names[key])))
        key++;
    return key;
}

static bool read_number(struct str text, double *value)
{
    size_t size = 0;
    while (size < text.size && text.data[size] && strchr("-.0123456789", text.data[size]))
        size++;
    return str_to_real((struct str){text.data, size}, value) && fabs(*value) < MAX_NS;
}

/* The name is what stands before the first key. */
static struct marker parse(struct str text)
{
    struct marker marker = {text, KEY_COUNT};
    for (struct str rest = text; rest.size;) {
        struct str word = str_split(&rest, ' ');
        size_t start = (size_t)(word.data - text.data);
        word = str_skip(word, str_starts_with(word, STR("(")));
        enum key key = find_key(str_split(&word, '='));
        double value;
        if (key == KEY_COUNT || !read_number(word, &value))
            continue;
        marker.name.size = min_u64(marker.name.size, start ? start - 1 : 0);
        if (key == OFFSET) {
            marker.offset = value;
        } else if (marker.kind == KEY_COUNT) {
            marker.kind = key;
            marker.value = value;
        }
    }
    return marker;
}

static void add_slice(struct machine *machine, const struct gpuvis_beginning *from, int64_t end_ts)
{
    struct slice_mark mark = {min_i64(from->ts, end_ts), from->track, from->name,
                              string_cache_intern(machine->names, STR("gpuvis"))};
    end_ts = max_i64(from->ts, end_ts);
    if (mark.ts >= -TS_MAX && end_ts <= TS_MAX)
        slices_add(machine->slices, &mark, end_ts - mark.ts);
}

static void pair_context(struct gpuvis_markers *markers, struct machine *machine, const struct marker *marker,
                         uint32_t utid, struct gpuvis_beginning here)
{
    uint64_t scope = marker->kind == BEGIN_CTX || marker->kind == END_CTX ? utid : UINT64_MAX;
    uint64_t context = (uint64_t)(int64_t)marker->value;
    if (marker->kind == BEGIN_CTX || marker->kind == BEGIN_GCTX) {
        map_put(&markers->by_context, scope, context, (uint32_t)markers->beginnings.count);
        vector_push(&markers->beginnings, here);
        return;
    }
    uint32_t at = map_remove(&markers->by_context, scope, context);
    if (at == MAP_MISSING || markers->beginnings.items[at].file != here.file) {
        problems_add(machine->problems, PROBLEM_END_WITHOUT_BEGIN, 1, here.ts);
        return;
    }
    struct gpuvis_beginning from = markers->beginnings.items[at];
    if (from.name == STRING_NONE)
        from.name = here.name;
    add_slice(machine, &from, here.ts);
    if (markers->by_context.count == 0)
        markers->beginnings.count = 0;
}

void gpuvis_take_marker(struct gpuvis_markers *markers, struct machine *machine, const struct kernel_event *event,
                        struct str text)
{
    if (text.size == 0 || !memchr(text.data, '=', text.size))
        return;
    struct marker marker = parse(text);
    if (marker.kind == KEY_COUNT)
        return;
    struct gpuvis_beginning here = {event->ts + (int64_t)marker.offset,
                                    thread_slices_track(machine->thread_slices, event->utid), machine->file,
                                    marker.name.size ? string_cache_intern(machine->names, marker.name) : STRING_NONE};
    double ns = marker.kind == DURATION ? marker.value * 1e6 : marker.value;
    if (marker.kind != DURATION && marker.kind != LDURATION)
        pair_context(markers, machine, &marker, event->utid, here);
    else if (fabs(ns) < MAX_NS)
        add_slice(machine, &here, here.ts + llround(ns));
}

void gpuvis_markers_free(struct gpuvis_markers *markers)
{
    vector_free(&markers->beginnings);
    map_free(&markers->by_context);
}
