#include "record/system_packets.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "event/recorder_facts.h"
#include "format/proto/tags.h"
#include "record/sink_owner.h"

enum { UTSNAME_SYSTEM = WIRE_LEN(1), UTSNAME_VERSION = WIRE_LEN(2), UTSNAME_MACHINE = WIRE_LEN(4) };
enum { SYSTEM_SERVICE_VERSION = WIRE_LEN(4), SYSTEM_PAGE_SIZE = WIRE_INT(6) };
enum { SERVICE_TRACING_DISABLED = WIRE_INT(5) };
enum { PERFETTO_BOOTTIME = 6 };

size_t begin_recorder_packet(struct proto_writer *to, int64_t ts)
{
    size_t packet = proto_begin(to, TRACE_PACKET);
    proto_put_int(to, PACKET_TIMESTAMP, ts);
    proto_put_uint(to, PACKET_SEQUENCE_ID, RECORDER_SEQUENCE);
    return packet;
}

void put_tree_thread(struct proto_writer *to, int32_t pid, int32_t tid, struct str name)
{
    size_t thread = proto_begin(to, TREE_THREAD);
    proto_put_int(to, TREE_THREAD_TID, tid);
    proto_put_bytes(to, TREE_THREAD_NAME, name);
    proto_put_int(to, TREE_THREAD_TGID, pid);
    proto_end(to, thread);
}

void put_clock_snapshot(struct proto_writer *to)
{
    static const struct {
        clockid_t clock;
        unsigned number;
    } clocks[] = {
        {CLOCK_BOOTTIME, PERFETTO_BOOTTIME}, {CLOCK_MONOTONIC, 3}, {CLOCK_MONOTONIC_RAW, 5}, {CLOCK_REALTIME, 1}};
    struct timespec readings[COUNT_OF(clocks)];
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        clock_gettime(clocks[i].clock, &readings[i]);

    size_t packet = begin_recorder_packet(to, record_now()), snapshot = proto_begin(to, PACKET_CLOCK_SNAPSHOT);
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        size_t reading = proto_begin(to, SNAPSHOT_CLOCK);
        proto_put_uint(to, READING_CLOCK_ID, clocks[i].number);
        proto_put_int(to, READING_TIMESTAMP, (int64_t)readings[i].tv_sec * 1000000000 + readings[i].tv_nsec);
        proto_end(to, reading);
    }
    proto_put_uint(to, SNAPSHOT_PRIMARY_CLOCK, PERFETTO_BOOTTIME);
    proto_end(to, snapshot);
    proto_end(to, packet);
}

/* The value is `text`, or `ts` if that is NULL. */
static void put_attribute(struct proto_writer *to, int64_t ts, const char *key, const char *text)
{
    size_t packet = begin_recorder_packet(to, ts), list = proto_begin(to, PACKET_TRACE_ATTRIBUTES);
    size_t item = proto_begin(to, ATTRIBUTES_ITEM);
    proto_put_bytes(to, ATTRIBUTE_KEY, str_from(key));
    text ? proto_put_bytes(to, ATTRIBUTE_TEXT, str_from(text)) : proto_put_int(to, ATTRIBUTE_INT, ts);
    proto_end(to, item);
    proto_end(to, list);
    proto_end(to, packet);
}

void put_system_info(struct proto_writer *to, int64_t ts)
{
    struct utsname system = {0};
    uname(&system);
    size_t packet = begin_recorder_packet(to, ts), info = proto_begin(to, PACKET_SYSTEM_INFO);
    size_t names = proto_begin(to, SYSTEM_UTSNAME);
    proto_put_bytes(to, UTSNAME_SYSTEM, str_from(system.sysname));
    proto_put_bytes(to, UTSNAME_VERSION, str_from(system.version));
    proto_put_bytes(to, UTSNAME_RELEASE, str_from(system.release));
    proto_put_bytes(to, UTSNAME_MACHINE, str_from(system.machine));
    proto_end(to, names);
    proto_put_bytes(to, SYSTEM_SERVICE_VERSION, STR("Fenceline " FENCELINE_VERSION));
    proto_put_int(to, SYSTEM_PAGE_SIZE, sysconf(_SC_PAGESIZE));
    proto_put_int(to, SYSTEM_CPU_COUNT, sysconf(_SC_NPROCESSORS_CONF));
    proto_end(to, info);
    proto_end(to, packet);
    put_attribute(to, ts, RECORDER_VERSION_KEY, FENCELINE_VERSION);
}

static void put_service_event(struct proto_writer *to, int64_t ts, uint32_t tag)
{
    size_t packet = begin_recorder_packet(to, ts), event = proto_begin(to, PACKET_SERVICE_EVENT);
    proto_put_uint(to, tag, true);
    proto_end(to, event);
    proto_end(to, packet);
}

void put_tracing_started(struct proto_writer *to, int64_t ts)
{
    put_service_event(to, ts, SERVICE_TRACING_STARTED);
}

void put_tracing_ended(struct proto_writer *to, int64_t ts)
{
    put_service_event(to, ts, SERVICE_TRACING_DISABLED);
}

void put_ring_start(struct proto_writer *to, int64_t ts)
{
    put_tracing_started(to, ts);
    put_attribute(to, ts, RING_START_KEY, NULL);
}
