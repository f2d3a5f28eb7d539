/* Encodes GPU records. A text is written once for each machine, just before the first record that has it. */
#include "export/cut.h"
#include "export/perfetto/gpu.h"

enum { BATCH_BYTES = 32 << 10 };

static uint64_t to_zigzag(uint64_t value)
{
    return value << 1 ^ -(value >> 63);
}

static bool has_value(const struct gpu_batches *batches, enum record_value type, int64_t cell)
{
    const struct perfetto_export *export = batches->export;
    if (cell == CELL_NULL)
        return false;
    switch (type) {
    case AS_TEXT:
        return cell != STRING_NONE;
    case AS_JOB:
        return batches->kept_jobs[cell];
    case AS_THREAD:
        return cut_keeps_thread(export->cut, cell);
    case AS_PROCESS:
        return cut_keeps_process(export->cut, cell);
    case AS_SLICE:
        return cut_keeps_slice(export->cut, (uint32_t)cell);
    default:
        return true;
    }
}

static uint32_t text_id(struct gpu_batches *batches, uint32_t machine, string_id text)
{
    uint32_t id = map_get(&batches->text_ids, machine, text);
    if (id != MAP_MISSING)
        return id;
    id = (uint32_t)batches->text_ids.count;
    map_put(&batches->text_ids, machine, text, id);
    struct proto_writer *writer = &batches->by_machine.items[machine].writer;
    size_t record = proto_begin(writer, WIRE_LEN(BATCH_TEXT));
    proto_put_uint(writer, WIRE_INT(TEXT_ID), id);
    proto_put_bytes(writer, WIRE_LEN(TEXT_BYTES), store_text(batches->export->store, text));
    proto_end(writer, record);
    return id;
}

static uint64_t encode(struct gpu_batches *batches, uint32_t machine, enum record_value type, int64_t cell)
{
    const struct perfetto_export *export = batches->export;
    struct gpu_batch *batch = &batches->by_machine.items[machine];
    switch (type) {
    case AS_INT:
    case AS_AMOUNT:
        return to_zigzag((uint64_t)cell);
    case AS_TIME:
        batch->base_ts = batch->has_base ? batch->base_ts : cell;
        batch->has_base = true;
        return to_zigzag((uint64_t)cell - (uint64_t)batch->base_ts);
    case AS_TEXT:
        return text_id(batches, machine, (string_id)cell);
    case AS_GPU:
        return (uint64_t)table_get(&export->store->tables[TABLE_GPU], GPU_GPU, (uint32_t)cell);
    case AS_THREAD:
        return (uint32_t)perfetto_tid(export, (uint32_t)cell);
    case AS_PROCESS:
        return (uint32_t)perfetto_pid(export, (uint32_t)cell);
    default:
        return (uint64_t)cell;
    }
}

static void flush(struct gpu_batches *batches, uint32_t machine)
{
    struct perfetto_export *export = batches->export;
    struct gpu_batch *batch = &batches->by_machine.items[machine];
    if (batch->writer.count == 0)
        return;
    perfetto_begin_plain_packet(export, machine, CELL_NULL);
    size_t message = proto_begin(&export->writer, WIRE_LEN(FIELD_OWN_GPU));
    if (batch->has_base)
        proto_put_int(&export->writer, WIRE_INT(BATCH_BASE_TS), batch->base_ts);
    proto_put_raw(&export->writer, proto_written(&batch->writer));
    proto_end(&export->writer, message);
    perfetto_end_packet(export);
    batch->writer.count = 0;
    batch->has_base = false;
}

void gpu_batches_add(struct gpu_batches *batches, uint32_t machine, enum record_kind kind, uint32_t id,
                     const int64_t *cells)
{
    const struct record_type *type = &gpu_record_types[kind];
    uint32_t present = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        if (has_value(batches, type->fields[i].type, cells[type->fields[i].column]))
            present |= UINT32_C(1) << i;
        else if (type->fields[i].is_required)
            return;
    }
    struct proto_writer *writer = &vector_at(&batches->by_machine, machine)->writer;
    uint64_t values[SAVED_MAX_COLUMNS] = {0};
    for (size_t i = 0; i < type->field_count; i++) {
        if (present >> i & 1)
            values[i] = encode(batches, machine, type->fields[i].type, cells[type->fields[i].column]);
    }
    size_t record = proto_begin(writer, WIRE_LEN(kind));
    if (type->has_id)
        proto_put_uint(writer, WIRE_INT(RECORD_ID), id);
    for (size_t i = 0; i < type->field_count; i++) {
        const struct record_field *field = &type->fields[i];
        if (!(present >> i & 1))
            continue;
        if (field->type == AS_REAL)
            proto_put_double(writer, WIRE_TAG(field->number, WIRE_FIXED64), cell_real(cells[field->column]));
        else
            proto_put_uint(writer, WIRE_INT(field->number), values[i]);
    }
    proto_end(writer, record);
    if (writer->count >= BATCH_BYTES)
        flush(batches, machine);
}

void gpu_batches_flush(struct gpu_batches *batches)
{
    for (uint32_t machine = 0; machine < batches->by_machine.count; machine++)
        flush(batches, machine);
}

void gpu_batches_free(struct gpu_batches *batches)
{
    vector_each(batch, &batches->by_machine)
        vector_free(&batch->writer);
    vector_free(&batches->by_machine);
    map_free(&batches->text_ids);
}
