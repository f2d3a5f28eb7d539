"""Prints docs/tables.md, from what the program says of its own tables. Usage: make_tables.py FENCELINE"""

import itertools
import json
import subprocess
import sys

ANY_TRACE = "# tracer: nop\n app-1 [000] ..... 1.000000: cpu_idle: state=1 cpu_id=0\n"
SQL = "SELECT * FROM fenceline_column ORDER BY table_name, rowid"
OPENING = """# Tables

<!-- `./dev docs` writes this page from src/store/tables/ and src/sql/. Edit those instead. -->

Times are integer nanoseconds on the trace's clock. NULL means that the trace does not show the value.
[sql.md](sql.md) says how to query these; in the shell, `.schema TABLE` shows the same text.
"""


def main() -> None:
    command = [sys.argv[1], "query", "-", "--format", "json", "-Q", SQL]
    rows = json.loads(subprocess.run(command, input=ANY_TRACE.encode(), stdout=subprocess.PIPE, check=True).stdout)
    tables = {name: list(columns) for name, columns in itertools.groupby(rows, lambda row: str(row["table_name"]))}
    print(OPENING)
    print(",\n".join(f"[{name}](#{name})" for name in tables))
    for name, columns in tables.items():
        print(f"\n## {name}\n\n{columns[0]['table_doc']}\n\n| column | type | meaning |\n|---|---|---|")
        for column in columns:
            meaning = column["doc"].replace("|", "\\|")
            print(f"| `{column['name']}` | {column['type'].lower()} | {meaning} |")


if __name__ == "__main__":
    main()
