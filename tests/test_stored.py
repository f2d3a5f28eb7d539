"""Exports that earlier releases wrote still open. Each lies in tests/stored beside the simulated trace that it is of.

Never write one of these files again: a new format gets a new pair.
"""

import pytest
from harness import ROOT, problems, query

QUESTIONS = {
    "jobs": """SELECT e.name, j.context, seqno, tid, queued_ts, ready_ts, submit_ts, ts, dur, signal_ts, timing
               FROM gpu_job j JOIN gpu_engine e ON e.id = engine_id JOIN thread USING (utid) ORDER BY j.id""",
    "dependencies": "SELECT job_id, needs_job_id FROM gpu_job_dep ORDER BY 1, 2",
    "waits": "SELECT job_id, ts, dur FROM gpu_wait ORDER BY ts",
    "schedule": "SELECT ts, dur, cpu, tid, end_state FROM sched JOIN thread USING (utid) ORDER BY ts, cpu",
    "slices": "SELECT ts, dur, depth, name FROM slice ORDER BY 1, 2, 3, 4",
    "counters": "SELECT ts, name, value FROM counter JOIN track t ON t.id = track_id ORDER BY 1, 2, 3",
    "vblanks": "SELECT ts, crtc, seq FROM vblank",
}


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("name", ["format1"])
def test_a_stored_export_gives_what_its_trace_does(name, question):
    stored, original = (ROOT / f"tests/stored/{name}.{suffix}" for suffix in ("pftrace", "txt"))
    expected = query(original, QUESTIONS[question])
    assert expected
    assert query(stored, QUESTIONS[question]) == expected
    assert problems(stored).keys() <= problems(original).keys()
