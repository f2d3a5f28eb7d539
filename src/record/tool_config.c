#include "record/tool_config.h"

#include <inttypes.h>
#include <stdarg.h>

#include "record/kernel/wanted.h"

enum { BUFFER_KB = 128 << 10, NAMES_BUFFER_KB = 4 << 10, RING_KB_PER_CPU = 32 << 10 };

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

static int compare_events(const void *a, const void *b)
{
    const struct event_type *left = *(const struct event_type *const *)a, *right = *(const struct event_type *const *)b;
    int order = strcmp(left->system, right->system);
    return order ? order : strcmp(left->name, right->name);
}

/* Sorted, and each once, though an event may have a declaration for each of its layouts. */
static void find_events(struct wanted_events *wanted)
{
    wanted_events_find(wanted);
    vector_sort(&wanted->by_default, compare_events);
    size_t count = 0;
    vector_each(event, &wanted->by_default) {
        if (count == 0 || compare_events(event, &wanted->by_default.items[count - 1]) != 0)
            wanted->by_default.items[count++] = *event;
    }
    wanted->by_default.count = count;
}

/* Perfetto's only pattern is a whole system. */
static bool perfetto_can_name(const char *event)
{
    size_t first = strspn(event, WORD_CHARACTERS);
    if (first == 0 || (event[first] != ':' && event[first] != '/'))
        return first && event[first] == '\0';
    const char *name = event + first + 1;
    return strcmp(name, "*") == 0 || (*name && name[strspn(name, WORD_CHARACTERS)] == '\0');
}

static void write_named_event(FILE *out, const char *event)
{
    int first = (int)strcspn(event, ":/");
    fprintf(out, "      ftrace_events: \"%.*s/%s\"\n", first, event, event[first] ? event + first + 1 : "*");
    if (!event[first]) /* It may be a system or an event. */
        fprintf(out, "      ftrace_events: \"%s\"\n", event);
}

static void write_ftrace_source(const struct record_settings *settings, const struct wanted_events *wanted, FILE *out)
{
    fputs("\n# Events that the kernel lacks are skipped. The atrace categories are Android's.\n"
          "data_sources {\n  config {\n    name: \"linux.ftrace\"\n    ftrace_config {\n"
          "      compact_sched { enabled: true }\n"
          "      atrace_categories: \"gfx\"\n      atrace_categories: \"view\"\n      atrace_apps: \"*\"\n"
          "      ftrace_events: \"ftrace/print\"\n",
          out);
    vector_each(event, &wanted->by_default)
        fprintf(out, "      ftrace_events: \"%s/%s\"\n", (*event)->system, (*event)->name);
    for (size_t i = 0; i < settings->event_count; i++)
        write_named_event(out, settings->events[i]);
    if (settings->buffer_kb)
        fprintf(out, "      buffer_size_kb: %u\n", settings->buffer_kb);
    fputs("    }\n  }\n}\n", out);
}

static void write_counter_sources(unsigned sample_hz, FILE *out)
{
    static const char *const suffixes[] = {"", ".msm", ".i915", ".panfrost", ".v3d"};
    fputs("\n# Android's source needs the device's own counter_ids. The others are those of Mesa's pps-producer.\n",
          out);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        fprintf(out,
                "data_sources { config { name: \"gpu.counters%s\" gpu_counter_config { counter_period_ns: %u } } }\n",
                suffixes[i], 1000000000 / sample_hz);
}

static void write_stage_sources(FILE *out)
{
    static const char *const suffixes[] = {"", ".msm", ".intel", ".panfrost", ".broadcom", ".amd"};
    fputs("\n# Android's render stages, then Mesa's, and Mesa's work on the CPU.\n", out);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        fprintf(out, "data_sources { config { name: \"gpu.renderstages%s\" } }\n", suffixes[i]);
    fputs("data_sources {\n  config {\n    name: \"track_event\"\n"
          "    track_event_config { disabled_categories: \"*\" enabled_categories: \"mesa.default\" }\n  }\n}\n",
          out);
}

