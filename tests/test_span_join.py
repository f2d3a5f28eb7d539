"""SPAN_JOIN, SPAN_LEFT_JOIN and SPAN_OUTER_JOIN, against a naive join."""

import itertools
import json
import random

import pytest
from harness import query, run
from writers import ftrace

KEPT = {"SPAN_JOIN": (False, False), "SPAN_LEFT_JOIN": (True, False), "SPAN_OUTER_JOIN": (True, True)}
PARTITIONINGS = list(itertools.product((False, True), repeat=2))


@pytest.fixture
def trace(save):
    return save(ftrace.trace(ftrace.marker(1, "hello")))


def literal(value):
    return "NULL" if value is None else repr(value)


def table(name, columns, rows):
    values = ", ".join("(" + ", ".join(map(literal, row)) + ")" for row in rows)
    return f"CREATE TABLE {name}({columns});" + (f"INSERT INTO {name} VALUES {values};" if rows else "")


def ask(trace, setup, questions):
    """Each question's rows. The shell prints every statement's."""
    script = setup + "\n" + "".join(f"{question};\n" for question in questions)
    rest = run("query", trace, "--format", "json", stdin=script.encode()).stdout.strip()
    decoder = json.JSONDecoder(object_pairs_hook=lambda pairs: tuple(value for _, value in pairs))
    answers = []
    while rest:
        rows, end = decoder.raw_decode(rest)
        answers.append(rows)
        rest = rest[end:].lstrip()
    assert len(answers) >= len(questions)
    return answers[-len(questions):]


def random_side(rng, partitions, label):
    """Shuffled rows of (ts, dur, partition, name), with gaps, touching spans and piles of instants."""
    rows = []
    for partition in partitions:
        ts = rng.randrange(-5, 5)
        for _ in range(rng.choice((0, 1, 4, 12, 12, 12))):
            ts += rng.choice((0, 0, 0, 1, 3, 9))
            dur = rng.choice((0, 0, -1, 1, 1, 2, 3, 8))
            rows.append((ts, dur, partition, f"{label}{len(rows)}"))
            ts += max(dur, 0)
    return rng.sample(rows, len(rows))


def naive_partition(left, right, kept):
    """Looks at every nanosecond. Gives (ts, dur, left name, right name)."""
    rows, growing = [], None
    for ts in range(-5, 220):
        a, b = (next((name for start, dur, _, name in side if start <= ts < start + dur), None)
                for side in (left, right))
        a_instants, b_instants = ([(dur, name) for start, dur, _, name in side if start == ts and dur <= 0]
                                  for side in (left, right))
        for dur, name in a_instants:
            rows += [[ts, min(dur, other_dur), name, other] for other_dur, other in b_instants]
            if b or kept[0]:
                rows.append([ts, dur, name, b])
        if a or (kept[1] and not a_instants):
            rows += [[ts, dur, a, name] for dur, name in b_instants]
        if not ((a and (b or kept[0])) or (b and kept[1])):
            growing = None
        elif growing and growing[2:] == [a, b] and not a_instants and not b_instants:
            growing[1] += 1
        else:
            growing = [ts, 1, a, b]
            rows.append(growing)
    return rows


def naive_join(sides, partitioned, kept):
    """Gives (ts, dur, partition, left name, right name)."""
    partitions = {row[2] for side, has in zip(sides, partitioned) if has for row in side} - {None}
    return [(ts, dur, partition, a, b)
            for partition in (partitions if any(partitioned) else [None])
            for ts, dur, a, b in naive_partition(
                *([row for row in side if not has or row[2] == partition] for side, has in zip(sides, partitioned)),
                kept)]


def random_join(rng, number, kind, partitioned):
    """The SQL that makes join j<number> and view v<number>, and the view's rows."""
    names = rng.choice(([-3, 0, 7, 2**40, None], ["b", "a", "", "ab", None]))
    sides = [random_side(rng, rng.sample(names, rng.choice((0, 2, 3, 4, 5))) if has else [None], label)
             for has, label in zip(partitioned, "ab")]
    sql, arguments = "", []
    for rows, has, label in zip(sides, partitioned, "ab"):
        sql += table(f"{label}{number}", f"ts, dur, {'p' if has else 'unused_' + label}, {label}", rows)
        arguments.append(f"{label}{number}" + (" PARTITIONED p" if has else ""))
    sql += (f"CREATE VIRTUAL TABLE j{number} USING {kind}({', '.join(arguments)});"
            f"CREATE VIEW v{number} AS\n"
            f"SELECT ts, dur, {'' if any(partitioned) else 'NULL AS'} p, a, b FROM j{number};\n")
    return sql, naive_join(sides, partitioned, KEPT[kind])


