"""Mali's job slots, and the two clocks of a Pixel's GPU."""

import random

import pytest
from harness import problems, query, report
from writers.gpu_events import FORMATS, LOST, Kind, as_dat, as_text, drop_some, in_us

SLOTS = Kind("mali", "mali_job_slots_event", 0,
             dict.fromkeys(["u32 gpu_id", "u32 event_id", "u32 tgid", "u32 pid", "u8 job_id"], 0),
             "gpu={} event={} tgid={} pid={} job_id={}")
FREQUENCY = Kind("power", "gpu_frequency", 332, {"u32 state": 2, "u32 gpu_id": 1}, "state={} gpu_id={}")
JOBS = "SELECT submit_ts, ts, ts + dur, timing FROM gpu_job ORDER BY id"


def start(us, atom, tgid=500, slot=0):
    return SLOTS(us, 0, 1 << 24 | slot << 16, tgid, tgid + 1, atom)


def stop(us, slot=0, kind=2):
    return SLOTS(us, 0, kind << 24 | slot << 16, 0, 0, 0, tid=0)


def soft_stop(us):
    return stop(us, kind=3)


def clocks(us, top_khz, shader_khz):
    return [FREQUENCY(us, top_khz, 0), FREQUENCY(us, shader_khz, 1)]


@pytest.mark.parametrize("write", FORMATS)
def test_the_second_atom_in_a_slot_runs_when_the_first_stops(save, write):
    path = save(write([start(10, 1), start(12, 1, tgid=600, slot=1), start(15, 3), stop(30), stop(40, slot=1),
                       stop(70)]))
    assert in_us(query(path, JOBS)) == [(10, 10, 30, "kernel"), (12, 12, 40, "kernel"), (15, 30, 70, "kernel")]
    assert query(path, "SELECT pid, e.name, utid FROM gpu_job j JOIN process USING (upid) JOIN gpu_engine e "
                       "ON e.id = engine_id ORDER BY j.id") == [(500, "js0", None), (600, "js1", None),
                                                                (500, "js0", None)]


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize("stops_too", [False, True])
def test_a_soft_stop_takes_out_both_atoms_and_they_come_back(save, write, stops_too):
    path = save(write([start(10, 1), start(11, 2), soft_stop(30), *[stop(30), stop(30)] * stops_too,
                       start(32, 1, tgid=600), stop(50), start(52, 1), start(53, 2), stop(60), stop(90)]))
    assert in_us(query(path, JOBS)) == [(10, 10, 60, "kernel"), (11, 60, 90, "kernel"), (32, 32, 50, "kernel")]
    assert in_us(query(path, "SELECT ts, ts + dur FROM gpu_job_run WHERE job_id = 0")) == [(10, 30), (52, 60)]


def test_an_atom_that_was_running_at_the_start_takes_the_first_stop(save):
    path = save(as_text([start(10, 2), stop(20), stop(50), start(60, 3), stop(65)]))
    assert in_us(query(path, JOBS)) == [(10, 20, 50, "inferred"), (60, 60, 65, "kernel")]
    assert problems(path) == {"gpu_job_end_unmatched": 1}


def test_a_missing_stop_leaves_the_atoms_since_the_slot_was_empty_without_times(save):
    path = save(as_text([start(1, 1), stop(5), start(10, 1), start(20, 2), stop(25), start(30, 2), stop(35)]))
    assert in_us(query(path, JOBS)) == [(1, 1, 5, "kernel"), (10, None, None, "unknown"), (20, None, None, "unknown"),
                                        (30, 30, 35, "inferred")]
    assert problems(path) == {"gpu_job_end_lost": 2}


