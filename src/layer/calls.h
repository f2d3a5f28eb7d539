/* The application's calls that the trace shows, on their way from its threads to the collector. */
#pragma once

#include "layer/device.h"

enum call_kind { CALL_SLICE, CALL_SUBMIT, CALL_OBJECT_NAME };
enum { CALL_MAX_BUFFERS = MAX_NAME / sizeof(uint64_t) };

struct call {
    enum call_kind kind;
    pid_t tid;
    int64_t ts, end_ts;
    const char *function;
    uint64_t object;       /* the queue, or what is named */
    uint32_t number;       /* the submission id, or the VkObjectType */
    uint32_t buffer_count; /* of a submit's first command buffers */
    union {
        uint64_t buffers[CALL_MAX_BUFFERS];
        char name[MAX_NAME];
    };
};

struct calls *calls_new(void);
void calls_free(struct calls *calls);

/* Fills in the thread. If the collector is too far behind, the call is only counted. */
void calls_add(struct device *device, struct call *call);

/* For the collector: the calls since it last asked. They are valid until it asks again. */
const struct call *calls_take(struct calls *calls, size_t *count);
