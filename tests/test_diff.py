"""`diff`: matching by name, the footing of each figure, intervals, and the guard."""

import json
import math
import random
import statistics
import zipfile

import pytest
from harness import run
from pytest import approx
from writers import chrome, gpu_data
from writers.ftrace import trace
from writers.gpu import filler
from writers.runs import clock, drifting_costs, program, recording

REGRESSED = 3


def diff(before, after, *arguments, status=0):
    return json.loads(run("diff", before, after, "--format", "json", *arguments, status=status).stdout)


def figure(result, name, key):
    found = [change for change in result["changes"] if (change["name"], change["figure"]) == (name, key)]
    return found[0] if found else None


def names(items):
    return {(item["kind"], item["name"]) for item in items}


def clear(result):
    return [change for change in result["changes"] if change["verdict"] in ("higher", "lower")]


def steady(jobs, count=20, **options):
    return program([jobs] * count, **options)


def one_job_each(costs, **options):
    return recording(program([[cost] for cost in costs], **options))


@pytest.fixture
def folder(tmp_path):
    def write(name, runs):
        (tmp_path / name).mkdir(parents=True)
        for number, text in enumerate(runs):
            (tmp_path / name / f"run{number}").write_text(text)
        return tmp_path / name

    return write


def test_the_guard_rarely_fails_one_workload_and_nearly_always_a_slower_one(tmp_path):
    pairs, frames = 200, 200
    before, after = tmp_path / "before", tmp_path / "after"
    failures, covered = {1.0: 0, 1.1: 0}, 0
    for seed in range(pairs):
        before.write_text(one_job_each(drifting_costs(2 * seed, frames)))
        for scale in failures:
            after.write_text(one_job_each(drifting_costs(2 * seed + 1, frames, scale)))
            done = run("diff", before, after, "--fail-above", 2, "--format", "json", "--threads", 1,
                       status=(0, REGRESSED))
            failures[scale] += done.returncode == REGRESSED
        change = figure(json.loads(done.stdout), "game", "gpu_time_per_frame")
        covered += change["low_percent"] <= 10 <= change["high_percent"]
    assert failures[1.0] <= 0.05 * pairs
    assert failures[1.1] >= 0.95 * pairs
    assert covered >= 0.9 * pairs


def test_the_same_frames_give_a_wider_interval_when_neighbours_are_alike(save):
    costs = drifting_costs(1, 400, memory=0.97, drift=0.1, tail=0)
    shuffled = random.Random(1).sample(costs, len(costs))
    alike, mixed = (figure(diff(path, path), "game", "gpu_time_per_frame")["high_percent"]
                    for path in (save(one_job_each(costs)), save(one_job_each(shuffled))))
    independent = 100 * 1.96 * math.sqrt(2 / 400) * statistics.stdev(costs) / statistics.mean(costs)
    assert mixed == approx(independent, rel=0.3)
    assert alike > 3 * independent


def test_runs_of_other_lengths_and_pids_compare_by_the_frame(save):
    result = diff(save(recording(steady([1000, 3000], 20))), save(recording(steady([1000, 3000], 70, tid=555))),
                  "--fail-above", 0)
    for name in ("game", "gfx"):
        change = figure(result, name, "gpu_time_per_frame")
        assert (change["before"], change["after"], change["before_samples"], change["after_samples"]) == (
            4e6, 4e6, 20, 70)
    assert (clear(result), result["appeared"], result["vanished"]) == ([], [], [])


@pytest.mark.parametrize("jobs, mhz, cause, cycles, count", [
    ([2500, 2500], 400, "lower clock", 0, 0),
    ([2500, 2500], 500, "more work", 25, 0),
    ([2000, 2000, 2000], 500, "more jobs", 50, 50),
    ([1600, 1600], 625, "higher clock", 0, 0),
])
def test_a_change_in_gpu_time_is_put_down_to_jobs_work_or_clock(save, jobs, mhz, cause, cycles, count):
    paths = save(recording(steady([2000, 2000]), clock(500))), save(recording(steady(jobs), clock(mhz)))
    result = diff(*paths)
    time = figure(result, "game", "gpu_time_per_frame")
    assert (time["change_percent"], time["cause"]) == (approx(sum(jobs) / 40 - 100), cause)
    assert figure(result, "game", "cycles_per_frame")["before"] == approx(4000 * 500)
    assert figure(result, "game", "cycles_per_frame")["change_percent"] == approx(cycles, abs=1e-6)
    assert figure(result, "game", "jobs_per_frame")["change_percent"] == approx(count, abs=1e-6)
    assert f"process game: {cause} (" in run("diff", *paths).stdout


