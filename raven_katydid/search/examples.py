"""The user's examples, as sounds to compare with."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from raven_katydid.annotations.frame import Columns, box_of, complete, concatenate, slowed, take
from raven_katydid.annotations.gathering import read_archive
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.annotations.playback import Playback
from raven_katydid.annotations.verdicts import CONFIRMED, VERDICT, column_called, read_verdicts
from raven_katydid.audio.finding import find_recordings
from raven_katydid.audio.front_end import USABLE_SHARE
from raven_katydid.audio.recording import AUDIO_SUFFIXES, Recording
from raven_katydid.dataset.folder_labels import labels_by_folder
from raven_katydid.dataset.labelled import IGNORED, class_of
from raven_katydid.errors import KatydidError, UsageError
from raven_katydid.files import require_existing
from raven_katydid.project.settings import BACKGROUND, ClassSettings
from raven_katydid.results.journal import journal_files
from raven_katydid.results.named_types import typical_of_named_types
from raven_katydid.results.reading import read_results
from raven_katydid.search.calls import GAPS_S, Calls
from raven_katydid.search.hearing import BLOCK_S
from raven_katydid.search.songs import PIECE_S, songs_in
from raven_katydid.search.sounds import BOX, Sound, Spectrogram, Values
from raven_katydid.wording import counted, listing

log = logging.getLogger(__name__)

MOST_EXAMPLES = 2000
_MOST_OF_A_NAMED_TYPE = 10
_UNNAMED = "match"
_LONGEST_S = 60
"""Of a longer example, only the start is used."""
_SHORTEST_SONG_S = 1
_CLEAR_DB, _LOOSEST_S = 12, 1.5
"""A call this clear need not fill a box this short. In a longer one it is a stranger that interrupts a song."""
_SPARSE_SHARE, _ALONE_DB, _LOUDEST_CALLS = 0.1, 25, 5


@dataclass(frozen=True)
class Example:
    label: str
    origin: str
    """Where the user will find it."""
    sounds: Columns
    gap_s: float | None
    """The longest pause within calls like it. A song has none."""
    sample_rate: int

    @property
    def traits(self) -> Values:
        """A row for each call, and one for its song."""
        traits, is_song = self.sounds["traits"].astype(np.float32), self.sounds["is_song"]
        return np.vstack([traits[~is_song], traits[is_song].mean(axis=0)]) if is_song.any() else traits

    @property
    def least_rate(self) -> float:
        """Of a recording that can hold it."""
        return min(self.sample_rate, 2 * float(np.median(self.sounds["high_hz"])) / USABLE_SHARE)


def read_examples(
    source: Path,
    archive: Sequence[str],
    *,
    folder_labels: bool,
    label_columns: Sequence[str],
    time_expansion: int | None,
) -> list[Example]:
    """A useless one is refused. But a confirmed call was not chosen as an example, and may be passed over."""
    selections, examples, refusals = _selections_in(source, archive, folder_labels, label_columns), [], {}
    for row, label in enumerate(selections["label"]):
        try:
            examples.append(example_of(take(selections, [row]), time_expansion))
        except KatydidError as error:
            if not _is_results(source):
                raise
            refusals[label] = error
    if lacking := sorted(refusals.keys() - {one.label for one in examples}):
        raise refusals[lacking[0]]
    if passed_over := len(selections["label"]) - len(examples):
        log.info("Passed over %s, too faint or out of reach.", counted(passed_over, "confirmed call"))
    return examples


def _is_results(source: Path) -> bool:
    return source.is_dir() and bool(journal_files(source))


def _selections_in(source: Path, archive: Sequence[str], folder_labels: bool, label_columns: Sequence[str]) -> Columns:
    """As Raven shows them. A whole file has no end. A table's audio may be in the archive."""
    require_existing([source])
    if _is_results(source):
        results = read_results(source).judged()
        found = take(results.detection_columns, results.detection_columns["verdict"] == CONFIRMED)
        file_of = dict(zip(results.recording_columns["id"], results.recording_columns["file"], strict=True))
        boxes = {name: found[name] for name in ("channel", "label", *BOX)}
        boxes = results.retimed(boxes, found["recording"].tolist(), Playback.to_played)
        confirmed = complete({**boxes, "file": [file_of[one] for one in found["recording"]]})
        selections = concatenate([confirmed, typical_of_named_types(source, _MOST_OF_A_NAMED_TYPE)])
    elif source.suffix.lower() in AUDIO_SUFFIXES:
        selections = _whole_files([(source, source.parent.name if folder_labels else source.stem)])
    elif folder_labels and source.is_dir():
        said = labels_by_folder(find_recordings(source), ())
        selections = _whole_files([(path, label) for path, whole in said.items() for label in whole.present])
    else:
        selections = _in_tables(source, archive, label_columns)
    labels = np.array([class_of(label, ClassSettings()) for label in selections["label"]], object)
    selections = take(selections | {"label": labels}, (labels != IGNORED) & (labels != BACKGROUND))
    if not len(selections["label"]):
        raise UsageError(
            f"{source}: holds no example. Give a table with a box around a call, a results folder with a confirmed "
            "call or a named type, or an audio file. "
            "If folders of audio are named after their species, add --folder-labels."
        )
    if len(selections["label"]) > MOST_EXAMPLES:
        raise UsageError(f"{source}: has over {MOST_EXAMPLES:,} examples. With so many, `train` a detector instead.")
    return selections


