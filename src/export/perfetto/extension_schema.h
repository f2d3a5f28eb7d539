/* For declaring our extensions in a FileDescriptorSet (google/protobuf/descriptor.proto). */
#pragma once

#include "export/perfetto/parts.h"

enum { EXTENSION_SET = WIRE_LEN(1), SET_FILE = WIRE_LEN(1) };
enum { PROTO_FILE_NAME = WIRE_LEN(1), PROTO_PACKAGE = WIRE_LEN(2), PROTO_IMPORT = WIRE_LEN(3) };
enum { PROTO_MESSAGE = WIRE_LEN(4) };
enum { MESSAGE_NESTED = WIRE_LEN(3) };
enum { MEMBER_NAME = WIRE_LEN(1), MEMBER_NUMBER = WIRE_INT(3) };
enum { MEMBER_LABEL = WIRE_INT(4), MEMBER_TYPE = WIRE_INT(5), MEMBER_TYPE_NAME = WIRE_LEN(6) };
enum { LABEL_OPTIONAL = 1, LABEL_REPEATED = 3 };
enum { TYPE_BOOL = 8, TYPE_STRING = 9 };
enum { TYPE_DOUBLE = 1, TYPE_INT64 = 3, TYPE_UINT64 = 4, TYPE_MESSAGE = 11, TYPE_BYTES = 12, TYPE_SINT64 = 18 };

#define TRACKS_FILE "fenceline/tracks.proto"
#define GPU_FILE "fenceline/gpu.proto"

static inline void put_member(struct proto_writer *to, const char *name, uint32_t number, unsigned label, unsigned type)
{
    proto_put_bytes(to, MEMBER_NAME, str_from(name));
    proto_put_uint(to, MEMBER_NUMBER, number);
    proto_put_uint(to, MEMBER_LABEL, label);
    proto_put_uint(to, MEMBER_TYPE, type);
}

/* track_schema.c. Adds the file that declares the message in FIELD_OWN_TRACKS to a set. */
void put_tracks_file(struct proto_writer *to);
