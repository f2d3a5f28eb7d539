"""A query's result as rows, a DataFrame and an Arrow stream, and its parameters."""

import pickle
import random

import arrow_reader
import fenceline
import numpy
import pandas
import pytest
from harness import RELEASE, query
from writers.ftrace import marker, trace
from writers.gpu import NewJob

UNION = "+us:0,1,2,3"
COUNT = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?)"


@pytest.fixture
def loaded():
    with fenceline.Trace(trace(marker(1, "B|100|a"), marker(2, "E|100")).encode()) as opened:
        yield opened


def column_of(loaded, values):
    return loaded.query("VALUES " + ", ".join(["(?)"] * len(values)), values)


def exactly(values):
    return [(type(value), value) for value in values]


def in_pandas(result, index=0, **options):
    values = result.to_pandas(**options).iloc[:, index].astype(object)
    return [None if pandas.isna(value) else value for value in values]


@pytest.mark.parametrize("values, form, dtype", [
    ([2**63 - 1, -2**63, 0], "l", "int64"),
    ([None, None, 2**53 + 1, -2**63], "l", "Int64"),
    ([None, 0.1, float("inf"), 5e-324], "g", "float64"),
    ([None, "", "é😀", "a\0b", "", "\ufffd"], "U", "object"),
    ([b"", None, b"\xff\0"], "Z", "object"),
    ([None, None], "n", "object"),
    ([2**53 + 1, None, 0.5], UNION, "object"),
    ([2**63 - 1, 0.5], UNION, "object"),
    ([1, "1", 1.0, None, b"1"], UNION, "object"),
])
@pytest.mark.filterwarnings("error")
def test_every_value_arrives_as_it_is(loaded, values, form, dtype):
    result = column_of(loaded, values)
    assert exactly(row[0] for row in result) == exactly(values)
    [(name, found_form, found)], _ = arrow_reader.read(result)
    assert (name, found_form, exactly(found)) == ("column1", form, exactly(values))
    assert result.to_pandas().column1.dtype == dtype
    assert exactly(in_pandas(result)) == exactly(in_pandas(result, categories=True)) == exactly(values)


def test_integers_among_reals_are_reals_except_in_rows(loaded):
    result = column_of(loaded, [None, 2**60, 0.5])
    assert exactly(row[0] for row in result) == exactly([None, 2**60, 0.5])
    assert arrow_reader.read(result)[0] == [("column1", "g", [None, 2.0**60, 0.5])]
    assert exactly(in_pandas(result)) == exactly([None, 2.0**60, 0.5])


@pytest.mark.parametrize("seed", range(30))
def test_random_columns_agree_in_every_form(loaded, seed):
    chance = random.Random(seed)
    makers = chance.sample([lambda: None, lambda: chance.getrandbits(64) - 2**63, chance.random,
                            lambda: "é" * chance.randrange(20), lambda: chance.randbytes(chance.randrange(3))],
                           chance.randint(1, 3))
    values = [chance.choice(makers)() for _ in range(chance.randint(1, 70))]
    result = column_of(loaded, values)
    assert [row[0] for row in result] == arrow_reader.read(result)[0][0][2] == in_pandas(result) == values


def test_a_type_that_first_comes_in_the_last_batch_is_kept(loaded):
    count = 65536 + 9
    result = loaded.query(f"{COUNT} SELECT iif(i = 65544, 'end', i), iif(i > 65536, 'n' || (i % 3), NULL) FROM n",
                          [count])
    expected = [[*range(count - 1), "end"], [f"n{i % 3}" if i > 65536 else None for i in range(count)]]
    columns, lengths = arrow_reader.read(result)
    assert lengths == [65536, 9]
    assert [values for _, _, values in columns] == [in_pandas(result), in_pandas(result, 1)] == expected
    assert list(result) == list(zip(*expected))


@pytest.mark.parametrize("sql", [
    "SELECT * FROM slice", "SELECT * FROM gpu_job", "SELECT * FROM counter", "SELECT * FROM thread",
    "SELECT name, dur FROM slice WHERE dur > 1000 AND name GLOB '*7'", "SELECT id FROM slice ORDER BY name, id DESC",
    "SELECT id, name FROM slice LIMIT 7 OFFSET 2000", "SELECT DISTINCT name FROM slice",
    *(f"SELECT ts, value FROM counter {rest}" for rest in (
        "LIMIT 1", "LIMIT 4100", "LIMIT 9999", "LIMIT -1", "LIMIT 2 + 3", "LIMIT iif(random() & 0, 1, 3)",
        "WHERE id > 7 LIMIT 5", "WHERE value > 9 LIMIT 3 OFFSET 2", "ORDER BY value DESC LIMIT 4")),
    "SELECT * FROM (SELECT ts FROM counter LIMIT 3) LIMIT 8", "SELECT * FROM (SELECT ts FROM counter LIMIT 8) LIMIT 3",
    "SELECT s.ts + s.dur, t.type, s.name, 'k', NULL FROM slice s JOIN track t ON t.id = s.track_id LIMIT 4100",
    "SELECT c.value * 2, s.name FROM counter c LEFT JOIN slice s ON s.id = c.id * 2 WHERE s.dur IS NOT 2000",
    "SELECT t.name, t.id, c.ts FROM track t LEFT JOIN counter c ON c.track_id = t.id",
    "SELECT id * 3074457345618258 FROM slice",  # From the middle on, these are reals.
    "SELECT name FROM slice WHERE id IN (3, 5000, 9)", "SELECT id FROM slice UNION ALL SELECT id FROM counter",
    "CREATE PERFETTO TABLE t AS SELECT iif(id % 2, name || '!', NULL) AS a, dur / 7.0 AS b FROM slice;"
    "SELECT * FROM t"])
