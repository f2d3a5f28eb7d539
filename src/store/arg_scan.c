/*
 * A ring of batches, each of the next few thousand rows. Queries mostly pick rows by name, so after the first batch
 * only rows with names that the reader has asked about are decoded.
 */
#include "store/arg_scan.h"

#include <stdatomic.h>

enum { BATCH_ROWS = 4096, MAX_BATCHES = 16, NAME_CLASSES = 1024 };

/* A batch that has this much leaves its other rows to the reader. */
enum { MAX_BYTES_OF_ONE_KEY = 512 << 10, MAX_BYTES_OF_ALL_KEYS = 4 << 20 };

/* Looking in vain costs as much as several answers save. */
enum { MAX_CREDIT = 256, MISS_COST = 16 };

#define NOT_DECODED UINT32_MAX

struct name_filter {
    bool has[NAME_CLASSES];
};

struct batch {
    struct job job;
    const struct arg_scan *scan;
    uint32_t first_row, row_count;
    int64_t sets[BATCH_ROWS];
    struct name_filter names;

    /* The job's results. */
    struct answer {
        uint32_t first, count; /* in `list` */
    } answers[BATCH_ROWS];
    uint16_t name_classes[BATCH_ROWS];
    struct arg_list list;
    size_t decoded;
};

struct arg_scan {
    const struct arg_crew *crew;
    const struct arg_question *question;
    const struct table *table;
    unsigned set_column;
    const struct column_schema *name_column; /* or NULL */
    atomic_bool ending;
    size_t batch_count;
    struct batch *batches;

    /* The reader's, on a cache line that the workers do not read. */
    char gap[64];
    size_t submitted, passed; /* batches */
    struct batch *current;    /* the one after those passed, once it has been waited for */
    uint32_t at, next_row;    /* the reader's place in that batch, and where the next to be submitted begins */
    struct name_filter asked;
    int credit;
    size_t decoded, taken;
};

static void classify_names(struct batch *batch)
{
    const struct arg_scan *scan = batch->scan;
    int64_t names[BLOCK_ROWS];
    for (size_t done = 0, count; scan->name_column && done < batch->row_count; done += count) {
        count = table_read(scan->table, scan->name_column->stored, batch->first_row + (uint32_t)done,
                           min_u64(BLOCK_ROWS, batch->row_count - done), names);
        for (size_t i = 0; i < count; i++)
            batch->name_classes[done + i] = (uint64_t)names[i] % NAME_CLASSES;
    }
}

static void decode_batch(struct job *job, unsigned worker)
{
    struct batch *batch = (struct batch *)job;
    const struct arg_scan *scan = batch->scan;
    struct arg_list *list = &batch->list;
    size_t most = scan->question->extent == ARGS_ALL ? MAX_BYTES_OF_ALL_KEYS : MAX_BYTES_OF_ONE_KEY;
    if (arg_list_bytes(list) > 2 * most)
        arg_list_free(list);
    arg_list_clear(list);
    classify_names(batch);
    struct arg_reader *reader = &scan->crew->readers[worker];
    struct arg_listing listing = {list, scan->question};
    struct arg_visitor visitor = arg_listing_visitor(&listing);
    batch->decoded = 0;
    for (size_t i = 0; i < batch->row_count && !atomic_load_explicit(&scan->ending, memory_order_relaxed); i++) {
        batch->answers[i].first = NOT_DECODED;
        if (!args_may_exist(batch->sets[i]) || !batch->names.has[batch->name_classes[i]] || arg_list_bytes(list) > most)
            continue;
        size_t first = list->args.count;
        args_visit(reader, batch->sets[i], visitor);
        batch->answers[i] = (struct answer){(uint32_t)first, (uint32_t)(list->args.count - first)};
        batch->decoded++;
    }
}

static struct batch *batch_at(const struct arg_scan *scan, size_t number)
{
    return &scan->batches[number % scan->batch_count];
}

static void submit_more(struct arg_scan *scan)
{
    while (scan->submitted - scan->passed < scan->batch_count && scan->next_row < scan->table->row_count) {
        struct batch *batch = batch_at(scan, scan->submitted++);
        batch->job.run = decode_batch;
        batch->scan = scan;
        batch->first_row = scan->next_row;
        batch->row_count = (uint32_t)table_read(scan->table, scan->set_column, scan->next_row, BATCH_ROWS, batch->sets);
        scan->next_row += batch->row_count;
        batch->names = scan->asked;
        if (scan->passed == 0)
            memset(&batch->names, true, sizeof(batch->names));
        workers_submit(scan->crew->workers, &batch->job);
    }
}

