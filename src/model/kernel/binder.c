/*
 * Android's binder. A call is a "binder transaction" on the caller, until it has the reply, and a "binder reply" on the
 * thread that serves it, until that sends the reply. Either thread may be called while it waits, so each has a stack.
 * A one-way call is an instant at each end. A call that fails gets no reply: only binder_return tells of that.
 */
#include <stdio.h>

#include "model/cpu_models.h"
#include "model/flows.h"
#include "model/thread_slices.h"
#include "model/threads.h"
#include "store/args.h"

#define BINDER_WORDS(X)                                                                                                \
    X(CATEGORY, "binder")                                                                                              \
    X(CALLING, "binder transaction")                                                                                   \
    X(SERVING, "binder reply")                                                                                         \
    X(ONE_WAY_SENT, "binder transaction async")                                                                        \
    X(ONE_WAY_RECEIVED, "binder async rcv")                                                                            \
    X(KEY_ID, "transaction id")                                                                                        \
    X(KEY_NODE, "destination node")                                                                                    \
    X(KEY_PROCESS, "destination process")                                                                              \
    X(KEY_THREAD, "destination thread")                                                                                \
    X(KEY_NAME, "destination name")                                                                                    \
    X(KEY_IS_REPLY, "reply transaction?")                                                                              \
    X(KEY_FLAGS, "flags")                                                                                              \
    X(KEY_CODE, "code")                                                                                                \
    X(KEY_SENDER, "calling tid")                                                                                       \
    X(KEY_DATA_SIZE, "data size")                                                                                      \
    X(KEY_OFFSETS_SIZE, "offsets size")
#define AS_ENUM(word, text) word,
#define AS_TEXT(word, text) text,
enum word { BINDER_WORDS(AS_ENUM) WORD_COUNT };

enum { FLAG_ONE_WAY = 1 };

/* A call or a reply on its way. Its slice gets the arguments when it arrives, as only then are all known. */
struct message {
    int32_t id, node, to_pid, to_tid;
    uint32_t flags, code, sender_utid;
    slice_handle slice; /* NO_ID for a reply to a call that the trace lacks, and once it has its arguments */
    bool is_reply, has_sizes;
    int64_t data_size, offsets_size;
};

struct frame {
    enum word role; /* CALLING or SERVING */
    bool is_replying;
    slice_handle slice;
};

struct binder_thread {
    VECTOR(struct frame) frames;
    bool has_replied; /* so the driver's next verdict is on that reply, and not on the call beneath it */
};

struct binder {
    struct machine *machine;
    string_id words[WORD_COUNT];
    VECTOR(struct binder_thread) threads; /* by track */
    VECTOR(struct message) messages;
    VECTOR(uint32_t) free_messages;
    struct map by_id, descriptions;
};

/* The texts of flags and codes are Perfetto's, which queries compare. */
static string_id describe(struct binder *binder, enum word key, uint32_t value)
{
    string_id known = map_get(&binder->descriptions, key, value);
    if (known != MAP_MISSING)
        return known;
    char text[256];
    if (key == KEY_CODE)
        snprintf(text, sizeof(text), "0x%02x Java Layer Dependent", value);
    else
        snprintf(text, sizeof(text), "0x%02x %s%s%s%s%s", value, value ? "" : "No Flags Set",
                 value & FLAG_ONE_WAY ? "this is a one-way call: async, no return; " : "",
                 value & 0x04 ? "contents are the components root object; " : "",
                 value & 0x08 ? "contents are a 32-bit status code; " : "",
                 value & 0x10 ? "allow replies with file descriptors; " : "");
    known = store_intern(binder->machine->store, text);
    map_put(&binder->descriptions, key, value, known);
    return known;
}

