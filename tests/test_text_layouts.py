"""Each layout of ftrace and perf text gives the same events, and their arguments."""

import random

import pytest
from harness import problems, query, run
from writers.ftrace import line, marker, trace

EVENTS = "SELECT ts, e.name, cpu, tid FROM ftrace_event e LEFT JOIN thread USING (utid) ORDER BY e.id"
ARGS = """SELECT e.id, key, coalesce(int_value, real_value, string_value)
          FROM ftrace_event e JOIN args USING (arg_set_id)"""


def arguments(path):
    """A dictionary for each event that has arguments."""
    found = {}
    for event, key, value in query(path, ARGS):
        found.setdefault(event, {})[key] = value
    return [found[event] for event in sorted(found)]


def seconds(us):
    return f"{us // 10**6:5}.{us % 10**6:06}"


def report_flags(n):
    return ["d.h21", ".....", "d..2.", "....1"][n % 4]


# Each takes comm, tid, cpu and microseconds, and gives what stands before the event's name.
LAYOUTS = {
    "default": lambda c, t, p, us: f"{c:>16}-{t:<7} [{p:03}] d.h2. {seconds(us)}: ",
    "no flags": lambda c, t, p, us: f"{c:>16}-{t:<5} [{p:03}]  {seconds(us)}: ",
    "tgid": lambda c, t, p, us: f"{c:>16}-{t:<7} ({t:>7}) [{p:03}] ..... {seconds(us)}: ",
    "unknown tgid": lambda c, t, p, us: f"{c:>16}-{t:<5} (-----) [{p:03}] ...1 {seconds(us)}: ",
    "unpadded": lambda c, t, p, us: f"{c}-{t:<5} [{p:03}] ...1 {seconds(us)}: ",
    "realtime": lambda c, t, p, us: f"{c:>16}-{t:<7} [{p:03}] d.L.2.1 {seconds(us)}: ",
    "latency": lambda c, t, p, us: f"{c:>8.8}-{t:<7} {p:3}dNh2. {us:4}us{' +!#*@$'[us % 7]}: ",
    "report -t": lambda c, t, p, us: f"{c:>16}-{t:<5} [{p:03}] {seconds(us)}000: ",
    "report -l": lambda c, t, p, us: f"{c:>8.8}-{t:<5} {p:3}d..2. {seconds(us)}: ",
    "report -R": lambda c, t, p, us: f"{c:>16}-{t:<5} [{p:03}]-0x{us % 256:x} {seconds(us)}: ",
    "report -l -R": lambda c, t, p, us: f"{c:>8.8}-{t:<5} {p:3}-0x{us % 256:x} {seconds(us)}: ",
    "report of ticks": lambda c, t, p, us: f"{c:>16}-{t:<5} [{p:03}]{us * 1000:12}: ",
    "report of ticks with flags": lambda c, t, p, us: f"{c:>16}-{t:<5} [{p:03}] {report_flags(us)}{us * 1000:12}: ",
    "report -l of ticks": lambda c, t, p, us: f"{c:>8.8}-{t:<5} {p:3}{report_flags(us)}{us * 1000:12}: ",
    "verbose": lambda c, t, p, us: f"{c:>16} {t:7} {p:3} 9 00000002 {t:08x} [{us:08x}] 1.234ms (+0.010ms): ",
    "report --ts-diff": lambda c, t, p, us: f"{c:>16}-{t:<5} [{p:03}] {seconds(us)}: {f'(+{us % 9999})':8} ",
    "instance": lambda c, t, p, us: f"second: {c:>16}-{t:<5} [{p:03}] {seconds(us)}: ",
    "perf": lambda c, t, p, us: f"{c:>16} {t:5} [{p:03}] {seconds(us)}:     sched:",
    "perf pid": lambda c, t, p, us: f"{c:>16} {t:5}/{t:<5} [{p:03}] {seconds(us)}000:          1 sched:",
    "perf -L": lambda c, t, p, us: f"{c:>8.8} {t:5} {p:3} {seconds(us)}:     sched:",
    "perf -L pid": lambda c, t, p, us: f"{c:>8.8} {t:7}/{t:<7} {p:3} {seconds(us)}:     sched:",
    "perf misc tod": lambda c, t, p, us: f"{c:>16} {t:7} [{p:03}] K     2020-08-05 10:15:00.123456 {seconds(us)}: a:",
}

