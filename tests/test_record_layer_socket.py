"""The recorder's end of the Vulkan layer's socket, with a script in the layer's place."""

import json
import os
import shutil
import struct
import sys
import tempfile
from pathlib import Path

import pytest
from harness import BINARY, query, run
from writers.proto import field, process_tree

TIMED, LASTING, COUNTS = b"\0", b"\1", b"\2"
COUNT_NAMES = ("submits presents stages unsupported no_room unfinished unreliable stages_skipped calls_dropped "
               "uncalibrated application_ns collector_ns").split()
LAYER = "VK_LAYER_FENCELINE_timing"
PRELUDE = """
import json, os, socket, struct
path = os.environ["FENCELINE_LAYER_SOCKET"]
def connect():
    layer = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    layer.connect(path)
    return layer, struct.unpack("II", layer.recv(8))[1]
"""


def counts(**values):
    return COUNTS + struct.pack("12Q", *(values.get(name, 0) for name in COUNT_NAMES))


def process(pid):
    return process_tree(1, [(pid, 0, [f"made{pid}"])])


def record(folder, script, *options, binary=BINARY, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("VK_")} | variables
    (folder / "layer.py").write_text(script)
    return run("record", "--no-kernel", "--no-counters", "--no-report", "-o", folder / "trace", *options, "--",
               sys.executable, folder / "layer.py", env=environment, binary=binary)


def send(folder, *messages):
    return record(folder, PRELUDE + f"layer, _ = connect()\nfor message in {messages!r}: layer.send(message)")


def made(folder):
    return [pid for pid, in query(folder / "trace", "SELECT pid FROM process WHERE name GLOB 'made*' ORDER BY pid")]


def test_many_connections_each_get_a_sequence_and_are_all_recorded(tmp_path):
    pids = list(range(5000000, 5000100))
    done = record(tmp_path, PRELUDE + f"""
layers = [connect() for _ in range(100)]
for (layer, _), message in zip(layers, {[LASTING + process(pid) for pid in pids]!r}):
    layer.send(message)
print(len({{sequence for _, sequence in layers}}))""")
    assert done.stdout == "100\n" and made(tmp_path) == pids


@pytest.mark.parametrize("damaged", [
    TIMED + process(2)[:-1], TIMED + field(2, b"no packet"), TIMED + field(1, b"\x0a\x7f"), b"\x09" + process(2),
    COUNTS + b"short", TIMED + process(2) + field(1, field(999, bytes(65536)))],
    ids=["cut", "other field", "cut inside", "unknown kind", "short counts", "too long"])
def test_a_damaged_message_is_left_out_and_counted(tmp_path, damaged):
    done = send(tmp_path, TIMED + process(1), damaged, TIMED + process(3))
    assert "damaged messages from the layer: 1 " in done.stderr
    assert made(tmp_path) == [1, 3]


def test_the_latest_counts_of_each_connection_are_added_up(tmp_path):
    done = record(tmp_path, PRELUDE + f"""
first, second = connect()[0], connect()[0]
first.send({counts(unfinished=1)!r})
first.send({counts(unfinished=2, stages_skipped=7)!r})
second.send({counts(unfinished=10)!r})""")
    assert "not measured: 12 (they had not finished" in done.stderr
    assert "labels not measured: 7 " in done.stderr
    assert done.stderr.count("warning: Vulkan") == 2


def test_what_the_layer_sends_when_asked_to_end_is_recorded(tmp_path):
    record(tmp_path, PRELUDE + f"""
layer, _ = connect()
if os.fork() == 0:
    assert layer.recv(1) == b""
    layer.send({TIMED + process(7)!r})""")
    assert made(tmp_path) == [7]


def test_a_layer_that_never_hangs_up_does_not_hold_the_recorder(tmp_path):
    done = record(tmp_path, PRELUDE + """
import select
layer, _ = connect()
if os.fork() == 0:
    until_closed = select.poll()
    until_closed.register(layer, 0)
    until_closed.poll()""")
    assert "did not answer at the end: 1 " in done.stderr


def test_the_socket_is_private_and_is_removed(tmp_path):
    done = record(tmp_path, PRELUDE + "print(path, os.stat(os.path.dirname(path)).st_mode & 0o777)")
    path, mode = done.stdout.split()
    assert int(mode) == 0o700 and not Path(path).parent.exists()


def test_a_temporary_folder_too_long_for_a_socket_is_passed_over(tmp_path):
    (folder := tmp_path / ("x" * 120)).mkdir()
    assert record(tmp_path, PRELUDE + "connect(); print('in')", TMPDIR=str(folder)).stdout == "in\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_under_sudo_the_calling_user_can_connect():
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as roots_own:
        os.chmod(name, 0o777)
        done = record(Path(name), PRELUDE + "connect(); print(os.getuid())", SUDO_UID="65534", SUDO_GID="65534",
                      TMPDIR=roots_own)
    assert done.stdout == "65534\n"


def variables(folder, *options, **given):
    script = "import json, os; print(json.dumps({k: v for k, v in os.environ.items() if k.startswith('VK_')}))"
    return json.loads(record(folder, script, *options, **given).stdout)


def test_the_layer_is_added_without_hiding_the_systems(tmp_path):
    found = variables(tmp_path)
    assert json.loads(Path(found.pop("VK_ADD_LAYER_PATH")).read_text())["layer"]["name"] == LAYER
    assert found == {"VK_INSTANCE_LAYERS": LAYER}


@pytest.mark.parametrize("path", ["VK_LAYER_PATH", "VK_ADD_LAYER_PATH"])
def test_the_users_layers_stay_and_come_after_ours(tmp_path, path):
    found = variables(tmp_path, VK_INSTANCE_LAYERS="VK_LAYER_a:VK_LAYER_b", **{path: "/theirs"})
    assert found.pop(path).endswith("VkLayer_fenceline.json:/theirs")
    assert found == {"VK_INSTANCE_LAYERS": f"{LAYER}:VK_LAYER_a:VK_LAYER_b"}


def test_no_vulkan_leaves_the_environment_alone(tmp_path):
    assert variables(tmp_path, "--no-vulkan") == {}


def test_a_moved_installation_finds_its_own_layer(tmp_path):
    manifest = tmp_path / "share/vulkan/explicit_layer.d/VkLayer_fenceline.json"
    manifest.parent.mkdir(parents=True)
    manifest.write_text("{}")
    (tmp_path / "bin").mkdir()
    binary = shutil.copy(BINARY, tmp_path / "bin")
    assert variables(tmp_path, binary=binary)["VK_ADD_LAYER_PATH"] == str(manifest)
    assert "render passes" in run("record", "--no-kernel", "--no-counters", "--list", binary=binary).stdout
