"""`fenceline serve`: the HTTP protocol of Perfetto's trace processor, and its guards."""

import contextlib
import gzip
import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BINARY, run
from rpc_client import Failed, Result, fields, query_args, serve
from writers import ftrace

NAMES = "SELECT name FROM slice ORDER BY ts"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def slices(*names):
    """Each lasts 5 µs, and they begin 10 µs apart."""
    return ftrace.trace(*(ftrace.marker(10 * i, f"B|100|{name}") + ftrace.marker(10 * i + 5, "E|100")
                          for i, name in enumerate(names, 1))).encode()


def counting(last):
    return f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {last}) "


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """For tests that leave its trace as it is."""
    path = tmp_path_factory.mktemp("serve") / "preloaded.txt"
    path.write_bytes(slices("draw", "swap"))
    with serve(path, "--query-memory", 100) as started:
        yield started


def test_a_preloaded_trace_is_named_and_answers(server):
    assert fields(server.call("/status"), 1)[0].endswith(b"/preloaded.txt")
    server.call("/notify_eof")
    result = server.result("SELECT ts, dur, name AS what FROM slice ORDER BY ts")
    assert (result.columns, result.rows) == (["ts", "dur", "what"], [(10000, 5000, "draw"), (20000, 5000, "swap")])


def test_every_type_of_value_arrives(server):
    assert server.query("SELECT NULL, -1, -9223372036854775807 - 1, 0.1, '', 'µs', x'', x'00ff'") == [
        (None, -1, -2**63, 0.1, "", "µs", b"", b"\0\xff")]


def test_odd_text_neither_shifts_later_cells_nor_breaks_utf8(server):
    assert server.query("SELECT 'a' || char(0) || 'b', CAST(x'61ff62c3' AS TEXT), 'c'") == [
        ("a", "a\ufffdb\ufffd", "c")]


def test_random_rows_come_back_as_they_were_given(server):
    rng = random.Random(9)
    makers = [lambda: None, lambda: rng.randint(-2**62, 2**62) >> rng.randrange(62), lambda: rng.randint(-99, 99) / 8,
              lambda: "".join(rng.choices("aé→", k=rng.randrange(400))), lambda: rng.randbytes(rng.randrange(400))]
    rows = [tuple(rng.choice(makers)() for _ in range(3)) for _ in range(1500)]

    def literal(value):
        return "NULL" if value is None else f"x'{value.hex()}'" if isinstance(value, bytes) else repr(value)
    result = server.result("VALUES " + ",".join(f"({','.join(map(literal, row))})" for row in rows))
    assert result.rows == rows and len(result.batches) > 1


def test_a_result_without_rows_keeps_its_columns(server):
    assert server.result("SELECT ts, dur FROM slice WHERE 0").columns == ["ts", "dur"]
    assert server.query("INCLUDE PERFETTO MODULE slices.with_context") == []


def test_rows_leave_before_the_query_ends_and_a_client_that_leaves_frees_the_session(server):
    with contextlib.closing(server.send("/query", query_args(ENDLESS + "SELECT i FROM n"))) as connection:
        assert len(connection.getresponse().read(1 << 20)) == 1 << 20
    with contextlib.closing(server.send("/query", query_args(ENDLESS + "SELECT count(*) FROM n"))) as connection:
        assert connection.getresponse().status == 200
    assert server.query("SELECT 1") == [(1,)]


def test_an_error_after_some_batches_ends_the_result(server):
    result = server.result(counting(60000) + "SELECT abs(-9223372036854775807 - (i = 60000)) FROM n")
    assert "overflow" in result.error and 0 < len(result.rows) < 60000


@pytest.mark.parametrize("body, cause", [
    (query_args("SELECT nothing_such"), "no such column: nothing_such"), (query_args(" ; -- none"), "No valid SQL"),
    (query_args("SELECT 1\0; DROP"), "NUL"), (b"", "QueryArgs"), (b"SELECT 1", "QueryArgs"),
    (b"\x0a\x7fSELECT 1", "QueryArgs"), (b"\x0a\xff", "QueryArgs")])
def test_a_bad_query_is_an_error_in_the_result(server, body, cause):
    assert cause in Result(server.call("/query", body)).error


