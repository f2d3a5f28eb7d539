"""Arguments are the same whether they are decoded whole, for one key, or ahead of a scan on other threads."""

import json
import random

import pytest
from harness import query
from writers import ftrace, track_event
from writers.chrome import trace, whole

ROWS = 50000  # enough to start a scan, and to go round its batches
VALUE = "coalesce(int_value, string_value, real_value)"


def name_of(n):
    return "late" if n > ROWS * 0.9 and n % 7 == 0 else "rare" if n % 997 == 0 else "ab"[n % 3 == 0]


def json_rows(values):
    events = [whole(name_of(n), n, 0, args={"vague": n, "in": {"v": 1}, "w": "v", **({} if v is None else {"v": v})})
              for n, v in enumerate(values)]
    return trace(*events[1::2], *events[::2]), "slice", "args.v"


def track_event_rows(values):
    def annotations(value):
        return [{10: "w", 4: 1}] + ([] if value is None else [{10: "v", 6 if isinstance(value, str) else 4: value}])
    return b"".join(track_event.event(n + 1, track_event.INSTANT, 1, name_of(n), {4: annotations(v)})
                    for n, v in enumerate(values)), "slice", "debug.v"


def kernel_rows(values):
    return ftrace.trace(*(ftrace.line(n + 1, name_of(n), "w=1" + ("" if v is None else f" v={v}"))
                          for n, v in enumerate(values))), "ftrace_event", "v"


@pytest.mark.parametrize("write", [json_rows, track_event_rows, kernel_rows])
def test_every_order_of_reading_gives_each_row_its_own_value(save, write):
    rng = random.Random(1)
    # The long texts overfill one batch.
    values = ["x" * 2000 if 9000 < n < 9400 else rng.choice([None, n, f"t{n}"]) for n in range(ROWS)]
    content, table, key = write(values)
    every = range(ROWS)
    value = f"EXTRACT_ARG(arg_set_id, '{key}')"
    readings = [
        (f"SELECT t.id, {value} FROM {table} t", every),
        (f"SELECT t.id, {value} FROM {table} t WHERE name != 'a'", [n for n in every if name_of(n) != "a"]),
        (f"SELECT t.id, {value} FROM {table} t WHERE id % 9 = 0", every[::9]),
        (f"SELECT t.id, {value} FROM {table} t WHERE id % 10000 < 1500", [n for n in every if n % 10000 < 1500]),
        (f"SELECT id, {value} FROM (SELECT * FROM {table} ORDER BY -id LIMIT 9000)", every[:-9001:-1]),
        (f"SELECT t.id, {value} FROM {table} t LIMIT 3000", every[:3000]),
        (f"SELECT t.id, {VALUE} FROM {table} t LEFT JOIN args a ON a.arg_set_id = t.arg_set_id AND key = '{key}'",
         every),
        (f"SELECT t.id, (SELECT {VALUE} FROM args WHERE arg_set_id = t.arg_set_id AND +key = '{key}') FROM {table} t",
         every),
    ]
    script = "CREATE TABLE got(reading, id, value);" + "".join(
        f"INSERT INTO got SELECT {number}, * FROM ({sql});" for number, (sql, _) in enumerate(readings))
    expected = [(number, n, values[n]) for number, (_, rows) in enumerate(readings) for n in rows]
    path = save(content)
    for threads in 1, 3:
        assert query(path, script + "SELECT * FROM got ORDER BY rowid", "--threads", threads) == expected


def test_more_keys_than_are_read_ahead_keep_their_own_values(save):
    path = save(trace(*(whole("a", n, 0, args={f"k{k}": n * k for k in range(20)}) for n in range(3000))))
    sums = ", ".join(f"sum(EXTRACT_ARG(arg_set_id, 'args.k{k}'))" for k in range(20))
    assert query(path, f"SELECT {sums} FROM slice") == [tuple(sum(range(3000)) * k for k in range(20))]


