/* What the parts of the text reader share. */
#pragma once

#include "format/format.h"
#include "format/text/body.h"
#include "format/text/lines.h"
#include "format/text/pattern.h"

/* Common events that no model declares, and whose text hides their fields' names. They serve read_args() alone. */
extern const struct event_type text_spellings[];
extern const size_t text_spelling_count;

struct text_reader {
    struct trace_file *file;
    struct arena arena;        /* of the bindings; empty if they are an earlier reader's */
    struct binding *spellings; /* one for each of text_spellings */
    struct binding *bindings;  /* by the type's number in the catalog */
    uint16_t marker_type;

    /* From the head of the file. */
    struct state_dialect dialect;
    bool was_overwritten;

    /* For next_chunk(). */
    struct line_reader lines;
    uint64_t next_offset;
    int64_t last_first_ts;
};

/* Memos of what recent lines' columns and labels meant. Keys are the text, zeros, and its size in the last byte. */
enum { MEMO_KEY_WORDS = 6, MEMO_KEY_BYTES = MEMO_KEY_WORDS * 8 - 1, COLUMNS_MEMOS = 4096, LABEL_MEMOS = 512 };

/* Memos of the fields that recent events' texts gave. */
enum { FIELDS_MEMOS = 2048, FIELDS_MEMO_VALUES = 7, FIELDS_MEMO_BYTES = 192 };

struct known_columns {
    string_id comm;
    int32_t tid, tgid;
    uint16_t cpu : 14, layout : 2;
    int16_t flags;
};

struct known_label {
    string_id name;
    uint16_t type;
    enum body_form form;
};

/* A notice that waits for the time of its CPU's next event. */
struct waiting_notice {
    bool lost, overwritten, listed;
    uint64_t lost_count;
};

/* Nearly a megabyte, which a decoder that only reads arguments does without. */
struct text_memos {
    struct columns_memo {
        uint64_t key[MEMO_KEY_WORDS];
        struct known_columns known;
    } columns[COLUMNS_MEMOS];
    struct label_memo {
        uint64_t key[MEMO_KEY_WORDS];
        struct known_label known;
    } labels[LABEL_MEMOS];
    struct fields_memo {
        uint16_t type, size;
        uint32_t present;
        int64_t values[FIELDS_MEMO_VALUES];
        char text[FIELDS_MEMO_BYTES];
    } fields[FIELDS_MEMOS];
    int32_t fields_debts[EVENT_MAX_TYPES]; /* misses less hits, in this chunk */
    struct string_cache strings;
    struct waiting_notice notices[MAX_CPUS];
};

struct text_decoder {
    const struct text_reader *reader;
    struct text_memos *memos; /* from the first chunk on */
    struct line_reader lines;
    VECTOR(uint16_t) waiting_cpus;

    /* For read_args(). */
    struct input_cache input;
    byte_buffer message;
};

/* The number of the declared type with this name, or EVENT_UNDECLARED. `system` is empty where the text has none. */
uint16_t text_find_type(const struct text_reader *reader, struct str system, struct str name, uint16_t after);

/* Tries the text on `*type`, then on later types of the same name, and leaves the one that matched in `*type`. */
bool text_match_namesakes(const struct text_reader *reader, uint16_t *type, struct str text, struct match *match);

/* For an event just begun. If its text is not understood, it becomes EVENT_UNDECLARED and the result is false. */
bool text_fill_fields(struct text_decoder *decoder, struct kernel_event *event, struct str text);

bool text_detect(struct str head);
bool text_read_header(struct text_reader *reader, struct error *error);
void text_decode(void *decoder, const struct chunk *chunk, struct event_batch *batch);
void text_read_args(void *decoder, uint64_t ref, struct arg_visitor visitor);
