"""The columns of measurements."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Measure(NamedTuple):
    header: str
    """In a Raven table. The first three are Raven's own."""
    decimals: int
    slowing: int
    """The power of the time expansion by which it changes when the file is played."""


MEASURED = {
    "duration_s": Measure("Delta Time (s)", 6, 1),
    "peak_hz": Measure("Peak Freq (Hz)", 0, -1),
    "bandwidth_hz": Measure("BW 90% (Hz)", 0, -1),
    "snr_db": Measure("SNR (dB)", 1, 0),
    "pulses": Measure("Pulses", 0, 0),
    "pulse_rate_hz": Measure("Pulse Rate (Hz)", 2, -1),
}


def as_raven_columns(values: Mapping[str, Any], count: int, time_expansion: float = 1) -> dict[str, Sequence[str]]:
    """As text, and like the boxes beside them as Raven plays the file."""
    return {
        header: [
            "" if value is None or value != value else f"{value * time_expansion**slowing:.10g}"
            for value in values.get(name, [None] * count)
        ]
        for name, (header, _, slowing) in MEASURED.items()
    }
