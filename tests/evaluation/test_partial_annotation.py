from pathlib import Path

import numpy as np

from raven_katydid.annotations.frame import complete
from raven_katydid.audio.recording import AudioInfo
from raven_katydid.dataset.labelled import LabelledRecording
from raven_katydid.evaluation.calibration import from_annotations
from raven_katydid.evaluation.detectors import FromTables
from raven_katydid.evaluation.matching import Resolution
from raven_katydid.evaluation.metrics import call_metrics
from raven_katydid.evaluation.reference import Reference
from raven_katydid.evaluation.sweep import judge_all


def seconds(begins_s, label, **columns):
    return complete({"begin_s": begins_s, "end_s": np.add(begins_s, 1), "label": label, **columns})


def trial(annotations, detections):
    """`annotations` has the selections of each recording, and whether they are all of its calls."""
    recordings = [LabelledRecording(Path(name), "field", name, *marked) for name, marked in annotations.items()]
    infos = {one.path: AudioInfo(sample_rate=8000, frames=800_000, channels=1) for one in recordings}
    reference = Reference.of(recordings, infos, Resolution(), {})
    return reference, FromTables(reference, detections)


def test_without_full_annotation_precision_is_unknown_and_sets_no_threshold():
    annotations = {"some": (seconds(np.arange(6) * 3, "a"), False), "noise": (seconds([], "a"), True)}
    tested = trial(annotations, seconds(np.arange(30) * 3, "a", file="some", score=0.9))
    choice = from_annotations(*tested, None, "default")["a"]
    assert choice.calibration is None and "not fully annotated" in choice.note
    figures = call_metrics(*tested, "default")
    assert [figures["pooled"][key] for key in ("recall", "precision", "f1", "average_precision")] == [1, *[None] * 3]
    assert (figures["mean_average_precision"], figures["recordings_partly_annotated"]) == (None, 1)


def test_precision_comes_from_the_recordings_that_are_fully_annotated():
    calls = seconds(np.arange(6) * 3, "a")
    detections = seconds([*np.arange(12) * 3] * 2, "a", file=["some"] * 12 + ["all"] * 12, score=0.9)
    tested = trial({"some": (calls, False), "all": (calls, True)}, detections)
    assert from_annotations(*tested, None, "default")["a"].calibration.precision == 0.5
    assert call_metrics(*tested, "default")["pooled"]["precision"] == 0.5


def test_denying_one_class_says_nothing_of_the_others():
    absences = seconds([10, 20, 30, 30], "background", denied=["a", "", "a", "b"])
    detections = seconds([10, 20, 30] * 3, [*"aaabbbccc"], file="x", score=0.9)
    judged = judge_all(*trial({"x": (absences, False)}, detections), "default")
    assert [one.detections.begin_s.tolist() for one in judged] == [[10, 20, 30], [20, 30], [20]]
