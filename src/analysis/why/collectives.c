/*
 * Ranks begin and end their traces at different collectives, and may lack some, so position tells nothing. Recent
 * versions of PyTorch number each group's collectives. Without numbers: a collective ends at about the same time on
 * every rank, and on none before all have arrived.
 */
#include "analysis/why/collectives.h"

#include "analysis/scan.h"
#include "analysis/why/kernels.h"
#include "base/cleanup.h"
#include "store/args.h"

/* How far apart the ends of one collective may be. */
#define END_TOLERANCE_NS 2000000

struct matcher {
    struct collectives *all;
    struct store *store;
    const struct window *window; /* of all machines */
    const struct owners *owners;
    struct map rank_of_machine, rank_of_number;
    struct map members;  /* by match and rank */
    struct map expected; /* by a hash of a list of ranks */
    struct arg_reader args;
    struct arrival *reading;
    bool is_point_to_point;
};

static uint32_t count_ties(struct store *store, struct str tie)
{
    const struct table *files = store_table(store, TABLE_TRACE_FILE);
    uint32_t count = 0;
    for (uint32_t file = 0; file < files->row_count; file++)
        count += str_equal(store_text(store, table_get(files, FILE_CLOCK_TIE, file)), tie);
    return count;
}

static void find_ranks(struct matcher *matcher)
{
    struct collectives *all = matcher->all;
    const struct table *machines = store_table(matcher->store, TABLE_MACHINE);
    for (uint32_t machine = 0; machine < machines->row_count; machine++) {
        int64_t number = table_get(machines, MACHINE_RANK, machine);
        if (number == CELL_NULL)
            continue;
        all->world_size = max_i64(all->world_size, table_get(machines, MACHINE_WORLD_SIZE, machine));
        map_put(&matcher->rank_of_machine, machine, 0, (uint32_t)all->ranks.count);
        map_put(&matcher->rank_of_number, (uint64_t)number, 0, (uint32_t)all->ranks.count);
        vector_push(&all->ranks, {number, machine, true, matcher->window->trace_end, INT64_MIN});
    }
    const struct table *files = store_table(matcher->store, TABLE_TRACE_FILE);
    /* If all files but one were given an offset, that one is their reference. */
    bool all_tied = count_ties(matcher->store, STR("none")) == 1 && count_ties(matcher->store, STR("reference")) == 0;
    for (uint32_t file = 0; file < files->row_count; file++) {
        uint32_t index = map_get(&matcher->rank_of_machine, (uint64_t)table_get(files, FILE_MACHINE_ID, file), 0);
        if (index == MAP_MISSING || table_get(files, FILE_PROFILED_START_TS, file) == CELL_NULL)
            continue;
        struct rank *rank = &all->ranks.items[index];
        rank->is_tied &=
            all_tied || !str_equal(store_text(matcher->store, table_get(files, FILE_CLOCK_TIE, file)), STR("none"));
        rank->start = min_i64(rank->start, table_get(files, FILE_PROFILED_START_TS, file));
        rank->end = max_i64(rank->end, table_get(files, FILE_PROFILED_END_TS, file));
    }
}

/* The list reads "[0, 1]". PyTorch leaves it empty at times, and cuts a long one with "...". */
static uint32_t count_present(const struct matcher *matcher, struct str list)
{
    uint32_t present = 0;
    struct str rest = list.size > 2 ? (struct str){list.data + 1, list.size - 2} : STR("");
    do {
        struct str item = str_split(&rest, ',');
        int64_t number;
        if (!str_to_int(str_starts_with(item, STR(" ")) ? str_skip(item, 1) : item, &number))
            return (uint32_t)matcher->all->ranks.count;
        present += map_get(&matcher->rank_of_number, (uint64_t)number, 0) != MAP_MISSING;
    } while (rest.size);
    return present;
}

static void read_group_ranks(struct matcher *matcher, struct str list)
{
    uint64_t hash = hash_text(list);
    if (map_get(&matcher->expected, hash, 0) == MAP_MISSING)
        map_put(&matcher->expected, hash, 0, count_present(matcher, list));
    matcher->reading->expected = map_get(&matcher->expected, hash, 0);
    matcher->reading->group ^= (int64_t)hash;
}

