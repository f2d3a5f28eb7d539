"""`fenceline.batch`: on local processes, and on a Dask cluster on loopback."""

import concurrent.futures
import json
import os
import re
import signal
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

import distributed
import fenceline
import fsspec
import pytest
from harness import ROOT
from trap_file_system import TrapFileSystem
from writers.runs import program, recording

pytestmark = pytest.mark.filterwarnings("error::fenceline.BatchWarning")
COUNT = "SELECT count(*) AS jobs FROM gpu_job"
JOB_NS = 100_000


def with_jobs(count):
    return recording(program([[JOB_NS // 1000] * count]))


def fill(folder, names):
    """The first trace has one job, the second two, and so on."""
    folder.mkdir(exist_ok=True)
    for count, name in enumerate(names, 1):
        (folder / name).write_text(with_jobs(count))
    return folder


def rows(frame):
    return [(Path(name.partition("::")[0]).name, *rest) for name, *rest in frame.itertuples(index=False)]


def failures(batch):
    return [(name, kind) for name, kind, _ in rows(batch.errors)]


def until(condition):
    deadline = time.monotonic() + 100
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def tries(notes, name):
    """(process, its parent) for each time that the trace was opened."""
    note = Path(notes, name)
    return [tuple(map(int, line.split())) for line in note.read_text().splitlines()] if note.exists() else []


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.fixture
def trap(tmp_path, monkeypatch):
    """Installs trap:// as a package would, and returns its storage options."""
    info = tmp_path / "site/trap-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: trap\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[fsspec.specs]\ntrap = trap_file_system.TrapFileSystem\n")
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(info.parent), str(ROOT / "tests"), os.environ["PYTHONPATH"]]))
    fsspec.register_implementation("trap", TrapFileSystem, clobber=True)
    (tmp_path / "notes").mkdir()
    return {"notes": str(tmp_path / "notes")}


