"""Text traces that are cut, damaged or incomplete, and what happens at the edges of chunks."""

import os
import random

import pytest
from harness import problems, query, report, run
from writers.ftrace import line, marker, switch, trace

CHUNK = 256 << 10
COUNT = "SELECT count(*) FROM ftrace_event"


def tick(us, cpu=0):
    return line(us, "tick", "n=1", cpu=cpu)


def comments(size):
    """Exactly `size` bytes."""
    return ("#" * 99 + "\n") * (size // 100 - 1) + "#" * (size % 100 + 99) + "\n"


def test_lines_not_understood_are_counted_with_their_line(save):
    path = save(trace(tick(1), "what is this\n", tick(2).replace("[000]", "[9999]"),
                      tick(3).replace("    0.", "99999999999."), marker(4, "B|100|a"),
                      tick(5).replace(":", ";"), tick(6)))
    assert query(path, "SELECT ts FROM ftrace_event") == [(1000,), (4000,), (6000,)]
    assert problems(path)["text_line_not_understood"] == 4
    assert "line 4" in run("query", path, "-Q", COUNT).stderr


def test_a_header_above_nothing_readable_gives_a_warning(save):
    assert problems(save(trace("1 2 3\n", "4 5 6\n"))) == {"text_line_not_understood": 2}


@pytest.mark.parametrize("text", ["prev_comm=a prev_pid=1", "gibberish", "a:1 [120] S ==> b:99999999999999999999 [1]"])
def test_a_known_event_with_unknown_text_stays_raw(save, text):
    path = save(trace(line(1, "sched_switch", text)))
    assert query(path, f"SELECT ({COUNT}), count(*) FROM sched") == [(1, 0)]
    assert problems(path) == {"text_event_not_understood": 1}


def test_a_cut_line_warns_and_reaches_no_model(save):
    last = marker(2, "C|100|depth|12345")
    for size in [1, 20, 30, 45, 55, len(last) - 7, len(last) - 3, len(last) - 1]:
        done = run("query", save(trace(marker(1, "C|100|depth|7"), last[:size])), "--format", "csv", "-Q",
                   "SELECT group_concat(CAST(value AS INT)) AS v FROM counter")
        assert done.stdout.split()[1].strip('"') == "7" and "cut off" in done.stderr


@pytest.mark.parametrize("size", [70_000, 3 * CHUNK])
def test_a_line_past_the_limit_is_skipped_once(save, size):
    path = save(trace(tick(1), marker(2, "x" * size), marker(3, "y" * 60_000), tick(4)))
    assert query(path, "SELECT ts FROM ftrace_event") == [(1000,), (3000,), (4000,)]
    assert problems(path)["text_line_too_long"] == 1


def test_no_line_is_lost_or_doubled_at_a_chunks_edge(save):
    """Each block is a byte longer than a chunk, so that the edge falls on each byte of its last lines in turn."""
    def block(n):
        lines = marker(10 * n, "B|100|one\ntwo") + "CPU:1 [LOST 3 EVENTS]\n" + marker(10 * n + 1, "E")
        return comments(CHUNK + 1 - len(lines)) + lines

    count = 190
    path = save(tick(0, cpu=1) + "".join(block(n) for n in range(1, count + 1)))
    assert query(path, "SELECT name, count(*), sum(dur) FROM slice GROUP BY 1") == [("one\ntwo", count, count * 1000)]
    assert problems(path) == dict(text_marker_continued=count, ftrace_cpu_has_data_loss=count,
                                  ftrace_events_lost=3 * count)


@pytest.mark.parametrize("note", ["CPU:1 [LOST 5 EVENTS]", "CPU:1 [5 EVENTS DROPPED]", "CPU:1 [EVENTS DROPPED]",
                                  "second: CPU:1 [5 EVENTS DROPPED]"])
@pytest.mark.parametrize("distance", [200, CHUNK])
def test_lost_events_are_dated_by_their_cpus_next_event(save, note, distance):
    path = save(trace(tick(1, cpu=1), note + "\n", tick(2), comments(distance), tick(3), tick(7_654_321, cpu=1)))
    assert query(path, "SELECT cpu, ts + dur, count FROM lost_span") == [(1, 7_654_321_000, 5 if "5" in note else None)]


def test_perf_reports_lost_events(save):
    path = save("            perf   214 [000]    39.986670: a:b_c: n=1\n"
                "            perf   214 [000]    39.986680: PERF_RECORD_LOST lost 25\n")
    assert query(path, COUNT) == [(1,)]
    assert query(path, "SELECT ts + dur, count FROM lost_span") == [(39_986_680_000, 25)]


@pytest.mark.parametrize("written, start", [(3, 1000), (9, 5000)])
def test_a_buffers_start_counts_only_under_a_header_that_shows_an_overrun(save, written, start):
    path = save(trace(f"# entries-in-buffer/entries-written: 3/{written}   #P:2\n", tick(1),
                      "##### CPU 1 buffer started ####\n", tick(5, cpu=1), tick(9)))
    assert report(path)["start"] == start


def busy_trace(rng, count):
    threads = [(f"t{n}", 100 + n) for n in range(6)]
    return trace(*(rng.choice([switch(n, *rng.sample(threads, 2)), marker(n, "B|100|" + "x" * (n % 70)), marker(n, "E"),
                               tick(n) + "\n" * (n % 80)]) for n in range(count)))


def test_the_portable_scanner_finds_the_same_lines(save):
    path = save(busy_trace(random.Random(1), 6000))
    portable = dict(os.environ, FENCELINE_NO_AVX2="1")
    assert query(path, "SELECT count(*), sum(ts) FROM ftrace_event", env=portable) == [(6000, sum(range(6000)) * 1000)]


@pytest.mark.parametrize("seed", range(4))
def test_changed_bytes_spare_the_other_lines(save, seed):
    rng = random.Random(seed)
    data = bytearray(busy_trace(rng, 4000).encode())
    for _ in range(1000):
        data[rng.randrange(100, len(data))] = rng.choice(b"\0\xff\n\r :=[]()-.09x")
    sql = f"SELECT ({COUNT}), count(*) FROM ftrace_event JOIN args USING (arg_set_id)"
    (events, _), = query(save(bytes(data)), sql)
    assert 3000 <= events <= 4000


def test_lines_padded_with_spaces_read_as_they_were(save):
    text = trace(line(1, "irq_handler_entry", "irq=9 name=acpi"), marker(2, "B|100|draw"), marker(3, "E"))
    path = save(text.replace("\n", "   \r\n"))
    assert query(path, "SELECT name, dur FROM slice WHERE name LIKE 'draw%'") == [("draw", 1000)]
    assert query(path, "SELECT EXTRACT_ARG(arg_set_id, 'name') FROM ftrace_event LIMIT 1") == [("acpi",)]


@pytest.mark.parametrize("chatter", ["", "capturing trace... done\nTRACE:\n"])
def test_lines_that_end_in_cr_alone_are_refused_by_name(save, chatter):
    assert "CR alone" in run(save((chatter + trace(tick(1), tick(2))).replace("\n", "\r")), status=1).stderr
