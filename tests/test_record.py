"""`record`: its command, its ends, its file and its ring. No test here touches the kernel's tracing."""

import contextlib
import os
import pty
import pwd
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from harness import BINARY, ROOT, problems, query, report, run

RECORD = ["record", "--no-kernel", "--no-counters", "--no-vulkan"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.pftrace"


def record(out, *arguments, **options):
    return run(*RECORD, "-o", out, *arguments, **options)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def recording(out, *arguments, flags=RECORD, **options):
    """A recorder that has begun to write."""
    def default_signals():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    options = {"stdin": subprocess.PIPE, "preexec_fn": default_signals, **options}
    with subprocess.Popen([BINARY, *flags, "-o", out, *map(str, arguments)], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True, **options) as recorder:
        try:
            wait_until(out.exists)
            yield recorder
        finally:
            recorder.kill()


def facts(trace):
    return dict(query(trace, "SELECT name, coalesce(int_value, str_value) FROM metadata"))


def python(source):
    return [sys.executable, "-c", source]


# Prints each signal that it gets, and ends soon after the first, or when its input does.
SIGNAL_PRINTER = python("""
import signal, sys
numbers = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
print("ready", flush=True)
got = signal.sigtimedwait(numbers, 60)
while got:
    print("got", got.si_signo, flush=True)
    got = signal.sigtimedwait(numbers, 0.4)
""")

# Sends a GPU counter's sample every few milliseconds, as the Vulkan layer would: some late, and its name only once.
SAMPLER = python(f"""
import os, socket, sys, time
sys.path.insert(0, {str(ROOT / "tests")!r})
sys.dont_write_bytecode = True
from writers.proto import packet
link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
link.connect(os.environ["FENCELINE_LAYER_SOCKET"])
sequence = int.from_bytes(link.recv(8)[4:], "little")
now = lambda: time.clock_gettime_ns(time.CLOCK_BOOTTIME)
link.send(b"\\1" + packet({{52: {{1: {{1: {{1: 1, 2: "count"}}}}}}}}, now(), sequence))
start, count = now(), 0
try:
    while now() < start + float(sys.argv[1]) * 1e9:
        late = count % 10 == 0 and count > 0
        link.send(b"\\0" + packet({{52: {{2: {{1: 1, 2: count}}}}}}, now() - late * 2000000, sequence))
        count += 1
        time.sleep(0.004)
except OSError:
    pass
print(count)
""")
WITH_LAYER = RECORD[:3]


def fake_gpu(root):
    """Lays out an amdgpu that is 42% busy, and returns the root."""
    device, card = root / "sys/devices/pci0000:00/0000:03:00.0", root / "sys/class/drm/renderD128"
    for folder in (device / "drm/renderD128", card.parent, root / "sys/bus/pci/drivers/amdgpu", root / "proc"):
        folder.mkdir(parents=True)
    card.symlink_to(device / "drm/renderD128")
    (card / "device").symlink_to(device)
    (device / "driver").symlink_to(root / "sys/bus/pci/drivers/amdgpu")
    (device / "uevent").write_text("DRIVER=amdgpu\nPCI_SLOT_NAME=0000:03:00.0\n")
    (device / "gpu_busy_percent").write_text("42\n")
    return root


@pytest.fixture
def layer():
    if re.search(r"^no +Vulkan", run(*WITH_LAYER, "--list").stdout, re.M):
        pytest.skip("built without the Vulkan layer")


def test_the_trace_has_clocks_and_the_system_and_the_report_follows(out):
    before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    done = record(out, "--", "echo", "hello")
    after = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    assert done.stdout == "hello\n" + run("report", out).stdout
    assert "fenceline record --list" in done.stdout
    found = facts(out)
    assert found["system_release"] == os.uname().release
    assert before < found["tracing_started_ns"] < found["tracing_disabled_ns"] < after
    assert query(out, "SELECT DISTINCT clock_name FROM clock_snapshot ORDER BY 1") == [
        ("BOOTTIME",), ("MONOTONIC",), ("MONOTONIC_RAW",), ("REALTIME",)]
    assert problems(out) == {}


def test_the_command_and_its_descendants_are_named(out):
    pid = int(record(out, "--no-report", "sh", "-c", "echo $$; timeout 9 sleep 0.7; true").stdout)
    rows = query(out, """SELECT child.pid, child.name, parent.name FROM process child
                         JOIN process parent ON parent.upid = child.parent_upid WHERE child.name NOT NULL""")
    assert {row[1:] for row in rows} >= {("timeout", "sh"), ("sleep", "timeout")}
    assert [row[0] for row in rows if row[1] == "sh"] == [pid]
    assert query(out, "SELECT count(*) FROM thread WHERE name = 'sleep'") == [(1,)]


def test_options_after_the_commands_first_word_are_its_own(out):
    assert record(out, "--no-report", "echo", "--list", "-o", "x").stdout == "--list -o x\n"


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -USR1 $$", 128 + signal.SIGUSR1)])
def test_the_exit_status_is_the_commands(out, script, status):
    assert "Found no GPU jobs" in record(out, "sh", "-c", script, status=status).stdout


@pytest.mark.parametrize("older", [None, b"older"])
@pytest.mark.parametrize("command, cause", [("no-such-program", "no such command"), ("/", "Permission denied")])
def test_a_command_that_cannot_start_leaves_the_folder_as_it_was(out, older, command, cause):
    if older:
        out.write_bytes(older)
    assert f"cannot run {command}: {cause}" in record(out, "--", command, status=1).stderr
    assert [path.read_bytes() for path in out.parent.iterdir()] == ([older] if older else [])


def test_the_command_is_not_run_if_the_output_cannot_be_made(tmp_path):
    done = record(tmp_path / "absent/out", "echo", "ran", status=1)
    assert "absent/out: No such file" in done.stderr and done.stdout == ""


def test_the_command_inherits_what_the_recorder_was_given_and_no_more(out):
    def prepare():
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 400))
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    probe = python("""
import os, resource, signal, sys
print(sorted(os.listdir("/proc/self/fd")), resource.getrlimit(resource.RLIMIT_NOFILE), sys.stdin.read(),
      signal.pthread_sigmask(signal.SIG_BLOCK, []), [signal.getsignal(n) for n in (1, 2, 15)], os.getpgrp())""")
    with open(os.devnull) as extra:
        options = {"preexec_fn": prepare, "pass_fds": [extra.fileno()], "stdin": b"typed"}
        alone = run(*probe[1:], binary=probe[0], **options).stdout
        assert "(200, 400) typed" in alone
        assert run("record", "--no-kernel", "--no-report", "-o", out, *probe, **options).stdout == alone


