#include "timeline/search.h"

#include "analysis/scan.h"
#include "timeline/place.h"

/* Those searched. Matches at one time come in this order. */
enum { SEARCHED_TABLES = ITEM_SCHED + 1 };
_Static_assert(ITEM_JOB < ITEM_SCHED && ITEM_SLICE < ITEM_SCHED, "the searched tables come first");

typedef VECTOR(uint32_t) id_list;

enum verdict { UNTRIED, DIFFERS, MATCHES };

struct search {
    pthread_mutex_t lock;
    char *text;
    bool is_complete;
    id_list matches[SEARCHED_TABLES]; /* each in the order of time, and then of id */

    VECTOR(uint8_t) verdicts; /* by string, so that each name is tried once */
    VECTOR(bool) thread_matches;
};

/* Where an item stands among the matches. */
struct match_key {
    int64_t ts;
    int table;
    int64_t id;
};

struct lookup {
    struct timeline *timeline;
    const struct search_request *request;
    size_t total, position;
    struct match_key found;
};

struct search *search_new(void)
{
    struct search *search = NEW(struct search);
    pthread_mutex_init(&search->lock, NULL);
    return search;
}

static void forget(struct search *search)
{
    search->is_complete = false;
    free(search->text);
    search->text = NULL;
    for (int table = 0; table < SEARCHED_TABLES; table++)
        vector_free(&search->matches[table]);
    vector_free(&search->verdicts);
    vector_free(&search->thread_matches);
}

void search_free(struct search *search)
{
    if (!search)
        return;
    forget(search);
    pthread_mutex_destroy(&search->lock);
    free(search);
}

static ALWAYS_INLINE bool name_matches(struct search *search, const struct store *store, int64_t cell)
{
    string_id name = cell_string(cell);
    uint8_t *verdict = vector_at(&search->verdicts, name);
    if (unlikely(*verdict == UNTRIED))
        *verdict = name != STRING_NONE && strcasestr(store_text(store, cell).data, search->text) ? MATCHES : DIFFERS;
    return *verdict == MATCHES;
}

static bool process_matches(struct search *search, const struct store *store, int64_t upid)
{
    return upid != CELL_NULL &&
           name_matches(search, store, table_get(&store->tables[TABLE_PROCESS], PROCESS_NAME, (uint32_t)upid));
}

static bool engine_matches(struct search *search, const struct store *store, int64_t engine)
{
    return engine != CELL_NULL &&
           name_matches(search, store, table_get(&store->tables[TABLE_GPU_ENGINE], ENGINE_NAME, (uint32_t)engine));
}

/* Returns whether any does. */
static bool find_threads(struct search *search, struct store *store)
{
    const struct table *threads = store_table(store, TABLE_THREAD);
    bool any = false;
    for (uint32_t utid = 0; utid < threads->row_count; utid++) {
        bool matches =
            !store_is_idle(store, utid) && (name_matches(search, store, table_get(threads, THREAD_NAME, utid)) ||
                                            process_matches(search, store, table_get(threads, THREAD_UPID, utid)));
        vector_push(&search->thread_matches, matches);
        any |= matches;
    }
    return any;
}

static int compare_jobs(const void *left, const void *right, void *timeline)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int64_t a_ts = job_shown_ts(timeline, a), b_ts = job_shown_ts(timeline, b);
    return a_ts != b_ts ? COMPARE(a_ts, b_ts) : COMPARE(a, b);
}

static void find_jobs(struct search *search, struct timeline *timeline)
{
    struct store *store = timeline->store;
    id_list *jobs = &search->matches[ITEM_JOB];
    struct scan scan = {store_table(store, TABLE_GPU_JOB), 4, {JOB_NAME, JOB_UTID, JOB_UPID, JOB_ENGINE_ID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t utid = scan.cells[1][i];
            if (name_matches(search, store, scan.cells[0][i]) || process_matches(search, store, scan.cells[2][i]) ||
                (utid != CELL_NULL && search->thread_matches.items[utid]) ||
                engine_matches(search, store, scan.cells[3][i]))
                vector_push(jobs, scan.first + i);
        }
    }
    if (jobs->count > 1)
        qsort_r(jobs->items, jobs->count, sizeof(*jobs->items), compare_jobs, timeline);
}

/* The slice of a job is found as that job. */
static void find_slices(struct search *search, const struct timeline *timeline)
{
    struct scan scan = {store_table(timeline->store, TABLE_SLICE), 1, {SLICE_NAME}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            if (name_matches(search, timeline->store, scan.cells[0][i]) &&
                timeline_job_of_slice(timeline, scan.first + i) == NO_JOB)
                vector_push(&search->matches[ITEM_SLICE], scan.first + i);
        }
    }
}

