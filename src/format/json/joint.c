#include "format/json/joint.h"

#include "format/json/value.h"

static enum json_key key_named(struct str name)
{
#define X(id, text)                                                                                                    \
    if (json_key_is(name, STR(text)))                                                                                  \
        return JSON_KEY_##id;
    JSON_EVENT_KEYS(X)
#undef X
    return JSON_KEY_OTHER;
}

static const char *parse(struct json_scan *scan, const char *at, enum json_key *key)
{
    at = json_skip_space(at);
    bool may_go_on = *key == JSON_KEY_NONE || *at == ',';
    if (may_go_on)
        at = json_skip_space(at + 1);
    if (!may_go_on || *at != '"') {
        *key = JSON_KEY_NONE;
        return *at == '}' ? at + 1 : json_fail(scan, at);
    }
    const char *after = json_skip_string(scan, at, &(bool){false});
    if (!after)
        return NULL;
    *key = key_named(str_between(at + 1, after - 1));
    at = json_skip_space(after);
    return *at == ':' ? json_skip_space(at + 1) : json_fail(scan, at);
}

/* The newest goes first, and the oldest may drop out. */
static void add_branch(struct json_joint *last, struct json_joint *joint)
{
    memmove(last->next + 1, last->next, (JSON_JOINT_BRANCHES - 1) * sizeof(struct json_joint *));
    last->next[0] = joint;
}

struct json_joint *json_learn_joint(struct json_joints *joints, struct json_scan *scan, struct json_joint *last,
                                    const char *at)
{
    enum json_key key = last->key;
    const char *after = parse(scan, at, &key);
    if (!after)
        return NULL;
    size_t size = (size_t)(after - at);
    struct json_joint *joint = &joints->unkept;
    if (joints->count == JSON_MAX_JOINTS) {
        joints->count = 0;
        joints->start = joints->unkept = (struct json_joint){0};
    } else if (size <= sizeof(joint->words)) {
        joint = &joints->kept[joints->count++];
        memset(joint->words, 0, sizeof(joint->words));
        memset(joint->masks, 0, sizeof(joint->masks));
        memset(joint->next, 0, sizeof(joint->next));
        memcpy(joint->words, at, size);
        memset(joint->masks, 0xff, size);
        add_branch(last, joint);
    }
    joint->size = (uint32_t)size;
    joint->key = key;
    return joint;
}
