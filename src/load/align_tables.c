/* Says how each file was aligned, and which files nothing ties to the others. */
#include <stdio.h>

#include "format/proto/exported_machine.h"
#include "load/align.h"

/* Files that go by one reference. Groups that plainly share a clock all the same are joined into an island. */
struct group {
    int64_t start_ts, end_ts;
    uint32_t machine, size;
    const struct source *reference;
    bool is_nameless, is_vouched;
    const struct source *island;
    bool is_apart;
};

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    if (a->machine != b->machine)
        return COMPARE(a->machine, b->machine);
    if (a->start_ts != b->start_ts)
        return COMPARE(a->start_ts, b->start_ts);
    int by_name = strcmp(a->reference->name, b->reference->name);
    return by_name ? by_name : COMPARE(a->reference->id, b->reference->id);
}

/* `groups` has a place for each source. Returns how many have events, and lists those. */
static size_t gather_groups(const source_list *sources, struct group *groups, struct group **list)
{
    size_t count = 0;
    vector_each(listed, sources) {
        const struct source *source = *listed, *reference = source->tie.reference;
        struct group *group = &groups[reference->id];
        if (!group->reference)
            *group = (struct group){INT64_MAX, INT64_MIN, reference->machine_id, 0, reference, true};
        group->size += !source->outer;
        group->is_nameless &= source->tie.is_nameless;
        group->is_vouched |= source->has_offset || source->file.clock.has_own_offset;
        if (source_start_ts(source) > source_end_ts(source))
            continue;
        if (group->start_ts > group->end_ts)
            list[count++] = group;
        group->start_ts = min_i64(group->start_ts, source_start_ts(source));
        group->end_ts = max_i64(group->end_ts, source_end_ts(source));
    }
    qsort(list, count, sizeof(struct group *), compare_groups);
    return count;
}

/* A clock without a name is taken to be that of the files near it. Two with names are known to differ. */
static size_t island_size(struct group **list, size_t count)
{
    struct group all = *list[0];
    size_t size = 1;
    for (; size < count; size++) {
        const struct group *next = list[size];
        if (next->machine != all.machine || (!next->is_nameless && !all.is_nameless) ||
            !spans_are_near(all.start_ts, all.end_ts, next->start_ts, next->end_ts))
            break;
        all.end_ts = max_i64(all.end_ts, next->end_ts);
        all.is_nameless &= next->is_nameless;
    }
    return size;
}

/* Each offset that the user gave accounts for one island. Returns the first of the rest; the others are apart. */
static const struct source *find_islands(struct group **list, size_t count)
{
    const struct source *mainland = NULL;
    for (size_t first = 0, size; first < count; first += size) {
        size = island_size(list + first, count - first);
        bool is_vouched = false;
        for (size_t i = first; i < first + size; i++)
            is_vouched |= list[i]->is_vouched;
        for (size_t i = first; i < first + size; i++) {
            list[i]->island = size > 1 ? list[first]->reference : NULL;
            list[i]->is_apart = mainland && !is_vouched;
        }
        if (!mainland && !is_vouched)
            mainland = list[first]->reference;
    }
    return mainland;
}

static string_id name_clock(struct store *store, const struct file_clock *clock)
{
    static const char *const names[] = {
        NULL, "REALTIME", "REALTIME_COARSE", "MONOTONIC", "MONOTONIC_COARSE", "MONOTONIC_RAW", "BOOTTIME"};
    uint32_t number = clock->has_date || clock->has_base ? CLOCK_NUMBER_REALTIME : clock->name.number;
    if (number == 0)
        return clock->name.text;
    char text[32];
    snprintf(text, sizeof(text), "clock %u", number);
    return store_intern(store, number < COUNT_OF(names)        ? names[number]
                               : number == CLOCK_NUMBER_FTRACE ? "local"
                                                               : text);
}

