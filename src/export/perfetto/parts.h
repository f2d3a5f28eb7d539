/* What the parts of the Perfetto export share. Each part writes packets from some of the tables. */
#pragma once

#include "format/proto/own_tags.h"
#include "format/proto/tags.h"
#include "format/proto/writer.h"
#include "store/store.h"

/* How a process or a thread is written. */
struct written_task {
    int32_t number; /* its pid or tid */
    bool has_track;
};

struct perfetto_export {
    struct store *store;
    const struct cut *cut;
    struct output *output;
    struct proto_writer writer; /* put a packet's fields here */

    /* The rest is for the functions below. */
    size_t packet;
    uint32_t sequence_count;
    uint64_t uuid_count;
    struct written_task *processes, *threads; /* by upid and utid */
    uint32_t *plain_sequences;                /* by machine */
};

/*
 * Runs a part with `size` zeroed bytes of state. release(), if any, gets them afterwards even if write() raised, which
 * any packet may, on a full disk.
 */
void perfetto_run_part(struct perfetto_export *export, size_t size,
                       void (*write)(struct perfetto_export *export, void *state), void (*release)(void *state));

/* A sequence has its own interned data and defaults, and must stay on one machine. */
static inline uint32_t perfetto_new_sequence(struct perfetto_export *export)
{
    return ++export->sequence_count;
}

/* `machine` is a row of `machine`. `ts` is on the trace's clock and not negative, or CELL_NULL for no time. */
static inline void perfetto_begin_packet(struct perfetto_export *export, uint32_t machine, uint32_t sequence,
                                         int64_t ts)
{
    export->packet = proto_begin(&export->writer, TRACE_PACKET);
    if (ts != CELL_NULL)
        proto_put_int(&export->writer, PACKET_TIMESTAMP, ts);
    proto_put_uint(&export->writer, PACKET_SEQUENCE_ID, sequence);
    if (machine)
        proto_put_uint(&export->writer, PACKET_MACHINE_ID, machine);
}

/* For a packet that needs no state of a sequence. */
static inline void perfetto_begin_plain_packet(struct perfetto_export *export, uint32_t machine, int64_t ts)
{
    perfetto_begin_packet(export, machine, export->plain_sequences[machine], ts);
}

void perfetto_end_packet(struct perfetto_export *export);

/*
 * No two processes of a machine are written under one pid, and no two threads under one tid, so a number names its
 * task at any time. These are the true numbers unless those were reused or do not fit. Loading puts the true ones
 * back after the importers have run: an importer looks tasks up by the written numbers.
 */
static inline int32_t perfetto_pid(const struct perfetto_export *export, uint32_t upid)
{
    return export->processes[upid].number;
}

static inline int32_t perfetto_tid(const struct perfetto_export *export, uint32_t utid)
{
    return export->threads[utid].number;
}

/* The uuid of a process's or thread's own track. The first call writes its descriptor, so call outside a packet. */
uint64_t perfetto_process_uuid(struct perfetto_export *export, uint32_t upid);
uint64_t perfetto_thread_uuid(struct perfetto_export *export, uint32_t utid);

/* The low two bits of a uuid say what the rest counts. */
enum { UUID_OF_TRACK, UUID_OF_PROCESS, UUID_OF_THREAD, UUID_OF_OTHER };

static inline uint64_t perfetto_uuid(unsigned kind, uint64_t id)
{
    return (id + 1) << 2 | kind;
}

/* For a row of `track`. */
static inline uint64_t perfetto_track_uuid(uint32_t track_id)
{
    return perfetto_uuid(UUID_OF_TRACK, track_id);
}

/* For a track that is no row of a table, such as a group. */
static inline uint64_t perfetto_new_uuid(struct perfetto_export *export)
{
    return perfetto_uuid(UUID_OF_OTHER, export->uuid_count++);
}

/* The parts. perfetto.c lists them in the order of writing. */
void perfetto_write_machines(struct perfetto_export *export);
void perfetto_write_recording(struct perfetto_export *export);
void perfetto_write_tasks(struct perfetto_export *export);
void perfetto_write_kernel_events(struct perfetto_export *export);
