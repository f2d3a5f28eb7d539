"""The report's power, holds and clock fits, and the window of a file with several sources. Times are microseconds."""

from harness import query, report, run
from test_report import BASE, GAME, at, gpu_clock, job, recording
from test_report_text import assert_fits_a_screen, words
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


def batch(number, queued, submitted, retired, context=5):
    """As kgsl logs it on Linux 3.4, with no ticks."""
    key = f"ctx={context} ts={number}"
    return (at(queued, "adreno_cmdbatch_queued", f"{key} queued=1 flags=none", GAME)
            + at(submitted, "adreno_cmdbatch_submitted", f"{key} inflight=1")
            + at(retired, "adreno_cmdbatch_retired", f"{key} inflight=0 recovery=none"))


def sync_object(queued, expired, context=5):
    fence = f"ctx={context} fence=display"
    return (at(queued, "syncpoint_fence", fence, GAME)
            + at(queued, "adreno_cmdbatch_queued", f"ctx={context} ts=0 queued=1 flags=SYNC", GAME)
            + at(expired, "syncpoint_fence_expire", fence))


def power(us, state):
    return at(us, "kgsl_pwr_set_state", f"d_name=kgsl-3d0 state={state}")


def test_time_powered_down_is_at_no_frequency_and_the_frequency_returns_with_the_power(save):
    events = (gpu_clock(0, 500) + power(200, "SLUMBER") + gpu_clock(300, 250) + power(600, "ACTIVE")
              + batch(1, 690, 700, 800) + power(900, "SLUMBER"))
    result = report(save(recording(events)))
    gpu, = result["gpus"]
    assert (levels(gpu), gpu["off_ns"]) == ([(250, 300, 100), (500, 200, 0)], 500_000)
    assert result["processes"][0]["gpu_cycles"] == 250 * 100


def test_jobs_retired_together_stay_out_of_durations_but_are_busy_time(save):
    path = save(recording(batch(1, 10, 20, 120) + batch(2, 200, 210, 500) + batch(3, 220, 230, 502)
                          + batch(4, 240, 250, 504)))
    marked = query(path, "SELECT seqno FROM gpu_job WHERE retired_together")
    assert marked == [(3,), (4,)]
    engine, = report(path)["gpus"][0]["engines"]
    assert (engine["jobs"], engine["retired_together_jobs"], engine["busy_ns"]) == (4, 2, 394_000)
    assert (engine["duration_ns"]["p50"], engine["duration_ns"]["mean"]) == (100_000, 195_000)
    assert "run times leave out 2 jobs retired together with others" in words(run("report", path).stdout)


def test_a_hold_explains_a_long_wait_if_it_covers_half(save):
    events = (sync_object(100, 2200) + batch(1, 200, 4200, 4300)  # held for 2000 of 4000
              + sync_object(5000, 7000) + batch(2, 5100, 9100, 9200)  # 1900 of 4000
              + sync_object(10000, 11000) + batch(3, 10100, 11100, 11200)  # not long
              + batch(4, 12000, 14000, 14100))
    path = save(recording(events, end=15000))
    gpu, = report(path)["gpus"]
    assert gpu["long_waits"] == 3
    assert gpu["holds"] == [{"kind": "sync object", "count": 1, "first_ts": (BASE + 200) * 1000}]
    assert "held back 1 of 3 long waits (over 1 ms) was behind sync objects" in words(run("report", path).stdout)


def test_the_report_states_the_clock_fit(save):
    def ticks(us):
        return round(us * 19.2 * 1.0001)

    events = []
    for number in range(1, 41):
        us, key = number * 50_000, f"ctx=5 ts={number}"
        events += (at(us - 5, "adreno_cmdbatch_queued", f"{key} queued=1 flags=none", GAME)
                   + at(us, "adreno_cmdbatch_submitted", f"{key} inflight=1 flags=none ticks={ticks(us)} time=1.1")
                   + at(us + 900, "adreno_cmdbatch_retired", f"{key} inflight=0 recovery=none flags=none "
                        f"start={ticks(us + 100)} retire={ticks(us + 800)}"))
    path = save(recording(events, end=2_100_000))
    fit = report(path)["gpus"][0]["clock_fit"]  # Each submission and each retirement is a sample.
    assert [tuple(fit.values())] == query(path, "SELECT pieces, samples, error_ns, rate_error_ppm FROM gpu_clock_fit")
    assert (fit["pieces"], fit["samples"], round(fit["rate_error_ppm"])) == (1, 80, 100) and fit["error_ns"] < 1000
    text = run("report", path).stdout
    assert "(80 samples, 1 piece, rate +100 ppm)" in text
    assert_fits_a_screen(text)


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
