#include "record/counters/usage.h"

static const struct {
    const char *noun, *description;
    enum quantity quantity;
} kinds[SUM_KINDS] = {
    {"busy", "The share of the engine's capacity that was used, by the clients that the recorder may see.",
     BUSY_PERCENT},
    {"cycles", "Cycles that the engine worked each second, for the clients that the recorder may see.", CYCLE_RATE},
    {"memory", "Buffers that are resident in this region. A shared buffer counts for each client.", MEMORY_BYTES},
};

static uint32_t name_index(struct usage_books *books, struct str name)
{
    for (size_t i = 0; i < books->names.count; i++) {
        if (str_equal(books->names.items[i], name))
            return (uint32_t)i;
    }
    vector_push(&books->names, arena_copy(&books->arena, name));
    return (uint32_t)books->names.count - 1;
}

static struct account *get_account(struct usage_books *books, int32_t pid, uint32_t gpu)
{
    uint32_t at = map_get(&books->account_by_owner, (uint64_t)pid, gpu);
    if (at == MAP_MISSING) {
        at = (uint32_t)books->accounts.count;
        vector_push(&books->accounts, {pid, gpu});
        map_put(&books->account_by_owner, (uint64_t)pid, gpu, at);
    }
    return &books->accounts.items[at];
}

static void credit(struct usage_books *books, int32_t pid, uint32_t gpu, uint32_t name, unsigned kind, double amount)
{
    struct account *account = get_account(books, pid, gpu);
    struct usage_sum *sum = vector_at(&account->sums, name * SUM_KINDS + kind);
    if (!sum->series.name) {
        const char *part = books->names.items[name].data, *noun = kinds[kind].noun;
        /* Drivers with one region call it "memory". */
        const char *title = strcmp(part, noun) == 0 ? noun : arena_format(&books->arena, "%s %s", part, noun);
        sum->series = (struct series){pid ? arena_format(&books->arena, "GPU %u %s", gpu, title) : title,
                                      kinds[kind].description, kinds[kind].quantity};
    }
    sum->amount += amount;
}

/* A total may step back for a while, and then the larger one stands. */
static double advance(int64_t *counted, int64_t reading)
{
    int64_t growth = max_i64(reading - *counted, 0);
    *counted += growth;
    return (double)growth;
}

static struct client_part *get_part(struct usage_books *books, struct client_usage *client, struct str name)
{
    vector_each(part, &client->parts) {
        if (str_equal(books->names.items[part->name], name))
            return part;
    }
    /* amdgpu leaves out an engine until it has been used, so one that appears later starts from 0. */
    vector_push(&client->parts, {name_index(books, name), 0, 0, FDINFO_ABSENT, FDINFO_ABSENT});
    return vector_last(&client->parts);
}

struct rates {
    double busy_percent, cycles_hz;
};

static struct rates count_engine(struct client_part *part, const int64_t *figures, double interval_ns)
{
    struct rates rates = {NAN, NAN};
    double capacity = (double)max_i64(figures[FDINFO_CAPACITY], 1);
    if (figures[FDINFO_BUSY_NS] != FDINFO_ABSENT)
        rates.busy_percent = 100 * advance(&part->busy_ns, figures[FDINFO_BUSY_NS]) / interval_ns / capacity;
    if (figures[FDINFO_CYCLES] == FDINFO_ABSENT)
        return rates;
    int64_t total = figures[FDINFO_TOTAL_CYCLES];
    if (total == FDINFO_ABSENT) {
        rates.cycles_hz = advance(&part->cycles, figures[FDINFO_CYCLES]) * NS_PER_SECOND / interval_ns;
        return rates;
    }
    /* These are a timer's ticks, not the clock's cycles, and mean something only as a share. */
    if (total == part->total_cycles)
        return rates;
    double ticks = advance(&part->cycles, figures[FDINFO_CYCLES]);
    if (part->total_cycles != FDINFO_ABSENT && total > part->total_cycles && isnan(rates.busy_percent))
        rates.busy_percent = 100 * ticks / (double)(total - part->total_cycles) / capacity;
    part->total_cycles = total;
    return rates;
}

static void credit_both(struct usage_books *books, int32_t pid, uint32_t gpu, uint32_t name, unsigned kind,
                        double amount)
{
    if (isnan(amount))
        return;
    credit(books, 0, gpu, name, kind, amount);
    /* A process gets no track for an engine that it never uses. */
    if (amount > 0)
        credit(books, pid, gpu, name, kind, amount);
}

void usage_add(struct usage_books *books, const struct round *round, const struct device *device, int32_t pid,
               struct client_usage *client, const struct fdinfo *info)
{
    get_account(books, pid, device->id)->is_used = true;
    for (size_t i = 0; info && i < info->count; i++) {
        const int64_t *figures = info->parts[i].figures;
        struct client_part *part = get_part(books, client, info->parts[i].name);
        int64_t bytes = figures[figures[FDINFO_RESIDENT] != FDINFO_ABSENT ? FDINFO_RESIDENT : FDINFO_ALLOCATED];
        part->bytes = bytes != FDINFO_ABSENT ? bytes : part->bytes;
        struct rates rates = count_engine(part, figures, (double)max_i64(round->ts - books->last_ts, 1));
        if (client->has_baseline && !device->engines_unmeasured) {
            credit_both(books, pid, device->id, part->name, SUM_BUSY, rates.busy_percent);
            credit_both(books, pid, device->id, part->name, SUM_CYCLES, rates.cycles_hz);
        }
    }
    client->has_baseline |= info && info->count;
    vector_each(part, &client->parts) {
        if (part->bytes > 0)
            credit_both(books, pid, device->id, part->name, SUM_MEMORY, (double)part->bytes);
        if (!info)
            part->total_cycles = FDINFO_ABSENT; /* the timer may start afresh */
    }
}

static void write_account(const struct usage_books *books, struct account *account, const struct round *round)
{
    vector_each(sum, &account->sums) {
        if (!sum->series.name)
            continue;
        int64_t ts = sum->series.quantity == MEMORY_BYTES ? round->ts : books->last_ts;
        if (account->pid && !account->track)
            account->track = series_declare_process(round->writer, account->pid);
        if (account->pid)
            series_put_process(round->writer, account->track, &sum->series, ts, sum->amount);
        else
            series_put_gpu(round->writer, account->gpu, &sum->series, ts, sum->amount);
        sum->amount = 0;
    }
}

void usage_end_round(struct usage_books *books, const struct round *round)
{
    for (size_t i = books->accounts.count; i-- > 0;) {
        struct account *account = &books->accounts.items[i];
        write_account(books, account, round);
        if (account->is_used || !account->pid) {
            account->is_used = false;
            continue;
        }
        vector_free(&account->sums);
        map_remove(&books->account_by_owner, (uint64_t)account->pid, account->gpu);
        *account = books->accounts.items[--books->accounts.count];
        if (i < books->accounts.count)
            map_put(&books->account_by_owner, (uint64_t)account->pid, account->gpu, (uint32_t)i);
    }
    books->last_ts = round->ts;
}

void usage_free(struct usage_books *books)
{
    vector_each(account, &books->accounts)
        vector_free(&account->sums);
    vector_free(&books->accounts);
    vector_free(&books->names);
    map_free(&books->account_by_owner);
    arena_free(&books->arena);
}
