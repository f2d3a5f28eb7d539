"""Android's frames, polled statistics, and what a Perfetto trace says of its recording."""

from harness import problems, query
from writers.proto import BOOT, MONOTONIC, bundle, event, packed, packet, snapshot

EXPECTED_DISPLAY, ACTUAL_DISPLAY, EXPECTED_SURFACE, ACTUAL_SURFACE = 1, 2, 3, 4


def frame(ts, end, kind, cookie, fields):
    return packet({76: {kind: {1: cookie, **fields}}}, ts) + (packet({76: {5: {1: cookie}}}, end) if end else b"")


def test_overlapping_frames_keep_their_lengths_and_lead_to_their_display_frame(save):
    trace = save(frame(30, 60, ACTUAL_SURFACE, 2, {2: 8, 3: 21, 4: 700, 5: "game", 6: 2, 9: 64 | 128})
                 + frame(10, 40, ACTUAL_SURFACE, 1, {2: 7, 3: 20, 4: 700, 5: "game", 6: 1, 9: 1})
                 + frame(45, None, ACTUAL_DISPLAY, 3, {2: 20, 3: 500, 4: 2, 7: 32})
                 + frame(50, 55, ACTUAL_SURFACE, 4, {2: 9, 3: 22, 4: 700, 9: 32}))
    assert query(trace, """SELECT s.name, ts, dur, depth, pid, layer_name, present_type, jank_type, jank_tag
                           FROM actual_frame_timeline_slice s JOIN process USING (upid) ORDER BY ts""") == [
        ("7", 10, 30, 0, 700, "game", "On-time Present", "None", "No Jank"),
        ("8", 30, 30, 0, 700, "game", "Late Present", "App Deadline Missed, Buffer Stuffing", "Self Jank"),
        ("20", 45, -1, 0, 500, None, "Late Present", "SurfaceFlinger GPU Deadline Missed", "Self Jank"),
        ("9", 50, 5, 0, 700, None, "Unspecified Present", "SurfaceFlinger GPU Deadline Missed", "Other Jank")]
    assert query(trace, """SELECT a.name, b.name FROM flow JOIN slice a ON a.id = slice_out
                           JOIN slice b ON b.id = slice_in""") == [("7", "20")]


def test_an_apps_layers_share_one_expected_frame(save):
    trace = save(b"".join(frame(10, 26, EXPECTED_SURFACE, cookie, {2: 7, 3: 20, 4: 700}) for cookie in (1, 2))
                 + frame(30, 40, EXPECTED_DISPLAY, 3, {2: 20, 3: 500}) + frame(50, 60, EXPECTED_DISPLAY, 4, {2: 21}))
    assert query(trace, """SELECT ts, dur, display_frame_token, surface_frame_token
                           FROM expected_frame_timeline_slice""") == [(10, 16, 20, 7), (30, 10, 20, None)]
    assert problems(trace) == {"frame_timeline_event_parser_errors": 1, "frame_timeline_unpaired_end_event": 1}


def test_a_buffers_moments_bound_its_phases(save):
    moments = [(50, 8, 3), (10, 1, None), (14, 2, 3), (19, 4, 3), (30, 5, 3), (66, 8, 4)]
    trace = save(b"".join(packet({57: {1: {1: number, 2: kind, 3: "ui", 5: 1}}}, ts) for ts, kind, number in moments))
    assert query(trace, """SELECT t.name, ts, dur, frame_number FROM frame_slice JOIN track t ON t.id = track_id
                           WHERE dur != 0 ORDER BY ts""") == [
        ("APP_1 ui", 10, 4, 3), ("GPU_1 ui", 14, 5, 3), ("SF_1 ui", 30, 20, 3), ("Display_ui", 50, 16, 3),
        ("Display_ui", 66, -1, 4)]
    assert query(trace, """SELECT queue_to_acquire_time, acquire_to_latch_time, latch_to_present_time FROM frame_slice
                           WHERE ts = 50 AND dur = 0""") == [(5, 11, 20)]


def test_process_stats_are_in_bytes(save):
    trace = save(packet({9: {1: {1: 7, 3: 2, 10: -900, 21: 5, 11: {1: 8}}}}, 10))
    assert query(trace, """SELECT pid, t.name, value FROM counter JOIN process_counter_track t ON t.id = track_id
                           JOIN process USING (upid) ORDER BY 2""") == [
        (7, "mem.rss", 2048), (7, "oom_score_adj", -900), (7, "runtime.user_ns", 5)]
    assert query(trace, "SELECT pid FROM thread JOIN process USING (upid) WHERE tid = 8") == [(7,)]


