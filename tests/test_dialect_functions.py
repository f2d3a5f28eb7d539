"""The scalar and window functions that Perfetto's users call."""

import os
import random
import re
import statistics

import pytest
from harness import query, run
from writers import ftrace, proto


def fnv1a(data):
    total = 0xcbf29ce484222325
    for byte in data:
        total = (total ^ byte) * 0x100000001b3 % 2**64
    return total - (total >> 63 << 64)


def test_scalar_functions_give_the_worked_answers():
    answers = {
        "hash(-2, 'gpu')": fnv1a((-2).to_bytes(8, "little", signed=True) + b"gpu"),
        "str_split('a::b::', '::', 1)": "b", "str_split('a::b::', '::', 2)": "", "str_split('a', ':', 1)": None,
        "reverse('aé€')": "€éa", "reverse(NULL)": None,
        "to_timecode(3723004005006)": "01:02:03 004 005 006", "to_timecode(-1)": "-00:00:00 000 000 001",
        "concat('a', NULL, 1)": "a1", "concat(NULL)": "", "concat_ws('-', NULL, 'a', '', 2)": "a--2",
        "concat_ws(NULL, 'a')": None, "octet_length('é')": 2,
        "unhex('0xFF')": 255, "unhex('ffffffffffffffff')": -1, "hex(unhex('41-42', '-'))": "4142",
        "unhex('4-1', '-')": None, "sqrt(exp(ln(1)) * 9)": 3,
        r"'Frame 12' REGEXP '^\w+\s\d{2}$'": 1, "regexp('^f', 'F')": 0, "regexp('^f', 'F', 'ci')": 1,
        "regexp('(?i)^f', 'F')": 1, r"regexp_extract('job 42 done', '(?:job|task) (\d+)')": "42",
        "regexp_extract('abc', 'b.')": "bc", "regexp_extract('abc', 'x')": None,
        r"regexp_replace_simple('a1b22', '\d+', '#')": "a#b#", "regexp_replace_simple('aab', '^a', '')": "ab",
        "regexp_replace_simple('aéb', 'b*', '-')": "-a-é-",
    }
    assert dict(zip(answers, query(os.devnull, "SELECT " + ", ".join(answers))[0])) == answers


def test_patterns_match_what_they_do_in_python():
    choose = random.Random(1)
    atoms = ["a", ".", r"\d", r"\D", r"\w", r"\W", r"\s", r"\.", r"\-", r"\]", r"\\", "[a-c]", r"[^\d.]", r"[\w-]",
             r"[a\-c]", r"[\]\[]", r"[\^a]", r"[\\]", "(a|1)", "(?:b1)", "[]a]"]
    cases = [("^" + "".join(choose.choice(atoms) + choose.choice(["", "*", "+", "?", "{1,2}"]) for _ in range(2)) + "$",
              "".join(choose.choices("ab1 .-][^\\", k=choose.randrange(3)))) for _ in range(900)]
    sql = "SELECT regexp(column1, column2) FROM (VALUES " + ",".join(f"('{a}', '{b}')" for a, b in cases) + ")"
    got = query(os.devnull, sql)
    assert [case for case, (matched,) in zip(cases, got, strict=True) if matched != bool(re.search(*case))] == []


@pytest.mark.parametrize("call, cause", [
    ("percentile(1, 101)", "from 0 to 100"), ("median('x')", "finite numbers"),
    ("hash(1.5)", "neither an integer nor text"), ("str_split('a', '', 0)", "separator is empty"),
    ("unhex('0xg')", "not a hexadecimal number"), ("regexp('a.*?b', 'a')", "not supported at '*?b'"),
    (r"regexp('(a)\1', 'a')", "not supported"), ("regexp('a(?=b)', 'a')", "not supported"),
    ("regexp('((a{99}){99}){99}', 'a')", "repeats written out"), ("regexp('[a', 'a')", "Unmatched"),
    ("regexp_extract('a', '(a)(b)')", "more than one group"),
])
def test_a_wrong_call_names_its_cause(call, cause):
    assert cause in run("query", os.devnull, "-Q", "SELECT " + call, status=1).stderr.splitlines()[0]


def test_window_functions_forget_the_rows_that_leave():
    assert query(os.devnull, """
        SELECT last_non_null(column2) OVER w, string_agg(column2, '+') OVER w,
          last_non_null(column2) OVER (ORDER BY column1)
        FROM (VALUES (1, 'a'), (2, 'b'), (3, NULL), (4, NULL), (5, 'c'))
        WINDOW w AS (ORDER BY column1 ROWS 1 PRECEDING)""") == [
        ("a", "a", "a"), ("b", "a+b", "b"), ("b", "b", "b"), (None, None, "b"), ("c", "c", "c")]


def test_the_traces_bounds_are_functions(save):
    trace = save(ftrace.trace(ftrace.marker(10, "B|100|a"), ftrace.marker(35, "E|100")))
    assert query(trace, "SELECT trace_start(), trace_end(), trace_dur()") == [(10_000, 35_000, 25_000)]


def test_percentiles_interpolate_between_the_nearest_values():
    sql = """SELECT percentile(column1, 90), percentile(column1, 100), median(column1), percentile_cont(column1, 0.25),
             percentile_disc(column1, 0.9), median(NULL) FROM (VALUES (40), (10), (NULL), (30), (20))"""
    assert query(os.devnull, sql) == [(37, 40, 25, 17.5, 30, None)]


def test_a_moving_median_equals_pythons():
    values = random.Random(1).choices(range(20), k=200)
    rows = ",".join(f"({i}, {value})" for i, value in enumerate(values))
    sql = f"SELECT median(column2) OVER (ORDER BY column1 ROWS 5 PRECEDING) FROM (VALUES {rows}) ORDER BY column1"
    assert query(os.devnull, sql) == [(statistics.median(values[max(i - 5, 0):i + 1]),) for i in range(len(values))]


def test_times_convert_by_the_clock_snapshots(save):
    wall, day = 1, 86400 * 10**9
    trace = save(proto.snapshot({proto.BOOT: 1000, proto.MONOTONIC: 500, wall: day})
                 + proto.snapshot({proto.BOOT: 3000, proto.MONOTONIC: 1500, wall: day + 2000}))
    sql = """SELECT to_monotonic(900), to_monotonic(1200), to_monotonic(2900), to_monotonic(3100), to_realtime(1200),
             abs_time_str(1200), to_realtime(NULL)"""
    assert query(trace, sql) == [(400, 700, 1500, 1600, day + 200, "1970-01-02T00:00:00.000000200", None)]
    without_snapshots = save(ftrace.trace(ftrace.marker(1, "B|1|a")))
    assert query(without_snapshots, "SELECT to_realtime(1), abs_time_str(1)") == [(None, None)]
