"""`discover`: the types of sound that recur in an archive without labels."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import chain, zip_longest
from pathlib import Path

from raven_katydid.audio.recording import Recording
from raven_katydid.conversion.foreign import open_any_model
from raven_katydid.cores import map_on_all_cores
from raven_katydid.detection.archive_job import ArchiveJob
from raven_katydid.ecology.strata import Stretch, by_clock_hour, draw, recorder_of, stratify
from raven_katydid.errors import AudioError, UsageError
from raven_katydid.files import Paths, StrPath, common_folder, relative_name
from raven_katydid.reports.pages import claim
from raven_katydid.reports.types import TYPES_PAGE, write_types_page
from raven_katydid.results.reading import read_results
from raven_katydid.search.calls import GAPS_S
from raven_katydid.search.discovering import find_types
from raven_katydid.search.hearing import Hearing
from raven_katydid.search.publishing import Listened

log = logging.getLogger(__name__)

_LOWEST_HZ = 1000
_PART_S = 300


def discover(
    audio: Paths,
    *,
    out: StrPath,
    band: tuple[float, float] | None = None,
    model: StrPath | None = None,
    hours: float = 10,
    channels: Sequence[int] | None = None,
    time_expansion: int | None = None,
    timezone: str | None = None,
    time_pattern: str | None = None,
    clock_offset: str | float | timedelta | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    shard: tuple[int, int] | None = None,
) -> Listened:
    """Write the sounds that recur, as `type 1`, `type 2` and so on, to the results folder `out`, with types.html.

    `band` is in hertz. What `model` detects is left out. Of more than `hours` of audio, a sample is heard.
    """
    low_hz, high_hz = band or (_LOWEST_HZ, 1e7)
    if not 0 <= low_hz < high_hz < math.inf or not hours > 0:
        raise UsageError("A band is its lowest and then its highest frequency in hertz, and the hours must be above 0.")
    job = ArchiveJob.of(audio, out, channels, time_expansion, timezone, time_pattern, clock_offset, shard)
    claim(job.out / TYPES_PAGE)
    detector = None if model is None else open_any_model(model)
    paths, most_s, notice = _sample(job, 3600 * hours)
    if notice:
        log.warning(notice)
    hearing = Hearing(float(low_hz), float(high_hz), GAPS_S[:1], with_songs=True, most_s=most_s)
    found = find_types(replace(job, paths=paths), hearing, detector, workers, scheduler)
    if not shard:
        write_types_page(read_results(job.out), notice, has_model=detector is not None)
    return found


def _sample(job: ArchiveJob, budget_s: float) -> tuple[list[str], float, str]:
    """The recordings to hear, how much of each, and what to tell the user. The strata take turns."""
    root = common_folder(job.inputs)
    path_of = {relative_name(Path(path), root): path for path in job.paths}

    def header_of(name: Path) -> Stretch | None:
        path = Path(path_of[name])
        try:
            with Recording(path, time_expansion=job.options["given_expansion"]) as recording:
                whole = Stretch(name, recorder_of(path, root, recording.metadata), 0, recording.info.duration_s)
        except AudioError:  # it is kept, so that it is reported
            return None
        start = job.clock.start(path, recording.metadata.start)
        return replace(whole, time=next(by_clock_hour(whole, start, job.clock.zone)).time) if start else whole

    stretches = list(filter(None, map_on_all_cores(header_of, list(path_of), "Reading headers")))
    if (total_s := sum(one.end_s for one in stretches)) <= budget_s:
        return job.paths, math.inf, ""
    most_s = max(min(_PART_S, budget_s), budget_s / len(stretches))
    dated, undated = [one for one in stretches if one.time], [one for one in stretches if not one.time]
    strata = chain(stratify(dated, ["recorder", "hour"]).values(), stratify(undated, ["recorder"]).values())
    turns = zip_longest(*(draw(members, clip_s=most_s, most_s=most_s, seed=0) for members in strata))
    left_out, heard_s = {path_of[one.name] for one in stretches}, 0.0
    for turn in turns:
        # In random order, as the time may run out before every stratum has had its turn.
        for one, _ in draw([one for one, _ in filter(None, turn)], clip_s=most_s, most_s=most_s, seed=1):
            if heard_s < budget_s:
                left_out.remove(path_of[one.name])
                heard_s += min(one.end_s, most_s)
    part = f"the first {most_s / 60:.3g} min of " * any(one.end_s > most_s for one in stretches)
    notice = (
        f"This is a sample: {heard_s / 3600:.3g} of {math.ceil(total_s / 360) / 10:,} hours, from {part}"
        f"{len(stretches) - len(left_out):,} of {len(stretches):,} recordings, spread over recorders and hours of the "
        "day. A rare sound may be missing. To hear more, raise --hours."
    )
    return [path for path in job.paths if path not in left_out], most_s, notice
