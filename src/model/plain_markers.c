#include "model/plain_markers.h"

#include "event/frame_names.h"
#include "event/own_events.h"

void plain_markers_add(struct machine *machine, const struct kernel_event *event, struct str text)
{
    if (event->name == STRING_NONE)
        return;
    while (text.size && (unsigned char)text.data[text.size - 1] <= ' ')
        text.size--;
    struct row row = table_append(&machine->store->tables[TABLE_PLAIN_MARKER]);
    row_set(row, PLAIN_MARKER_EVENT_ID, machine->event_threads->row_count - 1);
    enum slice_role role = role_of_name(text);
    if (role == ROLE_FRAME || role == ROLE_PRESENT)
        row_set(row, PLAIN_MARKER_FRAME_NAME, string_cache_intern(machine->names, known_name(text)));
}

static const struct event_field exported_fields[] = {{"buf", FIELD_TEXT}};
static const struct event_type exported_print = {"fenceline", EXPORTED_PRINT_EVENT, 0, EVENT_FIELDS(exported_fields),
                                                 EVENT_PATTERNS("{buf}")};

static void on_exported_print(void *machine, const struct kernel_event *event)
{
    struct str text = event_text(event, 0);
    if (trim_is_plain_marker(&text))
        plain_markers_add(machine, event, text);
}

void plain_markers_subscribe(struct machine *machine)
{
    machine_subscribe(machine, &(struct subscription){&exported_print, on_exported_print}, 1, machine);
}
