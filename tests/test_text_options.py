"""Options of the kernel, trace-cmd and perf that change what a line says."""

import pytest
from harness import problems, query
from test_text_layouts import EVENTS, arguments
from writers.ftrace import line, marker, trace

HEAD = "             app-100     [000] .....     1.000000: "


@pytest.mark.parametrize("head", [
    "app-100   [002]-0x9     1.000000: ", "     app-100     2-0x9     1.000000: ",
    "app     100   2 9 00000001 0000002a [000f4240] 0.000ms (+0.001ms): "])
def test_flags_given_as_a_number_are_kept(save, head):
    assert query(save(head + "a: n=1\n"), "SELECT ts, cpu, common_flags FROM ftrace_event") == [(10**9, 2, 9)]


@pytest.mark.parametrize("function", [
    "tracing_mark_write <ffffffff811a2b3c>", "tracing_mark_write+0x8c/0x1a0 <ffffffff811a2b3c>",
    "gpu_submit+0x10/0x80 [gpu]", "gpu_submit+0x10/0x80 [gpu] <ffffffffc0123456>"])
def test_a_marker_may_have_its_functions_module_and_address(save, function):
    path = save(trace(line(1, function, "B|100|draw"), line(4, function, "E|100")))
    assert query(path, "SELECT name, dur FROM slice") == [("draw", 3000)]
    assert arguments(path)[0] == {"ip": function.replace("+", " ").split()[0], "buf": "B|100|draw"}


@pytest.mark.parametrize("text, caller", [
    ("kfree <ffffffff81000010> <-put <ffffffff81000020>", "put"), ("kfree <ffffffff81000010>", None),
    ("kfree+0x0/0x40 [slab]", None), ("kfree(object=0xffff888000000000, n=2) <-put", "put"),
    ("function:             kfree <-- put", "put"), ("function:                kfree", None)])
def test_every_spelling_of_a_call_names_its_functions(save, text, caller):
    path = save(trace(HEAD + text + "\n"))
    assert query(path, "SELECT name FROM ftrace_event") == [("function",)]
    assert arguments(path) == [{"ip": "kfree", "parent_ip": caller} if caller else {"ip": "kfree"}]


@pytest.mark.parametrize("text", [
    "<stack trace>\n => wake\n => poll", "kernel_stack:         \t=> wake\n\t=> poll",
    "kernel_stack:         <stack trace >\n=> wake (ffffffffa8902e5f)\n=> poll (ffffffffa890327a)"])
def test_every_spelling_of_a_stack_gives_its_callers(save, text):
    path = save(trace(HEAD + text + "\n"))
    assert arguments(path) == [{"caller[0]": "wake", "caller[1]": "poll"}]
    assert problems(path) == {}


def test_the_fields_option_gives_numbers(save):
    path = save(trace(
        line(1, "sched_switch", "prev_comm=(7) prev_pid=0x64 (100) prev_prio=0x78 (120) prev_state=0x2 (2) "
                                "next_comm=b next_pid=0x65 (101) next_prio=0xffffffff (-1)"),
        line(2, "other", "seqno=0x80000000 (-2147483648) on=(1) kind='A'(65) mode=0x3 (fast) size=0x10 (4)"),
        line(3, "print", "ip=0xffffffff81000000 (-2130706432) buf=B|101|draw", tid=101)))
    assert arguments(path)[:2] == [
        dict(prev_comm="(7)", prev_pid=100, prev_prio=120, prev_state="D", next_comm="b", next_pid=101, next_prio=-1),
        dict(seqno=2**31, on=1, kind=65, mode="0x3 (fast)", size="0x10 (4)")]
    assert query(path, "SELECT tid, priority FROM sched JOIN thread USING (utid) WHERE tid = 101") == [(101, -1)]
    assert query(path, "SELECT name FROM slice") == [("draw",)]


@pytest.mark.parametrize("remark", ["CPU:1 [SUBBUFFER START]", "second: CPU:0 [SUBBUFFER START]",
                                    "PERF_RECORD_FINISHED_ROUND"])
def test_a_tools_remark_is_no_part_of_a_marker(save, remark):
    path = save(trace(marker(1, "B|100|draw"), remark + "\n", marker(2, "E|100"), remark + "\n"))
    assert query(path, "SELECT name FROM slice") == [("draw",)]
    assert problems(path) == {}


@pytest.mark.parametrize("thread", ["  214", "  200/214  "])
def test_perf_may_leave_out_the_threads_name(save, thread):
    path = save(f"{thread} [003]    39.993160: irq:softirq_raise: vec=7\n")
    assert query(path, EVENTS) == [(39_993_160_000, "softirq_raise", 3, 214)]


