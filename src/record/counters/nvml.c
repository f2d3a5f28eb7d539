/* NVIDIA's own driver, through its management library. Any call wakes the GPU, so none is made while it sleeps. */
#include <unistd.h>

#include "record/counters/device.h"
#include "record/counters/nvml_library.h"

#define PROCESS_PERIOD_NS (NS_PER_SECOND / 2)

enum { MEMORY_CLOCK, BUSY, MEMORY_BUSY, MEMORY_USED, POWER, TEMPERATURE, FIGURE_COUNT };

static const struct series figures[FIGURE_COUNT] = {
    {"Memory frequency", "The memory's clock.", CLOCK_MHZ},
    {"Busy", "The share of the driver's last period, of up to a second, in which work ran.", BUSY_PERCENT},
    {"Memory busy", "The share of the driver's last period in which memory was read or written.", BUSY_PERCENT},
    {"VRAM used", "Video memory in use, with what the driver reserves.", MEMORY_BYTES},
    {"Power", "Power drawn by the board. Newer GPUs average it over a second.", WATTS},
    {"Temperature", "The die's temperature.", CELSIUS},
};

struct user {
    unsigned pid;
    uint64_t track;
    struct series series;
    double bytes;
    bool is_listed;
};

struct nvidia {
    struct nvml nvml;
    void *gpu; /* NULL until it is first seen awake */
    struct series series[FIGURE_COUNT];
    VECTOR(struct nvml_process) listed;
    VECTOR(struct user) users;
    const char *user_series_name;
    int64_t users_ts;
};

