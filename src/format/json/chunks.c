/*
 * Decodes on all cores. No byte of JSON shows for sure that an event begins there, so a worker guesses the first in its
 * chunk and decodes until it meets anything odd. Its events count only if the document arrives at that very place.
 */
#include "base/pipeline.h"
#include "format/json/document.h"

/* The spare bytes hold the end of a chunk's last event. */
enum { CHUNK_BYTES = 256 << 10, SPARE_BYTES = 8 << 10, MAX_GUESSES = 256 };

struct task {
    uint64_t offset;
    uint64_t start, stop; /* of its events */
    struct json_window window;
    chrome_event_list events;
};

struct reading {
    struct json_document document;
    struct input *input;
    uint64_t next_offset;
    struct json_decoder *decoders; /* by worker, and then the document's */
};

static bool next_task(void *context, void *slot)
{
    struct reading *reading = context;
    struct task *task = slot;
    task->offset = reading->next_offset;
    reading->next_offset += CHUNK_BYTES;
    return input_size_up_to(reading->input, task->offset + 1) > task->offset;
}

static void guess_and_decode(void *context, void *slot, unsigned worker)
{
    struct reading *reading = context;
    struct task *task = slot;
    struct json_window *window = &task->window;
    json_window_load(window, reading->input, task->offset, CHUNK_BYTES + SPARE_BYTES);
    const char *at = window->text.data, *limit = json_window_at(window, task->offset + CHUNK_BYTES);
    task->events.count = 0;
    for (int guess = 0; guess < MAX_GUESSES && task->events.count == 0 && at < limit; guess++, at++) {
        at = json_find_candidate(window, at, limit);
        const char *stop = json_decode_run(&reading->decoders[worker], window, at, limit, &task->events);
        task->start = json_window_offset(window, at);
        task->stop = json_window_offset(window, stop);
    }
}

static bool take_task(void *context, void *slot)
{
    struct json_document *document = &((struct reading *)context)->document;
    const struct task *task = slot;
    if (task->events.count) {
        json_document_advance(document, task->start);
        if (document->position == task->start && document->place == JSON_IN_EVENTS) {
            json_document_deliver(document, &task->events);
            document->position = task->stop;
        }
    }
    json_document_advance(document, task->offset + CHUNK_BYTES);
    document->sink->progress(document->sink->context, CHUNK_BYTES);
    return true;
}

static void release_task(void *slot)
{
    struct task *task = slot;
    vector_free(&task->window.storage);
    vector_free(&task->events);
}

static bool require_trace(const struct json_document *document, struct error *error)
{
    return document->is_trace ||
           error_set(error, "this JSON is no trace: it has no \"traceEvents\", and no whole event with a \"ph\"");
}

static void ignore_events(void *context, const struct chrome_event *events, size_t count)
{
    (void)context, (void)events, (void)count;
}

static bool read_until_sure(void *context, struct error *error)
{
    (void)error;
    enum { STEP_BYTES = 1024 };
    struct json_document *document = context;
    while (!document->is_trace && document->place != JSON_AT_THE_END)
        json_document_advance(document, document->position + STEP_BYTES);
    return true;
}

bool json_check_is_trace(const struct json_reader *reader, struct error *error)
{
    struct json_reader looking = {reader->file, reader->use_avx2, .noted_until = UINT64_MAX};
    struct json_decoder decoder = {.scan.use_avx2 = reader->use_avx2, .strings.pool = reader->file->strings};
    struct problems ignored = {0};
    struct json_sink sink = {.take = ignore_events, .problems = &ignored};
    struct json_document document = {&looking, &sink, &decoder, reader->start};
    bool was_read = error_guard(read_until_sure, &document, error);
    json_document_free(&document);
    vector_free(&decoder.unescaped);
    if (!was_read)
        error_raise("%s", error->message);
    return require_trace(&document, error);
}

static bool read_all(void *context, struct error *error)
{
    static const struct pipeline pipeline = {sizeof(struct task), next_task, guess_and_decode, take_task, release_task};
    struct reading *reading = context;
    pipeline_run(&pipeline, reading, reading->document.reader->file->workers);
    json_document_advance(&reading->document, UINT64_MAX);
    return require_trace(&reading->document, error);
}

bool json_read_events(struct json_reader *reader, const struct json_sink *sink, struct error *error)
{
    size_t count = workers_count(reader->file->workers) + 1;
    struct json_decoder *decoders = NEW_ARRAY(struct json_decoder, count);
    for (size_t i = 0; i < count; i++) {
        decoders[i].scan.use_avx2 = reader->use_avx2;
        decoders[i].strings.pool = reader->file->strings;
    }
    struct reading reading = {{reader, sink, &decoders[count - 1], reader->start}, reader->file->input, 0, decoders};
    bool done = error_guard(read_all, &reading, error);
    json_document_free(&reading.document);
    for (size_t i = 0; i < count; i++)
        vector_free(&decoders[i].unescaped);
    free(decoders);
    return done;
}
