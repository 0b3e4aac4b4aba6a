"""What a bundle says about its graph, whatever its format."""

import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class BundleError(Exception):
    """A bundle cannot be written, read or loaded. The message names the file and the cause."""


@dataclass(frozen=True)
class BundleClass:
    name: str
    threshold: float = 0.5
    low_hz: float = 0.0
    high_hz: float | None = None
    suppress: bool = False


@dataclass(frozen=True)
class Butterworth:
    order: int
    cutoff_hz: tuple[float, ...]
    kind: str
    """"lowpass", "highpass" or "bandpass"."""


@dataclass(frozen=True)
class Description:
    text: str
    sample_rate: int
    samples: int | None
    """In one segment. Raven leaves this to the graph."""
    classes: tuple[BundleClass, ...]
    advance: int | None = None
    signature: str | None = "serving_default"
    """None leaves the choice to the host, by the shape of its input."""
    input_name: str | None = "inputs"
    output_name: str | None = "scores"
    """None stands for the signature's first."""
    filter: Butterworth | None = None
    """With `normalise`, what the host program does to audio before the graph sees it."""
    normalise: bool = False


def safe_keys(names: Sequence[str]) -> list[str]:
    """Distinct keys of ASCII letters, digits and underscores, even where letter case is ignored."""
    keys: dict[str, str] = {}
    for name in names:
        unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        key = base = re.sub(r"[^A-Za-z0-9]+", "_", unaccented).strip("_") or "class"
        number = 1
        while key.lower() in keys:
            number += 1
            key = f"{base}_{number}"
        keys[key.lower()] = key
    return list(keys.values())


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError as error:
        raise BundleError(f"{path}: is missing.") from error
    except ValueError as error:
        raise BundleError(f"{path}: is truncated or is not valid JSON ({error}).") from error


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", "ascii")
