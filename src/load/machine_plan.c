/*
 * Each file claims an identity, which may have blanks. Blanks are filled where the other files leave only one way to
 * do so, and the files whose identities are then equal share a machine.
 */
#include "load/machine_plan.h"

#include <inttypes.h>

#include "base/map.h"
#include "format/proto/exported_machine.h"
#include "store/cell.h"

/* Strings are ids here, so that they can be keys. */
struct identity {
    string_id label, host;
    int64_t rank;
    uint32_t raw_id;
};

struct claim {
    struct identity identity;
    int64_t world_size;
    string_id own_host; /* what the file says, even where the user overrules it */
    int64_t own_rank;
    struct source *source;
};

struct claims {
    VECTOR(struct claim) list;
    struct string_pool *strings;
    struct map table; /* of the step at hand: the claim that a key leads to, or SEVERAL */
};

#define SEVERAL (MAP_MISSING - 1)

static bool has_number(const struct identity *identity)
{
    return identity->rank != CELL_NULL || identity->raw_id;
}

static bool same_identity(const struct identity *a, const struct identity *b)
{
    return a->label == b->label && a->host == b->host && a->rank == b->rank && a->raw_id == b->raw_id;
}

static struct machine_identity spell(struct string_pool *strings, const struct identity *identity)
{
    return (struct machine_identity){string_pool_get(strings, identity->label),
                                     string_pool_get(strings, identity->host), identity->rank, CELL_NULL,
                                     identity->raw_id};
}

static const struct exported_machine *exported_machine_of(const struct source *source)
{
    return source->format == &proto_format ? proto_reader_exported_machine(source->reader) : NULL;
}

/* The user's name for an exported machine is whatever its name has besides what the rest would make it. */
static string_id exported_label(struct string_pool *strings, string_id name, const struct identity *identity)
{
    struct machine_identity spelled = spell(strings, identity);
    char *plain = machine_identity_name(&spelled);
    struct str label = string_pool_get(strings, name);
    size_t tail = strlen(plain) + strlen(": ");
    if (str_equal(label, str_from(plain)))
        label.size = 0;
    else if (identity->raw_id && label.size > tail)
        label.size -= tail;
    free(plain);
    return label.size ? string_pool_intern(strings, label) : STRING_NONE;
}

/* An export's machines are who they were, so that it fits beside the files that it was made from. */
static void restore_claim(struct claim *claim, const struct exported_machine *exported)
{
    const struct trace_file *file = &claim->source->file;
    claim->own_host = exported->host;
    claim->own_rank = exported->rank;
    claim->world_size = exported->world_size;
    claim->identity = (struct identity){STRING_NONE, exported->host, exported->rank, exported->raw_id};
    bool is_one_of_several = file->guest_id || file->guests.count;
    string_id label = is_one_of_several ? exported_label(file->strings, exported->name, &claim->identity) : STRING_NONE;
    if (label != STRING_NONE)
        claim->identity =
            (struct identity){label, exported->raw_id ? exported->host : STRING_NONE, CELL_NULL, exported->raw_id};
}

static struct claim read_claim(struct source *source, const struct claim *outer)
{
    struct claim claim = {.world_size = CELL_NULL, .own_rank = CELL_NULL, .source = source};
    uint32_t raw_id = source->file.guest_id;
    if (outer && !raw_id) {
        claim = *outer;
        claim.source = source;
    }
    const struct file_fact *fact;
    if ((fact = trace_file_find_fact(&source->file, "host_name")) &&
        string_pool_get(source->file.strings, fact->text).size)
        claim.own_host = fact->text;
    if ((fact = trace_file_find_fact(&source->file, "rank")))
        claim.own_rank = fact->integer;
    if ((fact = trace_file_find_fact(&source->file, "world_size")))
        claim.world_size = fact->integer;

    claim.identity =
        (struct identity){STRING_NONE, claim.own_host, claim.own_rank, claim.own_rank == CELL_NULL ? raw_id : 0};
    if (exported_machine_of(source))
        restore_claim(&claim, exported_machine_of(source));
    if (source->machine_name) {
        /* One name cannot stand for several machines that were recorded together. */
        bool stays_apart = raw_id && !source->file.is_only_machine;
        claim.identity =
            (struct identity){string_pool_intern(source->file.strings, str_from(source->machine_name)),
                              stays_apart ? claim.own_host : STRING_NONE, CELL_NULL, stays_apart ? raw_id : 0};
    }
    return claim;
}

/* A file that holds nothing of its host's goes with its first guest, rather than make an empty machine. */
static void lend_guests(struct claims *claims)
{
    vector_each(claim, &claims->list) {
        const struct source *outer = claim->source->outer;
        if (outer && outer->file.holds_only_guests && outer->file.guests.items[0].id == claim->source->file.guest_id)
            claims->list.items[outer->id].identity = claim->identity;
    }
}

