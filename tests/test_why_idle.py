"""Why a GPU sat idle, and which rank came last. Times are in microseconds."""

import json
import random
from collections import Counter

import pytest
from harness import query, report, run
from test_kineto import SPAN, call, event, kernel, profile, step
from writers import kgsl
from writers.ftrace import trace
from writers.gpu import NewJob, fence, filler
from writers.kgsl import SYNC, Batch

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
WALL_CLOCK = 1_700_000_000_000_000


def why(*arguments):
    return json.loads(run("why", *arguments, "--format", "json").stdout)


def sentences(*arguments):
    return " ".join(run("why", *arguments).stdout.split())


def causes(gpu):
    return {part["cause"]: part["ns"] for part in gpu["causes"]}


def assert_first(gpu, cause, us):
    assert gpu["causes"][0] == {"cause": cause, "ns": pytest.approx(us * 1000, rel=0.05)}
    assert sum(causes(gpu).values()) == gpu["idle_ns"]


def driver_trace(cause):
    """Two jobs, with 8 ms between them."""
    a, b = NewJob(1), NewJob(2)
    outside = NewJob(1, 99)
    first = [a.queue(1000), a.needs(1001, outside), fence(1002, "signaled", 99, 1, driver="vgem"), a.run(1010)]
    ended = a.end(2000)
    between = {
        "nothing_submitted": [ended, b.queue(9990)],
        "launch_overhead": [ended, b.queue(2010)],
        "dependency": [ended, b.queue(2010), b.blocked(2011, NewJob(2, 99)),
                       fence(9990, "signaled", 99, 2, driver="vgem")],
        "synchronising": [fence(1500, "wait_start", 11, 1, tid=100), ended, fence(9950, "wait_end", 11, 1, tid=100),
                          b.queue(9990)],
    }[cause]
    return trace(*first, *between, b.run(10_000), b.end(11_000))


@pytest.mark.parametrize("cause", ["nothing_submitted", "launch_overhead", "dependency", "synchronising"])
def test_a_cause_planted_in_a_kernel_trace_is_named_first(save, cause):
    gpu, = why(save(driver_trace(cause)))["idle"]
    assert_first(gpu, cause, 8000)
    gap = gpu["longest_gaps"][0]
    assert (gap["ts"], gap["dur"], gap["next_job_id"]) == (2_000_000, 8_000_000, 1)


def test_a_wait_in_the_queue_is_unknown_without_dependency_events(save):
    path = save(trace(NewJob(1).whole(1000, 1010, 2000), NewJob(2).whole(2010, 10_000, 11_000)))
    gpu, = why(path)["idle"]
    assert_first(gpu, "unknown", 8000)
    assert "dependency events" in gpu["missing_events"]


def test_a_job_without_an_end_may_have_been_running(save):
    path = save(trace(NewJob(1).whole(1000, 1010, 2000), NewJob(2).queue(2010), NewJob(2).run(2020), filler(10_000)))
    assert_first(why(path)["idle"][0], "unknown", 8000)


def test_a_sync_object_is_a_dependency(save):
    held = Batch(1, 2)
    path = save(kgsl.as_text(Batch(1, 1).whole(1000, 2000) + Batch(1, 0, flags=SYNC).queue(2090) + held.queue(2100, 2)
                             + held.submit(12_100) + held.retire(13_050, 12_150, 13_000)))
    assert_first(why(path)["idle"][0], "dependency", 10_000)
    assert query(path, "SELECT job_id, detail FROM why_idle WHERE cause = 'dependency'") == [(1, "sync object")]


