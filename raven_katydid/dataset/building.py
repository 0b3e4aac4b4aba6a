"""A project's training set, from its sources to its segments."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import CORE, Columns, complete, concatenate, is_filled, rows_by_value, take
from raven_katydid.atomic import remove_leftovers
from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.cores import map_on_all_cores
from raven_katydid.dataset.box_targets import HAS_BAND
from raven_katydid.dataset.labelled import LabelledRecording, Survey
from raven_katydid.dataset.noise import generated_background
from raven_katydid.dataset.preparation import PreparedRecording, has_real_band, prepare_recording
from raven_katydid.dataset.segments import Cutter, Segments, even_advances
from raven_katydid.dataset.sources import report_survey, survey
from raven_katydid.dataset.splits import Split, split_recordings
from raven_katydid.errors import AudioError, KatydidError
from raven_katydid.project.folder import PROJECT_FILE, Project
from raven_katydid.project.settings import Settings
from raven_katydid.spans import Spans
from raven_katydid.wording import did_you_mean, listing

log = logging.getLogger(__name__)

_OUR_AUDIO = re.compile(r"(noise-)?[0-9a-f]{16}\.(f16|json)")
_ENOUGH_REAL_BACKGROUND = 100
_SPARE_SHARE = 0.25


@dataclass(frozen=True)
class ClassSummary:
    name: str
    calls: int
    recordings: int
    """Copies count once."""
    shortest_s: float
    duration_s: float
    """Of the median call."""
    longest_s: float
    low_hz: float
    high_hz: float
    gap_s: float = 0
    """A silence that is shorter than nearly all of those between its calls."""
    has_bands: bool = False


@dataclass(frozen=True)
class Dataset:
    front_end: FrontEnd
    classes: list[ClassSummary]
    recordings: list[PreparedRecording]
    split: Split
    advance_by_class: dict[str, float]
    balanced: Segments
    unbalanced: Segments
    """All segments at the front end's own advance, as detection would cut them."""
    training: Segments
    validation: Segments
    reclaimed: Segments
    """`training`, and what is held out only for its first half."""
    additive: Segments
    """Background to add to other segments. None of it comes from validation recordings."""
    held_out: list[LabelledRecording]
    """Those that are never trained on."""
    failures: list[str]

    @property
    def class_names(self) -> list[str]:
        return [summary.name for summary in self.classes]


def model_front_end(settings: Settings) -> FrontEnd:
    """Only `stream` can learn from clips and still score shorter segments. For the others a clip is a segment."""
    audio, network, clip_s = settings.audio, settings.training.network, settings.training.clip_s
    if clip_s and network != "stream":
        audio = audio.model_copy(update={"segment_s": clip_s, "advance_s": clip_s / 2})
    return FrontEnd.for_frames(audio) if network == "crnn" else FrontEnd.design(audio, per_segment=network != "stream")


def front_end_for(settings: Settings, of_model: FrontEnd | None = None) -> FrontEnd:
    """That of the training examples, which are the model's segments or else clips of several."""
    front_end, clip_s = of_model or model_front_end(settings), settings.training.clip_s
    if not clip_s or front_end.per_segment:
        return front_end
    clip = front_end.advance * round(clip_s / front_end.advance_s)
    return front_end.model_copy(update={"segment": max(clip, front_end.segment)})


