"""Android's GPU work periods and memory totals."""

import pytest
from harness import problems, query, report, run
from writers import proto
from writers.ftrace import line, trace
from writers.gpu_events import FORMATS, Kind, as_proto, as_text

PERIOD = Kind("power", "gpu_work_period", 488,
              {"u32 gpu_id": 1, "u32 uid": 2, "u64 start_time_ns": 3, "u64 end_time_ns": 4,
               "u64 total_active_duration_ns": 5},
              "gpu_id={} uid={} start_time_ns={} end_time_ns={} total_active_duration_ns={}")
PERIODS = [PERIOD(1020, 0, 10200, 100000, 500000, 100000), PERIOD(1030, 0, 1000, 300000, 500000, 150000),
           PERIOD(1410, 0, 10200, 500000, 900000, 20000)]
RAW, BOOT = 5, 6


def test_work_periods_are_slices_on_the_traces_clock(save):
    path = save(proto.snapshot({BOOT: 450000, RAW: 50000}) + as_proto(PERIODS))
    assert query(path, "SELECT extract_arg(dimension_arg_set_id, 'uid'), extract_arg(dimension_arg_set_id, 'gpu'), "
                       "ts, dur, thread_dur, s.name FROM slice s JOIN track t ON t.id = track_id "
                       "WHERE t.type = 'android_gpu_work_period' ORDER BY ts") == [
        (10200, 0, 500000, 400000, 100000, "%25.00"), (1000, 0, 700000, 200000, 150000, "%75.00"),
        (10200, 0, 900000, 400000, 20000, "%5.00")]
    assert query(path, "SELECT count(*) FROM gpu_job") == [(0,)]
    assert problems(path) == {}


@pytest.mark.parametrize("write", FORMATS)
def test_without_a_snapshot_the_promptest_event_ends_its_period(save, write):
    path = save(write(PERIODS))
    assert query(path, "SELECT ts, dur, uid, active_dur FROM gpu_work_period") == [
        (610000, 400000, 10200, 100000), (810000, 200000, 1000, 150000), (1010000, 400000, 10200, 20000)]
    assert problems(path) == {"gpu_work_period_clock_estimated": 3}


def test_the_report_sums_the_periods_by_uid(save):
    """The window is from 0.6 to 1.4 ms, so the first period, from 0.5 to 0.9 ms, counts for three quarters."""
    path = save(proto.snapshot({BOOT: 450000, RAW: 50000}) + as_proto([PERIOD(600, 0, 7, 0, 0, 0), *PERIODS]))
    assert report(path, "--to", "@0.0014s")["gpus"][0]["uids"] == [{"uid": 1000, "gpu_ns": 150000},
                                                                   {"uid": 10200, "gpu_ns": 75000 + 20000}]
    assert "1000: 18.8%, 10200: 11.9%" in run("report", path, "--to", "@0.0014s").stdout


def test_a_period_that_ends_before_it_begins_is_counted(save):
    path = save(as_text([PERIOD(10, 0, 1000, 900, 800, 5), PERIOD(20, 0, 1000, 0, 2**63, 5)]))
    assert query(path, "SELECT count(*) FROM gpu_work_period") == [(0,)]
    assert problems(path) == {"gpu_work_period_negative_duration": 2}


def test_memory_that_is_freed_after_its_process_goes_to_that_process(save):
    path = save(trace(line(10, "gpu_mem_total", "gpu_id=0 pid=100 size=4096"),
                      line(20, "sched_process_free", "comm=app pid=100 prio=120", tid=9),
                      line(30, "gpu_mem_total", "gpu_id=0 pid=100 size=0", tid=9)))
    assert query(path, "SELECT pid, count(DISTINCT upid), group_concat(CAST(value AS INT)) FROM counter "
                       "JOIN process_counter_track t ON t.id = track_id JOIN process USING (upid)") == [
        (100, 1, "4096,0")]
