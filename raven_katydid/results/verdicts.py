"""Verdicts keep to their place in the audio, so that they outlast a new threshold or model.

Detections and verdicts here have `id`, `recording` and the annotation frame's core, in true times. Verdicts also
have `verdict` and `classes`, and a box that the user drew has no score.

A verdict is about the detection with its id. If that is gone, it is about those of its class that share its band:
the one that its box fits best, any that lie mostly in its box and, if it confirms a call, any that hold that call.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raven_katydid.annotations.frame import CORE, Columns, concatenate, take
from raven_katydid.annotations.verdict_words import CONFIRMED, UNSURE, Opinion
from raven_katydid.results.frames import index_of
from raven_katydid.spans import Spans, expand_ranges, overlap_s

BOX = ("begin_s", "end_s", "low_hz", "high_hz")
PLACE = ("id", "recording", *CORE[1:])
_SHORTEST_S = 0.003
"""Shorter boxes are lengthened to this for their fit, as a millisecond's shift would otherwise part them."""
_LEAST_FIT = 0.3
_LEAST_SHARED_BAND = 0.25

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Placed:
    source: Rows
    """For each detection, the row of the verdict that speaks for it, or -1."""
    verdict: NDArray[np.object_]
    """For each detection, what that makes of it. Blank if it is unreviewed."""
    is_own: NDArray[np.bool_]
    """For each detection, whether that verdict is on its class, and on no other detection."""
    is_redrawn: NDArray[np.bool_]
    """For each detection, whether that verdict's box is the user's own for it, and not an earlier model's."""
    added: Columns
    """Confirmed calls that no detection of their class stands for: drawn, relabelled or no longer detected.

    Each has its verdict's row as `source`.
    """


def place(verdicts: Columns, detections: Columns) -> Placed:
    near = np.flatnonzero(index_of(detections["recording"]).isin(set(verdicts["recording"])))
    found = take({name: detections[name] for name in PLACE}, near)
    named = _named(verdicts["id"], found["id"])
    verdicts = _on_own_class(verdicts, named, found)
    claims = _claims(verdicts)
    at, rows, merit = _pairs(claims, found, np.where(claims["is_direct"], named[claims["source"]], -1))
    # Each detection goes by the claim that is most surely about it, then by one that confirms, then by the latest.
    order = np.lexsort([claims["source"][at], claims["verdict"][at] == CONFIRMED, claims["is_direct"][at], merit])
    claim = np.full(len(detections["id"]), -1)
    claim[near[rows[order]]] = at[order]
    reach = np.bincount(at, minlength=len(claims["id"]))
    is_own = claims["is_direct"] & (reach == 1)
    added = take(claims, (claims["verdict"] == CONFIRMED) & (reach == 0))
    added = {name: added[name] for name in (*PLACE, "source")}
    if len(added["id"]) > 1:  # two classes' detections of one call may both have been relabelled
        added = take(added, ~repeats(added, verdicts["label"][added["source"]]))
    source, verdict = np.append(claims["source"], -1), np.append(claims["verdict"], "")
    is_own = np.append(is_own, False)[claim]
    is_redrawn, own = is_own.copy(), claim[is_own]
    is_redrawn[is_own] = np.isnan(claims["score"][own]) | (claims["id"][own] == detections["id"][is_own])
    return Placed(source[claim], verdict[claim], is_own, is_redrawn, added)


def with_verdicts(detections: Columns, verdicts: Columns) -> Columns:
    """Less what is false or of another class, with boxes as the user left them, and with the calls that they added.

    Each has its `verdict`: confirmed, unsure or blank.
    """
    placed = place(verdicts, detections)
    result = detections | {"verdict": placed.verdict}
    for edge in BOX:
        result[edge] = detections[edge].copy()
        result[edge][placed.is_redrawn] = verdicts[edge][placed.source[placed.is_redrawn]]
    # A call that was relabelled keeps its measurements.
    detection_of = np.full(len(verdicts["id"]), -1)
    detection_of[placed.source[placed.is_own]] = np.flatnonzero(placed.is_own)
    measured = detection_of[placed.added["source"]]
    added = {name: placed.added[name] for name in PLACE} | {"verdict": np.full(len(measured), CONFIRMED, object)}
    for name in [name for name in detections if name not in added and detections[name].dtype.kind == "f"]:
        added[name] = np.append(detections[name], np.nan)[measured]
    is_kept = (placed.verdict == "") | (placed.verdict == CONFIRMED) | (placed.verdict == UNSURE)
    return concatenate([take(result, is_kept), added])


def repeats(boxes: Columns, origins: NDArray[np.generic]) -> NDArray[np.bool_]:
    """Boxes that fit a better one of their class but of another origin, as where two classes were merged."""
    one, other = _neighbours(boxes, boxes)
    rank = np.argsort(np.argsort(-np.nan_to_num(boxes["score"], nan=2), kind="stable"))
    is_repeat = np.zeros(len(rank), bool)
    is_rival = (origins[one] != origins[other]) & (rank[one] > rank[other])
    one, other = one[is_rival], other[is_rival]
    is_repeat[one[_fit(Spans.of_rows(boxes)[one], Spans.of_rows(boxes)[other]) >= _LEAST_FIT]] = True
    return is_repeat


