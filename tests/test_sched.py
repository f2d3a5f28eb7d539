"""`sched`, `thread_state` and the CPUs' counters."""

import random

import pytest
from harness import problems, query
from writers.ftrace import line, switch, trace

IDLE, APP, OTHER = ("swapper/0", 0), ("app", 100), ("other", 200)
SCHED = "SELECT ts, dur, cpu, tid, end_state FROM sched JOIN thread USING (utid) WHERE tid != 0 ORDER BY sched.id"
STATES = "SELECT ts, dur, state, cpu FROM thread_state JOIN thread USING (utid) WHERE tid = {} ORDER BY thread_state.id"


def wake(us, thread, event="sched_waking", **columns):
    return line(us, event, f"comm={thread[0]} pid={thread[1]} prio=120 target_cpu=000", **columns)


def test_a_thread_runs_sleeps_is_woken_and_is_preempted(save):
    path = save(trace(switch(10, IDLE, APP, "R"), switch(30, APP, OTHER, "D"), wake(35, APP, tid=200),
                      wake(36, APP, "sched_wakeup", tid=0, cpu=1), switch(50, OTHER, APP), switch(90, APP, IDLE, "R+")))
    assert query(path, SCHED) == [(10_000, 20_000, 0, 100, "D"), (30_000, 20_000, 0, 200, "S"),
                                  (50_000, 40_000, 0, 100, "R+")]
    assert query(path, STATES.format(100)) == [
        (10_000, 20_000, "Running", 0), (30_000, 5000, "D", None), (35_000, 15_000, "R", None),
        (50_000, 40_000, "Running", 0), (90_000, -1, "R+", None)]
    assert query(path, "SELECT tid, w.ts, w.state, s.irq_context FROM thread_state s "
                       "JOIN thread t ON t.utid = s.waker_utid JOIN thread_state w ON w.id = s.waker_id") \
        == [(200, 30_000, "Running", 0)]


def test_sched_wakeup_serves_where_there_is_no_sched_waking(save):
    path = save(trace(switch(1, APP, OTHER), wake(5, APP, "sched_wakeup", tid=200, flags="d.h2.")))
    assert query(path, "SELECT ts, irq_context FROM thread_state WHERE state = 'R'") == [(5000, 1)]


def test_a_blocked_reason_goes_to_the_sleep_that_just_ended(save):
    reason = line(6, "sched_blocked_reason", "pid=100 iowait=1 caller=folio_wait_bit", tid=200)
    path = save(trace(switch(1, APP, OTHER, "D"), wake(5, APP, tid=200), reason))
    assert query(path, "SELECT state, io_wait, blocked_function FROM thread_state WHERE io_wait IS NOT NULL") \
        == [("D", 1, "folio_wait_bit")]


def test_a_missing_switch_leaves_an_unknown_end_and_is_counted(save):
    path = save(trace(switch(1, IDLE, APP, "R"), switch(9, OTHER, IDLE), switch(20, IDLE, APP, "R")))
    assert query(path, SCHED) == [(1000, -1, 0, 100, None), (20_000, -1, 0, 100, None)]
    assert query(path, STATES.format(100)) == [(1000, -1, "Running", 0), (20_000, -1, "Running", 0)]
    assert problems(path)["mismatched_sched_switch_tids"] == 1


def test_no_row_reaches_across_lost_events(save):
    path = save(trace(switch(1, IDLE, APP, "R"), "CPU:0 [LOST 40 EVENTS]\n", switch(900, APP, IDLE)))
    assert query(path, SCHED) == [(1000, -1, 0, 100, None)]
    assert query(path, "SELECT ts, dur, cpu, count FROM lost_span") == [(1000, 899_000, 0, 40)]
    assert problems(path) == {"ftrace_cpu_has_data_loss": 1, "ftrace_events_lost": 40}


def test_a_switch_that_two_buffers_logged_counts_once(save):
    path = save(trace(*(switch(us, IDLE, APP, "R") for us in (1, 2)), *(switch(us, APP, IDLE) for us in (8, 8))))
    assert query(path, SCHED) == [(1000, 7000, 0, 100, "S")]


def test_a_counter_holds_until_its_next_value_or_the_end(save):
    path = save(trace(line(1, "cpu_frequency", "state=800000 cpu_id=3"), line(2, "cpu_idle", "state=1 cpu_id=0"),
                      line(5, "cpu_frequency", "state=2400000 cpu_id=3"),
                      line(9, "cpu_idle", "state=4294967295 cpu_id=0")))
    sql = "SELECT name, cpu, ts, dur, value FROM counter_span s JOIN cpu_counter_track t ON t.id = track_id ORDER BY ts"
    assert query(path, sql) == [("cpufreq", 3, 1000, 4000, 800000), ("cpuidle", 0, 2000, 7000, 1),
                                ("cpufreq", 3, 5000, 4000, 2400000), ("cpuidle", 0, 9000, 0, 4294967295)]


def test_a_tracks_dimensions_name_its_owner(save):
    path = save(trace(line(1, "cpu_frequency", "state=800000 cpu_id=3")))
    assert query(path, "SELECT type, EXTRACT_ARG(dimension_arg_set_id, 'cpu') FROM track") == [("cpu_frequency", 3)]


def simulate(rng, steps, cpus=3):
    """A random schedule: its lines, and each thread's states as [ts, dur, state, cpu]."""
    running, lines = [0] * cpus, []
    states = {tid: [] for tid in range(1, 9)}

    def enter(tid, us, state, cpu=None):
        if tid and states[tid]:
            states[tid][-1][1] = us * 1000 - states[tid][-1][0]
        if tid:
            states[tid].append([us * 1000, -1, state, cpu])

    for us in range(1, steps):
        cpu, tid = rng.randrange(cpus), rng.randrange(9)
        if tid in running:
            continue
        if tid and (not states[tid] or states[tid][-1][2] != "R"):
            lines.append(wake(us, ("t", tid), tid=running[cpu], cpu=cpu))
            enter(tid, us, "R")
        else:
            state = rng.choice("RSD")
            lines.append(switch(us, ("t", running[cpu]), ("t", tid), state, cpu))
            enter(running[cpu], us, state)
            enter(tid, us, "Running", cpu)
            running[cpu] = tid
    return lines, states


@pytest.mark.parametrize("seed, order", enumerate(["time", "cpu", "reversed"]))
def test_random_schedules_give_their_states_in_any_order_of_lines(save, seed, order):
    lines, states = simulate(random.Random(seed), 20_000)
    if order == "cpu":
        lines.sort(key=lambda text: text.split("[")[1][:3])
    elif order == "reversed":
        lines.reverse()
    sql = "SELECT tid, ts, dur, state, cpu FROM thread_state JOIN thread USING (utid) ORDER BY tid, ts"
    assert query(save(trace(*lines)), sql) == [(tid, *row) for tid, rows in states.items() for row in rows]
