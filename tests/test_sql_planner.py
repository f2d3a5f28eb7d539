"""What the virtual tables take over from SQLite must give the rows that SQLite gives on plain copies of them."""

import json
import random
import re

import pytest
from harness import query, run
from writers import ftrace

NAMES = ["draw", "Draw", "DRAW ", "blit", "5", "5.0", "05", "-1", "1e2", "é", "z"]
REALS = ["0", "1", "-1", "2.5", "-2.5", "5", "100", "0.1", "9007199254740992", "-9007199254740992", "1e300"]
TABLES = {
    "sched_slice": ["id", "ts", "dur", "cpu", "utid", "end_state", "ucpu"],
    "thread_state": ["id", "ts", "dur", "cpu", "utid", "state", "waker_utid"],
    "slice": ["id", "ts", "dur", "track_id", "name", "category", "depth", "parent_id"],
    "counter": ["id", "ts", "track_id", "value"],
    "thread": ["id", "utid", "tid", "name", "upid"],
    "gpu_job": ["id", "ts", "name"],
}
LITERALS = REALS + [f"'{name}'" for name in NAMES + ["R", "S", "Running", "absent", "", " 2 ", "2.5", "1x"]] + [
    "NULL", "2", "3", "7", "2.0", "1023", "1024", "1100.5", "3000", "4000000", "4000000.5", "x'35'", "-0.0", "1e999",
    "-1e999", "9223372036854775807", "-9223372036854775808", "9223372036854775808.0", "9007199254740993",
    "-9007199254740993"]
OPERATORS = ["=", "=", "=", "!=", "<", "<=", ">", ">=", "IS", "IS NOT"]


def make_trace(generator):
    """Tables of more than one block, with ties in time, NULLs, and text that reads as numbers."""
    threads = [(name, 100 + i) for i, name in enumerate(NAMES) if " " not in name] + [("swapper", 0)]
    running, lines, us = [threads[-1]] * 3, [], 1
    for _ in range(1300):
        us += generator.choice([0, 1, 2, 3, 20])
        cpu, (comm, tid) = generator.randrange(3), generator.choice(threads[:-1])
        after = generator.choice([thread for thread in threads if thread not in running])
        lines.append(ftrace.switch(us, running[cpu], after, generator.choice("RSD"), cpu=cpu))
        running[cpu] = after
        for text in (f"B|100|{generator.choice(NAMES)}", f"C|100|c{cpu}|{generator.choice(REALS)}", "E|100"):
            lines.append(ftrace.marker(us, text, comm=comm, tid=tid, cpu=cpu))
            comm, tid = generator.choice(threads[:-1])
    return ftrace.trace(*lines)


def make_value(generator, table, column):
    literal = generator.choice(LITERALS)
    return generator.choice([
        literal, literal, literal, f"(SELECT {literal})", f"CAST({literal} AS {generator.choice(['INT', 'TEXT'])})",
        *[f"(SELECT {column} FROM @{table} WHERE id = {generator.randrange(1300)})"] * 3,
        f"{literal} COLLATE {generator.choice(['NOCASE', 'RTRIM'])}"])


def make_condition(generator, table):
    column = generator.choice(TABLES[table])
    values = [make_value(generator, table, column) for _ in range(generator.choice([2, 3, 30]))]
    plain = ", ".join(value for value in values if "COLLATE" not in value)
    other = generator.choice(list(TABLES))
    return generator.choice([
        *[f"a.{column} {generator.choice(OPERATORS)} {values[0]}"] * 6,
        f"{values[0]} {generator.choice(OPERATORS)} a.{column}",
        f"a.{column} IN ({plain})",
        f"a.{column} COLLATE NOCASE IN ({plain})",
        f"a.{column} IN (SELECT {generator.choice(TABLES[other])} FROM @{other} WHERE id < 9)",
        f"a.{column} BETWEEN {values[0]} AND {values[1]}",
        f"a.{column} {generator.choice(['IS NULL', 'IS NOT NULL'])}",
        f"a.{column} {generator.choice(['LIKE', 'GLOB'])} '{generator.choice(['d%', '_', 'D*', '*5*', '5', ''])}'",
        f"(a.{column} = {values[0]} OR a.id < 3)",
        f"(a.{column}, a.id) > ({values[0]}, 500)"])


