#include "analysis/why/job_waits.h"

#include "analysis/why/job_stages.h"
#include "base/cleanup.h"

/* Bounds on the work for one stage, which may span a million turns or gaps. */
enum { MAX_TURNS_VISITED = 8, MAX_BLIND_SPOTS = 16 };

/* How many of a group's long waits are searched for suspects. */
enum { SAMPLED_WAITS = 16 };

struct tally {
    uint32_t group;
    uint64_t key;
    int64_t ns;
};

/* Time summed by group and one more key. */
struct tallies {
    struct map index;
    VECTOR(struct tally) list;
};

/* A wait behind too many turns to visit. */
struct long_wait {
    uint32_t group;
    uint32_t first_turn, last_turn; /* as engine_turn_after() gives them for the two times */
    int64_t start, end;
};

/* One owner's part of `owner_turns`. The item at `end` exists too. */
struct owner_range {
    const struct owner_turn *first, *end;
};

struct group_search {
    int64_t wait_ns, unsampled_ns; /* of its long waits */
    struct owner_range own, culprit;
};

/* One engine's turns, grouped by owner in time order, each with the owner's total before it. */
struct owner_turn {
    uint32_t owner, turn;
    int64_t ns_before;
};
typedef VECTOR(struct owner_turn) owner_turns;

struct pass {
    struct job_index *index;
    const struct owners *owners;
    const struct window *window;
    size_t worst_count;
    struct job_waits *waits;
    struct map group_of;
    VECTOR(int64_t) worst_ns; /* by group */
    uint32_t *owner_of;       /* by job */
    struct tallies behind, suspects, unknown;
    VECTOR(struct long_wait) long_waits;
    owner_turns *by_owner; /* by engine */
};

static void add_ns(int64_t *total, int64_t ns)
{
    *total = time_after(*total, ns);
}

static void tally_add(struct tallies *tallies, uint32_t group, uint64_t key, int64_t ns)
{
    uint32_t at = map_get(&tallies->index, group, key);
    if (at == MAP_MISSING) {
        map_put(&tallies->index, group, key, at = (uint32_t)tallies->list.count);
        vector_push(&tallies->list, (struct tally){group, key});
    }
    add_ns(&tallies->list.items[at].ns, ns);
}

static int64_t tally_get(const struct tallies *tallies, uint32_t group, uint64_t key)
{
    uint32_t at = map_get(&tallies->index, group, key);
    return at == MAP_MISSING ? 0 : tallies->list.items[at].ns;
}

static void tallies_free(struct tallies *tallies)
{
    map_free(&tallies->index);
    vector_free(&tallies->list);
}

static void book(struct pass *pass, uint32_t group, enum cause cause, const char *detail, int64_t ns)
{
    if (ns <= 0)
        return;
    add_ns(&pass->waits->groups.items[group].ns[cause], ns);
    if (cause == CAUSE_UNKNOWN)
        tally_add(&pass->unknown, group, (uintptr_t)detail, ns);
}

/* Short waits are booked turn by turn. Long ones only name suspects, from a few moments, and are measured later. */
static void blame(struct pass *pass, uint32_t group, struct engine_turns *engine, struct long_wait wait)
{
    size_t first = wait.first_turn, last = wait.last_turn;
    if (last - first > MAX_TURNS_VISITED) {
        vector_push(&pass->long_waits, wait);
        return;
    }
    for (size_t at = first; at <= last && at < engine->list.count; at++) {
        const struct turn *turn = &engine->list.items[at];
        int64_t ns = time_between(max_i64(turn->start, wait.start), min_i64(turn->end, wait.end));
        if (ns > 0 && turn->kind != TURN_UNSURE)
            tally_add(&pass->behind, group, pass->owner_of[turn->job], ns);
    }
}