static bool read_arg(void *context, const struct arg *arg)
{
    struct matcher *matcher = context;
    struct str key = str_starts_with(arg->key, STR("args.")) ? str_skip(arg->key, strlen("args.")) : arg->key;
    if ((arg->type == ARG_INT || arg->type == ARG_UINT) && str_equal(key, STR("Seq")) && arg->integer >= 0)
        matcher->reading->sequence = arg->integer;
    if (arg->type != ARG_STRING)
        return true;
    if (str_equal(key, STR("Process Group Name")))
        matcher->reading->group ^= (int64_t)hash_pair(hash_text(arg->text), 1);
    else if (str_equal(key, STR("Process Group Ranks")))
        read_group_ranks(matcher, arg->text);
    else if (str_equal(key, STR("Collective name")))
        matcher->is_point_to_point = str_starts_with(arg->text, STR("send")) || str_starts_with(arg->text, STR("recv"));
    return true;
}

static void read_slice(struct matcher *matcher, int64_t slice)
{
    int64_t set = table_get(store_table(matcher->store, TABLE_SLICE), SLICE_ARG_SET_ID, (uint32_t)slice);
    if (set != CELL_NULL)
        args_visit(&matcher->args, set, (struct arg_visitor){read_arg, matcher});
}

/* Some versions describe a collective only on the operator around its launch. */
static int64_t describing_operator(const struct matcher *matcher, uint32_t job)
{
    enum { MAX_LEVELS = 4 };
    const struct table *slices = store_table(matcher->store, TABLE_SLICE);
    int64_t slice = table_get(store_table(matcher->store, TABLE_GPU_JOB), JOB_LAUNCH_SLICE_ID, job);
    for (int level = 0; level < MAX_LEVELS && is_row_of(slices, slice); level++) {
        struct str name = store_text(matcher->store, table_get(slices, SLICE_NAME, (uint32_t)slice));
        if (str_equal(name, STR("record_param_comms")))
            return slice;
        slice = table_get(slices, SLICE_PARENT_ID, (uint32_t)slice);
    }
    return UNKNOWN;
}

static void describe(struct matcher *matcher, struct arrival *arrival)
{
    int64_t slice = table_get(store_table(matcher->store, TABLE_GPU_JOB), JOB_SLICE_ID, arrival->job);
    matcher->reading = arrival;
    matcher->is_point_to_point = false;
    if (slice != CELL_NULL)
        read_slice(matcher, slice);
    slice = arrival->sequence == UNKNOWN ? describing_operator(matcher, arrival->job) : UNKNOWN;
    if (slice != UNKNOWN) {
        int64_t own_group = arrival->group;
        arrival->group = 0;
        read_slice(matcher, slice);
        arrival->group = own_group ? own_group : arrival->group;
    }
    /* Each rank counts its sends and receives alone. */
    if (matcher->is_point_to_point) {
        arrival->sequence = UNKNOWN;
        arrival->expected = (uint32_t)min_u64(arrival->expected, 2);
    }
}

static void find_arrivals(struct matcher *matcher)
{
    const struct owners *owners = matcher->owners;
    const struct table *jobs = store_table(matcher->store, TABLE_GPU_JOB);
    const struct table *gpus = store_table(matcher->store, TABLE_GPU);
    struct map kinds = {0};
    struct scan scan = {jobs, 4, {JOB_NAME, JOB_UGPU, JOB_TS, JOB_DUR}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t name = scan.cells[0][i], start = scan.cells[2][i];
            if (map_get(&kinds, (uint64_t)name, 0) == MAP_MISSING)
                map_put(&kinds, (uint64_t)name, 0, kernel_kind_of(text_or_null(matcher->store, name)));
            if (map_get(&kinds, (uint64_t)name, 0) != KERNEL_COMMUNICATION || start == CELL_NULL)
                continue;
            int64_t machine = table_get(gpus, GPU_MACHINE_ID, (uint32_t)scan.cells[1][i]);
            uint32_t job = scan.first + i, rank = map_get(&matcher->rank_of_machine, (uint64_t)machine, 0);
            if (rank == MAP_MISSING)
                continue;
            struct arrival arrival = {job, rank,    start,   time_after(start, scan.cells[3][i]), cell_string(name),
                                      0,   UNKNOWN, NO_MATCH};
            uint32_t owner = job_owner(owners, job);
            arrival.is_selected = window_contains(matcher->window, start) && owners_include(owners, owner);
            arrival.expected = (uint32_t)matcher->all->ranks.count;
            if (matcher->all->ranks.count > 1)
                describe(matcher, &arrival);
            vector_push(&matcher->all->arrivals, arrival);
        }
    }
    map_free(&kinds);
}

