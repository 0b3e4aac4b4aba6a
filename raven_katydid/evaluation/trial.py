"""Setting a detector against annotated recordings."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from raven_katydid.annotations.frame import Columns, slowed
from raven_katydid.annotations.gathering import detection_tables_in, read_archive
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.audio.recording import AudioInfo
from raven_katydid.cores import map_on_all_cores
from raven_katydid.dataset.koogu_clips import read_class_list
from raven_katydid.dataset.labelled import LabelledRecording
from raven_katydid.dataset.sources import audio_infos
from raven_katydid.detection.raw_scores import read_scores
from raven_katydid.detection.readout import Readout, Timeline, reopened
from raven_katydid.detection.scanning import Listening, scan_with_progress
from raven_katydid.detection.scores import Scores
from raven_katydid.errors import KatydidError
from raven_katydid.evaluation.detectors import Detector, FromTables
from raven_katydid.evaluation.matching import Resolution
from raven_katydid.evaluation.reference import Reference
from raven_katydid.files import find_files
from raven_katydid.model.card import ModelCard, ModelClass
from raven_katydid.model.protocol import Model
from raven_katydid.project.settings import BACKGROUND
from raven_katydid.results.entries import HEARD
from raven_katydid.results.reading import Results
from raven_katydid.results.selections import as_selections, locate
from raven_katydid.spans import covered_s
from raven_katydid.wording import counted, listing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trial:
    reference: Reference
    detector: Detector
    failures: list[str]
    heard_in_training: list[Path] = field(default_factory=list)
    suppressed: Sequence[str] = ()

    @property
    def warnings(self) -> list[str]:
        known = {*self.suppressed, *(one.name for one in self.detector.classes)}
        unheard = Counter(
            name for names in self.reference.not_analysed for name in names if name not in self.suppressed
        )
        groups = {
            "Recordings that the model was trained on, which flatter it": [one.name for one in self.heard_in_training],
            "Classes not analysed, whose calls there are left out": [
                f"{name}, in {counted(count, 'recording')}" for name, count in sorted(unheard.items())
            ],
            "Annotated labels that are not among the detector's classes": sorted(self.reference.rows_of.keys() - known),
        }
        return [listing(title, items) for title, items in groups.items() if items]

    def warn(self) -> None:
        for warning in self.warnings:
            log.warning(warning)


def try_model(model: Model, recordings: Sequence[LabelledRecording], grouping: str) -> Trial:
    outcomes: dict[Path, Scores | KatydidError] = {}
    for expansion in {recording.time_expansion for recording in recordings}:
        paths = [recording.path for recording in recordings if recording.time_expansion == expansion]
        scan_with_progress(paths, model, outcomes.__setitem__, Listening(None, expansion, fingerprinted=True))
    return _from_scores(recordings, outcomes, model.card, model.card.class_names, grouping)


def try_stored_scores(
    folder: Path, card: ModelCard | None, recordings: Sequence[LabelledRecording], grouping: str
) -> Trial:
    """Without a card, as for Koogu's own scores, every class has a threshold of 0.5."""
    stored = AudioIndex(path.with_suffix("") for path in find_files(folder, {".npz"}))
    outcomes: dict[Path, Scores | KatydidError] = {}
    for path in (recording.path for recording in recordings):
        try:
            found = stored.find(str(path), path) or folder / path.name
            outcomes[path] = read_scores(found.with_name(f"{found.name}.npz"), path)
        except KatydidError as error:
            outcomes[path] = error
    return _from_scores(recordings, outcomes, card, read_class_list(folder), grouping)


def try_results(results: Results, recordings: Sequence[LabelledRecording]) -> Trial:
    """A recording that the results do not have was not analysed, and so says nothing of them."""
    located, known = locate(results, (one.path for one in recordings)), results.recordings.set_index("id")
    if not located:
        raise KatydidError(f"{results.folder}: has no results for these recordings.")
    infos, failures = audio_infos(recordings)
    unheard = known.classes_not_analysed[known.outcome.isin(HEARD)].to_dict()
    labels = {label for one in recordings for label in (*one.selections["label"], *one.folder_classes) if label}
    never = labels - {*results.classes, BACKGROUND}
    not_analysed = {path: {*never, *unheard.get(located.get(path), results.classes)} for path in infos}
    reference = _reference(recordings, infos, Resolution(), failures, not_analysed)
    return Trial(
        reference,
        FromTables(reference, _at_true_speed(as_selections(results, located), infos), results.classes),
        failures,
    )


