"""A result as a DataFrame, from its Arrow buffers. Only a column of mixed types makes an object for each cell."""

from typing import Any

import numpy
import pandas  # type: ignore[import]

from ._arrow import INDEXED, INTEGER, NULL, REAL, Column, read_batches
from ._library import Handle


def _missing(column: Column) -> Any:
    bits = column.validity()
    if bits is None:
        return None
    return numpy.unpackbits(~numpy.frombuffer(bits, numpy.uint8), count=len(column), bitorder="little").view(bool)


def _values(column: Column, index: int, dtype: str, if_missing: float | None = None) -> Any:
    """A copy, since a frame can be written to and a result cannot."""
    values = numpy.frombuffer(column.buffer(index, len(column) * numpy.dtype(dtype).itemsize), dtype).copy()
    if if_missing is not None and (missing := _missing(column)) is not None:
        numpy.putmask(values, missing, if_missing)
    return values


def _objects(column: Column) -> Any:
    if column.format == NULL:
        return numpy.full(len(column), None, object)
    if column.format == INDEXED:
        return numpy.array([*column.dictionary(), None], object)[_values(column, 1, "int32", -1)]
    if column.format in (INTEGER, REAL):
        objects = _values(column, 1, "int64" if column.format == INTEGER else "float64").astype(object)
        if (missing := _missing(column)) is not None:
            objects[missing] = None
        return objects
    return numpy.choose(_values(column, 0, "int8"), [_objects(child) for child in column.children()])


def _array(column: Column, categories: bool) -> Any:
    if column.format == INTEGER:
        values, missing = _values(column, 1, "int64"), _missing(column)
        return values if missing is None else pandas.arrays.IntegerArray(values, missing)
    if column.format == REAL:
        return _values(column, 1, "float64", numpy.nan)
    if column.format == INDEXED and categories:
        names = pandas.Index(column.dictionary(), dtype=object)
        return pandas.Categorical.from_codes(_values(column, 1, "int32", -1), names).reorder_categories(sorted(names))
    # Naming the type spares pandas a search of the objects for dates.
    return pandas.Series(_objects(column), dtype=object, copy=False)


def to_frame(columns: Handle, names: list[str], row_count: int, categories: bool) -> Any:
    if row_count == 0:
        return pandas.DataFrame(columns=names)
    (batch,) = read_batches(columns, batch_rows=row_count)
    frame = pandas.DataFrame({i: _array(column, categories) for i, column in enumerate(batch)}, copy=False)
    frame.columns = names  # which need not differ
    return frame
