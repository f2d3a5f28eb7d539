/*
 * Gives processes, threads and tracks their pids, tids and names. The real number is kept where it can be; one that
 * was used again, is also another machine's, or passes 31 bits is replaced, and then shown in the name.
 */
#include "analysis/scan.h"
#include "export/json/writer.h"

/* Above every pid that Linux gives out. */
enum { FIRST_MADE_UP = 10000000 };

enum group_kind { GROUP_GPU, GROUP_CPUS, GROUP_MACHINE };

static void note_real_ids(struct map *ids, const struct table *table, unsigned column)
{
    for (uint32_t row = 0; row < table->row_count; row++) {
        if (table_get(table, column, row) >= FIRST_MADE_UP)
            map_put(ids, (uint64_t)table_get(table, column, row), 0, 0);
    }
}

void json_lanes_start(struct json_export *json)
{
    struct lanes_out *lanes = &json->lanes;
    lanes->of_processes = NEW_ARRAY(struct lane, json->processes->row_count);
    lanes->of_threads = NEW_ARRAY(struct lane, json->threads->row_count);
    lanes->of_tracks = NEW_ARRAY(struct lane, json->tracks->row_count);
    lanes->has_track = NEW_ARRAY(bool, json->threads->row_count);
    lanes->last_made_up = FIRST_MADE_UP;
    note_real_ids(&lanes->real_ids, json->processes, PROCESS_PID);
    note_real_ids(&lanes->real_ids, json->threads, THREAD_TID);
}

void json_lanes_free(struct lanes_out *lanes)
{
    free(lanes->of_processes);
    free(lanes->of_threads);
    free(lanes->of_tracks);
    free(lanes->has_track);
    map_free(&lanes->groups);
    map_free(&lanes->real_ids);
    map_free(&lanes->used_pids);
    map_free(&lanes->used_tids);
}

static int32_t make_up_id(struct lanes_out *lanes)
{
    while (map_get(&lanes->real_ids, (uint64_t)++lanes->last_made_up, 0) != MAP_MISSING)
        continue;
    return lanes->last_made_up;
}

static int32_t claim_id(struct lanes_out *lanes, struct map *used, int64_t wanted, int32_t scope)
{
    if (wanted < 0 || wanted > INT32_MAX || map_get(used, (uint64_t)wanted, (uint64_t)scope) != MAP_MISSING)
        return make_up_id(lanes);
    map_put(used, (uint64_t)wanted, (uint64_t)scope, 0);
    return (int32_t)wanted;
}

static bool has_scheduling(const struct json_export *json)
{
    return store_table(json->store, TABLE_SCHED)->row_count > 0;
}

static void begin_name(struct json_export *json, struct lane lane, struct str what)
{
    json_begin_event(json, 'M', lane);
    PUT(json->out, ",\"name\":\"");
    output_text(json->out, what);
    PUT(json->out, "_name\",\"args\":{\"name\":\"");
}

static void end_process_name(struct json_export *json, int64_t machine)
{
    const struct table *machines = store_table(json->store, TABLE_MACHINE);
    if (machines->row_count > 1 && is_row_of(machines, machine)) {
        struct str name = json_text(json, machines, MACHINE_NAME, (uint32_t)machine);
        PUT(json->out, " on ");
        put_escaped(json->out, name.size ? name : STR("machine "));
        if (name.size == 0)
            put_integer(json->out, machine);
    }
    PUT(json->out, "\"}}");
}

/* A number past 2^52 only stands for a word in a JSON trace, and that word is the name. */
static void put_name(struct json_export *json, struct str name, struct str kind_of_id, int64_t real_id, int32_t id)
{
    put_escaped(json->out, name);
    if (real_id == id || real_id == CELL_NULL || real_id >= CELL_WHOLE_LIMIT)
        return;
    output_text(json->out, name.size ? STR(" (") : STR("("));
    output_text(json->out, kind_of_id);
    put_integer(json->out, real_id);
    PUT(json->out, ")");
}

static struct lane new_process(struct json_export *json, int64_t real_pid, struct str name, int64_t machine)
{
    /* In the kernel's events 0 is the idle thread. */
    bool is_reserved = real_pid == 0 && has_scheduling(json);
    int32_t pid = claim_id(&json->lanes, &json->lanes.used_pids, is_reserved ? -1 : real_pid, 0);
    struct lane lane = {pid, pid, true};
    if (name.size || pid != real_pid || store_table(json->store, TABLE_MACHINE)->row_count > 1) {
        begin_name(json, lane, STR("process"));
        put_name(json, name, STR("pid "), real_pid, pid);
        end_process_name(json, machine);
    }
    return lane;
}

static struct lane process_lane(struct json_export *json, uint32_t upid)
{
    struct lane *lane = &json->lanes.of_processes[upid];
    if (!lane->is_known)
        *lane = new_process(json, table_get(json->processes, PROCESS_PID, upid),
                            json_text(json, json->processes, PROCESS_NAME, upid),
                            table_get(json->processes, PROCESS_MACHINE_ID, upid));
    return *lane;
}

