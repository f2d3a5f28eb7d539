/* Recognises a JSON trace. It has no kernel events of its own, so the reading is left to its importer. */
#include "format/json/args.h"
#include "format/json/json.h"
#include "format/json/number.h"

enum { MAX_CHATTER_BYTES = 1024 };

static bool opens_document(const char *at)
{
    if (*at == '[')
        at = json_skip_space(at + 1);
    if (*at != '{')
        return false;
    at = json_skip_space(at + 1);
    return *at == '"' || *at == '}';
}

/* Kernel text and HTML may hold JSON further down. */
static bool is_chatter(struct str line)
{
    for (size_t i = 0; i < line.size; i++) {
        if (line.data[i] == '\0' ||
            (i && line.data[i] == ':' && json_is_digit(line.data[i - 1]) && line.data[i + 1] == ' '))
            return false;
    }
    return line.size && line.data[0] != '#' && line.data[0] != '<';
}

/* NULL if no JSON begins near the top. */
static const char *find_start(struct str head)
{
    struct str rest = str_skip(head, str_starts_with(head, STR("\xef\xbb\xbf")) ? 3 : 0);
    for (size_t chatter = 0; chatter <= MAX_CHATTER_BYTES;) {
        rest = str_skip(rest, (size_t)(json_skip_space(rest.data) - rest.data));
        if (opens_document(rest.data))
            return rest.data;
        struct str line = str_split(&rest, '\n');
        chatter += line.size;
        if (!is_chatter(line))
            break;
    }
    return NULL;
}

static bool holds(struct str text, struct str part)
{
    return memmem(text.data, text.size, part.data, part.size) != NULL;
}

/* Other JSON files lie beside traces in archives. Only a long one gets the benefit of the doubt. */
static bool detect(struct str head)
{
    return find_start(head) &&
           (head.size == FORMAT_HEAD_BYTES || holds(head, STR("\"ph\"")) || holds(head, STR("\"traceEvents\"")) ||
            holds(head, STR("\"systemTraceEvents\"")) || json_may_escape_letters(head));
}

static bool open_reader(void *context, struct trace_file *file, struct error *error)
{
    byte_buffer buffer = {0};
    struct str head = input_load(file->input, 0, FORMAT_HEAD_BYTES, &buffer);
    const char *start = find_start(head);
    *(struct json_reader *)context = (struct json_reader){file, json_may_use_avx2(), start ? start - head.data : 0};
    if (start)
        json_peek_at_machine(file, str_skip(head, (size_t)(start - head.data)));
    vector_free(&buffer);
    return !file->is_member || json_check_is_trace(context, error);
}

static void close_reader(void *context)
{
    struct json_reader *reader = context;
    vector_free(&reader->top_values);
    vector_free(&reader->key_filters);
}

const struct format json_format = {
    .name = "json",
    .detect = detect,
    .reader_size = sizeof(struct json_reader),
    .open = open_reader,
    .close = close_reader,
    .decoder_new = json_args_new,
    .decoder_free = json_args_free,
    .read_args = json_args_read,
};
