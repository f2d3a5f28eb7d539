/* Counters, and what metadata events say about processes and threads. */
#include "import/chrome.h"

static struct json_walk walk_args(const struct chrome *chrome, const struct chrome_event *event)
{
    return json_walk_using(event->args, chrome->reader->use_avx2);
}

static void append(byte_buffer *buffer, struct str text)
{
    vector_reserve(buffer, text.size + 1);
    memcpy(buffer->items + buffer->count, text.data, text.size);
    buffer->count += text.size;
}

/* Each argument is a counter of its own, named "<event> <key>" or "<event> id: <id> <key>". */
void chrome_take_counter(struct chrome *chrome, const struct chrome_event *event, const struct chrome_thread *thread)
{
    static const struct track_type type = {"json_counter", SCOPE_PROCESS, true};
    struct machine *machine = chrome->machine;
    byte_buffer *name = &chrome->name;
    name->count = 0;
    append(name, string_pool_get(machine->store->strings, event->name));
    if (event->id_text != STRING_NONE) {
        append(name, STR(" id: "));
        append(name, string_pool_get(machine->store->strings, event->id_text));
    }
    append(name, STR(" "));
    size_t stem = name->count;
    for (struct json_walk walk = walk_args(chrome, event); json_next(&walk);) {
        double value;
        if (!str_to_real(json_to_text(walk.value, &chrome->text), &value)) {
            chrome_count(chrome, PROBLEM_JSON_EVENT_INVALID, event);
            continue;
        }
        name->count = stem;
        json_unescape(walk.key, name);
        string_id id = string_cache_intern(&chrome->strings, (struct str){name->items, name->count});
        uint32_t track = tracks_get(machine->tracks, &(struct track_key){&type, machine->file, thread->upid, id});
        tracks_add_value(machine->tracks, track, event->ts, value);
    }
}

static string_id name_in(struct chrome *chrome, const struct chrome_event *event)
{
    struct str name = json_to_text(json_member(event->args, "name"), &chrome->text);
    return name.size ? string_cache_intern(&chrome->strings, name) : STRING_NONE;
}

/* Of several hints, the last one holds. */
static void set_sort_index(struct chrome *chrome, const struct chrome_event *event, const char *key, int64_t *arg_set)
{
    struct store *store = chrome->machine->store;
    double index;
    if (!str_to_real(json_to_text(json_member(event->args, "sort_index"), &chrome->text), &index) || index <= -0x1p63 ||
        index >= 0x1p63) {
        chrome_count(chrome, PROBLEM_JSON_EVENT_INVALID, event);
        return;
    }
    *arg_set = CELL_NULL;
    args_add(store, arg_set, store_intern(store, key), ARG_INT, (int64_t)index);
}

void chrome_take_metadata(struct chrome *chrome, const struct chrome_event *event, const struct chrome_thread *thread)
{
    struct threads *threads = chrome->machine->threads;
    struct process *process = &threads->processes.items[thread->upid];
    struct str what = string_pool_get(chrome->machine->store->strings, event->name);
    if (str_equal(what, STR("thread_name"))) {
        /* Without kernel events, thread 0 is not the idle thread, but the first of a program that counts from 0. */
        bool is_renamable_zero = thread->utid == threads_idle(threads) && chrome->machine->cpus.count == 0;
        threads_name(threads, thread->utid, name_in(chrome, event), is_renamable_zero ? NAME_FIXED : NAME_LISTED);
    } else if (str_equal(what, STR("process_name"))) {
        string_id name = name_in(chrome, event);
        process->name = name == STRING_NONE ? process->name : name;
    } else if (str_equal(what, STR("thread_sort_index"))) {
        set_sort_index(chrome, event, "thread_sort_index_hint", &threads->threads.items[thread->utid].arg_set);
    } else if (str_equal(what, STR("process_sort_index"))) {
        set_sort_index(chrome, event, "process_sort_index_hint", &process->arg_set);
    } else {
        chrome_count(chrome, PROBLEM_JSON_PHASE_SKIPPED, event);
    }
}
