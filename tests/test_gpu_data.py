"""Render stages, Vulkan events and the jobs made of them."""

import random

from harness import problems, query, report, run
from writers.gpu_data import (GPU_CLOCK, clock_sync, counter_descriptor, interned, listed, object_name, real, samples,
                              stage, submit)
from writers.proto import bundle, event, field, generic, packed, packet, process_tree

STAGES = "SELECT name, ts, dur, depth FROM gpu_slice WHERE name != 'vkQueueSubmit' ORDER BY ts, depth"
JOBS = """SELECT e.name, j.name, ts, dur, pid, queued_ts FROM gpu_job j JOIN gpu_engine e ON e.id = engine_id
          LEFT JOIN process USING (upid) ORDER BY ts"""
SPECS = interned({1: "gfx", 2: "pass", 3: "draw", 4: "copy"}, {1: 700, 2: 800})


def test_turnip_stages_move_by_the_latest_clock_sync_and_belong_to_their_writer(save):
    def turnip(ts, dur, kind, submission):
        return stage(ts, dur, 0, kind, 0x7f001000, submission, inline=True, writer=42, clock=GPU_CLOCK, sequence=2)

    trace = save(clock_sync(10000, 1000) + submit(10010, 1, writer=42) + clock_sync(20000, 10500)
                 + submit(20010, 2, writer=42) + listed(["GPU Queue 0"], ["Command Buffer", "Binning"], sequence=2)
                 + turnip(1150, 50, 1, 1) + turnip(1100, 400, 0, 1) + turnip(10600, 300, 0, 2))
    assert query(trace, STAGES) == [("Command Buffer", 10100, 400, 0), ("Binning", 10150, 50, 1),
                                    ("Command Buffer", 20100, 300, 0)]
    assert query(trace, JOBS) == [("GPU Queue 0", "Command Buffer", 10100, 400, 42, 10010),
                                  ("GPU Queue 0", "Command Buffer", 20100, 300, 42, 20010)]
    assert query(trace, """SELECT DISTINCT timing, s.name, l.name FROM gpu_job j JOIN slice s ON s.id = j.slice_id
                           JOIN slice l ON l.id = launch_slice_id""") == [("gpu", "Command Buffer", "vkQueueSubmit")]
    assert problems(trace) == {}


def test_intels_rows_of_one_queue_count_its_work_once(save):
    rows = {1: "vk-cube-render0-01-frame", 2: "vk-cube-render0-02-cmd-buffer", 3: "vk-cube-render0-10-draw"}
    trace = save(interned({**rows, 4: "frame", 5: "cmd_buffer", 6: "draw"}, {1: 700}) + clock_sync(5000, 0)
                 + b"".join(stage(*row, clock=GPU_CLOCK) for row in
                            [(110, 20, 3, 6), (100, 100, 2, 5), (800, 100, 2, 5), (100, 800, 1, 4)]))
    assert query(trace, JOBS) == [("render0", "cmd_buffer", ts, 100, 700, None) for ts in (5100, 5800)]
    assert query(trace, "SELECT name FROM gpu_track ORDER BY name") == [(name,) for name in rows.values()]
    assert [(p["pid"], p["gpu_ns"]) for p in report(trace)["processes"]] == [(700, 200)]


def test_each_process_has_its_own_inline_lists_even_when_they_come_late(save):
    trace = save(listed(["a"], ["clear"], sequence=1) + stage(10, 5, 0, 0, inline=True, sequence=1)
                 + listed(["b"], ["blit"], sequence=2) + stage(20, 5, 0, 0, inline=True, sequence=2)
                 + stage(30, 5, 1, 2, inline=True, sequence=3) + stage(40, 5, 7, 9, inline=True, sequence=3)
                 + listed(["c", "d"], ["x", "y", "z"], sequence=3))
    assert query(trace, "SELECT t.name, s.name FROM gpu_slice s JOIN track t ON t.id = track_id ORDER BY ts") == [
        ("a", "clear"), ("b", "blit"), ("d", "z"), ("Unknown GPU Queue 7", "render stage(9)")]


def test_work_of_another_context_within_a_stage_is_a_job_of_its_own(save):
    trace = save(SPECS + stage(100, 100, 1, 2, context=1) + stage(120, 10, 1, 4, context=2))
    assert query(trace, JOBS) == [("gfx", "pass", 100, 100, 700, None), ("gfx", "copy", 120, 10, 800, None)]
    assert query(trace, "SELECT context_id, pid, api FROM gpu_context") == [(1, 700, "VULKAN"), (2, 800, "VULKAN")]


