"""Taking recordings into a results folder: what each one is, where it stands, and what the user said of it."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from raven_katydid.audio.clock import warn_of_doubtful_starts
from raven_katydid.cores import map_on_all_cores
from raven_katydid.files import common_folder
from raven_katydid.results.census import Sighting, check_old_reading, take_census, warn_of_copies
from raven_katydid.results.entries import FAILED, Entry
from raven_katydid.results.ids import recording_id
from raven_katydid.results.journal import Journal
from raven_katydid.results.placing import add_absent_copies, adopt_moved_old_results, archive_root, table_names, unseen
from raven_katydid.results.twins import with_twins_joined
from raven_katydid.wording import counted, listing

log = logging.getLogger(__name__)

_LASTING_OPTIONS = {
    "timezone": "--timezone",
    "time_pattern": "--time-pattern",
    "clock_offset_s": "--clock-offset",
    "given_expansion": "--time-expansion",
}
"""They are facts about a recording, so a later run that does not mention them leaves them as they were."""


@dataclass(slots=True)
class Arrival:
    entry: Entry
    """As the journal should have it. Its results are still the earlier ones, if any."""
    sighting: Sighting

    @property
    def ends(self) -> list[str]:
        return [entry.id for entry in self.sighting.known if entry.id != self.entry.id]


@dataclass(frozen=True)
class Intake:
    arrivals: list[Arrival]
    others: list[Entry]
    """The folder's other results."""


def take_in(inputs: Sequence[Path], paths: Sequence[str], journal: Journal, options: Mapping[str, Any]) -> Intake:
    """`paths` are the recordings under `inputs`. `options` are fields of their entries, and None where not given."""
    entries = journal.entries.values()
    sightings = take_census(paths, entries)
    adopt_moved_old_results(sightings, unseen(sightings, entries), common_folder(inputs))
    old = [one for one in sightings if one.earlier and not one.earlier.content and one.earlier.outcome != FAILED]
    map_on_all_cores(check_old_reading, old, "Checking earlier results")
    others = unseen(sightings, entries)
    root = archive_root(common_folder(inputs), sightings, others)
    for one in sightings:
        add_absent_copies(one, root)
    given = {name: value for name, value in options.items() if value is not None}
    arrivals = [
        Arrival(_placed(one, str(root or ""), table, given), one)
        for one, table in zip(sightings, table_names(sightings, root, others, journal), strict=True)
    ]
    _report(arrivals, others, inputs, given)
    return Intake(arrivals, others)


def _placed(one: Sighting, root: str, table: str, given: Mapping[str, Any]) -> Entry:
    file, earlier = one.file, one.earlier
    if earlier and not file.content:
        facts = dict(given)
    else:
        copies = tuple(copy.path for copy in one.files[1:])
        place = {"path": file.path, "stamp": file.stamp, "inode": file.inode, "root": root, "copies": copies}
        facts = {"content": file.content, **place, "table": table, "is_replaced": False, **given}
    if earlier and all(getattr(earlier, name) == value for name, value in facts.items()):
        return earlier
    if earlier is None:
        inherited = {name: getattr(one.displaced, name) for name in _LASTING_OPTIONS if one.displaced}
        return Entry(recording_id(file.path, file.content), **inherited | facts)
    new_id = recording_id(file.path, file.content) if file.content else earlier.id
    former = sorted({old for entry in one.known for old in (entry.id, *entry.former_ids)} - {new_id})
    return replace(earlier, id=new_id, former_ids=tuple(former), **facts)


def _report(arrivals: Sequence[Arrival], others: Sequence[Entry], inputs: Sequence[Path], given: Mapping) -> None:
    entries = [arrival.entry for arrival in arrivals]
    warn_of_copies([arrival.sighting for arrival in arrivals], others)
    searched = tuple(os.path.join(folder, "") for folder in inputs)  # noqa: PTH118
    if lost := [entry.path for entry in others if entry.path.startswith(searched)]:
        log.warning(listing("Recordings that are out of reach, and whose results are kept", lost))
    for name, option in _LASTING_OPTIONS.items():
        if name not in given and (count := sum(bool(getattr(entry, name)) for entry in entries)):
            log.info("The %s of an earlier run still holds for %s.", option, counted(count, "recording"))


def account_for(entries: Sequence[Entry], journal: Journal) -> dict[str, int]:
    """Their detections by class. Also warns of whatever in them should not be taken at face value."""
    joined = with_twins_joined(entries, journal)
    if len(joined) < len(entries):
        twins = sorted({entry.path for entry in entries} - {entry.path for entry in joined})
        log.warning(listing("Copies in another format or with other metadata, which are counted once", twins))
    entries = joined
    detections = Counter(chain.from_iterable(stored.get("label", ()) for _, stored in journal.with_detections(entries)))
    unheard = Counter(name for entry in entries for name in entry.not_analysed)
    if unheard:
        lines = [f"{name}, in {counted(count, 'recording')}" for name, count in unheard.items()]
        log.warning(listing("Classes not analysed, as the sample rate is too low for them or for the model", lines))
    if flagged := [f"{entry.path}: {entry.flag}" for entry in entries if entry.flag]:
        log.warning(listing("Recordings that were analysed, but flagged", flagged))
    warn_of_doubtful_starts([entry.path for entry in entries if entry.has_doubtful_start])
    return dict(detections)
