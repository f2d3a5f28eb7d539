/* Puts the outline in order, tells rows of one name apart, and chooses what starts expanded. */
#include "timeline/outline.h"

/* So many of a machine's processes that render start expanded. */
enum { OPEN_PROCESSES = 2 };

static void count_members(struct outline *outline)
{
    struct outline_group *groups = outline->groups.items;
    vector_each(group, &outline->groups)
        group->row_count = group->child_count = 0;
    for (uint32_t row = 0; row < outline->listed_rows; row++)
        groups[outline->entries.items[row].group].row_count++;
    vector_each(id, &outline->group_order)
        groups[groups[*id].parent].child_count++;
}

static bool is_needless(const struct outline_group *group)
{
    return group->row_count + group->child_count <= (group->only_if_crowded ? FEW : 0);
}

static uint32_t needed_group(const struct outline *outline, uint32_t id)
{
    while (id != ROOT_GROUP && is_needless(&outline->groups.items[id]))
        id = outline->groups.items[id].parent;
    return id;
}

/* Leaves in `group_order` the groups that are listed. */
static void drop_needless_groups(struct outline *outline)
{
    for (uint32_t id = ROOT_GROUP + 1; id < outline->groups.count; id++)
        vector_push(&outline->group_order, id);
    count_members(outline);
    vector_each(entry, &outline->entries)
        entry->group = needed_group(outline, entry->group);
    outline->group_order.count = 0;
    for (uint32_t id = ROOT_GROUP + 1; id < outline->groups.count; id++) {
        struct outline_group *group = &outline->groups.items[id];
        group->parent = needed_group(outline, group->parent);
        if (!is_needless(group))
            vector_push(&outline->group_order, id);
    }
    count_members(outline);
}

static int compare_ranks(const struct rank *a, const struct rank *b)
{
    for (size_t i = 0; i < RANK_PARTS; i++) {
        if (a->parts[i] != b->parts[i])
            return COMPARE(a->parts[i], b->parts[i]);
    }
    return 0;
}

static int compare_rows(const void *left, const void *right, void *entries)
{
    uint32_t a_id = *(const uint32_t *)left, b_id = *(const uint32_t *)right;
    const struct outline_entry *a = (struct outline_entry *)entries + a_id, *b = (struct outline_entry *)entries + b_id;
    int order = a->group != b->group ? COMPARE(a->group, b->group) : compare_ranks(&a->rank, &b->rank);
    order = order ? order : strverscmp(a->name, b->name);
    return order ? order : COMPARE(a_id, b_id);
}

static int compare_groups(const void *left, const void *right, void *groups)
{
    uint32_t a_id = *(const uint32_t *)left, b_id = *(const uint32_t *)right;
    const struct outline_group *a = (struct outline_group *)groups + a_id, *b = (struct outline_group *)groups + b_id;
    int order = a->parent != b->parent ? COMPARE(a->parent, b->parent) : compare_ranks(&a->rank, &b->rank);
    return order ? order : COMPARE(a_id, b_id);
}

static void sort_members(struct outline *outline)
{
    for (uint32_t row = 0; row < outline->listed_rows; row++)
        vector_push(&outline->row_order, row);
    if (outline->listed_rows == 0)
        return;
    qsort_r(outline->row_order.items, outline->row_order.count, sizeof(uint32_t), compare_rows, outline->entries.items);
    qsort_r(outline->group_order.items, outline->group_order.count, sizeof(uint32_t), compare_groups,
            outline->groups.items);
    uint32_t rows = 0, children = 0;
    vector_each(group, &outline->groups) {
        group->first_row = rows;
        group->first_child = children;
        rows += group->row_count;
        children += group->child_count;
    }
}

/* Rows that would look the same in the list have the same key. */
static uint64_t look_of(const struct outline *outline, uint32_t row)
{
    const struct outline_entry *entry = &outline->entries.items[row];
    uint64_t texts = hash_pair(hash_text(str_from(entry->name)), hash_text(str_from(entry->note ? entry->note : "")));
    return hash_pair(texts, outline->timeline->rows.items[row].source);
}