def test_cycles_follow_a_clock_that_changes_inside_a_job_and_skip_jobs_before_it_is_known(save):
    path = save(recording(steady([4000], 3), clock(100, 1_040_000), clock(300, 1_051_015)))
    assert figure(diff(path, path), "game", "cycles_per_frame")["before"] == approx(
        (1000 * 100 + 3000 * 300 + 4000 * 300) / 2)


def test_without_frames_or_a_clock_jobs_are_compared_and_a_higher_rate_is_no_regression(save):
    before = save(recording(steady([2000], marked=False)))
    result = diff(before, save(recording(steady([2000], marked=False, period=25_000))), "--fail-above", 2)
    assert {(c["figure"], c["before"], round(c["after"])) for c in clear(result)} == {
        ("jobs_per_second", figure(result, "game", "jobs_per_second")["before"], 40),
        ("jobs_per_second", figure(result, "gfx", "jobs_per_second")["before"], 40)}
    result = diff(before, save(recording(steady([2200], marked=False))), "--fail-above", 2, status=REGRESSED)
    assert figure(result, "game", "gpu_time_per_job")["cause"] == "longer jobs"


def test_fewer_longer_jobs_in_a_frame_are_no_regression(save):
    result = diff(save(recording(steady([2000, 2000]))), save(recording(steady([4000]))), "--fail-above", 2)
    assert figure(result, "game", "gpu_time_per_job")["change_percent"] == approx(100)


def test_a_frame_whose_job_has_no_end_is_left_out(save):
    events = steady([2000])
    del events[-2]
    path = save(recording(events))
    change = figure(diff(path, path), "game", "gpu_time_per_frame")
    assert (change["before"], change["before_samples"]) == (2e6, 19)


def test_the_threshold_is_what_the_change_must_pass_and_the_text_names_the_figure(save):
    before, after = save(recording(steady([2000]))), save(recording(steady([2000], period=52_500)))
    run("diff", before, after, "--fail-above", "5%")
    run("diff", after, before, "--fail-above", 0)
    text = run("diff", before, after, "--fail-above", 4.9, status=REGRESSED).stdout
    assert "frames game vkQueuePresentKHR: frame time +5.0%, at least +5.0%" in text
    assert max(len(line) for line in text.splitlines() if str(before.parent) not in line) <= 80


def test_changes_rank_by_what_they_cost_and_a_tiny_item_cannot_fail_the_guard(save):
    def both(game, applet):
        return save(recording(steady([game]), steady([applet], name="applet", tid=200, ring="sdma")))

    result = diff(both(10_000, 20), both(10_000, 60), "--fail-above", 2)
    assert figure(result, "applet", "gpu_time_per_frame")["verdict"] == "higher"
    ranked = [change["name"] for change in clear(diff(both(10_000, 20), both(10_500, 60))) if change["main"]]
    assert ranked == ["game", "gfx", "applet", "sdma"]


@pytest.mark.parametrize("wait, status", [(30, 0), (300, REGRESSED)])
def test_latency_fails_the_guard_only_if_it_lengthens_the_jobs_life_by_the_threshold(save, wait, status):
    result = diff(save(recording(steady([2000]))), save(recording(steady([2000], wait=wait))), "--fail-above", 2,
                  status=status)
    assert figure(result, "game", "latency")["after"] == wait * 1000


def test_gpus_with_the_same_engine_match_whichever_appears_first(save):
    def two(first, second):
        return save(recording(steady([first[1]], device=first[0]), steady([second[1]], tid=200, device=second[0])))

    small, large = ("0000:03:00.0", 1000), ("0000:04:00.0", 3000)
    result = diff(two(small, large), two(large, small), "--fail-above", 2)
    assert [figure(result, name, "gpu_time_per_job")["after"] for name in ("gfx", "gfx #2")] == [1e6, 3e6]


