/* Follows a JSON trace from its first byte to its last on one thread, wherever the workers' guesses do not serve. */
#pragma once

#include "format/json/json.h"
#include "format/json/window.h"

/* Events that follow one another in the file. */
struct json_run {
    VECTOR(struct chrome_event) events;
    struct json_key_filter keys;
};

enum json_place {
    JSON_OUTSIDE,   /* before or after the outermost value */
    JSON_IN_OBJECT, /* between the outermost object's members */
    JSON_IN_EVENTS, /* between events */
    JSON_LOST,      /* after damage, looking for an event */
    JSON_AT_THE_END,
};

struct json_document {
    struct json_reader *reader;
    const struct json_sink *sink;
    struct json_decoder *decoder;

    uint64_t position;
    enum json_place place;
    bool in_object; /* so the file may not end here */
    bool is_trace;  /* it has shown an event, or a member that only traces have */

    bool may_be_event; /* the outermost object */
    uint64_t object_start;

    enum problem_id loss; /* why it is lost */
    uint64_t loss_offset;

    struct json_window window;
    struct json_run run;
    byte_buffer text;
    struct input *spill; /* while it is being filled */
};

/* Decodes the events that begin from `at` up to `limit`, and returns where it stopped, which is sooner at any oddity.
 */
const char *json_decode_run(struct json_decoder *decoder, const struct json_window *window, const char *at,
                            const char *limit, struct json_run *run);

/* The next brace before `limit` that could open an event, or `limit`. */
const char *json_find_candidate(const struct json_window *window, const char *at, const char *limit);

/* Hands events to the sink. */
void json_document_deliver(struct json_document *document, const struct json_run *run);

/* Reads on until `position` is at least `limit`, or the file ends. */
void json_document_advance(struct json_document *document, uint64_t limit);
void json_document_free(struct json_document *document);

/* In top_level.c. Keeps what a member of the outermost object says. `value` lies in the window. */
void json_note_member(struct json_document *document, struct str key, struct str value);

/* Moves the string whose content begins at `position` into an embedded trace, and `position` past it. */
void json_take_system_trace(struct json_document *document);
