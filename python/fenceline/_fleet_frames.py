"""One trace's rows in a form that travels, and the frame of all. A column's type is settled only in the whole."""

import array
import itertools
from typing import Any, Iterator, NamedTuple, Sequence

from ._library import Error

LABEL = "trace"


class Piece(NamedTuple):
    names: list[str]
    columns: list[Sequence[Any]]
    row_count: int


def _packed(values: Sequence[Any]) -> Sequence[Any]:
    types = set(map(type, values))
    return array.array("q", values) if types == {int} else array.array("d", values) if types == {float} else values


def piece_of_rows(names: list[str], rows: Sequence[tuple[Any, ...]]) -> Piece:
    return Piece(names, [_packed(column) for column in zip(*rows)], len(rows))


def _figures(item: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in item.items():
        if isinstance(value, dict):
            yield from _figures(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield prefix + key, value


def _items(item: dict[str, Any], path: list[str]) -> Iterator[dict[str, Any]]:
    """Each item carries the keys that tell which outer item it is from."""
    for inner in item.get(path[0]) or []:
        if len(path) == 1:
            yield dict(_figures(inner))
            continue
        if path[1] not in inner or not isinstance(inner[path[1]], list | None):
            lists = ", ".join(key for key, value in inner.items() if isinstance(value, list))
            raise Error(f"the report's {path[0]} have no list {path[1]!r}; they have {lists or 'none'}")
        owner = {f"{path[0]}.{key}": inner[key] for key in ("ugpu", "id", "pid", "cpu", "crtc", "name") if key in inner}
        yield from ({**owner, **row} for row in _items(inner, path[1:]))


def _totals(report: dict[str, Any]) -> dict[str, Any]:
    def total(items: list[dict[str, Any]], key: str) -> int | None:
        known = [item[key] for item in items if item.get(key) is not None]
        return sum(known) if known else None

    gpus, series = report["gpus"], report.get("frame_series") or []
    return {"start": report["start"], "end": report["end"], "window_ns": report["window_ns"], "gpus": len(gpus),
            "jobs": total([engine for gpu in gpus for engine in gpu["engines"]], "jobs"),
            "gpu_busy_ns": total(gpus, "busy_ns"), "cpu_busy_ns": total(report["cpus"], "busy_ns"),
            "frames": total(series, "frames"), "missed_frames": total(series, "missed"),
            "problems": len(report["problems"]), "report": report}


def piece_of_report(report: dict[str, Any], section: str | None) -> Piece:
    rows = [_totals(report)] if section is None else list(_items(report, section.split(".")))
    names = list(dict.fromkeys(itertools.chain(*rows)))
    return Piece(names, [[row.get(name) for row in rows] for name in names], len(rows))


def _joined(parts: list[Sequence[Any]]) -> Any:
    import numpy
    import pandas  # type: ignore[import]

    codes = {getattr(part, "typecode", None) for part in parts}
    if codes in ({"q"}, {"d"}):
        return numpy.concatenate([numpy.asarray(part) for part in parts])
    values = list(itertools.chain(*parts))
    types = set(map(type, values))
    known = types - {type(None)}
    integers = [value for value in values if type(value) is int]
    if known == {int} and all(-2**63 <= value < 2**63 for value in integers):
        return numpy.array(values, "int64") if known == types else pandas.array(values, "Int64")
    if known == {bool}:
        return numpy.array(values, bool) if known == types else pandas.array(values, "boolean")
    if float in known and known <= {int, float} and all(float(value) == value for value in integers):
        return numpy.array(values, "float64")
    return pandas.Series(values, dtype=object)


def _keyed(names: list[str]) -> list[tuple[str, int]]:
    """A query may give two columns one name."""
    return [(name, names[:index].count(name)) for index, name in enumerate(names)]


def frame_of(pieces: list[tuple[str, Piece]], fallback_names: list[str]) -> Any:
    """A column that a trace lacks, as a report may, is missing in its rows."""
    import numpy
    import pandas

    layouts = {names: _keyed(list(names)) for names in dict.fromkeys(tuple(piece.names) for _, piece in pieces)}
    keys = list(dict.fromkeys(itertools.chain(*layouts.values()))) or _keyed(fallback_names)
    filled = [(dict(zip(layouts[tuple(piece.names)], piece.columns)), piece.row_count)
              for _, piece in pieces if piece.row_count]
    labels = numpy.repeat(numpy.array([name for name, _ in pieces], object),
                          numpy.array([piece.row_count for _, piece in pieces], int))
    arrays = [_joined([columns.get(key) or [None] * count for columns, count in filled]) for key in keys]
    frame = pandas.DataFrame(dict(enumerate([pandas.Series(labels, dtype=object), *arrays])), copy=False)
    frame.columns = [LABEL, *(name for name, _ in keys)]
    return frame


def text_frame(names: list[str], rows: Sequence[tuple[str, ...]]) -> Any:
    import pandas

    return pandas.DataFrame(rows, columns=names, dtype=object)
