"""What `why` prints: its text, JSON and SQL. tests/ui/traces.js gives the times in the desktop trace."""

import json
import re
import shlex
import subprocess
import sys
import textwrap
from itertools import accumulate

import pytest
from harness import ROOT, query, run
from writers.ftrace import line, marker, trace
from writers.gpu import AmdJob, filler
from writers.timeline import HOSTILE, ORIGIN_MS, desktop, hostile, stutter

MS = 10**6


def why(path, *arguments):
    return json.loads(run("why", path, "--format", "json", *arguments).stdout)


def prose(path, *arguments):
    return " ".join(run("why", path, *arguments).stdout.split())


def by_cause(causes):
    return {cause["cause"]: cause["ns"] for cause in causes}


def job_queued_at(path, ms):
    [(job,)] = query(path, f"SELECT id FROM gpu_job WHERE queued_ts = {round((ORIGIN_MS + ms) * 1000) * 1000}")
    return job


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.txt"
    subprocess.run([sys.executable, "-B", ROOT / "demo/make_sample.py", path], check=True)
    return path


def test_a_jobs_causes_are_ranked_and_blame_the_fence_that_it_needed(save):
    path = save(desktop("comp"))
    render, compose = job_queued_at(path, 43), job_queued_at(path, 46)
    [answer] = why(path, "--job", compose)["subjects"]
    first = answer["causes"][0]
    assert (first["cause"], first["ns"]) == ("dependency", 4 * MS)
    assert [(blame["job"], blame["process"], blame["pid"]) for blame in first["blame"]] == [(render, "game", 100)]
    assert by_cause(first["within"]) == {"gpu_running": 4 * MS}
    assert by_cause(answer["causes"])["gpu_running"] == 2 * MS
    assert by_cause(answer["root_causes"])["gpu_running"] == 6 * MS
    assert f"it waited for the fence of job {render} of game (100)" in answer["sentences"][1]


def test_the_text_has_the_sentences_a_table_and_the_next_command(save):
    path = save(desktop("comp"))
    render, compose = job_queued_at(path, 43), job_queued_at(path, 46)
    text = prose(path, "--job", compose)
    assert text.startswith(" ".join(why(path, "--job", compose)["subjects"][0]["sentences"]))
    assert re.search(rf"waiting for a fence 4.00 ms \S+ \S+ \S+ job {render}, game \(100\)", text)
    assert f"fenceline why TRACE --job {render}" in text


def test_a_low_frequency_is_named_with_the_most_that_it_cost(save):
    path = save(desktop("comp"))
    assert "ran at 400 MHz, below its top of 800 MHz, which could have cost up to 3.00 ms" in prose(
        path, "--job", job_queued_at(path, 3))
    assert "MHz" not in prose(path, "--job", job_queued_at(path, 63))


def test_a_reset_is_named_in_the_story_and_in_the_job_that_it_fell_in(save):
    job = AmdJob(1)
    reset = line(5000, "amdgpu_reset_reg_dumps", "amdgpu register dump 0x2004: 0xa0003028")
    path = save(trace(filler(500), job.queue(1000), job.run(1100), reset, job.end(9000), filler(10000)))
    story = why(path)
    assert [(each["ts"], each["incident"]) for each in story["incidents"]] == [(5 * MS, "reset")]
    assert [each["ts"] for each in story["subjects"][0]["remarks"] if each["kind"] == "incident"] == [5 * MS]
    assert prose(path).count("The driver logged a reset at @0.005s") == 2


def test_a_missed_frame_says_by_how_much_and_what_is_unknown(save):
    path = save(stutter())
    [answer] = why(path, "--worst", 1)["subjects"]
    assert (answer["kind"], answer["missed"], answer["overrun_ns"]) == ("frame", 1, 14 * MS)
    assert "missed its deadline by 14.0 ms" in answer["sentences"][0]
    assert by_cause(answer["causes"]) == {"unknown": 28 * MS, "late_start": 2 * MS}
    assert answer["causes"][0]["blame"][0]["detail"] in " ".join(answer["sentences"])


def ticks(save, *periods):
    return save(trace(*(marker(1000 * ms, "tick") for ms in accumulate((1, *periods))))), "--frame-marker", "tick"


@pytest.mark.parametrize("usual", [1, 6], ids=["too few for a median", "many"])
def test_a_pause_is_named_and_not_ranked(save, usual):
    request = ticks(save, 17, 883, *[16] * usual)
    story = why(*request, "--worst", 2)
    assert ([answer["latency_ns"] for answer in story["subjects"]], story["pauses"]) == ([17 * MS, 16 * MS], [1])
    assert "likely pause with nothing to draw: frame 1 (883 ms)" in prose(*request)
    assert "may be a pause" in prose(*request, "--frame", 1) and "pause" not in prose(*request, "--frame", 0)


def test_frames_that_are_all_slow_are_no_pauses(save):
    story = why(*ticks(save, *[400] * 6))
    assert (len(story["subjects"]), story["pauses"]) == (5, [])


@pytest.mark.parametrize("longest, is_usual", [(21, True), (30, False)])
def test_the_story_says_if_the_worst_frames_are_like_the_rest(save, longest, is_usual):
    assert ("hardly worse than the median, 20.0 ms" in prose(*ticks(save, longest, *[20] * 6))) == is_usual


@pytest.mark.parametrize("count", [99, 100])
def test_a_one_percent_low_takes_a_hundred_frames(save, count):
    assert ("(1% low 50.0)" in prose(*ticks(save, *[20] * count))) == (count == 100)


