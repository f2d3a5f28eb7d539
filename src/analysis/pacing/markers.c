/* Finds what a program logs in nearly every frame: plain writes to trace_marker, and instants on its threads. */
#include <ctype.h>
#include <strings.h>

#include "analysis/pacing/pacer.h"
#include "analysis/scan.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "store/args.h"

/* A marker's text is decoded from its file on demand, so the search ends with the interval that passes a budget. */
enum { MAX_DECODED = 20000, MAX_ROWS = 2000000, MAX_TEXT = 160, MIN_INTERVALS = 3, RECURRING_PERCENT = 90 };

/* The gravest first. Each counts at the start of a word. */
static const char *const alarms[] = {"timed out", "timeout", "miss",     "drop",      "fail",    "error", "stall",
                                     "late ",     "overrun", "underrun", "reproject", "discard", "skip",  "jank"};

struct candidate {
    struct recurring_marker marker;
    size_t last_interval, alarm;
};

struct search {
    const struct pacer *pacer;
    int64_t machine;
    uint32_t owner;
    const stretch_list *intervals;
    marker_list *markers;
    size_t interval, decoded, rows; /* `interval` counts from 1 */
    size_t most_intervals;          /* of any candidate */
    struct arg_reader reader;
    struct map index_of;
    VECTOR(struct candidate) candidates;
    struct verdict {
        int64_t utid;
        bool is_known, is_wanted;
    } verdicts[512]; /* on recent threads */
};

static bool is_digit_at(struct str text, size_t at)
{
    return at < text.size && isdigit((unsigned char)text.data[at]);
}

/* Writes each number, with its sign, fraction or hexadecimal digits, as '#'. Returns the length. */
static size_t mask_numbers(struct str text, char *masked)
{
    size_t size = 0;
    for (size_t at = 0; at < text.size && size < MAX_TEXT;) {
        bool is_sign = text.data[at] == '-' && is_digit_at(text, at + 1) && (size == 0 || masked[size - 1] != '#');
        if (!is_sign && !is_digit_at(text, at)) {
            masked[size++] = text.data[at++];
            continue;
        }
        bool is_hex = str_starts_with(str_skip(text, at), STR("0x"));
        at += is_hex ? 2 : 1;
        while (at < text.size && (is_digit_at(text, at) || (is_hex && isxdigit((unsigned char)text.data[at])) ||
                                  (text.data[at] == '.' && is_digit_at(text, at + 1))))
            at++;
        masked[size++] = '#';
    }
    while (size && (isspace((unsigned char)masked[size - 1]) || masked[size - 1] == '\0'))
        size--;
    return size;
}

static size_t alarm_of(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(alarms); i++) {
        for (const char *found = text; (found = strcasestr(found, alarms[i])); found++) {
            if (found == text || !isalpha((unsigned char)found[-1]))
                return i;
        }
    }
    return COUNT_OF(alarms);
}

static void count_marker(struct search *search, struct str text)
{
    char masked[MAX_TEXT];
    size_t size = mask_numbers(text, masked);
    if (size == 0)
        return;
    struct string_pool *strings = search->pacer->store->strings;
    string_id id = string_pool_intern(strings, (struct str){masked, size});
    uint32_t index = map_get(&search->index_of, id, 0);
    if (index == MAP_MISSING) {
        index = (uint32_t)search->candidates.count;
        map_put(&search->index_of, id, 0, index);
        vector_push(&search->candidates, (struct candidate){{string_pool_get(strings, id).data}});
    }
    struct candidate *candidate = vector_at(&search->candidates, index);
    candidate->marker.intervals += candidate->last_interval != search->interval;
    candidate->last_interval = search->interval;
    search->most_intervals = max_u64(search->most_intervals, (size_t)candidate->marker.intervals);
}

static bool is_of_owner(const struct search *search, int64_t utid)
{
    const struct owners *owners = search->pacer->owners;
    if (!is_row_of(owners->threads, utid) ||
        table_get(owners->threads, THREAD_MACHINE_ID, (uint32_t)utid) != search->machine)
        return false;
    uint32_t owner = owners_find(owners, UNKNOWN, utid);
    return search->owner == NO_OWNER ? owners_include(owners, owner) : owner == search->owner;
}

static bool is_wanted(struct search *search, int64_t utid)
{
    struct verdict *verdict = &search->verdicts[(uint64_t)utid % COUNT_OF(search->verdicts)];
    if (unlikely(!verdict->is_known || verdict->utid != utid))
        *verdict = (struct verdict){utid, true, is_of_owner(search, utid)};
    return verdict->is_wanted;
}

