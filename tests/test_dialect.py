"""Perfetto's statements: tables, views, indexes, functions and macros."""

import os
import random

import pytest
from harness import query, run
from writers import ftrace


def rows(sql, *arguments):
    return query(os.devnull, sql, *arguments)


def failure(sql):
    return run("query", os.devnull, "-Q", sql, status=1).stderr


def count_to(limit):
    return f"WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < {limit - 1}) "


def test_a_table_keeps_its_rows_in_their_order():
    sql = f"CREATE PERFETTO TABLE t AS {count_to(3000)} SELECT i * 7 % 3001, 'n' || (i % 5), i / 2.0 FROM n;"
    assert rows(sql + "SELECT * FROM t") == [(i * 7 % 3001, f"n{i % 5}", i / 2) for i in range(3000)]


@pytest.mark.parametrize("values", [
    "1, 2.5", "2.0, 1", "'1', 1", "1, '1'", "x'00ff', NULL", "-9223372036854775808, 0", "5e-324, 1.0", "NULL, NULL",
    "'', NULL", "9007199254740993, 0.5", "9e999, -9e999", "'a' || char(0) || 'b', 'a'",
])
def test_every_value_keeps_its_type(values):
    source = "VALUES " + ", ".join(f"({value})" for value in values.split(", "))
    shown = "SELECT typeof(column1), hex(column1), column1 FROM "
    assert rows(f"CREATE PERFETTO TABLE t AS {source}; {shown} t") == rows(f"{shown} ({source})")


@pytest.mark.parametrize("seed", range(4))
def test_a_table_answers_as_one_of_sqlites_does(seed):
    choose = random.Random(seed)
    source = (f"{count_to(2500)} SELECT i AS id, i / 3 - 9 AS up, nullif(i * {choose.randrange(3, 99)} % 17, 4) AS k,"
              " nullif('s' || (i * i % 7), 's2') AS s, i * 31 % 11 / 4.0 AS r FROM n")
    sql = f"CREATE PERFETTO TABLE packed AS {source}; CREATE TABLE plain AS {source};"
    sql += "CREATE PERFETTO INDEX by_k ON packed(k, s);" * (seed % 2)
    checks = []
    for _ in range(40):
        terms = [f"a.{choose.choice(['id', 'up', 'k', 'r'])} {choose.choice(['=', '<', '>=', '!=', 'IS'])} "
                 f"{choose.choice([-9, 0, 1, 1.5, 16, 700, 'NULL'])}", f"a.s = 's{choose.randrange(5)}'"]
        key = choose.choice(["id", "up", "k", "s"])
        question = (f"(SELECT group_concat(x) FROM (SELECT a.id || ':' || b.id AS x FROM @ a JOIN @ b ON b.id = a.up"
                    f" WHERE {choose.choice([' AND ', ' OR ']).join(terms)} ORDER BY a.{key} DESC, a.id))")
        checks.append(f"{question.replace('@', 'packed')} IS {question.replace('@', 'plain')}")
    assert rows(sql + "SELECT " + ", ".join(checks)) == [(1,) * 40]


def test_a_table_is_replaced_from_itself_dropped_and_renamed():
    assert rows("""
        CREATE PERFETTO TABLE t AS SELECT 20 AS a;
        CREATE OR REPLACE PERFETTO TABLE t AS SELECT a + 1 AS a FROM t;
        CREATE PERFETTO TABLE "the ""u" AS SELECT 'gone' AS a; DROP TABLE "the ""u";
        CREATE PERFETTO TABLE "the ""u" AS SELECT a * 2 AS a FROM t;
        BEGIN; DROP TABLE t; ROLLBACK;
        ALTER TABLE t RENAME TO v;
        SELECT *, (SELECT count(*) FROM perfetto_table_info('v')) FROM v, "the ""u" """) == [(21, 42, 2)]


def test_a_schema_names_columns_in_any_order_and_makes_reals_of_integers():
    assert rows("""
        CREATE PERFETTO TABLE t(b DOUBLE, a JOINID(slice.id)) AS SELECT 1 AS a, 3 AS b;
        CREATE PERFETTO VIEW v(half DOUBLE, a LONG) AS SELECT a, b / 2 AS half FROM t;
        SELECT a, half FROM v""") == [(1, 1.5)]


