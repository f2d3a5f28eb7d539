"""Trace in Python: its inputs, analyses, lifetime and threads. Times are in microseconds."""

import gc
import gzip
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import fenceline
import pytest
from harness import RELEASE, ROOT, query, run
from writers.ftrace import marker, trace
from writers.gpu import NewJob

JOBS = trace(NewJob(1).whole(10, 20, 50), NewJob(2).whole(60, 70, 75)).encode()
TIMES, EXPECTED = "SELECT ts / 1000, dur / 1000 FROM gpu_job", [(20, 30), (70, 5)]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


def python(code, *arguments, **options):
    return subprocess.Popen([sys.executable, "-B", "-c", code, *arguments], stdout=subprocess.PIPE, text=True,
                            **options)


def test_a_trace_is_a_path_bytes_or_a_file(save):
    path = save(JOBS, os.fsdecode(b"odd \xff name"))
    with path.open("rb") as file:
        for source in path, str(path), [path], iter([JOBS]), file, io.BytesIO(gzip.compress(JOBS)), memoryview(JOBS):
            loaded = fenceline.Trace(source, threads=1)
            assert list(loaded.query(TIMES)) == EXPECTED
            assert (loaded.start, loaded.end, loaded.warnings) == (10000, 75000, [])


def test_bytes_may_change_once_they_are_loaded():
    data = bytearray(JOBS)
    loaded = fenceline.Trace(data)
    data[:] = bytes(len(data))
    gc.collect()
    sql = "SELECT key, display_value FROM ftrace_event JOIN args USING (arg_set_id)"
    assert list(loaded.query(sql)) == list(fenceline.Trace(JOBS).query(sql)) != []


def test_each_file_has_its_machine_and_offset(save):
    loaded = fenceline.Trace([save(JOBS), JOBS, JOBS], machines=["a", "b", "c"], offsets=[0, "1ms", 2_000_000])
    assert list(loaded.query("SELECT ts / 1000 FROM gpu_job ORDER BY 1")) == [
        (us + shift,) for shift in (0, 1000, 2000) for us in (20, 70)]
    assert sorted(loaded.query("SELECT name FROM machine")) == [("a",), ("b",), ("c",)]


def test_a_frame_marker_gives_frames_or_a_warning():
    data = trace(*(marker(us, "B|100|tick") + marker(us + 1, "E|100") for us in (100, 200, 350))).encode()
    assert list(fenceline.Trace(data, frame_marker="tick").query("SELECT ts / 1000 FROM frame"))[:2] == [(100,), (200,)]
    [warning] = fenceline.Trace(data, frame_marker="tock").warnings
    assert "'tock' gave no frames" in warning


@pytest.mark.parametrize("source, options, message", [
    ("no-such-trace", {}, "no-such-trace"), ([], {}, "no trace"), (b"", {}, "memory"), (bytes(99), {}, "memory"),
    (JOBS, {"offsets": ["soon"]}, "'soon'"), (JOBS, {"machines": ["a", "b"]}, "one item for each"),
    (JOBS, {"threads": -1}, "out of range")], ids=range(7))
def test_a_bad_request_to_load_is_an_error(source, options, message):
    with pytest.raises(fenceline.Error, match=message):
        fenceline.Trace(source, **options)


@pytest.mark.parametrize("source", [io.StringIO("text"), [5]])
def test_other_things_are_no_traces(source):
    with pytest.raises(TypeError):
        fenceline.Trace(source)


@pytest.mark.parametrize("command, options, flags", [
    ("report", {}, []), ("report", {"start": 30_000, "end": "60us"}, ["--from", "@30us", "--to", "60us"]),
    ("why", {}, []), ("why", {"job": 1}, ["--job", 1]), ("why", {"worst": 1}, ["--worst", 1])])
def test_analyses_are_the_commands(save, command, options, flags):
    loaded = fenceline.Trace(path := save(JOBS))
    assert getattr(loaded, command)(**options) == json.loads(
        run(command, path, "--format", "json", *flags, binary=RELEASE).stdout)
    assert getattr(loaded, f"{command}_text")(**options) == run(command, path, *flags, binary=RELEASE).stdout


def test_a_bad_analysis_is_an_error(tmp_path):
    loaded = fenceline.Trace(JOBS)
    for request in (lambda: loaded.report(start="9s"), lambda: loaded.report(process="nobody"),
                    lambda: loaded.why(job=2), lambda: loaded.why(job=0, worst=1),
                    lambda: loaded.export(tmp_path / "out", "xml"), lambda: loaded.export(tmp_path / "no/out")):
        with pytest.raises(fenceline.Error):
            request()


def test_an_export_holds_the_range(tmp_path):
    loaded = fenceline.Trace(JOBS)
    loaded.export(tmp_path / "cut.pftrace", start=58_000)
    assert query(tmp_path / "cut.pftrace", TIMES, binary=RELEASE) == EXPECTED[1:]
    loaded.export(tmp_path / "whole", "sqlite")
    assert (tmp_path / "whole").read_bytes().startswith(b"SQLite format 3")


