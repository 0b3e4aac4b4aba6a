"""Files that differ and yet hold the same samples under one name, as after conversion to FLAC or a change of metadata.

Only listening shows that, so each has its own entry, and they become one when results are read.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from raven_katydid.results.census import backup_words, is_gone
from raven_katydid.results.entries import DEAD, Entry
from raven_katydid.results.ids import name_of
from raven_katydid.results.journal import Journal


def with_twins_joined(entries: Sequence[Entry], journal: Journal) -> list[Entry]:
    counts = Counter(entry.checksum for entry in entries if entry.checksum and entry.flag != DEAD)
    joined, twins = [], defaultdict(list)
    for entry in entries:
        if counts.get(entry.checksum, 0) > 1:
            twins[entry.checksum, name_of(entry.path, entry.content)].append(entry)
        else:
            joined.append(entry)
    return joined + [_joined(same, journal) if len(same) > 1 else same[0] for same in twins.values()]


def _joined(twins: list[Entry], journal: Journal) -> Entry:
    best, *rest = sorted(
        twins, key=lambda one: (not one.has_detections, is_gone(one.path), backup_words(one.path), one.path)
    )
    edited = next((one for one in (best, *rest) if one.table_digest and journal.owner(one.table) == "user"), best)
    return replace(
        best,
        former_ids=(*best.former_ids, *(old for one in rest for old in (one.id, *one.former_ids))),
        copies=(*best.copies, *(one.path for one in rest if not is_gone(one.path))),
        found_in=min(one.found_in for one in twins if one.settings == best.settings),
        table=edited.table,
        table_stamp=edited.table_stamp,
    )