@pytest.fixture
def cluster(trap, tmp_path):
    """A client of `dask scheduler`, and its two workers' processes by their ids. No nanny replaces a worker."""
    address_file, processes = tmp_path / "scheduler.json", []

    def start(*arguments):
        processes.append(subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--scheduler-file", address_file,
             "--no-dashboard", "--dashboard-address", "127.0.0.1:0"], cwd="/",
            env={**os.environ, "DASK_TEMPORARY_DIRECTORY": str(tmp_path),
                 "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}))
        return processes[-1]

    try:
        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        until(lambda: address_file.exists() and address_file.read_text().rstrip().endswith("}"))
        with distributed.Client(json.loads(address_file.read_text())["address"], timeout=100) as client:
            client.wait_for_workers(2, timeout=100)
            yield client, {worker.pid: worker for worker in workers}, start
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_traces_come_in_the_order_given_with_globs_and_folders_sorted(tmp_path, monkeypatch):
    fill(tmp_path / "runs", ["b", "a"]), fill(tmp_path / "more", ["y.txt", "x.txt", "z[1]"])
    monkeypatch.chdir(tmp_path)
    batch = fenceline.batch(["more/z[1]", Path("runs"), "more/*.txt", "runs/a"])
    monkeypatch.chdir("/")
    frame = batch.query("SELECT count(*) * ? AS jobs FROM gpu_job", [10])
    assert frame.to_dict("list") == {"trace": ["more/z[1]", "runs/a", "runs/b", "more/x.txt", "more/y.txt"],
                                     "jobs": [30, 20, 10, 20, 10]}
    assert batch.errors.empty and batch.warnings.empty


def test_types_agree_across_traces_and_integers_stay_exact(tmp_path):
    big = 2**63 - 1
    frame = fenceline.batch(fill(tmp_path, "abc")).query(
        "SELECT :big AS whole, iif(n = 2, NULL, :big) AS gaps, iif(n = 2, 0.5, n) AS real,"
        " iif(n = 2, 0.5, :big) AS too_big, iif(n = 2, 'x', n) AS mixed, n AS whole"
        " FROM (SELECT count(*) AS n FROM gpu_job) WHERE n > 1", {"big": big})
    assert list(map(str, frame.dtypes)) == ["object", "int64", "Int64", "float64", "object", "object", "int64"]
    assert rows(frame.fillna({"gaps": 0})) == [("b", big, 0, 0.5, 0.5, "x", 2), ("c", big, big, 3.0, big, 3, 3)]


def test_a_bad_trace_costs_a_row_of_errors_and_a_warning(tmp_path):
    fill(tmp_path, ["a", "damaged", "overflows"])
    (tmp_path / "junk").write_bytes(b"\x00\x01nonsense")
    (tmp_path / "damaged").write_text(with_jobs(2) + "not a line of a trace\n")
    os.mkfifo(tmp_path / "pipe")
    batch = fenceline.batch([tmp_path, tmp_path / "missing"])
    with pytest.warns(fenceline.BatchWarning) as said:
        frame = batch.query("SELECT abs(-9223372036854775805 - count(*)) FROM gpu_job")
    assert rows(frame) == [("a", 2**63 - 2), ("damaged", 2**63 - 1)]
    assert failures(batch) == [("junk", "load"), ("overflows", "query"), ("pipe", "read"), ("missing", "load")]
    assert [name for name, _ in rows(batch.warnings)] == ["damaged"]
    assert str(said[0].message).startswith("4 of 6 traces failed") and said[0].filename == __file__


def test_with_no_trace_left_the_frame_still_has_its_columns(tmp_path):
    with pytest.warns(fenceline.BatchWarning):
        frame = fenceline.batch(tmp_path / "missing").query(COUNT)
    assert frame.empty and list(frame) == ["trace", "jobs"]


@pytest.mark.parametrize("sql, cause, most_opened", [
    ("SELEC 1", "syntax error", 0), ("SELECT * FROM gpu_jobz", "no such table", 0), ("SELECT ?", "parameter", 0),
    ("SELECT 1 AS trace", "rename it", 0), ("SELECT json('{')", "malformed JSON", 1)])
def test_bad_sql_fails_at_once(tmp_path, trap, sql, cause, most_opened):
    batch = fenceline.batch(f"trap://{fill(tmp_path / 'runs', 'abcde')}/*", storage_options=trap, processes=1)
    with pytest.raises(fenceline.Error, match=cause):
        batch.query(sql)
    assert len(os.listdir(trap["notes"])) <= most_opened


def test_a_glob_without_a_match_is_an_error(tmp_path):
    with pytest.raises(fenceline.Error, match="no trace is there"):
        fenceline.batch(f"{tmp_path}/*.dat")


def test_the_report_has_a_row_for_each_trace_or_for_each_item(tmp_path):
    batch = fenceline.batch(fill(tmp_path, "ab"))
    totals, engines = batch.report(), batch.report("gpus.engines")
    assert rows(totals[["trace", "jobs", "gpu_busy_ns"]]) == [("a", 1, JOB_NS), ("b", 2, 2 * JOB_NS)]
    assert totals.report[1] == fenceline.Trace(tmp_path / "b").report()
    assert rows(engines[["trace", "name", "jobs", "duration_ns.max"]]) == [("a", "gfx", 1, JOB_NS),
                                                                           ("b", "gfx", 2, JOB_NS)]
    with pytest.raises(fenceline.Error, match="no list 'engine'"):
        batch.report("engine")
    with pytest.warns(fenceline.BatchWarning, match="no list 'engine'"):
        batch.report("gpus.engine")


def test_a_dead_process_costs_a_retry_and_a_deadly_trace_only_itself(tmp_path, trap):
    folder = fill(tmp_path / "runs", ["a", "b-deadly", "c-deadly-once", "d"])
    batch = fenceline.batch(f"trap://{folder}/*", storage_options=trap, processes=2)
    with pytest.warns(fenceline.BatchWarning, match="Killed"):
        assert rows(batch.query(COUNT)) == [("a", 1), ("c-deadly-once", 3), ("d", 4)]
    assert failures(batch) == [("b-deadly", "crash")]
    assert [len(tries(trap["notes"], name)) for name in sorted(os.listdir(folder))] == [1, 2, 2, 1]


def test_the_time_limit_ends_only_the_trace_that_passes_it(tmp_path):
    batch = fenceline.batch(fill(tmp_path, "abc"), timeout=3, processes=1)
    with pytest.warns(fenceline.BatchWarning):
        frame = batch.query("WITH RECURSIVE c(n) AS (SELECT count(*) FROM gpu_job UNION ALL SELECT n FROM c"
                            " WHERE n = 2) SELECT max(n) FROM c")
    assert (rows(frame), failures(batch)) == ([("a", 1), ("c", 3)], [("b", "timeout")])


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_script_without_a_main_guard_runs_once_and_leaves_no_process(tmp_path, trap, ending):
    folder = fill(tmp_path / "runs", ["a", "b-stalls"])
    (tmp_path / "script.py").write_text(
        "import fenceline, signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"print('began', flush=True)\nfenceline.batch('trap://{folder}', storage_options={trap}).query('SELECT 1')")
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE) as script:
        try:
            ((child, _),) = until(lambda: tries(trap["notes"], "b-stalls"))
            script.send_signal(ending)
            assert script.communicate(timeout=100)[0] == b"began\n" and script.returncode == -ending
        finally:
            script.kill()
    until(lambda: has_ended(child))


def test_an_archives_folder_is_one_trace(tmp_path):
    with zipfile.ZipFile(tmp_path / "runs.zip", "w") as archive:
        archive.writestr("night/a", with_jobs(1)), archive.writestr("night/b/part", with_jobs(2))
    frame = fenceline.batch(f"zip://night::{tmp_path}/runs.zip").query(COUNT)
    assert frame.values.tolist() == [[f"zip://night/{name}::{tmp_path}/runs.zip", jobs]
                                     for name, jobs in (("a", 1), ("b", 2))]


@pytest.mark.parametrize("name, mode", [("runs.tar", "w"), ("runs.tar.gz", "w:gz")])
def test_one_process_reads_several_members_of_a_tar_file(tmp_path, name, mode):
    with tarfile.open(tmp_path / name, mode) as archive:
        archive.add(fill(tmp_path / "runs", "cab"), "runs")
    frame = fenceline.batch(f"tar://runs/*::{tmp_path}/{name}", processes=1).query(COUNT)
    assert rows(frame) == [("a", 2), ("b", 3), ("c", 1)]


def test_a_cluster_outlives_deadly_traces_an_interrupt_and_the_loss_of_a_worker(tmp_path, trap, cluster, monkeypatch):
    client, workers, _ = cluster
    with zipfile.ZipFile(tmp_path / "runs.zip", "w") as archive:
        archive.writestr("a.txt", with_jobs(1)), archive.writestr("b.txt", "junk"), archive.writestr("c.md", "")
    monkeypatch.chdir(tmp_path)
    batch = fenceline.batch("zip://*.txt::runs.zip", client=client)
    with pytest.warns(fenceline.BatchWarning):
        assert (rows(batch.query(COUNT)), failures(batch)) == ([("a.txt", 1)], [("b.txt", "load")])

    batch = fenceline.batch(f"trap://{fill(tmp_path / 'stuck', ['stalls'])}/*", client=client, storage_options=trap)
    with concurrent.futures.ThreadPoolExecutor() as pool, pytest.raises(KeyboardInterrupt):
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            pool.submit(lambda: until(lambda: tries(trap["notes"], "stalls")) and os.kill(os.getpid(), signal.SIGINT))
            batch.query(COUNT)
        finally:
            signal.signal(signal.SIGINT, previous)
    until(lambda: has_ended(tries(trap["notes"], "stalls")[0][0]))

    names = ["a", "b-deadly", "c", "d-stalls-once", "e"]
    batch = fenceline.batch(f"trap://{fill(tmp_path / 'runs', names)}/*", client=client, storage_options=trap)
    with concurrent.futures.ThreadPoolExecutor() as pool, pytest.warns(fenceline.BatchWarning):
        pool.submit(lambda: workers[until(lambda: tries(trap["notes"], "d-stalls-once"))[0][1]].kill())
        assert rows(batch.query(COUNT)) == [("a", 1), ("c", 3), ("d-stalls-once", 4), ("e", 5)]
    assert failures(batch) == [("b-deadly", "crash")]
    (orphan, killed), (_, survivor) = tries(trap["notes"], "d-stalls-once")
    assert {killed, survivor} == set(workers) and list(client.run(os.getpid).values()) == [survivor]
    until(lambda: has_ended(orphan))


def test_what_dask_gives_up_on_is_tried_alone(tmp_path, trap, cluster):
    """The scheduler gives up on a task at its second dead worker."""
    client, workers, start = cluster
    third = start("worker", "--nthreads", "1", "--no-nanny")
    client.wait_for_workers(3, timeout=100)
    workers[third.pid] = third
    folder = fill(tmp_path / "runs", ["a-stalls-twice", "b"])

    def kill_two():
        for attempt in range(2):
            _, worker = until(lambda: tries(trap["notes"], "a-stalls-twice")[attempt:])[0]
            workers[worker].kill()

    batch = fenceline.batch(f"trap://{folder}/*", client=client, storage_options=trap)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(kill_two)
        assert rows(batch.query(COUNT)) == [("a-stalls-twice", 1), ("b", 2)]


def test_the_manuals_examples_run(tmp_path, cluster, monkeypatch):
    folder = fill(tmp_path / "nightly", ["a.pftrace", "b.pftrace"])
    with zipfile.ZipFile(tmp_path / "nightly.zip", "w") as archive:
        for path in folder.iterdir():
            archive.write(path, path.name)
    monkeypatch.chdir(tmp_path)
    names = {}
    _, section = (ROOT / "docs/python.md").read_text().split("## Many traces")
    for example in re.findall(r"(?s)```python\n(.*?)```", section):
        exec(example, names)
    assert rows(names["jobs"]) == rows(names["remote"]) == [("a.pftrace", 1, JOB_NS), ("b.pftrace", 2, JOB_NS)]
