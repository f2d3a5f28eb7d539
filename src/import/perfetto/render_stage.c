/*
 * GpuRenderStageEvent. A stage names its queue and its kind either by interned ids, or by their places in lists that
 * the driver sends inline; Turnip mixes the two.
 */
#include "import/perfetto/render_stage.h"

#include <inttypes.h>
#include <stdio.h>

enum { RENDER_STAGE_PACKET = 53 };
enum { INTERNED_NAMES = 2, INTERNED_CONTEXTS = 23, INTERNED_SPECS = 24 };
enum { SPEC_NAME = 2, SPEC_DESCRIPTION, SPEC_CATEGORY };
enum { GRAPHICS_PID = 2, GRAPHICS_API };
enum inline_list { LIST_CONTEXT = 1, LIST_QUEUES, LIST_STAGES }; /* the fields of Specifications */
enum { LISTED_NAME = 1, LISTED_DESCRIPTION };
enum { LISTED_CONTEXT = 1, LISTED_PID };

/* Each process sends its own lists, but not always on the sequence that uses them. */
#define ANY_SEQUENCE (UINT64_C(1) << 32)

/* What is known of a queue or of a kind of stage. */
struct spec {
    string_id name, description;
    int64_t category;
    int64_t ts; /* when it was listed */
};

/* A stage whose queue or kind was not listed yet. A ring buffer keeps only lists that were sent again later. */
struct unlisted {
    uint32_t row, sequence;
    enum inline_list list;
    uint64_t id;
};

struct render_stages {
    struct import *import;
    struct table *table;
    VECTOR(struct spec) specs;
    struct map spec_by_iid, listed, listed_stage_counts, queues, contexts;
    VECTOR(struct unlisted) unlisted;
    VECTOR(char) text;

    /* The last interned context that named a process. */
    generation_id context_generation;
    uint64_t context_id;
    int32_t context_pid;
};

static void start(void *state, struct import *import, struct proto_packets *packets)
{
    (void)packets;
    struct render_stages *self = state;
    self->import = import;
    self->table = &import->machine->store->tables[TABLE_GPU_STAGE];
    gpu_stages_begin_file(import->gpus);
}

static const struct spec *interned_spec(struct render_stages *self, const struct trace_packet *packet, uint64_t iid)
{
    uint32_t at = map_get(&self->spec_by_iid, packet->sequence->generation, iid);
    if (unlikely(at == MAP_MISSING)) {
        struct str message = packet_interned(packet, INTERNED_SPECS, iid);
        if (!message.data)
            return NULL;
        struct fields spec;
        fields_read(&spec, message);
        at = (uint32_t)self->specs.count;
        vector_push(&self->specs,
                    {text_of(&spec, SPEC_NAME, self->import), text_of(&spec, SPEC_DESCRIPTION, self->import),
                     (int32_t)int_of(&spec, SPEC_CATEGORY)});
        map_put(&self->spec_by_iid, packet->sequence->generation, iid, at);
    }
    return &self->specs.items[at];
}

static uint32_t find_listed(const struct render_stages *self, uint32_t sequence, enum inline_list list, uint64_t id)
{
    uint32_t found = map_get(&self->listed, (uint64_t)sequence << 2 | list, id);
    return found != MAP_MISSING ? found : map_get(&self->listed, ANY_SEQUENCE << 2 | list, id);
}

static const struct spec *listed_spec(const struct render_stages *self, uint32_t sequence, enum inline_list list,
                                      uint64_t id)
{
    uint32_t at = find_listed(self, sequence, list, id);
    return at == MAP_MISSING || self->specs.items[at].name == STRING_NONE ? NULL : &self->specs.items[at];
}

/* A list of queues starts from 0. One of stages goes on from the last. */
static void add_list(struct render_stages *self, const struct trace_packet *packet, struct str lists,
                     enum inline_list list)
{
    const uint64_t scopes[] = {packet->sequence->id, ANY_SEQUENCE};
    struct repeated entries = repeated_in(lists, list);
    struct fields entry;
    for (uint32_t place = 0; next_message(&entries, &entry); place++) {
        vector_push(&self->specs, {text_of(&entry, LISTED_NAME, self->import),
                                   text_of(&entry, LISTED_DESCRIPTION, self->import), CELL_NULL, packet->ts});
        for (size_t i = 0; i < COUNT_OF(scopes); i++) {
            uint32_t id = place;
            if (list == LIST_STAGES) {
                uint32_t last = map_get(&self->listed_stage_counts, scopes[i], 0);
                id = last == MAP_MISSING ? 0 : last;
                map_put(&self->listed_stage_counts, scopes[i], 0, id + 1);
            }
            map_put(&self->listed, scopes[i] << 2 | list, id, (uint32_t)self->specs.count - 1);
        }
    }
}

