"""Files as people save them, files that are no traces, and the command line."""

import bz2
import gzip
import io
import lzma
import os
import pty
import resource
import signal
import subprocess
import tarfile
import time
import zipfile
import zlib

import pytest
from harness import BINARY, problems, query, run
from writers.ftrace import marker, trace
from writers.samples import tarred, zipped, zstd

COUNT = 20_000
TEXT = trace(*(marker(us, f"I|100|é{us * 7919 % 10007}") for us in range(COUNT))).encode()
TOTALS = "SELECT count(*), sum(ts), min(name) FROM slice"
WHOLE = [(COUNT, 1000 * sum(range(COUNT)), "é0")]


def zipped_as_stream(data):
    """With zip64 fields, and the sizes after the data."""
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    with zipfile.ZipFile(out := Pipe(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"PK\x05\x06 is no end"
        archive.mkdir("run")
        with archive.open("run/trace", "w", force_zip64=True) as member:
            member.write(data)
    return out.getvalue()


WRAPPINGS = {
    "plain": lambda data: data,
    "gzip": gzip.compress,
    "gzip members": lambda data: b"".join(gzip.compress(part) for part in (data[:999], b"", data[999:])) + bytes(99),
    "zstd": zstd,
    "zstd frames": lambda data: zstd(data[:999]) + zstd(data[999:]),
    "xz": lambda data: lzma.compress(data, preset=0),
    "bzip2": bz2.compress,
    "zip": lambda data: zipped({"notes.txt": b"second run\n", "run/trace": data}),
    "gzip in zip": lambda data: zipped({"trace.gz": gzip.compress(data)}),
    "stored zip": lambda data: zipped({"trace": data}, zipfile.ZIP_STORED),
    "bzip2 zip": lambda data: zipped({"trace": data}, zipfile.ZIP_BZIP2),
    "streamed zip": zipped_as_stream,
    "zip of many": lambda data: zipped({"trace": data} | dict.fromkeys(map(str, range(200)), b"note")),
    "tar": lambda data: gzip.compress(tarred({"trace": data})),
    "pax tar": lambda data: tarred({"notes": b"second run\n", "é" * 200: data}),
    "gnu tar": lambda data: tarred({"a" * 200: data, "notes": b"second run\n"}, format=tarfile.GNU_FORMAT),
    "utf-16": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_wrapping_changes_nothing_in_a_file_or_a_pipe(save, wrapping):
    data = WRAPPINGS[wrapping](TEXT)
    assert query(save(data, "trace d'été.json"), TOTALS) == WHOLE
    done = run("query", "-", "-Q", "SELECT count(*) n FROM slice", "--format", "csv", stdin=data)
    assert (done.stdout.split(), done.stderr) == (["n", str(COUNT)], "")


@pytest.mark.parametrize("wrapping", ["gzip", "zstd", "xz", "zip", "tar", "pax tar"])
def test_a_cut_wrapping_gives_what_came_before_and_warns(save, wrapping):
    data = WRAPPINGS[wrapping](TEXT)
    path = save(data[:len(data) * 3 // 4])
    [(count, total, _)] = query(path, TOTALS)
    assert COUNT / 2 < count < COUNT and total == 1000 * sum(range(count))
    assert problems(path)["compression_damaged"] == 1
    assert "warning: Breaks in the compressed data: 1, at line" in run("query", path, "-Q", "SELECT 1").stderr


def test_several_files_are_one_trace_and_keep_their_own_tracks(save):
    early, late = trace(marker(1, "C|100|n|1"), marker(4, "C|100|n|2")), trace(marker(8, "C|100|n|3"), marker(9, "end"))
    sql = "SELECT ts, dur, trace_file_id FROM counter_span s JOIN track t ON t.id = track_id ORDER BY s.id"
    assert query(save(late), sql, save(early)) == [(1000, 3000, 1), (4000, 0, 1), (8000, 1000, 0)]
    assert query(save(zipped({"10": late, "9": early})), sql) == [(1000, 3000, 0), (4000, 0, 0), (8000, 1000, 1)]


def test_files_that_overlap_in_time_are_counted(save):
    assert query(save(TEXT), "SELECT value FROM stats WHERE name = 'files_overlap'", save(TEXT)) == [(1,)]


@pytest.mark.parametrize("content, cause", [
    (b"", "the file is empty"),
    (b"\x89PNG\r\n\x1a\n" + bytes(99), "not a trace"),
    (b"PERFILE2" + bytes(99), "perf script --ns"),
    (gzip.compress(b"PERFILE2"), "unpack it, and convert it with: perf script --ns --show-lost-events -i perf.data >"),
    (gzip.compress(TEXT)[:20], "cut off or damaged"),
    (zipped({"notes.txt": b"no trace\n"}), "holds no trace"),
    (None, "No such file"),
], ids=["empty", "picture", "perf.data", "perf.data.gz", "cut gzip", "zip", "missing"])
def test_what_is_no_trace_gives_one_line_with_the_path_and_cause(save, tmp_path, content, cause):
    path = tmp_path / "missing" if content is None else save(content)
    done = run("report", path, status=1)
    assert done.stdout == "" and done.stderr.count("\n") == 1
    assert str(path) in done.stderr and cause in done.stderr


def test_the_perf_command_and_the_message_keep_a_name_harmless(save):
    error = run(save(b"PERFILE2", "a b';\x1b[2J"), status=1).stderr
    assert "a b'\\'';\\x1b[2J' > trace.txt" in error and "\x1b" not in error


def test_a_full_temporary_folder_is_an_error_that_names_it(save, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(TEXT) // 2, len(TEXT) // 2))

    done = run(save(gzip.compress(TEXT)), status=1, preexec_fn=limit_files, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert f"cannot write a temporary file in {tmp_path}" in done.stderr


def test_a_foreign_pipe_is_refused_before_it_ends():
    with subprocess.Popen([BINARY, "-"], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0) as child:
        child.stdin.write(b"a" * (256 << 10))
        assert child.wait(60) == 1


def test_a_slow_load_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    with subprocess.Popen([BINARY, "-"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=theirs) as child:
        child.stdin.write(TEXT[:-100])
        child.stdin.flush()
        time.sleep(0.5)
        child.stdin.write(TEXT[-100:])
    os.close(theirs)
    shown = os.read(ours, 9999)
    assert b"Loading: " in shown and shown.endswith(b"\r\x1b[K")


@pytest.mark.parametrize("words", [[], ["report"], ["report", "x", "--nope"], ["x", "--threads", "0"],
                                   ["query", "x", "-Q"], ["reprot", "x"]])
def test_wrong_usage_is_status_2(words):
    assert run(*words, status=2).stderr


def test_options_stand_before_or_after_files_and_report_is_the_default(save):
    path = save(TEXT)
    assert run("--format", "json", path).stdout == run("report", path, "--format=json", "--threads", "1").stdout


def test_more_files_load_than_the_soft_limit_lets_a_program_open(save):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    first, *rest = (save(gzip.compress(trace(marker(us, "I|100|tick")).encode())) for us in range(100))
    assert query(first, "SELECT count(*) FROM slice", *rest, preexec_fn=limit_files) == [(100,)]


def test_many_files_that_take_turns_lose_no_event(save):
    padding = "# " + "x" * 999 + "\n"
    files = {str(file): trace(marker(file, "I|100|a"), padding * 300, marker(100 + file, "I|100|b"))
             for file in range(70)}
    for threads in 1, 2:
        assert query(save(zipped(files)), "SELECT ts / 1000 FROM slice", "--threads", threads) == [
            (us,) for us in (*range(70), *range(100, 170))]


@pytest.mark.parametrize("words", [["--threads", "1"], ["--threads=1"]])
def test_threads_may_stand_before_the_command(save, words):
    assert run(*words, "query", save(TEXT), "-Q", "SELECT 7 n", "--format", "csv").stdout.split() == ["n", "7"]


def test_help_explains_the_command_named_after_it():
    assert run("help", "query").stdout == run("query", "--help").stdout != run("help").stdout


def test_raw_csv_sends_no_control_character_to_a_terminal(save):
    ours, theirs = pty.openpty()
    subprocess.run([BINARY, "query", save(trace(marker(1, "I|100|=\x1b[2J"))), "-Q", "SELECT name FROM slice",
                    "--format", "csv", "--raw"], stdout=theirs, check=True)
    os.close(theirs)
    assert os.read(ours, 9999).split() == [b"name", b'"=\\x1b[2J"']


@pytest.mark.parametrize("member", [WRAPPINGS["tar"](TEXT), gzip.compress(TEXT)[:20]], ids=["archive", "cut gzip"])
def test_a_member_that_may_hide_a_trace_is_not_skipped_in_silence(save, member):
    path = save(zipped({"a": member, "b": TEXT, "notes": "second run"}))
    assert problems(path) == {"archive_member_unopened": 1, "archive_member_skipped": 1}
    assert "warning: Archive members" in run("query", path, "-Q", "SELECT 1").stderr


@pytest.mark.parametrize("member, cause", [(b"PERFILE2", "-i inner > trace.txt"), (zipped({}), "unpack the outer")])
def test_an_archive_of_one_member_says_why_that_cannot_be_read(save, member, cause):
    assert cause in run(save(zipped({"inner": member})), status=1).stderr


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_member_with_a_wrong_checksum_loads_with_a_warning(save, method):
    checksum = zlib.crc32(TEXT).to_bytes(4, "little")
    path = save(zipped({"trace": TEXT}, method).replace(checksum, bytes(4)))
    assert query(path, TOTALS) == WHOLE and problems(path) == {"compression_damaged": 1}


def test_the_numbers_of_a_large_zip_are_read_from_its_zip64_fields(save, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    path = save(zipped({"notes": b"second run, with a new driver\n", "trace": TEXT}))
    assert query(path, TOTALS) == WHOLE and problems(path) == {"archive_member_skipped": 1}


def test_a_plain_tar_needs_no_temporary_space(save):
    assert query(save(tarred({"trace": TEXT})), TOTALS, env=os.environ | {"TMPDIR": "/missing"}) == WHOLE


def test_a_cut_zip_gives_every_line_that_can_be_inflated(save):
    data = zipped({"t": TEXT})[:30_000]
    header_size = 30 + len("t")
    lines = zlib.decompressobj(-15).decompress(data[header_size:]).count(b"\n")
    assert query(save(data), "SELECT count(*) FROM slice") == [(lines - trace().count("\n"),)]


def test_the_holes_of_a_sparse_member_are_zeros(tmp_path):
    with open(tmp_path / "sparse", "wb") as file:
        file.write(TEXT)
        file.seek(4 << 20)
        file.write(b"\n" + marker(COUNT, "I|100|last").encode())
        file.truncate(8 << 20)
    subprocess.run(["tar", "--sparse", "-cf", "sparse.tar", "sparse"], cwd=tmp_path, check=True)
    sql = "SELECT size, (SELECT count(*) FROM slice) FROM trace_file"
    assert query(tmp_path / "sparse.tar", sql) == [(8 << 20, COUNT + 1)]


def test_layers_of_compression_share_one_limit(save):
    comments = b"".join(b"# %d %s\n" % (number, b"x" * 4000) for number in range(250))
    inner = zstd(comments)
    inner += zstd(os.urandom(1000).hex().encode() + b"\n")
    assert len(comments) < 1000 * len(inner)
    # A trace.dat is unpacked whole before it is decoded, which keeps this quick.
    path = save(zstd(zstd(b"\x17\x08\x44tracing6\0") + inner * 1200))
    assert "more than 1000 times its size" in run(path, status=1).stderr


def test_a_number_past_64_bits_does_not_wrap_around(save):
    path = save(trace(marker(1, f"I|{2**64 + 100}|tick")))
    assert problems(path) == {"systrace_parse_failure": 1}