def test_submission_ids_count_per_process(save):
    trace = save(SPECS + submit(10, 5, 700, 701, 3, [7, 8]) + submit(20, 5, 800, 800) + submit(300, 5, 700, 701)
                 + stage(100, 10, 1, 2, 1, 5) + stage(200, 10, 1, 2, 2, 5) + stage(400, 10, 1, 2, 2, 6))
    assert query(trace, "SELECT queued_ts, tid FROM gpu_job LEFT JOIN thread USING (utid) ORDER BY ts") == [
        (10, 701), (20, 800), (None, None)]
    assert query(trace, """SELECT dur, command_buffer, extract_arg(arg_set_id, 'command_buffers[1]'), submission_id
                           FROM gpu_slice WHERE ts = 10""") == [(3, 7, 8, 5)]


def test_a_gpu_with_kernel_jobs_gets_none_from_stages(save):
    fields = [{1: "entity", 4: 1}, {1: "fence", 4: 2}, {1: "name", 3: "ring"}, {1: "id", 4: 1}]
    kernel = bundle(0, [event(50, 327, {1: "drm_run_job", 2: fields}), generic(90, "drm_sched_process_job", fence=2)],
                    sequence=5)
    trace = save(kernel + SPECS + stage(60, 10, 1, 2) + stage(60, 10, 1, 3, more={11: 1}))
    assert query(trace, "SELECT gpu, timing FROM gpu_job JOIN gpu USING (ugpu) ORDER BY gpu") == [
        (0, "inferred"), (1, "gpu")]
    assert query(trace, "SELECT name FROM gpu_slice ORDER BY name") == [("draw",), ("pass",)]


def test_a_stage_shows_its_details_and_the_names_that_held_when_it_began(save):
    details = {12: 16, 9: 16, 8: 32, 15: packed([9, 2]), 16: 4, 6: [{1: "width", 2: "1920"}]}
    trace = save(SPECS + object_name(5, 6, 16, "first", 700) + object_name(150, 6, 16, "second", 700)
                 + object_name(5, 18, 16, "another process's", 800) + object_name(5, 24, 32, "screen")
                 + stage(100, 10, 1, 2, more=details) + stage(200, 10, 1, 2, more=details))
    assert query(trace, """SELECT command_buffer_name, render_pass, render_pass_name, render_target_name,
                           render_subpasses, extract_arg(arg_set_id, 'width'), extract_arg(arg_set_id, 'correlation_id')
                           FROM gpu_slice ORDER BY ts""") == [
        (name, 16, None, "screen", "0,3,65", "1920", "rp:#4") for name in ("first", "second")]


def test_a_compute_stage_shows_its_kernel_and_launch(save):
    names = {1000: {1: 1, 2: "_Z3addv", 5: {1: 1, 4: 32}}, 1001: {1: 1, 2: "registers"}, 2: {1: 1, 2: "add"}}
    launch = {1: {1: 256, 2: 2}, 3: field(2, "load") + real(5, 0.5)}
    trace = save(interned({1: "queue", 2: "Kernel"}, more=names) + stage(9, 1, 1, 2, more={19: 1, 20: 1, 21: launch}))
    keys = ["kernel_name", "registers", "launch.grid_size.x", "launch.grid_size.y", "load"]
    columns = ", ".join(f"extract_arg(arg_set_id, '{key}')" for key in keys)
    assert query(trace, f"SELECT name, {columns} FROM gpu_slice") == [("add", "_Z3addv", 32, 256, 2, 0.5)]


def test_event_ids_draw_arrows_from_submitters_and_to_waiters(save):
    def instant(ts, name, role):
        return packet({11: {9: 3, 23: name, 3000: {role: 7}}}, ts, 3)

    trace = save(SPECS + stage(200, 10, 1, 4, more={1: 8, 18: 7}) + stage(100, 10, 1, 2, more={1: 7})
                 + instant(50, "launch", 1) + instant(150, "wait", 2))
    assert query(trace, """SELECT a.name, b.name FROM flow JOIN slice a ON a.id = slice_out
                           JOIN slice b ON b.id = slice_in ORDER BY b.ts""") == [
        ("launch", "pass"), ("pass", "wait"), ("pass", "copy")]


def test_random_stages_are_all_kept_nest_on_their_tracks_and_lie_in_a_job(save):
    rng = random.Random(1)
    spans = [(rng.randrange(20000), rng.randrange(1, rng.choice([10, 200]))) for _ in range(2500)]
    trace = save(SPECS + b"".join(stage(ts, dur, 1, 2) for ts, dur in spans))
    rows = query(trace, "SELECT ts, dur, track_id, depth FROM gpu_slice ORDER BY ts, dur DESC, id")
    assert sorted(row[:2] for row in rows) == sorted(spans)
    open_ends = {}
    for ts, dur, track, depth in rows:
        ends = open_ends[track] = [end for end in open_ends.get(track, []) if end > ts]
        assert len(ends) == depth and all(ts + dur <= end for end in ends)
        ends.append(ts + dur)
    outermost = sorted(row[:2] for row in rows if row[3] == 0)
    assert query(trace, "SELECT ts, dur FROM gpu_job ORDER BY ts, dur") == outermost