SWITCHES = {
    "kernel": "prev_comm={} prev_pid={} prev_prio=120 prev_state=D ==> next_comm={} next_pid={} next_prio=-1",
    "plugin": "{}:{} [120] D ==> {}:{} [-1]",
    "raw": "prev_comm={} prev_pid={} prev_prio=120 prev_state=2 next_comm={} next_pid={} next_prio=-1",
}
PIECES = ["a", "Z", "-", "-1", " ", "7", ":", ": ", "[001]", " [2]", "(7)", "/", "=", " pid=1", " prev_pid=1",
          " next_pid=1", "1.000000:", "3us", "#", ".", "<", " ==> ", ":1 [1]"]


def hostile_name(rng):
    while True:
        name = "".join(rng.choices(PIECES, k=rng.randint(1, 6)))[:15].strip()
        if name and not name.startswith(("# ", ":")):
            return name


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_thread_name_leaves_the_columns_readable(save, layout):
    rng = random.Random(layout)
    rows, us = [], 0
    for tid in range(2, 400):
        us += rng.randrange(1, 10 ** rng.randint(1, 12))
        rows.append((hostile_name(rng), tid * rng.choice([1, 1009]), rng.randrange(200), us))
    path = save("".join(LAYOUTS[layout](*row) + "tick: n=1\n" for row in rows))
    assert query(path, EVENTS) == [(us * 1000, "tick", cpu, tid) for _, tid, cpu, us in rows]
    names = dict(query(path, "SELECT tid, name FROM thread"))
    longest = 8 if layout == "latency" or "report -l" in layout or "perf -L" in layout else 15
    assert all(names[tid] == comm for comm, tid, _, _ in rows if len(comm) <= longest)


@pytest.mark.parametrize("spelling", SWITCHES)
def test_any_thread_name_leaves_sched_switch_readable(save, spelling):
    rng = random.Random(spelling)
    rows = [(hostile_name(rng), 1000 + n, hostile_name(rng), 5000 + n) for n in range(1500)]
    path = save(trace(*(line(n, "sched_switch", SWITCHES[spelling].format(*row)) for n, row in enumerate(rows))))
    assert arguments(path) == [
        dict(prev_comm=a, prev_pid=b, prev_prio=120, prev_state="D", next_comm=c, next_pid=d, next_prio=-1)
        for a, b, c, d in rows]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r\r\n", "\\n\\\n"])
def test_line_endings_and_chatter_change_nothing(save, ending):
    text = "capturing trace... done\nTRACE:\n" + trace(marker(5, "B|100|draw"), "\n", marker(9, "E"))
    path = save(text.replace("\n", ending))
    assert query(path, "SELECT name, ts, dur FROM slice") == [("draw", 5000, 4000)]
    assert problems(path) == {}


def test_times_are_exact_past_the_reach_of_a_double(save):
    path = save("app-1 [000] .... 1700000000.123456789: a: n=1\napp-1 [000] .... 1700000001.5: b: n=1\n")
    assert query(path, "SELECT ts FROM ftrace_event") == [(1700000000123456789,), (1700000001500000000,)]


def test_a_clock_without_a_unit_is_read_with_a_warning(save):
    path = save("             app-1       [000] .....  8123456789012: a: n=1\n")
    assert query(path, "SELECT ts FROM ftrace_event") == [(8123456789012,)]
    assert problems(path) == {"text_clock_without_unit": 1}


def test_flag_letters_become_common_flags(save):
    flags = {".....": 0, "d.h2.": 0x09, "dNs..": 0x35, "DnH1.": 0x9D, "d..h1..": 0x09, "..Z.": 0x48}
    path = save(trace(*(line(n, "a", "n=1", flags=letters) for n, letters in enumerate(flags))))
    assert query(path, "SELECT common_flags FROM ftrace_event") == [(value,) for value in flags.values()]


def test_stand_ins_are_no_thread_names(save):
    path = save(trace(line(1, "a", "n=1", comm="<...>", tid=5), line(2, "a", "n=1", comm="<6>", tid=6)))
    assert query(path, "SELECT tid, name FROM thread WHERE tid > 0") == [(5, None), (6, None)]


