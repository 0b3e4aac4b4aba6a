"""All that the rest of the package may ask of a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from raven_katydid.audio.recording import Recording, Samples
from raven_katydid.model.card import ModelCard


@dataclass(frozen=True)
class Heard:
    """What a model makes of a stretch of one channel."""

    scores: NDArray[np.float32]
    """[segments, classes]"""
    inside: NDArray[np.float32] | None = None
    """[frames, classes]: the log odds that the frame is inside a call. Only a network that boxes calls has these."""
    bands: NDArray[np.float32] | None = None
    """[cells, 2, classes]: the `band_steps` from the edges of the class's usual band to those of that call."""


class Model(Protocol):
    """Each call runs on the calling thread alone, and any number of threads may call at once."""

    @property
    def folder(self) -> Path: ...

    @property
    def card(self) -> ModelCard: ...

    @property
    def name(self) -> str:
        """Tells this model's detections from any other's. Calibration does not change it."""

    @property
    def block_samples(self) -> int:
        """How much to score in one call, so that work is shared and yet all cores are busy to the end."""

    @property
    def margin(self) -> int:
        """The samples that it needs on either side of a frame to box it, in whole advances. 0 if it draws no boxes."""

    @property
    def bundle_tolerance(self) -> float:
        """How far a bundle's scores may lie from those of `score_alone`."""

    def listen(self, recording: Recording) -> Iterable[Samples]:
        """The recording's blocks as `score` takes them."""

    def score(self, samples: Samples) -> NDArray[np.float32]:
        """Scores, as [segments, classes], of one channel's samples. `front_end.firsts` says where each begins."""

    def hear(self, samples: Samples) -> Heard:
        """Those scores, with all else that it gives."""

    def score_alone(self, segments: Samples) -> NDArray[np.float32]:
        """From raw [segments, samples] to [segments, classes], as Raven calls a bundle."""
