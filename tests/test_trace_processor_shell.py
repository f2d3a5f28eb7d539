"""The program under Perfetto's name: its flags, and its CSV byte for byte."""

import contextlib
import os
import pty
import re
import sqlite3
import subprocess

import pytest
from harness import BINARY, run
from rpc_client import serve
from writers import ftrace

TRACE = ftrace.trace(ftrace.marker(10, "B|100|draw"), ftrace.marker(15, "E|100"))
SQL, CSV = "SELECT name, dur FROM slice", '"name","dur"\n"draw",5000\n'


@pytest.fixture
def program(tmp_path):
    (tmp_path / "trace_processor_shell").symlink_to(BINARY)
    return tmp_path / "trace_processor_shell"


@pytest.fixture
def shell(program, save):
    """Runs in a folder that holds `trace` and `q.sql`."""
    save(TRACE, "trace")
    save(SQL, "q.sql")
    return lambda *arguments, **options: run(*arguments, binary=program, cwd=program.parent, **options)


@pytest.mark.parametrize("value, text", [
    ("NULL", '"[NULL]"'), ("-7", "-7"), ("2.0", "2.000000"), ("1e-9", "0.000000"), ("1e999", "inf"),
    ("power(2, 900)", str(2**900)[:255]), ("''", '""'), ("'=say \"a,b\"' || char(10)", '"=say "a,b"\n"'),
    ("'a' || char(0) || 'b'", '"a"'), ("x'01'", '"<raw bytes>"')])
def test_values_are_printed_as_perfetto_prints_them(shell, value, text):
    assert shell("trace", "-Q", f"SELECT {value} AS v, 1 AS w").stdout == f'"v","w"\n{text},1\n'


def test_every_result_is_printed_but_those_that_perfetto_keeps_silent(shell):
    script = """CREATE PERFETTO TABLE t AS SELECT 1 AS a; SELECT a FROM t;; -- a comment;
        SELECT 5 AS suppress_query_output; SELECT 5 AS suppress_query_output WHERE 0;
        SELECT IMPORT('slices.with_context'); SELECT CREATE_FUNCTION('two()', 'INT', 'SELECT 2');
        CREATE VIEW v AS SELECT 1; SELECT a AS none FROM t WHERE 0; SELECT NULL AS n; SELECT two() AS ";" -- the end"""
    assert shell("trace", "-Q", script).stdout == '"a"\n1\n\n"none"\n\n"n"\n"[NULL]"\n\n";"\n2\n'


def test_a_statement_that_fails_prints_nothing_and_names_its_line(shell, save):
    save("SELECT 1 AS a;\n\nSELECT abs(-9223372036854775807 - column1) FROM (VALUES (0), (1));\nSELECT 2", "bad.sql")
    done = shell("trace", "-q", "bad.sql", status=1)
    assert done.stdout == '"a"\n1\n' and re.search(r"overflow\n.*bad\.sql\D+3", done.stderr)


def test_a_result_larger_than_what_is_held_back_is_whole(shell):
    sql = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20) SELECT i, hex(zeroblob(500000)) z FROM n"
    expected = '"i","z"\n' + "".join(f'{i},"{"0" * 10**6}"\n' for i in range(1, 21)) + "\n" + CSV
    is_whole = shell("trace", "-Q", f"{sql}; {SQL}").stdout == expected
    assert is_whole


def test_a_terminal_gets_no_control_characters(program, save):
    ours, theirs = pty.openpty()
    with open(ours, "rb", 0) as screen, open(theirs, "wb") as terminal:
        subprocess.run([program, save(TRACE), "-Q", "SELECT char(27) AS c"], stdout=terminal, check=True)
        assert screen.readline() + screen.readline() == b'"c"\r\n"\\x1b"\r\n'


@pytest.mark.parametrize("words", [
    ["-q", "q.sql", "trace"], ["trace", "--query-file=q.sql"], ["--query-string", SQL, "trace"], ["trace", "-q", "-"],
    ["query", "trace", SQL], ["query", "-f", "q.sql", "trace"], ["query", "trace"],
    ["--no-ftrace-raw", "--full-sort", "-W", "--dev", "--extra-checks", "--allow-sql-file-access", "-Q", SQL, "trace"]])
def test_each_way_to_give_sql_prints_the_same(shell, words):
    assert shell(*words, stdin=SQL.encode()).stdout == CSV


def test_the_short_name_works_too(tmp_path, save):
    os.symlink(BINARY, tmp_path / "trace_processor")
    assert run(save(TRACE), "-Q", SQL, binary=tmp_path / "trace_processor").stdout == CSV


def test_the_shell_follows_the_query_in_the_same_session(shell):
    assert "42" in shell("trace", "-i", "-Q", "CREATE VIEW v AS SELECT 6 * 7 AS n", stdin=b"SELECT n FROM v;").stdout
    assert "draw" in shell("trace", stdin=SQL.encode()).stdout


def test_the_perf_file_holds_two_numbers_and_no_line_end(shell, tmp_path):
    shell("trace", "-q", "q.sql", "--perf-file", "times")
    assert re.fullmatch(r"[1-9]\d*,[1-9]\d*", (tmp_path / "times").read_text())


@pytest.mark.parametrize("words", [["-e", "out.json", "trace"], ["export", "sqlite", "-o", "out.json", "trace"]])
def test_an_export_is_sqlite_whatever_its_name(shell, tmp_path, words):
    shell(*words)
    with contextlib.closing(sqlite3.connect(tmp_path / "out.json")) as database:
        assert database.execute(SQL).fetchall() == [("draw", 5000)]


@pytest.mark.parametrize("words", [["-D", "--http-port", "0", "--no-ftrace-raw"], ["server", "http", "--port", "0"],
                                   ["--httpd", "--http-port=0", "--http-ip-address", "127.0.0.1"]])
def test_it_serves_without_a_trace(program, words):
    with serve(command=[program, *words]) as server:
        server.upload(TRACE.encode())
        assert server.query(SQL) == [("draw", 5000)]


@pytest.mark.parametrize("words, cause", [
    ("trace --run-metrics android_cpu", "does not have Perfetto's --run-metrics"), ("trace --summary", "--summary"),
    ("trace --crop-track-events -q q.sql", "--crop-track-events"), ("metrics trace", "subcommands"),
    ("-D --http-port 0 --http-additional-cors-origins x", "cors"), ("server stdio", "server http"),
    ("-D --http-port 0 --allow-sql-file-access", "every user"), ("trace --http-ip-address ::", "only on 127.0.0.1"),
    ("-D --http-port 0 -q q.sql", "-D only serves"), ("trace -e out -q q.sql", "-e only exports"),
    ("export arrow_tar -o out trace", "export sqlite"), ("trace -p times", "--perf-file"), ("-q q.sql", "no trace"),
    ("trace trace -q q.sql", "one trace"), ("trace -Q ;", "No valid SQL"), ("- -q -", "standard input"),
    ("trace --absent", "unknown option --absent (see 'trace_processor_shell --help')")])
def test_what_cannot_be_honoured_is_an_error_with_status_1(shell, words, cause):
    done = shell(*words.split(), status=1)
    assert cause in done.stderr and not done.stdout


def test_help_and_version_say_what_the_program_is(shell):
    assert re.match(r"usage: trace_processor_shell .*Fenceline.*--httpd", shell("-h").stdout, re.S)
    assert shell("-v").stdout == shell("--version").stdout == run("--version").stdout
