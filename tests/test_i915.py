"""i915's requests as jobs. Times are in microseconds."""

import random

import pytest
from harness import problems, query, report
from writers.i915 import Event, Request, as_dat, as_text, lost, notify

SPANS = "SELECT context, seqno, ts / 1000, (ts + dur) / 1000 FROM gpu_job ORDER BY 1, 2"
RUNS = ("SELECT context, seqno, r.ts / 1000, (r.ts + r.dur) / 1000 FROM gpu_job_run r "
        "JOIN gpu_job j ON j.id = r.job_id ORDER BY r.ts")
WAITS = "SELECT tid, ts / 1000, dur / 1000 FROM gpu_wait JOIN thread USING (utid)"
A, A2, A3, B, C = Request(31, 8), Request(31, 9), Request(31, 10), Request(40, 3), Request(50, 1)


@pytest.fixture(params=[as_text, as_dat], ids=["text", "dat"])
def log(request, save):
    return lambda *events: save(request.param(*events))


@pytest.mark.parametrize("kernel, engine, priority",
                         [("6.12", "vcs1", -5), ("5.3", "vcs1", -5), ("4.19", "vcs1", -5), ("4.14", "ring2", None)])
def test_a_request_has_its_whole_life_in_every_layout(log, kernel, engine, priority):
    a = Request(31, 8, (2, 1), kernel, number=702)
    path = log(a.log(5, "queue", 100), a.add(10, 20), a.log(29, "execute"), a.enter(30, prio=-5), a.wait(40, 95),
               a.end(90), a.log(200, "retire"))
    assert query(path, "SELECT e.name, e.kind, j.driver, context, seqno, priority, tid, queued_ts / 1000, "
                       "ready_ts / 1000, submit_ts / 1000, ts / 1000, dur / 1000, signal_ts / 1000, timing, status "
                       "FROM gpu_job j JOIN gpu_engine e ON e.id = engine_id JOIN thread USING (utid)") == [
        (engine, "hardware", "i915", 31, 8, priority, 100, 10, 20, 30, 30, 60, 90, "inferred", "done")]
    assert query(path, WAITS) == [(200, 40, 55)]
    assert problems(path) == {}


def test_a_request_without_a_signal_ends_at_its_completed_out(log):
    assert query(log(A.add(1), A.enter(10), A.leave(50), A.fence(900)), SPANS) == [(31, 8, 10, 50)]


@pytest.mark.parametrize("every_in", [False, True])
def test_merged_requests_run_one_after_another(log, every_in):
    path = log(A.add(1), A2.add(2), A3.add(3), *(r.enter(10) for r in (A, A2) if every_in), A3.enter(10),
               A.fence(30), A2.fence(70), A3.end(90))
    assert query(path, SPANS) == [(31, 8, 10, 30), (31, 9, 30, 70), (31, 10, 70, 90)]
    assert query(path, "SELECT DISTINCT submit_ts / 1000 FROM gpu_job") == [(10,)]


def test_the_last_of_unsignalled_merged_requests_takes_their_time(log):
    path = log(A.add(1), A2.add(2), A2.enter(10), A2.leave(90))
    assert query(path, SPANS) == [(31, 8, None, None), (31, 9, 10, 90)]
    assert problems(path) == {"gpu_job_end_merged": 1}


def test_a_signal_after_a_later_requests_end_does_not_lengthen_the_job(log):
    path = log(A.add(1), A2.add(2), A2.enter(10), A2.leave(90), A.fence(500))
    assert query(path, SPANS) == [(31, 8, 10, 90), (31, 9, 90, 90)]


def test_writing_the_ports_again_does_not_split_the_running_request(log):
    path = log(A.add(1), B.add(2), C.add(3), A.enter(10), C.enter(11, 1), A.enter(20), B.enter(21, 1),
               A.leave(24, 0), C.leave(25, 0), A.end(50), B.end(80), C.enter(83), C.end(99))
    assert query(path, RUNS) == [(31, 8, 10, 50), (40, 3, 50, 80), (50, 1, 83, 99)]


def test_a_request_that_is_joined_by_the_next_keeps_running(log):
    path = log(A.add(1), A.enter(10), A2.add(15), A2.enter(20), A.leave(24, 0), A.fence(50), A2.end(80))
    assert query(path, RUNS) == [(31, 8, 10, 50), (31, 9, 50, 80)]


def test_a_preemptor_starts_when_the_preempted_request_is_out(log):
    path = log(A.add(1), C.add(2), A.enter(10), C.enter(11, 1), B.add(15), B.enter(20, prio=1023), A.enter(21, 1),
               A.leave(30, 0), C.leave(31, 0), B.end(50), C.enter(53, 1), A.end(80), C.end(99))
    assert query(path, RUNS) == [(31, 8, 10, 30), (40, 3, 30, 50), (31, 8, 50, 80), (50, 1, 80, 99)]
    assert query(path, SPANS)[0] == (31, 8, 10, 80)
    assert report(path)["gpus"][0]["engines"][0]["busy_ns"] == 89_000


