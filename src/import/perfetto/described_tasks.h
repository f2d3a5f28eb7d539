/* The threads and processes that track descriptors describe. */
#pragma once

#include "clock/file_clock.h"
#include "import/perfetto/data_source.h"
#include "model/threads.h"

/* Start with described_tasks_init(). */
struct described_tasks {
    struct threads *threads;
    struct store *store;
    const struct time_shift *shift;
    size_t kernel_threads, kernel_processes; /* those below these ids were known before */
    uint32_t reuses;                         /* how often a pid or tid has changed its meaning */
    VECTOR(bool) thread_has_track, process_has_track;
    VECTOR(uint8_t) process_name_ranks;
};

/* A ThreadDescriptor or ProcessDescriptor, and Chrome's addition to it, which may be empty. */
struct task_descriptor {
    struct str plain, chrome;
};

void described_tasks_init(struct described_tasks *tasks, struct machine *machine, const struct time_shift *shift);
void described_tasks_free(struct described_tasks *tasks);

int64_t descriptor_pid(struct task_descriptor descriptor);

/* A sandboxed thread's tid means nothing to the kernel, so, as in Perfetto, it has the pid in its upper half. */
int64_t descriptor_tid(struct task_descriptor descriptor);

static inline int64_t sandboxed_tid(int64_t pid, int64_t tid)
{
    return (int64_t)((uint64_t)pid << 32 | (uint64_t)tid);
}

/* The utid or upid for a new track of a thread or process. A second track means that the number was reused. */
uint32_t described_tasks_claim_thread(struct described_tasks *tasks, struct task_descriptor descriptor, int64_t ts);
uint32_t described_tasks_claim_process(struct described_tasks *tasks, struct task_descriptor descriptor, int64_t ts);

void described_tasks_name_thread(struct described_tasks *tasks, uint32_t utid, struct task_descriptor descriptor);
void described_tasks_name_process(struct described_tasks *tasks, uint32_t upid, struct task_descriptor descriptor);

/* `rank` is the place that the program wants it shown in, or CELL_NULL. */
void described_tasks_add_thread_args(struct described_tasks *tasks, uint32_t utid, int64_t rank);
void described_tasks_add_process_args(struct described_tasks *tasks, uint32_t upid, struct task_descriptor descriptor,
                                      int64_t rank);
