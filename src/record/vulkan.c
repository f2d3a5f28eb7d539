/* Vulkan programs as a source: switches the layer on for the command, and says what it could not measure. */
#include <inttypes.h>
#include <unistd.h>

#include "record/install_paths.h"
#include "record/vulkan_listener.h"

#define OFFER "Vulkan: command buffers, render passes, dispatches, labels, submits and presents"
#define NO_LAYER                                                                                                       \
    LAYER_MANIFEST " is neither beside the program nor installed; build with Vulkan's headers (libvulkan-dev)"

struct vulkan {
    const struct record_notes *notes;
    char *manifest;
    struct vulkan_listener *listener;
    struct error failure; /* why programs cannot be recorded, or empty */
};

/* In a build folder, in a moved installation, and where it was installed. NULL if there is none. */
static char *find_manifest(void)
{
    char *program = realpath("/proc/self/exe", NULL), *found = NULL;
    const char *folder = program ? program : "";
    if (program)
        *strrchr(program, '/') = '\0';
    char *places[] = {memory_format("%s/" LAYER_MANIFEST, folder),
                      memory_format("%s/../share/vulkan/explicit_layer.d/" LAYER_MANIFEST, folder),
                      memory_format(FENCELINE_DATADIR "/vulkan/explicit_layer.d/" LAYER_MANIFEST)};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (!found)
            found = realpath(places[i], NULL);
        free(places[i]);
    }
    free(program);
    return found;
}

static bool is_usable(const char *manifest, struct error *error)
{
    if (!manifest)
        return error_set(error, NO_LAYER);
    if (strchr(manifest, ':'))
        return error_set(error, "Vulkan's loader cannot be given %s, as the path has a colon; move it", manifest);
    return true;
}

static void list(const struct record_settings *settings, const struct record_notes *notes)
{
    (void)settings;
    struct error error;
    char *manifest = find_manifest();
    bool is_available = is_usable(manifest, &error);
    notes->offer(notes->context, is_available, OFFER, is_available ? manifest : error.message);
    free(manifest);
}

static bool start(void *state, const struct record_settings *settings, struct sink *sink,
                  const struct record_notes *notes, struct error *error)
{
    (void)error;
    struct vulkan *vulkan = state;
    vulkan->notes = notes;
    vulkan->manifest = find_manifest();
    if (is_usable(vulkan->manifest, &vulkan->failure))
        vulkan_listener_start(&vulkan->listener, settings, sink, &vulkan->failure);
    return true;
}

static void put_first(environment_list *environment, const char *name, const char *ours)
{
    const char *theirs = getenv(name);
    bool has_theirs = theirs && *theirs;
    vector_push(environment, memory_format("%s=%s%s%s", name, ours, has_theirs ? ":" : "", has_theirs ? theirs : ""));
}

/*
 * The first layer is the nearest to the application, so the user's layers see the commands that ours adds. Some loaders
 * go by the order of the names, and others by that of the manifests.
 */
static void prepare_command(void *state, environment_list *environment)
{
    struct vulkan *vulkan = state;
    if (*vulkan->failure.message) {
        notes_warn(vulkan->notes, "Vulkan calls are not recorded: %s", vulkan->failure.message);
        return;
    }
    vector_push(environment, memory_format(LAYER_SOCKET_VARIABLE "=%s", vulkan_listener_path(vulkan->listener)));
    put_first(environment, "VK_INSTANCE_LAYERS", LAYER_NAME);

    /* VK_LAYER_PATH hides the system's layers, and where it is set the loader ignores the other. */
    put_first(environment, getenv("VK_LAYER_PATH") ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH", vulkan->manifest);
}

static void warn_of_losses(const struct vulkan *vulkan, const struct vulkan_totals *totals)
{
    const struct layer_counts *counts = &totals->counts;
    const struct {
        uint64_t count;
        const char *what, *why;
    } losses[] = {
        {counts->unsupported, "command buffers not measured",
         "their queue cannot be timed, or they are protected or for a device group"},
        {counts->no_room, "command buffers not measured", "the layer ran out of room for results"},
        {counts->unfinished, "command buffers not measured", "they had not finished at the end"},
        {counts->unreliable, "command buffers not measured",
         "their submit had one that was due on two queues at once, or the GPU's clock jumped"},
        {counts->stages_skipped, "passes, dispatches or labels not measured",
         "Vulkan allows no timestamp there, or their command buffer has too many"},
        {counts->calls_dropped, "calls missing from the trace", "the layer could not keep up"},
        {counts->uncalibrated, "devices without calibrated timestamps",
         "their durations are exact, but their start times are estimates"},
        {totals->damaged, "damaged messages from the layer", "they were left out"},
        {totals->impatient, "devices closed while the recorder was held up", "their last work is missing"},
        {totals->silent, "devices whose program did not answer at the end", "their last work may be missing"},
    };
    for (size_t i = 0; i < COUNT_OF(losses); i++) {
        if (losses[i].count)
            notes_warn(vulkan->notes, "Vulkan %s: %" PRIu64 " (%s)", losses[i].what, losses[i].count, losses[i].why);
    }
    if (*totals->failure.message)
        notes_warn(vulkan->notes, "the recording of Vulkan calls ended early: %s", totals->failure.message);
}

static void stop(void *state)
{
    struct vulkan *vulkan = state;
    struct vulkan_totals totals;
    vulkan_listener_finish(vulkan->listener, &totals);
    free(vulkan->manifest);
    warn_of_losses(vulkan, &totals);

    const struct layer_counts *counts = &totals.counts;
    if (getenv(LAYER_PROFILE_VARIABLE) && counts->submits)
        notes_warn(vulkan->notes,
                   "the Vulkan layer took %.2f µs a submit in the program's threads, and %.2f µs in its own",
                   (double)counts->application_ns / 1e3 / (double)counts->submits,
                   (double)counts->collector_ns / 1e3 / (double)counts->submits);
}

const struct record_source vulkan_source = {
    .list = list,
    .size = sizeof(struct vulkan),
    .start = start,
    .prepare_command = prepare_command,
    .stop = stop,
};