@pytest.mark.parametrize("exited", ["-1", "-1/-1", "200/-1"])
def test_an_exited_thread_without_a_name_is_not_thread_1(save, exited):
    path = save("  214 [003]    39.000001: sched:sched_switch: a:214 [120] S ==> b:215 [120]\n"
                f"  {exited} [003]    39.000002: irq:softirq_raise: vec=7\n")
    assert query(path, EVENTS)[1] == (39_000_002_000, "softirq_raise", 3, 215)


@pytest.mark.parametrize("name", ["app", "Thread 12", "python3", "1/2 x"])
@pytest.mark.parametrize("more", ["", "U     ", "[-01] ", "2020-08-05 10:15:00.123456789 "])
def test_a_perf_line_without_a_cpu_keeps_its_thread(save, name, more):
    path = save(f"{name:>16}   214 {more}   39.993160: cycles: \n")
    assert query(path, EVENTS) == [(39_993_160_000, "cycles", 0, 214)]
    assert query(path, "SELECT name FROM thread WHERE tid = 214") == [(name,)]


@pytest.mark.parametrize("label, name", [
    ("cycles:Pu", "cycles"), ("cycles:R", "cycles"), ("cpu_core/cycles/:ppp", "cpu_core/cycles/"),
    ("cpu_core/cycles:P/", "cpu_core/cycles:P/"), ("mem:0x4000:w", "mem:0x4000:w"), ("9p:9p_fid_ref", "9p_fid_ref")])
def test_perfs_events_keep_their_names(save, label, name):
    path = save(f"             app   214 [003]    39.993160:    1212775 {label}: \n")
    assert query(path, "SELECT name FROM ftrace_event") == [(name,)]


def test_perfs_source_lines_do_not_end_a_stack(save):
    path = save("app   214 [003]    39.993160: cycles: \n"
                "\tffffffffa4c7c5c6 write_msr ([kernel.kallsyms])\n  [kernel.kallsyms][ffffffffa4c7c5c6]\n"
                "\t            55b6 step\n  step.h:7 (inlined)\n\t            55b6 main (/bin/app)\n  main.c:12\n\n")
    assert arguments(path) == [{"caller[0]": "write_msr", "caller[1]": "step", "caller[2]": "main"}]
    assert problems(path) == {}


def test_a_marker_may_go_on_with_what_looks_like_a_source_line(save):
    path = save(trace(marker(1, "B|100|failed at"), "  main.c:12\n", marker(2, "E|100")))
    assert query(path, "SELECT name FROM slice") == [("failed at\n  main.c:12",)]


HWLAT = dict(seqnum=3, duration=12, outer_duration=9, tv_sec=1581527483, tv_nsec=43040033)


@pytest.mark.parametrize("text, name, expected", [
    ("#3     inner/outer(us):   12/9     ts:1581527483.043040033", "hwlat", HWLAT),
    ("#3     inner/outer(us):   12/9     ts:1581527483.043040033 count:6", "hwlat", HWLAT | {"count": 6}),
    ("#3     inner/outer(us):   12/9     ts:1581527483.043040033 count:6 nmi-total:4 nmi-count:1", "hwlat",
     HWLAT | dict(count=6, nmi_total_ts=4, nmi_count=1)),
    ("#3     inner/outer(us):   12/9     ts:1581527483.043040033 nmi-count:1", "hwlat", HWLAT | {"nmi_count": 1}),
    ("#1     context    irq timer_latency       932 ns", "timerlat", dict(seqnum=1, context=0, timer_latency=932)),
    ("#123456 context user-ret timer_latency     11700 ns", "timerlat",
     dict(seqnum=123456, context=2, timer_latency=11700)),
    ("1000000        190  99.98100       9     18      0   1007     17      1", "osnoise",
     dict(runtime=1000000, noise=190, max_sample=9, hw_count=18, nmi_count=0, irq_count=1007, softirq_count=17,
          thread_count=1)),
    ("       0:120:R   + [002]    5882: 94:R my task", "wakeup",
     dict(prev_pid=0, prev_prio=120, prev_state="R", next_cpu=2, next_pid=5882, next_prio=94, next_state="R",
          next_comm="my task")),
    ("      15:  0:S ==> [010]       7:120:R app", "context_switch",
     dict(prev_pid=15, prev_prio=0, prev_state="S", next_cpu=10, next_pid=7, next_prio=120, next_state="R",
          next_comm="app")),
    ("# 1f buf: 01 00 ff 00", "raw_data", dict(id=31, buf="01 00 ff 00"))])
def test_what_a_tracer_prints_without_a_name_has_the_names_of_a_trace_dat(save, text, name, expected):
    path = save(trace(HEAD + "15: n=1\n", HEAD + text + "\n"))
    assert query(path, "SELECT name FROM ftrace_event") == [("15",), (name,)]
    assert arguments(path)[1] == expected
    assert problems(path) == {}