def build_dataset(project: Project, front_end: FrontEnd) -> Dataset:
    settings = project.settings
    found = survey(settings.source, settings.classes)
    report_survey(found)
    _check_class_names(project, found)
    recordings, failures = prepare_audio(
        [one for one in found.recordings if one.path not in project.left_out], front_end, project
    )
    for failure in failures:
        log.error("%s", failure)
    if faults := [f"{one.name}: {fault}" for one in recordings for fault in one.faults + one.left_out]:
        log.warning(listing("Faults in recordings that are used", faults))
    # The pulses of a chorus look like single calls, which a network that hears shapes would then learn to pass over.
    taught = settings.training
    choruses = taught.network == "stream" and (not taught.shapes or bool(taught.clip_s))
    recordings.append(generated_background(front_end, project.prepared_audio, choruses=choruses))
    if project.products == project.folder:  # the runs of an experiment share their audio
        _remove_unused_audio(project, recordings)
    classes = summarise(recordings)
    if not classes:
        raise KatydidError(
            f"{project.folder}: no labelled call was found in readable audio. Run `raven-katydid audit` to see why."
        )
    names = [summary.name for summary in classes]
    if lost := sorted(set(found.class_names) - set(names)):
        log.warning(listing("Classes left out, as none of their calls can be used", lost))

    wishes = settings.segments.centralize_by_class
    short_s = front_end.segment_s / 2 * settings.segments.centralize_short_calls
    centralized = frozenset(one.name for one in classes if wishes.get(one.name, one.duration_s < short_s))
    plain = Cutter(front_end, names, settings.segments, {}, centralized)
    advances = even_advances(recordings, front_end, settings.segments)
    unbalanced = plain.cut(recordings, background_advance_s=front_end.advance_s)
    balanced = replace(plain, advance_by_class=advances).cut(recordings, background_advance_s=front_end.advance_s)
    dense = plain.cut(recordings, background_advance_s=settings.segments.additive_advance_s)

    rows, columns = np.nonzero(balanced.labels > 0)
    split = split_recordings(
        recordings,
        {(number, names[column]) for number, column in zip(balanced.recording[rows], columns, strict=True)},
        share=settings.training.validation_share,
        segment_s=front_end.segment_s,
        seed=settings.training.seed,
    )
    if split.by_time:
        log.warning(
            listing("Classes with one recording, validated on its last part, which flatters them", split.by_time)
        )
    if split.unvalidated:
        log.warning(listing("Classes that can spare no recording for checking progress", split.unvalidated))
    is_training = _is_on_side(balanced, split, front_end, validation=False)
    training = balanced.subset(is_training)
    if absent := [name for name, count in zip(names, training.per_class, strict=True) if not count]:
        raise KatydidError(
            listing(f"{project.folder}: classes whose every call touches an ignored or blank label", absent)
        )
    reclaimed = (
        _too_dear(balanced, split) if settings.training.reclaim_focal and settings.training.epochs > 1 else set()
    )
    held_out = {recordings[number].name for number in split.held_out - reclaimed}
    return Dataset(
        front_end,
        classes,
        recordings,
        split,
        advances,
        balanced,
        unbalanced,
        training,
        unbalanced.subset(_is_on_side(unbalanced, split, front_end, validation=True)),
        balanced.subset(is_training | np.isin(balanced.recording, list(reclaimed))),
        _additive(dense.subset(_is_on_side(dense, split, front_end, validation=False))),
        [one for one in found.recordings if str(one.path) in held_out],
        found.failures + failures,
    )


def _check_class_names(project: Project, found: Survey) -> None:
    """A misspelt name in project.toml would otherwise change nothing, and say nothing."""
    classes, segments = project.settings.classes, project.settings.segments
    labels, names = sorted(found.labels - {""}), found.class_names
    for key, given, known in [
        ("classes.rename", classes.rename, labels),
        ("classes.keep", classes.keep, [*labels, *classes.rename.values()]),
        ("classes.ignore", classes.ignore, [*labels, *classes.rename.values()]),
        ("classes.suppress", classes.suppress, [*names, classes.reject]),
        ("segments.advance_by_class", segments.advance_by_class, names),
        ("segments.centralize_by_class", segments.centralize_by_class, names),
    ]:
        if unknown := [name for name in given if name not in known]:
            raise KatydidError(
                f'{project.folder / PROJECT_FILE}: {key} names "{unknown[0]}", which no recording has. '
                + did_you_mean(unknown[0], known)
            )


