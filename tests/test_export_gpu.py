"""GPUs and their jobs in the Perfetto export, and back. Times are in microseconds."""

import collections
import random
import shutil
import subprocess
import sys

import pytest
import test_android_gpu as android
import test_kgsl as kgsl_events
import test_kineto as kineto
import test_stage_links as stages
from harness import problems, query, report, run
from proto_reader import fields_of
from test_incidents import interrupt
from writers import i915, kgsl, proto
from writers.ftrace import line, trace
from writers.gpu import AmdJob, NewJob, OldJob, fence, filler, lost
from writers.gpu_data import submit
from writers.kgsl import Batch

OWN_GPU = 1972
INVALID = "export_gpu_record_invalid"


def slice_at(column):
    return f"(SELECT printf('%s %d %d', name, ts, dur) FROM slice WHERE id = {column})"


def tid(table):
    return f"(SELECT tid FROM thread WHERE utid = {table}.utid)"


def pid(table):
    return f"(SELECT pid FROM process WHERE upid = {table}.upid)"


def job(column):
    return f"(SELECT json_array(context, seqno, queued_ts, submit_ts, ts) FROM gpu_job WHERE id = {column})"


def engine(column):
    return f"(SELECT json_array(ugpu, name, driver, kind) FROM gpu_engine WHERE id = {column})"


LIFE = """ugpu, driver, name, context, seqno, priority, queued_ts, ready_ts, submit_ts, ts, dur, signal_ts, timing,
          status"""
# What each table says, with the ids that depend on the load replaced by what they stand for.
COLUMNS = {
    "gpu": "ugpu, gpu, name, driver, vendor, model, architecture, uuid, pci_bdf, machine_id, "
           "(SELECT group_concat(key || display_value) FROM args WHERE arg_set_id = t.arg_set_id)",
    "gpu_engine": "ugpu, name, driver, kind",
    "gpu_job": f"{LIFE}, retired_together, {engine('t.engine_id')}, {tid('t')}, {pid('t')}, {slice_at('t.slice_id')}, "
               + slice_at("t.launch_slice_id"),
    "gpu_job_run": f"{job('t.job_id')}, {engine('t.engine_id')}, ts, dur",
    "gpu_job_dep": f"{job('t.job_id')}, {job('t.needs_job_id')}",
    "gpu_job_hold": f"{job('t.job_id')}, ts, dur, kind, name",
    "gpu_job_stage": f"{job('t.job_id')}, {slice_at('t.slice_id')}",
    "gpu_wait": f"{job('t.job_id')}, {tid('t')}, ts, dur",
    "gpu_incident": f"ts, ugpu, {engine('t.engine_id')}, {job('t.job_id')}, {pid('t')}, kind, name, "
                    + slice_at("t.slice_id"),
    "gpu_clock_fit": "ugpu, pieces, samples, error_ns, rate_error_ppm",
    "gpu_work_period": "ts, dur, ugpu, uid, active_dur",
    "gpu_context": "context_id, pid, api",
    "vblank": "ts, ugpu, crtc, seq",
    "gpu_slice": "ts, dur, name, context_id, render_target, render_target_name, render_pass, render_pass_name, "
                 f"command_buffer, command_buffer_name, frame_id, submission_id, hw_queue_id, {pid('t')}, "
                 "render_subpasses, render_stage_category",
}
EVERYTHING = " UNION ALL ".join(f"SELECT '{table}', json_array({columns}) FROM {table} t"
                                for table, columns in COLUMNS.items())


def tables(*paths, without=()):
    found = collections.defaultdict(list)
    for table, row in query(paths[0], EVERYTHING, *paths[1:]):
        found[table].append(row)
    return {table: sorted(rows) for table, rows in found.items() if table not in without}


def assert_comes_back(path, exported):
    assert tables(exported) == tables(path)
    in_order = f"SELECT id, engine_id, {LIFE} FROM gpu_job"
    assert query(exported, in_order) == query(path, in_order)
    assert report(exported).get("gpus") == report(path).get("gpus")
    assert INVALID not in problems(exported)


def at(us):
    return f"@{us}us"


