/* Lets SQLite build a database in a file that is open already, and may have no name. It must keep no journal. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

/* Start with all zeros. */
struct fd_vfs {
    sqlite3_vfs base;
    char name[48]; /* for a URI's `vfs=` */
    int fd;
    int failure; /* the errno of a read or write that failed, or 0 */
};

/* Unregister `base` after the database is closed. */
bool fd_vfs_register(struct fd_vfs *vfs, int fd);
