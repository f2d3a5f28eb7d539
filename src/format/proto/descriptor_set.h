/* A serialised FileDescriptorSet, as `protoc -o` writes it, read for what it says of Perfetto's FtraceEvent. */
#pragma once

#include "base/input.h"

/* Reads the file into `set`, padded. Fails unless it is such a set, and describes some kernel event. */
bool descriptor_set_load(const char *path, byte_buffer *set, struct error *error);

/* `message` is the event's DescriptorProto, or empty if the set lacks it. */
typedef void described_event_handler(void *context, uint32_t number, struct str name, struct str message);

/* Calls `handle` for each event: a field of FtraceEvent, or an extension of it, that is a message. */
void descriptor_set_each_event(struct str set, described_event_handler *handle, void *context);
