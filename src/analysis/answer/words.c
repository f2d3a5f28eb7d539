#include "analysis/answer/words.h"

#include <inttypes.h>
#include <stdarg.h>

#include "analysis/frames/frames.h"
#include "analysis/phrases.h"
#include "analysis/scan.h"

enum { MAX_NAME_BYTES = 60 };

struct words words_of(const char *format, ...)
{
    struct words words;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words.text, sizeof(words.text), format, arguments);
    va_end(arguments);
    return words;
}

struct words short_name(const char *name)
{
    int size = (int)strnlen(name, MAX_NAME_BYTES);
    while (size > 0 && (name[size] & 0xc0) == 0x80)
        size--;
    return words_of("%.*s%s", size, name, name[size] ? "…" : "");
}

static struct words numbered(const struct owners *owners, const char *noun, struct owner_label label)
{
    const struct table *machines = &owners->store->tables[TABLE_MACHINE];
    struct words number = words_of("%" PRId64, label.pid);
    if (machines->row_count > 1 && is_row_of(machines, label.machine)) {
        const char *machine = text_or_null(owners->store, table_get(machines, MACHINE_NAME, (uint32_t)label.machine));
        number = machine ? words_of("%s on %s", number.text, short_name(machine).text)
                         : words_of("%s on machine %" PRId64, number.text, label.machine);
    }
    if (!label.name || !*label.name)
        return label.pid == UNKNOWN ? words_of("an unnamed %s", noun) : words_of("%s %s", noun, number.text);
    struct words name = short_name(*label.name == '/' ? without_folders(label.name) : label.name);
    /* PyTorch calls a thread "thread 1234 (python)". */
    struct words own = words_of("thread %" PRId64 " ", label.pid);
    if (str_starts_with(str_from(name.text), str_from(own.text)))
        return words_of("%s%s", name.text, number.text + strcspn(number.text, " "));
    return label.pid == UNKNOWN ? name : words_of("%s (%s)", name.text, number.text);
}

struct words owner_words(const struct owners *owners, uint32_t owner)
{
    struct owner_label label = owners_label(owners, owner);
    return owner == NO_OWNER ? words_of("an unknown process")
                             : numbered(owners, label.is_thread ? "thread" : "process", label);
}

struct words thread_words(const struct owners *owners, int64_t utid)
{
    return is_row_of(owners->threads, utid) ? owner_words(owners, owners->processes->row_count + (uint32_t)utid)
                                            : words_of("a thread");
}

struct words engine_words(struct store *store, int64_t engine)
{
    const struct table *engines = store_table(store, TABLE_GPU_ENGINE);
    if (!is_row_of(engines, engine))
        return words_of("the GPU");
    struct words name = short_name(or_unnamed(text_or_null(store, table_get(engines, ENGINE_NAME, (uint32_t)engine))));
    int64_t ugpu = table_get(engines, ENGINE_UGPU, (uint32_t)engine);
    return store->tables[TABLE_GPU].row_count > 1 && ugpu != UNKNOWN ? words_of("%s of GPU %" PRId64, name.text, ugpu)
                                                                     : name;
}

uint32_t subject_owner(const struct answer *answer)
{
    uint32_t id = answer->subject.id;
    if (answer->subject.kind == SUBJECT_JOB)
        return job_owner(&answer->owners, id);
    const struct table *frames = store_table(answer->store, TABLE_FRAME);
    return owners_find(&answer->owners, table_get(frames, FRAME_UPID, id), table_get(frames, FRAME_UTID, id));
}

bool is_step(const struct answer *answer)
{
    if (answer->subject.kind != SUBJECT_FRAME)
        return false;
    int64_t source = table_get(store_table(answer->store, TABLE_FRAME), FRAME_SOURCE, answer->subject.id);
    return str_equal(store_text(answer->store, source), STR(FRAME_SOURCE_STEP));
}

const char *slice_name(const struct answer *answer, int64_t slice)
{
    const struct table *slices = store_table(answer->store, TABLE_SLICE);
    return is_row_of(slices, slice) ? text_or_null(answer->store, table_get(slices, SLICE_NAME, (uint32_t)slice))
                                    : NULL;
}

