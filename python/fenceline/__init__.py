"""Reads GPU and kernel traces, and answers what the GPU did, for whom, and why it waited."""

from ._library import Error, version
from ._result import Result, Row, Value
from ._session import Parameters, Session
from ._trace import Source, Trace
from .fleet import Batch, BatchWarning, batch

__all__ = ["Batch", "BatchWarning", "Error", "Parameters", "Result", "Row", "Session", "Source", "Trace", "Value",
           "batch"]
__version__ = version()
