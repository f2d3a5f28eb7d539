"""The stories that frames tell of real traces, against figures worked out here from the raw events."""

import bisect
import json
import re
import struct
import subprocess
import zipfile
import zlib
from collections import Counter
from statistics import median

import pytest
from harness import report, run
from proto_reader import fields_of


def unpacked(path):
    return subprocess.run(["zstd", "-dc", path], capture_output=True, check=True).stdout


def told(path):
    return " ".join(run("why", path).stdout.split())


def dat_events(data, names):
    """(ts, name, fields) from a little-endian, 64-bit trace.dat of version 6."""
    formats = {}
    for name in names:
        number, text = re.search(rb"name: %s\nID: (\d+)\nformat:\n(.*?)print fmt" % name.encode(), data, re.S).groups()
        fields = re.findall(r"(\w+)(?:\[\d*\])?;\toffset:(\d+);\tsize:(\d+)", text.decode())
        formats[int(number)] = name, [(key, int(offset), int(size)) for key, offset, size in fields]
    table = data.index(b"flyrecord\0") + 10
    events = []
    for cpu in range(4):
        start, length = struct.unpack_from("<QQ", data, table + 16 * cpu)
        for page in range(start, start + length, 4096):
            ts, commit = struct.unpack_from("<QQ", data, page)
            at, end = page + 16, page + 16 + (commit & 0xfffff)
            while at < end:
                head, word = struct.unpack_from("<II", data, at)
                kind = head & 31
                ts += (head >> 5) + (word << 27 if kind == 30 else 0)
                body = at + (8 if kind == 0 else 4)
                at += 4 + (word if kind in (0, 29) else 4 if kind > 29 else kind * 4)
                name, fields = formats.get(struct.unpack_from("<H", data, body)[0], (None, ()))
                if name and kind < 29:
                    events.append((ts, name, {
                        key: int.from_bytes(data[body + offset:body + offset + size], "little") if size
                        else data[body + offset:at].split(b"\0")[0].decode() for key, offset, size in fields}))
    return sorted(events, key=lambda event: event[0])


def test_amdgpu_the_compositor_submits_just_before_each_vblank_and_its_application_never_delivers(shared):
    path = shared / "traces/amdgpu-gpuvis.zip"
    with zipfile.ZipFile(path) as archive:
        data = archive.read(next(name for name in archive.namelist() if name.endswith(".dat")))
    events = dat_events(data, ["drm_vblank_event", "amdgpu_cs_ioctl", "amdgpu_sched_run_job", "dma_fence_signaled",
                               "print"])
    vblanks = [ts for ts, name, fields in events if name == "drm_vblank_event" and fields["crtc"] == 1]
    timeouts = [(ts, fields["common_pid"]) for ts, name, fields in events
                if name == "print" and fields["buf"].startswith("Timed out waiting for new frame.")]
    times = {(name, fields["context"], fields["seqno"]): ts for ts, name, fields in events if "context" in fields}
    leads, runs = [], []
    for ts, name, fields in events:
        if name == "amdgpu_cs_ioctl" and fields["common_pid"] == timeouts[0][1] and vblanks[0] < ts < vblanks[-1]:
            key = fields["context"], fields["seqno"]
            start, end = times.get(("amdgpu_sched_run_job", *key)), times.get(("dma_fence_signaled", *key))
            if start and end and end - start > 4e6:  # Its other job of each frame is tiny.
                leads.append(vblanks[bisect.bisect(vblanks, ts)] - ts)
                runs.append(end - start)
    assert (round(median(leads) / 1e6, 1), round(median(runs) / 1e6, 1)) == (1.7, 5.1)
    assert {bisect.bisect(vblanks, ts) for ts, _ in timeouts} >= set(range(1, len(vblanks)))

    crtc = next(crtc for crtc in report(path)["vblank_phases"] if crtc["crtc"] == 1)
    phase, marker = crtc["processes"][0], crtc["markers"][0]
    assert phase["process"] == "vrcompositor" and phase["is_locked"]
    assert (phase["lead_ns"], phase["gpu_ns"]) == pytest.approx((median(leads), median(runs)), rel=0.01)
    assert (marker["text"], marker["found_in"]) == ("Timed out waiting for new frame.", len(vblanks) - 1)
    text = told(path)
    assert re.search(r"vrcompositor submits 1\.7\d ms before each vblank and runs for 5\.(09|1\d) ms", text)
    assert 'Every frame logs "Timed out waiting for new frame."' in text