static int compare_ends(const void *left, const void *right)
{
    const struct arrival *a = left, *b = right;
    return a->end != b->end ? COMPARE(a->end, b->end) : COMPARE(a->job, b->job);
}

static bool has_rank(const struct matcher *matcher, uint32_t match, uint32_t rank)
{
    return map_get(&matcher->members, match, rank) != MAP_MISSING;
}

/* Starts a match if `match` is NO_MATCH. Until the matches are judged, `first` is the arrival that ended first. */
static uint32_t join(struct matcher *matcher, uint32_t match, uint32_t index)
{
    struct collectives *all = matcher->all;
    struct arrival *arrival = &all->arrivals.items[index];
    if (match == NO_MATCH) {
        match = (uint32_t)all->matches.count;
        vector_push(&all->matches, {.first = index, .last = index, .by_sequence = arrival->sequence != UNKNOWN});
    }
    struct collective *collective = &all->matches.items[match];
    const struct arrival *opener = &all->arrivals.items[collective->first];
    collective->rank_count++;
    collective->is_selected |= arrival->is_selected;
    collective->by_duration |= !all->ranks.items[arrival->rank].is_tied || arrival->start > opener->end ||
                               time_between(opener->end, arrival->end) > END_TOLERANCE_NS;
    map_put(&matcher->members, match, arrival->rank, index);
    arrival->match = match;
    return match;
}

/* A rank may run several kernels under one number. All but its first are left to be matched by time. */
static void match_by_sequence(struct matcher *matcher)
{
    struct map match_of = {0};
    vector_each(arrival, &matcher->all->arrivals) {
        if (arrival->sequence == UNKNOWN)
            continue;
        uint64_t group = (uint64_t)arrival->group, sequence = (uint64_t)arrival->sequence;
        uint32_t match = map_get(&match_of, group, sequence);
        if (match != MAP_MISSING && has_rank(matcher, match, arrival->rank))
            arrival->sequence = UNKNOWN;
        else
            map_put(&match_of, group, sequence,
                    join(matcher, match, (uint32_t)(arrival - matcher->all->arrivals.items)));
    }
    map_free(&match_of);
}

static uint64_t kind_of(const struct arrival *arrival)
{
    return hash_pair((uint64_t)arrival->group, arrival->name);
}

/* For each arrival, the end of its rank's next of the same kind. */
static int64_t *find_next_ends(const struct collectives *all)
{
    int64_t *next_ends = NEW_ARRAY(int64_t, all->arrivals.count);
    struct map latest = {0};
    for (uint32_t i = 0; i < all->arrivals.count; i++) {
        const struct arrival *arrival = &all->arrivals.items[i];
        uint32_t before = map_get(&latest, kind_of(arrival), arrival->rank);
        if (before != MAP_MISSING)
            next_ends[before] = arrival->end;
        next_ends[i] = INT64_MAX;
        map_put(&latest, kind_of(arrival), arrival->rank, i);
    }
    map_free(&latest);
    return next_ends;
}

static bool belongs(const struct matcher *matcher, uint32_t match, const struct arrival *arrival,
                    const int64_t *next_ends)
{
    const struct collective *collective = &matcher->all->matches.items[match];
    const struct arrival *opener = &matcher->all->arrivals.items[collective->first];
    int64_t distance = time_between(opener->end, arrival->end);
    return collective->rank_count < opener->expected && !has_rank(matcher, match, arrival->rank) &&
           arrival->start < opener->end && distance <= END_TOLERANCE_NS &&
           distance <= time_between(arrival->end, next_ends[collective->first]);
}

static void match_by_end(struct matcher *matcher)
{
    struct collectives *all = matcher->all;
    int64_t *next_ends = find_next_ends(all);
    struct map open = {0};
    for (uint32_t i = 0; i < all->arrivals.count; i++) {
        const struct arrival *arrival = &all->arrivals.items[i];
        if (arrival->match != NO_MATCH || !all->ranks.items[arrival->rank].is_tied)
            continue;
        uint32_t match = map_get(&open, kind_of(arrival), 0);
        bool joins = match != MAP_MISSING && belongs(matcher, match, arrival, next_ends);
        map_put(&open, kind_of(arrival), 0, join(matcher, joins ? match : NO_MATCH, i));
    }
    map_free(&open);
    free(next_ends);
}

/* Where the clocks disagree, it counts back from the collective's end. */
static int64_t arrival_time(const struct collectives *all, const struct collective *collective, uint32_t index)
{
    const struct arrival *arrival = &all->arrivals.items[index];
    return collective->by_duration ? time_between(arrival->end, arrival->start) : arrival->start;
}

