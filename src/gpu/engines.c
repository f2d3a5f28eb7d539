/* GPUs and their engines. */

#include "gpu/gpus.h"

#include <math.h>

static struct table *gpu_table(const struct gpus *gpus)
{
    return &gpus->machine->store->tables[TABLE_GPU];
}

uint32_t gpu_add_row(struct gpus *gpus, int64_t number)
{
    struct row row = table_append(gpu_table(gpus));
    row_set(row, GPU_GPU, number);
    row_set(row, GPU_MACHINE_ID, gpus->machine->id);
    vector_push(&gpus->ugpus, row.id);
    return row.id;
}

uint32_t gpu_by_number(struct gpus *gpus, int64_t number)
{
    uint32_t ugpu = map_get(&gpus->ugpu_by_number, (uint64_t)number, 0);
    if (ugpu == MAP_MISSING) {
        ugpu = gpu_add_row(gpus, number);
        map_put(&gpus->ugpu_by_number, (uint64_t)number, 0, ugpu);
    }
    return ugpu;
}

uint32_t gpu_add_device(struct gpus *gpus)
{
    return gpu_by_number(gpus, gpus->device_count++);
}

uint32_t gpu_add_unnumbered(struct gpus *gpus)
{
    while (map_get(&gpus->ugpu_by_number, gpus->device_count, 0) != MAP_MISSING)
        gpus->device_count++;
    return gpu_add_device(gpus);
}

/* As in "0000:03:00.0". */
static bool is_pci_address(struct str name)
{
    const char *end = name.data + name.size;
    return name.size >= 12 && end[-2] == '.' && end[-5] == ':' && end[-8] == ':';
}

uint32_t gpu_by_device(struct gpus *gpus, string_id device)
{
    uint32_t ugpu = map_get(&gpus->ugpu_by_device, device, 0);
    if (ugpu != MAP_MISSING)
        return ugpu;
    ugpu = gpu_add_device(gpus);
    map_put(&gpus->ugpu_by_device, device, 0, ugpu);
    table_set(gpu_table(gpus), GPU_NAME, ugpu, device);
    if (is_pci_address(store_text(gpus->machine->store, device)))
        table_set(gpu_table(gpus), GPU_PCI_BDF, ugpu, device);
    return ugpu;
}

int64_t gpu_number_of(const struct gpus *gpus, uint32_t ugpu)
{
    return table_get(gpu_table(gpus), GPU_GPU, ugpu);
}

string_id gpu_driver_name(const struct gpus *gpus, uint32_t ugpu)
{
    return cell_string(table_get(gpu_table(gpus), GPU_DRIVER, ugpu));
}

void gpu_set_driver_name(struct gpus *gpus, uint32_t ugpu, string_id driver)
{
    if (gpu_driver_name(gpus, ugpu) != driver)
        table_set(gpu_table(gpus), GPU_DRIVER, ugpu, driver);
}

void gpu_add_clock_fit(struct gpus *gpus, uint32_t ugpu, int64_t pieces, int64_t samples, int64_t error_ns,
                       double rate_error_ppm)
{
    struct row row = table_append(&gpus->machine->store->tables[TABLE_GPU_CLOCK_FIT]);
    row_set(row, FIT_UGPU, ugpu);
    row_set(row, FIT_PIECES, pieces);
    row_set(row, FIT_SAMPLES, samples);
    row_set(row, FIT_ERROR_NS, error_ns);
    row_set(row, FIT_RATE_ERROR_PPM, isnan(rate_error_ppm) ? CELL_NULL : cell_from_real(rate_error_ppm));
}

uint32_t gpu_engine_get(struct gpus *gpus, const struct gpu_engine *engine)
{
    uint64_t place = (uint64_t)engine->ugpu << 32 | engine->instance;
    uint32_t index = map_get(&gpus->engine_by_name, place, engine->name);
    if (index == MAP_MISSING) {
        index = (uint32_t)gpus->engines.count;
        vector_push(&gpus->engines, *engine);
        map_put(&gpus->engine_by_name, place, engine->name, index);
    }
    return index;
}
