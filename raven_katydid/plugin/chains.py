"""Augmentations in order, each with its probability, for one kind of source."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf
from koogu.data.augmentations import SpectroTemporal, Temporal

from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.audio.recording import Samples
from raven_katydid.errors import UsageError
from raven_katydid.networks.spectrogram import Tensor
from raven_katydid.plugin import augmentations as our
from raven_katydid.plugin.band_power import Mixing
from raven_katydid.project.settings import ChainSettings


@dataclass(frozen=True)
class Step:
    augmentation: Any
    """Any Koogu `Temporal` or `SpectroTemporal`."""
    probability: float
    unless: type | None = None
    """Skip this step when an earlier one of this class was applied."""

    def __post_init__(self) -> None:
        if not isinstance(self.augmentation, Temporal | SpectroTemporal):
            raise UsageError(f"{self.augmentation!r} is neither a Koogu Temporal nor a SpectroTemporal.")


class Chain:
    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = [step for step in steps if step.probability > 0]

    def decide(self, seed: Tensor) -> list[Tensor]:
        """Whether each step is applied to the example with this seed."""
        return self._chosen(tf.unstack(tf.random.stateless_uniform([len(self.steps)], seed)))

    def _chosen(self, shares: Any) -> list[Any]:
        chosen: list[Any] = []
        for step, share in zip(self.steps, shares, strict=True):
            is_chosen = share < step.probability
            for earlier, was_chosen in zip(self.steps, chosen, strict=False):
                if step.unless and isinstance(earlier.augmentation, step.unless):
                    is_chosen &= ~was_chosen
            chosen.append(is_chosen)
        return chosen

    @property
    def works_on_power(self) -> bool:
        # A subclass of the user's may have changed only what is done to the waveform.
        return all("on_power" in vars(type(step.augmentation)) for step in self.steps)

    def on_power(self, sound: Samples, mixing: Mixing) -> Samples:
        for step, is_chosen in zip(self.steps, self._chosen(mixing.random.random(len(self.steps))), strict=True):
            sound = step.augmentation.on_power(sound, mixing) if is_chosen else sound
        return sound

    def on_waveform(self, clip: Tensor, seed: Tensor | None = None) -> Tensor:
        return self._apply(Temporal, clip, seed)

    def on_spectrogram(self, spectrogram: Tensor, seed: Tensor | None = None) -> Tensor:
        return self._apply(SpectroTemporal, spectrogram, seed)

    def _apply(self, domain: type, example: Tensor, seed: Tensor | None) -> Tensor:
        seed = our.fresh_seed() if seed is None else seed
        for number, (step, is_chosen) in enumerate(zip(self.steps, self.decide(seed), strict=True), 1):
            if isinstance(step.augmentation, domain):
                example = _maybe(is_chosen, step.augmentation, example, seed + tf.constant([0, number], tf.int64))
        return example


def _maybe(is_chosen: Tensor, augmentation: Any, example: Tensor, seed: Tensor) -> Tensor:
    def augmented() -> Tensor:
        return augmentation.apply(example, seed) if isinstance(augmentation, our.Seeded) else augmentation(example)

    return tf.ensure_shape(tf.cond(is_chosen, augmented, lambda: example), example.shape)


def steps_from(
    settings: ChainSettings,
    front_end: FrontEnd,
    *,
    backgrounds: our.Clips,
    impulse_responses: Sequence[Samples],
) -> list[Step]:
    augmentations = {
        "speed": our.SpeedChange(factors=settings.speed.factors),
        "playback": our.SimulatedPlayback(impulse_responses, db=settings.playback.db),
        "echo": our.Echo(front_end.sample_rate, db=settings.echo.db, delay_ms=settings.echo.delay_ms),
        "ramp": our.VolumeRamp(db=settings.ramp.db),
        "infusion": our.BackgroundInfusion(backgrounds, **settings.infusion.model_dump(exclude={"probability"})),
        "noise": our.GaussianNoise(db=settings.noise.db),
        "hiss": our.FixedGaussianNoise(deviations=settings.hiss.deviations),
        "floor": our.VariableNoiseFloor(db=settings.floor.db, made_with_db=front_end.floor_db),
        "colour": our.Colouring(db=settings.colour.db),
        "distance": our.AlterDistance(db=settings.distance.db),
    }
    unless = {"noise": our.BackgroundInfusion if settings.noise.unless_infused else None, "hiss": our.SpeedChange}
    return [Step(augmentations[name], getattr(settings, name).probability, unless.get(name)) for name in settings.order]
