#include "model/ties.h"

#include "model/slice_marks.h"

/* `mark` and `turn_taker` are indexes in the window, which rise as the marks came. */
struct tie {
    int64_t track, dur, rank;
    uint32_t mark, turn_taker;
};

struct beginning {
    int64_t ts;
    slice_handle mark;
    string_id name, category;
};

struct beginnings {
    VECTOR(struct beginning) open;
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

static void rank_pair(int64_t *ranks, const struct beginning *end, struct beginnings *track)
{
    for (size_t above = 0; above < min_u64(track->open.count, MAX_END_SEARCH); above++) {
        struct beginning *beginning = vector_last(&track->open) - above;
        if (!end_fits(end->name, end->category, beginning->name, beginning->category))
            continue;
        int64_t dur = end->ts - beginning->ts;
        ranks[beginning->mark] = rank_of(dur);
        if (dur == 0)
            ranks[end->mark] = rank_of(dur);
        memmove(beginning, beginning + 1, above * sizeof(*beginning));
        track->open.count--;
        return;
    }
}

static void rank_mark(struct pair_ranking *ranking, uint32_t at)
{
    const struct window_rows *marks = &ranking->marks;
    struct beginning mark = {window_column(marks, MARK_TS)[at], marks->ids.items[at],
                             (string_id)window_column(marks, MARK_NAME)[at],
                             (string_id)window_column(marks, MARK_CATEGORY)[at]};
    int64_t dur = window_column(marks, MARK_DUR)[at];
    struct beginnings *track = vector_at(&ranking->tracks, window_column(marks, MARK_TRACK)[at]);
    ranking->ranks[mark.mark] = rank_of(dur);
    if (dur == DUR_BEGIN)
        vector_push(&track->open, mark);
    else if (dur == DUR_CUT)
        track->open.count = 0;
    else if (dur == DUR_END)
        rank_pair(ranking->ranks, &mark, track);
}

/* Earlier beginnings do not matter: an end reaches them only past all that are later. */
void pair_ranking_make(struct pair_ranking *ranking, const struct table_windows *windows, size_t first_window)
{
    ranking->ranks = NEW_ARRAY(int64_t, windows->table->row_count);
    for (size_t window = first_window; window < windows->count; window++) {
        table_window_load(windows, window, MARK_CATEGORY + 1, &ranking->marks);
        for (size_t i = 0; i < ranking->marks.ids.count; i++)
            rank_mark(ranking, ranking->marks.order[i]);
    }
}

void pair_ranking_free(struct pair_ranking *ranking)
{
    vector_each(track, &ranking->tracks)
        vector_free(&track->open);
    vector_free(&ranking->tracks);
    window_rows_free(&ranking->marks);
    free(ranking->ranks);
}

struct settling {
    struct ties *ties;
    const struct window_rows *marks;
    const int64_t *paired_ranks;
};

/* Whole slices are usually written when they end, so of two that begin together, the inner one comes first. */
static bool settle_track(const struct settling *settling, struct tie *tied, size_t count)
{
    struct ties *ties = settling->ties;
    bool has_whole = false, has_begin = false;
    for (size_t i = 0; i < count; i++) {
        has_whole |= tied[i].dur > 0;
        has_begin |= tied[i].dur == DUR_BEGIN;
    }
    if (has_whole && has_begin && !settling->paired_ranks)
        return false;
    ties->by_rank.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (has_whole && has_begin)
            tied[i].rank = settling->paired_ranks[settling->marks->ids.items[tied[i].mark]];
        vector_push(&ties->by_rank, tied[i]);
    }
    if (has_whole)
        vector_sort(&ties->by_rank, compare_by_rank);
    for (size_t i = 0; i < count; i++)
        tied[i].turn_taker = ties->by_rank.items[i].mark;
    return true;
}

static bool are_in_order(const int64_t *durations, const uint32_t *order, size_t count)
{
    bool in_order = true, has_begin = false, has_whole = false;
    for (size_t i = 0; i < count; i++) {
        int64_t dur = durations[order[i]];
        has_begin |= dur == DUR_BEGIN;
        has_whole |= dur > 0;
        in_order &= i == 0 || rank_of(durations[order[i - 1]]) <= rank_of(dur);
    }
    return !has_whole || (in_order && !has_begin);
}

static bool settle_time(const struct settling *settling, uint32_t *order, size_t count)
{
    struct ties *ties = settling->ties;
    const int64_t *tracks = window_column(settling->marks, MARK_TRACK);
    const int64_t *durations = window_column(settling->marks, MARK_DUR);
    if (are_in_order(durations, order, count))
        return true;
    ties->tied.count = 0;
    for (size_t i = 0; i < count; i++)
        vector_push(&ties->tied, {tracks[order[i]], durations[order[i]], rank_of(durations[order[i]]), order[i]});
    vector_sort(&ties->tied, compare_by_track);
    struct tie *tied = ties->tied.items;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && tied[end].track == tied[first].track)
            end++;
        if (!settle_track(settling, tied + first, end - first))
            return false;
    }
    vector_sort(&ties->tied, compare_by_mark);
    for (size_t i = 0; i < count; i++)
        order[i] = tied[i].turn_taker;
    return true;
}

bool ties_settle(struct ties *ties, struct window_rows *marks, const int64_t *paired_ranks)
{
    const struct settling settling = {ties, marks, paired_ranks};
    const int64_t *times = window_column(marks, MARK_TS);
    uint32_t *order = marks->order;
    for (size_t first = 0, end = 1, count = marks->ids.count; end < count; first = end++) {
        while (end < count && times[order[end]] == times[order[first]])
            end++;
        if (end - first > 1 && !settle_time(&settling, order + first, end - first))
            return false;
    }
    return true;
}

void ties_free(struct ties *ties)
{
    vector_free(&ties->tied);
    vector_free(&ties->by_rank);
}
