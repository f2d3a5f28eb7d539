/* A display's frames, from one page flip to the next. Each is due at the first vblank after it began. */
#include "analysis/frames/flips.h"

#include <inttypes.h>
#include <stdio.h>

struct vblank {
    int64_t machine, crtc, ts;
    uint32_t seq;
};

struct displays {
    struct frame_finder *finder;
    VECTOR(struct vblank) vblanks; /* by CRTC, then time */
};

static int compare_vblanks(const void *left, const void *right)
{
    const struct vblank *a = left, *b = right;
    if (a->machine != b->machine)
        return COMPARE(a->machine, b->machine);
    if (a->crtc != b->crtc)
        return COMPARE(a->crtc, b->crtc);
    return a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(a->seq, b->seq);
}

static void read_vblanks(struct displays *displays)
{
    const struct table *table = store_table(displays->finder->store, TABLE_VBLANK);
    for (uint32_t row = 0; row < table->row_count; row++)
        vector_push(&displays->vblanks,
                    {table_get(table, VBLANK_MACHINE_ID, row), table_get(table, VBLANK_CRTC, row),
                     table_get(table, VBLANK_TS, row), (uint32_t)table_get(table, VBLANK_SEQ, row)});
    vector_sort(&displays->vblanks, compare_vblanks);
}

/* The place of the first vblank that is not before the flip. */
static size_t place_of(const struct displays *displays, const struct flip *flip)
{
    struct vblank wanted = {flip->machine, flip->crtc, flip->ts};
    size_t low = 0, high = displays->vblanks.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_vblanks(&displays->vblanks.items[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* NULL unless there is one at that place, on the flip's CRTC. */
static const struct vblank *vblank_at(const struct displays *displays, const struct flip *flip, size_t place)
{
    const struct vblank *found = place < displays->vblanks.count ? &displays->vblanks.items[place] : NULL;
    return found && found->machine == flip->machine && found->crtc == flip->crtc ? found : NULL;
}

/* An armed flip takes effect at the next vblank. A finished one is logged within that vblank's interrupt. */
static void find_own_vblank(const struct displays *displays, struct flip *flip)
{
    enum { SAME_INTERRUPT_NS = 1000000, SLOWEST_REFRESH_NS = 50000000 };
    size_t place = place_of(displays, flip);
    const struct vblank *before = vblank_at(displays, flip, place - 1), *after = vblank_at(displays, flip, place);
    uint64_t until = after ? (uint64_t)after->ts - (uint64_t)flip->ts : UINT64_MAX;
    if (flip->kind == FLIP_ARMED && until < SLOWEST_REFRESH_NS) {
        flip->ts = after->ts;
        flip->seq = after->seq;
    } else if (flip->kind == FLIP_COMPLETE && until < SAME_INTERRUPT_NS) {
        flip->seq = after->seq;
    } else if (flip->kind == FLIP_COMPLETE && before && (uint64_t)flip->ts - (uint64_t)before->ts < SAME_INTERRUPT_NS) {
        flip->seq = before->seq;
    }
}

/* Vblanks stop while the display is idle, so only an unbroken run of them shows a miss. */
static void judge(const struct displays *displays, struct found_frame *frame, const struct flip *from,
                  const struct flip *to)
{
    if (from->seq == CELL_NULL || to->seq == CELL_NULL)
        return;
    size_t place = place_of(displays, from);
    const struct vblank *due = vblank_at(displays, from, place);
    if (due && due->seq == from->seq)
        due = vblank_at(displays, from, ++place);
    uint32_t refreshes = (uint32_t)to->seq - (uint32_t)from->seq;
    if (!due || due->seq != (uint32_t)from->seq + 1)
        return;
    const struct vblank *last_passed = refreshes > 1 ? vblank_at(displays, from, place + refreshes - 2) : NULL;
    if (refreshes > 1 && (!last_passed || last_passed->seq != (uint32_t)to->seq - 1 || last_passed->ts >= to->ts))
        return;
    frame->missed = refreshes > 1;
    frame->deadline_ts = refreshes > 1 ? due->ts : max_i64(due->ts, to->ts);
}

static string_id name_display(struct store *store, const struct flip *flip)
{
    char name[64];
    int size = snprintf(name, sizeof(name), "crtc %" PRId64, flip->crtc);
    if (flip->client > 1)
        snprintf(name + size, sizeof(name) - (size_t)size, " (client %" PRIu32 ")", flip->client);
    return store_intern(store, name);
}

static void add_frame(const struct displays *displays, const struct flip *from, const struct flip *to)
{
    struct frame_finder *finder = displays->finder;
    if (to->ts <= from->ts || breaks_between(finder, to->machine, from->ts, to->ts))
        return;
    struct found_frame *frame =
        frame_add(finder, RANK_FLIP, (struct frame_owner){to->machine, CELL_NULL, CELL_NULL}, from->ts, to->ts);
    frame->name = name_display(finder->store, to);
    frame->is_display = true;
    judge(displays, frame, from, to);
}

void flips_find_frames(struct frame_finder *finder)
{
    struct flips flips = {0};
    struct displays displays = {finder};
    struct map latest = {0};
    flips_read(finder, &flips);
    if (flips.list.count)
        read_vblanks(&displays);
    for (uint32_t i = 0; i < flips.list.count; i++) {
        struct flip *flip = &flips.list.items[i];
        if (flip->kind != FLIP_DELIVERED)
            find_own_vblank(&displays, flip);
        uint64_t series = (uint64_t)flip->crtc << 32 | flip->client;
        uint32_t before = map_get(&latest, (uint64_t)flip->machine, series);
        if (before != MAP_MISSING && flip->seq != CELL_NULL && flip->seq == flips.list.items[before].seq)
            continue;
        if (before != MAP_MISSING)
            add_frame(&displays, &flips.list.items[before], flip);
        map_put(&latest, (uint64_t)flip->machine, series, i);
    }
    map_free(&latest);
    vector_free(&displays.vblanks);
    vector_free(&flips.list);
}
