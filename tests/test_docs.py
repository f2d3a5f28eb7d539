"""Runs the SQL examples of the README and the manual on the demo trace."""

import re

import pytest
from harness import ROOT, run
from installed import demo  # noqa: F401


def sql_examples():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        text = page.read_text()
        examples = re.findall(r"(?ms)^```sql\n(.*?)^```", text)
        examples += re.findall(r"\n\n( {4}(?:SELECT|WITH) .*\n(?: {4}.*\n)*)", re.sub(r"(?ms)^```.*?^```", "", text))
        for number, sql in enumerate(examples, 1):
            yield pytest.param(sql, id=f"{page.relative_to(ROOT)}-{number}")


@pytest.mark.parametrize("sql", sql_examples())
def test_sql_example_runs(demo, sql):  # noqa: F811
    assert run("query", demo, "-Q", sql).stderr == ""
