"""Systrace's pages, and the compressed output of atrace."""

import base64
import gzip
import io
import json
import random
import zipfile
import zlib

import pytest
from harness import problems, query, run
from writers.ftrace import marker, switch, trace

COUNT = 30_000
TEXT = trace(*(marker(us, f"I|100|n{us * 7919 % 10007}") for us in range(1, COUNT + 1)))
TOTALS = "SELECT count(*), sum(ts), max(name) FROM slice"
WHOLE = [(COUNT, 1000 * sum(range(COUNT + 1)), "n9999")]

DECOYS = """<!-- <script class="trace-data"> -->
<script>
  html = '<script class="trace-data" type="application/text">' + '<\\/script>';
  if (/^  var linuxPerfData = "\\\\$/.test(line)) find('#viewer-data');
</script>
"""


def block(text):
    return f'  <script class="trace-data" type="application/text">\n{text}  </script>\n'


def old_block(text):
    escaped = text.replace("\n", "\\n\\\n")[:-2]
    return f'  <script>\n  var linuxPerfData = "\\\n{escaped}";\n  </script>\n'


def viewer_block(text):
    encoded = base64.encodebytes(gzip.compress(text.encode())).decode()
    return f'<script id="viewer-data" type="text/plain">\n{encoded}</script>\n'


def page(*blocks, viewer_lines=10):
    viewer = "<script>\n" + "if (a < b) var c = '<div>';\n" * viewer_lines + "</script>\n"
    return f"<!DOCTYPE html>\n<html>\n{DECOYS}{viewer}<body>\n{''.join(blocks)}</body>\n</html>\n"


@pytest.mark.parametrize("form", [block, old_block, viewer_block])
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n")], ids=["lf", "crlf"])
def test_a_page_gives_the_trace_that_follows_its_viewer(save, form, saved):
    path = save(saved(page(form(TEXT), viewer_lines=100_000)))
    assert query(path, TOTALS) == WHOLE
    assert problems(path) == {}


def test_the_tags_are_found_wherever_reads_divide_the_page(save):
    small = trace(marker(5, "I|100|one"))
    lead = len(page("@").split("@")[0])
    for shift in range(0, 200, 7):
        path = save(page(" " * (65536 - lead - shift), block(small)))
        assert query(path, "SELECT ts, name FROM slice") == [(5000, "one")]


@pytest.mark.parametrize("form", [block, viewer_block])
def test_a_pages_json_and_ftrace_are_loaded_together(save, form):
    events = json.dumps({"traceEvents": [{"ph": "X", "name": "paint", "ts": 3, "dur": 1, "pid": 1, "tid": 1}]})
    path = save(page(block(trace(marker(5, "I|100|one"))), form(events)), "page.html")
    assert query(path, "SELECT ts, name FROM slice") == [(3000, "paint"), (5000, "one")]
    assert run("report", path).stdout.startswith("page.html: ")


def test_the_recorders_own_log_stays_out_of_the_bounds(save):
    log = json.dumps({"traceEvents": [{"ph": "X", "name": "record", "ts": 9e9, "dur": 1, "pid": 1, "tid": 1}],
                      "metadata": {"clock-domain": "SYSTRACE"}})
    path = save(page(block("CGROUP DUMP\n1 2 3\n"), block(TEXT), block(log), block("")))
    assert query(path, "SELECT * FROM trace_bounds") == [(1000, COUNT * 1000)]
    assert problems(path) == {"embedded_data_skipped": 2}


def test_the_process_dump_names_processes_and_groups_threads(save):
    dump = ("PROCESS DUMP\n"
            "USER   PID  PPID     VSZ    RSS WCHAN   PC S NAME              COMM\n"
            "root     2     0       0      0 kthreadd 0 S [kthreadd]        2\n"
            "u0_a1  100     2 4400000 120000          0 R com.example.game  app_process64\n"
            "USER   PID   TID CMD\n"
            "u0_a1  100   101 Render Thread\n")
    switches = trace(switch(1, ("a", 7), ("Render", 101)), switch(9, ("Render", 101), ("a", 7)))
    path = save(page(block(dump), block(switches)))
    assert query(path, """SELECT thread.name, p.name, parent.name, dur FROM sched JOIN thread USING (utid)
                          JOIN process p USING (upid) JOIN process parent ON parent.upid = p.parent_upid""") == [
        ("Render Thread", "com.example.game", "kthreadd", 8000)]


@pytest.mark.parametrize("form", [block, old_block])
def test_a_cut_page_gives_the_lines_before_the_cut(save, form):
    whole = page(form(TEXT))
    path = save(whole[:whole.index("\n", whole.index(" 0.001000: ")) + 1])
    assert query(path, "SELECT count(*) FROM slice") == [(1000,)]
    assert problems(path) == {"file_cut_off": 1}


@pytest.mark.parametrize("content, cause", [
    (page(), "web page with no trace"),
    (page(block("nothing of use\n")), "web page with no trace"),
    (page(block(TEXT), viewer_lines=1000)[:5000], "cut off before any trace"),
    (page(*[block("[]")] * 65), "more than 64 traces"),
], ids=["plain", "junk", "cut", "many"])
def test_a_page_that_cannot_be_read_says_why(save, content, cause):
    assert cause in run("report", save(content), status=1).stderr


def test_an_archives_other_pages_are_skipped(save):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("readme.html", page())
        archive.writestr("trace.html", page(block(TEXT)))
    path = save(packed.getvalue())
    assert query(path, TOTALS) == WHOLE
    assert problems(path) == {"archive_member_skipped": 1}


def atrace(data, newline=b"\n", level=6):
    return (b"* daemon started successfully\n" * 40 + b"capturing trace... done\nTRACE:\n" +
            zlib.compress(data, level)).replace(b"\n", newline)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r\r\n"])
@pytest.mark.parametrize("level", [0, 6])
def test_atraces_compressed_output_survives_adbs_line_ends(save, newline, level):
    # Stored, the stream has returns of its own before its newlines, and is long enough for many reads.
    content = atrace(TEXT.replace("\n", "\r\n").encode(), newline, level) + b"done" + newline
    assert query(save(content), TOTALS) == WHOLE
    assert query("-", TOTALS, stdin=content) == WHOLE
    assert problems(save(content)) == {}


def test_cut_compressed_output_gives_what_came_before(save):
    content = atrace(TEXT.encode())[:-20_000]
    readable = zlib.decompressobj().decompress(content.split(b"TRACE:\n", 1)[1]).count(b"\n") - 2
    path = save(content)
    assert query(path, "SELECT count(*) FROM slice")[0][0] in (readable, readable + 1)
    assert problems(path)["compression_damaged"] == 1


def test_damaged_pages_and_streams_never_crash(save):
    chance = random.Random(1)
    small = trace(*(marker(us, "I|100|a") for us in range(20)))
    originals = [page(block("PROCESS DUMP\nu 1 0 S a\n"), form(small)).encode()
                 for form in (block, old_block, viewer_block)]
    for original in (originals + [atrace(small.encode(), b"\r\n")]) * 15:
        content = bytearray(original[:chance.randrange(len(original) // 2, len(original) + 50)])
        for _ in range(3):
            content[chance.randrange(len(content))] = chance.randrange(256)
        run("report", save(bytes(content)), status=(0, 1))
