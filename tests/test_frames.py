"""`frame` and `frame_job`, source by source. Times are in microseconds, except in protobuf."""

import random
from itertools import pairwise

import pytest
from harness import query, run
from test_export_sqlite import dangling_ids, rows
from test_kineto import call, event, kernel, profile
from test_system_data import ACTUAL_DISPLAY, ACTUAL_SURFACE, EXPECTED_DISPLAY, EXPECTED_SURFACE, frame
from writers import kgsl, proto
from writers.ftrace import line, marker, trace
from writers.gpu import INTERRUPT, NewJob, filler, lost

SPANS = "SELECT ts / 1000, dur / 1000 FROM frame"
SERIES = "SELECT source, name, count(*) FROM frame GROUP BY upid, 1, 2 ORDER BY 1, 2"
JOBS = "SELECT f.ts / 1000, seqno FROM frame_job JOIN frame f ON f.id = frame_id JOIN gpu_job j ON j.id = job_id"
ON_TIME, LATE, DROPPED = 1, 2, 4
NO_JANK, DISPLAY_HAL, APP_LATE, STUFFING = 1, 8, 64, 128


def in_order(*texts):
    lines = [text + "\n" for text in "".join(texts).splitlines()]
    return trace(*sorted(lines, key=lambda text: float(text.split(": ")[0].split()[-1])))


def span(begin, end, name, tid=100, pid=100, comm="app"):
    who = {"tid": tid, "tgid": pid, "comm": comm}
    return marker(begin, f"B|{pid}|{name}", **who) + marker(end, f"E|{pid}", **who)


def presents(*ends, name="vkQueuePresentKHR", **who):
    return "".join(span(end - 2, end, name, **who) for end in ends)


def job(seqno, queued, tid=100, pid=100):
    work = NewJob(seqno, tid=tid)
    return work.queue(queued, tgid=pid) + work.run(queued + 1) + work.end(queued + 2)


def app_frame(token, expected, actual, present=ON_TIME, on_time=0, jank=NO_JANK):
    fields = {2: token, 3: 900 + token, 4: 700, 5: "game"}
    return ((frame(*expected, EXPECTED_SURFACE, 2 * token, fields) if expected else b"")
            + frame(*actual, ACTUAL_SURFACE, 2 * token + 1, fields | {6: present, 7: on_time, 9: jank}))


def vblank(us, seq, crtc=0):
    return line(us, "drm_vblank_event", f"crtc={crtc}, seq={seq}, time=1, high-prec=true", **INTERRUPT)


def delivered(us, seq, crtc=0, file="00000000306ec1f6", name="delivered"):
    return line(us, f"drm_vblank_event_{name}", f"file={file}, crtc={crtc}, seq={seq}", **INTERRUPT)


def refreshes(seqs, crtc=0):
    return "".join(vblank(16000 * seq, seq, crtc) for seq in seqs)


@pytest.mark.parametrize("actual, verdict, missed, stuffed", [
    ((100, 116), {"on_time": 1}, 0, 0),
    ((100, 117), {"jank": APP_LATE}, 1, 0),
    ((115, 118), {"jank": APP_LATE}, 1, 0),
    ((90, 115), {"on_time": 1}, 0, 0),
    ((100, 120), {"jank": STUFFING, "on_time": 1, "present": LATE}, 0, 1),
    ((100, 140), {"jank": STUFFING | APP_LATE, "present": LATE}, 1, 1),
    ((100, 105), {"present": DROPPED, "on_time": 1}, 1, 0),
    ((100, None), {}, None, 0)], ids="exact late short-but-late long-but-early stuffed both dropped cut-off".split())
def test_an_apps_frame_is_judged_by_its_own_deadline(save, actual, verdict, missed, stuffed):
    path = save(app_frame(7, (100, 116), actual, **verdict))
    assert query(path, "SELECT name, ts, dur, expected_ts, deadline_ts, missed, is_stuffed, is_display FROM frame") == [
        ("game", actual[0], actual[1] - actual[0] if actual[1] else -1, 100, 116, missed, stuffed, 0)]


