/*
 * Android's binder. A call is a "binder transaction" on the caller, until it has the reply, and a "binder reply" on the
 * thread that serves it, until that sends the reply. Either thread may be called while it waits, so each has a stack.
 * A one-way call is an instant at each end. A call that fails gets no reply: only binder_return tells of that.
 */
#include "model/cpu_models.h"
#include "model/flows.h"
#include "model/kernel/binder_args.h"
#include "model/thread_slices.h"
#include "model/threads.h"

enum word { CATEGORY, CALLING, SERVING, ONE_WAY_SENT, ONE_WAY_RECEIVED, WORD_COUNT };

/* A call or a reply on its way. Its slice gets the arguments when it arrives, as only then are all known. */
struct message {
    struct binder_facts facts;
    slice_handle slice; /* NO_ID for a reply to a call that the trace lacks, and once it has its arguments */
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
    VECTOR(struct binder_thread) threads; /* by track_slot() */
    VECTOR(struct message) messages;
    VECTOR(uint32_t) free_messages;
    struct map by_id;
    struct binder_args args;
};

static int64_t write_args(struct binder *binder, struct message *message)
{
    if (message->slice == NO_ID)
        return CELL_NULL;
    int64_t set = binder_args_add(&binder->args, &message->facts);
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
    (void)vector_at(&binder->threads, track_slot(binder->machine, track));
    return track;
}

/* The thread's innermost frame if it has this role, or NULL. */
static struct frame *innermost(struct binder *binder, uint32_t track, enum word role)
{
    struct binder_thread *thread = &binder->threads.items[track_slot(binder->machine, track)];
    return thread->frames.count && vector_last(&thread->frames)->role == role ? vector_last(&thread->frames) : NULL;
}

/* For when the thread does what it could not do in this role, so that the frame must have ended unseen. */
static void abandon(struct binder *binder, uint32_t track, enum word role)
{
    const struct frame *frame = innermost(binder, track, role);
    if (!frame)
        return;
    thread_slices_abandon(binder->machine->thread_slices, track, frame->slice);
    binder->threads.items[track_slot(binder->machine, track)].frames.count--;
}

static slice_handle enter(struct binder *binder, uint32_t track, enum word role, int64_t ts)
{
    abandon(binder, track, role);
    struct slice_mark mark = mark_of(binder, ts, track, role);
    slice_handle slice = thread_slices_begin(binder->machine->thread_slices, &mark);
    vector_push(&binder->threads.items[track_slot(binder->machine, track)].frames, {role, false, slice});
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
    binder->threads.items[track_slot(binder->machine, track)].frames.count--;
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
    struct binder_route route = {
        .node = (int32_t)event_int(event, SENT_NODE),
        .to_pid = (int32_t)event_int(event, SENT_TO_PROC),
        .to_tid = (int32_t)event_int(event, SENT_TO_THREAD),
        .from_tid = (int32_t)binder->machine->threads->threads.items[event->utid].tid,
        .flags = (uint32_t)event_int(event, SENT_FLAGS),
        .code = (uint32_t)event_int(event, SENT_CODE),
        .is_reply = event_int(event, SENT_REPLY) != 0,
    };
    struct message message = {{route, (int32_t)event_int(event, ID)}};
    binder->threads.items[track_slot(binder->machine, track)].has_replied = route.is_reply;
    if (route.is_reply) {
        abandon(binder, track, CALLING);
        message.slice = leave(binder, track, SERVING, event->ts);
    } else if (route.flags & BINDER_ONE_WAY) {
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
    struct binder_facts *facts = &binder->messages.items[at].facts;
    facts->has_sizes = true;
    facts->data_size = event_int(event, BUFFER_DATA_SIZE);
    facts->offsets_size = event_int(event, BUFFER_OFFSETS_SIZE);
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
    struct binder_route *route = &message->facts.route;
    const struct thread *receiver = &binder->machine->threads->threads.items[event->utid];
    route->to_tid = (int32_t)receiver->tid;
    route->to_name = receiver->name;
    int64_t args = write_args(binder, message);
    if (route->is_reply) {
        abandon(binder, track, SERVING);
        leave(binder, track, CALLING, event->ts);
        return;
    }
    slice_handle to = route->flags & BINDER_ONE_WAY ? add_instant(binder, track, ONE_WAY_RECEIVED, event->ts, args)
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
    else if (failed && !binder->threads.items[track_slot(binder->machine, track)].has_replied)
        leave(binder, track, CALLING, event->ts);
    binder->threads.items[track_slot(binder->machine, track)].has_replied = false;
}

static void start(void *model, struct machine *machine)
{
    static const char *const texts[] = {[CATEGORY] = "binder",
                                        [CALLING] = "binder transaction",
                                        [SERVING] = "binder reply",
                                        [ONE_WAY_SENT] = "binder transaction async",
                                        [ONE_WAY_RECEIVED] = "binder async rcv"};
    static const struct subscription subscriptions[] = {
        {&binder_transaction, on_sent},
        {&binder_transaction_alloc_buf, on_buffer},
        {&binder_transaction_received, on_received},
        {&binder_command, on_command},
        {&binder_return, on_return},
    };
    struct binder *binder = model;
    binder->machine = machine;
    binder_args_init(&binder->args, machine->store);
    for (size_t word = 0; word < WORD_COUNT; word++)
        binder->words[word] = store_intern(machine->store, texts[word]);
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), model);
}

static void finish(void *model)
{
    struct binder *binder = model;
    vector_each(message, &binder->messages)
        write_args(binder, message);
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
    binder_args_free(&binder->args);
}

const struct model_type binder_model = {sizeof(struct binder), start, finish, release};
