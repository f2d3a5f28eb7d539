#include "format/dat/host_clock.h"

enum { FLAG_INTERPOLATE = 1 };

/* The host's ticks are the guest's x scaling / 2^fraction_bits + offset. */
struct dat_host_sample {
    int64_t ticks, offset;
    uint64_t scaling, fraction_bits;
};

static int compare_samples(const void *left, const void *right)
{
    const struct dat_host_sample *a = left, *b = right;
    return a->ticks != b->ticks ? COMPARE(a->ticks, b->ticks) : COMPARE(a->offset, b->offset);
}

static bool read_cpu(struct dat_host_clock *clock, struct dat_cursor *option)
{
    size_t first = clock->samples.count, count = cursor_number(option, 4);
    if (option->failed || count > option->rest.size / 24)
        return false;
    for (size_t i = 0; i < count; i++)
        vector_push(&clock->samples, {(int64_t)cursor_number(option, 8)});
    for (size_t i = 0; i < count; i++)
        clock->samples.items[first + i].offset = (int64_t)cursor_number(option, 8);
    for (size_t i = 0; i < count; i++)
        clock->samples.items[first + i].scaling = cursor_number(option, 8);
    vector_push(&clock->ends, clock->samples.count);
    return true;
}

bool dat_host_clock_read(struct dat_host_clock *clock, struct dat_cursor *option)
{
    dat_host_clock_free(clock);
    clock->interpolates = cursor_number(option, 4) & FLAG_INTERPOLATE;
    for (uint64_t cpus = cursor_number(option, 4); cpus > 0; cpus--) {
        if (!read_cpu(clock, option))
            return false;
    }
    /* Early versions wrote no fractions. */
    for (size_t i = 0; i < clock->samples.count && option->rest.size >= 8; i++)
        clock->samples.items[i].fraction_bits = min_u64(cursor_number(option, 8), 127);
    size_t first = 0;
    vector_each(end, &clock->ends) {
        if (*end > first)
            qsort(clock->samples.items + first, *end - first, sizeof(*clock->samples.items), compare_samples);
        first = *end;
    }
    return !option->failed;
}

/* Rounded as trace-cmd rounds it. */
static uint64_t drift_since(const struct dat_host_sample *sample, int64_t ticks)
{
    __int128 length = (__int128)sample[1].ticks - sample->ticks;
    int64_t since = (int64_t)((uint64_t)ticks - (uint64_t)sample->ticks);
    int64_t rise = (int64_t)((uint64_t)sample[1].offset - (uint64_t)sample->offset);
    return length ? (uint64_t)(((__int128)since * rise + length / 2) / length) : 0;
}

uint64_t dat_host_ticks(const struct dat_host_clock *clock, unsigned cpu, uint64_t guest_ticks)
{
    if (cpu >= clock->ends.count)
        return guest_ticks;
    const struct dat_host_sample *samples = clock->samples.items;
    size_t low = cpu ? clock->ends.items[cpu - 1] : 0, end = clock->ends.items[cpu];
    if (end - low < 2)
        return guest_ticks + (end > low ? (uint64_t)samples[low].offset : 0);
    /* The last sample only ends a stretch. */
    for (size_t high = end - 1; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(samples[middle].ticks <= (int64_t)guest_ticks ? &low : &high) = middle;
    }
    const struct dat_host_sample *sample = &samples[low];
    uint64_t scaled = (uint64_t)((unsigned __int128)guest_ticks * sample->scaling >> sample->fraction_bits);
    return scaled + (uint64_t)sample->offset + (clock->interpolates ? drift_since(sample, (int64_t)guest_ticks) : 0);
}

void dat_host_clock_free(struct dat_host_clock *clock)
{
    vector_free(&clock->samples);
    vector_free(&clock->ends);
}
