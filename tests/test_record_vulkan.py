"""Records Vulkan programs through the layer: on lavapipe under Khronos's validation layer, and on the mock driver."""

import re
import signal
import subprocess
from collections import Counter

import pytest
from harness import BINARY, query
from vulkan_runs import (BUFFER, CLOCK_ERROR_NS, EXPECTED, PASS, ROUNDS, VALIDATION, Recording, durations, environment,
                         lavapipe, mock, record_arguments, scenarios)


@pytest.fixture(scope="module")
def on_lavapipe(tmp_path_factory):
    return Recording(tmp_path_factory.mktemp("lavapipe"), lavapipe(), scenarios(*EXPECTED))


@pytest.fixture(scope="module")
def on_mock(tmp_path_factory):
    return Recording(tmp_path_factory.mktemp("mock"), mock(), scenarios(*EXPECTED))


def test_validation_finds_nothing_in_what_the_layer_adds(on_lavapipe):
    assert on_lavapipe.complaints() == []


def test_validation_is_heard_and_lies_below_the_layer(tmp_path):
    recording = Recording(tmp_path, lavapipe() | {"VK_LOADER_DEBUG": "layer"}, scenarios("invalid"))
    assert "VUID-vkCmdFillBuffer-dstOffset-00025" in recording.complaints()[0]
    chain = recording.messages.split("vkCreateDevice layer callstack")[1]
    assert chain.index("<Application>") < chain.index("VK_LAYER_FENCELINE") < chain.index(VALIDATION)


@pytest.mark.parametrize("scenario", EXPECTED)
def test_on_lavapipe_every_stage_is_there_between_its_submit_and_its_fence(on_lavapipe, scenario):
    stages = on_lavapipe.stages_of(scenario)
    assert Counter(stage.kind for stage in stages) == Counter(kind for kind, _ in EXPECTED[scenario])
    assert on_lavapipe.strays(stages) == []


@pytest.mark.parametrize("scenario", EXPECTED)
def test_on_the_mock_every_stage_has_its_known_duration(on_mock, scenario):
    stages = on_mock.stages_of(scenario)
    assert durations(stages) == Counter(EXPECTED[scenario])
    assert on_mock.strays(stages) == []


def test_each_run_of_a_simultaneous_buffer_has_its_own_times(on_mock):
    passes = [stage for stage in on_mock.stages_of("simultaneous") if stage.kind == PASS]
    assert len(passes) == 6 and all(b.ts - a.ts >= 499000 for a, b in zip(passes, passes[1:]))


def test_work_behind_a_semaphore_starts_when_the_host_signals_it(on_mock, on_lavapipe):
    for recording in on_mock, on_lavapipe:
        opened = int(re.search(r"opened (\d+)", recording.output)[1])
        assert recording.stages_of("gated")[0].ts >= opened - CLOCK_ERROR_NS


def test_work_for_an_idle_queue_starts_during_its_submit(on_mock):
    assert query(on_mock.trace, f"""
        SELECT count(*) FROM gpu_job j JOIN gpu_slice s ON s.name = 'vkQueueSubmit' AND s.submission_id = j.seqno
        WHERE s.ts BETWEEN {on_mock.starts['reuse']} AND {on_mock.starts['rerecord']}
        AND j.ts BETWEEN s.ts AND s.ts + s.dur + {CLOCK_ERROR_NS}""") == [(ROUNDS,)]


def test_stages_carry_their_objects_names(on_mock):
    assert query(on_mock.trace, f"""
        SELECT command_buffer_name, render_pass_name, render_target_name FROM gpu_slice
        WHERE render_pass AND ts BETWEEN {on_mock.starts['names']} AND {on_mock.starts['no_clean_up']}
        """) == [("main", "opaque", "screen")]


def test_each_command_buffer_is_a_job_of_the_program_with_its_submit(on_mock):
    buffers = sum(kind == BUFFER for stages in EXPECTED.values() for kind, _ in stages)
    assert query(on_mock.trace, f"""
        SELECT p.name GLOB '*scenarios', timing, count(*), sum(queued_ts <= j.ts + {CLOCK_ERROR_NS})
        FROM gpu_job j JOIN process p USING (upid) GROUP BY 1, 2""") == [(1, "gpu", buffers, buffers)]


def test_nothing_is_reported_as_not_measured(on_mock):
    assert "warning" not in on_mock.messages


def engines(recording):
    return query(recording.trace, """
        SELECT count(*), round(min(dur) / 1e3), round(max(dur) / 1e3) FROM gpu_job GROUP BY engine_id ORDER BY 2""")