def test_a_frame_without_an_expectation_has_no_verdict(save):
    assert query(save(app_frame(7, None, (100, 500), jank=APP_LATE)), "SELECT missed, jank_type FROM frame") == [
        (None, "App Deadline Missed")]


def test_a_display_frame_is_missed_only_if_it_was_presented_late(save):
    path = save(b"".join(
        frame(100 * n, 100 * n + 10, EXPECTED_DISPLAY, 2 * n, {2: n, 3: 500})
        + frame(100 * n, 100 * n + 15, ACTUAL_DISPLAY, 2 * n + 1, {2: n, 3: 500, 4: present, 5: on_time})
        for n, present, on_time in [(1, ON_TIME, 1), (2, LATE, 1), (3, LATE, 0), (4, ON_TIME, 0)]))
    assert query(path, "SELECT name, is_display, missed FROM frame") == [("display", 1, m) for m in (0, 1, 1, 0)]


def timeline_with_threads():
    marks = [(101, "B|700|Choreographer#doFrame 7", 700), (104, "B|700|DrawFrames 7", 701), (105, "E|700", 700),
             (106, "B|700|eglSwapBuffers", 701), (107, "E|700", 701), (109, "E|700", 701)]
    return (b"".join(app_frame(7 + n, (100 + 20 * n, 116 + 20 * n), (101 + 20 * n, 114 + 25 * n)) for n in range(2))
            + proto.bundle(0, [proto.marker(ts + 20 * n, text.replace(" 7", f" {7 + n}"), tid)
                               for n in range(2) for ts, text, tid in marks]))


def test_the_timeline_takes_its_threads_from_slices_and_hides_their_frames(save):
    assert query(save(timeline_with_threads()), """SELECT source, ui.tid, render.tid FROM frame f
        JOIN thread ui ON ui.id = f.utid LEFT JOIN thread render ON render.id = render_utid""") == [
        ("frame timeline", 700, 701)] * 2


def test_do_frame_lasts_to_the_end_of_its_draw_frame_and_has_the_jobs_of_that(save):
    path = save(in_order(span(100, 150, "Choreographer#doFrame 1"), span(140, 230, "DrawFrame", tid=101),
                         span(200, 250, "Choreographer#doFrame 2"), span(240, 280, "DrawFrame", tid=101),
                         span(300, 310, "Choreographer#doFrame 3"), span(320, 330, "DrawFrame", tid=101),
                         job(1, 220, tid=101), job(2, 260, tid=101)))
    assert query(path, SPANS) == [(100, 130), (200, 80), (300, 10)]
    assert query(path, JOBS) == [(100, 1), (200, 2)]


@pytest.mark.parametrize("name", ["vkQueuePresentKHR", "eglSwapBuffers", "eglSwapBuffersWithDamageKHR",
                                  "glXSwapBuffers", "queueBuffer"])
def test_a_frame_lasts_from_one_present_to_the_next_and_has_its_processs_jobs(save, name):
    path = save(in_order(presents(100, 200, 350, name=name), job(1, 50), job(2, 150, tid=101), job(3, 250),
                         job(4, 260, tid=300, pid=300), job(5, 400)))
    assert query(path, "SELECT source, name, ts / 1000, dur / 1000, missed FROM frame") == [
        ("present", name, 100, 100, None), ("present", name, 200, 150, None)]
    assert query(path, JOBS) == [(100, 2), (200, 3)]


def test_calls_inside_a_present_and_surfaceflingers_copy_are_no_frames(save):
    path = save(in_order(*(span(us, us + 20, "eglSwapBuffers") + span(us + 1, us + 19, "eglSwapBuffersWithDamageKHR")
                           + span(us + 2, us + 18, "queueBuffer")
                           + span(us + 4, us + 9, "queueBuffer", 51, 50, "Binder_1") for us in (100, 200, 300))))
    assert query(path, SERIES) == [("present", "eglSwapBuffers", 2)]


def test_two_threads_that_present_are_two_series_with_their_own_jobs(save):
    path = save(in_order(presents(100, 200), presents(150, 250, tid=101), job(1, 170), job(2, 180, tid=101)))
    assert query(path, SERIES) == [("present", "vkQueuePresentKHR", 1),
                                   ("present", "vkQueuePresentKHR (thread 101)", 1)]
    assert query(path, JOBS) == [(100, 1), (150, 2)]


