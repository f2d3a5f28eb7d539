"""Kernel events, processes and clocks in Perfetto's protobuf."""

import bisect
import random

import pytest
from harness import problems, query
from writers import proto
from writers.proto import BOOT, MONOTONIC, MONOTONIC_RAW, bundle, compact_sched, event, marker, snapshot, switch

APP, GAME, IDLE = ("app", 100), ("game", 200), ("swapper/0", 0)
ARGS = "SELECT key, display_value FROM ftrace_event JOIN args USING (arg_set_id) WHERE ts = {} ORDER BY key"
SCHED = "SELECT ts, dur, tid, end_state FROM sched JOIN thread USING (utid) WHERE end_state IS NOT NULL ORDER BY ts"


def times(trace):
    return [ts for ts, in query(trace, "SELECT ts FROM ftrace_event ORDER BY id")]


def test_switches_become_sched_rows(save):
    trace = save(bundle(0, [switch(10, IDLE, APP, 0), switch(30, APP, GAME, 2), switch(70, GAME, IDLE, 256)]))
    assert query(trace, SCHED) == [(10, 20, 100, "D"), (30, 40, 200, "R+")]
    assert query(trace, "SELECT trace_type FROM trace_file") == [("proto",)]
    assert problems(trace) == {}


def test_compact_switches_become_the_same_rows(save):
    rows = [(30, 2, *GAME, 120), (70, 256, *IDLE, 120)]
    trace = save(bundle(0, [switch(10, IDLE, APP, 0)], compact_sched(rows)))
    assert query(trace, SCHED) == [(10, 20, 100, "D"), (30, 40, 200, "R+")]


@pytest.mark.parametrize("release, number, state", [
    ("4.9.112-g1", 4096, "R+"), ("4.9.112-g1", 130, "DK"), ("4.14.0", 256, "R+"), ("6.1-rc2", 128, "I"),
    ("6.1-rc2", 64, "P"), ("3.18.31", 64, "x"), (None, 2048, "R+"), (None, 128, "I")])
def test_the_kernel_version_says_what_a_state_means(save, release, number, state):
    info = proto.system_info(release) if release else b""
    trace = save(bundle(0, [switch(10, IDLE, APP), switch(30, APP, IDLE, number)]) + info)
    assert query(trace, SCHED) == [(10, 20, 100, state)]
    assert query(trace, "SELECT str_value FROM metadata WHERE name = 'system_release'") == [(release,)] * bool(release)


def test_a_compact_switch_has_the_previous_thread_among_its_arguments(save):
    trace = save(bundle(0, compact=compact_sched([(10, 0, "app", 100, 110)]))
                 + bundle(1, compact=compact_sched([(15, 0, "other", 300, 120)]))
                 + bundle(0, compact=compact_sched(wakings=[(20, 3, "game", 200, -1)]))
                 + bundle(0, compact=compact_sched([(30, 1, "game", 200, -1)])))
    assert dict(query(trace, ARGS.format(30))) == {
        "prev_comm": "app", "prev_pid": "100", "prev_prio": "110", "prev_state": "1",
        "next_comm": "game", "next_pid": "200", "next_prio": "-1"}
    assert dict(query(trace, ARGS.format(20))) == {"comm": "game", "pid": "200", "prio": "-1", "target_cpu": "3"}
    assert query(trace, "SELECT tid FROM ftrace_event JOIN thread USING (utid) WHERE ts = 20") == [(100,)]


def test_at_one_time_compact_switches_come_before_wakings_and_other_events(save):
    compact = compact_sched([(5, 0, *GAME, 120), (10, 1, *APP, 120)], [(10, 0, *GAME, 120)])
    trace = save(bundle(0, [marker(10, "hello")], compact))
    assert query(trace, "SELECT name FROM ftrace_event WHERE ts = 10 ORDER BY id") == [
        ("sched_switch",), ("sched_waking",), ("print",)]


def test_an_undeclared_event_has_its_names_and_no_absent_field(save):
    trace = save(bundle(0, [event(10, 341, {1: -5, 4: "battery", 9: 7})]))
    assert query(trace, "SELECT name FROM ftrace_event") == [("thermal_temperature",)]
    assert dict(query(trace, ARGS.format(10))) == {"id": "-5", "field_9": "7", "thermal_zone": "battery"}