static void book_seen(struct pass *pass, uint32_t group, const struct stage *stage, int64_t start, int64_t end)
{
    int64_t ns = time_between(start, end);
    if (ns <= 0)
        return;
    if (stage->if_busy == CAUSE_COUNT && stage->cause != CAUSE_DEPENDENCY) {
        book(pass, group, stage->cause, stage->detail, ns);
        return;
    }
    struct engine_turns *engine = &pass->index->turns.engines[stage->engine];
    struct engine_reading from = engine_read(engine, start), to = engine_read(engine, end);
    int64_t busy_ns = to.busy_ns - from.busy_ns, unsure_ns = to.unsure_ns - from.unsure_ns;
    int64_t free_ns = time_between(time_after(busy_ns, unsure_ns), ns);
    if (stage->cause == CAUSE_DEPENDENCY) {
        book(pass, group, CAUSE_DEPENDENCY, NULL, ns);
        add_ns(&pass->waits->groups.items[group].held_idle_ns, engine->is_stream ? ns : free_ns);
        return;
    }
    book(pass, group, stage->if_busy, NULL, busy_ns);
    book(pass, group, CAUSE_UNKNOWN, end_is_missing, unsure_ns);
    book(pass, group, stage->cause, stage->detail, free_ns);
    if (busy_ns && stage->if_busy == CAUSE_ENGINE_BUSY)
        blame(pass, group, engine, (struct long_wait){group, (uint32_t)from.turn, (uint32_t)to.turn, start, end});
}

static void book_stage(struct pass *pass, uint32_t group, const struct stage *stage)
{
    struct job_index *index = pass->index;
    int64_t start = stage->start;
    for (unsigned count = 1; start < stage->end && !stage->is_measured; count++) {
        const struct blind_spot *spot =
            blind_spot_after(&index->blind_spots, index->store, index->turns.engines[stage->engine].machine, start);
        if (spot->start >= stage->end)
            break;
        book_seen(pass, group, stage, start, spot->start);
        int64_t end = count == MAX_BLIND_SPOTS ? stage->end : min_i64(spot->end, stage->end);
        book(pass, group, CAUSE_UNKNOWN, spot->detail, time_between(max_i64(start, spot->start), end));
        start = end;
    }
    book_seen(pass, group, stage, start, stage->end);
}

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked_job *a = left, *b = right;
    return a->latency_ns != b->latency_ns ? COMPARE(b->latency_ns, a->latency_ns) : COMPARE(a->job, b->job);
}

/* Returns the latency that a job must pass to be among the worst. */
static int64_t keep_worst(struct job_waits *waits, size_t count)
{
    vector_sort(&waits->worst, compare_ranked);
    waits->worst.count = min_u64(waits->worst.count, count);
    return waits->worst.count ? vector_last(&waits->worst)->latency_ns : INT64_MAX;
}

static void book_job(struct pass *pass, uint32_t job, const struct job_life *life, int64_t latency_ns)
{
    struct job_waits *waits = pass->waits;
    uint32_t owner = pass->owner_of[job], at = map_get(&pass->group_of, life->engine, owner);
    if (at == MAP_MISSING) {
        map_put(&pass->group_of, life->engine, owner, at = (uint32_t)waits->groups.count);
        vector_push(&waits->groups, (struct job_group){life->engine, owner, .culprit = NO_OWNER, .worst_job = job});
    }
    struct job_group *group = &waits->groups.items[at];
    int64_t *worst_ns = vector_at(&pass->worst_ns, at);
    waits->jobs++;
    group->jobs++;
    add_ns(&group->latency_ns, latency_ns);
    if (latency_ns > *worst_ns) {
        *worst_ns = latency_ns;
        group->worst_job = job;
    }
    vector_each(stage, &life->stages)
        book_stage(pass, at, stage);
}

static int compare_owner_turns(const void *left, const void *right)
{
    const struct owner_turn *a = left, *b = right;
    return a->owner != b->owner ? COMPARE(a->owner, b->owner) : COMPARE(a->turn, b->turn);
}

static const owner_turns *turns_by_owner(struct pass *pass, uint32_t engine_id)
{
    owner_turns *list = &pass->by_owner[engine_id];
    const struct engine_turns *engine = &pass->index->turns.engines[engine_id];
    if (list->count)
        return list;
    bool is_sorted = true;
    for (uint32_t at = 0; at < engine->list.count; at++) {
        if (engine->list.items[at].kind == TURN_UNSURE)
            continue;
        uint32_t owner = pass->owner_of[engine->list.items[at].job];
        is_sorted &= !list->count || vector_last(list)->owner <= owner;
        vector_push(list, (struct owner_turn){owner, at});
    }
    if (!is_sorted)
        vector_sort(list, compare_owner_turns);
    int64_t ns = 0;
    vector_each(item, list) {
        item->ns_before = ns;
        add_ns(&ns, time_between(engine->list.items[item->turn].start, engine->list.items[item->turn].end));
    }
    vector_push(list, (struct owner_turn){NO_OWNER, UINT32_MAX, ns});
    return list;
}

