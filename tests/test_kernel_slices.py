"""The slices and counters that are made from kernel events. Times in text are microseconds."""

import random

import pytest

from harness import problems, query
from writers import proto
from writers.dat import Dat
from writers.ftrace import line, marker, trace

CLIENT, SERVER = {"comm": "app", "tid": 100}, {"comm": "binder:1", "tid": 200}
ON_THREADS = ("SELECT tid, s.name, ts / 1000, iif(dur < 0, -1, dur / 1000), depth FROM slice s "
              "JOIN thread_track t ON t.id = track_id JOIN thread USING (utid) ORDER BY s.id")
COUNTERS = "SELECT t.name, t.type, value FROM counter JOIN counter_track t ON t.id = track_id ORDER BY ts"
LOST = "CPU:0 [LOST 3 EVENTS]\n"


def sent(us, number, thread, reply=0, flags=0x10):
    return line(us, "binder_transaction", f"transaction={number} dest_node=7 dest_proc=55 dest_thread=0 "
                                          f"reply={reply} flags={flags:#x} code=0x3", **thread)


def received(us, number, thread):
    return line(us, "binder_transaction_received", f"transaction={number}", **thread)


def work(us, edge, address, function="flush"):
    return line(us, f"workqueue_execute_{edge}", f"work struct {address:016x}: function {function}")


def fence_wait(us, edge, seqno):
    return line(us, f"dma_fence_wait_{edge}", f"driver=i915 timeline=rcs0 context=4 seqno={seqno}")


def args_of(path, name):
    return dict(query(path, f"SELECT key, display_value FROM slice JOIN args USING (arg_set_id) WHERE name = '{name}'"))


def test_a_binder_call_is_a_slice_at_each_end_with_a_flow(save):
    path = save(trace(sent(1, 1, CLIENT),
                      line(2, "binder_transaction_alloc_buf", "transaction=1 data_size=96 offsets_size=8", **CLIENT),
                      received(3, 1, SERVER), sent(7, 2, SERVER, reply=1), received(9, 2, CLIENT)))
    assert query(path, ON_THREADS) == [(100, "binder transaction", 1, 8, 0), (200, "binder reply", 3, 4, 0)]
    assert query(path, "SELECT slice_out, slice_in FROM flow") == [(0, 1)]
    assert args_of(path, "binder transaction") == {
        "transaction id": "1", "destination node": "7", "destination process": "55", "destination thread": "200",
        "destination name": "binder:1", "reply transaction?": "false", "calling tid": "100", "data size": "96",
        "offsets size": "8", "flags": "0x10 allow replies with file descriptors; ", "code": "0x03 Java Layer Dependent"}
    assert args_of(path, "binder reply")["destination name"] == "app"
    assert problems(path) == {}


def test_arguments_that_two_slices_share_are_listed_once(save):
    path = save(trace(sent(1, 1, CLIENT, flags=1), received(3, 1, SERVER)))
    assert query(path, "SELECT count(*), count(DISTINCT arg_set_id) FROM slice") == [(2, 1)]
    assert query(path, "SELECT count(*) FROM args WHERE key = 'transaction id'") == [(1,)]
    joined = "SELECT count(*) FROM args CROSS JOIN slice USING (arg_set_id) WHERE key = 'calling tid'"
    assert query(path, joined) == [(2,)]


def test_a_one_way_call_is_two_instants_and_keeps_its_arguments_if_never_received(save):
    path = save(trace(sent(1, 1, CLIENT, flags=1), received(3, 1, SERVER), sent(4, 2, CLIENT, flags=1)))
    assert query(path, "SELECT name, dur, EXTRACT_ARG(arg_set_id, 'transaction id') FROM slice") == [
        ("binder transaction async", 0, 1), ("binder async rcv", 0, 1), ("binder transaction async", 0, 2)]
    assert query(path, "SELECT slice_out, slice_in FROM flow") == [(0, 1)]


@pytest.mark.parametrize("seed", range(3))
def test_binder_calls_back_and_forth_nest(save, seed):
    rng, lines, expected = random.Random(seed), [], []

    def call(caller, callee, depth):
        begun = len(lines) + 1
        lines.extend([sent(begun, begun, caller), received(begun + 1, begun, callee)])
        for _ in range(rng.randrange(3) if depth < 5 else 0):
            call(callee, caller, depth + 1)
        reply = len(lines) + 1
        lines.extend([sent(reply, reply, callee, reply=1), received(reply + 1, reply, caller)])
        expected.append((caller["tid"], "binder transaction", begun, reply + 1 - begun, depth))
        expected.append((callee["tid"], "binder reply", begun + 1, reply - begun - 1, depth))

    for _ in range(20):
        call(CLIENT, SERVER, 0)
    assert query(save(trace(*lines)), ON_THREADS) == sorted(expected, key=lambda row: row[2])


