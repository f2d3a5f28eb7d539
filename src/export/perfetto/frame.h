/* What the files that write the machines, the tasks and the kernel's events share. */
#pragma once

#include "export/perfetto/parts.h"
#include "import/perfetto/exported_rows.h"

#define NO_THREAD UINT32_MAX

static inline int64_t thread_cell(const struct perfetto_export *export, unsigned column, int64_t utid)
{
    return table_get(&export->store->tables[TABLE_THREAD], column, (uint32_t)utid);
}

/* Fills the export's `processes` and `threads`. */
void perfetto_number_tasks(struct perfetto_export *export);

/* As Perfetto reads it from the machine's release, which decides how it numbers the states of threads. */
#define KERNEL_VERSION(major, minor) ((int64_t)(major)*1000 + (minor))
int64_t perfetto_kernel_version(const struct store *store, uint32_t machine);

/* A packet with one message in FIELD_OWN_FRAME. */
struct own_row {
    size_t frame, row;
};

struct own_row perfetto_begin_row(struct perfetto_export *export, uint32_t machine, const struct exported_table *table);
void perfetto_put_cell(struct perfetto_export *export, const struct exported_table *table, size_t place, int64_t cell);
void perfetto_put_cells(struct perfetto_export *export, const struct exported_table *table, uint32_t row);
void perfetto_end_row(struct perfetto_export *export, struct own_row row);

/* Leaves the field out for a NULL. */
static inline void perfetto_put_text(struct perfetto_export *export, uint32_t tag, int64_t cell)
{
    if (cell_string(cell) != STRING_NONE)
        proto_put_bytes(&export->writer, tag, store_text(export->store, cell));
}

static inline void perfetto_put_number(struct perfetto_export *export, uint32_t tag, int64_t cell)
{
    if (cell != CELL_NULL)
        proto_put_int(&export->writer, tag, cell);
}
