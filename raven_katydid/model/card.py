"""model.json: what a trained model listens to, and what its scores mean."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from model_bundle.description import Butterworth, Description
from raven_katydid.atomic import write_text
from raven_katydid.audio.front_end import Framing, FrontEnd
from raven_katydid.audio.resampling import SOXR_FLAT_SHARE
from raven_katydid.errors import KatydidError
from raven_katydid.files import read_bytes, require_existing
from raven_katydid.project.settings import Frozen, Probability, Rules

MODEL_FORMAT = 3
CARD_FILE = "model.json"
ONNX_FILE = "model.onnx"
KERAS_FILE = "model.keras"
SAVED_MODEL_FOLDER = "saved_model"
"""Holds an imported model's own graph, in place of the Keras file."""


class ImportedGraph(Framing):
    """Another program's graph, which takes waveforms, and what that program does to audio beforehand."""

    high_hz: float
    """Resampling keeps the band flat up to here."""
    filter: Butterworth | None
    normalise: bool
    signature: str | None
    input_name: str | None
    output_name: str | None
    band_top_hz: float | None = None
    """Of the band that the graph listens to, if its format says."""
    identity: str | None = None
    """A digest of the bundle that it came from."""

    @property
    def top_hz(self) -> float:
        return self.band_top_hz or self.high_hz or SOXR_FLAT_SHARE * self.sample_rate / 2

    @property
    def description(self) -> Description:
        names = {"signature": self.signature, "input_name": self.input_name, "output_name": self.output_name}
        return Description("", self.sample_rate, self.segment, (), **names)  # type: ignore[arg-type]


Input = Literal["bands", "power", "decibels", "waveform"]
Output = Literal["scores", "inside", "bands"]


class Graph(Frozen):
    """What model.onnx is, takes and gives."""

    digest: str
    input: Input
    outputs: tuple[Output, ...] = Field(default=("scores",), min_length=1)


class Calibration(Frozen):
    """How a class's threshold was set, and what it gave on that evidence."""

    evidence: str
    precision: float
    recall: float | None
    """Verdicts cannot tell what was missed."""


class ModelClass(Frozen):
    name: str
    threshold: Probability = 0.5
    low_hz: float
    high_hz: float
    duration_s: float
    """Of a typical call."""
    gap_s: float | None = None
    """A silence that is shorter than nearly all of those between its annotated calls."""
    has_bands: bool = False
    """Whether the network was taught the band of each call."""
    suppress: bool = False
    """Trained, but left out of detections."""
    calibration: Calibration | None = None

    @property
    def shown_threshold(self) -> str:
        return shown_threshold(self.threshold, bool(self.calibration))


def shown_threshold(threshold: float, is_calibrated: bool) -> str:
    return f"{threshold:.2f}{'' if is_calibrated else ' (uncalibrated)'}"


class ModelCard(Frozen):
    format_version: int = MODEL_FORMAT
    network: str
    front_end: FrontEnd | ImportedGraph
    graph: Graph | None = None
    """Formats 1 and 2 have none, nor has a graph that runs in TensorFlow."""
    lowest_rate: int | None = None
    """The lowest sample rate that training taught, if any was below the model's own."""
    classes: tuple[ModelClass, ...] = Field(min_length=1)
    grouping: Rules = "default"
    matching: Rules = "default"
    # Records only, and so plain data: settings can change without breaking models.
    settings: dict[str, Any] = Field(default_factory=dict)
    provenance: dict[str, Any] = Field(default_factory=dict)

    @property
    def class_names(self) -> list[str]:
        return [model_class.name for model_class in self.classes]

    def matching_under(self, grouping: str) -> str:
        """The rule to judge its detections by, which is `windows` if they do not try to box each call."""
        if self.matching != "default":
            return self.matching
        return "windows" if grouping == "paper" or self.settings.get("recipe") == "presence" else "default"

    def can_analyse(self, one: ModelClass, sample_rate: int) -> bool:
        """A network that never met a partly empty band may miss any class in one, however low that class calls."""
        was_taught = self.lowest_rate is not None and sample_rate >= self.lowest_rate
        is_held = was_taught and self.front_end.holds(one.high_hz, sample_rate)
        return one.low_hz < sample_rate / 2 and (is_held or self.front_end.is_whole_at(sample_rate))


def read_card(folder: Path) -> ModelCard:
    require_existing([folder])
    path = folder / CARD_FILE
    if not path.is_file():
        hint = f" Did you mean {folder / 'model'}?" if (folder / "model" / CARD_FILE).is_file() else ""
        raise KatydidError(f"{folder}: holds no {CARD_FILE}, so it is not a model.{hint}")
    try:
        written = json.loads(read_bytes(path, most_mb=256).decode("utf-8-sig"))
        version = written.get("format_version") if isinstance(written, dict) else None
        if isinstance(version, int) and version > MODEL_FORMAT:
            raise KatydidError(f"{path}: was written by a newer raven-katydid (format {version}). Please upgrade.")
        return ModelCard.model_validate(written)
    except UnicodeDecodeError as error:
        raise KatydidError(f"{path}: is damaged, or was not saved as UTF-8.") from error
    except json.JSONDecodeError as error:
        raise KatydidError(f"{path}: is truncated or damaged ({error}).") from error
    except ValidationError as error:
        fault = error.errors()[0]
        raise KatydidError(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from error


def trainable_front_end(card: ModelCard, folder: Path) -> FrontEnd:
    if not isinstance(card.front_end, FrontEnd) or not (folder / KERAS_FILE).exists():
        raise KatydidError(
            f"{folder}: has no {KERAS_FILE}. Only a model folder that `train` wrote can be trained further."
        )
    return card.front_end


def write_card(card: ModelCard, folder: Path) -> None:
    write_text(folder / CARD_FILE, card_text(card))


def card_text(card: ModelCard) -> str:
    written = card.model_dump(mode="json") | {"format_version": MODEL_FORMAT}
    return json.dumps(written, indent=2, ensure_ascii=False) + "\n"
