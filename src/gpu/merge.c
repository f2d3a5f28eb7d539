/* Makes one GPU of two that turn out to be the same device. The spare row goes when all machines are done. */
#include "gpu/finish.h"

static void redirect(uint32_t *ugpu, uint32_t from, uint32_t into)
{
    *ugpu = *ugpu == from ? into : *ugpu;
}

void gpus_merge(struct gpus *gpus, uint32_t from, uint32_t into)
{
    vector_each(earlier, &gpus->merged)
        redirect(&earlier->into, from, into);
    vector_push(&gpus->merged, {from, into});

    /* The row that stays takes what only the other knows. */
    struct table *table = &gpus->machine->store->tables[TABLE_GPU];
    for (unsigned column = 0; column < table->column_count; column++) {
        if (table_get(table, column, into) == CELL_NULL)
            table_set(table, column, into, table_get(table, column, from));
    }
    vector_each(engine, &gpus->engines)
        redirect(&engine->ugpu, from, into);
    vector_each(incident, &gpus->incidents)
        redirect(&incident->ugpu, from, into);
    vector_each(queue, &gpus->stages.queues)
        redirect(&queue->ugpu, from, into);
}