def _whole_files(labelled: Sequence[tuple[Path, str]]) -> Columns:
    files, labels = [str(path) for path, _ in labelled], [label for _, label in labelled]
    return complete({"file": files, "label": labels, "begin_s": np.zeros(len(files)), "end_s": math.inf})


def _in_tables(source: Path, archive: Sequence[str], label_columns: Sequence[str]) -> Columns:
    near = find_recordings(source) if source.is_dir() else find_recordings(source.parent, recursive=False)
    named = map(Path, set(read_archive([source], label_columns=label_columns).columns["file"]))
    near = sorted({*near, *(path for path in named if path.is_absolute() and path.is_file())})
    stems = {path.stem for path in near}
    audio = AudioIndex([*near, *(path for path in map(Path, archive) if path.stem not in stems)])
    tables = read_archive([source], label_columns=label_columns, audio=audio).as_annotations()
    if tables.failures:
        raise KatydidError("\n".join(tables.failures.values()))
    if lost := [f"{table} ({', '.join(names[:3])})" for table, names in tables.missing_audio.items()]:
        raise KatydidError(listing("Examples whose audio is neither beside them nor in the archive", lost))
    selections = tables.without_repeats().columns
    if column_called(VERDICT, selections):
        return read_verdicts([source], audio).as_annotations()
    return selections if selections["label"].any() else complete({**selections, "label": _UNNAMED})


def example_of(selection: Columns, time_expansion: int | None = None) -> Example:
    """From one row, as Raven shows it."""
    with Recording(Path(selection["file"][0]), time_expansion=time_expansion) as recording:
        place = f" at {selection['begin_s'][0]:g} s" if math.isfinite(selection["end_s"][0]) else ""
        origin = f'{recording.path}: the example of "{selection["label"][0]}"{place}'
        return _example(recording, slowed(selection, 1 / recording.info.time_expansion), origin)


