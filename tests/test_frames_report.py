"""What bounds frames, and the report on them, in planted traces. Times are microseconds."""

import json
import random

import pytest
from harness import query, report, run
from test_report import BASE, GAME, IDLE, SHELL, at, by, gpu_clock, job, recording, runs
from test_report_text import assert_fits_a_screen
from writers import proto
from writers.ftrace import line, marker

PERIOD = 16_000


def mark(us, text, thread=GAME):
    return [(us, marker(BASE + us, text, **by(thread)))]


def present(us):
    return mark(us, "B|100|eglSwapBuffers") + mark(us, "E|100")


def game(frames, more=(), sched=True):
    """Each frame is (period, CPU time, GPU time): the thread runs, submits, and sleeps until the next."""
    events, now = list(more), 1000
    for number, (period, cpu, gpu) in enumerate(frames, 1):
        events += (runs(now, IDLE, GAME) if sched else []) + present(now)
        if gpu:
            events += job(number, now + cpu - 10, now + cpu - 5, now + cpu - 5 + gpu)
        events += runs(now + cpu, GAME, IDLE) if sched else []
        now += period
    events += (runs(now, IDLE, GAME) if sched else []) + present(now)
    return recording(events, end=now + 50_000)


def only_series(path, *arguments):
    (series,) = report(path, *arguments)["frame_series"]
    return series


@pytest.mark.parametrize("cpu, gpu, sched, bound", [
    (15_000, 2_000, True, "cpu"), (1_000, 14_500, True, "gpu"), (3_000, 4_000, True, "neither"),
    (5_000, 10_000, True, "gpu"), (10_000, 5_000, True, "cpu"),
    (15_000, 0, True, "cpu"), (3_000, 0, True, "unknown"), (1_000, 14_500, False, "gpu"),
    (3_000, 4_000, False, "unknown")])
def test_a_frame_is_bound_by_what_fills_it_and_unknown_without_evidence(save, cpu, gpu, sched, bound):
    series = only_series(save(game([(PERIOD, cpu, gpu)] * 10, sched=sched)))
    assert series["bound"] == {"cpu": 0, "gpu": 0, "neither": 0, "unknown": 0, bound: 10}
    assert series["gpu_ns"]["p50"] == (gpu * 1000 or None)
    assert series["gpu_evidence"] == ("jobs" if gpu else None)
    assert series["gpu_cleared"] == (10 if gpu and bound != "gpu" else 0)


def test_the_wait_for_a_cpu_after_a_wake_up_is_no_sleep(save):
    wakes = [(us, line(BASE + us, "sched_waking", "comm=game pid=100 prio=120 target_cpu=000", **by(SHELL)))
             for us in range(5_000, 10 * PERIOD, PERIOD)]
    assert only_series(save(game([(PERIOD, 3_000, 500)] * 10, wakes)))["bound"]["cpu"] == 10


def test_rate_percentiles_and_lows_come_from_the_frames_times(save):
    path = save(game([(10_000, 1_000, 500)] * 198 + [(40_000, 1_000, 500), (60_000, 1_000, 500)]))
    series = only_series(path)
    assert (series["frames"], series["missed"]) == (200, None)
    assert series["fps"] == pytest.approx(200 / 2.08) and series["low_fps"] == pytest.approx(20)
    assert [series["time_ns"][key] for key in ("p50", "p99", "max")] == [10_000_000, 10_000_000, 60_000_000]
    assert_fits_a_screen(run("report", path).stdout)


def test_the_range_and_the_process_choose_the_frames(save):
    path = save(game([(PERIOD, 3_000, 4_000)] * 10, mark(500, "hello", SHELL)))
    assert only_series(path, "--from", "30ms", "--to", "100ms")["frames"] == 5  # those at 33, 49, 65, 81 and 97 ms
    assert only_series(path, "--process", "game")["frames"] == 10
    assert report(path, "--process", "shell")["frame_series"] == []