def scheduled_jobs():
    """The second needs the first, and the last two never end."""
    a, b, c, d = NewJob(1), NewJob(1, 21, "sdma0", 200), NewJob(2, device="0000:04:00.0"), NewJob(3)
    return trace(filler(1), a.queue(10), b.queue(20), b.needs(21, a), a.run(30),
                 fence(40, "wait_start", 11, 1, tid=300), line(50, "drm_vblank_event", "crtc=0, seq=8"), a.end(100),
                 fence(105, "wait_end", 11, 1, tid=300), b.run(110), b.end(200), c.queue(210), c.run(220), d.queue(230),
                 line(250, "drm_vblank_event", "crtc=0, seq=9"), filler(300))


def lossy_jobs():
    a, b, c = (OldJob(n, address=0x7000 + n) for n in (1, 2, 3))
    return trace(a.whole(10, 20, 30), b.queue(40), b.run(50), lost(), c.whole(70, 80, 90))


def faulting_jobs():
    a = AmdJob(1)
    return trace(a.queue(10), a.run(20), interrupt(25, 0x1b, 0), a.end(30), AmdJob(2).whole(40, 50, 60))


def preempted_batches():
    return kgsl.as_text(Batch(1, 1, priority=12).whole(1000, 9000) + Batch(2, 1, priority=8).whole(2000, 5000)
                        + Batch(3, 1, priority=1).whole(3000, 4000))


def preempted_requests():
    a, b = i915.Request(1, 1), i915.Request(2, 1)
    return i915.as_text(a.add(10, 20), a.enter(30), b.add(40, 50), a.leave(60, completed=0), b.enter(61), b.end(100),
                        a.enter(110), a.end(200), a.wait(35, 210))


def held_batches():
    needed, held = Batch(4, 70), Batch(9, 1)
    return kgsl.as_text(
        needed.whole(1000, 3000) + kgsl_events.timestamp_point(1100, 9, needed) + kgsl_events.fence(1110, 9, "display")
        + kgsl_events.sync_object(1120, 9) + held.queue(1200, 2)
        + kgsl_events.timestamp_point(3060, 9, needed, "_expire") + kgsl_events.fence(4000, 9, "display", "_expire")
        + held.submit(4100))


GAME, VIDEO = stages.GAME, stages.VIDEO
STAGES = (stages.SETUP + submit(9000, 1, GAME, GAME, dur=500) + stages.work(GAME, 1100, 1500, submission=1)
          + stages.work(GAME, 1200, 1300, submission=1) + stages.work(GAME, 1990, 2900)
          + stages.work(VIDEO, 5000, 5100))
GPU_INFO = proto.packet({128: {1: {1: "card", 2: "maker", 3: "model", 4: "arch", 5: bytes(range(16)),
                                   6: [{1: "cores", 2: "8"}, {1: "bus", 2: "x16"}], 7: "0000:03:00.0"}}})
# A graph's kernels share a launch, and two of them are alike in every way.
KERNELS = kineto.profile(kineto.step(5, 200), kineto.call(10, 1), kineto.kernel(20, 5, 1), kineto.kernel(30, 0, 1),
                         kineto.kernel(30, 0, 1), kineto.call(40, 2), kineto.kernel(50, 60, 2, stream=8),
                         kineto.call(60, 3, "cudaDeviceSynchronize", 55), kineto.kernel(150, 10, 99))

# Each with the tables that it is there to fill.
TRACES = {
    "scheduler": (scheduled_jobs(), "gpu_job_dep gpu_wait vblank"),
    "lost events": (lossy_jobs(), "gpu_job"),
    "page fault": (faulting_jobs(), "gpu_incident"),
    "preemption": (preempted_batches(), "gpu_job_run gpu_clock_fit"),
    "holds": (held_batches(), "gpu_job_hold gpu_job_dep"),
    "i915": (preempted_requests(), "gpu_job_run gpu_wait"),
    "stages": (STAGES + GPU_INFO, "gpu_job gpu_slice"),
    "stages in jobs": (STAGES + stages.TWO_JOBS, "gpu_job_stage"),
    "work periods": (android.as_proto(android.PERIODS), "gpu_work_period"),
    "kineto": (KERNELS, "gpu_job gpu_wait"),
}
each_trace = pytest.mark.parametrize("name", TRACES)


@each_trace
def test_the_gpu_tables_and_the_report_come_back_the_same(save, export, name):
    content, filled = TRACES[name]
    path = save(content)
    assert set(filled.split()) <= set(tables(path))
    exported = export(path)
    assert_comes_back(path, exported)
    assert tables(export(exported)) == tables(path)


