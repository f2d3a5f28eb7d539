#include "sql/plan.h"

#include "sql/vtab.h"

/* Costs, on SQLite's scale, where a row of an ordinary table costs about 3. */
#define COST_OF_ROW 4.0        /* handed to SQLite */
#define COST_OF_CHECK 0.25     /* by a filter */
#define COST_OF_SORTING 1.0    /* a row, by one column */
#define COST_OF_DISORDER 20.0  /* a row, beyond what SQLite expects its own sorter to take */
#define COST_OF_LOOK_UP 6.0    /* by id */
#define COST_OF_FOUND_ROW 30.0 /* through an index: dearer than a few look-ups, which keep the rows in time order */
#define COST_OF_SEARCH 20.0    /* starting a scan */

/* The shares of rows that are taken to pass where the value is not known yet. */
#define SHARE_IN_RANGE 0.25
#define SHARE_NOT_EQUAL 0.9
#define KEYS_IN_LIST 5.0

#define MANY_ROWS_PER_ID 8.0

/* SQLite underrates its sorter. A scan that spares a join from it claims so many times fewer rows, to be put first. */
#define GAIN_OF_GROUPING 4.0

/* What sqlite3_vtab_distinct() says. */
enum { WANTS_GROUPS = 1, WANTS_DISTINCT = 2 };

struct planner {
    const struct hazards *hazards;
    struct column *columns;
    sqlite3_index_info *info;
    struct plan plan;
    bool joined;             /* It will be run for each row of another table. */
    double candidates, rows; /* before and after checking */
    double skew;             /* how many times more rows a common id has than the mean one */
    double shares[MAX_FILTERS];
};

/* The plan numbers columns from the rowid. */
static uint8_t plan_column(int column)
{
    return (uint8_t)(column + 1);
}

static bool is_equality(int op)
{
    return op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_IS;
}

static bool is_null_test(int op)
{
    return op == SQLITE_INDEX_CONSTRAINT_ISNULL || op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL;
}

static bool is_inequality(int op)
{
    return op == SQLITE_INDEX_CONSTRAINT_NE || op == SQLITE_INDEX_CONSTRAINT_ISNOT;
}

/* The constraint's operator, or 0 if no filter can take it. */
static int usable_op(const struct planner *planner, int i)
{
    const struct sqlite3_index_constraint *constraint = &planner->info->aConstraint[i];
    if (!constraint->usable || constraint->op == SQLITE_INDEX_CONSTRAINT_LIMIT ||
        constraint->op == SQLITE_INDEX_CONSTRAINT_OFFSET || !hazards_allow_filter(planner->hazards, constraint->op))
        return 0;
    const struct column *column = &planner->columns[constraint->iColumn];
    if (!row_filter_supports(column, constraint->op) ||
        (column->type == COLUMN_STRING && !is_null_test(constraint->op) && !vtab_is_binary(planner->info, i)))
        return 0;
    if (row_filter_is_pattern(constraint->op) && (hazards_include(planner->hazards, HAZARD_OWN_PATTERNS) ||
                                                  !row_filter_takes_pattern(vtab_literal(planner->info, i))))
        return 0;
    return sqlite3_vtab_in(planner->info, i, -1) ? CONSTRAINT_IN : constraint->op;
}

/* SQLite checks the other constraints on the one row faster than we could set up filters for them. */
static bool choose_look_up(const struct planner *planner)
{
    sqlite3_index_info *info = planner->info;
    for (int i = 0; i < info->nConstraint; i++) {
        if (is_equality(usable_op(planner, i)) &&
            planner->columns[info->aConstraint[i].iColumn].type == COLUMN_ROW_ID) {
            info->idxNum = PLAN_LOOK_UP;
            info->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){1, true};
            info->idxFlags = SQLITE_INDEX_SCAN_UNIQUE;
            info->estimatedRows = 1;
            info->estimatedCost = COST_OF_LOOK_UP;
            return true;
        }
    }
    return false;
}

static double share_kept(struct column *column, int op, sqlite3_value *literal)
{
    if (literal || is_null_test(op)) {
        struct row_filter filter = {0};
        row_filter_set(&filter, column, op, literal);
        double share = row_filter_selectivity(&filter);
        row_filter_free(&filter);
        return share;
    }
    if (is_equality(op) || op == CONSTRAINT_IN)
        return fmin(1, (op == CONSTRAINT_IN ? KEYS_IN_LIST : 1) / column_distinct(column));
    return is_inequality(op) ? SHARE_NOT_EQUAL : SHARE_IN_RANGE;
}

static void take_constraint(struct planner *planner, int i, int op)
{
    sqlite3_index_info *info = planner->info;
    struct column *column = &planner->columns[info->aConstraint[i].iColumn];
    sqlite3_value *literal = op == CONSTRAINT_IN || is_null_test(op) ? NULL : vtab_literal(info, i);
    if (op == CONSTRAINT_IN)
        sqlite3_vtab_in(info, i, true);
    double share = share_kept(column, op, literal);
    planner->rows *= share;
    if ((column_is_ordered(column) && !is_inequality(op)) || (is_equality(op) && planner->joined))
        planner->candidates *= share;
    if (is_equality(op) && !literal)
        planner->skew = fmax(planner->skew, column_id_count(column) / column_distinct(column));

    /* The filter that keeps least goes first. */
    struct plan *plan = &planner->plan;
    int at = plan->filter_count++;
    for (; at > 0 && planner->shares[at - 1] > share; at--) {
        plan->filters[at] = plan->filters[at - 1];
        planner->shares[at] = planner->shares[at - 1];
    }
    for (int earlier = 0; earlier < i; earlier++)
        info->aConstraintUsage[earlier].argvIndex += info->aConstraintUsage[earlier].argvIndex > at;
    planner->shares[at] = share;
    plan->filters[at].column = plan_column(info->aConstraint[i].iColumn);
    plan->filters[at].op = (uint8_t)op;
    info->aConstraintUsage[i] =
        (struct sqlite3_index_constraint_usage){at + 1, row_filter_is_exact(column, op, literal)};
}

