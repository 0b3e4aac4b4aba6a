"""A stand-in for Koogu's `from_selection_table_map` that keeps the paper's soft labels."""

import csv
import logging
import tempfile
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from model_bundle.koogu import read_filterspec
from raven_katydid.annotations.frame import Columns, complete, concatenate, rows_by_value, take
from raven_katydid.atomic import atomic_folder, is_free
from raven_katydid.audio.filters import butterworth_taps, filter_blocks
from raven_katydid.audio.front_end import Framing
from raven_katydid.audio.recording import Recording
from raven_katydid.audio.resampling import read_at_rate
from raven_katydid.cores import map_on_all_cores
from raven_katydid.dataset.koogu_clips import write_class_list, write_clips
from raven_katydid.dataset.labelled import IGNORED
from raven_katydid.dataset.labels import soft_labels
from raven_katydid.dataset.preparation import PreparedRecording
from raven_katydid.dataset.segments import Cutter
from raven_katydid.dataset.store import EVERYTHING, store, stretches_near
from raven_katydid.errors import UsageError
from raven_katydid.files import StrPath, absolute, read_text
from raven_katydid.plugin.reader import AnnotationReader
from raven_katydid.project.settings import BACKGROUND, SegmentSettings
from raven_katydid.spans import Spans

__all__ = ["Spans", "from_selection_table_map", "soft_labels"]

log = logging.getLogger(__name__)

_FLAT_SHARE = 0.9875
"""Of the Nyquist frequency: the top of the paper's band."""


def from_selection_table_map(
    audio_settings: Mapping[str, Any],
    audio_seltab_list: Sequence[Sequence[str]] | StrPath,
    audio_root: StrPath,
    seltab_root: StrPath | None,
    output_root: StrPath,
    annotation_reader: Any = None,
    desired_labels: Sequence[str] | None = None,
    remap_labels_dict: Mapping[str, str] | None = None,
    negative_class_label: str | None = None,
    *,
    centralize: bool | Collection[str] = False,
    advance_by_class: Mapping[str, float] | None = None,
) -> dict[str, int]:
    """Write Koogu's prepared clips to a new folder, and return the number of clips of each class.

    The arguments are Koogu's. Every clip that touches a call is kept, with its soft label, and those of the
    label "background" get all zeros. `centralize` applies the penalty to all classes, or to those named.
    """
    out = absolute(output_root)
    if not is_free(out):
        raise UsageError(f"{out}: is not empty. Choose a new folder for the prepared clips.")
    rate = round(audio_settings["desired_fs"])
    framing = Framing(
        sample_rate=rate,
        segment=round(audio_settings["clip_length"] * rate),
        advance=round(audio_settings["clip_advance"] * rate),
    )
    design = read_filterspec(audio_settings.get("filterspec"))
    marked = _read_tables(
        audio_seltab_list, Path(audio_root), Path(seltab_root or ""), annotation_reader or AnnotationReader()
    )

    renames = remap_labels_dict or {}
    labels = {renames.get(label, label) for columns in marked.values() for label in columns["label"]}
    names = list(desired_labels or sorted(labels - {BACKGROUND}))
    centralized = frozenset(names if centralize is True else centralize or ())
    cutter = Cutter(framing, names, SegmentSettings(), advance_by_class or {}, centralized)

    def prepare(name: str) -> np.ndarray:
        classes = [renames.get(label, label) for label in marked[name]["label"]]
        is_wanted = np.array([one in names or one == BACKGROUND for one in classes], bool)
        selections = take(marked[name] | {"label": np.array(classes, object)}, is_wanted)
        is_whole = negative_class_label is not None
        with tempfile.TemporaryDirectory(dir=partial) as scratch, Recording(Path(audio_root, name)) as recording:
            blocks = read_at_rate(recording, rate, flat_to_hz=_FLAT_SHARE * rate / 2)
            blocks = filter_blocks(blocks, butterworth_taps(design, rate)) if design else blocks
            wanted = EVERYTHING if is_whole else stretches_near(Spans.of_rows(selections), framing)
            audio = store(blocks, wanted, Path(scratch, "audio"))
            is_lost = (selections["channel"] > audio.channels) | (selections["begin_s"] * rate >= audio.length)
            lost = [f"has {is_lost.sum()} selections past its end or on a channel that it lacks"] * bool(is_lost.any())
            for fault in recording.faults + lost:
                log.warning("%s: %s.", recording.path, fault)
            selections["label"][is_lost] = IGNORED
            prepared = PreparedRecording(name, "focal", name, audio, selections, is_whole)
            segments = cutter.cut([prepared], background_advance_s=framing.advance_s)
            if is_whole:
                segments = replace(segments, labels=np.column_stack([segments.labels, segments.is_background]))
            if len(segments):
                write_clips(
                    segments, rate, partial / f"{name}.npz", normalised=audio_settings.get("normalize_clips", True)
                )
            return segments.per_class

    all_names = names if negative_class_label is None else [*names, negative_class_label]
    with atomic_folder(out) as partial:
        counts = sum(map_on_all_cores(prepare, list(marked), "Preparing clips"), np.zeros(len(all_names), int))
        write_class_list(all_names, partial)
    return dict(zip(all_names, counts.tolist(), strict=True))


def _read_tables(
    pairs: Sequence[Sequence[str]] | StrPath, audio_root: Path, table_root: Path, reader: Any
) -> dict[str, Columns]:
    if not isinstance(pairs, list | tuple):
        pairs = [row for row in csv.reader(read_text(Path(pairs)).split("\n")) if len(row) >= 2]  # type: ignore[arg-type]
    parts: dict[str, list[Columns]] = defaultdict(list)
    for audio, table, *_ in pairs:
        if Path(audio).is_absolute() or ".." in Path(audio).parts:
            raise UsageError(f"{audio}: must be a path within audio_root, as its clips are named after it.")
        is_folder = (audio_root / audio).is_dir()
        times, _, labels, channels, files = reader(str(table_root / table), multi_file=is_folder)
        spans = Spans.of(times)
        columns = complete(
            {"begin_s": spans.begin_s, "end_s": spans.end_s, "label": labels, "channel": np.add(channels, 1)}
        )
        for file, rows in (rows_by_value(np.array(files, object)) if is_folder else {"": slice(None)}).items():
            parts[str(Path(audio, file))].append(take(columns, rows))
    return {name: concatenate(columns) for name, columns in parts.items()}