@each_trace
def test_beside_its_original_or_itself_an_export_gives_everything_once(save, export, name):
    """Slices belong to their files, so both keep theirs."""
    path = save(TRACES[name][0])
    exported = export(path)
    for files in ((path, exported), (exported, path), (exported, export(path))):
        per_file = ["gpu_context", "gpu_slice"]
        assert tables(*files, without=per_file) == tables(path, without=per_file)


@each_trace
def test_two_cuts_give_the_whole_traces_jobs(save, export, name):
    chance = random.Random(name)
    path = save(TRACES[name][0])
    (start, end), = query(path, "SELECT start_ts / 1000, end_ts / 1000 FROM trace_bounds")
    whole = tables(path, without=["gpu_context", "gpu_slice", "gpu_job_dep"])
    for overlap in (False, True):
        early, late = sorted(chance.sample(range(start + 1, end), 2))
        first, second = export(path, "--to", at(late)), export(path, "--from", at(early if overlap else late))
        for files in ((first, second), (second, first), (second, path)):
            assert tables(*files, without=["gpu_context", "gpu_slice", "gpu_job_dep"]) == whole


def test_a_cut_keeps_the_jobs_that_cross_its_edges_and_names_nothing_that_it_lacks(save, export):
    cut = export(save(scheduled_jobs()), "--from", at(103), "--to", at(108))
    assert query(cut, "SELECT context, queued_ts / 1000, ts / 1000, dur / 1000, slice_id FROM gpu_job") == [
        (21, 20, 110, 90, None)]
    assert query(cut, "SELECT job_id, ts / 1000 FROM gpu_job_run") == [(0, 110)]
    assert set(tables(cut)) == {"gpu", "gpu_engine", "gpu_job", "gpu_job_run"}
    assert INVALID not in problems(cut)


def test_a_cut_by_process_keeps_that_processs_jobs_and_stages(save, export):
    path = save(stages.SETUP + stages.jobs((GAME, "gfx", 10, 1000, 3000), (VIDEO, "vcn", 20, 1500, 2000))
                + stages.work(GAME, 1600, 1700) + stages.work(VIDEO, 1800, 1900))
    cut = export(path, "--process", VIDEO)
    assert query(cut, "SELECT pid, seqno FROM gpu_job JOIN process USING (upid)") == [(VIDEO, 2)]
    assert query(cut, stages.LINKS) == [(1800, 2)]
    assert tables(cut, export(path, "--process", GAME)).items() >= tables(path, without=["gpu_engine"]).items()


def test_a_job_that_a_shorter_recording_saw_in_part_is_one_job(save, export):
    a = NewJob(1)
    begun, whole = save(trace(a.queue(10), a.run(20))), save(trace(a.whole(10, 20, 30)))
    for files in ((export(begun), export(whole)), (export(whole), export(begun)), (begun, export(whole))):
        rows = query(files[0], "SELECT j.ts, j.dur, status, r.dur FROM gpu_job j LEFT JOIN gpu_job_run r", files[1])
        assert rows == [(20_000, 10_000, "done", 10_000)]


def test_another_files_stages_are_linked_to_an_exports_jobs(save, export):
    jobs = export(save(stages.SETUP + stages.TWO_JOBS))
    work = save(stages.SETUP + stages.work(GAME, 2100, 2200, gpu=1))
    assert query(jobs, stages.LINKS, work) == [(2100, 2)]
    assert query(jobs, "SELECT count(*) FROM gpu_job", work) == [(2,)]


def test_exported_stages_are_no_second_jobs_beside_the_kernels(save, export):
    assert query(export(save(STAGES)), "SELECT seqno FROM gpu_job", save(stages.TWO_JOBS)) == [(1,), (2,)]


def test_the_streams_of_two_processes_stay_two_engines(save, export):
    files = [export(save(kineto.profile(kineto.call(ts, 1, pid=ts, tid=ts), kineto.kernel(ts + 5, 5, 1))))
             for ts in (10, 20)]
    assert query(files[0], "SELECT count(*), count(DISTINCT engine_id) FROM gpu_job", files[1]) == [(2, 2)]


