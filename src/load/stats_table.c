/* Fills `stats`: a row for each kind of problem, or for each file and machine that has it, with a sentence. */
#include <inttypes.h>
#include <stdio.h>

#include "load/file_tables.h"

static void describe_place(char *text, size_t size, enum place_kind kind, int64_t place, const struct source *source)
{
    if (kind == PLACE_TIME)
        snprintf(text, size, "%s%" PRId64 ".%06" PRId64 " s", place < 0 ? "-" : "", imaxabs(place / NS_PER_SECOND),
                 imaxabs(place % NS_PER_SECOND) / 1000);
    else if (source && source->format->line_at)
        snprintf(text, size, "line %" PRIu64, source->format->line_at(source->reader, (uint64_t)place));
    else
        snprintf(text, size, "byte %" PRId64, place);
}

static string_id make_message(struct store *store, const struct problem_kind *kind, struct problem problem,
                              const struct machine *machine, const struct source *source)
{
    char place[64] = "", message[2048];
    if (kind->place != PLACE_NONE)
        describe_place(place, sizeof(place), kind->place, problem.first_place, source);
    const char *lead = !*place ? "" : problem.count == 1 ? ", at " : ", first at ";
    const char *preposition = "", *whose = "";
    if (source && store->tables[TABLE_TRACE_FILE].row_count > 1) {
        preposition = " in ";
        whose = source->name;
    } else if (!source && machine && store->tables[TABLE_MACHINE].row_count > 1) {
        struct str name = store_text(store, table_get(&store->tables[TABLE_MACHINE], MACHINE_NAME, machine->id));
        preposition = " on ";
        whose = name.size ? name.data : "the machine with no name";
    }
    snprintf(message, sizeof(message), "%s: %" PRIu64 "%s%s%s%s", kind->description, problem.count, lead, place,
             preposition, whose);
    return store_intern(store, message);
}

/* Either of `machine` and `source` may be NULL. */
static void write_stat(struct store *store, const struct problem_kind *kind, struct problem problem,
                       const struct machine *machine, const struct source *source)
{
    static const char *const severities[] = {
        [SEVERITY_INFO] = "info", [SEVERITY_DATA_LOSS] = "data_loss", [SEVERITY_ERROR] = "error"};
    struct row row = table_append(&store->tables[TABLE_STATS]);
    row_set(row, STATS_NAME, store_intern(store, kind->name));
    row_set(row, STATS_SEVERITY, store_intern(store, severities[kind->severity]));
    row_set(row, STATS_SOURCE, store_intern(store, source || kind->place == PLACE_OFFSET ? "trace" : "analysis"));
    row_set(row, STATS_VALUE, (int64_t)problem.count);
    row_set(row, STATS_DESCRIPTION, store_intern(store, kind->description));
    row_set(row, STATS_ADVICE, store_intern(store, kind->advice));
    if (machine)
        row_set(row, STATS_MACHINE_ID, machine->id);
    if (source)
        row_set(row, STATS_TRACE_ID, source->id);
    if (problem.count)
        row_set(row, STATS_MESSAGE, make_message(store, kind, problem, machine, source));
}

/* Whether an export has brought a count of this problem along, in the first rows of `stats`. */
static bool is_carried(struct store *store, enum problem_id id, uint32_t carried_rows)
{
    for (uint32_t row = 0; row < carried_rows; row++) {
        if (str_equal(store_text(store, table_get(&store->tables[TABLE_STATS], STATS_NAME, row)),
                      str_from(problem_kinds[id].name)))
            return true;
    }
    return false;
}

/* Nothing counts it, but users' queries may name it. */
static const struct problem_kind retired = {"proto_packet_of_other_machine", SEVERITY_DATA_LOSS, PLACE_OFFSET,
                                            "Packets left out because another machine wrote them; always 0"};

void file_tables_write_stats(const struct models *models, const source_list *sources)
{
    struct store *store = models->commons->store;
    const struct machine *only = models->machines.count == 1 ? models->machines.items[0].machine : NULL;
    uint32_t carried_rows = store->tables[TABLE_STATS].row_count;
    for (int id = 0; id < PROBLEM_COUNT; id++) {
        uint32_t rows_before = store->tables[TABLE_STATS].row_count;
        vector_each(listed, sources) {
            const struct source *source = *listed;
            if (source->file.problems.of[id].count)
                write_stat(store, &problem_kinds[id], source->file.problems.of[id], source->machine, source);
        }
        vector_each(listed, &models->machines) {
            if (listed->machine->problems->of[id].count)
                write_stat(store, &problem_kinds[id], listed->machine->problems->of[id], listed->machine, NULL);
        }
        if (models->commons->problems.of[id].count ||
            (store->tables[TABLE_STATS].row_count == rows_before && !is_carried(store, id, carried_rows)))
            write_stat(store, &problem_kinds[id], models->commons->problems.of[id], only, NULL);
    }
    write_stat(store, &retired, (struct problem){0}, only, NULL);
}
