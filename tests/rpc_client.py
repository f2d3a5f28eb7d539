"""Starts `fenceline serve` for a test, and asks it what Perfetto's clients would."""

import contextlib
import http.client
import signal
import struct
import subprocess
from urllib.parse import urlsplit

from harness import BINARY

PATIENCE_SECONDS = 120


class Failed(Exception):
    pass


def take_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def fields(data, number):
    """Every value of one field of a message."""
    found, at = [], 0
    while at < len(data):
        tag, at = take_varint(data, at)
        value, at = take_varint(data, at)
        assert tag & 7 in (0, 2)
        if tag & 7 == 2:
            value, at = data[at:at + value], at + value
            assert at <= len(data)
        if tag >> 3 == number:
            found.append(value)
    return found


def integers(data):
    at = 0
    while at < len(data):
        value, at = take_varint(data, at)
        yield value - (value >> 63 << 64)


def cells(batch):
    types, numbers, reals, texts = (b"".join(fields(batch, number)) for number in (1, 2, 3, 5))
    sources = {1: iter(lambda: None, 0), 2: integers(numbers), 3: iter(struct.unpack(f"<{len(reals) // 8}d", reals)),
               4: iter(texts.decode().split("\0")), 5: iter(fields(batch, 4))}
    return [next(sources[kind]) for kind in types]


def query_args(sql):
    data, size = sql.encode(), b""
    left = len(data)
    while left >= 0x80:
        size, left = size + bytes([left & 0x7f | 0x80]), left >> 7
    return b"\x0a" + size + bytes([left]) + data


class Result:
    def __init__(self, data):
        self.columns = [name.decode() for name in fields(data, 1)]
        self.error = b"".join(fields(data, 2)).decode()
        self.batches, self.rows = fields(data, 3), []
        assert [any(fields(batch, 6)) for batch in self.batches] == [False] * (len(self.batches) - 1) + [True]
        for batch in self.batches:
            self.rows += zip(*[iter(cells(batch))] * len(self.columns), strict=True)


class Server:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()
        assert self.address.startswith("http://127.0.0.1:"), "the server printed no address"
        self.port = urlsplit(self.address).port

    def send(self, path, body=None, headers=None):
        """Returns the connection without waiting for the reply."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        return connection

    def request(self, *arguments, **options):
        """The status and the body."""
        with contextlib.closing(self.send(*arguments, **options)) as connection:
            reply = connection.getresponse()
            return reply.status, reply.read()

    def call(self, path, body=None):
        status, data = self.request(path, body)
        if status != 200:
            raise Failed(data.decode())
        return data

    def upload(self, data, piece_size=1 << 20):
        for at in range(0, len(data), piece_size):
            for error in fields(self.call("/parse", data[at:at + piece_size]), 2):
                raise Failed(error.decode())
        self.call("/notify_eof")

    def result(self, sql):
        return Result(self.call("/query", query_args(sql)))

    def query(self, sql):
        result = self.result(sql)
        if result.error:
            raise Failed(result.error)
        return result.rows


@contextlib.contextmanager
def serve(*arguments, command=(BINARY, "serve", "--port", "0"), **options):
    """Serves for the length of a `with`, and checks that the server then ends with status 0."""
    with subprocess.Popen([*command, *map(str, arguments)], stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield Server(process)
            process.send_signal(signal.SIGTERM)
            assert process.wait(PATIENCE_SECONDS) == 0
        finally:
            process.kill()
