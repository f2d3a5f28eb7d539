/* Idle GPUs as JSON. */
#include "analysis/why/idle.h"

enum { MAX_KERNELS = 20 };

static void write_causes(struct json_writer *json, const int64_t ns[CAUSE_COUNT])
{
    int64_t left[CAUSE_COUNT];
    memcpy(left, ns, sizeof(left));
    json_array(json, "causes");
    for (enum cause cause = idle_main_cause(left); left[cause] > 0; cause = idle_main_cause(left)) {
        json_record(json, NULL);
        json_text(json, "cause", cause_name(cause));
        json_figure(json, "ns", left[cause]);
        json_end(json);
        left[cause] = 0;
    }
    json_end(json);
}

static void write_gaps(struct json_writer *json, struct store *store, const struct idle_gpu *gpu)
{
    json_array(json, "longest_gaps");
    for (int64_t i = 0; i < min_i64(gpu->gap_count, IDLE_LONGEST_GAPS); i++) {
        const struct idle_gap *gap = &gpu->longest[i];
        json_record(json, NULL);
        json_figure(json, "ts", gap->start);
        json_figure(json, "dur", time_between(gap->start, gap->end));
        json_figure(json, "next_job_id", gap->next_job);
        json_figure(json, "slice_id", gap->slice);
        json_text(json, "operator", idle_gap_operator(store, gap));
        write_causes(json, gap->ns);
        json_end(json);
    }
    json_end(json);
}

static void write_operators(struct json_writer *json, const struct idle_gpu *gpu)
{
    json_array(json, "host_operators");
    vector_each(total, &gpu->operators) {
        json_record(json, NULL);
        json_text(json, "name", total->name);
        json_figure(json, "idle_ns", total->ns);
        json_figure(json, "gaps", total->gaps);
        json_figure(json, "longest_slice_id", total->slice);
        json_end(json);
    }
    json_end(json);
}

static void write_kernels(struct json_writer *json, const struct kernel_times *times)
{
    json_figure(json, "compute_ns", kernel_time(times, COMPUTING, 0));
    json_figure(json, "communication_ns", kernel_time(times, COMMUNICATING, 0));
    json_figure(json, "memory_ns", kernel_time(times, COPYING, 0));
    json_figure(json, "compute_and_communication_ns", kernel_time(times, COMPUTING | COMMUNICATING, 0));
    json_figure(json, "compute_and_memory_ns", kernel_time(times, COMPUTING | COPYING, 0));
    json_figure(json, "communication_and_memory_ns", kernel_time(times, COMMUNICATING | COPYING, 0));
    json_figure(json, "all_three_ns", kernel_time(times, COMPUTING | COMMUNICATING | COPYING, 0));
    json_array(json, "top_kernels");
    for (size_t i = 0; i < min_u64(times->totals.count, MAX_KERNELS); i++) {
        const struct kernel_total *total = &times->totals.items[i];
        json_record(json, NULL);
        json_text(json, "name", total->name);
        json_text(json, "kind", kernel_kind_name(total->kind));
        json_figure(json, "count", total->count);
        json_figure(json, "ns", total->ns);
        json_figure(json, "longest_job_id", total->longest_job);
        json_end(json);
    }
    json_end(json);
}

static void write_gpu(struct json_writer *json, struct store *store, const struct idle_gpu *gpu)
{
    const struct table *gpus = store_table(store, TABLE_GPU);
    int64_t machine = table_get(gpus, GPU_MACHINE_ID, gpu->ugpu);
    json_object(json, NULL);
    json_figure(json, "ugpu", gpu->ugpu);
    json_text(json, "name", text_or_null(store, table_get(gpus, GPU_NAME, gpu->ugpu)));
    json_figure(json, "machine_id", machine);
    json_figure(json, "rank", table_get(store_table(store, TABLE_MACHINE), MACHINE_RANK, (uint32_t)machine));
    json_figure(json, "window_ns", gpu->window_ns);
    json_figure(json, "idle_ns", gpu->idle_ns);
    json_figure(json, "gaps", gpu->gap_count);
    write_causes(json, gpu->ns);
    json_text(json, "missing_events", gpu->missing_events);
    write_gaps(json, store, gpu);
    if (gpu->has_streams) {
        json_text(json, "bound_by", idle_bound_by(gpu, false));
        write_kernels(json, &gpu->kernels);
        write_operators(json, gpu);
    }
    json_end(json);
}

void idle_write_json(const struct idle *idle, struct json_writer *json)
{
    json_array(json, "idle");
    vector_each(gpu, &idle->gpus)
        write_gpu(json, idle->store, gpu);
    json_end(json);
    collectives_write_json(&idle->collectives, idle->store, json);
}
