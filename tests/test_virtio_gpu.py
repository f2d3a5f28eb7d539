"""virtio-gpu's commands as jobs."""

import random

import pytest
from harness import problems, query
from writers.gpu_events import FENCE, FORMATS, LOST, Kind, as_text, drop_some, in_us

OLD_FIELDS = {"int dev": 2, "u32 vq": 9, "__data_loc char[] name": 5, "u32 type": 8, "u32 flags": 4,
              "u64 fence_id": 3, "u32 ctx_id": 1}
OLD_TEXT = "vdev={} vq={} name={} type={:#x} flags={:#x} fence_id={} ctx_id={}"
TIMES = "SELECT queued_ts, ts, ts + dur FROM gpu_job ORDER BY id"


def event(name, number, us, kind, seqno=None, fence=0, vq=0, dev=3, tid=100):
    values = [dev, vq, "ffffffffc033ee82", kind, int(fence > 0), fence, 2]
    fields, text = OLD_FIELDS, OLD_TEXT
    if seqno is not None:
        fields, text = fields | {"u32 num_free": 6, "u32 seqno": 7}, text + " num_free={} seqno={}"
        values += [60, seqno]
    return Kind("virtio_gpu", f"virtio_gpu_cmd_{name}", number, fields, text)(us, *values, tid=tid)


def command(us, kind=0x207, **options):
    return event("queue", 468, us, kind, **options)


def response(us, **options):
    return event("response", 469, us, 0x1100, tid=29, **options)


def fence(moment, us, seqno, tid=100):
    return FENCE[moment](us, "virtio_gpu", "controlq", 1, seqno, tid=tid)


@pytest.mark.parametrize("write", FORMATS)
def test_commands_pair_by_seqno(save, write):
    path = save(write([command(10, seqno=8), command(20, 0x104, seqno=9), response(25, seqno=7),
                       response(40, seqno=8), response(70, seqno=9)]))
    assert in_us(query(path, TIMES)) == [(10, 25, 40), (20, 40, 70)]
    assert query(path, "SELECT j.name, seqno, timing, tid, s.name FROM gpu_job j JOIN thread USING (utid) "
                       "JOIN slice s ON s.id = j.slice_id") == [
        ("SUBMIT_3D", 8, "inferred", 100, "SUBMIT_3D"), ("RESOURCE_FLUSH", 9, "inferred", 100, "RESOURCE_FLUSH")]
    assert query(path, "SELECT count(*) FROM slice") == [(2,)]


@pytest.mark.parametrize("write", FORMATS)
def test_a_response_that_was_outstanding_at_the_start_is_no_commands(save, write):
    path = save(write([command(10), response(12), command(20), response(30), response(45), command(50), response(55)]))
    assert in_us(query(path, TIMES)) == [(10, 12, 30), (20, 30, 45), (50, 50, 55)]
    assert problems(path)["gpu_job_end_unmatched"] == 1


def test_a_fenced_command_may_be_overtaken(save):
    path = save(as_text([command(10, fence=5), command(20), response(21), response(90, fence=5)]))
    assert in_us(query(path, "SELECT queued_ts, signal_ts FROM gpu_job")) == [(10, 90), (20, 21)]


def test_a_fenced_response_keeps_a_missing_event_from_shifting_the_order(save):
    fenced = [command(30, fence=1), response(35, fence=1)]
    no_command = save(as_text([command(10), response(15), *fenced, response(45), command(50), response(55)]))
    no_response = save(as_text([command(10), *fenced, command(50), response(55)]))
    sql = "SELECT queued_ts, signal_ts FROM gpu_job"
    assert in_us(query(no_command, sql)) == [(10, 15), (30, 35), (50, 55)]
    assert in_us(query(no_response, sql)) == [(10, None), (30, 35), (50, 55)]


def test_order_does_not_reach_across_lost_events(save):
    path = save(as_text([command(10), LOST, response(30), command(40), response(45)]))
    assert in_us(query(path, "SELECT queued_ts, signal_ts, status FROM gpu_job")) == [(10, None, "lost"),
                                                                                      (40, 45, "done")]


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize("emits", [True, False])
def test_a_commands_fence_is_the_same_job(save, write, emits):
    path = save(write([fence("init", 5, 0), *[fence("emit", 9, 4)] * emits, command(10, fence=4),
                       fence("wait_start", 20, 4, tid=7), response(50, fence=4), fence("signaled", 52, 4),
                       fence("wait_end", 60, 4, tid=7)]))
    assert in_us(query(path, TIMES)) == [(10, 10, 50)]
    assert query(path, "SELECT tid, job_id, ts, dur FROM gpu_wait JOIN thread USING (utid)") == [(7, 0, 20000, 40000)]


def test_queues_and_devices_stay_apart(save):
    path = save(as_text([command(10, 0x301, vq=1), command(11), command(12, dev=5), response(20, dev=5), response(30)]))
    assert query(path, "SELECT gpu, e.name, signal_ts FROM gpu_job j JOIN gpu_engine e ON e.id = engine_id "
                       "JOIN gpu ON gpu.id = j.ugpu ORDER BY j.id") == [(0, "cursor", None), (0, "control", 30000),
                                                                        (1, "control", 20000)]


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_dropped_events_never_give_a_command_anothers_seqnos_response(save, seed, marked):
    rng, events, ends, now = random.Random(seed), [], {}, 10
    for seqno in range(1, 200):
        now += 2 * rng.randint(1, 9)
        ends[now] = max([now - 1, *ends.values()]) + 2 * rng.randint(1, 6)
        events += [command(now, seqno=seqno), response(ends[now], seqno=seqno)]
    path = save(as_text(drop_some(sorted(events, key=lambda each: each[1]), rng, 12, marked)))
    rows = in_us(query(path, "SELECT queued_ts, signal_ts, timing FROM gpu_job WHERE signal_ts IS NOT NULL"))
    assert len(rows) > 150
    assert all(end == ends[queued] and timing in ("inferred", "unknown") for queued, end, timing in rows)


@pytest.mark.parametrize("seed", range(4))
def test_order_is_found_again_after_lost_events(save, seed):
    """The commands come in bursts of three, and no loss is near enough to another to hide the queue running empty."""
    rng, events = random.Random(seed), []
    for now in range(100, 6000, 100):
        burst = [command(now + at) for at in range(3)] + [response(now + 10 + at) for at in range(3)]
        if now % 300 == 0:
            at = rng.randrange(6)
            burst[at:at + rng.randint(1, 3)] = [LOST]
        events += burst
    rows = in_us(query(save(as_text(events)), "SELECT queued_ts, signal_ts FROM gpu_job WHERE signal_ts IS NOT NULL"))
    assert len(rows) >= 120 and all(end == queued + 10 for queued, end in rows)


@pytest.mark.parametrize("name", ["linux612-virtio-gpu.txt", "linux612-virtio-gpu.dat", "linux61.perf-script.txt"])
def test_real_commands_are_one_job_each(shared, name):
    path = shared / "recordings" / f"{name}.zst"
    [(jobs, timed, commands)] = query(path, "SELECT count(*), count(ts), (SELECT count(*) FROM ftrace_event "
                                            "WHERE name = 'virtio_gpu_cmd_queue') FROM gpu_job")
    assert jobs == timed == commands > 0
