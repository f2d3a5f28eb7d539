"""The report as text, and the demo's sample."""

import os
import pty
import re
import subprocess
import sys

import pytest
from harness import BINARY, ROOT, problems, query, report, run
from test_report import IDLE, JOBS, SCHEDULE, WAITS, cpu_clock, gpu_clock, job, recording
from writers.ftrace import line, switch, trace

LOST = [(400, "CPU:0 [LOST 5 EVENTS]\n")]


def words(text):
    """The lines, without their bars and alignment."""
    return [" ".join(re.sub("[▏▎▍▌▋▊▉█·]", "", line).split()) for line in text.splitlines()]


def assert_fits_a_screen(text):
    assert max(map(len, text.splitlines())) <= 80 and len(text.splitlines()) <= 30, text


def on_terminal(*arguments, **environment):
    """What standard output shows on a terminal, and standard error."""
    ours, theirs = pty.openpty()
    inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    with subprocess.Popen([BINARY, "report", *arguments], stdout=theirs, stderr=subprocess.PIPE,
                          env={**inherited, "TERM": "xterm", **environment}) as process:
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):  # A terminal ends with EIO.
            while True:
                shown += os.read(ours, 4096)
        os.close(ours)
        return shown.decode(), process.stderr.read().decode()


def test_the_text_gives_engines_then_clocks_then_processes(save):
    text = run("report", save(recording(JOBS + WAITS + gpu_clock(0, 500) + gpu_clock(700, 900)))).stdout
    expected = ["gfx 45.0% 3 100 µs 250 µs 50.0 µs 280 µs",
                "sdma 15.0% 1 150 µs 150 µs 10.0 µs 10.0 µs",
                "backlog gfx: queued 15.0%, runnable 20.0%, waited on 22.0% of the time",
                "clock 500 MHz 70.0%, 900 MHz 30.0%",
                "while busy 500 MHz 81.8%, 900 MHz 18.2%",
                "game 100 50.0% 290 k 3 167 µs 36.7 µs gfx +1",
                "shell 200 10.0% 50.0 k 1 100 µs 280 µs gfx"]
    assert re.search(".*".join(map(re.escape, expected)), " ".join(words(text))), text
    assert "was 55.0% busy" in text and "trace-cmd" not in text
    assert_fits_a_screen(text)


def test_a_trace_without_jobs_gets_its_cpus_and_what_to_record(save):
    text = run("report", save(recording(SCHEDULE + cpu_clock(0, 2000)))).stdout
    for expected in ["2 CPUs were 35.0% busy", "0 50.0% 10.0% 2000 MHz 2000 MHz 100%",
                     "shell 200 30.0% 300 µs 600 k"]:
        assert expected in words(text)
    assert_fits_a_screen(text)
    assert text.splitlines()[-2:] == ["  sudo fenceline record -o game.pftrace -- ./game",
                                      "  fenceline record --print-config trace-cmd"]


def test_a_gpu_without_jobs_still_shows_its_clock(save):
    text = run("report", save(recording(gpu_clock(250, 600)))).stdout
    assert "GPU 0 clock 600 MHz 75.0%, unknown 25.0%" in words(text)


def test_long_lists_and_names_are_cut(save):
    jobs = [event for n in range(40) for event in job(1, 1, 2, 10 + n, ring=f"{n}-" + "x" * 200, context=2 * n + 2)]
    text = run("report", save(recording(jobs))).stdout
    assert "and 34 more" in text and "\n39-xx" in text and "\n33-xx" not in text
    assert_fits_a_screen(text)


def test_names_cannot_control_the_terminal(save):
    thread = ("a\x1b[2Jb", 7)
    path = save(trace(switch(100, IDLE, thread), switch(200, thread, IDLE)))
    text = run("report", path).stdout
    assert "\x1b" not in text and r"a\x1b[2Jb tid 7 100% 100 µs" in words(text)
    assert report(path)["processes"][0]["name"] == thread[0]


def test_a_trace_of_one_instant_has_a_report(save):
    text = run("report", save(trace(switch(100, IDLE, ("game", 7))))).stdout
    assert "no time was recorded" in text and "nan" not in text


def test_colour_is_only_for_terminals_that_want_it(save):
    path = save(recording(JOBS))
    plain, coloured = run("report", path).stdout, on_terminal(path)[0]
    assert "\x1b" not in plain and "\x1b[" in coloured
    assert re.sub("\x1b.*?m|\r", "", coloured) == plain == on_terminal(path, NO_COLOR="1")[0].replace("\r", "")


def test_problems_go_to_standard_error_unless_a_terminal_shows_them(save):
    path, message = save(recording(SCHEDULE + LOST)), "kernel lost events"
    shown, warned = on_terminal(path, NO_COLOR="1")
    assert message in shown and "larger buffer" in " ".join(shown.split()) and not warned
    assert message in on_terminal(path, "--format", "json")[1]
    assert message in run("report", path).stderr


def test_an_unknown_format_is_a_usage_error(save):
    assert "text, json or" in run("report", save(recording(JOBS)), "--format", "xml", status=2).stderr


def test_the_demos_sample_is_clean_and_has_one_stutter(tmp_path):
    path = tmp_path / "demo.txt"
    subprocess.run([sys.executable, "-B", ROOT / "demo/make_sample.py", path], check=True)
    assert "simulated" in path.read_text()[:200]
    result = report(path)
    assert result["problems"] == [] and "misplaced_end_event" not in problems(path)
    assert {row["name"] for row in result["processes"] if row["gpu_cycles"]} == {"game", "compositor", "encoder"}
    assert query(path, """SELECT count(*) FROM (SELECT ts - lag(ts) OVER (ORDER BY ts) AS gap FROM slice
                          WHERE name = 'vkQueuePresentKHR') WHERE gap > 40e6""") == [(1,)]
    assert_fits_a_screen(run("report", path).stdout)


def test_a_queues_label_is_not_cut(save):
    text = "vdev=0 vq=0 name=control type=0x{} flags=0x0 fence_id=0 ctx_id=0"
    lines = [line(us + 5000 * n, f"virtio_gpu_cmd_{moment}", text.format(kind)) for n in range(1200)
             for us, moment, kind in ((0, "queue", 105), (1234, "response", 1100))]
    assert "control (queue) " in run("report", save(trace(*lines))).stdout
