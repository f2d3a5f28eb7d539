"""Exports to SQLite, read by a connection that has none of our functions."""

import sqlite3
from contextlib import closing

import pytest
from harness import query, run
from writers import two_programs

US = f"(ts - {two_programs.START_NS}) / 1000"
NAMED_BY = {"utid": "thread", "waker_utid": "thread", "upid": "process", "parent_upid": "process", "track_id": "track",
            "slice_id": "slice", "launch_slice_id": "slice", "slice_out": "slice", "slice_in": "slice",
            "job_id": "gpu_job", "needs_job_id": "gpu_job", "sched_id": "sched", "waker_id": "thread_state",
            "ucpu": "cpu", "ugpu": "gpu", "engine_id": "gpu_engine", "frame_id": "frame",
            "render_utid": "thread"}


def rows(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def dangling_ids(path):
    found = []
    for table, column in rows(path, "SELECT table_name, name FROM fenceline_column"):
        named = ("track" if "track" in table else "slice") if column == "parent_id" else NAMED_BY.get(column)
        if named and rows(path, f"SELECT 1 FROM {table} WHERE {column} NOT IN (SELECT id FROM {named})"
                                f" AND {column} IS NOT NULL LIMIT 1"):
            found.append((table, column))
    return found


@pytest.fixture
def export(save, tmp_path):
    def write(*arguments):
        run("export", save(two_programs.TRACE, "trace"), "-o", tmp_path / "out.db", *arguments)
        assert rows(tmp_path / "out.db", "PRAGMA integrity_check") == [("ok",)]
        assert dangling_ids(tmp_path / "out.db") == []
        return tmp_path / "out.db"

    return write


def test_every_public_table_has_its_columns_types_and_rows(export, tmp_path):
    out, tables = export(), {}
    for table, column, kind in query(tmp_path / "trace", "SELECT table_name, name, type FROM fenceline_column"):
        tables.setdefault(table, []).append((column, kind))
    for table, columns in tables.items():
        found = rows(out, f"SELECT name, type FROM pragma_table_info('{table}')")
        assert [name for name, _ in found] == [name for name, _ in columns]
        assert found == columns or rows(out, f"SELECT type FROM sqlite_master WHERE name = '{table}'") == [("view",)]
    everything = " UNION ALL ".join(
        f"SELECT '{table}', " + " || ',' || ".join(f'quote("{name}")' for name, _ in columns) + f" FROM {table}"
        for table, columns in tables.items())
    assert sorted(rows(out, everything)) == sorted(query(tmp_path / "trace", everything))
    assert rows(out, "SELECT string_value FROM ftrace_event JOIN args USING (arg_set_id) WHERE key = 'next_comm'"
                     " ORDER BY ts") == [("game",), ("shell",), ("game",), ("swapper",)]


def test_a_range_keeps_what_overlaps_it_and_each_counters_value(export):
    out = export("--from", "120us", "--to", "180us")
    assert rows(out, "SELECT name FROM slice") == [("frame",), ("load",), ("game",), ("prompt",), ("shell",)]
    assert rows(out, f"SELECT {US}, value FROM counter") == [(2, 600), (22, 60), (111, 3)]
    assert rows(out, "SELECT value FROM counter_span") == [(600,), (60,), (3,)]
    assert rows(out, "SELECT context, seqno FROM gpu_job") == [(100, 2), (200, 1)]
    assert rows(out, f"SELECT {US} FROM ftrace_event") == [(130,), (140,), (150,), (160,), (170,)]
    assert rows(out, "SELECT start_ts, end_ts FROM trace_bounds") == [(1_000_120_000, 1_000_180_000)]
    assert rows(out, "SELECT count(*) FROM args WHERE key = 'next_comm'") == [(0,)]


def test_a_job_that_only_waits_in_the_range_loses_its_slice(export):
    assert rows(export("--from", "152us", "--to", "158us"), "SELECT context, slice_id FROM gpu_job") == [(200, None)]


def test_a_process_keeps_its_own_rows_and_the_machines(export):
    out = export("--process", "game")
    assert rows(out, "SELECT name FROM process UNION SELECT name FROM thread") == [("game",)]
    assert rows(out, "SELECT DISTINCT name FROM counters ORDER BY 1") == [("cpufreq",), ("fps",)]
    assert rows(out, "SELECT context, seqno FROM gpu_job") == [(100, 1), (100, 2)]
    assert rows(out, f"SELECT {US} FROM sched") == [(0,), (200,)]
    assert rows(out, f"SELECT state, waker_utid FROM thread_state WHERE {US} = 190") == [("R", None)]
