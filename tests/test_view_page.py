"""The timeline's page, in Chromium. Each file in tests/ui is run by Node's test runner."""

import os
import subprocess
import sys

import pytest
from harness import BINARY, ROOT


@pytest.mark.parametrize("name", sorted(path.name for path in ROOT.glob("tests/ui/*.test.js")))
def test_page(name):
    environment = {**os.environ, "FENCELINE": str(BINARY), "PYTHON": sys.executable}
    done = subprocess.run(["node", "--test", f"tests/ui/{name}"], cwd=ROOT, env=environment, capture_output=True,
                          text=True, timeout=600)
    if done.returncode:
        pytest.fail(done.stdout + done.stderr, pytrace=False)
