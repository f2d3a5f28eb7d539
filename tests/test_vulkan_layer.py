"""The Vulkan layer as a guest in a program: at its limits, and with a recorder that is absent or fails it."""

import os
import socket
import struct
import subprocess
import tempfile
from collections import Counter
from statistics import median

import pytest
from harness import BINARY, query
from vulkan_runs import BUFFER, DISPATCH, PASS, Recording, durations, lavapipe, mock, scenarios


def test_labels_past_the_deepest_are_counted_and_their_work_is_still_timed(tmp_path):
    recording = Recording(tmp_path, mock(), scenarios("deep_labels"))
    assert durations(recording.stages) == {(BUFFER, 80): 1, ("deep", 50): 62, (DISPATCH, 50): 1, (DISPATCH, 30): 1}
    assert f"labels not measured: {70 - 62} " in recording.messages


def test_a_submit_with_device_masks_stays_valid_and_is_counted(tmp_path):
    recording = Recording(tmp_path, lavapipe(), scenarios("device_masks"))
    assert recording.complaints() == []
    assert [stage.kind for stage in recording.stages] == [BUFFER, DISPATCH]
    assert "not measured: 1 " in recording.messages


def test_submits_past_the_limit_run_unmeasured_rather_than_wait(tmp_path):
    recording = Recording(tmp_path, mock(), scenarios("flood"))
    assert Counter(stage.kind for stage in recording.stages) == {BUFFER: 2048, DISPATCH: 2048}
    assert f"not measured: {2100 - 2048} " in recording.messages


@pytest.mark.parametrize("scenario", ["two_queues", "two_queues_one_secondary"])
def test_runs_that_are_due_on_two_queues_at_once_are_counted_and_those_in_turn_are_timed(tmp_path, scenario):
    recording = Recording(tmp_path, mock(), scenarios(scenario))
    assert "not measured: 3 (their submit had one that was due on two queues" in recording.messages
    assert durations(recording.stages) == {(BUFFER, 50): 10, (DISPATCH, 50): 10}


def test_a_pass_may_be_suspended_and_ended_by_the_second_form_of_end_rendering(tmp_path):
    recording = Recording(tmp_path, mock(), scenarios("end_rendering2"))
    assert durations(recording.stages) == {(BUFFER, 100 + 200): 1, (PASS, 100 + 200): 1}


def test_a_dispatch_for_each_tile_gets_no_timestamps_and_is_counted(tmp_path):
    recording = Recording(tmp_path, mock(), scenarios("per_tile"))
    assert durations(recording.stages) == {(BUFFER, 50 + 30): 1, (PASS, 50 + 30): 1, (DISPATCH, 30): 1}
    assert "labels not measured: 1 " in recording.messages


def test_a_label_is_timed_in_a_pass_that_takes_both_secondaries_and_inline_commands(tmp_path):
    recording = Recording(tmp_path, mock(), scenarios("mixed_contents"))
    assert durations(recording.stages) == {(BUFFER, 100): 1, (PASS, 100): 1, ("inline", 100): 1}


def test_the_second_form_of_acquiring_an_image_is_a_wait_unless_it_polls(tmp_path):
    recording = Recording(tmp_path, mock(), scenarios("acquire2"))
    assert query(recording.trace, "SELECT name FROM slice") == [("vkAcquireNextImage2KHR",)]


def test_threads_may_submit_at_once_to_an_internally_synchronized_queue(tmp_path):
    recording = Recording(tmp_path, mock(), scenarios("internally_synchronized"))
    assert durations(recording.stages) == {(kind, us): 400 for kind in (BUFFER, DISPATCH) for us in (1, 2, 3, 4)}


def test_a_forked_childs_exit_leaves_its_parents_recording_alone(tmp_path):
    # In the child, what the driver's threads held looks leaked.
    recording = Recording(tmp_path, mock() | {"LSAN_OPTIONS": "detect_leaks=0"}, scenarios("forks"))
    assert durations(recording.stages) == Counter((kind, us) for kind in (BUFFER, DISPATCH) for us in (50, 30))


def test_a_clock_that_runs_off_its_stated_period_is_followed(tmp_path):
    recording = Recording(tmp_path, mock(period_error_ppm=10000), scenarios("endless"), "--duration", "2s")
    last_fence = recording.submits[-1].fence_ts
    late = [stage for stage in recording.stages if stage.kind == PASS and stage.ts + stage.dur < last_fence][-20:]
    assert median(stage.dur for stage in late) == pytest.approx(1000000, abs=3000)
    # Uncorrected, 1% would have come to many milliseconds.
    for stage in late:
        submit = recording.submit_of(stage)
        assert submit.ts <= stage.ts and stage.ts + stage.dur <= submit.fence_ts + 500000


def start_program(**variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("VK_")} | mock()
    environment |= {"VK_INSTANCE_LAYERS": "VK_LAYER_FENCELINE_timing", "VK_LOADER_DEBUG": "layer"} | variables
    return subprocess.Popen(scenarios("benchmark"), env=environment, text=True, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT)


def finishes_with_the_layer(program):
    try:
        output = program.communicate(timeout=120)[0]
    finally:
        program.kill()
    return program.returncode == 0 and 'Inserted device layer "VK_LAYER_FENCELINE' in output and "\ncpu " in output


def test_a_program_runs_without_a_recorder(tmp_path):
    assert finishes_with_the_layer(start_program())
    assert finishes_with_the_layer(start_program(FENCELINE_LAYER_SOCKET=str(tmp_path / "none")))


@pytest.mark.parametrize("fault", ["never greets", "never reads", "hangs up", "is of another version"])
def test_a_program_runs_to_its_end_when_the_recorder(fault):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as ear:
        ear.bind(f"{folder}/socket")
        ear.listen()
        ear.settimeout(60)
        program = start_program(FENCELINE_LAYER_SOCKET=f"{folder}/socket")
        with ear.accept()[0] as connection:
            if fault != "never greets":
                connection.send(struct.pack("<II", 99 if fault == "is of another version" else 2, 7))
            if fault == "hangs up":
                assert connection.recv(1 << 16)
                connection.close()
            assert finishes_with_the_layer(program)


def test_the_library_exports_only_the_loaders_entry_point():
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", BINARY.parent / "libVkLayer_fenceline.so"])
    assert symbols.split() == [b"vkNegotiateLoaderLayerInterfaceVersion"]
