#include "record/counters/series.h"

#include <limits.h>
#include <stdio.h>

#include "format/proto/own_track_tags.h"
#include "import/perfetto/track_event_tags.h"
#include "record/counters/files.h"

/* A steady value is written again this often, since --ring drops the older ones. */
#define REPEAT_NS (NS_PER_SECOND / 4)

enum { PACKET_GPU_FREQUENCY = WIRE_LEN(129) };
enum { FREQUENCY_GPU_ID = WIRE_INT(1), FREQUENCY_KHZ = WIRE_INT(2) };
enum { COUNTERS_DESCRIPTOR = WIRE_LEN(1), COUNTERS_GPU_ID = WIRE_INT(3), DESCRIPTOR_SPEC = WIRE_LEN(1) };
enum {
    SPEC_ID = WIRE_INT(1),
    SPEC_NAME = WIRE_LEN(2),
    SPEC_DESCRIPTION = WIRE_LEN(3),
    SPEC_UNIT = WIRE_INT(7),
    SPEC_GROUP = WIRE_INT(10),
    SPEC_DIRECTION = WIRE_INT(11),
};
enum { LOOKS_FORWARDS = 2, SYSTEM_GROUP = 1, MEMORY_GROUP = 5, TRACK_UNIT_BYTES = 3 };

/* `measure` is a GpuCounterDescriptor.MeasureUnit. */
static const struct {
    unsigned measure, group;
    const char *name;
} units[] = {
    [BUSY_PERCENT] = {37, SYSTEM_GROUP, "%"}, [CLOCK_MHZ] = {15, SYSTEM_GROUP, "MHz"},
    [CYCLE_RATE] = {13, SYSTEM_GROUP, "Hz"},  [MEMORY_BYTES] = {7, MEMORY_GROUP, "bytes"},
    [WATTS] = {29, SYSTEM_GROUP, "W"},        [VOLTS] = {32, SYSTEM_GROUP, "V"},
    [CELSIUS] = {34, SYSTEM_GROUP, "C"},      [ON_OR_OFF] = {0, SYSTEM_GROUP, ""},
};

struct open_packet {
    struct proto_writer *to;
    size_t packet, payload;
};

static struct open_packet begin_lasting(struct series_writer *writer, uint32_t tag)
{
    size_t packet = proto_begin(&writer->lasting, TRACE_PACKET);
    proto_put_uint(&writer->lasting, PACKET_SEQUENCE_ID, writer->sequence);
    return (struct open_packet){&writer->lasting, packet, proto_begin(&writer->lasting, tag)};
}

static struct open_packet begin_timed(struct series_writer *writer, uint32_t tag, int64_t ts)
{
    size_t packet = proto_begin(&writer->timed, TRACE_PACKET);
    proto_put_int(&writer->timed, PACKET_TIMESTAMP, ts);
    proto_put_uint(&writer->timed, PACKET_SEQUENCE_ID, writer->sequence);
    return (struct open_packet){&writer->timed, packet, proto_begin(&writer->timed, tag)};
}

static void end_packet(struct open_packet open)
{
    proto_end(open.to, open.payload);
    proto_end(open.to, open.packet);
}

/* Notes the value if it is to be written. */
static bool is_news(const struct series_writer *writer, struct series *series, int64_t ts, double value)
{
    bool is_repeat = series->id && value == series->value && ts - series->written_ts < REPEAT_NS && !writer->is_ending;
    if (isnan(value) ? !series->id || isnan(series->value) : is_repeat)
        return false;
    series->value = value;
    series->written_ts = ts;
    return true;
}

static void declare_gpu_counter(struct series_writer *writer, uint32_t gpu_id, struct series *series)
{
    series->id = ++writer->last_id;
    struct open_packet open = begin_lasting(writer, PACKET_GPU_COUNTERS);
    size_t descriptor = proto_begin(open.to, COUNTERS_DESCRIPTOR), spec = proto_begin(open.to, DESCRIPTOR_SPEC);
    proto_put_uint(open.to, SPEC_ID, series->id);
    proto_put_bytes(open.to, SPEC_NAME, str_from(series->name));
    proto_put_bytes(open.to, SPEC_DESCRIPTION, str_from(series->description));
    proto_put_uint(open.to, SPEC_UNIT, units[series->quantity].measure);
    proto_put_uint(open.to, SPEC_GROUP, units[series->quantity].group);
    proto_put_uint(open.to, SPEC_DIRECTION, LOOKS_FORWARDS);
    proto_end(open.to, spec);
    proto_end(open.to, descriptor);
    proto_put_uint(open.to, COUNTERS_GPU_ID, gpu_id);
    end_packet(open);
}

