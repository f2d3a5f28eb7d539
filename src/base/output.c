#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum { MAX_LINKS = 40, MAX_HIDDEN_NAMES = 1000 };

/* What a request's path leads to. */
struct place {
    const char *name;
    bool exists, is_in_place;
    int own_fd; /* standard output or error, if it is that; else -1 */
    struct stat status;
    char target[PATH_MAX], folder[PATH_MAX];
};

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_open_as(int fd, const struct stat *file)
{
    struct stat status;
    return fstat(fd, &status) == 0 && is_same_file(&status, file);
}

static bool input_holds(const char *input, const struct stat *file)
{
    if (strcmp(input, "-") == 0)
        return is_open_as(STDIN_FILENO, file);
    FTS *walk = fts_open((char *[]){(char *)input, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return false;
    bool found = false;
    for (FTSENT *entry; !found && (entry = fts_read(walk));)
        found = entry->fts_info == FTS_F && is_same_file(entry->fts_statp, file);
    fts_close(walk);
    return found;
}

static size_t folder_size(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

/* Unlike realpath(), this follows a link to a file that is yet to be made. Returns 0 or an errno. */
static int follow_links(struct place *place, const char *path)
{
    char link[PATH_MAX];
    size_t kept = 0;
    for (int links = 0; links < MAX_LINKS; links++) {
        if (kept + strlen(path) >= PATH_MAX - 1)
            return ENAMETOOLONG;
        memcpy(place->target + kept, path, strlen(path) + 1);
        kept = folder_size(place->target);
        ssize_t size = readlink(place->target, link, sizeof(link) - 1);
        if (size < 0) {
            snprintf(place->folder, PATH_MAX, "%.*s.", (int)kept, place->target);
            return 0;
        }
        link[size] = '\0';
        path = link;
        kept = *link == '/' ? 0 : kept;
    }
    return ELOOP;
}

/* Returns 0 or an errno. */
static int find_place(struct place *place, const char *path)
{
    *place = (struct place){.name = path, .own_fd = -1};
    if (strcmp(path, "-") == 0) {
        *place = (struct place){"standard output", true, true, STDOUT_FILENO};
        return fstat(STDOUT_FILENO, &place->status) == 0 ? 0 : errno;
    }
    place->exists = stat(path, &place->status) == 0;
    if (!place->exists && (errno != ENOENT || !*path))
        return errno;
    if (place->exists && S_ISDIR(place->status.st_mode))
        return EISDIR;
    /* As with /dev/stdout: whoever holds that file open would not see one that took its name. */
    for (int fd = STDERR_FILENO; place->exists && fd >= STDOUT_FILENO; fd--)
        place->own_fd = is_open_as(fd, &place->status) ? fd : place->own_fd;
    place->is_in_place =
        place->exists && (!S_ISREG(place->status.st_mode) || place->own_fd >= 0 || place->status.st_nlink == 0);
    if (place->exists && place->own_fd < 0 && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return errno;
    if (place->is_in_place)
        return 0;
    int cause = follow_links(place, path);
    return cause ? cause : faccessat(AT_FDCWD, place->folder, W_OK | X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

static bool refuse_terminal(const char *name, struct error *error)
{
    return error_set(error, "%s is a terminal, and this output is not text; name a file or use a pipe", name);
}

static bool check_place(struct place *place, const struct output_request *request, struct error *error)
{
    int cause = find_place(place, request->path);
    if (cause)
        return error_set(error, "cannot write %s: %s", *place->name ? place->name : "''", strerror(cause));
    if (request->is_binary && place->own_fd >= 0 && isatty(place->own_fd))
        return refuse_terminal(place->name, error);
    for (size_t i = 0; place->exists && S_ISREG(place->status.st_mode) && i < request->input_count; i++) {
        if (input_holds(request->inputs[i], &place->status))
            return error_set(error, "%s is one of the inputs, which are never replaced; name another file",
                             place->name);
    }
    return true;
}

bool output_check(const struct output_request *request, struct error *error)
{
    struct place place;
    return check_place(&place, request, error);
}

void output_fail(const struct output *output, int cause)
{
    error_raise("cannot write %s: %s", output->name, strerror(cause));
}

static int create_at(struct output *output, const char *path)
{
    return output->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static int link_at(struct output *output, const char *path)
{
    char self[32];
    snprintf(self, sizeof(self), "/proc/self/fd/%d", output->fd);
    return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

static void take_hidden_name(struct output *output, int (*make)(struct output *output, const char *path))
{
    int cause = EEXIST;
    for (int i = 0; cause == EEXIST && i < MAX_HIDDEN_NAMES; i++) {
        char *path =
            memory_format("%.*s.fenceline-%d-%d", (int)folder_size(output->target), output->target, getpid(), i);
        if (make(output, path) >= 0) {
            output->hidden_path = path;
            return;
        }
        cause = errno;
        free(path);
    }
    output_fail(output, cause);
}

static void open_new_file(struct output *output, const struct place *place)
{
    output->target = memory_format("%s", place->target);
    /* Only /proc can give such a file a name, and not every file system has them. */
    bool can_link = access("/proc/self/fd", X_OK) == 0;
    output->fd = can_link ? open(place->folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666) : -1;
    if (output->fd < 0)
        take_hidden_name(output, create_at);
    /* This fails only where files have no permissions of their own. */
    if (place->exists)
        (void)fchmod(output->fd, place->status.st_mode & ACCESSPERMS);
}

bool output_open(struct output *output, const struct output_request *request, struct error *error)
{
    struct place place;
    if (!check_place(&place, request, error))
        return false;
    output->name = memory_format("%s", place.name);
    output->next = output->buffer = memory_resize(NULL, OUTPUT_BUFFER_BYTES, 1);
    output->end = output->buffer + OUTPUT_BUFFER_BYTES;
    if (place.own_fd >= 0)
        output->fd = fcntl(place.own_fd, F_DUPFD_CLOEXEC, 0);
    else if (place.is_in_place)
        output->fd = open(request->path, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);
    else
        open_new_file(output, &place);
    if (output->fd < 0)
        output_fail(output, errno);
    output->is_open = true;
    return !(request->is_binary && isatty(output->fd)) || refuse_terminal(place.name, error);
}

static void write_all(const struct output *output, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(output->fd, bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            output_fail(output, errno);
        done += (size_t)max_i64(written, 0);
    }
}

void output_flush(struct output *output)
{
    write_all(output, output->buffer, (size_t)(output->next - output->buffer));
    output->next = output->buffer;
}

void output_write_large(struct output *output, const void *bytes, size_t size)
{
    output_flush(output);
    if (size < OUTPUT_BUFFER_BYTES)
        output->next = mempcpy(output->buffer, bytes, size);
    else
        write_all(output, bytes, size);
}

void output_commit(struct output *output)
{
    output_flush(output);
    if (!output->target)
        return;
    /* Some file systems tell of a full disk only now, and a crash must not leave the name on half a file. */
    if (fdatasync(output->fd) != 0 && errno != EINVAL)
        output_fail(output, errno);
    if (!output->hidden_path) {
        if (link_at(output, output->target) == 0)
            return;
        take_hidden_name(output, link_at); /* A link replaces nothing; a rename does. */
    }
    if (rename(output->hidden_path, output->target) != 0)
        output_fail(output, errno);
    free(output->hidden_path);
    output->hidden_path = NULL;
}

void output_close(struct output *output)
{
    if (output->is_open)
        close(output->fd);
    if (output->hidden_path)
        unlink(output->hidden_path);
    free(output->hidden_path);
    free(output->target);
    free(output->name);
    free(output->buffer);
    *output = (struct output){0};
}
