"""Rows as a table, CSV and JSON."""

import csv
import io
import json
import math
import random
import signal
import struct
import subprocess

import pytest
from harness import BINARY, query, run
from writers import ftrace

COUNT_TO = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) "


@pytest.fixture
def trace(save):
    return save(ftrace.trace(ftrace.line(1, "cpu_idle", "state=1 cpu_id=0")))


def output(trace, sql, form, *options, **checks):
    return run("query", trace, "--format", form, "-Q", sql, *options, **checks).stdout


def test_json_numbers_are_exact_and_reals_look_real(trace):
    sql = "SELECT 9223372036854775807 a, -9223372036854775807 - 1 b, 0 c, 3.0 d, -0.1 e, 1e999 f, 0.0 g, NULL h"
    assert output(trace, sql, "json") == ('[{"a":9223372036854775807,"b":-9223372036854775808,"c":0,"d":3.0,'
                                          '"e":-0.1,"f":9e999,"g":0.0,"h":null}]\n')


def test_reals_read_back_the_same_from_the_shortest_text(trace):
    generator = random.Random(1)
    reals = [struct.unpack("d", generator.randbytes(8))[0] for _ in range(300)]
    reals += [round(generator.uniform(-1, 1) * 10**generator.randint(-3, 16), generator.randint(0, 11))
              for _ in range(700)]
    reals = [real for real in reals + [1e15, 1e22, 0.1 + 0.2] if math.isfinite(real) and abs(real) > 1e-290]
    # SQLite's own reading of decimals can be one bit off.
    values = ",".join(f"({int(math.frexp(real)[0] * 2**53)} * pow(2, {math.frexp(real)[1] - 53}))" for real in reals)
    texts = output(trace, f"VALUES {values}", "csv").split()[1:]
    assert [float(text) for text in texts] == reals
    assert all("." in text or "e" in text for text in texts)

    def digits(text):
        return len(text.split("e")[0].replace(".", "").strip("-0"))
    assert [digits(text) for text in texts] == [digits(repr(real)) for real in reals]


def test_json_is_valid_whatever_the_text(trace):
    sql = """SELECT 'a"\\' || char(10, 27, 0, 233, 128512) AS "k""\\", CAST(x'61ff62' AS TEXT) b, x'00fe' c, '' d"""
    assert json.loads(output(trace, sql, "json")) == [{'k"\\': 'a"\\\n\x1b\0é😀', "b": "a\ufffdb", "c": "00FE", "d": ""}]


def test_a_query_that_fails_late_does_not_look_whole(trace):
    sql = COUNT_TO.format(2000) + "SELECT iif(i < 1500, i, abs(-9223372036854775807 - 1)) FROM n"
    with pytest.raises(json.JSONDecodeError):
        json.loads(output(trace, sql, "json", status=1))
    assert output(trace, sql, "table", status=1).split()[-1] == "1499"


def test_csv_follows_rfc_4180(trace):
    sql = """SELECT 'a,b' AS "x,y", 'say "hi"' q, 'two' || char(10) || 'lines' l, NULL n, '' e, 1.5 r"""
    assert output(trace, sql, "csv") == '"x,y",q,l,n,e,r\r\n"a,b","say ""hi""","two\nlines",,"",1.5\r\n'
    assert output(trace, "SELECT 1 AS a WHERE 0", "csv") == "a\r\n"


def test_csv_guards_formulas_unless_raw(trace):
    formulas, harmless = ["=1+1", "+x", "-1+2", "@SUM(A1)", "\t=1", " =1", "-"], ["-1", "-2.5", "a=b"]
    sql = 'SELECT -1 AS "=h", ' + ", ".join(f"'{text}' AS c" for text in formulas + harmless)
    header, row = csv.reader(io.StringIO(output(trace, sql, "csv")))
    assert header[0] == "'=h" and row == ["-1"] + ["'" + text for text in formulas] + harmless
    header, row = csv.reader(io.StringIO(output(trace, sql, "csv", "--raw")))
    assert header[0] == "=h" and row == ["-1"] + formulas + harmless


def test_a_table_is_aligned_with_numbers_to_the_right_and_controls_spelled_out(trace):
    sql = "SELECT '日本' AS name, 5 AS n, 'x' AS z UNION ALL VALUES (char(27) || '[m', 12345, ''), (NULL, NULL, 'é')"
    assert output(trace, sql, "table").splitlines() == [
        "name        n  z",
        "------  -----  -",
        "日本        5  x",
        "\\x1b[m  12345",
        "NULL     NULL  é",
        "(3 rows)"]


def test_a_long_table_has_every_row(trace):
    lines = output(trace, COUNT_TO.format(12000) + "SELECT i FROM n", "table").splitlines()
    assert list(map(int, lines[2:-1])) == list(range(1, 12001)) and lines[-1] == "(12000 rows)"
    assert query(trace, COUNT_TO.format(3000) + "SELECT i FROM n") == [(i,) for i in range(1, 3001)]


@pytest.mark.parametrize("form", ["table", "csv", "json"])
@pytest.mark.parametrize("rows", [1, 10**15])
def test_a_full_disk_is_a_failure(trace, form, rows):
    sql = COUNT_TO.format(rows) + "SELECT i FROM n"
    with open("/dev/full", "w") as full:
        done = subprocess.run([BINARY, "query", trace, "--format", form, "-Q", sql],
                              stdout=full, stderr=subprocess.PIPE, text=True, timeout=60)
    assert done.returncode == 1 and done.stderr.count("No space left") == 1


def test_a_closed_pipe_ends_the_query_quietly(trace):
    with subprocess.Popen([BINARY, "query", trace, "-Q", COUNT_TO.format(10**15) + "SELECT i FROM n"],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, restore_signals=False) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == -signal.SIGPIPE and process.stderr.read() == b""
