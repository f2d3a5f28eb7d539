"""Qualcomm's kgsl: batches, what holds them back, waits, faults and power. Times are in microseconds."""

import pytest
from harness import problems, query
from writers import ftrace, kgsl
from writers.kgsl import ACTIVE, EOF, MARKER, NAP, SLUMBER, SYNC, Batch, event


@pytest.fixture(params=[kgsl.as_text, kgsl.as_dat, kgsl.as_proto], ids=["text", "dat", "proto"])
def record(request, save):
    return lambda events, kernel="5.10": save(request.param(events, kernel))


def times(*columns):
    return ", ".join(f"CAST(round({column} / 1000.0) AS INT)" for column in columns)


def jobs(trace, columns):
    return query(trace, f"SELECT {columns} FROM gpu_job j LEFT JOIN thread t USING (utid) ORDER BY j.id")


def runs(trace):
    return query(trace, f"SELECT context, {times('r.ts', '(r.ts + r.dur)')} "
                        "FROM gpu_job_run r JOIN gpu_job j ON j.id = r.job_id ORDER BY r.ts")


def holds(trace):
    return query(trace, f"SELECT seqno, {times('h.ts', 'h.dur')}, h.kind, h.name FROM gpu_job_hold h "
                        "JOIN gpu_job j ON j.id = h.job_id ORDER BY h.ts")


def counter(trace, name):
    return query(trace, f"SELECT {times('ts')}, value FROM counter c JOIN gpu_counter_track t ON t.id = c.track_id "
                        f"WHERE t.name = '{name}' ORDER BY ts")


def sync_object(us, context, depth=1, flags=SYNC):
    return Batch(context, 0, flags=flags).queue(us, depth)


def fence(us, context, name, suffix=""):
    return [event(us, "syncpoint_fence" + suffix, syncobj_context_id=context, fence_name=name)]


def timestamp_point(us, context, batch, suffix=""):
    return [event(us, "syncpoint_timestamp" + suffix, syncobj_context_id=context, context_id=batch.context,
                  timestamp=batch.timestamp)]


@pytest.mark.parametrize("kernel, priority", [("5.10", 12), ("4.4", 12), ("3.10", None)])
def test_a_batch_is_timed_by_its_ticks_and_belongs_to_the_thread_that_queued_it(record, kernel, priority):
    trace = record(Batch(9, 311, tid=2105, priority=12).whole(1000, 4000), kernel)
    columns = "context, seqno, priority, tid, timing, status, driver, "
    assert jobs(trace, columns + times("queued_ts", "ready_ts", "submit_ts", "ts", "dur", "signal_ts")) == [
        (9, 311, priority, 2105, "gpu", "done", "kgsl", 800, 800, 900, 1000, 3000, 4050)]
    assert problems(trace) == {}


def test_contexts_with_equal_timestamps_stay_apart(record):
    first, second = Batch(1, 5, tid=101), Batch(2, 5, tid=102)
    trace = record(first.queue(100) + second.queue(200) + second.submit(300) + first.submit(400)
                   + second.retire(1100, 500, 1000) + first.retire(2100, 1000, 2000))
    assert jobs(trace, "context, tid, " + times("ts", "dur")) == [(1, 101, 1000, 1000), (2, 102, 500, 500)]


def test_a_sync_is_joined_by_its_ticks_though_it_names_a_later_batch(record):
    first, second = Batch(1, 5), Batch(1, 6)
    trace = record(first.queue(100) + second.queue(200, 2) + first.submit(300, late=90, timestamp=6)
                   + second.submit(600, late=70) + first.retire(1100, 500, 1000) + second.retire(2100, 1000, 2000))
    assert jobs(trace, times("ts", "dur")) == [(500, 500), (1000, 1000)]
    assert query(trace, "SELECT samples, error_ns < 1000 FROM gpu_clock_fit") == [(4, 1)]


def test_a_batch_is_not_submitted_after_it_starts(record):
    trace = record(Batch(1, 1).whole(1000, 2000, late=150))
    assert jobs(trace, times("submit_ts", "ts")) == [(1000, 1000)]


