/* The rows in Fenceline's own export that Perfetto's messages have no place for. The reader has taken the facts. */
#include "import/perfetto/exported_frame.h"

#include "import/perfetto/exported_rows.h"
#include "import/perfetto/fields.h"
#include "store/args.h"

enum { MAX_COLUMNS = 16 };

/* Until the other sources are done, tasks must go by the numbers that they were written under. */
struct exported_task {
    uint32_t id;
    bool has_process;
    int64_t number, start_ts, end_ts, arg_set;
    string_id name, cmdline;
};

struct exported_frame {
    VECTOR(struct exported_task) processes, threads;
    struct map files; /* from exported ids to rows */
};

/* A row's cells, in the order of its exported_table. */
struct exported_row {
    const struct exported_table *table;
    int64_t id, cells[MAX_COLUMNS];
};

/* A time below 0 goes through the conversion as 0. */
static int64_t read_time(const struct trace_packet *packet, int64_t ticks)
{
    int64_t ts;
    if (ticks < -TS_MAX || ticks > TS_MAX || !packet_convert_time(packet, CLOCK_NUMBER_BOOT, max_i64(ticks, 0), &ts))
        return CELL_NULL;
    return ts + min_i64(ticks, 0);
}

static struct exported_row read_row(const struct trace_packet *packet, const struct exported_table *table,
                                    struct str message)
{
    struct fields fields;
    fields_read_checked(&fields, message, packet);
    struct exported_row row = {table, int_or_null(&fields, ROW_ID)};
    for (unsigned i = 0; i < table->column_count; i++) {
        if (table->columns[i].kind == EXPORTED_TEXT)
            row.cells[i] = text_of(&fields, i + 1, packet->import);
        else if (table->columns[i].kind == EXPORTED_TIME)
            row.cells[i] = read_time(packet, int_or_null(&fields, i + 1));
        else
            row.cells[i] = int_or_null(&fields, i + 1);
    }
    return row;
}

static int64_t cell_of(const struct exported_row *row, unsigned column)
{
    size_t i = 0;
    while (row->table->columns[i].column != column)
        i++;
    return row->cells[i];
}

static struct row append_row(struct store *store, const struct exported_row *row)
{
    struct row added = table_append(&store->tables[row->table->id]);
    for (size_t i = 0; i < row->table->column_count; i++)
        row_set(added, row->table->columns[i].column, row->cells[i]);
    return added;
}

/* Returns the set, or 0. */
static int64_t read_args(struct import *import, struct str message)
{
    static const enum arg_type types[] = {[ROW_ARG_INT] = ARG_INT, ARG_UINT, ARG_BOOL};
    int64_t set = CELL_NULL;
    struct repeated args = repeated_in(message, ROW_ARG);
    for (struct fields arg; next_message(&args, &arg);) {
        string_id key = text_of(&arg, ROW_ARG_KEY, import);
        struct store *store = import->machine->store;
        if (key == STRING_NONE)
            continue;
        if (has_bytes(&arg, ROW_ARG_TEXT))
            args_add(store, &set, key, ARG_STRING, text_of(&arg, ROW_ARG_TEXT, import));
        if (has_int(&arg, ROW_ARG_REAL))
            args_add(store, &set, key, ARG_REAL, cell_from_real(wire_real(int_of(&arg, ROW_ARG_REAL))));
        for (unsigned number = ROW_ARG_INT; number <= ROW_ARG_BOOL; number++) {
            if (has_int(&arg, number))
                args_add(store, &set, key, types[number], int_or_null(&arg, number));
        }
    }
    return set == CELL_NULL ? 0 : set;
}

static void take_process(struct exported_frame *self, const struct trace_packet *packet, struct str message)
{
    struct exported_row row = read_row(packet, &exported_processes, message);
    if (row.id < 0 || cell_of(&row, PROCESS_PID) == CELL_NULL)
        return;
    vector_push(&self->processes, {.id = threads_process_at(packet->import->machine->threads, row.id, TS_MAX),
                                   .number = cell_of(&row, PROCESS_PID),
                                   .start_ts = cell_of(&row, PROCESS_START_TS),
                                   .end_ts = cell_of(&row, PROCESS_END_TS),
                                   .arg_set = read_args(packet->import, message),
                                   .name = cell_string(cell_of(&row, PROCESS_NAME)),
                                   .cmdline = cell_string(cell_of(&row, PROCESS_CMDLINE))});
}

static void take_thread(struct exported_frame *self, const struct trace_packet *packet, struct str message)
{
    struct exported_row row = read_row(packet, &exported_threads, message);
    if (row.id <= 0 || cell_of(&row, THREAD_TID) == CELL_NULL)
        return;
    vector_push(&self->threads, {.id = threads_thread_at(packet->import->machine->threads, NO_PID, row.id, TS_MAX),
                                 .has_process = cell_of(&row, THREAD_IS_MAIN_THREAD) != CELL_NULL,
                                 .number = cell_of(&row, THREAD_TID),
                                 .start_ts = cell_of(&row, THREAD_START_TS),
                                 .end_ts = cell_of(&row, THREAD_END_TS),
                                 .arg_set = read_args(packet->import, message),
                                 .name = cell_string(cell_of(&row, THREAD_NAME))});
}

