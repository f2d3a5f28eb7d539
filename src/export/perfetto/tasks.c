/* Processes and threads: Perfetto's process tree and their own tracks, and then what those have no place for. */
#include "export/cut.h"
#include "export/perfetto/frame.h"
#include "import/perfetto/track_event_tags.h"
#include "store/args.h"

enum { TASKS_PER_TREE = 512 };

static int64_t process_cell(const struct perfetto_export *export, unsigned column, uint32_t upid)
{
    return table_get(&export->store->tables[TABLE_PROCESS], column, upid);
}

/* Returns what end_descriptor() needs. */
static size_t begin_descriptor(struct perfetto_export *export, int64_t machine, uint64_t uuid)
{
    perfetto_begin_plain_packet(export, (uint32_t)machine, CELL_NULL);
    size_t descriptor = proto_begin(&export->writer, PACKET_TRACK_DESCRIPTOR);
    proto_put_uint(&export->writer, TRACK_DESC_UUID, uuid);
    return descriptor;
}

static void end_descriptor(struct perfetto_export *export, size_t descriptor, size_t task)
{
    proto_end(&export->writer, task);
    proto_end(&export->writer, descriptor);
    perfetto_end_packet(export);
}

uint64_t perfetto_process_uuid(struct perfetto_export *export, uint32_t upid)
{
    uint64_t uuid = perfetto_uuid(UUID_OF_PROCESS, upid);
    if (likely(export->processes[upid].has_track))
        return uuid;
    export->processes[upid].has_track = true;
    size_t descriptor = begin_descriptor(export, process_cell(export, PROCESS_MACHINE_ID, upid), uuid);
    size_t process = proto_begin(&export->writer, TRACK_DESC_PROCESS);
    proto_put_int(&export->writer, THREAD_DESC_PID, perfetto_pid(export, upid));
    perfetto_put_text(export, PROCESS_DESC_NAME, process_cell(export, PROCESS_NAME, upid));
    end_descriptor(export, descriptor, process);
    return uuid;
}

/* Perfetto wants a pid here, so a thread of no known process stands for its own. */
uint64_t perfetto_thread_uuid(struct perfetto_export *export, uint32_t utid)
{
    uint64_t uuid = perfetto_uuid(UUID_OF_THREAD, utid);
    if (likely(export->threads[utid].has_track))
        return uuid;
    export->threads[utid].has_track = true;
    int64_t upid = thread_cell(export, THREAD_UPID, utid);
    size_t descriptor = begin_descriptor(export, thread_cell(export, THREAD_MACHINE_ID, utid), uuid);
    size_t thread = proto_begin(&export->writer, TRACK_DESC_THREAD);
    proto_put_int(&export->writer, THREAD_DESC_PID,
                  upid == CELL_NULL ? perfetto_tid(export, utid) : perfetto_pid(export, (uint32_t)upid));
    proto_put_int(&export->writer, THREAD_DESC_TID, perfetto_tid(export, utid));
    perfetto_put_text(export, THREAD_DESC_NAME, thread_cell(export, THREAD_NAME, utid));
    end_descriptor(export, descriptor, thread);
    return uuid;
}

/* Perfetto names a process by its first argument, and cuts that at a space unless there is a second. */
static void put_command_line(struct perfetto_export *export, uint32_t upid)
{
    struct str name = store_text(export->store, process_cell(export, PROCESS_NAME, upid));
    struct str whole = store_text(export->store, process_cell(export, PROCESS_CMDLINE, upid));
    proto_put_bytes(&export->writer, TREE_PROCESS_CMDLINE, name);
    if (whole.size > name.size && str_starts_with(whole, name) && whole.data[name.size] == ' ')
        proto_put_bytes(&export->writer, TREE_PROCESS_CMDLINE, str_skip(whole, name.size + 1));
    else if (memchr(name.data, ' ', name.size))
        proto_put_bytes(&export->writer, TREE_PROCESS_CMDLINE, STR(""));
}

static void put_process(struct perfetto_export *export, uint32_t upid)
{
    struct proto_writer *writer = &export->writer;
    size_t process = proto_begin(writer, TREE_PROCESS);
    proto_put_int(writer, TREE_PROCESS_PID, perfetto_pid(export, upid));
    int64_t parent = process_cell(export, PROCESS_PARENT_UPID, upid);
    if (parent != CELL_NULL && cut_keeps_process(export->cut, parent))
        proto_put_int(writer, TREE_PROCESS_PPID, perfetto_pid(export, (uint32_t)parent));
    if (cell_string(process_cell(export, PROCESS_NAME, upid)) != STRING_NONE)
        put_command_line(export, upid);
    int64_t uid = process_cell(export, PROCESS_UID, upid), start_ts = process_cell(export, PROCESS_START_TS, upid);
    perfetto_put_number(export, TREE_PROCESS_UID, uid == CELL_NULL ? uid : (int32_t)uid);
    perfetto_put_number(export, TREE_PROCESS_START, start_ts < 0 ? CELL_NULL : start_ts);
    proto_end(writer, process);
}

