"""The export command and its output file, whatever the format."""

import json
import os
import pty
import resource
import signal
import stat
import subprocess
import time

import pytest
from harness import BINARY, run
from writers import chrome

FORMATS = ["perfetto", "json", "sqlite"]
TRACE = chrome.trace(*(chrome.whole("work", 10 * i, 5, args={"i": i}) for i in range(300)))


def export_bytes(*arguments):
    return subprocess.run([BINARY, "export", *arguments], capture_output=True, check=True).stdout


def is_export(content):
    return sum(event["ph"] == "X" for event in json.loads(content)["traceEvents"]) == 300


@pytest.mark.parametrize("name, more, start", [
    ("a.json", [], b'{"'), ("A.JSON", [], b'{"'), ("a.db", [], b"SQLite"), ("a.sqlite", [], b"SQLite"),
    ("a.sqlite3", [], b"SQLite"), ("a.pftrace", [], b"\n"), ("a.db", ["--format", "json"], b'{"')])
def test_the_extension_picks_the_format_unless_one_is_named(save, tmp_path, name, more, start):
    run("export", save(TRACE), "-o", tmp_path / name, *more)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("form", FORMATS)
def test_a_pipe_gets_the_same_bytes_as_a_file(save, tmp_path, form):
    trace = save(TRACE)
    run("export", trace, "-o", tmp_path / "out", "--format", form, "--threads", 1)
    for name in ("-", "/dev/stdout"):
        assert export_bytes(trace, "-o", name, "--format", form) == (tmp_path / "out").read_bytes()


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "-o OUT"),
    (["-o", "out", "--format", "xml"], 2, "not 'xml'"),
    (["-o", "out", "--from", "soon"], 2, "'soon' is not an offset"),
    (["-o", "out", "--from", "1s"], 2, "no recorded time"),
    (["-o", "out", "--from", "2ms", "--to", "1ms"], 2, "no recorded time"),
    (["-o", "out", "--process", "nobody"], 1, "no process has the name or pid 'nobody'")])
def test_a_bad_request_writes_nothing(save, tmp_path, arguments, status, message):
    assert message in run("export", save(TRACE, "trace"), *arguments, status=status, cwd=tmp_path).stderr
    assert os.listdir(tmp_path) == ["trace"]


@pytest.mark.parametrize("name, cause", [("missing/out", "No such file"), (".", "Is a directory"),
                                         ("loop", "Too many levels"), ("", "No such file")])
def test_a_bad_output_is_refused_before_the_trace_is_read(tmp_path, name, cause):
    (tmp_path / "loop").symlink_to("loop")
    message = run("export", "no-trace", "-o", name, status=1, cwd=tmp_path).stderr
    assert "cannot write" in message and cause in message and "no-trace" not in message


@pytest.mark.parametrize("given, out", [("in/trace", "in/trace"), ("in/trace", "soft"), ("in/trace", "hard"),
                                        ("soft", "in/../in/trace"), ("in", "in/trace"), ("in", "hard"),
                                        ("-", "in/trace"), ("in/trace", "-")])
def test_an_input_is_never_replaced(save, tmp_path, given, out):
    (tmp_path / "in").mkdir()
    trace = save(TRACE, "in/trace")
    (tmp_path / "soft").symlink_to("in/trace")
    os.link(trace, tmp_path / "hard")
    with open(trace) as reading, open(trace if out == "-" else os.devnull, "a") as writing:
        done = subprocess.run([BINARY, "export", given, "-o", out, "--format", "json"], cwd=tmp_path, stdin=reading,
                              stdout=writing, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"one of the inputs" in done.stderr
    assert trace.read_text() == TRACE


@pytest.mark.parametrize("exists", [False, True])
def test_a_link_stays_and_its_target_is_written(save, tmp_path, exists):
    (tmp_path / "far").mkdir()
    (tmp_path / "link.json").symlink_to("far/target")
    if exists:
        save("old", "far/target").chmod(0o600)
    run("export", save(TRACE), "-o", tmp_path / "link.json", umask=0o027)
    assert (tmp_path / "link.json").is_symlink() and os.listdir(tmp_path / "far") == ["target"]
    assert is_export((tmp_path / "far/target").read_text())
    assert stat.S_IMODE((tmp_path / "far/target").stat().st_mode) == (0o600 if exists else 0o640)


def test_a_named_pipe_is_written_in_place(save, tmp_path):
    pipe = tmp_path / "pipe.json"
    os.mkfifo(pipe)
    with subprocess.Popen([BINARY, "export", save(TRACE), "-o", pipe]) as writer:
        assert is_export(pipe.read_text())
    assert writer.returncode == 0 and pipe.is_fifo()


@pytest.mark.parametrize("form", FORMATS)
def test_a_full_device_is_a_clear_error(save, form):
    message = run("export", save(TRACE), "-o", "/dev/full", "--format", form, status=1).stderr
    assert message == "fenceline: cannot write /dev/full: No space left on device\n"


@pytest.mark.parametrize("form", FORMATS)
def test_a_failed_write_leaves_the_old_file_and_no_other(save, tmp_path, form):
    trace, out = save(TRACE, "trace"), save("old", "out")
    done = run("export", trace, "-o", out, "--format", form, status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512)))
    assert done.stderr == f"fenceline: cannot write {out}: File too large\n"
    assert out.read_text() == "old" and sorted(os.listdir(tmp_path)) == ["out", "trace"]


def has_file_in(pid, folder):
    try:
        return any(os.readlink(entry).startswith(f"{folder}/") for entry in os.scandir(f"/proc/{pid}/fd"))
    except OSError:
        return False


def test_a_killed_export_leaves_nothing(save, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_RDWR))
    except OSError:
        pytest.skip("this file system has no files without names")
    trace = save(chrome.trace(*[chrome.whole("work", 1, 0, args={"list": [0] * 500})] * 2000))
    with subprocess.Popen([BINARY, "export", trace, "-o", folder / "a.db"]) as writer:
        while writer.poll() is None and not has_file_in(writer.pid, folder):
            time.sleep(0.001)
        writer.kill()
    assert writer.returncode == -signal.SIGKILL and os.listdir(folder) == []


@pytest.mark.parametrize("form", ["perfetto", "sqlite"])
def test_a_terminal_gets_no_binary(save, form):
    ours, theirs = pty.openpty()
    done = subprocess.run([BINARY, "export", save(TRACE), "-o", "-", "--format", form], stdout=theirs,
                          stderr=subprocess.PIPE, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 1 and b"is a terminal" in done.stderr


def test_a_name_that_promises_compression_is_refused(save, tmp_path):
    out = tmp_path / "out.json.gz"
    assert "not compressed" in run("export", save("[]"), "-o", out, status=1).stderr
    assert not out.exists()