def prepare_audio(
    labelled: Sequence[LabelledRecording], front_end: FrontEnd, project: Project
) -> tuple[list[PreparedRecording], list[str]]:
    """The recordings that could be read, and a message for each that could not."""

    def attempt(recording: LabelledRecording) -> PreparedRecording | str:
        try:
            prepared = prepare_recording(recording, front_end, project.prepared_audio)
        except AudioError as error:
            return str(error)
        if recording.folder_classes:  # its calls were found, and not drawn
            return prepared
        is_drawn = has_real_band(recording.selections, prepared.source_rate)
        return replace(prepared, selections=prepared.selections | {HAS_BAND: is_drawn})

    for folder in dict.fromkeys([project.folder, project.products, project.prepared, project.prepared_audio]):
        remove_leftovers(folder)
    outcomes = map_on_all_cores(attempt, labelled, "Preparing audio")
    failures = [outcome for outcome in outcomes if isinstance(outcome, str)]
    return [outcome for outcome in outcomes if not isinstance(outcome, str)], failures


def _remove_unused_audio(project: Project, recordings: Sequence[PreparedRecording]) -> None:
    in_use = {recording.audio.path.stem for recording in recordings}
    for path in project.prepared_audio.iterdir():
        if _OUR_AUDIO.fullmatch(path.name) and path.stem not in in_use:
            path.unlink()


def summarise(recordings: Sequence[PreparedRecording]) -> list[ClassSummary]:
    own_calls = [{name: one.calls[name] for name in CORE} | {"file": one.fingerprint} for one in recordings]
    calls = concatenate(list(map(complete, own_calls)))
    has_band = np.concatenate([is_filled(one.calls, HAS_BAND) for one in recordings])
    summaries = []
    for name, rows in sorted(rows_by_value(calls["label"]).items()):
        shortest_s, median_s, longest_s = np.percentile(Spans.of_rows(calls)[rows].duration_s, [0, 50, 100]).tolist()
        low_hz = max(0, round(np.percentile(calls["low_hz"][rows], 10)))
        high_hz = round(np.percentile(calls["high_hz"][rows], 90))
        independent = len(set(calls["file"][rows]))
        boxing = _gap_s(take(calls, rows), median_s), bool(has_band[rows].any())
        summaries.append(
            ClassSummary(name, len(rows), independent, shortest_s, median_s, longest_s, low_hz, high_hz, *boxing)
        )
    return summaries


def _gap_s(calls: Columns, usual_s: float) -> float:
    calls = take(calls, np.lexsort([calls["begin_s"], calls["channel"], calls["file"].astype(str)]))
    is_next = (calls["file"][1:] == calls["file"][:-1]) & (calls["channel"][1:] == calls["channel"][:-1])
    gaps_s, lengths_s = calls["begin_s"][1:] - calls["end_s"][:-1], calls["end_s"] - calls["begin_s"]
    # Boxes that mostly overlap are harmonics or two animals, and say nothing of the pause between calls.
    gaps_s = gaps_s[is_next & (gaps_s > -np.minimum(lengths_s[1:], lengths_s[:-1]) / 2)]
    return float(0.8 * np.percentile(gaps_s.clip(0), 10)) if len(gaps_s) else usual_s


def _too_dear(segments: Segments, split: Split) -> set[int]:
    """Recordings that are not worth holding out to the end.

    Focal ones, and the last parts of others, set no thresholds. The rest hold more of a class than it can spare.
    """
    totals, rows_of = np.maximum(1, segments.per_class), rows_by_value(segments.recording)
    shares = {
        number: (segments.subset(rows_of.get(number, slice(0))).per_class / totals).max() for number in split.held_out
    }
    return {
        *split.cut_s,
        *(n for n, share in shares.items() if share > _SPARE_SHARE or segments.recordings[n].kind == "focal"),
    }


def _is_on_side(segments: Segments, split: Split, front_end: FrontEnd, *, validation: bool) -> NDArray[np.bool_]:
    cut_s = np.array([split.cut_s.get(n, np.inf) for n in range(len(segments.recordings))])
    cut_s[list(split.held_out)] = -np.inf
    from_cut_s = segments.first / front_end.sample_rate - cut_s[segments.recording]
    return from_cut_s >= front_end.segment_s if validation else from_cut_s <= -front_end.segment_s


def _additive(segments: Segments) -> Segments:
    """Field background, as in the paper. Where there is little, any background and generated noise will do."""
    is_field = segments.is_background & np.isin(segments.kinds, ["field", "noise"])
    return segments.subset(is_field if is_field.sum() >= _ENOUGH_REAL_BACKGROUND else segments.is_background)
