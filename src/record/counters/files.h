/* Reads the small files of sysfs and proc. What is missing or unreadable is no error, and comes back empty. */
#pragma once

#include "base/memory.h"

/* Formats a path or a name, which lasts as long as the arena. */
PRINTF_LIKE(2) const char *arena_format(struct arena *arena, const char *format, ...);

/* The paths of the folder's entries that match a shell pattern, with "card2" before "card10", and then NULL. */
const char **paths_matching(struct arena *arena, const char *folder, const char *pattern);

const char *last_part(const char *path);

/* The last part of where the path leads, or "". */
const char *link_name(struct arena *arena, const char *folder, const char *name);

/* The file's first line, or "". */
const char *first_line(struct arena *arena, const char *folder, const char *name);

/* The kernel makes a file's text afresh for each read at offset 0, so files stay open. */
struct str read_afresh(int fd, char *buffer, size_t size);
struct str read_once(const char *path, char *buffer, size_t size);

/* Takes the first word off the text. */
struct str next_word(struct str *text);