def test_a_package_can_be_included(tmp_path):
    (tmp_path / "one.sql").write_text("CREATE PERFETTO VIEW one AS SELECT 1 AS a;")
    loaded = fenceline.Trace(JOBS)
    loaded.add_sql_package(tmp_path, "mine")
    assert list(loaded.query("INCLUDE PERFETTO MODULE mine.one; SELECT * FROM one")) == [(1,)]


def test_use_after_close_is_an_error_but_results_live_on():
    with fenceline.Trace(JOBS) as loaded:
        session, result = loaded.session(), loaded.query(TIMES)
    loaded.close()
    for use in loaded.report, loaded.why, loaded.session, lambda: loaded.query(TIMES), lambda: session.query(TIMES):
        with pytest.raises(fenceline.Error, match="closed"):
            use()
    assert list(result) == EXPECTED


def test_a_session_keeps_its_trace_and_closing_lets_go_of_the_file(save):
    path = save(JOBS)

    def is_open():
        return any(os.path.realpath(entry) == str(path) for entry in os.scandir("/proc/self/fd"))

    session = fenceline.Trace(path).session()
    gc.collect()
    assert list(session.query(TIMES)) == EXPECTED and is_open()
    session.close()
    assert not is_open()
    with fenceline.Trace(path) as loaded:
        loaded.query(TIMES)
    assert not is_open()


def test_threads_share_the_traces_tables_and_sessions_have_their_own():
    loaded = fenceline.Trace(JOBS)
    loaded.query("CREATE PERFETTO TABLE t AS SELECT 5 AS a")

    def work(i):
        with loaded.session() as own:
            own.query("CREATE PERFETTO TABLE t AS SELECT ? AS a", [i])
            return loaded.query("SELECT a + ? FROM t", [i])[0][0], own.query("SELECT a FROM t")[0].a, loaded.why()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(40))) == [(5 + i, i, fenceline.Trace(JOBS).why()) for i in range(40)]


def test_closing_under_other_threads_is_safe():
    loaded = fenceline.Trace(JOBS)

    def work(i):
        if i == 50:
            loaded.close()
        try:
            return loaded.report() and list(map(tuple, loaded.query(TIMES)))
        except fenceline.Error as error:
            return "closed" in str(error)

    with ThreadPoolExecutor(4) as pool:
        assert {repr(outcome) for outcome in pool.map(work, range(100))} == {repr(EXPECTED), "True"}


def test_another_thread_can_interrupt_a_query():
    session = fenceline.Trace(JOBS).session()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(session.query, ENDLESS)
        while not running.done():
            session.interrupt()
            time.sleep(0.01)
    with pytest.raises(fenceline.Error, match="interrupted"):
        running.result()


def test_loading_lets_other_threads_run(tmp_path):
    """With the GIL held, the load would wait for ever for the thread that writes to its pipe."""
    os.mkfifo(pipe := tmp_path / "pipe")
    child = python("import fenceline, pathlib, sys, threading\n"
                   f"threading.Timer(0.2, pathlib.Path(sys.argv[1]).write_bytes, [{JOBS}]).start()\n"
                   "print(fenceline.Trace(sys.argv[1]).end)", pipe)
    assert child.communicate(timeout=60)[0] == "75000\n"


def test_ctrl_c_cancels_a_query():
    child = python(f"import fenceline, os, threading\nloaded = fenceline.Trace({JOBS})\n"
                   "threading.Timer(0.3, os.kill, [os.getpid(), 2]).start()\n"
                   f"try: loaded.query({ENDLESS!r})\n"
                   "except KeyboardInterrupt: print(loaded.query('SELECT 7')[0][0])",
                   preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert child.communicate(timeout=60)[0] == "7\n"


def test_ctrl_c_cancels_an_endless_load(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    child = python("import fenceline, sys\ntry: fenceline.Trace(sys.argv[1])\n"
                   "except KeyboardInterrupt: print('cancelled')\nsys.stdin.read()", pipe, stdin=subprocess.PIPE,
                   preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    with pytest.raises(BrokenPipeError), pipe.open("wb", 0) as writer:
        child.send_signal(signal.SIGINT)
        for us in range(1000):
            writer.write(marker(us, "C|100|c|1").encode() * 10000)
    assert child.communicate(timeout=60)[0] == "cancelled\n"


def test_rows_need_neither_numpy_nor_pandas():
    child = python(f"import fenceline, sys\nkept = fenceline.Trace({JOBS}).query({TIMES!r})\n"
                   "capsule = kept.__arrow_c_stream__()\n"
                   "print(kept[0][0], {'numpy', 'pandas', 'dask', 'distributed'} & set(sys.modules))",
                   stderr=subprocess.STDOUT)
    assert (child.communicate(timeout=60)[0], child.returncode) == ("20 set()\n", 0)


def test_the_manuals_examples_print_what_it_shows(tmp_path, monkeypatch, capsys):
    """Each `print(...)  # text` must print that text."""
    monkeypatch.chdir(tmp_path)
    subprocess.run([sys.executable, "-B", ROOT / "demo/make_sample.py", "demo.txt"], check=True)
    page, _ = (ROOT / "docs/python.md").read_text().split("## Many traces")  # the rest is test_python_fleet.py's
    code = "".join(re.findall(r"(?s)```python\n(.*?)```", page))
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"(?m)print\(.*\) +# (.*)", code) != []
