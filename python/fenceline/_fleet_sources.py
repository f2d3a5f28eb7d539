"""Finds a batch's traces, and fetches one. Plain paths need no fsspec."""

import contextlib
import glob
import importlib
import io
import os
import re
import tempfile
from typing import IO, Any, Iterator, NamedTuple

from ._library import Error

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*(://|::)")


class Source(NamedTuple):
    name: str  # as the caller would write it
    location: str  # a URL, or a path that does not depend on the working folder


class Storage:
    """Keeps an archive open between its members, as its index may be long."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._archive: tuple[tuple[str, str], Any] | None = None

    def locate(self, url: str) -> tuple[Any, str]:
        """The file system, and the path in it."""
        head, _, outer = url.partition("::")
        key = (head.partition("://")[0], outer)
        if self._archive and self._archive[0] == key:
            return self._archive[1], self._archive[1]._strip_protocol(head)
        system, path = importlib.import_module("fsspec.core").url_to_fs(url, **self._options)
        if outer and key[0] in ("zip", "tar", "libarchive"):
            self._archive = key, system
        return system, path

    @contextlib.contextmanager
    def fetch(self, location: str) -> Iterator[str | IO[bytes]]:
        """Gives what Trace takes."""
        if not _URL.match(location):
            # Opening a pipe that nobody writes to would never return.
            if os.path.exists(location) and not os.path.isfile(location) and not os.path.isdir(location):
                raise Error(f"{location}: not a file or a folder")
            yield location
            return
        system, path = self.locate(location)
        if system.isfile(path) or not system.isdir(path):
            # In fsspec 2022, to close a member of a tar file closes the archive.
            with system.tar.extractfile(path) if system.protocol == "tar" else system.open(path, "rb") as remote:
                file = io.BytesIO(remote.read())
            file.name = location
            yield file
            return
        with tempfile.TemporaryDirectory(prefix="fenceline-") as folder:
            for member in system.find(path):
                inside = os.path.relpath(member, path)
                if inside.split(os.sep)[0] == os.pardir:
                    raise Error(f"{location}: {member} lies outside the folder")
                os.makedirs(os.path.dirname(copy := os.path.join(folder, inside)), exist_ok=True)
                system.get_file(member, copy)
            yield folder


def _local_sources(given: str, folder: str) -> list[Source]:
    given = os.path.expanduser(given)
    whole = os.path.join(folder, given)
    names = [given]
    if given and os.path.isdir(whole):
        names = [os.path.join(given, entry) for entry in os.listdir(whole)]
    elif glob.has_magic(given) and not os.path.lexists(whole):
        names = glob.glob(given, root_dir=folder, recursive=True)
    return [Source(name, name and os.path.join(folder, name)) for name in sorted(names)]


def _remote_sources(url: str, storage: Storage, alone: bool) -> list[Source]:
    """Of many URLs, only one that ends in a slash is listed: to ask about each would take a request apiece."""
    links = url.split("::")
    place = next((i for i, link in enumerate(links) if "://" in link), 0)
    link = links[place]
    # In a web address, a question mark begins the query.
    is_glob = glob.has_magic(link.partition("?")[0] if link.startswith(("http://", "https://")) else link)
    if not is_glob and not alone and not link.endswith("/"):
        return [Source(url, url)]
    system, path = storage.locate(url)
    if is_glob:
        found = system.glob(path)
    elif link.endswith("/") or (not system.isfile(path) and system.isdir(path)):
        found = system.ls(path, detail=False)
    else:
        return [Source(url, url)]
    # The path may have lost the URL's host.
    bare, path = link.rstrip("/"), path.rstrip("/")
    prefix = link if not path else bare.removesuffix(path) if bare.endswith(path) else link.partition("://")[0] + "://"
    urls = ["::".join([*links[:place], prefix + match, *links[place + 1:]])
            for match in sorted({match.rstrip("/") for match in found} - {path})]
    return [Source(url, url) for url in urls]


def _anchored(url: str, folder: str) -> str:
    """The last link of "zip://a::runs.zip" is a local path."""
    inner, chained, last = url.rpartition("::")
    return f"{inner}::{os.path.join(folder, os.path.expanduser(last))}" if chained and "://" not in last else url


def expand(given: list[str], folder: str, storage_options: dict[str, Any]) -> list[Source]:
    """A glob's matches and a folder's entries come sorted. A trace that is named twice counts once."""
    storage, sources = Storage(storage_options), []
    for item in given:
        found = (_remote_sources(_anchored(item, folder), storage, len(given) == 1) if _URL.match(item) else
                 _local_sources(item, folder))
        if not found:
            raise Error(f"{item}: no trace is there")
        sources += found
    if not sources:
        raise Error("no trace was named")
    return list(dict.fromkeys(sources))