def test_failed_binder_calls_and_replies_end_at_the_drivers_verdict(save):
    path = save(trace(sent(1, 1, CLIENT), received(2, 1, SERVER),
                      line(3, "binder_return", "cmd=0x7205 BR_DEAD_REPLY", **CLIENT),
                      line(5, "binder_command", "cmd=0x40406301 BC_REPLY", **SERVER),
                      line(6, "binder_return", "cmd=0x7206 BR_TRANSACTION_COMPLETE", **SERVER)))
    assert query(path, ON_THREADS) == [(100, "binder transaction", 1, 2, 0), (200, "binder reply", 2, 4, 0)]


def test_a_call_that_fails_unseen_takes_no_markers_end(save):
    path = save(trace(marker(1, "B|100|frame"), sent(2, 1, CLIENT), marker(4, "E|100"), sent(6, 2, CLIENT)))
    assert query(path, ON_THREADS) == [(100, "frame", 1, 3, 0), (100, "binder transaction", 2, -1, 1),
                                       (100, "binder transaction", 6, -1, 0)]


def interrupt_traces():
    yield trace(line(1, "irq_handler_entry", "irq=9 name=gpu"), line(3, "irq_handler_exit", "irq=9 ret=handled"),
                line(4, "softirq_entry", "vec=3 [action=NET_RX]"), line(8, "softirq_exit", "vec=3 [action=NET_RX]"))
    yield proto.bundle(0, [proto.event(1000, 36, {1: 9, 2: "gpu"}), proto.event(3000, 37, {1: 9, 2: 2}),
                           proto.event(4000, 24, {1: 3}), proto.event(8000, 25, {1: 3})])
    dat = Dat()
    dat.declare("irq", "irq_handler_entry", ["int irq", "__data_loc char[] name"])
    dat.declare("irq", "irq_handler_exit", ["int irq", "int ret"])
    for name in ("softirq_entry", "softirq_exit"):
        dat.declare("irq", name, ["unsigned int vec"])
    dat.cpu(0).event(1000, 1, "irq_handler_entry", 9, "gpu").event(3000, 1, "irq_handler_exit", 9, 1) \
        .event(4000, 1, "softirq_entry", 3).event(8000, 1, "softirq_exit", 3)
    yield bytes(dat.to_bytes())


@pytest.mark.parametrize("content", interrupt_traces(), ids=["text", "proto", "dat"])
def test_interrupts_are_the_same_slices_in_every_format(save, content):
    assert query(save(content), "SELECT t.type, t.name, category, s.name, dur, key, display_value FROM slice s "
                                "JOIN track t ON t.id = track_id JOIN args USING (arg_set_id) ORDER BY ts") == [
        ("cpu_irq", "Irq Cpu 0", "irq", "IRQ (gpu)", 2000, "ret", "handled"),
        ("cpu_softirq", "SoftIrq Cpu 0", "irq", "NET_RX", 4000, "vec", "3")]


def test_an_interrupt_does_not_last_across_lost_events(save):
    path = save(trace(line(1, "softirq_entry", "vec=1"), LOST, line(50, "softirq_exit", "vec=1"),
                      line(60, "softirq_entry", "vec=9"), line(61, "softirq_exit", "vec=9")))
    assert query(path, "SELECT name, dur, depth FROM slice") == [("TIMER", -1, 0), ("RCU", 1000, 0)]


def test_work_items_and_fence_waits_nest_on_their_thread(save):
    path = save(trace(work(1, "start", 16, "commit_work [drm]"), fence_wait(2, "start", 8), fence_wait(5, "end", 8),
                      work(6, "end", 16)))
    assert query(path, ON_THREADS) == [(100, "commit_work", 1, 5, 0), (100, "dma_fence_wait", 2, 3, 1)]
    assert args_of(path, "dma_fence_wait") == {"fence context": "4", "fence seqno": "8"}