static bool visit_print(void *context, const struct arg *arg)
{
    if (arg->type != ARG_STRING || !str_equal(arg->key, STR("buf")))
        return true;
    count_marker(context, arg->text);
    return false;
}

/* atrace's markers have become slices and counters. */
static void search_prints(struct search *search, struct stretch interval)
{
    const struct table *events = store_table(search->pacer->store, TABLE_FTRACE_EVENT);
    const struct table *plain = store_table(search->pacer->store, TABLE_PLAIN_MARKER);
    uint32_t first = table_lower_bound(events, FTRACE_TS, interval.start);
    uint32_t end = table_lower_bound(events, FTRACE_TS, interval.end);
    search->rows += max_u64(end, first) - first;
    for (uint32_t row = table_lower_bound(plain, PLAIN_MARKER_EVENT_ID, first); row < plain->row_count; row++) {
        uint32_t event = (uint32_t)table_get(plain, PLAIN_MARKER_EVENT_ID, row);
        if (event >= end)
            return;
        if (!is_wanted(search, table_get(events, FTRACE_UTID, event)))
            continue;
        if (search->decoded++ == (size_t)2 * MAX_DECODED)
            return;
        args_visit(&search->reader, table_get(events, FTRACE_ARG_SET_ID, event),
                   (struct arg_visitor){visit_print, search, STR("buf")});
    }
}

static void search_instants(struct search *search, struct stretch interval)
{
    struct store *store = search->pacer->store;
    const struct table *slices = store_table(store, TABLE_SLICE), *tracks = store_table(store, TABLE_TRACK);
    uint32_t end = table_lower_bound(slices, SLICE_TS, interval.end);
    for (uint32_t first = table_lower_bound(slices, SLICE_TS, interval.start); first < end; first += BLOCK_ROWS) {
        uint32_t rows[BLOCK_ROWS], count = find_rows(slices, SLICE_DUR, first, end, 0, rows);
        search->rows += min_u64(end - first, BLOCK_ROWS);
        for (uint32_t i = 0; i < count; i++) {
            if (is_wanted(search, table_get(tracks, TRACK_UTID, (uint32_t)table_get(slices, SLICE_TRACK_ID, rows[i]))))
                count_marker(search, store_text(store, table_get(slices, SLICE_NAME, rows[i])));
        }
    }
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->alarm != b->alarm)
        return COMPARE(a->alarm, b->alarm);
    if (a->marker.intervals != b->marker.intervals)
        return COMPARE(b->marker.intervals, a->marker.intervals);
    return strcmp(a->marker.text, b->marker.text);
}

/* False at the end of a budget, or once every marker has missed too many of the `count` intervals. */
static bool is_worth_going_on(const struct search *search, size_t count)
{
    return search->interval < count && search->decoded < MAX_DECODED && search->rows < MAX_ROWS &&
           (search->interval - search->most_intervals) * 100 <= count * (100 - RECURRING_PERCENT);
}

static void run_search(void *context)
{
    struct search *search = context;
    while (is_worth_going_on(search, search->intervals->count)) {
        struct stretch interval = search->intervals->items[search->interval++];
        search_prints(search, interval);
        search_instants(search, interval);
    }
    vector_each(candidate, &search->candidates)
        candidate->alarm = alarm_of(candidate->marker.text);
    vector_sort(&search->candidates, compare_candidates);
    vector_each(candidate, &search->candidates) {
        struct recurring_marker marker = candidate->marker;
        marker.searched = (int64_t)search->interval;
        marker.is_alarming = candidate->alarm < COUNT_OF(alarms);
        if (marker.intervals >= MIN_INTERVALS && marker.intervals * 100 >= marker.searched * RECURRING_PERCENT)
            vector_push(search->markers, marker);
    }
}

static void release_search(void *context)
{
    struct search *search = context;
    arg_reader_free(&search->reader);
    map_free(&search->index_of);
    vector_free(&search->candidates);
}

void pacer_find_markers(const struct pacer *pacer, const stretch_list *intervals, int64_t machine, uint32_t owner,
                        marker_list *markers)
{
    if (intervals->count >= MIN_INTERVALS)
        with_cleanup(run_search, release_search,
                     &(struct search){pacer, machine, owner, intervals, markers, .reader = {.store = pacer->store}});
}
