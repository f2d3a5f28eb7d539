#include "load/source.h"

/* The strictest tests come first. */
static const struct format *const formats[] = {&dat_format, &proto_format, &json_format, &text_format, &html_format};

/* The name as one word for a shell. */
static char *quote_for_shell(const char *name)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+./,=";
    if (name[strspn(name, plain)] == '\0')
        return memory_copy_text(str_from(name));
    char *quoted = memory_zeroed(strlen(name) + 1, 4), *end = stpcpy(quoted, "'");
    for (; *name; name++)
        end = *name == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, name, 1);
    stpcpy(end, "'");
    return quoted;
}

static void explain_unknown(struct str head, const char *name, struct error *error)
{
    if (head.size == 0) {
        error_set(error, "the file is empty");
    } else if (str_starts_with(head, STR("PERFILE2")) || str_starts_with(head, STR("2ELIFREP"))) {
        char *quoted = quote_for_shell(name ? name : "perf.data");
        error_set(error,
                  "this is perf's own format; %sconvert it with: perf script --ns --show-lost-events -i %s > trace.txt",
                  name ? "" : "unpack it, and ", quoted);
        free(quoted);
    } else {
        error_set(error, "not a trace that Fenceline reads (ftrace or perf script text, trace.dat, systrace HTML, "
                         "Perfetto protobuf, Chrome JSON)");
    }
}

const struct format *source_detect_format(struct input *input, const char *name, struct error *error)
{
    byte_buffer buffer = {0};
    struct str head = input_load(input, 0, FORMAT_HEAD_BYTES, &buffer);
    const struct format *found = NULL;
    for (size_t i = 0; i < COUNT_OF(formats) && !found && head.size; i++) {
        if (formats[i]->detect(head))
            found = formats[i];
    }
    if (!found)
        explain_unknown(head, name, error);
    vector_free(&buffer);
    return found;
}

struct opening {
    struct source *source;
    bool is_accepted;
};

static bool open_reader(void *context, struct error *error)
{
    struct opening *opening = context;
    struct source *source = opening->source;
    (void)vector_at(&source->decoders, workers_count(source->file.workers) - 1);
    source->reader = memory_zeroed(1, source->format->reader_size);
    opening->is_accepted = source->format->open(source->reader, &source->file, error);
    return true;
}

bool source_open(struct source *source, struct error *error)
{
    struct opening opening = {source};
    source->start_ts = source->imported_start_ts = INT64_MAX;
    source->end_ts = source->imported_end_ts = INT64_MIN;
    if (!error_guard(open_reader, &opening, error))
        error_raise("%s: %s", source->name, error->message);
    return opening.is_accepted || error_prefix(error, source->name);
}

void source_shift_problems(const struct time_shift *shift, struct problems *problems)
{
    for (int id = 0; id < PROBLEM_COUNT; id++) {
        if (problems->of[id].count && problem_kinds[id].place == PLACE_TIME)
            time_shift_apply(shift, &problems->of[id].first_place);
    }
}

void source_end_decoding(struct source *source)
{
    vector_each(decoder, &source->decoders) {
        if (*decoder)
            source->format->decoder_free(*decoder);
    }
    vector_free(&source->decoders);
}

void source_close(struct source *source)
{
    source_end_decoding(source);
    if (source->reader)
        source->format->close(source->reader);
    free(source->reader);
    vector_free(&source->file.facts);
    file_clock_free(&source->file.clock);
    vector_each(input, &source->file.embedded)
        input_free(*input);
    vector_free(&source->file.embedded);
    vector_each(guest, &source->file.guests)
        input_free(guest->input);
    vector_free(&source->file.guests);
    free(source);
}