# Two graphics queues, one for compute and one for transfers. The fifth has no timestamps.
QUEUES = [(ROUNDS, 1000 * n, 1000 * n) for n in (1, 2, 3, 4)]


def test_each_queue_is_an_engine_and_one_without_timestamps_is_reported(tmp_path):
    recording = Recording(tmp_path, mock(), scenarios("queues"))
    assert engines(recording) == QUEUES
    assert f"not measured: {ROUNDS} (their queue cannot be timed" in recording.messages


def outside_their_buffers_runs(recording):
    return [stage for stage in recording.stages if not any(
        stage.buffer in submit.buffers and submit.ts <= stage.ts <= submit.fence_ts + CLOCK_ERROR_NS - stage.dur
        for submit in recording.submits)]


@pytest.mark.parametrize("bits", [36, 48, 64])
def test_timestamps_that_wrap_during_the_run_keep_their_times(tmp_path, bits):
    recording = Recording(tmp_path, mock(timestamp_bits=bits, wrap_ms=35), scenarios("queues"))
    assert engines(recording) == QUEUES
    assert outside_their_buffers_runs(recording) == []


def test_without_calibration_durations_are_exact_and_starts_are_called_estimates(tmp_path):
    recording = Recording(tmp_path, mock(calibrated=0, timestamp_bits=36, wrap_ms=35), scenarios("queues"))
    assert engines(recording) == QUEUES
    assert outside_their_buffers_runs(recording) == []
    assert "without calibrated timestamps: 1 " in recording.messages


def test_several_programs_are_kept_apart(tmp_path):
    recording = Recording(tmp_path, mock(), ("sh", "-c", '"$@" reuse & "$@" passes; wait', "sh", *scenarios()))
    assert query(recording.trace, "SELECT count(*) FROM gpu_job GROUP BY upid ORDER BY 1") == [(1,), (ROUNDS,)]


def test_a_program_that_outlasts_the_recording_gives_up_what_it_has(tmp_path):
    recording = Recording(tmp_path, mock(), scenarios("endless"), "--duration", "1500ms")
    end, = query(recording.trace, "SELECT max(ts) FROM gpu_slice WHERE name = 'vkQueueSubmit'")[0]
    finished = sum(submit.fence_ts < end for submit in recording.submits)
    assert finished > 0 and finished <= durations(recording.stages)[PASS, 1000] <= finished + 1
    assert "did not answer" not in recording.messages


@pytest.mark.parametrize("blow", [signal.SIGSTOP, signal.SIGKILL])
def test_the_program_runs_on_when_the_recorder_stops_reading_or_dies(tmp_path, blow):
    command = [BINARY, *record_arguments(tmp_path / "trace", scenarios("until_told"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          env=environment(mock()) | {"TMPDIR": str(tmp_path)}) as recorder:
        try:
            recorder.stdout.readline()
            recorder.send_signal(blow)
            recorder.stdin.close()
            assert "done\n" in recorder.stdout
        finally:
            recorder.send_signal(signal.SIGCONT)
        messages = recorder.stderr.read()
    assert "Sanitizer" not in messages
    if blow == signal.SIGSTOP:
        assert recorder.returncode == 0 and "closed while the recorder was held up: 1 " in messages


@pytest.fixture
def display():
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "200x200x24"],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()


def test_vkcube_has_a_pass_and_a_present_for_each_frame(tmp_path, display):
    frames = 30
    recording = Recording(tmp_path, lavapipe() | {"DISPLAY": display},
                          ("vkcube", "--c", frames, "--width", 100, "--height", 100))
    assert recording.complaints() == [] and "Vulkan" not in recording.messages
    passes = [stage for stage in recording.stages if stage.kind == PASS]
    assert len(passes) == frames

    # vkcube has two frames in flight: before it submits one, it waits for the fence of the last but one.
    def calls(name):
        return query(recording.trace, f"SELECT ts, ts + dur FROM slice WHERE name = '{name}' ORDER BY ts")

    submits = [recording.calls[stage.submission] for stage in passes]
    waits = calls("vkWaitForFences")
    fences = [max(end for _, end in waits if end < submit) for submit in submits[2:]] + [waits[-1][1]] * 2
    for submit, stage, fence in zip(submits, passes, fences, strict=True):
        assert submit <= stage.ts < stage.ts + stage.dur <= fence + CLOCK_ERROR_NS

    # A frame lasts from one present to the next.
    assert len(calls("vkQueuePresentKHR")) == frames
    assert query(recording.trace, """
        SELECT count(DISTINCT f.id), count(*) FROM frame f JOIN frame_job ON frame_id = f.id
        """) == [(frames - 1, frames - 1)]
