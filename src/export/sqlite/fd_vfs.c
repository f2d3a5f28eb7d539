#include "export/sqlite/fd_vfs.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/compiler.h"

struct fd_file {
    sqlite3_file base;
    struct fd_vfs *vfs;
};

static int fd_of(const sqlite3_file *file)
{
    return ((const struct fd_file *)file)->vfs->fd;
}

static int fail(sqlite3_file *file)
{
    ((struct fd_file *)file)->vfs->failure = errno;
    return SQLITE_IOERR;
}

static int file_read(sqlite3_file *file, void *into, int size, sqlite3_int64 offset)
{
    ssize_t got = TEMP_FAILURE_RETRY(pread(fd_of(file), into, (size_t)size, offset));
    if (got < 0)
        return fail(file);
    memset((char *)into + got, 0, (size_t)(size - got));
    return got == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int file_write(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    for (ssize_t done = 0; done < size;) {
        ssize_t written = pwrite(fd_of(file), (const char *)bytes + done, (size_t)(size - done), offset + done);
        if (written < 0 && errno != EINTR)
            return fail(file);
        done += max_i64(written, 0);
    }
    return SQLITE_OK;
}

static int file_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    return ftruncate(fd_of(file), size) == 0 ? SQLITE_OK : fail(file);
}

static int file_size(sqlite3_file *file, sqlite3_int64 *size)
{
    struct stat status;
    if (fstat(fd_of(file), &status) != 0)
        return fail(file);
    *size = status.st_size;
    return SQLITE_OK;
}

/* Nobody else can see the file, and its owner syncs and closes it. Zero is also "no special traits". */
static int do_nothing(sqlite3_file *file)
{
    (void)file;
    return SQLITE_OK;
}

static int do_nothing_with(sqlite3_file *file, int mode)
{
    (void)file, (void)mode;
    return SQLITE_OK;
}

static int file_is_reserved(sqlite3_file *file, int *is_reserved)
{
    (void)file;
    *is_reserved = false;
    return SQLITE_OK;
}

static int file_control(sqlite3_file *file, int operation, void *argument)
{
    (void)file, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

static int vfs_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *opened_flags)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = do_nothing,
        .xRead = file_read,
        .xWrite = file_write,
        .xTruncate = file_truncate,
        .xSync = do_nothing_with,
        .xFileSize = file_size,
        .xLock = do_nothing_with,
        .xUnlock = do_nothing_with,
        .xCheckReservedLock = file_is_reserved,
        .xFileControl = file_control,
        .xDeviceCharacteristics = do_nothing,
    };
    (void)name;
    bool is_database = flags & SQLITE_OPEN_MAIN_DB;
    *(struct fd_file *)file = (struct fd_file){{is_database ? &methods : NULL}, (struct fd_vfs *)vfs};
    if (opened_flags)
        *opened_flags = flags;
    return is_database ? SQLITE_OK : SQLITE_CANTOPEN;
}

static int vfs_delete(sqlite3_vfs *vfs, const char *name, int sync_folder)
{
    (void)vfs, (void)name, (void)sync_folder;
    return SQLITE_OK;
}

static int vfs_access(sqlite3_vfs *vfs, const char *name, int flags, int *exists)
{
    (void)vfs, (void)name, (void)flags;
    *exists = false;
    return SQLITE_OK;
}

static int vfs_full_name(sqlite3_vfs *vfs, const char *name, int size, char *full)
{
    (void)vfs;
    sqlite3_snprintf(size, full, "%s", name);
    return SQLITE_OK;
}

bool fd_vfs_register(struct fd_vfs *vfs, int fd)
{
    const sqlite3_vfs *usual = sqlite3_vfs_find(NULL);
    if (!usual)
        return false;
    snprintf(vfs->name, sizeof(vfs->name), "fenceline-%p", (void *)vfs);
    vfs->fd = fd;
    vfs->base = (sqlite3_vfs){
        .iVersion = 1,
        .szOsFile = sizeof(struct fd_file),
        .mxPathname = usual->mxPathname,
        .zName = vfs->name,
        .xOpen = vfs_open,
        .xDelete = vfs_delete,
        .xAccess = vfs_access,
        .xFullPathname = vfs_full_name,
        .xRandomness = usual->xRandomness,
        .xSleep = usual->xSleep,
        .xCurrentTime = usual->xCurrentTime,
    };
    return sqlite3_vfs_register(&vfs->base, false) == SQLITE_OK;
}