def test_an_unknown_event_is_kept_under_its_number(save):
    trace = save(bundle(0, [event(10, 5000, {1: 7, 2: "text"})]))
    assert query(trace, "SELECT name FROM ftrace_event") == [("event_5000",)]
    assert dict(query(trace, ARGS.format(10))) == {"field_1": "7", "field_2": "text"}
    assert problems(trace) == {"ftrace_event_unnamed": 1}


def test_generic_events_of_both_kinds_reach_the_models_by_name(save):
    described = proto.descriptor(65536, "power", "cpu_frequency", cpu_id=4, state=4)
    trace = save(bundle(0, [proto.generic(10, "cpu_frequency", cpu_id=2, state=300), event(20, 65536, {1: 2, 2: 400}),
                            proto.generic(30, "vendor_event", level=-3, who="me")])
                 + bundle(1, more={11: described}))
    assert query(trace, "SELECT ts, cpu, value FROM counter JOIN cpu_counter_track t ON t.id = track_id") == [
        (10, 2, 300), (20, 2, 400)]
    assert query(trace, "SELECT name FROM ftrace_event") == [("cpu_frequency",)] * 2 + [("vendor_event",)]
    assert dict(query(trace, ARGS.format(20))) == {"cpu_id": "2", "state": "400"}
    assert dict(query(trace, ARGS.format(30))) == {"level": "-3", "who": "me"}


def test_a_symbol_means_what_its_sequence_interned_since_it_was_last_cleared(save):
    def blocked(ts, symbol, **options):
        return bundle(0, [event(ts, 18, {1: 100, 2: symbol, 3: 0})], **options)

    trace = save(blocked(10, 1, beside=proto.symbols({1: "first", 2: "second"}, cleared=True))
                 + blocked(20, 1, beside=proto.symbols({1: "other"}), sequence=2) + blocked(30, 2)
                 + blocked(40, 1, beside=proto.symbols({1: "third"}, cleared=True)) + blocked(50, 2))
    assert query(trace, "SELECT EXTRACT_ARG(arg_set_id, 'caller') FROM ftrace_event") == [
        ("first",), ("other",), ("second",), ("third",), (2,)]


def test_a_process_tree_names_processes_and_threads(save):
    processes = [(100, 1, ["/bin/my app", "-v"]), (200, 1, ["game --fast"]), (300, 2, ["kworker/4:2-events"])]
    trace = save(proto.process_tree(5, processes, [(101, 100, "render")]) + bundle(0, [marker(10, "x", 101)]))
    assert query(trace, "SELECT pid, name, cmdline FROM process WHERE pid >= 100 ORDER BY pid") == [
        (100, "/bin/my app", "/bin/my app -v"), (200, "game", "game --fast"), (300, "kworker/4:2", "kworker/4:2")]
    assert query(trace, "SELECT t.name, pid FROM thread t JOIN process USING (upid) WHERE tid = 101") == [
        ("render", 100)]


@pytest.mark.parametrize("packets, expected", [
    ([bundle(0, [marker(10, "a")], previous_end=0), bundle(0, [marker(20, "b")], previous_end=10)], {}),
    ([bundle(0, [marker(10, "a")]), bundle(0, [marker(20, "b")], lost=1)], {"ftrace_cpu_has_data_loss": 1}),
    ([bundle(0, [marker(10, "a")]), bundle(0, lost=1), bundle(0, [marker(20, "b")])], {"ftrace_cpu_has_data_loss": 1}),
    ([bundle(0, [marker(10, "a")], previous_end=0), bundle(0, [marker(20, "b")], previous_end=15)],
     {"ftrace_cpu_has_data_loss": 1}),
    ([bundle(0, [marker(10, "a")], previous_end=0), bundle(1, [marker(20, "b")], previous_end=15)],
     {"ftrace_buffer_overwritten": 1}),
    ([bundle(0, [marker(10, "a")], lost=1)], {"ftrace_buffer_overwritten": 1}),
    ([bundle(0, [marker(10, "a")], beside={42: 1}), bundle(0, [marker(20, "b")], beside={42: 1})],
     {"ftrace_bundles_dropped": 1}),
    ([proto.packet({34: {1: 1, 2: {3: 5}}}), proto.packet({34: {1: 2, 2: [{3: 25}, {8: 2}]}})],
     {"ftrace_events_lost": 22}),
], ids=["none", "flag", "flag alone", "missing bundle", "ring buffer", "flag first", "dropped packet", "overruns"])
def test_losses_are_told_apart(save, packets, expected):
    assert problems(save(b"".join(packets))) == expected


