/* What several sections of the text say alike. */
#include <inttypes.h>

#include "analysis/report/text.h"

void write_label(struct page *page, const char *label)
{
    page_write(page, STYLE_FAINT, "%-12s", label);
    page_hang(page);
}

void describe_levels(char *text, size_t size, const residency *levels, bool while_busy, int64_t whole, int64_t off_ns,
                     size_t limit)
{
    struct top top = {limit};
    int64_t known = 0;
    vector_each(level, levels) {
        int64_t ns = while_busy ? level->busy_ns : level->ns;
        known += ns;
        if (ns)
            top_offer(&top, (size_t)(level - levels->items), ns);
    }
    bool says_unknown = known && is_worth_saying(whole - known - off_ns, whole);
    size_t used = 0, shown = min_u64(top.count, limit - says_unknown);
    *text = '\0';
    for (size_t i = 0; i < shown && used < size; i++)
        used += (size_t)snprintf(text + used, size - used, "%s%s %s", i ? ", " : "",
                                 show_frequency(levels->items[top.indexes[i]].khz).text,
                                 show_share(top.sizes[i], whole).text);
    if (top.offered > shown && used < size)
        used += (size_t)snprintf(text + used, size - used, ", %zu more", top.offered - shown);
    if (says_unknown && used < size)
        snprintf(text + used, size - used, ", unknown %s", show_share(whole - known - off_ns, whole).text);
}

void write_machine_name(struct page *page, const struct report *report, int64_t machine)
{
    if (report->machines.count > 1)
        page_write(page, STYLE_STRONG, " on %.40s", report->machines.items[machine].label);
}

void add_machine(struct grid *grid, const struct report *report, int64_t machine)
{
    bool is_shown = report->machines.count > 1 && machine != UNKNOWN;
    grid_text(grid, STYLE_PLAIN, "%.14s", is_shown ? report->machines.items[machine].label : "-");
}

void add_owner(struct grid *grid, const struct report *report, const struct report_process *process)
{
    const struct owner_label *who = &process->who;
    if (who->name && *who->name == '/')
        grid_text(grid, STYLE_PLAIN, "%s", without_folders(who->name));
    else if (process->thread_name)
        grid_text(grid, STYLE_PLAIN, "(has %.100s)", process->thread_name);
    else
        grid_text(grid, STYLE_PLAIN, "%s", who->owner == NO_OWNER ? "(unknown)" : or_unnamed(who->name));
    if (who->pid == UNKNOWN)
        grid_text(grid, STYLE_PLAIN, "-");
    else
        grid_text(grid, STYLE_PLAIN, "%s%" PRId64, who->is_thread ? "tid " : "", who->pid);
    add_machine(grid, report, who->machine);
}
