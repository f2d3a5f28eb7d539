"""Threads and processes: births, names, deaths, and ids that are used again."""

from harness import query
from writers import proto
from writers.ftrace import line, marker, switch, trace

IDLE = ("swapper/0", 0)
THREADS = "SELECT tid, t.name, t.start_ts, t.end_ts, pid FROM thread t LEFT JOIN process USING (upid) WHERE tid = {}"


def newtask(us, child, flags="1200000", **columns):
    return line(us, "task_newtask", f"pid={child} comm=sh clone_flags={flags} oom_score_adj=0", **columns)


def rename(us, tid, name):
    return line(us, "task_rename", f"pid={tid} oldcomm=sh newcomm={name} oom_score_adj=0", tid=tid)


def freed(us, tid):
    return line(us, "sched_process_free", f"comm=x pid={tid} prio=120", tid=0)


def test_a_freed_pid_that_is_forked_again_is_a_new_process(save):
    path = save(trace(newtask(1, 7, tgid=100), rename(2, 7, "first"), freed(3, 7),
                      newtask(4, 7), rename(5, 7, "second")))
    assert query(path, THREADS.format(7)) == [(7, "first", 1000, 3000, 7), (7, "second", 4000, None, 7)]
    sql = "SELECT c.name, c.start_ts, c.end_ts, p.pid FROM process c JOIN process p ON p.id = c.parent_upid ORDER BY 2"
    assert query(path, sql) == [("first", 1000, 3000, 100), ("second", 4000, None, 100)]


def test_cloned_threads_share_a_process_that_is_learned_later(save):
    clone = "3d0f00"
    path = save(trace(newtask(1, 8, clone, tid=9), newtask(2, 10, clone, tid=9), marker(3, "B|5|work", tid=8)))
    assert query(path, "SELECT tid, is_main_thread FROM thread JOIN process USING (upid) WHERE pid = 5 ORDER BY tid") \
        == [(5, 1), (8, 0), (9, 0), (10, 0)]


def test_a_fork_alone_starts_a_new_thread(save):
    fork = line(5, "sched_process_fork", "comm=sh pid=100 child_comm=sh child_pid=7")
    path = save(trace(switch(1, ("old", 7), IDLE), fork))
    assert query(path, THREADS.format(7)) == [(7, "old", None, None, None), (7, "sh", 5000, None, None)]


def test_a_dead_thread_that_runs_under_another_name_is_another_thread(save):
    path = save(trace(switch(1, ("old", 7), IDLE, "Z"), switch(900_000, IDLE, ("new", 7), "R")))
    assert query(path, THREADS.format(7)) == [(7, "old", None, 1000, None), (7, "new", None, None, None)]


def test_a_dead_thread_that_runs_under_its_own_name_is_the_same(save):
    path = save(trace(switch(1, ("old", 7), IDLE, "Z"), switch(900_000, IDLE, ("old", 7), "R")))
    assert query(path, THREADS.format(7)) == [(7, "old", None, None, None)]


def test_an_exiting_thread_keeps_its_row_while_it_still_runs(save):
    path = save(trace(line(1, "sched_process_exit", "comm=app pid=100 prio=120"), switch(2, ("app", 100), IDLE, "D"),
                      switch(900_000, IDLE, ("app", 100), "R"), switch(900_001, ("app", 100), IDLE, "X")))
    assert query(path, THREADS.format(100)) == [(100, "app", None, 900_001_000, None)]


def test_a_name_in_an_event_beats_the_one_beside_it(save):
    path = save(trace(switch(1, IDLE, ("RenderThread", 7), "R"), marker(2, "hello", comm="RenderTh", tid=7)))
    assert query(path, "SELECT name FROM thread WHERE tid = 7") == [("RenderThread",)]


def test_a_pid_from_inside_a_container_does_not_overrule_the_kernel(save):
    path = save(trace(marker(1, "B|2|draw", tid=501, tgid=500), marker(2, "E|2", tid=501, tgid=500)))
    assert query(path, THREADS.format(501)) == [(501, "app", None, None, 500)]
    assert query(path, "SELECT dur FROM slice") == [(1000,)]


def test_a_listing_gives_a_processs_start_and_whether_it_is_the_kernels(save):
    listed = [{1: 5, 3: "kswapd0", 7: 0, 8: 1}, {1: 6, 3: "app", 7: 700, 8: 0}, {1: 7, 3: "old"}]
    assert query(save(proto.packet({2: {1: listed}}, ts=1000)),
                 "SELECT start_ts, EXTRACT_ARG(arg_set_id, 'is_kthread') FROM process WHERE pid > 0 ORDER BY pid") \
        == [(0, 1), (700, 0), (None, None)]
