"""Folders as input, members that are skipped, and many files at once."""

import gzip
import json
import os
import resource
import zipfile

import pytest
from harness import problems, query, run
from writers import chrome, ftrace

GRAPH = "# tracer: function_graph\n 1)   0.512 us    |  kfree();\n"
VOCABULARY = json.dumps({"vocabulary": {"ph": 1}})


def trace(us=1000):
    return ftrace.trace(ftrace.line(us, "tick", "a=1 b=2"))


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def pack(folder, files):
    with zipfile.ZipFile(path := folder / "all.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def names(folder):
    return [name.removeprefix(f"{folder}/") for name, in query(folder, "SELECT name FROM trace_file ORDER BY id")]


def test_every_trace_below_a_folder_is_loaded_in_the_order_of_the_names(tmp_path):
    fill(tmp_path, {"b": trace(1), "a/deep/z.gz": gzip.compress(trace(2).encode()), "B": trace(3)})
    pack(tmp_path, {"inner": trace(4)})
    assert names(tmp_path) == ["B", "a/deep/z.gz", "all.zip: inner", "b"]
    assert query("--offset=1s", "SELECT min(ts), max(ts) FROM ftrace_event", tmp_path) == [(10**9 + 1000, 10**9 + 4000)]


def test_other_files_are_counted_and_skipped_without_a_warning(tmp_path):
    others = {"README": "Hello\n", ".DS_Store": b"\0\0\0\1Bud1", "empty": "", "t.json.tmp": trace(), ".git/t": trace()}
    fill(tmp_path, {"t": trace(), **others})
    os.mkfifo(tmp_path / "pipe")
    assert names(tmp_path) == ["t"]
    assert problems(tmp_path) == {"archive_member_skipped": len(others) + 1}
    assert run("query", tmp_path, "-Q", "SELECT 1").stderr == ""


def test_links_are_followed_and_lead_to_nothing_twice(tmp_path):
    folder = fill(tmp_path, {"in/a": trace(1), "out/b": trace(2)}) / "in"
    for name, target in {"back": ".", "copy": "a", "more": "../out", "self": "self"}.items():
        (folder / name).symlink_to(target)
    assert names(folder) == ["a", "more/b"]
    assert problems(folder) == {"folder_file_unopened": 1}


@pytest.mark.parametrize("wrap", [fill, pack])
@pytest.mark.parametrize("content, problem", [
    ("<html><body>Notes</body></html>", "archive_member_skipped"), (VOCABULARY, "archive_member_skipped"),
    (json.dumps([{"step": n} for n in range(30_000)]), "archive_member_skipped"),
    (GRAPH, "archive_member_refused"), (b"\x17\x08\x44tracing9\0" + bytes(64), "archive_member_refused"),
], ids=["page", "vocabulary", "long JSON", "call graph", "trace.dat 9"])
def test_a_member_that_its_reader_refuses_is_a_counted_skip(tmp_path, wrap, content, problem):
    path = wrap(tmp_path, {"a": content, "b": trace(), "c": content, "d": chrome.trace(chrome.whole("s", 1000, 1)),
                           "e": content})
    assert [name[-1] for name in names(path)] == ["b", "d"]
    assert problems(path) == {problem: 3}


@pytest.mark.parametrize("files, cause", [({}, "holds no trace"), ({"a": "x", "b": "y"}, "holds no trace"),
                                          ({"p": "PERFILE2"}, "perf script"), ({"g": GRAPH}, "function_graph")])
def test_a_folder_without_a_trace_fails_with_the_cause(tmp_path, files, cause):
    assert cause in run("report", fill(tmp_path, files), status=1).stderr


def test_skipped_files_do_not_stay_open(tmp_path):
    fill(tmp_path, {"t": trace(), **{f"note{n}": "Hello\n" for n in range(100)}})
    run("report", tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))


def test_a_folder_past_the_limits_is_refused(tmp_path):
    fill(tmp_path, {"wide/t": trace(), "deep/" + "d/" * 65 + "t": trace()})
    for n in range(10_000):
        (tmp_path / "wide" / str(n)).touch()
    assert "more than 10000 files" in run("report", tmp_path / "wide", status=1).stderr
    assert "more than 64 deep" in run("report", tmp_path / "deep", status=1).stderr


def test_the_ids_of_arguments_are_unique_over_many_files(tmp_path):
    fill(tmp_path, {f"t{n:02}": trace(1000 + n) for n in range(40)})
    sql = "SELECT count(*), count(DISTINCT a.id), min(a.id) >= 0 FROM ftrace_event JOIN args a USING (arg_set_id)"
    assert query(tmp_path, sql) == [(80, 80, 1)]
