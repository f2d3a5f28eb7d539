"""Runs the program under test. By default that is the build with ASan and UBSan."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
BINARY = Path(os.environ.get("FENCELINE", ROOT / "build-asan/fenceline")).absolute()
RELEASE = Path(os.environ.get("FENCELINE_RELEASE", ROOT / "build/fenceline")).absolute()

# A sanitizer's finding must not pass for status 1, which some tests expect.
SANITIZER_STATUS = 99
for variable in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
    os.environ[variable] = f"exitcode={SANITIZER_STATUS}:halt_on_error=1"


def run(*arguments, status=0, stdin=b"", binary=BINARY, **options):
    """Checks the exit status (one, or a tuple of those allowed), and returns the process with its output as text."""
    done = subprocess.run([binary, *map(str, arguments)], input=stdin, capture_output=True, timeout=120, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode in (status if isinstance(status, tuple) else (status,)), done.stderr
    return done


def query(trace, sql, *arguments, **options):
    """The rows, as tuples."""
    output = run("query", trace, "--format", "json", "-Q", sql, *arguments, **options).stdout
    return json.loads(output, object_pairs_hook=lambda pairs: tuple(value for _, value in pairs))


def report(trace, *arguments, **options):
    return json.loads(run("report", trace, "--format", "json", *arguments, **options).stdout)


def problems(trace):
    """The counts in `stats` that are not 0, by name."""
    return dict(query(trace, "SELECT name, sum(value) FROM stats WHERE value > 0 GROUP BY name"))
