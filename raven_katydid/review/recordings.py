"""The recordings that a results folder lists, wherever they now lie. `browse` opens no other file."""

import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import cast

from raven_katydid.annotations.playback import Playback
from raven_katydid.audio.recording import AUDIO_SUFFIXES, Recording
from raven_katydid.errors import AudioError
from raven_katydid.files import find_file_names
from raven_katydid.results.frames import index_of
from raven_katydid.results.reading import Results
from raven_katydid.results.selections import locate_among, stem_of

_PLAIN = Playback()


class Recordings:
    def __init__(self, results: Results, audio: Path | None) -> None:
        self.columns, self._results = results.recording_columns, results
        self.index = index_of(self.columns["id"])
        self._moved: dict[str, Path] = {}
        self._found = _by_stem(find_file_names(audio, AUDIO_SUFFIXES) if audio else ())
        self._listed = _by_stem(self.columns["file"] if audio else ())
        self._id_of = dict(zip(self.columns["file"], self.columns["id"], strict=True)) if audio else {}

    def row(self, recording: str) -> int:
        return cast(int, self.index.get_loc(recording))

    def file(self, recording: str) -> str:
        """Blank if it is not listed. Knowing a moved file takes reading it, so that waits until it is wanted."""
        if recording not in self.index:
            return ""
        listed = self.columns["file"][self.row(recording)]
        if self._found and (namesakes := self._found.get(stem := stem_of(listed))):
            files = {self._id_of[file]: file for file in self._listed[stem]}
            located = locate_among(files, map(Path, namesakes), self._results.folder)
            self._moved |= {found: path for path, found in reversed(located.items())}
            self._found.pop(stem, None)
        return str(self._moved.get(recording, listed))

    def open(self, recording: str) -> Recording:
        if not Path(file := self.file(recording)).is_file():
            raise AudioError(f"{file}: is not there. Connect its drive, or start browse with --audio and its folder.")
        return Recording(Path(file), time_expansion=int(self.number(recording, "time_expansion")) or None)

    def number(self, recording: str, name: str) -> float:
        """0 if it is not known."""
        number = self.columns[name].item(self.row(recording)) if recording in self.index else 0
        return 0 if math.isnan(number) else float(number)

    def as_in_file(self, recording: str) -> Playback:
        """The page shows a file at its true speed, but without the time that a triggered recorder left out."""
        playback = self._results.playbacks.get(recording)
        return Playback(1, playback.pauses_s) if playback else _PLAIN

    def length_s(self, recording: str) -> float:
        """As the page shows it."""
        whole_s = self.number(recording, "duration_s") or self.number(recording, "analysed_s")
        return whole_s - self.as_in_file(recording).skipped_s

    def played_s(self, recording: str) -> float:
        return self.length_s(recording) * self._results.playbacks.get(recording, _PLAIN).time_expansion


def _by_stem(files: Iterable[str]) -> dict[str, list[str]]:
    by_stem = defaultdict(list)
    for file in files:
        by_stem[stem_of(file)].append(file)
    return by_stem
