#include "format/json/document.h"

#include "base/prefetch.h"

enum { WINDOW_BYTES = 64 << 10, MIN_LOOKAHEAD_BYTES = 64 };

static ALWAYS_INLINE const char *skip_separators(const char *at)
{
    while (json_is_space(*at) || *at == ',')
        at++;
    return at;
}

const char *json_decode_run(struct json_decoder *decoder, const struct json_window *window, const char *at,
                            const char *limit, struct json_run *run)
{
    decoder->scan.end = json_window_end(window);
    decoder->keys = (struct json_seen_keys){0};
    run->events.count = 0;
    while (at < limit && *at == '{') {
        vector_reserve(&run->events, 1);
        struct chrome_event *event = &run->events.items[run->events.count];
        prefetch_ahead_of_writes(event);
        prefetch_ahead_of_writes((const char *)event + CACHE_LINE_BYTES);
        const char *after = json_decode_event(decoder, at, json_window_offset(window, at), event);
        if (!after || !event->phase)
            break;
        run->events.count++;
        at = skip_separators(after);
    }
    run->keys = json_key_filter_of(&decoder->keys);
    return at;
}

const char *json_find_candidate(const struct json_window *window, const char *at, const char *limit)
{
    for (; at < limit && (at = memchr(at, '{', (size_t)(limit - at))); at++) {
        const char *next = json_skip_space(at + 1);
        if (*next == '"' || next == json_window_end(window))
            return at;
    }
    return limit;
}

static void note_keys(struct json_reader *reader, const struct json_run *run)
{
    const struct chrome_event *last = vector_last(&run->events);
    for (uint64_t region = run->events.items->offset / JSON_FILTER_REGION_BYTES;
         region <= max_u64(last->offset, last->args_offset) / JSON_FILTER_REGION_BYTES; region++)
        json_key_filter_merge(vector_at(&reader->key_filters, region), &run->keys);
}

void json_document_deliver(struct json_document *document, const struct json_run *run)
{
    if (run->events.count == 0)
        return;
    document->is_trace = true;
    note_keys(document->reader, run);
    document->sink->take(document->sink->context, run->events.items, run->events.count);
}

static void move_to(struct json_document *document, const char *at)
{
    document->position = json_window_offset(&document->window, at);
}

static void count(struct json_document *document, enum problem_id problem, uint64_t offset)
{
    problems_add(document->sink->problems, problem, 1, (int64_t)offset);
}

/* What begins at `position` could not be read. Either the window grows for another try, or it is given up. */
static void recover(struct json_document *document, enum json_fault fault)
{
    struct json_window *window = &document->window;
    size_t had = window->offset + window->text.size - document->position;
    if (fault == JSON_CUT && !window->reaches_end && had < JSON_MAX_VALUE_BYTES) {
        size_t size = min_u64(2 * had + WINDOW_BYTES, JSON_MAX_VALUE_BYTES);
        json_window_load(window, document->reader->file->input, document->position, size);
        return;
    }
    if (document->place != JSON_LOST) {
        document->loss = fault == JSON_DAMAGED    ? PROBLEM_JSON_DAMAGED
                         : fault == JSON_TOO_DEEP ? PROBLEM_JSON_TOO_DEEP
                         : window->reaches_end    ? PROBLEM_FILE_CUT_OFF
                                                  : PROBLEM_JSON_TOO_LARGE;
        document->loss_offset = document->position;
        document->place = JSON_LOST;
        document->may_be_event = false;
    }
    document->position++;
}

static void step_lost(struct json_document *document, const char *at)
{
    const char *end = json_window_end(&document->window);
    at = json_find_candidate(&document->window, at, end);
    move_to(document, at);
    if (at == end)
        return;
    struct chrome_event event;
    if (!json_decode_event(document->decoder, at, document->position, &event)) {
        recover(document, document->decoder->scan.fault);
    } else if (!event.phase) {
        document->position++;
    } else {
        /* What seemed to run into the end of the file only lacked its own end. */
        count(document, document->loss == PROBLEM_FILE_CUT_OFF ? PROBLEM_JSON_DAMAGED : document->loss,
              document->loss_offset);
        document->place = JSON_IN_EVENTS;
    }
}

