/* Reads the GPU records of Fenceline's own export into a struct saved_file. It trusts none of them. */
#include "format/proto/own_tags.h"
#include "gpu/words.h"
#include "import/perfetto/exported_tracks.h"
#include "import/perfetto/fields.h"
#include "import/perfetto/gpu_records.h"

struct exported_gpu {
    struct saved_file *saved; /* NULL until there is a record */
    struct map by_id;         /* (field in a batch, id) to a string_id or a saved row */
    int64_t gpu_args;         /* of the last GPU */
};

struct reading {
    struct exported_gpu *self;
    const struct trace_packet *packet;
    uint64_t base_ts;
    int64_t last_ts; /* of the record so far */
};

static int64_t from_zigzag(uint64_t value)
{
    return (int64_t)(value >> 1 ^ -(value & 1));
}

static int64_t within(int64_t value, int64_t least, int64_t most)
{
    return value >= least && value <= most ? value : CELL_NULL;
}

static int64_t read_time(struct reading *reading, uint64_t value)
{
    int64_t ts, ticks = (int64_t)(reading->base_ts + (uint64_t)from_zigzag(value));
    /* A time below 0 goes through the conversion as 0. */
    if (ticks < SHIFTED_MIN || !packet_convert_time(reading->packet, reading->packet->clock, max_i64(ticks, 0), &ts))
        return CELL_NULL;
    ts += min_i64(ticks, 0);
    return ts < SHIFTED_MIN ? CELL_NULL : (reading->last_ts = ts);
}

/* CELL_NULL if the value is out of range, or names nothing. */
static int64_t read_value(struct reading *reading, enum record_value type, uint64_t value)
{
    const struct map *by_id = &reading->self->by_id;
    struct import *import = reading->packet->import;
    switch (type) {
    case AS_INT:
        return from_zigzag(value);
    case AS_AMOUNT:
        return within(from_zigzag(value), -1, TS_MAX);
    case AS_COUNT:
        return within((int64_t)value, 0, UINT32_MAX);
    case AS_REAL:
        return cell_from_real(wire_real(value));
    case AS_TIME:
        return read_time(reading, value);
    case AS_DUR:
        return within((int64_t)value, 0, TS_MAX - max_i64(reading->last_ts, 0));
    case AS_TEXT:
        return cell_from_id(map_get(by_id, BATCH_TEXT, value));
    case AS_GPU:
        return gpu_by_number(import->gpus, (int64_t)value);
    case AS_ENGINE:
        return cell_from_id(map_get(by_id, RECORD_ENGINE, value));
    case AS_JOB:
        return cell_from_id(map_get(by_id, RECORD_JOB, value));
    case AS_THREAD:
        return threads_thread_at(import->machine->threads, NO_PID, (int32_t)value, reading->last_ts);
    case AS_PROCESS:
        return threads_process_at(import->machine->threads, (int32_t)value, reading->last_ts);
    case AS_SLICE:
        return cell_from_id(exported_slice(import, value));
    }
    return CELL_NULL;
}

/* What the fields' types do not say. */
static bool makes_sense(const struct store *store, enum record_kind kind, const int64_t *cells)
{
    if (kind == RECORD_ENGINE)
        return WORD_INDEX(engine_kind_words, store_text(store, cells[ENGINE_KIND])) <= ENGINE_STREAM;
    if (kind == RECORD_INCIDENT)
        return WORD_INDEX(incident_kind_words, store_text(store, cells[INCIDENT_KIND])) <= INCIDENT_THROTTLE;
    if (kind == RECORD_WORK_PERIOD)
        return cells[PERIOD_ACTIVE_DUR] >= 0;
    if (kind != RECORD_JOB)
        return true;
    size_t timing = WORD_INDEX(job_timing_words, store_text(store, cells[JOB_TIMING]));
    bool is_timed = timing != TIMING_UNKNOWN;
    return timing <= TIMING_GPU && (cells[JOB_TS] != CELL_NULL) == is_timed &&
           (cells[JOB_DUR] != CELL_NULL) == is_timed &&
           WORD_INDEX(job_status_words, store_text(store, cells[JOB_STATUS])) <= STATUS_HUNG;
}