def make_query(generator):
    """Returns SQL with @ before its tables' names, and whether its rows have just one right order."""
    table, other = generator.choice(list(TABLES)), generator.choice(list(TABLES))
    where = " AND ".join(make_condition(generator, table) for _ in range(generator.choice([0, 1, 1, 1, 2, 3]))) or "1"
    columns = [f"a.{column}" for column in generator.sample(TABLES[table], generator.randint(1, 3))]
    keys = ", ".join(columns)
    order = ", ".join(column + generator.choice(["", "", " DESC", " DESC", " NULLS LAST"]) for column in columns)
    on = f"a.{generator.choice(TABLES[table])} {generator.choice(['=', '=', 'IS'])} b.{generator.choice(TABLES[other])}"
    few = f"b.id < {generator.choice([3, 12])}"
    rows = f"FROM @{table} a WHERE {where}"
    return generator.choice([
        (f"SELECT count(*), sum(id), min({columns[0]}) {rows}", True),
        (f"SELECT max({columns[0]}) {rows}", True),
        (f"SELECT {keys} {rows} ORDER BY {order} LIMIT {generator.choice(['5', '40 OFFSET 1010', '-1'])}", True),
        (f"SELECT id {rows} ORDER BY {order}, id {generator.choice(['', 'DESC'])} LIMIT 200", True),
        (f"SELECT {keys}, count(*), sum(id) {rows} GROUP BY {keys}", False),
        (f"SELECT {keys}, count(*) {rows} GROUP BY {keys} ORDER BY {order}", True),
        (f"SELECT DISTINCT {keys} {rows}", False),
        (f"SELECT count(DISTINCT {columns[0]}) {rows}", True),
        (f"SELECT count(*), sum(a.id * b.id) FROM @{other} b JOIN @{table} a ON {on} WHERE {few} AND {where}", True),
        (f"SELECT b.id, count(*), sum(a.id) FROM @{other} b LEFT JOIN @{table} a ON {on} AND {where} WHERE {few} "
         "GROUP BY b.id", False),
        (f"SELECT count(*), sum(b.id) FROM @{table} a LEFT JOIN @{other} b ON b.id = a.id AND {where}", True),
        (f"SELECT b.id, (SELECT a.id {rows} AND {on} ORDER BY a.id DESC LIMIT 1) FROM @{other} b WHERE {few}", False)])


@pytest.mark.parametrize("seed", range(3))
def test_random_queries_give_what_plain_tables_give(save, seed):
    generator = random.Random(seed)
    trace = save(make_trace(generator))
    queries = [make_query(generator) for _ in range(700)]
    # SQLite's automatic indexes have faults of their own with collations.
    script = "PRAGMA automatic_index = 0;\n"
    script += "".join(f"CREATE TABLE plain_{table} AS SELECT * FROM {table};\n" for table in TABLES)
    script += "".join(f"{sql.replace('@', prefix)};\n" for sql, _ in queries for prefix in ("", "plain_"))
    output = run("query", trace, "--format", "json", stdin=script.encode()).stdout
    results = [json.loads(text, object_pairs_hook=lambda pairs: [value for _, value in pairs])
               for text in re.split(r"(?<=\])\n", output)[1 + len(TABLES):-1]]
    assert len(results) == 2 * len(queries) and sum(len(rows) > 1 for rows in results) > len(results) / 5
    for (sql, is_ordered), ours, plain in zip(queries, results[::2], results[1::2]):
        assert (ours == plain if is_ordered else sorted(map(repr, ours)) == sorted(map(repr, plain))), sql


