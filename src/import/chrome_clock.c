/* What a JSON trace says about its clock, for aligning it with other files. */
#include "import/chrome.h"

/* The side that asks for a marker logs when it asked and when it had the answer; the other side's lies between. */
bool chrome_take_clock_sync(struct chrome *chrome, const struct chrome_event *event)
{
    struct str id = json_to_text(json_member(event->args, "sync_id"), &chrome->text);
    if (id.size == 0)
        return false;
    struct clock_mark mark = {MARK_SYNC_ID, event->ts, string_pool_intern(chrome->strings.pool, id)};
    double issued_us;
    if (str_to_real(json_to_text(json_member(event->args, "issue_ts"), &chrome->text), &issued_us) && issued_us >= 0 &&
        issued_us * 1000 <= (double)event->ts)
        mark.ts -= (event->ts - (int64_t)(issued_us * 1000 + 0.5)) / 2;
    file_clock_add_mark(&chrome->import->file->clock, mark);
    return true;
}

void chrome_describe_clock(struct chrome *chrome)
{
    struct file_clock *clock = &chrome->import->file->clock;
    struct str base = json_top_value(chrome->reader, "baseTimeNanoseconds", &chrome->text);
    clock->has_base = str_to_int(json_to_text(base, &chrome->name), &clock->base_ns);
    struct str domain = json_member(json_top_value(chrome->reader, "metadata", &chrome->text), "clock-domain");
    clock->name = clock_name_from(chrome->strings.pool, json_to_text(domain, &chrome->name));
}
