"""Runs of a program that renders frames, as ftrace text. Times are in microseconds."""

import math
import random

from writers.ftrace import line, marker, trace
from writers.gpu import NewJob, filler

START = 1_000_000


def program(frames, name="game", tid=100, ring="gfx", marked=True, period=50_000, wait=10, device="0000:03:00.0"):
    """(time, line) for each event. A frame is the list of its jobs' lengths, and each job waits for `wait`."""
    events, who, seqno = [], {"comm": name, "tid": tid, "tgid": tid}, 0
    for number, jobs in enumerate([*frames, []]):
        now = START + number * period
        if marked:
            events.append((now, marker(now, "vkQueuePresentKHR", **who)))
        for length in jobs:
            seqno += 1
            job, queued, run = NewJob(seqno, tid, ring, tid, device), now + 5, now + 5 + wait
            now = run + round(length)
            events += [(queued, line(queued, "drm_sched_job_queue", job.text(), **who)), (run, job.run(run)),
                       (now, job.end(now))]
    return events


def clock(mhz, us=START - 1):
    return [(us, line(us, "gpu_frequency", f"state={mhz * 1000} gpu_id=0", comm="<idle>", tid=0))]


def recording(*parts):
    events = sorted((event for part in parts for event in part), key=lambda event: event[0])
    return trace(filler(START - 2), *(text for _, text in events), filler(events[-1][0] + 1))


def drifting_costs(seed, count, scale=1.0, memory=0.9, drift=0.03, tail=0.03):
    """About 8 ms each: a slow drift (AR(1)), noise with a heavy tail (Student's t, 3 degrees), and a few hitches."""
    rng = random.Random(seed)
    level, costs = rng.gauss(0, drift), []
    for _ in range(count):
        level = memory * level + rng.gauss(0, drift * math.sqrt(1 - memory**2))
        noise = tail * rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2) / 3)
        hitch = rng.uniform(1.2, 1.8) if rng.random() < 0.01 else 1
        costs.append(8000 * scale * hitch * math.exp(level + min(max(noise, -1), 0.8)))
    return costs