static const struct owner_turn *first_from(struct owner_range range, struct owner_turn key)
{
    while (range.first < range.end) {
        const struct owner_turn *middle = range.first + (range.end - range.first) / 2;
        if (compare_owner_turns(middle, &key) < 0)
            range.first = middle + 1;
        else
            range.end = middle;
    }
    return range.first;
}

static struct owner_range range_of(struct pass *pass, uint32_t engine, uint32_t owner)
{
    const owner_turns *list = turns_by_owner(pass, engine);
    struct owner_range all = {list->items, vector_last(list)};
    return (struct owner_range){first_from(all, (struct owner_turn){owner, 0}),
                                first_from(all, (struct owner_turn){owner, UINT32_MAX})};
}

/* A running total of the owner's time on the engine; only the difference of two means anything. */
static int64_t owner_reading(const struct engine_turns *engine, struct owner_range range, uint32_t turn, int64_t ts)
{
    const struct owner_turn *found = first_from(range, (struct owner_turn){range.first->owner, turn});
    bool is_running = found < range.end && found->turn == turn;
    return time_after(found->ns_before, is_running ? max_i64(time_between(engine->list.items[turn].start, ts), 0) : 0);
}

static void book_behind(struct pass *pass, const struct long_wait *wait, uint32_t owner, struct owner_range *range)
{
    uint32_t id = pass->waits->groups.items[wait->group].engine;
    const struct engine_turns *engine = &pass->index->turns.engines[id];
    if (!range->first)
        *range = range_of(pass, id, owner);
    tally_add(&pass->behind, wait->group, owner,
              owner_reading(engine, *range, wait->last_turn, wait->end) -
                  owner_reading(engine, *range, wait->first_turn, wait->start));
}

/* A wait that is sampled also stands for the shorter ones that were passed over before it. */
static void name_suspects(struct pass *pass, const struct long_wait *wait, struct group_search *search)
{
    struct engine_turns *engine = &pass->index->turns.engines[pass->waits->groups.items[wait->group].engine];
    add_ns(&search->unsampled_ns, time_between(wait->start, wait->end));
    if (search->unsampled_ns < search->wait_ns / SAMPLED_WAITS)
        return;
    int64_t step = time_between(wait->start, wait->end) / MAX_TURNS_VISITED;
    for (int64_t i = 0; i < MAX_TURNS_VISITED; i++) {
        size_t at = min_u64(engine_turn_after(engine, wait->start + step * i + step / 2), engine->list.count - 1);
        tally_add(&pass->suspects, wait->group, pass->owner_of[engine->list.items[at].job],
                  search->unsampled_ns / MAX_TURNS_VISITED + 1);
    }
    search->unsampled_ns = 0;
}

static bool has_one_owner(struct pass *pass, const struct job_group *group)
{
    const owner_turns *list = turns_by_owner(pass, group->engine);
    return list->count > 1 && list->items[0].owner == group->owner &&
           list->items[list->count - 2].owner == group->owner;
}

