/* Fills a declared event's fields from its text. */
#include "format/text/reader.h"

/* A type whose texts have been new this much more often than known is no longer looked up in the rest of the chunk. */
enum { MEMO_MAX_DEBT = 256 };

static void set_rare_value(struct text_decoder *decoder, struct kernel_event *event, const struct value *value)
{
    unsigned field = (unsigned)value->slot->field;
    char buffer[ARRAY_MAX_BYTES];
    struct str text = value_string(value->text, buffer);
    switch (value->slot->kind) {
    case FIELD_INT:
        event_set(event, field, value->slot->syntax == SYNTAX_STRING ? value_of_words(value) : (int64_t)value->number);
        break;
    case FIELD_POINTER:
        if (!value_is_hidden_pointer(value))
            event_set(event, field, (int64_t)value->number);
        break;
    case FIELD_SYMBOL:
        if ((text = value_symbol(value->text)).size)
            event_set(event, field, string_cache_intern(&decoder->memos->strings, text));
        break;
    case FIELD_NAME:
        event_set(event, field, string_cache_intern(&decoder->memos->strings, text));
        break;
    case FIELD_TEXT:
        event_set_text(event, field, text);
        break;
    case FIELD_TASK_STATE:
    case FIELD_UNUSED:
        break;
    }
}

static ALWAYS_INLINE void set_values(struct text_decoder *decoder, struct kernel_event *event,
                                     const struct match *match)
{
    for (const struct value *value = match->values; value < match->values + match->count; value++) {
        const struct slot *slot = value->slot;
        if (slot->syntax == SYNTAX_INTEGER)
            event_set(event, (unsigned)slot->field, (int64_t)value->number);
        else if (slot->kind == FIELD_NAME && likely(value->text.size <= STRING_SHORT && *value->text.data != 'A'))
            event_set(event, (unsigned)slot->field, string_cache_intern_padded(&decoder->memos->strings, value->text));
        else if (slot->kind == FIELD_TASK_STATE)
            event_set(event, (unsigned)slot->field, value_task_state(value, decoder->reader->dialect));
        else if (slot->kind != FIELD_UNUSED)
            set_rare_value(decoder, event, value);
    }
}

static bool match_fields(struct text_decoder *decoder, struct kernel_event *event, struct str text)
{
    struct match match;
    bool matched = text_match_namesakes(decoder->reader, &event->type, text, &match);
    event->words = (uint16_t)(sizeof(*event) / 8 + decoder->reader->file->catalog->types[event->type]->field_count);
    if (matched)
        set_values(decoder, event, &match);
    return matched;
}

/* For 16 bytes or more. Unlike those of hash_text(), its multiplications do not wait for each other. */
static ALWAYS_INLINE uint64_t hash_long_text(struct str text)
{
    const char *last = text_end(text) - 16;
    uint64_t hash = hash_pair(load_u64(last), load_u64(last + 8));
    for (const char *at = text.data; at < last; at += 16)
        hash = (hash << 7 | hash >> 57) + hash_pair(load_u64(at), load_u64(at + 8));
    return hash;
}

/* Scheduler events repeat word for word, as the same threads wake and follow each other. */
bool text_fill_fields(struct text_decoder *decoder, struct kernel_event *event, struct str text)
{
    uint16_t type = event->type;
    int32_t *debt = &decoder->memos->fields_debts[type];
    if (text.size < 16 || text.size > FIELDS_MEMO_BYTES || *debt > MEMO_MAX_DEBT)
        return match_fields(decoder, event, text);

    struct fields_memo *memo = &decoder->memos->fields[(hash_long_text(text) + type) % FIELDS_MEMOS];
    if (likely(memo->size == text.size && memo->type == type && memcmp(memo->text, text.data, text.size) == 0)) {
        --*debt;
        event->present = memo->present;
        memcpy(event->values, memo->values, sizeof(memo->values));
        return true;
    }
    ++*debt;
    uint16_t words = event->words;
    if (!match_fields(decoder, event, text))
        return false;
    bool has_only_numbers = event->type == type && event->words == words;
    if (has_only_numbers && words <= sizeof(*event) / 8 + FIELDS_MEMO_VALUES) {
        memo->type = type;
        memo->size = (uint16_t)text.size;
        memo->present = event->present;
        memcpy(memo->values, event->values, sizeof(memo->values));
        memcpy(memo->text, text.data, text.size);
    }
    return true;
}
