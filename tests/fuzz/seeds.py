"""`python -m fuzz.seeds FOLDER` writes each target's seeds and dictionary, and the sample trace. All are our own."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

from harness import ROOT
from rpc_client import query_args
from writers import chrome, timeline, two_programs

# The folders whose strings make each target's dictionary.
SOURCES = {"text": ["format/text", "format/html", "gpu", "model"], "dat": ["format/dat", "gpu", "model"],
           "proto": ["gpu", "model", "import/perfetto"], "json": ["format/json", "import", "analysis/frames"],
           "sql": ["sql", "store/tables"], "http": ["server", "timeline"]}
EDGES = ["0", "-1", "4294967295", "4294967296", "2147483647", "-2147483648", "9223372036854775807", "9223372036",
         "-9223372036854775808", "18446744073709551615", "4611686018427387903", "9223372036854775", "1e308", "nan"]
BINARY_EDGES = [b"\xff" * 9 + b"\x01", b"\xff" * 8 + b"\x7f", b"\x80" * 9 + b"\x01", b"\xff" * 8 + b"\x3f",
                b"\xff" * 4 + b"\x0f", b"\xff" * 7 + b"\x7f", bytes(7) + b"\x80", b"\xff" * 8]
SQL_START = re.compile(r"\s*(SELECT|WITH|CREATE|INCLUDE|DROP) ", re.IGNORECASE)
SAMPLE_TRACKS = ["/slice_0_14", "/gpu_queue_0", "/gpu_load_0", "/gpu_frequency_0_0", "/vblank_0_0", "/counter_0_8",
                 "/sched_0", "/frames_0", "/process_slice_2_11", "/thread_state_2", "/thread_slice_2_4"]
# They write no trace of a new kind, or need more than the program.
SLOW_TESTS = ["python*", "record*", "vulkan*", "view*", "serve", "races", "lint", "install", "library", "docs", "fuzz"]


def sample_trace():
    nested = chrome.trace(chrome.whole("outer", 1e9, 90, args={"list": [1, 2.5, {"key": "text"}]}),
                          chrome.whole("inner", 1e9 + 10, 20), chrome.event("s", "arrow", 1e9 + 15, id=1, cat="c"),
                          chrome.whole("next", 1e9 + 100, 20), chrome.event("f", "arrow", 1e9 + 95, id=1, cat="c"))
    return {"desktop.txt": timeline.desktop().encode(), "adreno.pftrace": timeline.adreno() + timeline.stutter(),
            "nested.json": nested.encode()}


def collect_traces(folder):
    ignored = [f"--ignore-glob=*/test_{name}.py" for name in SLOW_TESTS]
    subprocess.run([sys.executable, "-B", "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider", "-p",
                    "fuzz.collect", "--assert=plain", *ignored, "tests"],
                   cwd=ROOT, env=os.environ | {"FENCELINE_FUZZ_SEEDS": str(folder)}, stdout=subprocess.DEVNULL)


def sql_seeds():
    """The queries in the tests and the manual, and one for each table."""
    for path in sorted(ROOT.glob("tests/test_*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and SQL_START.match(node.value):
                yield node.value
    for path in sorted(ROOT.glob("docs/*.md")):
        yield from re.findall(r"```sql\n(.*?)```", path.read_text(), re.DOTALL)
    for table in re.findall(r"(?m)^## (\w+)$", (ROOT / "docs/tables.md").read_text()):
        yield f"SELECT * FROM {table} ORDER BY 2 DESC LIMIT 9"


def request(path, body=None, headers=""):
    """In the form that http.c describes."""
    head = f"{'GET' if body is None else 'POST'} /${path} HTTP/1.1\r\nHost: 127.0.0.1:80{headers}".encode()
    return head if body is None else head + b"\nBODY\n" + (body.encode() if isinstance(body, str) else body)


def view_requests():
    def tiles(*uris):
        return request("api/tiles", "".join(f"{level} {index} {uri}\n" for uri in uris
                                            for level, index in ((19, 0), (12, 2))))

    for path in ["", "main.css", "api/outline", "api/report?start=1000&end=5e7", "api/search?text=draw&ts=3e7",
                 "api/search?text=g&step=previous&table=slice&id=2"]:
        yield [request(path)]
    yield [request("api/outline", headers="\r\nOrigin: http://127.0.0.1:80\r\nTransfer-Encoding: chunked")]
    yield [request("api/query?ticket=1", "SELECT *, 1.5, x'00' FROM gpu_job"), request("api/cancel?ticket=1", "")]
    for table in re.findall(r'\[ITEM_\w+\] = \{"(\w+)"', (ROOT / "src/timeline/place.c").read_text()):
        yield [request(f"api/details?table={table}&id=1")]
    for uri in SAMPLE_TRACKS:
        yield [tiles(uri)]
    for columns in ["ts, dur, name", "ts, dur AS value"]:
        yield [request("api/track?name=mine", f"SELECT {columns} FROM slice"), tiles("/query_0"),
               request("api/details?table=query&id=1")]


def serve_requests():
    query = request("query", query_args("SELECT *, 1.5, x'00', NULL FROM slice"))
    for path in ["status", "compute_metric", "trace_summary", "export", "disable_and_read_metatrace"]:
        yield [request(path, "", "\r\nContent-Type: application/x-protobuf\r\nSec-Fetch-Site: none")]
    yield [request("query", query_args("CREATE PERFETTO TABLE t AS SELECT 1 AS a")), request("restore_initial_tables"),
           query]
    for trace in [two_programs.TRACE[:600].encode(), timeline.stutter()]:
        yield [request("parse", trace[:100]), query, request("parse", trace[100:]), request("notify_eof"), query]


def http_seeds():
    for server, conversations in ((b"v", view_requests()), (b"s", serve_requests())):
        yield from (server + b"\nNEXT\n".join(requests) for requests in conversations)


def dictionary(target):
    text = "".join(path.read_text() for folder in SOURCES[target] for path in (ROOT / "src" / folder).rglob("*.[cd]*"))
    words = {word.encode() for word in [*re.findall(r'(?<!include )"([\w.:/|=!$ -]{2,32})"', text), *EDGES]}
    words.update(BINARY_EDGES if target in ("dat", "proto") else [])
    return "".join('"%s"\n' % "".join(f"\\x{byte:02x}" for byte in word) for word in sorted(words))


def main(folder):
    for name in [*SOURCES, "trace"]:
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name, data in sample_trace().items():
        (folder / "trace" / name).write_bytes(data)
    for target in SOURCES:
        (folder / f"{target}.dict").write_text(dictionary(target))
    written = {"sql": (sql.encode(errors="replace") for sql in sql_seeds()), "http": http_seeds(),
               "proto": [path.read_bytes() for path in sorted(ROOT.glob("tests/stored/*.pftrace"))]}
    for target, seeds in written.items():
        for number, data in enumerate(dict.fromkeys(seeds)):
            (folder / target / str(number)).write_bytes(data)
    collect_traces(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
