/* GpuLog: a driver's messages, as instants named for their severity. */
#include "import/perfetto/fields.h"
#include "model/tracks.h"

enum { GPU_LOG_PACKET = 63 };
enum { LOG_SEVERITY = 1, LOG_TAG, LOG_MESSAGE };

static void take(void *state, const struct trace_packet *packet)
{
    (void)state;
    static const struct track_type log_track = {"gpu_log", SCOPE_GLOBAL, false, "GPU Log"};
    static const char *const severities[] = {"UNSPECIFIED", "VERBOSE", "DEBUG", "INFO", "WARNING", "ERROR"};
    struct machine *machine = packet->import->machine;
    struct fields log;
    if (packet->ts_is_lost || !fields_read_checked(&log, packet->payload, packet))
        return;
    const char *severity = NAME_IN(severities, int_of(&log, LOG_SEVERITY), "UNKNOWN_SEVERITY");
    struct slice_mark mark = {packet->ts, tracks_get(machine->tracks, &(struct track_key){&log_track, machine->file}),
                              store_intern(machine->store, severity), .arg_set = packet_arg_set(packet, 0)};
    slices_add(machine->slices, &mark, 0);
}

static void read_args(const struct stored_packet *packet, struct arg_visitor visitor)
{
    struct fields log;
    fields_read(&log, packet->payload);
    if (has_bytes(&log, LOG_TAG) && !arg_visit_text(visitor, STR("tag"), bytes_of(&log, LOG_TAG)))
        return;
    if (has_bytes(&log, LOG_MESSAGE))
        arg_visit_text(visitor, STR("message"), bytes_of(&log, LOG_MESSAGE));
}

const struct data_source gpu_log_source = {{GPU_LOG_PACKET}, .take = take, .read_args = read_args};
