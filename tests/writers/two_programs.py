"""A kernel trace of two processes that share a CPU and a GPU, to be cut. It begins at 1 s; times are microseconds."""

from writers.ftrace import line, marker, switch, trace

GAME, SHELL, IDLE = ("game", 100), ("shell", 200), ("swapper", 0)


def by(task):
    return {"comm": task[0], "tid": task[1], "tgid": task[1]}


def job(task, number, queued, run, done):
    ids = f"dev=0000:03:00.0, fence={task[1]}:{number}, ring=gfx, job count:0, hw job count:1, client_id:{task[1]}"
    return [(queued, line, "drm_sched_job_queue", ids, by(task)), (run, line, "drm_sched_job_run", ids, by(IDLE)),
            (done, line, "drm_sched_job_done", f"fence={task[1]}:{number} signaled", by(IDLE))]


def mark(us, task, text):
    return us, marker, text, by(task)


def frequency(us, khz):
    return us, line, "cpu_frequency", f"state={khz} cpu_id=0", by(IDLE)


EVENTS = [
    (0, switch, IDLE, GAME, "R", {"tgid": 0}), frequency(1, 500), frequency(2, 600),
    mark(10, GAME, "B|100|frame"), mark(11, GAME, "B|100|early"), mark(20, GAME, "E|100"),
    mark(21, GAME, "C|100|fps|30"), mark(22, GAME, "C|100|fps|60"), mark(23, GAME, "S|100|load|7"),
    *job(GAME, 1, 30, 32, 40), *job(GAME, 2, 90, 95, 150),
    (100, switch, GAME, SHELL, "S", {"tgid": 100}),
    mark(110, SHELL, "B|200|prompt"), mark(111, SHELL, "C|200|lines|3"), mark(130, SHELL, "E|200"),
    *job(SHELL, 1, 140, 160, 170), frequency(180, 700),
    (190, line, "sched_waking", "comm=game pid=100 prio=120 target_cpu=000", by(SHELL)),
    (200, switch, SHELL, GAME, "D", {"tgid": 200}),
    mark(250, GAME, "E|100"), mark(260, GAME, "F|100|load|7"), mark(270, GAME, "B|100|unfinished"),
    (300, switch, GAME, IDLE, "S", {"tgid": 100}),
]
START_NS = 10**9
TRACE = trace(*(write(START_NS // 1000 + us, *arguments, **columns)
                for us, write, *arguments, columns in sorted(EVENTS, key=lambda event: event[0])))
