"""What scans work out by the batch must be, to the bit, what SQLite alone gives on plain tables."""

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
PATTERNS = ["LIKE 'dr%'", "LIKE '_'", "LIKE 'DRAW'", "GLOB 'D*'", "GLOB '*[w0]'", "GLOB ''", "GLOB '2'"]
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
    plain.execute("CREATE INDEX by_parent ON big(up)")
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


def in_stored_order(plain, sql):
    return plain.execute(sql.replace("FROM big a", "FROM big a NOT INDEXED")).fetchall()


def make_source(generator):
    """A FROM clause whose order of tables is fixed, as that of a sum of reals then is; and its tables."""
    join, next_join = generator.choices(["CROSS JOIN", "LEFT JOIN"], k=2)
    also = generator.choice(["", "", "", " AND b.n > 0"])
    return generator.choice([
        ("big a", "a"),
        ("spans a", "a"),
        (f"big a {join} small b ON b.id = a.up{also}", "ab"),
        (f"spans a {join} small b ON b.id = a.up{also}", "ab"),
        (f"big a {join} big b ON b.id = a.id - a.dur{also}", "ab"),
        (f"big a {join} small b ON b.id = a.{generator.choice(['x', 'name', 'n'])}", "ab"),
        (f"big a {join} small b ON b.id = a.up {next_join} small c ON c.id = b.up", "abc"),
        (f"small b {join} big a ON a.up = b.id{also}", "aaab"),
    ])


def make_query(generator, aggregates=True):
    source, tables = make_source(generator)

    def column(names=("kind", "up", "n", "n", "x", "x", "id")):
        return f"{generator.choice(tables)}.{generator.choice(names)}"

    def value(depth=0):
        if depth == 2 or generator.random() < 0.6:
            return generator.choice([column()] * 12 + ["a.huge", "a.dur", column(["name"])])
        first, other = value(depth + 1), generator.choice([value(depth + 1), generator.choice(NUMBERS)])
        return generator.choice([
            *[f"({first} {operator} {other})" for operator in "+-*/%"],
            f"coalesce({first}, {other})",
            f"iif({condition(2)}, {first}, {other})",
            f"CASE WHEN {condition(2)} THEN {first} WHEN {condition(2)} THEN {other} END",
            f"CASE {column(['kind'])} WHEN 1 THEN {first} WHEN 2 THEN {other} ELSE {column()} END",
            f"({first} {generator.choice(COMPARISONS)} {other})"])

    def condition(depth=0):
        word, first, other = generator.choice(WORDS[:-1] + ["absent"]), value(depth), value(depth)
        # A condition that no NULL passes would make a LEFT JOIN an inner one, whose tables may change places.
        compare = generator.choice(["IS", "IS NOT"] if "LEFT" in source and not depth else COMPARISONS)
        return generator.choice([
            *[f"{first} {compare} {generator.choice([other, *NUMBERS[:9]])}"] * 4,
            f"a.huge + 0 {compare} {generator.choice([column(['x']), *NUMBERS[-3:]])}",
            f"{column(['name'])} {compare} " + generator.choice(
                [f"'{word}'", f"'{word}'", f"'{word}' COLLATE NOCASE", column(["name"]), "5"]),
            f"{column(['name', 'name', 'kind'])} {generator.choice(['', 'NOT'])} {generator.choice(PATTERNS)}",
            f"{first} IS NULL",
            f"NOT {first} IS NULL",
            f"NOT {first} {compare} {other}",
            f"(+{first} > 0 OR +{other} < 3 AND a.dur)"])

    def aggregate():
        call = generator.choice([
            "count(*)", f"count({value()})", f"count({column(['name'])})", f"sum({column()})",
            f"sum({column()} % 1000 * {generator.choice(NUMBERS[:9])})", f"avg({value()})", f"total({value()})",
            f"min({value()})", f"max({value()})"])
        return generator.choice([call] * 20 + [f"{call} FILTER (WHERE {condition()})", f"count(DISTINCT {column()})"])

    where = " AND ".join(condition() for _ in range(generator.choice([0, 1, 1, 2]))) or "1"
    if not aggregates:
        results = [value(), column(["name"]), generator.choice([column(), *NUMBERS])]
        return (f"SELECT {', '.join(f'{result} AS r{i}' for i, result in enumerate(results))} FROM {source}"
                f" WHERE {where} {generator.choice(['', '', 'LIMIT 256', 'LIMIT 2500', 'LIMIT 900 OFFSET 5'])}")
    keys = [column(["kind", "up", "name"]) for _ in range(generator.choice([0, 0, 1, 1, 2]))]
    results = keys + [aggregate() for _ in range(generator.randint(1, 3))] + generator.choice([[], [], ["a.id"]])
    return f"SELECT {', '.join(results)} FROM {source} WHERE {where}" + (f" GROUP BY {', '.join(keys)}" if keys else "")


@pytest.mark.parametrize("seed", range(2))
def test_random_aggregates_give_what_sqlite_gives(tmp_path, seed):
    generator = random.Random(seed)
    plain, script = make_tables(generator, tmp_path / "plain.db")
    queries = [make_query(generator) for _ in range(250)]
    for sql, ours in zip(queries, results_of(tmp_path, script, queries), strict=True):
        assert sorted(map(repr, ours)) == sorted(map(repr, in_stored_order(plain, sql))), sql


