"""Records a real kernel's events, in a guest. One boot runs all the scenarios, which are in guest/init."""

import fcntl
import os
import platform
import re
import shutil
from pathlib import Path

import guest
import pytest
from harness import ROOT, problems, query

# The sanitizers' builds are too slow under emulation.
RELEASE = Path(os.environ.get("FENCELINE_RELEASE", ROOT / "build/fenceline")).absolute()
OTHER_TOOLS = ["fenceline-record-notes", "other"]

CREATIONS = """FROM gpu_job j LEFT JOIN thread t USING (utid) LEFT JOIN process p ON p.upid = t.upid
               WHERE j.name = 'RESOURCE_CREATE_2D'"""


class Results:
    def __init__(self, folder):
        self.folder = folder

    def __getitem__(self, name):
        return (self.folder / name).read_text()

    def has(self, name):
        return (self.folder / name).exists()

    def trace(self, scenario, status=0):
        assert int(self[f"{scenario}.status"]) == status, self[f"{scenario}.err"]
        return self.folder / f"{scenario}.pftrace"


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    if platform.machine() != "x86_64" or not all(map(shutil.which, ("qemu-system-x86_64", "apt-get"))):
        pytest.skip("needs QEMU and apt on x86-64")
    package = guest.kernel_package()
    if not package:
        pytest.skip("apt knows of no Debian kernel; run apt-get update")
    # Parallel workers share the boot.
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "guest"
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            folder.mkdir()
            guest.boot(guest.fetch(package, RELEASE.parent / "guest"), RELEASE, folder)
    assert (folder / "finished").exists(), "the guest did not finish"
    return Results(folder)


def finished_jobs(trace):
    """How many resources each thread made."""
    return query(trace, f"SELECT t.name, p.name, count(*) {CREATIONS} AND signal_ts >= submit_ts GROUP BY 1, 2")


def made(count):
    return [("submitter", "gpu_jobs", count)]


def argument_values(trace, event, key):
    return [value for value, in query(
        trace, f"SELECT extract_arg(arg_set_id, '{key}') FROM ftrace_event WHERE name = '{event}'")]


def test_a_recording_has_the_jobs_that_the_command_caused_and_the_report_follows(results):
    assert finished_jobs(results.trace("plain")) == made(20)
    assert "virtio_gpu" in results["plain.out"]
    assert "kernel" not in results["plain.err"]
    assert query(results.trace("plain"), "SELECT name FROM stats WHERE value > 0 AND severity != 'info'") == []