static void find_sched(struct search *search, struct store *store)
{
    struct scan scan = {store_table(store, TABLE_SCHED), 1, {SCHED_UTID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            if (search->thread_matches.items[scan.cells[0][i]])
                vector_push(&search->matches[ITEM_SCHED], scan.first + i);
        }
    }
}

static void find_all(struct search *search, struct timeline *timeline, struct str text)
{
    forget(search);
    search->text = memory_copy_text(text);
    if (text.size > 0 && strlen(search->text) == text.size) {
        if (find_threads(search, timeline->store))
            find_sched(search, timeline->store);
        find_jobs(search, timeline);
        find_slices(search, timeline);
    }
    search->is_complete = true;
}

static struct match_key key_of(const struct timeline *timeline, int table, uint32_t id)
{
    const struct table *tables = timeline->store->tables;
    int64_t ts = table == ITEM_JOB     ? job_shown_ts(timeline, id)
                 : table == ITEM_SLICE ? table_get(&tables[TABLE_SLICE], SLICE_TS, id)
                                       : table_get(&tables[TABLE_SCHED], SCHED_TS, id);
    return (struct match_key){ts, table, id};
}

static bool is_before(struct match_key a, struct match_key b)
{
    return a.ts != b.ts ? a.ts < b.ts : a.table != b.table ? a.table < b.table : a.id < b.id;
}

static size_t count_before(const struct timeline *timeline, int table, struct match_key key)
{
    const id_list *ids = &timeline->search->matches[table];
    size_t low = 0, high = ids->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (is_before(key_of(timeline, table, ids->items[middle]), key))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Finds the first match that is not before `bound`, or going backwards the last that is. */
static bool step(struct lookup *lookup, struct match_key bound)
{
    bool backwards = lookup->request->backwards, any = false;
    lookup->position = backwards ? SIZE_MAX : 0;
    for (int table = 0; table < SEARCHED_TABLES; table++) {
        const id_list *ids = &lookup->timeline->search->matches[table];
        size_t before = count_before(lookup->timeline, table, bound);
        lookup->position += before;
        if (before == (backwards ? 0 : ids->count))
            continue;
        struct match_key key = key_of(lookup->timeline, table, ids->items[before - backwards]);
        if (!any || is_before(key, lookup->found) != backwards)
            lookup->found = key;
        any = true;
    }
    return any;
}

static struct match_key starting_bound(const struct lookup *lookup)
{
    const struct search_request *request = lookup->request;
    const struct item_ref *after = request->after;
    if (after && (int)after->table < SEARCHED_TABLES &&
        is_row_of(store_table(lookup->timeline->store, item_table_id(after->table)), after->id)) {
        struct match_key key = key_of(lookup->timeline, (int)after->table, (uint32_t)after->id);
        key.id += !request->backwards;
        return key;
    }
    return (struct match_key){time_after(lookup->timeline->origin, request->ts),
                              request->backwards ? SEARCHED_TABLES : -1};
}

static bool look_up(void *context, struct error *error)
{
    (void)error;
    struct lookup *lookup = context;
    struct search *search = lookup->timeline->search;
    if (!search->is_complete || !str_equal(str_from(search->text), lookup->request->text))
        find_all(search, lookup->timeline, lookup->request->text);
    for (int table = 0; table < SEARCHED_TABLES; table++)
        lookup->total += search->matches[table].count;
    struct match_key first = {INT64_MIN, -1}, past_last = {INT64_MAX, SEARCHED_TABLES};
    if (lookup->total && !step(lookup, starting_bound(lookup)))
        step(lookup, lookup->request->backwards ? past_last : first);
    return true;
}

void timeline_write_match(struct timeline *timeline, const struct search_request *request, FILE *out)
{
    struct lookup lookup = {timeline, request};
    struct error error;
    pthread_mutex_lock(&timeline->search->lock);
    bool ok = error_guard(look_up, &lookup, &error);
    pthread_mutex_unlock(&timeline->search->lock);
    if (!ok)
        error_raise("%s", error.message);

    struct json_writer json = {.out = out};
    json_record(&json, NULL);
    json_figure(&json, "total", (int64_t)lookup.total);
    json_figure(&json, "position", (int64_t)lookup.position);
    if (lookup.total) {
        struct place place = place_of(timeline, (enum item_table)lookup.found.table, lookup.found.id);
        place_write(timeline, &json, "place", &place);
    } else {
        json_text(&json, "place", NULL);
    }
    json_end(&json);
}
