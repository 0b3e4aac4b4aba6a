"""Recipes: the values that a project gets for whatever its project.toml leaves out."""

from collections.abc import Mapping
from typing import Any

from raven_katydid.project.settings import CHAINS, PRESENT

Values = dict[str, Any]


def overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Values:
    """`base` with `changes` laid over it, table by table."""
    result = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = overlaid(base[key], value) if both_tables else value
    return result


_PAPER_FOCAL: Values = {
    "playback": {"probability": 0, "db": (-15, 0)},
    "echo": {"probability": 0.2, "db": (-24, -15)},
    "ramp": {"probability": 0.33, "db": (-6, 0)},
    "infusion": {"probability": 0.67, "db": (-18, -12)},
    "noise": {"probability": 0.25, "db": (-24, -15), "unless_infused": True},
    "floor": {"probability": 1, "db": (-105, -85)},
    "distance": {"probability": 0.33, "db": (-6, -3)},
    "colour": {"probability": 0, "db": (0, 4)},
}
_PAPER_FIELD = overlaid(
    _PAPER_FOCAL,
    {
        "echo": {"probability": 0},
        "infusion": {"probability": 0},
        "noise": {"probability": 0.75, "db": (-45, -30), "unless_infused": False},
        "distance": {"probability": 0.25, "db": (-3, 3)},
    },
)

_DEFAULT_FOCAL = overlaid(
    _PAPER_FOCAL,
    {
        "playback": {"probability": 0.3},
        "infusion": {"probability": 0.9, "db": (-15, 33), "least_snr_db": 8},
        "noise": {"probability": 0.3, "db": (-45, -10)},
        "floor": {"probability": 0},
        "distance": {"probability": 0.5, "db": (-12, 3)},
        "colour": {"probability": 0.7},
    },
)
_MILD_FIELD = overlaid(
    _PAPER_FIELD,
    {
        "infusion": {"probability": 0.5, "db": (-24, 0)},
        "noise": {"probability": 0.3, "db": (-45, -15), "unless_infused": True},
        "floor": {"probability": 0},
        "distance": {"probability": 0.5, "db": (-6, 6)},
    },
)
_DEFAULT_FIELD = overlaid(
    _MILD_FIELD,
    {
        "playback": {"probability": 0.3},
        "echo": {"probability": 0.6, "db": (-15, 0), "delay_ms": (3, 20)},
        "infusion": {"probability": 0.6, "db": (-24, 9), "least_snr_db": 15},
    },
)

_PRESENCE_CHAIN = overlaid(
    _MILD_FIELD,
    {
        "speed": {"probability": 0.4},
        "ramp": {"probability": 0},
        "infusion": {"probability": 0.8, "db": (-12, 24)},
        "noise": {"probability": 0},
        "hiss": {"probability": 0.1},
        "distance": {"probability": 0},
    },
)

_NOTHING_MIXED_IN: Values = {"overlay": {"probability": 0, "db": (-15, 0)}, "strangers": 0}
_LOWER_RATES = 0.25

RECIPES: dict[str, Values] = {
    "default": {
        "augmentation": {
            "focal": _DEFAULT_FOCAL,
            "field": _DEFAULT_FIELD,
            "playback": _DEFAULT_FIELD,
            "overlay": {"probability": 0.3, "db": (-15, 0)},
            "strangers": 0.15,
            "lower_rates": _LOWER_RATES,
        },
    },
    "paper": {
        "audio": {"sample_rate": 96_000, "low_hz": 6_800, "high_hz": 47_400},
        "segments": {
            "advances_s": (0.05, 0.15, 0.2, 0.4, 0.55, 0.6),
            "balanced_sources": ("focal",),
            "centralize_short_calls": True,
        },
        "augmentation": {
            "focal": _PAPER_FOCAL,
            "field": _PAPER_FIELD,
            "playback": _PAPER_FIELD,
            **_NOTHING_MIXED_IN,
            "lower_rates": 0,
        },
        "training": {
            "network": "quasi-densenet",
            "boxes": False,
            "mixing": "waveform",
            "epochs": 60,
            "optimizer": "adam",
            "learning_rate": 0.01,
            "weight_decay": 0,
            "schedule": "steps",
            "balance": "weights",
            "reclaim_focal": False,
        },
        "detection": {"grouping": "paper", "matching": "paper"},
    },
    "presence": {
        "audio": {"sample_rate": 44_100, "low_hz": 0, "high_hz": 22_050, "window_s": 0.0125, "mono": True},
        "classes": {"merge_into": PRESENT},
        "segments": {"advances_s": (1.0,), "additive_advance_s": 1.0},
        "augmentation": {
            **dict.fromkeys(CHAINS, _PRESENCE_CHAIN),
            **_NOTHING_MIXED_IN,
            "lower_rates": _LOWER_RATES,
        },
        "training": {"clip_s": 10, "batch_size": 16, "learning_rate": 0.01},
    },
}


def recipe_for(written: Mapping[str, Any], network: object = None) -> Values:
    """That of a project.toml, whose own network `network` replaces. The presence paper's keeps its optimizer."""
    name, training = str(written.get("recipe")), written.get("training")
    network = network or (training.get("network") if isinstance(training, Mapping) else None)
    if name == "presence" and network not in (None, "stream"):
        return overlaid(RECIPES[name], {"training": {"optimizer": "adam", "learning_rate": 0.002}})
    return RECIPES.get(name, RECIPES["default"])
