"""The state of Perfetto's packet sequences: interning, defaults, losses and clocks."""

import random

import pytest
from harness import problems, query
from writers import proto
from writers.proto import BOOT, MONOTONIC, packet, snapshot
from writers.track_event import CLEARED, INSTANT, NEEDS_STATE, event, interned, track

SLICES = "SELECT ts, name FROM slice ORDER BY ts"


def test_an_interned_id_belongs_to_one_sequence_until_it_clears(save):
    trace = save(packet(interned(2, {1: "a"}) | CLEARED) + packet(interned(2, {1: "b"}) | CLEARED, sequence=2)
                 + event(10, INSTANT, 1, 1) + event(20, INSTANT, 1, 1, sequence=2)
                 + event(30, INSTANT, 1, 1, beside=interned(2, {1: "c"}) | CLEARED)
                 + event(40, INSTANT, 1, 1, beside=CLEARED))
    assert query(trace, SLICES) == [(10, "a"), (20, "b"), (30, "c"), (40, None)]
    assert problems(trace) == {"track_event_name_unknown": 1}


def test_packets_that_need_lost_state_are_counted_until_the_next_clearing(save):
    trace = save(event(1, INSTANT, 1, "early", beside=NEEDS_STATE) + packet(CLEARED)
                 + event(2, INSTANT, 1, "sound", beside=NEEDS_STATE)
                 + event(3, INSTANT, 1, "lost", beside=NEEDS_STATE | {42: 1}) + event(4, INSTANT, 1, "needs none")
                 + event(5, INSTANT, 1, "again", beside={13: 3}))
    assert query(trace, SLICES) == [(2, "sound"), (4, "needs none"), (5, "again")]
    assert problems(trace) == {"packet_skipped_seq_needs_incremental_state_invalid": 2}


def test_defaults_give_the_clock_and_track_until_a_clearing(save):
    trace = save(snapshot({BOOT: 1000, MONOTONIC: 0}) + track(7, "mine") + packet({59: {58: MONOTONIC, 11: {11: 7}}})
                 + event(10, INSTANT, None, "a") + event(20, INSTANT, None, "b", beside=CLEARED))
    assert query(trace, "SELECT ts, t.name FROM slice JOIN track t ON t.id = track_id ORDER BY ts") == [
        (20, "Default Track"), (1010, "mine")]


def test_an_incremental_clock_counts_from_the_packet_before(save):
    def restart(micros, sequence=1):
        return packet({6: {1: [{1: 64, 2: micros, 3: 1, 4: 1000}, {1: MONOTONIC, 2: micros * 1000}]}}, None, sequence)

    trace = save(snapshot({BOOT: 7, MONOTONIC: 0}) + restart(100) + restart(500, 2)
                 + event(1, INSTANT, 1, "a", clock=64) + event(5, INSTANT, 1, "b", clock=64, sequence=2)
                 + packet({35: {}}, 10, clock=64) + event(2, INSTANT, 1, "c", clock=64)
                 + restart(900) + event(3, INSTANT, 1, "d", clock=64))
    assert query(trace, SLICES) == [(101_007, "a"), (113_007, "c"), (505_007, "b"), (903_007, "d")]


def test_times_that_cannot_be_placed_are_counted(save):
    trace = save(snapshot({BOOT: 0, MONOTONIC: 50}) + event(10, INSTANT, 1, "no path", clock=200)
                 + event(10, INSTANT, 1, "negative", clock=MONOTONIC) + event(2**63 - 1, INSTANT, 1, "absurd")
                 + event(None, INSTANT, 1, "none") + event(60, INSTANT, 1, "fine", clock=MONOTONIC))
    assert query(trace, SLICES) == [(10, "fine")]
    assert problems(trace) == {"clock_sync_failure_no_path": 1, "proto_packet_time_invalid": 2,
                               "track_event_invalid_timestamp": 1}


def test_bookkeeping_is_no_loss_but_unread_events_are(save):
    quiet = b"".join(packet({number: {2: {}}}) for number in (5, 33, 36, 51, 89))
    trace = save(quiet + event(1, INSTANT, 1, "a") + packet({5: {1: {}}}) + packet({900: {}}))
    assert problems(trace) == {"proto_packet_not_read": 2}


@pytest.mark.parametrize("wrap", [b"".join, lambda packets: proto.deflated(*packets)], ids=["plain", "compressed"])
def test_late_arguments_use_the_state_at_their_packet_on_any_number_of_threads(save, wrap):
    rng, packets, expected, words = random.Random(5), [], [], {}
    for ts in range(20_000):
        sequence = rng.randrange(1, 9)
        if sequence not in words or rng.random() < 0.01:
            words[sequence] = {iid: f"word {rng.random()}" for iid in (1, 2)}
            packets.append(packet(interned(29, words[sequence]) | CLEARED, sequence=sequence))
        iid = rng.choice((1, 2))
        packets.append(event(ts, INSTANT, sequence, "x" * 40, {4: {10: "word", 17: iid}}, sequence=sequence))
        expected.append((ts, words[sequence][iid]))
    trace = save(b"".join(wrap(packets[at:at + 500]) for at in range(0, len(packets), 500)))
    sql = "SELECT ts, extract_arg(arg_set_id, 'debug.word') FROM slice"
    for threads in ("1", "4"):
        assert query(trace, sql, "--threads", threads) == expected
