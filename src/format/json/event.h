/* One event of Chrome's trace format, and decoding it from its JSON object. */
#pragma once

#include "base/input.h"
#include "base/string_pool.h"
#include "format/json/joint.h"

enum chrome_flag {
    CHROME_HAS_ID = 1 << 0,
    CHROME_ID_IS_LOCAL = 1 << 1, /* to its process */
    CHROME_ID_IS_TEXT = 1 << 2,
    CHROME_HAS_BIND_ID = 1 << 3,
    CHROME_FLOW_IN = 1 << 4,
    CHROME_FLOW_OUT = 1 << 5,
    CHROME_BINDS_ENCLOSING = 1 << 6,
    CHROME_HAS_MEMBERS = 1 << 7,
};

/* Times are nanoseconds within TS_MAX of 0, or JSON_ABSENT if missing or unreadable. */
struct chrome_event {
    int64_t ts, dur, thread_ts, thread_dur;
    int64_t wanted[JSON_WANTED_COUNT]; /* by enum json_wanted_arg, or JSON_ABSENT */
    int64_t pid, tid;                  /* a word's number depends on the word alone; tid may be JSON_ABSENT */
    uint64_t id, bind_id;              /* a text is read as hexadecimal if it can be, and hashed if not */
    uint64_t offset;                   /* in the file */
    uint64_t args_offset;
    struct str args; /* the object's text; empty if it has no members */
    string_id name, category, id_scope;
    string_id pid_word, tid_word;
    string_id id_text; /* of a counter */
    uint16_t flags;
    char phase;         /* 0 if there is none */
    char instant_scope; /* 'g', 'p', 't' or 0 */
};

/* One thread's state. Start with {.scan.use_avx2 = ..., .strings.pool = ...}, and set scan.end for each text. */
struct json_decoder {
    struct json_scan scan;
    byte_buffer unescaped;
    struct json_seen_keys keys; /* of the "args" that it has skipped */
    struct json_joints joints;
    struct string_cache strings;
};

/* `at` is the opening brace, and `offset` its place in the file. */
const char *json_decode_event(struct json_decoder *decoder, const char *at, uint64_t offset,
                              struct chrome_event *event);
