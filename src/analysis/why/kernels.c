#include "analysis/why/kernels.h"

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (str_starts_with(str_from(name), str_from(*prefixes)))
            return true;
    }
    return false;
}

/* Collective libraries' kernels may be templates or in a namespace, as in "void nccl::kernel<...>". */
enum kernel_kind kernel_kind_of(const char *name)
{
    static const char *const communication[] = {"nccl", "rccl", "msccl", NULL};
    static const char *const memory[] = {"Memcpy",     "Memset",       "hipMemcpy",  "hipMemset",
                                         "CopyHostTo", "CopyDeviceTo", "FillBuffer", NULL};
    if (!name)
        return KERNEL_COMPUTE;
    if (str_starts_with(str_from(name), STR("void ")))
        name += strlen("void ");
    if (starts_with_any(name, communication) || strstr(name, "ncclKernel") || strstr(name, "ncclDevKernel"))
        return KERNEL_COMMUNICATION;
    return starts_with_any(name, memory) ? KERNEL_MEMORY : KERNEL_COMPUTE;
}

const char *kernel_kind_name(enum kernel_kind kind)
{
    static const char *const names[] = {"compute", "communication", "memory"};
    return names[kind];
}

static void advance(struct kernel_times *times, const struct window *window, int64_t ts)
{
    while (times->now < ts) {
        unsigned mix = 0;
        int64_t until = ts;
        for (unsigned kind = 0; kind < KERNEL_KINDS; kind++) {
            if (times->reach[kind] > times->now) {
                mix |= 1U << kind;
                until = min_i64(until, times->reach[kind]);
            }
        }
        if (mix)
            times->ns_by_mix[mix] += window_overlap(window, times->now, until);
        times->now = until;
    }
}

void kernel_times_add(struct kernel_times *times, struct store *store, const struct window *window, uint32_t job,
                      int64_t start, int64_t end)
{
    int64_t ns = window_overlap(window, start, end);
    if (ns == 0)
        return;
    if (times->totals.count == 0) {
        times->now = start;
        for (unsigned kind = 0; kind < KERNEL_KINDS; kind++)
            times->reach[kind] = start;
    }
    int64_t name = table_get(store_table(store, TABLE_GPU_JOB), JOB_NAME, job);
    uint32_t index = map_get(&times->total_of_name, (uint64_t)name, 0);
    if (index == MAP_MISSING) {
        index = (uint32_t)times->totals.count;
        map_put(&times->total_of_name, (uint64_t)name, 0, index);
        const char *text = text_or_null(store, name);
        vector_push(&times->totals, {text, kernel_kind_of(text)});
    }
    struct kernel_total *total = &times->totals.items[index];
    total->count++;
    figure_add(&total->ns, ns);
    if (ns > total->longest_ns) {
        total->longest_ns = ns;
        total->longest_job = job;
    }
    advance(times, window, start);
    times->reach[total->kind] = max_i64(times->reach[total->kind], end);
}

static int compare_totals(const void *left, const void *right)
{
    const struct kernel_total *a = left, *b = right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->longest_job, b->longest_job);
}

void kernel_times_finish(struct kernel_times *times, const struct window *window)
{
    if (times->totals.count)
        advance(times, window, window->end);
    vector_sort(&times->totals, compare_totals);
    map_free(&times->total_of_name);
}

void kernel_times_free(struct kernel_times *times)
{
    vector_free(&times->totals);
    map_free(&times->total_of_name);
}

int64_t kernel_time(const struct kernel_times *times, unsigned with, unsigned without)
{
    int64_t ns = 0;
    for (unsigned mix = 1; mix < COUNT_OF(times->ns_by_mix); mix++)
        ns += (mix & with) == with && !(mix & without) ? times->ns_by_mix[mix] : 0;
    return ns;
}