/* Gives the sender's slice its arguments, and returns them. `receiver` is a utid, or NO_ID. */
static int64_t write_args(struct binder *binder, struct message *message, uint32_t receiver)
{
    if (message->slice == NO_ID)
        return CELL_NULL;
    struct store *store = binder->machine->store;
    const struct thread *threads = binder->machine->threads->threads.items;
    const string_id *words = binder->words;
    int64_t set = CELL_NULL;
    args_add(store, &set, words[KEY_ID], ARG_INT, message->id);
    args_add(store, &set, words[KEY_NODE], ARG_INT, message->node);
    args_add(store, &set, words[KEY_PROCESS], ARG_INT, message->to_pid);
    args_add(store, &set, words[KEY_IS_REPLY], ARG_BOOL, message->is_reply);
    args_add(store, &set, words[KEY_FLAGS], ARG_STRING, describe(binder, KEY_FLAGS, message->flags));
    args_add(store, &set, words[KEY_CODE], ARG_STRING, describe(binder, KEY_CODE, message->code));
    args_add(store, &set, words[KEY_SENDER], ARG_UINT, threads[message->sender_utid].tid);
    if (message->has_sizes) {
        args_add(store, &set, words[KEY_DATA_SIZE], ARG_UINT, message->data_size);
        args_add(store, &set, words[KEY_OFFSETS_SIZE], ARG_UINT, message->offsets_size);
    }
    if (receiver != NO_ID || message->is_reply)
        args_add(store, &set, words[KEY_THREAD], ARG_INT, receiver != NO_ID ? threads[receiver].tid : message->to_tid);
    if (receiver != NO_ID && threads[receiver].name != STRING_NONE)
        args_add(store, &set, words[KEY_NAME], ARG_STRING, threads[receiver].name);
    slices_set_args(binder->machine->slices, message->slice, set);
    message->slice = NO_ID;
    return set;
}

static struct slice_mark mark_of(const struct binder *binder, int64_t ts, uint32_t track, enum word name)
{
    return (struct slice_mark){ts, track, binder->words[name], binder->words[CATEGORY]};
}

static uint32_t track_of(struct binder *binder, const struct kernel_event *event)
{
    uint32_t track = thread_slices_track(binder->machine->thread_slices, event->utid);
    (void)vector_at(&binder->threads, track);
    return track;
}

/* The thread's innermost frame if it has this role, or NULL. */
static struct frame *innermost(struct binder *binder, uint32_t track, enum word role)
{
    struct binder_thread *thread = &binder->threads.items[track];
    return thread->frames.count && vector_last(&thread->frames)->role == role ? vector_last(&thread->frames) : NULL;
}

/* For when the thread does what it could not do in this role, so that the frame must have ended unseen. */
static void abandon(struct binder *binder, uint32_t track, enum word role)
{
    const struct frame *frame = innermost(binder, track, role);
    if (!frame)
        return;
    thread_slices_abandon(binder->machine->thread_slices, track, frame->slice);
    binder->threads.items[track].frames.count--;
}

static slice_handle enter(struct binder *binder, uint32_t track, enum word role, int64_t ts)
{
    abandon(binder, track, role);
    struct slice_mark mark = mark_of(binder, ts, track, role);
    slice_handle slice = thread_slices_begin(binder->machine->thread_slices, &mark);
    vector_push(&binder->threads.items[track].frames, {role, false, slice});
    return slice;
}

/* Returns the slice that ended, or NO_ID if the thread was not in this role. */
static slice_handle leave(struct binder *binder, uint32_t track, enum word role, int64_t ts)
{
    const struct frame *frame = innermost(binder, track, role);
    if (!frame)
        return NO_ID;
    struct slice_mark mark = mark_of(binder, ts, track, role);
    thread_slices_end(binder->machine->thread_slices, &mark);
    binder->threads.items[track].frames.count--;
    return frame->slice;
}

static slice_handle add_instant(struct binder *binder, uint32_t track, enum word name, int64_t ts, int64_t args)
{
    struct slice_mark mark = mark_of(binder, ts, track, name);
    mark.arg_set = args;
    return slices_add(binder->machine->slices, &mark, 0);
}

