"""Aggregates that scans work out by the batch must be, to the bit, those that SQLite alone gives on plain tables."""

import json
import random
import re
import sqlite3

import pytest
from harness import run
from writers import ftrace

ROWS, PARENTS = 9000, 40
WORDS = ["draw", "Draw", "DRAW ", "5", "5.0", "", "é", None]
COLUMNS = {
    "big": "id INTEGER, ts INTEGER, dur INTEGER, cpu INTEGER, kind INTEGER, up INTEGER, n INTEGER, huge INTEGER,"
           " x REAL, name TEXT",
    "small": "id INTEGER, kind INTEGER, up INTEGER, n INTEGER, x REAL, name TEXT",
    "level": "ts INTEGER, dur INTEGER, cpu INTEGER, khz REAL",
}
NUMBERS = ["0", "1", "-1", "3", "7", "1000", "1e3", "2.0", "2.5", "0.0", "NULL", "'5'", "4611686018427387904",
           "9007199254740993", "9007199254740992.0"]
COMPARISONS = ["=", "!=", "<", "<=", ">", ">=", "IS", "IS NOT"]

needs_folding = pytest.mark.skipif(sqlite3.sqlite_version_info >= (3, 41), reason="this SQLite adds in another way")


def make_tables(generator, path):
    def number():
        return generator.choice([None, 0, generator.randrange(-9, 9), generator.randrange(10**9)])

    def real():
        return generator.choice([None, 0.0, 3.0, generator.random(), generator.uniform(-1e12, 1e12), 2.0**53])

    def parent():
        return generator.choice([None, -1, PARENTS, *[generator.randrange(PARENTS)] * 6])

    rows = {
        "big": [(i, i * 10, generator.randrange(1, 11), i % 3, generator.choice([None, 1, 2, 2, 2, 70000]), parent(),
                 None if i // 2000 == 3 else number(), generator.choice([2**53 + 1, -2**53, 2**62 * (i > 8000)]),
                 real(), generator.choice(WORDS)) for i in range(ROWS)],
        "small": [(i, i % 4, parent(), number(), real(), generator.choice(WORDS)) for i in range(PARENTS)],
        "level": [(i * 1000, 1000, cpu, real()) for cpu in range(3) for i in range(ROWS // 100)],
    }
    plain = sqlite3.connect(path)
    plain.execute("PRAGMA automatic_index = 0")
    for table, columns in COLUMNS.items():
        plain.execute(f"CREATE TABLE {table}({columns.replace('id INTEGER', 'id INTEGER PRIMARY KEY')})")
        plain.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[table][0]))})", rows[table])
    plain.commit()
    # Each span of `big` lies within one of `level`.
    plain.execute("""CREATE TEMP TABLE spans AS SELECT big.*, khz FROM level CROSS JOIN big
                     ON big.id BETWEEN level.ts / 10 AND level.ts / 10 + 99 AND big.cpu = level.cpu""")
    script = f"ATTACH '{path}' AS saved;\n"
    script += "".join(f"CREATE PERFETTO TABLE {table} AS SELECT * FROM saved.{table};\n" for table in COLUMNS)
    script += "DETACH saved;\nCREATE VIRTUAL TABLE spans USING SPAN_JOIN(big PARTITIONED cpu, level PARTITIONED cpu);\n"
    return plain, script


def results_of(tmp_path, script, queries):
    trace = tmp_path / "trace"
    trace.write_text(ftrace.trace(ftrace.marker(1, "B|100|draw")))
    output = run("query", trace, "--format", "json", stdin=(script + ";\n".join(queries) + ";\n").encode()).stdout
    return [json.loads(text, object_pairs_hook=lambda pairs: tuple(value for _, value in pairs))
            for text in re.split(r"(?<=\])\n", output)[-1 - len(queries):-1]]


def make_source(generator):
    """A FROM clause whose order of tables is fixed, as that of a sum of reals then is; and its tables."""
    join = generator.choice(["CROSS JOIN", "LEFT JOIN"])
    also = generator.choice(["", "", "", " AND b.n > 0"])
    return generator.choice([
        ("big a", "a"),
        ("spans a", "a"),
        (f"big a {join} small b ON b.id = a.up{also}", "ab"),
        (f"spans a {join} small b ON b.id = a.up{also}", "ab"),
        (f"big a {join} big b ON b.id = a.id - a.dur{also}", "ab"),
        (f"big a {join} small b ON b.id = a.{generator.choice(['x', 'name', 'n'])}", "ab"),
        (f"big a {join} small b ON b.id = a.up {generator.choice(['CROSS', 'LEFT'])} JOIN small c ON c.id = b.up", "abc"),
        (f"small b {join} big a ON a.up = b.id{also}", "aaab"),
    ])


