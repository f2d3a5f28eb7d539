#include "sql/operators/span_plan.h"

#include "sql/vtab.h"

/* Nothing is known of a join's size before it runs. These make SQLite prefer it as the outer table. */
#define ASSUMED_ROWS 1e5
#define ROWS_PER_VALUE 1e3
#define SHARE_IN_RANGE 0.1
#define COST_OF_ROW 4.0

/* The start of a plan's string. Each side's conditions follow, and each ends in NUL. */
struct stored_plan {
    struct fold_plan fold;
    struct span_plan plan;
};

static const char *spell_operator(int op)
{
    static const char *const spellings[] = {
        [SQLITE_INDEX_CONSTRAINT_EQ] = "=",           [SQLITE_INDEX_CONSTRAINT_NE] = "!=",
        [SQLITE_INDEX_CONSTRAINT_LT] = "<",           [SQLITE_INDEX_CONSTRAINT_LE] = "<=",
        [SQLITE_INDEX_CONSTRAINT_GT] = ">",           [SQLITE_INDEX_CONSTRAINT_GE] = ">=",
        [SQLITE_INDEX_CONSTRAINT_LIKE] = "LIKE",      [SQLITE_INDEX_CONSTRAINT_GLOB] = "GLOB",
        [SQLITE_INDEX_CONSTRAINT_ISNULL] = "IS NULL", [SQLITE_INDEX_CONSTRAINT_ISNOTNULL] = "IS NOT NULL",
    };
    return (size_t)op < COUNT_OF(spellings) ? spellings[op] : NULL;
}

/* Dropping a side's spans early must not open a gap that shows in the result. */
static bool can_filter(const struct span_definition *join, int side, int column)
{
    if (column <= JOIN_DUR)
        return false;
    int owner = join->columns.items[column].side;
    return owner == SIDES ? join->sides[side].partition != NULL : owner == side && !join->sides[!side].kept;
}

static bool append_condition(sqlite3_str *sql, const struct span_column *column, sqlite3_index_info *info,
                             int constraint)
{
    int op = info->aConstraint[constraint].op;
    bool tests_null = op == SQLITE_INDEX_CONSTRAINT_ISNULL || op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL;
    sqlite3_value *literal = tests_null ? NULL : vtab_literal(info, constraint);
    int type = literal ? sqlite3_value_type(literal) : SQLITE_NULL;
    bool is_text = type == SQLITE_TEXT && vtab_is_binary(info, constraint);
    if (!tests_null && type != SQLITE_INTEGER && !is_text)
        return false;
    /* A side's expression may have an affinity, which the join's column lacks. */
    sqlite3_str_appendf(sql, " AND %sside.\"%w\"%s %s", column->type ? "" : "+", column->name,
                        is_text ? " COLLATE BINARY" : "", spell_operator(op));
    if (type == SQLITE_INTEGER)
        sqlite3_str_appendf(sql, " %lld", sqlite3_value_int64(literal));
    else if (is_text)
        sqlite3_str_appendf(sql, " %Q", sqlite3_value_text(literal));
    return true;
}

/* A constraint may belong to a later join's ON. SQLite turns such a plan down only if it asks for the value. */
static void append_conditions(sqlite3_str *sql, const struct hazards *hazards, const struct span_definition *join,
                              int side, sqlite3_index_info *info, int *value_count)
{
    for (int i = 0; i < info->nConstraint; i++) {
        int op = info->aConstraint[i].op, column = info->aConstraint[i].iColumn;
        if (info->aConstraint[i].usable && spell_operator(op) && hazards_allow_filter(hazards, op) &&
            can_filter(join, side, column) && append_condition(sql, &join->columns.items[column], info, i) &&
            !info->aConstraintUsage[i].argvIndex)
            info->aConstraintUsage[i].argvIndex = ++*value_count;
    }
    sqlite3_str_appendchar(sql, 1, '\0');
}

