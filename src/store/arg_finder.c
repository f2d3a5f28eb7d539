#include "store/arg_finder.h"

/* More threads would only wait for the one that takes the answers. */
enum { MAX_CREW = 8 };

/* Searching so many cells for a set takes about as long as decoding one. */
enum { CELLS_PER_LOOKUP = 256, MIN_PATIENCE = 1024 };

/* Tables that are yet to be derived have no rows that a query could have read. */
static bool is_searched(const struct store *store, enum table_id table, size_t column)
{
    return table_schemas[table].columns[column].type == COLUMN_ARG_SET && !store->derivers[table];
}

static size_t first_patience(const struct store *store)
{
    size_t cells = 0;
    for (unsigned table = 0; table < TABLE_COUNT; table++) {
        for (size_t column = 0; column < table_schemas[table].column_count; column++)
            cells += is_searched(store, table, column) ? store->tables[table].row_count : 0;
    }
    return max_u64(cells / CELLS_PER_LOOKUP, MIN_PATIENCE);
}

static bool find_row(const struct table *table, int64_t set, struct arg_place *place)
{
    int64_t cells[BLOCK_ROWS];
    for (place->row = 0; place->row < table->row_count;) {
        size_t count = table_read(table, place->column, place->row, BLOCK_ROWS, cells);
        for (size_t i = 0; i < count; i++, place->row++) {
            if (cells[i] == set)
                return true;
        }
    }
    return false;
}

static bool find_place(const struct store *store, int64_t set, struct arg_place *place)
{
    for (unsigned table = 0; table < TABLE_COUNT; table++) {
        for (size_t column = 0; column < table_schemas[table].column_count; column++) {
            *place = (struct arg_place){table, table_schemas[table].columns[column].stored};
            if (is_searched(store, table, column) && find_row(&store->tables[table], set, place))
                return true;
        }
    }
    return false;
}

static void hire_crew(struct arg_finder *finder)
{
    struct arg_crew *crew = &finder->crew;
    if (!crew->readers) {
        crew->readers = NEW_ARRAY(struct arg_reader, MAX_CREW);
        for (size_t i = 0; i < MAX_CREW; i++)
            crew->readers[i].store = finder->reader.store;
    }
    if (!crew->workers)
        crew->workers = workers_new((unsigned)min_u64(threads_wanted(finder->reader.store->threads), MAX_CREW));
}

/* Each try waits twice as long as the last, so look-ups in no order lose little to them. */
static void consider_scan(struct arg_finder *finder, struct asked_question *asked, int64_t set)
{
    const struct store *store = finder->reader.store;
    if (asked->patience == 0)
        asked->patience = first_patience(store);
    if (asked->count < asked->patience)
        return;
    asked->count = 0;
    asked->patience *= 2;
    struct arg_place place;
    if (!find_place(store, set, &place))
        return;
    hire_crew(finder);
    asked->scan = arg_scan_new(&finder->crew, &asked->question, place);
}

static struct asked_question *find_question(struct arg_finder *finder, const struct arg_question *question)
{
    for (size_t i = 0; i < finder->question_count; i++) {
        struct asked_question *asked = &finder->questions[i];
        if (asked->question.extent == question->extent && str_equal(asked->question.key, question->key))
            return asked;
    }
    return NULL;
}

static void add_question(struct arg_finder *finder, const struct arg_question *question)
{
    struct str key = {memory_copy_text(question->key.size ? question->key : STR("")), question->key.size};
    finder->questions[finder->question_count++] = (struct asked_question){{question->extent, key}};
}

static void note_unforeseen(struct arg_finder *finder, struct asked_question *asked, int64_t set)
{
    if (asked->scan && arg_scan_is_futile(asked->scan)) {
        arg_scan_free(asked->scan);
        asked->scan = NULL;
    }
    if (!asked->scan && ++asked->count >= MIN_PATIENCE)
        consider_scan(finder, asked, set);
}

static __attribute__((noinline)) struct arg_range decode_now(struct arg_finder *finder, struct asked_question *asked,
                                                             int64_t set, const struct arg_question *question)
{
    if (asked)
        note_unforeseen(finder, asked, set);
    else if (finder->question_count < ARG_FINDER_QUESTIONS)
        add_question(finder, question);
    arg_list_clear(&finder->list);
    args_visit(&finder->reader, set, arg_listing_visitor(&(struct arg_listing){&finder->list, question}));
    return (struct arg_range){&finder->list, 0, (uint32_t)finder->list.args.count};
}

struct arg_range arg_finder_find(struct arg_finder *finder, int64_t set, const struct arg_question *question)
{
    if (!args_may_exist(set))
        return (struct arg_range){&finder->list};
    struct asked_question *asked = find_question(finder, question);
    struct arg_range answer = asked && asked->scan ? arg_scan_find(asked->scan, set) : (struct arg_range){0};
    return answer.list ? answer : decode_now(finder, asked, set, question);
}

void arg_finder_rest(struct arg_finder *finder)
{
    for (; finder->question_count > 0; finder->question_count--) {
        struct asked_question *asked = &finder->questions[finder->question_count - 1];
        arg_scan_free(asked->scan);
        free((char *)asked->question.key.data);
    }
    workers_free(finder->crew.workers);
    for (size_t i = 0; finder->crew.readers && i < MAX_CREW; i++)
        arg_reader_free(&finder->crew.readers[i]);
    free(finder->crew.readers);
    finder->crew = (struct arg_crew){0};
}

void arg_finder_free(struct arg_finder *finder)
{
    arg_finder_rest(finder);
    arg_list_free(&finder->list);
    arg_reader_free(&finder->reader);
}
