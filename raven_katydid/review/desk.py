"""What a reviewer can do to a results folder. Each change is on disk before it is reported, and can be undone."""

import threading
import unicodedata
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from raven_katydid.annotations.class_names import CLASS_NAMES, read_class_names, write_class_names
from raven_katydid.annotations.verdict_words import CONFIRMED, FALSE, UNSURE, Opinion, is_verdict
from raven_katydid.atomic import naming_on_failure, remove_leftovers
from raven_katydid.errors import InUseError, UsageError, require_choice
from raven_katydid.files import file_stamp
from raven_katydid.memory import without_garbage_collection
from raven_katydid.results.reading import read_unrenamed
from raven_katydid.results.verdicts import BOX
from raven_katydid.review.cards import Card, Ref, added_card, card_at, described, detection_card
from raven_katydid.review.grid import Grid
from raven_katydid.review.ledger import UNREVIEWED, Ledger
from raven_katydid.review.recordings import Recordings
from raven_katydid.review.verdict_table import Row, Said
from raven_katydid.review.visits import Visits

_LOCK_FILE, _LOCK_WAIT_S = ".verdicts-lock", 10
_LONGEST_NAME = 100
_MOST_BOXES = 300

Box = Mapping[str, float]
"""The edges of `BOX`, in the page's times."""


@dataclass(frozen=True)
class Change:
    """Of rows of the table, or of the classes' names."""

    before: Mapping[str, Any]
    after: Mapping[str, Any]
    is_of_names: bool = False