const char *cause_label(enum cause cause)
{
    static const char *const labels[CAUSE_COUNT] = {
        [CAUSE_THREAD_RUNNING] = "running on a CPU", [CAUSE_CPU_WAIT] = "waiting for a CPU",
        [CAUSE_THREAD_BLOCKED] = "blocked",          [CAUSE_DEPENDENCY] = "waiting for a fence",
        [CAUSE_ENGINE_BUSY] = "behind other jobs",   [CAUSE_SCHEDULER_LATE] = "scheduler late",
        [CAUSE_GPU_RUNNING] = "running on the GPU",  [CAUSE_SIGNAL] = "signal and wake-up",
        [CAUSE_LATE_START] = "late start",           [CAUSE_NOTHING_SUBMITTED] = "nothing submitted",
        [CAUSE_LAUNCH_OVERHEAD] = "launch overhead", [CAUSE_HOST] = "on the host",
    };
    return labels[cause] ? labels[cause] : cause_name(cause);
}

static bool is_subject(const struct answer *answer, int64_t job)
{
    return answer->subject.kind == SUBJECT_JOB && job == answer->subject.id;
}

static struct words job_words(const struct answer *answer, int64_t job, int64_t count)
{
    if (is_subject(answer, job) && count <= 1)
        return words_of("it");
    uint32_t owner = job_owner(&answer->owners, job);
    struct words more = count > 1 ? words_of(" and %s more", show_count(count - 1).text) : words_of("%s", "");
    if (owner == NO_OWNER)
        return words_of("job %" PRId64 "%s", job, more.text);
    return words_of("job %" PRId64 "%s of %s", job, more.text,
                    owner == subject_owner(answer) ? "the same process" : owner_words(&answer->owners, owner).text);
}

/* `before` and the text, or nothing if there is no text. */
static struct words optional(const char *before, const char *text)
{
    return text && *text ? words_of("%s%s", before, short_name(text).text) : words_of("%s", "");
}

static struct words actor_of(const struct answer *answer, const struct part *part)
{
    if (part->job != UNKNOWN)
        return is_subject(answer, part->job) ? words_of("it") : words_of("job %" PRId64, part->job);
    return part->utid != UNKNOWN ? thread_words(&answer->owners, part->utid) : words_of("it");
}

/* A part's slice need hold only most of it. */
static struct words doing_words(const struct answer *answer, const struct part *part)
{
    const char *name = slice_name(answer, part->slice);
    if (!name)
        return words_of("%s", "");
    const struct table *slices = store_table(answer->store, TABLE_SLICE);
    int64_t ts = table_get(slices, SLICE_TS, (uint32_t)part->slice),
            dur = table_get(slices, SLICE_DUR, (uint32_t)part->slice);
    bool holds_all = ts <= part->start && (dur < 0 || time_after(ts, dur) >= part->end);
    return optional(holds_all ? " in " : " mostly in ", name);
}

static struct words thread_clause(const struct answer *answer, const struct part *part)
{
    struct words thread = thread_words(&answer->owners, part->utid);
    struct words other = thread_words(&answer->owners, part->other_utid);
    struct words doing = doing_words(answer, part);
    bool has_other = part->other_utid != UNKNOWN, is_idle = store_is_idle(answer->store, part->other_utid);
    if (part->cause == CAUSE_THREAD_RUNNING)
        return words_of("%s was running%s", thread.text, doing.text);
    if (part->cause == CAUSE_CPU_WAIT && !has_other)
        return words_of("%s waited for a CPU", thread.text);
    if (part->cause == CAUSE_CPU_WAIT)
        return is_idle ? words_of("%s waited for an idle CPU to take it up", thread.text)
                       : words_of("%s waited for a CPU, which %s had", thread.text, other.text);
    if (!has_other)
        return words_of("%s was blocked%s", thread.text, doing.text);
    return words_of("%s was blocked%s until %s woke it", thread.text, doing.text,
                    is_idle ? "an interrupt" : other.text);
}

