"""What `why` says of real PyTorch traces, against their raw events and against Holistic Trace Analysis (HTA)."""

import gzip
import json
import re
from decimal import Decimal

import pytest
from harness import query, report
from test_why_idle import causes, sentences, why

# What HTA f4d0062 gives with include_last_profiler_step=True: idle, compute and all time in microseconds from
# get_temporal_breakdown(), and the percentage from get_comm_comp_overlap().
HTA = {
    "a100-alexnet-sync": (12_929_684, 10_630, 12_996_011, None),
    "a100-multistream-sync": (19_132, 369, 19_506, None),
    "a100-nccl": (506_512, 113_012, 660_550, 15.14),
    "b200-eager": (73_669, 10_153, 84_486, 0),
    "distributed-rank0": (675_191, 210_320, 1_222_847, 14.95),
    "distributed-rank1": (651_136, 271_973, 1_231_186, 19.93),
    "mi300-qwen-decode": (464_534, 9205, 473_749, None),
    "mi300-resnet": (1541, 17_018, 56_517, 22.45),
}


def path_of(shared, name):
    return shared / "traces" / f"kineto-{name}.json.gz"


def raw_events(path):
    """Those with a duration, with `ts` and `end` in nanoseconds."""
    events = json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)["traceEvents"]
    return [e | {"ts": int(e["ts"] * 1000), "end": int((e["ts"] + e["dur"]) * 1000)} for e in events if e["ph"] == "X"]


def jobs_in(events):
    return sorted((e for e in events if e.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")), key=lambda e: e["ts"])


def union(intervals):
    total, reach = 0, float("-inf")
    for start, end in sorted(intervals):
        total += max(end - max(start, reach), 0)
        reach = max(reach, end)
    return total


def htas_union(intervals):
    """Rounding makes a job within one microsecond end before it starts, and alone it then counts as -1."""
    merged = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return sum(end - start for start, end in merged)


def overlap(a, b):
    return union(a) + union(b) - union(a + b)


def test_the_nccl_trace_is_bound_by_the_host(shared):
    path = path_of(shared, "a100-nccl")
    events = raw_events(path)
    launches = {e["args"]["correlation"]: e["ts"] for e in events if e.get("cat") == "cuda_runtime"}
    jobs, steps = jobs_in(events), [e for e in events if e["name"].startswith("ProfilerStep#")]
    reach = min(e["ts"] for e in steps + jobs)
    idle = before_launch = 0
    for job in jobs:
        idle += max(job["ts"] - reach, 0)
        before_launch += max(min(launches[job["args"]["correlation"]], job["ts"]) - reach, 0)
        reach = max(reach, job["end"])
    tail = max(e["end"] for e in steps + jobs) - reach
    assert before_launch > 0.9 * (idle + tail)

    gpu, = why(path)["idle"]
    hosts = causes(gpu)["nothing_submitted"] + causes(gpu)["synchronising"]
    assert (gpu["idle_ns"], gpu["bound_by"]) == (idle + tail, "host")
    assert hosts == pytest.approx(before_launch + tail, rel=0.001)
    text = sentences(path)
    assert "bound by the host" in text and "1 of 2 ranks" in text


def test_two_real_ranks_share_five_collectives(shared):
    paths = [path_of(shared, f"distributed-rank{rank}") for rank in (0, 1)]
    ours, theirs = ([job for job in jobs_in(raw_events(path)) if job["name"].startswith("nccl")] for path in paths)
    pairs = [(a, b) for a in ours for b in theirs if abs(a["end"] - b["end"]) < 10**6]
    assert len(pairs) == 5 and pairs[0] == (ours[1], theirs[0])

    found = why(*paths)["collectives"]
    assert [(m["late_ns"], m["last_rank"]) for m in found["matched"]] == sorted(
        ((abs(a["ts"] - b["ts"]), int(b["ts"] > a["ts"])) for a, b in pairs), reverse=True)
    assert {(u["rank"], u["ts"]) for u in found["unmatched"]} == {
        (rank, job["ts"]) for rank, jobs in enumerate((ours, theirs)) for job in jobs
        if all(job is not pair[rank] for pair in pairs)}
    text = sentences(*paths)
    assert "2 of 128 ranks" in text and "Rank 1 arrived last at 5 of them" in text


@pytest.mark.parametrize("name", HTA)
def test_our_figures_are_unions_of_the_raw_jobs(shared, name):
    path = path_of(shared, name)
    jobs = jobs_in(raw_events(path))
    talking = [(e["ts"], e["end"]) for e in jobs if e["name"].startswith("nccl")]
    computing = [(e["ts"], e["end"]) for e in jobs if e["cat"] == "kernel" and not e["name"].startswith("nccl")]
    gpu, = why(path)["idle"]
    assert (gpu["compute_ns"], gpu["communication_ns"], gpu["compute_and_communication_ns"]) == (
        union(computing), union(talking), overlap(computing, talking))
    assert gpu["memory_ns"] == union((e["ts"], e["end"]) for e in jobs if e["cat"] != "kernel")
    assert sum(causes(gpu).values()) == report(path)["window_ns"] - union((e["ts"], e["end"]) for e in jobs)


@pytest.mark.parametrize("name", HTA)
def test_htas_definitions_on_our_tables_give_htas_figures(shared, name):
    rows = query(path_of(shared, name), """
        SELECT name, (ts + 999) / 1000, (ts + dur) / 1000 FROM slice
        WHERE extract_arg(arg_set_id, 'args.stream') != -1
          AND ((SELECT count(DISTINCT name) FROM slice WHERE name GLOB 'ProfilerStep#*') < 2
               OR id NOT IN (SELECT slice_id FROM gpu_job WHERE launch_slice_id IS NULL))""")
    spans = [row[1:] for row in rows]
    talking = [row[1:] for row in rows if row[0].startswith("nccl")]
    computing = [row[1:] for row in rows if not re.search("^nccl|Memcpy|Memset|dma|Sync|^Stream Wait", row[0])]
    whole = max(end for _, end in spans) - min(start for start, _ in spans)
    share = round(100 * overlap(computing, talking) / union(talking), 2) if talking else None
    assert (whole - htas_union(spans), htas_union(computing), whole, share) == HTA[name]


def test_a_host_bound_steps_time_with_nothing_launched_is_the_hosts(shared):
    path = path_of(shared, "a100-nccl")
    events = raw_events(path)
    launches = {e["args"].get("correlation"): e["ts"] for e in events if e["cat"] in ("cuda_runtime", "cuda_driver")}
    outstanding = [(launches[job["args"]["correlation"]], job["end"]) for job in jobs_in(events)]
    answers = why(path)["subjects"]
    assert len(answers) == sum(e["cat"] == "user_annotation" and e["name"].startswith("ProfilerStep#") for e in events)
    for answer in answers:
        whole = answer["latency_ns"]
        own = [span for span in outstanding if answer["start_ts"] <= span[0] < answer["end_ts"]]
        assert (answer["causes"][0]["cause"], answer["causes"][0]["ns"]) == (
            "host", pytest.approx(whole - union(own), rel=0.02))