def test_many_clients_take_turns(server):
    with ThreadPoolExecutor(12) as pool:
        sums = list(pool.map(lambda n: server.query(counting(n) + "SELECT sum(i) FROM n"), range(5000, 5024)))
    assert sums == [[(n * (n + 1) // 2,)] for n in range(5000, 5024)]


def test_views_last_until_the_tables_are_restored(server):
    server.query("CREATE PERFETTO VIEW mine AS SELECT count(*) AS n FROM slice")
    assert server.query("SELECT n FROM mine") == [(2,)]
    server.call("/restore_initial_tables")
    assert "no such table" in server.result("SELECT n FROM mine").error
    assert server.query(NAMES) == [("draw",), ("swap",)]


def test_what_is_not_served_says_so_where_the_client_looks(server):
    assert b"metrics" in fields(server.call("/compute_metric", b""), 2)[0]
    assert b"summaries" in fields(server.call("/trace_summary", b""), 3)[0]
    assert b"metatrace" in fields(server.call("/disable_and_read_metatrace"), 2)[0]
    assert [server.request(path)[0] for path in ("/export", "/websocket", "/", "/parse")] == [400, 404, 404, 405]


@pytest.mark.parametrize("headers", [
    {"Origin": "https://elsewhere.example"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:{port}"},
    {"Host": "rebound.example:{port}"}, {"Host": "localhost.rebound.example"}, {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"}, {"Referer": "http://elsewhere.example/"}, {"Content-Type": "text/plain"},
    {"Content-Type": "Application/X-WWW-Form-Urlencoded"}, {"Content-Type": "multipart/form-data; boundary=x"}])
def test_a_web_page_can_neither_ask_nor_change_anything(server, headers):
    headers = {name: value.format(port=server.port) for name, value in headers.items()}
    server.query("CREATE OR REPLACE PERFETTO VIEW kept AS SELECT count(*) AS n FROM slice")
    for path, body in [("/status", None), ("/restore_initial_tables", None), ("/parse", b"x"),
                       ("/query", query_args("DROP VIEW kept"))]:
        assert server.request(path, body, headers)[0] == 403
    assert server.query("SELECT n FROM kept") == [(2,)]


def test_a_program_may_name_localhost_and_its_type(server):
    headers = {"Host": f"localhost:{server.port}", "Content-Type": "application/x-protobuf"}
    assert Result(server.request("/query", query_args("SELECT 7"), headers)[1]).rows == [(7,)]


def test_it_listens_on_loopback_alone(server):
    rows = [line.split() for line in Path(f"/proc/{server.process.pid}/net/tcp").read_text().splitlines()]
    listening = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{server.port:04X}")]
    assert listening == [f"0100007F:{server.port:04X}"]


@pytest.mark.parametrize("sql", ["ATTACH '{path}' AS other", "VACUUM INTO '{path}'", "SELECT load_extension('{path}')",
                                 "PRAGMA temp_store_directory = '{path.parent}'"])
def test_sql_reaches_no_file(server, tmp_path, sql):
    assert "SQL from a client cannot use files" in server.result(sql.format(path=tmp_path / "out")).error
    assert not list(tmp_path.iterdir())


def test_a_query_that_takes_too_much_memory_is_stopped(server):
    assert "more than 100 MB" in server.result(ENDLESS + "SELECT randomblob(10000) AS b FROM n ORDER BY b").error


def test_an_oversized_request_is_refused_before_its_body(server):
    assert server.request("/parse", b"", {"Content-Length": str((64 << 20) + 1)})[0] == 413
    assert len(server.query(NAMES)) == 2


def test_each_upload_takes_the_place_of_the_trace_before(save):
    with serve(save(slices("first"))) as server:
        server.query("CREATE PERFETTO VIEW mine AS SELECT 1 AS n")
        server.upload(slices("second", "third"), piece_size=7)
        assert server.query(NAMES) == [("second",), ("third",)]
        assert "no such table" in server.result("SELECT * FROM mine").error
        assert "cannot use files" in server.result("ATTACH ':memory:' AS other").error
        server.upload(gzip.compress(slices("fourth")), piece_size=50)
        assert server.query(NAMES) == [("fourth",)]
        assert fields(server.call("/status"), 1) == [b"uploaded trace"]


def test_queries_say_why_there_is_no_trace():
    with serve("--max-upload", 1) as server:
        assert fields(server.call("/status"), 1) == [b""]
        assert "no trace is loaded" in server.result(NAMES).error
        assert server.query("SELECT 1") == [(1,)]
        assert "no such column" in server.result("SELECT absent").error
        server.call("/parse", b"\xff\xfe\xfd" * 99)
        assert "being uploaded" in server.result(NAMES).error
        with pytest.raises(Failed, match="^uploaded trace: ") as failure:
            server.call("/notify_eof")
        assert server.result("SELECT 1").error == str(failure.value)
        with pytest.raises(Failed, match="larger than 1 MB"):
            server.upload(b"#" * 1000001, piece_size=500000)
        assert "larger than 1 MB" in server.result(NAMES).error
        server.upload(slices("at last").ljust(1000000, b"\n"))
        assert server.query(NAMES) == [("at last",)]


def test_an_upload_lies_in_a_nameless_file_that_goes_with_its_trace(tmp_path):
    def spills():
        links = Path(f"/proc/{server.process.pid}/fd").iterdir()
        return [link.stat().st_size for link in links if os.path.realpath(link).startswith(f"{tmp_path}/")]
    with serve(env={**os.environ, "TMPDIR": str(tmp_path)}) as server:
        for trace in (slices("a"), slices("b", "c")):
            server.upload(trace)
            assert spills() == [len(trace)] and not list(tmp_path.iterdir())


def test_an_upload_with_nowhere_to_go_says_so(tmp_path):
    with serve(env={**os.environ, "TMPDIR": str(tmp_path / "absent")}) as server, pytest.raises(Failed, match="TMPDIR"):
        server.upload(slices("a"))


def test_packages_outlast_an_upload_and_a_missing_one_stops_the_start(tmp_path):
    (tmp_path / "sums.sql").write_text("CREATE PERFETTO VIEW total AS SELECT sum(dur) AS ns FROM slice")
    with serve("--add-sql-package", f"{tmp_path}@mine") as server:
        server.upload(slices("a", "b", "c"))
        assert server.query("INCLUDE PERFETTO MODULE mine.sums; SELECT ns FROM total") == [(15000,)]
    assert "absent" in run("serve", "--port", 0, "--add-sql-package", tmp_path / "absent", status=1).stderr


def test_it_stops_during_a_query_and_an_unread_result():
    with contextlib.ExitStack() as stack, serve() as server:
        for sql in ("SELECT i FROM n", "SELECT count(*) FROM n"):
            connection = stack.enter_context(contextlib.closing(server.send("/query", query_args(ENDLESS + sql))))
            assert stack.enter_context(connection.getresponse()).status == 200


def test_a_port_in_use_is_named(server):
    assert f"cannot listen on 127.0.0.1:{server.port}" in run("serve", "--port", server.port, status=1).stderr


@pytest.fixture
def perfetto(monkeypatch, tmp_path):
    """Perfetto's own client, and a config that names our program, without which it would download its own."""
    if not os.environ.get("PERFETTO_CHECKOUT"):
        pytest.skip("PERFETTO_CHECKOUT is not set")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.syspath_prepend(Path(os.environ["PERFETTO_CHECKOUT"]) / "python")
    from perfetto import trace_processor
    (tmp_path / "trace_processor_shell").symlink_to(BINARY)
    return trace_processor, trace_processor.TraceProcessorConfig(bin_path=str(tmp_path / "trace_processor_shell"))


def test_perfettos_client_queries_by_address(perfetto, server):
    client, config = perfetto
    with client.TraceProcessor(addr=server.address, config=config) as processor:
        assert [row.name for row in processor.query(NAMES)] == ["draw", "swap"]
        frame = processor.query(counting(30000) + "SELECT i, i / 2.0 AS half, 'n' || i AS name, NULL AS none FROM n")
        assert frame.as_pandas_dataframe().values.tolist() == [[i, i / 2, f"n{i}", None] for i in range(1, 30001)]
        with pytest.raises(client.TraceProcessorException, match="no such table: absent"):
            processor.query("SELECT * FROM absent")
        with pytest.raises(client.TraceProcessorException, match="metrics"):
            processor.metric(["android_cpu"])


def test_perfettos_batch_client_starts_the_program_and_uploads(perfetto, save):
    from perfetto.batch_trace_processor.api import BatchTraceProcessor, BatchTraceProcessorConfig
    traces = [str(save(slices(*names))) for names in (["a"], ["b", "c"])]
    with BatchTraceProcessor(traces, BatchTraceProcessorConfig(tp_config=perfetto[1])) as batch:
        assert [list(frame["name"]) for frame in batch.query(NAMES)] == [["a"], ["b", "c"]]
