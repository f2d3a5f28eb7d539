/* Names the command, its descendants and their threads, from /proc. One that lives between two looks is missed. */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "format/proto/writer.h"

/* All zeros has seen nothing. */
struct offspring {
    struct map before, now; /* by pid, its parent if it is one of the family, or else 0; and hashes of the names */
    unsigned looks;
};

/* Names the command by its words, in case it ends before the first look. */
void offspring_put_command(pid_t pid, uid_t uid, const char *const *command, int64_t ts, struct proto_writer *to);

/* Adds a packet for each process that is new since the last look, or has a new name or thread. */
void offspring_put_news(struct offspring *offspring, pid_t command, struct proto_writer *to);
void offspring_free(struct offspring *offspring);