def test_a_few_frames_of_user_interface_do_not_hide_a_games(save):
    path = save(in_order(span(250, 260, "Choreographer#doFrame"), presents(*range(100, 700, 100), tid=102)))
    assert query(path, SERIES) == [("choreographer", "Choreographer#doFrame", 1), ("present", "vkQueuePresentKHR", 5)]


def test_no_frame_reaches_across_lost_events_or_a_gap_between_files(save):
    first = save(trace(presents(100, 200), lost(), filler(250), presents(300, 400)))
    assert query(first, SPANS, save(trace(presents(900, 1000)))) == [(100, 100), (300, 100), (900, 100)]


def test_gpuvis_markers_become_slices(save):
    texts = [(10, "draw (begin_ctx=1)"), (11, "other (begin_ctx=1)", 101), (15, "(begin_ctx=2)"),
             (20, "late name (end_ctx=2)"), (30, " (end_ctx=1)"), (50, "block (lduration=-5000)"),
             (60, "ahead (duration=0.004)"), (80, "moved duration=0.001 offset=-10000"), (90, "load (begin_gctx=9)"),
             (95, "(end_gctx=9)", 101), (96, "total_duration=5"), (97, "huge duration=99999999999999999999")]
    path = save(trace(*(marker(us, text, tid=(*tid, 100)[0]) for us, text, *tid in texts)))
    assert query(path, """SELECT s.name, ts / 1000, dur / 1000, depth, tid FROM slice s
                          JOIN thread_track t ON t.id = track_id JOIN thread USING (utid) ORDER BY ts""") == [
        ("draw", 10, 20, 0, 100), ("late name", 15, 5, 1, 100), ("block", 45, 5, 0, 100), ("ahead", 60, 4, 0, 100),
        ("moved", 70, 1, 0, 100), ("load", 90, 5, 0, 100)]


@pytest.mark.parametrize("text, source, name", [
    ("[Compositor] NewFrame idx={}", "gpuvis", "[Compositor] NewFrame"), ("frame {}", "gpuvis", "frame"),
    ("Frame (duration=0)", "gpuvis", "Frame"), ("glXSwapBuffers", "present", "glXSwapBuffers"),
    ("mesa:wsi_common_queue_present (lduration=-2000)", "present", "wsi_common_queue_present"),
    ("I|100|frame {}", "frame slice", "frame")])
def test_well_known_markers_need_no_option(save, text, source, name):
    path = save(trace(*(marker(us, text.format(us)) for us in (100, 200, 350))))
    assert query(path, "SELECT source, name, ts / 1000, dur / 1000 FROM frame") == [
        (source, name, 100, 100), (source, name, 200, 150)]


def test_a_profiler_step_lasts_until_the_work_that_it_launched_ends(save):
    path = save(profile(event("user_annotation", "ProfilerStep#1", 100, 50), call(110, 1), kernel(140, 40, 1),
                        event("user_annotation", "ProfilerStep#2", 150, 60), call(160, 2, tid=501), kernel(180, 5, 2),
                        event("gpu_user_annotation", "ProfilerStep#1", 140, 40, 0, 7), kernel(120, 5, 99)))
    assert query(path, SPANS) == [(100, 80), (150, 60)]
    assert query(path, "SELECT frame_id, ts / 1000 FROM frame_job JOIN gpu_job ON id = job_id") == [(0, 140), (1, 180)]


@pytest.mark.parametrize("write", [kgsl.as_text, kgsl.as_dat, kgsl.as_proto])
def test_kgsls_flag_ends_a_frame(save, write):
    flags = [kgsl.EOF, 0, kgsl.EOF, kgsl.EOF, 0]
    path = save(write([item for n, flag in enumerate(flags, 1)
                       for item in kgsl.Batch(3, n, flags=flag).whole(1000 * n, 1000 * n + 300)]))
    assert query(path, SPANS) == [(800, 2000), (2800, 1000)]
    assert query(path, JOBS) == [(800, 2), (800, 3), (2800, 4)]