def test_the_jobs_are_those_of_the_kernels_own_text_of_the_same_events(results):
    """The text has the thread's name and process only if we left the kernel's saving of them alone."""
    sql = """SELECT j.name, j.seqno, t.tid, p.pid, j.signal_ts IS NULL, j.submit_ts
             FROM gpu_job j JOIN thread t USING (utid) JOIN process p ON p.upid = t.upid
             WHERE t.name = 'submitter' AND j.name IN ('RESOURCE_CREATE_2D', 'RESOURCE_ATTACH_BACKING')
             ORDER BY j.submit_ts"""
    ours, kernels = query(results.trace("plain"), sql), query(results.folder / "plain.txt", sql)
    assert len(ours) == 2 * 20
    assert [job[:-1] for job in ours] == [job[:-1] for job in kernels]
    # Each buffer reads the clock for itself.
    gaps = sorted(abs(a[-1] - b[-1]) for a, b in zip(ours, kernels))
    assert gaps[len(gaps) // 2] < 1_000_000


def test_every_fence_keeps_its_fields(results):
    for key in ("driver", "timeline", "context", "seqno"):
        expected = argument_values(results.folder / "plain.txt", "dma_fence_emit", key)
        assert len(expected) == 20 and argument_values(results.trace("plain"), "dma_fence_emit", key) == expected


def test_each_job_is_submitted_while_its_thread_runs(results):
    assert query(results.trace("plain"), f"""
        SELECT count(*) {CREATIONS} AND EXISTS (
            SELECT 1 FROM sched s WHERE s.utid = j.utid AND j.submit_ts BETWEEN s.ts AND s.ts + s.dur)""") == [(20,)]


def test_scheduling_and_idle_states_come_unasked_but_no_flood(results):
    names = {name for name, in query(results.trace("plain"), "SELECT DISTINCT name FROM ftrace_event")}
    assert names >= {"sched_switch", "sched_waking", "task_newtask", "task_rename", "sched_process_exit", "cpu_idle"}
    assert not names & {"sys_enter", "irq_handler_entry", "sched_wakeup", "workqueue_execute_start"}


def test_processes_from_before_the_recording_are_named(results):
    assert query(results.trace("plain"), "SELECT cmdline FROM process WHERE pid IN (1, 2) ORDER BY pid") == [
        ("/bin/busybox sh /init",), ("kthreadd",)]


def test_it_records_where_tracefs_is_not_mounted_and_leaves_it_so(results):
    assert finished_jobs(results.trace("unmounted")) == made(3)
    assert "tracefs" not in results["mounts.before"]
    assert results["mounts.after"] == results["mounts.before"]


def test_other_tools_tracing_is_left_as_it_was(results):
    assert "virtio_gpu:virtio_gpu_cmd_queue" in results["settings.before"]
    assert results["settings.after"] == results["settings.before"]


def test_the_top_buffer_still_grows_to_its_default_size_for_the_next_tool(results):
    assert int(re.search(r"buffer_size_kb:(\d+)", results["settings.before"])[1]) > 1000


@pytest.mark.parametrize("scenario", ["plain", "list", "unknown", "interrupted", "duration", "ring", "lost", "full"])
def test_no_instance_is_left(results, scenario):
    assert results[f"{scenario}.instances"].split() == OTHER_TOOLS


def test_the_jobs_are_there_after_ctrl_c(results):
    assert finished_jobs(results.trace("interrupted")) == made(7)


def test_the_jobs_are_there_after_a_kill_and_tracing_has_stopped(results):
    assert finished_jobs(results.trace("killed", status=128 + 9)) == made(9)
    assert results["killed.tracing_on"] == "0\n"


def test_the_next_run_clears_a_killed_runs_instance(results):
    assert len(results["killed.instances"].split()) == len(OTHER_TOOLS) + 1
    assert results["outer.instances"].split() == OTHER_TOOLS


def test_a_run_leaves_a_live_runs_instance_alone(results):
    assert finished_jobs(results.trace("outer")) == made(4 + 8)
    assert finished_jobs(results.folder / "inner.pftrace") == made(4)


def test_duration_ends_a_command_that_would_go_on(results):
    [(span,)] = query(results.trace("duration"), "SELECT max(ts) - min(ts) FROM ftrace_event")
    assert 2e9 <= span < 300e9


def test_a_ring_keeps_the_last_jobs_with_a_process_that_began_before_it(results):
    trace = results.trace("ring")
    assert finished_jobs(trace) == made(6)
    assert "submitter" not in argument_values(trace, "task_rename", "newcomm")


def test_added_events_have_their_fields(results):
    trace = results.trace("more")
    assert argument_values(trace, "sys_enter_umask", "mask")[-1] == 0o27
    assert 10 in argument_values(trace, "signal_generate", "sig")  # SIGUSR1
    assert "virtio_gpu_dequeue_ctrl_func" in argument_values(trace, "workqueue_execute_start", "function")
    assert query(trace, "SELECT count(*) > 0 FROM slice WHERE name = 'sys_umask'") == [(1,)]


def test_a_marker_written_to_the_instance_is_recorded(results):
    sql = "SELECT value FROM counter c JOIN counter_track t ON t.id = c.track_id WHERE t.name = 'level'"
    assert query(results.trace("more"), sql) == [(42,)]


def test_top_level_markers_are_recorded_or_else_counted_in_a_warning(results):
    are_copied = "copy_trace_marker" in results["options"]
    assert len(argument_values(results.trace("markers"), "print", "buf")) == (3 if are_copied else 0)
    assert re.findall(r"trace_marker not recorded: (\d+)", results["markers.err"]) == ([] if are_copied else ["3"])
    assert re.search(r"(?m)^(yes|no) +writes to the top-level", results["list.out"])[1] == ("no", "yes")[are_copied]


def test_neither_silence_nor_another_tools_events_are_taken_for_markers(results):
    assert "trace_marker" not in results["unmounted.err"] + results["plain.err"]


def test_a_program_without_libtracefs_is_refused_before_the_boot(tmp_path):
    with pytest.raises(AssertionError, match="built without libtracefs"):
        guest.boot(tmp_path, shutil.which("true"), tmp_path)


def test_an_unknown_event_is_an_error_before_the_command_starts(results):
    assert not results.trace("unknown", status=1).exists()
    assert "sched:no_such_event" in results["unknown.err"]
    assert not results.has("unknown.ran")


def test_lost_events_are_counted_and_a_larger_buffer_is_suggested(results):
    trace = results.trace("lost")
    lost, suggested = map(int, re.search(r"lost (\d+) events.*--buffer-kb (\d+)", results["lost.err"]).groups())
    kept = len(argument_values(trace, "print", "buf"))
    assert 0 < kept < 3000 <= kept + lost and suggested > 16
    assert problems(trace)["ftrace_events_lost"] == lost
    assert query(trace, "SELECT count(*) > 0 FROM lost_span") == [(1,)]


def test_under_sudo_the_caller_runs_the_command_and_owns_the_trace(results):
    assert finished_jobs(results.trace("sudo")) == made(2)
    assert results["sudo.owner"] == "1000:1001\n"
    assert results["sudo.out"].startswith("1000\n") and "tracing" not in results["sudo.out"]


def test_without_permission_the_rest_is_recorded_and_the_warning_says_what_to_do(results):
    assert query(results.trace("denied"), "SELECT count(*) FROM ftrace_event") == [(0,)]
    assert re.search("kernel events are not recorded.*sudo", results["denied.err"])
    assert results.has("denied.ran")


def test_a_full_disk_ends_the_recording_and_what_was_written_loads(results):
    assert "No space left" in results["full.err"]
    assert query(results.trace("full", status=1), "SELECT count(*) > 0 FROM ftrace_event") == [(1,)]


def test_a_cpu_that_comes_online_is_recorded(results):
    trace = results.trace("hotplug")
    assert finished_jobs(trace) == made(3)
    assert query(trace, "SELECT DISTINCT cpu FROM ftrace_event WHERE name = 'dma_fence_emit'") == [(1,)]


def test_list_says_which_events_the_kernel_has_and_lacks(results):
    lines = results["list.out"].splitlines()
    has, lacks = (" ".join(line for line in lines if line.startswith(word)) for word in ("yes", "no"))
    for name in ("sched_switch", "virtio_gpu_cmd_queue", "drm_vblank_event", "drm_run_job"):
        assert name in has and name not in lacks
    assert "amdgpu" in lacks and "amdgpu" not in has