struct lane json_thread_lane(struct json_export *json, uint32_t utid)
{
    struct lane *lane = &json->lanes.of_threads[utid];
    if (likely(lane->is_known))
        return *lane;
    int64_t tid = table_get(json->threads, THREAD_TID, utid), upid = table_get(json->threads, THREAD_UPID, utid);
    struct str name = json_text(json, json->threads, THREAD_NAME, utid);
    bool has_process = is_row_of(json->processes, upid);
    *lane = has_process ? process_lane(json, (uint32_t)upid)
                        : new_process(json, tid, name, table_get(json->threads, THREAD_MACHINE_ID, utid));
    bool is_main = !has_process || tid == table_get(json->processes, PROCESS_PID, (uint32_t)upid);
    int64_t wanted = is_main ? lane->pid : tid;
    /* Perfetto takes tid 0 for the main thread. The kernel's events name a thread by its tid alone. */
    lane->tid = claim_id(&json->lanes, &json->lanes.used_tids, wanted || is_main ? wanted : -1,
                         has_scheduling(json) ? 0 : lane->pid);
    if (name.size || lane->tid != tid) {
        begin_name(json, *lane, STR("thread"));
        put_name(json, name, STR("tid "), tid, lane->tid);
        PUT(json->out, "\"}}");
    }
    return *lane;
}

static void put_gpu_name(struct json_export *json, uint32_t ugpu)
{
    const struct table *gpus = store_table(json->store, TABLE_GPU);
    struct str name = json_text(json, gpus, GPU_NAME, ugpu);
    PUT(json->out, "GPU ");
    put_integer(json->out, max_i64(table_get(gpus, GPU_GPU, ugpu), 0));
    if (name.size) {
        PUT(json->out, ": ");
        put_escaped(json->out, name);
    }
}

static struct lane group_lane(struct json_export *json, enum group_kind kind, int64_t id, int64_t machine)
{
    uint32_t known = map_get(&json->lanes.groups, kind, (uint64_t)id);
    int32_t pid = known == MAP_MISSING ? make_up_id(&json->lanes) : (int32_t)known;
    struct lane lane = {pid, pid, true};
    if (known != MAP_MISSING)
        return lane;
    map_put(&json->lanes.groups, kind, (uint64_t)id, (uint32_t)pid);
    begin_name(json, lane, STR("process"));
    if (kind == GROUP_GPU)
        put_gpu_name(json, (uint32_t)id);
    else
        output_text(json->out, kind == GROUP_CPUS ? STR("CPUs") : STR("System"));
    end_process_name(json, machine);
    return lane;
}

struct lane json_track_process(struct json_export *json, uint32_t track)
{
    const struct table *tracks = json->tracks;
    int64_t utid = table_get(tracks, TRACK_UTID, track), upid = table_get(tracks, TRACK_UPID, track);
    int64_t ugpu = table_get(tracks, TRACK_UGPU, track), machine = table_get(tracks, TRACK_MACHINE_ID, track);
    if (is_row_of(json->threads, utid))
        return json_thread_lane(json, (uint32_t)utid);
    if (is_row_of(json->processes, upid))
        return process_lane(json, (uint32_t)upid);
    if (is_row_of(store_table(json->store, TABLE_GPU), ugpu))
        return group_lane(json, GROUP_GPU, ugpu, machine);
    return group_lane(json, table_get(tracks, TRACK_CPU, track) == CELL_NULL ? GROUP_MACHINE : GROUP_CPUS, machine,
                      machine);
}

struct lane json_track_lane(struct json_export *json, uint32_t track)
{
    struct lane *lane = &json->lanes.of_tracks[track];
    if (likely(lane->is_known))
        return *lane;
    *lane = json_track_process(json, track);
    int64_t utid = table_get(json->tracks, TRACK_UTID, track);
    struct str name = json_text(json, json->tracks, TRACK_NAME, track);
    struct str type = json_text(json, json->tracks, TRACK_TYPE, track);
    bool is_of_thread = is_row_of(json->threads, utid);
    if (is_of_thread && str_equal(type, STR("thread_execution")) && !json->lanes.has_track[utid]) {
        json->lanes.has_track[utid] = true;
        return *lane;
    }
    if (is_of_thread && name.size == 0)
        name = json_text(json, json->threads, THREAD_NAME, (uint32_t)utid);
    lane->tid = make_up_id(&json->lanes);
    begin_name(json, *lane, STR("thread"));
    put_name(json, name.size ? name : type, STR("tid "),
             is_of_thread ? table_get(json->threads, THREAD_TID, (uint32_t)utid) : CELL_NULL, lane->tid);
    PUT(json->out, "\"}}");
    return *lane;
}