def make_query(generator):
    source, tables = make_source(generator)

    def column(names=("kind", "up", "n", "n", "x", "x", "id")):
        return f"{generator.choice(tables)}.{generator.choice(names)}"

    def value(depth=0):
        if depth == 2 or generator.random() < 0.6:
            return generator.choice([column()] * 12 + ["a.huge", "a.dur", column(["name"])])
        other = generator.choice([value(depth + 1), generator.choice(NUMBERS)])
        return f"({value(depth + 1)} {generator.choice('+-*/%')} {other})"

    def condition():
        word = generator.choice(WORDS[:-1] + ["absent"])
        # A condition that no NULL passes would make a LEFT JOIN an inner one, whose tables may change places.
        compare = generator.choice(["IS", "IS NOT"] if "LEFT" in source else COMPARISONS)
        return generator.choice([
            *[f"{value()} {compare} {generator.choice([value(), *NUMBERS[:9]])}"] * 4,
            f"a.huge + 0 {compare} {generator.choice([column(['x']), *NUMBERS[-3:]])}",
            f"{column(['name'])} {compare} " + generator.choice(
                [f"'{word}'", f"'{word}'", f"'{word}' COLLATE NOCASE", column(["name"]), "5"]),
            f"{value()} IS NULL",
            f"NOT {value()} IS NULL",
            f"NOT {value()} {compare} {value()}",
            f"(+{value()} > 0 OR +{value()} < 3)"])

    def aggregate():
        call = generator.choice([
            "count(*)", f"count({value()})", f"count({column(['name'])})", f"sum({column()})",
            f"sum({column()} % 1000 * {generator.choice(NUMBERS[:9])})", f"avg({value()})", f"total({value()})",
            f"min({value()})", f"max({value()})"])
        return generator.choice([call] * 20 + [f"{call} FILTER (WHERE {condition()})", f"count(DISTINCT {column()})"])

    keys = [column(["kind", "up", "name"]) for _ in range(generator.choice([0, 0, 1, 1, 2]))]
    results = keys + [aggregate() for _ in range(generator.randint(1, 3))] + generator.choice([[], [], ["a.id"]])
    where = " AND ".join(condition() for _ in range(generator.choice([0, 1, 1, 2]))) or "1"
    return f"SELECT {', '.join(results)} FROM {source} WHERE {where}" + (f" GROUP BY {', '.join(keys)}" if keys else "")


@pytest.mark.parametrize("seed", range(2))
def test_random_aggregates_give_what_sqlite_gives(tmp_path, seed):
    generator = random.Random(seed)
    plain, script = make_tables(generator, tmp_path / "plain.db")
    plain.execute("CREATE INDEX by_parent ON big(up)")
    queries = [make_query(generator) for _ in range(250)]
    # With the index, SQLite would read `big` in another order.
    for sql, ours in zip(queries, results_of(tmp_path, script, queries), strict=True):
        theirs = plain.execute(re.sub(r"FROM big a", "FROM big a NOT INDEXED", sql))
        assert sorted(map(repr, ours)) == sorted(map(repr, theirs)), sql


@pytest.mark.parametrize("sql", [
    "SELECT cpu, sum(n), (SELECT total(b.x) FROM big b WHERE b.cpu = a.cpu) FROM big a GROUP BY cpu",
    "SELECT count(*), sum(t) FROM (SELECT sum(x) t, count(*) c FROM big GROUP BY up HAVING c > 1)",
    "SELECT (SELECT sum(n) FROM big), (SELECT max(n) FROM big), (SELECT count(n) FROM big)",
    "SELECT sum(n) FROM (SELECT n FROM big LIMIT 8000 OFFSET 7)",
    "SELECT sum(n) FROM (SELECT n FROM big UNION ALL SELECT n + 1 FROM big)",
    "SELECT count(*), sum(a.n) FROM big a RIGHT JOIN small b ON b.id = a.up",
    "SELECT count(*), total(n * 1000.0000000000001) FROM big",
    "SELECT name COLLATE NOCASE, count(*) FROM big GROUP BY 1",
    "SELECT sum(name), avg(name), total(name), count(x''), sum(x'35'), sum(NULL), total(NULL), avg(NULL) FROM small",
    "SELECT sum(n) OVER w, avg(x) OVER w, count(n) OVER w, count(*) OVER w, total(name) OVER w,"
    " sum(iif(id = 20, 0.5, n)) OVER w FROM small WINDOW w AS (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING)",
])
def test_sums_are_sqlites_in_every_place(tmp_path, sql):
    plain, script = make_tables(random.Random(0), tmp_path / "plain.db")
    assert repr(results_of(tmp_path, script, [sql])[0]) == repr(plain.execute(sql).fetchall())


def test_a_sum_that_overflows_on_the_way_fails(tmp_path):
    script = make_tables(random.Random(0), tmp_path / "plain.db")[1]
    result = run("query", "/dev/null", "-Q", script + "SELECT sum(huge) FROM big", status=1)
    assert "integer overflow" in result.stderr


@needs_folding
@pytest.mark.parametrize("rest", [
    "FROM big a WHERE a.n + a.dur > 0",
    "FROM big a GROUP BY a.cpu, a.name",
    "FROM big a JOIN small b ON b.id = a.up WHERE b.name != 'draw' GROUP BY a.cpu",
    "FROM big a LEFT JOIN small b ON b.id = a.up WHERE b.n IS NULL",
    "FROM small b CROSS JOIN big a ON a.kind = b.kind GROUP BY b.name",
    "FROM spans a GROUP BY a.cpu",
])
def test_sqlite_sees_few_of_the_rows_that_it_aggregates(tmp_path, rest):
    script = make_tables(random.Random(0), tmp_path / "plain.db")[1].replace(
        "AS SELECT * FROM saved.big", "AS SELECT row_number() OVER () - 1 AS id, ts + copy * 90000 AS ts, dur, cpu,"
        " kind, up, n, x, name FROM (SELECT id AS copy FROM saved.small WHERE id < 8) CROSS JOIN saved.big"
    ).replace("AS SELECT * FROM saved.level", "AS SELECT 0 AS ts, 720000 AS dur, cpu FROM saved.level WHERE ts = 0")
    sql = f"""SELECT sum(a.n) + count(*) + avg(a.x * a.dur / 1e6) + max(a.dur) {rest}
              UNION ALL SELECT max(nstep) FROM sqlite_stmt"""
    (steps,) = results_of(tmp_path, script, [sql])[0][-1]
    assert 0 < steps < 8 * ROWS * 2  # Row by row, each takes more than ten.