static const struct column_schema *find_name_column(const struct table_schema *schema)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        if (schema->columns[i].type == COLUMN_STRING && strcmp(schema->columns[i].name, "name") == 0)
            return &schema->columns[i];
    }
    return NULL;
}

struct arg_scan *arg_scan_new(const struct arg_crew *crew, const struct arg_question *question, struct arg_place start)
{
    size_t batch_count = min_u64(workers_depth(crew->workers) + 1, MAX_BATCHES);
    struct arg_scan *scan = memory_zeroed(1, sizeof(*scan) + batch_count * sizeof(struct batch));
    scan->crew = crew;
    scan->question = question;
    scan->table = &crew->readers->store->tables[start.table];
    scan->set_column = start.column;
    scan->name_column = find_name_column(&table_schemas[start.table]);
    scan->batch_count = batch_count;
    scan->batches = (struct batch *)(scan + 1);
    scan->next_row = start.row;
    scan->credit = MAX_CREDIT;
    submit_more(scan);
    return scan;
}

/* Waits for the batch, and reuses those before it. */
static void move_to(struct arg_scan *scan, size_t number)
{
    scan->current = NULL;
    for (; scan->passed < number; scan->passed++) {
        workers_wait(scan->crew->workers, &batch_at(scan, scan->passed)->job);
        if (scan->passed >= scan->batch_count) /* The first were decoded blindly. */
            scan->decoded += batch_at(scan, scan->passed)->decoded;
    }
    if (scan->decoded > scan->taken * workers_count(scan->crew->workers) + BATCH_ROWS)
        scan->credit = -MAX_CREDIT;
    submit_more(scan);
    workers_wait(scan->crew->workers, &batch_at(scan, number)->job);
    scan->current = batch_at(scan, number);
}

static ALWAYS_INLINE uint32_t find_set(const struct batch *batch, uint32_t at, int64_t set)
{
    while (at < batch->row_count && batch->sets[at] != set)
        at++;
    return at;
}

static bool seek(struct arg_scan *scan, int64_t set)
{
    for (size_t number = scan->passed + (scan->current != NULL); number < scan->submitted; number++) {
        uint32_t at = find_set(batch_at(scan, number), 0, set);
        if (at < batch_at(scan, number)->row_count) {
            move_to(scan, number);
            scan->at = at;
            return true;
        }
    }
    scan->credit -= MISS_COST;
    return false;
}

struct arg_range arg_scan_find(struct arg_scan *scan, int64_t set)
{
    if (unlikely(scan->credit < 0))
        return (struct arg_range){0};
    uint32_t at = scan->current ? find_set(scan->current, scan->at, set) : 0;
    if (likely(scan->current && at < scan->current->row_count))
        scan->at = at;
    else if (!seek(scan, set))
        return (struct arg_range){0};
    const struct batch *batch = scan->current;
    struct answer found = batch->answers[scan->at];
    scan->asked.has[batch->name_classes[scan->at]] = true;
    scan->credit += scan->credit < MAX_CREDIT;
    scan->taken++;
    return (struct arg_range){found.first == NOT_DECODED ? NULL : &batch->list, found.first, found.count};
}

bool arg_scan_is_futile(const struct arg_scan *scan)
{
    return scan->credit < 0;
}

struct waiting {
    struct workers *workers;
    struct job *job;
};

static bool wait_for_job(void *context, struct error *error)
{
    (void)error;
    const struct waiting *waiting = context;
    workers_wait(waiting->workers, waiting->job);
    return true;
}

void arg_scan_free(struct arg_scan *scan)
{
    if (!scan)
        return;
    scan->ending = true;
    for (size_t i = 0; i < scan->batch_count; i++) {
        struct error unused; /* Nobody asked for these rows. */
        error_guard(wait_for_job, &(struct waiting){scan->crew->workers, &scan->batches[i].job}, &unused);
        arg_list_free(&scan->batches[i].list);
    }
    free(scan);
}
