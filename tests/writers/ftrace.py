"""Lines as the kernel's `trace` file prints them. Times are in microseconds."""


def line(us, event, text, comm="app", tid=100, tgid=None, cpu=0, flags="....."):
    group = "" if tgid is None else f"({tgid or '-------':>7}) "
    return f"{comm:>16}-{tid:<7} {group}[{cpu:03}] {flags} {us // 10**6:5}.{us % 10**6:06}: {event}: {text}\n"


def switch(us, before, after, state="S", cpu=0, **columns):
    """`before` and `after` are (comm, tid)."""
    text = (f"prev_comm={before[0]} prev_pid={before[1]} prev_prio=120 prev_state={state} ==> "
            f"next_comm={after[0]} next_pid={after[1]} next_prio=120")
    return line(us, "sched_switch", text, *before, cpu=cpu, **columns)


def marker(us, text, **columns):
    return line(us, "tracing_mark_write", text, **columns)


def trace(*lines):
    return "# tracer: nop\n#\n" + "".join(lines)