static void write_session(const struct record_plan *plan, FILE *out)
{
    fputs("# Android: adb shell perfetto -c - --txt -o /data/misc/perfetto-traces/gpu.pftrace < THIS_FILE\n"
          "# Linux:   sudo tracebox --system-sockets --txt -c THIS_FILE -o gpu.pftrace\n\n",
          out);
    fprintf(out, "buffers { size_kb: %d fill_policy: RING_BUFFER }\nbuffers { size_kb: %d fill_policy: RING_BUFFER }\n",
            BUFFER_KB, NAMES_BUFFER_KB);
    if (plan->duration_ns)
        fprintf(out, "duration_ms: %" PRId64 "\n", min_i64((plan->duration_ns - 1) / 1000000 + 1, UINT32_MAX));
    fputs(plan->ring_ns ? "# The trace is what the buffers hold at the end, however long that is.\n"
                          "incremental_state_config { clear_period_ms: 1000 }\n"
                        : "write_into_file: true\nfile_write_period_ms: 1000\n",
          out);
    fputs("flush_period_ms: 2000\n\n"
          "data_sources {\n  config {\n    name: \"linux.process_stats\"\n    target_buffer: 1\n"
          "    process_stats_config { scan_all_processes_on_start: true }\n  }\n}\n"
          "data_sources { config { name: \"android.surfaceflinger.frametimeline\" } }\n",
          out);
}

bool write_perfetto_config(const struct record_plan *plan, FILE *out, struct error *error)
{
    for (size_t i = 0; i < plan->settings.event_count; i++) {
        if (!perfetto_can_name(plan->settings.events[i]))
            return error_set(error, "Perfetto takes an event as SYSTEM:NAME, SYSTEM or NAME, with no pattern: not '%s'",
                             plan->settings.events[i]);
    }
    struct wanted_events wanted = {0};
    find_events(&wanted);
    write_session(plan, out);
    if (!plan->leaves_out[PART_COUNTERS])
        write_counter_sources(plan->settings.sample_hz, out);
    if (!plan->leaves_out[PART_VULKAN])
        write_stage_sources(out);
    if (!plan->leaves_out[PART_KERNEL])
        write_ftrace_source(&plan->settings, &wanted, out);
    wanted_events_free(&wanted);
    return true;
}

struct shell_line {
    FILE *out;
    size_t column;
};

/* Adds a word after `flag`, quoted if need be, and on a new line if this one is full. */
static void add_word(struct shell_line *line, const char *flag, const char *word)
{
    enum { WIDTH = 116 };
    size_t size = 1 + strlen(flag) + strlen(word);
    if (line->column + size > WIDTH) {
        fputs(" \\\n ", line->out);
        line->column = 1;
    }
    line->column += size;
    const char *quote = *word && word[strspn(word, WORD_CHARACTERS ":/.,=+")] == '\0' ? "" : "'";
    fprintf(line->out, " %s%s", flag, quote);
    for (; *word; word++)
        *word == '\'' ? fputs("'\\''", line->out) : fputc(*word, line->out);
    fputs(quote, line->out);
}

PRINTF_LIKE(3) static void add_formatted(struct shell_line *line, const char *flag, const char *format, ...)
{
    char word[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(word, sizeof(word), format, arguments);
    va_end(arguments);
    add_word(line, flag, word);
}

static void add_named_event(struct shell_line *line, const char *event)
{
    int first = (int)strcspn(event, ":/");
    add_formatted(line, "-e ", "%.*s%s%s", first, event, event[first] ? ":" : "", event + first + !!event[first]);
}

bool write_trace_cmd_line(const struct record_plan *plan, const char *path, FILE *out, struct error *error)
{
    struct wanted_events wanted = {0};
    if (plan->leaves_out[PART_KERNEL])
        return error_set(error, "trace-cmd records only the kernel's events, and those are left out");
    find_events(&wanted);
    /* -i skips the events that a kernel lacks. */
    static const char start[] = "sudo trace-cmd record -i -C boot";
    struct shell_line line = {out, sizeof(start)};
    fputs(start, out);
    if (path)
        add_word(&line, "-o ", path);
    if (plan->settings.buffer_kb)
        add_formatted(&line, "-b ", "%u", plan->settings.buffer_kb);
    if (plan->ring_ns)
        add_formatted(&line, "-m ", "%d", RING_KB_PER_CPU);
    vector_each(event, &wanted.by_default)
        add_formatted(&line, "-e ", "%s:%s", (*event)->system, (*event)->name);
    wanted_events_free(&wanted);
    for (size_t i = 0; i < plan->settings.event_count; i++)
        add_named_event(&line, plan->settings.events[i]);
    if (plan->command)
        fputs(" --user \"$USER\"", out);
    if (plan->duration_ns)
        add_formatted(&line, plan->command ? "timeout " : "sleep ", "%.9g", (double)plan->duration_ns / 1e9);
    for (const char *const *word = plan->command; word && *word; word++)
        add_word(&line, "", *word);
    fputc('\n', out);
    return true;
}
