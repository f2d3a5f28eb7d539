"""What `why` says that jobs wait for in real traces, against figures worked out here from the raw events."""

import json
import re
import zipfile
from collections import Counter
from statistics import mean

import pytest
from harness import run
from test_stories_frames import dat_events, unpacked


def story(path):
    return json.loads(run("why", path, "--format", "json").stdout)


def overlap(start, end, spans):
    return sum(max(min(end, last) - max(start, first), 0) for first, last in spans)


def test_amdgpu_xorg_waits_behind_the_compositor(shared):
    path = shared / "traces/amdgpu-gpuvis.zip"
    with zipfile.ZipFile(path) as archive:
        data = archive.read(next(name for name in archive.namelist() if name.endswith(".dat")))
    events = dat_events(data, ["amdgpu_cs_ioctl", "amdgpu_sched_run_job", "dma_fence_signaled"])
    times = {(name, fields["context"], fields["seqno"]): ts for ts, name, fields in events}
    told = story(path)
    group = next(group for group in told["waits"] if group["process"] == "Xorg")

    # Two threads submit, and the compositor does so twice as often.
    submitters = Counter(fields["common_pid"] for _, name, fields in events if name == "amdgpu_cs_ioctl")
    _, (xorg, _) = submitters.most_common()
    jobs = []
    for ts, name, fields in events:
        key = fields["context"], fields["seqno"]
        submitted, end = times.get(("amdgpu_sched_run_job", *key)), times.get(("dma_fence_signaled", *key))
        if name == "amdgpu_cs_ioctl" and submitted and end:
            jobs.append((end, submitted, ts, fields["common_pid"] == xorg))
    others, waits, free = [], [], 0
    for end, submitted, queued, is_xorg in sorted(jobs):
        start, free = max(submitted, free), end
        if not is_xorg:
            others.append((start, end))
        elif queued >= told["start_ts"]:
            waits.append(overlap(queued, start, others))
    assert mean(waits) == pytest.approx(3.3e6, rel=0.05)
    assert (group["causes"][0]["cause"], group["behind"]["process"]) == ("engine_busy", "vrcompositor")
    assert group["behind"]["ns"] / group["jobs"] == pytest.approx(mean(waits), rel=0.02)


def test_adreno_3xx_fences_hold_submissions_while_the_gpu_is_idle(shared):
    path = shared / "traces/ftrace-adreno3xx-kgsl.txt.zst"
    queued, submitted, held, busy, behind_sync = {}, {}, [], [], set()
    for seconds, stage, context, number, rest in re.findall(
            r"([\d.]+): adreno_cmdbatch_(\w+): ctx=(\d+) ts=(\d+) (.*)", unpacked(path).decode()):
        ns, key = int(seconds.replace(".", "")) * 1000, (context, number)
        if stage == "queued" and "SYNC" in rest:
            behind_sync.add(context)
        elif stage == "queued":
            # A queue of one holds only the batch itself, so any sync object is gone.
            queued[key] = ns, context in behind_sync and "queued=1 " not in rest
        elif stage == "submitted":
            submitted[key] = ns
            behind_sync.discard(context)
            if key in queued and queued[key][1]:
                held.append((queued[key][0], ns))
        elif stage == "retired" and key in submitted:
            busy.append((max(submitted[key], busy[-1][1] if busy else 0), ns))
    held_ns = sum(end - start for start, end in held)
    idle_ns = held_ns - sum(overlap(start, end, busy) for start, end in held)
    assert idle_ns > held_ns / 2

    waits = story(path)["waits"]
    assert waits[0]["causes"][0]["cause"] == "dependency"
    assert sum(cause["ns"] for group in waits for cause in group["causes"]
               if cause["cause"] == "dependency") == pytest.approx(held_ns, rel=0.02)
    assert sum(group["held_idle_ns"] for group in waits) == pytest.approx(idle_ns, rel=0.02)
