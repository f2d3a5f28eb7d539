#include "record/source.h"

#include <stdarg.h>
#include <stdio.h>

void notes_warn(const struct record_notes *notes, const char *format, ...)
{
    char message[2 * sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    notes->warn(notes->context, message);
}
