"""INCLUDE PERFETTO MODULE: users' own folders, and the built-in modules."""

import itertools
import os
import random

import pytest
from harness import query, run
from writers.ftrace import line, marker, switch, trace


@pytest.fixture
def package(tmp_path):
    """Writes files into the folder `mine`, and returns the option that adds it."""
    def write(files, folder="mine"):
        for name, text in files.items():
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / name).write_bytes(text.encode())
        return f"--add-sql-package={tmp_path / folder}"

    return write


def failure(sql, *options):
    return run("query", os.devnull, "-Q", sql, *options, status=1).stderr


def test_each_module_runs_once_however_it_is_saved_or_reached(package):
    option = package({
        "log.sql": "\ufeff-- A table.\r\nCREATE TABLE log(name);\r\n",
        "gpu/a.sql": "INCLUDE PERFETTO MODULE mine.log; INSERT INTO log VALUES ('a')",
        "gpu/deep/b.sql": "INCLUDE PERFETTO MODULE mine.gpu.a; INSERT INTO log VALUES ('b');",
        "gpu/empty.sql": "", "gpu/notes.txt": "not SQL", "gpus.sql": "not included"})
    sql = "INCLUDE PERFETTO MODULE mine.gpu.*; include perfetto module mine.gpu.a; SELECT * FROM log"
    assert query(os.devnull, sql, option + "/") == [("a",), ("b",)]


def test_packages_are_named_repeated_and_may_replace_a_built_in_module(package):
    first = package({"a.sql": "CREATE PERFETTO MACRO one() RETURNS Expr AS 1"})
    second = package({"conversion.sql": "CREATE VIEW two AS SELECT 2"}, "other folder") + "@time"
    sql = "INCLUDE PERFETTO MODULE mine.a; INCLUDE PERFETTO MODULE time.*; SELECT one!(), * FROM two"
    assert query(os.devnull, sql, first, second) == [(1, 2)]
    assert "no such function" in failure("INCLUDE PERFETTO MODULE time.*; SELECT time_to_s(1)", second)
    assert "already a package named mine" in failure("SELECT 1", first, first)


def test_a_cycle_is_refused_with_the_way_there(package, tmp_path):
    option = package({"a.sql": "\nINCLUDE PERFETTO MODULE mine.b;", "b.sql": "INCLUDE PERFETTO MODULE mine.a;"})
    lines = failure("INCLUDE PERFETTO MODULE mine.a", option).splitlines()
    assert lines[0] == "fenceline: the module mine.a includes itself"
    assert lines[1::3] == [
        f"  at {tmp_path}/mine/b.sql:1:", f"  included at {tmp_path}/mine/a.sql:2:", "  included at line 1:"]


@pytest.mark.parametrize("name", ["mine...outside", "mine.../outside", "mine/a", "'mine.a'", "/outside", "mine.", ""])
def test_a_path_is_no_modules_name(package, save, name):
    save("SELECT 1", "outside.sql")
    assert "expected a module's name" in failure("INCLUDE PERFETTO MODULE " + name, package({"a.sql": ""}))


def test_a_folder_that_links_to_itself_is_read_once(package, tmp_path):
    option = package({"a.sql": "CREATE TABLE t AS SELECT 5"})
    (tmp_path / "mine/again").symlink_to(".")
    assert query(os.devnull, "INCLUDE PERFETTO MODULE mine.*; SELECT * FROM t", option) == [(5,)]


def test_a_package_that_cannot_be_used_says_why(package, tmp_path):
    assert "No such file" in failure("SELECT 1", "--add-sql-package", tmp_path / "absent")
    assert "holds no .sql files" in failure("SELECT 1", package({"a.txt": ""}))
    assert "not UTF-8" in failure("INCLUDE PERFETTO MODULE wide.a", package({"a.sql": "S\0E\0"}, "wide"))


def test_an_unknown_module_is_named_beside_those_there_are():
    error = failure("INCLUDE PERFETTO MODULE android.startup.startups")
    assert "no such module: android.startup.startups" in error and "linux.cpu.idle" in error


def included(save, module, lines, sql):
    return query(save(trace(*lines)), f"INCLUDE PERFETTO MODULE {module}; {sql}")