/* The culprit is picked with the help of samples, but the time behind it is exact. */
static void find_culprits(struct pass *pass)
{
    struct job_group *groups = pass->waits->groups.items;
    struct group_search *searches = NEW_ARRAY(struct group_search, pass->waits->groups.count + 1);
    vector_each(wait, &pass->long_waits)
        add_ns(&searches[wait->group].wait_ns, time_between(wait->start, wait->end));
    vector_each(wait, &pass->long_waits) {
        if (!has_one_owner(pass, &groups[wait->group]))
            name_suspects(pass, wait, &searches[wait->group]);
    }
    vector_each(tally, &pass->behind.list)
        tally_add(&pass->suspects, tally->group, tally->key, tally->ns);
    vector_each(tally, &pass->suspects.list) {
        struct job_group *group = &groups[tally->group];
        if (tally->key != group->owner && tally->ns > group->culprit_ns) {
            group->culprit = (uint32_t)tally->key;
            group->culprit_ns = tally->ns;
        }
    }
    vector_each(wait, &pass->long_waits) {
        const struct job_group *group = &groups[wait->group];
        if (has_one_owner(pass, group))
            continue;
        book_behind(pass, wait, group->owner, &searches[wait->group].own);
        if (group->culprit_ns)
            book_behind(pass, wait, group->culprit, &searches[wait->group].culprit);
    }
    free(searches);
    for (uint32_t at = 0; at < pass->waits->groups.count; at++) {
        struct job_group *group = &groups[at];
        bool is_alone = pass->by_owner[group->engine].count && has_one_owner(pass, group);
        group->behind_own_ns = is_alone ? group->ns[CAUSE_ENGINE_BUSY] : tally_get(&pass->behind, at, group->owner);
        group->culprit_ns = group->culprit_ns ? tally_get(&pass->behind, at, group->culprit) : 0;
    }
}

static void find_unknown_details(struct pass *pass)
{
    vector_each(tally, &pass->unknown.list) {
        struct job_group *group = &pass->waits->groups.items[tally->group];
        if (tally->ns > tally_get(&pass->unknown, tally->group, (uintptr_t)group->unknown_detail))
            memcpy((void *)&group->unknown_detail, &tally->key, sizeof(group->unknown_detail));
    }
}

static int compare_groups(const void *left, const void *right)
{
    const struct job_group *a = left, *b = right;
    int64_t a_ns = a->latency_ns - a->ns[CAUSE_GPU_RUNNING], b_ns = b->latency_ns - b->ns[CAUSE_GPU_RUNNING];
    return a_ns != b_ns ? COMPARE(b_ns, a_ns) : COMPARE(a->worst_job, b->worst_job);
}

static void release_pass(void *context)
{
    struct pass *pass = context;
    for (uint32_t i = 0; pass->by_owner && i < pass->index->turns.engine_count; i++)
        vector_free(&pass->by_owner[i]);
    free(pass->by_owner);
    free(pass->owner_of);
    map_free(&pass->group_of);
    vector_free(&pass->worst_ns);
    vector_free(&pass->long_waits);
    tallies_free(&pass->behind);
    tallies_free(&pass->suspects);
    tallies_free(&pass->unknown);
}

static void run_pass(void *context)
{
    struct pass *pass = context;
    struct job_index *index = pass->index;
    const struct table *jobs = index->jobs;
    const struct owners *owners = pass->owners;
    struct job_waits *waits = pass->waits;
    pass->owner_of = NEW_ARRAY(uint32_t, jobs->row_count + 1);
    pass->by_owner = NEW_ARRAY(owner_turns, index->turns.engine_count + 1);
    for (uint32_t job = 0; job < jobs->row_count; job++)
        pass->owner_of[job] = job_owner(owners, job);

    struct job_life *life = &index->lives[0];
    int64_t bar_ns = -1;
    for (uint32_t job = 0; job < jobs->row_count; job++) {
        if (!owners_include(owners, pass->owner_of[job]))
            continue;
        job_life_find(index, job, life);
        if (!window_contains(pass->window, life->start))
            continue;
        int64_t latency_ns = time_between(life->start, life->end);
        book_job(pass, job, life, latency_ns);
        if (latency_ns > bar_ns)
            vector_push(&waits->worst, (struct ranked_job){job, latency_ns});
        if (waits->worst.count / 2 > pass->worst_count)
            bar_ns = keep_worst(waits, pass->worst_count);
    }
    keep_worst(waits, pass->worst_count);
    find_culprits(pass);
    find_unknown_details(pass);
    vector_sort(&waits->groups, compare_groups);
}

void job_waits_find(struct explainer *explainer, const struct window *window, const struct owners *owners,
                    size_t worst_count, struct job_waits *waits)
{
    with_cleanup(run_pass, release_pass, &(struct pass){explainer_jobs(explainer), owners, window, worst_count, waits});
}

void job_waits_free(struct job_waits *waits)
{
    vector_free(&waits->worst);
    vector_free(&waits->groups);
}