def try_tables(source: Path, recordings: Sequence[LabelledRecording]) -> Trial:
    """A recording without a table of detections has none."""
    infos, failures = audio_infos(recordings)
    archive = read_archive(detection_tables_in([source]), audio=AudioIndex(infos), may_be_other_text=source.is_dir())
    if not archive.checked_recordings:
        raise KatydidError(
            "\n".join([*archive.failures.values(), f"{source}: is not a model, and has no table for these recordings."])
        )
    archive.report()
    reference = _reference(recordings, infos, Resolution(), failures, {})
    detector = FromTables(reference, _at_true_speed(archive.without_repeats().columns, infos))
    return Trial(reference, detector, [*failures, *archive.failures.values()])


def _at_true_speed(selections: Columns, infos: Mapping[Path, AudioInfo]) -> Columns:
    speed_of = {str(path): 1 / info.time_expansion for path, info in infos.items()}
    return slowed(selections, np.array([speed_of.get(file, 1) for file in selections["file"]]))


def _from_scores(
    recordings: Sequence[LabelledRecording],
    outcomes: Mapping[Path, Scores | KatydidError],
    card: ModelCard | None,
    names: Sequence[str],
    grouping: str,
) -> Trial:
    scores = {path: outcome for path, outcome in outcomes.items() if isinstance(outcome, Scores)}
    failures = [str(outcome) for outcome in outcomes.values() if isinstance(outcome, KatydidError)]
    failures += [f"{path}: {fault}." for path, scored in scores.items() for fault in scored.findings.faults]
    if card:
        grid = card.front_end.scored
        resolution, readout = Resolution(grid.segment_s, grid.advance_s), Readout.of(card, grouping=grouping)
        recordings = [recording.mixed_down() for recording in recordings] if card.front_end.mono else recordings
    else:
        longest = max((scored.segments for scored in scores.values()), key=len, default=None)
        resolution = (
            Resolution(longest.duration_s[0], np.r_[longest.begin_s[1:], longest.end_s][0]) if longest else Resolution()
        )
        top_hz = np.finfo(float).max
        classes = tuple(
            ModelClass(name=name, low_hz=0, high_hz=top_hz, duration_s=resolution.advance_s) for name in names
        )
        readout = Readout(classes, resolution.advance_s, grouping)
    infos = {path: scored.info for path, scored in scores.items()}
    not_analysed = {path: readout.not_analysed(info.sample_rate) for path, info in infos.items()}
    reference = _reference(recordings, infos, resolution, failures, not_analysed)

    def calls_of(scored: Scores) -> dict[int, Columns]:
        if scored.values.shape[2] != len(readout.classes):
            raise KatydidError(f"{scored.path}: its scores are for other classes.")
        with reopened(scored) as recording:
            return readout.calls(scored, readout.tracks(recording, scored), least=0)

    calls, tracks = dict(zip(scores, map_on_all_cores(calls_of, list(scores.values()), "Boxing"), strict=True)), []
    for (number, channel), start_s in zip(reference.tracks, reference.extents.begin_s, strict=True):
        scored = scores[reference.recordings[number].path]
        if channel not in scored.channels:
            raise KatydidError(f"{scored.path}: its scores lack channel {channel}.")
        tracks.append((scored, channel, start_s, calls[scored.path].get(channel)))

    trained_on = [one for one in (card.provenance.get("recordings", []) if card else []) if not one["held_out"]]
    fingerprints = {one["audio"] for one in trained_on}
    # Stored scores have no fingerprint, but its first part is the length.
    likely = {(one["name"], one["audio"].partition("-")[0]) for one in trained_on}
    heard = [
        path
        for path, scored in scores.items()
        if (
            scored.findings.fingerprint in fingerprints
            if scored.findings.fingerprint
            else (path.name, str(scored.info.frames)) in likely
        )
    ]
    return Trial(
        reference,
        Timeline.of(readout, tracks),
        failures,
        sorted(heard),
        [one.name for one in readout.classes if one.suppress],
    )


def _reference(
    recordings: Sequence[LabelledRecording],
    infos: Mapping,
    resolution: Resolution,
    failures: list[str],
    not_analysed: Mapping,
) -> Reference:
    for failure in failures:
        log.error("%s", failure)
    if not infos:
        raise KatydidError("None of the annotated recordings could be scored.")
    reference = Reference.of(recordings, infos, resolution, not_analysed)
    is_unknown = covered_s(reference.extents, reference.ignored) >= reference.extents.duration_s - 1e-6
    if is_unknown.all() and not reference.rows_of and not any(reference.not_analysed):
        raise KatydidError(f"{reference.recordings[0].path.parent}: nothing is labelled yet, so nothing can be tested.")
    return reference