static void put_thread(struct perfetto_export *export, uint32_t utid)
{
    size_t thread = proto_begin(&export->writer, TREE_THREAD);
    proto_put_int(&export->writer, TREE_THREAD_TID, perfetto_tid(export, utid));
    perfetto_put_text(export, TREE_THREAD_NAME, thread_cell(export, THREAD_NAME, utid));
    proto_put_int(&export->writer, TREE_THREAD_TGID,
                  perfetto_pid(export, (uint32_t)thread_cell(export, THREAD_UPID, utid)));
    proto_end(&export->writer, thread);
}

/* A ProcessTree while it is filled. */
struct tree {
    size_t begin;
    uint32_t machine, count;
};

static void end_tree(struct perfetto_export *export, struct tree *tree)
{
    if (tree->count == 0)
        return;
    proto_end(&export->writer, tree->begin);
    perfetto_end_packet(export);
    tree->count = 0;
}

static void make_room(struct perfetto_export *export, struct tree *tree, int64_t machine)
{
    if (tree->count == TASKS_PER_TREE || tree->machine != machine)
        end_tree(export, tree);
    if (tree->count++ > 0)
        return;
    tree->machine = (uint32_t)machine;
    perfetto_begin_plain_packet(export, tree->machine, CELL_NULL);
    tree->begin = proto_begin(&export->writer, PACKET_PROCESS_TREE);
}

/* Perfetto would put a listed thread that has no process in the idle one. Its switches name it instead. */
static void write_trees(struct perfetto_export *export)
{
    const struct store *store = export->store;
    struct tree tree = {0};
    for (uint32_t upid = 0; upid < store->tables[TABLE_PROCESS].row_count; upid++) {
        if (store_is_idle(store, upid) || !cut_keeps_process(export->cut, upid))
            continue;
        make_room(export, &tree, process_cell(export, PROCESS_MACHINE_ID, upid));
        put_process(export, upid);
    }
    for (uint32_t utid = 0; utid < store->tables[TABLE_THREAD].row_count; utid++) {
        if (store_is_idle(store, utid) || thread_cell(export, THREAD_UPID, utid) == CELL_NULL ||
            !cut_keeps_thread(export->cut, utid))
            continue;
        make_room(export, &tree, thread_cell(export, THREAD_MACHINE_ID, utid));
        put_thread(export, utid);
    }
    end_tree(export, &tree);
}

static bool put_arg(void *context, const struct arg *arg)
{
    struct proto_writer *writer = context;
    size_t begin = proto_begin(writer, WIRE_LEN(ROW_ARG));
    proto_put_bytes(writer, WIRE_LEN(ROW_ARG_KEY), arg->key);
    if (arg->type == ARG_STRING)
        proto_put_bytes(writer, WIRE_LEN(ROW_ARG_TEXT), arg->text);
    else if (arg->type == ARG_REAL)
        proto_put_double(writer, WIRE_TAG(ROW_ARG_REAL, WIRE_FIXED64), arg->real);
    else if (arg->type == ARG_BOOL)
        proto_put_int(writer, WIRE_INT(ROW_ARG_BOOL), arg->integer);
    else if (arg->type != ARG_NULL)
        proto_put_int(writer, WIRE_INT(arg->type == ARG_INT ? ROW_ARG_INT : ROW_ARG_UINT), arg->integer);
    proto_end(writer, begin);
    return true;
}

static void write_own_row(struct perfetto_export *export, struct arg_reader *args, bool is_thread, uint32_t id)
{
    const struct exported_table *table = is_thread ? &exported_threads : &exported_processes;
    const struct table *rows = &export->store->tables[table->id];
    int64_t machine = table_get(rows, is_thread ? THREAD_MACHINE_ID : PROCESS_MACHINE_ID, id);
    int64_t set = table_get(rows, is_thread ? THREAD_ARG_SET_ID : PROCESS_ARG_SET_ID, id);
    struct own_row row = perfetto_begin_row(export, (uint32_t)machine, table);
    perfetto_put_cells(export, table, id);
    proto_put_int(&export->writer, WIRE_INT(ROW_ID), is_thread ? perfetto_tid(export, id) : perfetto_pid(export, id));
    if (set != CELL_NULL)
        args_visit(args, set, (struct arg_visitor){put_arg, &export->writer});
    perfetto_end_row(export, row);
}

static void write_tasks(struct perfetto_export *export, void *state)
{
    struct arg_reader *args = state;
    args->store = export->store;
    write_trees(export);
    for (uint32_t upid = 0; upid < export->store->tables[TABLE_PROCESS].row_count; upid++) {
        if (cut_keeps_process(export->cut, upid))
            write_own_row(export, args, false, upid);
    }
    for (uint32_t utid = 0; utid < export->store->tables[TABLE_THREAD].row_count; utid++) {
        if (cut_keeps_thread(export->cut, utid))
            write_own_row(export, args, true, utid);
    }
}

static void release(void *state)
{
    arg_reader_free(state);
}

void perfetto_write_tasks(struct perfetto_export *export)
{
    perfetto_run_part(export, sizeof(struct arg_reader), write_tasks, release);
}
