"""Measures what sampling the GPUs' counters at 100 Hz costs, on a mock of a busy laptop's sysfs and proc.

The figure is the CPU time of all the recorder's threads, writing included, while every GPU's load and clock and the
working clients' times keep changing. The status is 1 if it reaches 2% of a core. The mock's files are plain ones, so
the time that a real driver takes to answer is not in it.
"""

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET_PERCENT = 2
PROCESSES, FILES_EACH, CLIENTS, WORKING_CLIENTS = 400, 30, 24, 4
MOCK = importlib.import_module("writers.machine")


def client_text(client: int, ns: int) -> str:
    memory = {f"{kind}-{region}": "20480 KiB" for region in ("cpu", "gtt", "vram")
              for kind in ("total", "shared", "resident", "purgeable", "memory")}
    engines = {f"engine-{name}": f"{ns} ns" for name in ("gfx", "compute", "dma")}
    return str(MOCK.fdinfo("amdgpu", client, memory | engines))


def lay_out(root: Path) -> tuple[list[Path], list[Path]]:
    """Returns the sensors' and the clients' files that are to change."""
    machine = MOCK.Machine(root)
    intel = machine.gpu("i915", "0000:00:02.0", card_files=MOCK.I915_CARD)
    amd = machine.gpu("amdgpu", "0000:03:00.0", MOCK.AMDGPU)
    clients = []
    for number in range(PROCESSES):
        client = (f"renderD{128 + number % 2}", client_text(number, 0))
        held = {5: client, 6: client} if number < CLIENTS else {}
        clients.append(machine.process(1000 + number, f"program{number}", held, FILES_EACH) / "5")
    sensors = [intel / "drm/card0/gt/gt0/rps_act_freq_mhz", amd / "gpu_busy_percent", amd / "hwmon/hwmon4/freq1_input"]
    return sensors, clients[:WORKING_CLIENTS]


def cpu_seconds(pid: int) -> float:
    process_clock = ~pid << 3 | 2  # what clock_getcpuclockid() gives
    return time.clock_gettime(process_clock)


def measure(binary: Path, folder: Path, seconds: float) -> tuple[float, float]:
    """Returns the percentage of a core, and the samples a second that a changing counter got."""
    sensors, clients = lay_out(folder / "root")
    trace = folder / "counters.pftrace"
    command: list[str | Path] = [binary, "record", "--no-kernel", "--no-vulkan", "--no-report", "--sample-hz", "100",
                                 "--root", folder / "root", "-o", trace, "--", "sh", "-c", "echo ready; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        if not child.stdout or not child.stdout.readline():
            sys.exit("the recorder did not start")
        began, cpu_before, turn = time.monotonic(), cpu_seconds(child.pid), 0
        while (elapsed := time.monotonic() - began) < seconds:
            turn += 1
            for sensor in sensors:
                MOCK.change(sensor, turn % 100 * (10 ** 7 if sensor.name == "freq1_input" else 1))
            for number, client in enumerate(clients):
                MOCK.change(client, client_text(number, int(elapsed * 2e8)))
            time.sleep(0.003)
        percent = 100 * (cpu_seconds(child.pid) - cpu_before) / elapsed
    sql = "SELECT count(*) AS n FROM counter JOIN track t ON t.id = track_id WHERE t.name = 'Busy'"
    rows = json.loads(subprocess.check_output([binary, "query", trace, "--format", "json", "-Q", sql]))
    return percent, rows[0]["n"] / elapsed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--seconds", type=float, default=20, help="how long to record (default: 20)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        percent, rate = measure(arguments.binary.absolute(), Path(folder), arguments.seconds)
    print(f"Sampling 2 GPUs, {CLIENTS} clients and {PROCESSES} processes: {percent:.2f}% of a core "
          f"(target: under {TARGET_PERCENT}%), {rate:.0f} samples a second")
    return int(percent >= TARGET_PERCENT)


if __name__ == "__main__":
    sys.exit(main())