@pytest.mark.parametrize("event, text", [
    ("tracing_mark_write", "B|100|a: b=1"), ("0", "B|100|a: b=1"), ("print", "    tracing_mark_write: B|100|a: b=1"),
    ("print", "0xffff00000819ff24s: B|100|a: b=1"), ("print", " ip=tracing_mark_write buf=B|100|a: b=1")])
def test_every_spelling_of_a_marker_is_a_print_event(save, event, text):
    path = save(trace(line(1, event, text)))
    assert query(path, "SELECT e.name, s.name FROM ftrace_event e, slice s") == [("print", "a: b=1")]


def test_a_marker_may_have_several_lines(save):
    path = save(trace(marker(1, "B|100|SELECT *\n\n  FROM t"), "\n", marker(2, "E|100")))
    assert query(path, "SELECT name FROM slice") == [("SELECT *\n\n  FROM t",)]
    assert arguments(path)[0]["buf"].rstrip("\n") == "B|100|SELECT *\n\n  FROM t"


@pytest.mark.parametrize("printed, states", [
    (["W", "x", "Z", "X", "S", "R"], ["I", "P", "X", "Z", "S", "R"]),
    (["x", "D|W", "S"], ["x", "DK", "S"]),
    (["I", "Z", "X", "P"], ["I", "Z", "X", "P"]),
    ([128, 64, 256, 16, 0], ["I", "P", "R+", "X", "R"]),
    ([64, 130, 1024, 4096, 1], ["x", "DK", "R+", "R+", "S"])])
def test_trace_cmd_states_follow_the_kernels_numbering(save, printed, states):
    raw = "prev_comm=a prev_pid=1 prev_prio=1 prev_state={} next_comm=b next_pid=2 next_prio=1"
    form = raw if isinstance(printed[0], int) else "a:1 [1] {} ==> b:2 [1]"
    path = save("cpus=1\n" + "".join(line(n, "sched_switch", form.format(s)) for n, s in enumerate(printed)))
    assert [event["prev_state"] for event in arguments(path)] == states


BODIES = [
    ("x: a=1 b=two words c=-3 d=0x1f e=1.5", "x", dict(a=1, b="two words", c=-3, d=31, e=1.5)),
    ("x: cmd=25,addr=0x10, size=3", "x", dict(cmd=25, addr=16, size=3)),
    ("x: ring:gfx, count: 2", "x", dict(ring="gfx", count=2)),
    ("x: 179,0 WA () 15 + 16", "x", dict(text="179,0 WA () 15 + 16")),
    ("x: comm=12 runtime=54 [ns] vec=9 [action=RCU]", "x", dict(comm="12", runtime=54, vec=9, action="RCU")),
    ("x: comm=a pid=1 b pid=5", "x", dict(comm="a pid=1 b", pid=5)),
    ("sched_waking: comm=ARRAY[61, 62, 00, 63] pid=5 prio=1 target_cpu=002 more=7", "sched_waking",
     dict(comm="ab", pid=5, prio=1, target_cpu=2, more=7)),
    ("cpu_idle: cpu_id=1 other=x state=2", "cpu_idle", dict(cpu_id=1, other="x", state=2)),
    ("irq_handler_exit: irq=29 ret=handled", "irq_handler_exit", dict(irq=29, ret=1)),
    ("workqueue_execute_end: work struct 00000000000000ff: function f", "workqueue_execute_end",
     dict(work=255, function="f")),
    ("sys_exit: NR 16 = -11", "sys_exit", dict(id=16, ret=-11)),
    ("sys_ioctl(fd: ff, cmd: 10)", "sys_enter_ioctl", dict(fd=255, cmd=16)),
    ("sys_ioctl -> 0xfffffffffffffff5", "sys_exit_ioctl", dict(ret=-11)),
    ("kfree <-skb_free.part.0", "function", dict(ip="kfree", parent_ip="skb_free.part.0")),
    ("<stack trace>\n => schedule\n => do_idle", "kernel_stack", {"caller[0]": "schedule", "caller[1]": "do_idle"}),
]


