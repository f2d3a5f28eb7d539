"""Fixtures for every test, and the closing line of a run."""

import itertools
import signal
import os
import sys

import pytest
from harness import RELEASE, ROOT, SHARED, run

# `import fenceline` finds the checkout, also in child processes. Python cannot load a library with a sanitizer.
sys.path.insert(0, str(ROOT / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT / "python"), os.environ.get("PYTHONPATH")]))
os.environ["FENCELINE_LIBRARY"] = str(RELEASE.parent / "libfenceline.so")


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a new file, and returns its path."""
    numbers = itertools.count()

    def write(content, name=None):
        path = tmp_path / (name or f"trace{next(numbers)}")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def export(tmp_path):
    """Runs `fenceline export` into a new Perfetto trace, and returns its path."""
    numbers = itertools.count()

    def write(*arguments):
        path = tmp_path / f"export{next(numbers)}.pftrace"
        run("export", *arguments, "-o", path)
        return path

    return write


@pytest.fixture
def shared():
    """The folder of outside traces and checks."""
    if not (SHARED / "traces").is_dir():
        pytest.skip("no ../shared folder")
    return SHARED


def pytest_configure(config):
    # A run that was started in the background ignores Ctrl-C, and so would every program that a test sends it to.
    if not hasattr(config, "workerinput"):
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (
            len(reporter.stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped"))
        print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" if skipped else ""))
