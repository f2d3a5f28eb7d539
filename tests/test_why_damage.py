"""`why`, `report` and `diff` answer for traces that are cut, damaged, or hold absurd numbers."""

import json
import random
import re

import pytest
from harness import run
from test_frames_report import DEADLINE_MISSED, PERIOD, STUFFED, android, game
from test_kineto import call, event, kernel, profile, step
from test_why import WORKLOADS
from test_why_idle import collective

ABSURD = [0, 1, 2**31 - 1, 2**32, 4 * 10**9, 9 * 10**9, 9 * 10**15, 2**63 - 1, 2**64 - 1]


def training(rng):
    events = [step(0, 3000), step(3000, 3000)]
    for n in range(1, 40):
        ts = 140 * n
        events += [event("cpu_op", "aten::mm", ts - 20, 60), call(ts - 9, 1000 + n, "cudaStreamWaitEvent"), call(ts, n),
                   kernel(ts + rng.randrange(300), rng.randrange(200), n, stream=7 + n % 2)]
    return profile(*events, collective(4000, 4500, 1), call(5800, 99, "cudaDeviceSynchronize", 150))


TEXTS = {name: lambda rng, write=write: write(rng, False) for name, write in WORKLOADS.items()} | {
    "steps": training, "frames": lambda rng: game([(PERIOD, rng.randrange(100, PERIOD), 4000)] * 12)}


def damaged(rng, text):
    numbers = list(re.finditer(r"(?<![\w.])\d+", text))
    for number in sorted(rng.sample(numbers, 12), key=lambda match: -match.start()):
        text = text[:number.start()] + str(rng.choice(ABSURD)) + text[number.end():]
    return text[:rng.randrange(len(text) * 3 // 4, len(text))]


def assert_answers(path):
    story = json.loads(run("why", path, "--format", "json").stdout)
    for answer in story["subjects"]:
        # Times saturate in a stretch that does not fit 63 bits.
        if answer["latency_ns"] < 2**62:
            assert sum(cause["ns"] for cause in answer["causes"]) == answer["latency_ns"]
    assert run("why", path).stdout and run("report", path).stdout
    run("diff", path, path)


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("seed", range(2))
def test_a_cut_trace_with_absurd_numbers_gets_answers(save, name, seed):
    rng = random.Random(seed)
    assert_answers(save(damaged(rng, TEXTS[name](rng))))


@pytest.mark.parametrize("seed", range(4))
def test_a_frame_timeline_with_absurd_times_gets_answers(save, seed):
    rng = random.Random(seed)
    times = [0, 10_000, 26_000, 50_000, 4 * 10**15, 9 * 10**15]
    assert_answers(save(android([(*sorted(rng.choices(times, k=2)), *sorted(rng.choices(times, k=2)),
                                  rng.choice([DEADLINE_MISSED, STUFFED])) for _ in range(12)])))