def bottom_half(us, edge, address, **columns):
    return line(us, f"workqueue_execute_{edge}", f"work struct {address:016x}: function usb_bh", **columns)


ON_TRACKS = ("SELECT t.name, s.name, ts / 1000, iif(dur < 0, -1, dur / 1000), depth FROM slice s "
             "JOIN track t ON t.id = track_id ORDER BY ts")


def test_work_in_a_soft_interrupt_is_the_cpus_and_does_not_end_the_workers(save):
    soft = {"flags": "..s1."}
    path = save(trace(work(1, "start", 16, "commit_work"), line(2, "softirq_entry", "vec=6 [action=TASKLET]", **soft),
                      bottom_half(3, "start", 32, **soft), bottom_half(5, "end", 32, **soft),
                      line(6, "softirq_exit", "vec=6 [action=TASKLET]", **soft), work(9, "end", 16)))
    assert query(path, ON_TRACKS) == [(None, "commit_work", 1, 8, 0), ("SoftIrq Cpu 0", "TASKLET", 2, 4, 0),
                                      ("SoftIrq Cpu 0", "usb_bh", 3, 2, 1)]
    assert problems(path) == {}


def test_without_flags_the_soft_interrupts_own_events_tell_its_work(save):
    def perf(us, name, text, tid=100):
        return f"{'kworker/0:1':>16} {tid:5} [000]     0.{us:06}: {name}: {text}\n"

    def item(us, edge, address, name, **thread):
        return perf(us, f"workqueue:workqueue_execute_{edge}", f"work struct {address:#x}: function {name}", **thread)

    # PREEMPT_RT lets another worker in before the soft interrupt is over.
    path = save(item(1, "start", 16, "commit_work") + perf(2, "irq:softirq_entry", "vec=6 [action=TASKLET]") +
                item(3, "start", 32, "usb_bh") + item(4, "start", 48, "flush", tid=101) +
                item(5, "end", 48, "flush", tid=101) + item(6, "end", 32, "usb_bh") +
                perf(7, "irq:softirq_exit", "vec=6 [action=TASKLET]") + item(9, "end", 16, "commit_work"))
    assert query(path, ON_TRACKS) == [(None, "commit_work", 1, 8, 0), ("SoftIrq Cpu 0", "TASKLET", 2, 5, 0),
                                      ("SoftIrq Cpu 0", "usb_bh", 3, 3, 1), (None, "flush", 4, 1, 0)]
    assert problems(path) == {}


@pytest.mark.parametrize("gap, slices", [("", [(1, 7, 0), (2, 1, 1), (4, 2, 1)]),
                                         (LOST, [(1, -1, 0), (2, 1, 0), (4, -1, 0)])])
def test_the_work_left_on_a_cpu_that_went_offline_nests_in_the_item_that_drains_it(save, gap, slices):
    idle, drain = {"comm": "<idle>", "tid": 0}, "work struct 0000000000000008: function drain_dead_softirq_workfn"
    path = save(trace(line(1, "workqueue_execute_start", drain, **idle), bottom_half(2, "start", 16, **idle),
                      bottom_half(3, "end", 16, **idle), bottom_half(4, "start", 32, **idle), gap,
                      bottom_half(6, "end", 32, **idle), line(8, "workqueue_execute_end", drain, **idle)))
    assert [row[2:] for row in query(path, ON_TRACKS)] == slices


def test_work_on_two_idle_cpus_stays_apart_and_a_gap_ends_only_its_own(save):
    first, second = ({"comm": "<idle>", "tid": 0, "cpu": cpu} for cpu in (0, 1))
    path = save(trace(bottom_half(1, "start", 16, **first), bottom_half(2, "start", 32, **second), LOST,
                      bottom_half(5, "end", 16, **first), bottom_half(6, "end", 32, **second)))
    assert query(path, ON_TRACKS) == [("SoftIrq Cpu 0", "usb_bh", 1, -1, 0), ("SoftIrq Cpu 1", "usb_bh", 2, 4, 0)]


@pytest.mark.parametrize("edge", [work, fence_wait])
def test_a_slice_does_not_take_anothers_end_after_lost_events(save, edge):
    path = save(trace(edge(1, "start", 16), LOST, edge(20, "end", 32), edge(30, "start", 48), LOST,
                      edge(40, "start", 64), LOST, edge(45, "end", 64)))
    assert query(path, "SELECT dur, depth FROM slice") == [(-1, 0), (-1, 0), (5000, 0)]


