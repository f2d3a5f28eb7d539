"""`fenceline view --html`: what the file holds, its size, and builds that lack the timeline's tools."""

import base64
import gzip
import hashlib
import json
import os
import random
import re
import resource
import shutil
import subprocess

import pytest
from harness import ROOT, report, run
from view_client import view
from writers.timeline import HOSTILE, desktop, hostile

PARCEL = re.compile(r'<script type="text/plain" data-kind="([^"]+)" data-first="[\d ]+">([\w+/=]+)</script>\n')


def records(html):
    """By kind, and then by key."""
    kinds = {}
    for kind, packed in PARCEL.findall(html):
        for key, record in json.loads(gzip.decompress(base64.b64decode(packed, validate=True))).items():
            kinds.setdefault(kind, {})[tuple(map(int, key.split()))] = record
    return kinds


def export(trace, *arguments):
    return run("view", trace, "--html", "-", *arguments)


def many_slices(count):
    numbers = random.Random(1)
    return json.dumps([{"ph": "X", "pid": 1, "tid": 1, "ts": 10 * i + numbers.random(), "dur": 8 * numbers.random(),
                        "name": f"{numbers.getrandbits(64):x}"} for i in range(count)])


def test_the_file_holds_what_the_server_would_answer(save):
    trace = save(desktop())
    done = export(trace)
    kinds = records(done.stdout)
    head = kinds["head"][0, 0]
    assert kinds["left out"] == {(0, 0): ""} and "To stay within" not in done.stderr
    assert head["report"] == report(trace)
    with view(trace) as server:
        assert head["outline"] == server.outline()
        assert {track["uri"] for track in server.tracks()} <= set(head["uris"])
        assert kinds["gpu_job"] == {(0, job): server.details("gpu_job", job) for job in range(11)}
        level, due = head["rootLevel"], [(row, 0) for row in range(len(head["uris"]))]
        while due:
            tiles = kinds[f"level {level}"]
            assert list(tiles) == due
            assert list(tiles.values()) == server.tiles([(level, index, head["uris"][row]) for row, index in due])
            due = [(row, 4 * index + part) for (row, index), tile in tiles.items() if tile and not tile["exact"]
                   for part in range(4) if level]
            level -= 2


def test_the_policy_allows_only_the_file_s_own_script_and_style(save):
    html = export(save(desktop())).stdout
    policy = re.search(r'http-equiv="Content-Security-Policy" content="([^"]+)"', html)
    assert policy.end() < html.index("<style") and policy[1].startswith("default-src 'none';")
    for directive, pattern in ("script", '<script type="module">(.*?)</script>'), ("style", "<style>(.*?)</style>"):
        digest = hashlib.sha256(re.search(pattern, html, re.DOTALL)[1].encode()).digest()
        assert f"{directive}-src 'sha256-{base64.b64encode(digest).decode()}';" in policy[1]
    assert html.endswith("</body>\n</html>\n") and html.count("</html>") == 1


def test_no_name_from_the_trace_meets_the_markup(save):
    plain, nasty = export(save(desktop())).stdout, export(save(hostile(), "<!--<script>")).stdout
    assert PARCEL.sub("", nasty) == PARCEL.sub("", plain)
    assert set(HOSTILE) <= {details["place"]["name"] for details in records(nasty)["slice"].values() if details}


def test_past_its_size_the_file_keeps_less_and_says_so(save):
    done = export(save(many_slices(40000)), "--max-size", 1)
    sentence = records(done.stdout)["left out"][0, 0]
    assert 800_000 < len(done.stdout.encode()) <= 1_000_000
    assert sentence.startswith("To stay within 1 MB, this file merges events shorter than") and sentence in done.stderr


def test_gpu_jobs_are_the_last_to_be_merged(save):
    kernels = [{"ph": "X", "cat": "kernel", "pid": 0, "tid": 7, "ts": 100 * i, "dur": 3, "name": "kernel",
                "args": {"device": 0, "stream": 7, "correlation": i}} for i in range(3000)]
    kinds = records(export(save(json.dumps(json.loads(many_slices(40000)) + kernels)), "--max-size", 1).stdout)
    exact = [tile for kind, tiles in kinds.items() if kind.startswith("level")
             for (row, _), tile in tiles.items() if row == 0 and tile and tile["exact"]]
    assert {job for tile in exact for job in tile["id"]} == set(range(3000))
    assert "(but no GPU job)" in kinds["left out"][0, 0]


def test_an_input_is_never_replaced(save):
    trace = save(desktop())
    assert str(trace) in run("view", trace, "--html", trace, status=1).stderr
    assert trace.read_text() == desktop()


def test_a_failed_write_leaves_the_old_file(save, tmp_path):
    trace, out = save(desktop()), save("old", "out.html")
    done = run("view", trace, "--html", out, status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000)))
    assert "cannot write" in done.stderr and out.read_text() == "old" and set(tmp_path.iterdir()) == {trace, out}


def test_the_build_needs_neither_esbuild_nor_libmicrohttpd(tmp_path):
    """Configures without them, and compiles what takes their place."""
    if not shutil.which("meson"):
        pytest.skip("no meson")
    (tmp_path / "pkg-config").write_text('#!/bin/sh\ncase "$*" in *microhttpd*) exit 1;; esac\nexec pkg-config "$@"\n')
    (tmp_path / "pkg-config").chmod(0o755)
    (tmp_path / "tools.ini").write_text("[binaries]\nesbuild = 'no-such-program'\ncmake = 'no-such-program'\n")
    build = tmp_path / "build"
    environment = {**os.environ, "PKG_CONFIG": str(tmp_path / "pkg-config")}
    setup = subprocess.run(["meson", "setup", build, "--werror", "--native-file", tmp_path / "tools.ini"], cwd=ROOT,
                           env=environment, capture_output=True, text=True)
    assert setup.returncode == 0, setup.stdout
    assert re.findall(r"\((esbuild|libmicrohttpd)\) *: (\w+)", setup.stdout) == [
        ("esbuild", "NO"), ("libmicrohttpd", "NO")]
    outputs = {os.path.basename(step["file"]): step["output"]
               for step in json.loads((build / "compile_commands.json").read_text())
               if step["output"].startswith("libfenceline.a.p/") and "src/server/" in step["file"]}
    assert "http.c" not in outputs and "page.c" not in outputs
    subprocess.run(["ninja", "-C", build, outputs["http_absent.c"], outputs["page_absent.c"]], check=True)