def test_duration_ends_the_recording_and_then_the_command(out):
    done = record(out, "--duration", "1s", "sh", "-c", "trap 'echo ended; exit 5' TERM; while sleep 0.1; do :; done")
    assert done.stdout.startswith("ended\n")
    assert facts(out)["tracing_disabled_ns"] - facts(out)["tracing_started_ns"] >= 10**9


def test_a_command_that_ignores_the_signal_is_left_running(out):
    with recording(out, "--no-report", "sh", "-c", "trap '' TERM; echo $$; read line; echo alive") as recorder:
        pid = int(recorder.stdout.readline())
        recorder.terminate()
        assert recorder.wait() == 0
        stdout, stderr = recorder.communicate("\n")
    assert stdout == "alive\n" and f"left running as process {pid}" in stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_recording_and_is_passed_on(out, number):
    with recording(out, *SIGNAL_PRINTER) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        recorder.send_signal(number)
        assert recorder.communicate()[0] == f"got {number:d}\n" + run("report", out).stdout
    assert recorder.returncode == 0 and "tracing_disabled_ns" in facts(out)


def test_ctrl_c_reaches_the_command_once(out):
    master, terminal = pty.openpty()

    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.setsid()
        os.close(os.open(os.ttyname(0), os.O_RDWR))

    with recording(out, "--no-report", *SIGNAL_PRINTER, stdin=terminal, preexec_fn=take_terminal) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        os.write(master, b"\x03")
        assert (recorder.communicate()[0], recorder.returncode) == ("got 2\n", 0)
    os.close(master)
    os.close(terminal)


def test_without_a_command_it_records_until_stopped_and_takes_snapshots(out):
    with recording(out) as recorder:
        wait_until(lambda: query(out, "SELECT count(DISTINCT snapshot_id) FROM clock_snapshot")[0][0] >= 2)
        recorder.terminate()
        assert "Ctrl-C stops" in recorder.communicate()[1] and recorder.returncode == 0