/* In a container, sysfs may hide a GPU whose device node is there. */
static void ask_for_gpus(struct devices *devices)
{
    struct nvml nvml = {0};
    unsigned count = 0;
    nvml.is_started = nvml_load(&nvml) && nvml.init() == 0;
    if (nvml.is_started && nvml.count(&count) != 0)
        count = 0;
    for (unsigned i = 0; i < count; i++) {
        void *gpu;
        struct nvml_pci pci;
        if (nvml.by_index(i, &gpu) == 0 && nvml.pci(gpu, &pci) == 0)
            devices_add(devices, "", arena_format(&devices->arena, "%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device),
                        "nvidia");
    }
    nvml_unload(&nvml);
}

static void find(struct devices *devices)
{
    const char *bound = arena_format(&devices->arena, "%s/sys/bus/pci/drivers/nvidia", devices->root);
    const char **paths = paths_matching(&devices->arena, bound, "*:*");
    for (const char **path = paths; *path; path++)
        devices_add(devices, *path, last_part(*path), "nvidia");
    if (!*paths && access(arena_format(&devices->arena, "%s/dev/nvidiactl", devices->root), F_OK) == 0)
        ask_for_gpus(devices);
}

static void give_up(struct device *device, const char *remedy)
{
    device->offered = 0;
    device->frequency.name = NULL;
    device->lack = "NVML's counters";
    device->remedy = remedy;
}

static void attach(struct device *device, struct nvidia *self)
{
    int status = self->nvml.init();
    self->nvml.is_started = status == 0;
    if (status == 0)
        status = self->nvml.by_address(device->address, &self->gpu);
    char name[96];
    if (status != 0) {
        self->gpu = NULL;
        give_up(device, arena_format(device->arena, "NVML says: %s", self->nvml.error_text(status)));
    } else if (self->nvml.name(self->gpu, name, sizeof(name)) == 0) {
        device->name = arena_format(device->arena, "%.*s", (int)sizeof(name), name);
    }
}

static void read_figures(const struct nvidia *self, double *values)
{
    const struct nvml *nvml = &self->nvml;
    struct nvml_utilization percent;
    struct nvml_memory memory;
    unsigned number;
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        values[i] = NAN;
    if (nvml->clock(self->gpu, NVML_CLOCK_MEMORY, &number) == 0)
        values[MEMORY_CLOCK] = number;
    if (nvml->utilization(self->gpu, &percent) == 0) {
        values[BUSY] = percent.gpu;
        values[MEMORY_BUSY] = percent.memory;
    }
    if (nvml->memory(self->gpu, &memory) == 0)
        values[MEMORY_USED] = (double)memory.used;
    if (nvml->power(self->gpu, &number) == 0)
        values[POWER] = number / 1e3;
    if (nvml->temperature && nvml->temperature(self->gpu, NVML_TEMPERATURE_GPU, &number) == 0)
        values[TEMPERATURE] = number;
}

static void open_device(struct device *device)
{
    struct nvidia *self = device->state = NEW(struct nvidia);
    memcpy(self->series, figures, sizeof(figures));
    self->user_series_name = arena_format(device->arena, "GPU %u vram memory", device->id);
    if (!nvml_load(&self->nvml)) {
        give_up(device, "install " NVML_LIBRARY ", which comes with NVIDIA's driver");
        return;
    }
    device->frequency.name = "Frequency";
    device_check_sleep(device);
    double values[FIGURE_COUNT] = {0};
    if (!device->is_asleep)
        attach(device, self);
    if (self->gpu)
        read_figures(self, values);
    for (size_t i = 0; i < FIGURE_COUNT && !device->lack; i++)
        device->offered |= isnan(values[i]) ? 0 : 1U << figures[i].quantity;
}

static struct user *get_user(struct nvidia *self, struct series_writer *writer, unsigned pid)
{
    vector_each(user, &self->users) {
        if (user->pid == pid)
            return user;
    }
    vector_push(&self->users, {pid,
                               series_declare_process(writer, (int32_t)pid),
                               {self->user_series_name, "Video memory that the process uses.", MEMORY_BYTES}});
    return vector_last(&self->users);
}

/* A process that both draws and computes is in both lists, with the same memory. */
static bool list_users(struct nvidia *self, struct series_writer *writer, process_lister *list)
{
    enum { SPARE = 16 };
    if (!list)
        return false;
    vector_reserve(&self->listed, SPARE);
    unsigned count = (unsigned)self->listed.capacity;
    int status = list(self->gpu, &count, self->listed.items);
    if (status == NVML_INSUFFICIENT_SIZE) {
        vector_reserve(&self->listed, (size_t)count + SPARE);
        count = (unsigned)self->listed.capacity;
        status = list(self->gpu, &count, self->listed.items);
    }
    for (unsigned i = 0; status == 0 && i < count; i++) {
        const struct nvml_process *process = &self->listed.items[i];
        struct user *user = get_user(self, writer, process->pid);
        user->is_listed = true;
        user->bytes = process->used_bytes == ~0ULL ? NAN : (double)process->used_bytes;
    }
    return status == 0;
}

static void sample_users(struct nvidia *self, const struct round *round)
{
    self->users_ts = round->ts;
    bool is_whole = list_users(self, round->writer, self->nvml.graphics_processes);
    is_whole &= list_users(self, round->writer, self->nvml.compute_processes);
    for (size_t i = self->users.count; i-- > 0;) {
        struct user *user = &self->users.items[i];
        double absent = is_whole && user->series.id ? 0 : NAN;
        series_put_process(round->writer, user->track, &user->series, round->ts,
                           user->is_listed ? user->bytes : absent);
        if (!user->is_listed && is_whole)
            *user = self->users.items[--self->users.count];
        else
            user->is_listed = false;
    }
}

static void sample(struct device *device, const struct round *round)
{
    struct nvidia *self = device->state;
    if (!self->gpu && !device->lack && !device->is_asleep)
        attach(device, self);
    if (!self->gpu)
        return;
    if (device->is_asleep) {
        for (size_t i = 0; i < FIGURE_COUNT; i++)
            series_put_gpu(round->writer, device->id, &self->series[i], round->ts, NAN);
        return;
    }
    unsigned mhz;
    if (self->nvml.clock(self->gpu, NVML_CLOCK_GRAPHICS, &mhz) == 0)
        series_put_frequency(round->writer, device->id, &device->frequency, round->ts, mhz);
    else
        device->failed_reads++;
    if (!round->is_full)
        return;
    double values[FIGURE_COUNT];
    read_figures(self, values);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        series_put_gpu(round->writer, device->id, &self->series[i], round->ts, values[i]);
    if (round->ts - self->users_ts >= PROCESS_PERIOD_NS)
        sample_users(self, round);
}

static void close_device(struct device *device)
{
    struct nvidia *self = device->state;
    if (!self)
        return;
    nvml_unload(&self->nvml);
    vector_free(&self->listed);
    vector_free(&self->users);
    free(self);
}

const struct device_driver nvml_sampler = {"nvidia", "NVIDIA", find, open_device, sample, close_device};