def test_gpu_time_is_given_for_each_frequency(save):
    clocks = gpu_clock(0, 800) + gpu_clock(1000 + 4 * PERIOD, 400)
    path = save(game([(PERIOD, 1_000, 3_000)] * 4 + [(PERIOD, 1_000, 6_000)] * 6, clocks))
    assert only_series(path)["gpu_by_frequency"] == [
        {"khz": 400_000, "frames": 6, "gpu_ns": 6_000_000}, {"khz": 800_000, "frames": 4, "gpu_ns": 3_000_000}]
    assert "6.00 ms at 400 MHz (6 frames), 2.0 times the 3.00 ms at 800" in " ".join(run("report", path).stdout.split())


def test_completion_waits_stand_for_the_gpu_where_there_are_no_jobs(save):
    waits = [event for n in range(10) for event in
             mark(2_000 + n * PERIOD, f"B|100|waiting for GPU completion {n}", ("GPU completion", 101)) +
             mark(16_500 + n * PERIOD, "E|100", ("GPU completion", 101))]
    series = only_series(save(game([(PERIOD, 1_000, 0)] * 10, waits)))
    assert (series["gpu_evidence"], series["bound"]["gpu"], series["gpu_ns"]["p50"]) == (
        "completion_waits", 10, 14_500_000)


def test_markers_that_recur_are_masked_and_the_alarming_come_first(save):
    logs = [event for n in range(10) for event in
            mark(2_000 + n * PERIOD, f"at 0x{n * 171:x} took {n - 3}.5 ms, dismissed") +
            mark(2_100 + n * PERIOD, "client timed out") + mark(2_200 + n * PERIOD, "not ours", SHELL) +
            (mark(2_300 + n * PERIOD, "failed now and then") if n % 2 else [])]
    markers = only_series(save(game([(PERIOD, 3_000, 0)] * 10, logs)))["markers"]
    assert [(m["text"], m["found_in"], m["is_alarming"]) for m in markers if m["text"] != "eglSwapBuffers"] == [
        ("client timed out", 10, True), ("at # took # ms, dismissed", 10, False)]


def vblank(us, crtc, seq):
    return at(us, "drm_vblank_event", f"crtc={crtc}, seq={seq}")


def test_each_crtc_gives_its_own_phase_and_unlogged_intervals_are_unknown(save):
    events = [event for n in range(21) if n not in (8, 9) for event in vblank(1_000 + n * 10_000, 1, n)]
    events += [event for n in range(13) for event in vblank(1_000 + n * 16_300, 0, n)]
    for n in range(20):
        events += job(n + 1, 9_000 + n * 10_000, 9_100 + n * 10_000, 13_100 + n * 10_000)
    path = save(recording(events, end=220_000))
    result = report(path)
    other, own = result["vblank_phases"]
    assert (own["crtc"], own["intervals"], own["unknown_intervals"], result["frame_series"]) == (1, 17, 3, [])
    (phase,) = own["processes"]
    assert [phase[key] for key in ("pid", "intervals", "is_locked", "lead_ns", "wait_ns", "gpu_ns")] == [
        100, 17, True, 2_000_000, 100_000, 4_000_000]
    assert [phase["is_locked"] for phase in other["processes"]] == [False]
    assert "game submits 2.00 ms before each vblank and runs for 4.00 ms" in run("report", path).stdout


def test_submissions_on_both_sides_of_the_vblank_are_in_step(save):
    events = [event for n in range(22) for event in vblank(1_000 + n * 10_000, 0, n)]
    for n in range(20):
        queued = 11_000 + n * 10_000 + (-100 if n < 10 else 100)
        events += job(n + 1, queued, queued + 10, queued + 2_000)
    (phase,) = report(save(recording(events, end=230_000)))["vblank_phases"][0]["processes"]
    assert (phase["is_locked"], phase["spread_ns"]) == (True, 200_000)


def test_a_crtc_with_page_flips_has_misses_instead_of_a_phase(save):
    events = [event for n in range(21) for crtc in (0, 1) for event in vblank(1_000 + n * 10_000, crtc, n)]
    for n in range(20):
        events += job(n + 1, 9_000 + n * 10_000, 9_100 + n * 10_000, 13_100 + n * 10_000)
        events += at(1_001 + n * 10_000, "drm_vblank_event_delivered", f"file=00000000306ec1f6, crtc=0, seq={n}") * (
            n != 7)
    result = report(save(recording(events, end=220_000)))
    assert [crtc["crtc"] for crtc in result["vblank_phases"]] == [1]
    assert [(series["name"], series["missed"]) for series in result["frame_series"]] == [("crtc 0", 1)]