static void offer(struct claims *claims, uint64_t key, uint64_t detail, const struct claim *claim)
{
    uint32_t held = map_get(&claims->table, key, detail);
    if (held == MAP_MISSING)
        map_put(&claims->table, key, detail, (uint32_t)(claim - claims->list.items));
    else if (held != SEVERAL && !same_identity(&claims->list.items[held].identity, &claim->identity))
        map_put(&claims->table, key, detail, SEVERAL);
}

/* Gives the claim the one identity that was offered under the key, if there is just one. */
static void accept(struct claims *claims, uint64_t key, uint64_t detail, struct claim *claim)
{
    uint32_t held = map_get(&claims->table, key, detail);
    if (held == SEVERAL)
        claim->source->machine_is_ambiguous = true;
    else if (held != MAP_MISSING)
        claim->identity = claims->list.items[held].identity;
}

/* A rank, or a guest, that names no host in one file and does in another. */
static void complete_numbers(struct claims *claims)
{
    vector_each(claim, &claims->list) {
        const struct identity *is = &claim->identity;
        if (!is->label && has_number(is) && is->host)
            offer(claims, (uint64_t)is->rank, is->raw_id, claim);
    }
    vector_each(claim, &claims->list) {
        const struct identity *is = &claim->identity;
        if (!is->label && has_number(is) && !is->host)
            accept(claims, (uint64_t)is->rank, is->raw_id, claim);
    }
}

/* A host's kernel trace goes with the one rank or guest of that name. A host is not its own guest. */
static void complete_hosts(struct claims *claims)
{
    vector_each(claim, &claims->list) {
        if (!claim->identity.label && has_number(&claim->identity) && claim->identity.host)
            offer(claims, claim->identity.host, 0, claim);
    }
    vector_each(claim, &claims->list) {
        const struct identity *is = &claim->identity;
        if (!is->label && !has_number(is) && is->host && !claim->source->file.guests.count)
            accept(claims, is->host, 0, claim);
    }
}

static bool is_candidate(const struct identity *identity)
{
    return !identity->label && !identity->raw_id && (identity->host || identity->rank != CELL_NULL);
}

/* Where all files together name at most one host and one rank, nothing says that there are two machines. */
static void join_lone_host_and_rank(struct claims *claims)
{
    struct identity all = {.rank = CELL_NULL};
    vector_each(claim, &claims->list) {
        const struct identity *is = &claim->identity;
        if (!is_candidate(is))
            continue;
        if ((is->host && all.host && is->host != all.host) ||
            (is->rank != CELL_NULL && all.rank != CELL_NULL && is->rank != all.rank))
            return;
        all.host = is->host ? is->host : all.host;
        all.rank = max_i64(all.rank, is->rank);
    }
    vector_each(claim, &claims->list) {
        if (is_candidate(&claim->identity))
            claim->identity = all;
    }
}

/* A machine that the user named is set apart on purpose, so a silent file does not join it. */
static void complete_silent(struct claims *claims)
{
    static const struct identity silent = {.rank = CELL_NULL};
    vector_each(claim, &claims->list) {
        if (is_candidate(&claim->identity))
            offer(claims, 0, 0, claim);
    }
    vector_each(claim, &claims->list) {
        if (same_identity(&claim->identity, &silent))
            accept(claims, 0, 0, claim);
    }
}

static void offer_by_name(struct claims *claims, const struct identity *identity, const struct claim *claim)
{
    struct machine_identity spelled = spell(claims->strings, identity);
    char *name = machine_identity_name(&spelled);
    string_id id = string_pool_find(claims->strings, str_from(name));
    free(name);
    if (id != STRING_NONE)
        offer(claims, id, 0, claim);
}

/* The user may name a machine that other files describe: by its whole name, its rank or its host. */
static void resolve_labels(struct claims *claims)
{
    vector_each(claim, &claims->list) {
        const struct identity *is = &claim->identity;
        if (is->label)
            continue;
        offer_by_name(claims, is, claim);
        offer_by_name(claims, &(struct identity){.rank = is->rank}, claim);
        offer_by_name(claims, &(struct identity){.host = is->host, .rank = CELL_NULL}, claim);
    }
    vector_each(claim, &claims->list) {
        if (!claim->identity.label || claim->identity.raw_id)
            continue;
        accept(claims, claim->identity.label, 0, claim);
        claim->source->machine_is_ambiguous = false;
    }
}

