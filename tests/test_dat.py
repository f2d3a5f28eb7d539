"""Whole trace.dat files: every variety of container, the ring buffer's records, time, and threads."""

import random
import re
import subprocess

import pytest
from harness import problems, query, run
from writers import dat
from writers.dat import Dat

VARIETIES = [
    dict(version=6),
    dict(version=6, order="big", long_size=4),
    dict(version=6, long_size=8, user_long_size=4, page_size=16384),
    dict(version=7, order="big"),
    dict(version=7, compression="zstd", long_size=4, page_size=8192),
    dict(version=7, compression="zlib", order="big"),
]
PRINTS = "SELECT ts, cpu, EXTRACT_ARG(arg_set_id, 'buf') FROM ftrace_event ORDER BY id"


def random_prints(variety, count):
    """Short and long records, long pauses, absolute stamps and discarded events, on three CPUs of two instances."""
    trace, rng, ts, expected = Dat(**variety), random.Random(1), 10**9, []
    for number in range(count):
        ts += rng.choice([1, 900, (1 << 27) - 1, 1 << 27, 1 << 40] if number % 50 == 0 else [1, 70, 900])
        cpu, instance = rng.choice([(0, ""), (0, ""), (3, ""), (1, "other")])
        text, how = f"n{number}" + "x" * rng.choice([0, 1, 90, 95, 100, 700]), rng.randrange(20)
        discarded = how == 0 and ts - trace.cpu(cpu, instance).ts < 1 << 27 and len(text) < 20
        if discarded and len(trace.cpu(cpu, instance).body) not in range(1, 3000):
            continue  # its time since the last record must not be 0
        trace.cpu(cpu, instance).print(ts, 7, text, absolute=how == 1, discarded=discarded)
        if not discarded:
            expected.append((ts, cpu, text))
    return trace, expected


@pytest.mark.parametrize("variety", VARIETIES, ids=str)
def test_every_variety_gives_the_events_that_were_written(save, variety):
    trace, expected = random_prints(variety, 4000)
    path = save(trace.to_bytes())
    assert query(path, PRINTS) == query(path, PRINTS, "--threads", 1) == expected
    assert problems(path) == {}


# Debian 12's trace-cmd is built without zlib.
@pytest.mark.parametrize("variety", [each for each in VARIETIES if each.get("compression") != "zlib"], ids=str)
def test_trace_cmd_reads_the_same_from_our_writer(save, variety):
    trace, expected = random_prints(variety, 600)
    text = subprocess.check_output(["trace-cmd", "report", "-t", "-i", save(trace.to_bytes())], text=True)
    found = re.findall(r"\[(\d+)\] +(\d+)\.(\d{9}): print: .* (n\d+x*)$", text, re.M)
    assert [(int(seconds + ns), int(cpu), buf) for cpu, seconds, ns, buf in found] == expected


def test_ties_go_to_the_lower_cpu_and_then_to_file_order(save):
    trace = Dat()
    for cpu in (2, 0):
        for number in range(700):
            trace.cpu(cpu).print(5, 7, f"{number:400}")
    assert query(save(trace.to_bytes()), PRINTS) == [(5, cpu, f"{n:400}") for cpu in (0, 2) for n in range(700)]


def test_repeated_pages_are_shifted_in_time(save):
    trace = Dat()
    trace.cpu(0).print(10, 7, "a").print(30, 7, "b")
    trace.repeat(3, 100)
    assert [row[0] for row in query(save(trace.to_bytes()), PRINTS)] == [10, 30, 110, 130, 210, 230]


def test_an_absolute_stamp_takes_its_top_bits_from_the_time_before(save):
    trace, edge = Dat(), 3 << 59
    trace.cpu(0).print(edge - 9, 7, "a").print(edge - 5, 7, "b", absolute=True).print(edge + 5, 7, "c", absolute=True)
    assert [row[0] for row in query(save(trace.to_bytes()), PRINTS)] == [edge - 9, edge - 5, edge + 5]


@pytest.mark.parametrize("options, expected", [
    ([(dat.OFFSET, b"-300\0")], 700),
    ([(dat.OFFSET, b"+300\0")], 1300),
    ([(dat.OFFSET, b"010\0"), (dat.OFFSET, b"0X10\0")], 1000 + 8 + 16),
    ([(dat.DATE, b"0x10\0"), (dat.OFFSET, b"5\0")], 1000 + 16_000 + 5),
    ([(dat.TSC2NSEC, (3).to_bytes(4, "little") + (1).to_bytes(4, "little") + bytes(8)), (dat.OFFSET, b"1\0")], 1501),
])
def test_options_shift_and_scale_time(save, options, expected):
    trace = Dat()
    trace.options += options
    trace.cpu(0).print(1000, 7, "a")
    assert query(save(trace.to_bytes()), PRINTS) == [(expected, 0, "a")]


@pytest.mark.parametrize("version", [6, 7])
def test_the_system_and_a_clock_that_only_counts_are_named(save, version):
    trace = Dat(version, clock="x86-tsc", release="5.4.0-test")
    trace.cpu(0).print(1000, 7, "a")
    path = save(trace.to_bytes())
    facts = dict(query(path, "SELECT name, str_value FROM metadata"))
    names = ["system_name", "system_release", "system_machine", "trace_clock"]
    assert [facts[name] for name in names] == ["Linux", "5.4.0-test", "riscv", "x86-tsc"]
    assert problems(path) == {"dat_clock_not_nanoseconds": 1}