class Desk:
    """Its other methods are called within `reading` or `writing`."""

    def __init__(self, folder: Path, audio: Path | None, zone: tzinfo | None) -> None:
        self._stored = read_unrenamed(folder, may_skim=True)
        self.folder, self.first_names = self._stored.folder, self._stored.classes
        self.recordings, self.visits = Recordings(self._stored, audio), Visits.of_results(self._stored, zone)
        self._lock = threading.Lock()
        self._changes: dict[str, Change] = {}
        remove_leftovers(self.folder)
        self._load()

    @without_garbage_collection()
    def _load(self) -> None:
        stamp = file_stamp(self.folder / CLASS_NAMES)
        self.ledger = Ledger(self._stored.renamed(read_class_names(self.folder)), self.recordings)
        self.grid, self._names_stamp = Grid(self.ledger, self.visits), stamp

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Takes in whatever Raven, or another `browse`, has saved meanwhile."""
        with self._lock:
            table = self.ledger.table
            if (file_stamp(table.path), file_stamp(self.folder / CLASS_NAMES)) != (table.stamp, self._names_stamp):
                self._load()
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            with naming_on_failure(self.folder), FileLock(self.folder / _LOCK_FILE, _LOCK_WAIT_S), self.reading():
                yield
        except Timeout:
            raise InUseError(self.ledger.table.path) from None

    def described(self, cards: Sequence[Card | None]) -> list[dict[str, Any]]:
        return [described(card, self.ledger, self.visits) for card in cards if card]

    def cards_during(self, recording: str, channel: int, begin_s: float, end_s: float) -> tuple[list[Card], int]:
        """The best of them, and how many more there are."""
        ledger, rows = self.ledger, self.ledger.rows_in(recording)
        shown = self.recordings.as_in_file(recording).to_played({edge: ledger.found[edge][rows] for edge in BOX})
        rows = rows[
            (shown["end_s"] > begin_s) & (shown["begin_s"] < end_s) & (ledger.found["channel"][rows] == channel)
        ]
        best = rows[np.argsort(-ledger.found["score"][rows], kind="stable")[:_MOST_BOXES]]
        cards = [detection_card(ledger, row) for row in best.tolist()]
        keys = set(ledger.key[ledger.rows_in(recording)])  # a call that was relabelled has its detection's box
        added = (added_card(ledger, one) for one in ledger.added(recording) if one.key not in keys)
        return cards + [card for card in added if card and card.said["channel"] == channel], len(rows) - len(best)

    def card_beside(self, ref: Ref, step: int) -> Card | None:
        """The next detection on its channel, or with a step of -1 the one before."""
        if not (card := card_at(self.ledger, ref)):
            return None
        found, rows = self.ledger.found, self.ledger.rows_in(card.said["recording"])
        rows = rows[found["channel"][rows] == card.said["channel"]]
        rows = rows[np.argsort(found["begin_s"][rows], kind="stable")]
        if card.row is None:
            at = int(np.searchsorted(found["begin_s"][rows], card.said["begin_s"])) + min(step, 0)
        else:
            at = rows.tolist().index(card.row) + step
        return detection_card(self.ledger, int(rows[at])) if 0 <= at < len(rows) else None

    def judge(self, refs: Sequence[Ref], verdict: str, classes: Sequence[str], box: Box | None = None) -> str:
        """With `classes`, those call there. A card whose box alone is changed keeps its verdict, or is confirmed."""
        require_choice(verdict, (CONFIRMED, FALSE, UNSURE, UNREVIEWED, ""), "verdict")
        cards = [card for ref in refs if (card := card_at(self.ledger, ref))]
        names, table = [self._class_called(name) for name in classes], self.ledger.table
        if verdict == UNREVIEWED:
            if any(card.state != UNREVIEWED and card.key not in table.rows for card in cards):
                raise UsageError("This verdict was given on another box, or in Raven. Give a new one in its place.")
            return self._save({card.key: None for card in cards if card.key in table.rows and card.key})
        said = [card.said | _opinion(card, verdict, names)._asdict() for card in cards]
        if box:
            said = [one | self._true(one["recording"], box) for one in said]
        rows = table.new_rows(said, [table.rows.get(card.key or "") for card in cards])
        keys = [card.key if card.row is None and card.key else card.said["id"] for card in cards]
        replaced = {card.key: None for card in cards if card.key and card.key in table.rows}
        return self._save(replaced | dict(zip(keys, rows, strict=True)))

    def draw(self, recording: str, channel: int, box: Box, label: str) -> tuple[str, Ref]:
        key, label = f"{recording}-{uuid.uuid4().hex[:12]}", self._class_called(label)
        said: Said = {"id": key, "recording": recording, "channel": channel, "label": label, "score": np.nan}
        said |= self._true(recording, box) | Opinion(CONFIRMED, (label,))._asdict()
        return self._save({key: self.ledger.table.new_rows([said], [None])[0]}), (recording, key, label)

    def rename(self, old: str, new: str) -> str:
        """To the name of another class, this merges them."""
        renames, new = self.ledger.results.renames, _checked_name(new)
        require_choice(old, self.ledger.classes, "class")
        if renames.get(new, old) != old:
            raise UsageError(f'"{new}" is an earlier name of {renames[new]}. Choose that, or another name.')
        after = {first: new if now == old else now for first, now in renames.items()} | {old: new}
        return self._save_names({first: now for first, now in after.items() if first != now})

    def separate(self, first_name: str) -> str:
        """Give one of the model's classes its own name back. If it was merged, it leaves the other behind."""
        renames = self.ledger.results.renames
        now = renames[require_choice(first_name, renames, "renamed class")]
        if [renames.get(name, name) for name in self.first_names].count(now) == 1:
            return self.rename(now, first_name)  # so that the verdicts given under the new name follow
        return self._save_names({old: new for old, new in renames.items() if old != first_name})

    def undo(self, number: str) -> None:
        change, rows = self._changes.get(number), self.ledger.table.rows
        if change and change.is_of_names and change.after == self.ledger.results.renames:
            self._save_names(change.before)
        elif change and not change.is_of_names and all(_is_same(rows.get(k), row) for k, row in change.after.items()):
            self._save(self.ledger.table.written_again(change.before))
        else:
            raise UsageError("That has been changed since, in another tab or in Raven, so it stays as it is.")

    def _save(self, after: Mapping[str, Row | None]) -> str:
        before = {key: self.ledger.table.rows.get(key) for key in after}
        self.ledger.table.save(after)
        self.ledger.settle({row.said["recording"] for row in (*before.values(), *after.values()) if row})
        return self._noted(Change(before, after))

    def _save_names(self, after: Mapping[str, str]) -> str:
        change = Change(self.ledger.results.renames, after, is_of_names=True)
        write_class_names(self.folder, after)
        self._load()
        return self._noted(change)

    def _noted(self, change: Change) -> str:
        self._changes[number := uuid.uuid4().hex] = change
        return number

    def _class_called(self, name: str) -> str:
        name = self.ledger.results.renames.get(name, name)
        return name if name in self.ledger.classes else _checked_name(name)

    def _true(self, recording: str, box: Box) -> dict[str, float]:
        true = self.recordings.as_in_file(recording).to_true({edge: np.array([box[edge]]) for edge in BOX})
        return {edge: round(true[edge].item(), 6 if edge.endswith("_s") else 1) for edge in BOX}


def _opinion(card: Card, verdict: str, classes: Sequence[str]) -> Opinion:
    own, shown, named = card.said["label"], card.ref[2], card.said["classes"]
    # A card that was added stands for one of its verdict's classes, and leaves the others as they are.
    others = [name for name in named if name != shown] if shown and card.state == CONFIRMED else []
    if classes or verdict == CONFIRMED:
        return Opinion.naming([*others, *(classes or [shown or own])], own)
    if verdict:
        return Opinion.naming(others, own) if others else Opinion(verdict)
    return Opinion.naming(named or [own], own) if named or card.state == UNREVIEWED else Opinion(card.said["verdict"])


def _is_same(row: Row | None, other: Row | None) -> bool:
    """But for the rounding of a table that was read again."""
    if not (row and other):
        return row is other
    is_moved = any(abs(row.said[edge] - other.said[edge]) > 1e-5 for edge in BOX)
    return not is_moved and row.said["verdict"] == other.said["verdict"]


def _checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if is_verdict(name) or len(name) > _LONGEST_NAME or not name.isprintable() or name[0] in '"=+-@' or ";" in name:
        raise UsageError(
            f"A class needs a name of up to {_LONGEST_NAME} letters that is no verdict, has no semicolon, "
            'and does not begin with " = + - or @.'
        )
    return name
