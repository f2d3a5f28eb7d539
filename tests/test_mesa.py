"""What is particular to the packets of Mesa's Freedreno, PanVK and V3D producers."""

from harness import problems, query, report
from writers.gpu_data import GPU_CLOCK, clock_sync, counter_descriptor, interned, samples, stage, submit
from writers.proto import BOOT, MONOTONIC_RAW, field, packet, snapshot

STAGES = "SELECT name, ts, dur, depth FROM gpu_slice WHERE name != 'vkQueueSubmit' ORDER BY ts"


def test_freedreno_never_clears_its_sequence_and_numbers_only_surfaces(save):
    lists = packet({53: {11: 0, 7: {2: [{1: "GPU Queue 0"}], 3: [{1: "Surface"}, {1: "Binning"}]}}}, 0, 2)
    where = {"context": 0x55aa0000, "inline": True, "writer": 42, "clock": GPU_CLOCK, "sequence": 2}
    trace = save(clock_sync(5000, 100) + submit(5010, 7, writer=42) + lists + stage(250, 50, 0, 1, **where)
                 + stage(200, 300, 0, 0, submission=7, **where) + field(1, b""))
    assert query(trace, STAGES) == [("Surface", 5100, 300, 0), ("Binning", 5150, 50, 1)]
    assert query(trace, "SELECT seqno, queued_ts FROM gpu_job") == [(7, 5010)]
    assert report(trace)["start"] == 5010
    assert problems(trace) == {}


def test_panvk_ties_its_clock_to_the_raw_one_and_labels_have_wide_ids(save):
    label = 2**32 + 2
    trace = save(snapshot({BOOT: 9000, MONOTONIC_RAW: 1000}, sequence=5) + interned({1: "cube-queue-0", 2: "CMDBUF"})
                 + snapshot({MONOTONIC_RAW: 2000, GPU_CLOCK: 700}) + packet({12: {24: {1: label, 2: "shadows"}}})
                 + stage(650, 20, 1, label, clock=GPU_CLOCK) + stage(600, 90, 1, 2, clock=GPU_CLOCK))
    assert query(trace, STAGES) == [("CMDBUF", 9900, 90, 0), ("shadows", 9950, 20, 1)]
    assert problems(trace) == {}


def test_v3d_calls_the_boot_clock_its_gpu_clock(save):
    twice = packet({6: {1: [{1: BOOT, 2: 1000}, {1: BOOT, 2: 1040}]}}, 1000, clock=BOOT)
    trace = save(twice + counter_descriptor({0: "FEP-valid-quads"})
                 + b"".join(samples(ts, {0: value}, clock=BOOT) for ts, value in ((2000, 1), (3000, 8), (4000, 6))))
    assert query(trace, "SELECT ts, value FROM counter WHERE ts < 4000") == [(2000, 8), (3000, 6)]
    assert problems(trace) == {}