enum { ID, SENT_NODE, SENT_TO_PROC, SENT_TO_THREAD, SENT_REPLY, SENT_CODE, SENT_FLAGS };
static const struct event_field sent_fields[] = {
    {"debug_id", FIELD_INT, 1}, {"target_node", FIELD_INT, 2}, {"to_proc", FIELD_INT, 3}, {"to_thread", FIELD_INT, 4},
    {"reply", FIELD_INT, 5},    {"code", FIELD_INT, 6},        {"flags", FIELD_INT, 7}};
static const struct event_type binder_transaction = {
    "binder", "binder_transaction", 50, EVENT_FIELDS(sent_fields),
    EVENT_PATTERNS("transaction={debug_id} dest_node={target_node} dest_proc={to_proc} dest_thread={to_thread} "
                   "reply={reply} flags={flags} code={code}")};

static void keep(struct binder *binder, uint64_t id, const struct message *message)
{
    uint32_t at = binder->free_messages.count ? binder->free_messages.items[--binder->free_messages.count]
                                              : (uint32_t)binder->messages.count;
    *vector_at(&binder->messages, at) = *message;
    map_put(&binder->by_id, id, binder->machine->file, at);
}

static void on_sent(void *model, const struct kernel_event *event)
{
    struct binder *binder = model;
    if (!event_has(event, ID))
        return;
    uint32_t track = track_of(binder, event);
    struct message message = {
        .id = (int32_t)event_int(event, ID),
        .node = (int32_t)event_int(event, SENT_NODE),
        .to_pid = (int32_t)event_int(event, SENT_TO_PROC),
        .to_tid = (int32_t)event_int(event, SENT_TO_THREAD),
        .flags = (uint32_t)event_int(event, SENT_FLAGS),
        .code = (uint32_t)event_int(event, SENT_CODE),
        .sender_utid = event->utid,
        .is_reply = event_int(event, SENT_REPLY) != 0,
    };
    binder->threads.items[track].has_replied = message.is_reply;
    if (message.is_reply) {
        abandon(binder, track, CALLING);
        message.slice = leave(binder, track, SERVING, event->ts);
    } else if (message.flags & FLAG_ONE_WAY) {
        message.slice = add_instant(binder, track, ONE_WAY_SENT, event->ts, 0);
    } else {
        message.slice = enter(binder, track, CALLING, event->ts);
    }
    keep(binder, event_u64(event, ID), &message);
}

enum { BUFFER_DATA_SIZE = ID + 1, BUFFER_OFFSETS_SIZE };
static const struct event_field buffer_fields[] = {{"debug_id", FIELD_INT, 2},
                                                   {"data_size", FIELD_INT, 1},
                                                   {"offsets_size", FIELD_INT, 3},
                                                   {"extra_buffers_size", FIELD_UNUSED, 4}};
static const struct event_type binder_transaction_alloc_buf = {
    "binder", "binder_transaction_alloc_buf", 323, EVENT_FIELDS(buffer_fields),
    EVENT_PATTERNS("transaction={debug_id} data_size={data_size} offsets_size={offsets_size} "
                   "extra_buffers_size={extra_buffers_size}",
                   "transaction={debug_id} data_size={data_size} offsets_size={offsets_size}")};

static void on_buffer(void *model, const struct kernel_event *event)
{
    struct binder *binder = model;
    uint32_t at = map_get(&binder->by_id, event_u64(event, ID), binder->machine->file);
    if (at == MAP_MISSING)
        return;
    struct message *message = &binder->messages.items[at];
    message->has_sizes = true;
    message->data_size = event_int(event, BUFFER_DATA_SIZE);
    message->offsets_size = event_int(event, BUFFER_OFFSETS_SIZE);
}

static const struct event_field received_fields[] = {{"debug_id", FIELD_INT, 1}};
static const struct event_type binder_transaction_received = {"binder", "binder_transaction_received", 51,
                                                              EVENT_FIELDS(received_fields),
                                                              EVENT_PATTERNS("transaction={debug_id}")};

