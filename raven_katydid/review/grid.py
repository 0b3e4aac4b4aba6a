"""Which detections come next, in the order and with the filters that the user has chosen."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.verdict_words import CONFIRMED
from raven_katydid.errors import require_choice
from raven_katydid.results.frames import index_of, objects
from raven_katydid.review.cards import Card, added_card, detection_card
from raven_katydid.review.ledger import STATES, UNREVIEWED, Added, Ledger
from raven_katydid.review.picking import ORDERS, ordered
from raven_katydid.review.visits import Visits

ALL, ADDED = "all", "added"
MOST_CARDS = 200

Rows = NDArray[np.intp]


class Wanted(msgspec.Struct):
    label: str
    order: str = "best"
    show: str = UNREVIEWED
    site: str = ""
    first_night: date | None = None
    last_night: date | None = None
    after: Annotated[int, msgspec.Meta(ge=0, le=2**40)] = 0
    """A place in the order of the whole class, which no verdict moves."""
    count: Annotated[int, msgspec.Meta(ge=1, le=MOST_CARDS)] = 24


@dataclass(frozen=True)
class Page:
    cards: list[Card]
    total: int
    before: int
    next: int | None
    """The `after` of the page that follows, if any does."""


class Grid:
    def __init__(self, ledger: Ledger, visits: Visits) -> None:
        self._ledger, self._visits = ledger, visits
        self._in_order = lru_cache(maxsize=2)(self._ordered)

    def page(self, wanted: Wanted) -> Page:
        ledger = self._ledger
        require_choice(wanted.order, ORDERS, "order")
        if require_choice(wanted.show, (*STATES, ALL, ADDED), "filter") == ADDED:
            added = [one for one in ledger.added() if one.label == wanted.label]
            places = np.flatnonzero(self._is_within(wanted, *self._whereabouts(added)))
            shown, position = _cut(places, wanted)
            return Page([card for at in shown if (card := added_card(ledger, added[at]))], *position)

        rows, visits = self._in_order(wanted.label, wanted.order)
        states = ledger.state[rows]
        is_shown = self._is_within(wanted, ledger.recording[rows], ledger.found["begin_s"][rows])
        if wanted.show != ALL:
            is_shown &= states == STATES.index(wanted.show)
        if wanted.order == "nights" and wanted.show == UNREVIEWED:  # one confirmed call settles a night
            added_visits = self._visits.numbers(
                *self._whereabouts(a for a in ledger.added() if a.label == wanted.label)
            )
            is_shown &= ~np.isin(visits, np.append(np.unique(visits[states == STATES.index(CONFIRMED)]), added_visits))
        places = np.flatnonzero(is_shown)
        if wanted.order == "nights":
            places = places[np.diff(visits[places], prepend=visits[:1] - 1) != 0]
        shown, position = _cut(places, wanted)
        return Page([detection_card(ledger, row) for row in rows[shown].tolist()], *position)

    def _ordered(self, label: str, order: str) -> tuple[Rows, NDArray[np.int64]]:
        """For "nights", each visit's detections are together, and come with its number."""
        found, rows = self._ledger.found, self._ledger.rows_of(label)
        rows = rows[ordered(found["score"][rows], order)]
        if order != "nights":
            return rows, np.arange(0)
        visits = self._visits.numbers(self._ledger.recording[rows], found["begin_s"][rows])
        by_visit = np.argsort(visits, kind="stable")
        return rows[by_visit], visits[by_visit]

    def _whereabouts(self, added: Iterable[Added]) -> tuple[Rows, NDArray[np.float64]]:
        said = [self._ledger.table.said(one.recording, one.key) for one in added]
        rows = self._ledger.recordings.index.get_indexer(index_of(objects([one["recording"] for one in said])))
        return rows, np.array([one["begin_s"] for one in said], float)

    def _is_within(self, wanted: Wanted, recordings: Rows, begin_s: NDArray[np.float64]) -> NDArray[np.bool_]:
        is_within = np.ones(len(recordings), bool)
        if wanted.site:
            is_within &= np.array([site == wanted.site for site in self._visits.sites])[self._visits.site[recordings]]
        if wanted.first_night or wanted.last_night:
            nights = self._visits.nights(recordings, begin_s)
            is_within &= nights >= np.datetime64(wanted.first_night or date.min)
            is_within &= nights <= np.datetime64(wanted.last_night or date.max)
        return is_within


def _cut(places: Rows, wanted: Wanted) -> tuple[Rows, tuple[int, int, int | None]]:
    before = int(np.searchsorted(places, wanted.after))
    shown = places[before : before + wanted.count]
    return shown, (len(places), before, int(shown[-1]) + 1 if before + len(shown) < len(places) else None)
