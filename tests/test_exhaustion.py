"""Memory, threads or temporary space run out: the usual result or a message, and a library that still works.

STARVE_EVERY=1 in the environment tries every place at which the library allocates, which takes some minutes.
"""

import os
import re
import resource
import subprocess
import sys

import pytest
from harness import RELEASE, run
from writers.ftrace import line, marker, switch, trace
from writers.gpu import NewJob
from writers.samples import samples

EVERY = int(os.environ.get("STARVE_EVERY", 16))
FORMATS = ["text", "dat", "proto", "json"]
# libarchive and iconv do not report every small allocation that fails, so only the cap on memory tries those.
OURS = [*FORMATS, "html", "dat-zstd", "packets", "gzip", "zstd", "zip"]
ALL = [*OURS, "xz", "bzip2", "utf-16", "zip-bzip2", "tar"]
SPILLED = [name for name in ALL if name not in ("text", "dat", "proto", "html", "dat-zstd")]
SQL = """
    CREATE VIRTUAL TABLE IF NOT EXISTS both USING SPAN_JOIN(sched PARTITIONED utid, states PARTITIONED utid);
    SELECT (SELECT count(*) FROM both), (SELECT count(*) FROM counter_span), (SELECT count(*) FROM frame),
           (SELECT group_concat(key || display_value) FROM args),
           (SELECT group_concat(name || n) FROM (SELECT name, sum(dur) n FROM slice GROUP BY name)),
           (SELECT sum(dur) FROM sched JOIN thread USING (utid) WHERE name GLOB '*e*'),
           (SELECT count(*) FROM ftrace_event WHERE extract_arg(arg_set_id, 'next_pid') > 0)"""
SQL = "CREATE VIEW IF NOT EXISTS states AS SELECT ts, dur, utid, state FROM thread_state;" + SQL
OUT_OF_MEMORY = "out of memory|Cannot allocate memory|cannot convert from UTF-16"


