"""Starts `fenceline view` for a test, and asks it what the page would."""

import contextlib
import http.client
import json
import signal
import subprocess
from urllib.parse import urlencode, urlsplit

from harness import BINARY

PATIENCE_SECONDS = 120


class Refused(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status, self.message = status, message


class View:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()
        assert self.address.startswith("http://127.0.0.1:"), "fenceline view printed no address"
        parts = urlsplit(self.address)
        self.port, self.root = parts.port, parts.path

    def send(self, path, body=None, headers=None, method=None):
        """Returns the connection without waiting for the reply. A path without a leading slash follows the token."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        connection.request(method or ("GET" if body is None else "POST"),
                           path if path.startswith("/") else self.root + path,
                           body.encode() if isinstance(body, str) else body, headers or {})
        return connection

    def request(self, *arguments, **options):
        return receive(self.send(*arguments, **options))

    def api(self, route, body=None, **parameters):
        """The JSON from api/ROUTE. With a body it is a POST. Raises Refused."""
        reply = self.request(f"api/{route}?{urlencode(parameters)}", body)
        if reply.status != 200:
            raise Refused(reply.status, reply.text)
        return json.loads(reply.text)

    def outline(self):
        return self.api("outline")

    def tracks(self):
        """Every track of the outline's groups, in the page's order."""
        def within(groups):
            return [track for group in groups for track in group["tracks"] + within(group["groups"])]
        return within(self.outline()["groups"])

    def tiles(self, keys):
        """Each key is (level, index, uri)."""
        return self.api("tiles", "".join(f"{level} {index} {uri}\n" for level, index, uri in keys))

    def tile(self, level, index, uri):
        return self.tiles([(level, index, uri)])[0]

    def details(self, table, id):
        return self.api("details", table=table, id=id)

    def query(self, sql, **parameters):
        return self.api("query", sql, **parameters)


def receive(connection):
    """The reply, with its body as `text`."""
    with contextlib.closing(connection):
        reply = connection.getresponse()
        reply.text = reply.read().decode()
        return reply


@contextlib.contextmanager
def view(*arguments, binary=BINARY, browser=False, stop=signal.SIGINT, **options):
    """Serves for the length of a `with`, and checks that the server then ends with status 0."""
    words = [binary, "view", *([] if browser else ["--no-browser"]), *map(str, arguments)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield View(process)
            process.send_signal(stop)
            assert process.wait(PATIENCE_SECONDS) == 0
        finally:
            process.kill()
