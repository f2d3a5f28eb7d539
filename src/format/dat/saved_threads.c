/* The names and processes of threads, as the kernel recalled them when the recording ended. */
#include "format/dat/reader.h"

/* 0 if the line does not start with one. */
static uint32_t take_id(struct str *line)
{
    int64_t id = 0;
    return str_to_int(str_split(line, ' '), &id) && id > 0 && id <= INT32_MAX ? (uint32_t)id : 0;
}

static void add_thread(struct event_batch *batch, uint32_t tid, uint32_t tgid, string_id name)
{
    struct kernel_event *event =
        event_begin(batch, NOTICE_SAVED_THREAD, notice_saved_thread.field_count, TS_AFTER_ALL, 0);
    event_set(event, NOTICE_THREAD_TID, tid);
    if (tgid != MAP_MISSING)
        event_set(event, NOTICE_THREAD_TGID, tgid);
    if (name != STRING_NONE)
        event_set(event, NOTICE_THREAD_NAME, name);
    event_commit(batch, event);
}

void dat_decode_saved_threads(struct dat_decoder *decoder, struct event_batch *batch)
{
    const struct dat_container *dat = &decoder->reader->dat;
    const struct str tgid_lines = {dat->saved_tgids.items, dat->saved_tgids.count};
    for (struct str lines = tgid_lines; lines.size;) {
        struct str line = str_split(&lines, '\n');
        uint32_t tid = take_id(&line), tgid = take_id(&line);
        if (tid && tgid)
            map_put(&decoder->tgids, tid, 0, tgid);
    }

    struct dat_section section = dat->sections[OPTION_CMDLINES];
    struct dat_cursor cursor = dat_section_load(dat, section, &decoder->inflater, &decoder->pages);
    for (struct str lines = cursor_counted(&cursor, 8); lines.size;) {
        struct str line = str_split(&lines, '\n');
        uint32_t tid = take_id(&line);
        if (tid && line.size && !str_equal(line, STR("<...>")))
            add_thread(batch, tid, map_remove(&decoder->tgids, tid, 0), string_cache_intern(&decoder->strings, line));
    }
    if (cursor.failed && section.offset)
        problems_add(&batch->problems, PROBLEM_DAT_HEADER_DAMAGED, 1, (int64_t)section.offset);

    /* What is left has a process and no name. */
    for (struct str lines = tgid_lines; lines.size;) {
        struct str line = str_split(&lines, '\n');
        uint32_t tid = take_id(&line), tgid = map_remove(&decoder->tgids, tid, 0);
        if (tgid != MAP_MISSING)
            add_thread(batch, tid, tgid, STRING_NONE);
    }
}