def test_a_gap_cuts_markers_off_only_if_they_never_end(save):
    start = [marker(1, "B|100|outer"), LOST, marker(5, "B|100|next"), marker(6, "E|100")]
    assert query(save(trace(*start)), ON_THREADS) == [(100, "outer", 1, -1, 0), (100, "next", 5, 1, 0)]
    assert query(save(trace(*start, marker(8, "E|100"))), ON_THREADS) == [(100, "outer", 1, 7, 0),
                                                                          (100, "next", 5, 1, 1)]


@pytest.mark.parametrize("number, fields", [
    (331, lambda phase: {1: {"B": 1, "E": 2, "C": 4}[phase], 2: "flip", 3: 100, 4: 5}),
    (333, lambda phase: {1: 100, 2: "flip", 3: ord(phase), 4: 5}),
    (348, lambda phase: {1: 100, 4: "flip", 5: ord(phase), 6: 5}),
    (349, lambda phase: {1: 100, 4: "flip", 5: ord(phase), 6: 5}),
    (350, lambda phase: {1: "flip", 2: 100, 3: ord(phase), 4: 5}),
    (467, lambda phase: {2: ord(phase), 3: 100, 4: "flip", 5: 5}),
    (484, lambda phase: {1: 100, 2: "flip", 4: ord(phase), 5: 5})])
def test_drivers_marker_events_are_markers(save, number, fields):
    path = save(proto.bundle(0, [proto.event(us * 1000, number, fields(phase)) for us, phase in enumerate("BCE", 1)]))
    assert query(path, ON_THREADS) == [(100, "flip", 1, 2, 0)]
    assert query(path, COUNTERS) == [("flip", "atrace_counter", 5)]


def test_a_drivers_marker_in_trace_dat_may_say_only_whether_it_begins(save):
    dat = Dat()
    dat.declare("sde", "tracing_mark_write", ["int pid", "__data_loc char[] trace_name", "bool trace_begin"])
    dat.cpu(0).event(1000, 7, "tracing_mark_write", 7, "kickoff", 1).event(4000, 7, "tracing_mark_write", 7, "", 0)
    assert query(save(bytes(dat.to_bytes())), ON_THREADS) == [(7, "kickoff", 1, 3, 0)]


def test_clocks_and_thermal_devices_are_counters(save):
    path = save(trace(line(1, "clock_set_rate", "gpu_clk state=5000000000 cpu_id=1"),
                      line(2, "clock_disable", "gpu_clk state=0 cpu_id=1"),
                      line(3, "thermal_temperature", "thermal_zone=soc id=0 temp_prev=1 temp=-2500"),
                      line(4, "cdev_update", "type=fan target=3")))
    assert query(path, COUNTERS) == [
        ("gpu_clk Frequency", "clock_frequency", 5e9), ("gpu_clk State", "clock_state", 0),
        ("soc Temperature", "thermal_temperature", -2500), ("fan Cooling Device", "cooling_device_counter", 3)]


def test_memory_belongs_to_the_owners_process_even_if_that_is_learned_later(save):
    path = save(trace(line(1, "rss_stat", "mm_id=5 curr=1 member=1 size=4096B", tid=101),
                      line(2, "rss_stat", "mm_id=5 curr=0 type=MM_SWAPENTS size=8192B", tid=9),
                      line(3, "rss_stat", "mm_id=6 curr=0 member=0 size=1B", tid=9),
                      line(4, "oom_score_adj_update", "pid=300 comm=a b oom_score_adj=-900"),
                      marker(5, "I|100|here", tid=101)))
    assert query(path, COUNTERS) == [("mem.rss.anon", "process_memory", 4096), ("mem.swap", "process_memory", 8192),
                                     ("oom_score_adj", "oom_score_adj_thread_fallback", -900)]
    assert query(path, "SELECT DISTINCT pid FROM process_counter_track JOIN process USING (upid)") == [(100,)]
    assert problems(path) == {"rss_stat_unknown_thread_for_mm_id": 1}