static void order_arrivals(struct collectives *all)
{
    for (uint32_t i = 0; i < all->arrivals.count; i++) {
        if (all->arrivals.items[i].match == NO_MATCH)
            continue;
        struct collective *collective = &all->matches.items[all->arrivals.items[i].match];
        if (arrival_time(all, collective, i) < arrival_time(all, collective, collective->first))
            collective->first = i;
        if (arrival_time(all, collective, i) >= arrival_time(all, collective, collective->last))
            collective->last = i;
        collective->late_ns = time_between(arrival_time(all, collective, collective->first),
                                           arrival_time(all, collective, collective->last));
    }
}

/* For each rank, from the first start of the other ranks' records to their last end. */
static struct window_part *find_others_records(const struct collectives *all)
{
    struct window_part *others = NEW_ARRAY(struct window_part, all->ranks.count);
    struct window_part seen = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < all->ranks.count; i++) {
        others[i] = seen;
        seen.start = min_i64(seen.start, all->ranks.items[i].start);
        seen.end = max_i64(seen.end, all->ranks.items[i].end);
    }
    seen = (struct window_part){INT64_MAX, INT64_MIN};
    for (size_t i = all->ranks.count; i-- > 0;) {
        others[i].start = min_i64(others[i].start, seen.start);
        others[i].end = max_i64(others[i].end, seen.end);
        seen.start = min_i64(seen.start, all->ranks.items[i].start);
        seen.end = max_i64(seen.end, all->ranks.items[i].end);
    }
    return others;
}

static void list_unmatched(struct collectives *all)
{
    struct window_part *others = find_others_records(all);
    bool all_tied = true;
    vector_each(rank, &all->ranks)
        all_tied &= rank->is_tied;
    for (uint32_t i = 0; i < all->arrivals.count; i++) {
        struct arrival *arrival = &all->arrivals.items[i];
        struct rank *rank = &all->ranks.items[arrival->rank];
        rank->collectives += arrival->is_selected;
        if (!arrival->is_selected || (arrival->match != NO_MATCH && all->matches.items[arrival->match].rank_count > 1))
            continue;
        if (arrival->expected < 2) {
            all->without_peers++;
            continue;
        }
        arrival->is_outside =
            all_tied && (arrival->end <= others[arrival->rank].start || arrival->start >= others[arrival->rank].end);
        rank->unmatched++;
        vector_push(&all->unmatched, i);
    }
    free(others);
}

static int compare_lateness(const void *left, const void *right)
{
    const struct collective *a = left, *b = right;
    return a->late_ns != b->late_ns ? COMPARE(b->late_ns, a->late_ns) : COMPARE(a->last, b->last);
}

static void rank_matches(struct collectives *all)
{
    size_t kept = 0;
    vector_each(collective, &all->matches) {
        if (collective->rank_count < 2 || !collective->is_selected)
            continue;
        struct rank *rank = &all->ranks.items[all->arrivals.items[collective->last].rank];
        rank->last_count += collective->late_ns > 0;
        figure_add(&rank->late_ns, collective->late_ns);
        all->matches.items[kept++] = *collective;
    }
    all->matches.count = kept;
    vector_sort(&all->matches, compare_lateness);
}

static void match_all(void *context)
{
    struct matcher *matcher = context;
    struct collectives *all = matcher->all;
    all->world_size = UNKNOWN;
    find_ranks(matcher);
    if (!collectives_apply(all))
        return;
    find_arrivals(matcher);
    vector_sort(&all->arrivals, compare_ends);
    match_by_sequence(matcher);
    match_by_end(matcher);
    order_arrivals(all);
    list_unmatched(all);
    rank_matches(all);
}

static void release_matcher(void *context)
{
    struct matcher *matcher = context;
    map_free(&matcher->rank_of_machine);
    map_free(&matcher->rank_of_number);
    map_free(&matcher->members);
    map_free(&matcher->expected);
    arg_reader_free(&matcher->args);
}

void collectives_match(struct collectives *all, struct store *store, const struct window *window,
                       const struct owners *owners)
{
    with_cleanup(match_all, release_matcher, &(struct matcher){all, store, window, owners, .args = {.store = store}});
}

void collectives_free(struct collectives *all)
{
    vector_free(&all->ranks);
    vector_free(&all->arrivals);
    vector_free(&all->matches);
    vector_free(&all->unmatched);
}
