"""Installing the Python package with pip, into environments that know nothing of the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from harness import RELEASE, ROOT, SHARED, report

BARE = {name: value for name, value in os.environ.items()
        if not name.startswith(("PYTHON", "FENCELINE", "PIP_", "GIT_"))}
SOURCES = ["LICENSE", "README.md", "meson.build", "meson_options.txt", "pyproject.toml", "include", "python",
           "src", "ui"]
SHOW_REPORT = ("import fenceline, json, sys\n"
               "print(json.dumps([fenceline.__file__, fenceline.Trace(sys.argv[1]).report()]))")


def output(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=BARE, capture_output=True, text=True, timeout=1200)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commit_sources(folder):
    """The working tree's, so that what is not yet committed is tested too."""
    folder.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    output("git", "init", "-q", cwd=folder)
    output("git", "add", ".", cwd=folder)
    output("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "Sources", cwd=folder)
    return output("git", "rev-parse", "HEAD", cwd=folder).strip()


def install(home, *arguments):
    output(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", home, cwd=home.parent)
    output(home / "bin/python", "-m", "pip", "--isolated", "install", "--no-index", *arguments, cwd=home.parent)


def check_reports(home, traces):
    for trace in traces:
        expected = report(trace, binary=RELEASE)
        assert expected["gpus"]
        module, found = json.loads(output(home / "bin/python", "-c", SHOW_REPORT, trace, cwd=home))
        assert module.startswith(str(home))
        assert found == expected
        assert report(trace, binary=home / "bin/fenceline") == expected


@pytest.fixture
def traces(tmp_path):
    output(sys.executable, "-B", ROOT / "demo/make_sample.py", "demo.txt", cwd=tmp_path)
    return [tmp_path / "demo.txt", *SHARED.glob("traces/amdgpu-gpuvis.zip")]


def test_pip_installs_from_git_and_from_the_wheel(tmp_path, traces):
    """One test, to compile once: pip keeps the wheel that it builds from a fixed commit."""
    commit = commit_sources(tmp_path / "source")
    install(tmp_path / "from_git", "--no-build-isolation", "--config-settings=setup-args=-Doptimization=0",
            "--cache-dir", tmp_path / "cache", f"git+file://{tmp_path}/source@{commit}")
    shutil.rmtree(tmp_path / "source")
    check_reports(tmp_path / "from_git", traces)

    [wheel] = (tmp_path / "cache").rglob("fenceline-*-py3-none-linux_*.whl")
    packed = {name.rsplit("/fenceline/", 1)[1] for name in zipfile.ZipFile(wheel).namelist() if "/fenceline/" in name}
    assert packed == {path.name for path in (ROOT / "python/fenceline").glob("*.*")} | {"libfenceline.so"}
    install(tmp_path / "from_wheel", wheel)
    check_reports(tmp_path / "from_wheel", traces)
