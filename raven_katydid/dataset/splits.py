"""Which recordings are held out for validation. Segments overlap, so they are never split one by one."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, field

import numpy as np

from raven_katydid.annotations.frame import rows_by_value
from raven_katydid.dataset.preparation import PreparedRecording
from raven_katydid.project.settings import BACKGROUND
from raven_katydid.spans import Spans

_SHARE_BY_TIME = 0.2


@dataclass
class Split:
    held_out: set[int] = field(default_factory=set)
    """Numbers of the recordings that are wholly for validation."""
    cut_s: dict[int, float] = field(default_factory=dict)
    """For a recording split by time: training ends here, and validation begins a segment later."""
    by_time: list[str] = field(default_factory=list)
    unvalidated: list[str] = field(default_factory=list)


def split_recordings(
    recordings: Sequence[PreparedRecording], usable: Set[tuple[int, str]], *, share: float, segment_s: float, seed: int
) -> Split:
    """Hold out about `share` of each class, rarest first, never taking a class's last training recording.

    `usable` pairs each recording's number with the classes of which it gives any segment.
    """
    split = Split()
    if share == 0:
        return split
    # What was reviewed is what the model got wrong, so it is trained on.
    members = [numbers for numbers in _groups(recordings) if not any(recordings[n].is_reviewed for n in numbers)]
    amounts: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for group, numbers in enumerate(members):
        for number in numbers:
            calls = recordings[number].calls
            for name, rows in rows_by_value(calls["label"]).items():
                if (number, name) in usable:
                    amounts[name][group] += float((Spans.of_rows(calls)[rows].duration_s + segment_s).sum())
            if recordings[number].kind is not None and not len(calls["label"]):
                amounts[BACKGROUND][group] += 1
    classes_in = defaultdict(list)
    for name, by_group in amounts.items():
        for group in by_group:
            classes_in[group].append(name)

    totals = {name: sum(by_group.values()) for name, by_group in amounts.items()}
    held = dict.fromkeys(amounts, 0.0)
    random = np.random.default_rng(seed)
    for name in sorted(amounts, key=lambda name: (len(amounts[name]), name)):
        free = [group for group in random.permutation(list(amounts[name])) if members[group][0] not in split.held_out]
        # First any group that keeps the class near its share; if none does, the smallest there is.
        for limit, groups in ((1.5 * share, free), (0.5, sorted(free, key=amounts[name].__getitem__))):
            for group in groups:
                if held[name] >= share * totals[name] or (held[name] and limit == 0.5):
                    break
                after = {other: (held[other] + amounts[other][group]) / totals[other] for other in classes_in[group]}
                if after[name] <= limit + 1e-9 and max(after.values()) <= 0.5 + 1e-9:
                    split.held_out.update(members[group])
                    held.update({other: after[other] * totals[other] for other in after})

    for name in sorted(name for name in amounts if not held[name] and name != BACKGROUND):
        numbers = [number for group in amounts[name] for number in members[group]]
        was_cut = len(amounts[name]) == 1 and _cut(split, name, numbers, recordings, amounts, segment_s)
        (split.by_time if was_cut else split.unvalidated).append(name)
    return split


def _groups(recordings: Sequence[PreparedRecording]) -> list[list[int]]:
    """Recordings that share a group, or are copies of one another, belong together."""
    from scipy.sparse import coo_array, csgraph

    first_with: dict[str, int] = {}
    links = [
        (number, first_with.setdefault(key, number))
        for number, recording in enumerate(recordings)
        for key in (f"group {recording.group}", f"audio {recording.fingerprint or number}")
    ]
    graph = coo_array((np.ones(len(links)), tuple(zip(*links, strict=True))), shape=(len(recordings),) * 2)
    return [rows.tolist() for rows in rows_by_value(csgraph.connected_components(graph)[1]).values()]


def _cut(
    split: Split,
    name: str,
    numbers: list[int],
    recordings: Sequence[PreparedRecording],
    amounts: dict[str, dict[int, float]],
    segment_s: float,
) -> bool:
    """Hold out the last part of the class's calls, if that leaves every class of the recording in training."""
    number = next(number for number in reversed(numbers) if name in recordings[number].calls["label"])
    calls = recordings[number].calls
    spans_of = {label: Spans.of_rows(calls)[rows] for label, rows in rows_by_value(calls["label"]).items()}

    def latest_cut_s(spans: Spans) -> float:
        reach = spans.widened(segment_s / 2).merged()
        edges_s = np.column_stack([reach.begin_s, reach.end_s]).ravel()
        total_s = np.cumsum(reach.duration_s)
        heard_s = np.column_stack([total_s - reach.duration_s, total_s]).ravel()
        cut_s = min(np.interp((1 - _SHARE_BY_TIME) * total_s[-1], heard_s, edges_s), spans.end_s.max() - 2 * segment_s)
        return float(cut_s)

    cut_s = split.cut_s.get(number, latest_cut_s(spans_of[name]))
    keeps_training = all(
        spans.begin_s.min() + segment_s <= cut_s for label, spans in spans_of.items() if len(amounts[label]) <= 2
    )
    if keeps_training and spans_of[name].end_s.max() >= cut_s + 2 * segment_s - 1e-6:
        for copy in numbers:
            if recordings[copy].fingerprint == recordings[number].fingerprint:
                split.cut_s[copy] = cut_s
        return True
    return False
