"""Records the Vulkan program in vulkan/, and knows what its scenarios do."""

import os
import re
from collections import Counter, namedtuple
from pathlib import Path

from harness import BINARY, query, run

BUILT = BINARY.parent / "tests/vulkan"
VALIDATION = "VK_LAYER_KHRONOS_validation"
ROUNDS = 40
BUFFER, PASS, DISPATCH = "command buffer", "render pass", "dispatch"

# The stages of each scenario in vulkan/*_scenarios.c, with the microseconds that they take on the mock.
RERECORDED = [(kind, 100 + n) for n in range(ROUNDS) for kind in (BUFFER, PASS)]
EXPECTED = {
    "passes": [(BUFFER, 600), (PASS, 100), (PASS, 200), (PASS, 300)],
    "suspended": [(BUFFER, 300), (PASS, 300)],
    "suspended_across": [(BUFFER, 650), (PASS, 600), (DISPATCH, 50)] * 2,
    "multiview": [(BUFFER, 300), (PASS, 100), ("eyes", 100), (PASS, 200), ("eyes", 200)],
    "dispatches": [(BUFFER, 60), (DISPATCH, 10), (DISPATCH, 20), (DISPATCH, 30)],
    "labels": [(BUFFER, 350), ("scene", 350), ("culling", 50), (DISPATCH, 50), (PASS, 300), ("sky", 200)],
    "labels_across": [(BUFFER, 100), ("shadows", 100), (PASS, 100),
                      (BUFFER, 600), ("shadows", 200), (PASS, 200), (PASS, 400)],
    # A label that does not nest with a pass stops at the pass's edge.
    "awkward_labels": [(BUFFER, 750), ("before", 50), (DISPATCH, 50), (PASS, 300), ("after", 200), ("after", 400),
                       (DISPATCH, 400)],
    "suspended_secondaries": [(BUFFER, 300), (PASS, 300)],
    "shared_secondary": [(BUFFER, 150), (PASS, 100), (DISPATCH, 50), (BUFFER, 250), (PASS, 200), (DISPATCH, 50)],
    "no_fence": [(BUFFER, 100), (PASS, 100)],
    "second_device": [(BUFFER, 200), (PASS, 200), (BUFFER, 100), (PASS, 100)],
    "long_buffer": [(BUFFER, sum(1 + n % 7 for n in range(1000)))] + [(DISPATCH, 1 + n % 7) for n in range(1000)],
    "reuse": [(BUFFER, 100), (PASS, 100)] * ROUNDS,
    "rerecord": RERECORDED,
    "free_at_once": RERECORDED,
    "recorded_early": RERECORDED + [(BUFFER, 700), (PASS, 700)],
    "simultaneous": [(BUFFER, 500), (PASS, 500)] * 6,
    "batches": [(BUFFER, 100), (PASS, 100), (BUFFER, 200), (PASS, 200)],
    "secondaries": [(BUFFER, 400), (DISPATCH, 50), (DISPATCH, 50), (PASS, 300), ("terrain", 200)] * 2,
    "threads": [(kind, 100 * thread) for thread in (1, 2, 3, 4) for kind in (BUFFER, PASS)] * ROUNDS,
    "gated": [(BUFFER, 100), (PASS, 100)] * ROUNDS,
    "names": [(BUFFER, 100), (PASS, 100)],
    "no_clean_up": [(BUFFER, 100), (PASS, 100)],
}

# The layer takes a reading of the GPU's clock that lies between two of the CPU's at most twice this far apart.
CLOCK_ERROR_NS = 100000

Stage = namedtuple("Stage", "kind ts dur buffer submission")
Submit = namedtuple("Submit", "ts fence_ts buffers")


def lavapipe():
    manifest = next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    # Lavapipe and the validation layer are unloaded with memory still allocated; the mock checks for leaks.
    return {"VK_DRIVER_FILES": str(manifest), "VK_INSTANCE_LAYERS": VALIDATION,
            "LSAN_OPTIONS": "detect_leaks=0", "MESA_SHADER_CACHE_DISABLE": "true"}


def mock(built=BUILT, **settings):
    return {"VK_DRIVER_FILES": str(built / "mock.json")} | {f"MOCK_{k.upper()}": str(v) for k, v in settings.items()}


def scenarios(*names, built=BUILT):
    """`record` gives a command the layer that any program can load. Ours takes one that is sanitized as it is."""
    return "env", f"VK_ADD_LAYER_PATH={built / 'VkLayer_fenceline.json'}", built / "scenarios", *names


def environment(driver):
    return {name: value for name, value in os.environ.items() if not name.startswith("VK_")} | driver


def record_arguments(trace, command, *options):
    return "record", "--no-kernel", "--no-counters", "--no-report", "-o", trace, *options, "--", *command


class Recording:
    def __init__(self, folder, driver, command, *options, binary=BINARY):
        self.trace = folder / "trace"
        done = run(*record_arguments(self.trace, command, *options), env=environment(driver), binary=binary)
        self.output, self.messages = done.stdout, done.stderr
        self.submits = [Submit(int(ts), int(fence_ts), [int(buffer) for buffer in buffers.split()])
                        for ts, fence_ts, buffers in re.findall(r"(?m)^submit (\d+) (\d+)(.*)\n", self.output)]
        self.starts = {name: int(ts) for name, ts in re.findall(r"scenario (\w+) (\d+)", self.output)}
        self.stages = [Stage(*row) for row in query(self.trace, """
            SELECT name, ts, dur, command_buffer, submission_id FROM gpu_slice
            WHERE hw_queue_id IS NOT NULL ORDER BY ts, depth""")]
        self.calls = dict(query(self.trace, "SELECT submission_id, ts FROM gpu_slice WHERE name = 'vkQueueSubmit'"))

    def stages_of(self, scenario):
        """By when they were submitted, which needs no calibration."""
        start = self.starts[scenario]
        end = min((ts for ts in self.starts.values() if ts > start), default=float("inf"))
        return [stage for stage in self.stages if start <= self.calls[stage.submission] < end]

    def submit_of(self, stage):
        call = self.calls[stage.submission]
        return max(submit for submit in self.submits if submit.ts <= call)

    def strays(self, stages):
        """The stages that are not between their submit and its fence."""
        return [(stage, submit) for stage in stages for submit in [self.submit_of(stage)]
                if not submit.ts <= stage.ts <= stage.ts + stage.dur <= submit.fence_ts + CLOCK_ERROR_NS]

    def complaints(self):
        return re.findall(r".*(?:VUID|Validation|UNASSIGNED).*", self.output + self.messages)


def durations(stages):
    return Counter((stage.kind, round(stage.dur / 1000)) for stage in stages)
