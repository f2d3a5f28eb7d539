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

uint32_t job_owner(const struct owners *owners, int64_t job)
{
    const struct table *jobs = &owners->store->tables[TABLE_GPU_JOB];
    return owners_find(owners, table_get(jobs, JOB_UPID, (uint32_t)job), table_get(jobs, JOB_UTID, (uint32_t)job));
}

struct owner_label owners_label(const struct owners *owners, uint32_t owner)
{
    if (owner == NO_OWNER)
        return (struct owner_label){owner, false, UNKNOWN, NULL, UNKNOWN};
    bool is_thread = owner >= owners->processes->row_count;
    const struct table *table = is_thread ? owners->threads : owners->processes;
    uint32_t row = is_thread ? owner - owners->processes->row_count : owner;
    int64_t name = table_get(table, is_thread ? THREAD_NAME : PROCESS_NAME, row);
    return (struct owner_label){owner, is_thread, table_get(table, is_thread ? THREAD_TID : PROCESS_PID, row),
                                text_or_null(owners->store, name),
                                table_get(table, is_thread ? THREAD_MACHINE_ID : PROCESS_MACHINE_ID, row)};
}

static bool is_named(const char *name, const char *wanted)
{
    return name && (strcmp(name, wanted) == 0 || (*name == '/' && strcmp(strrchr(name, '/') + 1, wanted) == 0));
}

static bool is_machine(const struct owners *owners, int64_t machine, const char *wanted)
{
    const struct table *machines = &owners->store->tables[TABLE_MACHINE];
    const char *name = text_or_null(owners->store, table_get(machines, MACHINE_NAME, (uint32_t)machine));
    int64_t id;
    return (name && strcmp(name, wanted) == 0) || (str_to_int(str_from(wanted), &id) && id == machine);
}

/* `machine` may be NULL. */
static bool select_on(struct owners *owners, const char *name_or_pid, const char *machine)
{
    int64_t pid;
    bool is_number = str_to_int(str_from(name_or_pid), &pid), found = false;
    for (uint32_t owner = 0; owner < owners->count; owner++) {
        struct owner_label label = owners_label(owners, owner);
        if (label.is_thread && owners_find(owners, CELL_NULL, owner - owners->processes->row_count) != owner)
            continue;
        owners->selected[owner] = ((is_number && label.pid == pid) || is_named(label.name, name_or_pid)) &&
                                  (!machine || is_machine(owners, label.machine, machine));
        found |= owners->selected[owner];
    }
    return found;
}

/* Android has processes with an "@" in their names, so the whole text is tried first. */
bool owners_select(struct owners *owners, const char *name_or_pid)
{
    owners->selected = NEW_ARRAY(bool, owners->count);
    const char *at = strrchr(name_or_pid, '@');
    if (select_on(owners, name_or_pid, NULL))
        return true;
    if (!at)
        return false;
    char *process = memory_copy_text((struct str){name_or_pid, (size_t)(at - name_or_pid)});
    bool found = select_on(owners, process, at + 1);
    free(process);
    return found;
}