def samples(trace):
    return query(trace, """SELECT ts, CAST(value AS INT) FROM counter JOIN counter_track t ON t.id = track_id
                           WHERE name = 'count' ORDER BY value""")


def assert_unbroken(rows):
    values = [value for _, value in rows if value]
    assert values and values == list(range(values[0], values[0] + len(values)))


@pytest.mark.parametrize("ring", [[], ["--ring", "200ms"]])
def test_the_file_loads_after_kill_9(out, layer, ring):
    with recording(out, *ring, *SAMPLER, 60, flags=WITH_LAYER, env={**os.environ, "TMPDIR": out.parent}) as recorder:
        wait_until(lambda: max((value for _, value in samples(out)), default=0) > 200)
        recorder.kill()
        recorder.communicate()
    rows = samples(out)
    assert_unbroken(rows)
    assert rows[-1][1] > 200 and (len(rows) < 200) == bool(ring)


def test_a_ring_keeps_the_last_stretch_and_every_name(out, layer):
    sent = int(run(*WITH_LAYER, "--no-report", "--ring", "500ms", "-o", out, *SAMPLER, 2).stdout)
    found, rows = facts(out), samples(out)
    start = found["trace_attribute.fenceline.ring_start_ns"]
    assert found["tracing_started_ns"] == start <= found["tracing_disabled_ns"] - 500_000_000
    assert_unbroken(rows)
    assert rows[-1][1] >= sent - 2 and len(rows) < sent * 0.6
    assert (sys.executable,) in query(out, "SELECT name FROM process")
    summary = report(out)
    assert summary["start"] == max(start, min(ts for ts, _ in rows))
    assert summary["problems"] == [] and [path.name for path in out.parent.iterdir()] == [out.name]


def test_a_ring_keeps_a_counter_that_never_changed(out):
    record_all = ["record", "--no-kernel", "--root", fake_gpu(out.parent), "-o", out]
    run(*record_all, "--ring", "300ms", "--duration", "1s")
    assert query(out, "SELECT DISTINCT value FROM counter") == [(42,)]
    assert 0 < report(out)["window_ns"] < 10**9 * 0.9
    run(*record_all, "--no-counters", "--duration", "100ms")
    assert query(out, "SELECT count(*) FROM counter") == [(0,)]


def test_a_ring_that_never_filled_keeps_everything(out):
    record(out, "--ring", "100s", "true")
    assert "trace_attribute.fenceline.ring_start_ns" not in facts(out)


@pytest.mark.parametrize("limit", [1500, 2001])
def test_a_file_that_cannot_grow_ends_the_recording_and_still_loads(out, limit):
    done = record(out, "sh", "-c", "while sh -c 'sleep 0.1; :' $0; do :; done", "x" * 300, status=1,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert f"cannot write {out}: File too large; it holds what was recorded" in done.stderr
    assert limit - 500 < out.stat().st_size <= limit and problems(out) == {}


def test_a_full_device_is_an_error():
    assert "No space left on device" in record("/dev/full", "--duration", "10s", status=1).stderr


def test_a_signal_ends_the_wait_for_a_pipes_reader(out):
    os.mkfifo(out)
    with recording(out) as recorder:
        wait_until(lambda: recorder.terminate() or recorder.poll() is not None)


def test_a_thread_that_is_renamed_late_has_its_last_name(out):
    record(out, *python("""
import ctypes, threading, time
def work():
    time.sleep(0.2)
    ctypes.CDLL(None).prctl(15, b"renamed")
    time.sleep(2)
threading.Thread(target=work).start()"""))
    assert query(out, "SELECT p.name FROM thread t JOIN process p USING (upid) WHERE t.name = 'renamed'") == [
        (sys.executable,)]


def test_the_trace_can_go_to_a_pipe(save):
    done = subprocess.run([BINARY, *RECORD, "-o", "-", "--duration", "10ms"], capture_output=True, check=True)
    assert "tracing_disabled_ns" in facts(save(done.stdout))
    assert "ring" in record("-", "--ring", "1s", status=1).stderr
    assert "standard output" in record("-", "true", status=1).stderr


@pytest.fixture
def sudo():
    """A user, a folder of theirs, and the environment that sudo would give."""
    user = pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, user.pw_uid, user.pw_gid)
        # LeakSanitizer cannot inspect a process that has changed its user.
        yield user, Path(folder), {**os.environ, "SUDO_UID": str(user.pw_uid), "SUDO_GID": str(user.pw_gid),
                                   "XDG_RUNTIME_DIR": "/", "ASAN_OPTIONS": "detect_leaks=0"}