def bag(rows):
    return sorted(map(repr, rows))


@pytest.mark.parametrize("partitioned", PARTITIONINGS)
@pytest.mark.parametrize("kind", KEPT)
def test_rows_are_the_naive_joins_by_partition_and_time(trace, kind, partitioned):
    rng = random.Random(f"{kind}{partitioned}")
    joins = [random_join(rng, number, kind, partitioned) for number in range(60)]
    answers = ask(trace, "".join(sql for sql, _ in joins), [f"SELECT * FROM v{n}" for n in range(len(joins))])
    assert sum(map(len, answers)) > 100
    for (sql, expected), rows in zip(joins, answers):
        assert bag(rows) == bag(expected), sql
        places = [(row[2] if any(partitioned) else 0, row[0]) for row in rows]
        assert places == sorted(places)


SEARCHES = [
    "SELECT * FROM {} WHERE a = 'a1'", "SELECT * FROM {} WHERE b IS NULL", "SELECT * FROM {} WHERE b > 'b2' AND p != 0",
    "SELECT * FROM {} WHERE a GLOB 'a[12]*' AND p = 'a'", "SELECT * FROM {} WHERE a = 'A1' COLLATE NOCASE",
    "SELECT * FROM {} WHERE a != 'A1' COLLATE NOCASE", "SELECT * FROM {} WHERE ts <= 9 AND dur > 1",
    "SELECT p, count(*) FROM {} GROUP BY p", "SELECT DISTINCT p FROM {}", "SELECT * FROM {} WHERE a IN ('a1', 'a3')",
    "SELECT * FROM keys CROSS JOIN {} ON p = k", "SELECT * FROM keys LEFT JOIN {} ON b = k",
    "SELECT * FROM keys CROSS JOIN {} ON ts = k", "SELECT * FROM keys CROSS JOIN {} ON ts > k AND ts <= k + 6.5",
    "SELECT * FROM keys CROSS JOIN {} ON ts < k", "SELECT * FROM keys x, keys y CROSS JOIN {} ON p = x.k AND ts >= y.k",
    "SELECT * FROM keys CROSS JOIN {} ON (p = k AND a > 'a2') OR (ts = k AND b > 'b1') OR a = k",
    "SELECT k, (SELECT sum(dur) FROM {} WHERE p = k) FROM keys", "SELECT * FROM {0} x CROSS JOIN {0} y ON x.a = y.a",
]


@pytest.mark.parametrize("partitioned", PARTITIONINGS)
@pytest.mark.parametrize("kind", KEPT)
def test_filters_and_look_ups_give_what_they_give_on_a_copy(trace, kind, partitioned):
    rng = random.Random(f"search{kind}{partitioned}")
    setup = table("keys", "k", [(k,) for k in (0, 7, 7.0, "7", 3, -2.5, "a", "", "a1", "b2", None)])
    for number in range(6):
        setup += random_join(rng, number, kind, partitioned)[0] + f"CREATE TABLE c{number} AS SELECT * FROM v{number};"
    questions = [search.format(f"{name}{number}") for number in range(6) for search in SEARCHES for name in "vc"]
    answers = ask(trace, setup, questions)
    for question, rows, copied in zip(questions[::2], answers[::2], answers[1::2]):
        assert bag(rows) == bag(copied), question


def two_sides(left, right, kind="SPAN_JOIN"):
    return (table("l", "ts, dur, cpu, a", left) + table("r", "b, cpu, dur, ts", [row[::-1] for row in right])
            + f"CREATE VIRTUAL TABLE j USING {kind}(l PARTITIONED cpu, r partitioned \"cpu\");")


