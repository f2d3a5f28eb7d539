#include "sql/fold/fold.h"

#include <inttypes.h>
#include <stdio.h>

#include "sql/fold/sums.h"
#include "sql/vtab.h"

/* Reading a program costs about as much as SQLite takes for this many rows. */
enum { ROWS_BEFORE_READING = 4096 };

/* SQLite is as fast for a smaller batch. */
enum { LEAST_BATCH_ROWS = 4 };

_Static_assert((int)MAX_LOOP_STEPS <= (int)RECENT_SUMS, "a loop's sums must all be remembered");

struct fold_work {
    struct evaluation evaluation;
    const struct folding *folding;
    size_t sum_count;
    uint32_t passed_count, at;
    uint16_t passed[BLOCK_ROWS];
    bool is_shown[BLOCK_ROWS]; /* of those that passed */
    struct values values[];
};

void fold_plan_name(struct fold_plan *plan, const char *kind, const struct sql_session *session,
                    const sqlite3_index_info *info)
{
    uint64_t hash = hash_pair(session->hazards.statement_count, info->colUsed);
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        hash = hash_pair(hash_pair(hash, (uint64_t)constraint->iColumn), constraint->op * 2U + constraint->usable);
    }
    for (int i = 0; i < info->nOrderBy; i++)
        hash = hash_pair(hash, (uint64_t)info->aOrderBy[i].iColumn);
    snprintf(plan->name, sizeof(plan->name), "%s %012" PRIx64, kind, hash >> 16);
}

struct search {
    struct fold_plan *plan;
    const struct vtab *table;
    struct program program;
};

/* SQLite does not tell a cursor whose it is. Just one search in all the running statements must have its plan. */
static bool find_loop(void *context, struct error *error)
{
    (void)error;
    struct search *search = context;
    const struct sql_session *session = search->table->session;
    struct program *program = &search->program;
    size_t found = 0;
    bool is_read = false;
    for (sqlite3_stmt *statement = NULL; (statement = sqlite3_next_stmt(session->db, statement));) {
        if (!sqlite3_stmt_busy(statement) || sqlite3_stmt_isexplain(statement))
            continue;
        if (!program_list(program, statement))
            return false;
        for (int address = 0; (size_t)address < program->code.count; address++) {
            if (strcmp(program->code.items[address].p4, search->plan->name) == 0 &&
                program_searches(program, address, &search->table->base))
                is_read = ++found == 1 && loop_read(&search->plan->loop, session, program, address);
        }
    }
    return is_read && search->plan->loop.result_count == 0;
}

static bool can_fold(struct fold_plan *plan, struct batch batch)
{
    if (plan->state == FOLD_UNREAD && (plan->rows_given += batch.count) > ROWS_BEFORE_READING) {
        struct search search = {plan, (const struct vtab *)batch.cursor->pVtab};
        bool is_found = search.table->session->folding.is_on && error_guard(find_loop, &search, &(struct error){0});
        program_free(&search.program);
        plan->state = is_found ? FOLD_POSSIBLE : FOLD_IMPOSSIBLE;
    }
    return plan->state == FOLD_POSSIBLE;
}

/* Fails if the groups are too small to gain. Keys that only a collation finds equal show SQLite a needless row. */
static bool mark_groups(struct fold_work *work)
{
    const struct loop *loop = work->evaluation.loop;
    memset(work->is_shown, 0, work->passed_count);
    work->is_shown[0] = true;
    size_t group_count = 0;
    for (size_t key = 0; key < loop->key_count; key++) {
        if (loop_is_constant(loop, loop->keys[key]))
            continue;
        const struct values *keys = values_of(&work->evaluation, loop->keys[key]);
        if (!keys)
            return false;
        for (uint32_t i = 1, end = work->passed_count; i < end; i++) {
            if (unlikely(keys->cells[work->passed[i]] != keys->cells[work->passed[i - 1]])) {
                group_count += !work->is_shown[i];
                work->is_shown[i] = true;
            }
        }
    }
    return group_count < work->evaluation.batch.count / 2;
}

