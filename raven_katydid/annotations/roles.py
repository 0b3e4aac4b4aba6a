"""What each column of a table is for: as the user says, as its program writes, or by its header and values."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from raven_katydid.annotations.cells import Cells, parse_number
from raven_katydid.annotations.header_words import UNITS, claim_of, unit_of, words_of
from raven_katydid.annotations.headers import SOURCE_HEADER, find_fields, gives_times, header_key, is_fixed_layout
from raven_katydid.annotations.label_column import NO_LABELS, quoted
from raven_katydid.annotations.pairing import are_recordings, path_parts, without_audio_suffix
from raven_katydid.errors import NotATableError, TableError, UsageError

ROLES = ("recording", "begin", "end", "duration", "low", "high", "label", "score", "channel")
_FIELD_OF = {role: role for role in ROLES if role != "label"} | {"recording": "name", "duration": "delta"}
_ROLE_OF = {field: role for role, field in _FIELD_OF.items()}
_TIMES, _BAND = ("begin", "end", "delta", "offset"), ("low", "high")
_OTHER_RECORDINGS = {"endfile", "endpath", "template", header_key(SOURCE_HEADER)}
_SAMPLED_CELLS = 50
_LONGEST_RECORDING_S = 1e8  # later times are dates, counted from 1970
_HIGHEST_KHZ = 250


class Named(NamedTuple):
    """A column whose role the user gave."""

    role: str
    header: str
    unit: float | None = None


@dataclass(frozen=True)
class Roles:
    fields: dict[str, int]
    units: dict[str, float]
    """Of the times and the band, in seconds and hertz."""
    headers: dict[str, str]
    """Of each role that the user named, or that was not in its program's usual column."""


def named_roles(columns: Sequence[str]) -> tuple[Named, ...]:
    """From texts of the form ROLE=NAME or ROLE=NAME:UNIT."""
    named = []
    for text in [columns] if isinstance(columns, str) else columns:
        role, _, header = (part.strip() for part in text.partition("="))
        if role.lower() not in ROLES or not header:
            raise UsageError(f'--column "{text}": give ROLE=NAME, where ROLE is one of {", ".join(ROLES)}.')
        name, _, ending = header.rpartition(":")
        unit = UNITS.get(ending.strip().lower()) if name else None
        named.append(Named(role.lower(), name if unit else header, unit))
    return tuple(named)


def is_header(headers: Sequence[str], named: tuple[Named, ...]) -> bool:
    return len(headers) > 1 and gives_times(likely_fields(tuple(headers), named))


def likely_fields(headers: tuple[str, ...], named: tuple[Named, ...]) -> dict[str, int]:
    """By the headers alone."""
    return {field: claims[0][1] for field, claims in _claims(headers, named).items() if claims}


def find_roles(cells: Cells, named: tuple[Named, ...]) -> Roles:
    """Raises `TableError`, with the option that would settle it, where two readings are equally likely."""
    usual, given, claims = find_fields(cells.headers), _given(cells.headers, named), _claims(cells.headers, named)
    is_fixed = is_fixed_layout(cells.headers)
    fields = {field: ranked[0][1] for field, ranked in claims.items() if ranked}
    for field in () if is_fixed else ("begin", "end", "delta", "low", "high", "score", "channel"):
        if field in fields and field not in given:
            del fields[field]
            is_spare = field == "delta" and {"begin", "end"} <= fields.keys() and field not in usual
            numeric = [] if is_spare else [claim for claim in claims[field] if _is_numeric(cells, claim[1], field)]
            fields |= {field: _best(cells, field, numeric)} if numeric else {}
    if not gives_times(fields):
        wrong = next(claims[field][0][1] for field in _TIMES if claims.get(field) and field not in fields)
        cause = f'"{cells.text(wrong)[0][:60]}" is not a number of seconds into a recording'
        raise NotATableError(str(cells.error(0, wrong, cause)))
    if not {"name", "path"} & (usual.keys() | given.keys()):
        fields.pop("name", None)
        fields |= _recording(cells, set(fields.values()), [] if is_fixed else claims.get("name", []), is_fixed)

    units = {
        field: (given[field][1] if field in given else None) or unit_of(cells.headers[fields[field]])
        for field in (*_TIMES, *_BAND)
        if field in fields
    }
    if not is_fixed:
        units |= _band_units(cells, fields, units)
    unusual = {field: at for field, at in fields.items() if field in given or usual.get(field) != at}
    return Roles(
        fields,
        {field: unit or 1.0 for field, unit in units.items()},
        {_ROLE_OF[field]: cells.headers[at] for field, at in unusual.items() if field in _ROLE_OF},
    )


def _given(headers: tuple[str, ...], named: tuple[Named, ...]) -> dict[str, tuple[int | None, float | None]]:
    """The position and unit of the first column named for each field that the table has. "none" has no position."""
    keys = [header_key(header) for header in headers]
    given: dict[str, tuple[int | None, float | None]] = {}
    for role, header, unit in named:
        if role in _FIELD_OF and ((key := header_key(header)) in keys or key == NO_LABELS):
            at = headers.index(header) if header in headers else keys.index(key) if key in keys else None
            given.setdefault(_FIELD_OF[role], (at, unit))
    return given