def test_counter_intervals_keep_the_ends_of_a_run(save):
    values = [(1, 5), (2, 5), (3, 5), (4, 5), (5, 5), (6, 8), (7, 8), (8, 8), (9, 8)]
    lines = [marker(us, f"C|100|a|{value}") for us, value in values] + [marker(20, "C|100|b|1")]
    assert included(save, "counters.intervals", lines, """
        SELECT ts / 1000, dur / 1000, value, next_value, delta_value FROM counter_leading_intervals!(counter)
        ORDER BY ts""") == [
        (1, 1, 5, 5, None), (2, 3, 5, 5, 0), (5, 1, 5, 8, 0), (6, 1, 8, 8, 3), (7, 13, 8, None, 0),
        (20, 0, 1, None, None)]


@pytest.mark.parametrize("seed", range(3))
def test_counter_intervals_equal_a_naive_walk_of_shuffled_rows(save, seed):
    choose = random.Random(seed)
    samples = [(i, ts, choose.randrange(4), choose.choice([1, 1, 1, 2.5])) for i, ts in enumerate(
        choose.sample(range(1000), 200))]
    expected = []
    for track in range(4):
        own = sorted((ts, i, value) for i, ts, on, value in samples if on == track)
        kept = [row for at, row in enumerate(own) if at < 2 or len({value for *_, value in own[at - 2:at + 2]}) > 1]
        for at, (ts, i, value) in enumerate(kept):
            end, _, following = kept[at + 1] if at + 1 < len(kept) else (1000, None, None)
            expected.append((i, ts, end - ts, track, value, following, value - kept[at - 1][2] if at else None))
    sql = (f"WITH t(id, ts, track_id, value) AS (VALUES {str(samples)[1:-1]})"
           " SELECT * FROM counter_leading_intervals!(t)")
    assert included(save, "counters.intervals", [marker(1, "B|100|end")], sql) == expected


POWER = [
    line(10, "cpu_frequency", "state=300000 cpu_id=0"), line(12, "cpu_frequency", "state=900000 cpu_id=2"),
    line(13, "cpu_idle", "state=1 cpu_id=2"), line(14, "gpu_frequency", "state=200000 gpu_id=1"),
    line(15, "cpu_frequency", "state=600000 cpu_id=0"), line(17, "cpu_idle", "state=4294967295 cpu_id=2"),
    line(18, "gpu_frequency", "state=500000 gpu_id=1"), marker(30, "B|100|end"),
]


def test_cpu_frequency_lasts_until_it_changes(save):
    assert included(save, "linux.cpu.frequency", POWER, """
        SELECT ts, dur, freq, f.cpu, cpu.cpu FROM cpu_frequency_counters f JOIN cpu USING (ucpu) ORDER BY ts""") == [
        (10_000, 5_000, 300000, 0, 0), (12_000, 18_000, 900000, 2, 2), (15_000, 15_000, 600000, 0, 0)]


def test_a_cpu_that_is_awake_has_idle_state_minus_one(save):
    assert included(save, "linux.cpu.idle", POWER, "SELECT ts, dur, idle, cpu FROM cpu_idle_counters") == [
        (13_000, 4_000, 1, 2), (17_000, 13_000, -1, 2)]


def test_gpu_frequency_has_its_neighbours(save):
    assert included(save, "android.gpu.frequency", POWER, "SELECT * FROM android_gpu_frequency") == [
        (14_000, 4_000, 1, 200000, None, 500000), (18_000, 12_000, 1, 500000, 200000, None)]


def test_slices_have_their_thread_and_process(save):
    main, worker = dict(comm="game", tid=100, tgid=100), dict(comm="render", tid=101, tgid=100)
    lines = [marker(1, "S|100|load|7", **main), marker(2, "B|100|draw", **worker), marker(5, "E|100", **worker),
             marker(9, "F|100|load|7", **main)]
    assert included(save, "slices.with_context", lines, """
        SELECT name, dur, thread_name, tid, is_main_thread, process_name, pid FROM thread_slice
        UNION ALL SELECT name, dur, NULL, NULL, NULL, process_name, pid FROM process_slice
        UNION ALL SELECT * FROM (
          SELECT name, dur, thread_name, tid, NULL, process_name, pid FROM thread_or_process_slice ORDER BY ts)""") == [
        ("draw", 3000, "render", 101, 0, "game", 100), ("load", 8000, None, None, None, "game", 100),
        ("load", 8000, None, None, None, "game", 100), ("draw", 3000, "render", 101, None, "game", 100)]


