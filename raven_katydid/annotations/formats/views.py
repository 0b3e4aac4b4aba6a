"""Raven writes a row for each view of a selection. This makes them one again."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, extras, take

SPECTROGRAM, OTHER, SPECTRUM = range(3)


def view_ranks(views: NDArray[np.object_]) -> NDArray[np.int64]:
    """How far each row's view can be trusted for the box, the best being lowest."""

    def rank(view: str) -> int:
        if "spectrum" in view or "slice" in view:
            return SPECTRUM
        return SPECTROGRAM if "spectrogram" in view else OTHER

    codes, distinct = pd.factorize(views)
    return np.array([rank(view.lower()) for view in distinct], np.int64)[codes]


def merge_views(
    columns: Columns,
    numbers: NDArray[np.float64],
    views: NDArray[np.object_],
    ranks: NDArray[np.int64],
    orphan_error: Callable[[int], Exception],
) -> Columns:
    """One row for each selection, taking every value from the best view that has it."""
    is_spectrum = ranks == SPECTRUM
    if (views == views[:1]).all() and not is_spectrum.any():
        return columns
    view_codes = pd.factorize(views)[0]

    # A merge of tables reuses numbers, so a selection is its number together with its place.
    selection = _codes([numbers, *(columns[name] for name in ("file", "channel", "begin_s", "end_s"))])
    in_view = _codes([selection, view_codes])
    if in_view.max() + 1 < len(in_view):  # a box drawn twice stays two
        selection = _codes([selection, pd.Series(in_view).groupby(in_view).cumcount().to_numpy()])
    if is_spectrum.any():
        by_number = pd.Series(np.where(is_spectrum, np.nan, selection)).groupby(numbers, dropna=False)
        owners = by_number.ffill().fillna(by_number.bfill()).to_numpy()
        if np.isnan(owners).any():
            raise orphan_error(int(np.isnan(owners).argmax()))
        selection = _codes([owners])

    best_first = np.argsort(selection * 3 + ranks, kind="stable")
    merged = take(columns, best_first[np.flatnonzero(np.diff(selection[best_first], prepend=-1))])
    for name in ["label", "score", "low_hz", "high_hz", *extras(columns)]:
        values = columns[name]
        has_value = values != "" if values.dtype == object else ~np.isnan(values)
        if name.endswith("_hz"):
            has_value &= ~is_spectrum
        rows = best_first[has_value[best_first]]
        rows = rows[np.flatnonzero(np.diff(selection[rows], prepend=-1))]
        merged[name][selection[rows]] = values[rows]
    return merged


def _codes(keys: Sequence[NDArray[Any]]) -> NDArray[np.int64]:
    """A number for each distinct combination of the keys, counting up in order of first appearance."""
    combined = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        codes, distinct = pd.factorize(key)
        combined = pd.factorize(combined * (len(distinct) + 1) + codes + 1)[0]
    return combined