static void add_lists(struct render_stages *self, const struct trace_packet *packet, struct str lists)
{
    add_list(self, packet, lists, LIST_QUEUES);
    add_list(self, packet, lists, LIST_STAGES);
    struct fields context;
    fields_read(&context, wire_get_bytes(lists, WIRE_LEN(LIST_CONTEXT)));
    int32_t pid = (int32_t)int_of(&context, LISTED_PID);
    if (pid > 0) {
        uint64_t id = int_of(&context, LISTED_CONTEXT);
        map_put(&self->listed, (uint64_t)packet->sequence->id << 2 | LIST_CONTEXT, id, (uint32_t)pid);
        map_put(&self->listed, ANY_SEQUENCE << 2 | LIST_CONTEXT, id, (uint32_t)pid);
    }
}

/* Takes what follows the last dash off the text. */
static struct str take_last_part(struct str *text)
{
    const char *dash = text->size ? memrchr(text->data, '-', text->size) : NULL;
    struct str part = dash ? str_between(dash + 1, text->data + text->size) : STR("");
    text->size = dash ? (size_t)(dash - text->data) : 0;
    return part;
}

/*
 * Intel's drivers split each queue into rows named "<process>-<queue>-<number>-<kind of stage>", which show the same
 * work at several levels. The rows of frames and of queue labels span idle time as well.
 */
static string_id engine_of(struct store *store, string_id queue_name)
{
    static const char *const kinds[] = {"queue", "frame",   "cmd-buffer", "internal-ops", "generate-draws",
                                        "stall", "compute", "as-build",   "RT",           "render-pass",
                                        "blorp", "draw",    "draw_mesh"};
    enum { IDLING_KINDS = 2 };
    struct str name = store_text(store, queue_name);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct str kind = str_from(kinds[i]);
        if (name.size <= kind.size || !str_equal(str_skip(name, name.size - kind.size), kind))
            continue;
        struct str rest = {name.data, name.size - kind.size};
        int64_t number;
        if (take_last_part(&rest).size != 0 || !str_to_int(take_last_part(&rest), &number))
            continue;
        struct str queue = take_last_part(&rest);
        if (queue.size)
            return i < IDLING_KINDS ? STRING_NONE : string_pool_intern(store->strings, queue);
    }
    return queue_name;
}

static string_id numbered_name(struct store *store, const char *before, uint64_t number, const char *after)
{
    char name[64];
    snprintf(name, sizeof(name), "%s%" PRIu64 "%s", before, number, after);
    return store_intern(store, name);
}

static uint32_t get_queue(struct render_stages *self, uint32_t ugpu, uint64_t id, const struct spec *spec)
{
    struct store *store = self->import->machine->store;
    string_id name = spec ? spec->name : STRING_NONE;
    uint64_t key = (uint64_t)ugpu << 32 | name;
    uint32_t queue = map_get(&self->queues, key, id);
    if (likely(queue != MAP_MISSING))
        return queue;
    if (name == STRING_NONE)
        name = numbered_name(store, "Unknown GPU Queue ", id, "");
    struct gpu_stages *stages = &self->import->gpus->stages;
    queue = (uint32_t)stages->queues.count;
    vector_push(&stages->queues, {ugpu, self->import->machine->file, name, spec ? spec->description : STRING_NONE,
                                  engine_of(store, name)});
    map_put(&self->queues, key, id, queue);
    return queue;
}

static void add_context(struct render_stages *self, uint64_t id, const struct fields *context)
{
    static const char *const apis[] = {"UNDEFINED", "OPEN_GL", "VULKAN", "OPEN_CL", "CUDA", "HIP"};
    if (likely(map_get(&self->contexts, id, int_of(context, GRAPHICS_PID)) != MAP_MISSING))
        return;
    struct store *store = self->import->machine->store;
    struct row row = table_append(&store->tables[TABLE_GPU_CONTEXT]);
    row_set(row, CONTEXT_CONTEXT_ID, (int64_t)id);
    row_set(row, CONTEXT_PID, int_or_null(context, GRAPHICS_PID));
    if (has_int(context, GRAPHICS_API))
        row_set(row, CONTEXT_API, store_intern(store, NAME_IN(apis, int_of(context, GRAPHICS_API), apis[0])));
    map_put(&self->contexts, id, int_of(context, GRAPHICS_PID), row.id);
}