def test_a_full_frame_that_makes_every_vblank_is_paced_by_it(save):
    vblanks = [event for n in range(11) for event in vblank(1_500 + n * PERIOD, 0, n)]
    assert only_series(save(game([(PERIOD, 10_000, 5_000)] * 10, vblanks)))["bound"]["neither"] == 10


def explained(path, *arguments):
    return json.loads(run("why", path, "--format", "json", *arguments).stdout)["subjects"]


def causes_in_us(subject):
    return [(cause["cause"], cause["ns"] / 1000) for cause in subject["causes"]]


@pytest.mark.parametrize("cpu, gpu, cause, us", [
    (38_000, 1_000, "thread_running", 38_000), (1_000, 38_000, "gpu_running", 38_000),
    (1_000, 1_000, "thread_blocked", 38_000)])
def test_the_slowest_frame_is_explained_by_what_was_planted_in_it(save, cpu, gpu, cause, us):
    usual = [(PERIOD, 3_000, 4_000)] * 3
    (subject,) = explained(save(game(usual + [(40_000, cpu, gpu)] + usual)), "--worst", 1)
    assert (subject["id"], subject["latency_ns"]) == (3, 40_000_000)
    assert causes_in_us(subject)[0] == (cause, pytest.approx(us, rel=0.01))


def test_a_series_too_short_for_a_median_ranks_last(save):
    rare = [event for us in (500, 2_000, 90_000) for event in
            mark(us, "B|200|eglSwapBuffers", SHELL) + mark(us, "E|200", SHELL)]
    subjects = explained(save(game([(PERIOD, 3_000, 0)] * 5, rare)), "--worst", 7)
    assert [subject["pid"] for subject in subjects] == [100] * 5 + [200] * 2


def android(frames, events=()):
    """Each frame is (expected start, deadline, start, end, jank type), of process 100."""
    def span(kind, cookie, start, end, fields):
        return (proto.packet({76: {kind: {1: cookie, 4: 100, 5: "layer", **fields}}}, start * 1000) +
                proto.packet({76: {5: {1: cookie}}}, end * 1000))

    data = proto.process_tree(0, [(100, 1, ["game"])], [(101, 100, "RenderThread"), (102, 100, "GPU completion")])
    for token, (expected, deadline, start, end, jank) in enumerate(frames, 1):
        data += span(3, 2 * token, expected, deadline, {2: token, 3: token})
        data += span(4, 2 * token + 1, start, end, {2: token, 3: token, 6: 1, 7: int(end <= deadline), 9: jank})
    return data + (proto.bundle(0, events) if events else b"")


NO_JANK, DEADLINE_MISSED, STUFFED = 1, 64, 128


def test_frames_rank_by_overrun_however_short_and_stuffed_ones_are_kept_apart(save):
    path = save(android([(10_000, 20_000, 19_000, 25_000, DEADLINE_MISSED),
                         (30_000, 50_000, 30_000, 51_000, DEADLINE_MISSED),
                         (60_000, 95_000, 60_000, 94_000, STUFFED), (100_000, 110_000, 100_000, 102_000, NO_JANK)]))
    series = only_series(path)
    assert (series["frames"], series["missed"], series["stuffed"], series["missed_bound"]["unknown"]) == (4, 2, 1, 2)
    subjects = explained(path, "--worst", 9)
    assert [(subject["id"], subject["overrun_ns"]) for subject in subjects[:2]] == [(0, 5_000_000), (1, 1_000_000)]
    assert [subject["id"] for subject in subjects[2:]] == [3]
    assert causes_in_us(subjects[0]) == [("late_start", 9_000), ("unknown", 6_000)]
    assert "GPU" in subjects[0]["parts"][-1]["detail"]


