#include "load/unwrap.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "load/source.h"

/* A trace on its way out of its wrappings. */
struct parcel {
    const char *name;
    struct input *input;
    struct filter *filters[MAX_WRAPPINGS];
    size_t depth;
    const char *member_name; /* in its archive */
    bool in_archive, is_member;
};

static bool unwrap(struct unwrapped *unwrapped, struct parcel parcel, struct error *error);

/* Set its input, and start it. */
static struct filter *add_filter(struct unwrapped *unwrapped, const struct filter_type *type)
{
    vector_reserve(&unwrapped->filters, 1);
    struct filter *filter = NEW(struct filter);
    vector_push(&unwrapped->filters, filter);
    filter->type = type;
    filter->expansion = &unwrapped->expansion;
    return filter;
}

static void pass_through(struct unwrapped *unwrapped, struct parcel *parcel, const struct filter_type *type,
                         uint32_t checksum)
{
    if (parcel->depth == MAX_WRAPPINGS)
        error_raise("it is compressed more than %d times over", MAX_WRAPPINGS);
    struct filter *filter = parcel->filters[parcel->depth++] = add_filter(unwrapped, type);
    filter->from = parcel->input;
    filter->checksum = checksum;
    filter_start(filter);
    parcel->input = filter->to;
}

static bool unwrap_member(struct unwrapped *unwrapped, struct parcel parcel, const struct archive_member *member,
                          struct error *error)
{
    vector_reserve(&unwrapped->inputs, 1);
    vector_push(&unwrapped->inputs, input_part(member->input, member->offset, member->size));
    char name[1024];
    snprintf(name, sizeof(name), "%s: %s", parcel.name, member->name);
    parcel.name = name;
    parcel.member_name = member->name;
    parcel.input = *vector_last(&unwrapped->inputs);
    parcel.in_archive = parcel.is_member = true;

    size_t filter_count = unwrapped->filters.count;
    if (member->filter)
        pass_through(unwrapped, &parcel, member->filter, member->checksum);
    error_set(error, "not a trace");
    if (unwrap(unwrapped, parcel, error))
        return true;
    while (unwrapped->filters.count > filter_count)
        filter_free(unwrapped->filters.items[--unwrapped->filters.count]);
    return error_prefix(error, member->name);
}

static bool unwrap_archive(struct unwrapped *unwrapped, struct parcel parcel, struct error *error)
{
    /* An archive of archives could multiply without end. */
    if (parcel.in_archive) {
        unwrapped->unopened_count++;
        return error_set(error, "archives inside archives are not opened; unpack the outer one first");
    }
    vector_reserve(&unwrapped->archives, 1);
    struct unpacked_archive *archive = NEW(struct unpacked_archive);
    vector_push(&unwrapped->archives, archive);
    unpack_archive(parcel.input, &unwrapped->expansion, archive);

    size_t first = unwrapped->traces.count, skipped = 0;
    struct error cause;
    unwrapped->unopened_count = 0;
    vector_each(member, &archive->members)
        skipped += !unwrap_member(unwrapped, parcel, member, &cause);
    if (unwrapped->traces.count == first && archive->damaged)
        return error_set(error, "no trace could be read from the archive: %s", archive->damage);
    if (unwrapped->traces.count == first && skipped == 1)
        return error_set(error, "the archive holds no trace, only %s", cause.message);
    if (unwrapped->traces.count == first)
        return error_set(error, "the archive holds no trace that Fenceline reads%s",
                         unwrapped->unopened_count ? ", but some members were not opened; unpack it first" : "");
    struct problems *problems = &unwrapped->traces.items[first].problems;
    problems_add(problems, PROBLEM_ARCHIVE_MEMBER_SKIPPED, skipped - unwrapped->unopened_count, 0);
    problems_add(problems, PROBLEM_ARCHIVE_MEMBER_UNOPENED, unwrapped->unopened_count, 0);
    struct bare_trace *last = vector_last(&unwrapped->traces);
    if (archive->damaged)
        problems_add(&last->problems, PROBLEM_COMPRESSION_DAMAGED, 1, (int64_t)input_size(last->input));
    return true;
}

static bool add_trace(struct unwrapped *unwrapped, const struct parcel *parcel, struct error *error)
{
    const char *file_name = parcel->member_name ? parcel->member_name : parcel->depth ? NULL : parcel->name;
    const struct format *format = source_detect_format(parcel->input, file_name, error);
    if (format) {
        vector_reserve(&unwrapped->traces, 1);
        vector_push(&unwrapped->traces, {memory_format("%s", parcel->name), parcel->input, format});
        vector_last(&unwrapped->traces)->path_index = unwrapped->path_index;
        vector_last(&unwrapped->traces)->is_member = parcel->is_member;
        memcpy(vector_last(&unwrapped->traces)->filters, parcel->filters, sizeof(parcel->filters));
        return true;
    }
    bool is_whole = input_size_up_to(parcel->input, FORMAT_HEAD_BYTES) < FORMAT_HEAD_BYTES;
    const struct filter *innermost = parcel->depth ? parcel->filters[parcel->depth - 1] : NULL;
    if (is_whole && innermost && innermost->damaged) {
        unwrapped->unopened_count++;
        return error_set(error, "the compressed data is cut off or damaged before any trace begins");
    }
    unwrapped->met_empty_file = !parcel->depth && !parcel->in_archive && input_size_up_to(parcel->input, 1) == 0;
    return false;
}

