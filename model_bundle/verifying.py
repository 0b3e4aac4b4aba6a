"""Everything that can be checked about a bundle without its host program."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from model_bundle.bundle import Bundle, open_bundle
from model_bundle.description import BundleError, Description
from model_bundle.saved_model import SessionModel

Array = NDArray[np.float32]

_BATCH_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Verified:
    format: str
    description: Description
    """With the segment length that the graph takes."""
    largest_difference: float | None
    """From the scores that were expected, if any were."""


def verify(
    path: Path,
    *,
    expected: Callable[[Array], Array] | None = None,
    tolerance: float = 1e-3,
    restored: Callable[[Array], Array] = lambda scores: scores,
) -> Verified:
    """Raises `BundleError`, saying what would stop the bundle from working.

    `expected` gives the scores that it should produce for [segments, samples], once they are `restored` to that scale.
    """
    with open_bundle(path) as bundle, SessionModel(bundle.folder, bundle.description) as model:
        description = replace(bundle.description, samples=model.samples)
        segments = probe_segments(model.samples)
        scores = check_scores(bundle, model, segments)
        difference = None if expected is None else float(np.abs(restored(scores) - expected(segments)).max())
        if difference is not None and not difference <= tolerance:
            raise BundleError(f"{bundle.folder}: its scores differ from the model's own by {difference:.2g}.")
        return Verified(bundle.format, description, difference)


def check_scores(bundle: Bundle, model: SessionModel, segments: Array) -> Array:
    scores = model.scores(segments)
    classes = len(bundle.description.classes)
    if scores.ndim != 2 or len(scores) != len(segments):
        raise BundleError(
            f"{bundle.folder}: gives {list(scores.shape)} for {len(segments)} segments, not a row of scores each."
        )
    if scores.shape[1] != classes:
        raise BundleError(f"{bundle.folder}: its graph gives {scores.shape[1]} scores, but it lists {classes} classes.")
    if not ((scores >= -1e-6) & (scores <= 1 + 1e-6)).all():
        raise BundleError(f"{bundle.folder}: its scores are not between 0 and 1. The sigmoid belongs in the graph.")
    alone = np.concatenate([model.scores(segment[np.newaxis]) for segment in segments])
    if np.abs(scores - alone).max() > _BATCH_TOLERANCE:
        raise BundleError(
            f"{bundle.folder}: a segment's scores change with the others in its batch, or from run to run."
        )
    return scores


def probe_segments(samples: int) -> Array:
    """Noise, and pulsed tones across the band at different levels, so that some classes are stirred."""
    random = np.random.default_rng(0)
    time = np.arange(samples)
    segments = random.normal(0, 1e-3, (6, samples))
    for number, cycles_per_sample in enumerate([0.06, 0.12, 0.19, 0.27, 0.36], 1):
        pulses = np.sin(np.pi * time * 4 * number / samples) ** 8
        segments[number] += 0.5 / number**2 * pulses * np.sin(2 * np.pi * cycles_per_sample * time)
    return segments.astype(np.float32)