def _example(recording: Recording, selection: Columns, origin: str) -> Example:
    info, channel = recording.info, int(selection["channel"][0])
    begin_s, end_s, low_hz, high_hz = box_of(selection, 0)
    if not high_hz > low_hz:
        low_hz, high_hz = 0, info.sample_rate / 2
    is_whole = not math.isfinite(end_s)
    if begin_s >= info.duration_s or end_s <= 0:
        raise KatydidError(f"{origin} lies outside its audio, which lasts {info.duration_s * info.time_expansion:g} s.")
    if low_hz >= info.sample_rate / 2 or channel > info.channels:
        held = f"{info.channels} channel(s) up to {info.sample_rate / 2 / info.time_expansion:g} Hz"
        raise KatydidError(f"{origin} lies outside its audio, which has {held}.")
    end_s = min(end_s, info.duration_s, begin_s + _LONGEST_S)
    # With as much around it as a block has, by which to know its background.
    first_s = max(0, min(begin_s, (begin_s + end_s - BLOCK_S) / 2, info.duration_s - BLOCK_S))
    heard = recording.excerpt(first_s, max(end_s, first_s + BLOCK_S))
    if not heard.size:
        raise KatydidError(f"{origin} lies past the part of its audio that can be read.")
    samples = heard[heard.var(axis=1).argmax() if is_whole else channel - 1]
    spectrogram = Spectrogram.of(samples, info.sample_rate)
    frames, bins = spectrogram.frames_of(begin_s - first_s, end_s - first_s), spectrogram.bins_of(low_hz, high_hz)
    is_all = is_whole or end_s - begin_s > min(PIECE_S, max(_SHORTEST_SONG_S, 0.95 * info.duration_s))
    sounds, gap_s = _in_stretch(spectrogram, frames, bins) if is_all else _in_box(spectrogram, frames, bins)
    if not sounds:
        raise KatydidError(f"{origin} is silent, or nothing in it stands out from the noise. Choose a clearer one.")
    return Example(selection["label"][0], origin, spectrogram.boxes(sounds), gap_s, info.sample_rate)


def _in_box(spectrogram: Spectrogram, frames: slice, bins: slice) -> tuple[list[Sound], float | None]:
    """A long box is of a song if what it holds goes on outside it, or if no call that fills it stands out."""
    call, gap_s, fit = Calls(spectrogram).in_box(frames, bins) or (None, None, 0)
    length = frames.stop - frames.start
    is_loose = call and call.contrast_db > _CLEAR_DB and length * spectrogram.hop_s < _LOOSEST_S
    is_call = call and fit > 0.6 and (is_loose or call.frames.stop - call.frames.start > length / 2)
    may_be_song = not is_call and length * spectrogram.hop_s >= _SHORTEST_SONG_S
    if may_be_song and (songs := _loudest(spectrogram, songs_in(spectrogram, frames, bins))):
        return songs, None
    return [call] if call else [], gap_s


def _in_stretch(spectrogram: Spectrogram, frames: slice, bins: slice) -> tuple[list[Sound], float | None]:
    """Its song. If that is a few clear calls with quiet between them, each is an example too."""
    calls = Calls(spectrogram).all_in(bins, GAPS_S[0])
    calls = _loudest(spectrogram, [one for one in calls if frames.start <= one.frames.start < frames.stop])
    songs = _loudest(spectrogram, songs_in(spectrogram, frames, bins))
    filled = sum(one.frames.stop - one.frames.start for one in calls) / (frames.stop - frames.start)
    if calls and (not songs or (filled < _SPARSE_SHARE and calls[0].contrast_db > _ALONE_DB)):
        band = calls[0].bins
        own = [one for one in songs if one.bins.start < band.stop and band.start < one.bins.stop]
        return calls[:_LOUDEST_CALLS] + own, GAPS_S[0]
    return songs, None


def _loudest(spectrogram: Spectrogram, sounds: list[Sound]) -> list[Sound]:
    """The loudest, and then those in its band that are nearly as loud."""
    energy = np.array([spectrogram.power[one.frames, one.bins].sum() for one in sounds])
    loud = [sounds[at] for at in np.argsort(-energy, kind="stable") if energy[at] > energy.max() / 10]
    return [one for one in loud if loud[0].bins.start <= (one.bins.start + one.bins.stop) / 2 <= loud[0].bins.stop]