def test_time_slices_alternate(log):
    path = log(A.add(1), B.add(2), A.enter(10), B.enter(11, 1),
               B.enter(20), A.enter(21, 1), A.leave(22, 0), B.leave(23, 0),
               A.enter(30), B.enter(31, 1), B.leave(32, 0), A.leave(33, 0), A.end(40), B.end(60))
    assert query(path, RUNS) == [(31, 8, 10, 22), (40, 3, 22, 32), (31, 8, 32, 40), (40, 3, 40, 60)]


def test_an_old_out_was_no_end_if_the_request_comes_in_again(log):
    a, b = Request(31, 8, kernel="4.14"), Request(40, 3, kernel="4.14")
    path = log(a.add(1), b.add(2), a.enter(10), a.leave(30), b.enter(31), b.leave(50), a.enter(51), a.leave(80))
    assert query(path, RUNS) == [(31, 8, 10, 30), (40, 3, 31, 50), (31, 8, 51, 80)]


def test_under_guc_a_request_that_ends_first_has_overtaken(log):
    pci = {"driver": "0000:00:02.0"}
    path = log(A.add(1), B.add(2), C.add(3), A.enter(10), B.enter(30), C.enter(35), B.fence(50, **pci),
               A.fence(80, **pci), C.fence(99, **pci))
    assert query(path, RUNS) == [(31, 8, 10, 30), (40, 3, 30, 50), (31, 8, 50, 80), (50, 1, 80, 99)]


@pytest.mark.parametrize("virtual", [(255, 254), (2, 65534)])
def test_a_virtual_request_runs_on_the_engines_that_take_it(log, virtual):
    a, waiting = Request(31, 8, virtual), Request(31, 9, virtual)
    path = log(a.add(1, 2), a.enter(10, engine=(2, 0)), a.leave(30, 0, engine=(2, 0)), a.enter(40, engine=(2, 1)),
               a.log(5, "wait_begin", 200), a.log(75, "wait_end", 200, (2, 1)), a.end(70, engine=(2, 1)),
               waiting.add(80))
    assert query(path, "SELECT name, ts / 1000, dur / 1000 FROM gpu_job_run JOIN gpu_engine e ON e.id = engine_id") == [
        ("vcs0", 10, 20), ("vcs1", 40, 30)]
    assert query(path, "SELECT e.name, kind FROM gpu_job j JOIN gpu_engine e ON e.id = engine_id ORDER BY j.id") == [
        ("vcs1", "hardware"), ("virtual31", "queue")]
    assert query(path, WAITS) == [(200, 5, 70)]


def test_on_a_stock_kernel_queueing_stands_in_for_submission(log):
    path = log(A.add(10), B.add(20), A.fence(50), B.fence(80), C.add(100), C.fence(130), C.log(900, "retire"))
    assert query(path, SPANS) == [(31, 8, 10, 50), (40, 3, 50, 80), (50, 1, 100, 130)]
    assert query(path, "SELECT DISTINCT submit_ts, ready_ts FROM gpu_job") == [(None, None)]


def test_an_interrupt_ends_the_requests_up_to_its_number_across_a_wrap(log):
    a, b, c = (Request(ctx, 1, kernel="4.14", number=n) for ctx, n in ((1, 2**32 - 1), (2, 1), (3, 2)))
    path = log(a.add(1), b.add(2), c.add(3), notify(20, 1, 2), notify(30, 0, 2**32 - 2), notify(40, 0, 1),
               notify(70, 0, 2), *(r.log(100, "retire") for r in (a, b, c)))
    assert query(path, "SELECT signal_ts / 1000 FROM gpu_job") == [(40,), (40,), (70,)]


def test_requests_without_contexts_end_by_their_rings_number(log):
    a, b = Request(0, 7, (0, 0), "4.4"), Request(0, 7, (1, 0), "4.4")
    name = "i915_gem_request_notify"
    path = log(a.add(10), b.add(20), b.wait(25, 55), notify(50, 1, 7, name), notify(90, 0, 7, name))
    assert query(path, "SELECT context, ts / 1000, dur / 1000 FROM gpu_job") == [(None, 10, 80), (None, 20, 30)]
    assert query(path, WAITS) == [(200, 25, 30)]


def test_a_hardware_id_is_not_taken_for_a_fences_context(log):
    a, b = Request(3, 1, (0, 0), "4.14"), Request(3, 1, (2, 0), "4.14")
    path = log(a.add(1), b.add(2), a.enter(10), b.enter(20), b.fence(25), a.leave(50), b.leave(70))
    assert query(path, "SELECT ts / 1000, dur / 1000 FROM gpu_job") == [(10, 40), (20, 50)]


def test_a_key_that_is_added_again_is_a_new_request(log):
    path = log(A.add(1), A.enter(10), A.end(20), A.add(30), A.enter(40), A.end(70))
    assert query(path, RUNS) == [(31, 8, 10, 20), (31, 8, 40, 70)]


