"""`fenceline view`: the command, its guards, and SQL from the page. Each request is to the test's own server."""

import contextlib
import re
import select
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from harness import report, run
from view_client import PATIENCE_SECONDS, Refused, receive, view
from writers.timeline import ORIGIN_MS, desktop

MS = 10**6
ORIGIN = ORIGIN_MS * MS
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
ENDLESS = f"{NUMBERS} SELECT count(*) FROM n"


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("view") / "desktop.txt"
    path.write_text(desktop())
    return path


@pytest.fixture(scope="module")
def server(trace):
    with view(trace) as started:
        yield started


def refusal(ask, *arguments, **options):
    with pytest.raises(Refused) as caught:
        ask(*arguments, **options)
    return caught.value


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def raw_status(server, request):
    """0 if the server hangs up."""
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS) as connection:
        with contextlib.suppress(ConnectionError):
            connection.sendall(request.encode())
            return int(connection.recv(12)[9:] or 0)
    return 0


def first_to_answer(connections):
    ready = select.select([connection.sock for connection in connections], [], [], PATIENCE_SECONDS)[0]
    return next(connection for connection in connections if connection.sock in ready)


def fill_queue(server):
    """Four endless queries, known to have arrived because a fifth was refused."""
    connections = [server.send(f"api/query?ticket={ticket}", ENDLESS) for ticket in range(5)]
    refused = first_to_answer(connections)
    assert receive(refused).status == 429
    return {ticket: connection for ticket, connection in enumerate(connections) if connection is not refused}


def answers_again(server):
    wait_until(lambda: server.request("api/query", "SELECT 1").status == 200)


# The command


def test_the_address_has_a_new_token_each_time(trace, server):
    with view(trace) as other:
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", other.address)
        assert other.root != server.root
        assert other.request(server.root).status == 403


def test_it_listens_on_loopback_alone(server):
    listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines() if line.split()[3] == "0A"]
    assert [address for address in listening if address.endswith(f":{server.port:04X}")] == [
        f"0100007F:{server.port:04X}"]


def test_a_port_that_is_taken_is_named(trace, server):
    done = run("view", trace, "--no-browser", "--port", server.port, status=1)
    assert f"cannot listen on 127.0.0.1:{server.port}: Address already in use" in done.stderr and not done.stdout


def test_a_port_can_be_used_again_at_once(trace):
    with view(trace) as first:
        first.outline()
    with view(trace, "--port", first.port) as second:
        assert second.port == first.port


@pytest.mark.parametrize("words", ["--port 65536", "--port x", "--port=", "--query-memory 0", "--max-size 5",
                                   "--html out --port 1", "--html out --max-size 0"])