/* The member of the plan that takes a constraint whose value changes from one look-up to the next, or NULL. */
static int *look_up_role(struct span_plan *plan, sqlite3_index_info *info, int constraint)
{
    int op = info->aConstraint[constraint].op, column = info->aConstraint[constraint].iColumn;
    if (!info->aConstraint[constraint].usable || column < 0 || vtab_literal(info, constraint) ||
        sqlite3_vtab_in(info, constraint, -1))
        return NULL;
    if (op == SQLITE_INDEX_CONSTRAINT_EQ)
        return vtab_is_binary(info, constraint) ? &plan->equal_value : NULL;
    if (column == JOIN_TS && (op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE))
        return &plan->low_value;
    if (column == JOIN_TS && (op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE))
        return &plan->high_value;
    return NULL;
}

/* Returns how many values it asked for. */
static int choose_look_up(struct span_plan *plan, const struct span_definition *join, sqlite3_index_info *info)
{
    /* Of several equal columns, `ts` tells most rows apart, and the partition fewest. */
    int equal = -1, best_rank = 0, count = 0;
    for (int i = 0; i < info->nConstraint; i++) {
        int *role = look_up_role(plan, info, i), column = info->aConstraint[i].iColumn;
        if (role == &plan->equal_value) {
            int rank = column == JOIN_TS ? 3 : join->columns.items[column].side == SIDES ? 1 : 2;
            equal = rank > best_rank ? i : equal;
            best_rank = (int)max_i64(rank, best_rank);
        } else if (role && !*role) {
            *role = info->aConstraintUsage[i].argvIndex = ++count;
        }
    }
    if (equal >= 0) {
        plan->equal_value = info->aConstraintUsage[equal].argvIndex = ++count;
        plan->equal_column = info->aConstraint[equal].iColumn;
    }
    return count;
}

static bool is_own_order(const struct span_definition *join, const sqlite3_index_info *info)
{
    static const int order[] = {JOIN_PARTITION, JOIN_TS};
    int first = !span_is_partitioned(join);
    for (int i = 0; i < info->nOrderBy; i++) {
        if (first + i >= (int)COUNT_OF(order) || info->aOrderBy[i].iColumn != order[first + i] ||
            info->aOrderBy[i].desc)
            return false;
    }
    return true;
}

int span_plan_choose(const struct sql_session *session, const struct span_definition *join, sqlite3_index_info *info)
{
    struct stored_plan stored = {.plan = {info->colUsed, .equal_column = NO_COLUMN}};
    fold_plan_name(&stored.fold, "spans", session, info);
    struct span_plan *plan = &stored.plan;
    int value_count = choose_look_up(plan, join, info);
    info->orderByConsumed = value_count == 0 && is_own_order(join, info);
    double rows = (plan->equal_value ? ROWS_PER_VALUE : ASSUMED_ROWS) * (plan->low_value ? SHARE_IN_RANGE : 1) *
                  (plan->high_value ? SHARE_IN_RANGE : 1);
    info->estimatedRows = (sqlite3_int64)rows;
    info->estimatedCost = rows * COST_OF_ROW;

    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_append(text, (const char *)&stored, sizeof(stored));
    for (int side = 0; side < SIDES; side++)
        append_conditions(text, &session->hazards, join, side, info, &value_count);
    info->idxStr = sqlite3_str_finish(text);
    info->needToFreeIdxStr = true;
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

struct span_plan span_plan_read(const char *text)
{
    struct span_plan plan = ((const struct stored_plan *)text)->plan;
    plan.conditions[LEFT] = text + sizeof(struct stored_plan);
    plan.conditions[RIGHT] = plan.conditions[LEFT] + strlen(plan.conditions[LEFT]) + 1;
    return plan;
}

struct fold_plan *span_plan_fold(const char *text)
{
    return &((struct stored_plan *)text)->fold;
}

bool span_plans_match(const struct span_plan *a, const struct span_plan *b)
{
    return a->used == b->used && a->equal_column == b->equal_column &&
           strcmp(a->conditions[LEFT], b->conditions[LEFT]) == 0 &&
           strcmp(a->conditions[RIGHT], b->conditions[RIGHT]) == 0;
}
