"""What the page is told of detections and classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from raven_katydid.annotations.measured import MEASURED
from raven_katydid.annotations.verdict_words import CONFIRMED, FALSE
from raven_katydid.errors import UsageError
from raven_katydid.results.verdicts import BOX, PLACE
from raven_katydid.review.ledger import RELABELLED, STATES, Added, Ledger, state_of
from raven_katydid.review.verdict_table import Said
from raven_katydid.review.visits import Visits

_Z = 1.96
_SAME_ID_S = 0.002

Ref = tuple[str, str, str]
"""How the page names a card: its recording, and then its detection's id and a blank, or as `Added` does."""


@dataclass(frozen=True)
class Card:
    ref: Ref
    said: Said
    """Its box and verdict. A call that was relabelled has the class of the detection that it was."""
    state: str
    key: str | None
    """Of the verdict that is about this card alone."""
    row: int | None
    """Of its detection."""


def detection_card(ledger: Ledger, row: int) -> Card:
    found, rows = ledger.found, ledger.rows_in(ledger.found["recording"][row])
    said: Said = {name: found[name].item(row) for name in PLACE} | {"verdict": "", "classes": ()}
    near = rows[np.abs(found["begin_s"][rows] - said["begin_s"]) < _SAME_ID_S]
    if np.count_nonzero(found["id"][near] == said["id"]) > 1:  # in other bands
        said["id"] += f"-{said['low_hz']:.0f}"
    if key := ledger.key[row]:
        verdict = ledger.table.said(said["recording"], key)
        said |= {name: verdict[name] for name in ("verdict", "classes", *(BOX if ledger.is_redrawn[row] else ()))}
    ref = (said["recording"], said["id"], "")
    return Card(ref, said, STATES[ledger.state[row]], key if ledger.is_own[row] else None, row)


def added_card(ledger: Ledger, added: Added) -> Card | None:
    if not (said := ledger.table.said(added.recording, added.key)):
        return None
    state = CONFIRMED if added.label in said["classes"] else RELABELLED if said["classes"] else None
    return Card(added, said, state or STATES[state_of(said["verdict"])], added.key, None)


def card_at(ledger: Ledger, ref: Ref) -> Card | None:
    """None for a box that was drawn, and then removed."""
    recording, key, label = ref
    if recording in ledger.recordings.index:
        if label:
            return added_card(ledger, Added(*ref))
        rows = ledger.rows_in(recording)
        ids = ledger.found["id"][rows]
        for row in rows[(ids == key) | (ids == key.rpartition("-")[0])].tolist():
            if (card := detection_card(ledger, row)).ref == ref:
                return card
    raise UsageError("That detection is gone, as when its class was merged. Reload the page.")


def described(card: Card, ledger: Ledger, visits: Visits) -> dict[str, Any]:
    said, recordings = card.said, ledger.recordings
    at = recordings.row(recording := said["recording"])
    box = recordings.as_in_file(recording).to_played({edge: np.array([said[edge]]) for edge in BOX})
    time = visits.times(np.array([at]), np.array([said["begin_s"]]))[0]
    measured = {
        name: ledger.found[name][card.row] for name in MEASURED if name in ledger.found and card.row is not None
    }
    if card.row is not None and any(abs(said[edge] - ledger.found[edge][card.row]) > 1e-4 for edge in BOX):
        measured = {}  # of the box as it was
    return {
        "ref": card.ref,
        "label": card.ref[2] or said["label"],
        "state": card.state,
        "classes": said["classes"],
        "channel": said["channel"],
        "score": said["score"] if card.row is not None or card.ref[2] == said["label"] else None,
        "is_added": card.row is None,
        "box": {edge: box[edge].item() for edge in BOX},
        "measured": {name: float(pd.to_numeric(str(value), errors="coerce")) for name, value in measured.items()},
        "site": visits.sites[visits.site[at]],
        "time": None if np.isnat(time) else str(time.astype("datetime64[s]")).replace("T", " "),
        "file": PureWindowsPath(recordings.columns["file"][at]).name,
        "length_s": recordings.length_s(recording),
        "top_hz": recordings.number(recording, "sample_rate") / 2,
    }


def class_summaries(ledger: Ledger, first_names: Sequence[str]) -> list[dict[str, Any]]:
    added, renames, summaries = Counter(one.label for one in ledger.added()), ledger.results.renames, []
    for name in ledger.classes:
        counts = ledger.counts(name)
        precision = precision_of(counts[CONFIRMED], counts[CONFIRMED] + counts[FALSE] + counts[RELABELLED])
        formerly = [old for old in first_names if renames.get(old) == name]
        summaries.append(
            {"name": name, "counts": counts, "added": added[name], "precision": precision, "formerly": formerly}
        )
    return summaries


def precision_of(right: int, judged: int) -> tuple[float, float, float] | None:
    """With the ends of Wilson's 95% interval."""
    if not judged:
        return None
    centre, spread = right + _Z**2 / 2, _Z * (right * (judged - right) / judged + _Z**2 / 4) ** 0.5
    return right / judged, max(0, (centre - spread) / (judged + _Z**2)), min(1, (centre + spread) / (judged + _Z**2))
