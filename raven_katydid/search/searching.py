"""From examples to a results folder of their best matches."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from raven_katydid.annotations.frame import Columns, concatenate, rows_by_value, take
from raven_katydid.audio.recording import audio_info
from raven_katydid.detection.archive_job import ArchiveJob
from raven_katydid.errors import AudioError, KatydidError
from raven_katydid.files import digest, encode
from raven_katydid.results.folder import plan_of
from raven_katydid.results.intake import Intake
from raven_katydid.results.journal import Journal
from raven_katydid.results.locking import writing_as
from raven_katydid.results.reading import read_results
from raven_katydid.search.examples import Example
from raven_katydid.search.hearing import Hearing, sounds_of
from raven_katydid.search.index import Index
from raven_katydid.search.matching import Matcher, best_of
from raven_katydid.search.publishing import Labels, Listened, folder_for, publish, refuse_other_results
from raven_katydid.wording import counted

log = logging.getLogger(__name__)

COUNT = 100
_BAND_LEEWAY = 1.25


def find_matches(
    examples: Sequence[Example],
    job: ArchiveJob,
    *,
    count: int = COUNT,
    combine: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[int, int], None] = lambda *_: None,
) -> Listened:
    by_label = defaultdict(list)
    for one in sorted(examples, key=lambda one: one.label):
        by_label[one.label].append(one)
    sounds = {label: concatenate([one.sounds for one in own]) for label, own in by_label.items()}
    labels = Labels.like(sounds, {label: min(one.least_rate for one in own) for label, own in by_label.items()})
    matcher = Matcher.of({label: np.vstack([one.traits for one in own]) for label, own in by_label.items()})
    rounded = [(label, traits.round(1).tolist()) for label, traits in matcher.wanted.items()]
    name = f"search-{digest(encode(repr(rounded)))[:8]}"
    index = Index(job.out, _hearing_for(examples), on_progress)
    with writing_as(job.writer, job.out):
        journal = Journal(job.out, job.writer)
        refuse_other_results(journal, "search")
        intake = job.take_in(journal)
        _refuse_unheard(examples, intake)
        folder = folder_for(journal, intake, name, labels)
        index.fill(job.share_of(intake.arrivals), workers, scheduler)
        if job.shard:
            return Listened.of(job, index)
        confirmed = _learn(matcher, index, intake) if plan_of(journal) else Counter()
        counts = {label: count + confirmed[label] for label in sounds}
        chosen = best_of(_matches(matcher, index, intake, labels, counts), counts)
        return publish(job, folder, intake, index, labels, chosen, combine=combine)


def _hearing_for(examples: Sequence[Example]) -> Hearing:
    sounds, gaps_s = concatenate([one.sounds for one in examples]), {one.gap_s for one in examples}
    band_hz = float(sounds["low_hz"].min()) / _BAND_LEEWAY, float(sounds["high_hz"].max()) * _BAND_LEEWAY
    return Hearing(*band_hz, tuple(sorted(filter(None, gaps_s))), bool(sounds["is_song"].any()))


def _refuse_unheard(examples: Sequence[Example], intake: Intake) -> None:
    highest, best_rate = max(examples, key=lambda one: one.least_rate), 0
    for entry in (one.entry for one in intake.arrivals):
        with suppress(AudioError):  # it is reported when it is listened to
            best_rate = max(best_rate, audio_info(Path(entry.path), entry.given_expansion).sample_rate)
        if max(best_rate, entry.sample_rate or 0) >= highest.least_rate:
            return
    if best_rate:
        raise KatydidError(
            f"{highest.origin} reaches {np.median(highest.sounds['high_hz']) / 1000:.1f} kHz, which is too high for "
            f"these recordings. Their Nyquist frequency is at most {best_rate / 2000:g} kHz. Leave it out."
        )


def _learn(matcher: Matcher, index: Index, intake: Intake) -> Counter[str]:
    """From the folder's verdicts. Returns how many calls of each label were confirmed."""
    results = read_results(index.out)
    verdicts = results.verdict_columns
    rows_of, confirmed = rows_by_value(verdicts["recording"]), Counter[str]()
    for entry, heard in index.each([one for one in intake.arrivals if one.entry.id in rows_of]):
        own = heard.playback.to_played(take(verdicts, rows_of[entry.id]))
        confirmed.update(matcher.learn(sounds_of(heard), own, results.renames))
    if rows_of:
        rejected = sum(map(len, matcher.rejected.values()))
        log.info("Learning from %s and %d rejected.", counted(confirmed.total(), "confirmed call"), rejected)
    return confirmed


def _matches(
    matcher: Matcher, index: Index, intake: Intake, labels: Labels, counts: dict[str, int]
) -> Iterator[Columns]:
    for entry, heard in index.each(intake.arrivals):
        unheard = labels.not_analysed(heard.info.sample_rate)
        found = matcher.matches(sounds_of(heard), [label for label in counts if label not in unheard], counts)
        yield found | {"recording": np.full(len(found["score"]), entry.id, object)}