def test_preemption_splits_a_batch_into_runs_on_one_engine(record):
    trace = record(Batch(1, 1, priority=12).whole(1000, 9000) + Batch(2, 1, priority=8).whole(2000, 5000)
                   + Batch(3, 1, priority=1).whole(3000, 4000) + Batch(3, 2, priority=1).whole(7000, 8000))
    assert runs(trace) == [(1, 1000, 2000), (2, 2000, 3000), (3, 3000, 4000), (2, 4000, 5000), (1, 5000, 7000),
                           (3, 7000, 8000), (1, 8000, 9000)]
    assert jobs(trace, times("dur")) == [(8000,), (3000,), (1000,), (1000,)]
    assert query(trace, "SELECT name FROM gpu_engine") == [("kgsl-3d0",)]


def test_lpac_runs_beside_the_graphics_pipe_and_preempts_nothing(record):
    trace = record(Batch(1, 1).whole(1000, 9000) + Batch(2, 1, is_lpac=True).whole(2000, 5000)
                   + Batch(2, 2).queue(9500))
    assert runs(trace) == [(1, 1000, 9000), (2, 2000, 5000)]
    assert query(trace, "SELECT context, e.name FROM gpu_job j JOIN gpu_engine e ON e.id = engine_id ORDER BY 1") == [
        (1, "kgsl-3d0"), (2, "kgsl-lpac"), (2, "kgsl-lpac")]


def test_batches_that_overlap_keep_their_times_but_share_no_run(record):
    trace = record(Batch(1, 1).whole(1000, 3000) + Batch(2, 1).whole(2500, 4000))
    assert runs(trace) == [(1, 1000, 2500), (2, 2500, 4000)]
    assert jobs(trace, times("ts", "dur")) == [(1000, 2000), (2500, 1500)]


def test_markers_binds_and_sync_objects_are_no_jobs(record):
    marker, submitted_marker, bind = Batch(1, 2, flags=MARKER), Batch(1, 3, flags=MARKER), Batch(1, 4)
    trace = record(Batch(1, 1).whole(1000, 2000) + sync_object(3000, 1, flags=0) + marker.queue(3100)
                   + marker.retire(3200) + submitted_marker.whole(4000, 4005) + bind.queue(5000) + bind.retire(5100)
                   + Batch(7, 70).retire(6000))
    assert jobs(trace, "context, seqno") == [(1, 1)]
    assert problems(trace) == {}


def test_the_end_of_frame_flag_is_an_argument_of_the_slice(record):
    trace = record(Batch(1, 1).whole(1000, 2000) + Batch(1, 2, flags=EOF).whole(3000, 4000))
    assert query(trace, "SELECT extract_arg(arg_set_id, 'end_of_frame') FROM slice ORDER BY ts") == [(None,), (1,)]


def test_a_reused_key_is_a_new_job(record):
    trace = record(Batch(1, 1, tid=101).whole(1000, 2000) + Batch(1, 1, tid=102).whole(5000, 7000))
    assert jobs(trace, "tid, " + times("ts", "dur")) == [(101, 1000, 1000), (102, 5000, 2000)]


@pytest.mark.parametrize("sign", [[event(3000, "kgsl_context_create", id=1)], Batch(1, 1).queue(3000)])
def test_a_batch_that_a_dead_context_left_is_not_paired_with_its_successors(record, sign):
    batch = Batch(1, 2)
    trace = record(batch.queue(100) + sign + batch.submit(4000) + batch.retire(5050, 4100, 5000))
    assert query(trace, f"SELECT {times('queued_ts', 'ts')} FROM gpu_job WHERE seqno = 2") == [
        (100, None), (None, 4100)]


def test_batches_cut_by_the_edges_have_nulls(record):
    early, late = Batch(1, 1), Batch(1, 3)
    trace = record(early.retire(600, 300, 500) + Batch(1, 2).whole(1000, 2000) + late.queue(3000) + late.submit(3100))
    assert jobs(trace, "timing, status, " + times("queued_ts", "ts", "dur")) == [
        ("gpu", "done", None, 300, 200), ("gpu", "done", 800, 1000, 1000), ("unknown", "unfinished", 3000, None, None)]
    assert problems(trace) == {"gpu_job_cut": 1}


