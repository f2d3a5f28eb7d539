#include "format/json/event.h"

#include "format/json/number.h"
#include "format/json/value.h"

/* Above any real pid or tid, and below 2^53, so that a double holds it. */
#define FIRST_WORD_NUMBER (INT64_C(1) << 52)

static struct str text_of(struct json_decoder *decoder, const char *at, const char *after)
{
    return json_to_text(str_between(at, after), &decoder->unescaped);
}

static ALWAYS_INLINE const char *read_name(struct json_decoder *decoder, const char *at, string_id *name)
{
    bool escaped = false, quoted = *at == '"';
    const char *after = quoted ? json_skip_string(&decoder->scan, at, &escaped) : json_skip_value(&decoder->scan, at);
    if (unlikely(!after))
        return NULL;
    if (likely(quoted && !escaped && after - at > 2))
        *name = string_cache_intern_padded(&decoder->strings, str_between(at + 1, after - 1));
    else if (escaped || json_is_digit(*at))
        *name = string_cache_intern(&decoder->strings, text_of(decoder, at, after));
    return after;
}

/* The first character of a string, or 0. */
static ALWAYS_INLINE const char *read_letter(struct json_decoder *decoder, const char *at, char *letter)
{
    if (likely(at[0] == '"' && at[2] == '"' && at[1] != '\\' && at[1] != '"')) {
        *letter = at[1];
        return at + 3;
    }
    const char *after = json_skip_value(&decoder->scan, at);
    struct str text = after && *at == '"' ? text_of(decoder, at, after) : STR("");
    *letter = (char)(text.size ? text.data[0] : 0);
    return after;
}

static const char *read_odd_time(struct json_decoder *decoder, const char *at, int64_t *ns)
{
    const char *after = json_skip_value(&decoder->scan, at);
    if (!after || *at != '"' || json_read_micros(at + 1, ns) != after - 1)
        *ns = JSON_ABSENT;
    return after;
}

static ALWAYS_INLINE const char *read_time(struct json_decoder *decoder, const char *at, int64_t *ns)
{
    const char *after = json_read_micros(at, ns);
    return likely(after && json_ends_word(*after)) ? after : read_odd_time(decoder, at, ns);
}

static const char *read_odd_task(struct json_decoder *decoder, const char *at, int64_t *number, string_id *word)
{
    const char *after = json_skip_value(&decoder->scan, at);
    if (!after ||
        (*at == '"' ? json_read_integer(at + 1, number) == after - 1 : json_read_scaled(at, 0, number) == after))
        return after;
    *number = 0;
    if (*at == '"' || json_is_digit(*at)) {
        struct str text = text_of(decoder, at, after);
        *number = FIRST_WORD_NUMBER + (int64_t)(hash_text(text) % FIRST_WORD_NUMBER);
        *word = text.size ? string_cache_intern(&decoder->strings, text) : STRING_NONE;
    }
    return after;
}

static ALWAYS_INLINE const char *read_task(struct json_decoder *decoder, const char *at, int64_t *number,
                                           string_id *word)
{
    const char *after = json_read_integer(at, number);
    return likely(after && json_ends_word(*after)) ? after : read_odd_task(decoder, at, number, word);
}

static uint64_t id_from_text(struct str text)
{
    struct str digits = str_skip(text, str_starts_with(text, STR("0x")) ? 2 : 0);
    uint64_t id = 0;
    for (size_t i = 0; i < digits.size; i++) {
        int digit = json_hex_digit(digits.data[i]);
        if (digit < 0 || id >> 60)
            return hash_text(text);
        id = id << 4 | (unsigned)digit;
    }
    return digits.size ? id : hash_text(text);
}

/* Adds `flag` to the event's if the value is an id. */
static ALWAYS_INLINE const char *read_id(struct json_decoder *decoder, const char *at, uint64_t *id,
                                         struct chrome_event *event, enum chrome_flag flag)
{
    const char *after = json_read_integer(at, (int64_t *)id);
    if (!after || !json_ends_word(*after)) {
        after = json_skip_value(&decoder->scan, at);
        if (!after || (*at != '"' && !json_is_digit(*at)))
            return after;
        *id = id_from_text(text_of(decoder, at, after));
        event->flags |= flag & CHROME_HAS_ID ? CHROME_ID_IS_TEXT : 0;
    }
    event->flags |= flag;
    return after;
}

static const char *read_id2(struct json_decoder *decoder, const char *at, struct chrome_event *event)
{
    const char *after = json_skip_value(&decoder->scan, at);
    struct str value = after ? str_between(at, after) : STR("");
    for (struct json_walk walk = json_walk_using(value, decoder->scan.use_avx2); json_next(&walk);) {
        bool local = json_key_is(walk.key, STR("local"));
        if (!(event->flags & CHROME_HAS_ID) && (local || json_key_is(walk.key, STR("global"))))
            read_id(decoder, walk.value.data, &event->id, event, CHROME_HAS_ID | (local ? CHROME_ID_IS_LOCAL : 0));
    }
    return after;
}

static const char *read_flag(struct json_decoder *decoder, const char *at, struct chrome_event *event,
                             enum chrome_flag flag)
{
    event->flags |= *at == 't' || *at == '1' ? flag : 0;
    return json_skip_value(&decoder->scan, at);
}

