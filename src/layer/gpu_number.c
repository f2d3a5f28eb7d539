#include "layer/gpu_number.h"

#include <stdio.h>

#include "base/str.h"

uint32_t find_gpu_number(const struct instance_functions *next, VkPhysicalDevice gpu, VkPhysicalDeviceType type)
{
    const char *listed = secure_getenv(LAYER_GPUS_VARIABLE);
    if (!listed)
        return 0;
    char address[48] = "";
    if (next->GetPhysicalDeviceProperties2 && offers_extension(next, gpu, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME)) {
        VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
        VkPhysicalDeviceProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &pci};
        next->GetPhysicalDeviceProperties2(gpu, &properties);
        snprintf(address, sizeof(address), "%04x:%02x:%02x.%x", pci.pciDomain, pci.pciBus, pci.pciDevice,
                 pci.pciFunction);
    }
    uint32_t count = 0, off_pci = 0, last_off_pci = 0;
    for (struct str rest = str_from(listed); rest.size; count++) {
        struct str entry = str_split(&rest, ' ');
        if (*address && str_equal(entry, str_from(address)))
            return count;
        if (str_equal(entry, STR("-"))) {
            off_pci++;
            last_off_pci = count;
        }
    }
    /* Hardware that gives no address is the only GPU that has none, or the only GPU. */
    if (*address || type == VK_PHYSICAL_DEVICE_TYPE_CPU)
        return count;
    return off_pci == 1 || count == 1 ? last_off_pci : count;
}
