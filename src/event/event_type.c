#include "event/event_type.h"

int event_type_find_field(const struct event_type *type, struct str name)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const struct event_field *field = &type->fields[i];
        if (str_equal(name, str_from(field->name)) ||
            (field->other_name && str_equal(name, str_from(field->other_name))))
            return (int)i;
    }
    return -1;
}
