/*
 * A joint is what stands between two values of an event: a comma, spaces, the next key and its colon. A producer
 * writes the same few runs of them over and over, so each is parsed once, kept in a tree of the runs, and from then on
 * recognised whole.
 */
#pragma once

#include "format/json/scan.h"

/* clang-format off */
#define JSON_EVENT_KEYS(X) \
    X(PH, "ph") X(PID, "pid") X(TID, "tid") X(TS, "ts") X(DUR, "dur") X(TTS, "tts") X(TDUR, "tdur") \
    X(NAME, "name") X(CAT, "cat") X(ARGS, "args") X(ID, "id") X(ID2, "id2") X(BP, "bp") X(S, "s") \
    X(SCOPE, "scope") X(BIND_ID, "bind_id") X(FLOW_IN, "flow_in") X(FLOW_OUT, "flow_out")
/* clang-format on */

enum json_key {
    JSON_KEY_NONE, /* before the first member, and after the last */
    JSON_KEY_OTHER,
#define X(id, name) JSON_KEY_##id,
    JSON_EVENT_KEYS(X)
#undef X
        JSON_KEY_COUNT
};

enum { JSON_JOINT_WORDS = 3, JSON_JOINT_BRANCHES = 6, JSON_MAX_JOINTS = 512 };

struct json_joint {
    uint64_t words[JSON_JOINT_WORDS], masks[JSON_JOINT_WORDS];
    uint32_t size;
    enum json_key key;                                /* that it ends with */
    struct json_joint *next[JSON_JOINT_BRANCHES + 1]; /* those that have followed it, up to a NULL */
};

/* One thread's. All zeros knows none. It must not move. */
struct json_joints {
    struct json_joint start;  /* stands before each event */
    struct json_joint unkept; /* the last that was too long, or found no room */
    size_t count;
    struct json_joint kept[JSON_MAX_JOINTS];
};

static ALWAYS_INLINE bool json_joint_matches(const struct json_joint *joint, const char *at)
{
    uint64_t differences = 0;
    for (size_t i = 0; i < JSON_JOINT_WORDS; i++)
        differences |= (load_u64(at + 8 * i) ^ joint->words[i]) & joint->masks[i];
    return differences == 0;
}

/* For json_next_joint(). */
struct json_joint *json_learn_joint(struct json_joints *joints, struct json_scan *scan, struct json_joint *last,
                                    const char *at);

/*
 * The joint at `at`, which is the end of the value after `last`, or an event's opening brace if `last` is the start.
 * More spaces may follow it. NULL, with a fault, if there is none.
 */
static ALWAYS_INLINE struct json_joint *json_next_joint(struct json_joints *joints, struct json_scan *scan,
                                                        struct json_joint *last, const char *at)
{
    for (struct json_joint **next = last->next; *next; next++) {
        if (likely(json_joint_matches(*next, at)))
            return *next;
    }
    return json_learn_joint(joints, scan, last, at);
}
