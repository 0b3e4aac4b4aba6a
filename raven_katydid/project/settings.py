"""What project.toml can say, as frozen models. `recipes` holds the values that depend on the recipe."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

SourceKind = Literal["focal", "field", "playback", "noise"]
NetworkName = Literal["stream", "quasi-densenet", "mobilenet", "crnn"]
RecipeName = Literal["default", "paper", "presence"]
Rules = Literal["default", "paper"]
AugmentationName = Literal[
    "speed", "playback", "echo", "ramp", "infusion", "noise", "hiss", "floor", "distance", "colour"
]

BACKGROUND, PRESENT = "background", "present"
CHAINS = ("focal", "field", "playback")
PROJECT_FORMAT = 1
FOLDER_NAME = r"[\w+-]([\w +-]*[\w+-])?"
"""Of a test set or a scenario, each of which gets a folder."""


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("give the lower value first")
    return pair


Range = Annotated[tuple[float, float], AfterValidator(_ascending)]
Probability = Annotated[float, Field(ge=0, le=1)]
Advance = Annotated[float, Field(ge=0.005, le=60)]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Source(Frozen):
    """A folder of recordings, and how they are labelled."""

    kind: SourceKind
    path: Path
    tables: Path | None = None
    label_columns: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    """Each is `ROLE=NAME`, for tables whose headers leave a column's role unclear."""
    folder_labels: bool = False
    labels: tuple[Path, ...] = ()
    """CSVs of file and label. If they name any recording of this source, its tables are not read."""
    fully_annotated: bool = False
    verdicts: tuple[Path, ...] = ()
    """Reviewed tables of detections in these recordings, or results folders."""
    only_verdicts: bool = False
    """No other table of this source is read, and its recordings may belong to other sources too."""
    time_expansion: int | None = Field(default=None, ge=1, le=100)
    keep_together: str | None = None
    """A regular expression. Recordings whose paths give the same match stay on one side of the split."""

    @model_validator(mode="after")
    def _pattern_compiles(self) -> Self:
        try:
            re.compile(self.keep_together or "")
        except re.error as error:
            raise ValueError(f"keep_together is not a regular expression ({error})") from error
        return self


class AudioSettings(Frozen):
    sample_rate: int = Field(ge=1000, le=1_000_000)
    low_hz: float = Field(ge=0)
    high_hz: float = Field(gt=0)
    segment_s: float = Field(default=0.8, ge=0.05, le=60)
    advance_s: Advance = 0.2
    window_s: float = Field(default=0.005, ge=0.0005, le=1)
    mono: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.low_hz < self.high_hz <= self.sample_rate / 2:
            raise ValueError("low_hz must be below high_hz, and high_hz at most half of sample_rate")
        if not 4 * self.window_s <= self.advance_s <= self.segment_s:
            raise ValueError("advance_s must be at least four times window_s, and at most segment_s")
        return self


class ClassSettings(Frozen):
    rename: dict[str, str] = {}
    """Label to class. Labels given the same class are merged."""
    keep: tuple[str, ...] = ()
    """If given, every other label becomes the reject class."""
    reject: str = "other"
    merge_into: str | None = Field(default=None, min_length=1)
    """The one class of a presence detector. Labels that `keep` leaves out are then background."""
    suppress: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()


class SegmentSettings(Frozen):
    advances_s: tuple[Advance, ...] = Field(default=(0.03, 0.07, 0.13), min_length=1)
    balanced_sources: tuple[SourceKind, ...] = ("focal", "field", "playback")
    """Sources in which each class is cut at an advance of its own."""
    advance_by_class: dict[str, Advance] = {}
    centralized_sources: tuple[SourceKind, ...] = ("focal",)
    centralize_short_calls: bool = False
    centralize_by_class: dict[str, bool] = {}
    additive_advance_s: Advance = 0.1


class AugmentationSettings(Frozen):
    probability: Probability
    db: Range


class EchoSettings(AugmentationSettings):
    delay_ms: Range = (1, 6)


class InfusionSettings(AugmentationSettings):
    ramp_db: Range = (-9, 0)
    least_snr_db: float | None = None