def test_stored_tables_give_what_the_command_gives(save, sql):
    path = save(trace(NewJob(1).whole(1, 2, 3), *(
        marker(9 * i + 10, f"B|100|s{i % 50}") + marker(9 * i + 11 + i % 5, "E|100") +
        marker(9 * i + 17, f"C|100|c|{i / 4}") for i in range(6000))))
    assert list(fenceline.Trace(path).query(sql)) == query(path, sql, binary=RELEASE) != []


def test_text_that_is_not_utf8_is_marked_and_its_bytes_are_at_hand():
    loaded = fenceline.Trace(trace(marker(1, "B|100|aXb"), marker(2, "B|100|aYb")).encode()
                             .replace(b"X", b"\xff").replace(b"Y", b"\xfe"))
    for sql in "SELECT name FROM slice", "SELECT name || '' AS name FROM slice":
        with pytest.warns(UnicodeWarning, match="'name'"):
            result = loaded.query(sql)
        assert in_pandas(result, categories=True) == arrow_reader.read(result)[0][0][2] == ["a\ufffdb"] * 2
    assert list(loaded.query("SELECT CAST(name AS BLOB) FROM slice")) == [(b"a\xffb",), (b"a\xfeb",)]


def test_a_result_without_rows_keeps_its_columns(loaded):
    result = loaded.query("SELECT ts, name FROM slice WHERE 0")
    assert (len(result), list(result), list(result.to_pandas())) == (0, [], ["ts", "name"])
    assert arrow_reader.read(result) == ([("ts", "n", []), ("name", "n", [])], [])
    assert loaded.query("CREATE PERFETTO VIEW v AS SELECT 1 AS a").to_pandas().shape == (0, 0)


def test_a_row_is_found_by_index_attribute_and_name(loaded):
    result = loaded.query("SELECT 1 AS a, 2 AS a, 3 AS count, 2 + 2")
    [row] = result
    assert (row, row[1], row[-1], row[:2]) == ((1, 2, 3, 4), 2, 4, (1, 2))
    assert (row.a, row.count, row["2 + 2"], pickle.loads(pickle.dumps(row)).count, result[-1].a) == (1, 3, 4, 3, 1)
    assert row._asdict() == {"a": 1, "count": 3, "2 + 2": 4}
    with pytest.raises(AttributeError, match="no column 'b'"):
        row.b
    assert list(result.to_pandas()) == ["a", "a", "count", "2 + 2"]


def test_changing_a_frame_leaves_the_result_alone(loaded):
    result = column_of(loaded, [1, 2])
    frame = result.to_pandas()
    frame.iloc[0, 0] = 7
    assert (list(frame.column1), in_pandas(result)) == ([7, 2], [1, 2])


def test_equal_strings_are_one_object_and_categories_sort_as_text(loaded):
    result = column_of(loaded, ["second", "first", "second"])
    names = result.to_pandas().column1
    assert names[0] is names[2]
    assert list(result.to_pandas(categories=True).column1.sort_values()) == ["first", "second", "second"]


def test_parameters_reach_every_statement(loaded):
    assert list(loaded.query("CREATE PERFETTO TABLE t AS SELECT ? AS a; CREATE TABLE u AS SELECT ? AS b;"
                             "SELECT a, b, ?2, ?1 FROM t, u",
                             ["'; --", numpy.int64(2), True, 4])) == [("'; --", 2, 4, 1)]
    assert list(loaded.query("CREATE PERFETTO FUNCTION twice(x LONG) RETURNS LONG AS SELECT $x * 2;"
                             "SELECT twice(:a), @a, $x", {"a": 3, "x": 5, "unused": 0})) == [(6, 3, 5)]


@pytest.mark.parametrize("sql, params, message", [
    ("SELECT ?", None, "no value was given for parameter 1"),
    ("SELECT ?, ?", [1], "no value was given for parameter 2"),
    ("SELECT :a", {"b": 1}, "no value was given for the parameter :a"),
    ("CREATE PERFETTO TABLE t AS SELECT :a AS a", [1], "no value was given for the parameter :a"),
    ("SELECT ?", [1, 2], "more values"),
    ("SELECT ?", [2**63], "out of range"),
    ("SELECT 1\0; SELECT 2", None, "NUL"),
    ("SELECT nothing_such", None, "no such column"),
    (f"{COUNT} SELECT abs(-9223372036854775807 - (i = 5)) FROM n", [9], "overflow"),
])
def test_a_failed_query_names_the_cause_and_the_session_goes_on(loaded, sql, params, message):
    with pytest.raises(fenceline.Error, match=message):
        loaded.query(sql, params)
    assert list(loaded.query("SELECT 1")) == [(1,)]


@pytest.mark.parametrize("params", ["a", [object()]])
def test_a_parameter_of_another_type_is_refused(loaded, params):
    with pytest.raises(TypeError):
        loaded.query("SELECT ?", params)
