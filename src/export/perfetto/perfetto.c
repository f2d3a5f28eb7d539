#include "export/perfetto/perfetto.h"

#include "base/cleanup.h"
#include "base/output.h"
#include "export/perfetto/frame.h"
#include "export/perfetto/gpu.h"

static void flush(struct perfetto_export *export)
{
    output_write(export->output, export->writer.items, export->writer.count);
    export->writer.count = 0;
}

void perfetto_end_packet(struct perfetto_export *export)
{
    proto_end(&export->writer, export->packet);
    if (export->writer.count >= OUTPUT_BUFFER_BYTES)
        flush(export);
}

struct part_call {
    struct perfetto_export *export;
    void (*write)(struct perfetto_export *export, void *state);
    void (*release)(void *state);
    void *state;
};

static void call_part(void *context)
{
    const struct part_call *call = context;
    call->write(call->export, call->state);
}

static void release_part(void *context)
{
    const struct part_call *call = context;
    if (call->release)
        call->release(call->state);
    free(call->state);
}

void perfetto_run_part(struct perfetto_export *export, size_t size,
                       void (*write)(struct perfetto_export *export, void *state), void (*release)(void *state))
{
    with_cleanup(call_part, release_part, &(struct part_call){export, write, release, memory_zeroed(1, size)});
}

struct own_row perfetto_begin_row(struct perfetto_export *export, uint32_t machine, const struct exported_table *table)
{
    perfetto_begin_plain_packet(export, machine, CELL_NULL);
    size_t frame = proto_begin(&export->writer, WIRE_LEN(FIELD_OWN_FRAME));
    return (struct own_row){frame, proto_begin(&export->writer, WIRE_LEN(table->field))};
}

void perfetto_put_cell(struct perfetto_export *export, const struct exported_table *table, size_t place, int64_t cell)
{
    if (table->columns[place].kind == EXPORTED_TEXT)
        perfetto_put_text(export, WIRE_LEN((uint32_t)place + 1), cell);
    else
        perfetto_put_number(export, WIRE_INT((uint32_t)place + 1), cell);
}

void perfetto_put_cells(struct perfetto_export *export, const struct exported_table *table, uint32_t row)
{
    const struct table *rows = store_table(export->store, table->id);
    for (size_t i = 0; i < table->column_count; i++)
        perfetto_put_cell(export, table, i, table_get(rows, table->columns[i].column, row));
}

void perfetto_end_row(struct perfetto_export *export, struct own_row row)
{
    proto_end(&export->writer, row.row);
    proto_end(&export->writer, row.frame);
    perfetto_end_packet(export);
}

static void write_parts(void *context)
{
    struct perfetto_export *export = context;
    uint32_t machine_count = store_table(export->store, TABLE_MACHINE)->row_count;
    export->plain_sequences = NEW_ARRAY(uint32_t, machine_count);
    for (uint32_t machine = 0; machine < machine_count; machine++)
        export->plain_sequences[machine] = perfetto_new_sequence(export);
    perfetto_number_tasks(export);

    perfetto_write_machines(export);
    perfetto_write_recording(export);
    perfetto_write_tasks(export);
    perfetto_write_kernel_events(export);
    perfetto_write_gpus_and_tracks(export);
    flush(export);
}

static void release_export(void *context)
{
    struct perfetto_export *export = context;
    vector_free(&export->writer);
    free(export->processes);
    free(export->threads);
    free(export->plain_sequences);
}

void export_perfetto(struct store *store, const struct cut *cut, struct output *output)
{
    /* The tracing service keeps sequence 1 for itself. */
    struct perfetto_export export = {store, cut, output, .sequence_count = 1};
    with_cleanup(write_parts, release_export, &export);
}
