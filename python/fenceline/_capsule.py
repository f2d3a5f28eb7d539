"""Hands an Arrow stream to another library, in a PyCapsule."""

import ctypes
from typing import Any

from ._library import Handle, address, ffi


def _python_function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


def _forever(value: Any) -> Any:
    """A capsule may outlive this module, as Python exits."""
    _python_function("Py_IncRef", None, ctypes.py_object)(value)
    return value


_CAPSULE_NAME = _forever(b"arrow_array_stream")
_new_capsule = _python_function("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
_in_capsules: dict[int, Handle] = {}


def _drop_capsule(capsule: Any, streams: dict[int, Handle] = _in_capsules, cast: Any = ffi.cast) -> None:
    del streams[int(cast("uintptr_t", capsule))]


_CAPSULE_DESTRUCTOR = _forever(ffi.callback("void(void *)", _drop_capsule))


def capsule_of(stream: Handle) -> object:
    capsule = _new_capsule(address(stream.pointer), _CAPSULE_NAME, address(_CAPSULE_DESTRUCTOR))
    _in_capsules[id(capsule)] = stream
    return capsule