def test_ends_alone_give_the_length_but_only_an_inferred_place(record):
    trace = record(Batch(1, 1).retire(2300, 1000, 2000))
    assert jobs(trace, "timing, " + times("ts", "dur")) == [("inferred", 1300, 1000)]


@pytest.mark.parametrize("kernel", ["3.4", "3.10"])
def test_without_ticks_starts_are_inferred_and_batches_that_retire_together_are_marked(record, kernel):
    batches = [Batch(1, seqno, ticks=lambda us: 0) for seqno in (1, 2, 3)]
    events = Batch(1, 0xffffffff).retire(50)
    for batch, submit, retire in zip(batches, (200, 300, 400), (3000, 3005, 5000)):
        events += batch.queue(submit - 50) + batch.submit(submit) + batch.retire(retire)
    trace = record(events, kernel)
    assert jobs(trace, "timing, retired_together IS 1, " + times("ts", "dur")) == [
        ("inferred", 0, 200, 2800), ("inferred", 1, 3000, 5), ("inferred", 0, 3005, 1995)]
    assert problems(trace) == {"gpu_job_end_unmatched": 1}
    assert query(trace, "SELECT * FROM gpu_clock_fit") == []


def test_a_batch_is_submitted_when_the_ring_write_succeeds(record):
    batch = Batch(1, 1)
    writes = [event(us, "kgsl_issueibcmds", drawctxt_id=1, timestamp=1, flags=0, result=result)
              for us, result in ((200, 28), (300, 0))]
    trace = record(batch.queue(100) + writes + batch.submit(340) + batch.retire(1000), "3.4")
    assert jobs(trace, times("submit_ts", "dur")) == [(300, 700)]


def test_a_sync_object_holds_the_batches_that_queue_behind_it(record):
    first, second, third, free = (Batch(1, seqno) for seqno in (1, 2, 3, 4))
    events = (sync_object(100, 1) + first.queue(200, 2) + second.queue(300, 3) + first.submit(5000)
              + third.queue(5050, 2) + second.submit(5100) + third.submit(5200)
              + sync_object(6000, 1) + free.queue(6100, 1) + free.submit(6200))
    trace = record(events)
    assert holds(trace) == [(1, 200, None, "sync object", None), (2, 300, None, "sync object", None)]
    assert jobs(trace, times("ready_ts")) == [(None,), (None,), (5050,), (6100,)]


def test_syncpoints_say_when_a_batch_was_ready_and_what_it_needed(record):
    needed, held = Batch(4, 70), Batch(9, 1)
    trace = record(needed.whole(1000, 3000) + timestamp_point(1100, 9, needed) + fence(1110, 9, "display 7")
                   + sync_object(1120, 9) + held.queue(1200, 2) + timestamp_point(3060, 9, needed, "_expire")
                   + fence(4000, 9, "display 7", "_expire") + held.submit(4100))
    assert holds(trace) == [(1, 1200, 2800, "sync object", "display 7")]
    assert jobs(trace, times("ready_ts")) == [(800,), (4000,)]
    assert query(trace, "SELECT job_id, needs_job_id FROM gpu_job_dep") == [(1, 0)]


def test_a_fence_that_had_signalled_already_holds_nothing_back(record):
    first, second = Batch(1, 1), Batch(1, 2)
    trace = record(fence(90, 1, "signaled", "_expire") + sync_object(100, 1) + first.queue(200, 2) + first.submit(900)
                   + fence(1080, 1, "never") + fence(1090, 1, "signaled", "_expire") + sync_object(1100, 1)
                   + second.queue(1200, 2))
    assert jobs(trace, times("ready_ts")) == [(200,), (None,)]
    assert holds(trace) == [(2, 1200, None, "sync object", "never")]


def test_a_hold_without_an_end_is_named_for_the_fence_that_did_not_expire(record):
    trace = record(fence(80, 1, "never") + fence(90, 1, "quick") + sync_object(100, 1) + Batch(1, 1).queue(200, 2)
                   + fence(300, 1, "quick", "_expire"))
    assert holds(trace) == [(1, 200, None, "sync object", "never")]


