#include "import/perfetto/event_summary.h"

#include "import/perfetto/track_event_tags.h"

static uint64_t text_at(struct str payload, const struct wire_field *field)
{
    return (uint64_t)(field->data - payload.data) << 32 | field->value;
}

/* The flag for a field that is read later, from the payload. */
static uint32_t flag_of(const struct wire_field *field)
{
    switch (wire_number(field)) {
    case EVENT_CATEGORY_IIDS:
        return HAS_CATEGORIES;
    case EVENT_FLOWS:
    case EVENT_ENDING_FLOWS:
        return HAS_FLOWS;
    case EVENT_OLD_FLOWS:
    case EVENT_OLD_ENDING_FLOWS:
        return HAS_OLD_FLOWS;
    case EVENT_EXTRA_VALUES:
    case EVENT_EXTRA_REAL_VALUES:
        return HAS_EXTRA_VALUES;
    case EVENT_EXTRA_TRACKS:
    case EVENT_EXTRA_REAL_TRACKS:
        return 0;
    case EVENT_GPU_CORRELATION:
        return HAS_STAGES | HAS_ARGS;
    case EVENT_LEGACY >> 3:
        return HAS_LEGACY;
    case EVENT_DELTA_US >> 3:
    case EVENT_ABSOLUTE_US >> 3:
    case EVENT_THREAD_DELTA_US >> 3:
    case EVENT_THREAD_ABSOLUTE_US >> 3:
    case EVENT_INSTRUCTIONS_DELTA >> 3:
    case EVENT_INSTRUCTIONS_ABSOLUTE >> 3:
        return HAS_LEGACY_TIMES;
    default:
        return HAS_ARGS;
    }
}

static ALWAYS_INLINE void set_name(struct event_summary *summary, uint64_t name, uint32_t flag)
{
    summary->name = name;
    summary->flags = (summary->flags & ~(uint32_t)(HAS_NAME_IID | HAS_NAME_TEXT)) | flag;
}

static ALWAYS_INLINE void add_category(struct event_summary *summary, uint64_t category, uint32_t flag)
{
    summary->category = category;
    summary->flags |= summary->flags & (HAS_CATEGORY_IID | HAS_CATEGORY_TEXT) ? HAS_CATEGORIES | flag : flag;
}

static ALWAYS_INLINE void read_field(struct event_summary *summary, struct str payload, const struct wire_field *field)
{
    if (field->tag == EVENT_TYPE) {
        summary->type = (uint32_t)field->value;
    } else if (field->tag == EVENT_TRACK_UUID) {
        summary->track_uuid = field->value;
        summary->flags |= HAS_TRACK;
    } else if (field->tag == EVENT_NAME_IID) {
        set_name(summary, field->value, HAS_NAME_IID);
    } else if (field->tag == WIRE_INT(EVENT_CATEGORY_IIDS)) {
        add_category(summary, field->value, HAS_CATEGORY_IID);
    } else if (field->tag == EVENT_ANNOTATION) {
        summary->flags |= HAS_ARGS;
    } else if (field->tag == EVENT_NAME) {
        set_name(summary, text_at(payload, field), HAS_NAME_TEXT);
    } else if (field->tag == EVENT_CATEGORY) {
        add_category(summary, text_at(payload, field), HAS_CATEGORY_TEXT);
    } else if (field->tag == EVENT_VALUE || field->tag == EVENT_REAL_VALUE) {
        summary->value = field->tag == EVENT_VALUE ? (double)(int64_t)field->value : wire_real(field->value);
        summary->flags |= HAS_VALUE;
    } else {
        summary->flags |= flag_of(field);
    }
}

static ALWAYS_INLINE size_t size_in_use(uint32_t flags)
{
    return flags & HAS_VALUE                                ? sizeof(struct event_summary)
           : flags & (HAS_CATEGORY_IID | HAS_CATEGORY_TEXT) ? offsetof(struct event_summary, value)
           : flags & (HAS_NAME_IID | HAS_NAME_TEXT)         ? offsetof(struct event_summary, category)
                                                            : offsetof(struct event_summary, name);
}

void event_summarize(uint32_t number, struct str payload, prepared_words *prepared)
{
    if (number != FIELD_TRACK_EVENT)
        return;
    vector_reserve(prepared, sizeof(struct event_summary) / 8);
    struct event_summary summary = {0};
    struct wire wire = wire_of(payload);
    for (struct wire_field field;; read_field(&summary, payload, &field)) {
        /* The usual fields in their usual order, each of which comes to one branch of read_field(). */
        if (wire_next_int(&wire, EVENT_TYPE, &field))
            read_field(&summary, payload, &field);
        if (wire_next_int(&wire, WIRE_INT(EVENT_CATEGORY_IIDS), &field))
            read_field(&summary, payload, &field);
        if (wire_next_int(&wire, EVENT_NAME_IID, &field))
            read_field(&summary, payload, &field);
        while (wire_next_bytes(&wire, EVENT_ANNOTATION, &field))
            read_field(&summary, payload, &field);
        if (wire_next_int(&wire, EVENT_TRACK_UUID, &field))
            read_field(&summary, payload, &field);
        if (likely(wire_is_done(&wire)) || !wire_next(&wire, &field))
            break;
    }
    summary.flags |= wire_is_done(&wire) ? 0 : IS_DAMAGED;
    struct event_summary *added = (struct event_summary *)(prepared->items + prepared->count);
    prepared->count += size_in_use(summary.flags) / 8;
    added->flags = summary.flags;
    added->type = summary.type;
    added->track_uuid = summary.track_uuid;
    added->name = summary.name;
    added->category = summary.category;
    added->value = summary.value;
}
