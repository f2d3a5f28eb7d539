/* Something that a recording takes data from: the kernel's events, counters, or Vulkan programs. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "record/sink.h"

struct record_settings {
    const char *root;          /* before "/sys" and "/proc" for counters and drivers; "" for this machine's own */
    const char *const *events; /* more kernel events, as "system:name", "system" or "name" */
    size_t event_count;
    unsigned sample_hz;
    unsigned buffer_kb; /* the kernel's, for each CPU; 0 for the default */
    uid_t uid;          /* whom the command runs as */
    gid_t gid;
};

/* Sentences for the user. */
struct record_notes {
    void *context;
    /* `what` is such as "amdgpu card0: frequency, power". If it cannot be recorded, `detail` says how to get it. */
    void (*offer)(void *context, bool is_available, const char *what, const char *detail);
    void (*warn)(void *context, const char *message);
};

PRINTF_LIKE(2) void notes_warn(const struct record_notes *notes, const char *format, ...);

/* Each is "NAME=value", from memory_format(). */
typedef VECTOR(char *) environment_list;

/* Only the recording's own thread calls these. A source runs its own threads, which block every signal. */
struct record_source {
    /* Offers what this machine has and what it lacks, for --list. Changes nothing. */
    void (*list)(const struct record_settings *settings, const struct record_notes *notes);

    /* The recorder allocates a zeroed state of this size. It calls stop() even if start() failed or raised. */
    size_t size;

    /* Fails only for the user's mistake, such as an unknown event. For what the machine lacks it warns, and goes on. */
    bool (*start)(void *state, const struct record_settings *settings, struct sink *sink,
                  const struct record_notes *notes, struct error *error);

    /* Optional: adds what the command needs in its environment. */
    void (*prepare_command)(void *state, environment_list *environment);

    /* Writes what is left, warns of what was lost, and leaves the machine as it was. */
    void (*stop)(void *state);
};

extern const struct record_source kernel_source, counters_source, vulkan_source;