def test_the_story_says_who_waits_and_lists_the_worst_jobs_without_frames(save):
    path = save(desktop("comp"))
    story = why(path)
    [group] = [group for group in story["waits"] if group["process"] == "compositor"]
    assert (group["jobs"], group["latency_ns"], by_cause(group["causes"])["dependency"]) == (5, 35 * MS, 20 * MS)
    assert story["subjects"][0]["id"] == job_queued_at(path, 44.5)
    assert re.search(r"Jobs of compositor \(200\) on \S+ have a mean latency of 7.00 ms: 4.00 ms held by fences",
                     prose(path))


def test_the_range_and_the_process_narrow_the_worst(save):
    path = save(desktop("comp"))
    answers = why(path, "--worst", 10**12, "--process", "compositor", "--from", "40ms", "--to", "80ms")["subjects"]
    assert sorted(answer["id"] for answer in answers) == [job_queued_at(path, 46), job_queued_at(path, 66)]


def assert_adds_up(causes, whole):
    sizes = [cause["ns"] for cause in causes]
    assert sum(sizes) == whole and sizes == sorted(sizes, reverse=True)


def test_every_answer_adds_up_at_each_level(demo):
    answers = why(demo, "--worst", 1000)["subjects"]
    assert len(answers) > 200
    for answer in answers:
        assert answer["end_ts"] - answer["start_ts"] == answer["latency_ns"]
        assert_adds_up(answer["causes"], answer["latency_ns"])
        assert_adds_up(answer["root_causes"], answer["latency_ns"])
        for cause in answer["causes"]:
            assert_adds_up(cause["blame"], cause["ns"])
            assert sum(inner["ns"] for inner in cause["within"]) <= cause["ns"]


@pytest.mark.parametrize("kind, table", [("job", "gpu_job"), ("frame", "frame")])
def test_sql_gives_the_same_parts_and_joins_over_all_ids(demo, kind, table):
    [answer] = why(demo, f"--{kind}", 30)["subjects"]
    assert query(demo, f"SELECT ts, dur, depth, cause, job_id, other_job_id, utid, other_utid FROM why_{kind}(30)") == [
        tuple(part[key] for key in "ts dur depth cause job other_job utid other_utid".split())
        for part in answer["parts"]]
    assert query(demo, f"SELECT DISTINCT summary FROM why_{kind}(30)") == [(" ".join(answer["sentences"]),)]
    [(count, wrong)] = query(demo, f"""
        SELECT count(*), sum(own != whole OR roots != whole) FROM (
          SELECT sum(why.dur * (depth = 0)) AS own, sum(why.dur * is_root) AS roots,
                 max(why.ts + why.dur) - min(why.ts) AS whole
          FROM {table} AS subject, why_{kind}(subject.id) AS why GROUP BY subject.id)""")
    assert count > 200 and wrong == 0


def test_sql_takes_null_and_refuses_other_ids(save):
    path = save(desktop("comp"))
    assert query(path, "SELECT * FROM why_job(NULL)") == []
    for call, message in [("why_job(11)", "gpu_job.id runs from 0 to 10"), ("why_job('x')", "must be a job's id"),
                          ("why_job", "must be a job's id"), ("why_frame(0)", "the trace has no frames")]:
        assert message in run("query", path, "-Q", f"SELECT * FROM {call}", status=1).stderr


@pytest.mark.parametrize("arguments, status, message", [
    ("--job 11", 1, "there is no job 11: gpu_job.id runs from 0 to 10"),
    ("--job 4294967296", 1, "there is no job 4294967296"),
    ("--frame 0", 1, "the trace has no frames"),
    ("--process nobody", 1, "no process 'nobody'"),
    ("--job -1", 2, "--job takes an id"),
    ("--frame 99999999999999999999", 2, "--frame takes an id"),
    ("--worst 0", 2, "from 1 up"),
    ("--job 1 --frame 1", 2, "--frame does not go with --job"),
    ("--job 1 --from 1ms", 2, "--from does not go with --job"),
    ("--format xml", 2, "text or json"),
])
def test_a_bad_request_is_a_clear_error(save, arguments, status, message):
    done = run("why", save(desktop("comp")), *arguments.split(), status=status)
    assert message in done.stderr and done.stdout == ""


def test_a_trace_with_nothing_to_explain_says_what_to_record(save):
    path = save(trace(marker(1000, "B|100|work"), marker(2000, "E|100")))
    assert why(path)["subjects"] == []
    text = prose(path)
    assert "no frame or GPU job to explain" in text and "--frame-marker" in text and "fenceline record" in text


def test_names_stay_text(save):
    path = save(hostile())
    text = run("why", path, "--frame-marker", HOSTILE[2]).stdout + run("why", path, "--job", 0).stdout
    assert HOSTILE[0] in text and not re.search("[\x07\x1b\u202e]", text)


def test_the_demos_story_fits_two_screens_and_finds_the_shader(demo):
    lines = run("why", demo).stdout.splitlines()
    assert len(lines) <= 60 and max(map(len, lines)) <= 80
    blame = why(demo)["subjects"][0]["causes"][0]["blame"][0]
    assert (blame["thread"], blame["slice"]) == ("RenderThread", "Compile shader")
    assert blame["ns"] == pytest.approx(62 * MS, rel=0.05)


def test_the_walk_through_shows_what_its_commands_print(demo):
    page = (ROOT / "docs/why.md").read_text()
    steps = re.findall(r"^    \$ fenceline (.*)\n((?:    (?!\$).*\n|\n)*)", page, re.M)
    assert len(steps) >= 3
    for command, shown in steps:
        printed = run(*shlex.split(command), cwd=demo.parent).stdout
        for excerpt in textwrap.dedent(shown).split("...\n"):
            assert excerpt.strip() in printed
