"""amdgpu's page faults, evictions and resets, and incidents in the report. Times are in microseconds."""

import pytest
from harness import problems, query, report, run
from test_report import at, recording
from test_report_gpu_notes import batch
from test_report_text import assert_fits_a_screen, words
from writers.dat import Dat
from writers.ftrace import line, trace
from writers.gpu import AmdJob, filler, lost

INCIDENTS = "SELECT ts / 1000, kind, name FROM gpu_incident"
SYSTEM, GTT, VRAM, FREED = 0, 1, 2, -1
# (time, client, source): a vblank, an end of pipe, then faults of three generations.
INTERRUPTS = [(1, 4, 60), (2, 0x14, 181), (3, 0, 146), (4, 0x1b, 0), (5, 0x0a, 0), (6, 0x12, 0)]
MOVES = [(7, SYSTEM, VRAM), (8, VRAM, GTT), (9, GTT, SYSTEM), (10, VRAM, FREED), (11, VRAM, SYSTEM)]


def interrupt(us, client, source):
    return line(us, "amdgpu_iv", f"ih:0 client_id:{client} src_id:{source} ring:0 vmid:3 timestamp: 99 pasid:32770 "
                "src_data: 00001234 00000050 00000000 00000000")


def move(us, old, new):
    return line(us, "amdgpu_bo_move", f"bo=00000000c0ffee00, from={old}, to={new}, size=4096")


def dump(us):
    return line(us, "amdgpu_reset_reg_dumps", "amdgpu register dump 0x2004: 0xa0003028")


def as_text():
    return trace(*(interrupt(*row) for row in INTERRUPTS), *(move(*row) for row in MOVES), dump(12), dump(13))


def as_dat():
    dat = Dat()
    dat.declare("amdgpu", "amdgpu_iv", ["unsigned int ih", "unsigned int client_id", "unsigned int src_id"])
    dat.declare("amdgpu", "amdgpu_bo_move", ["void * bo", "u64 bo_size", "u32 new_placement", "u32 old_placement"])
    dat.declare("amdgpu", "amdgpu_reset_reg_dumps", ["u32 address", "u32 value"])
    for us, client, source in INTERRUPTS:
        dat.cpu(0).event(us * 1000, 1, "amdgpu_iv", 0, client, source)
    for us, old, new in MOVES:
        dat.cpu(0).event(us * 1000, 1, "amdgpu_bo_move", 0xc0ffee00, 4096, new & 0xffffffff, old)
    for us in (12, 13):
        dat.cpu(0).event(us * 1000, 1, "amdgpu_reset_reg_dumps", 0x2004, 1)
    return bytes(dat.to_bytes())


@pytest.mark.parametrize("content", [as_text(), as_dat()], ids=["text", "dat"])
def test_only_faults_moves_out_of_vram_and_a_dumps_first_register_are_incidents(save, content):
    path = save(content)
    assert query(path, INCIDENTS) == [
        (3, "page fault", "invalid page"), (4, "page fault", "gfxhub page fault"),
        (5, "page fault", "gfxhub page fault"), (6, "page fault", "mmhub page fault"),
        (8, "eviction", "VRAM to GTT"), (11, "eviction", "VRAM to system"), (12, "reset", "GPU reset")]
    assert problems(path) == {}


def test_an_incident_is_an_instant_on_the_gpus_track_with_its_events_arguments(save):
    path = save(trace(move(8, VRAM, GTT)))
    assert query(path, """SELECT s.ts, s.dur, s.name, s.category, t.type, t.ugpu, extract_arg(s.arg_set_id, 'bo_size')
                          FROM gpu_incident i JOIN slice s ON s.id = i.slice_id
                          JOIN gpu_track t ON t.id = track_id""") == [
        (8000, 0, "VRAM to GTT", "eviction", "gpu_incident", 0, 4096)]
    assert query(path, "SELECT count(*) FROM gpu_slice") == [(0,)]