@needs_root
def test_under_sudo_the_command_and_the_output_are_the_callers(sudo):
    user, folder, env = sudo
    script = "id -u; id -G; echo $HOME $USER $LOGNAME ${XDG_RUNTIME_DIR-none}; sleep 0.3"
    lines = record(folder / "out", "--ring", "50ms", "sh", "-c", script, env=env, extra_groups=[0]).stdout.splitlines()
    assert int(lines[0]) == user.pw_uid
    assert set(map(int, lines[1].split())) == set(os.getgrouplist(user.pw_name, user.pw_gid))
    assert lines[2].split()[:3] == [user.pw_dir, user.pw_name, user.pw_name] and lines[2].split()[3] != "/"
    assert ((folder / "out").stat().st_uid, (folder / "out").stat().st_gid) == (user.pw_uid, user.pw_gid)


@needs_root
@pytest.mark.parametrize("name", ["private/new", "private/file", "link"])
def test_under_sudo_nothing_is_written_where_the_caller_could_not(sudo, name):
    _, folder, env = sudo
    (folder / "private").mkdir()
    (folder / "private").chmod(0o775)
    (folder / "private/file").write_text("root's")
    (folder / "link").symlink_to("private/file")
    assert "Permission denied" in record(folder / name, "true", env=env, extra_groups=[0], status=1).stderr
    assert [path.read_text() for path in (folder / "private").iterdir()] == ["root's"]


