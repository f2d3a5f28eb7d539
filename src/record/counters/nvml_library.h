/* Loads NVIDIA's management library, and declares the part of it that we call. */
#pragma once

#include <stdbool.h>

#define NVML_LIBRARY "libnvidia-ml.so.1"

/* As nvml.h declares them. Every function returns 0 for success. */
enum { NVML_INSUFFICIENT_SIZE = 7, NVML_CLOCK_GRAPHICS = 0, NVML_CLOCK_MEMORY = 2, NVML_TEMPERATURE_GPU = 0 };

struct nvml_utilization {
    unsigned gpu, memory;
};

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_pci {
    char short_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

/* nvmlProcessInfo_v1_t */
struct nvml_process {
    unsigned pid;
    unsigned long long used_bytes; /* all ones if unknown */
};

typedef int process_lister(void *gpu, unsigned *count, struct nvml_process *processes);

/* An old library leaves some of these NULL. */
struct nvml {
    void *library;
    bool is_started;
    int (*init)(void), (*shutdown)(void);
    const char *(*error_text)(int status);
    int (*count)(unsigned *count);
    int (*by_index)(unsigned index, void **gpu);
    int (*by_address)(const char *address, void **gpu);
    int (*pci)(void *gpu, struct nvml_pci *pci);
    int (*name)(void *gpu, char *name, unsigned size);
    int (*clock)(void *gpu, int which, unsigned *mhz);
    int (*utilization)(void *gpu, struct nvml_utilization *percent);
    int (*memory)(void *gpu, struct nvml_memory *bytes);
    int (*power)(void *gpu, unsigned *milliwatts);
    int (*temperature)(void *gpu, int which, unsigned *celsius);
    process_lister *graphics_processes, *compute_processes;
};

/* False if the library, or a function that every version has, is missing. Unload it either way. */
bool nvml_load(struct nvml *nvml);
void nvml_unload(struct nvml *nvml);