static bool unwrap(struct unwrapped *unwrapped, struct parcel parcel, struct error *error)
{
    for (;;) {
        char bytes[FILTER_HEAD_BYTES];
        struct str head = {bytes, input_read(parcel.input, 0, bytes, sizeof(bytes))};
        const struct filter_type *type = filter_detect(head);
        if (!type)
            return is_archive(head) ? unwrap_archive(unwrapped, parcel, error) : add_trace(unwrapped, &parcel, error);
        pass_through(unwrapped, &parcel, type, 0);
    }
}

/* Takes over `fd`; make room in `inputs` first. The files of tracefs claim to be empty, and are read like pipes. */
static bool unwrap_file(struct unwrapped *unwrapped, struct parcel parcel, int fd, const struct stat *status,
                        struct error *error)
{
    parcel.input = input_from_file(fd, (uint64_t)status->st_size);
    vector_push(&unwrapped->inputs, parcel.input);
    if (S_ISREG(status->st_mode) && status->st_size > 0 && lseek(fd, 0, SEEK_CUR) == 0) {
        unwrapped->expansion.given += (uint64_t)status->st_size;
    } else {
        struct filter *filter = add_filter(unwrapped, &pipe_filter);
        filter->fd = fd;
        filter_start(filter);
        parcel.input = filter->to;
    }
    return unwrap(unwrapped, parcel, error);
}

/* Returns the problem that it counts as, or PROBLEM_COUNT if it holds a trace. Other files do not stay open. */
static enum problem_id unwrap_listed(struct unwrapped *unwrapped, const char *path, struct error *error)
{
    vector_reserve(&unwrapped->inputs, 1);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        error_raise("%s: %s", path, strerror(errno));
    if (fd < 0 || fstat(fd, &status) != 0) {
        error_set(error, "%s", strerror(errno));
        return PROBLEM_FOLDER_FILE_UNOPENED;
    }
    size_t input_count = unwrapped->inputs.count, filter_count = unwrapped->filters.count;
    unwrapped->unopened_count = 0;
    if (unwrap_file(unwrapped, (struct parcel){.name = path, .is_member = true}, fd, &status, error))
        return PROBLEM_COUNT;
    while (unwrapped->filters.count > filter_count)
        filter_free(unwrapped->filters.items[--unwrapped->filters.count]);
    while (unwrapped->inputs.count > input_count)
        input_free(unwrapped->inputs.items[--unwrapped->inputs.count]);
    return unwrapped->unopened_count ? PROBLEM_FOLDER_FILE_UNOPENED : PROBLEM_ARCHIVE_MEMBER_SKIPPED;
}

static bool unwrap_folder(struct unwrapped *unwrapped, const char *path, struct error *error)
{
    struct folder_listing *folder = &unwrapped->folder;
    folder_listing_free(folder);
    if (!folder_list(folder, path, error))
        return false;
    size_t first = unwrapped->traces.count;
    struct error cause;
    vector_each(listed, &folder->paths) {
        enum problem_id problem = unwrap_listed(unwrapped, *listed, &cause);
        folder->skipped_count += problem == PROBLEM_ARCHIVE_MEMBER_SKIPPED;
        folder->unreadable_count += problem == PROBLEM_FOLDER_FILE_UNOPENED;
    }
    unwrapped->met_empty_file = false;
    if (unwrapped->traces.count == first && folder->paths.count == 1)
        return error_set(error, "the folder holds no trace, only %s: %s", folder->paths.items[0], cause.message);
    if (unwrapped->traces.count == first)
        return error_set(error, "the folder holds no trace that Fenceline reads%s",
                         folder->unreadable_count ? ", but some files could not be opened" : "");
    struct problems *problems = &unwrapped->traces.items[first].problems;
    problems_add(problems, PROBLEM_ARCHIVE_MEMBER_SKIPPED, folder->skipped_count, 0);
    problems_add(problems, PROBLEM_FOLDER_FILE_UNOPENED, folder->unreadable_count, 0);
    return true;
}

struct opening {
    struct unwrapped *unwrapped;
    const char *path, *name;
    struct str bytes;
    int fd;
};

static bool open_bytes(void *context, struct error *error)
{
    const struct opening *opening = context;
    struct unwrapped *unwrapped = opening->unwrapped;
    vector_reserve(&unwrapped->inputs, 1);
    vector_push(&unwrapped->inputs, input_from_memory(opening->bytes));
    unwrapped->expansion.given += opening->bytes.size;
    return unwrap(unwrapped, (struct parcel){.name = opening->name, .input = *vector_last(&unwrapped->inputs)}, error);
}

