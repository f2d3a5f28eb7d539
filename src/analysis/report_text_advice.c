/* What to do about a trace with no timed GPU jobs, which depends on what recorded it. */
#include "analysis/report_text.h"

enum recorder { RECORDER_CHROME, RECORDER_KERNEL, RECORDER_ATRACE, RECORDER_PERFETTO, RECORDER_PYTORCH };

static bool has_android_threads(const struct report *report)
{
    /* Android keeps the end of a long name, which may cut a package's first letter. */
    static const char *const parts[] = {"surfaceflinger", "atrace", "adbd", "binder", "ndroid."};
    const struct table *threads = report->owners.threads;
    for (uint32_t utid = 0; utid < threads->row_count; utid++) {
        struct str name = store_text(report->store, table_get(threads, THREAD_NAME, utid));
        for (size_t i = 0; i < COUNT_OF(parts) && name.size; i++) {
            if (strcasestr(name.data, parts[i]))
                return true;
        }
    }
    return false;
}

static enum recorder recorder_of(const struct report *report, const struct table *files, uint32_t file)
{
    struct str type = store_text(report->store, table_get(files, FILE_TRACE_TYPE, file));
    if (table_get(files, FILE_PROFILED_START_TS, file) != CELL_NULL)
        return RECORDER_PYTORCH;
    if (str_equal(type, STR("proto")))
        return RECORDER_PERFETTO;
    return str_equal(type, STR("json")) || str_equal(type, STR("html")) ? RECORDER_CHROME : RECORDER_KERNEL;
}

/* Of several files' recorders, the one that could record most. */
static enum recorder find_recorder(const struct report *report)
{
    const struct table *files = store_table(report->store, TABLE_TRACE_FILE);
    enum recorder found = RECORDER_CHROME;
    for (uint32_t file = 0; file < files->row_count; file++)
        found = (enum recorder)max_u64(found, recorder_of(report, files, file));
    return found == RECORDER_KERNEL && has_android_threads(report) ? RECORDER_ATRACE : found;
}

/* What times the jobs of each driver on a desktop. Whole systems such as amdgpu would log every register access. */
static const char *const events[] = {
    "gpu_scheduler",
    "amdgpu_cs_ioctl",
    "amdgpu_sched_run_job",
    "'i915_request_*'",
    "'xe_sched_job_*'",
    "xe_hw_fence_create",
    "xe_hw_fence_signal",
    "'msm_gpu_submit*'",
    "'v3d_submit_*'",
    "'v3d_*_irq'",
    "lima",
    "virtio_gpu",
    "dma_fence_init",
    "dma_fence_emit",
    "dma_fence_signaled",
    "'dma_fence_wait_*'",
    "drm_vblank_event",
    "sched_switch",
    "sched_waking",
};

/* Adds a word to a shell command, on a new line if need be. */
static void add_word(struct page *page, char line[PAGE_COLUMNS + 1], const char *flag, const char *word)
{
    if (strlen(line) + strlen(flag) + strlen(word) + strlen("  \\") > PAGE_COLUMNS) {
        page_name(page, STYLE_PLAIN, line, PAGE_COLUMNS);
        page_name(page, STYLE_PLAIN, " \\", PAGE_COLUMNS);
        page_end_line(page);
        snprintf(line, PAGE_COLUMNS + 1, "   ");
    }
    size_t used = strlen(line);
    snprintf(line + used, PAGE_COLUMNS + 1 - used, " %s%s", flag, word);
}

static void write_command(struct page *page)
{
    char line[PAGE_COLUMNS + 1] = "  sudo trace-cmd record -i"; /* -i skips the events that a kernel lacks. */
    for (size_t i = 0; i < COUNT_OF(events); i++)
        add_word(page, line, "-e ", events[i]);
    add_word(page, line, "", "sleep 5");
    page_name(page, STYLE_PLAIN, line, PAGE_COLUMNS);
    page_end_line(page);
}

void text_write_advice(struct page *page, const struct report *report)
{
    static const char *const advice[] = {
        [RECORDER_CHROME] = "JSON traces have them only if PyTorch's profiler wrote them.",
        [RECORDER_KERNEL] = "To record them (docs/drivers.md has more events):",
        [RECORDER_ATRACE] = "On Android, use Perfetto with gpu.renderstages or the events in docs/drivers.md.",
        [RECORDER_PERFETTO] =
            "Add gpu.renderstages, or the GPU driver's ftrace events (docs/drivers.md), to Perfetto's config.",
        [RECORDER_PYTORCH] = "To record them, add ProfilerActivity.CUDA to the profiler's activities.",
    };
    enum recorder recorder = find_recorder(report);
    page_end_line(page);
    page_write(page, report->has_counters ? STYLE_PLAIN : STYLE_STRONG, "%s",
               report->has_jobs ? "No GPU job has both a start and an end." : "Found no GPU jobs.");
    page_write(page, STYLE_PLAIN, " %s", advice[recorder]);
    page_end_line(page);
    if (recorder == RECORDER_KERNEL)
        write_command(page);
}