def test_scheduling_has_its_thread_and_process(save):
    lines = [switch(1, ("game", 100), ("render", 101), tgid=100),
             switch(4, ("render", 101), ("lone", 7), "D", tgid=100)]
    assert included(save, "sched.with_context", lines, """
        SELECT ts, thread_name, process_name, cpu, end_state, priority
        FROM sched_with_thread_process ORDER BY ts""") == [
        (1000, "render", "game", 0, "D", 120), (4000, "lone", None, 0, None, 120)]


def test_times_convert_both_ways_and_round_down():
    units = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "min": 60 * 10**9, "hours": 3600 * 10**9,
             "days": 86400 * 10**9}
    calls = ", ".join(f"time_from_{unit}(3), time_to_{unit}({3 * ns - 1})" for unit, ns in units.items())
    assert query(os.devnull, f"INCLUDE PERFETTO MODULE time.conversion; SELECT {calls}") == [
        tuple(value for ns in units.values() for value in (3 * ns, 2))]


def test_all_modules_go_together(save):
    sql = "SELECT time_to_us(sum(dur)) FROM cpu_idle_counters, (SELECT 1 FROM thread_slice)"
    assert included(save, "*", POWER, sql) == [(17,)]


@pytest.mark.parametrize("seed", range(12))
def test_intersected_intervals_equal_a_naive_product(seed):
    choose = random.Random(seed)
    tables = [[(i, choose.randrange(-5, 30), choose.choice([0, 0, 1, 4, 20]), choose.choice([1, "1", None]))
               for i in range(25)] for _ in range(1 + seed % 3)]
    is_partitioned = seed % 2
    expected = []
    for rows in itertools.product(*tables):
        ts = max(row[1] for row in rows)
        if all(ts < start + max(dur, 1) and (not is_partitioned or key == rows[0][3]) for _, start, dur, key in rows):
            expected.append((ts, min(row[1] + row[2] for row in rows) - ts, *(row[0] for row in rows),
                             *rows[0][3:3 + is_partitioned]))
    sides = ", ".join(f"t{i}(id, ts, dur, key) AS (VALUES {str(rows)[1:-1].replace('None', 'NULL')})"
                      for i, rows in enumerate(tables))
    names = ", ".join(f"t{i}" for i in range(len(tables)))
    got = query(os.devnull, f"""INCLUDE PERFETTO MODULE intervals.intersect; WITH {sides}
                                SELECT * FROM _interval_intersect!(({names}), ({'key' * is_partitioned}))""")
    assert expected and sorted(got, key=repr) == sorted(expected, key=repr)


def test_intervals_are_cut_to_one_stretch_and_an_empty_table_meets_nothing():
    start = "INCLUDE PERFETTO MODULE intervals.intersect; WITH t(id, ts, dur) AS (VALUES (7, 0, 10), (8, 20, 5)) "
    assert query(os.devnull, start + "SELECT * FROM _interval_intersect_single!(4, 16, t)") == [(7, 4, 6)]
    assert query(os.devnull, start + "SELECT * FROM _interval_intersect!((t, (SELECT * FROM t WHERE 0)), ())") == []


@pytest.mark.parametrize("arguments, cause", [
    ("((SELECT 3 id, 0 ts, -1 dur)), ()", "the dur of id 3 is negative"), ("(), ()", "1 to 15 tables"),
    ("a, b", "a list in parentheses"), ("((SELECT 3 id, 0 ts)), ()", "no such column: input.dur")])
def test_intervals_that_cannot_be_intersected_say_why(arguments, cause):
    sql = f"INCLUDE PERFETTO MODULE intervals.intersect; SELECT * FROM _interval_intersect!({arguments})"
    assert cause in failure(sql)


@pytest.mark.parametrize("use, module", [
    ("* FROM thread_slice", "slices.with_context"), ("time_to_ms(1)", "time.conversion"),
    ("* FROM counter_leading_intervals!(counter)", "counters.intervals")])
def test_a_name_from_a_module_that_was_not_included_says_which(use, module):
    assert f"it needs INCLUDE PERFETTO MODULE {module})" in failure("SELECT " + use)
