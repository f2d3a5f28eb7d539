/* Finds the members of a zip file by its central directory, so that each can be inflated while it is being loaded. */
#pragma once

#include "load/unpack_archive.h"

/*
 * False unless the directory is sound, and lists a modest number of members that are all stored or deflated, and not
 * encrypted. Members that it has added by then are the caller's to drop.
 */
bool zip_directory_read(struct input *input, archive_members *members, byte_buffer *scratch);
