/* The packets that Perfetto's service would write: clocks, the machine, its threads, and when tracing began and ended.
 */
#pragma once

#include "format/proto/writer.h"

/* Starts one of the recorder's own packets. End it with proto_end(). */
size_t begin_recorder_packet(struct proto_writer *to, int64_t ts);

/* One of a ProcessTree's threads. */
void put_tree_thread(struct proto_writer *to, int32_t pid, int32_t tid, struct str name);

void put_clock_snapshot(struct proto_writer *to);
void put_system_info(struct proto_writer *to, int64_t ts);
void put_tracing_started(struct proto_writer *to, int64_t ts);
void put_tracing_ended(struct proto_writer *to, int64_t ts);

/* Says that the record is whole only from `ts` on. */
void put_ring_start(struct proto_writer *to, int64_t ts);
