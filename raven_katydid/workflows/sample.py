"""`sample`: a stratified sample of an archive, as clips to label in Raven."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from raven_katydid.annotations.frame import complete
from raven_katydid.annotations.headers import SOURCE_HEADER, STRATA_CSV
from raven_katydid.annotations.playback import Playback
from raven_katydid.annotations.spreadsheet import frame_as_csv
from raven_katydid.annotations.writing import encoded, render_raven
from raven_katydid.atomic import atomic_folder, is_free, write_bytes
from raven_katydid.audio.clock import Clock, is_doubtful, warn_of_doubtful_starts
from raven_katydid.audio.finding import CLIPS_FOLDER, recordings_in
from raven_katydid.audio.metadata import checked_expansion
from raven_katydid.audio.recording import Recording
from raven_katydid.audio.writing import wav_bytes
from raven_katydid.cores import map_on_all_cores
from raven_katydid.ecology.strata import FACTORS, Stretch, by_clock_hour, draw, recorder_of, stratify
from raven_katydid.errors import AudioError, KatydidError, UsageError, require_choice
from raven_katydid.files import Paths, StrPath, absolute, as_names, as_paths, common_folder, relative_name
from raven_katydid.results.census import without_copies
from raven_katydid.wording import listing

log = logging.getLogger(__name__)

SAMPLE_TABLE = "sample.selections.txt"


@dataclass(frozen=True)
class Sampled:
    table: Path
    clips: int
    strata: pd.DataFrame
    """For each stratum, its levels, and how many recordings were `available` and `sampled`."""
    failures: list[str]


def sample(
    audio: Paths,
    *,
    out: StrPath,
    by: str | Sequence[str] = ("recorder", "hour"),
    count: int = 1,
    clip_s: float = 3,
    most_s: float = 60,
    seed: int = 0,
    timezone: str | None = None,
    time_pattern: str | None = None,
    time_expansion: int | None = None,
) -> Sampled:
    """Draw `count` recordings from each stratum, and cut up to `most_s` of each into clips in the new folder `out`."""
    factors = [require_choice(name, FACTORS, "way to stratify") for name in dict.fromkeys(as_names(by))]
    if not (count >= 1 and 0.05 <= clip_s <= 3600 and 0 < most_s < np.inf):
        raise UsageError("The count must be at least 1, a clip from 0.05 to 3600 s, and the most to take above 0 s.")
    inputs, out = as_paths(audio), absolute(out)
    if not is_free(out):
        raise UsageError(f"{out}: is not empty, and may hold labels. Choose a new folder.")
    clock = Clock.of(timezone, time_pattern) if set(factors) - {"recorder"} else None
    root = common_folder(inputs)
    failures: list[str] = []
    path_of = {relative_name(path, root): path for path in without_copies(recordings_in(inputs, failures))}
    stretches = _stretches(path_of, root, clock, checked_expansion(time_expansion), failures)
    names = {one.name for one in stretches}
    stretches = [one for one in stretches if one.end_s - one.begin_s >= clip_s - 1e-6]
    if short := sorted(names - {one.name for one in stretches}):
        log.warning(listing("Recordings left out, as they are shorter than a clip", short))
    if not stretches:
        raise KatydidError(f"{inputs[0]}: has no readable recording with a start time that lasts {clip_s:g} s.")

    rows: list[dict[str, Any]] = []
    strata = []
    with atomic_folder(out) as partial:
        for levels, members in stratify(stretches, factors).items():
            sampled = 0
            for stretch, starts_s in draw(members, clip_s=clip_s, most_s=most_s, seed=seed):
                try:
                    rows += _write_clips(
                        path_of[stretch.name], stretch, starts_s, clip_s, partial, len(rows) + 1, time_expansion
                    )
                except AudioError as error:  # the next in the draw takes its place
                    log.error("%s", error)
                    failures.append(str(error))
                else:
                    if (sampled := sampled + 1) == count:
                        break
            strata.append((*levels, len(members), sampled))
        if not rows:
            raise KatydidError(f"{inputs[0]}: none of the recordings drawn could be read.")
        columns = complete({name: [row[name] for row in rows] for name in rows[0]})
        columns["file"] = np.array([str(out / name) for name in columns["file"]], object)
        columns["file_start_s"] = np.cumsum(columns["end_s"]) - columns["end_s"]
        write_bytes(partial / SAMPLE_TABLE, encoded(render_raven(columns).text, "raven"))
        frame = pd.DataFrame(strata, columns=[*factors, "available", "sampled"])
        write_bytes(partial / STRATA_CSV, frame_as_csv(frame))
    _report_empty(frame, factors)
    return Sampled(out / SAMPLE_TABLE, len(rows), frame, failures)


def _stretches(
    path_of: dict[Path, Path], root: Path | None, clock: Clock | None, expansion: int | None, failures: list[str]
) -> list[Stretch]:
    undated, unreadable, in_utc, doubtful = [], [], [], []

    def read_header(name: Path) -> list[Stretch]:
        try:
            with Recording(path_of[name], time_expansion=expansion) as recording:
                whole = Stretch(name, recorder_of(path_of[name], root, recording.metadata), 0, recording.declared_s)
        except AudioError as error:
            unreadable.append(str(error))
            return []
        if clock is None:
            return [whole]
        if start := clock.start(path_of[name], recording.metadata.start):
            in_utc.append(start.utcoffset() == timedelta(0) and not clock.zone)
            doubtful.extend([str(path_of[name])] * is_doubtful(start))
            return list(by_clock_hour(whole, start, clock.zone))
        undated.append(str(path_of[name]))
        return []

    found = [one for several in map_on_all_cores(read_header, list(path_of), "Reading headers") for one in several]
    if undated:
        advice = "\nGive --time-pattern, or sample --by recorder."
        unreadable.append(listing("Recordings left out, as their start time is not known", sorted(undated)) + advice)
    for failure in sorted(unreadable):
        log.error("%s", failure)
        failures.append(failure)
    warn_of_doubtful_starts(sorted(doubtful))
    if any(in_utc):
        log.warning("Some recorders kept UTC, so their hours are in UTC. Give --timezone for local hours.")
    return found


def _write_clips(
    path: Path,
    stretch: Stretch,
    starts_s: list[float],
    clip_s: float,
    folder: Path,
    first_number: int,
    expansion: int | None,
) -> list[dict[str, Any]]:
    """The samples as they are, at their true rate. Returns a row of the table for each clip."""
    with Recording(path, time_expansion=expansion) as recording:
        rate = recording.info.sample_rate
        length = round(clip_s * rate)
        whole, subtype = recording.exact_excerpt(starts_s[0], starts_s[0] + len(starts_s) * length / rate)
        skipped_s = Playback(pauses_s=recording.pauses_s).skipped_by(np.array(starts_s))
    if whole.shape[1] < (len(starts_s) - 0.01) * length:
        raise AudioError(f"{path}: is truncated or damaged, and ends before {starts_s[-1] + clip_s:.1f} s.")
    (folder / CLIPS_FOLDER).mkdir(exist_ok=True)
    rows = []
    for number, start_s in enumerate(starts_s):
        clip = whole[:, number * length : (number + 1) * length]
        # Plain, and unlike any other, so that the table finds its clips wherever the folder moves.
        name = f"{first_number + number:05}_{re.sub(r'[^A-Za-z0-9-]+', '_', path.stem)[:80]}_at_{start_s:g}s.wav"
        (folder / CLIPS_FOLDER / name).write_bytes(wav_bytes(clip, rate, subtype))
        time = stretch.time and stretch.time + timedelta(seconds=start_s - stretch.begin_s + skipped_s[number])
        box = {"begin_s": 0, "end_s": clip.shape[1] / rate, "low_hz": 0, "high_hz": rate / 2}
        origin = {"Recorder": stretch.recorder, SOURCE_HEADER: str(path), "Source Offset (s)": f"{start_s:.3f}"}
        rows.append({"file": f"{CLIPS_FOLDER}/{name}", **box, **origin, "Clock Time": time.isoformat() if time else ""})
    return rows


def _report_empty(strata: pd.DataFrame, factors: Sequence[str]) -> None:
    empty = strata[strata["sampled"] == 0]
    if len(empty):
        *outer, inner = factors
        groups = empty.groupby(outer, sort=False) if outer else [((), empty)]
        lines = [" ".join([*map(str, key), inner, _ranges(rows[inner])]) for key, rows in groups]
        log.warning(listing(f"{len(empty):,} of {len(strata):,} strata have no recording. The gaps", lines))


def _ranges(levels: "pd.Series[Any]") -> str:
    """Neighbouring rows of the strata, each run by its two ends."""
    runs = np.split(levels.to_numpy(), np.flatnonzero(np.diff(levels.index) > 1) + 1)
    return ", ".join(" to ".join(dict.fromkeys(map(str, run[[0, -1]]))) for run in runs)