def test_wrong_options_are_a_usage_error(trace, tmp_path, words):
    assert "fenceline view --help" in run("view", trace, *words.split(), status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize("name, browser, expected", [
    ("xdg-open", "", "{}"), ("mine", "absent:mine --new", "--new {}"),
    ("mine", "mine %s ;exit $HOME", "{} ;exit $HOME")])
def test_the_browser_gets_the_address_without_a_shell(trace, tmp_path, monkeypatch, name, browser, expected):
    (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/opened\n')
    (tmp_path / name).chmod(0o755)
    (opened := tmp_path / "opened").touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("BROWSER", browser)
    with view(trace, browser=True) as server:
        wait_until(opened.read_text)
        assert opened.read_text() == expected.format(server.address) + "\n"


def test_without_a_browser_it_says_so_and_serves(trace, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("BROWSER", raising=False)
    with view(trace, browser=True, stderr=subprocess.PIPE) as server:
        assert any("found no browser" in line for line in server.process.stderr)
        assert server.request("").status == 200


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly_during_queries(trace, stop):
    with view(trace, stop=stop) as server:
        queries = fill_queue(server)
    assert server.process.returncode == 0
    for connection in queries.values():
        connection.close()


# Routes and guards


@pytest.mark.parametrize("path, status, kind", [
    ("", 200, "text/html"), ("main.js", 200, "text/javascript"), ("main.css", 200, "text/css"),
    ("api/outline", 200, "application/json"), ("<b>", 404, "text/plain"), ("/", 403, "text/plain")])
def test_every_reply_has_its_type_and_the_protective_headers(server, path, status, kind):
    reply = server.request(path)
    assert (reply.status, reply.headers.get_content_type()) == (status, kind) and reply.text
    policy = reply.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert [reply.headers[name] for name in ("X-Content-Type-Options", "Referrer-Policy", "Cache-Control")] == [
        "nosniff", "no-referrer", "no-store"]
    assert "Access-Control-Allow-Origin" not in reply.headers


def test_only_the_whole_token_opens_it(server):
    token = server.root.strip("/")
    near = [token[:at] + ("0" if token[at] != "0" else "1") + token[at + 1:] for at in (0, 15, 31)]
    for wrong in [*near, token[:-1], token + "0", "", f"x/../{token}"]:
        reply = server.request(f"/{wrong}/api/outline")
        assert reply.status == 403 and token not in reply.text


def test_the_address_works_without_its_last_slash(server):
    reply = server.request(server.root[:-1])
    assert (reply.status, reply.headers["Location"]) == (308, server.root)


@pytest.mark.parametrize("host, status", [
    ("localhost:9000", 200), ("127.0.0.1:1", 200), ("[::1]:9000", 200), ("LOCALHOST", 200), ("", 403),
    ("example.invalid", 403), ("localhost.example.invalid", 403), ("127.0.0.1.example.invalid:80", 403),
    ("localhost:80@example.invalid", 403)])
def test_the_host_header_must_name_loopback_with_any_port(server, host, status):
    assert server.request("api/outline", headers={"Host": host}).status == status


def test_a_request_without_a_host_is_refused(server):
    assert raw_status(server, f"GET {server.root} HTTP/1.0\r\n\r\n") == 403


@pytest.mark.parametrize("origin, status", [
    ("http://localhost:9000", 200), ("http://localhost:9001", 403), ("http://localhost:90000", 403), ("null", 403),
    ("https://localhost:9000", 403), ("http://example.invalid", 403)])
def test_an_origin_must_be_the_page_itself(server, origin, status):
    assert server.request("api/query", "SELECT 1", {"Host": "localhost:9000", "Origin": origin}).status == status


@pytest.mark.parametrize("method, path", [("GET", "api/query"), ("POST", "api/outline"), ("PUT", ""), ("OPTIONS", "")])
def test_other_methods_are_refused(server, method, path):
    assert server.request(path, method=method).status == 405


def test_no_path_reaches_a_file(server, trace):
    assert {server.request(path).status for path in ("../" * 9 + str(trace), "%2e%2e/main.js", "main.js/")} == {404}


def test_the_size_of_a_request_is_limited(server):
    start = f"POST {server.root}api/query HTTP/1.1\r\nHost: localhost\r\n"
    assert server.query("SELECT 7".ljust(2**20))["rows"] == [["7"]]
    assert raw_status(server, f"{start}Content-Length: {2**20 + 1}\r\n\r\n") == 413
    assert raw_status(server, f"{start}Transfer-Encoding: chunked\r\n\r\n") == 411
    assert raw_status(server, f"{start}Padding: {'x' * 40000}\r\n\r\n") in (0, 413, 431)
    assert server.tiles([(0, 0, "none")] * 4096) == [None] * 4096
    assert refusal(server.tiles, [(0, 0, "none")] * 4097).status == 413


def test_connections_past_the_limit_are_turned_away_until_some_close(trace):
    with view(trace) as server:
        request = f"GET {server.root} HTTP/1.1\r\nHost: localhost\r\n\r\n"
        with contextlib.ExitStack() as held:
            for _ in range(64):
                held.enter_context(contextlib.closing(server.send("api/outline"))).getresponse().read()
            assert raw_status(server, request) == 0
        wait_until(lambda: raw_status(server, request) == 200)


@pytest.mark.parametrize("route, body, parameters, status", [
    ("tiles", "1 x uri", {}, 400), ("tiles", "1 2", {}, 400), ("details", None, {"table": "x", "id": 0}, 400),
    ("details", None, {"table": "slice"}, 400), ("details", None, {"table": "slice", "id": -2**63}, 404),
    ("details", None, {"table": "gpu_job", "id": 2**32}, 404), ("search", None, {"text": "a", "ts": "nan"}, 400),
    ("report", None, {"start": "1e300"}, 400), ("report", None, {"start": 5, "end": 4}, 400), ("cancel", "", {}, 400)])
def test_a_malformed_request_gets_a_message(server, route, body, parameters, status):
    refused = refusal(server.api, route, body, **parameters)
    assert refused.status == status and refused.message


def test_tiles_far_out_of_range_are_null(server):
    uri = server.tracks()[0]["uri"]
    assert server.tiles([(-1, 0, uri), (2**32, 0, uri), (40, 2**62, uri), (0, -2**63, uri)]) == [None] * 4


def test_the_report_is_that_of_the_command(server, trace):
    assert server.api("report") == report(trace)
    assert server.api("report", start=20 * MS + 0.25, end="4e7") == report(trace, "--from", "20ms", "--to", "40ms")


# SQL


def test_rows_keep_their_types(server):
    result = server.query(
        "SELECT 9007199254740993 AS i, 0.5 AS r, NULL AS n, '\"é' || x'ff' AS t, x'01ab' AS b, 9e999 AS e")
    assert result["columns"] == ["i", "r", "n", "t", "b", "e"]
    assert [[*row[:4], row[4].lower(), row[5]] for row in result["rows"]] == [
        ["9007199254740993", 0.5, None, '"é\ufffd', "01ab", float("inf")]]
    assert result["numeric"] == [True, True, True, False, False, True] and not result["truncated"]


def test_what_a_query_creates_stays(server):
    assert server.query("CREATE VIEW frames AS SELECT * FROM slice WHERE name = 'frame'")["columns"] == []
    server.query("INCLUDE PERFETTO MODULE *; CREATE PERFETTO TABLE kept AS SELECT dur FROM frames")
    assert "no such table: absent" in refusal(server.query, "SELECT * FROM absent").message
    assert server.query("SELECT count(*), sum(dur) FROM kept")["rows"] == [["5", str(5 * 4 * MS)]]
    assert [row[1] for row in server.query("PRAGMA table_info(frames)")["rows"]].count("dur") == 1


def test_rows_are_capped_in_number_and_size(server):
    endless, exact = (server.query(f"{NUMBERS} SELECT i FROM n {limit}") for limit in ("", "LIMIT 10000"))
    assert endless["rows"] == exact["rows"] == [[str(i)] for i in range(1, 10001)]
    assert endless["truncated"] and not exact["truncated"]
    wide = server.query(f"{NUMBERS} SELECT printf('%*s', {2**22}, '') FROM n")
    assert len(wide["rows"]) == 4 and wide["truncated"]


def test_a_query_becomes_a_track_of_spans_or_values(server):
    spans = server.api("track", f"SELECT {ORIGIN + 100} AS ts, 20 AS DUR, 'mine' AS name", name="<a&b>")
    tile = server.tile(0, 0, spans["uri"])
    assert (spans["name"], tile["ts"], tile["dur"], tile["texts"][tile["name"][0]]) == ("<a&b>", [100], [20], "mine")
    values = server.api("track", f"SELECT {ORIGIN + 100} AS ts, 2.5 AS value UNION ALL SELECT NULL, 1")
    assert values["kind"] == "counter" and server.tile(0, 0, values["uri"])["bounds"][1] == 2.5


@pytest.mark.parametrize("sql, cause", [("SELECT 1 AS dur", "needs a column ts"), ("", "needs a column ts"),
                                        ("SELECT 'x' AS ts", "must be a number"), ("SELECT NULL AS ts", "no row")])
def test_a_query_that_makes_no_track_says_why(server, sql, cause):
    assert cause in refusal(server.api, "track", sql).message


@pytest.mark.parametrize("sql", [
    "ATTACH '{}/new' AS other", "ATTACH 'file:{}/new?mode=rwc' AS other", "ATTACH '{}/' || 'new' AS other",
    "VACUUM INTO '{}/new'", "SELECT 1; VACUUM main INTO '{}/new'; SELECT 2", "PRAGMA temp_store_directory = '{}'",
    "PRAGMA temp_store = FILE", "PRAGMA writable_schema = ON", "PRAGMA hard_heap_limit = 1",
    "SELECT * FROM pragma_database_list", "SELECT load_extension('{}/new')", "SELECT fts3_tokenizer('simple')",
    "CREATE PERFETTO TABLE loaded AS SELECT LOAD_EXTENSION('{}/new') AS x",
    "CREATE PERFETTO MACRO attaching() RETURNS Expr AS ATTACH '{}/new' AS other; attaching!()"])
def test_sql_cannot_use_files_extensions_or_settings(server, tmp_path, sql):
    assert "cannot use files" in refusal(server.query, sql.format(tmp_path)).message
    assert list(tmp_path.iterdir()) == []


def test_sql_reads_no_module_from_the_working_folder(trace, tmp_path):
    (tmp_path / "mine.sql").write_text("CREATE VIEW leaked AS SELECT 1;")
    with view(trace, cwd=tmp_path) as server:
        assert "no such module" in refusal(server.query, "INCLUDE PERFETTO MODULE mine").message
        assert "no such module" in refusal(server.query, "CREATE VIRTUAL TABLE words USING fts3(a)").message


@pytest.mark.parametrize("sql", [
    f"{NUMBERS} SELECT i, zeroblob(1000) || i FROM n ORDER BY -i",
    f"CREATE TEMP TABLE large AS {NUMBERS} SELECT printf('%1000d', i) AS text FROM n",
    f"CREATE PERFETTO TABLE large AS {NUMBERS} SELECT printf('%1000d', i) AS text FROM n"])
def test_a_query_that_eats_memory_is_stopped(trace, sql):
    with view(trace, "--query-memory", 40) as server:
        assert "more than 40 MB of memory" in refusal(server.query, sql).message
        assert "too big" in refusal(server.query, "SELECT zeroblob(500000000)").message
        assert server.query("SELECT 1")["rows"] == [["1"]]


def test_slow_queries_leave_tiles_alone_and_are_cancelled_by_ticket(server):
    queries = fill_queue(server)
    jobs = next(track for track in server.tracks() if track["kind"] == "jobs" and "gfx" in track["name"])
    assert len(server.tile(18, 0, jobs["uri"])["id"]) == 10
    assert server.api("cancel", "", ticket="other") is False
    for ticket, connection in reversed(queries.items()):
        assert server.api("cancel", "", ticket=ticket) is True
        assert receive(connection).text == "cancelled"
    assert server.query("SELECT 1")["rows"] == [["1"]]


def test_a_query_stops_when_its_client_leaves(server):
    for connection in fill_queue(server).values():
        connection.close()
    answers_again(server)
