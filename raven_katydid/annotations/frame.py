"""The annotation frame: one row a selection.

Times are seconds within `file`, channels count from 1, and a number that is not known is NaN. A table's
other columns follow as text, missing in the rows of tables that lack them.

Readers and writers pass plain NumPy columns between them, because building a DataFrame for each of ten
thousand small tables would take longer than reading them. pandas is imported only when it is needed, which for
`detect` is never.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from raven_katydid.spans import Spans

if TYPE_CHECKING:
    import pandas as pd

Columns = dict[str, NDArray[Any]]

CORE = ("file", "channel", "begin_s", "end_s", "low_hz", "high_hz", "label", "score")
ORIGIN = ("table", "line", "file_start_s")
"""Where a row was read, and where its file begins on that table's clock. Never written out as columns."""

_BLANKS: dict[str, Any] = dict.fromkeys(CORE + ORIGIN, np.nan)
_BLANKS |= {"file": "", "label": "", "table": "", "channel": 1, "line": 0}


@dataclass(frozen=True)
class Coverage:
    """What a table says of a recording as a whole."""

    checked: Spans | None = None
    """The time that a person went through, unless that was all of it."""
    time_expansion: int | None = None

    @property
    def is_unchecked(self) -> bool:
        return self.checked is not None and not len(self.checked)

    def joined(self, other: "Coverage") -> "Coverage":
        checked = None
        if self.checked is not None and other.checked is not None:
            both = self.checked, other.checked
            checked = Spans(np.concatenate([one.begin_s for one in both]), np.concatenate([one.end_s for one in both]))
        return Coverage(checked, self.time_expansion or other.time_expansion)


UNCHECKED = Coverage(Spans.of([]))


@dataclass(frozen=True)
class Table:
    """One annotation file, as read."""

    path: Path
    columns: Columns
    label_column: str | None = None
    needs_audio: bool = False
    """Its times run across several files, and it does not say where each begins."""
    is_our_detections: bool = False
    coverage: Mapping[str, Coverage] = field(default_factory=dict)
    """By `file`. It may have recordings without rows, and lack those with some."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Of each role whose column was named by the user or found by its words."""

    def __len__(self) -> int:
        return len(self.columns["begin_s"])


def complete(columns: Mapping[str, Any]) -> Columns:
    """The given columns in the frame's order, with blanks for those left out and single values repeated."""
    count = len(columns["begin_s"])
    result = {}
    for name, values in {**_BLANKS, **columns}.items():
        blank = _BLANKS.get(name, "")
        kind = object if isinstance(blank, str) else type(blank)
        if np.isscalar(values):
            result[name] = np.empty(count, kind)
            result[name][:] = values
        else:
            result[name] = np.asarray(values, kind)
    return result


def extras(columns: Iterable[str]) -> list[str]:
    return [name for name in columns if name not in _BLANKS]


def is_filled(columns: Columns, name: str) -> NDArray[np.bool_]:
    """Which rows have text in a column that the selections may lack."""
    return columns[name].astype(bool) if name in columns else np.zeros(len(columns["begin_s"]), bool)


def free_name(name: str, taken: Collection[str]) -> str:
    """`name`, or "name (2)" and so on if it is taken."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name} ({number})"
    return candidate


def box_of(columns: Columns, row: int) -> tuple[float, float, float, float]:
    begin_s, end_s, low_hz, high_hz = (float(columns[edge][row]) for edge in ("begin_s", "end_s", "low_hz", "high_hz"))
    return begin_s, end_s, low_hz, high_hz


def take(columns: Columns, rows: Any) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def slowed(columns: Columns, factor: float | NDArray[np.float64]) -> Columns:
    """The selections as they lie in audio that is played `factor` times slower."""
    times = {edge: columns[edge] * factor for edge in ("begin_s", "end_s")}
    return columns | times | {edge: columns[edge] / factor for edge in ("low_hz", "high_hz")}


def concatenate(parts: Sequence[Columns]) -> Columns:
    """All rows under the union of the columns."""
    if len(parts) <= 1:
        return parts[0] if parts else complete({"begin_s": []})
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: np.concatenate(
            [part[name] if name in part else np.full(len(next(iter(part.values()))), None) for part in parts]
        )
        for name in names
    }


def rows_by_value(values: NDArray[Any]) -> dict[Any, NDArray[np.intp]]:
    """The rows that hold each distinct value, in order of first appearance."""
    import pandas as pd

    codes, distinct = pd.factorize(values)
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return dict(zip(distinct, groups, strict=False))


def to_frame(columns: Columns) -> "pd.DataFrame":
    import pandas as pd

    series = {
        name: pd.Series(values, dtype="str" if values.dtype == object else None, copy=False)
        for name, values in columns.items()
    }
    return pd.DataFrame(series, copy=False)


def from_frame(frame: "pd.DataFrame") -> Columns:
    columns = {}
    for name, series in frame.items():
        blank = _BLANKS.get(str(name), "")
        columns[str(name)] = (series.astype("str") if isinstance(blank, str) else series).fillna(blank).to_numpy()
    return complete(columns)
