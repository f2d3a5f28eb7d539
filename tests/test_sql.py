"""`fenceline query`: statements, arguments, views, options and the table reference."""

import subprocess
import sys

import pytest
from harness import BINARY, ROOT, query, run
from writers import ftrace


@pytest.fixture
def trace(save):
    return save(ftrace.trace(
        ftrace.switch(10, ("swapper/0", 0), ("app", 100), state="R"),
        ftrace.marker(20, "B|100|draw", tgid=100),
        ftrace.marker(22, "I|100|tick", tgid=100),
        ftrace.marker(25, "C|100|load|2.5", tgid=100),
        ftrace.marker(30, "E|100", tgid=100),
        ftrace.line(35, "cpu_frequency", "state=800000 cpu_id=0"),
        ftrace.line(37, "made_up", "apples=3 colour=red"),
        ftrace.switch(40, ("app", 100), ("swapper/0", 0))))


def test_only_the_last_statement_prints(trace):
    sql = """SELECT 1; CREATE TABLE t(a); -- a comment; with a semicolon
             CREATE TRIGGER more AFTER INSERT ON t BEGIN INSERT INTO t VALUES ('two'); END;
             INSERT INTO t VALUES ('a;''b') /* ; */; SELECT a AS [x;y] FROM t;; /* the end */ -- really"""
    assert query(trace, sql) == [("a;'b",), ("two",)]


@pytest.mark.parametrize("sql", ["", " ; -- nothing", "CREATE VIEW v AS SELECT 1", "SELECT 1 WHERE 0"])
def test_no_rows_is_an_empty_array(trace, sql):
    assert query(trace, sql) == []


@pytest.mark.parametrize("sql, cause", [
    ("SELECT * FROM nowhere", "no such table: nowhere"),
    ("SELECT nothing_here FROM sched; SELECT 1", "no such column: nothing_here"),
    ("SELECT 'open", "unrecognized token"),
    ("SELECT abs(-9223372036854775807 - 1); SELECT 1", "integer overflow"),
    ("DELETE FROM slice", "may not be modified"),
    ("SELECT EXTRACT_ARG('comm', 1)", "must be an arg_set_id"),
])
def test_an_error_names_its_cause_and_prints_no_rows(trace, sql, cause):
    done = run("query", trace, "-Q", sql, status=1)
    assert cause in done.stderr and done.stdout == ""


def test_sql_comes_from_a_file_or_standard_input_as_editors_save_it(trace, save):
    text = b"\xef\xbb\xbf-- title\r\nSELECT 1;\r\nSELECT\r\n 2 AS n;\r\n\r\n"
    assert run("query", trace, "-q", save(text), "--format", "json").stdout == '[{"n":2}]\n'
    assert run("query", trace, "-q", "-", "--format", "json", stdin=text).stdout == '[{"n":2}]\n'


def test_an_unreadable_sql_file_is_named(trace, save, tmp_path):
    assert "missing.sql: No such file" in run("query", trace, "-q", tmp_path / "missing.sql", status=1).stderr
    assert "not UTF-8" in run("query", trace, "-q", save("SELECT 1".encode("utf-16")), status=1).stderr
    assert "Is a directory" in run("query", trace, "-q", tmp_path, status=1).stderr


def test_wrong_usage_is_status_2(trace):
    run("query", trace, "-Q", "SELECT 1", "--format", "xml", status=2)
    run("query", trace, "-Q", "SELECT 1", "-q", "file", status=2)
    run("query", "-", stdin=trace.read_bytes(), status=2)
    run("query", "-", "-q", "-", stdin=trace.read_bytes(), status=2)


def test_the_perf_file_has_two_times(trace, tmp_path):
    run("query", trace, "-Q", "SELECT 1", "--perf-file", tmp_path / "times")
    load, querying = map(int, (tmp_path / "times").read_text().split(","))
    assert load > 0 and querying > 0
    run("query", trace, "-Q", "SELECT 1", "--perf-file", tmp_path / "no/times", status=1)


def test_extract_arg_keeps_types_and_gives_null_for_what_is_missing(trace):
    sql = """SELECT EXTRACT_ARG(arg_set_id, 'next_pid'), EXTRACT_ARG(arg_set_id, 'next_comm'),
             EXTRACT_ARG(arg_set_id, 'next'), EXTRACT_ARG(arg_set_id, NULL), EXTRACT_ARG(NULL, 'next_pid'),
             EXTRACT_ARG(-1, 'next_pid') FROM ftrace_event WHERE id = 0"""
    assert query(trace, sql) == [(100, "app", None, None, None, None)]


def test_args_has_perfettos_columns(trace):
    sql = """SELECT flat_key, key, int_value, string_value, real_value, value_type, display_value
             FROM ftrace_event JOIN args USING (arg_set_id) WHERE name = 'made_up' ORDER BY args.id"""
    assert query(trace, sql) == [("apples", "apples", 3, None, None, "int", "3"),
                                 ("colour", "colour", None, "red", None, "string", "red")]


@pytest.mark.parametrize("condition, expected", [
    ("key = 'next_pid'", [0, 100]),
    ("key = 'NEXT_PID' COLLATE NOCASE", [0, 100]),
    ("key IN ('next_pid', 'apples')", [0, 3, 100]),
    ("key = 'apples' OR key = (SELECT 'next_pid')", [0, 3, 100]),
    ("key = 5", []),
    ("key = NULL", []),
    ("key = ''", []),
])
def test_a_scan_of_args_and_a_join_find_the_same(trace, condition, expected):
    for tables in ("args", "ftrace_event JOIN args USING (arg_set_id)"):
        assert query(trace, f"SELECT int_value FROM {tables} WHERE {condition} ORDER BY 1") == [(n,) for n in expected]


def test_views_pick_their_kind_of_row(trace):
    assert query(trace, "SELECT ts, ts_end FROM sched WHERE dur > 0") == [(10_000, 40_000)]
    assert query(trace, "SELECT ts, name FROM instant") == [(22_000, "tick")]
    assert query(trace, "SELECT name, value FROM counters") == [("load", 2.5), ("cpufreq", 800000.0)]
    assert query(trace, "SELECT name, cpu FROM cpu_counter_track") == [("cpufreq", 0)]
    assert query(trace, "SELECT t.name, pid FROM process_counter_track t JOIN process USING (upid)") == [("load", 100)]
    sql = "SELECT s.name, tid FROM slices s JOIN thread_track t ON t.id = track_id JOIN thread USING (utid) ORDER BY ts"
    assert query(trace, sql) == [("draw", 100), ("tick", 100)]


def test_every_documented_table_can_be_read_and_has_the_documented_columns(trace):
    documented = query(trace, "SELECT table_name, name FROM fenceline_column ORDER BY table_name, rowid")
    tables = sorted({table for table, _ in documented})
    assert {"args", "sched", "gpu_job", "track"} <= set(tables) and not any(name[0] == "_" for name in tables)
    reads = "".join(f"SELECT * FROM {table};" for table in tables)
    columns = " UNION ALL ".join(f"SELECT '{table}', name FROM pragma_table_info('{table}')" for table in tables)
    assert query(trace, reads + columns) == documented


def test_the_table_reference_is_up_to_date():
    fresh = subprocess.run([sys.executable, ROOT / "docs/make_tables.py", BINARY], capture_output=True, check=True)
    assert fresh.stdout.decode() == (ROOT / "docs/tables.md").read_text(), "run ./dev docs"