@pytest.mark.parametrize("variety", VARIETIES[:2], ids=str)
def test_a_loss_before_the_first_page_is_an_overwrite_and_later_ones_are_gaps(save, variety):
    trace = Dat(**variety)
    trace.cpu(0).lose(1000).print(10, 7, "a").lose(25).print(20, 7, "b").lose().print(30, 7, "c")
    assert problems(save(trace.to_bytes())) == {
        "ftrace_buffer_overwritten": 1, "ftrace_cpu_has_data_loss": 2, "ftrace_events_lost": 25}


@pytest.mark.parametrize("read, heading, expected", [
    (0, b"", {"ftrace_buffer_overwritten": 1}), (9, b"", {}), (0, b"\nBuffer: other\n\n", {})])
def test_an_overrun_is_an_overwrite_if_that_buffer_was_not_being_read(save, read, heading, expected):
    trace = Dat()
    trace.cpu(1).print(10, 7, "a")
    trace.options += [(dat.CPUSTAT, heading + b"\0"),
                      (dat.CPUSTAT, b"CPU: 1\nentries: 1\noverrun: 8\ncommit overrun: 0\nread events: %d\n\0" % read)]
    assert problems(save(trace.to_bytes())) == expected


@pytest.mark.parametrize("option", [8, 32])
def test_gpuvis_tgids_and_saved_names_reach_threads(save, option):
    trace = Dat()
    trace.options.append((option, b"11 10\n12 10\n"))
    trace.comms = {11: "render thread", 13: "alone"}
    trace.cpu(0).print(1, 11, "a").print(2, 12, "b").print(3, 13, "c")
    sql = "SELECT tid, t.name, pid FROM thread t LEFT JOIN process USING (upid) WHERE tid > 10 ORDER BY tid"
    assert query(save(trace.to_bytes()), sql) == [(11, "render thread", 10), (12, None, 10), (13, "alone", None)]


@pytest.mark.parametrize("print_fmt, release, states", [
    (dat.switch_print_fmt(), "6.1.0", {0: "R", 1: "S", 32: "Z", 128: "I", 256: "R+"}),
    (dat.switch_print_fmt("SDTtZXxKW", "512"), "3.8.0", {16: "Z", 130: "DK", 512: "R+"}),
    (dat.switch_print_fmt("SDTtZXxKWP", "1024"), "3.10.0", {512: "P", 1024: "R+"}),
    (dat.switch_print_fmt(preempted="TASK_REPORT_MAX"), "5.4.0", {128: "I", 256: "R+"}),
    ('""', "4.9.0", {130: "DK", 4096: "R+"}),
])
def test_task_states_mean_what_this_kernel_says(save, print_fmt, release, states):
    trace = Dat(release=release)
    trace.declare_switch(print_fmt)
    for tid, state in enumerate([0, *states], 10):
        trace.cpu(0).switch(tid, "a", tid, "a", tid + 1, state)
    path = save(trace.to_bytes())
    assert [row[0] for row in query(path, "SELECT end_state FROM sched ORDER BY ts")][:-1] == list(states.values())
    numbers = query(path, "SELECT EXTRACT_ARG(arg_set_id, 'prev_state') FROM ftrace_event ORDER BY ts")
    assert [row[0] for row in numbers] == [0, *states]


@pytest.mark.parametrize("variety", VARIETIES[:2], ids=str)
def test_declared_fields_are_bound_even_in_another_system(save, variety):
    trace = Dat(**variety)
    trace.declare_switch(dat.switch_print_fmt(), system="vendor")
    trace.cpu(0).switch(10, "a", 5, "sixteen letters!", 70000, prio=-1).switch(25, "sixteen letters!", 70000, "a", 5)
    sql = "SELECT ts, dur, tid, name, priority FROM sched JOIN thread USING (utid) WHERE ts = 10"
    assert query(save(trace.to_bytes()), sql) == [(10, 15, 70000, "sixteen letters!", -1)]


def test_another_systems_event_of_the_same_name_is_not_bound(save):
    trace = Dat()
    trace.declare("vendor", "sched_switch", ["int next_pid"])
    trace.cpu(0).event(10, 5, "sched_switch", 6)
    assert query(save(trace.to_bytes()), "SELECT (SELECT count(*) FROM sched), count(*) FROM ftrace_event") == [(0, 1)]


@pytest.mark.parametrize("version", [6, 7])
def test_a_latency_trace_is_refused_with_the_command_that_converts_it(save, version):
    trace = Dat(version)
    trace.latency_text = b"# tracer: irqsoff\n"
    assert "trace-cmd report" in run("report", save(trace.to_bytes()), status=1).stderr


def test_uname_names_the_machine(save):
    trace = Dat()
    trace.cpu(0).print(1, 7, "hello")
    assert query(save(trace.to_bytes()), "SELECT name FROM machine") == [("box",)]
