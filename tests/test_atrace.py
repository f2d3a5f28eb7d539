"""Markers in Android's convention."""

from harness import problems, query
from writers.ftrace import marker, trace


def markers(*texts):
    """One a microsecond, from 1."""
    return trace(*(marker(us, text) for us, text in enumerate(texts, 1)))


def test_slices_nest_and_an_unfinished_one_has_no_duration(save):
    path = save(markers("E|100", "B|100|frame", "B|100|draw|pass 1", "I|100|tick", "E", "E|100", "B|100|next"))
    sql = "SELECT s.name, s.ts, s.dur, s.depth, p.name FROM slice s LEFT JOIN slice p ON p.id = s.parent_id ORDER BY 2"
    assert query(path, sql) == [("frame", 2000, 4000, 0, None), ("draw|pass 1", 3000, 2000, 1, "frame"),
                                ("tick", 4000, 0, 2, "draw|pass 1"), ("next", 7000, -1, 0, None)]
    assert problems(path) == {"misplaced_end_event": 1}


def test_asynchronous_slices_pair_by_id_and_reuse_tracks(save):
    path = save(markers("S|100|load|1", "S|100|load|2", "F|100|load|1", "S|100|load|3", "F|100|load|2", "F|100|load|3"))
    rows = query(path, "SELECT ts, dur, EXTRACT_ARG(s.arg_set_id, 'cookie'), t.name, track_id FROM slice s "
                       "JOIN process_track t ON t.id = track_id ORDER BY ts")
    assert [row[:4] for row in rows] == [(1000, 2000, 1, "load"), (2000, 3000, 2, "load"), (4000, 2000, 3, "load")]
    assert rows[0][4] == rows[2][4] != rows[1][4]


def test_slices_on_a_named_track_keep_their_own_names(save):
    path = save(markers("G|100|Camera|open|7", "H|100|Camera|7", "N|100|Camera|flash"))
    assert query(path, "SELECT t.name, s.name, dur FROM slice s JOIN process_track t ON t.id = track_id ORDER BY ts") \
        == [("Camera", "open", 1000), ("Camera", "flash", 0)]


def test_counters_belong_to_the_named_process(save):
    path = save(markers("C|55|depth|-3", "C|55|depth|0.25|gfx"))
    assert query(path, "SELECT pid, t.name, value FROM counter JOIN process_counter_track t ON t.id = track_id "
                       "JOIN process USING (upid) ORDER BY ts") == [(55, "depth", -3), (55, "depth", 0.25)]


def test_free_text_is_no_problem_but_a_malformed_marker_is(save):
    path = save(markers("Begin of the test", "Every frame", "C|100|depth|many", "B|me|draw"))
    assert problems(path) == {"systrace_parse_failure": 2}
    assert query(path, "SELECT count(*) FROM ftrace_event WHERE name = 'print'") == [(4,)]


def test_a_marker_is_read_with_no_space_between_flags_and_time(save):
    path = save(trace(marker(1, "B|100|a"), "app-100 [000] d...316.000002: tracing_mark_write: B|100|b\n"))
    assert query(path, "SELECT name, ts FROM slice") == [("a", 1000), ("b", 316_000_002_000)]
