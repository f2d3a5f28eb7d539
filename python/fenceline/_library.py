"""libfenceline, declared by its own header, and what every call to it shares."""

import _thread
import os
import re
import threading
import weakref
from pathlib import Path
from typing import Any, Callable, TypeVar

import cffi

T = TypeVar("T")
PACKAGE = Path(__file__).parent


class Error(Exception):
    """A trace, query or request that Fenceline refuses. The message names the cause."""

    __module__ = "fenceline"


def _declarations() -> str:
    """cffi has no preprocessor."""
    header = (PACKAGE / "fenceline.h").read_text(encoding="utf-8")
    return re.sub(r"(?m)^#.*", "", re.sub(r"(?s)#ifdef __cplusplus.*?#endif", "", header))


ffi: Any = cffi.FFI()
ffi.cdef(_declarations() + "FILE *open_memstream(char **, size_t *); int fclose(FILE *); void free(void *);")
libc = ffi.dlopen(None)
try:
    lib = ffi.dlopen(os.environ.get("FENCELINE_LIBRARY") or str(PACKAGE / "libfenceline.so"))
except OSError as cause:
    raise ImportError(f"{cause}. Install the package with pip, or set FENCELINE_LIBRARY.") from None


def version() -> str:
    return text(lib.fenceline_version())


def address(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def text(pointer: Any) -> str:
    return str(ffi.string(pointer), "utf-8", "replace")


def texts(function: Callable[[Any, int], Any], owner: Any) -> list[str]:
    """From a function that gives NULL past the last index."""
    found: list[str] = []
    while pointer := function(owner, len(found)):
        found.append(text(pointer))
    return found


def c_string(value: str | bytes) -> Any:
    encoded = value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value
    if not isinstance(encoded, bytes):
        raise TypeError(f"expected text, not {type(value).__name__}")
    if b"\0" in encoded:
        raise Error("a name or a query cannot hold a NUL character")
    return ffi.new("char[]", encoded)


class Structs:
    """An array of structs that start with their size. It keeps alive what their fields point to."""

    def __init__(self, name: str, *all_fields: dict[str, Any]) -> None:
        self.pointer = ffi.new(f"struct {name}[]", len(all_fields))
        self._kept = []
        for struct, fields in zip(self.pointer, all_fields):
            struct.size = ffi.sizeof(struct)
            for field, value in fields.items():
                if value is not None:
                    self._kept.append(c_string(value) if isinstance(value, (str, bytes)) else value)
                    try:
                        setattr(struct, field, self._kept[-1])
                    except OverflowError:
                        raise Error(f"{field}: {value} is out of range") from None


class Handle:
    """
    Frees a C object once nothing refers to it, and before its parent. To close one is to drop it, so a call that holds
    it on another thread finishes safely.
    """

    def __init__(self, pointer: Any, free: Callable[[Any], None], parent: object = None) -> None:
        self.pointer = pointer
        weakref.finalize(self, lambda _parent: free(pointer), parent).atexit = False


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """For a function that takes an error last, and fails with NULL or false."""
    error = ffi.new("struct fenceline_error *")
    if result := function(*arguments, error):
        return result
    raise Error(text(error.message))


def written(write: Callable[[Any], object]) -> str:
    """What `write` puts in a FILE."""
    data, size = ffi.new("char **"), ffi.new("size_t *")
    out = libc.open_memstream(data, size)
    if not out:
        raise MemoryError
    try:
        try:
            write(out)
        finally:
            failed = libc.fclose(out)
        if failed:
            raise MemoryError
        return str(ffi.buffer(data[0], size[0]), "utf-8", "replace")
    finally:
        libc.free(data[0])


def interruptible(work: Callable[[], T], cancel: Callable[[], None]) -> T:
    """Python handles signals only on the main thread, and not within C. So the main thread just waits for the work."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    results: list[T] = []
    failures: list[BaseException] = []
    done = threading.Event()

    def run(token: set[None]) -> None:
        try:
            results.append(work())
        except BaseException as failure:
            failures.append(failure)
        done.set()

    # Thread.start() waits for ever if the thread dies for lack of memory before it begins. Its token goes with it.
    token: set[None] = set()
    is_alive = weakref.ref(token)
    try:
        try:
            _thread.start_new_thread(run, (token,))
        except RuntimeError:
            run(token)
        del token
        # The signal may go to any thread, which would not end a wait without a limit.
        while not done.wait(0.1) and is_alive() is not None:
            pass
    except BaseException:
        # A query forgets an interrupt that came before it began. What is stuck, as on a pipe, is left behind.
        for _ in range(100):
            cancel()
            if done.wait(0.01):
                break
        raise
    if failures:
        raise failures.pop()
    if not results:
        raise MemoryError
    return results.pop()