static void add_to_note(struct outline *outline, struct outline_entry *entry, const char *text)
{
    entry->note = entry->note ? outline_text(outline, "%s · %s", entry->note, text) : text;
}

static const char *file_path(const struct outline *outline, uint32_t file)
{
    return store_text(outline->store, table_get(&outline->store->tables[TABLE_TRACE_FILE], FILE_NAME, file)).data;
}

/* Files go by their names without folders, where those differ. */
static void label_with_files(struct outline *outline, struct map *files_by_look, struct map *files_by_name)
{
    enum { SEVERAL = MAP_MISSING - 1 };
    for (uint32_t file = 0; file < outline->store->tables[TABLE_TRACE_FILE].row_count; file++) {
        uint64_t name = hash_text(str_from(basename(file_path(outline, file))));
        map_put(files_by_name, name, 0, map_get(files_by_name, name, 0) == MAP_MISSING ? file : SEVERAL);
    }
    vector_each(row, &outline->row_order) {
        const struct outline_entry *entry = &outline->entries.items[*row];
        uint64_t look = look_of(outline, *row);
        uint32_t file = map_get(files_by_look, entry->group, look);
        if (entry->file_plus_1)
            map_put(files_by_look, entry->group, look,
                    file == MAP_MISSING || file == entry->file_plus_1 ? entry->file_plus_1 : SEVERAL);
    }
    vector_each(row, &outline->row_order) {
        struct outline_entry *entry = &outline->entries.items[*row];
        if (!entry->file_plus_1 || map_get(files_by_look, entry->group, look_of(outline, *row)) != SEVERAL)
            continue;
        const char *path = file_path(outline, entry->file_plus_1 - 1), *name = basename(path);
        add_to_note(outline, entry, map_get(files_by_name, hash_text(str_from(name)), 0) == SEVERAL ? path : name);
    }
}

/* One file can have several tracks of a name, such as counters, or more lanes than one row stacks. */
static void number_repeats(struct outline *outline, struct map *seen)
{
    vector_each(row, &outline->row_order) {
        struct outline_entry *entry = &outline->entries.items[*row];
        uint64_t look = look_of(outline, *row);
        uint32_t before = map_get(seen, entry->group, look), count = before == MAP_MISSING ? 1 : before + 1;
        map_put(seen, entry->group, look, count);
        if (count > 1)
            add_to_note(outline, entry, outline_text(outline, "#%u", count));
    }
}

static void label_rows(struct outline *outline)
{
    struct map looks = {0}, names = {0};
    if (outline->store->tables[TABLE_TRACE_FILE].row_count > 1)
        label_with_files(outline, &looks, &names);
    map_free(&names);
    map_free(&looks);
    number_repeats(outline, &looks);
    map_free(&looks);
}

/* Opens a group far enough to show a row. */
static void open_to_rows(const struct outline *outline, struct outline_group *group)
{
    for (group->collapsed = false; group->row_count == 0 && group->child_count; group->collapsed = false)
        group = outline_child(outline, group, 0);
}

static void open_leading_groups(const struct outline *outline, struct outline_group *machine)
{
    /* An open process needs `thread_state`, which takes half as long as loading: too long for the first picture. */
    enum { QUICK_SCHED_ROWS = 500000 };
    bool is_quick = outline->store->tables[TABLE_SCHED].row_count <= QUICK_SCHED_ROWS;
    uint32_t opened = 0;
    for (uint32_t i = 0; is_quick && i < machine->child_count; i++) {
        struct outline_group *group = outline_child(outline, machine, i);
        int64_t section = group->rank.parts[0];
        if ((section == SECTION_RENDERING && opened < OPEN_PROCESSES) || (section == SECTION_TRACED && opened == 0)) {
            open_to_rows(outline, group);
            opened++;
        }
    }
    open_to_rows(outline, machine);
}

void outline_arrange(struct outline *outline)
{
    drop_needless_groups(outline);
    sort_members(outline);
    label_rows(outline);
    uint32_t machines = outline->store->tables[TABLE_MACHINE].row_count;
    for (uint32_t machine = 0; machine < machines; machine++)
        open_leading_groups(outline, &outline->groups.items[outline_machine_group(outline, machine)]);
}
