#include "record/kernel/choice.h"

#include <errno.h>
#include <fnmatch.h>
#include <tracefs.h>

#include "format/dat/plan.h"

struct offered_event {
    const char *system, *name;
    bool is_named; /* by the user */
};

/* Writes to trace_marker. It is always on, and is not among the available events. */
static const struct offered_event marker = {"ftrace", "print", true};

bool choice_read_offer(struct event_choice *choice, const struct tracing *tracing, struct error *error)
{
    choice->available = tracefs_instance_file_read(tracing->top, "available_events", NULL);
    if (!choice->available)
        return error_set(error, "cannot read tracefs's available_events (%s); is the kernel locked down?",
                         strerror(errno));
    vector_push(&choice->offered, marker);
    for (char *rest = choice->available, *name; (name = strsep(&rest, "\n"));) {
        const char *system = strsep(&name, ":");
        if (name)
            vector_push(&choice->offered, {system, name});
    }
    wanted_events_find(&choice->wanted);
    return true;
}

static bool mark_matches(struct event_choice *choice, const char *pattern)
{
    char *first = memory_copy_text(str_from(pattern)), *second = first;
    strsep(&second, ":/");
    bool has_match = false;
    vector_each(event, &choice->offered) {
        bool is_in_system = fnmatch(first, event->system, 0) == 0;
        bool matches = second ? is_in_system && fnmatch(second, event->name, 0) == 0
                              : is_in_system || fnmatch(first, event->name, 0) == 0;
        event->is_named |= matches;
        has_match |= matches;
    }
    free(first);
    return has_match;
}

bool choice_add_named(struct event_choice *choice, const struct record_settings *settings, struct error *error)
{
    for (size_t i = 0; i < settings->event_count; i++) {
        if (!mark_matches(choice, settings->events[i]))
            return error_set(error,
                             "this kernel has no event \"%s\"; /sys/kernel/tracing/available_events lists its own",
                             settings->events[i]);
    }
    return true;
}

static bool is_same(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static bool is_wanted_name(const struct event_choice *choice, const char *name)
{
    vector_each(type, &choice->wanted.by_default) {
        if (is_same((*type)->name, name))
            return true;
    }
    return false;
}

static bool stands_for(const struct chosen_event *event, const struct event_type *type)
{
    return event->type == type || (is_same(event->system, type->system) && is_same(event->name, type->name));
}

static bool is_wanted(const struct event_choice *choice, const struct chosen_event *event)
{
    vector_each(type, &choice->wanted.by_default) {
        if (stands_for(event, *type))
            return true;
    }
    return false;
}

static void free_event(struct chosen_event *event)
{
    free(event->format);
    vector_free(&event->layout.fields);
}

void chosen_event_parse(struct chosen_event *event, const struct event_catalog *declared, unsigned long_size)
{
    struct dat_format_file file = {str_from(event->system), str_from(event->format)};
    dat_layout_parse(&event->layout, file, long_size);
    event->id = (uint16_t)dat_number_after(file.text, STR("\nID: "));
    uint16_t number = dat_find_type(declared, file.system, &event->layout);
    event->type = number == EVENT_UNDECLARED ? NULL : declared->types[number];
}

void choice_settle(struct event_choice *choice, const struct tracing *tracing)
{
    vector_each(offered, &choice->offered) {
        if (!offered->is_named && !is_wanted_name(choice, offered->name))
            continue;
        struct chosen_event event = {offered->system, offered->name};
        event.format = tracefs_event_file_read(tracing->top, event.system, event.name, "format", NULL);
        if (event.format)
            chosen_event_parse(&event, &choice->wanted.declared, tracing->long_size);
        if (event.format && (offered->is_named || is_wanted(choice, &event)))
            vector_push(&choice->chosen, event);
        else
            free_event(&event);
    }
}

void choice_enable(const struct event_choice *choice, const struct tracing *tracing, const struct record_notes *notes)
{
    vector_each(event, &choice->chosen) {
        if (!is_same(event->system, marker.system) &&
            tracefs_event_file_write(tracing->instance, event->system, event->name, "enable", "1") < 0)
            notes_warn(notes, "the kernel refuses to trace %s:%s", event->system, event->name);
    }
}

/* Adds to a list such as "kernel sched: a, b". */
static void add_item(char **list, const char *title, const char *item)
{
    char *longer = *list ? memory_format("%s, %s", *list, item) : memory_format("kernel %s: %s", title, item);
    free(*list);
    *list = longer;
}

static void offer(const struct record_notes *notes, bool is_available, char *list, const char *detail)
{
    if (list)
        notes->offer(notes->context, is_available, list, detail);
    free(list);
}

static bool has_event_for(const struct event_choice *choice, const struct event_type *type)
{
    vector_each(event, &choice->chosen) {
        if (stands_for(event, type))
            return true;
    }
    return false;
}

/* False if the kernel has none of the system's events. */
static bool list_system(const struct event_choice *choice, const char *system, const struct record_notes *notes)
{
    char *present = NULL, *missing = NULL;
    vector_each(type, &choice->wanted.by_default) {
        if (is_same((*type)->system, system))
            add_item(has_event_for(choice, *type) ? &present : &missing, system, (*type)->name);
    }
    if (!present) {
        free(missing);
        return false;
    }
    offer(notes, true, present, "");
    offer(notes, false, missing,
          is_same(system, "i915") ? "other kernel versions have them, some with CONFIG_DRM_I915_LOW_LEVEL_TRACEPOINTS"
                                  : "other kernel versions or Android's have them");
    return true;
}

void choice_list(const struct event_choice *choice, const struct record_notes *notes)
{
    char *absent = NULL;
    const struct event_type *const *types = choice->wanted.by_default.items;
    for (size_t i = 0; i < choice->wanted.by_default.count; i++) {
        size_t first = 0;
        while (!is_same(types[first]->system, types[i]->system))
            first++;
        if (first == i && !list_system(choice, types[i]->system, notes))
            add_item(&absent, "event systems", types[i]->system);
    }
    offer(notes, false, absent, "their drivers are not loaded, or belong to other kernels");
}

void choice_free(struct event_choice *choice)
{
    vector_each(event, &choice->chosen)
        free_event(event);
    vector_free(&choice->chosen);
    vector_free(&choice->offered);
    free(choice->available);
    wanted_events_free(&choice->wanted);
}