/* False if the record is of no use. A bad value that it can do without is left out, and counted. */
static bool read_cells(struct reading *reading, enum record_kind kind, const struct fields *fields, int64_t *cells)
{
    const struct record_type *type = &gpu_record_types[kind];
    bool has_bad_value = false;
    reading->last_ts = 0;
    for (size_t i = 0; i < SAVED_MAX_COLUMNS; i++)
        cells[i] = CELL_NULL;
    for (const struct record_field *field = type->fields; field < type->fields + type->field_count; field++) {
        if (has_int(fields, field->number)) {
            cells[field->column] = read_value(reading, field->type, int_of(fields, field->number));
            has_bad_value |= cells[field->column] == CELL_NULL;
        }
        if (field->is_required && cells[field->column] == CELL_NULL)
            return false;
    }
    if (!makes_sense(reading->packet->import->machine->store, kind, cells))
        return false;
    if (has_bad_value)
        packet_problem(reading->packet, PROBLEM_EXPORTED_GPU_INVALID);
    return true;
}

static bool add_property(struct exported_gpu *self, struct store *store, const int64_t *cells)
{
    struct table *gpus = &self->saved->tables[TABLE_GPU];
    if (gpus->row_count == 0)
        return false;
    /* A set's arguments must be added in one go, and other packets may have come between. */
    const struct table *stored = &store->tables[TABLE_STORED_ARG];
    if (self->gpu_args != CELL_NULL && table_get(stored, STORED_ARG_SET, stored->row_count - 1) != self->gpu_args)
        return false;
    args_add(store, &self->gpu_args, cell_string(cells[PROPERTY_KEY]), ARG_STRING, cell_string(cells[PROPERTY_VALUE]));
    table_set(gpus, GPU_ARG_SET_ID, gpus->row_count - 1, self->gpu_args);
    return true;
}

static bool take_record(struct reading *reading, enum record_kind kind, const struct fields *fields)
{
    struct exported_gpu *self = reading->self;
    const struct record_type *type = &gpu_record_types[kind];
    const struct machine *machine = reading->packet->import->machine;
    uint64_t id = int_of(fields, RECORD_ID);
    int64_t cells[SAVED_MAX_COLUMNS];
    if (type->has_id && (!has_int(fields, RECORD_ID) || map_get(&self->by_id, kind, id) != MAP_MISSING))
        return false;
    if (!read_cells(reading, kind, fields, cells))
        return false;
    if (kind == RECORD_GPU_PROPERTY)
        return add_property(self, machine->store, cells);
    if (kind == RECORD_VBLANK)
        cells[VBLANK_MACHINE_ID] = machine->id;
    struct table *table = &self->saved->tables[type->table];
    struct row row = table_append(table);
    for (unsigned column = 0; column < table->column_count; column++)
        row_set(row, column, cells[column]);
    if (type->has_id)
        map_put(&self->by_id, kind, id, row.id);
    if (kind == RECORD_GPU)
        self->gpu_args = CELL_NULL;
    return true;
}

static bool take_field(struct reading *reading, uint32_t number, struct str message)
{
    struct fields fields;
    if (!fields_read(&fields, message))
        return false;
    if (number != BATCH_TEXT)
        return take_record(reading, (enum record_kind)number, &fields);
    if (!has_bytes(&fields, TEXT_BYTES))
        return false;
    map_put(&reading->self->by_id, BATCH_TEXT, int_of(&fields, TEXT_ID),
            text_of(&fields, TEXT_BYTES, reading->packet->import));
    return true;
}

static void take(void *state, const struct trace_packet *packet)
{
    struct exported_gpu *self = state;
    if (!self->saved)
        self->saved = gpus_add_saved_file(packet->import->gpus);
    struct reading reading = {self, packet, wire_get_int(packet->payload, WIRE_INT(BATCH_BASE_TS))};
    struct wire wire = wire_of(packet->payload);
    for (struct wire_field field; wire_next(&wire, &field);) {
        uint32_t number = wire_number(&field);
        if (wire_type(&field) == WIRE_BYTES && number >= BATCH_TEXT && number < RECORD_KIND_END &&
            !take_field(&reading, number, wire_bytes(&field)))
            packet_problem(packet, PROBLEM_EXPORTED_GPU_INVALID);
    }
    if (!wire_is_done(&wire))
        packet_problem(packet, PROBLEM_PACKET_DAMAGED);
}

static void free_state(void *state)
{
    map_free(&((struct exported_gpu *)state)->by_id);
}

const struct data_source exported_gpu_source = {
    {FIELD_OWN_GPU}, sizeof(struct exported_gpu), .take = take, .free = free_state};
