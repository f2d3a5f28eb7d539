#include "format/json/joint.h"

static enum json_key key_named(struct str name)
{
#define X(id, text)                                                                                                    \
    if (str_equal(name, STR(text)))                                                                                    \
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

static struct json_joint *learn(struct json_joints *joints, struct json_scan *scan, struct json_joint *last,
                                const char *at)
{
    enum json_key before = last->key, key = before;
    const char *after = parse(scan, at, &key);
    if (!after)
        return NULL;
    struct json_joint found = {.size = (uint32_t)(after - at), .key = key};
    if (found.size > sizeof(found.words)) {
        joints->too_long = found;
        return &joints->too_long;
    }
    memcpy(found.words, at, found.size);
    memset(found.masks, 0xff, found.size);
    /* This may replace `last` itself, which then forgets what followed it. */
    struct json_joint *joint = &joints->after[before][joints->learnt[before]++ % JSON_JOINTS_PER_KEY];
    *joint = found;
    return joint;
}

struct json_joint *json_find_joint(struct json_joints *joints, struct json_scan *scan, struct json_joint *last,
                                   const char *at)
{
    struct json_joint *known = joints->after[last->key];
    for (size_t i = 0; i < min_u64(joints->learnt[last->key], JSON_JOINTS_PER_KEY); i++) {
        if (json_joint_matches(&known[i], at))
            return last->next = &known[i];
    }
    return learn(joints, scan, last, at);
}