static bool open_path(void *context, struct error *error)
{
    const struct opening *opening = context;
    bool is_open = opening->fd >= 0;
    vector_reserve(&opening->unwrapped->inputs, 1);
    int fd = is_open ? fcntl(opening->fd, F_DUPFD_CLOEXEC, 0) : open(opening->path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_set(error, "%s", strerror(errno));
    if (!S_ISDIR(status.st_mode) && !isatty(fd))
        return unwrap_file(opening->unwrapped, (struct parcel){.name = opening->name}, fd, &status, error);
    close(fd);
    if (S_ISDIR(status.st_mode) && !is_open)
        return unwrap_folder(opening->unwrapped, opening->path, error);
    return error_set(error, "this is a %s, not a trace file", S_ISDIR(status.st_mode) ? "folder" : "terminal");
}

bool unwrap_path(struct unwrapped *unwrapped, const char *path, struct str bytes, int fd, struct error *error)
{
    bool is_stdin = !bytes.data && fd < 0 && strcmp(path, "-") == 0;
    struct opening opening = {unwrapped, path, is_stdin ? "standard input" : path, bytes, is_stdin ? STDIN_FILENO : fd};
    return error_guard(bytes.data ? open_bytes : open_path, &opening, error) || error_prefix(error, opening.name);
}

bool unwrap_embedded(struct unwrapped *unwrapped, struct input *input, const char *outer_name)
{
    struct error ignored;
    char name[1024];
    snprintf(name, sizeof(name), "%s: embedded trace", outer_name);
    vector_push(&unwrapped->inputs, input);
    return unwrap(unwrapped, (struct parcel){.name = name, .input = input, .in_archive = true}, &ignored);
}

void unwrap_guest(struct unwrapped *unwrapped, const struct guest_trace *guest, const char *outer_name,
                  const struct format *format)
{
    vector_push(&unwrapped->inputs, guest->input);
    vector_reserve(&unwrapped->traces, 1);
    vector_push(&unwrapped->traces, {memory_format("%s: machine %u", outer_name, guest->id), guest->input, format,
                                     .path_index = unwrapped->path_index, .guest_id = guest->id,
                                     .is_only_machine = guest->is_only_machine});
}

bool unwrap_skip_refused(struct unwrapped *unwrapped, size_t index, size_t kept_count)
{
    struct bare_trace *traces = unwrapped->traces.items, *refused = &traces[index], *heir = NULL;
    if (refused->outer)
        heir = &traces[refused->outer->id];
    else if (kept_count && traces[kept_count - 1].path_index == refused->path_index)
        heir = &traces[kept_count - 1];
    else if (index + 1 < unwrapped->traces.count && refused[1].path_index == refused->path_index)
        heir = &refused[1];
    if (!heir || !(refused->outer ? heir : refused)->is_member)
        return false;
    /* Most pages and JSON files are no traces, but what looks like a kernel's trace is one. */
    problems_merge(&heir->problems, &refused->problems);
    problems_add(&heir->problems, refused->format->next_chunk ? PROBLEM_MEMBER_REFUSED : PROBLEM_ARCHIVE_MEMBER_SKIPPED,
                 1, 0);
    free(refused->name);
    refused->name = NULL;
    return true;
}

void bare_trace_finish(struct bare_trace *trace)
{
    uint64_t size = input_size(trace->input);
    bool damaged = false;
    for (size_t i = 0; i < MAX_WRAPPINGS && trace->filters[i]; i++) {
        filter_finish(trace->filters[i]);
        damaged |= trace->filters[i]->damaged;
    }
    if (damaged && trace->problems.of[PROBLEM_COMPRESSION_DAMAGED].count == 0)
        problems_add(&trace->problems, PROBLEM_COMPRESSION_DAMAGED, 1, (int64_t)size);
}

void unwrapped_cancel(struct unwrapped *unwrapped)
{
    vector_each(filter, &unwrapped->filters)
        (*filter)->cancelled = true;
}

void unwrapped_free(struct unwrapped *unwrapped)
{
    /* A filter may be waiting for an earlier one, so all are told first, and the later ones go first. */
    unwrapped_cancel(unwrapped);
    while (unwrapped->filters.count)
        filter_free(unwrapped->filters.items[--unwrapped->filters.count]);
    vector_each(trace, &unwrapped->traces)
        free(trace->name);
    vector_each(input, &unwrapped->inputs)
        input_free(*input);
    vector_each(archive, &unwrapped->archives) {
        unpacked_archive_free(*archive);
        free(*archive);
    }
    folder_listing_free(&unwrapped->folder);
    vector_free(&unwrapped->traces);
    vector_free(&unwrapped->inputs);
    vector_free(&unwrapped->filters);
    vector_free(&unwrapped->archives);
}
