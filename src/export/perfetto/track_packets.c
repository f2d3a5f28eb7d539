/* The packets of tracks and their events: interned texts, and arguments as annotations. */
#include "export/perfetto/track_writer.h"

/* Values past these limits are written out each time, which bounds the memory that interning takes. */
enum { MAX_INTERNED_TEXTS = 1 << 18, MAX_INTERNED_VALUE_BYTES = 1024 };

/* The ways in which a text is interned, besides as the name of an annotation of each class. */
enum { AS_EVENT_NAME = NAME_CLASS_COUNT, AS_CATEGORY, AS_VALUE };

void track_packet_start(struct track_writer *self, uint32_t machine)
{
    struct track_sequence *sequence = vector_at(&self->sequences, machine);
    if (unlikely(!sequence->id)) {
        sequence->id = perfetto_new_sequence(self->export);
        perfetto_begin_packet(self->export, machine, sequence->id, CELL_NULL);
        proto_put_uint(&self->export->writer, PACKET_SEQUENCE_FLAGS, SEQUENCE_FLAG_STATE_CLEARED);
        perfetto_end_packet(self->export);
    }
    self->machine = machine;
    self->event.count = self->interned.count = 0;
    self->has_ids = false;
}

size_t track_packet_open(struct track_writer *self, int64_t ts)
{
    struct proto_writer *out = &self->export->writer;
    bool is_early = ts < 0 && ts != CELL_NULL;
    perfetto_begin_packet(self->export, self->machine, self->sequences.items[self->machine].id, is_early ? 0 : ts);
    size_t opened = proto_begin(out, WIRE_LEN(FIELD_OWN_TRACKS));
    if (unlikely(is_early))
        proto_put_int(out, WIRE_INT(OWN_EARLIER), -ts);
    if (self->has_ids)
        proto_put_uint(out, WIRE_INT(OWN_HAS_IDS), 1);
    return opened;
}

void track_packet_close(struct track_writer *self, size_t opened, uint32_t tag)
{
    struct proto_writer *out = &self->export->writer;
    proto_end(out, opened);
    if (self->interned.count)
        proto_put_bytes(out, PACKET_INTERNED_DATA, proto_written(&self->interned));
    if (tag)
        proto_put_bytes(out, tag, proto_written(&self->event));
    perfetto_end_packet(self->export);
}

static uint64_t intern(struct track_writer *self, string_id text, unsigned way)
{
    static const uint32_t fields[] = {[AS_EVENT_NAME] = INTERNED_EVENT_NAMES,
                                      [AS_CATEGORY] = INTERNED_CATEGORIES,
                                      [AS_VALUE] = INTERNED_ANNOTATION_STRINGS};
    bool is_key = way < NAME_CLASS_COUNT;
    uint64_t iid = is_key ? (uint64_t)text << NAME_CLASS_BITS | way : text;
    uint16_t *ways = vector_at(&self->sequences.items[self->machine].interned_as, text);
    if (likely(*ways >> way & 1))
        return iid;
    *ways |= (uint16_t)(1U << way);
    size_t entry = proto_begin(&self->interned, WIRE_LEN(is_key ? INTERNED_ANNOTATION_NAMES : fields[way]));
    proto_put_uint(&self->interned, INTERNED_STRING_ID, iid);
    proto_put_bytes(&self->interned, INTERNED_STRING_TEXT, string_pool_get(self->texts.pool, text));
    proto_end(&self->interned, entry);
    return iid;
}

static void put_name(struct track_writer *self, uint32_t tag, string_id name, unsigned way)
{
    if (name == STRING_NONE)
        return;
    string_id *text = vector_at(&self->text_by_store_id, name);
    if (unlikely(*text == STRING_NONE))
        *text = string_pool_intern(self->texts.pool, store_text(self->store, name));
    proto_put_uint(&self->event, tag, intern(self, *text, way));
}

void put_event_head(struct track_writer *self, unsigned type, uint64_t uuid)
{
    proto_put_uint(&self->event, EVENT_TYPE, type);
    proto_put_uint(&self->event, EVENT_TRACK_UUID, uuid);
}

