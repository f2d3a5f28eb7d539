"""Runs the SQL and the fenceline commands of the README and the manual, on the demo trace under the names they use.

The Python examples are run by test_python.py and test_python_fleet.py, and the walk-through by test_why_output.py.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time

import pytest
from harness import BINARY, ROOT, run
from installed import demo  # noqa: F401
from writers import i915, workload

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
COMMAND = re.compile(r'(?m)^(?: {4})?(?:\$ )?(?:sudo )?(?:build/)?((?:fenceline|trace_processor_shell) '
                     r'(?:"[^"]*"|[^"\n#])*)')
SYNOPSIS = re.compile(r"TRACE|BEFORE")
ENDLESS = re.compile(r"fenceline (serve|view(?!.*--html)|record(?!.*(--duration|--list|--print-config| -- )))")


def sql_examples():
    for page in PAGES:
        text = page.read_text()
        examples = re.findall(r"(?ms)^```sql\n(.*?)^```", text)
        examples += re.findall(r"\n\n( {4}(?:SELECT|WITH) .*\n(?: {4}.*\n)*)", re.sub(r"(?ms)^```.*?^```", "", text))
        for number, sql in enumerate(examples, 1):
            yield pytest.param(sql, id=f"{page.relative_to(ROOT)}-{number}")


def commands():
    for page in PAGES:
        found = [command.strip() for command in COMMAND.findall(page.read_text()) if not SYNOPSIS.search(command)]
        for number, command in enumerate(found, 1):
            yield pytest.param(page.name, command, id=f"{page.relative_to(ROOT)}-{number}")


@pytest.fixture(scope="module")
def desk(demo, tmp_path_factory):  # noqa: F811
    """A folder with every file that the examples name. The programs that they record are stand-ins that just end."""
    folder = tmp_path_factory.mktemp("desk")

    def put(name, content, mode=0o644):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        (folder / name).chmod(mode)

    for name in ("demo.txt trace.dat before.dat after.dat a.dat kernel.dat kernel.txt client.dat before/1.dat "
                 "after/1.dat nightly/1.dat nightly/2.dat traces/1.dat").split():
        put(name, demo.read_bytes())
    for name in ("trace.pftrace", "app.pftrace", "b.pftrace", "cube.pftrace", "app.json"):
        run("export", demo, "-o", folder / name)
    for rank, name in enumerate(("ranks/0.json", "ranks/1.json", "trace.json.gz")):
        put(name, b"".join(workload.as_kineto(1, rank=rank)))
    put("frames.sql", b"SELECT count(*) FROM frame;")
    put("questions.sql", b"SELECT count(*) FROM gpu_job;")
    put("queries/team/gpu/stalls.sql", b"CREATE PERFETTO VIEW stalls AS SELECT * FROM gpu_wait;")
    for name in ("game", "vkcube"):
        put(name, b"#!/bin/sh\n", 0o755)
    for name in ("fenceline", "trace_processor_shell"):
        (folder / name).symlink_to(BINARY)
    return folder


def run_until_started(command, folder, environment):
    """Stops it as Ctrl-C would, once it has printed its address or begun its recording."""
    words = shlex.split(command)
    with subprocess.Popen(words, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        if words[1] == "record":
            output = folder / words[words.index("-o") + 1]
            while process.poll() is None and not (output.exists() and output.stat().st_size):
                time.sleep(0.05)
        else:
            assert "http://127.0.0.1:" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=120)
    assert process.returncode == 0


@pytest.mark.parametrize("sql", sql_examples())
def test_sql_example_runs(demo, sql):  # noqa: F811
    assert run("query", demo, "-Q", sql).stderr == ""


@pytest.mark.parametrize("page, command", commands())
def test_command_example_runs(desk, tmp_path, page, command):
    folder = shutil.copytree(desk, tmp_path / "desk", symlinks=True)
    if page == "i915.md":
        request = i915.Request(31, 8)
        (folder / "trace.dat").write_bytes(i915.as_dat(request.add(0, 20), request.enter(100), request.fence(400),
                                                       request.leave(500)))
    # The tests never trace their own machine, open a browser or take a fixed port.
    command = re.sub(r"fenceline record(?! --print-config)", r"\g<0> --no-kernel", command)
    command = re.sub(r"fenceline view(?!.*--html)", r"\g<0> --no-browser", command)
    command = re.sub(r"fenceline serve", r"\g<0> --port 0", command)
    environment = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"}
    if ENDLESS.match(command):
        run_until_started(command, folder, environment)
        return
    done = subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=folder, env=environment, input="",
                          capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_page_and_its_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
