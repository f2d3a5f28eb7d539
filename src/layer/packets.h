/* Encodes what the layer saw as Perfetto packets, and sends them a message at a time. */
#pragma once

#include "layer/calls.h"
#include "layer/connection.h"
#include "layer/stages.h"

enum { PACKETS_CACHE = 1024 };

struct message {
    size_t size;
    char bytes[LAYER_MAX_MESSAGE];
};

struct packets {
    struct device *device;
    struct connection *connection;
    struct message timed, lasting;
    uint64_t last_event;

    /* What was described lately. To describe something again does no harm, but takes room. */
    pid_t threads[PACKETS_CACHE];
    struct {
        uint64_t object;
        char name[MAX_NAME];
    } names[PACKETS_CACHE];
};

/* Describes the process and the kinds of stages. `packets` is zeroed. */
void packets_begin(struct packets *packets, struct device *device, struct connection *connection);
void packets_add_queue(struct packets *packets, const struct queue *queue);
void packets_add_call(struct packets *packets, const struct call *call);
void packets_add_stage(struct packets *packets, const struct queue *queue, uint32_t submission,
                       const struct stage *stage);
void packets_flush(struct packets *packets);