def test_stages_of_two_files_keep_their_own_arguments(save):
    first, second = (save(SPECS + stage(ts, 5, 1, 2, submission=ts, more={6: {1: "n", 2: str(ts)}})) for ts in (90, 10))
    assert query(first, """SELECT j.trace_file_id, s.ts, submission_id, extract_arg(s.arg_set_id, 'n')
                           FROM gpu_job j JOIN gpu_slice s ON s.id = slice_id ORDER BY 1""", second) == [
        (0, 90, 90, "90"), (1, 10, 10, "10")]


def test_stages_that_cannot_be_placed_are_counted(save):
    trace = save(SPECS + stage(10, -5, 1, 2) + stage(2**62, 1, 1, 2) + stage(20, 5, 99, 2) + stage(30, 5, 1, 99))
    assert query(trace, "SELECT ts, name FROM gpu_slice") == [(30, None)]
    assert problems(trace) == {"gpu_event_duration_invalid": 2, "gpu_render_stage_queue_unknown": 1,
                               "gpu_render_stage_name_unknown": 1}


def test_vulkan_memory_adds_up_per_process_in_the_order_of_time(save):
    def memory(ts, pid, operation, size, more=None):
        return packet({62: {1: 3, 2: operation, 3: ts, 4: pid, 6: size, 18: 2, **(more or {})}})

    strings = {5: {1: 1, 2: "vkAllocateMemory"}, 22: [{1: 1, 2: "usage"}, {1: 2, 2: "vertex"}]}
    trace = save(interned({}, more=strings) + memory(30, 7, 2, 100) + memory(10, 7, 1, 100, {7: 1, 9: {1: 1, 4: 2}})
                 + memory(20, 7, 1, 50) + memory(25, 8, 1, 1))
    assert query(trace, """SELECT pid, ts, value FROM counter JOIN process_counter_track t ON t.id = track_id
                           JOIN process USING (upid)
                           WHERE t.name = 'vulkan.mem.device.memory.type.2.allocation'""") == [
        (7, 10, 100), (7, 20, 150), (8, 25, 1), (7, 30, 50)]
    assert query(trace, """SELECT source, operation, function_name, memory_size, extract_arg(arg_set_id, 'usage')
                           FROM vulkan_memory_allocations WHERE timestamp = 10""") == [
        ("GPU_DEVICE_MEMORY", "CREATE", "vkAllocateMemory", 100, "vertex")]


def test_logs_gpu_descriptions_memory_and_frequency(save):
    trace = save(packet({63: {1: 4, 2: "mali", 3: "reset"}}, 5) + packet({71: {1: 1, 2: 0, 3: 4096}}, 6)
                 + packet({128: {1: [{1: "A"}, {1: "B", 2: "Arm", 5: bytes(range(16)), 6: {1: "cores", 2: "8"}}]}})
                 + process_tree(1, [(7, 1, ["app"])]) + packet({71: {2: 7, 3: 512}}, 7) + packet({129: {2: 900}}, 8))
    assert query(trace, "SELECT name, extract_arg(arg_set_id, 'message') FROM gpu_slice") == [("WARNING", "reset")]
    assert query(trace, "SELECT name, vendor, uuid, extract_arg(arg_set_id, 'cores') FROM gpu WHERE gpu = 1") == [
        ("B", "Arm", bytes(range(16)).hex(), "8")]
    assert query(trace, """SELECT type, extract_arg(dimension_arg_set_id, 'gpu'), value FROM counter
                           JOIN counter_track t ON t.id = track_id ORDER BY ts""") == [
        ("gpu_memory", 1, 4096), ("process_gpu_memory", 0, 512), ("gpu_frequency", 0, 900)]


def random_message(rng, depth):
    def value():
        if depth and rng.random() < 0.5:
            return random_message(rng, depth - 1)
        return rng.choice([0, 1, 1, 2, 3, 4, 8, 2**31, 2**62, 2**63, -1, b"", b"\xff", b"a-b-1-draw"])

    return b"".join(field(rng.randrange(1, rng.choice([7, 25])), value()) for _ in range(rng.randrange(12)))


def test_absurd_packets_leave_the_sound_ones_readable(save):
    rng = random.Random(2)
    kinds = [7, 9, 33, 35, 46, 52, 53, 57, 62, 63, 65, 67, 69, 71, 76, 89, 128, 129]
    noise = b"".join(packet({rng.choice(kinds): random_message(rng, 2)}, rng.choice([None, 0, 7, 9, 2**62, -1]))
                     for _ in range(4000))
    trace = save(SPECS + counter_descriptor({1: "busy"}) + noise + stage(12345, 6, 1, 2) + samples(12345, {1: 5}))
    assert query(trace, "SELECT name, dur FROM gpu_slice WHERE ts = 12345") == [("pass", 6)]
    run("query", trace, "-Q", "SELECT count(display_value) FROM args")
    report(trace)
