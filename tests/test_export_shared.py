"""Every real trace in ../shared, exported as JSON and as a database."""

import json

import pytest
from harness import SHARED, query, run
from test_export_sqlite import dangling_ids, rows

TRACES = sorted(path.name for path in (SHARED / "traces").glob("*") if path.suffix != ".tsv")
CONTENT = """SELECT ts, dur, coalesce(nullif(name, ''), '[No name]') FROM slice WHERE category IS NOT 'gpu_submit'
             UNION ALL SELECT ts, value, 'counter' FROM counter
             UNION ALL SELECT ts, dur, 'cpu ' || cpu FROM sched WHERE utid AND dur > 0 ORDER BY 1, 3, 2"""


@pytest.mark.parametrize("name", TRACES)
def test_json_loads_back_with_the_same_slices_counters_and_scheduling(shared, tmp_path, name):
    trace, out = shared / "traces" / name, tmp_path / "out.json"
    run("export", trace, "-o", out)
    json.loads(out.read_bytes().decode(), parse_constant=pytest.fail)
    assert query(out, CONTENT) == query(trace, CONTENT)


@pytest.mark.parametrize("name", TRACES)
def test_a_cut_database_has_its_ranges_slices_and_no_dangling_id(shared, tmp_path, name):
    trace, out = shared / "traces" / name, tmp_path / "out.db"
    [(start, end, count)] = query(trace, """
        WITH cut AS (SELECT start_ts + (end_ts - start_ts) / 2 AS a, start_ts + (end_ts - start_ts) / 20 * 11 AS b
                     FROM trace_bounds)
        SELECT a, b, (SELECT count(*) FROM slice WHERE ts < b AND (ts >= a OR dur < 0 OR ts + dur > a)) FROM cut""")
    run("export", trace, "-o", out, "--from", f"@{start}ns", "--to", f"@{end}ns")
    assert rows(out, "SELECT count(*) FROM slice") == [(count,)]
    assert dangling_ids(out) == []