/* Freedreno and Turnip describe no context, but a driver runs in the process that it draws for. */
static uint32_t find_process(struct render_stages *self, const struct trace_packet *packet, const struct fields *event)
{
    uint64_t id = int_of(event, RENDER_CONTEXT);
    if (id == self->context_id && packet->sequence->generation == self->context_generation &&
        has_int(event, RENDER_CONTEXT))
        return packet_process(packet, self->context_pid);
    struct str interned = packet_interned(packet, INTERNED_CONTEXTS, id);
    if (interned.data && has_int(event, RENDER_CONTEXT)) {
        struct fields context;
        fields_read(&context, interned);
        add_context(self, id, &context);
        if (has_int(&context, GRAPHICS_PID)) {
            self->context_generation = packet->sequence->generation;
            self->context_id = id;
            self->context_pid = (int32_t)int_of(&context, GRAPHICS_PID);
            return packet_process(packet, self->context_pid);
        }
    }
    uint32_t pid = find_listed(self, packet->sequence->id, LIST_CONTEXT, id);
    return packet_process(packet, pid != MAP_MISSING ? (int32_t)pid : packet_writer_pid(packet));
}

static string_id list_subpasses(struct render_stages *self, struct str event)
{
    enum { LONGEST_ITEM = 24, MAX_MASKS = 64 };
    struct repeated masks = repeated_in(event, RENDER_SUBPASS_MASK);
    self->text.count = 0;
    uint64_t mask;
    for (int word = 0; word < MAX_MASKS && repeated_next(&masks, &mask); word++) {
        for (; mask; mask &= mask - 1) {
            vector_reserve(&self->text, LONGEST_ITEM);
            self->text.count += (size_t)snprintf(self->text.items + self->text.count, LONGEST_ITEM, "%s%d",
                                                 self->text.count ? "," : "", word * 64 + __builtin_ctzll(mask));
        }
    }
    return string_pool_intern(self->import->file->strings,
                              self->text.count ? (struct str){self->text.items, self->text.count} : STR(""));
}

static void set_kind(struct render_stages *self, const struct trace_packet *packet, const struct fields *event,
                     struct row row)
{
    bool is_interned = has_int(event, RENDER_STAGE_IID);
    uint64_t id = int_of(event, is_interned ? RENDER_STAGE_IID : RENDER_STAGE_ID);
    const struct spec *spec =
        is_interned ? interned_spec(self, packet, id) : listed_spec(self, packet->sequence->id, LIST_STAGES, id);
    if (spec) {
        row_set(row, STAGE_DESCRIPTION, spec->description);
        row_set(row, STAGE_CATEGORY, spec->category);
    }
    if (has_int(event, RENDER_NAME_IID))
        row_set(row, STAGE_NAME, packet_interned_text(packet, INTERNED_NAMES, int_of(event, RENDER_NAME_IID)));
    else if (has_bytes(event, RENDER_NAME))
        row_set(row, STAGE_NAME, text_of(event, RENDER_NAME, self->import));
    else if (spec)
        row_set(row, STAGE_NAME, spec->name);
    else if (is_interned)
        packet_problem(packet, PROBLEM_STAGE_UNNAMED);
    else
        vector_push(&self->unlisted, {row.id, packet->sequence->id, LIST_STAGES, id});
}

static void set_details(struct render_stages *self, const struct trace_packet *packet, const struct fields *event,
                        struct row row)
{
    row_set(row, STAGE_EVENT_ID, int_or_null(event, RENDER_EVENT_ID));
    row_set(row, STAGE_UPID, cell_from_id(find_process(self, packet, event)));
    row_set(row, STAGE_CONTEXT_ID, (int64_t)int_of(event, RENDER_CONTEXT));
    row_set(row, STAGE_SUBMISSION_ID, (uint32_t)int_of(event, RENDER_SUBMISSION_ID));
    row_set(row, STAGE_COMMAND_BUFFER, (int64_t)int_of(event, RENDER_COMMAND_BUFFER));
    row_set(row, STAGE_RENDER_PASS, (int64_t)int_of(event, RENDER_PASS));
    row_set(row, STAGE_RENDER_TARGET, (int64_t)int_of(event, RENDER_TARGET));