def test_a_batch_waits_for_the_sync_objects_of_those_ahead_of_it(record):
    first, second = Batch(1, 1), Batch(1, 2)
    trace = record(fence(90, 1, "slow") + sync_object(100, 1) + first.queue(200, 2) + fence(290, 1, "quick")
                   + sync_object(300, 1, 3) + second.queue(400, 4) + fence(500, 1, "quick", "_expire")
                   + fence(900, 1, "slow", "_expire") + first.submit(1000) + second.submit(1100))
    assert holds(trace) == [(1, 200, 700, "sync object", "slow"), (2, 400, 500, "sync object", "slow")]


def test_a_missing_expiry_does_not_shift_later_ones_of_the_same_name(record):
    first, second = Batch(1, 1), Batch(1, 2)
    trace = record(fence(90, 1, "f") + first.queue(100) + first.submit(1000)
                   + fence(1990, 1, "f") + second.queue(2000) + fence(2500, 1, "f", "_expire")
                   + second.submit(2600), "3.10")
    assert jobs(trace, times("ready_ts")) == [(None,), (2500,)]


def test_a_batch_behind_entries_from_before_the_trace_has_no_ready_time(record):
    batch = Batch(1, 1)
    assert jobs(record(batch.queue(100, 2) + batch.submit(900)), "ready_ts") == [(None,)]


def test_a_wait_for_a_marker_is_for_the_work_before_it(record):
    def wait(begin, end, timestamp, tid):
        return [event(begin, "kgsl_waittimestamp_entry", tid, context_id=1, wait_ts=timestamp),
                event(end, "kgsl_waittimestamp_exit", tid, curr_ts=timestamp)]

    trace = record(Batch(1, 1).whole(1000, 2000) + Batch(1, 2, flags=MARKER).queue(950) + wait(1100, 2100, 1, 201)
                   + wait(1200, 2200, 2, 202) + wait(1300, 1400, 1, 203)[1:])
    waits = query(trace, f"SELECT tid, job_id, {times('ts', 'dur')} FROM gpu_wait JOIN thread USING (utid) ORDER BY ts")
    assert waits == [(201, 0, 1100, 1000), (202, 0, 1200, 1000)]
    assert problems(trace) == {"gpu_wait_cut": 1}


def test_a_hang_counts_once_and_the_replayed_batch_is_one_job(record):
    batch = Batch(1, 1)
    trace = record(batch.queue(100) + batch.submit(200) + [event(9000, "adreno_gpu_fault", ctx=1, ts=1)]
                   + batch.event(9100, "fault", fault=4) + batch.event(9200, "recovery", action=2)
                   + batch.submit(9900) + batch.retire(11050, 10000, 11000))
    assert jobs(trace, "status, " + times("submit_ts", "ts", "dur")) == [("hung", 200, 10000, 1000)]
    assert query(trace, f"SELECT {times('ts')}, kind, job_id FROM gpu_incident") == [
        (9000, "hang", 0), (9200, "reset", 0)]


def test_stale_ticks_are_not_believed(record):
    skipped = Batch(1, 2)
    trace = record(Batch(1, 1).whole(1000, 2000) + skipped.queue(5000) + skipped.submit(5100)
                   + skipped.retire(6000, 1000, 2000))
    assert jobs(trace, "timing, " + times("ts", "dur")) == [("gpu", 1000, 1000), ("inferred", 5100, 900)]


def test_a_page_fault_names_the_process_of_its_page_table(record):
    trace = record([event(100, "kgsl_mmu_pagefault", pt=2100), event(200, "kgsl_mmu_pagefault", pt=0)])
    assert query(trace, "SELECT kind, pid FROM gpu_incident LEFT JOIN process USING (upid) ORDER BY ts") == [
        ("page fault", 2100), ("page fault", None)]


def test_a_page_fault_befalls_the_running_job_only_if_that_is_of_its_process(save):
    events = Batch(1, 1, tid=2100).whole(1000, 2000) + Batch(2, 1, tid=900).whole(3000, 4000)
    faults = [event(us, "kgsl_mmu_pagefault", pt=2100) for us in (1500, 3500)]
    assert jobs(save(kgsl.as_text(events + faults)), "status") == [("faulted",), ("done",)]