@pytest.mark.parametrize("arguments, complaint", [
    (["true"], "-o"),
    (["-o", "x", "--duration", "0s"], "--duration takes"),
    (["-o", "x", "--ring", "soon"], "--ring takes"),
    (["-o", "x", "--sample-hz", "0"], "--sample-hz takes"),
    (["-o", "x", "--buffer-kb", "4M"], "--buffer-kb takes"),
    (["-o", "x", "-e", "irq"], "--no-kernel"),
    (["-o", "x", "--offset", "1s", "true"], "reading traces"),
    (["--print-config", "lttng"], "perfetto or trace-cmd"),
    (["--print-config", "perfetto", "--list"], "--list"),
])
def test_misuse_names_the_option(tmp_path, arguments, complaint):
    assert complaint in run(*RECORD, *arguments, status=2, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_root_that_is_not_there_is_an_error(out):
    assert "absent: No such file" in record(out, "--root", out.parent / "absent", "true", status=1).stderr


def test_the_list_says_yes_or_no_and_how_to_get_what_is_missing(tmp_path):
    text = run("record", "--no-kernel", "--list", "--root", tmp_path).stdout
    assert "Vulkan" in text and all(re.match("yes  |no   | {5}", line) for line in text.splitlines())


def config(tool, *arguments, **options):
    """Printing a config never looks at the kernel."""
    return run("record", "--print-config", tool, *arguments, **options)


def perfetto_events(*arguments):
    return re.findall(r'ftrace_events: "(.*)"', config("perfetto", *arguments).stdout)


def test_both_tools_get_the_drivers_events_once():
    words = shlex.split(config("trace-cmd").stdout.replace("\\\n", ""))
    events = [event.replace(":", "/") for flag, event in zip(words, words[1:]) if flag == "-e"]
    assert ["ftrace/print", *events] == perfetto_events() and len(set(events)) == len(events)
    assert {"sched/sched_switch", "gpu_scheduler/drm_sched_job_run", "amdgpu/amdgpu_cs_ioctl", "drm/drm_vblank_event",
            "kgsl/adreno_cmdbatch_retired", "dma_fence/dma_fence_signaled", "power/gpu_frequency"} < set(events)


def test_the_command_line_for_trace_cmd_survives_a_shell():
    command = ["./my game", "it's", "$HOME", "", "a\nb"]
    line = config("trace-cmd", "-o", "a b.dat", "-e", "irq/*", "--buffer-kb", 64, "--duration", "1500ms", *command)
    words = run("-c", "sudo() { printf '%s\\0' \"$@\"; }; " + line.stdout, binary="sh",
                env={**os.environ, "USER": "me"}).stdout.split("\0")[:-1]
    assert words[:9] == ["trace-cmd", "record", "-i", "-C", "boot", "-o", "a b.dat", "-b", "64"]
    assert words[-11:] == ["-e", "irq:*", "--user", "me", "timeout", "1.5", *command]


def test_perfettos_config_follows_the_options():
    text = config("perfetto", "--duration", "2s", "--sample-hz", 500).stdout
    for expected in ["duration_ms: 2000", "counter_period_ns: 2000000", '"gpu.renderstages.intel"', "frametimeline",
                     "write_into_file"]:
        assert expected in text
    text = config("perfetto", "--ring", "2s", *RECORD[1:]).stdout
    assert not re.search(r"write_into_file|duration_ms|linux\.ftrace|gpu\.counters|renderstages", text)
    assert perfetto_events("-e", "irq", "-e", "a:b")[-3:] == ["irq/*", "irq", "a/b"]
    assert config("perfetto", "-e", 'a"b', status=1).stdout == ""


@pytest.mark.parametrize("arguments", [[], ["--ring", "1s", "--duration", "3s", "--buffer-kb", 64, "-e", "irq"]])
def test_protoc_parses_perfettos_config(arguments):
    checkout = os.environ.get("PERFETTO_CHECKOUT")
    if not checkout or not shutil.which("protoc"):
        pytest.skip("needs protoc, and Perfetto's source in PERFETTO_CHECKOUT")
    encoded = subprocess.run(["protoc", "-I", checkout, "--encode=perfetto.protos.TraceConfig",
                              Path(checkout) / "protos/perfetto/config/perfetto_config.proto"],
                             input=config("perfetto", *arguments).stdout.encode(), capture_output=True, check=True)
    assert b"sched/sched_switch" in encoded.stdout


def test_recording_goes_on_briefly_for_the_commands_last_jobs(out):
    clock = python("import time; print(time.clock_gettime_ns(time.CLOCK_BOOTTIME))")
    last_ts = int(record(out, "--no-report", *clock).stdout)
    assert facts(out)["tracing_disabled_ns"] >= last_ts + 50_000_000


def test_the_exit_status_survives_a_parent_that_ignores_sigchld(out):
    record(out, "sh", "-c", "exit 7", status=7, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))


@pytest.mark.parametrize("path, stream", [("/dev/stdout", "output"), ("/dev/stderr", "error")])
def test_the_trace_does_not_share_a_stream_with_the_command(path, stream):
    done = record(path, "echo", "text", status=1)
    assert f"cannot go to standard {stream}" in done.stderr and done.stdout == ""


def test_the_next_run_clears_away_only_a_killed_runs_socket(out, tmp_path_factory):
    folder = tmp_path_factory.mktemp("t")
    options = {"flags": WITH_LAYER, "env": {**os.environ, "TMPDIR": str(folder)}}
    with recording(out, "cat", **options):
        (live,) = folder.iterdir()
        with recording(out.with_name("killed"), "cat", **options):
            pass
        assert len(list(folder.glob("*/layer"))) == 2
        run(*WITH_LAYER, "-o", out.with_name("next"), "true", env=options["env"])
        assert list(folder.iterdir()) == [live] and (live / "layer").is_socket()


@needs_root
def test_under_sudo_the_report_reads_a_folder_that_only_a_group_of_the_callers_opens(sudo):
    members = [(user, gid) for user in pwd.getpwall() for gid in os.getgrouplist(user.pw_name, user.pw_gid)
               if user.pw_uid and gid != user.pw_gid]
    if not members:
        pytest.skip("no user has a second group")
    (user, gid), (_, folder, env) = members[0], sudo
    os.chown(folder, 0, gid)
    folder.chmod(0o770)
    done = record(folder / "out", "true", env={**env, "SUDO_UID": str(user.pw_uid), "SUDO_GID": str(user.pw_gid)})
    assert "Found no GPU jobs" in done.stdout
