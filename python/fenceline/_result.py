"""A query's rows, as Python's tuples, a DataFrame or an Arrow stream."""

import functools
import importlib
import itertools
import warnings
from typing import Any, Iterator, overload

from ._arrow import INDEXED, INTEGER, NULL, UNION, Column, open_stream, read_batches
from ._capsule import capsule_of
from ._library import Handle, address, lib, texts

Value = int | float | str | bytes | None

_ROWS_AT_ONCE = 4096


class Row(tuple[Any, ...]):
    """A tuple whose values are also found by their column's name, as row.ts or row["count(*)"]."""

    __slots__ = ()
    _fields: tuple[str, ...] = ()
    _indexes: dict[str, int] = {}

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no column {name!r}, only {', '.join(self._fields)}")

    def __getitem__(self, key: Any) -> Any:
        return tuple.__getitem__(self, self._indexes[key] if isinstance(key, str) else key)

    def _asdict(self) -> dict[str, Any]:
        return {name: self[index] for name, index in self._indexes.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return _make_row, (self._fields, tuple(self))

    def __repr__(self) -> str:
        return f"Row({', '.join(f'{name}={value!r}' for name, value in zip(self._fields, self))})"


@functools.lru_cache(maxsize=256)
def _row_class(names: tuple[str, ...]) -> type[Row]:
    """Of two columns with one name, the first has it. A column named count or index hides the tuple's method."""
    indexes: dict[str, int] = {}
    for index, name in enumerate(names):
        indexes.setdefault(name, index)
    getters: dict[str, Any] = {name: property(functools.partial(_value_at, index)) for name, index in indexes.items()
                               if not name.startswith("__") and name not in vars(Row)}
    return type("Row", (Row,), {**getters, "__slots__": (), "_fields": names, "_indexes": indexes})


def _value_at(index: int, row: Row) -> Any:
    return tuple.__getitem__(row, index)


def _make_row(names: tuple[str, ...], values: tuple[Value, ...]) -> Row:
    return _row_class(names)(values)


def _values(column: Column, dictionaries: dict[Any, Any]) -> list[Any]:
    """`dictionaries` keeps what has been decoded, under each column's schema."""
    count = len(column)
    if column.format == NULL or column.array.null_count == count:
        return [None] * count
    if column.format == UNION:
        children = [_values(child, dictionaries) for child in column.children()]
        return [children[child][row] for row, child in enumerate(column.buffer(0, count))]
    values: list[Any]
    if column.format == INDEXED:
        if column.schema not in dictionaries:
            dictionaries[column.schema] = column.dictionary()
        values = list(map(dictionaries[column.schema].__getitem__, column.buffer(1, count * 4).cast("i")))
    else:
        values = column.buffer(1, count * 8).cast("q" if column.format == INTEGER else "d").tolist()
    if (bits := column.validity()) is None:
        return values
    flags = f"{int.from_bytes(bits, 'little'):0{count}b}"
    return [value if flag == "1" else None for value, flag in zip(values, reversed(flags))]


class Result:
    """All of a query's rows, held by the library in columns. It can be read many times, and outlives its trace."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._rows: list[Row] | None = None
        self.columns: list[str] = texts(lib.fenceline_columns_name, handle.pointer)
        for index, name in enumerate(self.columns):
            if lib.fenceline_columns_has_replacements(handle.pointer, index):
                warnings.warn(f"the column {name!r} has text that is not UTF-8, shown as U+FFFD; "
                              "CAST(... AS BLOB) gives its bytes", UnicodeWarning)

    def __len__(self) -> int:
        return int(lib.fenceline_columns_row_count(self._handle.pointer))

    def __iter__(self) -> Iterator[Row]:
        row_class = _row_class(tuple(self.columns))
        dictionaries: dict[Any, Any] = {}
        for batch in read_batches(self._handle, batch_rows=_ROWS_AT_ONCE, keep_integers=True):
            yield from map(row_class, zip(*(_values(column, dictionaries) for column in batch)))

    @overload
    def __getitem__(self, index: int) -> Row: ...

    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...

    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        """The first use makes every row."""
        if self._rows is None:
            self._rows = list(self)
        return self._rows[index]

    def to_pandas(self, *, categories: bool = False) -> Any:
        """A pandas.DataFrame. Integers beside NULLs are Int64. Text is objects, or with `categories`, categorical."""
        from ._pandas import to_frame
        return to_frame(self._handle, self.columns, len(self), categories)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Arrow's PyCapsule interface, which lets a producer keep its own schema."""
        return capsule_of(open_stream(self._handle))

    def to_arrow(self, *, dictionaries: bool = False) -> Any:
        """A pyarrow.Table."""
        pyarrow = importlib.import_module("pyarrow")
        stream = open_stream(self._handle, dictionaries=dictionaries)
        return pyarrow.RecordBatchReader._import_from_c(address(stream.pointer)).read_all()

    def __repr__(self) -> str:
        shown = [f"\n  {row!r}" for row in itertools.islice(self, 10)]
        more = "\n  ..." if len(self) > len(shown) else ""
        return f"<Result of {len(self)} row{'s' * (len(self) != 1)}: {', '.join(self.columns)}>{''.join(shown)}{more}"