def test_what_appeared_and_vanished_is_listed_and_names_stay_text(save):
    before = save(recording(steady([3000]), steady([1000], name="old", tid=200, ring="sdma", marked=False)))
    after = save(recording(steady([3000]), steady([1000], name="new\x1b[2J", tid=200, ring="vcn", marked=False)))
    result = diff(before, after)
    assert names(result["vanished"]) == {("process", "old"), ("engine", "sdma")}
    assert names(result["appeared"]) == {("process", "new\x1b[2J"), ("engine", "vcn")}
    assert {(item["count"], item["share"]) for item in result["appeared"]} == {(20, 0.25)}
    text = run("diff", before, after).stdout
    assert "process new" in text and "\x1b" not in text


def test_a_process_and_a_range_narrow_both_sides(save):
    other = {"name": "other", "tid": 200, "ring": "sdma"}
    before = save(recording(steady([2000], 30), steady([2000], 30, **other)))
    after = save(recording(program([[9000]] * 10 + [[2000]] * 20), steady([4000], 30, **other)))
    result = diff(before, after, "--process", "game", "--from", "499ms", "--fail-above", 2)
    assert names(result["changes"]) == {("process", "game"), ("engine", "gfx"), ("frames", "vkQueuePresentKHR")}
    assert figure(result, "game", "gpu_time_per_frame")["after"] == 2e6
    assert "no process or thread is 'nobody'" in run("diff", before, after, "--process", "nobody", status=1).stderr


def test_a_series_is_named_without_the_numbers_that_differ_in_each_run(save):
    name = "Surface(8d1f382 Task=16090 v2)/@0x9b71fa2#412"
    path = save(recording(steady([2000])).replace("vkQueuePresentKHR", name))
    assert ("frames", "Surface(* Task=* v2)/@*") in names(diff(path, path, "--frame-marker", name)["changes"])


def profile(lengths, steps=12, rank=0):
    events = []
    for step in range(steps):
        events.append(chrome.whole(f"ProfilerStep#{step}", 1000 * step, 1000, cat="user_annotation"))
        for place, (name, length) in enumerate(lengths.items()):
            ts, number = 1000 * step + 300 * place + 10, 10 * step + place + 1
            events += [chrome.whole("cudaLaunchKernel", ts, 1, cat="cuda_runtime", args={"correlation": number}),
                       chrome.whole(name, ts + 5, length, cat="kernel", pid=rank, tid=7,
                                    args={"device": rank, "stream": 7, "correlation": number})]
    return json.dumps({"schemaVersion": 1, "distributedInfo": {"rank": rank}, "traceEvents": events})


def test_kernels_match_by_name_on_any_device(save):
    result = diff(save(profile({"gemm": 200, "relu": 50, "pad": 9})),
                  save(profile({"relu": 50, "gemm": 240, "fused": 9}, 15, rank=1)), "--fail-above", 2, status=REGRESSED)
    assert figure(result, "gemm", "gpu_time_per_frame")["change_percent"] == approx(20)
    assert not figure(result, "relu", "gpu_time_per_frame")["fails"]
    assert (names(result["appeared"]), names(result["vanished"])) == ({("kernel", "fused")}, {("kernel", "pad")})


def test_stages_match_by_name_whatever_their_ids(save):
    def stages(ids, shadow):
        packets = [gpu_data.interned({1: "queue", ids[0]: "shadows", ids[1]: "lights"}, {1: 100})]
        for ts in range(10**9, 10**9 + 20 * 10**4, 10**4):
            packets += [gpu_data.stage(ts, shadow, 1, ids[0]), gpu_data.stage(ts + 5000, 2000, 1, ids[1])]
        return save(b"".join(packets))

    result = diff(stages((2, 3), 1000), stages((3, 2), 1500), "--fail-above", 2, status=REGRESSED)
    assert [figure(result, name, "gpu_time_per_job")["change_percent"] for name in ("shadows", "lights")] == [
        approx(50), 0]