def test_adreno_is_not_bound_by_its_gpu_though_gpu_time_doubles_at_200_mhz(shared):
    path = shared / "traces/ftrace-adreno3xx-kgsl.txt.zst"
    lines = re.findall(r" (\d+\.\d{6}): (\w+): (.*)", unpacked(path).decode())
    events = [(float(ts), name, dict(re.findall(r"(\w+)=(\w+)", text))) for ts, name, text in lines]
    submitted, frames, busy, free_from, frame = {}, [], 0, 0, 0
    ends = {(f["ctx"], f["ts"]) for _, name, f in events if name == "kgsl_issueibcmds" and int(f["flags"], 16) & 0x100}
    for ts, name, fields in events:
        key = fields.get("ctx"), fields.get("ts")
        if name == "adreno_cmdbatch_submitted":
            submitted[key] = ts
        elif name == "adreno_cmdbatch_retired" and key in submitted:
            ran, free_from = ts - max(submitted[key], free_from), ts
            busy += ran
            frame += ran if key[0] == "3" else 0
            if key in ends and key[0] == "3":
                frames.append((ts, frame))
                frame = 0
    slow_from, slow_to = (ts for ts, name, _ in events if name == "kgsl_pwrlevel")
    before = median(ran for ts, ran in frames if ts < slow_from)
    slow = median(ran for ts, ran in frames if slow_from < ts < slow_to)
    assert round(100 * busy / (events[-1][0] - events[0][0])) == 26 and round(slow / before) == 2

    series = report(path)["frame_series"][0]
    by_clock = {level["khz"]: level["gpu_ns"] / 1e9 for level in series["gpu_by_frequency"]}
    assert (by_clock[None], by_clock[200_000]) == pytest.approx((before, slow), rel=0.03)
    assert series["bound"]["gpu"] == 0 and series["bound"]["neither"] > series["frames"] / 2
    text = told(path)
    assert "It is not bound by the GPU, which is 26.1% busy." in text
    assert re.search(r"at 200 MHz \(\d+ frames\), 2\.\d times", text)


def packets(data):
    for _, packet in fields_of(data):
        fields = dict(fields_of(packet))
        yield from packets(zlib.decompress(fields[50])) if 50 in fields else [fields]


def test_pixel_7_pro_missed_17_deadlines_and_whether_the_gpu_is_to_blame_is_unknown(shared):
    path = shared / "traces/android13-pixel7pro-frametimeline.perfetto-trace.zst"
    data = unpacked(path)
    actual_surface_frame, jank_type, app_deadline_missed = 4, 9, 64
    events = [dict(fields_of(packet[76])) for packet in packets(data) if 76 in packet]
    frames = [dict(fields_of(event[actual_surface_frame])) for event in events if actual_surface_frame in event]
    assert sum(frame.get(jank_type, 0) & app_deadline_missed > 0 for frame in frames) == 17

    result = report(path)
    programs = [series for series in result["frame_series"] if not series["is_display"]]
    assert sum(series["missed"] or 0 for series in programs) == 17 and result["gpus"] == []
    assert all(series["bound"]["unknown"] == series["frames"] and not series["gpu_cleared"] for series in programs)
    text = told(path)
    assert "missed 17 deadlines" in text and "Whether the GPU is to blame is unknown" in text


def state_changes(data, tid):
    """(ts, state) of one thread, from the fields of sched_switch and sched_waking."""
    switch, waking, prev_pid, prev_state, next_pid, pid = 4, 20, 2, 4, 6, 2
    for bundle in (packet[1] for packet in packets(data) if 1 in packet):
        for event in (dict(fields_of(value)) for key, value in fields_of(bundle) if key == 2):
            fields = dict(fields_of(event.get(switch) or event.get(waking) or b""))
            if switch in event and fields.get(prev_pid) == tid:
                yield event[1], "blocked" if fields.get(prev_state, 0) & 0xff else "runnable"
            elif switch in event and fields.get(next_pid) == tid:
                yield event[1], "running"
            elif waking in event and fields.get(pid) == tid:
                yield event[1], "woken"


def test_android_12_the_worst_frame_waits_for_a_cpu(shared):
    path = shared / "traces/android12-frametimeline-sched-perf.pftrace.zst"
    [answer] = json.loads(run("why", path, "--worst", 1, "--format", "json").stdout)["subjects"]
    main, start, end = answer["pid"], answer["start_ts"], answer["end_ts"]
    changes = sorted(state_changes(unpacked(path), main))
    spent, state, since = Counter(), None, start
    for ts, after in [*(change for change in changes if change[0] < end), (end, None)]:
        if after == "woken" and state != "blocked":
            continue
        spent[state] += max(ts - since, 0)
        state, since = "runnable" if after == "woken" else after, max(ts, start)
    assert spent["runnable"] > (end - start) * 0.4

    own = Counter()
    for part in answer["parts"]:
        own[part["cause"]] += part["dur"] * (part["tid"] == main and part["depth"] == 0)
    assert answer["causes"][0]["cause"] == "cpu_wait"
    assert (own["cpu_wait"], own["thread_running"]) == pytest.approx((spent["runnable"], spent["running"]), rel=0.02)
