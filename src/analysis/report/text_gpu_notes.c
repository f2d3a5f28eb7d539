/* The lines under a GPU's engines that say what went wrong, and how far to trust the times. */
#include "analysis/report/text.h"

void text_write_incidents(struct page *page, const struct report_gpu *gpu)
{
    if (gpu->incidents.count == 0)
        return;
    write_label(page, "incidents");
    vector_each(tally, &gpu->incidents) {
        const char *noun = strcmp(tally->kind, "throttling") == 0 ? " event" : "";
        page_write(page, STYLE_WARNING, "%s %s%s%s", show_count(tally->count).text, tally->kind, noun,
                   plural(tally->count));
        page_write(page, STYLE_PLAIN, " %s %s%s", tally->count == 1 ? "at" : "from", show_moment(tally->first_ts).text,
                   tally == vector_last(&gpu->incidents) ? "" : ", ");
    }
    page_end_line(page);
}

void text_write_holds(struct page *page, const struct report_gpu *gpu)
{
    if (gpu->holds.count == 0)
        return;
    write_label(page, "held back");
    vector_each(tally, &gpu->holds) {
        if (tally == gpu->holds.items)
            page_write(page, STYLE_PLAIN, "%s of %s long wait%s (over %d ms) %s", show_count(tally->count).text,
                       show_count(gpu->long_waits).text, plural(gpu->long_waits), LONG_WAIT_NS / 1000000,
                       tally->count == 1 ? "was" : "were");
        else
            page_write(page, STYLE_PLAIN, ", %s", show_count(tally->count).text);
        page_write(page, STYLE_PLAIN, " behind %.40ss", or_unnamed(tally->kind));
    }
    page_end_line(page);
}

static void write_clock_fit(struct page *page, const struct report_clock_fit *fit)
{
    write_label(page, "GPU ticks");
    if (fit->error_ns == UNKNOWN)
        page_write(page, STYLE_PLAIN, "fitted with an unknown error");
    else
        page_write(page, STYLE_PLAIN, "fitted to about %s", show_duration(fit->error_ns).text);
    page_write(page, STYLE_FAINT, " (%s sample%s, %s piece%s", show_count(fit->samples).text, plural(fit->samples),
               show_count(fit->pieces).text, plural(fit->pieces));
    if (!isnan(fit->rate_error_ppm))
        page_write(page, STYLE_FAINT, ", rate %+.0f ppm", round(fit->rate_error_ppm) + 0.0);
    page_write(page, STYLE_FAINT, ")");
    page_end_line(page);
}

static void write_stage_links(struct page *page, const struct report_gpu *gpu)
{
    write_label(page, "stages");
    page_write(page, STYLE_PLAIN, "%s in jobs, %s outside", show_count(gpu->overhang.count).text,
               show_count(gpu->unlinked_stages).text);
    if (gpu->overhang.max > 0)
        page_write(page, STYLE_PLAIN, "; overhang p50 %s, max %s", show_duration(gpu->overhang.p50).text,
                   show_duration(gpu->overhang.max).text);
    else if (gpu->overhang.count)
        page_write(page, STYLE_PLAIN, "; none overhangs its job");
    page_end_line(page);
}

void text_write_agreement(struct page *page, const struct report_gpu *gpu)
{
    if (gpu->clock_fit.exists)
        write_clock_fit(page, &gpu->clock_fit);
    if (gpu->overhang.count || gpu->unlinked_stages)
        write_stage_links(page, gpu);
}