def test_tables_made_by_random_queries_hold_what_sqlite_gives(tmp_path):
    generator = random.Random(0)
    plain, script = make_tables(generator, tmp_path / "plain.db")
    queries = [make_query(generator, aggregates=False) for _ in range(60)]
    script += "".join(f"CREATE PERFETTO TABLE t{i} AS {sql};\n" for i, sql in enumerate(queries))
    results = results_of(tmp_path, script, [f"SELECT * FROM t{i}" for i in range(len(queries))])
    for sql, ours in zip(queries, results, strict=True):
        theirs = in_stored_order(plain, sql)
        assert ours == theirs and [[*map(type, row)] for row in ours] == [[*map(type, row)] for row in theirs], sql


@pytest.mark.parametrize("sql", [
    "SELECT cpu, sum(n), (SELECT total(b.x) FROM big b WHERE b.cpu = a.cpu) FROM big a GROUP BY cpu",
    "SELECT count(*), sum(t) FROM (SELECT sum(x) t, count(*) c FROM big GROUP BY up HAVING c > 1)",
    "SELECT (SELECT sum(n) FROM big), (SELECT max(n) FROM big), (SELECT count(n) FROM big)",
    "SELECT sum(n) FROM (SELECT n FROM big LIMIT 8000 OFFSET 7)",
    "SELECT sum(n) FROM (SELECT n FROM big UNION ALL SELECT n + 1 FROM big)",
    "SELECT count(*), sum(a.n) FROM big a RIGHT JOIN small b ON b.id = a.up",
    "SELECT count(*) FROM small b LEFT JOIN big a ON (a.cpu, a.dur) IN (SELECT b.kind, b.kind + 1)"
    " WHERE a.id + 0 IS NULL",
    "SELECT count(*), total(n * 1000.0000000000001) FROM big",
    "SELECT name COLLATE NOCASE, count(*) FROM big GROUP BY 1",
    "SELECT sum(name), avg(name), total(name), count(x''), sum(x'35'), sum(NULL), total(NULL), avg(NULL) FROM small",
    "SELECT sum(n) OVER w, avg(x) OVER w, count(n) OVER w, count(*) OVER w, total(name) OVER w,"
    " sum(iif(id = 20, 0.5, n)) OVER w FROM small WINDOW w AS (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING)",
])
def test_sums_are_sqlites_in_every_place(tmp_path, sql):
    plain, script = make_tables(random.Random(0), tmp_path / "plain.db")
    assert repr(results_of(tmp_path, script, [sql])[0]) == repr(plain.execute(sql).fetchall())


@pytest.mark.parametrize("before, operator, words", [
    ("PRAGMA case_sensitive_like = 1", "LIKE 'dr%'", ["draw"]),
    ("CREATE PERFETTO FUNCTION glob(a STRING, b STRING) RETURNS LONG AS SELECT $a != $b", "GLOB 'draw'", WORDS[1:]),
])
def test_like_and_glob_mean_what_the_user_made_of_them(tmp_path, before, operator, words):
    plain, script = make_tables(random.Random(0), tmp_path / "plain.db")
    wanted = sum(name is not None and name in words for (name,) in plain.execute("SELECT name FROM big"))
    sql = f"SELECT count(*) FROM big WHERE +id >= 0 AND name {operator}"
    assert results_of(tmp_path, f"{script}{before};\n", [sql]) == [[(wanted,)]]


def test_a_sum_that_overflows_on_the_way_fails(tmp_path):
    script = make_tables(random.Random(0), tmp_path / "plain.db")[1]
    result = run("query", "/dev/null", "-Q", script + "SELECT sum(huge) FROM big", status=1)
    assert "integer overflow" in result.stderr


@pytest.mark.parametrize("one", ["1", "1.0"])
def test_a_span_joins_sides_may_be_joins_with_computed_times(tmp_path, one):
    plain, script = make_tables(random.Random(0), tmp_path / "plain.db")
    side = f"""SELECT a.ts * {one} AS ts, a.dur - 1 AS dur, a.cpu, b.name, a.x, 'k' AS constant
               FROM big a LEFT JOIN small b ON b.id = a.up WHERE a.dur + a.kind > 3 AND a.dur > 1"""
    script += f"""CREATE VIEW side AS {side};
                  CREATE VIRTUAL TABLE j USING SPAN_JOIN(side PARTITIONED cpu, level PARTITIONED cpu);\n"""
    sql = "SELECT ts, dur, cpu, name, x, constant FROM j ORDER BY ts"
    assert results_of(tmp_path, script, [sql]) == [plain.execute(side).fetchall()]


@needs_folding
@pytest.mark.parametrize("rest", [
    "FROM big a WHERE a.n + a.dur > 0",
    "FROM big a GROUP BY a.cpu, a.name",
    "FROM big a JOIN small b ON b.id = a.up WHERE b.name != 'draw' GROUP BY a.cpu",
    "FROM big a LEFT JOIN small b ON b.id = a.up WHERE b.n IS NULL",
    "FROM small b CROSS JOIN big a ON a.kind = b.kind GROUP BY b.name",
    "FROM spans a GROUP BY a.cpu",
    "FROM big a WHERE a.name GLOB 'D*' OR a.name NOT LIKE '%a%' OR iif(a.kind = 2, a.n, NULL) > 5",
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
