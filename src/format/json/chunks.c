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
    struct json_run run;
    byte_buffer texts; /* the "args" that the sink may read */
};

struct reading {
    struct json_document document;
    struct input *input;
    uint64_t next_offset;
    /* By worker, and then the document's. A window that stays with its worker stays in that core's cache. */
    struct reading_thread {
        struct json_decoder decoder;
        struct json_window window;
    } * threads;
};

static bool next_task(void *context, void *slot)
{
    struct reading *reading = context;
    struct task *task = slot;
    task->offset = reading->next_offset;
    reading->next_offset += CHUNK_BYTES;
    return input_size_up_to(reading->input, task->offset + 1) > task->offset;
}

/* The window will be reused before the sink has the events. */
static void keep_texts(struct task *task, const struct json_window *window)
{
    task->texts.count = 0;
    vector_each(event, &task->run.events) {
        if (likely(!json_phase_has_args_text(event->phase)) || event->args.size == 0)
            continue;
        vector_reserve(&task->texts, task->texts.count ? 0 : window->text.size + INPUT_PADDING);
        event->args.data = memcpy(task->texts.items + task->texts.count, event->args.data, event->args.size);
        task->texts.count += event->args.size;
    }
    if (task->texts.count)
        memset(task->texts.items + task->texts.count, 0, INPUT_PADDING);
}

static void guess_and_decode(void *context, void *slot, unsigned worker)
{
    struct reading *reading = context;
    struct task *task = slot;
    struct json_window *window = &reading->threads[worker].window;
    json_window_load(window, reading->input, task->offset, CHUNK_BYTES + SPARE_BYTES);
    const char *at = window->text.data, *limit = json_window_at(window, task->offset + CHUNK_BYTES);
    task->run.events.count = 0;
    for (int guess = 0; guess < MAX_GUESSES && task->run.events.count == 0 && at < limit; guess++, at++) {
        at = json_find_candidate(window, at, limit);
        const char *stop = json_decode_run(&reading->threads[worker].decoder, window, at, limit, &task->run);
        task->start = json_window_offset(window, at);
        task->stop = json_window_offset(window, stop);
    }
    keep_texts(task, window);
}

static bool take_task(void *context, void *slot)
{
    struct json_document *document = &((struct reading *)context)->document;
    const struct task *task = slot;
    if (task->run.events.count) {
        json_document_advance(document, task->start);
        if (document->position == task->start && document->place == JSON_IN_EVENTS) {
            json_document_deliver(document, &task->run);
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
    vector_free(&task->texts);
    vector_free(&task->run.events);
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
    vector_free(&looking.key_filters);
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
    struct reading_thread *threads = NEW_ARRAY(struct reading_thread, count);
    for (size_t i = 0; i < count; i++) {
        threads[i].decoder.scan.use_avx2 = reader->use_avx2;
        threads[i].decoder.strings.pool = reader->file->strings;
    }
    struct reading reading = {
        {reader, sink, &threads[count - 1].decoder, reader->start}, reader->file->input, 0, threads};
    bool done = error_guard(read_all, &reading, error);
    json_document_free(&reading.document);
    for (size_t i = 0; i < count; i++) {
        vector_free(&threads[i].decoder.unescaped);
        vector_free(&threads[i].window.storage);
    }
    free(threads);
    return done;
}