void put_event_names(struct track_writer *self, int64_t name, int64_t category)
{
    put_name(self, EVENT_NAME_IID, cell_string(name), AS_EVENT_NAME);
    put_name(self, WIRE_INT(EVENT_CATEGORY_IIDS), cell_string(category), AS_CATEGORY);
}

void write_shown_event(struct track_writer *self, int64_t ts)
{
    track_packet_close(self, track_packet_open(self, max_i64(ts, 0)), WIRE_LEN(FIELD_TRACK_EVENT));
}

static void put_text_value(struct track_writer *self, struct str value)
{
    if (value.size > MAX_INTERNED_VALUE_BYTES ||
        self->sequences.items[self->machine].interned_as.count > MAX_INTERNED_TEXTS)
        proto_put_bytes(&self->event, ANNOTATION_TEXT, value);
    else
        proto_put_uint(&self->event, ANNOTATION_TEXT_IID,
                       intern(self, string_cache_intern(&self->texts, value), AS_VALUE));
}

void put_annotation(struct track_writer *self, uint32_t tag, enum name_class key_class, const struct arg *arg)
{
    static const uint32_t integer_tags[] = {[ARG_INT] = ANNOTATION_INT,
                                            [ARG_UINT] = ANNOTATION_UINT,
                                            [ARG_POINTER] = ANNOTATION_POINTER,
                                            [ARG_BOOL] = ANNOTATION_BOOL};
    struct proto_writer *to = &self->event;
    size_t annotation = proto_begin(to, tag);
    proto_put_uint(to, ANNOTATION_NAME_IID, intern(self, string_cache_intern(&self->texts, arg->key), key_class));
    if (arg->type == ARG_STRING)
        put_text_value(self, arg->text);
    else if (arg->type == ARG_REAL)
        proto_put_double(to, ANNOTATION_REAL, arg->real);
    else if (arg->type != ARG_NULL)
        proto_put_int(to, integer_tags[arg->type], arg->integer);
    proto_end(to, annotation);
}

/* A row's id means nothing in another load, so it goes out as the number that finds the row again. */
static bool name_by_number(const struct track_writer *self, enum name_class key_class, struct arg *arg)
{
    enum table_id id = key_class == CLASS_UGPU ? TABLE_GPU : key_class == CLASS_UPID ? TABLE_PROCESS : TABLE_THREAD;
    const struct table *table = &self->store->tables[id];
    if ((arg->type != ARG_INT && arg->type != ARG_UINT) || (uint64_t)arg->integer >= table->row_count)
        return false;
    uint32_t row = (uint32_t)arg->integer;
    arg->key = id == TABLE_GPU ? STR("gpu_number") : id == TABLE_PROCESS ? STR("pid") : STR("tid");
    arg->integer = id == TABLE_GPU       ? table_get(table, GPU_GPU, row)
                   : id == TABLE_PROCESS ? perfetto_pid(self->export, row)
                                         : perfetto_tid(self->export, row);
    return true;
}

struct arg_writing {
    struct track_writer *self;
    uint32_t tag;
};

static enum name_class classify(struct track_writer *self, struct arg *arg)
{
    for (enum name_class key_class = CLASS_DEBUG; key_class <= CLASS_ARGS; key_class++) {
        if (str_starts_with(arg->key, name_class_key(key_class))) {
            arg->key = str_skip(arg->key, name_class_key(key_class).size);
            return key_class;
        }
    }
    for (enum name_class key_class = CLASS_UTID; key_class < NAME_CLASS_COUNT; key_class++) {
        if (str_equal(arg->key, name_class_key(key_class)) && name_by_number(self, key_class, arg)) {
            self->has_ids = true;
            return key_class;
        }
    }
    return CLASS_PLAIN;
}

static bool put_arg(void *context, const struct arg *given)
{
    const struct arg_writing *writing = context;
    struct arg arg = *given;
    put_annotation(writing->self, writing->tag, classify(writing->self, &arg), &arg);
    return true;
}

void put_args(struct track_writer *self, uint32_t tag, int64_t arg_set)
{
    if (arg_set != CELL_NULL)
        args_visit(&self->args, arg_set, (struct arg_visitor){put_arg, &(struct arg_writing){self, tag}});
}
