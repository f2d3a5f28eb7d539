"""--descriptors: names for the kernel events that a Perfetto trace gives by number."""

import pytest

from harness import query, run
from writers import proto

EVENTS = "SELECT name, key, display_value FROM ftrace_event JOIN args USING (arg_set_id) ORDER BY ts, key"
MESSAGE, INT32, UINT64, STRING = 11, 5, 4, 9


def described(name, **types):
    return {1: name, 2: [{1: key, 3: number, 5: kind} for number, (key, kind) in enumerate(types.items(), 1)]}


def event_field(name, number, message):
    return {1: name, 3: number, 5: MESSAGE, 6: message}


PERFETTO = {2: "perfetto.protos", 4: [
    {1: "FtraceEvent", 2: [{1: "pid", 3: 2, 5: INT32}, event_field("acme_flip", 900, ".perfetto.protos.Flip"),
                           event_field("other_name", 13, ".perfetto.protos.Idle")]},
    described("Flip", plane=STRING, address=UINT64), described("Idle", a=INT32, b=INT32, reason=STRING)]}
VENDOR = {2: "acme", 4: [{1: "Events", 3: [described("Flip", lane=INT32)]}],
          7: [{**event_field("acme_lane", 5000, ".acme.Events.Flip"), 2: ".perfetto.protos.FtraceEvent"}]}
SET = proto.message({1: [PERFETTO, VENDOR]})
TRACE = proto.bundle(0, [proto.event(1, 900, {1: "top", 2: 2**63}), proto.event(2, 5000, {1: -3}),
                         proto.event(3, 13, {1: 1, 2: 0, 3: "tick"})])


def test_descriptors_name_events_extensions_and_new_fields_of_known_events(save, tmp_path):
    (tmp_path / "set").write_bytes(SET)
    assert query(save(TRACE), EVENTS, "--descriptors", tmp_path / "set") == [
        ("acme_flip", "address", str(2**63)), ("acme_flip", "plane", "top"), ("acme_lane", "lane", "-3"),
        ("cpu_idle", "cpu_id", "0"), ("cpu_idle", "reason", "tick"), ("cpu_idle", "state", "1")]
    assert query(save(TRACE), EVENTS)[0][:2] == ("event_900", "field_1")


@pytest.mark.parametrize("content, cause", [
    (None, "No such file"), (b"", "describes no event"), (SET[:-5], "not a whole FileDescriptorSet"),
    (b'syntax = "proto2";\n', "not a whole FileDescriptorSet"),
    (proto.message({1: {2: "acme"}}), "describes no event")])
def test_a_bad_descriptor_file_is_one_line_that_names_it(save, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "set").write_bytes(content)
    lines = run("report", save(TRACE), "--descriptors", tmp_path / "set", status=1).stderr.splitlines()
    assert len(lines) == 1 and str(tmp_path / "set") in lines[0] and cause in lines[0]
