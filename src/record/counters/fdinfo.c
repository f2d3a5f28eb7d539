#include "record/counters/fdinfo.h"

#include "record/counters/files.h"

#define TEXT(literal)                                                                                                  \
    {                                                                                                                  \
        literal, sizeof(literal) - 1                                                                                   \
    }

/* A prefix comes before any shorter one that it starts with. "memory-" is amdgpu's older word for "resident-". */
static const struct {
    struct str prefix;
    enum fdinfo_figure figure;
} keys[] = {
    {TEXT("engine-capacity-"), FDINFO_CAPACITY},
    {TEXT("engine-"), FDINFO_BUSY_NS},
    {TEXT("cycles-"), FDINFO_CYCLES},
    {TEXT("total-cycles-"), FDINFO_TOTAL_CYCLES},
    {TEXT("total-"), FDINFO_ALLOCATED},
    {TEXT("resident-"), FDINFO_RESIDENT},
    {TEXT("memory-"), FDINFO_RESIDENT},
};

static int64_t parse_value(struct str text)
{
    struct str digits = next_word(&text), unit = next_word(&text);
    int shift = str_equal(unit, STR("KiB")) ? 10 : str_equal(unit, STR("MiB")) ? 20 : 0;
    int64_t value;
    if ((unit.size && !shift && !str_equal(unit, STR("ns"))) || digits.size > 19 || !str_to_int(digits, &value) ||
        value < 0 || value > INT64_MAX >> shift)
        return FDINFO_ABSENT;
    return value << shift;
}

static void set_figure(struct fdinfo *info, struct str name, enum fdinfo_figure figure, int64_t value)
{
    if (value == FDINFO_ABSENT || name.size == 0)
        return;
    size_t at = 0;
    while (at < info->count && !str_equal(info->parts[at].name, name))
        at++;
    if (at == FDINFO_MAX_PARTS)
        return;
    struct fdinfo_part *part = &info->parts[at];
    if (at == info->count) {
        info->count++;
        part->name = name;
        for (size_t i = 0; i < FDINFO_FIGURES; i++)
            part->figures[i] = FDINFO_ABSENT;
    }
    if (part->figures[figure] == FDINFO_ABSENT)
        part->figures[figure] = value;
}

bool fdinfo_parse(struct str text, struct fdinfo *info)
{
    info->client_id = FDINFO_ABSENT;
    info->count = 0;
    /* A line without its end was cut, and so may its number be. */
    while (text.size && text.data[text.size - 1] != '\n')
        text.size--;
    while (text.size) {
        struct str line = str_split(&text, '\n');
        if (!str_starts_with(line, STR("drm-")))
            continue;
        struct str key = str_skip(str_split(&line, ':'), strlen("drm-"));
        if (str_equal(key, STR("client-id")))
            info->client_id = parse_value(line);
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            if (key.size && *key.data == *keys[i].prefix.data && str_starts_with(key, keys[i].prefix)) {
                set_figure(info, str_skip(key, keys[i].prefix.size), keys[i].figure, parse_value(line));
                break;
            }
        }
    }
    return info->client_id != FDINFO_ABSENT;
}
