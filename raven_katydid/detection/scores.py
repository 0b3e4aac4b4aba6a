"""What a model made of one recording."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns
from raven_katydid.annotations.playback import Playback
from raven_katydid.audio.metadata import Metadata
from raven_katydid.audio.recording import AudioInfo
from raven_katydid.spans import Spans


@dataclass(frozen=True)
class Findings:
    """What reading a recording showed."""

    faults: Sequence[str] = ()
    flag: str = ""
    declared_s: float = 0
    """The duration that its header gives."""
    fingerprint: str = ""
    metadata: Metadata = field(default_factory=Metadata)
    checksum: str = ""
    pauses_s: Sequence[Sequence[float]] = ()


@dataclass(frozen=True)
class Scores:
    """A model's scores along one recording."""

    path: Path
    info: AudioInfo
    """`frames` counts those that could be read."""
    sample_rate: int
    segment: int
    first: NDArray[np.int64]
    """Each segment's first sample, at the model's `sample_rate`."""
    values: NDArray[np.float32]
    """[channels, segments, classes]"""
    channels: tuple[int, ...]
    findings: Findings
    boxes: Sequence[Columns] | None = None
    """For each channel, what `cells.drawn_boxes` gives. None if the network draws none."""

    @property
    def playback(self) -> Playback:
        """Between the time of these scores, which lacks a triggered recorder's pauses, and true time."""
        return Playback(pauses_s=np.array(self.findings.pauses_s, "<f8").reshape(-1, 2))

    @property
    def segments(self) -> Spans:
        return Spans(self.first / self.sample_rate, (self.first + self.segment) / self.sample_rate)
