/*
 * Reads an event's line up to its text. Few distinct threads, CPUs, flags and labels fill a trace, so a decoder
 * remembers what their spellings meant. A memo only ever spares work: it never changes a result.
 */
#pragma once

#include "format/text/reader.h"

struct event_line {
    struct known_columns columns;
    int64_t ts;
    struct str body;
};

/* Fills `key`, and returns its hash. */
static ALWAYS_INLINE uint64_t make_key(struct str text, unsigned tag, uint64_t key[MEMO_KEY_WORDS])
{
    for (size_t i = 0; i < MEMO_KEY_WORDS; i++)
        key[i] = load_text_word(text, i);
    key[MEMO_KEY_WORDS - 1] |= (uint64_t)(text.size | tag << 6) << 56;
    return hash_pair(key[0], key[1]) + hash_pair(key[2] + key[5], key[3] + 3 * key[4]);
}

static ALWAYS_INLINE bool keys_equal(const uint64_t *a, const uint64_t *b)
{
    uint64_t differences = 0;
    for (size_t i = 0; i < MEMO_KEY_WORDS; i++)
        differences |= a[i] ^ b[i];
    return differences == 0;
}

static inline struct known_columns learn_columns(struct text_decoder *decoder, const struct columns *columns)
{
    string_id comm =
        columns->comm.size ? string_cache_intern_padded(&decoder->memos->strings, columns->comm) : STRING_NONE;
    return (struct known_columns){comm, columns->tid, columns->tgid, columns->cpu, columns->layout, columns->flags};
}

static inline bool parse_unusual_line(struct text_decoder *decoder, struct str text, struct event_line *parsed)
{
    struct line_head head;
    if (!line_head_parse(text, &head))
        return false;
    *parsed = (struct event_line){learn_columns(decoder, &head.columns), head.ts, head.body};
    return true;
}

static ALWAYS_INLINE bool parse_line(struct text_decoder *decoder, struct str text, struct event_line *parsed)
{
    struct str columns_text;
    if (unlikely(text.size == 0 || line_is_comment(text)))
        return false;
    if (unlikely(!line_split_usual(text, &columns_text, &parsed->ts, &parsed->body) ||
                 columns_text.size > MEMO_KEY_BYTES))
        return parse_unusual_line(decoder, text, parsed);

    uint64_t key[MEMO_KEY_WORDS];
    struct columns_memo *memo = &decoder->memos->columns[make_key(columns_text, 0, key) % COLUMNS_MEMOS];
    if (unlikely(!keys_equal(memo->key, key))) {
        struct columns columns;
        if (!columns_parse(columns_text, &columns))
            return parse_unusual_line(decoder, text, parsed);
        memo->known = learn_columns(decoder, &columns);
        memcpy(memo->key, key, sizeof(key));
    }
    parsed->columns = memo->known;
    return true;
}

static inline struct known_label learn_label(struct text_decoder *decoder, const struct body *body)
{
    struct known_label known = {string_cache_intern(&decoder->memos->strings, body->name), EVENT_UNDECLARED,
                                body->form};
    if (body->form <= BODY_PRINT)
        known.type = text_find_type(decoder->reader, body->system, body->name, 0);
    return known;
}

static ALWAYS_INLINE bool parse_body(struct text_decoder *decoder, const struct event_line *parsed,
                                     struct known_label *label, struct str *text)
{
    const char *begin = parsed->body.data, *end = text_end(parsed->body);
    if (*begin == ' ')
        begin = skip_spaces(begin);
    struct str word = str_between(begin, find_byte(begin, end, ' '));
    uint64_t key[MEMO_KEY_WORDS];
    struct label_memo *memo = NULL;
    if (likely(word.size - 1 < MEMO_KEY_BYTES && word.data[word.size - 1] == ':')) {
        memo = &decoder->memos->labels[make_key(word, parsed->columns.layout, key) % LABEL_MEMOS];
        if (likely(keys_equal(memo->key, key))) {
            *label = memo->known;
            *text = body_text_after(text_end(word) - 1, end, label->form);
            return true;
        }
    }
    struct body body;
    if (!body_parse(parsed->body, parsed->columns.layout, &body))
        return false;
    *label = learn_label(decoder, &body);
    *text = body.text;
    /* After a number, the rest of the line may show it to be a thread's id. */
    bool tells_all = !is_digit(*begin) || label->form == BODY_MARKER || parsed->columns.layout == LAYOUT_PERF;
    if (memo && tells_all && body.label.data == word.data && body.label.size == word.size - 1) {
        memo->known = *label;
        memcpy(memo->key, key, sizeof(key));
    }
    return true;
}