def test_a_scan_within_a_scan_of_the_same_key_leaves_the_outer_row_alone(save):
    path = save(trace(*(whole("a", n, 0, args={"v": f"t{n}"}) for n in range(6000))))
    assert query(path, "SELECT count(*), sum(a.string_value = 't' || s.id) FROM slice s"
                 " CROSS JOIN args a ON a.arg_set_id = s.arg_set_id AND a.key = 'args.v' CROSS JOIN slice t"
                 " CROSS JOIN args b ON b.arg_set_id = t.arg_set_id AND b.key = 'args.v'"
                 " WHERE s.id IN (5, 4000) AND b.string_value = 't' || t.id") == [(12000, 12000)]


def test_a_key_is_found_however_rare_escaped_or_far_into_its_event(save):
    lines = [json.dumps(whole("a", n, 0, args={"common": n, "padding": " " * 200})) for n in range(12000)]
    lines[3000] = json.dumps(whole("a", 3000, 0, args={"rare": 1}))
    lines[5000] = json.dumps(whole("a", 5000, 0, before="x" * 600000, args={"rare": 2}))
    lines[7000] = json.dumps(whole("a", 7000, 0, args={"rare": 3})).replace("rare", "rar\\u0065")
    lines[8999] = "damage"
    lines[9000] = json.dumps(whole("a", 9000, 0, args={"rare": 4}))
    lines[11000] = json.dumps(whole("a", 11000, 0, args={"before": "x" * 600000, "rare": 5}))
    sql = "SELECT ts / 1000, EXTRACT_ARG(arg_set_id, 'args.rare') AS value FROM slice WHERE value"
    assert query(save("[" + ",\n".join(lines) + "]"), sql) == [(3000, 1), (5000, 2), (7000, 3), (9000, 4), (11000, 5)]


KEYS = ["a", "ab", "a.b", "a[0]", "b", "", "é", 'q"', "\\", "a long key with one end", "a long key with another"]


def random_value(rng, depth):
    kind = rng.randrange(6 if depth else 4)
    if kind == 4:
        return "[" + ",".join(random_value(rng, depth - 1) for _ in range(rng.randrange(3))) + "]"
    if kind == 5:
        return random_object(rng, depth - 1)
    return [str(rng.randrange(99)), json.dumps(rng.choice(KEYS)), "null", json.dumps(" " * rng.randrange(70))][kind]


def random_object(rng, depth):
    """Keys may come twice, and may be escaped for no reason."""
    keys = [json.dumps(key).replace("a", rng.choice(["a"] * 9 + ["\\u0061"]))
            for key in rng.choices(KEYS, k=rng.randrange(6))]
    return "{" + rng.choice([",", ", ", ",\n"]).join(f"{key}:{random_value(rng, depth)}" for key in keys) + "}"


def test_asking_for_one_key_gives_the_rows_that_the_whole_set_has(save):
    rng = random.Random(2)
    path = save("\n".join(f'{{"ph":"X","ts":{n},"dur":0,"args":{random_object(rng, 2)}}}' for n in range(400)))
    sets = "CREATE TABLE sets AS SELECT arg_set_id FROM slice;"
    columns = "arg_set_id, id, args.key, " + VALUE
    everything = query(path, f"{sets} SELECT {columns} FROM sets JOIN args USING (arg_set_id) ORDER BY id")
    keys = sets + "CREATE TABLE keys AS SELECT DISTINCT key FROM sets JOIN args USING (arg_set_id);"
    assert len(everything) > 1000
    assert query(path, f"{keys} SELECT {columns} FROM keys CROSS JOIN sets CROSS JOIN args USING (arg_set_id)"
                 " WHERE args.key = keys.key ORDER BY id") == everything
    firsts = {(arg_set, key): value for arg_set, _, key, value in reversed(everything)}
    found = query(path, f"{keys} SELECT arg_set_id, key, EXTRACT_ARG(arg_set_id, key) AS value FROM keys, sets"
                  " WHERE value IS NOT NULL")
    assert {(arg_set, key): value for arg_set, key, value in found} == firsts
