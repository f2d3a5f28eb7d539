"""trace.dat files that were cut off or damaged."""

import random
import re

import pytest
from harness import problems, query, run
from writers import dat
from writers.dat import Dat

TEXTS = "SELECT cpu, EXTRACT_ARG(arg_set_id, 'buf') FROM ftrace_event ORDER BY cpu, ts"
COUNT = 1500


def text(cpu, number):
    return f"<{cpu}:{number:05}>"


def two_cpus(**variety):
    """CPUs 0 and 2 have events, and the statistics say that 1 has none."""
    trace = Dat(**variety)
    trace.options.append((dat.CPUSTAT, b"CPU: 1\nentries: 0\noverrun: 0\nread events: 0\n\0"))
    for cpu in (0, 2):
        for number in range(COUNT):
            trace.cpu(cpu).print(1000 + 10 * number, 7, text(cpu, number))
    return trace


@pytest.mark.parametrize("version", [6, 7])
def test_a_cut_file_gives_every_whole_record_and_a_warning(save, version):
    data, rng = two_cpus(version=version).to_bytes(), random.Random(version)
    ends = [(found.end(), int(found[2]), found[1].decode()) for found in re.finditer(rb"(<(\d):\d+>)\n\0\0", data)]
    for cut in [ends[0][0], ends[-1][0] - 1, 3 * 4096, *rng.sample(range(ends[0][0], ends[-1][0]), 6)]:
        path = save(data[:cut])
        assert query(path, TEXTS) == [(cpu, buf) for end, cpu, buf in ends if end <= cut]
        assert problems(path) == {"file_cut_off": 1, **({"dat_cpus_guessed": 1} if version == 7 else {})}


@pytest.mark.parametrize("compression", ["zstd", "zlib"])
def test_a_cut_compressed_file_gives_every_whole_block(save, compression):
    trace = two_cpus(version=7, compression=compression)
    data, pages = trace.to_bytes(), trace.cpu(2).data()
    block_size = dat.PAGES_PER_BLOCK * trace.page_size
    path = save(data[:data.index(trace.block(pages[block_size:])) + 12])
    kept = pages[:block_size].count(b"<2:")
    assert query(path, TEXTS) == [(0, text(0, n)) for n in range(COUNT)] + [(2, text(2, n)) for n in range(kept)]
    assert problems(path)["file_cut_off"] == 1


@pytest.mark.parametrize("version", [6, 7])
@pytest.mark.parametrize("size", [10, 18, 30, 700])
def test_a_file_cut_before_its_events_is_refused(save, version, size):
    assert "cut off" in run("report", save(two_cpus(version=version).to_bytes()[:size]), status=1).stderr


def test_a_damaged_page_costs_only_its_own_events(save):
    trace = Dat()
    trace.cpu(0).print(1, 7, "first").end_page().print(2, 7, "second").end_page().print(3, 7, "third")
    data = bytearray(trace.to_bytes())
    data[-2 * 4096 + 9] = 0xFF  # the second page claims more than it can hold
    path = save(bytes(data))
    assert query(path, TEXTS) == [(0, "first"), (0, "third")]
    assert problems(path) == {"dat_page_damaged": 1}


def test_records_of_no_known_type_too_short_or_at_no_possible_time_are_counted(save):
    trace = Dat()
    switch = trace.formats["sched_switch"].record(7, ["a", 7, 120, 0, "b", 8, 120])
    trace.cpu(0).record(1, b"\xff" * 8).record(2, switch[:40]).print(3, 7, "kept").end_page().print(1 << 63, 7, "late")
    path = save(trace.to_bytes())
    assert query(path, TEXTS) == [(0, "kept")]
    assert problems(path) == {"dat_format_missing": 1, "dat_record_damaged": 2}


@pytest.mark.parametrize("variety", [{}, dict(version=7, order="big"), dict(version=7, compression="zlib")], ids=str)
def test_changed_bytes_give_an_answer_or_a_refusal(save, variety):
    trace, rng = Dat(page_size=512, **variety), random.Random(3)
    trace.symbols, trace.constants, trace.comms = {0x1000: "f"}, {0x2000: "%s %*d %pS"}, {7: "a"}
    trace.declare("test", "mixed", ["__data_loc char[] name", "__rel_loc u32[] ids", "u16 pair[2]"])
    for ts in range(1, 200, 10):
        cpu = trace.cpu(ts % 3, "other" if ts > 150 else "").switch(ts, "a", 7, "b", 8).print(ts + 1, 8, "B|8|x")
        cpu.event(ts + 2, 8, "bprint", 0x1000, 0x2000, b"abc\0" + bytes(16)).event(ts + 3, 8, "mixed", "n", [1], [2, 3])
    data = trace.to_bytes()
    for _ in range(30):
        changed = bytearray(data)
        for place in rng.sample(range(10, len(data)), rng.choice([2, 8, 30])):
            changed[place] ^= rng.randrange(1, 256)
        run("query", save(bytes(changed)), "-Q", "SELECT count(*), max(length(display_value)) FROM args", status=(0, 1))
