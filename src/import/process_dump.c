/* The two listings by `ps` in a systrace page: its processes, and then their threads. */

#include "format/html/html.h"
#include "import/importer.h"

static struct str take_word(struct str *line)
{
    struct str word = {0};
    while (line->size && word.size == 0)
        word = str_split(line, ' ');
    return word;
}

static struct str trimmed(struct str text)
{
    while (text.size && text.data[0] == ' ')
        text = str_skip(text, 1);
    while (text.size && (text.data[text.size - 1] == '\r' || text.data[text.size - 1] == ' '))
        text.size--;
    return text;
}

/* `rest` has the columns VSZ, RSS, WCHAN, PC, S, NAME and COMM. WCHAN may be blank, so NAME is found by the state. */
static void add_process(struct machine *machine, int64_t pid, int64_t parent_pid, struct str rest)
{
    struct str word;
    do
        word = take_word(&rest);
    while (word.size > 1 || (word.size == 1 && !strchr("RSDTtXZPIW", word.data[0])));
    struct str name = take_word(&rest);
    if (name.size == 0)
        return;
    if (name.size > 2 && name.data[0] == '[' && name.data[name.size - 1] == ']')
        name = (struct str){name.data + 1, name.size - 2};
    uint32_t parent = parent_pid > 0 ? threads_process_at(machine->threads, parent_pid, TS_MAX) : NO_ID;
    uint32_t upid = threads_process_at(machine->threads, pid, TS_MAX);
    struct process *process = &machine->threads->processes.items[upid];
    process->name = string_pool_intern(machine->store->strings, name);
    if (process->parent_upid == NO_ID && parent != upid)
        process->parent_upid = parent;
}

static void add_thread(struct machine *machine, int64_t pid, int64_t tid, struct str name)
{
    uint32_t utid = threads_thread_at(machine->threads, pid, tid, TS_MAX);
    if (name.size)
        threads_name(machine->threads, utid, string_pool_intern(machine->store->strings, name), NAME_LOGGED);
}

static bool run(void *state, void *context, struct import *import, struct error *error)
{
    (void)error;
    const struct html_reader *reader = context;
    struct str text = input_load(import->file->input, reader->dump_offset, reader->dump_size, state);
    bool lists_threads = false;
    while (text.size) {
        struct str line = trimmed(str_split(&text, '\n'));
        struct str user = take_word(&line), second = take_word(&line), third = take_word(&line);
        int64_t pid, other;
        if (str_equal(user, STR("USER")))
            lists_threads = str_equal(third, STR("TID"));
        if (!str_to_int(second, &pid) || !str_to_int(third, &other) || pid <= 0)
            continue;
        if (!lists_threads)
            add_process(import->machine, pid, other, line);
        else if (other > 0)
            add_thread(import->machine, pid, other, trimmed(line));
    }
    return true;
}

static void free_text(void *state)
{
    vector_free((byte_buffer *)state);
}

const struct importer process_dump_importer = {&html_format, sizeof(byte_buffer), run, free_text};