static void step_in_events(struct json_document *document, const char *at, uint64_t limit)
{
    if (*at == ']') {
        document->place = document->in_object ? JSON_IN_OBJECT : JSON_OUTSIDE;
        document->position++;
        return;
    }
    struct json_decoder *decoder = document->decoder;
    const struct json_window *window = &document->window;
    const char *after = json_decode_run(decoder, window, at, json_window_at(window, limit), &document->run);
    json_document_deliver(document, &document->run);
    if (after == at) {
        struct chrome_event event;
        after = *at == '{' ? json_decode_event(decoder, at, document->position, &event) : json_fail(&decoder->scan, at);
        if (!after) {
            recover(document, decoder->scan.fault);
            return;
        }
        /* Producers end the array with {} to be rid of the last comma. */
        if (event.flags & CHROME_HAS_MEMBERS)
            count(document, PROBLEM_JSON_EVENT_INCOMPLETE, document->position);
    }
    move_to(document, after);
}

/* Returns the place of the member's value. */
static const char *read_key(struct json_scan *scan, const char *at, struct str *key)
{
    const char *after = *at == '"' ? json_skip_string(scan, at, &(bool){false}) : json_fail(scan, at);
    if (!after)
        return NULL;
    *key = str_between(at + 1, after - 1);
    after = json_skip_space(after);
    return *after == ':' ? json_skip_space(after + 1) : json_fail(scan, after);
}

/* Events may stand in no array at all, one to a line. */
static void reread_as_event(struct json_document *document)
{
    document->position = document->object_start;
    document->place = JSON_IN_EVENTS;
    document->in_object = false;
    json_window_load(&document->window, document->reader->file->input, document->position, WINDOW_BYTES);
}

static void step_in_object(struct json_document *document, const char *at)
{
    if (*at == '}') {
        document->place = JSON_OUTSIDE;
        document->in_object = false;
        document->position++;
        return;
    }
    struct json_scan *scan = &document->decoder->scan;
    struct str key;
    const char *value = read_key(scan, at, &key);
    if (value && document->may_be_event && json_key_is(key, STR("ph"))) {
        reread_as_event(document);
        return;
    }
    bool is_events = value && *value == '[' && json_key_is(key, STR("traceEvents"));
    if (is_events || (value && *value == '"' && json_key_is(key, STR("systemTraceEvents")))) {
        document->is_trace = true;
        document->may_be_event = false;
        move_to(document, value + 1);
        if (is_events)
            document->place = JSON_IN_EVENTS;
        else
            json_take_system_trace(document);
        return;
    }
    const char *after = value ? json_skip_value(scan, value) : NULL;
    if (!after) {
        recover(document, scan->fault);
        return;
    }
    json_note_member(document, key, str_between(value, after));
    move_to(document, after);
}

/* Traces may follow one another. */
static void step_outside(struct json_document *document, const char *at)
{
    if (*at == '{' || *at == '[') {
        document->object_start = document->position;
        document->may_be_event = true;
        document->in_object = *at == '{';
        document->place = document->in_object ? JSON_IN_OBJECT : JSON_IN_EVENTS;
        document->position++;
    } else {
        recover(document, JSON_DAMAGED);
    }
}

static void reach_end(struct json_document *document)
{
    if (document->place == JSON_LOST)
        count(document, document->loss, document->loss_offset);
    else if (document->in_object)
        count(document, PROBLEM_FILE_CUT_OFF, document->position);
    document->place = JSON_AT_THE_END;
}

static void step(struct json_document *document, uint64_t limit)
{
    struct json_window *window = &document->window;
    if (!window->reaches_end && document->position + MIN_LOOKAHEAD_BYTES > window->offset + window->text.size)
        json_window_load(window, document->reader->file->input, document->position, WINDOW_BYTES);
    const char *at = json_window_at(window, document->position), *next = skip_separators(at);
    document->decoder->scan.end = json_window_end(window);
    if (next > at)
        move_to(document, next);
    else if (at == json_window_end(window))
        reach_end(document);
    else if (document->place == JSON_IN_EVENTS)
        step_in_events(document, at, limit);
    else if (document->place == JSON_IN_OBJECT)
        step_in_object(document, at);
    else if (document->place == JSON_LOST)
        step_lost(document, at);
    else
        step_outside(document, at);
}

void json_document_advance(struct json_document *document, uint64_t limit)
{
    while (document->position < limit && document->place != JSON_AT_THE_END)
        step(document, limit);
}

void json_document_free(struct json_document *document)
{
    vector_free(&document->window.storage);
    vector_free(&document->run.events);
    vector_free(&document->text);
    input_free(document->spill);
}