def test_one_reset_marks_every_job_that_it_ran_again(save):
    a, b, c, d = (AmdJob(seqno) for seqno in range(1, 5))
    path = save(trace(a.whole(1, 2, 3), b.queue(4), b.run(5), c.queue(6), c.run(7), b.run(100), c.run(101), b.end(110),
                      c.end(120), d.queue(130), d.run(131), d.run(9_000_000)))
    assert query(path, "SELECT status FROM gpu_job") == [("done",), ("reset",), ("reset",), ("reset",)]
    assert query(path, """SELECT i.ts / 1000, seqno, e.name FROM gpu_incident i JOIN gpu_job j ON j.id = job_id
                          JOIN gpu_engine e ON e.id = i.engine_id""") == [(100, 2, "gfx"), (9_000_000, 4, "gfx")]


def fault(us):
    """kgsl names the engine and the process, and no job."""
    return at(us, "kgsl_mmu_pagefault", "d_name=kgsl-3d0 page=0x00001000 pt=100 op=read")


BLAMED = "SELECT seqno, status FROM gpu_incident LEFT JOIN gpu_job j ON j.id = job_id"
ENDLESS = batch(1, 10, 20, 100) + batch(2, 190, 200, 0)[:2] + batch(3, 210, 220, 0)[:2]


@pytest.mark.parametrize("events, blamed", [
    (batch(1, 10, 20, 300) + batch(2, 30, 40, 600) + fault(400) + fault(700), [(2, "faulted"), (None, None)]),
    (ENDLESS + fault(400), [(2, "faulted")]),
    (ENDLESS + [(300, lost())] + fault(400), [(None, None)]),
    (ENDLESS + at(300, "adreno_cmdbatch_fault", "ctx=5 ts=2 type=HANG") + fault(400), [(2, "hung")] * 2),
], ids=["running or idle", "oldest without an end", "after lost events", "a hang is graver"])
def test_an_incident_on_an_engine_is_laid_to_the_job_running_there(save, events, blamed):
    assert query(save(recording(events)), BLAMED) == blamed


def test_the_report_counts_incidents_by_kind_within_the_window(save):
    path = save(trace(filler(0), move(10, VRAM, GTT), interrupt(20, 0, 147), move(30, VRAM, GTT), filler(40)))
    assert report(path)["gpus"][0]["incidents"] == [
        {"kind": "eviction", "count": 2, "first_ts": 10_000}, {"kind": "page fault", "count": 1, "first_ts": 20_000}]
    assert report(path, "--from", "25us")["gpus"][0]["incidents"] == [
        {"kind": "eviction", "count": 1, "first_ts": 30_000}]
    text = run("report", path).stdout
    assert "incidents 2 evictions from @0.00001s, 1 page fault at @0.00002s" in words(text)
    assert_fits_a_screen(text)


@pytest.mark.parametrize("vmid, pasid", [("vm_id", "pas_id"), ("vmid", "pas_id"), ("vmid", "pasid")])
def test_older_spellings_of_an_interrupt_keep_their_fields_apart(save, vmid, pasid):
    text = f"client_id:27 src_id:0 ring:1 {vmid}:3 timestamp: 99 {pasid}:7 src_data: 00001234 00000050"
    path = save(trace(line(5, "amdgpu_iv", text)))
    assert query(path, INCIDENTS) == [(5, "page fault", "gfxhub page fault")]
    columns = ", ".join(f"extract_arg(arg_set_id, '{key}')" for key in ("ring_id", "vmid", "pasid"))
    assert query(path, f"SELECT {columns} FROM ftrace_event") == [(1, 3, 7)]


def test_a_move_in_its_oldest_spelling_is_an_eviction(save):
    path = save(trace(line(5, "amdgpu_ttm_bo_move", "bo=ffff8801c0ffee00 from:2 to 1 with size = 4096")))
    assert query(path, INCIDENTS) == [(5, "eviction", "VRAM to GTT")]


def test_the_real_traces_moves_are_into_vram_and_no_evictions(shared):
    path = shared / "traces/amdgpu-gpuvis.zip"
    assert query(path, """SELECT extract_arg(arg_set_id, 'new_placement') FROM ftrace_event
                          WHERE name = 'amdgpu_ttm_bo_move'""") == [(VRAM,), (VRAM,)]
    assert query(path, INCIDENTS) == []