    uint32_t present = event->numbers | event->texts;
    if (present & (1 << RENDER_EXTRA_DATA | 1 << RENDER_PASS_INSTANCE | 1 << RENDER_KERNEL_IID | 1 << RENDER_LAUNCH))
        row_set(row, STAGE_MORE_ARGS, packet_arg_set(packet, 0));
    if (present & 1 << RENDER_SUBPASS_MASK)
        row_set(row, STAGE_SUBPASSES, list_subpasses(self, packet->payload));
    if (present & 1 << RENDER_WAIT_IDS) {
        struct repeated ids = repeated_in(packet->payload, RENDER_WAIT_IDS);
        for (uint64_t id; repeated_next(&ids, &id);)
            vector_push(&self->import->gpus->stages.links, {id, LINK_STAGE_WAITS, row.id});
    }
}

static void add_stage(struct render_stages *self, const struct trace_packet *packet, const struct fields *event)
{
    uint64_t dur = int_of(event, RENDER_DURATION);
    if (dur > (uint64_t)(TS_MAX - packet->ts)) {
        packet_problem(packet, PROBLEM_GPU_DURATION_INVALID);
        return;
    }
    bool is_interned = has_int(event, RENDER_QUEUE_IID);
    uint64_t queue_id = is_interned ? int_of(event, RENDER_QUEUE_IID) : (uint32_t)int_of(event, RENDER_QUEUE_ID);
    const struct spec *queue = is_interned ? interned_spec(self, packet, queue_id)
                                           : listed_spec(self, packet->sequence->id, LIST_QUEUES, queue_id);
    if (is_interned && !queue) {
        packet_problem(packet, PROBLEM_STAGE_WITHOUT_QUEUE);
        return;
    }
    uint32_t ugpu = gpu_by_packet_id(self->import->gpus, (uint32_t)int_of(event, RENDER_GPU_ID));
    struct row row = table_append(self->table);
    row_set(row, STAGE_TS, packet->ts);
    row_set(row, STAGE_DUR, (int64_t)dur);
    row_set(row, STAGE_UGPU, ugpu);
    row_set(row, STAGE_HW_QUEUE_ID, (int64_t)queue_id);
    if (queue)
        row_set(row, STAGE_QUEUE, get_queue(self, ugpu, queue_id, queue));
    else
        vector_push(&self->unlisted, {row.id, packet->sequence->id, LIST_QUEUES, queue_id});
    set_kind(self, packet, event, row);
    set_details(self, packet, event, row);
}

static void take(void *state, const struct trace_packet *packet)
{
    struct fields event;
    if (!fields_read_prepared(&event, packet))
        return;
    if (has_bytes(&event, RENDER_SPECIFICATIONS))
        add_lists(state, packet, bytes_of(&event, RENDER_SPECIFICATIONS));
    if (!packet->ts_is_lost && (has_int(&event, RENDER_EVENT_ID) || has_int(&event, RENDER_DURATION)))
        add_stage(state, packet, &event);
}

/* A list of stages names only those that began after its own time, which Mesa gives as 0. */
static void settle_unlisted(struct render_stages *self, const struct unlisted *stage)
{
    const struct spec *spec = listed_spec(self, stage->sequence, stage->list, stage->id);
    if (stage->list == LIST_QUEUES) {
        uint32_t ugpu = (uint32_t)table_get(self->table, STAGE_UGPU, stage->row);
        table_set(self->table, STAGE_QUEUE, stage->row, get_queue(self, ugpu, stage->id, spec));
    } else if (spec && spec->ts < table_get(self->table, STAGE_TS, stage->row)) {
        table_set(self->table, STAGE_NAME, stage->row, spec->name);
        table_set(self->table, STAGE_DESCRIPTION, stage->row, spec->description);
    } else {
        table_set(self->table, STAGE_NAME, stage->row,
                  numbered_name(self->import->machine->store, "render stage(", stage->id, ")"));
    }
}

static void finish(void *state, struct import *import)
{
    struct render_stages *self = state;
    vector_each(stage, &self->unlisted)
        settle_unlisted(self, stage);
    gpu_stages_place(import->gpus);
}

static void free_state(void *state)
{
    struct render_stages *self = state;
    vector_free(&self->specs);
    vector_free(&self->unlisted);
    vector_free(&self->text);
    map_free(&self->spec_by_iid);
    map_free(&self->listed);
    map_free(&self->listed_stage_counts);
    map_free(&self->queues);
    map_free(&self->contexts);
}

const struct data_source render_stage_source = {
    {RENDER_STAGE_PACKET},     sizeof(struct render_stages),       start, take, finish, free_state,
    .prepare = fields_prepare, .read_args = read_render_stage_args};
