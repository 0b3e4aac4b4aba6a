"""The stored scores of a results folder. They mirror its tables, and move with them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from raven_katydid.atomic import holds_other
from raven_katydid.dataset.koogu_clips import CLASSES_FILE
from raven_katydid.detection.raw_scores import origin_of, read_scores, write_scores
from raven_katydid.detection.scanning import Listening
from raven_katydid.detection.scores import Scores
from raven_katydid.errors import KatydidError, UsageError
from raven_katydid.files import encode
from raven_katydid.model.card import CARD_FILE, ModelCard, card_text
from raven_katydid.results.entries import TABLE_SUFFIX, Entry
from raven_katydid.results.folder import remove_with_empty_folders
from raven_katydid.results.journal import Journal

SCORES_FOLDER = "scores"


def notes_on_scores(card: ModelCard, journal: Journal) -> dict[str, str]:
    """The files that say what the scores mean, by their names in the results folder."""
    notes = {
        f"{SCORES_FOLDER}/{CLASSES_FILE}": json.dumps(card.class_names),
        f"{SCORES_FOLDER}/{CARD_FILE}": card_text(card),
    }
    # Another shard may have written the same since the journal was read.
    differing = (name for name, text in notes.items() if holds_other(journal.out / name, encode(text)))
    if theirs := [name for name in differing if journal.owner(name) == "user"]:
        raise UsageError(
            f"{journal.out / theirs[0]}: was edited, or is not from this program, so it is kept. "
            "Move it, or choose another --out."
        )
    return notes


class ScoreStore:
    def __init__(self, out: Path, model: str) -> None:
        self._folder, self._model = out / SCORES_FOLDER, model
        self._exists = self._folder.is_dir()

    def path(self, entry: Entry) -> Path:
        return self._beside(entry.table)

    def _beside(self, table: str) -> Path:
        return self._folder / f"{table.removesuffix(TABLE_SUFFIX)}.npz"

    def read(self, entry: Entry, listening: Listening) -> Scores | None:
        """Only if they are this model's, of this recording, heard in this way."""
        with suppress(KatydidError):
            if self._exists and origin_of(self.path(entry)) == self._origin(entry, listening):
                return read_scores(self.path(entry), Path(entry.path))
        return None

    def replace(self, entry: Entry, listening: Listening, scores: Scores | None) -> str | None:
        """Without new ones, an earlier run's would pass for this one's. Returns why they could not be stored."""
        path = self.path(entry)
        if self._exists and path.exists() and origin_of(path) is None:
            return f"{path}: is damaged, or is not from this program, so it is kept. Move it." if scores else None
        if scores:
            write_scores(scores, path, made_from=self._origin(entry, listening))
        elif self._exists:
            path.unlink(missing_ok=True)
        return None

    def move(self, moves: Sequence[tuple[Entry, Entry]]) -> None:
        """In two steps, since two recordings may have changed places."""
        under_way = [(old, new, self.path(new).with_suffix(".moving")) for old, new in moves if self._exists]
        for old, _, halfway in under_way:
            if (origin_of(self.path(old)) or "").startswith(f"{old.old_scores_name or old.checksum} "):
                halfway.parent.mkdir(parents=True, exist_ok=True)
                self.path(old).replace(halfway)
                remove_with_empty_folders(self.path(old), self._folder)
        for _, new, halfway in under_way:
            if halfway.exists() and (not self.path(new).exists() or origin_of(self.path(new))):
                halfway.replace(self.path(new))

    def remove_unused(self, journal: Journal) -> None:
        """Those of ours under names that no recording has any more."""
        in_use = {entry.table.casefold() for entry in journal.entries.values() if self._exists}
        for table in journal.tables if in_use else ():
            if table.casefold() not in in_use and origin_of(self._beside(table)):
                remove_with_empty_folders(self._beside(table), self._folder)

    def _origin(self, entry: Entry, listening: Listening) -> str:
        return f"{entry.old_scores_name or entry.checksum} {self._model} {listening}"
