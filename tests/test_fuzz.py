"""A short run of each libFuzzer target: all its seeds, and then mutations from a fixed seed."""

import re
import shutil
import subprocess

import pytest
from harness import ROOT

BUILD = ROOT / "build-fuzz-short"
MUTATIONS = 600


@pytest.mark.parametrize("target", ["text", "dat", "proto", "json", "sql", "http"])
def test_no_input_breaks_the_parser(target):
    shutil.rmtree(BUILD / "corpus" / target, ignore_errors=True)
    runs = len(list((BUILD / "seeds" / target).iterdir())) + MUTATIONS
    done = subprocess.run([ROOT / "tests/fuzz/run.sh", BUILD, target, "-seed=1", f"-runs={runs}"],
                          capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr
    assert int(re.search(r"#(\d+)\s+DONE", done.stdout)[1]) >= runs