void series_put_gpu(struct series_writer *writer, uint32_t gpu_id, struct series *series, int64_t ts, double value)
{
    if (!is_news(writer, series, ts, value))
        return;
    if (!series->id)
        declare_gpu_counter(writer, gpu_id, series);
    struct open_packet open = begin_timed(writer, PACKET_GPU_COUNTERS, ts);
    size_t sample = proto_begin(open.to, GPU_COUNTERS_SAMPLE);
    proto_put_uint(open.to, GPU_SAMPLE_ID, series->id);
    proto_put_double(open.to, GPU_SAMPLE_REAL, value);
    proto_end(open.to, sample);
    proto_put_uint(open.to, COUNTERS_GPU_ID, gpu_id);
    end_packet(open);
}

void series_put_frequency(struct series_writer *writer, uint32_t gpu_id, struct series *series, int64_t ts, double mhz)
{
    if (!(mhz >= 0 && mhz * 1000 <= UINT32_MAX) || !is_news(writer, series, ts, mhz))
        return;
    if (!series->id)
        series->id = ++writer->last_id;
    struct open_packet open = begin_timed(writer, PACKET_GPU_FREQUENCY, ts);
    proto_put_uint(open.to, FREQUENCY_GPU_ID, gpu_id);
    proto_put_int(open.to, FREQUENCY_KHZ, llround(mhz * 1000));
    end_packet(open);
}

/* The sequence keeps it apart from other sources' tracks. */
static uint64_t track_uuid(const struct series_writer *writer, uint32_t id)
{
    return UINT64_C(0xc0) << 56 | (uint64_t)writer->sequence << 32 | id;
}

static struct str process_name(const char *root, int32_t pid, char *buffer, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/proc/%d/cmdline", root, pid);
    struct str text = read_once(path, buffer, size), name = str_split(&text, '\0');
    if (name.size)
        return name;
    snprintf(path, sizeof(path), "%s/proc/%d/comm", root, pid);
    text = read_once(path, buffer, size);
    return str_split(&text, '\n');
}

uint64_t series_declare_process(struct series_writer *writer, int32_t pid)
{
    char buffer[256];
    struct str name = process_name(writer->root, pid, buffer, sizeof(buffer));
    uint64_t uuid = track_uuid(writer, ++writer->last_id);
    struct open_packet open = begin_lasting(writer, PACKET_TRACK_DESCRIPTOR);
    proto_put_uint(open.to, TRACK_DESC_UUID, uuid);
    size_t process = proto_begin(open.to, TRACK_DESC_PROCESS);
    proto_put_int(open.to, PROCESS_DESC_PID, pid);
    if (name.size)
        proto_put_bytes(open.to, PROCESS_DESC_NAME, name);
    proto_end(open.to, process);
    end_packet(open);
    return uuid;
}

static void declare_process_counter(struct series_writer *writer, uint64_t process, struct series *series)
{
    series->id = ++writer->last_id;
    struct open_packet open = begin_lasting(writer, PACKET_TRACK_DESCRIPTOR);
    proto_put_uint(open.to, TRACK_DESC_UUID, track_uuid(writer, series->id));
    proto_put_uint(open.to, TRACK_DESC_PARENT, process);
    proto_put_bytes(open.to, TRACK_DESC_NAME, str_from(series->name));
    proto_put_bytes(open.to, TRACK_DESC_DESCRIPTION, str_from(series->description));
    size_t counter = proto_begin(open.to, TRACK_DESC_COUNTER);
    if (series->quantity == MEMORY_BYTES)
        proto_put_uint(open.to, COUNTER_DESC_UNIT, TRACK_UNIT_BYTES);
    else
        proto_put_bytes(open.to, COUNTER_DESC_UNIT_NAME, str_from(units[series->quantity].name));
    proto_end(open.to, counter);
    end_packet(open);
}

void series_put_process(struct series_writer *writer, uint64_t process, struct series *series, int64_t ts, double value)
{
    if (!is_news(writer, series, ts, value))
        return;
    if (!series->id)
        declare_process_counter(writer, process, series);
    struct open_packet open = begin_timed(writer, WIRE_LEN(FIELD_TRACK_EVENT), ts);
    proto_put_uint(open.to, EVENT_TYPE, EVENT_TYPE_COUNTER);
    proto_put_uint(open.to, EVENT_TRACK_UUID, track_uuid(writer, series->id));
    proto_put_double(open.to, EVENT_REAL_VALUE, value);
    end_packet(open);
}

void series_flush(struct series_writer *writer)
{
    if (writer->lasting.count)
        sink_write(writer->sink, PACKET_LASTING, proto_written(&writer->lasting));
    if (writer->timed.count)
        sink_write(writer->sink, PACKET_TIMED, proto_written(&writer->timed));
    writer->lasting.count = writer->timed.count = 0;
}

void series_writer_free(struct series_writer *writer)
{
    vector_free(&writer->lasting);
    vector_free(&writer->timed);
}
