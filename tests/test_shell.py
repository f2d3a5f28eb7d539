"""The SQL shell, on a pipe and on a terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

import pytest
from harness import BINARY, run
from writers import ftrace

PROMPT, MORE = "fenceline> ", "...> "


@pytest.fixture
def trace(save):
    return save(ftrace.trace(ftrace.line(1, "cpu_idle", "state=1 cpu_id=0")))


def piped(trace, text, **checks):
    return run("query", trace, "--format", "csv", stdin=text.encode(), **checks)


def test_a_pipe_runs_every_statement_without_prompts(trace):
    text = "\ufeff-- title\r\nSELECT 1 a; SELECT\r\n'x;\n.y' b;\n/* one;\n two */\n.mode json\r\nSELECT 3 c"
    assert piped(trace, text).stdout == 'a\r\n1\r\nb\r\n"x;\n.y"\r\n[{"c":3}]\n'


@pytest.mark.parametrize("bad, cause", [
    ("SELECT nope;", "no such column: nope"), (".nope", "no command .nope"), (".schema nope", "no such table: nope"),
    (".mode xml", "table, csv or json"), (".timer maybe", "on or off"), (".read /nonexistent", "No such file")])
def test_a_pipe_stops_at_the_first_failure(trace, bad, cause):
    done = piped(trace, f"SELECT 1 a;\n{bad}\nSELECT 2 b;\n", status=1)
    assert done.stdout == "a\r\n1\r\n" and cause in done.stderr


def test_tables_lists_public_and_own_tables(trace):
    lines = piped(trace, "CREATE TABLE my_track(a);\n.tables track\n").stdout.splitlines()
    names = [line.split()[0] for line in lines]
    assert {"track", "gpu_track", "my_track"} <= set(names) and "_track" not in names and "slice" not in names


def test_schema_shows_columns_in_order_and_own_definitions(trace):
    lines = piped(trace, ".schema VBLANK;\n").stdout.splitlines()
    names = "ts", "ugpu", "crtc", "seq", "crtc_machine_id"
    assert [line.split()[:2] for line in lines[1:]] == [[name, "INTEGER"] for name in names]
    assert piped(trace, "CREATE VIEW v AS SELECT 1;\n.schema v\n").stdout == "CREATE VIEW v AS SELECT 1;\n"


def test_timer_read_and_quit(trace, save):
    done = piped(trace, f".timer on\n.read {save('SELECT 1 a')}\n.timer off\nSELECT 2 b;\n.quit\nSELECT 3 c;")
    assert done.stdout == "a\r\n1\r\nb\r\n2\r\n" and done.stderr.count("Time: ") == 1


def test_a_file_that_reads_itself_is_refused(trace, tmp_path):
    (tmp_path / "loop").write_text(f".read {tmp_path}/loop\n")
    assert "nested" in piped(trace, f".read {tmp_path}/loop\n", status=1).stderr


class Terminal:
    def __init__(self, trace, home):
        self.fd, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 200, 0, 0))
        self.process = subprocess.Popen(
            [BINARY, "query", trace], stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            env={**os.environ, "TERM": "xterm", "HOME": str(home), "XDG_STATE_HOME": str(home / "state")})
        os.close(theirs)
        self.unread = b""
        self.type("", PROMPT)

    def type(self, keys, *awaited):
        """Returns what is shown up to the last awaited text. After a prompt, waits until the line can be edited."""
        os.write(self.fd, keys.encode())
        shown = b""
        for text in map(str.encode, awaited):
            while text not in self.unread:
                assert select.select([self.fd], [], [], 60)[0], self.unread
                self.unread += os.read(self.fd, 65536)
            before, _, self.unread = self.unread.partition(text)
            shown += before + text
        while awaited[-1] in (PROMPT, MORE) and termios.tcgetattr(self.fd)[3] & termios.ICANON:
            assert self.process.poll() is None
            os.sched_yield()
        return shown.decode()

    def leave(self):
        os.write(self.fd, b"\x04")
        assert self.process.wait(60) == 0


@pytest.fixture
def open_terminal(trace, tmp_path):
    opened = []

    def start():
        opened.append(Terminal(trace, tmp_path))
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.fd)


def test_a_statement_spans_lines_and_the_next_shell_recalls_it_whole(open_terminal, tmp_path):
    first = open_terminal()
    first.type("SELECT length('é') + 20\n", MORE)
    assert "42" in first.type("+ 21 AS n;\n", "(1 row)", PROMPT)
    first.leave()
    assert (tmp_path / "state/fenceline/history").exists()
    second = open_terminal()
    assert "42" in second.type("\x1b[A\n", "(1 row)", PROMPT)
    second.leave()


def test_tab_completes_tables_columns_and_commands(open_terminal):
    terminal = open_terminal()
    assert "cpu_idle" in terminal.type("SELECT name, common_f\t FROM ftr\t;\n", "(1 row)", PROMPT)
    terminal.type("CREATE TABLE mine AS SELECT 6 * 7 AS zebra;\n", PROMPT)
    assert "42" in terminal.type("SELECT zeb\t FROM min\t;\n", "(1 row)", PROMPT)
    terminal.type(".sch\t vbl\t\n", "crtc", PROMPT)
    terminal.type("SELECT * FROM gpu_j\t\t", "gpu_job_dep", "gpu_job_run", PROMPT)


def test_ctrl_c_stops_only_the_query(open_terminal):
    terminal = open_terminal()
    terminal.type("CREATE TABLE kept AS SELECT 6 * 7;\n", PROMPT)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i < 1200;"
    terminal.type(endless + " DROP TABLE kept;\n", "1199")
    terminal.type("\x03", "interrupted", PROMPT)
    assert "42" in terminal.type("SELECT * FROM kept;\n", "(1 row)", PROMPT)
    terminal.leave()


def test_ctrl_c_stops_a_span_join(open_terminal):
    terminal = open_terminal()
    terminal.type("CREATE VIEW pile AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 300000) "
                  "SELECT 0 ts, 0 dur FROM n;\n", PROMPT)
    terminal.type("CREATE VIRTUAL TABLE j USING SPAN_JOIN(pile, pile);\n", PROMPT)
    terminal.type("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1200) "
                  "SELECT i FROM n UNION ALL SELECT count(*) FROM j;\n", "1199")
    terminal.type("\x03", "interrupted", PROMPT)
    assert "42" in terminal.type("SELECT 42 + ts FROM j LIMIT 1;\n", "(1 row)", PROMPT).split("LIMIT")[-1]
    terminal.leave()


def test_ctrl_c_drops_an_unfinished_statement_and_errors_do_not_end_the_shell(open_terminal):
    terminal = open_terminal()
    terminal.type("SELECT 'never closed\n", MORE)
    terminal.type("junk", "junk")
    terminal.type("\x03", PROMPT)
    terminal.type("SELECT nope;\n", "no such column: nope", PROMPT)
    assert "42" in terminal.type("SELECT 6 * 7;\n", "(1 row)", PROMPT)
    terminal.leave()
