"""Which recordings some files are: new, known, moved, renamed, changed, or copies of one another."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from raven_katydid.audio.recording import Recording
from raven_katydid.cores import map_on_all_cores
from raven_katydid.errors import AudioError, cause_of
from raven_katydid.files import natural_order
from raven_katydid.results.entries import FAILED, Entry
from raven_katydid.results.ids import content_of, name_of
from raven_katydid.wording import listing

log = logging.getLogger(__name__)

_BACKUP = re.compile(r"back.?up|\bbak\b|cop(y|ie|ia)|kopie|duplicate|\bold\b", re.IGNORECASE)


@dataclass(slots=True)
class File:
    path: str
    stamp: str = ""
    inode: int = 0
    content: str = ""
    trouble: str = ""
    """Why it cannot be read."""

    @classmethod
    def at(cls, path: str) -> "File":
        try:
            status = os.stat(path)  # noqa: PTH116
        except OSError as error:
            return cls(path, trouble=cause_of(error).lower())
        # Recorders on one schedule fill their cards with the same names, sizes and times.
        return cls(path, f"{status.st_size}-{status.st_mtime_ns}", status.st_ino ^ (status.st_dev * (os.name == "nt")))

    def identify(self) -> "File":
        try:
            self.content = content_of(self.path)
        except OSError as error:
            self.trouble = cause_of(error).lower()
        return self

    def as_remembered(self, entry: Entry | None) -> "File":
        """One that is out of reach is taken to be as it was, so that no copy takes its place meanwhile."""
        if self.trouble and entry and entry.path == self.path and not entry.is_replaced:
            self.content, self.stamp, self.inode = entry.content, entry.stamp, entry.inode
        return self


@dataclass(slots=True)
class Sighting:
    """One recording among the files."""

    files: Sequence[File]
    """The original, and then its copies."""
    known: Sequence[Entry] = ()
    """The journal's entries for it, the best first."""
    displaced: Entry | None = None
    """What lay at its path before, and has not turned up elsewhere."""
    is_changed: bool = False
    """Though known, it must be heard again."""

    @property
    def file(self) -> File:
        return self.files[0]

    @property
    def earlier(self) -> Entry | None:
        return self.known[0] if self.known else None


def take_census(paths: Iterable[str], entries: Collection[Entry]) -> list[Sighting]:
    """In the order of the paths. Only files that are new or have changed are opened."""
    at_path = {entry.path: entry for entry in sorted(entries, key=lambda entry: (not entry.is_replaced, entry.number))}
    files = [File.at(path) for path in paths]
    for file in files:
        if (entry := at_path.get(file.path)) and (entry.stamp, entry.inode) == (file.stamp, file.inode):
            file.path, file.stamp, file.content = entry.path, entry.stamp, entry.content  # held once in memory
    map_on_all_cores(File.identify, [file for file in files if not (file.content or file.trouble)], "Recognising files")

    groups: dict[str, tuple[list[File], list[Entry]]] = defaultdict(lambda: ([], []))
    for file in files:
        if file.as_remembered(at_path.get(file.path)).content:
            groups[file.content][0].append(file)
    for entry in entries:
        if (content := entry.content or _content_now(entry)) in groups:
            groups[content][1].append(entry)
    sighted: dict[str, Sighting] = {}
    lost: dict[str, list[list[Entry]]] = {}
    while groups:
        content, group = groups.popitem()
        found, unfound = _recordings_among(*group)
        sighted |= {one.file.path: one for one in found}
        lost |= {content: unfound} if unfound else {}
    _find_renamed(sighted.values(), lost)
    for file in (file for file in files if not file.content):
        entry = at_path.get(file.path)
        sighted[file.path] = Sighting([file], [entry] if entry and not entry.is_replaced else [])
    sightings = [sighted[file.path] for file in files if file.path in sighted]

    claimed = {entry.id for one in sightings for entry in one.known}
    for one in (one for one in sightings if not one.file.trouble):
        entry = at_path.get(one.file.path)
        if entry and entry.id not in claimed and not entry.is_replaced and not _is_another(entry, one.file):
            one.displaced = entry
    map_on_all_cores(_check_for_edits, [one for one in sightings if _was_touched(one)], "Checking changed files")
    return sightings


def without_copies(paths: Iterable[str]) -> list[Path]:
    sightings = take_census(paths, [])
    warn_of_copies(sightings)
    return [Path(one.file.path) for one in sightings]


def warn_of_copies(sightings: Sequence[Sighting], others: Sequence[Entry] = ()) -> None:
    if copies := [f"{copy.path} is {one.file.path}" for one in sightings for copy in one.files[1:]]:
        log.warning(listing("Copies, which are counted once", copies))
    first = {entry.content: entry.path for entry in others}
    files = (one.file for one in sightings if one.file.content)
    if twins := [file for file in files if first.setdefault(file.content, file.path) != file.path]:
        lines = [f"{file.path} and {first[file.content]}" for file in twins]
        log.warning(listing("The same audio under unrelated names, so that each is counted", lines, most=3))


