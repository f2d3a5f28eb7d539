"""The report's figures, on small traces whose answers are worked out beside them. Times are microseconds."""

import math
import random

import pytest
from harness import report, run
from writers.ftrace import line, marker, switch, trace

BASE = 100_000_000
GAME, WORKER, SHELL, IDLE = ("game", 100), ("render", 101), ("shell", 200), ("swapper", 0)
PIDS = {100: 100, 101: 100, 200: 200, 0: 0}


def by(thread, cpu=0):
    return dict(comm=thread[0], tid=thread[1], tgid=PIDS[thread[1]], cpu=cpu)


def at(us, event, text, thread=IDLE, cpu=0):
    return [(us, line(BASE + us, event, text, **by(thread, cpu)))]


def runs(us, before, after, cpu=0):
    return [(us, switch(BASE + us, before, after, cpu=cpu, tgid=PIDS[before[1]]))]


def job(seqno, queued, submitted, done, thread=GAME, ring="gfx", context=10):
    fields = f"dev=0000:03:00.0, fence={context}:{seqno}, ring={ring}, job count:0, hw job count:0, client_id:1"
    events = at(queued, "drm_sched_job_queue", fields, thread) + at(submitted, "drm_sched_job_run", fields)
    return events + (at(done, "drm_sched_job_done", f"fence={context}:{seqno} signaled") if done else [])


def wait(seqno, start, end, thread, ring="gfx", context=10):
    fence = f"driver=drm_sched timeline={ring} context={context} seqno={seqno}"
    return at(start, "dma_fence_wait_start", fence, thread) + at(end, "dma_fence_wait_end", fence, thread)


def gpu_clock(us, mhz):
    return at(us, "gpu_frequency", f"state={mhz * 1000} gpu_id=0")


def cpu_clock(us, mhz, cpu=0):
    return at(us, "cpu_frequency", f"state={mhz * 1000} cpu_id={cpu}", cpu=cpu)


def recording(events, start=0, end=1000):
    edges = [(us, marker(BASE + us, "edge", **by(IDLE))) for us in (start, end)]
    return trace(*(text for _, text in sorted(edges[:1] + events + edges[1:], key=lambda event: event[0])))


def engines(result):
    return {engine["name"]: engine for gpu in result["gpus"] for engine in gpu["engines"]}


def processes(result):
    return {process["pid"]: process for process in result["processes"]}


def in_us(row, *keys):
    return [None if row[key] is None else row[key] / 1000 for key in keys]


# gfx runs 150..400 and 700..800 for the game, and 400..500 for the shell. sdma runs 450..600 for the game.
JOBS = (job(1, 100, 150, 400) + job(1, 120, 200, 500, SHELL, context=20) + job(2, 650, 700, 800, WORKER)
        + job(1, 440, 450, 600, ring="sdma", context=30))
WAITS = wait(1, 300, 410, GAME) + wait(1, 350, 520, SHELL, context=20)


