"""Each selection as a sound file, in a folder for its label."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from raven_katydid.annotations.frame import Columns, rows_by_value, take
from raven_katydid.annotations.layout import safe_name
from raven_katydid.annotations.output import Writer
from raven_katydid.audio.finding import clip_stem
from raven_katydid.audio.recording import Recording
from raven_katydid.audio.writing import wav_bytes
from raven_katydid.errors import AudioError
from raven_katydid.files import common_folder, encode, relative_name
from raven_katydid.progress import track
from raven_katydid.wording import counted

UNLABELLED, UNSURE_ENDING = "unlabelled", " (unsure)"
_LONGEST_NAME_BYTES = 150
_ROUNDING_S = 0.002
_USED = ("label", "channel", "begin_s", "end_s", "table", "line")


def write_clips(selections: Columns, expansions: dict[Path, int | None], out: Path, writer: Writer) -> None:
    """`expansions` has each recording that was found, with what replaces its metadata's time expansion."""
    folders, stems = _folders(selections["label"]), _stems(expansions)
    taken: Counter[str] = Counter()
    rows_of = rows_by_value(selections["file"])
    with track("Cutting clips", len(selections["file"])) as advance:
        for file, rows in rows_of.items():
            own = take(selections, rows[np.argsort(selections["begin_s"][rows], kind="stable")])
            try:
                if Path(file) not in expansions:
                    lost = f"{file or own['table'][0]}: no audio was found for {counted(len(rows), 'selection')}."
                    raise AudioError(f"{lost} Name its folder with --audio.")
                with Recording(Path(file), time_expansion=expansions[Path(file)]) as recording:
                    for label, channel, begin_s, end_s, table, line in zip(*(own[name] for name in _USED), strict=True):
                        place = f"{table}, line {line}" if table else file
                        if content := _cut(recording, channel, begin_s, end_s, place, writer):
                            name = f"{folders[label]}/{clip_stem(stems[Path(file)], begin_s, end_s, channel)}"
                            writer.selections += writer.write_bytes(out / f"{_numbered(name, taken)}.wav", content)
                        advance(1)
            except AudioError as error:
                writer.fail(error)


def _cut(recording: Recording, channel: int, begin_s: float, end_s: float, place: str, writer: Writer) -> bytes | None:
    """The times are the file's as Raven plays it. The clip has the true sample rate, as it keeps no metadata."""
    info = recording.info
    played_s = info.duration_s * info.time_expansion
    if begin_s > played_s or channel > info.channels:
        has = f"lasts {played_s:.3f} s" if begin_s > played_s else f"has {counted(info.channels, 'channel')}"
        writer.fail(AudioError(f"{place}: cannot be cut, as {recording.path.name} {has}."))
        return None
    samples, subtype = recording.exact_excerpt(
        begin_s / info.time_expansion, min(end_s, played_s) / info.time_expansion
    )
    if not samples.size:
        writer.losses["selections of no length"] += 1
        return None
    if end_s > played_s + _ROUNDING_S:
        writer.losses["what a selection has past the end of its recording"] += 1
    return wav_bytes(samples[channel - 1 : channel], info.sample_rate, subtype)


def _folders(labels: Iterable[str]) -> dict[str, str]:
    """Names that --folder-labels reads back rightly, to which a comma or a leading hyphen would say more."""
    taken: Counter[str] = Counter()
    names = {}
    for label in set(labels):
        sure = label.strip("? ")
        name = _short(re.sub(r"^-|,", "_", sure))
        names[label] = (name + UNSURE_ENDING * (sure != label)) if sure else UNLABELLED
    # A label that needed no change has first call on its name.
    return {label: _numbered(names[label], taken) for label in sorted(names, key=lambda one: (names[one] != one, one))}


def _stems(recordings: Iterable[Path]) -> dict[Path, str]:
    """Namesakes are told apart by their folders."""
    namesakes = defaultdict(list)
    for path in recordings:
        namesakes[path.stem.casefold()].append(path)
    stems: dict[Path, str] = {}
    for paths in namesakes.values():
        root = common_folder(paths)
        stems |= {path: _short("_".join(relative_name(path, root).with_suffix("").parts)) for path in paths}
    return stems


def _short(name: str) -> str:
    return safe_name(encode(name)[:_LONGEST_NAME_BYTES].decode(errors="ignore"))


def _numbered(name: str, taken: Counter[str]) -> str:
    """`name`, or "name (2)" and so on if it is taken in any letter case."""
    taken[name.casefold()] += 1
    return name if taken[name.casefold()] == 1 else _numbered(f"{name} ({taken[name.casefold()]})", taken)