static string_id name_tie(struct store *store, const struct source *source, const struct group *group)
{
    static const char *const names[] = {"guess", "time shift", "snapshot",  "base time",
                                        "date",  "sync id",    "parent_ts", "realtime_ts"};
    while (source->outer)
        source = source->outer;
    if (group->size > 1 && source == group->reference)
        return store_intern(store, "reference");
    if (group->size == 1)
        return store_intern(store, group->is_vouched ? "offset" : group->island ? "assumed" : "none");
    char text[128] = "", *end = text;
    for (size_t bit = 0; bit < COUNT_OF(names); bit++) {
        if (source->tie.kinds >> bit & 1)
            end = stpcpy(stpcpy(end, end == text ? "" : ", "), names[bit]);
    }
    return store_intern(store, *text ? text : "same clock");
}

static void write_file(struct store *store, const struct source *source, const struct group *group, bool is_alone)
{
    struct table *files = &store->tables[TABLE_TRACE_FILE];
    const struct time_shift *shift = &source->file.clock.shift;
    int64_t start_ts =
        source_start_ts(source) <= source_end_ts(source) ? time_shift_undo(shift, source_start_ts(source)) : 0;
    table_set(files, FILE_CLOCK, source->id, name_clock(store, &source->file.clock));
    table_set(files, FILE_CLOCK_SHIFT, source->id, max_i64(time_shift_at(shift, start_ts), -INT64_MAX));
    table_set(files, FILE_CLOCK_OFFSET, source->id, source->has_offset ? source->offset_ns : CELL_NULL);
    table_set(files, FILE_CLOCK_TIE, source->id, is_alone ? STRING_NONE : name_tie(store, source, group));
}

static void write_base_time(struct store *store, const struct source *source)
{
    if (!source->file.clock.has_base)
        return;
    struct row row = table_append(&store->tables[TABLE_METADATA]);
    row_set(row, METADATA_NAME, store_intern(store, BASE_TIME_FACT));
    row_set(row, METADATA_KEY_TYPE, store_intern(store, "single"));
    row_set(row, METADATA_INT_VALUE, source->file.clock.base_ns);
    row_set(row, METADATA_MACHINE_ID, source->machine_id);
    row_set(row, METADATA_TRACE_ID, source->id);
}

/* One warning names them all, in the row that `stats` has for it. */
static void warn(struct store *store, struct group **list, size_t count, const struct source *mainland)
{
    enum { MAX_NAMED = 3, NAME_BYTES = 400 };
    const struct problem_kind *kind = &problem_kinds[PROBLEM_CLOCKS_UNTIED];
    char names[MAX_NAMED * (NAME_BYTES + 2) + 1] = "", *end = names, more[48] = "", message[2048];
    size_t apart = 0, named = 0;
    for (size_t i = 0; i < count; i++) {
        apart += list[i]->is_apart ? list[i]->size : 0;
        if (list[i]->is_apart && named < MAX_NAMED)
            end += snprintf(end, NAME_BYTES + 3, "%s%.*s", named++ ? ", " : "", NAME_BYTES, list[i]->reference->name);
    }
    if (apart == 0)
        return;
    if (apart > named)
        snprintf(more, sizeof(more), " and %zu more", apart - named);
    snprintf(message, sizeof(message), "Nothing ties the clock of %s%s to that of %.*s", names, more, NAME_BYTES,
             mainland->name);
    struct table *stats = &store->tables[TABLE_STATS];
    for (uint32_t row = 0; row < stats->row_count; row++) {
        if (table_get(stats, STATS_NAME, row) == store_intern(store, kind->name)) {
            table_set(stats, STATS_VALUE, row, (int64_t)apart);
            table_set(stats, STATS_MESSAGE, row, store_intern(store, message));
            return;
        }
    }
}

void align_write_tables(struct store *store, const source_list *sources)
{
    struct group *groups = NEW_ARRAY(struct group, sources->count + 1);
    struct group **list = NEW_ARRAY(struct group *, sources->count + 1);
    size_t count = gather_groups(sources, groups, list), outer_count = 0;
    const struct source *mainland = find_islands(list, count);
    vector_each(source, sources)
        outer_count += !(*source)->outer;
    vector_each(source, sources) {
        write_file(store, *source, &groups[(*source)->tie.reference->id], outer_count == 1);
        write_base_time(store, *source);
    }
    if (mainland)
        warn(store, list, count, mainland);
    free(list);
    free(groups);
}
