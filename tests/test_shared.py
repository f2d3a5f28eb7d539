"""The cases and checks in ../shared, where that folder is present."""

import subprocess
import sys

import pytest
from harness import BINARY


def check(shared, tool, *arguments):
    done = subprocess.run([sys.executable, "-B", shared / "tools" / tool, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("folder", ["kernel", "drivers", "merge"])
def test_cases(shared, folder):
    check(shared, "cases.py", BINARY, shared / "cases" / folder)


@pytest.mark.parametrize("driver", ["amdgpu", "msm", "i915", "kgsl", "sched"])
def test_simulated_gpus(shared, driver):
    check(shared, "gpusim.py", "check", BINARY, "--only", driver)


def test_trace_pl_prints_what_the_script_does(shared):
    done = subprocess.run(["sh", shared / "cases/drivers/trace-pl/check", BINARY], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
