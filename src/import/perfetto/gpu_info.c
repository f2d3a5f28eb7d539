/* What a recorder says of each GPU: its make, its frequency, and the memory that was in use as the trace began. */
#include <stdio.h>

#include "format/proto/listed_gpus.h"
#include "gpu/counters.h"
#include "import/perfetto/fields.h"

enum { MEMORY_TOTAL_PACKET = 71, FREQUENCY_PACKET = 129 };
enum { TOTAL_GPU_ID = 1, TOTAL_PID, TOTAL_BYTES };
enum { FREQUENCY_GPU_ID = 1, FREQUENCY_KHZ };
enum { UUID_BYTES = 16, MAX_GPUS = 4096 };

/* Where this key's value belongs, or NULL if it is not our recorder's. */
static string_id *kernel_name(struct listed_gpu *gpu, const struct fields *extra)
{
    struct str key = bytes_of(extra, EXTRA_KEY);
    if (str_equal(key, STR(LISTED_DEVICE_KEY)))
        return &gpu->device;
    if (str_equal(key, STR(LISTED_DRIVER_KEY)))
        return &gpu->driver;
    return str_equal(key, STR(LISTED_CARD_KEY)) ? &gpu->card : NULL;
}

static uint32_t place_gpu(const struct import *import, uint32_t number, struct str message)
{
    struct listed_gpu gpu = {0};
    struct repeated extras = repeated_in(message, INFO_EXTRA);
    for (struct fields extra; next_message(&extras, &extra);) {
        string_id *name = kernel_name(&gpu, &extra);
        if (name)
            *name = text_of(&extra, EXTRA_VALUE, import);
    }
    if (gpu.device)
        gpus_add_listed(import->gpus, number, gpu);
    return gpu_by_packet_id(import->gpus, number);
}

static void describe_gpu(const struct import *import, uint32_t ugpu, struct str message)
{
    static const struct {
        unsigned field, column;
    } texts[] = {{INFO_NAME, GPU_NAME},
                 {INFO_VENDOR, GPU_VENDOR},
                 {INFO_MODEL, GPU_MODEL},
                 {INFO_ARCHITECTURE, GPU_ARCHITECTURE},
                 {INFO_PCI_BDF, GPU_PCI_BDF}};
    struct store *store = import->machine->store;
    struct table *gpus = &store->tables[TABLE_GPU];
    struct fields gpu;
    fields_read(&gpu, message);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (bytes_of(&gpu, texts[i].field).size)
            table_set(gpus, texts[i].column, ugpu, text_of(&gpu, texts[i].field, import));
    }
    struct str uuid = bytes_of(&gpu, INFO_UUID);
    if (uuid.size == UUID_BYTES) {
        char hex[2 * UUID_BYTES + 1];
        for (size_t i = 0; i < UUID_BYTES; i++)
            snprintf(hex + 2 * i, 3, "%02x", (unsigned char)uuid.data[i]);
        table_set(gpus, GPU_UUID, ugpu, store_intern(store, hex));
    }
    int64_t set = CELL_NULL;
    struct repeated extras = repeated_in(message, INFO_EXTRA);
    for (struct fields extra; next_message(&extras, &extra);) {
        if (has_bytes(&extra, EXTRA_KEY) && !kernel_name(&(struct listed_gpu){0}, &extra))
            args_add(store, &set, text_of(&extra, EXTRA_KEY, import), ARG_STRING, text_of(&extra, EXTRA_VALUE, import));
    }
    if (set != CELL_NULL)
        table_set(gpus, GPU_ARG_SET_ID, ugpu, set);
}

static void take(void *state, const struct trace_packet *packet)
{
    (void)state;
    struct gpus *gpus = packet->import->gpus;
    struct fields event;
    if (!fields_read_checked(&event, packet->payload, packet))
        return;
    if (packet->field == GPU_INFO_PACKET) {
        struct repeated listed = repeated_in(packet->payload, INFO_GPUS);
        struct str gpu;
        for (uint32_t number = 0; number < MAX_GPUS && next_bytes(&listed, &gpu); number++)
            describe_gpu(packet->import, place_gpu(packet->import, number, gpu), gpu);
    } else if (packet->field == MEMORY_TOTAL_PACKET && !packet->ts_is_lost) {
        uint32_t upid = packet_process(packet, (int32_t)int_of(&event, TOTAL_PID));
        gpu_count_memory(gpus, (uint32_t)int_of(&event, TOTAL_GPU_ID), upid, packet->ts,
                         (double)int_of(&event, TOTAL_BYTES));
    } else if (!packet->ts_is_lost) {
        gpu_count_frequency_of(gpus, gpu_by_packet_id(gpus, (uint32_t)int_of(&event, FREQUENCY_GPU_ID)), packet->ts,
                               (uint32_t)int_of(&event, FREQUENCY_KHZ));
    }
}

const struct data_source gpu_info_source = {{MEMORY_TOTAL_PACKET, GPU_INFO_PACKET, FREQUENCY_PACKET}, .take = take};