class NoiseSettings(AugmentationSettings):
    unless_infused: bool = False


class SpeedSettings(Frozen):
    probability: Probability = 0
    factors: tuple[Annotated[float, Field(ge=0.5, le=2)], ...] = Field(default=(0.9, 1.1), min_length=1)


class HissSettings(Frozen):
    probability: Probability = 0
    deviations: tuple[Annotated[float, Field(ge=0, le=1)], ...] = Field(default=(0.005, 0.1), min_length=1)


class ChainSettings(Frozen):
    order: tuple[AugmentationName, ...] = get_args(AugmentationName)
    speed: SpeedSettings = SpeedSettings()
    playback: AugmentationSettings
    echo: EchoSettings
    ramp: AugmentationSettings
    infusion: InfusionSettings
    noise: NoiseSettings
    hiss: HissSettings = HissSettings()
    floor: AugmentationSettings
    distance: AugmentationSettings
    colour: AugmentationSettings


class Augmentations(Frozen):
    focal: ChainSettings
    field: ChainSettings
    playback: ChainSettings
    impulse_responses: Path | None = None
    overlay: AugmentationSettings
    """Adds a second training segment with its labels, as when two species call at once."""
    strangers: Probability
    """The share of segments that give way to a call of no known species, which counts as background."""
    lower_rates: Probability
    """The share of segments that are heard as by a recorder at a lower sample rate."""


class TrainingSettings(Frozen):
    network: NetworkName = "stream"
    shapes: bool = True
    """Whether `stream` has its convolutions."""
    boxes: bool = True
    """Whether those also learn where each call is."""
    mixing: Literal["power", "waveform"] = "power"
    """What `stream`'s augmentations work on. Power is many times as fast, and the waveform is exact."""
    epochs: int = Field(default=20, ge=1, le=100_000)
    batch_size: int = Field(default=32, ge=2, le=4096)
    optimizer: Literal["muon", "adam"] = "muon"
    learning_rate: float = Field(default=0.015, gt=0)
    weight_decay: float = Field(default=0.05, ge=0, le=10)
    schedule: Literal["cosine", "steps"] = "cosine"
    balance: Literal["sampling", "weights"] = "sampling"
    segments_per_epoch: int | None = Field(default=None, ge=2, le=100_000_000)
    clip_s: float | None = Field(default=None, ge=0.05, le=60)
    """Learn from clips this long, each by its best scores, so that labels need not say when a call is."""
    validation_share: float = Field(default=0.1, ge=0, le=0.5)
    reclaim_focal: bool = True
    """Held-out recordings that set no thresholds, or that a class cannot spare, join the second half of training."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    imagenet_weights: Path | None = None


class DetectionSettings(Frozen):
    grouping: Rules = "default"
    matching: Rules = "default"


class Scenario(Frozen):
    """One way of training. Its tables are laid over the project's own."""

    name: str = Field(pattern=f"^{FOLDER_NAME}$")
    augment: bool = True
    leave_out: tuple[SourceKind, ...] = ()
    recipe: RecipeName | None = None
    audio: dict[str, Any] = {}
    segments: dict[str, Any] = {}
    augmentation: dict[str, Any] = {}
    training: dict[str, Any] = {}
    detection: dict[str, Any] = {}


class ExperimentSettings(Frozen):
    seeds: int = Field(default=5, ge=1, le=1000)
    scenario: tuple[Scenario, ...] = ()

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len({one.name.casefold() for one in self.scenario}) < len(self.scenario):
            raise ValueError("each scenario needs a name of its own")
        return self


class Settings(Frozen):
    format: int = PROJECT_FORMAT
    recipe: RecipeName = "default"
    source: tuple[Source, ...] = Field(min_length=1)
    audio: AudioSettings
    classes: ClassSettings = ClassSettings()
    segments: SegmentSettings = SegmentSettings()
    augmentation: Augmentations
    training: TrainingSettings = TrainingSettings()
    detection: DetectionSettings = DetectionSettings()
    experiment: ExperimentSettings = Field(default=ExperimentSettings(), exclude=True)