def test_events_older_than_the_recording_are_left_out_unless_it_asked_for_them(save):
    packets = bundle(0, [marker(10, "a"), marker(20, "b")]) + proto.packet({69: {2: 1}}, ts=20)
    assert times(save(packets)) == [20]
    assert problems(save(packets)) == {"ftrace_packet_before_tracing_start": 1}
    assert times(save(packets + proto.packet({34: {1: 1, 8: 1}}))) == [10, 20]


def test_packets_that_are_not_read_are_counted(save):
    trace = save(bundle(0, [marker(10, "a")]) + proto.packet({38: {1: 5}}, ts=1) * 3)
    assert times(trace) == [10]
    assert problems(trace) == {"proto_packet_not_read": 3}


def test_a_bundles_own_pair_of_times_converts_its_clock(save):
    assert times(save(bundle(0, [marker(10, "a")], more={5: 3, 6: 100, 7: 5100}))) == [5010]


def test_a_clock_that_cannot_be_converted_keeps_its_times_and_warns(save):
    trace = save(bundle(0, [marker(10, "a")], more={5: 4}))
    assert (times(trace), problems(trace)) == ([10], {"clock_sync_failure": 1})


def test_a_scoped_clock_belongs_to_its_sequence_and_has_its_unit(save):
    """The primary clock is two hops from the kernel's, through sequence 2's clock of microseconds."""
    trace = save(bundle(0, [marker(7000, "a")])
                 + snapshot({64: 1, BOOT: 5}, sequence=3) + snapshot({64: (2, 1000), BOOT: 5000}, sequence=2)
                 + snapshot({64: (3, 1000), MONOTONIC: 90000}, primary=MONOTONIC, sequence=2))
    assert times(trace) == [91000]


@pytest.mark.parametrize("seed", range(3))
def test_each_hop_uses_the_latest_snapshot_that_is_not_later(save, seed):
    rng = random.Random(seed)

    def pairs():
        return [(ts, ts + 1000 + rng.randrange(500)) for ts in sorted(rng.sample(range(100, 10000), 12))]

    def hop(ts, known):
        source, target = known[max(bisect.bisect(known, (ts, 1 << 62)) - 1, 0)]
        return ts - source + target

    first, second = pairs(), pairs()
    stamps = sorted(rng.sample(range(12000), 300) + [ts + step for ts, _ in first for step in (-1, 0)])
    snapshots = [snapshot({MONOTONIC_RAW: a, 200: b}) for a, b in first]
    snapshots += [snapshot({200: a, BOOT: b}) for a, b in second]
    rng.shuffle(snapshots)
    trace = save(bundle(0, [marker(ts, "a") for ts in stamps], more={5: 4}) + b"".join(snapshots))
    assert times(trace) == sorted(hop(hop(ts, first), second) for ts in stamps)


@pytest.mark.parametrize("pack, threads", [(None, 1), (None, 4), (proto.deflated, 4), (proto.zstd_stored, 2)])
def test_a_long_trace_gives_every_event_in_order_with_its_arguments(save, pack, threads):
    rng, packets, expected, ts = random.Random(1), [], [], 10**12
    for _ in range(60):
        drained = [([], [], []) for _ in range(3)]
        for _ in range(150):
            ts += rng.randint(1, 10**rng.randint(0, 7))
            cpu, kind, tid = rng.randrange(3), rng.randrange(3), ts % 999
            drained[cpu][kind].append((ts, 1, f"t{tid}", tid, 120) if kind else marker(ts, f"{tid:>200}"))
            expected.append((ts, cpu, tid if kind else f"{tid:>200}\n"))
        made = [bundle(cpu, plain, compact_sched(*compact)) for cpu, (plain, *compact) in enumerate(drained)]
        packets += [pack(*made)] if pack and rng.random() < 0.7 else made
    value = ", ".join(f"EXTRACT_ARG(arg_set_id, '{key}')" for key in ("buf", "next_pid", "pid"))
    sql = f"SELECT ts, cpu, coalesce({value}) FROM ftrace_event ORDER BY id"
    assert query(save(b"".join(packets)), sql, "--threads", threads) == expected


def test_a_packet_larger_than_a_read_is_whole(save):
    trace = save(bundle(0, [marker(ts, "x" * 1000) for ts in range(1, 601)]) + bundle(0, [marker(601, "y")]))
    assert (times(trace), problems(trace)) == (list(range(1, 602)), {})
