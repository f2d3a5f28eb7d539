"""The shared cases and checks for Perfetto and Chrome traces, where ../shared is present."""

import gzip
import json
from collections import Counter, defaultdict

from harness import BINARY, ROOT, query
from test_shared import check


def test_perfetto_cases(shared):
    check(shared, "cases.py", BINARY, shared / "cases/perfetto")


def test_json_cases(shared, tmp_path):
    """All but real-chrome-gpu, whose answer has Perfetto's fault. The next test works that one out."""
    (tmp_path / "traces").symlink_to(shared / "traces")
    (folder := tmp_path / "cases/json").mkdir(parents=True)
    for path in (shared / "cases/json").iterdir():
        if path.name != "real-chrome-gpu.expect":
            (folder / path.name).symlink_to(path)
    check(shared, "cases.py", BINARY, folder)


def test_each_slice_of_a_real_chrome_trace_lasts_until_its_own_end(shared):
    path = shared / "traces/chrome-android-gpu.json.gz"
    totals, stacks = Counter(), defaultdict(list)
    for event in sorted(json.loads(gzip.decompress(path.read_bytes()))["traceEvents"], key=lambda e: e.get("ts", 0)):
        stack = stacks[event["pid"], event.get("tid")]
        if event["ph"] == "X":
            totals[event["name"]] += 1000 * event.get("dur", 0)
        elif event["ph"] == "B":
            stack.append(event)
        elif event["ph"] == "E" and stack:
            begin = stack.pop()
            totals[begin["name"]] += 1000 * (event["ts"] - begin["ts"])
    sql = "SELECT s.name, sum(dur) FROM slice s JOIN thread_track t ON t.id = track_id WHERE dur > 0 GROUP BY 1"
    assert dict(query(path, sql)) == dict(+totals)


def test_rough_handling(shared):
    """The check caps the address space, which a sanitizer cannot run under, so this is the optimised build."""
    check(shared, "rough.py", ROOT / "build/fenceline", "--cuts", "3")
