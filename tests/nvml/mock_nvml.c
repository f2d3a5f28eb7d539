/*
 * Stands in for libnvidia-ml.so.1, with one GPU at 0000:01:00.0. Its graphics clock is the number in the file that
 * MOCK_NVML_CLOCK names, which it reads as it starts too. MOCK_NVML_BROKEN makes it fail to start.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, DRIVER_NOT_LOADED = 9, UNKNOWN = 999 };
enum { PROCESS_COUNT = 40, FIRST_PID = 500 };

struct process {
    unsigned pid;
    unsigned long long bytes;
};

#define EXPORTED(declaration)                                                                                          \
    declaration;                                                                                                       \
    declaration

static int read_clock(unsigned *mhz)
{
    const char *path = getenv("MOCK_NVML_CLOCK");
    FILE *file = path ? fopen(path, "r") : NULL;
    if (!file)
        return UNKNOWN;
    char line[32];
    *mhz = fgets(line, sizeof(line), file) ? (unsigned)strtoul(line, NULL, 10) : 0;
    fclose(file);
    return SUCCESS;
}

EXPORTED(int nvmlInit_v2(void))
{
    unsigned mhz;
    return getenv("MOCK_NVML_BROKEN") ? DRIVER_NOT_LOADED : read_clock(&mhz);
}

EXPORTED(int nvmlShutdown(void))
{
    return SUCCESS;
}

EXPORTED(const char *nvmlErrorString(int status))
{
    return status == DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

EXPORTED(int nvmlDeviceGetCount_v2(unsigned *count))
{
    *count = 1;
    return SUCCESS;
}

EXPORTED(int nvmlDeviceGetHandleByIndex_v2(unsigned index, const void **gpu))
{
    *gpu = "gpu";
    return index == 0 ? SUCCESS : NOT_FOUND;
}

EXPORTED(int nvmlDeviceGetHandleByPciBusId_v2(const char *address, const void **gpu))
{
    return nvmlDeviceGetHandleByIndex_v2(strcmp(address, "0000:01:00.0") != 0, gpu);
}

/* 16 bytes of text; the domain, bus, device and two ids; and 32 bytes of text. */
EXPORTED(int nvmlDeviceGetPciInfo_v3(void *gpu, unsigned *words))
{
    (void)gpu;
    memset(words, 0, 68);
    words[5] = 1;
    return SUCCESS;
}

EXPORTED(int nvmlDeviceGetName(void *gpu, char *name, unsigned size))
{
    (void)gpu;
    snprintf(name, size, "Mock GPU");
    return SUCCESS;
}

EXPORTED(int nvmlDeviceGetClockInfo(void *gpu, int which, unsigned *mhz))
{
    (void)gpu;
    *mhz = which == 2 ? 7000 : 1;
    return which == 0 ? read_clock(mhz) : SUCCESS;
}

EXPORTED(int nvmlDeviceGetUtilizationRates(void *gpu, unsigned *gpu_and_memory))
{
    (void)gpu;
    gpu_and_memory[0] = 81;
    gpu_and_memory[1] = 27;
    return SUCCESS;
}

EXPORTED(int nvmlDeviceGetMemoryInfo(void *gpu, unsigned long long *total_free_used))
{
    (void)gpu;
    total_free_used[0] = 8ULL << 30;
    total_free_used[1] = 3ULL << 30;
    total_free_used[2] = 5ULL << 30;
    return SUCCESS;
}

EXPORTED(int nvmlDeviceGetPowerUsage(void *gpu, unsigned *milliwatts))
{
    (void)gpu;
    *milliwatts = 123500;
    return SUCCESS;
}

EXPORTED(int nvmlDeviceGetTemperature(void *gpu, int which, unsigned *celsius))
{
    (void)gpu, (void)which;
    *celsius = 0;
    return NOT_SUPPORTED;
}

/* Each uses its pid's number of KiB, but the second's memory is unknown. */
static int list(unsigned wanted, unsigned *count, struct process *processes)
{
    unsigned room = *count;
    *count = wanted;
    if (room < wanted)
        return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < wanted; i++)
        processes[i] = (struct process){FIRST_PID + i, i == 1 ? ~0ULL : (FIRST_PID + i) * 1024ULL};
    return SUCCESS;
}

EXPORTED(int nvmlDeviceGetGraphicsRunningProcesses(void *gpu, unsigned *count, struct process *processes))
{
    (void)gpu;
    return list(1, count, processes);
}

EXPORTED(int nvmlDeviceGetComputeRunningProcesses(void *gpu, unsigned *count, struct process *processes))
{
    (void)gpu;
    return list(PROCESS_COUNT, count, processes);
}

/* As in driver 535.54, whose records here have 32 bytes, where others' have 24. */
EXPORTED(int nvmlDeviceGetComputeRunningProcesses_v3(void *gpu, unsigned *count, struct process (*records)[2]))
{
    (void)gpu;
    struct process processes[PROCESS_COUNT];
    int status = list(PROCESS_COUNT, count, processes);
    for (unsigned i = 0; status == SUCCESS && i < PROCESS_COUNT; i++) {
        records[i][0] = processes[i];
        records[i][1] = (struct process){~0U};
    }
    return status;
}
