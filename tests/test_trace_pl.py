"""`report --format trace.pl`. Times are in microseconds, and most traces span 1000, so that 10 of them are 1%."""

import pytest
from harness import report, run
from writers.ftrace import marker, trace
from writers.i915 import Request, as_dat, as_text, notify

A, A2, B, VIDEO = Request(31, 8), Request(31, 9), Request(40, 3), Request(55, 2, (2, 0))

# A and A2 are merged, and B waits in the second port.
MERGED = (A.add(0, 20), A2.add(30, 70), A.enter(100), A2.enter(110), B.add(140, 200), B.enter(300, 1), A.fence(400),
          A2.fence(590), A2.leave(600), B.fence(980), B.leave(1000), A.wait(150, 200), A.wait(300, 410))


def lines(path, *flags):
    return run("report", path, "--format", "trace.pl", *flags).stdout.splitlines()


@pytest.mark.parametrize("form", [as_text, as_dat])
def test_unsplit_batches_overlap(save, form):
    # To the signal: 300, 480, 680. To the end: 500, 490, 700, the first not busy. Runnable: 80, 40, 100.
    assert lines(save(form(*MERGED)), "--avg-delay-stats") == [
        "GPU: 10.00% idle, 90.00% busy",
        "Ring0:0: 3 batches, 486.67 (563.33) avg batch us, 10.00% idle, 119.00% busy, 22.00% runnable, 12.00% queued, "
        "26.00% wait, submit/execute/save-avg=(40.00/73.33/10.00)"]


@pytest.mark.parametrize("flag", ["-s", "--split-requests"])
def test_split_batches_start_after_those_ahead(save, flag):
    # The starts are 100, 400 and 600. To the signal: 300, 190, 380. To the end: 500, 200, 400.
    assert lines(save(as_text(*MERGED)), flag)[1] == (
        "Ring0:0: 3 batches, 290.00 (366.67) avg batch us, 10.00% idle, 110.00% busy, 81.00% runnable, 12.00% queued, "
        "26.00% wait")


def test_the_ordinary_report_counts_each_moment_once(save):
    engine, = report(save(as_text(*MERGED)))["gpus"][0]["engines"]
    assert (engine["busy_ns"], engine["idle_ns"], engine["wait_ns"]) == (880_000, 120_000, 160_000)


def test_the_span_ends_with_a_merged_batchs_corrected_end(save):
    path = save(as_text(B.add(0, 1), B.enter(100), B.leave(200), A.add(300, 301), A.enter(500), A.fence(1000)))
    assert lines(path)[0] == "GPU: 40.00% idle, 60.00% busy"


def test_a_preempted_run_is_dropped(save):
    path = save(as_text(A.add(0, 1), A.enter(100), A.leave(400, 0), A.enter(800), A.leave(1000)))
    assert lines(path)[0] == "GPU: 80.00% idle, 20.00% busy"
    assert report(path)["gpus"][0]["busy_ns"] == 500_000


def test_ignored_rings_leave_the_span_too(save):
    copy = Request(60, 1, (1, 0))
    path = save(as_text(*MERGED, *(r.add(1500, 1501) + r.enter(1600) + r.leave(2000) for r in (VIDEO, copy))))
    assert [text.split(": ")[0] for text in lines(path)] == ["GPU", "Ring0:0", "Ring1:0", "Ring2:0"]
    assert lines(path, "-i", "2:0", "--ignore-ring=1:0") == lines(save(as_text(*MERGED)))


@pytest.mark.parametrize("virtual", [(255, 254), (2, 65534)])
def test_a_virtual_context_has_the_delays_on_a_line_of_its_own(save, virtual):
    a, on = Request(31, 8, virtual), {"engine": (2, 1)}
    path = save(as_text(a.add(0, 50), a.log(100, "wait_begin"), a.enter(200, **on), a.log(700, "wait_end", **on),
                        a.leave(1000, **on)))
    assert lines(path)[1:] == [
        "Ring2:1: 1 batches, 800.00 (800.00) avg batch us, 20.00% idle, 80.00% busy, 0.00% runnable, 0.00% queued, "
        "0.00% wait", "Virtual0: 1 batches, 15.00% runnable, 5.00% queued, 60.00% wait"]


def test_old_names_take_the_signal_from_the_interrupt(save):
    a = Request(31, 8, kernel="4.14", number=702)
    path = save(as_text(a.add(0, 100), a.enter(200), notify(900, 0, 702), a.leave(1000)))
    assert lines(path)[1].startswith("Ring0: 1 batches, 700.00 (800.00) avg batch us")


def test_a_trace_may_start_and_end_in_mid_request(save):
    path = save(as_text(B.log(0, "submit"), B.enter(100, 1), A.end(300), A.log(310, "wait_end"), B.leave(600),
                        A2.add(700, 800), A2.log(900, "wait_begin"), A2.enter(1000)))
    assert lines(path, "-s")[1] == ("Ring0:0: 2 batches, 250.00 (250.00) avg batch us, 50.00% idle, 50.00% busy, "
                                    "30.00% runnable, 10.00% queued, 0.00% wait")


@pytest.mark.parametrize("text, flags, cause", [
    (trace(marker(1, "B|1|draw")), [], "no i915 requests"),
    (as_text(A.add(1), A.fence(9)), [], "CONFIG_DRM_I915_LOW_LEVEL_TRACEPOINTS"),
    (as_text(*MERGED), ["-i", "0:0"], "not ignored"),
    (as_text(A.enter(5)), [], "span no time"),
])
def test_nothing_to_count_is_an_error_that_names_the_cause(save, text, flags, cause):
    done = run("report", save(text), "--format", "trace.pl", *flags, status=1)
    assert done.stdout == "" and cause in done.stderr


@pytest.mark.parametrize("flags, named", [
    (["-s"], "--split-requests"), (["--format", "json", "-i", "0:0"], "--ignore-ring"),
    (["--avg-delay-stats"], "--avg-delay-stats"), (["--format", "trace.pl", "--from", "1ms"], "--from"),
    (["--format", "trace.pl", "-i", "vcs0"], "CLASS:INSTANCE")])
def test_flags_that_do_not_fit_the_format_are_usage_errors(save, flags, named):
    assert named in run("report", save(as_text(*MERGED)), *flags, status=2).stderr
