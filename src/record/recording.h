/* One recording, from starting its sources and its command to putting everything back. */
#pragma once

#include "record/child.h"
#include "record/offspring.h"

enum record_part { PART_KERNEL, PART_COUNTERS, PART_VULKAN, PART_COUNT };

struct record_plan {
    struct record_settings settings;
    struct record_notes notes;
    bool leaves_out[PART_COUNT];
    int64_t duration_ns, ring_ns; /* 0 for no limit */
    const char *const *command;   /* or NULL */
    uint64_t open_file_limit;
};

struct recording {
    struct record_plan plan;
    struct user user;
    struct child child;
    struct offspring offspring;
    struct sink *sink;
    void *states[PART_COUNT];
    environment_list environment;
    struct proto_writer packets;
    int64_t start_ts, end_ts;
};

void recording_list(const struct record_plan *plan);

/* Start with all zeros but the plan. Whatever comes of it, call recording_stop() and recording_free(). */
bool recording_start(struct recording *recording, const char *path, struct error *error);

enum recording_end { END_OF_COMMAND, END_OF_DURATION, END_BY_REQUEST, END_BY_FAILURE };

/* Returns when the recording should stop, which `stop_fd` asks for by becoming readable. */
enum recording_end recording_wait(struct recording *recording, int stop_fd);

/* Stops the sources and completes the file. Never raises. */
bool recording_stop(struct recording *recording, struct error *error);
void recording_free(struct recording *recording);