def test_two_machines_with_the_same_jobs_stay_apart(save, export):
    files = ["--machine", "a", save(scheduled_jobs()), "--machine", "b", save(scheduled_jobs())]
    by_machine = """SELECT g.machine_id, t.machine_id, count(*) FROM gpu_job JOIN gpu g USING (ugpu)
                    JOIN thread t USING (utid) GROUP BY 1, 2"""
    assert query(export(*files), by_machine) == [(0, 0, 4), (1, 1, 4)]


def test_an_offset_moves_every_time_of_an_export(save, export):
    times = "SELECT queued_ts - {0}, submit_ts - {0}, ts - {0}, dur, signal_ts - {0} FROM gpu_job"
    path = save(scheduled_jobs())
    assert query("--offset=1ms", times.format(10**6), export(path)) == query(path, times.format(0))


def test_the_profiled_window_comes_back_and_is_cut(save, export):
    window = "SELECT profiled_start_ts / 1000, profiled_end_ts / 1000 FROM trace_file"
    assert query(export(save(KERNELS)), window) == [(5, 205)]
    assert query(export(save(KERNELS), "--from", at(50), "--to", at(120)), window) == [(50, 120)]


def without_own_fields(path):
    """The tracks that Perfetto sees, which Fenceline then reads as any other program's."""
    packets = [[pair for pair in fields_of(packet) if 1 < pair[0] < 1000]
               for _, packet in fields_of(path.read_bytes())]
    return b"".join(proto.field(1, b"".join(proto.field(*pair) for pair in packet)) for packet in packets)


ARROWS = """SELECT a.name, a.ts / 1000,
                   (SELECT tid FROM thread JOIN thread_track t USING (utid) WHERE t.id = a.track_id), b.ts / 1000
            FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in ORDER BY 2, 4"""


def test_perfetto_gets_each_jobs_life_and_arrows_from_its_thread_and_its_needs(save, export):
    path = save(scheduled_jobs())
    exported = export(path)
    plain = save(without_own_fields(exported))
    assert query(plain, ARROWS) == [("Queue GPU job", 10, 100, 30), ("Queue GPU job", 20, 200, 110),
                                    ("app", 30, None, 110), ("Queue GPU job", 210, 100, 220),
                                    ("Queue GPU job", 230, 100, 230)]
    life = ", ".join(f"extract_arg(arg_set_id, 'debug.job_{key}')"
                     for key in ("queued_ts", "ready_ts", "submit_ts", "signal_ts", "timing", "status", "tid"))
    assert query(plain, f"SELECT {life} FROM slice WHERE ts = 110000") == [
        (20_000, 100_000, 110_000, 200_000, "inferred", "done", 200)]
    assert query(plain, """SELECT t.name, s.name, ts / 1000, extract_arg(arg_set_id, 'debug.job_seqno')
                           FROM slice s JOIN track t ON t.id = track_id WHERE t.name LIKE '%never timed'""") == [
        ("GPU 1 gfx: jobs never timed", "unfinished", 220, 2), ("GPU 0 gfx: jobs never timed", "unfinished", 230, 3)]
    assert query(exported, "SELECT count(*) FROM flow") == [(0,)]
    assert query(exported, "SELECT ts, name FROM slice") == query(path, "SELECT ts, name FROM slice")


def test_a_launch_has_one_arrow_whether_or_not_the_trace_drew_it(save, export):
    drawn = [{"ph": "s", "cat": "ac2g", "name": "ac2g", "id": 1, "pid": 500, "tid": 500, "ts": 10},
             {"ph": "f", "cat": "ac2g", "name": "ac2g", "id": 1, "pid": 0, "tid": 7, "ts": 20, "bp": "e"}]
    path = save(kineto.profile(kineto.call(10, 1), kineto.kernel(20, 5, 1), *drawn, kineto.call(30, 2),
                               kineto.kernel(40, 5, 2)))
    assert query(save(without_own_fields(export(path))), ARROWS) == [
        ("cudaLaunchKernel", 10, 500, 20), ("cudaLaunchKernel", 30, 500, 40)]


TEXTS = [{1: number, 2: text} for number, text in enumerate(["hardware", "gpu", "done", "unknown", "nonsense"])]
ENGINE = {1: 7, 2: 0, 5: 0}
JOB = {1: 1, 2: 7, 10: 2 * 50, 11: 20, 12: 1, 13: 2, 18: 1}


def batch(*records):
    return proto.packet({OWN_GPU: proto.message({1: 1000, 2: TEXTS, 5: ENGINE, 6: JOB})
                         + b"".join(map(proto.message, records))})