def in_order_of_originality(files: Iterable[File]) -> list[File]:
    """It must not depend on earlier runs, and a new copy must not take a recording away from its site."""

    def doubt(file: File) -> tuple[object, ...]:
        name, modified = os.path.split(file.path)[1], int(file.stamp.partition("-")[2])
        return backup_words(file.path), len(name), modified, file.path.count(os.sep), natural_order(file.path)

    return sorted(files, key=doubt)


def backup_words(path: str) -> int:
    return len(_BACKUP.findall(path))


def is_gone(path: str) -> bool:
    """Not behind a link that leads nowhere, nor in a folder that cannot be listed: just not there."""
    for place in (Path(path), *Path(path).parents):
        try:
            place.lstat()
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return False
        return str(place) != path and os.path.exists(place)  # noqa: PTH110
    return True


def _content_now(entry: Entry) -> str:
    """For an entry of format 1, whose audio may still be as it was."""
    file = File.at(entry.path)
    return file.identify().content if entry.outcome != FAILED and file.stamp == entry.stamp else ""


def _recordings_among(files: list[File], entries: list[Entry]) -> tuple[list[Sighting], list[list[Entry]]]:
    """All have the same content. A name that holds another, as "old x" holds "x", is of the same recording.

    Also returns the entries of each recording whose file is gone.
    """
    content = files[0].content
    if len(files) == 1 and [entry.path for entry in entries] in ([], [files[0].path]):
        return [Sighting(tuple(files), tuple(entries))], []
    name_at = {one.path: name_of(one.path, content) for one in (*files, *entries)}  # type: ignore[attr-defined]
    names = set(name_at.values())

    def original(path: str) -> str:
        words = name_at[path].split(" ")
        sizes = range(1, len(words) + 1)
        parts = (" ".join(words[at : at + size]) for size in sizes for at in range(len(words) - size + 1))
        return next(part for part in parts if part in names)

    files_of, entries_of = defaultdict(list), defaultdict(list)
    for file in files:
        files_of[original(file.path)].append(file)
    for entry in sorted(entries, key=lambda entry: (entry.outcome == FAILED, -entry.number)):
        entries_of[original(entry.path)].append(entry)
    lost = [known for name, known in entries_of.items() if name not in files_of and is_gone(known[0].path)]
    sightings = [
        Sighting(in_order_of_originality(same) if len(same) > 1 else same, entries_of.get(name, ()))
        for name, same in files_of.items()
    ]
    return sightings, lost


def _find_renamed(sightings: Collection[Sighting], lost: dict[str, list[list[Entry]]]) -> None:
    """Where a file is gone and its content has come under another name, something must also link the two places.

    That is the file's stamp, or its folder's name, or else that its archive is here and not on an unplugged drive.
    """
    if not lost:
        return
    moved = {one.earlier.root for one in sightings if one.earlier and one.earlier.path != one.file.path}
    folders = {part for folder in {os.path.split(one.file.path)[0] for one in sightings} for part in Path(folder).parts}

    def is_here(one: File | Entry) -> bool:
        return isinstance(one, File) or one.root in moved or Path(one.root).name in folders or Path(one.root).is_dir()

    links: list[Callable[[Any], object]] = [lambda one: one.stamp, lambda one: Path(one.path).parent.name, is_here]
    for link in links:
        waiting = defaultdict(list)
        for content, several in lost.items():
            for known in several:
                waiting[content, link(known[0])].append(known)
        for one in sightings if waiting else ():
            if not one.known and waiting.get(key := (one.file.content, link(one.file))):
                one.known = waiting[key].pop()
        lost = defaultdict(list)
        for (content, _), several in waiting.items():
            lost[content] += several


def _is_another(entry: Entry, file: File) -> bool:
    """Whether its header shows another recorder or time, as when a second card takes the drive letter of the first."""
    with suppress(AudioError), Recording(Path(file.path)) as recording:
        start, serial = recording.metadata.start, recording.metadata.serial
        pairs = [(entry.serial, serial), (entry.stated_start, start and start.isoformat())]
        return any(was and now and was != now for was, now in pairs)
    return False


def check_old_reading(one: Sighting) -> None:
    """Format 1 may hold only part of a compressed file, lack a triggered one's pauses, or lack a start."""
    entry = one.known[0]
    with suppress(AudioError), Recording(Path(one.file.path), time_expansion=entry.time_expansion) as recording:
        duration_s, start = recording.declared_s + float(recording.pauses_s[:, 1].sum()), recording.metadata.start
        one.is_changed |= abs(duration_s - (entry.duration_s or 0)) > 0.01 or bool(start and not entry.stated_start)


def _was_touched(one: Sighting) -> bool:
    earlier = one.earlier
    return bool(earlier and not one.file.trouble and earlier.path == one.file.path and earlier.stamp != one.file.stamp)


def _check_for_edits(one: Sighting) -> None:
    """An edit may lie between the places that make up a file's content."""
    one.is_changed = True
    with suppress(AudioError), Recording(Path(one.file.path), time_expansion=one.known[0].given_expansion) as recording:
        for _ in recording.blocks():
            pass
        one.is_changed = recording.checksum != one.known[0].checksum
