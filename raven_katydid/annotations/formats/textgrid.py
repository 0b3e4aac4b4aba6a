"""Praat's TextGrids. The long form is the short one with comments, so both are read as bare values."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from raven_katydid.annotations.formats.rows import Row, check_times, finite_number, table_of
from raven_katydid.annotations.frame import Table
from raven_katydid.annotations.label_column import asked_column, choose_label_column, is_remark, names_a_class
from raven_katydid.errors import TableError

_VALUE = re.compile(r'"((?:[^"]|"")*+)"|\[[^\]\n]*\]|![^\n]*|(?<![\w.])([-+]?[\d.][\w.,+-]*)')
_TIMES_IN = {"IntervalTier": 2, "TextTier": 1}


class _Values:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self.line = path, 1
        self._values = self._all(text)

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.line}"

    def text(self) -> str:
        return self._next(1, "text in quotation marks").replace('""', '"')

    def number(self) -> float:
        return finite_number(self._next(2, "a number"), self.place)

    def is_finished(self) -> bool:
        return next(self._values, None) is None

    def _next(self, group: int, kind: str) -> str:
        found = next(self._values, None)
        if found is None or found[group] is None:
            raise TableError(f"{self.place}: {kind} should come next. Is the TextGrid damaged or cut short?")
        return found[group]

    def _all(self, text: str) -> Iterator[re.Match[str]]:
        counted = 0
        for found in (found for found in _VALUE.finditer(text) if found.lastindex):
            self.line += text.count("\n", counted, found.start())
            counted = found.start()
            yield found


def is_textgrid(text: str) -> bool:
    return bool(re.match(r'[^"]{0,30}"ooTextFile( short)?"[^"]*"TextGrid"', text))


def read_textgrid(path: Path, text: str, label_columns: Sequence[str]) -> Table:
    """An interval without text is the time between selections. Tiers take the place of label columns."""
    values = _Values(path, text)
    values.text(), values.text(), values.number(), values.number()
    tiers: dict[str, list[Row]] = {}
    for _ in range(0 if "<absent>" in text[:300] else int(values.number())):
        kind, tier = values.text(), values.text()
        if kind not in _TIMES_IN:
            raise TableError(f'{values.place}: "{kind[:60]}" is not a kind of tier.')
        values.number(), values.number()
        rows = tiers.setdefault(tier, [])
        for _ in range(int(values.number())):
            times_s = [values.number() for _ in range(_TIMES_IN[kind])]
            if label := values.text().strip():
                check_times(times_s[0], times_s[-1], values.place)
                rows.append(Row(values.line, times_s[0], times_s[-1], label, others={"Tier": tier}))
    if not values.is_finished():
        raise TableError(f"{values.place}: there are more intervals or tiers than the TextGrid says it has.")
    chosen = _labelling_tiers(path, tiers, label_columns)
    return table_of(path, [row for tier in chosen for row in tiers[tier]], ", ".join(chosen) or None)


def _labelling_tiers(path: Path, tiers: dict[str, list[Row]], asked: Sequence[str]) -> list[str]:
    """Those asked for, or else those named like a column of classes, or else all but remarks."""
    if named := [tier for tier in tiers if asked_column([tier], asked)]:
        return named
    filled = [tier for tier in tiers if tiers[tier]]
    if asked and filled:
        choose_label_column(path, dict.fromkeys(tiers, np.empty(0, object)), asked)  # refuses all but "none"
    return [*filter(names_a_class, filled)] or [tier for tier in filled if not is_remark(tier)] or filled
