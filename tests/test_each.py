"""`query --each`: many traces, each loaded alone, as one result."""

import csv
import io
import json
import os
import random

import pytest
from harness import run
from writers.runs import program, recording

COUNT = "SELECT count(*) AS jobs FROM gpu_job"


def with_jobs(count):
    return recording(program([[100] * count]))


def each(*arguments, sql=COUNT, **options):
    done = run("query", "--each", *arguments, "--format", "json", "-Q", sql, **options)
    return [tuple(row.values()) for row in json.loads(done.stdout or "[]")], done.stderr


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_rows_come_in_the_order_of_the_input(save, threads):
    counts = random.Random(threads).choices([1, 2, 3, 300], k=40)
    paths = [str(save(with_jobs(count))) for count in counts][::-1]
    assert each(*paths, "--threads", threads) == (list(zip(paths, counts[::-1])), "")


def test_a_folders_entries_are_traces_and_an_inner_folder_is_one(save, tmp_path):
    (tmp_path / "runs/b").mkdir(parents=True)
    for name, count in ("runs/c", 3), ("runs/a", 1), ("runs/b/part", 2), ("z", 4):
        save(with_jobs(count), name)
    assert each("z", "runs/", cwd=tmp_path)[0] == [("z", 4), ("runs/a", 1), ("runs/b", 2), ("runs/c", 3)]


def test_failures_go_to_standard_error_and_the_rest_print(save, tmp_path):
    save(b"\x00\x01nonsense", "a"), save(with_jobs(2), "b"), save("", "c"), save(with_jobs(1), "e")
    os.mkfifo(tmp_path / "d")
    rows, said = each(".", "missing", cwd=tmp_path, status=1)
    assert rows == [("./b", 2), ("./e", 1)]
    assert [line.split(": ")[1] for line in said.splitlines()] == [
        "./a", "./c", "./d", "missing", "4 of 6 traces failed"]


def test_an_empty_folder_fails(save, tmp_path):
    (tmp_path / "none").mkdir()
    save(with_jobs(1), "a")
    assert each("none", "a", cwd=tmp_path, status=1) == ([("a", 1)], "fenceline: none: the folder is empty\n")


def test_bad_sql_is_said_once(save):
    rows, said = each(*[save(with_jobs(1)) for _ in range(30)], sql="SELECT nothing_such FROM gpu_job", status=1)
    assert rows == [] and said.count("no such column") == 1 and "traces failed" not in said


def test_a_query_that_fails_midway_on_one_trace_prints_none_of_its_rows(save, tmp_path):
    save(with_jobs(3), "a"), save(with_jobs(2), "b")
    rows, said = each("a", "b", sql="SELECT abs(-9223372036854775806 - id) FROM gpu_job", cwd=tmp_path, status=1)
    assert rows == [("b", 2**63 - 2), ("b", 2**63 - 1)]
    assert said.startswith("fenceline: a: integer overflow")


def test_values_are_written_as_for_one_trace(save):
    path = save(with_jobs(1))
    values = "-9223372036854775808 AS \"a\"\"b\", 0.1, NULL, '', '=1,é', x'00ff', x'', CAST(x'61ff' AS TEXT)"
    for form in "table", "csv", "json":
        alone = run("query", path, "--format", form, "-Q", f"SELECT '{path}' AS trace, {values}").stdout
        assert run("query", "--each", path, "--format", form, "-Q", f"SELECT {values}").stdout == alone


def test_csv_has_one_header_even_if_the_first_trace_has_no_rows(save, tmp_path):
    save(with_jobs(1), "a"), save(with_jobs(2), "b,c"), save(with_jobs(3), "d")
    output = run("query", "--each", "a", "b,c", "d", "--format", "csv", "-Q", "SELECT id FROM gpu_job WHERE id > 0",
                 cwd=tmp_path).stdout
    assert list(csv.reader(io.StringIO(output))) == [["trace", "id"], ["b,c", "1"], ["d", "1"], ["d", "2"]]


def test_a_warning_names_its_trace(save, tmp_path):
    save(with_jobs(1) + "not a line of a trace\n", "damaged")
    rows, said = each("damaged", cwd=tmp_path)
    assert rows == [("damaged", 1)] and said.startswith("fenceline: warning: damaged")


def test_an_offset_moves_only_its_own_trace(save):
    path = save(with_jobs(1))
    (_, plain), (_, moved) = each(path, "--offset", "2ms", path, sql="SELECT ts FROM gpu_job")[0]
    assert moved - plain == 2_000_000


def test_what_cannot_work_is_refused(save):
    path = save(with_jobs(1))
    assert "-Q" in run("query", "--each", path, status=2).stderr
    assert "rename it" in each(path, sql="SELECT 1 AS trace", status=1)[1]
