/* Processes and threads from /proc, as Perfetto's ProcessTree. Kernel events name a thread, but not its process. */
#pragma once

#include "base/input.h"
#include "base/map.h"
#include "record/sink.h"

/* All zeros but the first two is ready for use. */
struct task_lister {
    struct sink *sink;
    uint32_t sequence_id;
    VECTOR(int32_t) noted;
    struct map is_noted;
    struct proto_writer tree, packet;
    byte_buffer status, cmdline;
};

/* False in a pid namespace, where /proc's numbers are not those of the kernel's events. */
bool tasks_can_be_listed(void);

void tasks_list_all(struct task_lister *lister);

/* A task that has just begun, or runs a new program. */
void tasks_note(struct task_lister *lister, int32_t tid);
void tasks_list_noted(struct task_lister *lister);
void tasks_free(struct task_lister *lister);
