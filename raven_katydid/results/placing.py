"""Where recordings stand in a results folder: under which root, and with which table."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from raven_katydid.audio.site import site_of
from raven_katydid.files import relative_name
from raven_katydid.results.census import File, Sighting, in_order_of_originality, is_gone
from raven_katydid.results.entries import FAILED, TABLE_SUFFIX, Entry
from raven_katydid.results.ids import recording_id
from raven_katydid.results.journal import Journal


def unseen(sightings: Sequence[Sighting], entries: Collection[Entry]) -> list[Entry]:
    """The results that stay as they are, since their recordings are not among these."""
    seen = {entry.id for one in sightings for entry in (*one.known, one.displaced) if entry}
    return [entry for entry in entries if entry.id not in seen and entry.outcome != FAILED and not entry.is_replaced]


def archive_root(named: Path | None, sightings: Sequence[Sighting], others: Sequence[Entry]) -> Path | None:
    """The folder that was named, unless that is a part of an archive which was run as a whole before."""
    shared = {entry.root for entry in others}
    roots = set(shared)
    for one in sightings:
        if (entry := one.earlier) and entry.root in shared and one.file.path != entry.path:
            within = entry.path[len(entry.root) :]
            roots.update([one.file.path.removesuffix(within)] * one.file.path.endswith(within))  # the archive moved
    return next((parent for parent in reversed(named.parents) if str(parent) in roots), named) if named else None


def add_absent_copies(one: Sighting, root: Path | None) -> None:
    """A run on a part of an archive may meet a copy without its original, or the original without its copies."""
    paths = {path for entry in one.known for path in (entry.path, *entry.copies)} - {file.path for file in one.files}
    if paths and root and one.file.content:
        files = (File.at(path).identify() for path in paths if Path(path).is_relative_to(root))
        files = (file.as_remembered(one.earlier) for file in files if not is_gone(file.path))
        one.files = in_order_of_originality([*one.files, *(file for file in files if file.content == one.file.content)])


def adopt_moved_old_results(sightings: Sequence[Sighting], others: Sequence[Entry], root: Path | None) -> None:
    """Format 1 knew no content. If its audio has moved since, name and size must do, with the site or the time."""
    lost = defaultdict(list)
    for entry in others:
        if not entry.content and is_gone(entry.path):
            lost[Path(entry.path).name, entry.stamp.partition("-")[0]].append(entry)
    for one in sightings if lost else ():
        path = Path(one.file.path)
        namesakes = lost.get((path.name, one.file.stamp.partition("-")[0]), [])
        # A memory card keeps whole seconds, which two recorders can share.
        moved = [entry for entry in namesakes if entry.stamp == one.file.stamp and not entry.stamp.endswith("0" * 7)]
        same = moved or [
            entry
            for entry in namesakes
            if entry.site == site_of(path, root, entry.stated_site)
            and (path.parent.name == Path(entry.path).parent.name or entry.site == path.parent.name)
        ]
        if same and one.file.content:
            one.is_changed |= not one.known and same[0].stamp != one.file.stamp
            one.known = [*one.known, *same]
            namesakes[:] = [entry for entry in namesakes if entry not in same]


def table_names(
    sightings: Sequence[Sighting], root: Path | None, others: Sequence[Entry], journal: Journal
) -> list[str]:
    """Tables mirror the archive. One that was edited stays where it is, and a namesake goes under its own folder."""
    taken = {entry.table for entry in others}
    names: list[str] = []
    for one in sightings:
        entry, path = one.earlier, one.file.path
        within = path.removeprefix(str(root)).lstrip(os.sep) if root else str(relative_name(Path(path), None))
        name = within.replace(os.sep, "/") + TABLE_SUFFIX
        if entry and entry.table_digest and (name == entry.table or journal.owner(entry.table) == "user"):
            taken.add(entry.table)
            name = ""
        names.append(name)
    for number, (one, name) in enumerate(zip(sightings, names, strict=True)):
        if not name:
            names[number] = one.known[0].table
            continue
        folders = [recording_id(one.file.path, one.file.content), *(root.parts[1:] if root else ())]
        while name in taken and folders:
            name = f"{folders.pop()}/{name}"
        names[number] = name
        taken.add(name)
    return names