def test_columns_are_time_partition_left_right_and_keep_their_types(trace):
    sql = two_sides([(0, 4, 1, 1.5), (4, 4, 1, "5"), (8, 4, 1.0, None)], [(2, 8, 1, -2**63)])
    assert run("query", trace, "--format", "csv", "-Q", sql + "SELECT * FROM j").stdout.split()[0] == "ts,dur,cpu,a,b"
    assert query(trace, sql + "UPDATE l SET a = x'00ff' WHERE ts = 8; SELECT ts, dur, quote(a), b FROM j") == [
        (2, 2, "1.5", -2**63), (4, 4, "'5'", -2**63), (8, 2, "X'00FF'", -2**63)]


def test_a_filter_on_a_computed_column_and_its_opposite_share_the_rows_out(trace):
    sql = two_sides([(0, 4, 1, 2), (4, 4, 1, 3)], [(0, 8, 1, 0)]) + """
        CREATE VIEW v AS SELECT ts, dur, CAST(a AS TEXT) AS a FROM l; CREATE VIRTUAL TABLE k USING SPAN_JOIN(v, r);
        SELECT (SELECT count(*) FROM k WHERE a = 2) + (SELECT count(*) FROM k WHERE a != 2)"""
    assert query(trace, sql) == [(2,)]


def test_a_side_without_dur_or_with_a_null_one_is_instants(trace):
    sql = table("l", "ts", [(1,), (5,)]) + table("r", "ts, dur, b", [(0, 5, "x"), (5, None, "y")])
    sql += "CREATE VIRTUAL TABLE j USING SPAN_JOIN(l, r);"
    assert query(trace, sql + "SELECT * FROM j") == [(1, 0, "x"), (5, 0, "y")]


@pytest.mark.parametrize("left, right, message", [
    ([(10, 5, 3, 0), (12, 5, 3, 0)], [(0, 99, 3, 0)],
     "in l, partition cpu = 3: the span at ts 12 overlaps the one from 10 to 15"),
    ([(0, 99, "x", 0)], [(14, 0, "x", 0), (10, 5, "x", 0)], "in r, partition cpu = 'x': the span at ts 14 overlaps"),
    ([(10, -5, 3, 0)], [(0, 99, 3, 0)], "in l, partition cpu = 3: the span at ts 10 has dur -5"),
    ([(10, 5, 0.5, 0)], [], "the partition cpu of l must hold integers or text"),
])
def test_bad_spans_are_named(trace, left, right, message):
    assert message in run("query", trace, "-Q", two_sides(left, right) + "SELECT * FROM j", status=1).stderr


def test_spans_that_are_filtered_out_or_meet_nothing_may_overlap(trace):
    sql = two_sides([(0, 9, 1, "outer"), (2, 3, 1, "inner"), (0, 9, 2, "inner"), (1, 9, 2, "inner")], [(0, 4, 1, 7)])
    assert query(trace, sql + "SELECT * FROM j WHERE a = 'inner'") == [(2, 2, 1, "inner", 7)]


@pytest.mark.parametrize("arguments, message", [
    ("l", "expected two tables"), ("l, absent", "no such table: absent"), ("l BY cpu, r", 'not "l BY cpu"'),
    ("l PARTITIONED a, r PARTITIONED b", "l is partitioned by a, but r by b"),
    ("l, r", "column cpu is in both l and r"),
    ("l PARTITIONED cpu, r", "column cpu is in both"), ("l PARTITIONED x, r", "l has no column x"),
    ("l PARTITIONED ts, r", "cannot be partitioned by ts"), ("l, trace_bounds", "trace_bounds has no column ts"),
    ("t, t", "neither t nor t has a column dur"),
])
def test_bad_definitions_are_explained(trace, arguments, message):
    sql = two_sides([], []) + f"CREATE TABLE t(ts); CREATE VIRTUAL TABLE k USING SPAN_JOIN({arguments})"
    assert message in run("query", trace, "-Q", sql, status=1).stderr


