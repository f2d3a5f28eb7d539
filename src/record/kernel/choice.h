/* The events of this kernel that are to be recorded: the wanted ones that it has, and those that the user names. */
#pragma once

#include "format/dat/layout.h"
#include "record/kernel/instance.h"
#include "record/kernel/wanted.h"
#include "record/source.h"

struct chosen_event {
    const char *system, *name;
    char *format; /* which `layout` borrows from */
    struct dat_layout layout;
    const struct event_type *type; /* its declaration, or NULL */
    unsigned id;
};

/* Fills the rest from `system` and `format`. */
void chosen_event_parse(struct chosen_event *event, const struct event_catalog *declared, unsigned long_size);

/* All zeros is empty. */
struct event_choice {
    struct wanted_events wanted;
    char *available;
    VECTOR(struct offered_event) offered;
    VECTOR(struct chosen_event) chosen;
};

/* Reads which events the kernel has. */
bool choice_read_offer(struct event_choice *choice, const struct tracing *tracing, struct error *error);

/* Fails if a name of the user's matches no event. */
bool choice_add_named(struct event_choice *choice, const struct record_settings *settings, struct error *error);

/* Fills `chosen`. */
void choice_settle(struct event_choice *choice, const struct tracing *tracing);
void choice_enable(const struct event_choice *choice, const struct tracing *tracing, const struct record_notes *notes);

/* Offers the chosen events, and the wanted ones that this kernel lacks. */
void choice_list(const struct event_choice *choice, const struct record_notes *notes);
void choice_free(struct event_choice *choice);