@lru_cache(maxsize=256)
def _claims(headers: tuple[str, ...], named: tuple[Named, ...]) -> Mapping[str, list[tuple[int, int]]]:
    """For each field, the rank and position of each column that may hold it, the best first."""
    given = {field: at for field, (at, _) in _given(headers, named).items()}
    usual = {field: at for field, at in find_fields(headers).items() if at not in given.values()}
    claims = defaultdict(list, {field: [(-1, at)] for field, at in usual.items()})
    if not is_fixed_layout(headers):
        taken = {*usual.values(), *given.values()}
        by_words = [(claim, at) for at, header in enumerate(headers) if at not in taken and (claim := claim_of(header))]
        fields = {field for (field, _), _ in by_words} | usual.keys() | given.keys()
        has_onset = any("onset" in words_of(header) for header in headers)
        for (field, rank), at in by_words:
            if field == "offset":
                claims["end" if has_onset else "begin"].append((rank + 6 * (not has_onset), at))
            elif field not in _BAND or fields.issuperset(_BAND):  # alone, max_freq is the loudest frequency
                claims[field].append((rank, at))
    for field, position in given.items():
        claims[field] = [] if position is None else [(-1, position)]
    for field, rival in (("name", "path"), ("delta", "end"), ("channel", "channel_from_0")):
        if field in given and rival not in given:
            claims.pop(rival, None)
    return {field: sorted(ranked) for field, ranked in claims.items()}


def _is_numeric(cells: Cells, column: int, field: str) -> bool:
    """Whether any of its first cells is a number. A later one that is not is an error in the table."""
    filled = (cell for cell in cells.columns[column] if cell == cell and str(cell).strip() != cells.headers[column])
    sample = list(islice(filled, _SAMPLED_CELLS))
    most = _LONGEST_RECORDING_S / (unit_of(cells.headers[column]) or 1) if field in _TIMES else np.inf
    for cell in sample:
        with suppress(ValueError):
            if not (parse_number(cell, cells.decimal) if isinstance(cell, str) else cell) > most:
                return True
    return not sample and (field != "begin" or not len(cells.lines))


def _best(cells: Cells, field: str, claims: list[tuple[int, int]]) -> int:
    first, *rivals = (at for rank, at in claims if rank == claims[0][0])
    if not all(np.array_equal(cells.text(first), cells.text(at)) for at in rivals):
        raise _unsure(cells, field, [first, *rivals])
    return first


def _unsure(cells: Cells, field: str, columns: Sequence[int]) -> TableError:
    names, role = [cells.headers[at] for at in columns], _ROLE_OF[field]
    return TableError(
        f"{cells.path}: cannot tell which column gives the {role} ({quoted(names)}).\n"
        f'Name one, as in --column "{role}={names[0]}".'
    )


def _recording(cells: Cells, taken: set[int], claims: list[tuple[int, int]], is_fixed: bool) -> dict[str, int]:
    """The column that names recordings: by its header, by its audio suffixes, or best by both."""
    audio = [
        at
        for at, header in enumerate(cells.headers)
        if at not in taken and header_key(header) not in _OTHER_RECORDINGS and are_recordings(cells.columns[at])
    ]
    if is_fixed:  # among a person's own columns, one with gaps is a remark
        audio = [at for at in audio if cells.text(at).all()]
    by_header = [(rank, at) for rank, at in claims if not len(cells.lines) or cells.text(at).any()]
    by_both = [(rank, at) for rank, at in by_header if at in audio]
    ranked = by_both or by_header
    rivals = [at for rank, at in ranked if rank == ranked[0][0]] + ([] if by_both else audio)
    if len(rivals) > 1:
        rivals.sort(key=lambda at: (at not in audio, -max(map(len, cells.text(at)), default=0)))  # a whole path first
        stems = {
            tuple(without_audio_suffix("".join(path_parts(name)[-1:])) for name in cells.text(at)) for at in rivals
        }
        if len(stems) > 1:
            raise _unsure(cells, "name", rivals)
    return {"name": rivals[0]} if rivals else {}


def _band_units(cells: Cells, fields: dict[str, int], units: Mapping[str, float | None]) -> dict[str, float | None]:
    """A unit that one edge gives serves both. Without any, small numbers could be hertz or kilohertz."""
    edges = [edge for edge in _BAND if edge in fields]
    if not edges:
        return {}
    header = cells.headers[fields[edges[-1]]]
    highest = np.fmax.reduce(cells.numbers(fields[edges[-1]]), initial=0)
    stated = next(filter(None, (units[edge] for edge in edges)), None)
    if stated is None and 0 < highest <= _HIGHEST_KHZ:
        raise TableError(
            f'{cells.path}: "{header}" gives no unit, and reaches only {highest:g}.\n'
            f'Say which it is: --column "{edges[-1]}={header}:kHz" or --column "{edges[-1]}={header}:Hz".'
        )
    if highest > 4 * _HIGHEST_KHZ and stated == UNITS["khz"]:  # warbleR's names, over values in hertz
        return dict.fromkeys(edges, 1.0)
    return {edge: units[edge] or stated for edge in edges}