static struct words bare_clause(const struct answer *answer, const struct part *part, int64_t jobs)
{
    struct words actor = actor_of(answer, part);
    bool has_other = part->other_job != UNKNOWN;
    struct words other = has_other ? job_words(answer, part->other_job, jobs) : words_of("other work");
    switch (part->cause) {
    case CAUSE_THREAD_RUNNING:
    case CAUSE_CPU_WAIT:
    case CAUSE_THREAD_BLOCKED:
        return thread_clause(answer, part);
    case CAUSE_DEPENDENCY:
        return has_other ? words_of("%s waited for the fence of %s", actor.text, other.text)
                         : words_of("%s waited for a fence", actor.text);
    case CAUSE_ENGINE_BUSY:
        return words_of("%s waited behind %s", actor.text, other.text);
    case CAUSE_SCHEDULER_LATE:
        return words_of("%s was ready and its engine free, but it had not been started", actor.text);
    case CAUSE_GPU_RUNNING:
        return words_of("%s ran on the GPU",
                        part->job == UNKNOWN ? "its work" : job_words(answer, part->job, jobs).text);
    case CAUSE_PREEMPTED:
        return words_of("%s was preempted by %s", actor.text, other.text);
    case CAUSE_SIGNAL:
        return part->utid == UNKNOWN ? words_of("%s had ended, but the CPU had not yet learned of it", actor.text)
                                     : words_of("the work had ended, but %s was not yet running again",
                                                thread_words(&answer->owners, part->utid).text);
    case CAUSE_LATE_START:
        return words_of("it was due, but had not begun");
    case CAUSE_HOST:
        return words_of("the GPU had nothing of the step's, and %s was%s", actor.text,
                        part->slice == UNKNOWN ? " in other code" : doing_words(answer, part).text);
    case CAUSE_LAUNCH_OVERHEAD:
        return words_of("%s was on its way to the GPU%s", actor.text,
                        optional(" from ", slice_name(answer, part->slice)).text);
    case CAUSE_UNKNOWN:
        return words_of("the cause is unknown");
    default:
        return words_of("the cause was %s", cause_label(part->cause));
    }
}

struct words answer_clause(const struct answer *answer, const struct part *part, int64_t jobs)
{
    struct words clause = bare_clause(answer, part, jobs);
    if (!part->detail)
        return clause;
    if (part->cause == CAUSE_UNKNOWN)
        return words_of("%s; it would take %.300s to explain it", clause.text, part->detail);
    return words_of("%s (%.200s)", clause.text, part->detail);
}

struct words answer_blame(const struct answer *answer, const struct culprit *culprit)
{
    const struct part *part = culprit->longest;
    int64_t job = part_blamed_job(part);
    if (job != UNKNOWN) {
        uint32_t owner = job_owner(&answer->owners, job);
        return words_of("job %" PRId64 "%s%s", job,
                        culprit->jobs > 1 ? words_of(" +%" PRId64, culprit->jobs - 1).text : "",
                        owner == NO_OWNER ? "" : optional(", ", owner_words(&answer->owners, owner).text).text);
    }
    if (part->other_utid != UNKNOWN && store_is_idle(answer->store, part->other_utid))
        return words_of(part->cause == CAUSE_CPU_WAIT ? "an idle CPU" : "an interrupt");
    if (part->other_utid != UNKNOWN)
        return words_of("%s%s", part->cause == CAUSE_THREAD_BLOCKED ? "woken by " : "",
                        thread_words(&answer->owners, part->other_utid).text);
    if (part->detail && part->cause != CAUSE_THREAD_RUNNING)
        return words_of("%s%s", part->cause == CAUSE_UNKNOWN ? "needs " : "", part->detail);
    const char *doing = slice_name(answer, part->slice);
    if (part->utid == UNKNOWN)
        return optional("", doing);
    struct words thread = thread_words(&answer->owners, part->utid);
    return doing ? words_of("%s, %s", short_name(doing).text, thread.text) : thread;
}

struct words incident_words(struct store *store, uint32_t row)
{
    const struct table *incidents = store_table(store, TABLE_GPU_INCIDENT);
    const char *kind = or_unnamed(text_or_null(store, table_get(incidents, INCIDENT_KIND, row)));
    const char *name = text_or_null(store, table_get(incidents, INCIDENT_NAME, row));
    const char *article = strcmp(kind, "throttling") == 0 ? "" : strcmp(kind, "eviction") == 0 ? "an " : "a ";
    int64_t job = table_get(incidents, INCIDENT_JOB_ID, row);
    return words_of("The driver logged %s%s at %s%s%s.", article, kind,
                    show_moment(table_get(incidents, INCIDENT_TS, row)).text,
                    name && strcmp(name, kind) != 0 ? words_of(" (%s)", short_name(name).text).text : "",
                    job == UNKNOWN ? "" : words_of(", in job %" PRId64, job).text);
}
