"""The report's render stages and GPU counters, and its advice. Times are in nanoseconds."""

import json
import random

import pytest
from harness import report, run
from test_report import IDLE
from test_report_text import assert_fits_a_screen, words
from writers.ftrace import switch, trace
from writers.proto import packet

STAGES = ["pass", "bin", "draw"]
PERCENT = 37


def stages(*rows, gpu=0, pid=100):
    """Each row is (name, ts, dur)."""
    specifications = {1: {1: pid, 2: pid}, 2: [{1: "queue"}], 3: [{1: name} for name in STAGES]}
    return b"".join(
        packet({53: {1: n, 2: dur, 3: 0, 4: STAGES.index(name), 5: pid, 7: None if n else specifications, 11: gpu}},
               ts, sequence=pid)
        for n, (name, ts, dur) in enumerate(rows))


def counters(names, *samples):
    """Each sample is (ts, {number: value}), and describes the time since the one before."""
    specs = [{1: n, 2: name, 7: PERCENT} for n, name in enumerate(names, 1)]
    return packet({52: {1: {1: specs}}}, samples[0][0]) + b"".join(
        packet({52: {2: [{1: n, 2: value} for n, value in values.items()]}}, ts) for ts, values in samples)


FRAMES = stages(("pass", 1000, 400), ("bin", 1000, 100), ("draw", 1100, 250), ("pass", 1800, 200), ("draw", 1850, 100))


def stage_rows(result, gpu=0):
    return [tuple(stage.values()) for stage in result["gpus"][gpu]["stages"]]


def test_a_stages_own_time_leaves_out_the_stages_inside_it(save):
    path = save(FRAMES)
    assert stage_rows(report(path)) == [
        ("draw", 2, 350, 350, 175), ("pass", 2, 600, 150, 300), ("bin", 1, 100, 100, 100)]
    assert "pass 15.0% 600 ns 2 300 ns" in words(run("report", path).stdout)


def test_stages_are_clipped_to_the_window_and_counted_where_they_begin(save):
    result = report(save(FRAMES), "--from", "@1200ns", "--to", "@1820ns")
    assert stage_rows(result) == [("draw", 0, 150, 150, None), ("pass", 1, 220, 70, 200)]


def test_each_gpu_has_its_own_stages(save):
    result = report(save(stages(("bin", 1000, 10)) + stages(("bin", 1000, 30), gpu=1, pid=200)))
    assert [stage_rows(result, gpu) for gpu in (0, 1)] == [[("bin", 1, 10, 10, 10)], [("bin", 1, 30, 30, 30)]]


def test_one_process_gets_only_its_own_stages(save):
    path = save(stages(("bin", 1000, 10)) + stages(("bin", 2000, 30), pid=200))
    assert stage_rows(report(path, "--process", "200")) == [("bin", 1, 30, 30, 30)]


@pytest.mark.parametrize("seed", range(4))
def test_a_counters_figures_are_those_of_its_value_at_each_instant(save, seed):
    chance = random.Random(seed)
    times = [1000, *sorted(chance.sample(range(1001, 5000), 300)), 5000]
    values = [chance.choice([0, chance.randrange(100)]) for _ in times]
    start, end = chance.randrange(1000, 2000), chance.randrange(4000, 5000)
    instants = [value for before, ts, value in zip(times, times[1:], values[1:])
                for instant in range(before, ts) if start <= instant < end]
    path = save(counters(["busy"], *((ts, {1: value}) for ts, value in zip(times, values))))
    (counter,) = report(path, "--from", f"@{start}ns", "--to", f"@{end}ns")["gpus"][0]["counters"]
    assert counter["mean"] == pytest.approx(sum(instants) / len(instants))
    assert counter["nonzero_mean"] == pytest.approx(sum(instants) / sum(map(bool, instants)))
    assert (counter["max"], counter["sampled_ns"]) == (max(instants), end - start)


def test_a_trace_of_counters_leads_with_them(save):
    path = save(counters(["busy", "still", "unread", "unread too"],
                         (1000, {1: 0, 2: 0}), (1100, {1: 80, 2: 0}), (1400, {1: 0, 2: 0}), (9000, {2: 0})))
    gpu = report(path)["gpus"][0]
    assert [(c["name"], c["mean"], c["nonzero_mean"], c["max"]) for c in gpu["counters"]] == [
        ("busy", 20, 80, 80), ("still", 0, None, 0)]
    assert gpu["unsampled_counters"] == 2
    lines = words(run("report", path).stdout)
    assert lines[4:6] == [f"busy 20 80 80 {gpu['counters'][0]['unit']}",
                          "counters not shown: 1 always zero, 2 declared but never sampled"]


def test_stages_and_many_counters_share_one_screen(save):
    values = dict.fromkeys(range(1, 100), 10**9)
    names = [f"{n} " + "x" * 200 for n in values]
    text = run("report", save(FRAMES + counters(names, (1000, values), (2000, values)))).stdout
    assert "draw" in text and "1.00 G" in text
    assert_fits_a_screen(text)


@pytest.mark.parametrize("content, advice", [
    (counters(["busy"], (1000, {1: 0}), (2000, {1: 5})), "Perfetto's config"),
    (trace(switch(1, IDLE, ("surfaceflinger", 7)), switch(9, ("surfaceflinger", 7), IDLE)), "On Android"),
    (json.dumps([{"ph": "X", "name": "a", "ts": 1, "dur": 1, "pid": 1, "tid": 1}]), "PyTorch's profiler"),
], ids=["perfetto", "atrace", "chrome"])
def test_the_advice_suits_the_recorder(save, content, advice):
    text = " ".join(run("report", save(content)).stdout.split())
    assert advice in text and "trace-cmd" not in text


def test_a_trace_of_slices_alone_ranks_them_by_their_own_time(save):
    path = save(json.dumps([{"ph": "X", "name": name, "ts": us, "dur": dur, "pid": pid, "tid": pid}
                            for name, us, dur, pid in [("task", 0, 100, 1), ("paint", 10, 70, 1), ("task", 0, 20, 2)]]))
    assert words(run("report", path).stdout)[3:5] == ["paint 70.0% 70.0 µs 1 70.0 µs", "task 50.0% 120 µs 2 60.0 µs"]
    assert [(row["name"], row["self_ns"]) for row in report(path, "--process", "2")["slices"]] == [("task", 20_000)]