@pytest.mark.parametrize("sql", [
    "SELECT name, count(*) FROM ftrace_event GROUP BY name",
    "SELECT sum(dur) FROM thread_state WHERE dur > 0 AND state IN ('R', 'R+', 'Running') GROUP BY utid, state",
    "SELECT sum(dur) FROM sched JOIN thread USING (utid) WHERE tid != 0 AND dur > 0 GROUP BY utid",
    "SELECT sum(dur) FROM sched JOIN thread USING (utid) GROUP BY thread.name",
    "SELECT sum(dur) FROM sched JOIN thread USING (utid) JOIN process p USING (upid) GROUP BY p.name",
    "SELECT * FROM slice ORDER BY ts DESC LIMIT 3",
    "SELECT DISTINCT name FROM slice ORDER BY name",
])
def test_common_queries_need_no_sorting_by_sqlite(save, sql):
    steps = [row[-1] for row in query(save(make_trace(random.Random(0))), "EXPLAIN QUERY PLAN " + sql)]
    assert steps and not any("B-TREE" in step for step in steps)


def test_a_join_with_args_looks_sets_up(save):
    sql = "EXPLAIN QUERY PLAN SELECT count(*) FROM args JOIN ftrace_event USING (arg_set_id) WHERE key = 'next_pid'"
    assert [row[-1].split()[1] for row in query(save(make_trace(random.Random(0))), sql)] == ["ftrace_event", "args"]


def test_the_least_time_is_found_without_reading_on(save):
    """Otherwise looking up each row's successor is quadratic."""
    trace = save(make_trace(random.Random(0)))
    rows = query(trace, "SELECT min(ts) FROM sched WHERE iif(id = 0, 1, hash(1.5 * id))")  # hash() fails on a real
    assert rows == query(trace, "SELECT ts FROM sched WHERE id = 0")


def test_columns_that_are_never_null_are_null_in_the_gaps_of_an_outer_join(save):
    trace = save(make_trace(random.Random(0)))
    assert query(trace, """SELECT count(*), sum(b.ts IS NULL) FROM sched a LEFT JOIN sched_slice b ON b.id = a.id + 5
                           WHERE b.id IS NULL""") == [(5, 5)]


@pytest.mark.parametrize("script", [
    "SELECT count(*), count(b.id) {}",
    "CREATE VIEW v AS SELECT b.id {}; SELECT count(*), count(id) FROM v",
    "CREATE PERFETTO FUNCTION f() RETURNS TABLE(id LONG) AS SELECT b.id {}; SELECT count(*), count(id) FROM f()",
])
@pytest.mark.parametrize("left", ["letters", "spans"])
def test_the_left_of_an_outer_join_keeps_rows_that_fail_its_on(script, left):
    setup = """CREATE PERFETTO TABLE letters AS SELECT column1 AS ts, 1 AS dur, column2 AS name
                   FROM (VALUES (0, 'a'), (1, 'b'), (2, 'b'), (3, NULL));
               CREATE PERFETTO TABLE whole AS SELECT 0 AS ts, 9 AS dur, 0 AS id;
               CREATE VIRTUAL TABLE spans USING SPAN_JOIN(letters, whole);"""
    matches = {"!= 'b'": 1, "IS NOT 'b'": 2, "NOT NULL": 3, "LIKE 'B'": 2, "GLOB 'a'": 1, "= 'b'": 2, "IS NULL": 1,
               "BETWEEN 'a' AND 'a'": 1}
    for test, count in matches.items():
        sql = script.format(f"FROM {left} a LEFT /* outer */ JOIN whole b ON a.name {test}")
        assert query("/dev/null", setup + sql) == [(4, count)], test


@pytest.mark.parametrize("rowid", ["rowid", '"_ROWID_"', "t.oid"])
def test_distinct_sees_every_row_whose_rowid_is_tested(rowid):
    sql = f"""CREATE PERFETTO TABLE t AS SELECT column1 AS n FROM (VALUES (7), (7), (5), (5));
              SELECT DISTINCT n FROM t WHERE {rowid} % 2 = 1"""
    assert sorted(query("/dev/null", sql)) == [(5,), (7,)]
