/* ProcessTree: processes and threads as /proc listed them. Names are derived as Perfetto derives them. */
#include "format/proto/decoder.h"

enum { KTHREADD_PID = 2 };

/* /proc adds a worker's latest work queue to its name, as in "kworker/4:2-events" or "kworker/u8:1+kblockd". */
static struct str without_work_queue(struct str name)
{
    if (!str_starts_with(name, STR("kworker/")))
        return name;
    size_t size = 0;
    while (size < name.size && name.data[size] != '-' && name.data[size] != '+')
        size++;
    return (struct str){name.data, size};
}

static void add_thread(struct event_batch *batch, int64_t ts, int32_t tid, int32_t tgid, string_id name)
{
    struct kernel_event *event = event_begin(batch, NOTICE_THREAD, notice_thread.field_count, ts, 0);
    event_set(event, NOTICE_THREAD_TID, tid);
    if (tgid)
        event_set(event, NOTICE_THREAD_TGID, tgid);
    if (name != STRING_NONE)
        event_set(event, NOTICE_THREAD_NAME, name);
    event_commit(batch, event);
}

static void decode_thread(struct proto_decoder *decoder, struct str thread, int64_t ts, struct event_batch *batch)
{
    int32_t tid = (int32_t)wire_get_int(thread, TREE_THREAD_TID),
            tgid = (int32_t)wire_get_int(thread, TREE_THREAD_TGID);
    struct str name = wire_get_bytes(thread, TREE_THREAD_NAME);
    if (tid == tgid)
        name = without_work_queue(name);
    add_thread(batch, ts, tid, tgid, name.size ? string_cache_intern(&decoder->strings, name) : STRING_NONE);
}

/* Joins the arguments with spaces, and returns how many there are. */
static size_t join_cmdline(struct str process, byte_buffer *joined)
{
    size_t count = 0;
    joined->count = 0;
    struct wire wire = wire_of(process);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag != TREE_PROCESS_CMDLINE)
            continue;
        vector_reserve(joined, field.value + 1);
        if (count++)
            joined->items[joined->count++] = ' ';
        memcpy(joined->items + joined->count, field.data, field.value);
        joined->count += field.value;
    }
    return count;
}

static void set_names(struct proto_decoder *decoder, struct str process, struct kernel_event *event)
{
    size_t arguments = join_cmdline(process, &decoder->cmdline);
    if (arguments == 0)
        return;
    struct str name = wire_get_bytes(process, TREE_PROCESS_CMDLINE);
    struct str cmdline = {decoder->cmdline.items, decoder->cmdline.count};
    if (event_int(event, NOTICE_PROCESS_PPID) == KTHREADD_PID && without_work_queue(name).size < name.size)
        name = cmdline = without_work_queue(name);
    /* A program that rewrites its command line often leaves one argument, with spaces in it. */
    if (arguments == 1)
        name = str_split(&(struct str){name.data, name.size}, ' ');
    event_set(event, NOTICE_PROCESS_NAME, string_cache_intern(&decoder->strings, name));
    event_set(event, NOTICE_PROCESS_CMDLINE, string_cache_intern(&decoder->strings, cmdline));
}

static void decode_process(struct proto_decoder *decoder, struct str process, int64_t ts, struct event_batch *batch)
{
    struct kernel_event *event = event_begin(batch, NOTICE_PROCESS, notice_process.field_count, ts, 0);
    int32_t pid = (int32_t)wire_get_int(process, TREE_PROCESS_PID);
    event_set(event, NOTICE_PROCESS_PID, pid);
    struct wire_field field;
    if (wire_find(process, TREE_PROCESS_PPID, &field))
        event_set(event, NOTICE_PROCESS_PPID, (int32_t)field.value);
    if (wire_find(process, TREE_PROCESS_UID, &field))
        event_set(event, NOTICE_PROCESS_UID, (uint32_t)field.value);
    if (wire_find(process, TREE_PROCESS_START, &field) && field.value <= TS_MAX)
        event_set(event, NOTICE_PROCESS_START_TS,
                  index_trace_time(decoder->index, CLOCK_NUMBER_BOOT, (int64_t)field.value));
    if (wire_find(process, TREE_PROCESS_IS_KTHREAD, &field))
        event_set(event, NOTICE_PROCESS_IS_KTHREAD, field.value != 0);
    set_names(decoder, process, event);
    event_commit(batch, event);
    if (wire_get_int(process, TREE_PROCESS_CMDLINE_IS_COMM))
        add_thread(batch, ts, pid, pid, event_name(event, NOTICE_PROCESS_CMDLINE));
}

void decode_process_tree(struct proto_decoder *decoder, const struct process_tree *tree, int64_t ts,
                         struct event_batch *batch)
{
    struct str bytes = index_load(decoder->index, &tree->extent, &decoder->bytes);
    struct wire_field field;
    struct wire wire;
    /* Processes come first, so that a reused pid is the new process by the time its threads are listed. */
    for (wire = wire_of(bytes); wire_next(&wire, &field);) {
        if (field.tag == TREE_PROCESS)
            decode_process(decoder, wire_bytes(&field), ts, batch);
    }
    for (wire = wire_of(bytes); wire_next(&wire, &field);) {
        if (field.tag == TREE_THREAD)
            decode_thread(decoder, wire_bytes(&field), ts, batch);
    }
    bool is_converted =
        tree->ts < 0 || clock_graph_seek(&decoder->index->clocks, &decoder->clock, tree->clock, tree->ts);
    problems_add(&batch->problems, PROBLEM_CLOCK_UNCONVERTED, !is_converted, tree->extent.place);
    problems_add(&batch->problems, PROBLEM_PACKET_DAMAGED, !wire_is_done(&wire), tree->extent.place);
}