def test_table_info_describes_each_column():
    assert rows("""
        CREATE PERFETTO TABLE t AS VALUES (0, -1, 1 << 40, 'b', 0.5), (1, 5, NULL, 'a', 0.25);
        SELECT col_type, nullable > 0, sorted FROM perfetto_table_info('t')""") == [
        ("id", 0, 0), ("int32", 0, 2), ("int64", 1, 3), ("string", 0, 3), ("double", 0, 3), ("id", 0, 0)]


@pytest.mark.parametrize("values", ["(1), (2)", "(1), ('two')"], ids=["packed", "plain"])
def test_an_index_is_made_replaced_and_dropped(values):
    made = f"CREATE PERFETTO TABLE t AS VALUES {values}; CREATE PERFETTO INDEX i ON t(column1);"
    assert rows(made + "CREATE OR REPLACE PERFETTO INDEX i ON t(column1); SELECT * FROM t WHERE column1 = 1") == [(1,)]
    assert "index t.i already exists" in failure(made + "CREATE PERFETTO INDEX i ON t(column1)")
    assert "no such index: t.i" in failure(made + "DROP PERFETTO INDEX i ON t;" * 2)
    assert rows(made + "DROP TABLE t;" + made + "SELECT count(*) FROM t") == [(2,)]


def test_functions_recurse_and_see_replacements():
    assert rows("""
        CREATE PERFETTO FUNCTION base() RETURNS LONG AS SELECT 0;
        CREATE PERFETTO FUNCTION sum_to(n LONG) RETURNS LONG AS SELECT iif($n = 0, base(), $n + sum_to($n - 1));
        SELECT sum_to(3);
        CREATE OR REPLACE PERFETTO FUNCTION base() RETURNS LONG AS SELECT 1000000;
        CREATE PERFETTO FUNCTION minus(a LONG, b LONG) RETURNS LONG AS SELECT -$b + $a WHERE $a > 0;
        SELECT sum_to(900), minus(5, 2), minus(-5, 2)""") == [(1000000 + 900 * 901 // 2, 3, None)]


def test_table_functions_join_recurse_and_see_replacements():
    assert rows("""
        CREATE PERFETTO FUNCTION leaf() RETURNS TABLE(s STRING) AS SELECT 'old' AS s;
        CREATE PERFETTO FUNCTION down(n LONG) RETURNS TABLE(n LONG, s STRING) AS
          SELECT s, $n AS n FROM leaf() UNION ALL SELECT s, n FROM down($n - 1) WHERE $n > 1;
        SELECT * FROM down(2);
        CREATE OR REPLACE PERFETTO FUNCTION leaf() RETURNS TABLE(s STRING) AS SELECT 'new' AS s;
        SELECT * FROM (VALUES (1), (3)), down(column1) WHERE n = 1 OR n = 3""") == [
        (1, 1, "new"), (3, 3, "new"), (3, 1, "new")]


def test_a_function_delegates_with_any_number_of_arguments():
    assert rows("CREATE PERFETTO FUNCTION glue(parts ANY...) RETURNS STRING DELEGATES TO concat;"
                "SELECT glue('a'), glue('a', 1, 'b'), glue(2)") == [("a", "a1b", "2")]


def test_the_older_functions_define_functions():
    assert rows("SELECT create_function('twice(x INT)', 'INT', 'SELECT 2 * $x'),"
                " create_view_function('pair(x INT)', 'y INT', 'SELECT $x AS y UNION ALL SELECT twice($x)'),"
                " import('time.conversion'); SELECT time_from_us(y) FROM pair(4)") == [(4000,), (8000,)]


def test_macros_nest_and_leave_strings_comments_and_variables_alone():
    assert rows("""
        CREATE PERFETTO MACRO minus(a Expr, b Expr) RETURNS Expr AS $a-$b -- the difference
        ;
        CREATE PERFETTO MACRO top(t TableOrSubquery, c ColumnName) RETURNS TableOrSubquery AS
          (SELECT max(x.$c) FROM $t x);
        CREATE PERFETTO MACRO apply(m Expr, x Expr) RETURNS Expr AS $m!($x);
        CREATE PERFETTO FUNCTION f(a LONG) RETURNS LONG AS SELECT minus!(10, $a);
        SELECT minus!(1, -1), minus!(minus!(9, max(1, 2)), 3 -- a comment, with a comma
          ), top!((VALUES (1), (8)), column1), apply!(cast_int, 2.9), f(4), 'no!(1)' /* nor!() */, 1!=(2),
          cast_double!(1) / 2, cast_string!(12)""") == [(2, 4, 8, 2, 6, "no!(1)", 1, 0.5, "12")]


DOUBLING = "CREATE PERFETTO MACRO d(x Expr) RETURNS Expr AS $x + $x; SELECT " + "d!(" * 40 + "1" + ")" * 40
FUNCTION = "CREATE PERFETTO FUNCTION f(x LONG) RETURNS LONG AS "
TABLE_FUNCTION = "CREATE PERFETTO FUNCTION f(x LONG) RETURNS TABLE(y LONG) AS "


@pytest.mark.parametrize("sql, cause", [
    ("CREATE PERFETTO TABLE t(a LONG) AS SELECT 'x' AS a", "the column a is declared LONG, but row 1 holds text"),
    ("CREATE PERFETTO TABLE t(a LONG) AS SELECT 1 AS b", "the column a is declared, but the query lacks it"),
    ("CREATE PERFETTO VIEW t(a LONG) AS SELECT 1 AS a, 2 AS b", "column b is not declared"),
    ("CREATE PERFETTO TABLE t AS SELECT 1 AS a, 2 AS A", "two columns named A"),
    ("CREATE PERFETTO TABLE t(a TEXT) AS SELECT 1", "expected a type"),
    ("CREATE PERFETTO TABLE t AS", "expected one statement"),
    ("CREATE PERFETTO TABLE t AS CREATE TABLE u(a)", "expected a SELECT"),
    ("CREATE PERFETTO TABLE t AS SELECT 1;" * 2, "already exists"),
    ("CREATE PERFETTO TABLE t AS SELECT 1; DELETE FROM t", "may not be modified"),
    ("CREATE PERFETTO TABLE t AS SELECT 1; CREATE VIRTUAL TABLE u USING perfetto_table(0)", "u has no rows"),
    ("CREATE PERFETTO TABLE t AS SELECT 1 AS a; CREATE PERFETTO INDEX i ON t(b)", "no such column: t.b"),
    ("CREATE PERFETTO TRIGGER", "expected TABLE, VIEW, FUNCTION, MACRO or INDEX"),
    (FUNCTION + "SELECT f($x); SELECT f(1)", "f: calls are nested more than 1000 deep"),
    (TABLE_FUNCTION + "SELECT y FROM f($x); SELECT * FROM f(1)", "f: calls are nested more than 1000 deep"),
    (TABLE_FUNCTION + "SELECT 1 AS y; SELECT * FROM f()", "f takes 1 argument, not 0"),
    ("CREATE PERFETTO FUNCTION slice() RETURNS TABLE(y LONG) AS SELECT 1 AS y", "a table named slice already exists"),
    (FUNCTION + "SELECT $y", "$y is not an argument of f"),
    (FUNCTION + "SELECT 1, 2", "must give one column"),
    (FUNCTION + "VALUES (1), (2); SELECT f(1)", "more than one row"),
    (FUNCTION + "SELECT 1; SELECT f('x')", "f: the argument x must be LONG"),
    ((FUNCTION + "SELECT 1;") * 2, "the function f already exists"),
    ("CREATE PERFETTO FUNCTION f() RETURNS LONG DELEGATES TO sum", "no such scalar function: sum"),
    ("CREATE PERFETTO MACRO m() RETURNS Expr AS m!(); SELECT m!()", "nested more than 128 deep"),
    ("CREATE PERFETTO MACRO m() RETURNS Expr AS; m!()", "expected one statement"),
    (DOUBLING, "expand to more than 64 MB"),
    ("SELECT cast_int!(1, 2)", "cast_int! takes 1 argument, not 2"),
    ("SELECT cast_int!((1)", "no closing parenthesis"),
    ("SELECT absent!()", "no such macro: absent"),
], ids=lambda text: text[:40])
def test_a_wrong_statement_names_its_cause(sql, cause):
    assert cause in failure(sql).splitlines()[0]


@pytest.mark.parametrize("seed", range(2))
def test_damaged_statements_never_crash(seed):
    choose = random.Random(seed)
    words = ("CREATE PERFETTO MACRO m ( a Expr ) RETURNS Expr AS ( $a ) ; CREATE PERFETTO FUNCTION f ( x LONG ) RETURNS"
             " TABLE ( y ID ( t . c ) ) AS SELECT m ! ( $x ) AS y ; CREATE PERFETTO TABLE t ( y LONG ) AS SELECT * FROM"
             " f ( 1 ) ; CREATE PERFETTO INDEX i ON t ( y ) ; INCLUDE PERFETTO MODULE time . * ; SELECT 1").split()
    for _ in range(25):
        changed = list(words)
        changed[choose.randrange(len(words))] = choose.choice(["", "'", "/*", ";", "é", *words])
        error = run("query", os.devnull, "-Q", " ".join(changed), status=(0, 1)).stderr
        assert "warning" in error or error.endswith("^\n")


def test_an_error_shows_the_file_the_line_and_the_nearest_name(save):
    path = save("\ufeffSELECT 1;\r\nSELECT 'é',\r\n\t'é',\tdurr FROM slice;\r\n", "q.sql")
    assert run("query", os.devnull, "-q", path, status=1).stderr == (
        f"fenceline: no such column: durr (did you mean dur?)\n  at {path}:3:\n"
        "    'é', durr FROM slice;\n"
        "         ^\n")


@pytest.mark.parametrize("sql, nearest, marked", [
    ("SELECT 1 FROM slcie", "slice", "slcie"),
    ("CREATE PERFETTO TABLE frames_seen AS SELECT 1; SELECT 1 FROM frame_seen", "frames_seen", "frame_seen"),
    ("SELECT s.duration FROM sched s", "dur", "s.duration"),
    ("WITH busy AS (SELECT 1 AS total) SELECT totl FROM busy", "total", "totl"),
    ("SELECT " + "1 + " * 60 + "trace_strat()", "trace_start", "trace_strat"),
    ("SELECT cast_int!(nmae) FROM thread", "name", "nmae"),
])
def test_the_caret_is_under_a_misspelt_name(sql, nearest, marked):
    cause, _, code, caret = failure(sql).splitlines()
    assert cause.endswith(f"(did you mean {nearest}?)") and code[caret.index("^"):].startswith(marked)


def test_an_error_in_a_macro_shows_its_body_and_the_call():
    assert failure("CREATE PERFETTO MACRO m() RETURNS Expr AS\n1 + zzz;\nSELECT m!()").splitlines() == [
        "fenceline: no such column: zzz", "  at line 2:", "    1 + zzz;", "        ^",
        "  in the macro called at line 3:", "    SELECT m!()", "           ^"]


@pytest.mark.parametrize("after", ["", "; SELECT 2"])
def test_an_error_while_running_shows_its_statement(after):
    assert "overflow\n  at line 2:\n    SELECT abs(" in failure("SELECT 1;\nSELECT abs(-1 << 63)" + after)


def test_an_error_keeps_a_querys_text_harmless():
    error = failure("SELECT '\x1b[2J', [a\n  b\x07]")
    assert error.splitlines()[0] == "fenceline: no such column: a\\n  b\\x07" and "\x1b" not in error
    code, caret = error.splitlines()[2:]
    assert code[caret.index("^"):] == "[a"


def test_the_shell_lists_a_users_table_and_counts_lines(save):
    script = save("CREATE PERFETTO TABLE mine AS\nSELECT 1 AS a, ';' AS b;\n.tables mine\n.schema mine\n\nSELECT 1;\n"
                  "SELECT 2; SELECT\n  oops;\n", "script.sql")
    done = run("query", save(ftrace.trace(ftrace.marker(1, "B|1|a"))), stdin=f".read {script}\n".encode(), status=1)
    assert "mine\nCREATE PERFETTO TABLE mine(a INTEGER, b TEXT);\n" in done.stdout
    assert f"at {script}:8:" in done.stderr


def test_sql_runs_on_an_empty_file_with_a_warning(save):
    path = save(b"")
    done = run("query", path, "--format", "csv", "-Q", "CREATE PERFETTO TABLE frame AS SELECT 7 a; SELECT * FROM frame")
    assert done.stdout.split() == ["a", "7"] and done.stderr == f"fenceline: warning: {path}: the file is empty\n"


@pytest.mark.parametrize("arguments", [
    ["-Q", "SELECT count(*) FROM sched"], ["-Q", "SELECT 1; SELECT * FROM args"], ["-Q", "SELECT trace_dur()"],
    ["-Q", "INCLUDE PERFETTO MODULE linux.cpu.idle"], ["-Q", "SELECT * FROM ancestor_slice(0)"], [],
])
def test_reading_an_empty_file_is_one_line_with_the_path_and_cause(save, arguments):
    path = save(b"")
    done = run("query", path, *arguments, status=1)
    assert done.stdout == "" and done.stderr == f"fenceline: {path}: the file is empty\n"


def test_an_empty_file_among_others_is_an_error(save):
    assert "the file is empty" in run("query", save(ftrace.trace()), save(b""), "-Q", "SELECT 1", status=1).stderr
