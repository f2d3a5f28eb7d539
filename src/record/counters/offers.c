#include "record/counters/offers.h"

#include "record/counters/clients.h"

const char *device_title(const struct device *device)
{
    return arena_format(device->arena, "GPU %u, %s %s", device->id, device->driver, device->address);
}

/* The kinds of counter that the GPU has, or that it has not. */
static const char *name_kinds(const struct device *device, bool that_it_has)
{
    unsigned offered = device->offered;
    bool has_engines = device->has_fdinfo && !device->engines_unmeasured;
    const struct {
        const char *name;
        bool has;
    } kinds[] = {
        {"frequency", device->frequency.name != NULL},
        {"utilisation", (offered & 1U << BUSY_PERCENT) || has_engines},
        {"memory", (offered & 1U << MEMORY_BYTES) || device->has_fdinfo},
        {"power", offered & 1U << WATTS},
        {"temperature", offered & 1U << CELSIUS},
        {"engine time by process", has_engines},
        {"memory by process", device->has_fdinfo || (device->ops == &nvml_sampler && !device->lack)},
    };
    const char *list = "";
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].has == that_it_has)
            list = arena_format(device->arena, "%s%s%s", list, *list ? ", " : "", kinds[i].name);
    }
    return list;
}

static const char *explain_lack(const struct device *device)
{
    if (device->lack)
        return arena_format(device->arena, "for %s, %s", device->lack, device->remedy);
    return *device->ops->name ? "its driver does not give these" : "whatever its fdinfo gives is recorded all the same";
}

static void offer_device(const struct device *device, const struct record_notes *notes)
{
    const char *title = device_title(device), *has = name_kinds(device, true), *lacks = name_kinds(device, false);
    if (*has)
        notes->offer(notes->context, true, arena_format(device->arena, "%s: %s", title, has),
                     device->is_asleep ? "suspended now, and not sampled until something else wakes it" : device->name);
    if (*lacks)
        notes->offer(notes->context, false, arena_format(device->arena, "%s: %s", title, lacks), explain_lack(device));
}

void counters_list(const struct record_settings *settings, const struct record_notes *notes)
{
    struct devices devices = {settings->root};
    struct clients clients = {0};
    devices_open(&devices);
    clients_open(&clients, &devices);
    clients_search(&clients, record_now());
    vector_each(device, &devices.all)
        offer_device(device, notes);
    if (devices.all.count == 0)
        notes->offer(notes->context, false, "GPU counters", "found no GPU with a render node, nor kgsl's or NVIDIA's");
    if (clients.holders.refusals)
        notes->offer(notes->context, false, "other users' processes on the GPU", "run it with sudo");
    clients_close(&clients);
    devices_close(&devices);
}