static ALWAYS_INLINE const char *read_binding(struct json_decoder *decoder, const char *at, struct chrome_event *event)
{
    char point;
    at = read_letter(decoder, at, &point);
    event->flags |= point == 'e' ? CHROME_BINDS_ENCLOSING : 0;
    return at;
}

static __attribute__((noinline)) void pick_escaped_args(struct json_decoder *decoder, struct chrome_event *event)
{
    decoder->scan.passed_escape = false;
    if (!json_may_escape_letters(event->args))
        return;
    for (struct json_walk walk = json_walk_using(event->args, decoder->scan.use_avx2); json_next(&walk);) {
#define X(id, name)                                                                                                    \
    if (json_key_is(walk.key, STR(name)))                                                                              \
        json_pick_integer(walk.value.data, &event->wanted[JSON_ARG_##id]);
        JSON_WANTED_ARGS(X)
#undef X
    }
}

static ALWAYS_INLINE const char *read_args(struct json_decoder *decoder, const char *at, struct chrome_event *event)
{
    if (unlikely(*at != '{'))
        return json_skip_value(&decoder->scan, at);
    const char *first = json_skip_space(at + 1);
    if (*first == '}')
        return first + 1;
    decoder->scan.keys = &decoder->keys;
    const char *after = json_skip_container(&decoder->scan, at, event->wanted);
    if (unlikely(!after))
        return NULL;
    event->args = str_between(at, after);
    if (unlikely(decoder->scan.passed_escape))
        pick_escaped_args(decoder, event);
    return after;
}

static ALWAYS_INLINE const char *read_value(struct json_decoder *decoder, enum json_key key, const char *at,
                                            struct chrome_event *event, const char **id)
{
    switch (key) {
    case JSON_KEY_PH:
        return read_letter(decoder, at, &event->phase);
    case JSON_KEY_PID:
        return read_task(decoder, at, &event->pid, &event->pid_word);
    case JSON_KEY_TID:
        return read_task(decoder, at, &event->tid, &event->tid_word);
    case JSON_KEY_TS:
        return read_time(decoder, at, &event->ts);
    case JSON_KEY_DUR:
        return read_time(decoder, at, &event->dur);
    case JSON_KEY_TTS:
        return read_time(decoder, at, &event->thread_ts);
    case JSON_KEY_TDUR:
        return read_time(decoder, at, &event->thread_dur);
    case JSON_KEY_NAME:
        return read_name(decoder, at, &event->name);
    case JSON_KEY_CAT:
        return read_name(decoder, at, &event->category);
    case JSON_KEY_ARGS:
        return read_args(decoder, at, event);
    case JSON_KEY_ID:
        return read_id(decoder, *id = at, &event->id, event, CHROME_HAS_ID);
    case JSON_KEY_ID2:
        return read_id2(decoder, at, event);
    case JSON_KEY_BP:
        return read_binding(decoder, at, event);
    case JSON_KEY_S:
        return read_letter(decoder, at, &event->instant_scope);
    case JSON_KEY_SCOPE:
        return read_name(decoder, at, &event->id_scope);
    case JSON_KEY_BIND_ID:
        return read_id(decoder, at, &event->bind_id, event, CHROME_HAS_BIND_ID);
    case JSON_KEY_FLOW_IN:
        return read_flag(decoder, at, event, CHROME_FLOW_IN);
    case JSON_KEY_FLOW_OUT:
        return read_flag(decoder, at, event, CHROME_FLOW_OUT);
    default:
        return json_skip_value(&decoder->scan, at);
    }
}

/* Field by field, since for the whole struct compilers choose an instruction that is slow to start. */
static ALWAYS_INLINE void clear_event(struct chrome_event *event, uint64_t offset)
{
    event->ts = event->dur = event->thread_ts = event->thread_dur = event->tid = JSON_ABSENT;
    for (size_t i = 0; i < JSON_WANTED_COUNT; i++)
        event->wanted[i] = JSON_ABSENT;
    event->pid = 0;
    event->id = event->bind_id = 0;
    event->offset = offset;
    memset((char *)event + offsetof(struct chrome_event, args_offset), 0,
           sizeof(*event) - offsetof(struct chrome_event, args_offset));
}

const char *json_decode_event(struct json_decoder *decoder, const char *at, uint64_t offset, struct chrome_event *event)
{
    const char *start = at, *id = NULL;
    clear_event(event, offset);
    struct json_joint *joint = json_next_joint(&decoder->joints, &decoder->scan, &decoder->joints.start, at);
    event->flags = joint && joint->key != JSON_KEY_NONE ? CHROME_HAS_MEMBERS : 0;
    while (likely(joint) && joint->key != JSON_KEY_NONE) {
        at = read_value(decoder, joint->key, json_skip_space(at + joint->size), event, &id);
        if (unlikely(!at))
            return NULL;
        joint = json_next_joint(&decoder->joints, &decoder->scan, joint, at);
    }
    if (unlikely(!joint))
        return NULL;
    if (event->args.size)
        event->args_offset = offset + (uint64_t)(event->args.data - start);
    if (unlikely(event->phase == 'C' && id))
        read_name(decoder, id, &event->id_text);
    return at + joint->size;
}
