"""Runs the C tests in unit/."""

import pytest
from harness import BINARY, ROOT, run

PROGRAMS = sorted(path.stem for path in (ROOT / "tests/unit").glob("test_*.c"))


@pytest.mark.parametrize("program", PROGRAMS)
def test_unit(program):
    assert "[  PASSED  ]" in run(binary=BINARY.parent / "tests/unit" / program).stderr