@pytest.mark.parametrize("write", [as_text, as_dat])
def test_after_lost_events_times_are_sure_once_the_slot_is_seen_full(save, write):
    events = [start(10, 1), LOST, stop(20), start(30, 1), stop(35)]
    assert in_us(query(save(write(events)), JOBS)) == [(10, None, None, "unknown"), (30, 30, 35, "inferred")]
    assert in_us(query(save(write([*events, start(40, 1), start(41, 2)])), JOBS))[1] == (30, 30, 35, "kernel")


def simulate(rng, preempts):
    """A slot that two processes use. Returns its events, and its runs as (pid, atom, start, end)."""
    events, runs, held, waiting, now, began = [], set(), [], [], 10, 0
    while len(events) < 400 or held or waiting:
        now += rng.randint(1, 20)
        if len(held) < 2 and (waiting or len(events) < 400) and (not held or rng.random() < 0.5):
            free = [(pid, atom) for pid in (500, 600) for atom in (1, 2) if (pid, atom) not in held]
            began = began if held else now
            held.append(waiting.pop(0) if waiting else rng.choice(free))
            events.append(start(now, held[-1][1], held[-1][0]))
        else:
            runs.add((*held[0], began, now))
            preempted, began = preempts and rng.random() < 0.15, now
            events.append(soft_stop(now) if preempted else stop(now))
            held, waiting = ([], held + waiting) if preempted else (held[1:], waiting)
    return events, runs


def sure_runs(path):
    return set(query(path, "SELECT pid, seqno, r.ts / 1000, (r.ts + r.dur) / 1000 FROM gpu_job_run r JOIN gpu_job j "
                           "ON j.id = job_id JOIN process USING (upid) WHERE timing = 'kernel'"))


@pytest.mark.parametrize("seed", range(3))
def test_a_whole_trace_gives_every_run(save, seed):
    events, runs = simulate(random.Random(seed), preempts=True)
    assert sure_runs(save(as_text(events))) == runs


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize("seed", range(12))
def test_dropped_events_give_no_wrong_run_marked_kernel(save, seed, marked):
    """Without a marker, only the count of starts and stops shows a loss. A second loss or a soft stop can hide it."""
    rng = random.Random(seed)
    events, runs = simulate(rng, preempts=marked)
    found = sure_runs(save(as_text(drop_some(events, rng, 8 if marked else 1, marked))))
    assert found <= runs and len(found) > len(runs) / 2


@pytest.mark.parametrize("write", FORMATS)
def test_a_pixels_two_clocks_are_one_gpu_whose_cycles_are_the_shaders(save, write):
    path = save(write([*clocks(10, 434000, 251000), start(20, 1), stop(1020), *clocks(1030, 434000, 302000)]))
    figures = report(path)
    assert len(figures["gpus"]) == 1
    assert [process["gpu_cycles"] for process in figures["processes"] if process["pid"] == 500] == [251000]
    assert query(path, "SELECT ugpu, gpu_id, type, min(value) FROM counter JOIN gpu_counter_track t ON t.id = track_id "
                       "WHERE name = 'gpufreq' GROUP BY 2") == [(0, 0, "gpu_top_level_frequency", 434000),
                                                                (0, 1, "gpu_frequency", 251000)]


def test_without_jobs_two_clocks_must_stop_together_to_be_one_gpu(save):
    running = clocks(10, 434000, 251000) + clocks(20, 572000, 302000)
    assert query(save(as_text(running)), "SELECT gpu FROM gpu") == [(0,), (1,)]
    assert query(save(as_text(running + clocks(30, 0, 0))), "SELECT gpu FROM gpu") == [(0,)]


def test_the_real_pixel_has_one_gpu_and_a_job_for_each_pair_of_events(shared):
    path = shared / "traces/android13-pixel6a-startup-mali.perfetto-trace.zst"
    assert query(path, "SELECT driver, timing, 2 * count(*) FROM gpu_job GROUP BY 1, 2") == query(
        path, "SELECT 'mali', 'kernel', count(*) FROM ftrace_event WHERE name = 'mali_job_slots_event'")
    assert len(report(path)["gpus"]) == 1
