"""Fixtures for the tests of what is installed. They use the build without sanitizers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT

BUILD = Path(os.environ.get("FENCELINE_RELEASE", ROOT / "build/fenceline")).absolute().parent


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def only(folder, pattern):
    [path] = folder.rglob(pattern)
    return path


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    """The folder that stands for / after `meson install`."""
    folder = tmp_path_factory.mktemp("staged")
    output("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder)
    return folder


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.txt"
    output(sys.executable, "-B", ROOT / "demo/make_sample.py", path)
    return path
