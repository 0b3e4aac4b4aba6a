"""The boxes that a network draws itself."""

import math
from collections.abc import Sequence

import numpy as np

from raven_katydid.annotations.frame import Columns, take
from raven_katydid.audio.front_end import FRAMES_PER_CELL, FrontEnd
from raven_katydid.detection.traces import LOWEST_LEVEL, boxes_of, runs_of
from raven_katydid.model.card import ModelCard
from raven_katydid.model.protocol import Heard

_LOWEST_LOGIT = math.log(LOWEST_LEVEL / (1 - LOWEST_LEVEL))


def runs_in(heard: Heard, offset: int, first: int, stop: int | None) -> Columns:
    """Those from frame `first` to `stop` of a recording, in a stretch that begins at its frame `offset`."""
    assert heard.inside is not None and heard.bands is not None
    inside = heard.inside[first - offset : None if stop is None else stop - offset]
    frames, numbers = np.divmod(np.flatnonzero(inside >= _LOWEST_LOGIT), inside.shape[1])
    order = np.argsort(numbers.astype(np.uint16), kind="stable")
    frames, numbers = frames[order], numbers[order]
    bands = heard.bands[(frames + first - offset) // FRAMES_PER_CELL, :, numbers]
    return runs_of(numbers, frames + first, 1 / (1 + np.exp(-inside[frames, numbers])), bands)


def drawn_boxes(parts: Sequence[Columns], card: ModelCard, duration_s: float) -> Columns:
    """Of one channel. A class that was taught no bands has NaN for them."""
    front_end = card.front_end
    assert isinstance(front_end, FrontEnd)
    hop_s = front_end.hop / front_end.sample_rate
    boxes = boxes_of(parts, np.array([min(one.gap_s or 0, one.duration_s) / 2 / hop_s for one in card.classes]))
    usual_hz = np.array([(one.low_hz, one.high_hz) if one.has_bands else (np.nan, np.nan) for one in card.classes])
    steps = front_end.band_steps(usual_hz[boxes["number"]]) + np.column_stack([boxes["low"], boxes["high"]])
    low_hz, high_hz = np.sort(front_end.band_hertz(steps).clip(0), axis=1).T
    # A frame stands for the middle half of its window.
    begin_s = np.where(boxes["first"] > 0, (boxes["first"] + 0.5) * hop_s, 0)
    end_s = (boxes["stop"] + 0.5) * hop_s
    end_s = np.where(end_s > duration_s - hop_s, duration_s, end_s)
    edges = {
        "begin_s": begin_s,
        "end_s": end_s,
        "low_hz": low_hz,
        "high_hz": np.maximum(high_hz, low_hz + front_end.bin_hz),
    }
    return take({"number": boxes["number"], **edges, "peak": boxes["peak"]}, begin_s < end_s)
