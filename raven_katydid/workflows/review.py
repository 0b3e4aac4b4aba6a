"""`review`: detections for a person to judge in Raven, and what two people made of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from raven_katydid.annotations.layout import laid_end_to_end
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.annotations.verdicts import read_verdicts
from raven_katydid.annotations.writing import encoded, render_raven
from raven_katydid.atomic import atomic_folder, is_free, write_bytes
from raven_katydid.audio.clock import time_zone
from raven_katydid.audio.finding import CLIPS_FOLDER, find_recordings
from raven_katydid.audio.metadata import checked_expansion
from raven_katydid.errors import KatydidError, UsageError, require_choice
from raven_katydid.files import Paths, StrPath, absolute, as_names, as_paths, natural_order, require_existing
from raven_katydid.model.card import read_card
from raven_katydid.review.agreement import Agreement, agreement_of
from raven_katydid.review.candidates import read_detections, visit_numbers
from raven_katydid.review.clips import write_clips
from raven_katydid.review.picking import PICKS, pick_detections
from raven_katydid.review.unmatched import card_behind, unmatched

REVIEW_TABLE, DISPUTES_TABLE = "review.selections.txt", "disputes.selections.txt"


@dataclass(frozen=True)
class Review:
    table: Path
    selections: int
    agreement: Agreement | None
    failures: list[str]


def review(
    sources: Paths,
    *,
    out: StrPath,
    pick: str = "bands",
    count: int | None = None,
    clips: bool = False,
    audio: StrPath | None = None,
    tables: StrPath | None = None,
    label_column: str | Sequence[str] | None = None,
    seed: int = 0,
    compare: bool = False,
    time_expansion: int | None = None,
    columns: Sequence[str] = (),
    model: StrPath | None = None,
    timezone: str | None = None,
) -> Review:
    """Write a Raven sound selection table with an empty Verdict column into the new folder `out`.

    `sources` are results folders or tables of detections, of which up to `count` (30) of each class are picked, or
    for "nights" up to `count` (1) of each class, site and night.
    With `compare` they are two reviewers' copies of such a table, and the new one holds their disputes.
    """
    inputs, out = as_paths(sources), absolute(out)
    require_choice(pick, PICKS, "way to pick")
    if (tables or label_column or model) and (compare or pick != "unmatched"):
        raise UsageError("--tables, --label-column and --model are for --pick unmatched.")
    require_existing([*inputs, *as_paths(audio), *as_paths(tables)])
    count = (1 if pick == "nights" else 30) if count is None else count
    if count < 1:
        raise UsageError("The count must be at least 1.")
    if not is_free(out):
        raise UsageError(f"{out}: is not empty, and may hold verdicts. Choose a new folder.")
    index = None if audio is None else AudioIndex(find_recordings(absolute(audio)))
    zone = time_zone(timezone) if timezone else None
    agreement, failures = None, list[str]()
    if compare:
        if len(set(inputs)) != 2 or any(path.is_dir() for path in inputs):
            raise UsageError("--compare takes two tables, one from each reviewer.")
        agreement = agreement_of(read_verdicts(inputs, index), *inputs)
        chosen = agreement.disputes
    else:
        detections, failures = read_detections(inputs, index, columns, by_night=pick == "nights", zone=zone)
        if pick == "unmatched":
            card = card_behind(detections, inputs) if model is None else read_card(absolute(model))
            detections = unmatched(detections, card, tables, as_names(label_column), columns)
        if not len(detections["file"]):
            kind = {"unmatched": "unmatched detections", "nights": "detections on nights that are still open"}
            raise KatydidError(f"{', '.join(map(str, inputs))}: holds no {kind.get(pick, 'detections')}.")
        chosen = pick_detections(detections, pick, count, seed, visit_numbers(detections) if pick == "nights" else None)

    recordings = sorted(map(Path, set(chosen["file"])), key=natural_order)
    if lost := [path for path in recordings if not path.exists()]:
        raise KatydidError(f"{lost[0]}: is not there. Name the folder that now holds the recordings with --audio.")
    chosen = laid_end_to_end(chosen, AudioIndex(recordings), recordings)
    name = DISPUTES_TABLE if compare else REVIEW_TABLE
    with atomic_folder(out) as partial:
        if clips:
            chosen["Clip"] = write_clips(chosen, partial / CLIPS_FOLDER, checked_expansion(time_expansion))
        write_bytes(partial / name, encoded(render_raven(chosen).text, "raven"))
    return Review(out / name, len(chosen["file"]), agreement, failures)
