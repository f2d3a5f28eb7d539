#include "record/counters/nvml_library.h"

#include <dlfcn.h>

#define LOAD(nvml, member, symbol) ((nvml)->member = (__typeof__((nvml)->member))dlsym((nvml)->library, symbol))

bool nvml_load(struct nvml *nvml)
{
    /* It may leave threads behind, so it is never unmapped. */
    nvml->library = dlopen(NVML_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!nvml->library)
        return false;
    /* Not the _v3 forms: early 535 drivers fill those with longer records than the drivers before and after. */
    LOAD(nvml, graphics_processes, "nvmlDeviceGetGraphicsRunningProcesses");
    LOAD(nvml, compute_processes, "nvmlDeviceGetComputeRunningProcesses");
    LOAD(nvml, temperature, "nvmlDeviceGetTemperature");
    return LOAD(nvml, init, "nvmlInit_v2") && LOAD(nvml, shutdown, "nvmlShutdown") &&
           LOAD(nvml, error_text, "nvmlErrorString") && LOAD(nvml, count, "nvmlDeviceGetCount_v2") &&
           LOAD(nvml, by_index, "nvmlDeviceGetHandleByIndex_v2") &&
           LOAD(nvml, by_address, "nvmlDeviceGetHandleByPciBusId_v2") && LOAD(nvml, pci, "nvmlDeviceGetPciInfo_v3") &&
           LOAD(nvml, name, "nvmlDeviceGetName") && LOAD(nvml, clock, "nvmlDeviceGetClockInfo") &&
           LOAD(nvml, utilization, "nvmlDeviceGetUtilizationRates") && LOAD(nvml, memory, "nvmlDeviceGetMemoryInfo") &&
           LOAD(nvml, power, "nvmlDeviceGetPowerUsage");
}

void nvml_unload(struct nvml *nvml)
{
    if (nvml->is_started)
        nvml->shutdown();
    if (nvml->library)
        dlclose(nvml->library);
}