def test_joins_nest_and_see_later_changes(trace):
    setup = (two_sides([(0, 10, 1, "a")], [(2, 10, 1, "b")]) + table("w", "ts, dur, c", [(5, 2, "c")])
             + "CREATE VIRTUAL TABLE k USING SPAN_LEFT_JOIN(j PARTITIONED cpu, w);")
    changed = "SELECT * FROM k; UPDATE l SET dur = 4; SELECT * FROM k"
    assert query(trace, setup + changed) == [(2, 2, 1, "a", "b", None)]
    assert query(trace, setup + "SELECT ts, dur, c FROM k") == [(2, 3, None), (5, 2, "c"), (7, 3, None)]


def test_a_join_that_reads_itself_is_refused(trace):
    sql = two_sides([], []) + "DROP TABLE l; CREATE VIEW l AS SELECT * FROM j; SELECT * FROM j"
    assert "reads the join itself" in run("query", trace, "-Q", sql, status=1).stderr


@pytest.mark.parametrize("question", [
    "SELECT count(DISTINCT a) FROM n CROSS JOIN j ON cpu = 1 AND ts >= i - 99",
    "SELECT count(DISTINCT (SELECT a FROM j WHERE dur > -i)) FROM n",
])
def test_an_inner_join_reads_its_sides_once(trace, question):
    sql = (table("n", "i", [(i,) for i in range(20)]) + "CREATE VIEW l AS SELECT 0 ts, 9 dur, 1 cpu, random() a;"
           "CREATE VIEW r AS SELECT 0 ts, 5 dur; CREATE VIRTUAL TABLE j USING SPAN_JOIN(l PARTITIONED cpu, r);")
    assert query(trace, sql + question) == [(1,)]


@pytest.mark.parametrize("side", [
    "SELECT * FROM packed", "SELECT ts, dur, p, a, k FROM packed WHERE dur > 1 AND a != 'n3'",
    "SELECT * FROM packed WHERE p IN (1, 2)", "SELECT * FROM packed WHERE dur % 2", "SELECT * FROM packed LIMIT 1500",
    "SELECT * FROM packed WHERE p IN (SELECT dur FROM packed WHERE ts < 20)", "SELECT * FROM packed WHERE rowid = 6",
    "SELECT * FROM packed WHERE p = 0 UNION ALL SELECT * FROM packed WHERE p = 2", "SELECT * FROM packed ORDER BY a",
    "SELECT ts, dur, dur AS p, rowid AS a FROM packed", "SELECT ts, 1 AS dur, p FROM packed",
    "SELECT ts, p FROM packed",
    "SELECT ts, k AS dur, p FROM packed", "SELECT ts, dur, a AS p FROM packed", "SELECT * FROM nested",
    "SELECT x.* FROM packed x JOIN packed y ON x.ts = y.rowid", "SELECT * FROM packed WHERE p = 0 OR a = 'n1'",
])
def test_a_view_of_a_packed_table_joins_as_a_copy_of_it_does(trace, side):
    setup = (f"CREATE PERFETTO TABLE packed AS {numbers(3000)} SELECT i * 9 ts, nullif(i % 7, 0) dur,"
             " nullif(i % 4, 3) p,"
             " nullif('n' || (i % 5), 'n0') a, nullif(i % 6, 1) / 2.0 k FROM n;" + table("r", "ts, dur", [(20, 25000)])
             + "CREATE VIRTUAL TABLE nested USING SPAN_JOIN(packed PARTITIONED p, r);"
             f"CREATE VIEW v AS {side}; CREATE TABLE c AS SELECT * FROM v;"
             + "".join(f"CREATE VIRTUAL TABLE j{name} USING SPAN_JOIN({name} PARTITIONED p, r);" for name in "vc"))
    rows, copied = ask(trace, setup, ["SELECT * FROM jv", "SELECT * FROM jc"])
    assert rows == copied != []


def numbers(count):
    return f"WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {count})"


def test_many_partitions_meet_a_long_side_without_one(trace):
    count = 100_000
    sql = (f"CREATE VIEW l AS {numbers(count)} SELECT i * 10 + 5 ts, 10 dur, -i p FROM n;"
           f"CREATE VIEW r AS {numbers(count + 1)} SELECT i * 10 ts, 10 dur FROM n;"
           "CREATE VIRTUAL TABLE j USING SPAN_JOIN(l PARTITIONED p, r); SELECT count(*), sum(dur) FROM j")
    assert query(trace, sql) == [(2 * count, 10 * count)]
