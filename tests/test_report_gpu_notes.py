"""The report's power, holds and clock fits, and the window of a file with several sources. Times are microseconds."""

from harness import report, run
from test_report import BASE, gpu_clock, job, recording
from test_report_text import words
from writers import proto
from writers.gpu_data import interned, stage


def levels(gpu):
    return [(level["khz"] // 1000, level["ns"] // 1000, level["busy_ns"] // 1000) for level in gpu["frequency"]]


def test_a_gpu_at_0_hz_is_off_and_at_no_frequency(save):
    path = save(recording(gpu_clock(100, 500) + gpu_clock(400, 0) + gpu_clock(900, 500) + job(1, 150, 200, 300)))
    gpu, = report(path)["gpus"]
    assert (levels(gpu), gpu["off_ns"]) == ([(500, 400, 100)], 500_000)
    assert "clock off 50.0%, 500 MHz 40.0%, unknown 10.0%" in words(run("report", path).stdout)
    assert report(path, "--to", f"@{BASE + 450}us")["gpus"][0]["off_ns"] == 50_000


def test_what_the_trace_cannot_tell_is_null(save):
    gpu, = report(save(recording(gpu_clock(100, 500) + job(1, 150, 200, 5000), end=6000)))["gpus"]
    assert [gpu[key] for key in ("off_ns", "long_waits", "clock_fit", "stage_links")] == [None] * 4


STAGES = interned({1: "queue", 2: "pass"}) + stage(1000, 10, 1, 2) + stage(9000, 10, 1, 2)


def test_the_window_is_where_the_kernel_was_recorded(save):
    switches = [proto.switch(4000, ("idle", 0), ("app", 7)), proto.switch(6000, ("app", 7), ("idle", 0))]
    path = save(STAGES + proto.bundle(0, switches, sequence=5))
    result = report(path)
    assert (result["start"], result["end"], result["cpus"][0]["unknown_ns"], result["problems"]) == (4000, 6000, 0, [])
    assert "none of the kernel's record" in run("report", path, "--to", "1us", status=2).stderr


def test_a_few_changes_of_frequency_do_not_narrow_the_window(save):
    changes = [proto.event(ts, 332, {1: 0, 2: 500_000}) for ts in (4000, 6000)]
    result = report(save(STAGES + proto.bundle(0, changes, sequence=5)))
    assert (result["start"], result["end"]) == (1000, 9010)