def test_system_stats_have_the_kernels_names_and_their_tracks_units(save):
    stats = {1: [{1: 2, 2: 3}, {1: 999, 2: 1}], 2: {1: 1, 2: 4}, 3: {1: 1, 5: 70}, 4: 9, 10: {1: "ddr", 2: 800},
             14: {1: 5, 2: 6}, 15: {2: 41, 3: "gpu"}, 16: {1: 1, 2: {1: "C1", 2: 7}}, 17: 300}
    trace = save(packet({7: stats}, 10))
    assert dict(query(trace, "SELECT name, value FROM counters WHERE value != 0")) == {
        "MemFree": 3072, "nr_free_pages": 4, "cpu.times.idle_ns": 70, "num_forks": 9, "ddr Frequency": 800,
        "psi.mem.some": 6, "gpu": 41, "cpuidle1.C1": 7, "gpufreq": 300000}
    assert problems(trace) == {"sys_stats_not_read": 1}


def test_polled_and_logged_frequencies_share_a_track(save):
    trace = save(bundle(0, [event(20, 11, {1: 2000, 2: 1})]) + packet({7: {11: [500, 1000]}}, 10, 2))
    assert query(trace, """SELECT cpu, count(*), sum(value) FROM counter JOIN cpu_counter_track t ON t.id = track_id
                           GROUP BY t.id ORDER BY cpu""") == [(0, 1, 500), (1, 2, 3000)]


def test_cpus_fall_into_clusters_by_their_highest_frequency(save):
    cpus = [{1: "big", 2: [300, 2800]}, {1: "little", 2: packed([300, 1800])}, {1: "little", 2: [1800]}]
    trace = save(packet({67: {1: cpus}}, 1))
    assert query(trace, "SELECT cpu, processor, cluster_id FROM cpu") == [
        (0, "big", 1), (1, "little", 0), (2, "little", 0)]
    assert query(trace, "SELECT freq FROM cpu_freq WHERE cpu = 1") == [(300,), (1800,)]


def test_the_services_last_totals_of_losses_count(save):
    trace = save(packet({35: {1: {18: 1}}}) + packet({35: {1: [{18: 2, 3: 7}, {18: 3, 19: 1}], 14: 4}}))
    assert problems(trace) == {"traced_buf_chunks_discarded": 5, "traced_buf_chunks_overwritten": 7,
                               "traced_buf_trace_writer_packet_loss": 1, "traced_flushes_failed": 4}


def test_the_recording_is_described_in_metadata(save):
    trace = save(packet({89: {1: 0x0123456789abcdef, 2: -2}}) + packet({33: {22: "night run", 27: 1, 28: 1}})
                 + packet({69: {2: 1}}, 50))
    facts = dict(query(trace, "SELECT name, coalesce(str_value, int_value) FROM metadata"))
    assert facts.items() >= {"trace_uuid": "01234567-89ab-cdef-ffff-fffffffffffe", "unique_session_name": "night run",
                             "tracing_started_ns": 50}.items()


def test_clock_snapshots_are_rows(save):
    trace = save(snapshot({MONOTONIC: 40, BOOT: 100}) + snapshot({200: (3, 1000), MONOTONIC: 50}))
    assert query(trace, "SELECT snapshot_id, ts, clock_name, clock_value FROM clock_snapshot") == [
        (0, 100, "MONOTONIC", 40), (0, 100, "BOOTTIME", 100), (1, 110, None, 3000), (1, 110, "MONOTONIC", 50)]


def test_frames_are_joined_by_their_tokens_without_decoding_each_pair(save):
    count = 1500
    trace = save(b"".join(frame(100 * i + 1, 100 * i + 9 + kind, kind, 2 * i + kind, {2: i + 1, 3: i // 2 + 1, 4: 700})
                          for i in range(count) for kind in (EXPECTED_SURFACE, ACTUAL_SURFACE)))
    sql = """SELECT count(*), sum(a.dur - e.dur) FROM actual_frame_timeline_slice a
             JOIN expected_frame_timeline_slice e USING (upid, display_frame_token, surface_frame_token)"""
    assert query(trace, sql) == [(count, count * (ACTUAL_SURFACE - EXPECTED_SURFACE))]
    assert not any("extract_arg" in str(step) for step in query(trace, "EXPLAIN " + sql))
    assert query(trace, """SELECT count(*) FROM actual_frame_timeline_slice a JOIN slice s USING (id, ts, dur, name)
                           WHERE a.jank_tag = extract_arg(s.arg_set_id, 'Jank tag')""") == [(count,)]


def test_the_machine_has_its_android_build_and_memory(save):
    trace = save(packet({45: {2: "acme/phone:14", 5: 34, 16: 8 << 30}}, 10))
    assert query(trace, "SELECT android_build_fingerprint, android_sdk_version, system_ram_bytes FROM machine") == [
        ("acme/phone:14", 34, 8 << 30)]
    assert query(trace, "SELECT cpu, freq FROM cpu_available_frequencies") == []
