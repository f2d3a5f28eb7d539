"""Every real trace in ../shared, exported once in each format."""

import json
import os
from itertools import zip_longest

import pytest
import test_export_gpu as gpu
import test_export_perfetto as frame
import test_export_tracks as tracks
from harness import SHARED, report, run
from test_export_sqlite import dangling_ids, rows

TRACES = sorted(path.name for path in (SHARED / "traces").glob("*") if path.suffix != ".tsv")
IN_JSON = """SELECT ts, dur, coalesce(nullif(name, ''), '[No name]') FROM slice WHERE category IS NOT 'gpu_submit'
             UNION ALL SELECT ts, value, 'counter' FROM counter
             UNION ALL SELECT ts, dur, 'cpu ' || cpu FROM sched WHERE utid AND dur > 0 ORDER BY 1, 3, 2"""
IN_PERFETTO = [frame.SCHED, frame.STATES, frame.TASKS, frame.LOST, frame.MACHINES, f"{gpu.EVERYTHING} ORDER BY 1, 2",
               f"SELECT id, engine_id, {gpu.LIFE} FROM gpu_job", *(sql for _, sql in tracks.ROWS.values())]
CUT = """WITH cut AS (SELECT start_ts + (end_ts - start_ts) / 2 AS a, start_ts + (end_ts - start_ts) / 20 * 11 AS b
                      FROM trace_bounds)
         SELECT a, b, (SELECT count(*) FROM slice WHERE ts < b AND (ts >= a OR dur < 0 OR ts + dur > a)) FROM cut"""


def answers(trace, *queries):
    """The lines of each query's answer, from one load."""
    script = "".join(f"{sql};\nSELECT 'end of answer' AS mark;\n" for sql in queries)
    output = run("query", trace, "--format", "csv", stdin=script.encode()).stdout
    parts = output.replace("\r\n", "\n").split("mark\nend of answer\n")
    found = [part.strip().splitlines() for part in parts[:-1]]
    assert len(found) == len(queries)
    return found


def assert_equal(before, after):
    for first, second in zip(before, after, strict=True):
        assert next(((a, b) for a, b in zip_longest(first, second) if a != b), None) is None, first[:1]


@pytest.mark.parametrize("name", TRACES)
def test_a_real_trace_comes_back_from_every_format(shared, tmp_path, name):
    trace = shared / "traces" / name
    cut, in_json, *in_perfetto = answers(trace, CUT, IN_JSON, *IN_PERFETTO)

    run("export", trace, "-o", out := tmp_path / "out.pftrace")
    assert_equal(in_perfetto, answers(out, *IN_PERFETTO))
    assert report(out) == report(trace)
    if os.environ.get("PERFETTO_CHECKOUT"):
        frame.assert_known_to_perfetto(out)

    run("export", trace, "-o", out := tmp_path / "out.json")
    json.loads(out.read_bytes().decode(), parse_constant=pytest.fail)
    assert_equal([in_json], answers(out, IN_JSON))

    start, end, count = map(int, cut[1].split(","))
    run("export", trace, "-o", out := tmp_path / "out.db", "--from", f"@{start}ns", "--to", f"@{end}ns")
    assert rows(out, "SELECT count(*) FROM slice") == [(count,)]
    assert dangling_ids(out) == []