def _named(ids: NDArray[np.object_], among: NDArray[np.object_]) -> Rows:
    """The row of each id, or -1. Boxes in two bands can share an id, and then only their place tells them apart."""
    unique = np.flatnonzero(~index_of(among).duplicated(keep=False))
    return np.append(unique, -1)[index_of(among[unique]).get_indexer(index_of(ids))]


def _on_own_class(verdicts: Columns, named: Rows, found: Columns) -> Columns:
    """To change a detection's class in the table, and confirm that, is to relabel it."""
    labels, said = verdicts["label"].copy(), verdicts["verdict"].copy()
    labels[named >= 0] = found["label"][named[named >= 0]]
    for row in np.flatnonzero(labels != verdicts["label"]):
        if classes := verdicts["classes"][row]:
            said[row] = Opinion.naming(classes, labels[row]).verdict
    return verdicts | {"label": labels, "verdict": said}


def _claims(verdicts: Columns) -> Columns:
    """What is said of each class: a verdict on the detection's own, and a confirmation of each other that it names."""
    boxes = {name: verdicts[name] for name in PLACE} | {"source": np.arange(len(verdicts["id"]))}
    named = [
        (row, name)
        for row, (label, names) in enumerate(zip(verdicts["label"], verdicts["classes"], strict=True))
        for name in names
        if name != label
    ]
    direct = boxes | {"verdict": verdicts["verdict"], "is_direct": np.ones(len(verdicts["id"]), bool)}
    others = take(boxes, np.array([row for row, _ in named], int)) | {
        "label": np.array([name for _, name in named], object),
        "verdict": np.full(len(named), CONFIRMED, object),
        "is_direct": np.zeros(len(named), bool),
    }
    return concatenate([take(direct, (direct["label"] != "") & (direct["verdict"] != "")), others])


def _pairs(claims: Columns, found: Columns, named: Rows) -> tuple[Rows, Rows, NDArray[np.int64]]:
    """Each claim with each detection that it is about, and how surely. `named` has the row with its id, or -1."""
    at, rows = _neighbours(claims, found)
    said, heard = Spans.of_rows(claims)[at], Spans.of_rows(found)[rows]
    fit, shared_s = _fit(said, heard), overlap_s(said, heard)
    by_fit = np.argsort(fit, kind="stable")
    best = np.full(len(claims["id"]), -1)
    best[at[by_fit]] = rows[by_fit]
    fits = (best[at] == rows) & (fit >= _LEAST_FIT)
    is_inside = 2 * shared_s > heard.duration_s
    holds = (2 * shared_s > said.duration_s) & (claims["verdict"][at] == CONFIRMED)
    is_about = fits | ((is_inside | holds) & ~np.isnan(claims["score"][at]))
    is_named = named >= 0
    is_about &= ~is_named[at]
    return (
        np.append(at[is_about], np.flatnonzero(is_named)),
        np.append(rows[is_about], named[is_named]),
        np.append(fits[is_about].astype(np.int64), np.full(is_named.sum(), 2)),
    )


def _neighbours(first: Columns, second: Columns) -> tuple[Rows, Rows]:
    """Pairs of one recording, channel and class that share a band, and may touch in time."""
    kind = np.zeros(len(first["id"]) + len(second["id"]), np.int64)
    for name in ("recording", "channel", "label"):
        codes, distinct = pd.factorize(np.append(first[name], second[name]))
        kind = kind * len(distinct) + codes
    # With the kinds far apart on one clock, one search serves them all.
    offset_s = pd.factorize(kind)[0] * (max(first["end_s"].max(initial=0), second["end_s"].max(initial=0)) + 1)
    own_s, others_s = np.split(offset_s, [len(first["id"])])
    order = np.argsort(second["begin_s"] + others_s, kind="stable")
    begins_s, ends_s = ((second[edge] + others_s)[order] for edge in ("begin_s", "end_s"))
    positions, one = expand_ranges(
        np.searchsorted(np.maximum.accumulate(ends_s), first["begin_s"] + own_s - _SHORTEST_S),
        np.searchsorted(begins_s, first["end_s"] + own_s + _SHORTEST_S),
    )
    other = order[positions]
    bands = Spans(first["low_hz"][one], first["high_hz"][one]), Spans(second["low_hz"][other], second["high_hz"][other])
    is_apart = overlap_s(*bands) < _LEAST_SHARED_BAND * np.minimum(bands[0].duration_s, bands[1].duration_s)
    return one[~is_apart], other[~is_apart]


def _fit(first: Spans, second: Spans) -> NDArray[np.float64]:
    """Shared time over joint time."""
    first, second = (one.widened(np.maximum(0, _SHORTEST_S - one.duration_s) / 2) for one in (first, second))
    shared_s = overlap_s(first, second)
    return shared_s / (first.duration_s + second.duration_s - shared_s)
