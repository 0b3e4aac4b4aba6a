"""From an archive to a results folder of the sounds that recur in it, by type."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from raven_katydid.annotations.class_names import read_class_names
from raven_katydid.annotations.frame import Columns, concatenate, take
from raven_katydid.audio.front_end import USABLE_SHARE
from raven_katydid.detection.archive_job import ArchiveJob
from raven_katydid.detection.archive_run import listening_for
from raven_katydid.detection.readout import Readout, detections_in
from raven_katydid.detection.scanning import scan_with_progress
from raven_katydid.detection.scores import Scores
from raven_katydid.errors import AudioError, UsageError
from raven_katydid.files import digest, encode
from raven_katydid.model.protocol import Model
from raven_katydid.results.entries import Entry
from raven_katydid.results.folder import plan_of
from raven_katydid.results.journal import Journal
from raven_katydid.results.locking import writing_as
from raven_katydid.results.named_types import DISCOVER
from raven_katydid.results.reading import read_results
from raven_katydid.search.calls import FINE_TRAITS
from raven_katydid.search.hearing import Hearing, sounds_of
from raven_katydid.search.index import Index
from raven_katydid.search.publishing import Labels, Listened, folder_for, publish, refuse_other_results
from raven_katydid.search.sounds import BOX, same_sounds
from raven_katydid.search.types import types_of
from raven_katydid.wording import counted

log = logging.getLogger(__name__)

MOST_TYPES = 150
MOST_OF_A_TYPE = 2000
_CLEAR_CALL_DB, _CLEAR_SONG_DB = 10, 5
_MOST_SOUNDS = 250_000


def find_types(
    job: ArchiveJob, hearing: Hearing, model: Model | None, workers: int | None, scheduler: str | None
) -> Listened:
    index = Index(job.out, hearing)
    with writing_as(job.writer, job.out):
        journal = Journal(job.out, job.writer)
        refuse_other_results(journal, DISCOVER)
        intake = job.take_in(journal)
        index.fill(job.share_of(intake.arrivals), workers, scheduler)
        if job.shard:
            return Listened.of(job, index)
        share, parts, rates = max(1, _MOST_SOUNDS // len(intake.arrivals)), [], {}
        known = _detected_by(model, [one.entry for one in intake.arrivals], workers) if model else {}
        for entry, heard in index.each(intake.arrivals):
            sounds = _unknown(sounds_of(heard), known.get(Path(entry.path)))
            sounds = take(sounds, _spread(len(sounds["channel"]), share))
            parts.append(sounds | {"recording": np.full(len(sounds["channel"]), entry.id, object)})
            rates[entry.id] = heard.info.sample_rate
        sounds = concatenate(parts)
        del parts
        types = _by_type(sounds) if rates else {}
        least_rates = {
            name: min(2 * own["high_hz"].max() / USABLE_SHARE, *map(rates.__getitem__, own["recording"]))
            for name, own in types.items()
        }
        labels = Labels.like(types, least_rates)
        sizes = [len(own["score"]) for own in types.values()]
        name = f"{DISCOVER}-{digest(encode(repr([labels.classes, sizes])))[:8]}"
        _refuse_renumbering(journal, name)
        chosen = concatenate(list(types.values()))
        return publish(job, folder_for(journal, intake, name, labels), intake, index, labels, chosen)


def _detected_by(model: Model, entries: Sequence[Entry], workers: int | None) -> dict[Path, Columns]:
    """In the time of each recording's sounds."""
    readout, found = Readout.of(model.card), {}

    def finish(path: Path, outcome: Scores | AudioError) -> None:
        if isinstance(outcome, Scores):  # the index has any error too
            found[path] = outcome.playback.to_played(detections_in(outcome, readout))

    for listening in dict.fromkeys(map(listening_for, entries)):
        paths = [Path(entry.path) for entry in entries if listening_for(entry) == listening]
        scan_with_progress(paths, model, finish, listening, workers)
    return found


def _unknown(sounds: Columns, detections: Columns | None) -> Columns:
    """Less what a model has detected, and songs that are only calls over again."""
    is_kept = ~sounds["is_song"] | sounds["is_steady"]
    one, other = same_sounds(sounds, of_smaller=False)
    is_kept[np.where(sounds["is_song"][one], one, other)[sounds["is_song"][one] != sounds["is_song"][other]]] = False
    if detections:
        both = {name: np.concatenate([sounds[name], detections[name]]) for name in ("channel", *BOX)}
        first, second = np.sort(same_sounds(both), axis=0)
        is_kept[first[(first < len(is_kept)) & (second >= len(is_kept))]] = False
    return take(sounds, is_kept)


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count, min(count, most), endpoint=False).astype(int)


def _by_type(sounds: Columns) -> dict[str, Columns]:
    sounds["traits"][~sounds["is_song"], FINE_TRAITS] = 0
    kind, typical = types_of(
        sounds.pop("traits"), sounds["contrast_db"] >= np.where(sounds["is_song"], _CLEAR_SONG_DB, _CLEAR_CALL_DB)
    )
    sounds["score"], count, types = typical.astype(float).round(4), int(kind.max(initial=-1)) + 1, {}
    if count > MOST_TYPES:
        log.warning("Of %d types, the %d commonest are kept. For the rest, narrow --band.", count, MOST_TYPES)
    if large := int((np.bincount(kind[kind >= 0]) > MOST_OF_A_TYPE).sum()):
        log.info("Only %d sounds are listed of each of the %s.", MOST_OF_A_TYPE, counted(large, "commonest type"))
    for number in range(min(count, MOST_TYPES)):
        rows, name = np.flatnonzero(kind == number), f"type {number + 1}"
        rows = rows[_spread(len(rows), MOST_OF_A_TYPE)]
        types[name] = take(sounds, rows) | {"label": np.full(len(rows), name, object)}
    return types


def _refuse_renumbering(journal: Journal, name: str) -> None:
    plan = plan_of(journal)
    if plan and plan.model != name and (read_class_names(journal.out) or len(read_results(journal.out).verdicts)):
        raise UsageError(
            f"{journal.out}: holds your names or verdicts, and the types would now be numbered differently. "
            "Choose another --out."
        )
