"""Perfetto traces that are cut off or damaged, and files that only begin like one."""

import random
import zlib

import pytest
from harness import problems, query, run
from writers import ftrace, proto
from writers.proto import bundle, compact_sched, marker

PACKETS = [bundle(0, [marker(10 * number + step, "text " * 8) for step in range(4)]) for number in range(1, 9)]
TIMES = [10 * number + step for number in range(1, 9) for step in range(4)]


def times(trace):
    return [ts for ts, in query(trace, "SELECT ts FROM ftrace_event ORDER BY id")]


@pytest.mark.parametrize("whole", [0, 5])
def test_a_cut_file_gives_the_whole_events_of_its_last_bundle(save, whole):
    last = PACKETS[whole]
    trace = save(b"".join(PACKETS[:whole]) + last[:len(last) * 5 // 8])
    assert (times(trace), problems(trace)) == (TIMES[:4 * whole + 2], {"file_cut_off": 1})


@pytest.mark.parametrize("kept", [1, 2, 3, 5])
def test_a_cut_in_a_packets_head_loses_only_that_packet(save, kept):
    trace = save(b"".join(PACKETS[:3]) + PACKETS[3][:kept])
    assert (times(trace), problems(trace)) == (TIMES[:12], {"file_cut_off": 1})


def test_a_cut_compressed_packet_gives_the_whole_packets_in_it(save):
    data, packer = b"".join(PACKETS), zlib.compressobj()
    kept = packer.compress(data[:-50]) + packer.flush(zlib.Z_SYNC_FLUSH)
    lost = packer.compress(data[-50:]) + packer.flush()
    trace = save(proto.field(1, {50: kept + lost})[:-len(lost)])
    assert (times(trace), problems(trace)) == (TIMES[:-4], {"file_cut_off": 1})


@pytest.mark.parametrize("number", [50, 133])
def test_a_compressed_packet_that_does_not_unpack_is_counted(save, number):
    trace = save(PACKETS[0] + proto.field(1, {number: b"\xff" * 40}) + PACKETS[1])
    assert (times(trace), problems(trace)) == (TIMES[:8], {"compression_damaged": 1})


def test_a_compressed_packet_past_the_limit_is_refused(save):
    repeats = (128 << 10 << 3 | 2).to_bytes(3, "little") + b"\0"  # a zstd block: 128 KB of one byte
    trace = save(PACKETS[0] + proto.field(1, {133: b"\x28\xb5\x2f\xfd\x00\x38" + repeats * 3000}) + PACKETS[1])
    assert problems(trace) == {"proto_packet_too_large": 1}


@pytest.mark.parametrize("junk", [b"\0" * 5000, b"\xff" + b"\n" * 5000, b"\xff" + random.Random(1).randbytes(5000)],
                         ids=["zeros", "newlines", "random"])
def test_reading_goes_on_after_junk_between_packets(save, junk):
    trace = save(b"".join(PACKETS[:4]) + junk + b"".join(PACKETS[4:]))
    assert (times(trace), problems(trace)) == (TIMES, {"proto_packet_damaged": 1})


@pytest.mark.parametrize("length", [130, 600, 16000])
def test_a_wrong_length_loses_no_other_packet(save, length):
    wrong = b"\n" + proto.varint(length) + PACKETS[3][3:]
    trace = save(b"".join([*PACKETS[:3], wrong, *PACKETS[4:]]))
    assert set(times(trace)) >= set(TIMES[:12] + TIMES[16:])
    assert problems(trace) == {"proto_packet_damaged": 1}


def test_damaged_events_are_counted_and_the_rest_kept(save):
    short_column = compact_sched([(20, 0, "a", 1, 120), (30, 0, "a", 1, 120)]) | {3: proto.packed([1])}
    events = [marker(10, "a"), proto.message({2: 100, 3: {2: "no time"}}), marker(1 << 63, "late"), marker(40, "b")]
    trace = save(bundle(0, events, short_column) + bundle(1 << 20, [marker(50, "no such CPU")]))
    assert times(trace) == [10, 20, 40]
    assert problems(trace).items() >= {"ftrace_bundle_tokenizer_errors": 3, "proto_packet_damaged": 1}.items()


def test_flipped_bytes_never_crash(save):
    compact = compact_sched([(200 + n, 1, f"t{n}", n, 120) for n in range(9)], [(205, 1, "w", 7, 120)])
    rest = (proto.snapshot({6: 5, 3: (7, 10)}, primary=3) + proto.process_tree(5, [(9, 2, ["a", "b"])], [(8, 9, "c")])
            + proto.system_info("4.9.1") + proto.deflated(PACKETS[4]) + proto.zstd_stored(PACKETS[5])
            + bundle(1, [proto.generic(90, "cpu_idle", state=1, cpu_id=0), proto.event(95, 65536, {1: 4})], compact,
                     previous_end=3, more={11: proto.descriptor(65536, "a", "b", c=3)}, beside=proto.symbols({1: "f"})))
    rng = random.Random(1)
    for _ in range(40):
        damaged = bytearray(rest * 8)
        for _ in range(30):
            damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        trace = save(b"".join(PACKETS[:3]) + damaged)
        assert query(trace, "SELECT count(display_value) FROM ftrace_event JOIN args USING (arg_set_id)") > [(0,)]


@pytest.mark.parametrize("start", ["\n", "\n\n", "\n\r\n"])
def test_text_that_begins_with_a_newline_is_text(save, start):
    trace = save(start + ftrace.trace(ftrace.marker(10, "hello")))
    assert times(trace) == [10_000]


def test_random_bytes_after_a_packets_tag_are_no_trace(save):
    rng = random.Random(1)
    for size in (3, 100, 5000, 300_000) * 5:
        run("query", save(b"\n" + rng.randbytes(size)), "-Q", "SELECT 1", status=1)


def test_packets_inside_a_large_packet_are_not_taken_for_the_traces_own(save):
    """Workers guess where packets begin, and here every guess is wrong."""
    decoy = proto.packet({1999: bundle(0, [marker(1, "decoy")]) * 20_000})
    trace = save(b"".join(packet + decoy for packet in PACKETS[:3]) + PACKETS[3])
    assert times(trace) == TIMES[:16]
    assert sorted(problems(trace).values()) == [3]


def test_damage_far_into_a_file_costs_only_what_it_covers(save):
    rng = random.Random(3)
    packets = [bundle(0, [marker(ts, "x" * rng.randrange(3000))]) for ts in range(1, 1001)]
    damaged = set(rng.sample(range(10, 1000, 5), 40))
    trace = save(b"".join(b"\xff" * len(packet) if ts in damaged else packet for ts, packet in enumerate(packets, 1)))
    assert times(trace) == [ts for ts in range(1, 1001) if ts not in damaged]
    assert problems(trace) == {"proto_packet_damaged": len(damaged)}
