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

static void write_command(struct page *page, const char *line)
{
    page_name(page, STYLE_PLAIN, line, PAGE_COLUMNS);
    page_end_line(page);
}

void text_write_advice(struct page *page, const struct report *report)
{
    static const char *const advice[] = {
        [RECORDER_CHROME] = "JSON traces have them only if PyTorch's profiler wrote them.",
        [RECORDER_KERNEL] = "To record those of a DRM driver:",
        [RECORDER_ATRACE] = "On Android, record with Perfetto and its gpu.renderstages data source.",
        [RECORDER_PERFETTO] = "Add gpu.renderstages, or the GPU driver's ftrace events, to Perfetto's config.",
        [RECORDER_PYTORCH] = "To record them, add ProfilerActivity.CUDA to the profiler's activities.",
    };
    enum recorder recorder = find_recorder(report);
    page_end_line(page);
    page_write(page, report->has_counters ? STYLE_PLAIN : STYLE_STRONG, "%s",
               report->has_jobs ? "No GPU job has both a start and an end." : "Found no GPU jobs.");
    page_write(page, STYLE_PLAIN, " %s", advice[recorder]);
    page_end_line(page);
    if (recorder == RECORDER_KERNEL) {
        /* -i skips the events that a kernel lacks. */
        write_command(page, "  sudo trace-cmd record -i -e gpu_scheduler -e amdgpu -e dma_fence \\");
        write_command(page, "    -e drm:drm_vblank_event -e sched sleep 5");
    }
}