/* The machines of one export share pids, and its stats already say which was ambiguous. */
static void keep_exports_apart(struct claims *claims)
{
    vector_each(claim, &claims->list) {
        struct source *source = claim->source;
        if (!exported_machine_of(source) || (!source->file.guest_id && !source->file.guests.count))
            continue;
        const struct identity *is = &claim->identity;
        uint64_t export = source->file.guest_id ? source->outer->id : source->id;
        uint64_t rest = hash_pair((uint64_t)is->host << 32 | is->raw_id, (uint64_t)is->rank);
        if (map_get(&claims->table, export << 32 | is->label, rest) == MAP_MISSING)
            map_put(&claims->table, export << 32 | is->label, rest, source->id);
        else
            claim->identity.raw_id = source->file.guest_id;
        source->machine_is_ambiguous = false;
    }
}

static int compare_texts(struct str a, struct str b)
{
    return strverscmp(a.size ? a.data : "", b.size ? b.data : "");
}

static int compare_claims(const void *left, const void *right, void *context)
{
    struct machine_identity a = spell(context, &((const struct claim *)left)->identity);
    struct machine_identity b = spell(context, &((const struct claim *)right)->identity);
    if (a.raw_id != b.raw_id)
        return COMPARE(a.raw_id, b.raw_id);
    if (a.rank != b.rank) /* Ranks come first, so that a whole job's ranks are their machines' ids. */
        return COMPARE((uint64_t)a.rank, (uint64_t)b.rank);
    int order = compare_texts(a.label, b.label);
    return order ? order : compare_texts(a.host, b.host);
}

/* A machine shows the host, rank and world size that its files agree on. */
static struct machine_identity describe(const struct claims *claims, const struct claim *first, const struct claim *end)
{
    struct identity shown = first->identity;
    int64_t world_size = CELL_NULL;
    bool hosts_differ = false, ranks_differ = false;
    for (const struct claim *claim = first; claim < end; claim++) {
        world_size = max_i64(world_size, claim->world_size);
        hosts_differ |= shown.host && claim->own_host && shown.host != claim->own_host;
        ranks_differ |= shown.rank != CELL_NULL && claim->own_rank != CELL_NULL && shown.rank != claim->own_rank;
        if (shown.label) {
            shown.host = shown.host ? shown.host : claim->own_host;
            shown.rank = max_i64(shown.rank, claim->own_rank);
        }
    }
    if (shown.label) {
        shown.host = hosts_differ ? STRING_NONE : shown.host;
        shown.rank = ranks_differ ? CELL_NULL : shown.rank;
    }
    struct machine_identity machine = spell(claims->strings, &shown);
    machine.world_size = shown.rank == CELL_NULL ? CELL_NULL : world_size;
    return machine;
}

static bool number_machines(struct claims *claims, machine_plan *plan)
{
    bool changed = false;
    struct claim *all = claims->list.items, *end = all + claims->list.count;
    qsort_r(all, claims->list.count, sizeof(*all), compare_claims, claims->strings);
    for (struct claim *first = all, *next = all; first < end; first = next) {
        for (; next < end && same_identity(&first->identity, &next->identity); next++) {
            changed |= next->source->machine_id != plan->count;
            next->source->machine_id = (uint32_t)plan->count;
        }
        vector_push(plan, describe(claims, first, next));
    }
    return changed;
}

bool machine_plan_make(machine_plan *plan, const source_list *sources)
{
    static void (*const steps[])(struct claims *) = {complete_numbers, complete_hosts, join_lone_host_and_rank,
                                                     complete_silent,  resolve_labels, keep_exports_apart};
    plan->count = 0;
    if (sources->count == 0) {
        vector_push(plan, {.rank = CELL_NULL, .world_size = CELL_NULL});
        return false;
    }
    struct claims claims = {.strings = sources->items[0]->file.strings};
    vector_each(source, sources) {
        const struct source *outer = (*source)->outer;
        (*source)->machine_is_ambiguous = false;
        vector_push(&claims.list, read_claim(*source, outer ? &claims.list.items[outer->id] : NULL));
    }
    lend_guests(&claims);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        steps[i](&claims);
        map_free(&claims.table);
    }
    bool changed = number_machines(&claims, plan);
    vector_free(&claims.list);
    return changed;
}

char *machine_identity_name(const struct machine_identity *identity)
{
    const char *label = identity->label.size ? identity->label.data : "";
    const char *host = identity->host.size ? identity->host.data : "";
    const char *colon = *label ? ": " : "";
    if (identity->raw_id && *host)
        return memory_format("%s%s%s", label, colon, host);
    if (identity->raw_id)
        return memory_format("%s%smachine %" PRIu32, label, colon, identity->raw_id);
    if (*label || identity->rank == CELL_NULL)
        return memory_format("%s", *label ? label : host);
    return *host ? memory_format("rank %" PRId64 " (%s)", identity->rank, host)
                 : memory_format("rank %" PRId64, identity->rank);
}
