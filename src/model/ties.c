#include "model/ties.h"

#include "model/slice_marks.h"

struct beginnings {
    VECTOR(slice_handle) open;
};

static int compare_by_track(const void *left, const void *right)
{
    const struct tie *a = left, *b = right;
    return a->track != b->track ? COMPARE(a->track, b->track) : COMPARE(a->mark, b->mark);
}

static int compare_by_rank(const void *left, const void *right)
{
    const struct tie *a = left, *b = right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->mark, b->mark);
}

static int compare_by_mark(const void *left, const void *right)
{
    return COMPARE(((const struct tie *)left)->mark, ((const struct tie *)right)->mark);
}

/* Beginnings and ends stay as they came; whole slices follow, outermost first; then instants, then searches. */
static int64_t rank_of(int64_t dur)
{
    return dur >= 0 ? -dur : dur == DUR_FIND_ENCLOSING ? 1 : INT64_MIN;
}

static void rank_pair(struct ties *ties, slice_handle end, struct beginnings *track)
{
    const struct table *marks = ties->marks;
    int64_t name = table_get(marks, MARK_NAME, end), category = table_get(marks, MARK_CATEGORY, end);
    for (size_t above = 0; above < min_u64(track->open.count, MAX_END_SEARCH); above++) {
        slice_handle *beginning = vector_last(&track->open) - above;
        if (!mark_may_end(marks, *beginning, name, category))
            continue;
        int64_t dur = table_get(marks, MARK_TS, end) - table_get(marks, MARK_TS, *beginning);
        ties->paired_ranks[*beginning] = rank_of(dur);
        if (dur == 0)
            ties->paired_ranks[end] = rank_of(dur);
        memmove(beginning, beginning + 1, above * sizeof(*beginning));
        track->open.count--;
        return;
    }
}

/*
 * Where a beginning ties with a whole slice, only its end tells which of them is the outer one. Few traces have such
 * ties, so this pass, which ranks each beginning as if it were a whole slice, waits for the first.
 */
static void rank_pairs(struct ties *ties)
{
    ties->paired_ranks = NEW_ARRAY(int64_t, ties->marks->row_count);
    struct beginnings *tracks = NEW_ARRAY(struct beginnings, ties->track_count);
    for (uint32_t at = 0; at < ties->marks->row_count; at++) {
        slice_handle mark = ties->order ? ties->order[at] : at;
        int64_t dur = table_get(ties->marks, MARK_DUR, mark);
        struct beginnings *track = &tracks[table_get(ties->marks, MARK_TRACK, mark)];
        ties->paired_ranks[mark] = rank_of(dur);
        if (dur == DUR_BEGIN)
            vector_push(&track->open, mark);
        else if (dur == DUR_CUT)
            track->open.count = 0;
        else if (dur == DUR_END)
            rank_pair(ties, mark, track);
    }
    for (uint32_t track = 0; track < ties->track_count; track++)
        vector_free(&tracks[track].open);
    free(tracks);
}

/* Whole slices are usually written when they end, so of two that begin together, the inner one comes first. */
static void settle_track(struct ties *ties, struct tie *tied, size_t count)
{
    bool has_whole = false, has_begin = false;
    for (size_t i = 0; i < count; i++) {
        has_whole |= tied[i].dur > 0;
        has_begin |= tied[i].dur == DUR_BEGIN;
    }
    if (has_whole && has_begin && !ties->paired_ranks)
        rank_pairs(ties);
    ties->by_rank.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (has_whole && has_begin)
            tied[i].rank = ties->paired_ranks[tied[i].mark];
        vector_push(&ties->by_rank, tied[i]);
    }
    if (has_whole)
        vector_sort(&ties->by_rank, compare_by_rank);
    for (size_t i = 0; i < count; i++)
        tied[i].turn_taker = ties->by_rank.items[i].mark;
}

void ties_settle(struct ties *ties)
{
    struct tie *tied = ties->tied.items;
    size_t count = ties->tied.count;
    bool in_order = true, has_begin = false;
    for (size_t i = 0; i < count; i++) {
        tied[i].track = table_get(ties->marks, MARK_TRACK, tied[i].mark);
        tied[i].dur = table_get(ties->marks, MARK_DUR, tied[i].mark);
        tied[i].rank = rank_of(tied[i].dur);
        has_begin |= tied[i].dur == DUR_BEGIN;
        in_order &= (i == 0 || tied[i - 1].rank <= tied[i].rank) && !(has_begin && tied[i].dur > 0);
    }
    if (in_order)
        return;
    vector_sort(&ties->tied, compare_by_track);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && tied[end].track == tied[first].track)
            end++;
        settle_track(ties, tied + first, end - first);
    }
    vector_sort(&ties->tied, compare_by_mark);
    for (size_t i = 0; i < count; i++)
        tied[i].mark = tied[i].turn_taker;
}

void ties_free(struct ties *ties)
{
    vector_free(&ties->tied);
    vector_free(&ties->by_rank);
    free(ties->paired_ranks);
}
