/* A render stage's arguments are the cells of its row, so that a dozen of them cost no memory. */
#include "gpu/stages.h"
#include "store/args.h"

#define KEY(text)                                                                                                      \
    {                                                                                                                  \
        text, sizeof(text) - 1                                                                                         \
    }

static const struct {
    struct str key;
    unsigned column;
    enum arg_type type;
} shown[] = {
    {KEY("submission_id"), STAGE_SUBMISSION_ID, ARG_INT},
    {KEY("upid"), STAGE_UPID, ARG_INT},
    {KEY("context_id"), STAGE_CONTEXT_ID, ARG_UINT},
    {KEY("hw_queue_id"), STAGE_HW_QUEUE_ID, ARG_UINT},
    {KEY("command_buffer"), STAGE_COMMAND_BUFFER, ARG_UINT},
    {KEY("command_buffer_name"), STAGE_COMMAND_BUFFER_NAME, ARG_STRING},
    {KEY("render_pass"), STAGE_RENDER_PASS, ARG_UINT},
    {KEY("render_pass_name"), STAGE_RENDER_PASS_NAME, ARG_STRING},
    {KEY("render_target"), STAGE_RENDER_TARGET, ARG_UINT},
    {KEY("render_target_name"), STAGE_RENDER_TARGET_NAME, ARG_STRING},
    {KEY("render_subpasses"), STAGE_SUBPASSES, ARG_STRING},
    {KEY("render_stage_category"), STAGE_CATEGORY, ARG_INT},
    {KEY("description"), STAGE_DESCRIPTION, ARG_STRING},
};

static void *open_reader(void *store)
{
    struct arg_reader *reader = NEW(struct arg_reader);
    reader->store = store;
    return reader;
}

static void close_reader(void *reader)
{
    arg_reader_free(reader);
    free(reader);
}

static void read_row(void *cursor, uint64_t row, struct arg_visitor visitor)
{
    struct arg_reader *reader = cursor;
    const struct table *stages = &reader->store->tables[TABLE_GPU_STAGE];
    if (row >= stages->row_count)
        return;
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        if (visitor.needed_key.size && !str_equal(visitor.needed_key, shown[i].key))
            continue;
        int64_t cell = table_get(stages, shown[i].column, (uint32_t)row);
        if (cell == CELL_NULL || (shown[i].type == ARG_STRING && cell == STRING_NONE))
            continue;
        struct arg arg = {shown[i].key, shown[i].type, {cell}};
        if (arg.type == ARG_STRING)
            arg.text = store_text(reader->store, cell);
        if (!visitor.visit(visitor.context, &arg))
            return;
    }
    int64_t more = table_get(stages, STAGE_MORE_ARGS, (uint32_t)row);
    if (more != CELL_NULL)
        args_visit(reader, more, visitor);
}

uint32_t gpu_stage_args_start(struct store *store)
{
    vector_push(&store->arg_sources, {store, open_reader, read_row, close_reader});
    return (uint32_t)store->arg_sources.count - 1;
}