def test_records_are_read_by_their_documented_numbers_and_unknown_fields_are_skipped(save):
    path = save(batch({6: JOB | {1: 2, 10: 2 * 80, 5: 2 * 9, 30: 1, 99: "new"}}, {8: {1: 2, 2: 1}}, {77: {1: 1}}))
    assert query(path, "SELECT ts, dur, seqno, timing FROM gpu_job") == [(1050, 20, None, "gpu"), (1080, 20, 9, "gpu")]
    assert query(path, "SELECT * FROM gpu_job_dep") == [(1, 0)]
    assert problems(path) == {}


@pytest.mark.parametrize("record", [
    {6: JOB}, {6: JOB | {1: 2, 2: 8}}, {6: JOB | {1: 2, 11: 2**63 - 1}}, {6: JOB | {1: 2, 11: None}},
    {6: JOB | {1: 2, 12: 3}}, {6: JOB | {1: 2, 13: 4}}, {6: JOB | {1: 2, 12: 2**40}}, {6: b"\x08"},
    {5: ENGINE | {1: 8, 5: 4}}, {7: {1: 5, 2: 7, 3: 0, 4: 1}}, {8: {1: 1, 2: 2**63}}, {10: {1: 1, 2: 0, 3: 1}},
    {11: {1: 2**50, 2: 0, 3: 0, 4: 1}}, {12: {1: 0, 2: 0, 6: 4}}, {13: {1: 0, 2: 2**62, 3: 1}}, {4: {1: 0}},
], ids=str)
def test_a_bad_record_is_counted_and_the_rest_is_kept(save, record):
    path = save(batch(record))
    assert {table: len(rows) for table, rows in tables(path).items()} == dict.fromkeys(
        ["gpu", "gpu_engine", "gpu_job", "gpu_job_run"], 1)
    assert problems(path) == {INVALID: 1}


def test_damaged_records_never_crash_a_report_or_another_export(save, export):
    chance = random.Random(5)
    for name in ("scheduler", "holds", "stages in jobs", "page fault", "kineto"):
        original = save(TRACES[name][0])
        data = export(original).read_bytes()
        start = data.rindex(proto.varint(OWN_GPU << 3 | 2))
        for _ in range(6):
            damaged = bytearray(data[:chance.choice([len(data), chance.randrange(start + 4, len(data))])])
            for _ in range(3):
                damaged[chance.randrange(start, len(damaged))] = chance.choice([0, 1, 2, 127, 255])
            path = save(bytes(damaged))
            run("report", path)
            export(path, original)


@pytest.mark.skipif(not shutil.which("protoc"), reason="no protoc")
def test_the_exports_own_descriptor_decodes_every_record(save, export):
    packets = [dict(fields_of(packet)) for _, packet in fields_of(export(save(held_batches())).read_bytes())]
    sets = [dict(fields_of(packet[72]))[1] for packet in packets if b"GpuBatch" in packet.get(72, b"")]
    text = subprocess.run(["protoc", f"--descriptor_set_in={save(sets[0])}", "--decode=fenceline.GpuBatch"],
                          input=b"".join(packet.get(OWN_GPU, b"") for packet in packets), capture_output=True,
                          check=True).stdout.decode()
    assert "seqno: 70" in text and "needs_job: 0" in text and '"sync object"' in text
    assert not [row for row in text.splitlines() if row.strip()[0].isdigit()]


@pytest.mark.parametrize("scenario", ["kgsl", "kgsl-same-ts", "kgsl-wrap", "msm", "i915", "i915-guc", "amdgpu", "sched",
                                      "sched-6.17", "sched-two-gpus"])
def test_simulated_drivers_come_back(shared, tmp_path, export, scenario):
    path = tmp_path / "simulated"
    simulator = [sys.executable, "-B", shared / "tools/gpusim.py"]
    subprocess.run([*simulator, "write", scenario, "ftrace", path, "--jobs", "600"], check=True)
    assert_comes_back(path, export(path))


@pytest.mark.parametrize("pattern", ["cases/drivers/*.txt", "cases/drivers/*.pftrace"])
def test_the_driver_cases_come_back(shared, export, pattern):
    paths = sorted(shared.glob(pattern))
    assert paths
    for path in paths:
        assert_comes_back(path, export(path))
