#include "analysis/owners.h"

#include "analysis/scan.h"

void owners_init(struct owners *owners, struct store *store)
{
    *owners = (struct owners){store, store_table(store, TABLE_PROCESS), store_table(store, TABLE_THREAD)};
    owners->count = owners->processes->row_count + owners->threads->row_count;
}

void owners_free(struct owners *owners)
{
    free(owners->selected);
    owners->selected = NULL;
}

uint32_t owners_find(const struct owners *owners, int64_t upid, int64_t utid)
{
    if (is_row_of(owners->processes, upid))
        return (uint32_t)upid;
    if (!is_row_of(owners->threads, utid) || table_get(owners->threads, THREAD_IS_IDLE, (uint32_t)utid) == 1)
        return NO_OWNER;
    upid = table_get(owners->threads, THREAD_UPID, (uint32_t)utid);
    return is_row_of(owners->processes, upid) ? (uint32_t)upid : owners->processes->row_count + (uint32_t)utid;
}

struct owner_label owners_label(const struct owners *owners, uint32_t owner)
{
    if (owner == NO_OWNER)
        return (struct owner_label){owner, false, UNKNOWN, NULL};
    bool is_thread = owner >= owners->processes->row_count;
    const struct table *table = is_thread ? owners->threads : owners->processes;
    uint32_t row = is_thread ? owner - owners->processes->row_count : owner;
    int64_t name = table_get(table, is_thread ? THREAD_NAME : PROCESS_NAME, row);
    return (struct owner_label){owner, is_thread, table_get(table, is_thread ? THREAD_TID : PROCESS_PID, row),
                                text_or_null(owners->store, name)};
}

static bool is_named(const char *name, const char *wanted)
{
    return name && (strcmp(name, wanted) == 0 || (*name == '/' && strcmp(strrchr(name, '/') + 1, wanted) == 0));
}

bool owners_select(struct owners *owners, const char *name_or_pid)
{
    int64_t pid;
    bool is_number = str_to_int(str_from(name_or_pid), &pid), found = false;
    owners->selected = NEW_ARRAY(bool, owners->count);
    for (uint32_t owner = 0; owner < owners->count; owner++) {
        struct owner_label label = owners_label(owners, owner);
        if (label.is_thread && owners_find(owners, CELL_NULL, owner - owners->processes->row_count) != owner)
            continue;
        owners->selected[owner] = (is_number && label.pid == pid) || is_named(label.name, name_or_pid);
        found |= owners->selected[owner];
    }
    return found;
}