FIRST = [call(0, 1), kernel(10, 990, 1)]
PLANTED = {
    "host": ("nothing_submitted", [call(8990, 2), kernel(9000, 500, 2)]),
    "slow call": ("launch_overhead", [call(1010, 2, dur=7980), kernel(9000, 500, 2)]),
    "cuda sync": ("synchronising", [call(500, 3, "cudaDeviceSynchronize", 8480), call(8990, 2), kernel(9000, 500, 2)]),
    "hip sync": ("synchronising", [call(500, 3, "hipStreamSynchronize", 8480), call(8990, 2), kernel(9000, 500, 2)]),
    "blocking copy": ("synchronising", [call(1010, 2, "cudaMemcpy", 8500),
                                        kernel(9000, 500, 2, "Memcpy HtoD", category="gpu_memcpy")]),
    "pageable copy": ("synchronising", [
        call(1010, 2, "cudaMemcpyAsync", 8500),
        kernel(9000, 500, 2, "Memcpy DtoH (Device -> Pageable)", category="gpu_memcpy")]),
    "event": ("dependency", [call(20, 3), kernel(30, 8960, 3, device=1), call(30, 4, "cudaStreamWaitEvent"),
                             call(40, 2), kernel(9000, 500, 2)]),
    "no launch": ("unknown", [kernel(9000, 500, 2)]),
    "launched long ago": ("unknown", [call(40, 2), kernel(9000, 500, 2)]),
}


@pytest.mark.parametrize("cause, events", PLANTED.values(), ids=PLANTED)
def test_a_cause_planted_in_a_pytorch_trace_is_named_first(save, cause, events):
    assert_first(why(save(profile(*FIRST, *events)))["idle"][0], cause, 8000)


def test_a_stream_wait_names_the_job_that_it_waited_for(save):
    assert query(save(profile(*FIRST, *PLANTED["event"][1])), """
        SELECT j.ts / 1000, j.dur / 1000 FROM why_idle w JOIN gpu_job j ON j.id = other_job_id
        WHERE cause = 'dependency'""") == [(30, 8960)]


def test_a_short_handover_between_queued_kernels_is_launch_overhead(save):
    gpu, = why(save(profile(*FIRST, call(20, 2), kernel(1003, 500, 2))))["idle"]
    assert causes(gpu) == {"launch_overhead": 3000}


LATE_STARTS = {
    "the GPU wakes up": ("launch_overhead", 3000, [call(6000, 2), kernel(9000, 500, 2)]),
    "too long for that": ("unknown", 7000, [call(2000, 2), kernel(9000, 500, 2)]),
    "its stream was busy": ("unknown", 3000, [call(40, 2), kernel(4000, 500, 2)]),
    "another stream was busy": ("unknown", 3000, [call(990, 2), kernel(4000, 500, 2, stream=8)]),
    "another GPU's event": ("dependency", 8000, PLANTED["event"][1]),
}


@pytest.mark.parametrize("cause, us, events", LATE_STARTS.values(), ids=LATE_STARTS)
def test_a_late_start_has_one_cause_for_the_job_and_for_the_gap(save, cause, us, events):
    path = save(profile(*FIRST, *events))
    job = "(SELECT id FROM gpu_job WHERE dur = 500000)"
    for rows in f"why_job({job}) WHERE depth = 0", f"why_idle WHERE job_id = {job} AND cause != 'nothing_submitted'":
        assert query(path, f"SELECT cause, sum(dur) FROM {rows} GROUP BY 1 ORDER BY 2 DESC LIMIT 1") == [
            (cause, pytest.approx(us * 1000, rel=0.05))]