/* The first, which is the one that ended last, lends its times to the export's own row. The others get new rows. */
static void take_file(struct exported_frame *self, const struct trace_packet *packet, struct str message)
{
    struct machine *machine = packet->import->machine;
    struct table *files = &machine->store->tables[TABLE_TRACE_FILE];
    struct exported_row row = read_row(packet, &exported_files, message);
    int64_t start = cell_of(&row, FILE_START_TS), complete = cell_of(&row, FILE_COMPLETE_TS);
    if (start == CELL_NULL || complete < start || cell_of(&row, FILE_END_TS) < complete)
        return;
    uint32_t id = machine->file;
    if (packet->import->file->has_own_bounds) {
        id = append_row(machine->store, &row).id;
        char *name = memory_format("%s/%s", store_text(machine->store, table_get(files, FILE_NAME, machine->file)).data,
                                   store_text(machine->store, cell_of(&row, FILE_NAME)).data);
        table_set(files, FILE_NAME, id, store_intern(machine->store, name));
        table_set(files, FILE_TRACE_TYPE, id, table_get(files, FILE_TRACE_TYPE, machine->file));
        table_set(files, FILE_MACHINE_ID, id, machine->id);
        table_set(files, FILE_SIZE, id, 0);
        free(name);
    }
    for (size_t i = 0; i < exported_files.column_count; i++) {
        if (exported_files.columns[i].kind != EXPORTED_TEXT)
            table_set(files, exported_files.columns[i].column, id, row.cells[i]);
    }
    packet->import->file->has_own_bounds = true;
    map_put(&self->files, (uint64_t)row.id, 0, id);
}

uint32_t exported_file(const struct import *import, uint64_t id)
{
    uint32_t row = map_get(&import->exported_frame->files, id, 0);
    return row == MAP_MISSING ? import->machine->file : row;
}

static void take_stat(const struct trace_packet *packet, struct str message)
{
    struct machine *machine = packet->import->machine;
    struct exported_row row = read_row(packet, &exported_stats, message);
    if (cell_of(&row, STATS_VALUE) <= 0)
        return;
    struct row added = append_row(machine->store, &row);
    row_set(added, STATS_MACHINE_ID, machine->id);
    row_set(added, STATS_TRACE_ID, machine->file);
}

static void take_lost_span(const struct trace_packet *packet, struct str message)
{
    struct machine *machine = packet->import->machine;
    struct exported_row row = read_row(packet, &exported_lost_spans, message);
    uint64_t cpu = (uint64_t)cell_of(&row, LOST_CPU);
    if (cell_of(&row, LOST_TS) == CELL_NULL || (uint64_t)cell_of(&row, LOST_DUR) >= TS_MAX || cpu >= MAX_CPUS)
        return;
    (void)vector_at(&machine->cpus, cpu);
    row_set(append_row(machine->store, &row), LOST_TRACE_FILE_ID, machine->file);
}

static void take_gpu_context(const struct trace_packet *packet, struct str message)
{
    struct exported_row row = read_row(packet, &exported_gpu_contexts, message);
    append_row(packet->import->machine->store, &row);
}

static void take(void *state, const struct trace_packet *packet)
{
    struct machine *machine = packet->import->machine;
    struct wire wire = wire_of(packet->payload);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == WIRE_LEN(FRAME_PROCESS))
            take_process(state, packet, wire_bytes(&field));
        else if (field.tag == WIRE_LEN(FRAME_THREAD))
            take_thread(state, packet, wire_bytes(&field));
        else if (field.tag == WIRE_LEN(FRAME_FILE))
            take_file(state, packet, wire_bytes(&field));
        else if (field.tag == WIRE_LEN(FRAME_STAT))
            take_stat(packet, wire_bytes(&field));
        else if (field.tag == WIRE_LEN(FRAME_LOST_SPAN))
            take_lost_span(packet, wire_bytes(&field));
        else if (field.tag == WIRE_LEN(FRAME_GPU_CONTEXT))
            take_gpu_context(packet, wire_bytes(&field));
        else if (field.tag == WIRE_LEN(FRAME_MACHINE_NAME))
            table_set(&machine->store->tables[TABLE_MACHINE], MACHINE_NAME, machine->id,
                      string_pool_intern(machine->store->strings, wire_bytes(&field)));
    }
    if (!wire_is_done(&wire))
        packet_problem(packet, PROBLEM_PACKET_DAMAGED);
}

static void start(void *state, struct import *import, struct proto_packets *packets)
{
    (void)packets;
    import->exported_frame = state;
    import->file->has_own_bounds = false;
}

/* What the export does not know, another file may. */
static void finish(void *state, struct import *import)
{
    const struct exported_frame *self = state;
    struct threads *threads = import->machine->threads;
    vector_each(task, &self->processes) {
        struct process *process = &threads->processes.items[task->id];
        process->pid = task->number;
        process->start_ts = cell_or(task->start_ts, process->start_ts);
        process->end_ts = cell_or(task->end_ts, process->end_ts);
        process->arg_set = task->arg_set ? task->arg_set : process->arg_set;
        process->name = task->name != STRING_NONE ? task->name : process->name;
        process->cmdline = task->cmdline;
    }
    vector_each(task, &self->threads) {
        struct thread *thread = &threads->threads.items[task->id];
        thread->tid = task->number;
        thread->start_ts = cell_or(task->start_ts, thread->start_ts);
        thread->exit_ts = task->end_ts;
        thread->arg_set = task->arg_set ? task->arg_set : thread->arg_set;
        threads_name(threads, task->id, task->name, NAME_FIXED);
        if (task->has_process && thread->upid == NO_ID) /* The process tree cannot say that a pid is 0. */
            thread->upid = threads_process_at(threads, 0, TS_MAX);
    }
}

static void free_state(void *state)
{
    struct exported_frame *self = state;
    vector_free(&self->processes);
    vector_free(&self->threads);
    map_free(&self->files);
}

const struct data_source exported_frame_source = {{FIELD_OWN_FRAME}, sizeof(struct exported_frame), start, take, finish,
                                                  free_state};