def test_engine_figures_are_unions(save):
    result = report(save(recording(JOBS + WAITS)))
    gfx, sdma = engines(result)["gfx"], engines(result)["sdma"]
    keys = "busy_ns", "idle_ns", "queued_ns", "runnable_ns", "wait_ns"
    assert (result["start"], result["end"]) == (BASE * 1000, (BASE + 1000) * 1000)
    # Queued 100..200 and 650..700; runnable 200..400; waited for 300..520.
    assert (gfx["jobs"], in_us(gfx, *keys)) == (3, [450, 550, 150, 200, 220])
    assert (sdma["jobs"], in_us(sdma, *keys)) == (1, [150, 850, 10, 0, 0])
    assert in_us(result["gpus"][0], "busy_ns") == [450 + 100]
    assert in_us(gfx["duration_ns"], "mean", "p50", "max") == [150, 100, 250]
    assert gfx["latency_ns"] == dict(mean=(50 + 280 + 50) * 1000 // 3, p50=50000, p95=280000, p99=280000, max=280000)


def test_jobs_are_charged_to_their_threads_process(save):
    result = report(save(recording(JOBS)))
    assert [(row["pid"], row["name"], row["jobs"], row["gpu_ns"]) for row in result["processes"]] == [
        (100, "game", 3, 500_000), (200, "shell", 1, 100_000)]
    assert [(row["pid"], row["jobs"], row["gpu_ns"]) for row in engines(result)["gfx"]["processes"]] == [
        (100, 2, 350_000), (200, 1, 100_000)]


def test_what_the_trace_cannot_give_is_null(save):
    result = report(save(recording(JOBS + job(1, 900, 910, None, ring="video", context=40))))
    video = engines(result)["video"]
    assert in_us(processes(result)[100], "cpu_ns", "cpu_cycles", "gpu_cycles") == [None] * 3
    assert in_us(video, "busy_ns", "idle_ns", "runnable_ns", "wait_ns", "queued_ns") == [None] * 4 + [10]
    assert (video["jobs"], video["untimed_jobs"], set(video["duration_ns"].values())) == (0, 1, {None})


def test_a_job_with_a_dependency_is_queued_until_that_ends(save):
    needs = at(131, "drm_sched_job_add_dep", "fence=30:1 depends on fence=10:1", GAME)
    result = report(save(recording(job(1, 100, 150, 400) + job(1, 130, 430, 600, ring="sdma", context=30) + needs)))
    assert in_us(engines(result)["sdma"], "queued_ns", "runnable_ns") == [270, 30]


def test_percentiles_are_by_nearest_rank(save):
    lengths = random.Random(1).sample(range(1, 201), 200)
    jobs = [event for n, us in enumerate(lengths, 1) for event in job(n, n * 300, n * 300 + 1, n * 300 + 1 + us)]
    duration = engines(report(save(recording(jobs, end=70_000))))["gfx"]["duration_ns"]
    assert in_us(duration, "mean", "p50", "p95", "p99", "max") == [100.5, 100, 190, 198, 200]


def test_gpu_cycles_and_residency_follow_the_clock_within_a_job(save):
    result = report(save(recording(JOBS + gpu_clock(200, 500) + gpu_clock(470, 1000) + gpu_clock(750, 500))))
    assert [(level["khz"], *in_us(level, "ns", "busy_ns")) for level in result["gpus"][0]["frequency"]] == [
        (500_000, 270 + 250, 270 + 50), (1_000_000, 280, 130 + 50)]
    game, shell = processes(result)[100], processes(result)[200]
    assert (game["gpu_cycles"], game["gpu_clocked_ns"]) == ((200 + 20 + 50) * 500 + (130 + 50) * 1000, 450_000)
    assert shell["gpu_cycles"] == 70 * 500 + 30 * 1000


# CPU 0 runs the game 100..300 and the shell 300..600. CPU 1 runs the game's worker from 800 to the end.
SCHEDULE = runs(100, IDLE, GAME) + runs(300, GAME, SHELL) + runs(600, SHELL, IDLE) + runs(800, IDLE, WORKER, cpu=1)


def test_cpu_time_leaves_out_idle_and_runs_the_last_row_to_the_end(save):
    result = report(save(recording(SCHEDULE + at(900, "tracing_mark_write", "here", WORKER, cpu=1))))
    assert [(row["pid"], row["cpu_ns"], row["jobs"], row["gpu_ns"]) for row in result["processes"]] == [
        (100, 400_000, None, None), (200, 300_000, None, None)]
    assert [(cpu["cpu"], *in_us(cpu, "busy_ns", "unknown_ns")) for cpu in result["cpus"]] == [
        (0, 500, 100), (1, 200, 800)]


def test_a_row_whose_end_was_lost_is_unknown_time(save):
    lost = [(400, "CPU:0 [LOST 5 EVENTS]\n")]
    result = report(save(recording(runs(100, IDLE, GAME) + lost + runs(600, IDLE, SHELL) + runs(700, SHELL, IDLE))))
    assert in_us(result["cpus"][0], "busy_ns", "unknown_ns") == [100, 600]
    assert "ftrace_cpu_has_data_loss" in [problem["name"] for problem in result["problems"]]


def test_cpu_cycles_count_only_known_frequencies(save):
    result = report(save(recording(SCHEDULE + cpu_clock(350, 1000) + cpu_clock(500, 2000))))
    assert [processes(result)[pid]["cpu_cycles"] for pid in (100, 200)] == [None, 150 * 1000 + 100 * 2000]
    assert result["cpus"][0]["frequency"] == [dict(khz=1_000_000, ns=150_000, busy_ns=150_000),
                                              dict(khz=2_000_000, ns=500_000, busy_ns=100_000)]


def test_threads_without_a_process_stand_for_themselves(save):
    path = save(trace(switch(100, IDLE, GAME), switch(300, GAME, WORKER), switch(400, WORKER, IDLE)))
    assert [(row["pid"], row["name"], row["is_thread"], row["cpu_ns"]) for row in report(path)["processes"]] == [
        (100, "game", True, 200_000), (101, "render", True, 100_000)]
    assert list(processes(report(path, "--process", "render"))) == [101]


def test_the_vblank_period_skips_vblanks_that_were_not_logged(save):
    vblanks = [event for us, seq in ((100, 1), (200, 2), (700, 7), (802, 8))
               for event in at(us, "drm_vblank_event", f"crtc=1, seq={seq}, time=0, high-prec=true")]
    displays = report(save(recording(vblanks)))["displays"]
    assert [(row["crtc"], row["vblanks"], row["period_ns"]) for row in displays] == [(1, 4, 101_000)]


@pytest.mark.parametrize("start, end", [("200us", "0.45ms"), ("@100.0002s", "@100000450000ns"), (".0002s", "450µs")])
def test_a_range_clips_time_and_counts_the_jobs_that_begin_in_it(save, start, end):
    result = report(save(recording(JOBS)), "--from", start, "--to", end)
    assert (result["start"], result["end"]) == ((BASE + 200) * 1000, (BASE + 450) * 1000)
    assert (engines(result)["gfx"]["jobs"], in_us(engines(result)["gfx"], "busy_ns", "idle_ns")) == (1, [250, 0])
    assert (engines(result)["sdma"]["jobs"], engines(result)["sdma"]["busy_ns"]) == (0, 0)


def test_a_timestamp_is_read_to_the_nanosecond(save):
    path = save(trace(marker(1_700_000_000 * 10**6, "a"), marker(1_700_000_001 * 10**6, "b")))
    assert report(path, "--from", "@1700000000.123456789s")["start"] == 1_700_000_000_123_456_789


@pytest.mark.parametrize("arguments", [
    ["--from", "5"], ["--from", "1.2.3s"], ["--from", "ms"], ["--from", ""], ["--to", "@"], ["--to", "0.5ns"],
    ["--from=-1ms"], ["--to", "9" * 50 + "s"], ["--from", "2ms"], ["--to", "@99s"], ["--from", "5us", "--to", "5us"]])
def test_a_bad_or_empty_range_is_a_usage_error_that_gives_the_traces_range(save, arguments):
    done = run("report", save(recording(JOBS)), *arguments, status=2)
    assert "1.00 ms, from @100.0s to @100.001s" in done.stderr and not done.stdout


def test_a_gap_between_files_is_not_idle_and_no_clock_reaches_across_it(save):
    first = save(recording(job(1, 100, 150, 400) + gpu_clock(0, 500)))
    second = save(recording(job(9, 5100, 5200, 5300), start=5000, end=6000))
    for result in report(first, second), report(second, first):
        assert in_us(result, "window_ns") + in_us(engines(result)["gfx"], "busy_ns", "idle_ns") == [2000, 350, 1650]
        assert result["gpus"][0]["frequency"] == [dict(khz=500_000, ns=1_000_000, busy_ns=250_000)]
        assert [problem["name"] for problem in result["problems"]] == ["window_gaps"]
    assert "no recorded time" in run("report", first, second, "--from", "2ms", "--to", "3ms", status=2).stderr


def test_the_window_starts_when_the_last_overwritten_buffer_does(save):
    header = "# tracer: nop\n#\n# entries-in-buffer/entries-written: 6/900   #P:2\n#\n"
    events = SCHEDULE + [(799, "##### CPU 1 buffer started ####\n")]
    path = save(header + recording(events).removeprefix(trace()))
    result = report(path)
    assert (result["start"], result["window_ns"]) == ((BASE + 800) * 1000, 200_000)
    assert result["problems"][0]["name"] == "window_moved" and "800 µs" in result["problems"][0]["message"]
    assert "before @100.0008s" in run("report", path, "--to", "500us", status=2).stderr


@pytest.mark.parametrize("process", ["shell", "200"])
def test_one_process_keeps_only_its_own_work(save, process):
    result = report(save(recording(JOBS + WAITS + SCHEDULE)), "--process", process)
    gfx = engines(result)["gfx"]
    assert (gfx["jobs"], in_us(gfx, "busy_ns", "idle_ns", "queued_ns", "wait_ns")) == (1, [100, 900, 80, 170])
    assert engines(result)["sdma"]["busy_ns"] == 0
    assert (list(processes(result)), [cpu["busy_ns"] for cpu in result["cpus"]]) == ([200], [300_000, 0])


def test_an_unknown_process_is_an_error_that_names_candidates(save):
    path = save(recording(JOBS))
    assert run("report", path, "--process", "SHE", status=1).stderr.endswith("'SHE'; try shell (200)\n")
    assert run("report", path, "--process", "7", status=1).stderr.endswith("try game (100), shell (200)\n")


@pytest.mark.parametrize("seed", range(12))
def test_figures_equal_a_count_of_microseconds(save, seed):
    chance, length = random.Random(seed), 3000
    start, end = sorted(chance.sample(range(length), 2)) if seed % 3 else (0, length)
    window, events, expected = set(range(start, end)), [], {}

    gpu_mhz = {}
    for us in sorted(chance.sample(range(length), 8)):
        mhz = chance.choice([300, 600, 900])
        events += gpu_clock(us, mhz)
        gpu_mhz.update(dict.fromkeys(range(us, length), mhz))

    gpu_time = {100: [], 200: []}
    for context, ring, waiter in (10, "gfx", WORKER), (20, "sdma", SHELL):
        sets = {key: set() for key in ("busy_ns", "queued_ns", "runnable_ns", "wait_ns")}
        submitted = done = waited = 400
        durations = []
        for seqno in range(1, 16):
            submitted += chance.randint(1, 100)
            queued, ts, thread = submitted - chance.randint(1, 300), max(submitted, done), chance.choice([GAME, SHELL])
            done = ts + chance.randint(1, 70)
            fence = dict(ring=ring, context=context * 100 + seqno * 2)
            events += job(1, queued, submitted, done, thread, **fence)
            sets["queued_ns"].update(range(queued, submitted))
            sets["runnable_ns"].update(range(submitted, ts))
            sets["busy_ns"].update(range(ts, done))
            gpu_time[thread[1]] += window & set(range(ts, done))
            durations += [done - ts] * (ts in window)
            if waited < ts and (seqno == 1 or chance.random() < 0.5):
                events += wait(1, ts, done + 2, waiter, **fence)
                sets["wait_ns"].update(range(ts, waited := done + 2))
        expected[ring] = sets, sorted(durations)

    result = report(save(recording(events, end=length)), "--from", f"{start}us", "--to", f"{end}us")
    for ring, (sets, durations) in expected.items():
        engine = engines(result)[ring]
        assert in_us(engine, *sets) == [len(covered & window) for covered in sets.values()]
        assert (engine["jobs"], engine["busy_ns"] + engine["idle_ns"]) == (len(durations), len(window) * 1000)
        assert in_us(engine["duration_ns"], "p50", "p95") == [
            durations[math.ceil(len(durations) * rank / 100) - 1] if durations else None for rank in (50, 95)]
    busy = window & (expected["gfx"][0]["busy_ns"] | expected["sdma"][0]["busy_ns"])
    assert result["gpus"][0]["busy_ns"] == len(busy) * 1000
    assert {level["khz"] // 1000: in_us(level, "ns", "busy_ns") for level in result["gpus"][0]["frequency"]} == {
        mhz: [sum(gpu_mhz.get(us) == mhz for us in part) for part in (window, busy)]
        for mhz in {gpu_mhz[us] for us in window if us in gpu_mhz}}
    assert {pid: (row["gpu_ns"], row["gpu_cycles"]) for pid, row in processes(result).items()} == {
        pid: (len(times) * 1000, sum(gpu_mhz.get(us, 0) for us in times) or None)
        for pid, times in gpu_time.items() if times}


@pytest.mark.parametrize("seed", range(4))
def test_cpu_figures_equal_a_count_of_microseconds(save, seed):
    chance, length = random.Random(seed), 9000
    start, end = chance.randrange(1000), chance.randrange(5000, length)
    events, time, cycles = [], {100: 0, 200: 0, 0: 0}, {100: 0, 200: 0, 0: 0}
    for cpu, thread in enumerate([GAME, SHELL]):
        running, mhz = IDLE, 0
        for us in range(length):
            if chance.random() < 0.1:
                events += cpu_clock(us, mhz := chance.randint(1, 5) * 400, cpu)
            if chance.random() < 0.2:
                events += runs(us, running, running := thread if running is IDLE else IDLE, cpu)
            time[running[1]] += start <= us < end
            cycles[running[1]] += mhz * (start <= us < end)
    result = report(save(recording(events, end=length)), "--from", f"{start}us", "--to", f"{end}us")
    assert {pid: (row["cpu_ns"], row["cpu_cycles"]) for pid, row in processes(result).items()} == {
        pid: (time[pid] * 1000, cycles[pid]) for pid in (100, 200)}


def test_the_real_radeon_was_49_percent_busy(shared):
    result = report(shared / "traces/amdgpu-gpuvis.zip")
    assert 100 * engines(result)["gfx"]["busy_ns"] / result["window_ns"] == pytest.approx(48.8, abs=0.1)
