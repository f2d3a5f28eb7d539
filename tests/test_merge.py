"""Files of one machine that overlap or leave gaps, track uris, and the report for several files and machines."""

import json
import random
import re

import pytest
from harness import query, report, run
from writers import gpu_data, workload
from writers.ftrace import line, marker, switch, trace
from writers.gpu import AmdJob, NewJob, OldJob, filler, lost

JOBS = """SELECT e.name, context, seqno, tid, queued_ts, ready_ts, submit_ts, ts, dur, signal_ts, status
          FROM gpu_job j JOIN gpu_engine e ON e.id = engine_id LEFT JOIN thread USING (utid)
          ORDER BY 1, 2, 3, 5, 7, 8"""
SCHED = "SELECT ts, dur, cpu, tid, end_state FROM sched JOIN thread USING (utid) ORDER BY ts, cpu"
STATES = "SELECT ts, dur, tid, state FROM thread_state JOIN thread USING (utid) ORDER BY ts, tid"
A, B, IDLE = ("a", 10), ("b", 20), ("swapper", 0)


def rows(files, sql):
    return query(files[0], sql, *files[1:])


def in_us(found, columns=2):
    return [tuple(cell // 1000 if i < columns and cell and cell > 0 else cell for i, cell in enumerate(row))
            for row in found]


def stamp(text):
    return int(re.search(r" (\d+)\.(\d{6}):", text).expand(r"\1\2"))


def frequency(us, khz):
    return line(us, "gpu_frequency", f"state={khz} gpu_id=0")


def virtio_lines(us, end, _):
    text = "vdev=0 vq=0 name=control type={:#x} flags=0x0 fence_id=0 ctx_id=1"
    return [line(us, "virtio_gpu_cmd_queue", text.format(0x207)),
            line(end, "virtio_gpu_cmd_response", text.format(0x1100))]


def random_lines(kind, rng):
    """Forty jobs that queue up on one ring, with many events at equal times."""
    lines, us, free = [], 1000, 0
    for seqno in range(1, 41):
        us += rng.choice([0, 3, 50, 700, 5000])
        free = max(free, us + 1) + rng.choice([1, 20, 900])
        if kind in (NewJob, AmdJob, OldJob):
            job = OldJob(seqno, address=0x1000 * seqno) if kind is OldJob else kind(seqno)
            lines += [job.queue(us), job.run(us + rng.randrange(2)), job.end(free)]
        else:
            lines += kind(us, free, seqno)
    return sorted(lines, key=stamp)


@pytest.mark.parametrize("kind", [NewJob, OldJob, AmdJob, virtio_lines])
def test_a_split_trace_gives_the_whole_traces_jobs(save, kind):
    rng = random.Random(5)
    lines = random_lines(kind, rng)
    whole = rows([save(trace(*lines))], JOBS)
    assert len(whole) == 40
    for overlap in (0, 0, 0, 0, 1, 7, 30):
        cut = stamp(rng.choice(lines[1:]))
        last = min(sum(stamp(each) < cut for each in lines) + overlap, len(lines) - 1)
        until = stamp(lines[last]) if overlap else cut
        files = [save(trace(*(each for each in lines if stamp(each) < until))),
                 save(trace(*(each for each in lines if stamp(each) >= cut)))]
        rng.shuffle(files)
        assert rows(files, JOBS) == whole


@pytest.fixture
def forms(save, monkeypatch):
    """Writes events of the made-up workload in a format."""
    def write(form, events):
        monkeypatch.setattr(workload, "one_second", lambda: events)
        return save(b"".join(workload.KERNEL_FORMS[form](1)))

    write.events = workload.one_second()[:1500]
    return write


@pytest.mark.parametrize("seed", range(6))
def test_overlapping_parts_in_any_formats_and_order_give_the_whole_trace(forms, seed):
    rng, events = random.Random(seed), forms.events
    first, second = sorted(rng.sample(range(200, 1300), 2))
    parts = [events[:first + rng.randrange(1, 150)], events[first:second + rng.randrange(1, 150)], events[second:]]
    files = [forms(form, part) for form, part in zip(rng.sample(sorted(workload.KERNEL_FORMS), 3), parts)]
    whole = forms("text", events)
    for sql in (JOBS, SCHED, STATES):
        assert rows(files, sql) == rows([whole], sql) != []
    assert rows(files, "SELECT count(*) FROM ftrace_event") == [(sum(map(len, parts)),)]
    merged = report(*files)
    assert merged == report(*reversed(files))
    assert (merged["gpus"], merged["cpus"]) == (report(whole)["gpus"], report(whole)["cpus"])


def test_files_with_different_sets_of_events_add_up(forms):
    events = forms.events
    files = [forms("dat", [each for each in events if each[3] in ("switch", "waking", "done")]),
             forms("text", [each for each in events if each[3] != "switch"])]
    for sql in (JOBS, SCHED, STATES):
        assert rows(files, sql) == rows([forms("proto", events)], sql)


def test_the_file_with_nanoseconds_speaks_for_an_event(forms):
    events = forms.events[:200]

    class Late(int):
        def __mul__(self, factor):
            return int(self) * factor + 400

    exact = forms("dat", [(Late(us), *rest) for us, *rest in events])
    assert rows([forms("text", events), exact], SCHED) == rows([exact], SCHED)
    assert {row[0] % 1000 for row in rows([exact], SCHED)} == {400}


@pytest.mark.parametrize("form", sorted(workload.KERNEL_FORMS))
def test_many_machines_with_many_chunks_each_keep_their_own_events(save, form):
    """More files than get full-sized chunks, from two different seconds, so that no file's bytes pass for another's."""
    files = [save(b"".join(workload.KERNEL_FORMS[form](1, n % 2))) for n in range(18)]
    sql = """SELECT count(*), sum(ts % 1000000000 * (cpu + 1)), min(ts) / 1000000000 FROM ftrace_event
             JOIN thread USING (utid) GROUP BY machine_id"""
    events = workload.one_second()
    total = sum(us % 10**6 * 1000 * (cpu + 1) for us, cpu, *_ in events)
    arguments = [word for n, path in enumerate(files[1:]) for word in ("--machine", f"m{n:02}", path)]
    assert sorted(rows([files[0], *arguments], sql)) == [
        (len(events), total, workload.START + n // 9) for n in range(18)]


def test_events_that_lie_years_apart_are_merged_in_order(save):
    times = [[n + 1, 4 * 10**15 + 9 - n, 4 * 10**15 + 20] for n in range(9)]
    files = [save(trace(*(frequency(us, n + 1) for us in own))) for n, own in enumerate(times)]
    assert rows(files, "SELECT ts / 1000, EXTRACT_ARG(arg_set_id, 'state') FROM ftrace_event ORDER BY id") == sorted(
        (us, n + 1) for n, own in enumerate(times) for us in own)


def test_two_instances_stamp_one_event_moments_apart(save):
    def instance(late):
        return save(trace(*(NewJob(n).whole(100 * n + late, 100 * n + 10 + late, 100 * n + 50 + late) for n in (1, 2))))

    assert in_us(rows([instance(7), instance(0)], "SELECT ts, dur FROM gpu_job")) == [(110, 40), (210, 40)]


def test_equal_events_in_one_file_all_count(save):
    commands = [virtio_lines(10, 20, 0)[0]] * 3 + [virtio_lines(10, 20, 0)[1]] * 3
    path = save(trace(*commands))
    assert rows([path, path, path], "SELECT count(*), count(signal_ts) FROM gpu_job") == [(3, 3)]


def test_an_event_like_the_last_of_the_file_before_is_another(save):
    files = [save(trace(virtio_lines(us, 0, 0)[0])) for us in (10, 15)]
    assert rows(files, "SELECT count(*) FROM gpu_job") == [(2,)]


def test_a_file_given_twice_keeps_its_losses_and_both_sets_of_tracks(save):
    path = save(trace(frequency(1, 5), switch(10, IDLE, A), marker(11, "B|10|x", tid=10), marker(12, "E|10", tid=10),
                      OldJob(1).queue(13), OldJob(1).run(14), lost(), switch(30, A, B), OldJob(1).end(35),
                      switch(40, B, IDLE)))
    for sql in (JOBS, SCHED, STATES):
        assert rows([path, path], sql) == rows([path], sql)
    assert in_us(rows([path, path], "SELECT ts, dur FROM slice WHERE name = 'x'")) == [(11, 1)] * 2
    assert in_us(rows([path, path], "SELECT ts, dur FROM counter_span")) == [(1, 39)] * 2
    assert report(path, path)["gpus"][0]["frequency"][0]["ns"] == 39_000


def test_what_one_file_lost_is_no_gap_where_another_is_whole(save):
    job = OldJob(1)
    lossy = save(trace(job.queue(10), job.run(20), lost(), filler(90)))
    whole = save(trace(job.queue(10), job.run(20), job.end(50), filler(90)))
    assert in_us(rows([lossy, whole], "SELECT ts, dur, status FROM gpu_job")) == [(20, 30, "done")]


def test_the_schedule_does_not_reach_across_a_gap_even_if_another_file_covers_it(save):
    files = [save(trace(switch(10, B, A), filler(30))), save(trace(filler(0, 1), filler(2000, 1))),
             save(trace(switch(1000, A, B), switch(1050, B, IDLE), filler(1100)))]
    assert in_us(rows(files, SCHED)) == [(10, -1, 0, 10, None), (1000, 50, 0, 20, "S"), (1050, -1, 0, 0, None)]
    assert in_us(rows(files, STATES)) == [(10, -1, 10, "Running"), (10, -1, 20, "S"), (1000, -1, 10, "S"),
                                          (1000, 50, 20, "Running"), (1050, -1, 20, "S")]
    assert report(*files)["cpus"][0]["busy_ns"] == 20_000 + 50_000


def test_a_longer_trace_of_a_program_is_no_idle_time_for_the_gpu(save, tmp_path):
    files = [save(trace(filler(100), NewJob(1).whole(110, 120, 170), filler(200))),
             save(json.dumps([{"ph": "X", "name": "work", "pid": 1, "tid": 1, "ts": 0, "dur": 1000}]))]
    run("export", *files, "-o", tmp_path / "out")
    for found in (report(*files), report(tmp_path / "out")):
        assert (found["window_ns"], found["gpus"][0]["engines"][0]["idle_ns"]) == (100_000, 50_000)


@pytest.mark.parametrize("exported", [False, True])
def test_time_that_only_the_scheduler_was_recorded_in_is_no_idle_time_for_the_gpu(save, tmp_path, exported):
    job = NewJob(1)
    files = [save(trace(filler(1000), job.queue(1100), job.run(1200), job.end(1500), filler(2000))),
             save(trace(switch(500, IDLE, A), switch(4500, A, IDLE)))]
    if exported:
        run("export", *files, "-o", tmp_path / "both.pftrace")
        files = [tmp_path / "both.pftrace"]
    found = report(*files)
    (gpu,) = found["gpus"]
    assert (found["window_ns"], found["cpus"][0]["busy_ns"], gpu["window_ns"]) == (4000_000, 4000_000, 1000_000)
    assert [(engine["busy_ns"], engine["idle_ns"]) for engine in gpu["engines"]] == [(300_000, 700_000)]
    assert "window_without_jobs" in [problem["name"] for problem in found["problems"]]
    assert "30.0% busy" in run("report", *files).stdout


def test_a_file_that_only_ends_a_job_recorded_the_gpu(save):
    job = NewJob(1)
    files = [save(trace(job.queue(1000), job.run(1200), filler(2000))),
             save(trace(filler(2000), job.end(2500), filler(4000)))]
    (engine,) = report(*files)["gpus"][0]["engines"]
    assert (engine["busy_ns"], engine["idle_ns"]) == (1300_000, 1700_000)


def test_an_end_by_address_does_not_reach_across_a_long_gap(save):
    files = [save(trace(OldJob(1).queue(10), OldJob(1).run(20))), save(trace(OldJob(9).end(1_000_000)))]
    assert rows(files, "SELECT signal_ts, status FROM gpu_job") == [(None, "lost")]


def test_skipped_numbers_show_a_short_gap(save):
    files = [save(trace(NewJob(1).whole(10, 20, 30), NewJob(2).queue(40), NewJob(2).run(50))),
             save(trace(NewJob(9).whole(1000, 1010, 1050)))]
    assert in_us(rows(files, "SELECT ts, dur, status FROM gpu_job")) == [
        (20, 10, "done"), (None, None, "lost"), (1010, 40, "done")]


@pytest.mark.parametrize("form", ["json", "gpu"])
def test_gpu_work_given_twice_counts_once(save, form):
    path = save(b"".join(workload.FORMS[form](1)))
    once, twice = report(path), report(path, path)
    assert once["gpus"][0]["engines"][0]["jobs"] > 0
    assert (twice["gpus"], twice["processes"]) == (once["gpus"], once["processes"])


def test_a_counter_in_two_files_is_one_in_the_report(save):
    def counted(times, value):
        samples = b"".join(gpu_data.samples(ts, {1: value}) for ts in times)
        return save(gpu_data.counter_descriptor({1: "load"}) + samples)

    [counter] = report(counted([300, 400, 500], 8), counted([100, 200, 400], 2))["gpus"][0]["counters"]
    assert (counter["sampled_ns"], counter["mean"]) == (400, (300 * 2 + 100 * 8) / 400)


def test_slices_given_twice_count_once_in_the_report(save):
    path = save(json.dumps([{"ph": "X", "name": "work", "pid": 1, "tid": 1, "ts": 5, "dur": 10}]))
    assert [(each["count"], each["total_ns"]) for each in report(path, path)["slices"]] == [(1, 10_000)]


def test_uris_are_unique_and_the_same_on_every_load(save):
    kernel = save(trace(frequency(1, 5), NewJob(1).whole(10, 20, 30), marker(40, "C|100|n|1")))
    data = save(gpu_data.counter_descriptor({1: "load"}) + gpu_data.samples(5, {1: 2}))
    sql = "SELECT uri, type, 0 AS ugpu, id FROM track"
    tracks = rows([kernel, kernel, data, "--threads", 1], sql)
    assert tracks == rows([kernel, kernel, data, "--threads", 4], sql)
    assert len({uri for uri, *_ in tracks}) == len(tracks)
    stems = {"gpu_frequency": "gpu_frequency", "gpu_counter": "counter", "gpu_job": "slice"}
    assert {kind for uri, kind, ugpu, n in tracks if uri == f"/{stems.get(kind)}_{ugpu}_{n}"} == set(stems)


@pytest.fixture
def two_machines(save):
    """Their clocks are far apart, and they share every number."""
    def one(start, length):
        return save(trace(switch(start, IDLE, ("app", 100)), NewJob(1).whole(start + 5, start + 10, start + 40),
                          switch(start + 50, ("app", 100), IDLE), filler(start + length)))

    return ["--machine", "left", one(1000, 100), "--machine", "right", one(9_000_000, 200)]


def test_each_machine_has_its_own_window(two_machines):
    found = json.loads(run("report", *two_machines, "--format", "json").stdout)
    assert [(each["name"], each["window_ns"]) for each in found["machines"]] == [("left", 100_000), ("right", 200_000)]
    assert [(gpu["machine"], gpu["engines"][0]["idle_ns"]) for gpu in found["gpus"]] == [
        ("left", 70_000), ("right", 170_000)]
    assert [(cpu["machine"], cpu["cpu"], cpu["busy_ns"], cpu["unknown_ns"]) for cpu in found["cpus"]] == [
        ("left", 0, 50_000, 0), ("right", 0, 50_000, 0)]
    assert "window_gaps" not in [problem["name"] for problem in found["problems"]]
    text = run("report", *two_machines).stdout
    assert re.search(r"GPU 0 on left .*was 30\.0% busy", text) and "1 CPU on right was 25.0% busy" in text


@pytest.mark.parametrize("wanted, machines", [("100", ["left", "right"]), ("app@right", ["right"])])
def test_a_process_is_chosen_on_every_machine_or_on_one(two_machines, wanted, machines):
    found = json.loads(run("report", *two_machines, "--format", "json", "--process", wanted).stdout)
    assert [(each["machine"], each["pid"], each["gpu_ns"]) for each in found["processes"]] == [
        (name, 100, 30_000) for name in machines]
