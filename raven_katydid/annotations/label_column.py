"""Which column of a table holds its labels."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.header_words import claim_of
from raven_katydid.annotations.headers import header_key
from raven_katydid.annotations.pairing import are_recordings
from raven_katydid.errors import TableError

NO_LABELS = "none"
"""Given as the label column, leaves every label blank."""

# Tried in turn: a name for the class itself beats one for a kind of sound, and so on.
_LIKELY_NAMES = [
    re.compile(r"annotations?|species|tags?|labels?|class|commonname|speciesname|analysttag|manualid|taxon"),
    re.compile(r"(dwc)?scientific(taxon)?name|latinname|speciesid|autoid|classname|classification"),
    re.compile(
        r"speciescode|(dwc)?vernacularname|spp?|top1match|(call|sound|song|signal|vocali[sz]ation)(type|variant|class|name|)"
    ),
    re.compile(r"type|category|event|predictions?(comments?)?|.*(species|annotation|label|calltype).*"),
]
_MEASUREMENT = re.compile(
    r"(\(|\.\.)(s|ms|k?hz|db|u|bits|samples|frames|bins|deg|m|%)\b"
    r"|\b(freq|frequency|time|date|hour|dur|duration|power|energy|entropy|amp|bw|snr|leq|sel|pfc|occupancy|length"
    r"|samples?|score|confidence|probability|files?|filename|filepath|path|folder|indir|outdir|channel|selec|fmin"
    r"|fmax|fmean|offset|overlap|sensitivity|lat|lon|week|model|recorder|recordings without rows)\b"
)
_SERIAL = re.compile(r"(row|event|call|annotation|detection|recording|clip)?(id|index|no|number)|n")
_REMARK = re.compile(
    r"\b(notes?|comments?|remarks?|quality|certainty|sure|observer|annotator|analyst|reviewer|initials|site"
    r"|location|station|distance|verdict|checked|verified|detector|individual|weather|column)\b"
)


def choose_label_column(path: Path, columns: Mapping[str, NDArray[np.object_]], asked: Sequence[str]) -> str | None:
    """The first of `asked` that the table has or, if none is asked for, the only one that it can be."""
    if asked:
        return _find_asked(path, columns, asked)
    candidates = [name for name, values in columns.items() if _may_be_labels(name, values)]
    filled = [name for name in candidates if columns[name].any()]
    for pattern in _LIKELY_NAMES:
        if likely := [name for name in filled if pattern.fullmatch(header_key(name))]:
            if all(np.array_equal(columns[name], columns[likely[0]]) for name in likely[1:]):
                return likely[0]
            raise _unsure(path, likely)
    left_blank = [name for name in candidates if names_a_class(name)]
    if not filled:
        return next(iter(left_blank), None)
    if len(filled) == 1 and not left_blank and not is_remark(filled[0]) and _has_letters(columns[filled[0]]):
        return filled[0]
    raise _unsure(path, left_blank + filled)


def asked_column(names: Iterable[str], asked: Sequence[str]) -> str | None:
    """The first of `asked` that is among `names`, however it is spelt there."""
    for wanted in asked:
        if alike := [name for name in names if header_key(name) == header_key(wanted)]:
            return wanted if wanted in alike else alike[0]
    return None


def names_a_class(name: str) -> bool:
    return bool(_LIKELY_NAMES[0].fullmatch(header_key(name)))


def is_remark(name: str) -> bool:
    return bool(_REMARK.search(_spaced(name)))


def _spaced(name: str) -> str:
    return re.sub(r"[_ ]+|(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold()


def _has_letters(values: NDArray[np.object_]) -> bool:
    return any(re.search(r"[^\W\d_]", value) for value in set(values) - {"NA"})


def _may_be_labels(name: str, values: NDArray[np.object_]) -> bool:
    field, _ = claim_of(name) or (None, 0)
    is_figure = (field or _SERIAL.fullmatch(header_key(name))) and not _has_letters(values)
    return not (is_figure or field == "name" or _MEASUREMENT.search(_spaced(name)) or are_recordings(values))


def _find_asked(path: Path, columns: Mapping[str, NDArray[np.object_]], asked: Sequence[str]) -> str | None:
    for wanted in asked:
        if (found := asked_column(columns, [wanted])) is not None:
            return found
        if header_key(wanted) in ("", NO_LABELS):
            return None
    raise TableError(
        f"{path}: has no column {quoted(asked, ' or ')}; it has {quoted(list(columns)) or 'only times and bands'}.\n"
        "Repeat --label-column if your tables use different names."
    )


def _unsure(path: Path, names: Sequence[str]) -> TableError:
    return TableError(
        f"{path}: cannot tell which column holds the labels ({quoted(names)}).\n"
        f"Name one with --label-column, or say --label-column {NO_LABELS}."
    )


def quoted(names: Sequence[str], separator: str = ", ") -> str:
    return separator.join(f'"{name}"' for name in names)