def test_a_flip_is_missed_only_where_the_vblanks_that_it_passed_were_logged(save):
    flips = "".join(delivered(16000 * seq - 1, seq) for seq in (1, 2, 5, 9, 10))
    other = "".join(delivered(16000 * seq + 5, seq, crtc=1) for seq in (3, 4))
    path = save(in_order(refreshes([1, 2, 3, 4, 5, 6, 9, 10]), refreshes([3, 4, 7, 8], crtc=1), flips, other))
    assert query(path, "SELECT name, dur / 16000000, deadline_ts / 1000, missed, is_display FROM frame") == [
        ("crtc 0", 1, 32000, 0, 1), ("crtc 0", 3, 48000, 1, 1), ("crtc 1", 1, 64005, 0, 1),
        ("crtc 0", 4, None, None, 1), ("crtc 0", 1, 160000, 0, 1)]


def test_vblanks_and_waits_for_them_are_no_frames(save):
    waits = "".join(delivered(16000 * seq - 500, seq, name="queued") + delivered(16000 * seq, seq) for seq in (1, 2, 3))
    overdue = "".join(delivered(16000 * seq + 5, 1, name="queued") + delivered(16000 * seq + 6, seq) for seq in (4, 5))
    assert query(save(in_order(refreshes(range(1, 6)), waits, overdue)), SPANS) == []


def test_a_device_that_counts_no_vblanks_has_frames_without_deadlines_and_its_console_has_none(save):
    path = save(in_order(*(delivered(us, 0) + delivered(us + 9, 0, file="0" * 16) for us in (100, 200, 350))))
    assert query(path, "SELECT name, dur / 1000, missed FROM frame") == [("crtc 0", 100, None), ("crtc 0", 150, None)]


@pytest.mark.parametrize("name, text, early", [("i915_flip_complete", "plane=1, obj=ffff8800", 0),
                                               ("intel_pipe_update_end", "pipe B, frame=1, scanline=9", 3000)])
def test_intels_flips_count_at_their_vblanks(save, name, text, early):
    path = save(in_order(refreshes(range(1, 6), crtc=1), *(line(16000 * seq - early, name, text) for seq in (1, 2, 4))))
    assert query(path, "SELECT name, ts / 1000, dur / 1000, missed FROM frame") == [
        ("crtc 1", 16000, 16000, 0), ("crtc 1", 32000, 32000, 1)]


@pytest.mark.parametrize("write", [
    lambda us: marker(us, f"I|100|tick #{us}"), lambda us: marker(us, f"tick: {us}"), lambda us: marker(us, "tick"),
    lambda us: marker(us, f"tick idx={us}"), lambda us: marker(us, f"tick: 1.5({us})"),
    lambda us: line(us, "tick", "a=1")])
def test_the_users_marker_begins_frames_and_replaces_the_processs_others(save, write):
    path = save(in_order(*map(write, (100, 200, 350)), marker(120, "ticket 3"), marker(130, "I|100|tick tock"),
                         presents(*range(90, 400, 20))))
    assert query(path, "SELECT source, name, ts / 1000, dur / 1000 FROM frame", "--frame-marker", "tick") == [
        ("marker", "tick", 100, 100), ("marker", "tick", 200, 150)]


def test_the_last_slice_of_a_marker_is_a_frame_without_an_end(save):
    path = save(in_order(span(100, 130, "draw1"), span(200, 240, "draw2"), job(1, 150), job(2, 210)))
    assert query(path, "SELECT ts, dur FROM frame", "--frame-marker", "draw") == [(100_000, 100_000), (200_000, -1)]
    assert query(path, JOBS, "--frame-marker", "draw") == [(100, 1), (200, 2)]


def test_vblanks_as_the_marker_are_a_series_for_each_crtc(save):
    path = save(in_order(refreshes([1, 2, 3]), refreshes([2, 3], crtc=1)))
    assert query(path, SERIES, "--frame-marker", "drm_vblank_event") == [
        ("marker", "drm_vblank_event crtc 0", 2), ("marker", "drm_vblank_event crtc 1", 1)]


