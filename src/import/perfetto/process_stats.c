/* ProcessStats: what the recorder polls from each process's files in /proc. */
#include "import/perfetto/fields.h"
#include "model/cpu_models.h"

enum { PROCESS_STATS_PACKET = 9, POLLED_PROCESSES = 1 };
enum { POLLED_PID = 1, POLLED_THREADS = 11, POLLED_TID = WIRE_INT(1) };

static const struct track_type smaps_track = {"smaps", SCOPE_PROCESS, true};
static const struct track_type runtime_track = {"proc_stat_runtime", SCOPE_PROCESS, true};

static const struct {
    unsigned field;
    const char *name;
    const struct track_type *type;
    double scale;
} counters[] = {
    {2, "mem.virt", &resident_memory_track, 1024},      {3, "mem.rss", &resident_memory_track, 1024},
    {4, "mem.rss.anon", &resident_memory_track, 1024},  {5, "mem.rss.file", &resident_memory_track, 1024},
    {6, "mem.rss.shmem", &resident_memory_track, 1024}, {7, "mem.swap", &resident_memory_track, 1024},
    {8, "mem.locked", &resident_memory_track, 1024},    {9, "mem.rss.watermark", &resident_memory_track, 1024},
    {10, "oom_score_adj", &oom_score_track, 1},         {16, "mem.smaps.rss", &smaps_track, 1024},
    {17, "mem.smaps.pss", &smaps_track, 1024},          {18, "mem.smaps.pss.anon", &smaps_track, 1024},
    {19, "mem.smaps.pss.file", &smaps_track, 1024},     {20, "mem.smaps.pss.smem", &smaps_track, 1024},
    {21, "runtime.user_ns", &runtime_track, 1},         {22, "runtime.kernel_ns", &runtime_track, 1},
    {23, "mem.smaps.swap.pss", &smaps_track, 1024},     {24, "mem.dmabuf_rss", &resident_memory_track, 1024},
};

struct process_stats {
    string_id names[COUNT_OF(counters)];
};

static void start(void *state, struct import *import, struct proto_packets *packets)
{
    (void)packets;
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        ((struct process_stats *)state)->names[i] = store_intern(import->machine->store, counters[i].name);
}

static void add_process(const struct process_stats *self, const struct trace_packet *packet, struct str message)
{
    struct machine *machine = packet->import->machine;
    struct fields process;
    fields_read_checked(&process, message, packet);
    int32_t pid = (int32_t)int_of(&process, POLLED_PID);
    uint32_t upid = packet_process(packet, pid);
    if (upid == NO_ID)
        return;
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        if (!has_int(&process, counters[i].field))
            continue;
        struct track_key key = {counters[i].type, machine->file, upid, self->names[i]};
        double value = (double)(int64_t)int_of(&process, counters[i].field) * counters[i].scale;
        tracks_add_value(machine->tracks, tracks_get(machine->tracks, &key), packet->ts, value);
    }
    if (!has_bytes(&process, POLLED_THREADS))
        return;
    struct repeated threads = repeated_in(message, POLLED_THREADS);
    for (struct str thread; next_bytes(&threads, &thread);)
        threads_thread_at(machine->threads, pid, (int32_t)wire_get_int(thread, POLLED_TID), packet->ts);
}

static void take(void *state, const struct trace_packet *packet)
{
    if (packet->ts_is_lost || !payload_is_whole(packet))
        return;
    struct repeated processes = repeated_in(packet->payload, POLLED_PROCESSES);
    for (struct str process; next_bytes(&processes, &process);)
        add_process(state, packet, process);
}

const struct data_source process_stats_source = {{PROCESS_STATS_PACKET}, sizeof(struct process_stats), start, take};