def test_a_steps_host_time_goes_to_the_operators_of_the_thread_that_launches_next(save):
    path = save(profile(
        step(0, 9500), *FIRST, event("cpu_op", "aten::mm", 1000, 2000, tid=501), event("cpu_op", "bystander", 0, 9000),
        event("cpu_op", "aten::cat", 4000, 4995, tid=501), call(8990, 2, tid=501), kernel(9000, 500, 2)))
    [answer] = why(path)["subjects"]
    host = answer["causes"][0]
    assert (host["cause"], [(blame["slice"], blame["ns"] // 1000) for blame in host["blame"]]) == (
        "host", [("aten::cat", 4990), ("aten::mm", 2000), (None, 1000)])
    assert "unknown" not in causes(answer)
    assert "made 1 step" in sentences(path) and "ProfilerStep#3 (frame 0)" in sentences(path)


def test_launched_work_that_waits_unexplained_does_not_blame_the_host(save):
    path = save(profile(step(0, 9500), *FIRST, *PLANTED["launched long ago"][1]))
    [series] = why(path)["frame_series"]
    assert (series["bound"]["unknown"], series["gpu_cleared"]) == (1, 0)
    assert "What bounds it is unknown; in the time that is explained, it is bound by compute" in sentences(path)


def test_another_threads_synchronising_call_is_not_to_blame(save):
    events = [call(500, 3, "cudaEventSynchronize", 8480, tid=777), *PLANTED["host"][1]]
    assert "synchronising" not in causes(why(save(profile(*FIRST, *events)))["idle"][0])


def test_operators_are_ranked_by_the_idle_time_that_they_cover(save):
    path = save(profile(
        step(10, 9490), *FIRST, event("cpu_op", "aten::busy_meanwhile", 20, 900),
        event("user_annotation", "DataLoader", 1000, 5000), event("cpu_op", "aten::stack", 2000, 1500),
        event("cpu_op", "aten::cat", 2100, 1000), event("cpu_op", "aten::mm", 8000, 995), *PLANTED["host"][1]))
    gpu, = why(path)["idle"]
    assert [(row["name"], row["idle_ns"] // 1000) for row in gpu["host_operators"]] == [
        ("DataLoader", 3500), (None, 2000), ("aten::stack", 1500), ("aten::mm", 990)]
    assert (gpu["bound_by"], gpu["longest_gaps"][0]["operator"]) == ("host", "DataLoader")
    assert "bound by the host" in sentences(path)


def test_other_processes_work_is_set_apart(save):
    path = save(trace(NewJob(1).whole(1000, 1010, 2000), NewJob(1, 21, tid=200).whole(2001, 2010, 9000),
                      NewJob(2).whole(9001, 9010, 9500)))
    gpu, = why(path, "--process", 100)["idle"]
    assert_first(gpu, "engine_busy", 6990)
    assert gpu["idle_ns"] == gpu["window_ns"] - report(path, "--process", 100)["gpus"][0]["busy_ns"]


KINDS = {"gemm": "compute", "relu": "compute", ALL_REDUCE: "communication", "Memset (Device)": "memory"}


@pytest.mark.parametrize("seed", range(6))
def test_pytorch_parts_add_up_and_kinds_match_a_count_of_microseconds(save, seed):
    chance = random.Random(seed)
    events, running = [step(0, 6000)], {kind: set() for kind in KINDS.values()}
    low, high = sorted(chance.sample(range(1, 6000), 2)) if seed % 2 else (0, 6000)
    for number in range(1, 120):
        ts, dur, name = chance.randrange(300, 5900), chance.randrange(60), chance.choice(list(KINDS))
        events.append(kernel(ts, dur, number, name, stream=chance.randrange(3)))
        running[KINDS[name]] |= set(range(max(ts, low), min(ts + dur, high)))
        if chance.random() < 0.9:
            events.append(call(ts - chance.randrange(-5, 200), number, tid=chance.choice([500, 501])))
        events.append(call(chance.randrange(5900), 1000 + number, dur=chance.randrange(40),
                           name=chance.choice(["cudaStreamSynchronize", "cudaStreamWaitEvent", "cudaMalloc"])))
    gpu, = why(save(profile(*events)), *(["--from", f"@{low}us", "--to", f"@{high}us"] if seed % 2 else []))["idle"]
    assert sum(causes(gpu).values()) == gpu["idle_ns"] == 1000 * (high - low - len(set.union(*running.values())))
    assert [gpu[f"{kind}_ns"] for kind in running] == [1000 * len(moments) for moments in running.values()]
    assert gpu["compute_and_communication_ns"] == 1000 * len(running["compute"] & running["communication"])
    assert gpu["all_three_ns"] == 1000 * len(set.intersection(*running.values()))


@pytest.mark.parametrize("seed", range(6))
def test_rows_and_runs_tile_the_window_of_a_kernel_trace(save, seed):
    chance = random.Random(seed)
    lines, jobs = [], []
    for context, ring in (11, "gfx"), (21, "sdma"):
        end = 0
        for seqno in range(1, 60):
            job = NewJob(seqno, context, ring, tid=100 + context)
            queued = end + chance.randrange(1, 300)
            start = queued + chance.randrange(2, 100)
            end = start + chance.randrange(1, 100)
            own = [(queued, job.queue(queued)), (start, job.run(start)), (end, job.end(end))]
            lines += [line for line in own if chance.random() < 0.95]
            if jobs and chance.random() < 0.3:
                lines.append((queued + 1, job.needs(queued + 1, chance.choice(jobs))))
            jobs.append(job)
    path = save(trace(*(text for _, text in sorted(lines))))
    summary, (gpu,) = report(path), why(path)["idle"]
    assert gpu["idle_ns"] == summary["window_ns"] - summary["gpus"][0]["busy_ns"]
    rows = query(path, "SELECT ts, dur, cause FROM why_idle")
    assert all(dur > 0 and ts + dur <= later[0] for (ts, dur, _), later in zip(rows, rows[1:]))
    assert sum((Counter({cause: dur}) for _, dur, cause in rows), Counter()) == causes(gpu)
    assert query(path, """SELECT count(*) FROM why_idle w, gpu_job_run r
                          WHERE max(w.ts, r.ts) < min(w.ts + w.dur, r.ts + r.dur)""") == [(0,)]


def collective(start, end, seq=None, **args):
    made = kernel(start, end - start, start, ALL_REDUCE, stream=20)
    made["args"] |= ({} if seq is None else {"Seq": seq}) | {key.replace("_", " "): v for key, v in args.items()}
    return made


def ranks(save, *traces, world_size=8, origins=None):
    def content(rank, events):
        origin = origins[rank] if origins else WALL_CLOCK
        return json.dumps({"distributedInfo": {"rank": rank, "world_size": world_size},
                           "traceEvents": [item | {"ts": item["ts"] + origin} for item in [*events, SPAN]]})

    return [save(content(rank, events)) for rank, events in enumerate(traces)]


def rounds(numbers, late=0, numbered=False):
    """Round n ends at 10 ms times n, and an arrival on time is 5 ms before."""
    return [collective(10_000 * n - 5000 + late, 10_000 * n + late // 100, n if numbered else None) for n in numbers]


@pytest.mark.parametrize("numbered, method", [(True, "sequence"), (False, "end_time")])
def test_a_straggler_is_found_though_a_trace_starts_one_collective_later(save, numbered, method):
    paths = ranks(save, rounds(range(1, 6), 0, numbered), rounds(range(2, 6), 3000, numbered),
                  rounds(range(2, 6), 100, numbered))
    found = why(*paths)["collectives"]
    assert [(m["first_rank"], m["last_rank"], m["late_ns"], m["ranks"], m["matched_by"]) for m in found["matched"]] == [
        (0, 1, 3_000_000, 3, method)] * 4
    assert [(u["rank"], u["ts"] // 1000 - WALL_CLOCK, u["outside_other_traces"]) for u in found["unmatched"]] == [
        (0, 5000, True)]
    text = sentences(*paths)
    assert "3 of 8 ranks" in text and "Rank 1 arrived last at 4 of them, by 12.0 ms in all" in text


@pytest.mark.parametrize("numbered", [True, False])
def test_a_missing_collective_shifts_no_other(save, numbered):
    whole, holed = rounds([1, 2, 3, 4], 0, numbered), rounds([1, 3, 4], 700, numbered)
    found = why(*ranks(save, whole, holed))["collectives"]
    assert [m["late_ns"] for m in found["matched"]] == [700_000] * 3
    assert [(u["ts"] // 1000 - WALL_CLOCK, u["outside_other_traces"]) for u in found["unmatched"]] == [(15_000, False)]
    paths = ranks(save, whole, holed, whole)
    assert sorted((m["ranks"], m["expected_ranks"]) for m in why(*paths)["collectives"]["matched"]) == [
        (2, 3), (3, 3), (3, 3), (3, 3)]
    assert "missing from 1" in sentences(*paths)


def test_of_two_close_ends_the_nearer_is_the_match(save):
    found = why(*ranks(save, [collective(100, 200), collective(201, 300)], [collective(195, 302)]))["collectives"]
    assert [(m["last_rank"], m["late_ns"]) for m in found["matched"]] == [(0, 6000)]


def test_process_groups_count_their_collectives_apart(save):
    def member(start, name, members):
        return collective(start, 9000, 1, Process_Group_Name=name, Process_Group_Ranks=members)

    found = why(*ranks(save, [member(1000, "1", "[0, 2]")], [member(2000, "2", "[1, 5]")],
                       [member(1500, "1", "[0, 2]")]))["collectives"]
    assert [(m["last_rank"], m["late_ns"], m["expected_ranks"]) for m in found["matched"]] == [(2, 500_000, 2)]
    assert (found["unmatched"], found["without_peers"]) == ([], 1)


def test_a_sequence_id_may_be_on_the_operator_alone(save):
    def rank(start):
        return [event("cpu_op", "record_param_comms", 10, 50, Seq=7), call(20, start), collective(start, 9000)]

    match, = why(*ranks(save, rank(1000), rank(4000)))["collectives"]["matched"]
    assert (match["sequence"], match["last_rank"], match["late_ns"]) == (7, 1, 3_000_000)


@pytest.mark.parametrize("origins", [(0, 10**9), (WALL_CLOCK, WALL_CLOCK - 50_000)], ids=["untied", "skewed"])
def test_lateness_comes_from_lengths_where_the_clocks_disagree(save, origins):
    paths = ranks(save, rounds([1, 2], 0, True), rounds([1, 2], 3000, True), origins=origins)
    assert [(m["last_rank"], m["late_ns"], m["late_from"]) for m in why(*paths)["collectives"]["matched"]] == [
        (1, 2_970_000, "durations")] * 2


def test_ends_are_not_compared_across_untied_clocks(save):
    paths = ranks(save, rounds([1, 2]), rounds([1, 2], 3000), origins=(0, 0))
    found = why(*paths)["collectives"]
    assert (found["matched"], len(found["unmatched"])) == ([], 4)
    assert "Nothing ties the ranks' clocks" in sentences(*paths)
    assert len(why(paths[0], "--offset", "0", paths[1])["collectives"]["matched"]) == 2


@pytest.mark.parametrize("seed", range(4))
def test_the_totals_of_gpus_that_share_a_thread_are_the_sums_of_their_stretches(save, seed):
    chance = random.Random(seed)
    events = [event("user_annotation", f"phase {ts % 3}", ts, 900) for ts in range(0, 20_000, 1000)]
    for ts in range(0, 20_000, 20):
        name, dur = f"aten::op{chance.randrange(5)}", chance.choice([8, 12, 16, 20])
        events.append(event("cpu_op", name, ts, dur))
        if chance.random() < 0.03:
            events += [call(ts + 2, ts, chance.choice(["cudaLaunchKernel", "cudaMemcpy"]), 4),
                       kernel(ts + chance.choice([5, 300]), 10, ts, device=chance.randrange(6))]
        elif chance.random() < 0.2:
            events.append(call(ts + 2, ts, "cudaEventSynchronize", chance.choice([3, 5])))
    path = save(profile(*events))
    gpus = why(path)["idle"]
    stretches = query(path, """SELECT ugpu, gap, w.ts, w.dur, cause, w.slice_id, name FROM why_idle w
                               LEFT JOIN slice s ON s.id = w.slice_id ORDER BY w.dur DESC, w.ts""")
    assert len(gpus) > 3
    for gpu in gpus:
        by_cause, by_name, hosts = Counter(), {}, []
        for ugpu, gap, ts, dur, cause, slice_id, name in stretches:
            if ugpu == gpu["ugpu"]:
                by_cause[cause] += dur
                if cause in ("nothing_submitted", "synchronising"):
                    by_name.setdefault(name, []).append((dur, gap, slice_id))
                    hosts.append((ts, slice_id))
        assert causes(gpu) == by_cause
        assert {row["name"]: (row["idle_ns"], row["gaps"], row["longest_slice_id"])
                for row in gpu["host_operators"]} == {
            name: (sum(row[0] for row in rows), len({row[1] for row in rows}), rows[0][2])
            for name, rows in by_name.items()}
        for gap in gpu["longest_gaps"]:
            inside = (slice_id for ts, slice_id in hosts if 0 <= ts - gap["ts"] < gap["dur"] and slice_id is not None)
            assert gap["slice_id"] == next(inside, None)