def test_a_parents_memory_is_not_laid_to_the_child_that_borrowed_it(save):
    def rss(us, tid, space, is_own, size):
        return line(us, "rss_stat", f"mm_id={space} curr={is_own:d} member=1 size={size}B", tid=tid, tgid=tid)

    path = save(trace(rss(1, 100, 5, True, 9000), rss(2, 200, 5, True, 9100), rss(3, 200, 6, True, 10),
                      rss(4, 9, 5, False, 8000), rss(5, 100, 5, True, 8100), rss(6, 9, 5, False, 7000)))
    assert query(path, "SELECT pid, value FROM counter JOIN process_counter_track t ON t.id = track_id "
                       "JOIN process USING (upid) WHERE ts > 2000 ORDER BY ts") == [(200, 10), (100, 8100), (100, 7000)]
    assert problems(path) == {"rss_stat_unknown_thread_for_mm_id": 1}


def test_a_suspend_that_fails_to_freeze_ends_with_the_thaw(save):
    steps = ["suspend_enter[3] begin", "freeze_processes[0] begin", "freeze_processes[0] end",
             "thaw_processes[0] begin", "thaw_processes[0] end"]
    path = save(trace(*(line(us, "suspend_resume", step) for us, step in enumerate(steps, 1))))
    assert query(path, "SELECT name, dur FROM slice") == [("suspend_enter(3)", 4000), ("freeze_processes(0)", 1000),
                                                          ("thaw_processes(0)", 1000)]


def test_system_calls_are_named_by_architecture_and_a_markers_write_ends_at_the_marker(save):
    calls = proto.bundle(0, [proto.event(1000, 329, {1: 29}), proto.event(3000, 330, {1: 29, 2: -4}),
                             proto.event(4000, 329, {1: 64}), proto.marker(5000, "B|100|draw"),
                             proto.event(6000, 330, {1: 64, 2: 10}), proto.marker(9000, "E|100")])
    path = save(proto.system_info("6.1.0") + calls)
    assert query(path, ON_THREADS) == [(100, "sys_ioctl", 1, 2, 0), (100, "sys_write", 4, 1, 0), (100, "draw", 5, 4, 0)]
    assert args_of(path, "sys_ioctl")["ret"] == "-4"
    text = trace(line(1, "sys_enter", "NR 16 (3, c0, 0, 0, 0, 0)"), line(2, "sys_exit", "NR 16 = 0"))
    assert query(save(text), ON_THREADS) == [(100, "sys_16", 1, 1, 0)]


@pytest.mark.parametrize("number, name", [(424, "pidfd_send_signal"), (455, "futex_wait"), (462, "mseal"),
                                          (471, "rseq_slice_yield"), (472, "472")])
def test_recent_system_calls_have_names(save, number, name):
    path = save(proto.system_info("7.0.0") + proto.bundle(0, [proto.event(1000, 329, {1: number})]))
    assert query(path, "SELECT name FROM slice") == [("sys_" + name,)]


def test_a_video_buffer_is_followed_though_the_device_numbers_it(save):
    def buffer(us, event, sequence):
        return line(us, event, "minor = 2, index = 1, type = VIDEO_CAPTURE, bytesused = 0, flags = MAPPED|QUEUED, "
                               "field = NONE, timestamp = 0, timecode = { type = 0x0, flags = , frames = 0, "
                               f"userbits = {{ 0 0 0 0 }} }}, sequence = {sequence}")
    path = save(trace(buffer(1, "v4l2_qbuf", 0), buffer(2, "v4l2_dqbuf", 8)))
    assert query(path, "SELECT a.name, b.name FROM flow JOIN slice a ON a.id = slice_out "
                       "JOIN slice b ON b.id = slice_in") == [
        ("VIDIOC_QBUF minor=2 seq=0 type=1 index=1", "VIDIOC_DQBUF minor=2 seq=8 type=1 index=1")]


def test_virtio_gpu_commands_pair_by_seqno(save):
    def command(us, event, kind, seqno):
        return line(us, f"virtio_gpu_cmd_{event}", f"vdev=0 vq=0 name=control type={kind:#x} flags=0x0 fence_id=0 "
                                                   f"ctx_id=1 num_free=60 seqno={seqno}")
    path = save(trace(command(1, "queue", 0x207, 1), command(2, "queue", 0x104, 2), command(4, "response", 0x1100, 1),
                      command(9, "response", 0x1100, 2)))
    assert query(path, "SELECT s.name, dur FROM slice s JOIN track t ON t.id = track_id "
                       "WHERE t.name = 'Virtgpu Control Queue' ORDER BY ts") == [("SUBMIT_3D", 3000),
                                                                                 ("RESOURCE_FLUSH", 7000)]
