"""A project's network, and the feeder that can teach it."""

from collections.abc import Sequence
from pathlib import Path

import keras

from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.dataset.building import Dataset
from raven_katydid.networks.along import BestOfClip
from raven_katydid.networks.assembly import from_band_power, has_boxes, takes_band_power
from raven_katydid.plugin.architecture import Architecture, FineTuned
from raven_katydid.plugin.chains import Chain, Step
from raven_katydid.plugin.power_feeder import PowerFeeder
from raven_katydid.plugin.segment_feeder import SegmentFeeder
from raven_katydid.project.settings import CHAINS, Settings


def network_and_feeder(
    dataset: Dataset, settings: Settings, front_end: FrontEnd, base: Path | None, extra_steps: Sequence[Step]
) -> tuple[keras.Model, keras.Model, SegmentFeeder]:
    """The network to save, one with the same weights that takes what the feeder gives, and that feeder."""
    training = settings.training
    # A change of speed would move the calls out of their boxes.
    keeps_time = not any(getattr(settings.augmentation, kind).speed.probability for kind in CHAINS)
    boxes = training.boxes and keeps_time and not training.clip_s
    if base:
        architecture: Architecture = FineTuned(base, dataset.class_names, boxes=boxes)
    else:
        weights = training.imagenet_weights
        architecture = Architecture(
            training.network, front_end, shapes=training.shapes, boxes=boxes, imagenet_weights=weights
        )
    network = architecture([front_end.bins, front_end.frames], len(dataset.classes), True)

    on_power = training.mixing == "power" and takes_band_power(network) and _works_on_power(settings, extra_steps)
    feeder = (PowerFeeder if on_power else SegmentFeeder)(dataset, settings, extra_steps, boxes=has_boxes(network))
    if front_end != dataset.front_end:
        return network, BestOfClip(network, front_end, on_power=on_power), feeder
    return network, from_band_power(network, front_end.frames) if on_power else network, feeder


def _works_on_power(settings: Settings, extra_steps: Sequence[Step]) -> bool:
    """Of our own augmentations, only the paper's noise floor does not."""
    chains = [getattr(settings.augmentation, kind) for kind in CHAINS]
    return Chain(extra_steps).works_on_power and not any(
        one.floor.probability and "floor" in one.order for one in chains
    )
