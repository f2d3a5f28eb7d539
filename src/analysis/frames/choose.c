/* Keeps a process's frames from being counted twice, from two sources. */
#include "analysis/frames/finder.h"
#include "base/cleanup.h"
#include "base/sort.h"

struct extent {
    int64_t ts, end_ts;
    size_t count;
};

struct series {
    struct extent extent;
    struct frame_owner owner;
    enum frame_rank rank;
    bool is_kept;
};

struct choice {
    struct frame_finder *finder;
    VECTOR(struct series) series;
    VECTOR(struct extent) claims; /* the frames kept so far of a process, or of a thread */
    struct map claim_by_key;
    int64_t *starts; /* by frame */
    uint32_t *order;
};

enum claim_kind { BY_PROCESS, BY_THREAD, BY_USER };

static void widen(struct extent *extent, int64_t ts, int64_t end_ts)
{
    extent->ts = extent->count ? min_i64(extent->ts, ts) : ts;
    extent->end_ts = max_i64(extent->count ? extent->end_ts : ts, max_i64(ts, end_ts));
    extent->count++;
}

static void find_series(struct choice *choice)
{
    struct map by_key = {0};
    vector_each(frame, &choice->finder->frames) {
        uint64_t owner = (uint64_t)owner_key(frame->owner), kind = (uint64_t)frame->name << 8 | frame->rank;
        frame->series = map_get(&by_key, owner, kind);
        if (frame->series == MAP_MISSING) {
            frame->series = (uint32_t)choice->series.count;
            map_put(&by_key, owner, kind, frame->series);
            vector_push(&choice->series, {.owner = frame->owner, .rank = frame->rank});
        }
        widen(&choice->series.items[frame->series].extent, frame->ts, frame->end_ts);
    }
    map_free(&by_key);
}

static void claim(struct choice *choice, enum claim_kind kind, int64_t key, const struct found_frame *frame)
{
    if (key == CELL_NULL)
        return;
    uint32_t at = map_get(&choice->claim_by_key, (uint64_t)key, kind);
    if (at == MAP_MISSING) {
        at = (uint32_t)choice->claims.count;
        map_put(&choice->claim_by_key, (uint64_t)key, kind, at);
    }
    widen(vector_at(&choice->claims, at), frame->ts, frame->end_ts);
}

/* How many frames better sources gave, unless those are all from another time. */
static size_t rivals(const struct choice *choice, enum claim_kind kind, int64_t key, const struct series *series)
{
    uint32_t at = map_get(&choice->claim_by_key, (uint64_t)key, kind);
    if (at >= choice->claims.count)
        return 0;
    const struct extent *claimed = &choice->claims.items[at];
    return claimed->ts <= series->extent.end_ts && series->extent.ts <= claimed->end_ts ? claimed->count : 0;
}

/* A game's few frames of user interface must not hide the many that another of its threads presents. */
static bool is_new(const struct choice *choice, const struct series *series)
{
    int64_t process = owner_key(series->owner);
    if (series->rank == RANK_FLIP)
        return true;
    return !rivals(choice, BY_USER, process, series) && !rivals(choice, BY_THREAD, series->owner.utid, series) &&
           2 * rivals(choice, BY_PROCESS, process, series) < series->extent.count;
}

static void choose_rank(struct choice *choice, enum frame_rank rank)
{
    vector_each(series, &choice->series) {
        if (series->rank == rank)
            series->is_kept = is_new(choice, series);
    }
    vector_each(frame, &choice->finder->frames) {
        if (frame->rank != rank || !choice->series.items[frame->series].is_kept)
            continue;
        claim(choice, rank == RANK_MARKER ? BY_USER : BY_PROCESS, owner_key(frame->owner), frame);
        claim(choice, BY_THREAD, frame->owner.utid, frame);
        claim(choice, BY_THREAD, frame->render_utid, frame);
    }
}

static void keep_in_order(struct choice *choice)
{
    struct frame_finder *finder = choice->finder;
    size_t count = finder->frames.count;
    int64_t *starts = choice->starts = NEW_ARRAY(int64_t, count);
    for (size_t i = 0; i < count; i++)
        starts[i] = finder->frames.items[i].ts;
    const uint32_t *order = choice->order = sort_indexes(starts, count);
    struct found_frame *found = finder->frames.items, *kept = NEW_ARRAY(struct found_frame, count);
    finder->frames.items = kept;
    finder->frames.capacity = count;
    finder->frames.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (choice->series.items[found[order[i]].series].is_kept)
            kept[finder->frames.count++] = found[order[i]];
    }
    free(found);
}

static void choose(void *context)
{
    struct choice *choice = context;
    find_series(choice);
    for (int rank = 0; rank < RANK_COUNT; rank++)
        choose_rank(choice, rank);
    keep_in_order(choice);
}

static void release(void *context)
{
    struct choice *choice = context;
    vector_free(&choice->series);
    vector_free(&choice->claims);
    map_free(&choice->claim_by_key);
    free(choice->starts);
    free(choice->order);
}

void frames_choose(struct frame_finder *finder)
{
    if (finder->frames.count)
        with_cleanup(choose, release, &(struct choice){finder});
}
