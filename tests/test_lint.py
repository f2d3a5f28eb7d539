"""The linters, on all code."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from harness import BINARY, ROOT


def files(*patterns):
    return sorted(str(path.relative_to(ROOT)) for pattern in patterns for path in ROOT.glob(pattern))


def check(*command):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        pytest.fail(re.sub(r"(?m)^\d+ warnings generated.\n", "", done.stdout + done.stderr), pytrace=False)


def test_clang_format():
    check("clang-format", "--dry-run", "-Werror",
          *files("include/*.h", "src/**/*.[ch]", "tests/**/*.[ch]", "examples/*.c", "bench/*.c"))


@pytest.mark.parametrize("folder", sorted({
    path.rsplit("/", 1)[0] for path in files("src/**/*.c", "tests/**/*.c", "bench/*.c")}))
def test_clang_tidy(folder):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(partial(check, "clang-tidy", "--quiet", "-p", BINARY.parent), files(f"{folder}/*.c")))


def test_flake8():
    check(sys.executable, "-m", "flake8", "bench", "demo", "docs", "packaging", "python", "tests")


def test_mypy():
    check(sys.executable, "-m", "mypy", "--strict", "--cache-dir=/dev/null",
          *files("bench/*.py", "demo/*.py", "docs/*.py", "packaging/*.py"))


def test_mypy_on_the_package():
    check(sys.executable, "-m", "mypy", "--strict", "--cache-dir=/dev/null", "python/fenceline")


def test_eslint():
    check("node_modules/.bin/eslint", "--max-warnings=0", *files("*.js", "ui/**/*.ts", "tests/**/*.js", "bench/*.js"))


def test_tsc():
    check("node_modules/.bin/tsc", "-p", "ui")