def test_throttling_is_an_incident_where_it_begins(record):
    trace = record([event(100 * index, "kgsl_clock_throttling", crc_50pct=cycles)
                    for index, cycles in enumerate([0, 7, 9, 0, 3], 1)])
    assert query(trace, f"SELECT {times('ts')}, kind FROM gpu_incident") == [(200, "throttling"), (500, "throttling")]


def test_battery_throttling_begins_again_after_a_pause_in_its_samples(record):
    trace = record([event(us, "kgsl_bcl_clock_throttling", crc_58pct=7) for us in (1000, 11_000, 21_000, 500_000)])
    assert query(trace, f"SELECT {times('ts')}, kind FROM gpu_incident") == [
        (1000, "throttling"), (500_000, "throttling")]


@pytest.mark.parametrize("name", ["gpu_frequency", "kgsl_gpu_frequency"])
def test_a_first_frequency_of_zero_is_kept_under_either_name(record, name):
    trace = record([event(100, name, gpu_freq=0, gpu_id=0), event(200, name, gpu_freq=305_000, gpu_id=0)])
    assert counter(trace, "gpufreq") == [(100, 0), (200, 305_000)]


def test_a_change_that_androids_event_logs_too_counts_once(save):
    def both(us, khz):
        return (ftrace.line(us, "gpu_frequency", f"state={khz} gpu_id=0")
                + ftrace.line(us + 1, "kgsl_gpu_frequency", f"gpu_freq={khz}Khz gpu_id=0"))

    level = ftrace.line(198, "kgsl_pwrlevel", "d_name=kgsl-3d0 pwrlevel=1 freq=585000000 prev_pwrlevel=2 prev_freq=1")
    trace = save(ftrace.trace(both(100, 305_000), level, both(200, 585_000), both(300, 0)))
    assert counter(trace, "gpufreq") == [(100, 305_000), (198, 585_000), (300, 0)]


def test_both_frequency_events_make_one_track_in_khz(record):
    trace = record([event(100, "kgsl_pwrlevel", freq=585_000_000),
                    event(102, "gpu_frequency", gpu_freq=585_000, gpu_id=0),
                    event(200, "gpu_frequency", gpu_freq=305_000, gpu_id=0)])
    assert counter(trace, "gpufreq") == [(100, 585_000), (200, 305_000)]


def test_the_gpu_is_on_only_while_active(record):
    trace = record([event(100 * index, "kgsl_pwr_set_state", state=state)
                    for index, state in enumerate([ACTIVE, NAP, SLUMBER, ACTIVE], 1)])
    assert counter(trace, "GPU Powered") == [(100, 1), (200, 0), (400, 1)]


def test_the_busy_share_stands_at_the_start_of_its_window(record):
    trace = record([event(us, "kgsl_gpubusy", busy=busy, elapsed=elapsed)
                    for us, busy, elapsed in [(1000, 1, 1000), (2000, 250, 1000), (2400, 300, -247168351)]])
    assert counter(trace, "GPU Busy") == [(1000, 25), (2000, 75), (2400, 0)]


def test_the_real_adreno_trace(shared):
    """The counts are those of its lines: 407 batches, 121 flagged EOF, and 121 waits."""
    trace = shared / "traces/ftrace-adreno3xx-kgsl.txt.zst"
    assert query(trace, "SELECT (SELECT count(dur) FROM gpu_job), (SELECT count(*) FROM gpu_wait), "
                        "(SELECT sum(extract_arg(arg_set_id, 'end_of_frame')) FROM slice)") == [(407, 121, 121)]
    assert query(trace, "SELECT count(*) FROM gpu_job WHERE (dur < 20000) != (retired_together IS 1)") == [(0,)]
    # The one long wait with no sync object is for the GPU to wake.
    assert query(trace, "SELECT seqno FROM gpu_job WHERE submit_ts - queued_ts > 1e6 "
                        "AND id NOT IN (SELECT job_id FROM gpu_job_hold)") == [(7836,)]
