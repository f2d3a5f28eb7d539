"""A pytest plug-in that collects the traces which the tests write with tests/writers, in $FENCELINE_FUZZ_SEEDS.

Each test ends where it would first run a program. Those that use outside traces do not begin.
"""

import hashlib
import os
import subprocess
from pathlib import Path

import pytest

MAX_BYTES = 40_000


class Collected(BaseException):
    """No test catches it."""


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if "save" in item.fixturenames and "shared" not in item.fixturenames]


def target_of(data):
    if data.startswith(b"\x17\x08\x44"):
        return "dat"
    if data.lstrip(b"\xef\xbb\xbf \r\n")[:1] in (b"{", b"[") and data[:1] != b"\n":
        return "json"
    return "proto" if data.startswith(b"\n") else "text"


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    real_popen = subprocess.Popen

    def popen(command, *arguments, **options):
        if command[0] != "zstd":  # which the writer of trace.dat needs
            raise Collected
        return real_popen(command, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess, "Popen", popen)
        try:
            pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames})
        except Collected:
            pass
    for path in pyfuncitem.funcargs["tmp_path"].iterdir():
        if path.is_file() and 0 < path.stat().st_size <= MAX_BYTES:
            data = path.read_bytes()
            Path(os.environ["FENCELINE_FUZZ_SEEDS"], target_of(data), hashlib.sha1(data).hexdigest()).write_bytes(data)
    return True
