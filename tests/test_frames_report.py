"""What bounds frames, and the report on them, in planted traces. Times are microseconds."""

import random

import pytest
from harness import report, run
from test_report import BASE, GAME, IDLE, SHELL, at, by, gpu_clock, job, recording, runs, wait
from test_report_text import assert_fits_a_screen
from writers.ftrace import marker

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