/* The event does not say what it received, so without the sending it means nothing. */
static void on_received(void *model, const struct kernel_event *event)
{
    struct binder *binder = model;
    uint32_t at = map_remove(&binder->by_id, event_u64(event, ID), binder->machine->file);
    if (at == MAP_MISSING)
        return;
    vector_push(&binder->free_messages, at);
    struct message *message = &binder->messages.items[at];
    uint32_t track = track_of(binder, event);
    slice_handle from = message->slice;
    int64_t args = write_args(binder, message, event->utid);
    if (message->is_reply) {
        abandon(binder, track, SERVING);
        leave(binder, track, CALLING, event->ts);
        return;
    }
    slice_handle to = message->flags & FLAG_ONE_WAY ? add_instant(binder, track, ONE_WAY_RECEIVED, event->ts, args)
                                                    : enter(binder, track, SERVING, event->ts);
    flows_link(binder->machine->store, event->ts, from, to);
}

enum { CMD };
static const struct event_field cmd_fields[] = {{"cmd", FIELD_INT, 1}};
static const char *const cmd_patterns[] = {"cmd={cmd}", NULL};
static const struct event_type binder_command = {"binder", "binder_command", 485, EVENT_FIELDS(cmd_fields),
                                                 cmd_patterns};
static const struct event_type binder_return = {"binder", "binder_return", 486, EVENT_FIELDS(cmd_fields), cmd_patterns};

/* Commands are ioctl numbers. Their low byte tells them apart; the rest varies with the size of a pointer. */
enum { BC_REPLY = 1, BC_REPLY_SG = 18 };
enum { BR_DEAD_REPLY = 5, BR_TRANSACTION_COMPLETE = 6, BR_FAILED_REPLY = 17, BR_FROZEN_REPLY = 18 };

static void on_command(void *model, const struct kernel_event *event)
{
    uint8_t command = (uint8_t)event_int(event, CMD);
    if (command != BC_REPLY && command != BC_REPLY_SG)
        return;
    struct frame *frame = innermost(model, track_of(model, event), SERVING);
    if (frame)
        frame->is_replying = true;
}

static void on_return(void *model, const struct kernel_event *event)
{
    struct binder *binder = model;
    uint8_t verdict = (uint8_t)event_int(event, CMD);
    bool failed = verdict == BR_DEAD_REPLY || verdict == BR_FAILED_REPLY || verdict == BR_FROZEN_REPLY;
    if (!failed && verdict != BR_TRANSACTION_COMPLETE)
        return;
    uint32_t track = track_of(binder, event);
    const struct frame *serving = innermost(binder, track, SERVING);
    if (serving && serving->is_replying)
        leave(binder, track, SERVING, event->ts); /* The caller is gone, so no reply was sent. */
    else if (failed && !binder->threads.items[track].has_replied)
        leave(binder, track, CALLING, event->ts);
    binder->threads.items[track].has_replied = false;
}

static void start(void *model, struct machine *machine)
{
    static const char *const texts[] = {BINDER_WORDS(AS_TEXT)};
    static const struct subscription subscriptions[] = {
        {&binder_transaction, on_sent},
        {&binder_transaction_alloc_buf, on_buffer},
        {&binder_transaction_received, on_received},
        {&binder_command, on_command},
        {&binder_return, on_return},
    };
    struct binder *binder = model;
    binder->machine = machine;
    for (size_t word = 0; word < WORD_COUNT; word++)
        binder->words[word] = store_intern(machine->store, texts[word]);
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), model);
}

static void finish(void *model)
{
    struct binder *binder = model;
    vector_each(message, &binder->messages)
        write_args(binder, message, NO_ID);
}

static void release(void *model)
{
    struct binder *binder = model;
    vector_each(thread, &binder->threads)
        vector_free(&thread->frames);
    vector_free(&binder->threads);
    vector_free(&binder->messages);
    vector_free(&binder->free_messages);
    map_free(&binder->by_id);
    map_free(&binder->descriptions);
}

const struct model_type binder_model = {sizeof(struct binder), start, finish, release};