def test_a_marker_that_matches_nothing_is_warned_of(save):
    path = save(trace(presents(100, 200)))
    assert "'tock' gave no frames" in run("query", path, "-Q", "SELECT 1", "--frame-marker", "tock").stderr
    assert run("query", path, "-Q", "SELECT 1", "--frame-marker", "vkQueuePresentKHR").stderr == ""
    assert "needs a name" in run("query", path, "--frame-marker", "", status=2).stderr


@pytest.mark.parametrize("seed", range(8))
def test_frames_tile_each_processs_presents_and_hold_the_jobs_queued_in_them(save, seed):
    rng = random.Random(seed)
    times = rng.sample(range(10, 20000, 10), 150)
    ends = {pid: sorted(times[20 * n:20 * n + 20]) for n, pid in enumerate((100, 200, 300))}
    jobs = [(seqno, us, rng.choice((100, 200, 300, 400))) for seqno, us in enumerate(sorted(times[60:]), 1)]
    path = save(in_order(*(presents(*ends[pid], tid=pid, pid=pid) for pid in ends),
                         *(job(seqno, us, pid + rng.randrange(2), pid) for seqno, us, pid in jobs)))
    frames = sorted((begin, end, pid) for pid in ends for begin, end in pairwise(ends[pid]))
    assert query(path, JOBS) == [(begin, seqno) for begin, end, pid in frames
                                 for seqno, us, owner in jobs if owner == pid and begin < us <= end]
    assert query(path, """SELECT ts / 1000, (ts + dur) / 1000, pid FROM frame f JOIN process USING (upid)
                          ORDER BY f.id""") == frames


def mixed():
    return in_order(presents(100, 200, 300, 400), job(1, 150), job(2, 250), job(3, 350), refreshes([1, 2, 3, 4]),
                    presents(120, 220, tid=200, pid=200), *(delivered(16000 * seq, seq) for seq in (1, 2, 4)),
                    *(marker(us, f"frame {us}", tid=300, tgid=300) for us in (130, 230)),
                    *(marker(us, "Frame (duration=0.01)", tid=400, tgid=400) for us in (140, 240)))


@pytest.mark.parametrize("make, count", [(mixed, 9), (timeline_with_threads, 2)])
def test_the_perfetto_export_gives_the_same_frames_back(save, tmp_path, make, count):
    path, copy = save(make()), tmp_path / "copy.pftrace"
    run("export", path, "-o", copy)
    sql = """SELECT source, name, ts, dur, expected_ts, deadline_ts, missed, jank_type, render_utid IS NULL,
             (SELECT count(*) FROM frame_job WHERE frame_id = id) FROM frame"""
    assert len(query(path, sql)) == count
    assert query(copy, sql) == query(path, sql)


def test_each_machines_flips_are_judged_by_its_own_vblanks_in_the_export_too(save, tmp_path):
    flips, copy = delivered(16000, 1) + delivered(48000, 3), tmp_path / "copy.pftrace"
    run("export", "--machine", "a", save(in_order(flips)), "--machine", "b", "--offset", "0",
        save(in_order(flips, refreshes([1, 2, 3]))), "-o", copy)
    assert query(copy, "SELECT m.name, missed FROM frame JOIN machine m ON m.id = machine_id ORDER BY 1") == [
        ("a", None), ("b", 1)]


def test_a_cut_database_keeps_the_frames_in_its_range_and_no_dangling_id(save, tmp_path):
    out = tmp_path / "cut.sqlite"
    run("export", save(mixed()), "-o", out, "--process", "100", "--from", "110us", "--to", "170us")
    assert rows(out, JOBS) == [(200, 2)]
    assert rows(out, "SELECT ts / 1000, slice_id FROM frame") == [(200, None)]
    assert dangling_ids(out) == []


def test_a_plain_marker_counts_after_any_number_of_atraces(save):
    slices = [span(10 * n, 10 * n + 5, "work") for n in range(1, 50)]
    path = save(trace(*slices, *(marker(us, "eglSwapBuffers", tgid=100) for us in (1000, 1400))))
    assert query(path, SPANS) == [(1000, 400)]
