"""Finding the recordings that a table is about."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, rows_by_value
from raven_katydid.audio.decoders import FFMPEG_SUFFIXES, TO_CONVERT
from raven_katydid.audio.recording import AUDIO_SUFFIXES, audio_info
from raven_katydid.errors import AudioError, TableError
from raven_katydid.spans import Spans, summed_overlap_s

_NOT_IN_RAVEN = {*FFMPEG_SUFFIXES, *TO_CONVERT}
_SEQUENCE_SLACK_S = 0.01
_TABLE_ENDING = re.compile(
    r"(\.chan\d+)?(\.Table\.?\d+|\.BirdNET(\.\w+)*?|[._]audacity|[._]labels?|\.annotations?)?(\.selections?)?\.\w+$",
    re.IGNORECASE,
)


def recording_name(table: Path) -> str:
    """What a table's own name says of its recording: `rec` for rec.Table.1.selections.txt."""
    return _TABLE_ENDING.sub("", table.name, count=1)


def path_parts(written: str) -> list[str]:
    """The parts of a path written on any system."""
    return [part for part in re.split(r"[\\/]", written) if part not in ("", ".")]


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()  # macOS and Windows spell names differently


def without_audio_suffix(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix.lower() in AUDIO_SUFFIXES else name


def are_recordings(cells: NDArray[Any]) -> bool:
    """Whether a column holds names of audio files, and nothing else but blanks."""
    names = (cell.strip() for cell in cells if isinstance(cell, str) and cell.strip()) if cells.dtype == object else ()
    is_audio = (without_audio_suffix(name) != name for name in names)
    return next(is_audio, False) and all(is_audio)


def lies_beside_audio(table: Path) -> bool:
    stem = without_audio_suffix(recording_name(table))
    suffixes = (spelt for suffix in AUDIO_SUFFIXES for spelt in (suffix, suffix.upper()))
    return any((table.parent / f"{stem}{suffix}").is_file() for suffix in suffixes)


class AudioIndex:
    """The user's recordings, by name."""

    def __init__(self, recordings: Iterable[Path]) -> None:
        self.recordings = list(recordings)
        self.info = cache(lambda path: audio_info(path, time_expansion=1))  # tables go by the header's rate
        # Filed under every tail of their folder's path, so that thousands of namesakes cost one look-up.
        self._by_tail: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        self._by_folder: dict[Path, list[Path]] = defaultdict(list)
        for path in self.recordings:
            self._by_folder[path.parent].append(path)
            parts = (*map(_key, path.parent.parts), _key(path.stem))
            for first in range(len(parts)):
                self._by_tail[parts[first:]].append(path)

    def for_table(self, table: Path) -> Path | None:
        """The recording that a table is named after."""
        return next(filter(None, (self.find(name, table) for name in _names_in(table))), None)

    def find(self, written: str, table: Path) -> Path | None:
        """The recording with the name in `written`, wherever it now lies.

        Of several, the one whose folders match `written` wins, then the one whose folders match the table's.
        """
        *folders, name = [_key(part) for part in path_parts(written)] or [""]
        stem = without_audio_suffix(name)
        candidates = self._by_tail.get((stem,), [])
        if len(candidates) > 1:
            beside = [_key(part) for part in table.parent.parts]
            # The last try is for a tree of tables that mirrors the audio, as site1/tables does site1/audio.
            closest = self._closest(folders, stem) or self._closest(beside, stem) or _nearest(candidates, table)
            candidates = [path for path in closest if _key(path.name) == name] or closest
        if len(candidates) > 1:  # what a user has converted to WAV is what they drew on
            candidates = [path for path in candidates if path.suffix.lower() not in _NOT_IN_RAVEN] or candidates
        if len(candidates) > 1:
            listed = "".join(f"\n  {path}" for path in candidates[:10])
            raise TableError(f'{table}: "{written}" could be any of these recordings:{listed}')
        return candidates[0] if candidates else None

    def _closest(self, folders: Sequence[str], stem: str) -> list[Path]:
        tails = (self._by_tail.get((*folders[first:], stem)) for first in range(len(folders)))
        return next(filter(None, tails), [])

    def place_sequence(self, table: Path, columns: Columns) -> Columns:
        """Times within each file, for a table whose clock runs across the files in its `file` column."""
        rows_of = {Path(file): rows for file, rows in rows_by_value(columns["file"]).items()}
        begins = {path: columns["begin_s"][rows] for path, rows in rows_of.items()}
        named = sorted(begins, key=lambda path: begins[path].min())

        def starts_if(sequence: Sequence[Path]) -> dict[Path, float] | None:
            starts: dict[Path, float] = {}
            clock_s = 0.0
            for path in sequence:
                if len(starts) == len(named):
                    break
                end_s = clock_s + self.info(path).duration_s
                if path in begins:
                    if begins[path].min() < clock_s - 1e-6 or begins[path].max() > end_s:
                        return None
                    starts[path] = clock_s
                clock_s = end_s
            return starts if len(starts) == len(named) else None

        # Files without selections take up time but are not named, so try the folder from each file on.
        folder = self._folders_of(named)
        sequences = [named, *(folder[first:] for first in range(folder.index(named[0]) + 1))]
        fits = [starts for sequence in sequences if (starts := starts_if(sequence))]
        if all(begins[path].max() <= self.info(path).duration_s for path in named):
            fits.append(dict.fromkeys(named, 0.0))  # a merge of tables after all
        if not fits or any(abs(fit[path] - fits[0][path]) > 1e-3 for fit in fits for path in named):
            cause = "fit the audio in more than one way" if fits else "do not fit the lengths of the audio"
            raise TableError(
                f"{table}: its times run across several files and {cause}. "
                'Add the measurement "File Offset (s)" in Raven and save it again.'
            )
        file_start_s = np.empty(len(columns["file"]))
        for path, rows in rows_of.items():
            file_start_s[rows] = fits[0][path]
        moved = {edge: np.maximum(columns[edge] - file_start_s, 0) for edge in ("begin_s", "end_s")}
        return columns | moved | {"file_start_s": file_start_s}

    def run_through(self, columns: Columns) -> list[Path]:
        """The recordings that a sequence passes without a selection, where their lengths add up to its gaps."""
        if not (columns["file_start_s"] > _SEQUENCE_SLACK_S).any():
            return []
        starts_s = {
            Path(file): columns["file_start_s"][rows[0]] for file, rows in rows_by_value(columns["file"]).items()
        }
        named = sorted(starts_s, key=starts_s.__getitem__)
        suffixes = {path.suffix for path in named}
        folder = [path for path in self._folders_of(named) if path.suffix in suffixes]
        place_of = {path: place for place, path in enumerate(folder)}
        boxes = Spans(*(columns[edge] + columns["file_start_s"] for edge in ("begin_s", "end_s")))
        passed: list[Path] = []
        extents_s: list[tuple[float, float]] = []
        for before, after in zip([None, *named], named, strict=False):
            gap = folder[place_of[before] + 1 if before else 0 : place_of[after]]
            with suppress(AudioError):  # without its length the gap proves nothing
                first_s = starts_s[before] + self.info(before).duration_s if before else 0.0
                edges_s = np.cumsum([first_s, *(self.info(path).duration_s for path in gap)])
                if abs(edges_s[-1] - starts_s[after]) <= _SEQUENCE_SLACK_S:
                    passed += gap
                    extents_s += pairwise(edges_s)
        # A selection may run on into the next file, which is then not empty.
        is_empty = summed_overlap_s(Spans.of(extents_s), boxes) <= _SEQUENCE_SLACK_S
        return [path for path, empty in zip(passed, is_empty, strict=True) if empty]

    def _folders_of(self, recordings: Sequence[Path]) -> list[Path]:
        return [
            path for folder in dict.fromkeys(path.parent for path in recordings) for path in self._by_folder[folder]
        ]


def _names_in(table: Path) -> Iterator[str]:
    yield table.stem
    yield (name := recording_name(table))
    # Raven puts the table's title between the recording's name and ".selections".
    if table.name.lower().endswith(".selections.txt"):
        while re.search(r"\.[^\W\d][^.]*(\.\d+)?$", name):
            yield (name := re.sub(r"\.[^\W\d][^.]*(\.\d+)?$", "", name))


def _nearest(candidates: list[Path], table: Path) -> list[Path]:
    shared = [len({*path.parents} & {*table.parents}) for path in candidates]
    deepest = max(shared)
    return [path for path, depth in zip(candidates, shared, strict=True) if depth == deepest]