def test_events_have_their_names_and_arguments(save):
    path = save(trace(*(LAYOUTS["default"]("app", 1, 0, n) + body + "\n" for n, (body, _, _) in enumerate(BODIES))))
    assert query(path, "SELECT name FROM ftrace_event") == [(name,) for _, name, _ in BODIES]
    assert arguments(path) == [expected for _, _, expected in BODIES]
    assert not any(name.startswith("text_") for name in problems(path))


def test_perf_samples_keep_their_period_and_stack(save):
    path = save("# ========\n# os release : 5.11.0\n# arch : x86_64\n#\n"
                "my app  7971  2782.992243:         10 cycles:ppp: \n"
                "\tffffffffa4c7c5c6 write_msr+0x6 ([kernel.kallsyms])\n\t    55b6 main (/bin/app)\n\n")
    assert query(path, EVENTS) == [(2782992243000, "cycles", 0, 7971)]
    assert arguments(path) == [{"period": 10, "caller[0]": "write_msr+0x6", "caller[1]": "main"}]
    facts = dict(query(path, "SELECT name, str_value FROM metadata"))
    assert facts.items() >= dict(system_release="5.11.0", system_machine="x86_64", text_layout="perf script").items()
    assert problems(path) == {}


def test_perf_gives_an_exited_thread_to_whoever_was_running(save):
    switch = "sched_switch: " + SWITCHES["kernel"] + "\n"
    path = save(LAYOUTS["perf"]("a", 5, 0, 1) + switch.format("a", 5, "b", 6)
                + LAYOUTS["perf"](":-1", -1, 0, 2) + switch.format("b", 6, "a", 5))
    assert [tid for _, _, _, tid in query(path, EVENTS)] == [5, 6]


@pytest.mark.parametrize("header", ["# tracer: function_graph\n#\n", ""])
def test_function_graph_output_is_refused_by_name(save, header):
    path = save(header + " 0)               |  do_idle() {\n 0)   0.512 us    |    kfree();\n")
    assert "function_graph" in run("report", path, status=1).stderr


def test_a_header_alone_is_an_empty_trace(save):
    assert query(save(trace()), "SELECT count(*) FROM ftrace_event") == [(0,)]


@pytest.mark.parametrize("content", [
    "# Meter\n# sample_rate=2000Hz\n0.000000 327.222222 4113.000000\n", "a" * 1_000_000,
    "\0\1\2\n" + marker(1, "E"), '{"log":\n' + marker(1, "E"), "The train on platform 12 10.30: late\n"],
    ids=["samples", "one line", "binary", "json", "prose"])
def test_other_files_are_not_taken_for_text_traces(save, content):
    run("report", save(content), status=1)


def test_the_forms_of_one_real_recording_agree_on_arguments(shared):
    """Left out: what some form does not print, or prints less exactly."""
    sql = """SELECT e.name, key, count(*), count(DISTINCT display_value), sum(int_value % 1000003),
                    sum(length(rtrim(string_value, '+' || char(10))))
             FROM ftrace_event e JOIN args USING (arg_set_id)
             WHERE key NOT IN ('action', 'work', 'prev_state') GROUP BY 1, 2"""
    expected = query(shared / "recordings/linux61.v7.dat.zst", sql)
    assert len(expected) > 50
    for form in ["default", "tgid", "noirqinfo", "latency", "report", "report-t", "report-l", "report-R"]:
        assert query(shared / f"recordings/linux61.{form}.txt.zst", sql) == expected, form


def test_the_header_of_perf_names_the_machine(save):
    path = save("# hostname : box\n# arch : x86_64\n" + line(1, "tick", "n=1"))
    assert query(path, "SELECT name, arch FROM machine") == [("box", "x86_64")]


@pytest.mark.parametrize("label", ["commit_planes", "bprint: commit_planes"])
def test_markers_from_trace_printk_become_slices(save, label):
    path = save(trace(line(1, label, "B|100|flip"), line(2, label, "C|D is 1"), line(4, label, "E")))
    assert query(path, "SELECT ts, dur, name FROM slice") == [(1000, 3000, "flip")]
    assert problems(path) == {}


def test_padded_hexadecimal_is_not_read_as_decimal(save):
    path = save(trace(line(1, "amdgpu_vm_bo_mapping", "soffs=0000100400, eoffs=00001004ff, cpu=003")))
    assert arguments(path) == [{"soffs": "0000100400", "eoffs": "00001004ff", "cpu": 3}]