def test_a_folders_entries_are_runs_and_a_subfolder_or_archive_is_one(folder):
    ranks = [profile({"gemm": 100}, rank=0), profile({"gemm": 200}, rank=1)]
    before = folder("before/first", ranks).parent
    with zipfile.ZipFile(before / "second.zip", "w") as archive:
        for rank, text in enumerate(ranks):
            archive.writestr(f"rank{rank}.json", text)
    (before / "notes.txt").write_text("built with -O2\n")
    (before / "scores.json").write_text('{"fps": 60}')
    done = run("diff", before, before / "second.zip", "--format", "json")
    result = json.loads(done.stdout)
    assert [entry["path"] for entry in result["before"]["runs"]] == [f"{before}/first", f"{before}/second.zip"]
    assert [entry["path"] for entry in result["before"]["skipped"]] == [f"{before}/notes.txt", f"{before}/scores.json"]
    assert f"skipped {before}/notes.txt: not a trace" in done.stderr
    change = figure(result, "gemm", "gpu_time_per_frame")
    assert (change["before"], change["after"], change["before_samples"]) == (approx(150e3), approx(150e3), 48)


def test_with_repeated_runs_the_interval_is_welchs_on_the_runs_means(folder):
    levels = [1900, 2000, 2100]
    before = folder("before", [recording(steady([level], 4)) for level in levels])
    after = folder("after", [recording(steady([level * 1.1], 4)) for level in levels])
    change = figure(diff(before, after, "--fail-above", 2), "game", "gpu_time_per_frame")
    margin = 2.7764 * math.sqrt(2 / 3) * 100 / 2000  # Student's t for 4 degrees
    assert (change["low_percent"], change["high_percent"]) == approx(
        (110 * math.exp(-margin) - 100, 110 * math.exp(margin) - 100), abs=0.01)
    run("diff", before / "run1", after / "run1", "--fail-above", 2, status=1)


def test_a_lone_run_may_stray_as_far_as_the_other_sides_runs_do(folder, save):
    before = folder("before", [recording(steady([level])) for level in (1900, 2000, 2100, 2000)])
    change = figure(diff(before, save(recording(steady([2150]))), "--fail-above", 2), "game", "gpu_time_per_frame")
    margin = 3.1824 * statistics.stdev([1900, 2000, 2100, 2000]) / 2000 * math.sqrt(1 + 1 / 4)
    assert change["high_percent"] == approx(107.5 * math.exp(margin) - 100, abs=0.01)


def test_too_few_samples_give_no_interval_and_no_pass(save):
    before, after = save(recording(steady([2000], 5))), save(recording(steady([4000], 5)))
    result = diff(before, after)
    assert {(change["verdict"], change["low_percent"]) for change in result["changes"]} == {("too few samples", None)}
    assert "Too few samples" in run("diff", before, after).stdout
    assert diff(before, after, "--fail-above", 2, status=1)["guard"]["outcome"] == "undecided"


def test_the_guard_does_not_pass_when_nothing_matches_or_the_main_process_vanished(save):
    applet = steady([100], name="applet", tid=200, ring="sdma")
    before, idle = save(recording(steady([2000]), applet)), save(trace(filler(1), filler(9)))
    assert "Nothing to compare" in run("diff", before, idle).stdout
    assert "too little to judge" in run("diff", idle, idle, "--fail-above", 2, status=1).stderr
    text = run("diff", before, save(recording(applet)), "--fail-above", 2, status=1).stdout
    assert "UNDECIDED: most of the GPU's work vanished, with process game" in text


@pytest.mark.parametrize("arguments, status, message", [
    (["a"], 2, "two paths"),
    (["a", "a", "a"], 2, "in a folder"),
    (["a", "a", "--fail-above", "-1"], 2, "percentage"),
    (["a", "a", "--fail-above", "nan"], 2, "percentage"),
    (["a", "a", "--format", "csv"], 2, "text or json"),
    (["a", "a", "--from", "99s"], 2, "a: the range holds no recorded time"),
    (["a", "missing"], 1, "missing"),
    (["a", "empty"], 1, "empty: the folder holds no trace"),
])
def test_misuse_and_missing_input_are_named(save, folder, tmp_path, arguments, status, message):
    save(recording(steady([2000])), "a")
    folder("empty", [])
    assert message in run("diff", *arguments, status=status, cwd=tmp_path).stderr


@pytest.mark.parametrize("pattern", ["ftrace-adreno3xx-kgsl*", "kineto-a100-nccl*", "android13-pixel7pro*"])
def test_a_real_trace_against_itself_shows_no_change(shared, pattern):
    (path,) = (shared / "traces").glob(pattern)
    result = diff(path, path, "--fail-above", 0)
    assert {change["change_percent"] for change in result["changes"]} == {0}
    assert (clear(result), result["appeared"], result["vanished"]) == ([], [], [])
