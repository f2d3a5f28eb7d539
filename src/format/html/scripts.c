#include "format/html/scripts.h"

#include <strings.h>

#define NOT_FOUND UINT64_MAX

static bool is_at(struct input_cache *page, uint64_t offset, struct str word)
{
    struct str text = input_cache_read(page, offset, word.size);
    return text.size >= word.size && strncasecmp(text.data, word.data, word.size) == 0;
}

/* Where the word first begins before `limit`. Only its first letter is sensitive to case. */
static uint64_t find(struct input_cache *page, uint64_t offset, uint64_t limit, struct str word)
{
    while (offset < limit) {
        struct str text = input_cache_read(page, offset, word.size);
        if (text.size < word.size)
            break;
        size_t starts = min_u64(text.size - word.size + 1, limit - offset);
        const char *end = text.data + starts;
        for (const char *at = text.data; (at = memchr(at, word.data[0], (size_t)(end - at))); at++) {
            if (strncasecmp(at, word.data, word.size) == 0)
                return offset + (uint64_t)(at - text.data);
        }
        offset += starts;
    }
    return NOT_FOUND;
}

static uint64_t find_opening_tag(struct input_cache *page, uint64_t offset)
{
    while ((offset = find(page, offset, NOT_FOUND, STR("<"))) != NOT_FOUND && !is_at(page, offset, STR("<script"))) {
        if (is_at(page, offset, STR("<!--")))
            offset = find(page, offset + 2, NOT_FOUND, STR("-->"));
        else
            offset++;
    }
    return offset;
}

static bool is_blank_at(struct input_cache *page, uint64_t offset)
{
    struct str text = input_cache_read(page, offset, 1);
    return text.size && text.data[0] && strchr(" \t\r\n", text.data[0]);
}

/* Leaves out blank lines at the top and the closing tag's indentation, but not a first line's own indentation. */
static void trim(struct input_cache *page, struct script *script)
{
    for (uint64_t at = script->begin; at < script->end && is_blank_at(page, at); at++) {
        if (is_at(page, at, STR("\n")))
            script->begin = at + 1;
    }
    while (script->end > script->begin && is_at(page, script->end - 1, STR(" ")))
        script->end--;
}

/* The recorder escaped nothing but line ends, so the string lasts to the script's last quote. */
static void find_perf_data(struct input_cache *page, struct script *script)
{
    const struct str opening = STR("var linuxPerfData = \"\\");
    uint64_t at = script->begin;
    do {
        at = find(page, at, script->end, opening);
        if (at == NOT_FOUND)
            return;
        at += opening.size;
    } while (!is_at(page, at, STR("\n")) && !is_at(page, at, STR("\r")));
    script->kind = SCRIPT_PERF_DATA;
    script->begin = at;
    if (script->cut_off)
        return;
    while (script->end > at && (is_blank_at(page, script->end - 1) || is_at(page, script->end - 1, STR(";"))))
        script->end--;
    script->end -= script->end > at && is_at(page, script->end - 1, STR("\""));
    if (script->end >= at + 2 && is_at(page, script->end - 2, STR("\\n")))
        script->end -= 2;
}

bool script_next(struct input_cache *page, struct script *script)
{
    uint64_t tag = find_opening_tag(page, script->end);
    uint64_t tag_end = find(page, tag, NOT_FOUND, STR(">"));
    if (tag_end == NOT_FOUND)
        return false;
    uint64_t closing = find(page, tag_end, NOT_FOUND, STR("</script"));
    bool cut_off = closing == NOT_FOUND;
    *script = (struct script){SCRIPT_CODE, tag_end + 1, cut_off ? input_size(page->input) : closing, cut_off};
    if (find(page, tag, tag_end, STR("trace-data")) != NOT_FOUND)
        script->kind = SCRIPT_TRACE_DATA;
    else if (find(page, tag, tag_end, STR("viewer-data")) != NOT_FOUND)
        script->kind = SCRIPT_VIEWER_DATA;
    else
        find_perf_data(page, script);
    if (script->kind != SCRIPT_CODE)
        trim(page, script);
    return true;
}