def starve(fault, every, path, *step):
    """How many tries were unharmed and refused. Memory that a thread's cache holds would pass for lost."""
    done = subprocess.run([RELEASE.parent / "tests/faults/starve", fault, str(every), "2", path, *step],
                          env=os.environ | {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"},
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return tuple(map(int, re.findall(r"\d+", done.stdout)[:2]))


@pytest.mark.parametrize("name", OURS)
def test_opening_survives_a_failed_allocation(save, name):
    assert starve("allocation" if name in FORMATS else "memory", EVERY, save(samples()[name]), "open")[1] > 0


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("step", ["report", "why", "diff", "query", "columns", "pftrace", "json", "db", "html"])
def test_every_use_of_a_trace_survives_a_failed_allocation(save, tmp_path, name, step):
    words = {"query": [step, SQL], "columns": [step, "SELECT * FROM slice"], "html": [step, tmp_path / "out.html"]}
    words |= {suffix: ["export", tmp_path / f"out.{suffix}"] for suffix in ("pftrace", "json", "db")}
    assert sum(starve("allocation", EVERY, save(samples()[name]), *words.get(step, [step]))) > 0


@pytest.mark.parametrize("name", FORMATS)
def test_arguments_are_right_after_memory_ran_out_in_reading_them(save, name):
    assert starve("allocation", 1, save(samples()[name]), "query", "SELECT group_concat(key) FROM args")[1] > 0


def test_an_explanation_is_right_after_memory_ran_out_in_indexing_for_it(save):
    sql = "SELECT group_concat(description) FROM gpu_job j, why_job(j.id)"
    assert starve("allocation", 1, save(samples()["text"]), "query", sql)[1] > 0


@pytest.mark.parametrize("step", ["report", "why"])
def test_a_failed_analysis_frees_what_it_held_for_every_job_and_frame(save, step):
    frames = (switch(us, ("app", 99), ("app", 100)) + NewJob(us // 100).whole(us + 1, us + 5, us + 50)
              + marker(us + 60, "eglSwapBuffers", tid=100, tgid=100) + switch(us + 70, ("app", 100), ("app", 99))
              + line(us + 80, "drm_vblank_event", f"crtc=0, seq={us // 100}") for us in range(100, 600_000, 100))
    assert starve("allocation", max(EVERY // 4, 1), save(trace(*frames)), step)[1] > 0


def test_opening_a_session_survives_a_failed_allocation(save):
    assert starve("allocation", EVERY, save(samples()["text"]), "session", SQL)[1] > 0


@pytest.mark.parametrize("name", ALL)
def test_threads_that_cannot_start_change_nothing(save, name):
    unharmed, refused = starve("threads", 1, save(samples()[name]), "open")
    assert unharmed > 0 and refused == 0


@pytest.mark.parametrize("name", SPILLED)
def test_a_full_or_missing_temporary_folder_is_an_error(save, tmp_path, name):
    path = save(samples()[name])
    assert starve("space", 1, path, "open")[1] > 0
    missing = run("report", path, status=1, env=os.environ | {"TMPDIR": str(tmp_path / "missing")})
    assert f"cannot make a temporary file in {tmp_path}/missing" in missing.stderr
    small = run("report", path, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)))
    assert "cannot write a temporary file" in small.stderr


def under_cap(kilobytes, *words):
    return subprocess.run([RELEASE, *words], capture_output=True, timeout=120,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (kilobytes << 10,) * 2))


@pytest.fixture(scope="module")
def least_kilobytes():
    """In which the program and its libraries start."""
    return next(size for size in range(10_000, 500_000, 1000) if under_cap(size, "--version").returncode == 0) + 200


COMMANDS = {"report": ["report"], "why": ["why"], "query": ["query", "-Q", SQL], "export": ["export", "-o", "-"]}


@pytest.mark.parametrize("name, command", [*((name, "report") for name in ALL),
                                           *((name, command) for name in FORMATS for command in list(COMMANDS)[1:])])
def test_a_cap_on_memory_gives_the_usual_output_or_a_message(save, least_kilobytes, name, command):
    words = [*COMMANDS[command], save(samples()[name]), "--threads", "3"]
    usual, statuses = under_cap(1 << 30, *words), set()
    for more in (*range(0, 24_000, 100 * EVERY), 500_000):
        done = under_cap(least_kilobytes + more, *words)
        statuses.add(done.returncode)
        if done.returncode == 0:
            assert (done.stdout, done.stderr) == (usual.stdout, usual.stderr), more
        else:
            assert done.returncode == 1 and re.search(OUT_OF_MEMORY, done.stderr.decode()), (more, done.stderr)
    assert statuses == {0, 1}


@pytest.mark.parametrize("command", COMMANDS)
def test_the_program_says_so_when_no_more_can_be_allocated(save, command):
    words = [*COMMANDS[command], save(samples()["text"]), "--threads", "1"]
    usual, preload = under_cap(1 << 30, *words), {"LD_PRELOAD": str(RELEASE.parent / "tests/faults/libfaults.so")}
    number, statuses = 0, []
    while statuses[-1:] != [0]:
        done = subprocess.run([RELEASE, *words], capture_output=True, timeout=120,
                              env=os.environ | preload | {"FAULT": f"memory {number}"})
        statuses.append(done.returncode)
        assert done.stdout == usual.stdout if done.returncode == 0 else re.search(OUT_OF_MEMORY, done.stderr.decode())
        number += 1 + number * EVERY // 64
    assert set(statuses) == {0, 1}


def test_the_main_threads_stack_is_grown_before_a_trace_is_read():
    """Under a cap it might not be able to grow later, and the kernel would kill the process."""
    with subprocess.Popen([RELEASE, "report", "-"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        # This is more than a pipe holds, so the program has begun to read when it returns.
        process.stdin.write(samples()["text"] + b"#\n" * (1 << 20))
        with open(f"/proc/{process.pid}/maps") as maps:
            low, high = next(line for line in maps if "[stack]" in line).split()[0].split("-")
    assert int(high, 16) - int(low, 16) >= 1 << 20 and process.returncode == 0


def test_a_small_stack_is_enough(save):
    run("report", save(samples()["json"]), binary=RELEASE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (768 << 10,) * 2))


PYTHON_UNDER_CAP = """
import resource, sys
import fenceline

def count():
    with fenceline.Trace(sys.argv[1]) as trace:
        return [tuple(row) for row in trace.query("SELECT count(*), sum(dur) FROM thread_state")]

usual, refused = count(), 0
for more in range(0, 8 << 20, 256 << 10):
    with open("/proc/self/statm") as sizes:
        used = int(sizes.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + more, resource.RLIM_INFINITY))
    try:
        assert count() == usual
    except (fenceline.Error, MemoryError) as error:
        assert isinstance(error, MemoryError) or "out of memory" in str(error), error
        refused += 1
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
    assert count() == usual
assert refused
"""


@pytest.mark.parametrize("name", ["dat", "zip"])
def test_python_gets_an_exception_and_goes_on(save, name):
    # Else malloc keeps what the first load freed, and the cap is never met.
    keep_nothing = {"GLIBC_TUNABLES": "glibc.malloc.mmap_threshold=65536:glibc.malloc.arena_max=1"}
    subprocess.run([sys.executable, "-c", PYTHON_UNDER_CAP, save(samples()[name])], check=True, timeout=120,
                   env=os.environ | keep_nothing)