static ALWAYS_INLINE bool is_less(const struct values *values, size_t a, size_t b)
{
    return values->type == SQLITE_FLOAT ? values->reals[a] < values->reals[b] : values->cells[a] < values->cells[b];
}

/* From one shown row to the next, marks the row that min() or max() would keep: the first best, or the last NULL. */
static void mark_best(struct fold_work *work, const struct values *values, bool wants_least)
{
    const uint16_t *rows = work->passed;
    uint32_t best = 0;
    for (uint32_t i = 1, end = work->passed_count; i < end; i++) {
        if (work->is_shown[i]) {
            work->is_shown[best] = true;
            best = i;
        } else if (values_is_null(values, rows[best]) ||
                   (!values_is_null(values, rows[i]) &&
                    (wants_least ? is_less(values, rows[i], rows[best]) : is_less(values, rows[best], rows[i])))) {
            best = i;
        }
    }
    work->is_shown[best] = true;
}

static bool prepare_aggregates(struct fold_work *work)
{
    const struct loop *loop = work->evaluation.loop;
    work->sum_count = 0;
    for (size_t i = 0; i < loop->aggregate_count; i++) {
        const struct aggregate *aggregate = &loop->aggregates[i];
        work->sum_count += aggregate->kind <= AGGREGATE_SUM;
        if (!aggregate->has_argument)
            continue;
        const struct values *values = values_of(&work->evaluation, aggregate->argument);
        if (!values || (values->type == SQLITE_TEXT && aggregate->kind != AGGREGATE_COUNT))
            return false;
        if (aggregate->kind >= AGGREGATE_MIN)
            mark_best(work, values, aggregate->kind == AGGREGATE_MIN);
    }
    return true;
}

uint32_t fold_begin(struct fold *fold, struct fold_plan *plan, struct batch batch)
{
    fold->is_active = false;
    if (batch.count < LEAST_BATCH_ROWS || batch.count > BLOCK_ROWS || !can_fold(plan, batch))
        return 0;
    if (!fold->work || fold->work->evaluation.loop != &plan->loop) {
        free(fold->work);
        fold->work = malloc(sizeof(*fold->work) + plan->loop.term_count * sizeof(struct values));
    }
    struct fold_work *work = fold->work;
    if (!work)
        return 0;
    work->evaluation = (struct evaluation){&plan->loop, batch, 0, work->values};
    work->folding = &((const struct vtab *)batch.cursor->pVtab)->session->folding;
    work->at = 0;
    if (!values_test(&work->evaluation, work->passed, &work->passed_count))
        return 0;
    if (work->passed_count == 0)
        return batch.count;
    fold->is_active = mark_groups(work) && prepare_aggregates(work);
    return fold->is_active ? work->passed[0] : 0;
}

static void add_skipped(const struct fold_work *work, const uint16_t *rows, size_t count)
{
    const struct loop *loop = work->evaluation.loop;
    for (size_t i = 0, age = work->sum_count; age > 0; i++) {
        const struct aggregate *aggregate = &loop->aggregates[i];
        const struct values *values = aggregate->has_argument ? &work->values[aggregate->argument] : NULL;
        if (aggregate->kind == AGGREGATE_COUNT)
            sum_count(sums_recent(work->folding, age--), values, rows, count);
        else if (aggregate->kind == AGGREGATE_SUM)
            sum_add(sums_recent(work->folding, age--), values, rows, count);
    }
}

uint32_t fold_next(struct fold *fold)
{
    struct fold_work *work = fold->work;
    uint32_t first = work->at + 1;
    const bool *shown = memchr(work->is_shown + first, true, work->passed_count - first);
    work->at = shown ? (uint32_t)(shown - work->is_shown) : work->passed_count;
    if (work->at > first)
        add_skipped(work, work->passed + first, work->at - first);
    return shown ? work->passed[work->at] : work->evaluation.batch.count;
}

void fold_free(struct fold *fold)
{
    free(fold->work);
    *fold = (struct fold){0};
}
