#include "analysis/advice.h"

#include "event/recorder_facts.h"

enum recorder { RECORDER_CHROME, RECORDER_KERNEL, RECORDER_ATRACE, RECORDER_PERFETTO, RECORDER_OURS, RECORDER_PYTORCH };

static bool has_android_threads(struct store *store)
{
    /* Android keeps the end of a long name, which may cut a package's first letter. */
    static const char *const parts[] = {"surfaceflinger", "atrace", "adbd", "binder", "ndroid."};
    const struct table *threads = store_table(store, TABLE_THREAD);
    for (uint32_t utid = 0; utid < threads->row_count; utid++) {
        struct str name = store_text(store, table_get(threads, THREAD_NAME, utid));
        for (size_t i = 0; i < COUNT_OF(parts) && name.size; i++) {
            if (strcasestr(name.data, parts[i]))
                return true;
        }
    }
    return false;
}

static bool is_our_recording(struct store *store, uint32_t file)
{
    const struct table *facts = store_table(store, TABLE_METADATA);
    string_id name = store_intern(store, ATTRIBUTE_PREFIX RECORDER_VERSION_KEY);
    for (uint32_t row = 0; row < facts->row_count; row++) {
        if (table_get(facts, METADATA_NAME, row) == name && table_get(facts, METADATA_TRACE_ID, row) == file)
            return true;
    }
    return false;
}

static enum recorder recorder_of(struct store *store, const struct table *files, uint32_t file)
{
    struct str type = store_text(store, table_get(files, FILE_TRACE_TYPE, file));
    if (table_get(files, FILE_PROFILED_START_TS, file) != CELL_NULL)
        return RECORDER_PYTORCH;
    if (str_equal(type, STR("proto")))
        return is_our_recording(store, file) ? RECORDER_OURS : RECORDER_PERFETTO;
    return str_equal(type, STR("json")) || str_equal(type, STR("html")) ? RECORDER_CHROME : RECORDER_KERNEL;
}

/* Of several files' recorders, the one that could record most. */
static enum recorder find_recorder(struct store *store)
{
    const struct table *files = store_table(store, TABLE_TRACE_FILE);
    enum recorder found = RECORDER_CHROME;
    for (uint32_t file = 0; file < files->row_count; file++)
        found = (enum recorder)max_u64(found, recorder_of(store, files, file));
    return found == RECORDER_KERNEL && has_android_threads(store) ? RECORDER_ATRACE : found;
}

void advice_write(struct page *page, struct store *store, enum style style)
{
    static const char *const advice[] = {
        [RECORDER_CHROME] = "JSON traces have them only if PyTorch's profiler wrote them.",
        [RECORDER_KERNEL] = "To record them, or to get the command for trace-cmd:",
        [RECORDER_ATRACE] = "On Android, record them with Perfetto and this config:",
        [RECORDER_PERFETTO] = "To record them on Linux, or to get Perfetto's config for them:",
        [RECORDER_OURS] =
            "They come from the kernel, which needs root, or from a Vulkan command. To see what this machine offers:",
        [RECORDER_PYTORCH] = "To record them, add ProfilerActivity.CUDA to the profiler's activities.",
    };
    static const char own[] = "sudo fenceline record -o game.pftrace -- ./game";
    static const char *const commands[COUNT_OF(advice)][2] = {
        [RECORDER_KERNEL] = {own, "fenceline record --print-config trace-cmd"},
        [RECORDER_ATRACE] = {"fenceline record --print-config perfetto"},
        [RECORDER_PERFETTO] = {own, "fenceline record --print-config perfetto"},
        [RECORDER_OURS] = {"sudo fenceline record --list"},
    };
    bool has_jobs = store_table(store, TABLE_GPU_JOB)->row_count > 0;
    enum recorder recorder = find_recorder(store);
    page_end_line(page);
    page_write(page, style, "%s", has_jobs ? "No GPU job has both a start and an end." : "Found no GPU jobs.");
    page_write(page, STYLE_PLAIN, " %s", advice[recorder]);
    page_end_line(page);
    for (size_t i = 0; i < COUNT_OF(commands[0]) && commands[recorder][i]; i++) {
        page_name(page, STYLE_PLAIN, "  ", PAGE_COLUMNS);
        page_name(page, STYLE_PLAIN, commands[recorder][i], PAGE_COLUMNS);
        page_end_line(page);
    }
}