def test_two_cards_stay_apart(log):
    other = Request(40, 3, dev=1)
    path = log(A.add(1), other.add(2), A.enter(10), other.enter(20), A.end(50), other.end(70))
    assert [(gpu["name"], gpu["driver"], gpu["busy_ns"]) for gpu in report(path)["gpus"]] == [
        ("card0", "i915", 40_000), ("card1", "i915", 50_000)]


def test_a_fence_wait_and_the_drivers_wait_inside_it_are_one(log):
    path = log(A.add(1), A.fence(10, "wait_start", tid=200), A.wait(11, 52), A.fence(50),
               A.fence(53, "wait_end", tid=200))
    assert query(path, WAITS) == [(200, 10, 43)]
    assert "gpu_wait_cut" not in problems(path)


def test_frequency_belongs_to_the_only_card_whatever_its_minor(log):
    a = Request(31, 8, dev=1)
    changes = [Event(us, "intel_gpu_freq_change", "new_freq={freq}", {"freq": f}) for us, f in ((0, 300), (40, 1150))]
    gpu, = report(log(changes, a.add(10), a.fence(100)))["gpus"]
    assert {(level["khz"], level["ns"]) for level in gpu["frequency"]} == {(300_000, 40_000), (1_150_000, 60_000)}


def test_evictions_and_resets_are_incidents(log):
    values = {"dev": 0, "vm": 0xffff8881, "size": 4096, "align": 0, "id": 3}
    events = [
        Event(20, "i915_gem_evict", "dev={dev}, vm={vm:016x}, size={size:#x}, align={align:#x} ", values, 100),
        Event(30, "i915_gem_evict_vm", "dev={dev}, vm={vm:016x}", values, 100),
        Event(40, "intel_context_reset", "guc_id={guc_id}, pin_count={pin_count} sched_state={sched_state:#x}, "
              "guc_prio={guc_prio}", {"guc_id": 7, "pin_count": 3, "sched_state": 0x24, "guc_prio": 2})]
    assert query(log(A.add(10), events), "SELECT ts / 1000, kind FROM gpu_incident") == [
        (20, "eviction"), (30, "eviction"), (40, "reset")]


def test_a_request_in_the_second_port_waits_for_one_from_before_the_trace(log):
    path = log(B.add(1), B.enter(10, 1), A.end(40), B.end(70), C.add(75), C.enter(80))
    assert query(path, SPANS) == [(40, 3, 40, 70), (50, 1, None, None)]
    assert problems(path) == {"gpu_job_end_unmatched": 1, "gpu_job_cut": 1}


def test_lost_events_that_could_hide_a_preemption_leave_the_start_unknown(log):
    path = log(A.add(1), A.enter(10), lost(20), A.end(80), B.add(90), B.enter(91), B.end(99))
    assert query(path, SPANS) == [(31, 8, None, None), (40, 3, 91, 99)]
    assert problems(path)["gpu_job_start_unknown"] == 1


def simulate(rng):
    """Bursts on one engine. Returns the events, and each request's first start and end."""
    events, truth, now = [], {}, 0
    for seqno in range(1, 120, 2):
        first, second = rng.sample([31, 40, 50], 2)
        kind = rng.choice(["behind", "merged", "preempted"])
        a, b = Request(first, seqno), Request(first if kind == "merged" else second, seqno + 1)
        t0, t1, t2, now = [now + 100 * step + rng.randint(20, 90) for step in range(4)]
        events += a.add(t0 - 9, t0 - 8) + b.add(t0 - 7, t0 - 6)
        if kind == "preempted":
            events += a.enter(t0) + b.enter(t1 - 4) + a.enter(t1 - 3, 1) + a.leave(t1, 0) + b.end(t2) + a.end(now)
            truth |= {(a.ctx, a.seqno): (t0, now), (b.ctx, b.seqno): (t1, t2)}
            continue
        events += b.enter(t0) + a.fence(t1) if kind == "merged" else a.enter(t0) + b.enter(t0 + 1, 1) + a.end(t1)
        events += b.end(t2)
        truth |= {(a.ctx, a.seqno): (t0, t1), (b.ctx, b.seqno): (t1, t2)}
    return events, truth


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("rate, marked", [(0, False), (0.03, True), (0.1, False)])
def test_dropping_events_gives_no_false_certainty(save, seed, rate, marked):
    rng = random.Random(seed)
    events, truth = simulate(rng)
    kept = [[event] if rng.random() >= rate else lost(event.us) * marked for event in events]
    path = save(as_text(*kept))
    timed = [row for row in query(path, SPANS) if row[2] is not None]
    assert len(timed) == len(truth) if rate == 0 else len(timed) > len(truth) // 3
    assert query(path, "SELECT count(*) FROM gpu_job WHERE timing IN ('gpu', 'kernel')") == [(0,)]
    runs = sorted(run[2:] for run in query(path, RUNS))
    assert all(before[1] <= after[0] for before, after in zip(runs, runs[1:]))
    for context, seqno, start, end in timed:
        true_start, true_end = truth[context, seqno]
        assert end >= true_end
        if marked or rate == 0:  # An out comes 2 us after the signal for which it may stand in.
            assert abs(start - true_start) <= 2 and end - true_end <= 2