static void choose_filters(struct planner *planner)
{
    sqlite3_index_info *info = planner->info;
    for (int i = 0; i < info->nConstraint; i++)
        planner->joined |= is_equality(usable_op(planner, i)) && !vtab_literal(info, i);
    for (int i = 0; i < info->nConstraint && planner->plan.filter_count < MAX_FILTERS; i++) {
        int op = usable_op(planner, i);
        /* In a join we would read a long list again for every row of the other table. */
        if (op && !(op == CONSTRAINT_IN && planner->joined))
            take_constraint(planner, i, op);
    }
}

static bool uses_only_ordering_columns(const struct planner *planner)
{
    const sqlite3_index_info *info = planner->info;
    uint64_t others = info->colUsed;
    for (int i = 0; i < info->nOrderBy; i++) {
        if (info->aOrderBy[i].iColumn >= 0 && info->aOrderBy[i].iColumn < 63)
            others &= ~(UINT64_C(1) << info->aOrderBy[i].iColumn);
    }
    return others == 0 && !hazards_include(planner->hazards, HAZARD_ROWID);
}

/* Terms at the end that follow the table's own order need no sort: only a direction to read it in. */
static void choose_order(struct planner *planner)
{
    sqlite3_index_info *info = planner->info;
    const struct sqlite3_index_orderby *terms = info->aOrderBy;
    int count = info->nOrderBy;
    for (int i = 0; i < count; i++) {
        if (planner->columns[terms[i].iColumn].type == COLUMN_ROW_ID)
            count = i + 1;
    }
    if (count == 0)
        return;
    bool descending = terms[count - 1].desc;
    int sorts = count;
    while (sorts > 0 && column_is_ordered(&planner->columns[terms[sorts - 1].iColumn]) &&
           terms[sorts - 1].desc == descending)
        sorts--;
    /* The order of a join's inner table is of no use to SQLite, but it asks all the same. */
    if (sorts > MAX_SORTS || (sorts && planner->joined))
        return;
    /* For a plain DISTINCT, SQLite looks each row up in a set whatever their order, so only dropping rows helps. */
    int wanted = sqlite3_vtab_distinct(info);
    planner->plan.distinct = wanted >= WANTS_DISTINCT && sorts == count && uses_only_ordering_columns(planner);
    if (wanted == WANTS_DISTINCT && !planner->plan.distinct)
        return;
    planner->plan.backwards = sorts < count && descending;
    planner->plan.sort_count = (uint8_t)sorts;
    for (int i = 0; i < sorts; i++) {
        planner->plan.sorts[i].column = plan_column(terms[i].iColumn);
        planner->plan.sorts[i].descending = terms[i].desc;
    }
    info->orderByConsumed = true;
}

void plan_choose(const struct sql_session *session, struct column *columns, sqlite3_index_info *info)
{
    double row_count = columns->table->row_count;
    struct planner planner = {&session->hazards, columns, info, .candidates = row_count, .rows = row_count, .skew = 1};
    if (choose_look_up(&planner))
        return;
    choose_filters(&planner);
    choose_order(&planner);

    double rows = fmax(planner.rows, 1);
    info->estimatedRows = (sqlite3_int64)ceil(rows);
    info->estimatedCost = COST_OF_SEARCH + planner.candidates * COST_OF_CHECK +
                          rows * (COST_OF_ROW + planner.plan.sort_count * COST_OF_SORTING);
    /* A sample meets only the common ids, but a join that tries each id once reads each row once. */
    double mean_rows = planner.candidates / planner.skew;
    if (planner.joined)
        info->estimatedRows = (sqlite3_int64)ceil(rows / planner.skew);
    /* With few rows for each id, the searches themselves cost most. */
    if (planner.joined && mean_rows >= MANY_ROWS_PER_ID)
        info->estimatedCost = fmin(info->estimatedCost, COST_OF_SEARCH + mean_rows * COST_OF_FOUND_ROW);
    if (info->orderByConsumed && !planner.joined && sqlite3_vtab_distinct(info) == WANTS_GROUPS)
        info->estimatedRows = (sqlite3_int64)ceil(rows / GAIN_OF_GROUPING);
    /* As the inner table of a join, it cannot give the order that is wanted of it. */
    if (planner.joined && info->nOrderBy)
        info->estimatedCost += rows * COST_OF_DISORDER;
    fold_plan_name(&planner.plan.fold, "scan", session, info);
    info->idxNum = PLAN_SCAN;
    info->idxStr = sqlite3_malloc(sizeof(planner.plan));
    if (!info->idxStr)
        error_raise("out of memory");
    memcpy(info->idxStr, &planner.plan, sizeof(planner.plan));
    info->needToFreeIdxStr = true;
}