def test_a_frame_goes_from_a_late_start_through_both_threads_to_the_completion_wait(save):
    main, render, idle = ("game", 100), ("RenderThread", 101), ("swapper", 0)

    def sliced(name, start, end, tid):
        return [(start, proto.marker(start * 1000, f"B|100|{name}", tid)),
                (end, proto.marker(end * 1000, "E|100", tid))]

    switches = [(us, proto.switch(us * 1000, before, after)) for us, before, after in
                [(5_000, idle, main), (18_100, main, render), (21_100, render, idle), (40_000, idle, main)]]
    events = (sliced("inflate", 6_000, 15_900, 100) + sliced("Choreographer#doFrame 1", 16_000, 18_100, 100) +
              sliced("DrawFrames 1", 18_100, 21_100, 101) + sliced("waiting for GPU completion 7", 21_100, 30_000, 102))
    ordered = [event for _, event in sorted(switches + events, key=lambda pair: pair[0])]
    (subject,) = explained(save(android([(10_000, 26_000, 16_000, 30_000, DEADLINE_MISSED)], ordered)), "--frame", 0)
    assert dict(causes_in_us(subject)) == {"late_start": 6_000, "thread_running": 5_100, "gpu_running": 8_900}
    late = next(cause for cause in subject["causes"] if cause["cause"] == "late_start")["within"][0]
    assert (late["cause"], late["blame"][0]["slice"]) == ("thread_running", "inflate")
    assert [part["tid"] for part in subject["parts"] if part["depth"] == 0][-2:] == [101, None]
    assert subject["remarks"] == []


def test_without_slices_the_main_thread_and_the_render_thread_are_assumed(save):
    main, render, idle = ("game", 100), ("RenderThread", 101), ("swapper", 0)
    switches = [proto.switch(us * 1000, before, after) for us, before, after in
                [(5_000, idle, main), (18_000, main, render), (28_000, render, idle), (40_000, idle, main)]]
    path = save(android([(10_000, 26_000, 10_000, 30_000, DEADLINE_MISSED)], switches))
    (subject,) = explained(path)
    assert [(part["cause"], part["tid"], part["dur"] / 1000) for part in subject["parts"]] == [
        ("thread_running", 100, 8_000), ("thread_running", 101, 10_000), ("thread_blocked", 100, 2_000)]
    assert [remark["kind"] for remark in subject["remarks"]] == ["threads_assumed"]
    assert only_series(path)["missed_bound"]["cpu"] == 1


def test_a_late_start_names_the_frame_that_was_still_being_made(save):
    path = save(android([(10_000, 26_000, 10_000, 50_000, DEADLINE_MISSED),
                         (26_000, 42_000, 51_000, 55_000, DEADLINE_MISSED | STUFFED)]))
    text = " ".join(explained(path, "--frame", 1)[0]["sentences"])
    assert "Frame 0 was still being made for 24.0 ms" in text and "late in its own right" in text


@pytest.mark.parametrize("seed", range(6))
def test_a_frames_parts_add_up_and_its_series_bounds_do(save, seed):
    chance = random.Random(seed)
    periods = [chance.randrange(2_000, 30_000) for _ in range(12)]
    frames = [(period, chance.randrange(100, period), chance.choice([0, chance.randrange(40_000)]))
              for period in periods]
    path = save(game(frames, sched=seed % 3 > 0))
    assert sum(only_series(path)["bound"].values()) == 12
    subjects = explained(path, "--worst", 12)
    assert sorted((s["start_ts"], s["latency_ns"]) for s in subjects) == query(path, "SELECT ts, dur FROM frame")
    for subject in subjects:
        own = [part for part in subject["parts"] if part["depth"] == 0]
        assert [part["ts"] for part in own] + [subject["end_ts"]] == (
            [subject["start_ts"]] + [part["ts"] + part["dur"] for part in own])


@pytest.mark.parametrize("missing, found", [(2, [18]), (3, [])])
def test_a_marker_may_be_missing_from_the_first_tenth_of_the_frames(save, tmp_path, missing, found):
    logs = [event for n in range(missing, 20) for event in mark(2_000 + n * PERIOD, "client timed out")]
    path, copy = save(game([(PERIOD, 3_000, 0)] * 20, logs)), tmp_path / "copy.pftrace"
    run("export", path, "-o", copy)
    for each in path, copy:
        assert [m["found_in"] for m in only_series(each)["markers"] if m["is_alarming"]] == found
